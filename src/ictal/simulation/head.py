"""The simulated person: their traits, their sleep stages, and where the electrodes lie on their head.

Places are complex numbers on the head seen from above: the nose points to +1j, the right ear to +1, and
the ring through Fp1, T7 and O1 has radius 1. Neighbours of the 10-20 system are about 0.5 apart.
"""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Literal

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from ictal.recordings.channel_names import EARS, Naming, scalp_position

_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))

Stage = Literal["W", "N1", "N2", "N3", "R"]
EPOCH_S = 30

# One sleep cycle: each stage, with its shortest and longest stay in minutes.
_CYCLE: tuple[tuple[Stage, float, float], ...] = (
    ("W", 5, 15),
    ("N1", 2, 7),
    ("N2", 10, 25),
    ("N3", 10, 35),
    ("N2", 5, 15),
    ("R", 8, 25),
)
_CYCLE_S = 5400


class Head:
    """The electrodes behind a list of labels.

    A scalp pair is the difference of its electrodes. Any other EEG label is one electrode, at a made-up
    place if its name gives none, against a silent reference.

    Attributes
    ----------
    places : complex ndarray of shape (n_electrodes,)
    wiring : ndarray of shape (n_labels, n_electrodes)
        Turns the electrodes' potentials into channels. The row of a channel that is not EEG is zero.
    """

    def __init__(self, labels: Sequence[str]) -> None:
        naming = Naming(labels)
        places: dict[str, complex] = {}
        weights: list[tuple[int, str, int]] = []
        for row, label in enumerate(labels):
            if naming.scalp_name(label):
                for electrode, sign in zip(naming.lead(label), (1, -1), strict=True):
                    if naming.on_scalp(electrode) or electrode in EARS:
                        places[electrode] = scalp_position(electrode)
                        weights.append((row, electrode, sign))
            elif naming.roles[row] != "not EEG":
                places[f"#{row}"] = cmath.rect(math.sqrt((row + 0.5) / len(labels)), row * _GOLDEN_ANGLE)
                weights.append((row, f"#{row}", 1))
        # Sorted, so that every montage of the same electrodes shows the same brain.
        names = sorted(places) or ["CZ"]
        self.places = np.array([places.get(name, 0j) for name in names])
        self.wiring = np.zeros((len(labels), len(names)), dtype=np.float32)
        for row, electrode, sign in weights:
            self.wiring[row, names.index(electrode)] += sign

    def field(self, centres: ArrayLike, width: float) -> NDArray[np.float32]:
        """Return, with shape (n_electrodes, n_sources), the share of each source that each electrode sees."""
        distance = np.abs(self.places[:, None] - np.atleast_1d(centres)) / width
        # Potentials fall off more slowly than a Gaussian does.
        return np.asarray((1 + distance**2 / 2) ** -2, dtype=np.float32)

    def own_field(self, electrode: int) -> NDArray[np.float32]:
        """Return the field of a fault in one electrode."""
        return np.eye(len(self.places), 1, -electrode, dtype=np.float32)


@dataclass(frozen=True, slots=True, kw_only=True)
class Person:
    """Traits that hold for a whole recording.

    Attributes
    ----------
    size : float
        Scales the brain's signals: about 0.7 for an old adult and 2 for a child.
    slope : float
        The exponent of the background's fall in power with frequency.
    focus : complex
        Where focal seizures start.
    """

    size: float
    slope: float
    alpha_hz: float
    alpha_uv: float
    beta_uv: float
    theta_hz: float
    spindle_hz: float
    slow_wave_uv: float
    muscle_uv: float
    restlessness: float
    mains_hz: float
    mains_uv: float
    pulse_hz: float
    generalised: bool
    focus: complex


def draw_person(rng: Generator, head: Head) -> Person:
    """Return a person whose seizures start under one of the head's electrodes, so that they can be seen."""
    youth = rng.random()
    lateral = np.abs(head.places.real) + 0.1
    return Person(
        size=0.7 * 3.2**youth,
        slope=rng.uniform(1.5, 2.1) + 0.3 * youth,
        alpha_hz=rng.uniform(9, 11.8) - 1.3 * youth,
        alpha_uv=rng.uniform(9, 24),
        beta_uv=rng.lognormal(0.5, 0.5),
        theta_hz=rng.uniform(4.5, 6.5),
        spindle_hz=rng.uniform(12.5, 14.5),
        slow_wave_uv=rng.uniform(24, 34) + 28 * youth,
        muscle_uv=rng.lognormal(1.3, 0.7),
        restlessness=rng.uniform(0.5, 1.6),
        mains_hz=float(rng.choice((50, 60))),
        mains_uv=rng.lognormal(0.3, 1),
        pulse_hz=rng.uniform(0.95, 1.25) + 0.3 * youth,
        generalised=rng.random() < 0.25,
        focus=complex(rng.choice(head.places, p=lateral / lateral.sum())) + complex(*rng.normal(0, 0.05, 2)),
    )


def draw_stages(rng: Generator, n_epochs: int) -> tuple[Stage, ...]:
    """Return a stage for each 30 s. A recording shorter than a sleep cycle goes through it faster."""
    pace = min(1, max(0.12, n_epochs * EPOCH_S / _CYCLE_S))
    stages: list[Stage] = []
    bouts = cycle(_CYCLE)
    while len(stages) < n_epochs:
        stage, shortest_min, longest_min = next(bouts)
        stay_min = rng.uniform(shortest_min, longest_min)
        if stage == "W" and stages:
            # Most wakings are brief; the others stand for the day.
            stay_min *= 20 if rng.random() < 0.3 else 0.2
        stages += [stage] * max(1, round(pace * stay_min * 60 / EPOCH_S))
    return tuple(stages[:n_epochs])
