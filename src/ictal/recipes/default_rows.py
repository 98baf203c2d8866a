"""A channel's row for the default detector: what it shows now, against its past and its neighbours.

Features are logarithms, so each difference here is a ratio. Elapsed time is never among them.
"""

from collections.abc import Sequence

import numpy as np

from ictal.features.context import BACKGROUND_HISTORY_S, Background, Series, SlidingWindow
from ictal.features.patterns import neighbour_difference, spectral_change, spectral_peaks
from ictal.features.rhythm import BANDS, LEVELS, NAMES

AHEAD_S = 4
NEEDS_BACKGROUND = ("rise", "band_rise", "rising_peaks", "record", "now", "lasting", "recent", "fall")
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
    features: Series,
    first_s: int,
    start: int,
    stop: int,
    channels: Sequence[str],
    background: Background | None = None,
) -> dict[str, Series]:
    """Return the parts of the rows from index `start` to `stop`, each (n_columns, n_channels, n_seconds)."""
    series = np.ascontiguousarray(features[start - _BEHIND_S : stop + AHEAD_S].T)
    judged, span = ~np.isnan(series[0]), (_BEHIND_S, _BEHIND_S + stop - start)
    near = SlidingWindow(series, judged, *span).mean(-AHEAD_S, AHEAD_S)
    summary = SlidingWindow(series[_SUMMARY], judged, *span)
    background = background or Background(features, first_s, first_s + start, first_s + stop)
    # A seizure raises the levels, so a low quantile of them resists a long one better than the median does.
    usual = np.concatenate([background.quantile(0.3, _LEVELS), background.quantile(0.5, _SHAPES)])
    rise, record = near - usual, near - background.quantile(0.9, slice(None))
    near_summary, usual_summary = near[_SUMMARY], usual[_SUMMARY]
    jitter = np.abs(np.diff(series[_PACE], prepend=np.float32(np.nan)))
    change = spectral_change(series[_BANDS])
    difference = neighbour_difference(series[_BANDS], series[_POWER], channels)
    return {
        "own": series[[_SLOPE_POWER], :, slice(*span)] - near[_POWER],
        "size": near[len(BANDS) : len(LEVELS)],
        "spectrum": near[_BANDS] - near[_POWER],
        "shape": near[_SHAPES],
        # A seizure evolves smoothly; artefacts come in bursts.
        "trend": summary.mean(1, AHEAD_S) - summary.mean(-8, -1),
        "jitter": SlidingWindow(jitter, ~np.isnan(jitter[0]), *span).mean(-8, AHEAD_S),
        "range": summary.extreme(-AHEAD_S, AHEAD_S, np.fmax) - summary.extreme(-AHEAD_S, AHEAD_S, np.fmin),
        "sustained": SlidingWindow(series[_REGULARITY], judged, *span).mean(-16, AHEAD_S),
        "peaks": spectral_peaks(near[_BANDS]),
        "change": SlidingWindow(change, ~np.isnan(change[0]), *span).mean(-6, AHEAD_S),
        "neighbours": SlidingWindow(difference, judged, *span).mean(-AHEAD_S, AHEAD_S),
        "rise": rise,
        "band_rise": _strongest_bands(rise),
        "rising_peaks": spectral_peaks(rise[_BANDS]),
        "record": np.concatenate([record[_SUMMARY[:-1]], record[1:10].max(axis=0, keepdims=True)]),
        "now": summary.mean(-1, 1) - usual_summary,
        "lasting": summary.mean(-_BEHIND_S, 0) - usual_summary,
        # Sleep and post-ictal slowing stand above the background too, but not above the last minute.
        "recent": near_summary - background.latest(2, _SUMMARY, np.fmin),
        "fall": near_summary - background.latest(5, _SUMMARY, np.fmax),
    }


def columns_of(names: Sequence[str]) -> list[int]:
    """Return the columns of a row that belong to the named parts."""
    features = np.zeros((BACKGROUND_HISTORY_S + 1 + AHEAD_S, 1, len(NAMES)), dtype=np.float32)
    parts = row_parts(features, 0, BACKGROUND_HISTORY_S, BACKGROUND_HISTORY_S + 1, ["any"])
    owners = [name for name, part in parts.items() for _ in part]
    return [column for column, owner in enumerate(owners) if owner in names]


def _strongest_bands(rise: Series) -> Series:
    """A rhythm raises one band, wherever it lies; muscle and movement raise the top, the bottom or all."""
    rhythmic = rise[1:9].max(axis=0)
    slow, middle, fast = (rise[bands].max(axis=0) for bands in (slice(4), slice(3, 7), slice(6, 11)))
    rivals = rise[_BANDS].min(axis=0), rise[len(BANDS) - 1], rise[0]
    return np.stack([slow, middle, fast, *(rhythmic - rival for rival in rivals)])
