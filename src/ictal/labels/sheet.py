"""A sheet of seizures: its headers, under the many names that people give columns, and its rows."""

import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import chain, groupby, zip_longest
from pathlib import Path

from ictal.errors import IctalWarning, LabelError
from ictal.events.clock import DAY_S, seconds_of_day
from ictal.events.event import Kind
from ictal.labels.marks import words
from ictal.labels.tables import UNCALCULATED, Cell, Row, Table, cell_text
from ictal.labels.times import (
    UNITS_S,
    BadCellError,
    Notation,
    Stamp,
    certain_marks,
    decimal_marks,
    read_dates,
    read_stamp,
)
from ictal.recordings.recording import Recording

MAX_COLUMNS = 1000
MAX_LISTED = 5

_NAMES = {
    "file": "file filename filepath fname path recording record rec edf datei dateiname fichier archivo",
    "subject": "subject subj patient pt participant person case animal rat mouse patientid subjectid sujet",
    "channel": "channel channels ch chan electrode electrodes lead kanal canal",
    "start": "start starttime onset onsettime begin beginning started starts from tstart tmin "
    "beginn anfang von début debut inicio inizio",
    "end": "end endtime stop stoptime offset finish ended ends to until termination tend tstop tmax "
    "ende bis fin fine",
    "duration": "duration dur length dauer durée duree duración duracion durata",
    "date": "date datum fecha",
    "type": "type eventtype label grade stage score class classification category severity racine typ",
}
_ROLES = {word: role for role, names in _NAMES.items() for word in names.split()}
_COMBINED = {
    frozenset({"start", "date"}): "date",
    frozenset({"end", "date"}): "end_date",
    frozenset({"start", "channel"}): "onset_channel",
    frozenset({"start", "type"}): "type",
    frozenset({"file", "type"}): None,
}
_SEIZURE_WORDS = {"seizure", "seizures", "sz", "event", "ictal", "anfall", "crise"}
_EEG_WORDS = {"eeg", "electrographic", "electrical"}
_CLOCK_WORDS = {"clock", "wall", "local", "absolute", "tod", "uhrzeit"}
_ELAPSED_WORDS = {"elapsed", "relative", "rel"}
_FILLERS = {"time", "times", "timestamp", "datetime", "t", "of", "the", "in", "at", "and", "name", "id", "no"}
_FILLERS |= {"number", "nr", "code", "scale", "trial", "approx", "source", "data", "full"}
_FILLERS |= {"zeit", "heure", "de"}
_KNOWN = _SEIZURE_WORDS | _EEG_WORDS | _CLOCK_WORDS | _ELAPSED_WORDS | _FILLERS | {"clinical"} | set(UNITS_S)
_CLOCK_PHRASE = re.compile(r"\btime of day\b|\b(12|24)[ -]?h(ours?|rs?)?\b|\bam ?/ ?pm\b")
_ELAPSED_PHRASE = re.compile(
    r"\b(from|since|after|into|in|within|relative to)"
    r"( the| of| start| beginning| file| recording| record| edf)+\b"
)
_PATTERN = re.compile(r"\b[hmsdy]{1,4}([:/.\-][hmsdy]{1,4})+([.,][sf0]+)?\b|\b(hhmmss|hms)\b")
_MAX_LENGTH = 80
_NOTHING = re.compile(r"[-–—/]*|n/?a|nan|nat|null|none|nil|no|(no (sz|seizures?|events?)|seizure[ -]free)\.?")
_NO_SEIZURE = re.compile(
    r"no|false|none|normal|bckg|background|baseline|art[ei]facts?|noise|false (alarm|positive)|rejected"
    r"|(no|non|not)( an?)? ?(sz|seizures?|events?)|seizure free|(inter|pre|post) ?ictal"
)
_TIME_ROLES = ("start", "end", "duration")
# Title rows above a header are few, and each costs a look at all its cells.
_MAX_ROWS_ABOVE_HEADER = 100


@dataclass(frozen=True, slots=True)
class Column:
    """A column that holds something known. Of two with one role, the higher `rank` is meant."""

    index: int
    title: str
    role: str
    notation: Notation
    states_unit: bool
    rank: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Header:
    """A header row's columns by role. `clashes` names those between which there is nothing to choose."""

    columns: dict[str, Column]
    type_columns: tuple[int, ...]
    clashes: tuple[tuple[str, str], ...]
    width: int

    def missing(self, owner: str) -> list[str]:
        """Return the columns that this header lacks. `owner` is the role that says whose a row is."""
        needs = {f"the {owner}": {owner}, "the start": {"start"}, "the end or duration": {"end", "duration"}}
        return [name for name, roles in needs.items() if not roles & self.columns.keys()]

    def index(self, role: str) -> int | None:
        """Return the position of the column with this role."""
        return self.columns[role].index if role in self.columns else None


@dataclass(slots=True, eq=False)
class SheetRow:
    """A row below a header. The fields after `header` are filled in when it is matched with a recording."""

    row: Row
    header: Header
    problem: str = ""
    path: Path | None = None
    subject: str = ""
    channel: str = ""
    own_channels: tuple[str, ...] | None = None
    is_clock_time: bool = False

    def cell(self, role: str) -> Cell:
        """Return the cell with this role. It is empty text where it is missing, a dash or "n/a"."""
        cell = self.row.cell(self.header.index(role))
        return "" if isinstance(cell, str) and _NOTHING.fullmatch(cell.casefold()) else cell

    def text(self, role: str) -> str:
        """Return the cell with this role as one line of text."""
        return " ".join(cell_text(self.cell(role)).split())

    def stamp(self, role: str, recording: Recording, decimal_mark: str = ".") -> Stamp | None:
        """Read the start, the end or the duration, if the row has it."""
        if (cell := self.cell(role)) == "":
            return None
        notation = self.header.columns[role].notation
        try:
            return read_stamp(cell, notation, decimal_mark=decimal_mark, year=_year(recording))
        except BadCellError as error:
            raise BadCellError(f"the {role} {error}") from None

    def offsets_s(self, stamp: Stamp, date_role: str, recording: Recording) -> dict[date, float]:
        """Return the seconds from a dated recording's start to a time of day, for each day that it may be."""
        cell, start = self.cell(date_role), recording.start
        dates = stamp.dates or (() if cell == "" else read_dates(cell, year=_year(recording)))
        if start is None or stamp.clock_s is None:
            return {}
        return {
            day: (day - start.date()).days * DAY_S + stamp.clock_s - seconds_of_day(start) for day in dates
        }

    @property
    def is_uncalculated(self) -> bool:
        """Whether a cell that matters holds a formula without a result."""
        used = [*(column.index for column in self.header.columns.values()), *self.header.type_columns]
        return any(self.row.cell(index) == UNCALCULATED for index in used)

    @property
    def has_times(self) -> bool:
        # A formula for the duration gives 0 on a row without times.
        return bool(self.text("start") or self.text("end") or self.text("duration").strip("0:.,"))

    @property
    def label(self) -> str:
        """The type or grade, as typed."""
        return " / ".join(self._types())

    @property
    def kind(self) -> Kind | None:
        """None where the row's type says that it is no seizure."""
        verdict = cell_text(self.row.cell(self.header.index("verdict")))
        sentences = [" ".join(words(text)) for text in (*self._types(), verdict)]
        if any(sentence.split()[:1] in (["ignore"], ["ignored"]) for sentence in sentences):
            return "ignore"
        return None if any(map(_NO_SEIZURE.fullmatch, sentences[:1] + sentences[-1:])) else "seizure"

    def _types(self) -> list[str]:
        texts = (cell_text(self.row.cell(index)) for index in self.header.type_columns)
        return [text for text in texts if text.casefold() not in ("", "-", "n/a")]


@dataclass(frozen=True, slots=True)
class Sheet:
    """The rows of a file or a DataFrame. `headless` are those of worksheets without a header."""

    name: str
    rows: list[SheetRow]
    headless: list[Row]
    delimiter: str | None

    def warn(self, rows: Sequence[SheetRow], text: str) -> None:
        """Warn once about some rows, if there are any."""
        if rows:
            more = f" and {len(rows) - MAX_LISTED} more" if len(rows) > MAX_LISTED else ""
            places = ", ".join(row.row.place for row in rows[:MAX_LISTED])
            warnings.warn(f"{self.name}, {places}{more}: {text}", IctalWarning, stacklevel=2)

    def decimal_marks(self) -> str:
        """Return the marks that 1.234 may be written with, going by the other numbers, such as 12,5."""
        cells = [row.cell(role) for row in self.rows for role in _TIME_ROLES]
        if len(certain := certain_marks(cells)) == 1:
            return certain.pop()
        doubtful = "".join(str(cell) for cell in cells if len(decimal_marks(cell)) == 2)
        # Where commas separate the cells, numbers have decimal points.
        return (
            "." if not doubtful or (self.delimiter == "," and not certain and "," not in doubtful) else ".,"
        )


def read_sheet(name: str, table: Table) -> Sheet:
    """Read every worksheet that has a header, whatever is above it. Messages call the table `name`."""
    if any(len(row.cells) > MAX_COLUMNS for row in table.rows):
        raise LabelError(f"{name} has over {MAX_COLUMNS} columns. Delete those that hold no labels.")
    worksheets = [list(rows) for _, rows in groupby(table.rows, key=lambda row: row.worksheet)]
    # Beside a table that names files, one of subjects and times holds something else, such as treatments.
    for owner in ("file", "subject"):
        found = [list(_below_headers(name, rows, owner)) for rows in worksheets]
        if any(found):
            headless = [row for rows, own in zip(worksheets, found, strict=True) if not own for row in rows]
            return Sheet(name, list(chain.from_iterable(found)), headless, table.delimiter)
    raise LabelError(_explain_emptiness(name, table.rows))


def _year(recording: Recording) -> int:
    return recording.start.year if recording.start else 2000


def _below_headers(name: str, rows: Sequence[Row], owner: str) -> Iterator[SheetRow]:
    """Yield each row with the nearest header above it: a worksheet may hold several tables."""
    header: Header | None = None
    titles: Sequence[str] = ()
    for position, row in enumerate(rows):
        start = cell_text(row.cell(header.index("start"))) if header else ""
        if header and re.search(r"\d", start):
            yield SheetRow(row, header)
            continue
        if header is None and position > _MAX_ROWS_ABOVE_HEADER:
            return
        candidates = [row.texts]
        if position and (header is None or _holds_units(start)):
            # A header may take two rows: groups above the names, or units below them.
            above = titles if header else rows[position - 1].texts
            joined = [" ".join(pair).strip() for pair in zip_longest(above, row.texts, fillvalue="")]
            candidates.append(tuple(joined))
        for candidate in candidates:
            if not (found := _read_header(candidate)).missing(owner):
                header, titles = found, candidate
                _refuse_clashes(name, row, header)
                break
        else:
            if header:
                yield SheetRow(row, header)


def _refuse_clashes(name: str, row: Row, header: Header) -> None:
    if header.clashes:
        pairs = "; ".join(f"{first!r} and {second!r}" for first, second in header.clashes[:5])
        raise LabelError(
            f"{name}, {row.place}: these columns seem to hold the same thing: {pairs}. Keep one of each, "
            "and give each seizure a row."
        )


def _explain_emptiness(name: str, rows: Sequence[Row]) -> str:
    if not rows:
        return f"{name} is empty."
    row = min(rows[:_MAX_ROWS_ABOVE_HEADER], key=lambda row: len(_read_header(row.texts).missing("file")))
    if not (missing := _read_header(row.texts).missing("file")):
        return f"{name} has no rows below its header."
    titles = ", ".join(repr(title[:40]) for title in row.texts[:20] if title)
    return (
        f"{name} has no column for {' or for '.join(missing)}; {row.place} has {titles}. Name the columns "
        "file, start, and end or duration, with times in seconds or as clock times."
    )


def _read_header(titles: Sequence[str]) -> Header:
    """Take a row as a header. It is one if nothing is `missing`."""
    found = [column for index, title in enumerate(titles) if (column := _read_title(index, title))]
    columns: dict[str, Column] = {}
    clashes = []
    for column in sorted(found, key=lambda column: column.rank, reverse=True):
        best = columns.setdefault(column.role, column)
        if best is not column and best.rank == column.rank and column.role not in ("type", "onset_channel"):
            clashes.append((best.title, column.title))
    # "Start date" alone, without "Start time", holds both.
    for role, date_role in (("start", "date"), ("end", "end_date")):
        dated = columns.get(date_role)
        if role not in columns and dated and role in map(_ROLES.get, words(dated.title)):
            columns[role] = replace(columns.pop(date_role), role=role)
    _share_units(columns)
    types = tuple(column.index for column in found if column.role == "type")
    return Header(columns, types, tuple(clashes), len(titles))


def _holds_units(cell_text: str) -> bool:
    """Tell whether a cell holds only a unit or a pattern, as in a second header row."""
    text = _PATTERN.sub("s", cell_text[:_MAX_LENGTH].casefold())
    return bool(words(text)) and not re.search(r"\d", text) and set(words(text)) <= UNITS_S.keys()


def _read_title(index: int, title: str) -> Column | None:
    if len(title) > _MAX_LENGTH:
        return None
    lower = title.casefold()
    pattern = " ".join(match[0] for match in _PATTERN.finditer(lower))
    text = " ".join(
        re.sub(r"(?<=[a-z])(?=[A-Z][a-z]|ID)|(?<=[A-Z])(?=[A-Z][a-z]{2})|_", " ", title).casefold().split()
    )
    text, n_clock = _CLOCK_PHRASE.subn(" ", _PATTERN.sub(" ", text))
    text, n_elapsed = _ELAPSED_PHRASE.subn(" ", text)
    found = set(words(text))
    role = _role(found)
    if role is None:
        return None
    units_s = {UNITS_S[word] for word in found & UNITS_S.keys()}
    two_parts = (
        "mm:ss" if re.match(r"m+:s", pattern) else "hh:mm" if re.fullmatch(r"h+:m+", pattern) else None
    )
    is_elapsed, is_clock = n_elapsed or found & _ELAPSED_WORDS, n_clock or found & _CLOCK_WORDS
    times = "elapsed" if is_elapsed else "clock" if is_clock else None
    # Under a header that promises 22:10, the number 22.10 is not seconds.
    unit_s = min(units_s) if len(units_s) == 1 else None if units_s or pattern or times == "clock" else 1.0
    rank = (
        bool(found & _ROLES.keys()),
        "clinical" not in found,
        bool(found & (_SEIZURE_WORDS | _EEG_WORDS)),
        bool(units_s),
        *_identifier_rank(role, found),
    )
    return Column(index, title, role, Notation(unit_s, two_parts, times), bool(units_s), rank)


def _role(found: set[str]) -> str | None:
    """Return a title's role. One unknown word rules it out: "start (samples)" must not pass for seconds."""
    if not found or found - _KNOWN - _ROLES.keys():
        return None
    roles = frozenset(_ROLES[word] for word in found & _ROLES.keys())
    if roles == {"date"} and "time" in found:
        return "start"
    if len(roles) == 1:
        return next(iter(roles))
    if roles:
        return _COMBINED.get(roles)
    if found & {"time", "timestamp", "datetime", "uhrzeit"}:
        return "start"
    if found <= {"eeg", "name"}:
        return "file"
    return "type" if found == {"event"} else "verdict" if found == {"seizure"} else None


def _identifier_rank(role: str, found: set[str]) -> tuple[int, ...]:
    """Prefer a path to a file's name, that to a recording's number, and a subject's code to their name."""
    if role == "file":
        return bool(found & {"path", "filepath"}), bool(found & {"file", "filename", "edf"}), "name" in found
    return "name" not in found, "id" in found


def _share_units(columns: dict[str, Column]) -> None:
    """Give "End" the unit of "Start (ms)". A bare duration beside them could be in either unit."""
    timed = [columns[role] for role in ("start", "end", "duration") if role in columns]
    stated = {column.notation.unit_s for column in timed if column.states_unit and column.role != "duration"}
    if stated - {1.0}:
        for column in timed:
            if not column.states_unit:
                unit_s = None if column.role == "duration" else next(iter(stated))
                columns[column.role] = replace(column, notation=replace(column.notation, unit_s=unit_s))
