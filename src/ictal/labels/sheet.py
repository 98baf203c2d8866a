"""A sheet of seizures as rows with named parts, before any recording is looked at."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, zip_longest
from pathlib import Path

from ictal.errors import LabelError
from ictal.events.event import Kind
from ictal.labels.clock_times import decimal_marks
from ictal.labels.marks import words
from ictal.labels.sheet_header import Header, holds_units, read_header
from ictal.labels.tables import Cell, Row, cell_text, read_table
from ictal.labels.workbooks import UNCALCULATED

MAX_COLUMNS = 1000

_NOTHING = re.compile(r"[-–—/]*|n/?a|nan|nat|null|none|nil|no|(no (sz|seizures?|events?)|seizure[ -]free)\.?")
_NO_SEIZURE = re.compile(
    r"no|false|none|normal|bckg|background|baseline|art[ei]facts?|noise|false (alarm|positive)|rejected"
    r"|(no|non|not)( an?)? ?(sz|seizures?|events?)|seizure free|(inter|pre|post) ?ictal"
)
_TIME_ROLES = ("start", "end", "duration")
# Title rows above a header are few, and each costs a look at all its cells.
_MAX_ROWS_ABOVE_HEADER = 100


@dataclass(frozen=True, slots=True)
class SheetRow:
    """A row below a header."""

    row: Row
    header: Header
    is_split: bool
    """Whether commas have cut the row into more cells than the header has."""

    def cell(self, role: str) -> Cell:
        """Return the cell with this role. It is empty text where it is missing, a dash or "n/a"."""
        cell = self.row.cell(self.header.index(role))
        return "" if isinstance(cell, str) and _NOTHING.fullmatch(cell.casefold()) else cell

    def text(self, role: str) -> str:
        """Return the cell with this role as one line of text."""
        return " ".join(cell_text(self.cell(role)).split())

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
    """A file's rows.

    Attributes
    ----------
    decimal_marks : str
        The marks that a number such as 1.234 may have been written with: one, or both.
    headless : tuple of Row
        The rows of worksheets without a header.
    """

    rows: tuple[SheetRow, ...]
    decimal_marks: str
    headless: tuple[Row, ...]


def read_sheet(path: Path) -> Sheet:
    """Read every worksheet that has a header, whatever is above it."""
    table = read_table(path)
    if any(len(row.cells) > MAX_COLUMNS for row in table.rows):
        raise LabelError(f"{path} has over {MAX_COLUMNS} columns. Delete those that hold no labels.")
    rows: list[SheetRow] = []
    headless: list[Row] = []
    for _, group in groupby(table.rows, key=lambda row: row.worksheet):
        worksheet = list(group)
        found = [
            SheetRow(row, header, table.delimiter == "," and any(row.cells[header.width :]))
            for row, header in _below_headers(path, worksheet)
        ]
        rows += found
        headless += [] if found else worksheet
    if not rows:
        raise LabelError(_explain_emptiness(path, table.rows))
    return Sheet(tuple(rows), _decimal_marks(rows, table.delimiter), tuple(headless))


def _below_headers(path: Path, rows: Sequence[Row]) -> Iterator[tuple[Row, Header]]:
    """Yield each row with the nearest header above it: a worksheet may hold several tables."""
    header: Header | None = None
    titles: Sequence[str] = ()
    for position, row in enumerate(rows):
        start = cell_text(row.cell(header.index("start"))) if header else ""
        if header and re.search(r"\d", start):
            yield row, header
            continue
        if header is None and position > _MAX_ROWS_ABOVE_HEADER:
            return
        candidates = [row.texts]
        if position and (header is None or holds_units(start)):
            # A header may take two rows: groups above the names, or units below them.
            above = titles if header else rows[position - 1].texts
            joined = [" ".join(pair).strip() for pair in zip_longest(above, row.texts, fillvalue="")]
            candidates.append(tuple(joined))
        for candidate in candidates:
            if not (found := read_header(candidate)).missing:
                header, titles = found, candidate
                _refuse_clashes(path, row, header)
                break
        else:
            if header:
                yield row, header


def _refuse_clashes(path: Path, row: Row, header: Header) -> None:
    if header.clashes:
        pairs = "; ".join(f"{first!r} and {second!r}" for first, second in header.clashes[:5])
        raise LabelError(
            f"{path}, {row.place}: these columns seem to hold the same thing: {pairs}. Keep one of each, "
            "and give each seizure a row."
        )


def _explain_emptiness(path: Path, rows: Sequence[Row]) -> str:
    if not rows:
        return f"{path} is empty."
    row = min(rows[:_MAX_ROWS_ABOVE_HEADER], key=lambda row: len(read_header(row.texts).missing))
    if not (missing := read_header(row.texts).missing):
        return f"{path} has no rows below its header."
    titles = ", ".join(repr(title[:40]) for title in row.texts[:20] if title)
    return (
        f"{path} has no column for {' or for '.join(missing)}; {row.place} has {titles}. Name the columns "
        "file, start, and end or duration, with times in seconds or as clock times."
    )


def _decimal_marks(rows: Sequence[SheetRow], delimiter: str | None) -> str:
    """Let the sheet's other numbers, such as 12,5, say how to read 1.234."""
    cells = [row.cell(role) for row in rows for role in _TIME_ROLES]
    readings = list(map(decimal_marks, cells))
    doubtful = [str(cell) for cell, marks in zip(cells, readings, strict=True) if len(marks) == 2]
    certain = {mark for marks in readings if len(marks) == 1 for mark in marks}
    if len(certain) == 1:
        return certain.pop()
    # Where commas separate the cells, numbers have decimal points.
    if not doubtful or (delimiter == "," and not certain and not any("," in text for text in doubtful)):
        return "."
    return ".,"
