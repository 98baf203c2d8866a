"""Features of the periodogram. Every function takes C-contiguous rows of shape (n_windows, n_samples)."""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from ictal.compiled import kernel
from ictal.features.waveform import ANY_ORDER, Floats

Complexes = NDArray[np.complexfloating[Any, Any]]

FFT_LANES = 8
_LONGEST_IN_LANES = 1 << 15


class Spectrum(NamedTuple):
    """Band powers in µV², of shape (n_bands, n_windows); entropy from 0 to 1; the median frequency."""

    band_powers: Floats
    entropy: Floats
    median_hz: Floats


def fourier(windows: Floats) -> Complexes:
    """Return each row's one-sided DFT, rounded in the same way whatever else is in the batch.

    SciPy transforms rows in vector lanes and leftover rows by other code. So short rows are padded to whole
    lanes, and long ones, whose padding would cost too much, all go alone.
    """
    if windows.shape[1] > _LONGEST_IN_LANES:
        spectra = [_fourier_by_grid(window)[np.newaxis] for window in windows]
        return np.concatenate(spectra) if len(spectra) > 1 else spectra[0]
    n_windows = len(windows)
    if n_missing := -n_windows % FFT_LANES:
        windows = np.concatenate([windows, np.zeros((n_missing, windows.shape[1]), windows.dtype)])
    return np.asarray(scipy.fft.rfft(windows)[:n_windows])


def _fourier_by_grid(window: Floats) -> Complexes:
    """Fold one window into a grid, whose columns and then rows fill the lanes (Bailey's four steps)."""
    n_samples = len(window)
    heights = np.arange(1, math.isqrt(n_samples) + 1)
    height = int(heights[n_samples % heights == 0][-1])
    if height < FFT_LANES:
        return np.asarray(scipy.fft.rfft(window))
    grid = scipy.fft.rfft(window.reshape(height, -1), axis=0)
    _twiddle(grid, np.exp(-2j * np.pi / n_samples * np.arange(grid.shape[1])))
    grid = scipy.fft.fft(grid, overwrite_x=True)
    # grid[i, j] is bin i + height · j. The rows that a real transform leaves out are mirror images.
    n_kept, width = len(grid), grid.shape[1] // 2 + 1
    bins = np.empty((width, height), grid.dtype)
    bins[:, :n_kept] = grid[:, :width].T
    np.conjugate(grid[height - n_kept : 0 : -1, : -width - 1 : -1].T, out=bins[:, n_kept:])
    return bins.reshape(-1)[: n_samples // 2 + 1]


@kernel()
def _twiddle(grid: Complexes, turns: Complexes) -> None:
    """Multiply row i by `turns` to the power of i."""
    powers = turns.copy()
    for row in range(1, len(grid)):
        for column in range(len(turns)):
            grid[row, column] *= powers[column]
            powers[column] *= turns[column]


def measure_spectrum(centred: Floats, rate_hz: float, edges_hz: tuple[float, ...]) -> Spectrum:
    """Summarise the untapered periodogram. Bands are half-open, and empty above the Nyquist frequency."""
    n_windows, n_samples = centred.shape
    n_bins = n_samples // 2 + 1
    # The tolerance keeps a bin that lies on an edge from falling below it by rounding.
    edges = np.minimum(np.ceil(np.array(edges_hz) * n_samples / rate_hz - 1e-9), n_bins).astype(np.intp)
    shares = np.empty((n_windows, n_bins), centred.dtype)
    columns = np.zeros((len(edges), n_windows))
    _summarise(fourier(centred).view(centred.dtype), n_samples, edges, shares, columns)
    entropy = entropy_bits(shares) / np.log2(max(2, n_bins))
    return Spectrum(columns[:-1], entropy, columns[-1] * (rate_hz / n_samples))


def entropy_bits(shares: Floats) -> Floats:
    """Return the Shannon entropy of each row of shares, which sum to 1 or are all 0."""
    shares, entropy = np.ascontiguousarray(shares), np.empty(len(shares))
    _sum_entropy(shares, shares.view(f"i{shares.itemsize}"), *_log_constants(shares.dtype), entropy)
    return entropy


@cache
def _log_constants(dtype: np.dtype) -> tuple[Any, tuple[Any, ...]]:
    """Return the bits of √½, and the series for log2((1 + s) / (1 − s)) / s in s², highest power first."""
    n_terms = np.finfo(dtype).nmant // 5 + 1  # s² is at most 2⁻⁵.
    series = 2 / math.log(2) / np.arange(2 * n_terms - 1, 0, -2)
    return dtype.type(0.5**0.5).view(f"i{dtype.itemsize}"), tuple(series.astype(dtype))


@kernel(fastmath=ANY_ORDER)
def _sum_entropy(
    shares: Floats, bits: NDArray[Any], root_half: Any, series: tuple[Any, ...], out: Floats
) -> None:
    """Sum −p · log2(p), with a logarithm that vectorises: Numba's does not, and NumPy's needs AVX-512."""
    real, whole, n_digits = shares.dtype.type, bits.dtype.type, np.finfo(shares.dtype).nmant
    mantissa_bits, exponents = np.empty(bits.shape[1], bits.dtype), np.empty(bits.shape[1], shares.dtype)
    mantissas = mantissa_bits.view(shares.dtype)
    for row in range(len(shares)):
        # A share is 2 ** exponent times a mantissa from √½ to √2. A share of 0 cancels its logarithm.
        for k in range(shares.shape[1]):
            exponent = whole(whole(bits[row, k] - root_half) >> n_digits)
            exponents[k], mantissa_bits[k] = exponent, bits[row, k] - (exponent << n_digits)
        total = real(0)
        for k in range(shares.shape[1]):
            s, factor = (mantissas[k] - real(1)) / (mantissas[k] + real(1)), real(0)
            for term in range(len(series)):
                factor = factor * (s * s) + series[term]
            total -= shares[row, k] * (exponents[k] + factor * s)
        out[row] = total


@kernel(fastmath=ANY_ORDER)
def _summarise(parts: Floats, n_samples: int, edges: NDArray[np.intp], shares: Floats, out: Floats) -> None:
    """From interleaved real and imaginary parts, fill each bin's share, the bands and the median bin."""
    real = shares.dtype.type
    n_bins = shares.shape[1]
    for row in range(len(shares)):
        part, power = parts[row], shares[row]
        total = real(0)
        for k in range(n_bins):
            squared = part[2 * k] * part[2 * k] + part[2 * k + 1] * part[2 * k + 1]
            power[k] = squared
            total += squared
        # The mean is gone, so bin 0 is rounding error. The Nyquist bin has no mirror image to stand for.
        total -= power[0]
        power[0] = 0
        if n_samples % 2 == 0:
            power[n_bins - 1] *= real(0.5)
            total -= power[n_bins - 1]
        scale = real(1) / total if total > 1e-30 else real(0)
        for k in range(n_bins):
            power[k] *= scale
        for band in range(len(edges) - 1):
            inside = power[edges[band] : edges[band + 1]]
            share = real(0)
            for k in range(len(inside)):
                share += inside[k]
            out[band, row] = 2.0 * share * total / n_samples / n_samples
        running = 0.0
        for k in range(n_bins):
            running += power[k]
            if running >= 0.5:
                out[len(edges) - 1, row] = k
                break
