"""The one rule for when a subject's files follow each other, and for seizures that run across them."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple, Protocol

from ictal.events.event import Event, of_kind, union

MAX_PAUSE_S = 60
"""A recorder may take this long to close one file and open the next."""

MAX_OVERLAP_S = 10
"""Others repeat the last few seconds of one file in the next."""

_EDGE_S = 3
"""A seizure this close to the edge of its file may have been cut off by it."""


class Timed(Protocol):
    """A recording, or something that stands for one. Its start is None unless the date is known."""

    @property
    def start(self) -> datetime | None: ...

    @property
    def duration_s(self) -> float: ...


class Part(NamedTuple):
    """The part of a seizure that lies in one file: that file's index, and the event on its clock."""

    file: int
    event: Event


def seconds_between(earlier: Timed, later: Timed) -> float:
    """Return the time from one file's start to another's on the recorder's clock, or NaN if unknown."""
    if earlier.start is None or later.start is None:
        return math.nan
    return (later.start.replace(tzinfo=None) - earlier.start.replace(tzinfo=None)).total_seconds()


def follows(earlier: Timed, later: Timed) -> bool:
    """Tell whether `later` starts as `earlier` ends."""
    step_s = seconds_between(earlier, later)
    return step_s > 0 and -MAX_OVERLAP_S <= step_s - earlier.duration_s <= MAX_PAUSE_S


def order_by_start(files: Sequence[Timed]) -> list[int]:
    """Return the indices of the files that have a date, earliest first."""
    dated = [(file.start.replace(tzinfo=None), index) for index, file in enumerate(files) if file.start]
    return [index for _, index in sorted(dated)]


def find_overlaps(files: Sequence[Timed]) -> Iterator[tuple[int, int]]:
    """Yield each file that starts while an earlier one is still recording, as (earlier, later) indices."""
    longest = None
    for index in order_by_start(files):
        if longest is not None:
            earlier, later = files[longest], files[index]
            left_s = earlier.duration_s - seconds_between(earlier, later)
            if left_s > 0 and not follows(earlier, later):
                yield longest, index
            if left_s >= later.duration_s:
                continue
        longest = index


def find_previous(files: Sequence[Timed]) -> dict[int, int]:
    """Map each file's index to that of the file which leads into it.

    Files that were recorded at the same time as another, as of two cages, are never joined.
    """
    overlapping = {index for pair in find_overlaps(files) for index in pair}
    order = order_by_start(files)
    return {
        later: earlier
        for earlier, later in pairwise(order)
        if follows(files[earlier], files[later]) and not {earlier, later} & overlapping
    }


def link_seizures(
    files: Sequence[Timed], events: Sequence[Iterable[Event]], merge_s: float = 0
) -> list[list[Part]]:
    """Return one subject's seizures, each as its parts. `events` has each file's, on its own clock.

    A seizure that reaches the end of a file, and one that opens the file which follows, are one. So are two
    with less than `merge_s` of EEG between them, which a detector would have joined within one file. Seizures
    come in order of time, and those of undated files last.
    """
    previous, dated = find_previous(files), order_by_start(files)
    seizures: list[list[Part]] = []
    last_of: dict[int, list[Part]] = {}
    for index in [*dated, *(index for index, file in enumerate(files) if file.start is None)]:
        before = last_of.pop(previous.get(index, -1), None)
        for event in union(of_kind(events[index], "seizure")):
            left_s = files[before[-1].file].duration_s - before[-1].event.end_s if before else math.inf
            if before and (max(left_s, event.onset_s) <= _EDGE_S or left_s + event.onset_s < merge_s):
                parts = before
            else:
                seizures.append(parts := [])
            parts.append(Part(index, event))
            last_of[index], before = parts, None
    return seizures


def join_parts(files: Sequence[Timed], parts: Sequence[Part]) -> Event:
    """Return a whole seizure on the clock of the file in which it begins, with the pauses between files."""
    first, last = parts[0], parts[-1]
    if len(parts) == 1:
        return first.event
    end_s = max(first.event.end_s, seconds_between(files[first.file], files[last.file]) + last.event.end_s)
    onset_s = first.event.onset_s
    (joined,) = union(replace(part.event, onset_s=onset_s, duration_s=end_s - onset_s) for part in parts)
    return joined


def join_files(files: Sequence[Timed], events: Sequence[Sequence[Event]]) -> Sequence[Event]:
    """Return the events of files that follow each other on the first one's clock, with seizures whole."""
    if len(files) == 1:
        return events[0]
    placed = [Part(parts[0].file, join_parts(files, parts)) for parts in link_seizures(files, events)]
    placed += (Part(index, one) for index, own in enumerate(events) for one in own if one.kind != "seizure")
    return [
        replace(one, onset_s=one.onset_s + seconds_between(files[0], files[index])) for index, one in placed
    ]
