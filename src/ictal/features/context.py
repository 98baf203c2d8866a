"""Setting a feature against nearby seconds and its own earlier background.

NaN marks what can't be judged, and is left out. Sums run in a fixed order and keep no running total, so a
second's result is bit-identical however the recording is cut.
"""

from copy import copy
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from ictal.compiled import kernel

BLOCK_S = 15
N_BACKGROUND_BLOCKS = 32
BACKGROUND_HISTORY_S = (N_BACKGROUND_BLOCKS + 2) * BLOCK_S

NOT_EEG = np.copysign(np.float32(np.nan), np.float32(-1))
"""The features of a second of noise or calibration: NaN like any other that is left out, but with a sign."""

Series = NDArray[np.float32]


class SlidingWindow:
    """Series of shape (..., n_seconds), to be averaged around the seconds from index `start` to `stop`."""

    def __init__(self, series: Series, judged: NDArray[np.bool_], start: int, stop: int) -> None:
        self._series = series
        self._zeroed = np.where(judged, series, np.float32(0))
        self._judged = judged.astype(np.float32)
        self._start, self._stop = start, stop

    def mean(self, first_s: int, last_s: int) -> Series:
        """Average from `first_s` to `last_s` relative to each second, both included."""
        totals, counts = (self._sum(values, first_s, last_s) for values in (self._zeroed, self._judged))
        with np.errstate(invalid="ignore"):
            return np.divide(totals, counts, out=totals)

    def extreme(self, first_s: int, last_s: int, pick: np.ufunc) -> Series:
        """Return the least (`np.fmin`) or the greatest (`np.fmax`) value in the same span as `mean`."""
        shifts = range(first_s, last_s + 1)
        return reduce(pick, (self._series[..., self._start + shift : self._stop + shift] for shift in shifts))

    def _sum(self, values: Series, first_s: int, last_s: int) -> Series:
        totals = np.zeros((*values.shape[:-1], self._stop - self._start), dtype=np.float32)
        _add_shifted(
            np.ascontiguousarray(values).reshape(-1, values.shape[-1]),
            self._start + first_s,
            last_s - first_s + 1,
            totals.reshape(-1, totals.shape[-1]),
        )
        return totals


class Background:
    """Each feature's past eight minutes, ranked, for the seconds from `start_s` to `stop_s`.

    The past is a row of 15 s means, tied to the recording's clock, that ends 15 to 30 s before the second.
    `features` is (n_seconds, n_channels, n_features) from `first_s` on, and covers `BACKGROUND_HISTORY_S`.
    """

    def __init__(self, features: Series, first_s: int, start_s: int, stop_s: int) -> None:
        blocks = np.arange(start_s, stop_s) // BLOCK_S
        self._seconds_per_block = np.bincount(blocks - blocks[0])
        oldest = (blocks[0] - 1 - N_BACKGROUND_BLOCKS) * BLOCK_S - first_s
        past = features[oldest : (blocks[-1] - 1) * BLOCK_S - first_s]
        means = np.empty((len(past) // BLOCK_S, past[0].size), dtype=np.float32)
        _average_middle_axis(np.ascontiguousarray(past).reshape(len(means), BLOCK_S, -1), means)
        by_feature = np.ascontiguousarray(means.reshape(len(means), *past.shape[1:]).T)
        self._blocks = np.lib.stride_tricks.sliding_window_view(by_feature, N_BACKGROUND_BLOCKS, axis=-1)
        self._ranked = np.sort(self._blocks, axis=-1)

    def held_for(self, n_seconds: int) -> Background:
        """Return this background of one second, unchanged for `n_seconds`."""
        held = copy(self)
        held._seconds_per_block = np.array([n_seconds])
        return held

    def latest(self, n_blocks: int, chosen: slice | list[int], pick: np.ufunc) -> Series:
        """Return the least (`np.fmin`) or greatest (`np.fmax`) of the last blocks, shaped as `quantile`."""
        return self._per_second(reduce(pick, np.moveaxis(self._blocks[..., -n_blocks:][chosen], -1, 0)))

    def quantile(self, share: float, chosen: slice | list[int]) -> Series:
        """Return a quantile of the chosen features: (n_chosen, n_channels, n_seconds), NaN with no past."""
        ranked = self._ranked[chosen]
        n_known = (~np.isnan(ranked[:1])).sum(axis=-1, keepdims=True)
        ranks = np.rint(share * np.maximum(n_known - 1, 0)).astype(np.intp)
        return self._per_second(np.take_along_axis(ranked, ranks, axis=-1)[..., 0])

    def _per_second(self, per_block: Series) -> Series:
        return np.repeat(per_block, self._seconds_per_block, axis=-1)


@kernel()
def _add_shifted(values: Series, first: int, n_shifts: int, totals: Series) -> None:
    for series in range(len(totals)):
        for shift in range(first, first + n_shifts):
            for second in range(totals.shape[1]):
                totals[series, second] += values[series, np.uint64(shift + second)]


@kernel()
def _average_middle_axis(values: Series, means: Series) -> None:
    n_outer, n_middle, n_inner = values.shape
    counts, n_not_eeg = np.empty(n_inner, dtype=np.float32), np.empty(n_inner, dtype=np.float32)
    for outer in range(n_outer):
        for inner in range(n_inner):
            means[outer, inner] = counts[inner] = n_not_eeg[inner] = 0
        for middle in range(n_middle):
            for inner in range(n_inner):
                value = values[outer, middle, inner]
                means[outer, inner] += np.float32(0) if np.isnan(value) else value
                counts[inner] += np.float32(0) if np.isnan(value) else np.float32(1)
                n_not_eeg[inner] += np.float32(1) if np.isnan(value) & np.signbit(value) else np.float32(0)
        # The few seconds that pass for EEG amid noise or calibration must not become a background.
        for inner in range(n_inner):
            mean = means[outer, inner] / counts[inner]
            means[outer, inner] = np.float32(np.nan) if n_not_eeg[inner] > counts[inner] else mean
