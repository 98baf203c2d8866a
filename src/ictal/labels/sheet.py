"""A sheet of seizures as rows with named parts, before any recording is looked at."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import chain, groupby, zip_longest
from pathlib import Path

from ictal.errors import IctalWarning, LabelError
from ictal.events.clock import DAY_S, seconds_of_day
from ictal.labels.columns import Choices, Header, holds_units, read_headers
from ictal.labels.meanings import NO_SEIZURE, RowMeaning, RowReader
from ictal.labels.names import subject_key
from ictal.labels.tables import UNCALCULATED, Cell, Row, Table, cell_text
from ictal.labels.times import BadCellError, Stamp, certain_marks, decimal_marks, read_dates, read_stamp
from ictal.labels.vocabulary import Vocabulary, quote
from ictal.recordings.recording import Recording

MAX_COLUMNS = 1000
MAX_LISTED = 5

_NOTHING = re.compile(r"[-–—/]*|n/?a|nan|nat|null|none|nil|no|(no (sz|seizures?|events?)|seizure[ -]free)\.?")
_TIME_ROLES = ("start", "end", "duration")
# Title rows above a header are few, and each costs a look at all its cells.
_MAX_ROWS_ABOVE_HEADER = 100
# The tables that a sheet may hold, each as the roles of which its header needs one. A later kind counts
# only without an earlier one: beside a table that names files, one of subjects and times may list treatments.
_START, _LENGTH, _TYPE = ("start",), ("end", "duration"), ("type", "description")
_LAYOUTS = (
    (("file",), _START, _LENGTH),
    (("file",), _START, _TYPE),
    (("subject",), _START, _LENGTH),
    (("subject",), _START, _TYPE),
    (_START, _LENGTH),
    (_START, _TYPE),
)


@dataclass(slots=True, eq=False)
class SheetRow:
    """A row below a header. `path` and the fields after it are filled in when it is matched with a recording.

    `is_mark` is for a row of a log, in which a seizure's onset and its end have a row each.
    """

    row: Row
    header: Header
    has_times: bool = False
    meaning: RowMeaning = NO_SEIZURE
    is_mark: bool = False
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
        if UNCALCULATED not in self.row.cells:
            return False
        used = [*self.header.columns.values(), *self.header.meaning_columns]
        return any(
            self.row.cell(one.index) == UNCALCULATED
            for one in used
            if one.role not in ("note", "description", "other")
        )


@dataclass(frozen=True, slots=True)
class Sheet:
    """The rows of a file or a DataFrame.

    `headless` are the rows of worksheets without a header. `columns` has each title, and what it is read as.
    """

    name: str
    rows: list[SheetRow]
    headless: list[Row]
    delimiter: str | None
    columns: tuple[tuple[str, str], ...]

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


def read_sheet(name: str, table: Table, vocabulary: Vocabulary, choices: Choices) -> Sheet:
    """Read every worksheet that has a header, whatever is above it. Messages call the table `name`."""
    if any(len(row.cells) > MAX_COLUMNS for row in table.rows):
        raise LabelError(f"{name} has over {MAX_COLUMNS} columns. Delete those that hold no labels.")
    worksheets = [list(rows) for _, rows in groupby(table.rows, key=lambda row: row.worksheet)]
    for layout in _LAYOUTS:
        found = [list(_below_headers(name, rows, layout, choices)) for rows in worksheets]
        if rows := list(chain.from_iterable(found)):
            columns = _read_meanings(rows, vocabulary)
            if _LENGTH not in layout and not any(row.is_mark for row in rows):
                continue
            titles = {subject_key(title) for title, _ in columns}
            if absent := [title for key, (title, _) in choices.items() if key not in titles]:
                raise LabelError(
                    f"{name} has no column {quote(absent)}. It has {quote([one for one, _ in columns])}."
                )
            headless = [row for all_, own in zip(worksheets, found, strict=True) if not own for row in all_]
            return Sheet(name, rows, headless, table.delimiter, columns)
    raise LabelError(_explain_emptiness(name, table.rows, choices))


def _read_meanings(rows: Sequence[SheetRow], vocabulary: Vocabulary) -> tuple[tuple[str, str], ...]:
    """Give each row its meaning. Return each column's title, and what it is read as."""
    tables = defaultdict(list)
    for row in rows:
        tables[row.header].append(row)
    columns: dict[str, str] = {}
    for header, own in tables.items():
        timed = [row.row for row in own if row.has_times]
        reader = RowReader(header, [row.row for row in own], timed, vocabulary)
        for row in own:
            row.meaning, row.is_mark = (
                reader.read(row.row, has_times=row.has_times),
                reader.is_log and row.has_times,
            )
        roles = {column.index: role for role, column in header.columns.items()} | reader.roles
        for index, title in enumerate(header.titles):
            if title and columns.get(title, "other") == "other":
                columns[title] = roles.get(index, "other")
    return tuple(columns.items())


def _year(recording: Recording) -> int:
    return recording.start.year if recording.start else 2000


def _below_headers(
    name: str, rows: Sequence[Row], layout: Sequence[Sequence[str]], choices: Choices
) -> Iterator[SheetRow]:
    """Yield each row with the nearest header above it: a worksheet may hold several tables."""
    headers: list[Header] = []
    for position, row in enumerate(rows):
        start = cell_text(row.cell(headers[0].index("start"))) if headers else ""
        if headers and re.search(r"\d", start):
            yield from _seizures_in(row, headers)
            continue
        if not headers and position > _MAX_ROWS_ABOVE_HEADER:
            return
        candidates = [row.texts]
        if position and (holds_units(start) if headers else layout is _LAYOUTS[0]):
            # A header may take two rows: groups above the names, or units below them.
            above = headers[0].titles if headers else rows[position - 1].texts
            candidates.append(
                tuple(" ".join(pair).strip() for pair in zip_longest(above, row.texts, fillvalue=""))
            )
        for candidate in candidates:
            found = read_headers(candidate, choices)
            if all(found[0].has(*roles) for roles in layout):
                headers = found
                _refuse_clashes(name, row, headers[0])
                break
        else:
            yield from _seizures_in(row, headers) if headers else ()


def _seizures_in(row: Row, headers: Sequence[Header]) -> list[SheetRow]:
    """Return a row once or, in a wide sheet, once for each seizure that it has."""
    parts = [SheetRow(row, header) for header in headers]
    for part in parts:
        # A formula for the duration gives 0 on a row without times.
        part.has_times = bool(part.text("start") or part.text("end") or part.text("duration").strip("0:.,"))
    if len(parts) == 1:
        return parts
    timed = [part for part in parts if part.has_times or part.is_uncalculated]
    count = parts[0].text("seizure")[:9]
    if count.isdecimal() and int(count) != len(timed):
        parts[0].problem = f"it counts {count} seizures, but has times for {len(timed)}. Correct one"
        return parts[:1]
    return timed or parts[:1]


def _refuse_clashes(name: str, row: Row, header: Header) -> None:
    if header.clashes:
        pairs = "; ".join(f"{first!r} and {second!r}" for first, second in header.clashes[:5])
        raise LabelError(
            f"{name}, {row.place}: these columns seem to hold the same thing: {pairs}. Keep one of each, "
            "or say which is meant with --columns ROLE=TITLE (columns= in Python)."
        )


def _explain_emptiness(name: str, rows: Sequence[Row], choices: Choices) -> str:
    if not rows:
        return f"{name} is empty."
    needs = dict(zip(("the file", "the start", "the end or duration"), _LAYOUTS[0], strict=True))

    def missing(row: Row) -> list[str]:
        header = read_headers(row.texts, choices)[0]
        return [what for what, roles in needs.items() if not header.has(*roles)]

    row = min(rows[:_MAX_ROWS_ABOVE_HEADER], key=lambda row: (len(missing(row)), -sum(map(bool, row.texts))))
    if not missing(row):
        return f"{name} has no rows below its header."
    return (
        f"{name} has no column for {' or for '.join(missing(row))}; {row.place} has "
        f"{quote(list(filter(None, row.texts)))}. Say which is which with --columns file=A,start=B,end=C "
        "(columns= in Python), or name the columns file, start, and end or duration."
    )
