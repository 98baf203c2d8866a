"""Event files: SzCORE's `_events.tsv`, and the BIDS files that it specialises."""

import math
import re
import warnings
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TypedDict, Unpack

from ictal.errors import IctalWarning, LabelError
from ictal.events.event import Event
from ictal.labels.columns import Choices, read_choices, title_role
from ictal.labels.marks import MIN_SEIZURE_S, Mark, MarkList, count_values, pair_marks, speaks_of_seizures
from ictal.labels.names import subject_key
from ictal.labels.public_sets import READERS
from ictal.labels.tables import format_table, read_table
from ictal.labels.times import certain_marks, decimal_marks, read_vouched_number
from ictal.labels.vocabulary import BLANK, Term, Vocabulary

COLUMNS = ("onset", "duration", "eventType", "confidence", "channels", "dateTime", "recordingDuration")
MISSING = "n/a"
BACKGROUND = "bckg"
_NUMERIC = ("onset", "duration", "confidence", "recordingduration")
_EMPTY = ("", MISSING, "nan", "na")
_ROLES = {
    "onset": "start",
    "duration": "duration",
    "channels": "channel",
    "confidence": "confidence",
    "recordingduration": "recording's length",
    "datetime": "recording's start",
}
_CHOSEN_NAMES = {
    "start": "onset",
    "duration": "duration",
    "channel": "channels",
    "type": "chosen type",
    "seizure": "seizure",
}
_NOT_TYPES = {*_ROLES, "sample"}
_MEASURES = {"channel", "lateralization", "localization", "vigilance"}
_MAX_TITLE_ROWS = 20


class Wording(TypedDict, total=False):
    """The user's own words for seizures and for columns. `ictal.read_study` explains both."""

    seizure_types: str | Iterable[str] | None
    columns: str | Mapping[str, str] | None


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


def read_event_file(path: Path, *, channels: Collection[str] = (), **options: Unpack[Wording]) -> EventFile:
    """Read one recording's event file on its own. A LabelError names bad rows and unknown types.

    `channels` picks one animal's events from a file that holds those of several.
    """
    vocabulary = Vocabulary(options.get("seizure_types"))
    if reader := next(
        (own for ending, own in READERS.items() if path.name.casefold().endswith(ending)), None
    ):
        found = reader(path, vocabulary)
    else:
        found = read_event_marks(path, vocabulary, read_choices(options.get("columns")), channels)
    values = count_values(found.marks, has_notes=found.has_notes)
    if unknown := [one.value for one in values if one.meaning == "unknown"]:
        vocabulary.settle(unknown, str(path), is_whole_study=False)
    events = pair_marks(found.marks, found.duration_s or math.inf)
    return EventFile(tuple(events), found.duration_s, found.start, found.is_label)


def read_event_marks(
    path: Path, vocabulary: Vocabulary, choices: Choices, channels: Collection[str] = ()
) -> MarkList:
    """Read the rows of an SzCORE or BIDS event file, even one that a spreadsheet saved."""
    table = read_table(
        path, header_word="|".join(["onset", *(re.escape(title) for title, _ in choices.values())])
    )
    for at, header in enumerate(table.rows[:_MAX_TITLE_ROWS]):
        names = _name_columns(header.texts, choices)
        if {"onset", "duration"} <= set(names):
            rows = table.rows[at + 1 :]
            break
    else:
        raise LabelError(
            f"{path} must start with the tab-separated columns onset, duration and eventType. "
            "Name other columns with --columns start=A,duration=B,type=C (columns= in Python)."
        )
    named = [
        {name: text for name, text in zip(names, row.texts, strict=False) if text.casefold() not in _EMPTY}
        for row in rows
    ]
    type_columns = _type_columns(names, named, vocabulary)
    # A workbook's numbers arrive with points, however it shows them.
    numbers = (cells.get(column, "") for cells in named for column in _NUMERIC)
    shown = certain_marks(numbers) if table.delimiter else {"."}
    n_needed = max(map(names.index, ["onset", *list(type_columns)[:1]])) + 1
    marks, problems, duration_s, start = [], [], None, None
    for row, cells in zip(rows, named, strict=True):
        text, term = _read_type(cells, type_columns, vocabulary)
        try:
            if len(row.cells) < n_needed:
                raise ValueError("it has too few columns. Separate them with tabs")
            if table.delimiter == "," and any(row.cells[len(names) :]):
                raise ValueError("it has more cells than the header. Separate them with tabs")
            duration_s = _number(cells, "recordingduration", shown) or duration_s
            start = start or _start(cells)
        except ValueError as error:
            problems.append(f"{row.place}: {error}.")
            continue
        mark = Mark(0.0, 0.0, text, term, f"{path}, {row.place}")
        try:
            mark = _place(mark, cells, shown, is_szcore="eventtype" in names)
            marks += [mark] if term.meaning not in ("seizure", "doubt") or _is_on(mark, channels) else []
        except ValueError as error:
            # The times of a stimulus or a note don't matter.
            if term.meaning in ("seizure", "doubt"):
                problems.append(f"{row.place}: {error}.")
            marks.append(mark)
    if problems:
        raise LabelError(f"{path}, " + " ".join(problems))
    if rows and not type_columns:
        message = f"{path} has no column that says what its rows are, so each is taken as a seizure."
        warnings.warn(message, IctalWarning, stacklevel=2)
    # SzCORE's files are about seizures alone, so one without any says that there was none.
    is_szcore = "eventtype" in names
    is_label = is_szcore or not rows or speaks_of_seizures(marks)
    roles = {**_ROLES, **dict.fromkeys(type_columns, "type")}
    columns = tuple(
        (title, roles.get(name, "other")) for title, name in zip(header.texts, names, strict=True)
    )
    return MarkList(path.name, marks, is_label, not is_szcore, columns, duration_s, start)


def _name_columns(titles: Sequence[str], choices: Choices) -> list[str]:
    """Return the titles in lower case, with the format's own name for those that the user has named."""
    chosen = [choices.get(subject_key(title), ("", ""))[1] for title in titles]
    own = [_CHOSEN_NAMES.get(role) for role in chosen]
    plain = [
        re.sub(r" ?[(\[](s|sec|seconds)[)\]]$", "", title.casefold()).replace(" ", "_") for title in titles
    ]
    return [name or ("" if other in own else other) for name, other in zip(own, plain, strict=True)]


def _type_columns(
    names: Sequence[str], rows: Sequence[dict[str, str]], vocabulary: Vocabulary
) -> dict[str, str]:
    """Return the columns that say what rows are, best first, each with the role by which to read it."""
    values = {
        name: {row[name] for row in rows if name in row} for name in names if name and name not in _NOT_TYPES
    }
    standard = [name for name in (_CHOSEN_NAMES["type"], "eventtype", "trial_type") if name in values]
    if standard and all(standard[0] in row for row in rows):
        found = standard[:1]
    else:
        # BIDS lets a data set invent its own columns.
        others = [name for name in values if name not in standard and values[name]]
        titled = [name for name in others if title_role(name) in ("type", "seizure", "grade", "description")]
        telling = [name for name in others if any(vocabulary.read(value).names for value in values[name])]
        found = [*standard, *titled, *telling] or [name for name in others if name not in _MEASURES][:1]
    is_binary = {name for name in found if values[name] <= {"0", "1"} and name not in ("value", "trial_type")}
    roles = {name: title_role(name) for name in found}
    return {
        name: "verdict" if role == "seizure" or name in is_binary else "grade" if role == "grade" else "event"
        for name, role in roles.items()
    }


def _read_type(
    cells: dict[str, str], type_columns: dict[str, str], vocabulary: Vocabulary
) -> tuple[str, Term]:
    for name, role in type_columns.items():
        if text := cells.get(name):
            return text, vocabulary.read_cell(text, role)
    return BLANK, vocabulary.read(BLANK) if type_columns else Term("seizure")


def _place(mark: Mark, cells: dict[str, str], shown: set[str], *, is_szcore: bool) -> Mark:
    onset_s, duration_s = _number(cells, "onset", shown), _number(cells, "duration", shown) or 0.0
    if onset_s is None:
        raise ValueError("the onset is missing")
    if duration_s < 0:
        raise ValueError(f"the duration {duration_s:g} is negative")
    # BrainVision gives every marker the length of one sample.
    if duration_s < MIN_SEIZURE_S and not is_szcore:
        duration_s = 0.0
    channels = tuple(filter(None, map(str.strip, cells.get("channels", "").split(","))))
    return Mark(
        onset_s, duration_s, mark.text, mark.term, mark.place, _number(cells, "confidence", shown), channels
    )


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
    # The format prescribes points, so 1.234 needs no other number to vouch for it; 1,234 does.
    if (number := read_vouched_number(text, shown or {"."})) is not None:
        return number
    if len(decimal_marks(text)) == 2:
        raise ValueError(
            f"{column} is {text!r}, which could have decimals or thousands. Write 1234 or 1.2340"
        )
    raise ValueError(f"{column} is {text[:60]!r}. Write a number such as 1234.5")


def _start(cells: dict[str, str]) -> datetime | None:
    try:
        return datetime.fromisoformat(cells.get("datetime", ""))
    except ValueError:
        # No time in the file counts from it, and a spreadsheet rewrites it in its own way.
        return None
