"""How many seizures each subject had, and how much of the time they took: by day, and by hour of day."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ictal.events.clock import DAY_S, HOUR_S, seconds_of_day
from ictal.events.continuity import link_seizures
from ictal.events.event import Event
from ictal.events.spans import Span, cut, merge, runs, spans_of
from ictal.labels.szcore import MISSING
from ictal.labels.tables import format_table
from ictal.scoring.events import ratio
from ictal.scoring.summary import Comparison

TABLES = ("burden_by_day.tsv", "burden_by_hour.tsv")
_COLUMNS = ("hours", "seizures", "seizure_s", "seizures_per_day", "burden")


class Monitored(NamedTuple):
    """One subject's time in one recording. `ignore` events mark the time that was not observed."""

    subject: str
    start: datetime | None
    duration_s: float
    events: Sequence[Event]
    merge_s: float = 0


type Stretch = tuple[datetime | None, Span]
"""A span, with the date and time of its clock's zero if that is known."""


@dataclass(slots=True)
class Tally:
    """The seizures in some stretch of observed time."""

    observed_s: float = 0.0
    seizures: int = 0
    seizure_s: float = 0.0

    def __add__(self, other: Tally) -> Tally:
        return Tally(
            self.observed_s + other.observed_s,
            self.seizures + other.seizures,
            self.seizure_s + other.seizure_s,
        )

    @property
    def per_day(self) -> float | None:
        return ratio(self.seizures * DAY_S, self.observed_s)

    @property
    def burden(self) -> float | None:
        return ratio(self.seizure_s, self.observed_s)


def tally_by_clock(
    observed: Iterable[Stretch], seizures: Iterable[Iterable[Stretch]], also_at_s: Iterable[int] = ()
) -> dict[datetime | None, Tally]:
    """Return a tally for each hour on the clock, by its start. Undated time is under None.

    Each of `seizures` is given as its parts. It is counted where it begins, and its seconds where they fall.
    Hours are also divided at the times of day `also_at_s`.
    """
    edges_s = sorted({*range(0, DAY_S + 1, HOUR_S), *also_at_s})
    tallies: dict[datetime | None, Tally] = defaultdict(Tally)
    for stretch in observed:
        for slot, length_s in _cut_by_clock(*stretch, edges_s):
            tallies[slot].observed_s += length_s
    for parts in seizures:
        pieces = (piece for part in parts for piece in _cut_by_clock(*part, edges_s))
        for position, (slot, length_s) in enumerate(pieces):
            tallies[slot].seizures += position == 0
            tallies[slot].seizure_s += length_s
    return tallies


def add_up[Key](
    tallies: dict[datetime | None, Tally], key: Callable[[datetime | None], Key]
) -> dict[Key, Tally]:
    """Add the tallies whose starts have the same key, such as their date. Any other key has an empty one."""
    sums: dict[Key, Tally] = defaultdict(Tally)
    for slot, tally in tallies.items():
        sums[key(slot)] += tally
    return sums


def not_judged(scores: NDArray[np.floating]) -> tuple[Event, ...]:
    """Return each run of NaN in a score per second as an `ignore` event."""
    return tuple(
        Event(onset_s=start, duration_s=stop - start, kind="ignore") for start, stop in runs(np.isnan(scores))
    )


def compared_burden_tables(comparisons: Sequence[Comparison]) -> dict[str, str]:
    """Return the tables of the labelled seizures and of the found ones, by file name."""
    labelled = [Monitored(one.subject, one.start, one.duration_s, one.reference) for one in comparisons]
    found = []
    for one in comparisons:
        unseen = [event for event in one.reference if event.kind == "ignore"]
        if one.scores is not None:
            unseen += not_judged(one.scores)
        found.append(Monitored(one.subject, one.start, one.duration_s, [*one.found, *unseen]))
    return {
        f"{side}_{name}": text
        for side, items in (("labelled", labelled), ("found", found))
        for name, text in burden_tables(items).items()
    }


def burden_tables(items: Iterable[Monitored]) -> dict[str, str]:
    """Return the text of the two tables, by file name.

    A seizure that runs into the next file is counted once. Recordings without a date share the row `n/a`.
    """
    by_subject = defaultdict(list)
    for item in items:
        by_subject[item.subject].append(item)
    tallies = {subject: _tally_files(by_subject[subject]) for subject in sorted(by_subject)}

    def table(period: str, form: str) -> str:
        rows = [
            [subject, key, one.observed_s / HOUR_S, one.seizures, one.seizure_s, one.per_day, one.burden]
            for subject, own in tallies.items()
            for key, one in sorted(add_up(own, lambda slot: slot.strftime(form) if slot else MISSING).items())
        ]
        return format_figures(("subject", period, *_COLUMNS), rows)

    return dict(zip(TABLES, (table("day", "%Y-%m-%d"), table("hour", "%H")), strict=True))


def _tally_files(files: Sequence[Monitored]) -> dict[datetime | None, Tally]:
    unseen = [merge(spans_of(item.events, "ignore"), 0) for item in files]

    def seen(index: int, start_s: float, stop_s: float) -> list[Stretch]:
        spans = cut([(start_s, min(stop_s, files[index].duration_s))], unseen[index])
        return [(files[index].start, span) for span in spans]

    return tally_by_clock(
        (stretch for index, item in enumerate(files) for stretch in seen(index, 0, item.duration_s)),
        (
            [stretch for index, event in parts for stretch in seen(index, event.onset_s, event.end_s)]
            for parts in link_seizures(files, [item.events for item in files], files[0].merge_s)
        ),
    )


def format_figures(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return a tab-separated table, with six significant digits and `n/a` for what is undefined."""
    cells = (
        [MISSING if cell is None else f"{cell:.6g}" if isinstance(cell, float) else cell for cell in row]
        for row in rows
    )
    return format_table(header, cells, delimiter="\t")


def _cut_by_clock(
    start: datetime | None, span: Span, edges_s: Sequence[int]
) -> Iterator[tuple[datetime | None, float]]:
    """Cut a span at these times of each day. Yield the edge that each piece follows, and its length."""
    if start is None:
        yield None, span[1] - span[0]
        return
    midnight = datetime.combine(start.date(), time())
    # Rounded, so that a sum of offsets that ends at midnight leaves no sliver in the next day.
    at_s, stop_s = (round(time_s + seconds_of_day(start), 6) for time_s in span)
    while at_s < stop_s:
        day_s = at_s // DAY_S * DAY_S
        index = bisect_right(edges_s, at_s - day_s)
        yield (
            midnight + timedelta(seconds=day_s + edges_s[index - 1]),
            min(stop_s, day_s + edges_s[index]) - at_s,
        )
        at_s = day_s + edges_s[index]
