"""A study: each subject's recordings in order of time, with their labels."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from ictal.datasets.subjects import ADVICE
from ictal.errors import SubjectError
from ictal.events.continuity import Timed, join_parts, link_seizures, order_by_start, seconds_between
from ictal.events.event import Event, union
from ictal.events.spans import Span, cut, merge, spans_of
from ictal.labels.record import Record
from ictal.recordings.recording import Recording

if TYPE_CHECKING:
    import pandas as pd

_EVENT_COLUMNS = {
    "onset_s": "float64",
    "duration_s": "float64",
    "start": "datetime64[us]",
    "confidence": "float64",
    "channels": "str",
    "type": "str",
    "side": "str",
    "prolonged": "bool",
}


class Placed(Timed, Protocol):
    """One subject's events in one recording: a `Record` of labels, or a detector's result."""

    @property
    def subject(self) -> str: ...

    @property
    def name(self) -> str: ...

    @property
    def channels(self) -> tuple[str, ...] | None: ...

    @property
    def events(self) -> tuple[Event, ...]: ...


class Chronology[Item: Placed]:
    """One subject's recordings, in order.

    Times are seconds from the first sample of the first recording. Dated recordings lie at their true times.
    Undated ones come after them in order of name, and nothing runs from one into the next.

    Attributes
    ----------
    subject : str
    records : tuple
        Each recording with this subject's events, on the recording's own clock.
    offsets_s : tuple of float
        Where each record starts.
    duration_s : float
    merge_s : float
        A detector's own gap between events, which also holds from one file to the next.
    """

    def __init__(self, subject: str, records: Iterable[Item], merge_s: float = 0) -> None:
        self.merge_s = merge_s
        by_name = sorted(records, key=name_order)
        dated = [by_name[index] for index in order_by_start(by_name)]
        undated = [record for record in by_name if record.start is None]
        offsets_s = [seconds_between(dated[0], record) for record in dated]
        end_s = max((at_s + one.duration_s for at_s, one in zip(offsets_s, dated, strict=True)), default=0.0)
        *later_s, self.duration_s = accumulate((record.duration_s for record in undated), initial=end_s)
        self.subject, self.records, self.offsets_s = subject, (*dated, *undated), (*offsets_s, *later_s)

    def __repr__(self) -> str:
        return f"<Timeline {self.subject}: {len(self.records)} recordings, {len(self.events)} seizures>"

    @property
    def start(self) -> datetime | None:
        """When the first dated recording starts."""
        return self.records[0].start

    @property
    def events(self) -> tuple[Event, ...]:
        """The seizures. One that runs across files is one event."""
        offsets_s = dict(zip(self.records, self.offsets_s, strict=True))
        seizures = self.seizures()
        return tuple(union(replace(one, onset_s=offsets_s[record] + one.onset_s) for record, one in seizures))

    def seizures(self, events: Sequence[Iterable[Event]] | None = None) -> list[tuple[Item, Event]]:
        """Return each whole seizure with the record in which it begins, on that record's clock.

        `events` has each record's, such as a review's. The default is their own.
        """
        linked = link_seizures(
            self.records, events or [record.events for record in self.records], self.merge_s
        )
        return [(self.records[parts[0].file], join_parts(self.records, parts)) for parts in linked]

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each seizure, as `Study.to_frame` does."""
        return seizure_frame(self.seizures())


class Timeline(Chronology[Record]):
    """A subject's `Record`s in order, with their labels, channels, gaps and unlabelled time."""

    @property
    def recordings(self) -> tuple[Recording, ...]:
        return tuple(record.recording for record in self.records)

    @property
    def channels(self) -> tuple[str, ...]:
        """The labels of the subject's channels, in any of the recordings."""
        names = (name for record in self.records for name in record.channels or record.recording.labels)
        return tuple(dict.fromkeys(names))

    @property
    def gaps(self) -> list[Span]:
        """The (start, stop) of each stretch that was not recorded, within files or between them."""
        recorded = merge(self._shift(record.recording.spans for record in self.records), 0)
        return cut([(0, self.duration_s)], recorded)

    @property
    def unjudged(self) -> list[Span]:
        """The stretches of which the labels say nothing: gaps, ignored spans and unlabelled recordings."""
        own = (
            spans_of(record.events, "ignore") if record.is_labelled else [(0, record.duration_s)]
            for record in self.records
        )
        return merge([*self.gaps, *self._shift(own)], 1e-6)

    def _shift(self, spans: Iterable[Iterable[Span]]) -> list[Span]:
        pairs = zip(self.offsets_s, spans, strict=True)
        return [(at_s + start_s, at_s + stop_s) for at_s, own in pairs for start_s, stop_s in own]


@dataclass(frozen=True, slots=True, kw_only=True)
class Unreadable:
    """A file that can't be opened, with its path and name as in a `Record`."""

    path: Path
    name: str
    subject: str
    error: str


class Study(Mapping[str, Timeline]):
    """Each subject's `Timeline`, by name. Get one from `ictal.read_study`.

    Attributes
    ----------
    records : tuple of Record
        Those of all the timelines, in the order in which the files were found.
    unreadable : tuple of Unreadable
    label_problems : tuple of str
        A line for each thing that is wrong with the sheet or the reviewed folder.
    doubts : dict
        For each name that may not be exactly one subject, why.
    """

    def __init__(
        self,
        records: Iterable[Record],
        *,
        unreadable: Iterable[Unreadable] = (),
        label_problems: Iterable[str] = (),
        doubts: Mapping[str, str] | None = None,
    ) -> None:
        self.records, self.unreadable = tuple(records), tuple(unreadable)
        self.label_problems, self.doubts = tuple(label_problems), dict(doubts or {})
        by_subject = defaultdict(list)
        for record in self.records:
            by_subject[record.subject].append(record)
        self._timelines = {subject: Timeline(subject, by_subject[subject]) for subject in sorted(by_subject)}

    def __getitem__(self, subject: str) -> Timeline:
        return self._timelines[subject]

    def __iter__(self) -> Iterator[str]:
        return iter(self._timelines)

    def __len__(self) -> int:
        return len(self._timelines)

    def __repr__(self) -> str:
        return f"<Study: {len(self)} subjects, {len(self.records)} recordings, {len(self.labelled)} labelled>"

    @property
    def labelled(self) -> list[Record]:
        return [record for record in self.records if record.is_labelled]

    @property
    def unlabelled(self) -> list[Record]:
        """The records that no labels mention. Those with faulty labels are among the `problems`."""
        return [record for record in self.records if not record.is_labelled and not record.label_error]

    @property
    def problems(self) -> tuple[str, ...]:
        """A line for each file that can't be read, or whose labels can't."""
        errors = [*(file.error for file in self.unreadable), *(record.label_error for record in self.records)]
        return tuple(dict.fromkeys(filter(None, errors)))

    def require_subjects(self, records: Iterable[Record]) -> None:
        """Raise `SubjectError` unless it is clear whose these records are."""
        for record in records:
            if record.subject in self.doubts:
                advice = ADVICE if record.path.is_absolute() else "Give a dict of each subject's recordings."
                raise SubjectError(f"{self.doubts[record.subject]} {advice}")

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each labelled seizure, also for one that runs across files.

        The columns are `subject`, `file`, `onset_s` (in that file), `duration_s`, `start` (the onset's date
        and time), `confidence`, `channels`, `type`, `side`, and `prolonged` (over five minutes).
        """
        return seizure_frame(seizure for timeline in self.values() for seizure in timeline.seizures())


def seizure_frame(seizures: Iterable[tuple[Placed, Event]]) -> pd.DataFrame:
    """Return the table of `Study.to_frame`."""
    listed = list(seizures)
    frame = event_frame(
        (one.start, replace(event, channels=event.channels or one.channels or ())) for one, event in listed
    )
    frame.insert(0, "file", [record.name for record, _ in listed])
    frame.insert(0, "subject", [record.subject for record, _ in listed])
    return frame.astype({"subject": "str", "file": "str"})


def event_frame(events: Iterable[tuple[datetime | None, Event]]) -> pd.DataFrame:
    """Return a row for each event, given with the start of its recording."""
    import pandas as pd

    rows = [
        (
            event.onset_s,
            event.duration_s,
            start and start.replace(tzinfo=None) + timedelta(seconds=event.onset_s),
            event.confidence,
            ",".join(event.channels),
            event.label,
            event.side,
            event.prolonged,
        )
        for start, event in events
    ]
    return pd.DataFrame(rows, columns=list(_EVENT_COLUMNS)).astype(_EVENT_COLUMNS)


def name_order(record: Placed) -> list[str]:
    """Return a key that sorts day2 before day10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", record.name)]
