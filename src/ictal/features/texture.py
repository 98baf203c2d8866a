"""The texture of a short clip: its spectrum, how each band's amplitude varies, and the shape of its waves.

Every feature is an average over time, so clips of different lengths compare. Scales are counted in samples,
so any rate works, but only clips of one rate compare.
"""

from functools import lru_cache
from itertools import permutations

import numpy as np
import scipy.fft

from ictal.features.autoregressive import fit_ar
from ictal.features.spectrum import fourier
from ictal.features.waveform import Floats, measure_waveform, ratio

_SHORTEST = 64
_FRAME = 256
_N_OCTAVES = 8
_AR_ORDER = 24
_LAGS = (1, 2, 4, 8, 16)
_FLOOR = 1e-12


def texture_blocks(windows_uv: Floats) -> list[Floats]:
    """Describe rows (n_windows, n_samples) by five families of features, each (n_windows, width).

    They are the log spectrum, Burg coefficients, scattering statistics, ordinal patterns and increments.
    """
    signal = measure_waveform(windows_uv.astype(np.float64)).centred
    signal = _at_least(signal, _SHORTEST)
    return [
        _log_spectrum(signal),
        fit_ar(signal, _AR_ORDER)[0],
        _scattering(signal),
        _ordinal_patterns(signal),
        _increments(signal),
    ]


def _at_least(signal: Floats, n_samples: int) -> Floats:
    return np.pad(signal, ((0, 0), (0, max(0, n_samples - signal.shape[1]))), mode="symmetric")


def _log_spectrum(signal: Floats) -> Floats:
    """Welch's spectrum in bands that widen with frequency, less its mean level; then that level."""
    frames = np.lib.stride_tricks.sliding_window_view(_at_least(signal, _FRAME), _FRAME, axis=1)
    frames = frames[:, :: _FRAME // 4] * np.hanning(_FRAME)
    power = np.abs(fourier(frames.reshape(-1, _FRAME))) ** 2
    power = power.reshape(len(signal), -1, _FRAME // 2 + 1).mean(axis=1)
    starts = np.r_[0:32, 32:80:2, 80:128:4]
    levels = np.log(np.add.reduceat(power, starts, axis=1) + _FLOOR)
    level = levels.mean(axis=1, keepdims=True)
    return np.hstack([levels - level, level])


@lru_cache(maxsize=16)
def _octave_filters(n_samples: int) -> Floats:
    """Return Gaussian responses on a log-frequency axis, an octave apart, fastest first."""
    octaves = np.log2(np.maximum(np.fft.rfftfreq(n_samples), 1e-9) / 0.35)
    return np.asarray(np.exp(-2 * (octaves + np.arange(_N_OCTAVES)[:, None]) ** 2), np.float32)


def _scattering(signal: Floats) -> Floats:
    """Per octave: its level, its burstiness, and how its envelope varies with the slower octaves."""
    n_samples = scipy.fft.next_fast_len(signal.shape[1] + _SHORTEST, real=True)
    filters = _octave_filters(n_samples)
    # Fading out the mirrored end avoids a jump where the FFT wraps round.
    padded = _at_least(signal, n_samples)
    fade = np.linspace(0, 1, n_samples - signal.shape[1])
    padded[:, signal.shape[1] :] += fade * (signal[:, :1] - padded[:, signal.shape[1] :])
    rows = []
    for window in padded.astype(np.float32):
        bands = scipy.fft.ifft(scipy.fft.rfft(window) * filters, n_samples)
        envelopes = np.abs(bands) + np.float32(1e-9)
        levels = envelopes.mean(axis=1, keepdims=True)
        envelopes /= levels
        spectra = np.abs(scipy.fft.rfft(envelopes) / n_samples) ** 2
        slower = np.triu_indices(_N_OCTAVES, 1)
        modulation = np.log(spectra @ (filters**2).T + _FLOOR)[slower]
        swings = envelopes - 1
        swings /= np.sqrt((swings**2).mean(axis=1, keepdims=True) + _FLOOR)
        coupling = (swings @ (bands / levels).T)[slower] / n_samples
        together = (swings @ swings.T)[slower] / n_samples
        burstiness = [np.log((envelopes**2).mean(axis=1)), np.log(envelopes).mean(axis=1)]
        rows.append(
            np.concatenate(
                [np.log(levels[:, 0]), *burstiness, modulation, together, coupling.real, coupling.imag]
            )
        )
    return np.array(rows)


def _ordinal_patterns(signal: Floats) -> Floats:
    """Return the square root of how often four samples, a lag apart, come in each of their 24 orders."""
    pairs = np.transpose(np.triu_indices(4, 1))
    possible = [
        sum((ranks[i] > ranks[j]) << bit for bit, (i, j) in enumerate(pairs))
        for ranks in permutations(range(4))
    ]
    shares = []
    for lag in _LAGS:
        n = signal.shape[1] - 3 * lag
        codes = np.zeros((len(signal), n), np.uint8)
        for bit, (i, j) in enumerate(pairs * lag):
            codes += (signal[:, i : i + n] > signal[:, j : j + n]) * np.uint8(1 << bit)
        shares.append(np.array([np.bincount(row, minlength=64)[possible] for row in codes]) / n)
    return np.asarray(np.sqrt(np.hstack(shares)))


def _increments(signal: Floats) -> Floats:
    """Return the size, asymmetry and tails of the signal, and of its first and second differences."""
    versions = [signal]
    for lag in _LAGS:
        slope = signal[:, lag:] - signal[:, :-lag]
        versions += [slope, slope[:, lag:] - slope[:, :-lag]]
    columns = []
    for wave in map(measure_waveform, versions):
        columns += [np.log(wave.variance + _FLOOR), np.arcsinh(wave.skewness), np.log1p(wave.kurtosis)]
        columns += [ratio(wave.mean_absolute, np.sqrt(wave.variance)), (wave.centred > 0).mean(axis=1)]
    return np.array(columns).T
