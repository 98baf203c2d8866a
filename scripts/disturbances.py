"""Simulated trouble to lay over real seizure-free EEG, which has too little of it. All is in microvolts."""

from collections.abc import Sequence

import numpy as np
from scipy.signal import lfilter

import ictal

_ALPHA_FIELD = {
    "O1": 1.0,
    "O2": 1.0,
    "P7": 0.55,
    "P8": 0.55,
    "P3": 0.6,
    "P4": 0.6,
    "Pz": 0.6,
    "T7": 0.2,
    "T8": 0.2,
}


def disturbance(pairs: Sequence[str], n_samples: int, rate_hz: int, rng: np.random.Generator) -> np.ndarray:
    """Return one kind of trouble for these bipolar pairs: sleep, loose electrodes, or eye closure."""
    kind = rng.random()
    if kind < 0.3:
        start_s, seed = int(rng.integers(600, 3600)), int(rng.integers(2000, 10**6))
        night = ictal.simulate(4200, seed=seed, rate_hz=rate_hz, labels=pairs, seizures=0, artefacts=False)
        return night.read_samples(range(len(pairs)), start_s * rate_hz, start_s * rate_hz + n_samples)
    ends = [pair.split("-") for pair in pairs]
    electrodes = {name: np.zeros(n_samples) for pair in ends for name in pair}
    for _ in range(1 + n_samples // (100 * rate_hz)):
        start = int(rng.integers(n_samples))
        span = slice(start, min(n_samples, start + int(rng.uniform(4, 25) * rate_hz)))
        n_burst = span.stop - span.start
        if kind < 0.8:
            share, size_uv = rng.uniform(0.15, 1), np.exp(rng.uniform(np.log(40), np.log(800)))
            for signal_uv in electrodes.values():
                signal_uv[span] += (rng.random() < share) * size_uv * _loose_contact(n_burst, rate_hz, rng)
        else:
            frequency_hz, size_uv = rng.uniform(7.5, 12), rng.uniform(20, 120)
            for name, signal_uv in electrodes.items():
                signal_uv[span] += (
                    _ALPHA_FIELD.get(name, 0.1) * size_uv * _alpha(n_burst, frequency_hz / rate_hz, rng)
                )
    return np.array([electrodes[first] - electrodes[second] for first, second in ends])


def _loose_contact(n_samples: int, rate_hz: int, rng: np.random.Generator) -> np.ndarray:
    """Jumps with heavy tails that decay, in fits and starts."""
    n_fit = int(rng.uniform(0.2, 1.5) * rate_hz)
    fits = np.repeat(rng.exponential(size=n_samples // n_fit + 1), n_fit)[:n_samples]
    jumps = lfilter([1], [1, -rng.uniform(0, 0.8)], fits * rng.standard_t(rng.uniform(2, 6), n_samples))
    wander = lfilter([1], [1, -rng.uniform(0.85, 0.98)], jumps)
    return wander / (wander.std() + 1e-9)


def _alpha(n_samples: int, cycles_per_sample: float, rng: np.random.Generator) -> np.ndarray:
    """Narrow-band noise: it waxes and wanes, and does not evolve."""
    wave = lfilter([1], [1, -0.99 * np.exp(2j * np.pi * cycles_per_sample)], rng.normal(size=n_samples)).real
    return wave / (1.4 * wave.std() + 1e-9)
