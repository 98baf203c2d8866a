"""Wavelet transforms of C-contiguous rows of shape (n_windows, n_samples), to any depth at any length."""

from functools import cache
from typing import Any

import numpy as np
import pywt

from ictal.compiled import kernel
from ictal.features.waveform import ANY_ORDER, Floats

# Along a row this short, starting a loop takes longer than running it, so loops run across the windows.
_LONGEST_ACROSS_WINDOWS = 160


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
    low, high = _filters("db4", windows.dtype, 1.0)
    while n_levels and windows.shape[1] > _LONGEST_ACROSS_WINDOWS:
        n_levels -= 1
        windows = _halve_with_energy(windows, low, high, energies[n_levels])
    _energies_across_windows(windows, low, high, energies[:n_levels])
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
def _halve_with_energy(
    windows: Floats, low: tuple[float, ...], high: tuple[float, ...], energies: Floats
) -> Floats:
    """Return the approximations, and fill `energies` with those of the details, which are not kept."""
    n_windows, n = windows.shape
    approximation = np.empty((n_windows, (n + len(low) - 1) // 2), windows.dtype)
    even, odd = np.empty(n // 2 + len(low), windows.dtype), np.empty(n // 2 + len(low), windows.dtype)
    for row in range(n_windows):
        energy = windows.dtype.type(0)
        for t in range(_split(windows[row], n, len(low), even, odd)):
            approximation[row, t], detail = _filter_at(even, odd, low, t), _filter_at(even, odd, high, t)
            energy += detail * detail
        energies[row] = energy
    return approximation


@kernel(fastmath=frozenset({"contract"}))
def _energies_across_windows(
    windows: Floats, low: tuple[float, ...], high: tuple[float, ...], energies: Floats
) -> None:
    """Fill `energies`, coarsest level first, working on a copy that has a column for each window."""
    n_windows, n = windows.shape
    # A few spare columns keep the rows from competing for the same lines of the cache.
    columns = np.empty((n + 3 * len(low), n_windows + 16), windows.dtype)
    halved, energy, lead = np.empty_like(columns), np.empty(n_windows, windows.dtype), len(low) - 2
    for first in range(0, n_windows, 8):
        for t in range(n):
            for window in range(first, first + 8):
                columns[np.uintp(lead + t), np.uintp(window)] = windows[
                    np.uintp(min(window, n_windows - 1)), t
                ]
    for level in range(len(energies) - 1, -1, -1):
        for edge in range(-lead, len(low) - 1):
            t = edge if edge < 0 else n + edge
            source, target = columns[lead + _mirrored(t, n)], columns[lead + t]
            for window in range(n_windows):
                target[window] = source[window]
        n = (n + len(low) - 1) // 2
        energy[:] = 0
        for t in range(n):
            for window in range(n_windows):
                slow = fast = windows.dtype.type(0)
                for tap in range(len(low)):
                    sample = columns[np.uintp(2 * t + tap), window]
                    slow += low[tap] * sample
                    fast += high[tap] * sample
                halved[np.uintp(lead + t), window] = slow
                energy[window] += fast * fast
        for window in range(n_windows):
            energies[level, window] = energy[window]
        columns, halved = halved, columns
