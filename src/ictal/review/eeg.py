"""A stay's EEG as the page draws it: a page of traces, or the trends of any stretch of time."""

import base64
import math
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ictal.errors import RecordingError
from ictal.events.spans import cut, merge
from ictal.reports.montages import COLOURS, Group
from ictal.reports.traces import SPACINGS_UV, Filters, Trace, prepare_traces, suggest_spacing
from ictal.review.state import Json
from ictal.review.stay import OpenStay, StayFile
from ictal.review.trends import (
    FREQUENCIES_HZ,
    SEGMENT_S,
    WINDOW_S,
    Trend,
    asymmetry,
    hemispheres,
    measure_trends,
)

_MAX_COLUMNS = 700
_LEAST_SHARE = 1 / 8
_COLOUR_RANGE_DB = 35
# Dark blue through green to yellow, which keeps its order in grey and for colour-blind readers.
_PALETTE = np.array([(20, 12, 60), (60, 70, 140), (35, 140, 140), (100, 200, 95), (255, 235, 40)])


def describe_page(
    stay: OpenStay, start_s: float, stop_s: float, montage: str, filters: Filters, n_columns: int
) -> Json:
    """Return a page of traces. It runs from one recording into the next if that has the same lines.

    A recording that lacks `montage` is shown in its first.
    """
    files = [file for _, file in stay.files_within(start_s, stop_s)]
    usable = [file for file in files if not file.problem]
    blank = [(file.offset_s, file.end_s, "can't be opened") for file in files if file.problem]
    montages, placed = {}, []
    if usable:
        montages = max(usable, key=lambda one: min(one.end_s, stop_s) - max(one.offset_s, start_s)).montages
        montage = montage if montage in montages else next(iter(montages))
    for file in usable:
        lines = file.montages.get(montage, ())
        if [line.name for line in lines] != [line.name for line in montages[montage]]:
            blank.append((file.offset_s, file.end_s, "other channels"))
            continue
        span_s = start_s - file.offset_s, stop_s - file.offset_s
        placed += [
            (file, trace) for trace in prepare_traces(file.recording, lines, *span_s, filters, n_columns)
        ]
    accounted = [(file.offset_s + a, file.offset_s + b) for file in usable for a, b in file.recording.spans]
    accounted += [(from_s, to_s) for from_s, to_s, _ in blank]
    blank += [(*span, "not recorded") for span in cut([(start_s, stop_s)], merge(accounted, 0))]
    return {
        "start_s": start_s,
        "stop_s": stop_s,
        "montage": montage,
        "montages": list(montages),
        "spacing_uv": suggest_spacing([trace for _, trace in placed]),
        "spacings_uv": SPACINGS_UV,
        "blank": [{"onset_s": from_s, "end_s": to_s, "reason": reason} for from_s, to_s, reason in blank],
        "unjudged": list(_unjudged(stay, start_s, stop_s)),
        "traces": [_describe_trace(trace, file.offset_s) for file, trace in placed],
    }


def _describe_trace(trace: Trace, offset_s: float) -> Json:
    return {
        "name": trace.line.name,
        "row": trace.line.row,
        "colour": COLOURS[trace.line.group],
        "first_s": offset_s + trace.first_s,
        "step_s": trace.step_s,
        "own_spacing_uv": trace.own_spacing_uv,
        "values": base64.b64encode(trace.values_uv.astype("<f4").tobytes()).decode(),
    }


def _unjudged(stay: OpenStay, start_s: float, stop_s: float) -> Iterator[Json]:
    for _, file in stay.files_within(start_s, stop_s):
        for span in file.result.unjudged:
            onset_s, end_s = (
                max(file.offset_s + span.onset_s, start_s),
                min(file.offset_s + span.end_s, stop_s),
            )
            if end_s > onset_s:
                yield {"onset_s": onset_s, "end_s": end_s, "reason": span.label or "no usable EEG"}


def describe_trends(stay: OpenStay, start_s: float, stop_s: float, *, with_eeg: bool) -> Json:
    """Return the trends from `start_s` to `stop_s` in columns. The probability is each column's highest."""
    # Columns lie on a fixed grid of powers of two, so that moving along the timeline reuses most of them.
    step_s = 2 ** max(0, math.ceil(math.log2((stop_s - start_s) / _MAX_COLUMNS)))
    edges_s = np.arange(start_s // step_s, math.ceil(stop_s / step_s) + 1) * step_s
    window_s = min(max(step_s, SEGMENT_S), WINDOW_S)
    peaks = np.full(len(edges_s) - 1, np.nan)
    columns: list[dict[Group, Trend]] = [{} for _ in peaks]
    for _, file in stay.files_within(edges_s[0], edges_s[-1]):
        if not file.result.error:
            np.fmax(peaks, _peak_scores(file, edges_s - file.offset_s), out=peaks)
        # A recording that can't be read says so when its page is opened, and leaves the trends blank.
        with suppress(RecordingError):
            for column, from_s in _windows(file, edges_s - file.offset_s, window_s) if with_eeg else ():
                columns[column] = _measure(file, from_s, window_s) or columns[column]
    sides = [side for side in COLOURS if any(side in column for column in columns)]
    sides = sides[:2] if "left" in sides and "right" in sides else sides[-1:]
    thresholds = [one.threshold for one in stay.results if one.threshold is not None and one.threshold >= 0]
    return {
        "start_s": float(edges_s[0]),
        "step_s": step_s,
        "window_s": window_s,
        "top_hz": float(FREQUENCIES_HZ[-1]),
        "hemispheres": _describe_hemispheres(columns, sides),
        "asymmetry": [
            round(asymmetry(one["left"], one["right"]), 3) if one.keys() >= {"left", "right"} else None
            for one in columns
        ],
        "probability": [None if math.isnan(peak) else round(peak, 3) for peak in peaks.tolist()],
        "threshold": thresholds[0] if thresholds else None,
        "unjudged": list(_unjudged(stay, start_s, stop_s)),
    }


def _peak_scores(file: StayFile, edges_s: NDArray[np.floating]) -> NDArray[np.float64]:
    """Return the highest score between each edge and the next, which are on the recording's clock."""
    scores = _scores(file)
    bounds = np.clip(np.round(edges_s).astype(int), 0, len(scores))
    peaks = np.full(len(edges_s) - 1, np.nan)
    if (is_held := np.diff(bounds) > 0).any():
        peaks[is_held] = np.fmax.reduceat(scores[: bounds[-1]], bounds[:-1][is_held])
    return peaks


@lru_cache(maxsize=512)
def _scores(file: StayFile) -> NDArray[np.float32]:
    return file.result.detection.scores


def _windows(file: StayFile, edges_s: NDArray[np.floating], window_s: int) -> Iterator[tuple[int, float]]:
    """Yield each column that a recording reaches, with the start of its window on the recording's clock.

    The window lies in the middle of the column, or of a detection that takes up a good part of it. A
    shorter one would paint hours of calm EEG as a seizure.
    """
    duration_s = file.result.duration_s
    if file.problem or duration_s < window_s:
        return
    bounds_s = np.clip(edges_s, 0, duration_s)
    middles_s = (bounds_s[:-1] + bounds_s[1:]) / 2
    for event in sorted(file.result.events, key=lambda event: event.confidence or 0):
        middle_s = event.onset_s + event.duration_s / 2
        if edges_s[0] <= middle_s < edges_s[-1] and event.duration_s >= _LEAST_SHARE * (
            edges_s[1] - edges_s[0]
        ):
            middles_s[np.searchsorted(edges_s, middle_s, side="right") - 1] = middle_s
    for column in np.flatnonzero(np.diff(bounds_s) > 0).tolist():
        latest_s = max(bounds_s[column], bounds_s[column + 1] - window_s)
        from_s = min(max(middles_s[column] - window_s / 2, bounds_s[column]), latest_s, duration_s - window_s)
        yield column, float(from_s)


@lru_cache(maxsize=20 * _MAX_COLUMNS)
def _measure(file: StayFile, start_s: float, length_s: int) -> dict[Group, Trend]:
    return measure_trends(file.recording, hemispheres(next(iter(file.montages.values()))), start_s, length_s)


def _describe_hemispheres(columns: list[dict[Group, Trend]], sides: list[Group]) -> list[Json]:
    """Both spectrograms get one scale of colour, so that they can be compared."""
    missing = np.full(len(FREQUENCIES_HZ), np.nan)
    power = np.array([[one[side].power if side in one else missing for one in columns] for side in sides])
    level_db = 10 * np.log10(power + 1e-12)
    top_db = np.nanpercentile(level_db, 99) if sides else 0
    described = []
    for side, own_db in zip(sides, level_db, strict=True):
        margins_uv = [
            one[side].margins_uv.round(1).tolist() if side in one else (None, None) for one in columns
        ]
        lower_uv, upper_uv = zip(*margins_uv, strict=True)
        pixels = _colour((own_db.T[::-1] - top_db) / _COLOUR_RANGE_DB + 1)
        image = base64.b64encode(pixels.tobytes()).decode()
        described.append(
            {
                "side": side,
                "colour": COLOURS[side],
                "lower_uv": lower_uv,
                "upper_uv": upper_uv,
                "image": image,
            }
        )
    return described


def _colour(shares: NDArray[np.floating]) -> NDArray[np.uint8]:
    """Return RGBA for shares from 0 to 1. NaN is transparent."""
    stops = np.linspace(0, 1, len(_PALETTE))
    rgb = [np.interp(np.nan_to_num(shares), stops, component) for component in _PALETTE.T]
    return np.stack([*rgb, 255 * ~np.isnan(shares)], axis=-1).astype(np.uint8)
