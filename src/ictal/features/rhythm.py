"""What a reader of EEG looks for in one window: how large, how fast, how sharp and how rhythmic.

Every feature is a logarithm, so a change of gain shifts the `LEVELS` and leaves the `SHAPES` alone, and a
difference between two is a ratio. None depends on polarity. The kernels work on `_LANES` windows side by
side, in plain IEEE arithmetic, so a window's result does not depend on its neighbours.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ictal.compiled import kernel

RATE_HZ = 128.0
BAND_EDGES_HZ = (0.75, 1.75, 2.75, 3.75, 5.25, 7.25, 9.25, 12.25, 15.25, 19.25, 25.25, 32.25, 42.25)
BANDS = tuple(f"power_{round(low)}hz" for low in BAND_EDGES_HZ[:-1])
LEVELS = (*BANDS, "power", "slope_power", "quietest_power")
SHAPES = (
    "kurtosis",
    "skewness",
    "slope_kurtosis",
    "slope_skewness",
    "burstiness",
    "slope_burstiness",
    "mobility",
    "complexity",
    "periodicity",
    "period",
    "slope_periodicity",
    "slope_period",
    "spike_periodicity",
    "spike_period",
    "peak_frequency",
    "peak_share",
    "concentration",
)
NAMES = LEVELS + SHAPES

_LANES = 64
_GROUPS_PER_BATCH = 12
# Given a plain int, Numba would compile a kernel again for each value of it.
_POWER, _SLOPE_POWER, _QUIETEST, _KURTOSIS, _SLOPE_KURTOSIS = (
    np.intp(NAMES.index(name))
    for name in ("power", "slope_power", "quietest_power", "kurtosis", "slope_kurtosis")
)
_BURSTINESS, _MOBILITY, _PERIODICITY, _PEAK = (
    np.intp(NAMES.index(name)) for name in ("burstiness", "mobility", "periodicity", "peak_frequency")
)
_FLOOR = np.float32(1e-3)  # µV², far below any EEG: keeps flat windows finite.
_LEAK = np.float32(np.exp(-2 * np.pi * 1.0 / RATE_HZ))  # A 1 Hz high-pass, against drift and sweat.
_MAX_PERIOD_S = 0.75
_MIN_SAMPLES = 32

_Lanes = NDArray[np.float32]


def rhythm_features(windows_uv: NDArray[np.float32]) -> NDArray[np.float32]:
    """Map windows at 128 Hz, (..., n_samples), to the features in `NAMES`, (..., n_features)."""
    windows = np.ascontiguousarray(windows_uv, dtype=np.float32).reshape(-1, windows_uv.shape[-1])
    if windows.shape[1] < _MIN_SAMPLES:
        windows = np.pad(windows, ((0, 0), (0, _MIN_SAMPLES - windows.shape[1])), mode="symmetric")
    n_windows, n_samples = windows.shape
    taper = np.sin(np.pi * (np.arange(n_samples) + 0.5) / n_samples)
    taper = (taper * np.sqrt(2 / (taper**2).sum())).astype(np.float32)
    band_bins = np.minimum(np.ceil(np.array(BAND_EDGES_HZ) * n_samples / RATE_HZ), n_samples // 2).astype(
        np.int64
    )
    n_groups = -(-n_windows // _LANES)
    features = np.empty((n_groups, len(NAMES), _LANES), dtype=np.float32)
    tapered = np.empty((min(n_groups, _GROUPS_PER_BATCH), n_samples, _LANES), dtype=np.float32)
    spectra: NDArray[Any] = np.empty((len(tapered), n_samples // 2 + 1, _LANES), dtype=np.complex64)
    for group in range(0, n_groups, _GROUPS_PER_BATCH):
        batch = features[group : group + _GROUPS_PER_BATCH]
        _describe_waveforms(windows[group * _LANES :], taper, tapered, batch)
        np.fft.rfft(tapered[: len(batch)], axis=1, norm="ortho", out=spectra[: len(batch)])
        _describe_spectra(spectra.view(np.float32), band_bins, RATE_HZ / n_samples, batch)
    by_window = np.log(features, out=features).transpose(0, 2, 1).reshape(-1, len(NAMES))
    return by_window[:n_windows].reshape(*windows_uv.shape[:-1], len(NAMES))


@kernel()
def _describe_waveforms(windows: _Lanes, taper: _Lanes, tapered: _Lanes, features: _Lanes) -> None:
    n_samples = windows.shape[1]
    signal = np.empty((n_samples, _LANES), dtype=np.float32)
    slope = np.empty((n_samples, _LANES), dtype=np.float32)
    slow = np.empty((n_samples // 2, _LANES), dtype=np.float32)
    sums = np.empty((8, _LANES), dtype=np.float32)
    # Taken from an argument: given a constant, the compiler would unroll the loops and not vectorise them.
    n_lanes = features.shape[2]
    for group in range(len(features)):
        out = features[group]
        # Turned a few rows at a time, so that those being written stay in the cache.
        for first in range(0, n_samples - 1, 32):
            for lane in range(n_lanes):
                window = min(group * _LANES + lane, len(windows) - 1)
                for at in range(first, min(first + 32, n_samples - 1)):
                    earlier, later = np.uint64(at), np.uint64(at + 1)
                    slope[later, lane] = windows[window, later] - windows[window, earlier]
        for lane in range(n_lanes):
            slope[0, lane] = signal[0, lane] = sums[0, lane] = 0
        for at in range(n_samples - 1):
            for lane in range(n_lanes):
                signal[at + 1, lane] = _LEAK * signal[at, lane] + slope[at + 1, lane]
            for lane in range(n_lanes):
                bend = slope[at + 1, lane] - slope[at, lane]
                sums[0, lane] += bend * bend
        for lane in range(n_lanes):
            out[_MOBILITY + 1, lane] = sums[0, lane] / np.float32(n_samples) + _FLOOR
        _moments(slope, sums, out, _SLOPE_POWER, _SLOPE_KURTOSIS, _BURSTINESS + 1)
        _moments(signal, sums, out, _POWER, _KURTOSIS, _BURSTINESS)
        for lane in range(n_lanes):
            out[_MOBILITY, lane] = out[_SLOPE_POWER, lane] / out[_POWER, lane]
            out[_MOBILITY + 1, lane] /= out[_SLOPE_POWER, lane] * out[_MOBILITY, lane]
        for at in range(n_samples):
            for lane in range(n_lanes):
                tapered[group, at, lane] = signal[at, lane] * taper[at]
        # Slow rhythms show in the signal, faster ones in its slope, and spikes in the slope's size.
        for at in range(n_samples // 4):
            for lane in range(n_lanes):
                slow[at, lane] = (signal[4 * at, lane] + signal[4 * at + 1, lane]) + (
                    signal[4 * at + 2, lane] + signal[4 * at + 3, lane]
                )
        _periodicity(slow[: n_samples // 4], RATE_HZ / 4, _MAX_PERIOD_S, sums, out, _PERIODICITY)
        for at in range(n_samples // 2 - 1):
            for lane in range(n_lanes):
                slow[at, lane] = signal[2 * at + 3, lane] - signal[2 * at, lane]
        _periodicity(slow[: n_samples // 2 - 1], RATE_HZ / 2, _MAX_PERIOD_S / 2, sums, out, _PERIODICITY + 2)
        for at in range(n_samples // 4):
            for lane in range(n_lanes):
                slow[at, lane] = (abs(slope[4 * at, lane]) + abs(slope[4 * at + 1, lane])) + (
                    abs(slope[4 * at + 2, lane]) + abs(slope[4 * at + 3, lane])
                )
        _periodicity(slow[: n_samples // 4], RATE_HZ / 4, _MAX_PERIOD_S, sums, out, _PERIODICITY + 4)


@kernel()
def _centre(values: _Lanes, sums: _Lanes) -> None:
    n_samples, n_lanes = values.shape
    for lane in range(n_lanes):
        sums[0, lane] = 0
    for at in range(n_samples):
        for lane in range(n_lanes):
            sums[0, lane] += values[at, lane]
    share = np.float32(1 / n_samples)
    for at in range(n_samples):
        for lane in range(n_lanes):
            values[at, lane] -= sums[0, lane] * share


@kernel()
def _moments(
    values: _Lanes, sums: _Lanes, out: _Lanes, power: np.intp, kurtosis: np.intp, burstiness: np.intp
) -> None:
    """Centre `values`; write their power, kurtosis, skewness, and the spread of power over four quarters."""
    _centre(values, sums)
    n_samples, n_lanes = values.shape
    n_quarter = n_samples // 4
    for row in range(6):
        for lane in range(n_lanes):
            sums[row, lane] = 0
    for quarter in range(4):
        for at in range(quarter * n_quarter, (quarter + 1) * n_quarter):
            for lane in range(n_lanes):
                value = values[at, lane]
                square = value * value
                sums[quarter, lane] += square
                sums[4, lane] += square * value
                sums[5, lane] += square * square
    share = np.float32(0.25 / n_quarter)
    for lane in range(n_lanes):
        first, second, third, last = sums[0, lane], sums[1, lane], sums[2, lane], sums[3, lane]
        variance = (first + second + third + last) * share + _FLOOR
        quietest = min(first, second, third, last) * np.float32(4) * share + _FLOOR
        out[power, lane] = variance
        out[_QUIETEST, lane] = quietest
        out[burstiness, lane] = (max(first, second, third, last) * np.float32(4) * share + _FLOOR) / quietest
        out[kurtosis, lane] = max(sums[5, lane] * share / variance / variance, np.float32(1))
        out[kurtosis + 1, lane] = np.float32(1) + abs(sums[4, lane]) * share / variance / np.sqrt(variance)


@kernel(inline=True)
def _product(flat: _Lanes, at: int, shift: int) -> np.float32:
    return np.float32(flat[np.uint64(at)] * flat[np.uint64(at + shift)])


@kernel(inline=True)
def _four_products(flat: _Lanes, at: int, shift: int) -> np.float32:
    return (_product(flat, at, shift) + _product(flat, at + _LANES, shift)) + (
        _product(flat, at + 2 * _LANES, shift) + _product(flat, at + 3 * _LANES, shift)
    )


@kernel()
def _periodicity(
    values: _Lanes, rate_hz: float, max_period_s: float, sums: _Lanes, out: _Lanes, row: np.intp
) -> None:
    """Write 1 + the highest autocorrelation after its first fall below zero, and that lag in seconds."""
    _centre(values, sums)
    n_samples, n_lanes = values.shape
    total, energy, fallen = 0, 1, 2
    flat = values.reshape(-1)  # Rows at a constant distance need few address registers.
    for lag in range(min(int(max_period_s * rate_hz), n_samples // 2) + 1):
        for lane in range(n_lanes):
            sums[total, lane] = 0
        # Many products per pass over the lanes keep the running sum out of memory.
        n_fours, shift = (n_samples - lag) // 4, lag * _LANES
        for four in range(0, n_fours - 3, 4):
            for lane in range(n_lanes):
                running = sums[total, lane]
                for step in range(4):
                    running += _four_products(flat, (four + step) * 4 * _LANES + lane, shift)
                sums[total, lane] = running
        for four in range(n_fours - n_fours % 4, n_fours):
            for lane in range(n_lanes):
                sums[total, lane] += _four_products(flat, four * 4 * _LANES + lane, shift)
        if lag == 0:
            for lane in range(n_lanes):
                sums[energy, lane], sums[fallen, lane] = sums[total, lane] + _FLOOR, 0
                out[row, lane], out[row + 1, lane] = 1, max_period_s
            continue
        period_s = np.float32(lag / rate_hz)
        for lane in range(n_lanes):
            height = np.float32(1) + sums[total, lane] / sums[energy, lane]
            best, best_period_s, has_fallen = out[row, lane], out[row + 1, lane], sums[fallen, lane]
            higher = (has_fallen > 0) & (height > best)
            out[row, lane] = height if higher else best
            out[row + 1, lane] = period_s if higher else best_period_s
            sums[fallen, lane] = np.float32(1) if height < 1 else has_fallen


@kernel()
def _describe_spectra(spectra: _Lanes, band_bins: NDArray[np.int64], bin_hz: float, features: _Lanes) -> None:
    """Write band powers, and the peak of the spectrum after its natural 1/f fall is taken out."""
    n_lanes = features.shape[2]
    n_bands = len(band_bins) - 1
    first, stop = band_bins[0], band_bins[n_bands - 2]
    flattened = np.zeros((band_bins[n_bands] + 1, n_lanes), dtype=np.float32)
    sums = np.empty((2, n_lanes), dtype=np.float32)
    for group in range(len(features)):
        out = features[group]
        for band in range(n_bands):
            for lane in range(n_lanes):
                out[band, lane] = _FLOOR
            for at in range(band_bins[band], band_bins[band + 1]):
                frequency_hz = np.float32(at * bin_hz)
                for lane in range(n_lanes):
                    real, imaginary = spectra[group, at, 2 * lane], spectra[group, at, 2 * lane + 1]
                    power = real * real + imaginary * imaginary
                    out[band, lane] += power
                    flattened[at, lane] = power * frequency_hz + _FLOOR
        for lane in range(n_lanes):
            sums[0, lane] = sums[1, lane] = out[_PEAK + 1, lane] = 0
        for at in range(first, stop):
            frequency_hz = np.float32(at * bin_hz)
            for lane in range(n_lanes):
                sums[0, lane] += flattened[at, lane]
                sums[1, lane] += flattened[at, lane] * flattened[at, lane]
            for lane in range(n_lanes):
                height = flattened[at - 1, lane] + flattened[at, lane] + flattened[at + 1, lane]
                best, best_hz = out[_PEAK + 1, lane], out[_PEAK, lane]
                out[_PEAK, lane] = frequency_hz if height > best else best_hz
                out[_PEAK + 1, lane] = height if height > best else best
        for lane in range(n_lanes):
            out[_PEAK + 1, lane] /= sums[0, lane]
            out[_PEAK + 2, lane] = sums[1, lane] / sums[0, lane] / sums[0, lane]
