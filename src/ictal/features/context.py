"""Setting a feature against nearby seconds and its own earlier background.

NaN marks what can't be judged, and is left out. Sums run in a fixed order and keep no running total, so a
second's result is bit-identical however the recording is cut.
"""

from copy import copy
from functools import reduce
from itertools import pairwise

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
    """Series of shape (..., n_seconds), to be averaged around the seconds from index `start` to `stop`.

    `judged` has the shape of the series' last axes.
    """

    def __init__(self, series: Series, judged: NDArray[np.bool_], start: int, stop: int) -> None:
        self._series = np.ascontiguousarray(series)
        self._judged = np.ascontiguousarray(judged).reshape(-1, series.shape[-1])
        self._start, self._stop = start, stop

    def mean(self, first_s: int, last_s: int) -> Series:
        """Average from `first_s` to `last_s` relative to each second, both included."""
        n_seconds = self._stop - self._start
        means = np.empty((*self._series.shape[:-1], n_seconds), dtype=np.float32)
        values = self._series.reshape(-1, self._series.shape[-1])
        _average_shifted(
            values,
            self._judged,
            self._start + first_s,
            last_s - first_s + 1,
            means.reshape(len(values), n_seconds),
        )
        return means

    def extreme(self, first_s: int, last_s: int, pick: np.ufunc) -> Series:
        """Return the least (`np.fmin`) or the greatest (`np.fmax`) value in the same span as `mean`."""
        shifts = range(first_s, last_s + 1)
        return reduce(pick, (self._series[..., self._start + shift : self._stop + shift] for shift in shifts))


class Background:
    """Each feature's past eight minutes, ranked, for the seconds from `start_s` to `stop_s`.

    The past is a row of 15 s means, tied to the recording's clock, that ends 15 to 30 s before the second.
    `features` is (n_seconds, n_channels, n_features) from `first_s` on, and covers `BACKGROUND_HISTORY_S`.
    """

    def __init__(self, features: Series, first_s: int, start_s: int, stop_s: int) -> None:
        self._blocks = range(start_s // BLOCK_S, (stop_s - 1) // BLOCK_S + 1)
        self._select(start_s, stop_s)
        oldest = (self._blocks[0] - 1 - N_BACKGROUND_BLOCKS) * BLOCK_S - first_s
        past = features[oldest : (self._blocks[-1] - 1) * BLOCK_S - first_s]
        means = np.empty((len(past) // BLOCK_S, past[0].size), dtype=np.float32)
        _average_middle_axis(np.ascontiguousarray(past).reshape(len(means), BLOCK_S, -1), means)
        by_feature = np.ascontiguousarray(means.reshape(len(means), *past.shape[1:]).T)
        self._pasts = np.lib.stride_tricks.sliding_window_view(by_feature, N_BACKGROUND_BLOCKS, axis=-1)
        self._ranked = np.sort(self._pasts, axis=-1)
        # Shared with the copies that `between` makes: a live stream asks the same things for 15 s.
        self._answers: dict[object, Series] = {}

    def between(self, start_s: int, stop_s: int) -> Background | None:
        """Return the background of other seconds, if it follows from what was ranked for this one."""
        if start_s // BLOCK_S not in self._blocks or (stop_s - 1) // BLOCK_S not in self._blocks:
            return None
        other = copy(self)
        other._select(start_s, stop_s)
        return other

    def held_for(self, n_seconds: int) -> Background:
        """Return the first second's background, unchanged for `n_seconds`."""
        held = copy(self)
        held._own, held._seconds_per_block = slice(self._own.start, self._own.start + 1), [n_seconds]
        return held

    def latest(self, n_blocks: int, chosen: slice | list[int], pick: np.ufunc) -> Series:
        """Return the least (`np.fmin`) or greatest (`np.fmax`) of the last blocks, shaped as `quantile`."""
        if (question := (n_blocks, pick)) not in self._answers:
            self._answers[question] = reduce(pick, (self._pasts[..., -1 - age] for age in range(n_blocks)))
        return self._per_second(self._answers[question], chosen)

    def quantile(self, share: float, chosen: slice | list[int]) -> Series:
        """Return a quantile of the chosen features: (n_chosen, n_channels, n_seconds), NaN with no past."""
        return self._per_second(self._quantiles(share), chosen)

    def quantile_by_block(self, share: float) -> tuple[Series, list[int]]:
        """Return every feature's quantile once for each block, and how many of the seconds each block has."""
        return self._quantiles(share)[:, :, self._own], self._seconds_per_block

    def _quantiles(self, share: float) -> Series:
        if share not in self._answers:
            n_known = (~np.isnan(self._ranked[0])).sum(axis=-1).ravel()
            ranks = np.rint(share * np.maximum(n_known - 1, 0)).astype(np.intp)
            places = np.arange(len(ranks)) * N_BACKGROUND_BLOCKS + ranks
            picked = self._ranked.reshape(len(self._ranked), -1).take(places, axis=1)
            self._answers[share] = picked.reshape(self._ranked.shape[:-1])
        return self._answers[share]

    def _select(self, start_s: int, stop_s: int) -> None:
        first, last = start_s // BLOCK_S, (stop_s - 1) // BLOCK_S
        self._own = slice(first - self._blocks[0], last + 1 - self._blocks[0])
        edges = [start_s, *range((first + 1) * BLOCK_S, stop_s, BLOCK_S), stop_s]
        self._seconds_per_block = [stop - start for start, stop in pairwise(edges)]

    def _per_second(self, per_block: Series, chosen: slice | list[int]) -> Series:
        return per_block[chosen, :, self._own].repeat(self._seconds_per_block, axis=-1)


class BackgroundCache:
    """Keeps the latest background of one subject, so that stages and a stream's pushes share the ranking."""

    def __init__(self) -> None:
        self._latest: Background | None = None

    def get(self, features: Series, first_s: int, start_s: int, stop_s: int) -> Background:
        """Return `Background(features, first_s, start_s, stop_s)`. Threads may call this at the same time."""
        latest = self._latest
        if known := latest and latest.between(start_s, stop_s):
            return known
        self._latest = latest = Background(features, first_s, start_s, stop_s)
        return latest


@kernel()
def _average_shifted(
    values: Series, judged: NDArray[np.bool_], first: int, n_shifts: int, means: Series
) -> None:
    n_seconds = means.shape[1]
    n_read = n_seconds + n_shifts - 1
    kept, counts = np.empty(n_read, dtype=np.float32), np.empty(n_seconds, dtype=np.float32)
    for row in range(len(judged)):
        for at in range(n_read):
            kept[at] = judged[row, np.uint64(first + at)]
        _add_shifted(kept, n_shifts, counts)
        for series in range(row, len(values), len(judged)):
            for at in range(n_read):
                value = values[series, np.uint64(first + at)]
                kept[at] = value if judged[row, np.uint64(first + at)] else np.float32(0)
            totals = means[series]
            _add_shifted(kept, n_shifts, totals)
            for second in range(n_seconds):
                totals[second] /= counts[second]


@kernel(inline=True)
def _add_shifted(values: Series, n_shifts: int, totals: Series) -> None:
    for second in range(len(totals)):
        totals[second] = 0
    for shift in range(n_shifts):
        for second in range(len(totals)):
            totals[second] += values[np.uint64(shift + second)]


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
