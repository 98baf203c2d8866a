"""The texture of a short clip: its spectrum, how each band's amplitude varies, and the shape of its waves.

Every feature is an average over time, so clips of different lengths compare. Scales are counted in samples,
so any rate works, but only clips of one rate compare.
"""

from functools import lru_cache
from itertools import permutations

import numpy as np
import scipy.fft

from ictal.compiled import kernel
from ictal.features.autoregressive import fit_ar
from ictal.features.spectrum import Complexes, fourier
from ictal.features.waveform import Floats, measure_waveform, ratio

_SHORTEST = 64
_FRAME = 256
_N_OCTAVES = 8
_AR_ORDER = 24
_LAGS = (1, 2, 4, 8, 16)
_FLOOR = 1e-12
_CACHED_SAMPLES = 1 << 14
_SLOWER = np.triu_indices(_N_OCTAVES, 1)


def texture_blocks(windows_uv: Floats) -> list[Floats]:
    """Return five families of features, each (n_windows, width), of rows (n_windows, n_samples).

    They are the log spectrum, Burg coefficients, scattering statistics, ordinal patterns and increments.
    """
    signal = measure_waveform(windows_uv.astype(np.float64)).centred
    signal = _mirror_to_length(signal, _SHORTEST)
    return [
        _log_spectrum(signal),
        fit_ar(signal, _AR_ORDER)[0],
        _scattering(signal),
        _ordinal_patterns(signal),
        _increments(signal),
    ]


def _mirror_to_length(signal: Floats, n_samples: int) -> Floats:
    return np.pad(signal, ((0, 0), (0, max(0, n_samples - signal.shape[1]))), mode="symmetric")


def _log_spectrum(signal: Floats) -> Floats:
    """Welch's spectrum in bands that widen with frequency, less its mean level; then that level."""
    frames = np.lib.stride_tricks.sliding_window_view(_mirror_to_length(signal, _FRAME), _FRAME, axis=1)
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
    padded = _mirror_to_length(signal, n_samples)
    fade = np.linspace(0, 1, n_samples - signal.shape[1])
    padded[:, signal.shape[1] :] += fade * (signal[:, :1] - padded[:, signal.shape[1] :])
    spectra = fourier(padded.astype(np.float32))
    size = max(1, _CACHED_SAMPLES // n_samples)
    return np.vstack(
        [
            _band_statistics(scipy.fft.ifft(spectra[at : at + size, None] * filters, n_samples), filters)
            for at in range(0, len(spectra), size)
        ]
    )


def _band_statistics(bands: Complexes, filters: Floats) -> Floats:
    """Summarise analytic signals (n_windows, n_octaves, n_samples)."""
    n_samples = bands.shape[2]
    envelopes = np.abs(bands)
    envelopes += 1e-9
    levels = envelopes.mean(axis=2, keepdims=True)
    envelopes /= levels
    spectra = np.abs(scipy.fft.rfft(envelopes, norm="forward")) ** 2
    modulation = np.log(spectra @ (filters**2).T + _FLOOR)
    swings = envelopes - 1
    variances = np.vecdot(swings, swings) / n_samples
    swings /= np.sqrt(variances + _FLOOR)[:, :, None]
    together = swings @ swings.mT / n_samples
    coupling = swings @ bands.mT / (n_samples * levels.mT)
    by_octave = np.log(levels[:, :, 0]), np.log1p(variances), np.log(envelopes).mean(axis=2)
    by_pair = modulation, together, coupling.real, coupling.imag
    return np.hstack([*by_octave, *(pairs[:, *_SLOWER] for pairs in by_pair)])


def _ordinal_patterns(signal: Floats) -> Floats:
    """Return the square root of how often four samples, a lag apart, come in each of their 24 orders."""
    # Each order's own code is the one that it gives as a signal.
    possible = _pattern_shares(np.array(list(permutations(range(4))), np.float64), 1).argmax(axis=1)
    return np.asarray(np.sqrt(np.hstack([_pattern_shares(signal, lag)[:, possible] for lag in _LAGS])))


@kernel()
def _pattern_shares(signal: Floats, lag: int) -> Floats:
    """Return the share of each code, which has a bit for each of the six comparisons of four samples."""
    codes = np.empty(signal.shape[1] - 3 * lag, np.uint8)
    counts = np.zeros((len(signal), 64))
    for row in range(len(signal)):
        x = signal[row]
        first, second, third, fourth = x, x[lag:], x[2 * lag :], x[3 * lag :]
        for t in range(len(codes)):
            a, b, c, d = first[t], second[t], third[t], fourth[t]
            codes[t] = (a > b) + 2 * (a > c) + 4 * (a > d) + 8 * (b > c) + 16 * (b > d) + 32 * (c > d)
        for code in codes:
            counts[row, code] += 1
    return counts / len(codes)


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
