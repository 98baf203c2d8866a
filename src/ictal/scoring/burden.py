"""How many seizures each subject had, and how much of the time they took: by day, and by hour of day."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ictal.events.clock import DAY_S, HOUR_S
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


@dataclass(slots=True)
class _Tally:
    observed_s: float = 0.0
    seizures: int = 0
    seizure_s: float = 0.0

    def cells(self) -> list[object]:
        return [
            self.observed_s / HOUR_S,
            self.seizures,
            self.seizure_s,
            ratio(self.seizures * DAY_S, self.observed_s),
            ratio(self.seizure_s, self.observed_s),
        ]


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

    A seizure is counted in the hour of its onset, and its seconds in the hours where they fall. One that
    runs into the next file is counted once. Recordings without a start date share the row `n/a`.
    """
    by_day: dict[tuple[str, str], _Tally] = defaultdict(_Tally)
    by_hour: dict[tuple[str, str], _Tally] = defaultdict(_Tally)

    def pieces(item: Monitored, span: Span) -> Iterator[tuple[list[_Tally], float]]:
        for moment, length_s in _clock_hours(item.start, span):
            day, hour = (moment.date().isoformat(), f"{moment.hour:02}") if moment else (MISSING, MISSING)
            yield [by_day[item.subject, day], by_hour[item.subject, hour]], length_s

    by_subject = defaultdict(list)
    for item in items:
        by_subject[item.subject].append(item)
    for files in by_subject.values():
        unseen = [merge(spans_of(item.events, "ignore"), 0) for item in files]
        for item, holes in zip(files, unseen, strict=True):
            for span in cut([(0, item.duration_s)], holes):
                for tallies, length_s in pieces(item, span):
                    for tally in tallies:
                        tally.observed_s += length_s
        for parts in link_seizures(files, [item.events for item in files]):
            seen = (
                piece
                for index, event in parts
                for span in cut([(event.onset_s, min(event.end_s, files[index].duration_s))], unseen[index])
                for piece in pieces(files[index], span)
            )
            for position, (tallies, length_s) in enumerate(seen):
                for tally in tallies:
                    tally.seizures += position == 0
                    tally.seizure_s += length_s
    return {
        name: format_figures(
            ("subject", period, *_COLUMNS), [[*key, *tallies[key].cells()] for key in sorted(tallies)]
        )
        for name, period, tallies in zip(TABLES, ("day", "hour"), (by_day, by_hour), strict=True)
    }


def format_figures(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return a tab-separated table, with six significant digits and `n/a` for what is undefined."""
    cells = (
        [MISSING if cell is None else f"{cell:.6g}" if isinstance(cell, float) else cell for cell in row]
        for row in rows
    )
    return format_table(header, cells, delimiter="\t")


def _clock_hours(start: datetime | None, span: Span) -> Iterator[tuple[datetime | None, float]]:
    """Cut a span where the clock strikes. Yield the hour that each piece lies in, and its length."""
    if start is None:
        yield None, span[1] - span[0]
        return
    struck = start.replace(minute=0, second=0, microsecond=0)
    first_s, stop_s = (time_s + (start - struck).total_seconds() for time_s in span)
    for hour in range(int(first_s // HOUR_S), -int(-stop_s // HOUR_S)):
        yield struck + timedelta(hours=hour), min(stop_s, (hour + 1) * HOUR_S) - max(first_s, hour * HOUR_S)
