"""Simulated seizures, and their harmless likenesses, to lay over real seizure-free EEG.

Few of the patients show the plainest pattern of all, a rhythm of 2 to 6 Hz that simply keeps going. Laid over
the seizure-free sources, it also keeps their amplifiers and montages from meaning "harmless". The
likenesses differ from it only in being brief or irregular, so that a rise in slow waves is not enough.
"""

from collections.abc import Sequence

import numpy as np

from ictal.simulation.head import Head
from ictal.simulation.waves import clock, noise_burst, peak, plateau, wander

_N_SOURCES = 3
_HARMONICS = np.arange(1, 7)[:, None]
_SLOWEST_HZ, _HIGHEST_HARMONIC_HZ = 1.8, 30


def discharge(pairs: Sequence[str], duration_s: int, rate_hz: int, rng: np.random.Generator) -> np.ndarray:
    """Return a drifting rhythm from one region, scaled to a deviation of 1 in its two strongest pairs."""
    time_s, head = clock(duration_s, rate_hz), Head(pairs)
    first_hz = np.exp(rng.uniform(np.log(2), np.log(6)))
    last_hz = max(_SLOWEST_HZ, first_hz * np.exp(rng.uniform(-0.7, 0.1)))
    unsteadiness = np.exp(rng.uniform(0.02, 0.09) * wander(rng, time_s, 0.05, 1.5))
    frequency_hz = first_hz * (last_hz / first_hz) ** (time_s / duration_s) * unsteadiness
    phase = 2 * np.pi * np.cumsum(frequency_hz) / rate_hz
    heights = rng.uniform(0.1, 0.6) ** (_HARMONICS - 1) * (_HARMONICS * frequency_hz < _HIGHEST_HARMONIC_HZ)
    waves = []
    for _ in range(_N_SOURCES):
        own_phase = phase + rng.uniform(0, 2 * np.pi) + 0.25 * wander(rng, time_s, 0.1, 1.5)
        wave = (heights * np.sin(_HARMONICS * own_phase + rng.uniform(0, 2 * np.pi))).sum(axis=0)
        waves.append(wave * np.exp(0.2 * wander(rng, time_s, 0.05, 0.8)))
    centres = rng.choice(head.places) + rng.normal(0, 0.35, (_N_SOURCES, 2)) @ [1, 1j]
    signal = head.wiring @ head.field(centres, rng.uniform(0.5, 1)) @ waves
    return signal / np.sort(signal.std(axis=1))[-2:].mean() * plateau(time_s, 0, duration_s, 2, 1)


def brief_discharges(
    pairs: Sequence[str], n_samples: int, rate_hz: int, rng: np.random.Generator
) -> np.ndarray:
    """Return rhythms of 2 to 4 s, as between seizures or in drowsiness, in units of the EEG's deviation."""
    signal, start_s = np.zeros((len(pairs), n_samples)), int(rng.integers(5, 40))
    while (end_s := start_s + int(rng.integers(2, 5))) * rate_hz < n_samples:
        burst = rng.uniform(2, 5) * discharge(pairs, end_s - start_s, rate_hz, rng)
        signal[:, start_s * rate_hz : end_s * rate_hz] = burst
        start_s = end_s + 6 + int(rng.exponential(20))
    return signal


def slow_waves(pairs: Sequence[str], n_samples: int, rate_hz: int, rng: np.random.Generator) -> np.ndarray:
    """Return runs of irregular delta waves, as in deep sleep, in units of the EEG's deviation."""
    time_s, head = np.arange(n_samples) / rate_hz, Head(pairs)
    waves = noise_burst(rng, peak(rng.uniform(0.6, 2.2), rng.uniform(0.6, 1.6)), 5, n_samples, rate_hz)
    centres = rng.normal([0, 0.2], 0.5, (len(waves), 2)) @ [1, 1j]
    signal = head.wiring @ head.field(centres, rng.uniform(0.5, 1)) @ waves
    envelope, start_s = np.zeros(n_samples), rng.uniform(20, 60)
    while start_s < time_s[-1]:
        end_s = start_s + rng.uniform(4, 40)
        envelope += plateau(time_s, start_s, end_s, 1, 2)
        start_s = end_s + 5 + rng.exponential(30)
    return signal / np.median(signal.std(axis=1)) * envelope * rng.uniform(1.5, 4.5)
