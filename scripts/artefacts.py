"""Simulated artefacts that imitate a seizure, sized against the real EEG that they are laid over."""

from collections.abc import Sequence

import numpy as np

from ictal.simulation.head import Head, Person, draw_person
from ictal.simulation.transients import blink_run, chewing, movement, muscle_burst
from ictal.simulation.waves import Transient, clock, noise_burst, peak, plateau, wander

_SIMULATOR_UV = 10
"""The usual deviation of the simulator's EEG, which its artefacts are sized for."""


def artefacts(pairs: Sequence[str], n_samples: int, rate_hz: int, rng: np.random.Generator) -> np.ndarray:
    """Return about one artefact a minute for these bipolar pairs, in units of their EEG's deviation."""
    head, signal = Head(pairs), np.zeros((len(pairs), n_samples))
    person = draw_person(rng, head)
    for _ in range(1 + n_samples // (50 * rate_hz)):
        kind = rng.choice(
            [_flutter, chewing, movement, muscle_burst, _noisy_electrode], p=[0.25, 0.1, 0.1, 0.1, 0.45]
        )
        field, waves_uv = kind(rng, person, head, rate_hz)
        start = int(rng.integers(n_samples))
        burst_uv = head.wiring @ field @ waves_uv[:, : n_samples - start]
        signal[:, start : start + burst_uv.shape[1]] += burst_uv * np.exp(rng.uniform(-0.5, 1))
    return signal / _SIMULATOR_UV


def _flutter(rng: np.random.Generator, person: Person, head: Head, rate_hz: float) -> Transient:
    return blink_run(rng, head, rate_hz, int(rng.integers(10, 45)))


def _noisy_electrode(rng: np.random.Generator, person: Person, head: Head, rate_hz: float) -> Transient:
    """A failing contact or a swinging lead: any rhythm, at any size, in one electrode alone."""
    duration_s = rng.uniform(5, 25)
    time_s = clock(duration_s, rate_hz)
    spectrum = peak(np.exp(rng.uniform(0, 2.5)), np.exp(rng.uniform(-0.3, 1.7)))
    fits = np.exp(rng.uniform(0.2, 0.8) * wander(rng, time_s, 0.05, 1))
    envelope_uv = (
        _SIMULATOR_UV * np.exp(rng.uniform(1, 3.5)) * fits * plateau(time_s, 0, duration_s, 0.3, 0.3)
    )
    electrode = int(rng.integers(len(head.places)))
    return Transient(
        head.own_field(electrode), envelope_uv * noise_burst(rng, spectrum, 1, len(time_s), rate_hz)
    )
