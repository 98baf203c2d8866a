"""Arithmetic on stretches of time."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from ictal.events.event import Event, Kind, of_kind

Span = tuple[float, float]
"""Start and stop in seconds, half-open."""


def spans_of(events: Iterable[Event], kind: Kind) -> list[Span]:
    """Return the spans of the events of one kind."""
    return [(event.onset_s, event.end_s) for event in of_kind(events, kind)]


def merge(spans: Iterable[Span], gap_s: float) -> list[Span]:
    """Sort spans, and join those that overlap or are less than `gap_s` apart."""
    merged: list[Span] = []
    for start, stop in sorted(spans):
        if merged and start - merged[-1][1] < gap_s:
            merged[-1] = (merged[-1][0], max(stop, merged[-1][1]))
        else:
            merged.append((start, stop))
    return merged


def split(spans: Iterable[Span], longest_s: float) -> list[Span]:
    """Cut each span into pieces of `longest_s` and a remainder."""
    pieces = []
    for start, stop in spans:
        while stop - start > longest_s:
            pieces.append((start, start + longest_s))
            start += longest_s
        pieces.append((start, stop))
    return pieces


def cut(spans: Iterable[Span], holes: Sequence[Span]) -> list[Span]:
    """Return what is left of `spans` outside `holes`, which are sorted and do not overlap."""
    left = []
    for start, stop in spans:
        index = bisect_right(holes, start, key=lambda hole: hole[1])
        while index < len(holes) and holes[index][0] < stop:
            left.append((start, holes[index][0]))
            start = holes[index][1]
            index += 1
        left.append((start, stop))
    # Adding an onset and a duration leaves slivers of rounding at a hole's edge, which are not events.
    return [(start, stop) for start, stop in left if stop - start > 1e-6]


def runs(marked: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """Return the start and stop index of each run of true values."""
    edges = np.flatnonzero(np.diff(marked, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
