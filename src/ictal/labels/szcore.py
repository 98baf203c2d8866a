"""Event files: SzCORE's `_events.tsv`, and the BIDS files that it specialises."""

import re
import warnings
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from ictal.errors import IctalWarning, LabelError
from ictal.events.event import Event
from ictal.labels.marks import Mark, events_from_marks, kind_of
from ictal.labels.tables import Row, format_table, read_table
from ictal.labels.times import certain_marks, possible_marks, read_number

COLUMNS = ("onset", "duration", "eventType", "confidence", "channels", "dateTime", "recordingDuration")
MISSING = "n/a"
BACKGROUND = "bckg"
_NUMERIC = ("onset", "duration", "confidence", "recordingduration")


@dataclass(frozen=True, slots=True)
class EventFile:
    """What an event file says of its recording.

    Attributes
    ----------
    events : tuple of Event
        Seizures and `ignore` spans, sorted, with overlaps joined.
    duration_s, start
        The recording's length and start, where the file gives them.
    is_about_seizures : bool
        False if every row is something else, such as a stimulus: such a file doesn't say "no seizure".
    """

    events: tuple[Event, ...]
    duration_s: float | None
    start: datetime | None
    is_about_seizures: bool = True


def event_stem(recording_path: Path) -> str:
    """Return the start of the names of a recording's event file and other outputs."""
    return re.sub(r"_i?eeg$", "", recording_path.stem)


def format_events(events: Iterable[Event], *, duration_s: float, start: datetime | None) -> str:
    """Return the text of an SzCORE file. Rejected events are background, so they have no row."""
    recording = (MISSING if start is None else start.isoformat(" ", "seconds")[:19], f"{duration_s:.2f}")
    kept = sorted((event for event in events if event.kind != "rejected"), key=lambda event: event.onset_s)
    rows = [
        (
            f"{event.onset_s:.2f}",
            f"{max(event.duration_s, 0.01):.2f}",
            "sz" if event.kind == "seizure" else "ignore",
            MISSING if event.confidence is None else f"{event.confidence:.2f}",
            ",".join(event.channels) or MISSING,
            *recording,
        )
        for event in kept
    ]
    if not any(event.kind == "seizure" for event in kept):
        rows.insert(0, ("0.00", f"{duration_s:.2f}", BACKGROUND, MISSING, MISSING, *recording))
    return format_table(COLUMNS, rows, delimiter="\t")


def read_event_file(path: Path, *, channels: Collection[str] = ()) -> EventFile:
    """Read an SzCORE or BIDS event file, even one that a spreadsheet saved. A LabelError names bad rows.

    `channels` picks one animal's events from a file that holds those of several.
    """
    table = read_table(path, header_first=True)
    header, *rows = table.rows or [Row(1, ())]
    names = [name.casefold() for name in header.texts]
    type_column = next((name for name in ("eventtype", "trial_type") if name in names), None)
    if type_column is None or not {"onset", "duration"} <= set(names):
        raise LabelError(
            f"{path} must start with the tab-separated columns onset, duration and eventType (or trial_type)."
        )
    marks: list[Mark] = []
    problems: list[str] = []
    types: dict[str, None] = {}
    duration_s, start = None, None
    named = [
        {name: text for name, text in zip(names, row.texts, strict=False) if text != MISSING} for row in rows
    ]
    # A workbook's numbers arrive with points, however it shows them.
    numbers = (cells.get(column, "") for cells in named for column in _NUMERIC)
    shown = certain_marks(numbers) if table.delimiter else {"."}
    for row, cells in zip(rows, named, strict=True):
        text = cells.get(type_column, "")
        types[text] = None
        try:
            if len(row.cells) <= names.index(type_column):
                raise ValueError("it has too few columns. Separate them with tabs")
            if table.delimiter == "," and any(row.cells[len(names) :]):
                raise ValueError("it has more cells than the header. Separate them with tabs")
            duration_s = _number(cells, "recordingduration", shown) or duration_s
            start = start or _start(cells)
            if kind_of(text) and _is_on(mark := _mark(cells, text, row.place, shown), channels):
                marks.append(mark)
        except ValueError as error:
            problems.append(f"{row.place}: {error}.")
    events, unpaired = events_from_marks(marks)
    if problems or unpaired:
        raise LabelError(f"{path}, " + " ".join(problems + unpaired))
    is_about_seizures = not rows or bool(marks) or BACKGROUND in map(str.casefold, types)
    unknown = [text for text in types if not kind_of(text) and text.casefold() != BACKGROUND]
    # A BIDS file may well hold stimuli beside its seizures; in an SzCORE file another type is a slip.
    if unknown and (type_column == "eventtype" or not is_about_seizures):
        listed = ", ".join(repr(text[:40]) for text in unknown[:5])
        message = f"{path}: rows of type {listed} are skipped. A seizure's type starts with sz."
        warnings.warn(message, IctalWarning, stacklevel=2)
    return EventFile(tuple(events), duration_s, start, is_about_seizures)


def _mark(cells: dict[str, str], text: str, place: str, shown: set[str]) -> Mark:
    onset_s, duration_s = _number(cells, "onset", shown), _number(cells, "duration", shown) or 0.0
    if onset_s is None:
        raise ValueError("the onset is missing")
    if duration_s < 0:
        raise ValueError(f"the duration {duration_s:g} is negative")
    channels = tuple(filter(None, map(str.strip, cells.get("channels", "").split(","))))
    return Mark(onset_s, duration_s, text, place, _number(cells, "confidence", shown), channels)


def _is_on(mark: Mark, channels: Collection[str]) -> bool:
    if not channels:
        return True
    own, named = ({name.casefold() for name in names} for names in (channels, mark.channels))
    if not named or (named & own and named - own):
        raise ValueError(
            "its channels are not one animal's. Detect with --channels for each, into a folder of its name"
        )
    return named <= own


def _number(cells: dict[str, str], column: str, shown: set[str]) -> float | None:
    if not (text := cells.get(column)):
        return None
    digits = text.lower().removeprefix("-")
    # The format prescribes points, so 1.234 needs no other number to vouch for it; 1,234 does.
    if len(possible_marks(digits)) == 2 and (shown or {"."}) != set(digits) & set(".,"):
        raise ValueError(
            f"{column} is {text!r}, which could have decimals or thousands. Write 1234 or 1.2340"
        )
    number = read_number(digits, "," if shown == {","} else ".")
    if number is None or not number < 1e12:
        raise ValueError(f"{column} is {text!r}. Write a number such as 1234.5")
    return -number if text.startswith("-") else number


def _start(cells: dict[str, str]) -> datetime | None:
    try:
        return datetime.fromisoformat(cells.get("datetime", ""))
    except ValueError:
        # No time in the file counts from it, and a spreadsheet rewrites it in its own way.
        return None
