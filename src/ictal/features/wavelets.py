"""Wavelet transforms of C-contiguous rows of shape (n_windows, n_samples), to any depth at any length."""

from functools import cache

import numpy as np
import pywt

from ictal.compiled import kernel
from ictal.features.waveform import ANY_ORDER, Floats


def decompose(windows: Floats, wavelet: str, n_levels: int, *, mode: str) -> list[Floats]:
    """Return `pywt.wavedec`, coarsest first, without its warning about windows shorter than the filter."""
    bands = [windows]
    for _ in range(n_levels):
        bands[:1] = pywt.dwt(bands[0], wavelet, mode)
    return bands


def reconstruct_bands(bands: list[Floats], wavelet: str, n_samples: int) -> list[Floats]:
    """Turn each band of a symmetric decomposition back into a signal. The signals add up to the windows."""
    signals = []
    for index, band in enumerate(bands):
        signal, finer = band, bands[index + 1 :]
        if index > 0:
            signal = pywt.idwt(None, band, wavelet)
        for detail in finer:
            signal = pywt.idwt(signal[:, : detail.shape[1]], None, wavelet)
        signals.append(np.ascontiguousarray(signal[:, :n_samples]))
    return signals


def decompose_stationary(windows: Floats, wavelet: str, n_levels: int) -> list[Floats]:
    """Return `pywt.swt(trim_approx=True, norm=True)`, coarsest first, up to a circular shift of each band."""
    low, high = _filters(wavelet, windows.dtype, 0.5**0.5)
    wrapped = np.empty(windows.shape[1] + (len(low) << n_levels), windows.dtype)
    bands = [windows]
    for level in range(n_levels):
        approximation, detail = np.empty_like(windows), np.empty_like(windows)
        _filter_circularly(bands[0], low, high, 2**level, wrapped, approximation, detail)
        bands[:1] = approximation, detail
    return bands


def db4_detail_energies(windows: Floats, n_levels: int) -> Floats:
    """Return the energies (n_levels, n_windows) of `pywt.wavedec(windows, "db4")[1:]`, coarsest first."""
    energies = np.empty((n_levels, len(windows)))
    scratch = np.zeros((3, windows.shape[1] // 2 + 64), windows.dtype)
    low, high = _filters("db4", windows.dtype, 1.0)
    _detail_energies(windows, low, high, scratch, energies)
    return energies


@cache
def _filters(wavelet: str, dtype: np.dtype, gain: float) -> tuple[tuple[float, ...], ...]:
    """Return the low-pass and high-pass taps in the order in which they meet the samples.

    As tuples, their length is part of a kernel's type, so its loops over them are unrolled.
    """
    bank = pywt.Wavelet(wavelet)
    return tuple(tuple((gain * np.array(taps[::-1])).astype(dtype)) for taps in (bank.dec_lo, bank.dec_hi))


@kernel(fastmath=ANY_ORDER)
def _filter_circularly(
    windows: Floats,
    low: tuple[float, ...],
    high: tuple[float, ...],
    spacing: int,
    wrapped: Floats,
    approximation: Floats,
    detail: Floats,
) -> None:
    n = windows.shape[1]
    for row in range(len(windows)):
        x, smooth, rough = windows[row], approximation[row], detail[row]
        for t in range(n):
            wrapped[t] = x[t]
        for t in range(len(low) * spacing):
            wrapped[n + t] = wrapped[t]
        for t in range(n):
            smooth[t] = rough[t] = 0
        for tap in range(len(low)):
            shifted, a, d = wrapped[tap * spacing :], low[tap], high[tap]
            for t in range(n):
                smooth[t] += a * shifted[t]
                rough[t] += d * shifted[t]


@kernel(inline=True)
def _mirrored(place: int, n: int) -> int:
    while place < 0 or place >= n:
        place = -1 - place if place < 0 else 2 * n - 1 - place
    return place


@kernel(fastmath=ANY_ORDER)
def _detail_energies(
    windows: Floats, low: tuple[float, ...], high: tuple[float, ...], scratch: Floats, energies: Floats
) -> None:
    even, odd, approximation = scratch[0], scratch[1], scratch[2]
    inner_even, inner_odd = even[3:], odd[3:]
    for row in range(len(windows)):
        x, n = windows[row], windows.shape[1]
        for level in range(len(energies)):
            # Splitting the mirrored signal by parity makes the decimating filters contiguous.
            n_out = (n + 7) // 2
            for t in range(n // 2):
                inner_even[t], inner_odd[t] = x[2 * t], x[2 * t + 1]
            for t in range(3):
                even[t], odd[t] = x[_mirrored(2 * t - 6, n)], x[_mirrored(2 * t - 5, n)]
            for t in range(n // 2, n_out):
                inner_even[t], inner_odd[t] = x[_mirrored(2 * t, n)], x[_mirrored(2 * t + 1, n)]
            energy = windows.dtype.type(0)
            for t in range(n_out):
                smooth = rough = windows.dtype.type(0)
                for tap in range(4):
                    smooth += low[2 * tap] * even[t + tap] + low[2 * tap + 1] * odd[t + tap]
                    rough += high[2 * tap] * even[t + tap] + high[2 * tap + 1] * odd[t + tap]
                approximation[t] = smooth
                energy += rough * rough
            energies[len(energies) - 1 - level, row] = energy
            x, n = approximation, n_out
