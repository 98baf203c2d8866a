"""One subject's course: their seizures, each once, in the time that was judged."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple

from ictal.diaries.groups import Enrolment
from ictal.diaries.sources import ACCEPTED, Entry, Observation
from ictal.errors import OptionError
from ictal.events.clock import DAY_S, HOUR_S, moment_at, seconds_of_day
from ictal.events.continuity import MAX_PAUSE_S, join_parts, link_seizures, order_by_start, seconds_between
from ictal.events.event import Event, union
from ictal.events.spans import Span, cut, merge
from ictal.scoring.burden import Tally, add_up, tally_by_clock
from ictal.scoring.events import ratio

type Row = dict[str, Any]

CLUSTER_SIZE = 3
_TIME = r"([01]?\d|2[0-4])(?:[:.h]([0-5]\d))?"


class Lights(NamedTuple):
    """When the lights go on and off, in seconds since midnight. They may be on across midnight."""

    on_s: int
    off_s: int

    @staticmethod
    def parse(text: str) -> Lights:
        """Read text such as 07:00-19:00."""
        if parts := re.fullmatch(rf"\s*{_TIME}\s*(?:[-–—]|to)\s*{_TIME}\s*", text):
            on_s, off_s = ((HOUR_S * int(parts[at]) + 60 * int(parts[at + 1] or 0)) % DAY_S for at in (1, 3))
            if on_s != off_s:
                return Lights(on_s, off_s)
        raise OptionError(f"Give the lights' times of going on and off, as in 07:00-19:00; got {text!r}.")

    def phase(self, moment: datetime | None) -> str | None:
        """Return "light" or "dark"."""
        if moment is None:
            return None
        return (
            "light"
            if (seconds_of_day(moment) - self.on_s) % DAY_S < (self.off_s - self.on_s) % DAY_S
            else "dark"
        )


@dataclass(frozen=True, slots=True)
class Seizure:
    """A whole seizure on its series' clock. `spans` leave out the pauses between its files."""

    event: Event
    spans: Sequence[Span]
    status: str
    reviewer: str
    file: str
    onset_in_file_s: float


class Series:
    """Recordings on one clock: all of a subject's dated ones, or one whose date is unknown."""

    def __init__(self, files: Sequence[Observation]) -> None:
        self.start = files[0].start
        offsets_s = [0.0, *(seconds_between(files[0], file) for file in files[1:])]
        merge_s = min((file.merge_s for file in files if not file.failure), default=0)
        self.seizures = _without_repeats(_link(files, offsets_s, merge_s))
        placed = [(file, _shift(file.judged, at_s)) for file, at_s in zip(files, offsets_s, strict=True)]
        # Time that two files share counts once. A seizure that a reviewer added was seen, so it was judged.
        seen = [span for seizure in self.seizures for span in seizure.spans]
        self.judged = merge([*seen, *(span for _, spans in placed for span in spans)], 1e-6)
        self.read_s = _length_s(merge((span for file, spans in placed if file.is_read for span in spans), 0))
        self.duration_s = max(at_s + file.duration_s for file, at_s in zip(files, offsets_s, strict=True))
        self.n_rejected = len(link_seizures(files, [file.rejected for file in files], merge_s))

    def moment(self, time_s: float) -> datetime | None:
        """Return the date and time of a second on this clock, if they are known."""
        return self.start and moment_at(self.start, time_s)

    def longest_free_s(self) -> float:
        """Return the most judged time with no seizure in it, and no break of over a minute."""
        seizures = [(one.event.onset_s, one.event.end_s) for one in self.seizures]
        free = cut(self.judged, seizures)
        starts_s = [start_s for start_s, _ in free]
        stretches = cut(merge(free, MAX_PAUSE_S + 1e-6), seizures)
        inside = (
            free[bisect_left(starts_s, start_s - 1e-6) : bisect_left(starts_s, stop_s - 1e-6)]
            for start_s, stop_s in stretches
        )
        return max(map(_length_s, inside), default=0.0)

    def count_clusters(self, within_s: float) -> int:
        """Count the runs of three seizures within `within_s`. Runs that share a seizure are one cluster."""
        onsets_s = [seizure.event.onset_s for seizure in self.seizures]
        runs = zip(onsets_s, onsets_s[CLUSTER_SIZE - 1 :], strict=False)
        return len(merge((run for run in runs if run[1] - run[0] <= within_s), 1e-6))


def _link(files: Sequence[Observation], offsets_s: Sequence[float], merge_s: float) -> Iterator[Seizure]:
    entries = [_distinct(file.entries) for file in files]
    onsets_s = [[entry.event.onset_s for entry in own] for own in entries]
    for parts in link_seizures(files, [[entry.event for entry in own] for own in entries], merge_s):
        sources = [
            entry
            for index, event in parts
            for entry in entries[index][
                bisect_left(onsets_s[index], event.onset_s) : bisect_left(onsets_s[index], event.end_s - 1e-6)
            ]
        ]
        event, first = join_parts(files, parts), parts[0].file
        yield Seizure(
            replace(event, onset_s=offsets_s[first] + event.onset_s),
            merge(
                (
                    span
                    for index, part in parts
                    for span in _shift([(part.onset_s, part.end_s)], offsets_s[index])
                ),
                0,
            ),
            *_verdict(sources),
            files[first].name,
            event.onset_s,
        )


def _distinct(entries: Sequence[Entry]) -> list[Entry]:
    """Sort entries, and drop the undecided ones that overlap an accepted one, whose edges then stand."""
    accepted = merge(((one.event.onset_s, one.event.end_s) for one in entries if one.status == ACCEPTED), 0)
    spans = ((entry.event.onset_s, entry.event.end_s) for entry in entries)
    kept = (
        one
        for one, span in zip(entries, spans, strict=True)
        if one.status == ACCEPTED or cut([span], accepted) == [span]
    )
    return sorted(kept, key=lambda entry: entry.event.onset_s)


def _verdict(parts: Sequence[Entry | Seizure]) -> tuple[str, str]:
    """Return the status and the reviewers of a whole seizure. To accept one part is to accept it."""
    status = min(
        (part.status for part in parts), key=lambda status: (status != ACCEPTED, status == "undecided")
    )
    return status, ", ".join(
        dict.fromkeys(name for part in parts for name in part.reviewer.split(", ") if name)
    )


def _without_repeats(seizures: Iterable[Seizure]) -> list[Seizure]:
    """Join the seizures that overlap, as one does with itself in a copy or a second export of its file."""
    kept: list[Seizure] = []
    for seizure in sorted(seizures, key=lambda one: one.event.onset_s):
        if kept and seizure.event.onset_s < kept[-1].event.end_s:
            first = kept.pop()
            (event,) = union([first.event, seizure.event])
            spans = merge([*first.spans, *seizure.spans], 0)
            kept.append(Seizure(event, spans, *_verdict([first, seizure]), first.file, first.onset_in_file_s))
        else:
            kept.append(seizure)
    return kept


def _shift(spans: Iterable[Span], by_s: float) -> list[Span]:
    return [(start_s + by_s, stop_s + by_s) for start_s, stop_s in spans]


def _length_s(spans: Iterable[Span]) -> float:
    return sum(stop_s - start_s for start_s, stop_s in spans)


class Course:
    """One subject's part of the diary. Each figure is None where no EEG was judged, and never 0.

    Attributes
    ----------
    dated : Series or None
        The recordings whose date is known.
    tallies, accepted : dict
        The `Tally` of each hour on the clock: of all seizures, and of the accepted ones.
    """

    def __init__(self, enrolment: Enrolment, files: Sequence[Observation], lights: Lights | None) -> None:
        self.subject, self.group, self.day0 = (
            enrolment.code or enrolment.subject,
            enrolment.group,
            enrolment.day0,
        )
        self.files, self._lights = files, lights
        dated = [files[index] for index in order_by_start(files)]
        self.dated = Series(dated) if dated else None
        self.series = [*filter(None, [self.dated]), *(Series([file]) for file in files if file.start is None)]
        self.seizures = [(series, seizure) for series in self.series for seizure in series.seizures]
        judged = [(series.start, span) for series in self.series for span in series.judged]
        stretches = [[(series.start, span) for span in one.spans] for series, one in self.seizures]
        accepted = (
            own for own, (_, one) in zip(stretches, self.seizures, strict=True) if one.status == ACCEPTED
        )
        self.tallies = tally_by_clock(judged, stretches, lights or ())
        self.accepted = tally_by_clock((), accepted, lights or ())

    def day_number(self, day: date | None) -> int | None:
        """Return the days since the subject's day 0."""
        return (day - self.day0).days if day and self.day0 else None

    def seizure_rows(self) -> Iterator[Row]:
        """Yield the subject's rows of `seizures.csv`."""
        for series, seizure in self.seizures:
            event, start = seizure.event, series.moment(seizure.event.onset_s)
            yield {
                "subject": self.subject,
                "group": self.group,
                "start": start,
                "day": self.day_number(start and start.date()),
                "phase": self._lights and self._lights.phase(start),
                "duration_s": event.duration_s,
                "prolonged": event.prolonged,
                "type": event.label,
                "side": event.side,
                "channels": ",".join(event.channels),
                "confidence": event.confidence,
                "status": seizure.status,
                "reviewer": seizure.reviewer,
                "file": seizure.file,
                "onset_s": seizure.onset_in_file_s,
            }

    def day_rows(self) -> Iterator[Row]:
        """Yield a row for every date from the first recording to the last, and one for undated recordings."""
        days: list[date | None] = []
        if self.dated and self.dated.start:
            first, last = (
                moment_at(self.dated.start, at_s).date() for at_s in (0, max(0, self.dated.duration_s - 1e-3))
            )
            days += (first + timedelta(number) for number in range((last - first).days + 1))
        days += [None] * (None in self.tallies)
        totals, accepted = (
            add_up(own, lambda slot: slot and slot.date()) for own in (self.tallies, self.accepted)
        )
        phases = add_up(
            self.tallies, lambda slot: (slot and slot.date(), self._lights and self._lights.phase(slot))
        )
        for day in days:
            row = {"subject": self.subject, "group": self.group, "date": day, "day": self.day_number(day)}
            yield (
                row
                | _counts(totals[day], accepted[day])
                | {
                    name: value
                    for phase in ("light", "dark")
                    for name, value in _part(phases[day, phase], phase).items()
                }
            )

    def subject_row(self, cluster_s: float) -> Row:
        """Return the subject's row of `subjects.csv`."""
        total, accepted = (sum(own.values(), Tally()) for own in (self.tallies, self.accepted))
        n_rejected = sum(series.n_rejected for series in self.series)
        events = [seizure.event for _, seizure in self.seizures]
        figures = {
            "rejected": n_rejected,
            "seizures_per_24h": total.per_day,
            "accepted_per_24h": ratio(accepted.seizures * DAY_S, total.observed_s),
            "burden": total.burden,
            "longest_seizure_s": max((event.duration_s for event in events), default=None),
            "prolonged": sum(event.prolonged for event in events),
            "clusters": sum(series.count_clusters(cluster_s) for series in self.series),
            "longest_seizure_free_hours": max((one.longest_free_s() for one in self.series), default=0)
            / HOUR_S,
            "share_reviewed": ratio(accepted.seizures + n_rejected, total.seizures + n_rejected),
            "hours_read": sum(series.read_s for series in self.series) / HOUR_S,
        }
        n_failed = sum(bool(file.failure) for file in self.files)
        row = {
            "subject": self.subject,
            "group": self.group,
            "recordings": len(self.files) - n_failed,
            "failed": n_failed,
        }
        row |= _counts(total, accepted) | (figures if total.observed_s else dict.fromkeys(figures))
        parts = add_up(self.tallies, lambda slot: self._lights and self._lights.phase(slot)) | add_up(
            self.tallies, self._period
        )
        for name in ("light", "dark", "before_day0", "from_day0"):
            row |= _part(parts[name], name) | {f"seizures_per_24h_{name}": parts[name].per_day}
        return row

    def _period(self, slot: datetime | None) -> str | None:
        number = self.day_number(slot and slot.date())
        return None if number is None else "before_day0" if number < 0 else "from_day0"


def _counts(total: Tally, accepted: Tally) -> Row:
    counts = {
        "seizures": total.seizures,
        "accepted": accepted.seizures,
        "undecided": total.seizures - accepted.seizures,
        "seizure_minutes": total.seizure_s / 60,
        "accepted_minutes": accepted.seizure_s / 60,
    }
    return {"hours_judged": total.observed_s / HOUR_S} | (
        counts if total.observed_s else dict.fromkeys(counts)
    )


def _part(tally: Tally, name: str) -> Row:
    return {
        f"hours_{name}": tally.observed_s / HOUR_S,
        f"seizures_{name}": tally.seizures if tally.observed_s else None,
    }
