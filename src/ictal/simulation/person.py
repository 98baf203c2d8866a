"""What differs from one simulated person to the next, and how their night goes."""

from dataclasses import dataclass
from itertools import cycle
from typing import Literal

import numpy as np
from numpy.random import Generator

from ictal.simulation.head import Head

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
