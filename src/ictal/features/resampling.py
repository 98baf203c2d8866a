"""Changing a signal's rate by windowed-sinc interpolation at exact times.

An output sample depends only on its own time and the input around it, so any cut of a long signal gives the
same bits. NaN marks missing signal: the filter never reaches across it.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ictal.compiled import kernel

_N_PHASES = 256
_SIDE_STEP = 8
_KAISER_BETA = 4.6  # About 50 dB in the stop band.


@dataclass(frozen=True, slots=True, eq=False)
class Resampler:
    """A low-pass filter between two rates. `taps` has a row per fraction of an input sample."""

    from_hz: float
    to_hz: float
    taps: NDArray[np.float32]

    @property
    def reach_s(self) -> float:
        """How far an output sample looks into the past and the future."""
        return float(self.taps.shape[1] // 2 / self.from_hz)

    def apply(
        self, signal: NDArray[np.float32], first_input: int, start: int, stop: int
    ) -> NDArray[np.float32]:
        """Return outputs `start` to `stop` of `signal` (n_channels, n), which starts at `first_input`."""
        before, phases = np.empty((2, stop - start), dtype=np.int64)
        _locate(start, self.from_hz / self.to_hz, first_input, before, phases)
        resampled = np.empty((len(signal), stop - start), dtype=np.float32)
        _interpolate(signal, before, phases, self.taps, resampled)
        return resampled


@lru_cache(maxsize=64)
def design_resampler(from_hz: float, to_hz: float, lowpass_hz: float | None = None) -> Resampler:
    """Design a filter that prevents aliasing and, if `lowpass_hz` is given, halves the amplitude there.

    With `lowpass_hz`, the response is the same from every rate above 2.2 times it.
    """
    alias_free_hz = 0.45 * min(from_hz, to_hz)
    if lowpass_hz is not None and lowpass_hz < alias_free_hz:
        cutoff_hz, reach_s = lowpass_hz, 2.25 / lowpass_hz
    elif from_hz == to_hz:
        return Resampler(from_hz, to_hz, np.tile(np.array([1, 0], dtype=np.float32), (_N_PHASES + 1, 1)))
    else:
        cutoff_hz, reach_s = alias_free_hz, 7 / alias_free_hz
    # Taps that are left over from whole vectors would cost more than all the others, so zeros fill them up.
    n_side = _SIDE_STEP * math.ceil(reach_s * from_hz / _SIDE_STEP)
    lags_s = (np.arange(1 - n_side, n_side + 1) - np.linspace(0, 1, _N_PHASES + 1)[:, None]) / from_hz
    inside = 1 - (lags_s / reach_s) ** 2
    taper = np.where(inside > 0, np.i0(_KAISER_BETA * np.sqrt(inside.clip(0))) - 1, 0)
    taps = np.sinc(2 * cutoff_hz * lags_s) * taper
    return Resampler(from_hz, to_hz, (taps / taps.sum(axis=1, keepdims=True)).astype(np.float32))


def resample(
    signal: ArrayLike, from_hz: float, to_hz: float, lowpass_hz: float | None = None
) -> NDArray[np.float32]:
    """Bring whole signals (..., n_samples) to another rate."""
    samples = np.asarray(signal, dtype=np.float32)
    n_out = max(1, math.floor(samples.shape[-1] * to_hz / from_hz + 1e-6))
    flat = np.ascontiguousarray(samples.reshape(-1, samples.shape[-1]))
    resampled = design_resampler(from_hz, to_hz, lowpass_hz).apply(flat, 0, 0, n_out)
    return resampled.reshape(*samples.shape[:-1], n_out)


@kernel()
def _locate(
    start: int, step: float, first_input: int, before: NDArray[np.int64], phases: NDArray[np.int64]
) -> None:
    """Find the input sample before each output, and the row of taps for the fraction that is left."""
    for at in range(len(before)):
        position = (start + at) * step
        whole = np.floor(position)
        before[at] = np.int64(whole) - first_input
        phases[at] = np.int64(np.rint((position - whole) * _N_PHASES))


@kernel(fastmath=frozenset({"reassoc", "contract"}))
def _interpolate(
    signal: NDArray[np.float32],
    before: NDArray[np.int64],
    phases: NDArray[np.int64],
    taps: NDArray[np.float32],
    resampled: NDArray[np.float32],
) -> None:
    # Reassociation is safe here: every output is summed by the same instructions, wherever it lies.
    n_taps, n_samples, last = taps.shape[1], signal.shape[1], len(signal) - 1
    # Three channels at a time share each load of the taps. The last channel fills up a short group.
    for one in range(0, len(signal), 3):
        two, three = min(one + 1, last), min(one + 2, last)
        for at in range(len(before)):
            first, phase = before[at] + 1 - n_taps // 2, np.uint64(phases[at])
            sum_one = sum_two = sum_three = np.float32(np.nan)
            if first >= 0 and first + n_taps <= n_samples:
                sum_one = sum_two = sum_three = np.float32(0)
                for tap in range(n_taps):
                    weight, sample = taps[phase, tap], np.uint64(first + tap)
                    sum_one += weight * signal[one, sample]
                    sum_two += weight * signal[two, sample]
                    sum_three += weight * signal[three, sample]
            resampled[one, at], resampled[two, at], resampled[three, at] = sum_one, sum_two, sum_three
    for channel in range(len(signal)):
        for at in range(len(before)):
            if np.isnan(resampled[channel, at]):
                resampled[channel, at] = _interpolate_at_edge(signal[channel], before[at], phases[at], taps)


@kernel()
def _interpolate_at_edge(
    samples: NDArray[np.float32], before: int, phase: int, taps: NDArray[np.float32]
) -> np.float32:
    """Interpolate as if the recorded stretch went on with its first and last values."""
    n_side = taps.shape[1] // 2
    low = before
    if not (0 <= low < len(samples)) or np.isnan(samples[low]):
        low += 1
        if phase == 0 or not (0 <= low < len(samples)) or np.isnan(samples[low]):
            return np.float32(np.nan)
    high = low
    while low > max(0, before - n_side) and not np.isnan(samples[low - 1]):
        low -= 1
    while high < min(len(samples) - 1, before + n_side) and not np.isnan(samples[high + 1]):
        high += 1
    total = 0.0
    for tap in range(2 * n_side):
        total += float(taps[phase, tap]) * samples[min(max(before + 1 - n_side + tap, low), high)]
    return np.float32(total)
