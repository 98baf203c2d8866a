"""Wavelet transforms of C-contiguous rows of shape (n_windows, n_samples), to any depth at any length."""

from functools import cache
from typing import Any

import numpy as np
import pywt

from ictal.compiled import kernel
from ictal.features.waveform import ANY_ORDER, Floats


def decompose(windows: Floats, wavelet: str, n_levels: int, *, mode: str) -> list[Floats]:
    """Return `pywt.wavedec`, coarsest first, without its warning about windows shorter than the filter."""
    low, high = _filters(wavelet, windows.dtype, 1.0)
    bands = [windows]
    for _ in range(n_levels):
        bands[:1] = _halve(bands[0], low, high) if mode == "symmetric" else pywt.dwt(bands[0], wavelet, mode)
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
            slow = fast = windows.dtype.type(0)
            for tap in range(len(low)):
                sample = wrapped[np.uintp(t + tap * spacing)]
                slow += low[tap] * sample
                fast += high[tap] * sample
            smooth[t], rough[t] = slow, fast


@kernel(inline=True)
def _mirrored(place: int, n: int) -> int:
    while place < 0 or place >= n:
        place = -1 - place if place < 0 else 2 * n - 1 - place
    return place


@kernel()
def _split(x: Floats, n: int, n_taps: int, even: Floats, odd: Floats) -> int:
    """Split the mirrored `x[:n]` into even and odd samples, for contiguous loads. Return n_out."""
    n_out, lead = (n + n_taps - 1) // 2, n_taps // 2 - 1
    for t in range(n // 2):
        even[np.uintp(lead + t)], odd[np.uintp(lead + t)] = x[2 * t], x[2 * t + 1]
    for edge in range(lead + n_out - n // 2):
        t = edge - lead if edge < lead else edge - lead + n // 2
        even[np.uintp(lead + t)] = x[np.uintp(_mirrored(2 * t, n))]
        odd[np.uintp(lead + t)] = x[np.uintp(_mirrored(2 * t + 1, n))]
    return n_out


@kernel(fastmath=ANY_ORDER)
def _filter_at(even: Floats, odd: Floats, taps: tuple[float, ...], t: int) -> Any:
    total = even.dtype.type(0)
    for pair in range(len(taps) // 2):
        total += taps[2 * pair] * even[np.uintp(t + pair)] + taps[2 * pair + 1] * odd[np.uintp(t + pair)]
    return total


@kernel(fastmath=ANY_ORDER)
def _halve(windows: Floats, low: tuple[float, ...], high: tuple[float, ...]) -> tuple[Floats, Floats]:
    n_windows, n = windows.shape
    shape = n_windows, (n + len(low) - 1) // 2
    approximation, detail = np.empty(shape, windows.dtype), np.empty(shape, windows.dtype)
    even, odd = np.empty(n // 2 + len(low), windows.dtype), np.empty(n // 2 + len(low), windows.dtype)
    for row in range(n_windows):
        for t in range(_split(windows[row], n, len(low), even, odd)):
            slow, fast = _filter_at(even, odd, low, t), _filter_at(even, odd, high, t)
            approximation[row, t], detail[row, t] = slow, fast
    return approximation, detail


@kernel(fastmath=ANY_ORDER)
def _detail_energies(
    windows: Floats, low: tuple[float, ...], high: tuple[float, ...], scratch: Floats, energies: Floats
) -> None:
    even, odd, approximation = scratch[0], scratch[1], scratch[2]
    for row in range(len(windows)):
        n = _split(windows[row], windows.shape[1], len(low), even, odd)
        for level in range(len(energies)):
            if level:
                n = _split(approximation, n, len(low), even, odd)
            energy = windows.dtype.type(0)
            # Running on to a whole number of vectors is quicker than finishing one by one.
            for t in range((n + 7) // 8 * 8):
                approximation[t], rough = _filter_at(even, odd, low, t), _filter_at(even, odd, high, t)
                energy += rough * rough if np.int32(t) < np.int32(n) else windows.dtype.type(0)
            energies[len(energies) - 1 - level, row] = energy
