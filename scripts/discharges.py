"""Simulated seizures, and their harmless likenesses, to lay over real seizure-free EEG.

The detector's misses are whole people, so these are the textbook patterns that few of the patients show: a
plain rhythm of 2 to 6 Hz, low fast activity in a flattened EEG, and the slowing bursts of a seizure's end.
Laid over the seizure-free sources, they also keep those amplifiers and montages from meaning "harmless". The
likenesses differ only in being brief or irregular, so that a rise in slow waves is not enough.
"""

from collections.abc import Sequence

import numpy as np

from ictal.simulation.head import Head
from ictal.simulation.waves import bump, clock, noise_burst, peak, plateau, wander

_N_SOURCES = 3
_HARMONICS = np.arange(1, 7)[:, None]
_SLOWEST_HZ, _HIGHEST_HARMONIC_HZ = 1.8, 35


def discharge(pairs: Sequence[str], duration_s: int, rate_hz: int, rng: np.random.Generator) -> np.ndarray:
    """Return a drifting slow rhythm from one region, with a deviation of 1 in its two strongest pairs."""
    first_hz = np.exp(rng.uniform(np.log(2), np.log(6)))
    last_hz = max(_SLOWEST_HZ, first_hz * np.exp(rng.uniform(-0.7, 0.1)))
    return _from_one_region(pairs, _rhythms(first_hz, last_hz, duration_s, rate_hz, rng), rate_hz, rng)


def fast_discharge(
    pairs: Sequence[str], duration_s: int, rate_hz: int, rng: np.random.Generator
) -> np.ndarray:
    """Return low fast activity that slows as it grows, scaled as `discharge` is."""
    first_hz = rng.uniform(13, 28)
    waves = _rhythms(first_hz, first_hz * rng.uniform(0.3, 0.7), duration_s, rate_hz, rng)
    return _from_one_region(pairs, waves * np.geomspace(1, rng.uniform(1.5, 3), waves.shape[1]), rate_hz, rng)


def clonic_discharge(
    pairs: Sequence[str], duration_s: int, rate_hz: int, rng: np.random.Generator
) -> np.ndarray:
    """Return ever rarer bursts of spikes, each with a slow wave, scaled as `discharge` is."""
    time_s = clock(duration_s, rate_hz)
    repeat_hz = np.geomspace(rng.uniform(2, 3.5), rng.uniform(0.9, 1.8), len(time_s))
    repeat_hz *= np.exp(0.12 * wander(rng, time_s, 0.1, 1))
    since_s = np.cumsum(repeat_hz) / rate_hz % 1 / repeat_hz
    spike_hz, burst_s = rng.uniform(9, 20), rng.uniform(0.025, 0.06)
    waves = [
        bump(since_s, 0.1, burst_s) * np.cos(2 * np.pi * spike_hz * (since_s - 0.1) + rng.normal(0, 0.6))
        + rng.uniform(0.4, 1.2) * (bump(since_s, 0.25, 0.06) - 0.4 * bump(since_s, 0.14, 0.04))
        for _ in range(_N_SOURCES)
    ] * np.exp(0.25 * np.array([wander(rng, time_s, 0.1, 1.5) for _ in range(_N_SOURCES)]))
    return _from_one_region(pairs, waves - waves.mean(axis=1, keepdims=True), rate_hz, rng)


def _rhythms(
    first_hz: float, last_hz: float, duration_s: int, rate_hz: int, rng: np.random.Generator
) -> np.ndarray:
    time_s = clock(duration_s, rate_hz)
    unsteadiness = np.exp(rng.uniform(0.02, 0.09) * wander(rng, time_s, 0.05, 1.5))
    frequency_hz = first_hz * (last_hz / first_hz) ** (time_s / duration_s) * unsteadiness
    phase = 2 * np.pi * np.cumsum(frequency_hz) / rate_hz
    heights = rng.uniform(0.1, 0.6) ** (_HARMONICS - 1) * (_HARMONICS * frequency_hz < _HIGHEST_HARMONIC_HZ)
    waves = []
    for _ in range(_N_SOURCES):
        own_phase = phase + rng.uniform(0, 2 * np.pi) + 0.25 * wander(rng, time_s, 0.1, 1.5)
        wave = (heights * np.sin(_HARMONICS * own_phase + rng.uniform(0, 2 * np.pi))).sum(axis=0)
        waves.append(wave * np.exp(0.2 * wander(rng, time_s, 0.05, 0.8)))
    return np.array(waves)


def _from_one_region(
    pairs: Sequence[str], waves: np.ndarray, rate_hz: int, rng: np.random.Generator
) -> np.ndarray:
    head, duration_s = Head(pairs), waves.shape[1] / rate_hz
    centres = rng.choice(head.places) + rng.normal(0, 0.35, (_N_SOURCES, 2)) @ [1, 1j]
    signal = head.wiring @ head.field(centres, rng.uniform(0.3, 1)) @ waves
    envelope = plateau(clock(duration_s, rate_hz), 0, duration_s, 2, 1)
    return signal / np.sort(signal.std(axis=1))[-2:].mean() * envelope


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
