"""Cutting a signal into one window per second, leaving out what can't be judged."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from ictal.compiled import kernel

FLAT_UV = 0.25
"""A second that never moves this far from its first sample holds no EEG."""


class Fault(IntEnum):
    """Why a channel's second can't be judged. Where channels differ, the highest is reported."""

    NONE = 0
    GAP = 1
    FLAT = 2
    SATURATED = 3
    AMPLIFIER_NOISE = 4
    MAINS = 5
    CALIBRATION_SIGNAL = 6

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", " ")


Faults = NDArray[np.uint8]


def second_edges(first_s: int, stop_s: int, rate_hz: float) -> NDArray[np.int64]:
    """Return the first sample of each second from `first_s` to `stop_s`, both included."""
    return np.ceil(np.arange(first_s, stop_s + 1) * rate_hz - 1e-6).astype(np.int64)


@kernel()
def blank_dead_seconds(signal_uv: NDArray[np.float32], edges: NDArray[np.int64], faults: Faults) -> None:
    """Set to NaN each channel's seconds that are incomplete, flat or mostly saturated.

    `faults` (n_channels, n_seconds) starts as zeros, and is told which of these it was.
    """
    for channel in range(len(signal_uv)):
        for second in range(len(edges) - 1):
            samples = signal_uv[channel, edges[second] : edges[second + 1]]
            first = samples[0]
            n_finite, n_moved, n_repeated = np.int32(np.isfinite(first)), np.int32(0), np.int32(0)
            for at in range(len(samples) - 1):
                step = abs(samples[at + 1] - first)
                n_finite = np.int32(n_finite + (step < np.float32(1e9)))
                n_moved = np.int32(n_moved + (step > np.float32(FLAT_UV)))
                n_repeated = np.int32(n_repeated + (samples[at + 1] == samples[at]))
            if n_finite < len(samples):
                faults[channel, second] = Fault.GAP
            elif n_moved == 0:
                faults[channel, second] = Fault.FLAT
            elif 4 * n_repeated > len(samples) and _mostly_at_limits(samples):
                faults[channel, second] = Fault.SATURATED
            if faults[channel, second]:
                for at in range(len(samples)):
                    samples[at] = np.nan


@kernel()
def _mostly_at_limits(samples: NDArray[np.float32]) -> bool:
    low = high = samples[0]
    for sample in samples:
        low, high = min(low, sample), max(high, sample)
    n_at_limits = 0
    for sample in samples:
        n_at_limits += (sample == low) | (sample == high)
    return 2 * n_at_limits > len(samples)


@kernel()
def cut_windows(
    signal_uv: NDArray[np.float32],
    edges: NDArray[np.int64],
    starts: NDArray[np.int64],
    windows_uv: NDArray[np.float32],
    judged: NDArray[np.bool_],
) -> None:
    """Fill `windows_uv` (n_seconds, n_channels, n_samples) from `starts`, and `judged` for each window.

    A second is judged if all of it is there and it is not flat, as the pair of two bridged electrodes is.
    Where a window meets missing signal, the stretch around its own second is mirrored, so that no window
    spans a gap and all are finite.
    """
    n_samples = windows_uv.shape[2]
    for second in range(len(starts)):
        start = starts[second]
        for channel in range(len(signal_uv)):
            source, window = signal_uv[channel, start : start + n_samples], windows_uv[second, channel]
            n_missing = np.int32(0)
            for at in range(n_samples):
                window[at] = source[at]
                n_missing = np.int32(n_missing + np.isnan(source[at]))
            own_start, own_stop = max(0, edges[second] - start), min(n_samples, edges[second + 1] - start)
            whole = n_missing == 0 or _mirror_inwards(window, own_start, own_stop)
            moved = own_start
            while moved < own_stop and abs(window[moved] - window[own_start]) <= FLAT_UV:
                moved += 1
            judged[second, channel] = whole and moved < own_stop


@kernel()
def _mirror_inwards(window: NDArray[np.float32], own_start: int, own_stop: int) -> bool:
    low = high = own_start
    while high < len(window) and not np.isnan(window[high]):
        high += 1
    if high < own_stop:
        for at in range(len(window)):
            window[at] = 0
        return False
    while low > 0 and not np.isnan(window[low - 1]):
        low -= 1
    period = max(1, 2 * (high - low - 1))
    for at in range(len(window)):
        offset = (at - low) % period
        window[at] = window[low + min(offset, period - offset)]
    return True
