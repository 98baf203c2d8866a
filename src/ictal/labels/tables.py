"""The cells of CSV, TSV and workbook files, and tables that are safe to open in a spreadsheet."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import partial
from itertools import chain
from pathlib import Path

from ictal.errors import LabelError
from ictal.labels import workbooks

MAX_FILE_BYTES = 20_000_000
MAX_ROWS = 200_000
MAX_CELLS = 5_000_000

Cell = str | float | time | date | datetime | timedelta

_DELIMITERS = "\t;,|"
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_DIALECT_SAMPLE = 4096
_FORMULA = re.compile(r"\s*(?![-+]?\d+(\.\d*)?([eE][-+]?\d+)?\Z)[=+\-@]")
_INVISIBLE = dict.fromkeys(map(ord, "\0\u200b\u200e\u200f\ufeff"))


@dataclass(frozen=True, slots=True)
class Row:
    """A row that is not empty. Text is trimmed; a workbook's numbers, dates and times keep their type."""

    number: int
    cells: tuple[Cell, ...]
    worksheet: str = ""

    @property
    def texts(self) -> tuple[str, ...]:
        return tuple(map(cell_text, self.cells))

    @property
    def place(self) -> str:
        """Where a person finds this row."""
        return f"sheet {self.worksheet!r}, row {self.number}" if self.worksheet else f"row {self.number}"

    def cell(self, column: int | None) -> Cell:
        """Return a cell, or empty text where the row has none."""
        return "" if column is None or column >= len(self.cells) else self.cells[column]


@dataclass(frozen=True, slots=True)
class Table:
    """A file's rows, worksheet after worksheet. A workbook has no `delimiter`."""

    rows: tuple[Row, ...]
    delimiter: str | None


def cell_text(cell: Cell) -> str:
    """Return a cell as a person would type it: the number 3 is "3", not "3.0"."""
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)


def read_text(path: Path, *, telling_bytes: int = MAX_FILE_BYTES) -> str:
    """Return the text of a file saved as UTF-8, UTF-16 or Windows-1252, as its first `telling_bytes` show."""
    return _decode(path, _read_bytes(path), telling_bytes)


def read_table(path: Path, *, header_first: bool = False) -> Table:
    """Read a text table or a workbook (XLSX, XLS, ODS), whatever its name ends in.

    Parameters
    ----------
    header_first : bool, default=False
        For formats whose first line is a header of plain words, which then shows the delimiter.
    """
    content = _read_bytes(path)
    if content.startswith(workbooks.SIGNATURES):
        worksheets = workbooks.read_worksheets(path, content, partial(_check_size, path))
        rows = (_rows(cells, name if len(worksheets) > 1 else "") for name, cells in worksheets.items())
        return Table(tuple(chain.from_iterable(rows)), None)
    text = _decode(path, content)
    delimiter = _header_delimiter(text) if header_first else _find_delimiter(text)
    # The empty line at the end stays empty unless a quote that is never closed swallows it.
    reader = csv.reader(io.StringIO(text + "\n\n"), delimiter=delimiter, skipinitialspace=True)
    records: list[list[str]] = []
    try:
        for record in reader:
            records.append(record)
            _check_size(path, len(records), len(record))
    except csv.Error as error:
        raise LabelError(f"{path}, row {len(records) + 1}: {error}. Look for an unclosed quote.") from None
    if records[-1]:
        raise LabelError(f"{path}, row {len(records)}: a quote is never closed. Close it or delete it.")
    return Table(tuple(_rows(records, "")), delimiter)


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]], *, delimiter: str) -> str:
    """Return a table as text. A cell that a spreadsheet would run as a formula gets a leading apostrophe."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\n")
    for row in (header, *rows):
        cells = ("" if cell is None else str(cell).replace("\r", " ") for cell in row)
        writer.writerow(f"'{cell}" if _FORMULA.match(cell) else cell for cell in cells)
    return text.getvalue()


def _read_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        content = file.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise LabelError(
            f"{path} is over {MAX_FILE_BYTES // 10**6} MB, the limit for labels. Is it the right file?"
        )
    return content


def _decode(path: Path, content: bytes, telling_bytes: int = MAX_FILE_BYTES) -> str:
    from chardet import detect

    encoding = detect(content, max_bytes=telling_bytes, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise LabelError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return io.TextIOWrapper(io.BytesIO(content), encoding, errors="replace").read().translate(_INVISIBLE)


def _find_delimiter(text: str) -> str:
    from clevercsv import Sniffer

    dialect = Sniffer().sniff(text[:_DIALECT_SAMPLE], delimiters=list(_DELIMITERS))
    return (dialect and dialect.delimiter) or ","


def _header_delimiter(text: str) -> str:
    return max(_DELIMITERS, key=text.lstrip().partition("\n")[0].count)


def _check_size(path: Path, n_rows: int, n_columns: int) -> None:
    if n_rows > MAX_ROWS or n_rows * n_columns > MAX_CELLS:
        raise LabelError(
            f"{path} has over {MAX_ROWS:,} rows or {MAX_CELLS:,} cells. Delete those that hold no labels."
        )


def _rows(records: Iterable[Sequence[object]], worksheet: str) -> Iterable[Row]:
    for number, record in enumerate(records, start=1):
        cells = tuple(map(_cell, record))
        if any(cell != "" for cell in cells):
            yield Row(number, cells, worksheet)


def _cell(value: object) -> Cell:
    if isinstance(value, str):
        text = unicodedata.normalize("NFC", value.translate(_INVISIBLE)).strip()
        return text[1:] if text.startswith("'") and _FORMULA.match(text[1:]) else text
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return float(value)
    if isinstance(value, time | date | timedelta):
        return value
    return str(getattr(value, "value", value))
