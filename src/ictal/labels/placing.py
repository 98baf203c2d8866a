"""Putting a sheet row's times on its recording's clock."""

import re
from dataclasses import dataclass, replace
from datetime import date

from ictal.events.clock import DAY_S, format_moment, seconds_of_day
from ictal.labels.clock_times import (
    BadCellError,
    Stamp,
    read_dates,
    read_stamp,
    serial_date,
)
from ictal.labels.sheet import SheetRow
from ictal.recordings.recording import Recording

SLACK_S = 1.0
"""How far a label may stick out of its recording, since people round to the second."""

_MIN_SEIZURE_S = 0.1
_MAX_SEIZURE_ACROSS_MIDNIGHT_S = DAY_S / 2


class OutsideError(BadCellError):
    """A time lies outside its recording, which speaks against the way that it was read."""


@dataclass(frozen=True, slots=True)
class Reading:
    """One way to read a sheet: 00:10:30 as `elapsed` or `clock` time, and 1.234 with this decimal mark."""

    times: str
    decimal_mark: str


def place(row: SheetRow, recording: Recording, reading: Reading) -> tuple[float, float]:
    """Return a row's onset and end in seconds. The onset lies in the recording; the end may not."""
    start = _stamp(row, "start", recording, reading)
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
        if onset_s >= recording.duration_s:
            raise OutsideError(f"the start {start.text!r} is past the end of {_extent(recording)}")
    end_s = _end_s(row, recording, reading, onset_s)
    if end_s - onset_s < _MIN_SEIZURE_S - 1e-9:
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


def _stamp(row: SheetRow, role: str, recording: Recording, reading: Reading) -> Stamp | None:
    if row.cell(role) == "":
        return None
    notation = row.header.columns[role].notation
    try:
        return read_stamp(row.cell(role), notation, decimal_mark=reading.decimal_mark, year=_year(recording))
    except BadCellError as error:
        raise BadCellError(f"the {role} {error}") from None


def _year(recording: Recording) -> int:
    return recording.start.year if recording.start else 2000


def _is_clock(row: SheetRow, role: str, stamp: Stamp, reading: Reading) -> bool:
    if stamp.elapsed_s is None or stamp.clock_s is None:
        return stamp.elapsed_s is None
    columns = row.header.columns
    return (columns[role].notation.times or columns["start"].notation.times or reading.times) == "clock"


def _dates(row: SheetRow, role: str, stamp: Stamp, recording: Recording) -> tuple[date, ...]:
    if stamp.dates or row.cell(role) == "":
        return stamp.dates
    return read_dates(row.cell(role), year=_year(recording))


def _offsets_s(clock_s: float, dates: tuple[date, ...], recording: Recording) -> list[float]:
    """Return the seconds from the recording's start to this time on each date, if that start is known."""
    if recording.start is None:
        return []
    start = recording.start
    return [(day - start.date()).days * DAY_S + clock_s - seconds_of_day(start) for day in dates]


def _clock_onset_s(row: SheetRow, start: Stamp, recording: Recording) -> float:
    if recording.start_time is None:
        raise BadCellError(f"{recording.name} has no valid start time, so give seconds from its start")
    clock_s = start.clock_s or 0.0
    first_s = (clock_s - seconds_of_day(recording.start_time) + SLACK_S / 2) % DAY_S - SLACK_S / 2
    # Lists that count on past midnight write 24:21:32, but none reaches a third day.
    if first_s >= recording.duration_s or clock_s >= 2 * DAY_S:
        raise OutsideError(f"the start {start.text!r} is outside {_extent(recording)}")
    is_unique = first_s + DAY_S >= recording.duration_s
    dates = _dates(row, "date", start, recording)
    offsets_s = _offsets_s(clock_s, dates, recording)
    if not offsets_s:
        if is_unique:
            return max(first_s, 0.0)
        remedy = (
            "Add the date" if recording.start else "Its header has no date, so give seconds from its start"
        )
        raise BadCellError(f"{start.text!r} comes round more than once in {_extent(recording)}. {remedy}")
    fitting_s = [offset_s for offset_s in offsets_s if -SLACK_S <= offset_s < recording.duration_s]
    if len(fitting_s) == 1:
        return max(fitting_s[0], 0.0)
    days = " or ".join(map(str, dates))
    if fitting_s:
        raise BadCellError(f"the date could be {days}, both within {recording.name}. Write it as 2024-03-31")
    # A date column often holds the day on which a night's recording began.
    if is_unique and not start.dates and recording.start and recording.start.date() in dates:
        return max(first_s, 0.0)
    raise BadCellError(f"the start {start.text!r}, on {days}, is outside {_extent(recording)}")


def _end_s(row: SheetRow, recording: Recording, reading: Reading, onset_s: float) -> float:
    end = _stamp(row, "end", recording, reading)
    if end is None:
        duration = _stamp(row, "duration", recording, reading)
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
    if recording.start_time is None:
        raise BadCellError(f"{recording.name} has no valid start time, so give seconds from its start")
    clock_s = end.clock_s or 0.0
    if offsets_s := _offsets_s(clock_s, _dates(row, "end_date", end, recording), recording):
        # Of a date's readings, the nearest is meant: the others are weeks away.
        return min(offsets_s, key=lambda offset_s: abs(offset_s - onset_s))
    duration_s = round(clock_s - seconds_of_day(recording.start_time) - onset_s, 6) % DAY_S
    if duration_s > _MAX_SEIZURE_ACROSS_MIDNIGHT_S and row.kind == "seizure":
        duration_s -= DAY_S
    return onset_s + duration_s


def _check_duration(row: SheetRow, recording: Recording, reading: Reading, duration_s: float) -> None:
    """Where a row has an end and a duration, a difference between them shows a typing error."""
    try:
        stated = _stamp(row, "duration", recording, reading)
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


def _extent(recording: Recording) -> str:
    start = format_moment(recording.start or recording.start_time, 0)
    return f"{recording.name} ({recording.duration_s:.10g} s{f' from {start}' if start else ''})"
