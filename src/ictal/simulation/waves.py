"""Waveforms that the parts of the simulator are built from."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Samples = NDArray[np.floating]
Spectrum = Callable[[Samples], Samples]
"""Gives the relative amplitude at each frequency."""

HIGHEST_HZ = 110


class Transient(NamedTuple):
    """Something brief: `field @ waves_uv`, of shapes (n_electrodes, n_sources) and (n_sources, n_samples)."""

    field: Samples
    waves_uv: Samples


def peak(centre_hz: float, width_hz: float) -> Spectrum:
    """Return the spectrum of a rhythm. The narrower it is, the more slowly the rhythm waxes and wanes."""
    return lambda hz: (
        1 / (1 + ((hz - centre_hz) / width_hz) ** 2) * (hz > 0) * (hz < centre_hz + 8 * width_hz)
    )


def muscle_spectrum(hz: Samples) -> Samples:
    """Return the spectrum of scalp muscle, which rises from 15 Hz and is broad above 30 Hz."""
    return (hz / 25) ** 2 / (1 + (hz / 25) ** 2) / (1 + (hz / 80) ** 2)


class Noise:
    """Draws noise of one spectrum. Its mean square is 1, less whatever the rate is too low to hold."""

    def __init__(self, spectrum: Spectrum, n_samples: int, rate_hz: float) -> None:
        self._n_samples = n_samples
        hz = np.arange(int(HIGHEST_HZ * n_samples / rate_hz) + 2) * rate_hz / n_samples
        amplitudes = spectrum(hz)
        amplitudes *= n_samples * np.sqrt(3 / np.sum(amplitudes**2))
        self._amplitudes = np.trim_zeros(amplitudes[hz < 0.49 * rate_hz], "b").astype(np.float32)

    def draw(self, rng: Generator, n_sources: int) -> NDArray[np.float32]:
        """Return independent rows. Thousands of uniform coefficients add up to Gaussian samples."""
        parts = rng.random((len(self._amplitudes), n_sources, 2), dtype=np.float32)
        parts -= 0.5
        spectra = np.zeros((n_sources, self._n_samples // 2 + 1), dtype=np.complex64)
        np.multiply(parts.view(np.complex64)[..., 0].T, self._amplitudes, out=spectra[:, : len(parts)])
        return np.asarray(np.fft.irfft(spectra, self._n_samples), dtype=np.float32)


def noise_burst(
    rng: Generator, spectrum: Spectrum, n_sources: int, n_samples: int, rate_hz: float
) -> Samples:
    """Return rows of noise of any length."""
    n_padded = 1 << max(n_samples, int(4 * rate_hz)).bit_length()
    return Noise(spectrum, n_padded, rate_hz).draw(rng, n_sources)[:, :n_samples]


def wander(rng: Generator, time_s: Samples, low_hz: float, high_hz: float) -> Samples:
    """Return irregular motion with a mean square of 1, of which any stretch can be computed alone."""
    hz, phases = rng.uniform(low_hz, high_hz, (8, 1)), rng.uniform(0, 2 * np.pi, (8, 1))
    return np.asarray(np.sin(2 * np.pi * hz * time_s + phases).sum(axis=0) / 2)


def clock(duration_s: float, rate_hz: float) -> Samples:
    """Return the sample times of a transient."""
    return np.arange(max(2, round(duration_s * rate_hz)), dtype=np.float32) / np.float32(rate_hz)


def bump(time_s: Samples, centre_s: float, width_s: float) -> Samples:
    """Return a Gaussian of height 1."""
    # Without the floor its tails would be subnormal numbers, on which arithmetic is slow.
    return np.asarray(np.exp(-0.5 * np.minimum(((time_s - centre_s) / width_s) ** 2, 60)))


def plateau(time_s: Samples, start_s: float, stop_s: float, rise_s: float, fall_s: float) -> Samples:
    """Return 0 outside `start_s` to `stop_s`, and 1 inside but for a smooth rise and fall."""
    ramp = np.minimum((time_s - start_s) / rise_s, (stop_s - time_s) / fall_s).clip(0, 1)
    return np.asarray(ramp * ramp * (3 - 2 * ramp))
