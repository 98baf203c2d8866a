"""A channel's row for the default detector: what it shows now, against its past and its neighbours.

Features are logarithms, so each difference here is a ratio. Elapsed time is never among them.
"""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from ictal.features.context import BACKGROUND_HISTORY_S, Background, Series, SlidingWindow
from ictal.features.patterns import neighbour_difference, spectral_change, spectral_peaks
from ictal.features.rhythm import BANDS, LEVELS, NAMES

AHEAD_S = 4
FULL_PARTS = (
    *("own", "size", "spectrum", "shape", "trend", "jitter", "range", "sustained", "peaks", "change"),
    *("neighbours", "rise", "band_rise", "rising_peaks", "record", "now", "lasting", "recent", "fall"),
)
SHORT_PARTS = (
    *("own", "spectrum", "shape", "trend", "peaks", "neighbours"),
    *("rise", "band_rise", "rising_peaks", "record", "now", "lasting", "evenness"),
)
"""The two layouts of a row. Stored models depend on their order."""
NEEDS_BACKGROUND = (
    "rise",
    "band_rise",
    "rising_peaks",
    "record",
    "now",
    "lasting",
    "recent",
    "fall",
    "evenness",
)
"""The parts of a row that are missing for the first half minute of signal."""

_BEHIND_S = 20


def _columns(*names: str) -> list[int]:
    return [NAMES.index(name) for name in names]


_BANDS, _LEVELS, _SHAPES = slice(len(BANDS)), slice(len(LEVELS)), slice(len(LEVELS), len(NAMES))
_POWER, _SLOPE_POWER = _columns("power", "slope_power")
_SUMMARY = [
    *_columns("power_3hz", "power_5hz", "power_15hz", "power_32hz", "slope_power", "quietest_power"),
    *_columns("periodicity", "slope_periodicity", "spike_periodicity", "peak_frequency"),
]
_REGULARITY = [
    *_columns("periodicity", "slope_periodicity", "spike_periodicity", "peak_share", "concentration"),
    *_columns("burstiness", "slope_burstiness", "kurtosis"),
]
_PACE = _columns("period", "slope_period", "spike_period", "peak_frequency", "power", "slope_power")


def row_parts(
    names: Sequence[str],
    features: Series,
    first_s: int,
    span: tuple[int, int],
    channels: Sequence[str],
    background: Background | None = None,
    near_s: int = AHEAD_S,
) -> list[Series]:
    """Return the named parts of the rows of the indices in `span`: (n_columns, n_channels, n_seconds).

    What a channel shows now is its average over `near_s` seconds on each side.
    """
    start, stop = span
    series = np.ascontiguousarray(features[start - _BEHIND_S : stop + AHEAD_S].T)
    judged, own = ~np.isnan(series[0]), (_BEHIND_S, _BEHIND_S + stop - start)

    def average(values: Series, first_s: int) -> Series:
        return SlidingWindow(values, ~np.isnan(values[0]), *own).mean(first_s, AHEAD_S)

    near = SlidingWindow(series, judged, *own).mean(-near_s, near_s)
    summary = SlidingWindow(series[_SUMMARY], judged, *own)
    past = background or Background(features, first_s, first_s + start, first_s + stop)
    # A seizure raises the levels, so a low quantile of them resists a long one better than the median does.
    usual = np.concatenate([past.quantile(0.3, _LEVELS), past.quantile(0.5, _SHAPES)])
    rise, usual_summary = near - usual, usual[_SUMMARY]

    def record() -> Series:
        excess = near - past.quantile(0.9, slice(None))
        return np.concatenate([excess[_SUMMARY[:-1]], excess[1:10].max(axis=0, keepdims=True)])

    def neighbours() -> Series:
        difference = neighbour_difference(series[_BANDS], series[_POWER], channels)
        return SlidingWindow(difference, judged, *own).mean(-AHEAD_S, AHEAD_S)

    parts: dict[str, Callable[[], Series]] = {
        "own": lambda: series[[_SLOPE_POWER], :, slice(*own)] - near[_POWER],
        "size": lambda: near[len(BANDS) : len(LEVELS)],
        "spectrum": lambda: near[_BANDS] - near[_POWER],
        "shape": lambda: near[_SHAPES],
        # A seizure evolves smoothly; artefacts come in bursts.
        "trend": lambda: summary.mean(1, AHEAD_S) - summary.mean(-8, -1),
        "jitter": lambda: average(np.abs(np.diff(series[_PACE], prepend=np.float32(np.nan))), -8),
        "range": lambda: (
            summary.extreme(-AHEAD_S, AHEAD_S, np.fmax) - summary.extreme(-AHEAD_S, AHEAD_S, np.fmin)
        ),
        "sustained": lambda: average(series[_REGULARITY], -16),
        "peaks": lambda: spectral_peaks(near[_BANDS]),
        "change": lambda: average(spectral_change(series[_BANDS]), -6),
        "neighbours": neighbours,
        "rise": lambda: rise,
        "band_rise": lambda: _strongest_bands(rise),
        "rising_peaks": lambda: spectral_peaks(rise[_BANDS]),
        "record": record,
        "now": lambda: summary.mean(-1, 1) - usual_summary,
        "lasting": lambda: summary.mean(-_BEHIND_S, 0) - usual_summary,
        # Sleep and post-ictal slowing stand above the background too, but not above the last minute.
        "recent": lambda: near[_SUMMARY] - past.latest(2, _SUMMARY, np.fmin),
        "fall": lambda: near[_SUMMARY] - past.latest(5, _SUMMARY, np.fmax),
        "evenness": lambda: _evenness(rise[_BANDS]),
    }
    return [parts[name]() for name in names]


@cache
def column_parts(names: tuple[str, ...]) -> tuple[str, ...]:
    """Return the name of the part that each column belongs to, in a row of these parts."""
    features = np.zeros((BACKGROUND_HISTORY_S + 1 + AHEAD_S, 1, len(NAMES)), dtype=np.float32)
    parts = row_parts(names, features, 0, (BACKGROUND_HISTORY_S, BACKGROUND_HISTORY_S + 1), ["any"])
    return tuple(name for name, part in zip(names, parts, strict=True) for _ in part)


def _strongest_bands(rise: Series) -> Series:
    """A rhythm raises one band, wherever it lies; muscle and movement raise the top, the bottom or all."""
    rhythmic = rise[1:9].max(axis=0)
    slow, middle, fast = (rise[bands].max(axis=0) for bands in (slice(4), slice(3, 7), slice(6, 11)))
    rivals = rise[_BANDS].min(axis=0), rise[len(BANDS) - 1], rise[0]
    return np.stack([slow, middle, fast, *(rhythmic - rival for rival in rivals)])


def _evenness(rise: Series) -> Series:
    """A change of gain raises all bands alike, and a seizure does not."""

    def mean(values: Series) -> Series:
        # NumPy's own mean would add in another order for a single channel's single second.
        return np.asarray(sum(values) / len(values))

    level = mean(rise)
    spread, roughness = np.sqrt(mean(np.square(rise - level))), mean(np.abs(np.diff(rise, axis=0)))
    tilts = (mean(rise[first : first + 3]) - level for first in (1, 4, 7))
    return np.stack([rise.min(axis=0), spread, roughness, *tilts])
