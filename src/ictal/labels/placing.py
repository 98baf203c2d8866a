"""Placing a sheet's seizures on the clocks of the recordings that it names.

A sheet may have several readings: 00:10:30 is elapsed or clock time, and 1.234 is about one second or twenty
minutes. Every reading is tried on the whole sheet. Those that the recordings rule out are dropped, and if the
rest disagree, the user is asked.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import product
from pathlib import Path

from ictal.events.clock import DAY_S, HOUR_S, format_moment, seconds_of_day
from ictal.events.continuity import follows, seconds_between
from ictal.events.event import Event, Kind
from ictal.labels.marks import MIN_SEIZURE_S, SLACK_S, Mark, count_values, pair_marks, shows_a_seizure
from ictal.labels.matching import Files, channel_names, match_rows
from ictal.labels.record import Record, ValueCount
from ictal.labels.sheet import Sheet, SheetRow
from ictal.labels.times import BadCellError, Stamp, serial_date
from ictal.labels.vocabulary import words
from ictal.recordings.recording import Recording

TIMES = ("elapsed", "clock")
_INSTANT_S = 1e-6
_MAX_SEIZURE_ACROSS_MIDNIGHT_S = DAY_S / 2


class OutsideError(BadCellError):
    """A time lies outside its recording, which speaks against the way that it was read."""


@dataclass(frozen=True, slots=True)
class Reading:
    """One way to read a sheet: 00:10:30 as `elapsed` or `clock` time, and 1.234 with this decimal mark."""

    times: str
    decimal_mark: str


_Outcome = tuple[tuple[Path, Event], ...] | BadCellError
"""A row's event, with a part for each file that it runs through, or what is wrong with the row."""


def label_from_sheet(sheet: Sheet, files: Files, times: str | None) -> tuple[list[Record], list[str]]:
    """Return a record for each subject in each file that the sheet speaks of, and a line for each bad row.

    A record has no `label_source` unless the sheet covers all of it. It does not if a row says that the file
    has not been reviewed, or if the file has no row, only a seizure that runs into it.
    """
    rows = match_rows(sheet, files)
    for row in rows if sheet.delimiter == "," else ():
        if not row.problem and any(row.row.cells[len(row.header.titles) :]):
            row.problem = "it has more cells than the header. Put quotes around values with a comma"
    placer = _Placer(files, rows)
    readings = [Reading(*pair) for pair in product([times] if times else TIMES, sheet.decimal_marks())]
    tried = {reading: [placer.outcome(row, reading) for row in rows] for reading in readings}
    kept = _plausible(tried)
    outcomes = [_agree_on_row(dict(zip(kept, one, strict=True))) for one in zip(*kept.values(), strict=True)]
    shares: dict[tuple[Path, str], _Share] = {}
    errors: dict[Path | None, str] = {}
    problems = []
    for row in rows:
        if row.path and row.path in files.records:
            if (row.path, row.subject) not in shares:
                shares[row.path, row.subject] = _Share(row)
            shares[row.path, row.subject].rows.append(row)
    for row, outcome in zip(rows, outcomes, strict=True):
        if isinstance(outcome, BadCellError):
            problems.append(f"{sheet.name}, {row.row.place}: {outcome}.")
            errors.setdefault(row.path, problems[-1])
            continue
        for path, event in outcome:
            share = shares.get((path, row.subject)) or shares.get((path, ""))
            share = share or shares.setdefault((path, row.subject), _Share(row))
            if row.is_mark and len(outcome) == 1:
                duration_s = 0.0 if event.duration_s <= _INSTANT_S else event.duration_s
                said, place = row.meaning, f"{sheet.name}, {row.row.place}"
                share.marks.append(
                    Mark(event.onset_s, duration_s, said.value, said.term, place, channels=event.channels)
                )
            elif row.meaning.meaning != "unknown":
                share.events.append(event)
    if not problems:
        _warn_of_choices(sheet, rows, tried, next(iter(kept)))
    records = [
        share.label(files.records[path], sheet, errors.get(path)) for (path, _), share in shares.items()
    ]
    return records, list(dict.fromkeys(problems))


@dataclass(slots=True)
class _Share:
    """What a sheet has on one subject in one file. `owner` is a row that says who they are."""

    owner: SheetRow
    rows: list[SheetRow] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)

    def label(self, record: Record, sheet: Sheet, error: str | None) -> Record:
        rows = (row for row in self.rows if not row.problem)
        said = [row.meaning for row in rows if not row.is_mark or row.meaning.meaning == "background"]
        counts = Counter((one.value, one.meaning) for one in said if one.value)
        values = [ValueCount(value, meaning, n_rows) for (value, meaning), n_rows in counts.items()]
        is_whole = self.rows and not any(one.meaning == "unreviewed" for one in said)
        # Without a seizure, a file would be seizure-free if its unknown marks passed as notes.
        counted = count_values(self.marks, has_notes=shows_a_seizure(self.marks))
        return replace(
            record,
            subject=self.owner.subject or record.subject,
            channels=self.owner.own_channels,
            events=(*self.events, *pair_marks(self.marks, record.duration_s)),
            label_source=Path(sheet.name).name if is_whole else "",
            label_error=error,
            label_columns=sheet.columns,
            label_values=(*values, *counted),
        )


class _Placer:
    """Turns rows into events, and follows an event that runs past its file into the next."""

    def __init__(self, files: Files, rows: Sequence[SheetRow]) -> None:
        self._files = files
        self._next_file = cache(self._find_next_file)
        self._subjects: dict[Path | None, set[str]] = defaultdict(set)
        for row in rows:
            self._subjects[row.path].add(row.subject)

    def outcome(self, row: SheetRow, reading: Reading) -> _Outcome:
        if row.problem or row.path is None:
            return BadCellError(row.problem)
        try:
            return self._events(row, self._files.records[row.path], reading)
        except BadCellError as error:
            return error.with_traceback(None)

    def _events(self, row: SheetRow, record: Record, reading: Reading) -> _Outcome:
        meaning, label = row.meaning.meaning, row.meaning.label
        if meaning in ("background", "unreviewed") or (meaning == "unknown" and not row.is_mark):
            return ()
        kind: Kind = "seizure" if meaning == "seizure" else "ignore"
        if row.has_times:
            onset_s, end_s = _place(row, record.recording, reading)
        elif kind == "ignore":
            onset_s, end_s = 0.0, record.duration_s
        else:
            raise BadCellError(
                f"it says {row.meaning.value[:60]!r} but has no times. Add them, or clear that cell"
            )
        seen_on = "" if row.own_channels else row.text("channel") or row.text("onset_channel")
        label, channels = label if kind == "seizure" else "", channel_names(seen_on, record.recording)
        parts, last, left_s = [], record, end_s
        while True:
            duration_s = round(min(left_s, last.duration_s) - onset_s, 6) or left_s - onset_s
            event = Event(onset_s=onset_s, duration_s=duration_s, kind=kind, label=label, channels=channels)
            parts.append((last.path, event))
            later = left_s > last.duration_s and self._next_file(last, row.subject, bool(row.own_channels))
            # An end that lies hours and several files away is more likely a typing error.
            if len(parts) > 1 and kind == "seizure" and end_s - parts[0][1].onset_s > HOUR_S:
                later = None
            if not later or (rest_s := round(left_s - seconds_between(last, later), 6)) <= 0:
                break
            last, onset_s, left_s = later, 0.0, rest_s
        if later or left_s <= last.duration_s + SLACK_S:
            return tuple(parts)
        raise BadCellError(
            f"it ends at {end_s:.10g} s, past the end of {_extent(record.recording)}, "
            "and not within a file that follows directly. Correct it, or give each file's part a row"
        )

    def _find_next_file(self, record: Record, subject: str, is_shared: bool) -> Record | None:
        """Return the subject's one file with the same channels that begins where this one ends."""
        later = [
            other
            for other in self._files.records.values()
            if follows(record, other) and other.recording.labels == record.recording.labels
        ]
        own = [other for other in later if subject and subject in self._subjects[other.path]] or [
            other
            for other in later
            if self._files.subject_of(other.path) == self._files.subject_of(record.path)
            and (is_shared or not any(self._subjects[other.path]))
        ]
        return own[0] if len(own) == 1 else None


def _plausible(tried: dict[Reading, list[_Outcome]]) -> dict[Reading, list[_Outcome]]:
    """Drop the readings that fit worse than another.

    Only a time outside its recording counts between elapsed and clock time. A wrong date, or a clock time
    in a file of several days, is a reason to tell the user, not to read the times as elapsed.
    """
    n_outside = {reading: sum(isinstance(one, OutsideError) for one in tried[reading]) for reading in tried}
    fitting = [reading for reading in tried if n_outside[reading] == min(n_outside.values())]
    n_bad = {reading: sum(isinstance(one, BadCellError) for one in tried[reading]) for reading in fitting}
    return {
        reading: tried[reading]
        for reading in fitting
        if n_bad[reading] == min(n_bad[other] for other in fitting if other.times == reading.times)
    }


def _agree_on_row(outcomes: dict[Reading, _Outcome]) -> _Outcome:
    (reading, first), *others = outcomes.items()
    for other_reading, other in others:
        if other == first or (isinstance(first, BadCellError) and isinstance(other, BadCellError)):
            continue
        if other_reading.times == reading.times:
            return BadCellError(
                "a number such as 1.234 or 1,234 could have decimals or thousands. Write 1234 for thousands, "
                "or add a 0 to the decimals"
            )
        return BadCellError(
            f"its times could be {reading.times} time ({_describe(first)}) or {other_reading.times} time "
            f"({_describe(other)}). Say which with --times elapsed or --times clock"
        )
    return first


def _describe(outcome: _Outcome) -> str:
    return (
        str(outcome) if isinstance(outcome, BadCellError) else f"starting at {outcome[0][1].onset_s:.10g} s"
    )


def _warn_of_choices(
    sheet: Sheet, rows: Sequence[SheetRow], tried: dict[Reading, list[_Outcome]], chosen: Reading
) -> None:
    placed = list(zip(rows, tried[chosen], strict=True))
    for reading, outcomes in tried.items():
        if reading.times == chosen.times and reading != chosen:
            doubtful = [row for (row, kept), other in zip(placed, outcomes, strict=True) if kept != other]
            mark = "point" if chosen.decimal_mark == "." else "comma"
            sheet.warn(doubtful, f"numbers are read with a decimal {mark}, since they fit in no other way.")
    split = [row for row, parts in placed if isinstance(parts, tuple) and len(parts) > 1]
    sheet.warn(split, "the event runs into the next file, and is split between the two.")
    dismissed = [
        row for row in rows if row.meaning.meaning == "background" and row.has_times and not row.is_mark
    ]
    sheet.warn(dismissed, "marked as no seizure, so it counts as background.")
    doubts = [
        row for row in rows if row.meaning.meaning == "doubt" and words(row.meaning.value)[:1] != ["ignore"]
    ]
    sheet.warn(doubts, "in doubt, so it is ignored.")
    unreviewed = [row for row in rows if row.meaning.meaning == "unreviewed"]
    sheet.warn(
        unreviewed, "this does not say that the file was reviewed, so it is not taken as seizure-free."
    )


def _place(row: SheetRow, recording: Recording, reading: Reading) -> tuple[float, float]:
    """Return a row's onset and end in seconds. The onset lies in the recording; the end may not."""
    start = row.stamp("start", recording, reading.decimal_mark)
    if start is None:
        raise BadCellError("the start is missing")
    if _is_clock(row, "start", start, reading):
        # An end such as 22:11:40 is read in the same way as its start.
        reading = replace(reading, times="clock")
        onset_s = _clock_onset_s(row, start, recording)
    else:
        onset_s = start.elapsed_s or 0.0
        if not row.header.columns["start"].states_unit and _is_unformatted(start, recording):
            raise BadCellError(
                f"the start {start.text!r} looks like a spreadsheet's number for a time. Format it as "
                "one, or put (s) in the header"
            )
        if row.is_mark and recording.duration_s <= onset_s <= recording.duration_s + SLACK_S:
            return round(recording.duration_s - _INSTANT_S, 6), recording.duration_s
        if onset_s >= recording.duration_s:
            raise OutsideError(f"the start {start.text!r} is past the end of {_extent(recording)}")
    end_s = _end_s(row, recording, reading, onset_s)
    if row.is_mark and end_s > onset_s - MIN_SEIZURE_S:
        return round(onset_s, 6), round(max(end_s, onset_s + _INSTANT_S), 6)
    if end_s - onset_s < MIN_SEIZURE_S - 1e-9:
        raise BadCellError(
            f"it would last {end_s - onset_s:.2g} s. If these are spreadsheet dates, format them as times"
            if end_s > onset_s
            else "it does not end after it starts. For a file without seizures, leave the times empty"
        )
    return round(onset_s, 6), round(end_s, 6)


def _is_unformatted(start: Stamp, recording: Recording) -> bool:
    """Tell whether a number is a fraction of a day, or a count of days that falls within the recording."""
    if not re.fullmatch(r"\d+[.,]\d{4,}", start.text) or not start.elapsed_s:
        return False
    moment = serial_date(start.elapsed_s)
    if moment and recording.start:
        return 0 <= (moment - recording.start).total_seconds() < recording.duration_s
    return start.elapsed_s < 1


def _is_clock(row: SheetRow, role: str, stamp: Stamp, reading: Reading) -> bool:
    if stamp.elapsed_s is None or stamp.clock_s is None:
        return stamp.elapsed_s is None
    columns = row.header.columns
    return (
        row.is_clock_time
        or (columns[role].notation.times or columns["start"].notation.times or reading.times) == "clock"
    )


def _clock_onset_s(row: SheetRow, start: Stamp, recording: Recording) -> float:
    clock_s = start.clock_s or 0.0
    first_s = (clock_s - _start_s(recording) + SLACK_S / 2) % DAY_S - SLACK_S / 2
    # Lists that count on past midnight write 24:21:32, but none reaches a third day.
    if first_s >= recording.duration_s or clock_s >= 2 * DAY_S:
        raise OutsideError(f"the start {start.text!r} is outside {_extent(recording)}")
    is_unique = first_s + DAY_S >= recording.duration_s
    offsets_s = row.offsets_s(start, "date", recording)
    if not offsets_s:
        if is_unique:
            return max(first_s, 0.0)
        remedy = (
            "Add the date" if recording.start else "Its header has no date, so give seconds from its start"
        )
        raise BadCellError(f"{start.text!r} comes round more than once in {_extent(recording)}. {remedy}")
    fitting_s = [offset_s for offset_s in offsets_s.values() if -SLACK_S <= offset_s < recording.duration_s]
    if len(fitting_s) == 1:
        return max(fitting_s[0], 0.0)
    days = " or ".join(map(str, offsets_s))
    if fitting_s:
        raise BadCellError(f"the date could be {days}, both within {recording.name}. Write it as 2024-03-31")
    # A date column often holds the day on which a night's recording began.
    if is_unique and not start.dates and recording.start and recording.start.date() in offsets_s:
        return max(first_s, 0.0)
    raise BadCellError(f"the start {start.text!r}, on {days}, is outside {_extent(recording)}")


def _end_s(row: SheetRow, recording: Recording, reading: Reading, onset_s: float) -> float:
    end = row.stamp("end", recording, reading.decimal_mark)
    if end is None:
        duration = row.stamp("duration", recording, reading.decimal_mark)
        if duration is None and row.is_mark:
            return onset_s
        if duration is None:
            raise BadCellError("it has no end and no duration")
        if duration.elapsed_s is None:
            raise BadCellError(f"the duration {duration.text!r} is a time of day. Write seconds or 0:01:30")
        return onset_s + duration.elapsed_s
    if _is_clock(row, "end", end, reading):
        end_s = _clock_end_s(row, end, recording, onset_s)
    else:
        end_s = end.elapsed_s or 0.0
    if end_s > onset_s:
        _check_duration(row, recording, reading, end_s - onset_s)
    return end_s


def _clock_end_s(row: SheetRow, end: Stamp, recording: Recording, onset_s: float) -> float:
    if offsets_s := row.offsets_s(end, "end_date", recording).values():
        # Of a date's readings, the nearest is meant: the others are weeks away.
        return min(offsets_s, key=lambda offset_s: abs(offset_s - onset_s))
    duration_s = round((end.clock_s or 0.0) - _start_s(recording) - onset_s, 6) % DAY_S
    if duration_s > _MAX_SEIZURE_ACROSS_MIDNIGHT_S and row.meaning.meaning == "seizure":
        duration_s -= DAY_S
    return onset_s + duration_s


def _check_duration(row: SheetRow, recording: Recording, reading: Reading, duration_s: float) -> None:
    """Where a row has an end and a duration, a difference between them shows a typing error."""
    try:
        stated = row.stamp("duration", recording, reading.decimal_mark)
    except BadCellError:
        # The start and end say it all, and a formula for their difference fails across midnight.
        return
    if stated is None or stated.elapsed_s is None:
        return
    unit_s = row.header.columns["duration"].notation.unit_s or 1.0
    if abs(stated.elapsed_s - duration_s) > max(SLACK_S, unit_s) + 1e-6:
        raise BadCellError(
            f"its start and end are {duration_s:g} s apart, but its duration {stated.text!r} is "
            f"{stated.elapsed_s:g} s. Correct one, or give the duration's unit in the header"
        )


def _start_s(recording: Recording) -> float:
    if recording.start_time is None:
        raise BadCellError(f"{recording.name} has no valid start time, so give seconds from its start")
    return seconds_of_day(recording.start_time)


def _extent(recording: Recording) -> str:
    start = format_moment(recording.start or recording.start_time, 0)
    return f"{recording.name} ({recording.duration_s:.10g} s{f' from {start}' if start else ''})"
