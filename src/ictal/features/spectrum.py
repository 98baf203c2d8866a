"""Features of the periodogram. Every function takes C-contiguous rows of shape (n_windows, n_samples)."""

from typing import Any, NamedTuple

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from ictal.compiled import kernel
from ictal.features.waveform import ANY_ORDER, Floats

Complexes = NDArray[np.complexfloating[Any, Any]]

_FFT_LANES = 8
_LONGEST_IN_LANES = 8192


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
        return np.stack([scipy.fft.rfft(window) for window in windows])
    n_windows = len(windows)
    if n_missing := -n_windows % _FFT_LANES:
        windows = np.concatenate([windows, np.zeros((n_missing, windows.shape[1]), windows.dtype)])
    return np.asarray(scipy.fft.rfft(windows)[:n_windows])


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
    logarithms = shares + shares.dtype.type(1e-30)
    np.log2(logarithms, out=logarithms)
    entropy = np.empty(len(shares))
    _negative_products(shares, logarithms, entropy)
    return entropy


@kernel(fastmath=ANY_ORDER)
def _negative_products(left: Floats, right: Floats, out: Floats) -> None:
    for row in range(len(left)):
        total = left.dtype.type(0)
        for k in range(left.shape[1]):
            total -= left[row, k] * right[row, k]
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
