"""A channel's row for the default detector: what it shows now, against its past and the other channels."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ictal.features.context import Background, Series, Timeline, channel_mean
from ictal.features.rhythm import BANDS, LEVELS, NAMES
from ictal.recordings.montage import mirror_name

AHEAD_S = 4
_BEHIND_S = 20

_BANDS, _LEVELS, _SHAPES = slice(len(BANDS)), slice(len(LEVELS)), slice(len(LEVELS), len(NAMES))
_POWER = NAMES.index("power")


def _columns(*names: str) -> list[int]:
    return [NAMES.index(name) for name in names]


_SUMMARY = _columns(
    "power_3hz",
    "power_5hz",
    "power_15hz",
    "power_32hz",
    "slope_power",
    "quietest_power",
    "periodicity",
    "slope_periodicity",
    "spike_periodicity",
    "peak_frequency",
)
_PACE = _columns("period", "slope_period", "spike_period", "peak_frequency", "power", "slope_power")


def channel_rows(features: Series, first_s: int, start: int, stop: int, channels: Sequence[str]) -> Series:
    return np.concatenate(list(row_parts(features, first_s, start, stop, channels).values())).T


def row_parts(
    features: Series, first_s: int, start: int, stop: int, channels: Sequence[str]
) -> dict[str, Series]:
    series = np.ascontiguousarray(features[start - _BEHIND_S : stop + AHEAD_S].T)
    judged, span = ~np.isnan(series[0]), (_BEHIND_S, _BEHIND_S + stop - start)
    near = Timeline(series, judged, *span).mean(-AHEAD_S, AHEAD_S)
    summary = Timeline(series[_SUMMARY], judged, *span)
    background = Background(features, first_s, first_s + start, first_s + stop)
    usual = np.concatenate([background.quantile(0.3, _LEVELS), background.quantile(0.5, _SHAPES)])
    rise = near - usual
    record = near - background.quantile(0.9, slice(None))
    pace = series[_PACE]
    jitter = np.abs(pace - np.roll(pace, 1, axis=-1))
    mirrors, has_mirror = _mirrors(tuple(channels))
    near_summary, rise_summary, usual_summary = near[_SUMMARY], rise[_SUMMARY], usual[_SUMMARY]
    return {
        "own": series[[NAMES.index("slope_power")], :, span[0] : span[1]] - near[_POWER],
        "size": near[len(BANDS) : len(LEVELS)],
        "spectrum": near[_BANDS] - near[_POWER],
        "shape": near[_SHAPES],
        "rise": rise,
        "peak_rise": np.stack(
            [
                rise[:4].max(axis=0),
                rise[3:7].max(axis=0),
                rise[6:11].max(axis=0),
                rise[1:10].max(axis=0) - rise[:12].min(axis=0),
                rise[1:9].max(axis=0) - rise[11],
                rise[1:9].max(axis=0) - rise[0],
            ]
        ),
        "record": np.concatenate([record[_SUMMARY[:-1]], record[1:10].max(axis=0)[None]]),
        "now": summary.mean(-1, 1) - usual_summary,
        "trend": summary.mean(1, AHEAD_S) - summary.mean(-8, -1),
        "lasting": summary.mean(-_BEHIND_S, 0) - usual_summary,
        "jitter": Timeline(jitter, ~np.isnan(jitter[0]), *span).mean(-8, AHEAD_S),
        "focus": near_summary - channel_mean(near_summary),
        "spread": np.broadcast_to(channel_mean(rise_summary), rise_summary.shape),
        "mirror": (near_summary - near_summary[:, mirrors]) * has_mirror,
    }


@lru_cache(maxsize=64)
def _mirrors(channels: tuple[str, ...]) -> tuple[list[int], Series]:
    places = {name: index for index, name in enumerate(channels)}
    mirrors = [places.get(mirror_name(name) or name, index) for index, name in enumerate(channels)]
    has_mirror = [[1 if mirror != index else np.nan] for index, mirror in enumerate(mirrors)]
    return mirrors, np.array(has_mirror, dtype=np.float32)
