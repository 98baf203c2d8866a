"""Reading the cells of text tables, workbooks and DataFrames, and writing tables for spreadsheets."""

import csv
import fnmatch
import io
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import reduce
from itertools import chain
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ictal.errors import LabelError

if TYPE_CHECKING:
    import pandas as pd

MAX_FILE_BYTES = 20_000_000
MAX_ROWS = 200_000
MAX_CELLS = 5_000_000
MAX_UNPACKED_BYTES = 100_000_000
UNCALCULATED = "#UNCALCULATED"
"""Stands in a cell whose formula a script wrote, and no spreadsheet program has worked out since."""

Cell = str | float | time | date | datetime | timedelta

_DELIMITERS = "\t;,|"
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_DIALECT_SAMPLE = 4096
_FORMULA = re.compile(r"\s*(?![-+]?\d+(\.\d*)?([eE][-+]?\d+)?\Z)[=+\-@]")
_INVISIBLE = dict.fromkeys(map(ord, "\0\u200b\u200e\u200f\ufeff"))
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# zipfile has no one error for a damaged archive.
_ARCHIVE_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)
_XLSX_SHEETS = "xl/worksheets/*.xml"
_FILLED_CELL = re.compile(rb'c r="([A-Za-z]{1,9})(\d{1,12})"[^<>/]{0,200}>')
_XLSX_FORMULA = re.compile(
    rb"<(?P<prefix>\w{1,9}:|)c(?P<attributes>\s[^<>]{0,200}|)>\s*"
    rb"<(?P=prefix)f\b[^<>]{0,200}(?:/>|>[^<]*</(?P=prefix)f>)\s*"
    rb"(?P<stored><(?P=prefix)v\s*/>|<(?P=prefix)v>(?P<zero>0?)</(?P=prefix)v>)?\s*</(?P=prefix)c>"
)
_ODS_FORMULA = re.compile(rb'(<table:table-cell(?![^<>]*value-type=)(?=[^<>]*table:formula=")[^<>]*)/>')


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
        row = "the header" if self.number < 0 else f"row {self.number}"
        return f"sheet {self.worksheet!r}, {row}" if self.worksheet else row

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


def read_table(path: Path, *, header_word: str | None = None) -> Table:
    """Read a text table or a workbook (XLSX, XLS, ODS), whatever its name ends in.

    `header_word` is a pattern for a word in a format's header, whose line then shows the delimiter.
    """
    content = _read_bytes(path)
    if content.startswith(_WORKBOOK_SIGNATURES):
        worksheets = _read_worksheets(path, content)
        rows = (_rows(cells, name if len(worksheets) > 1 else "") for name, cells in worksheets.items())
        return Table(tuple(chain.from_iterable(rows)), None)
    text = _decode(path, content)
    delimiter = _find_delimiter(text, header_word)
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


def read_frame(frame: pd.DataFrame) -> Table:
    """Return a DataFrame's column names and rows. The rows are numbered from 0, as by `iloc`."""
    frame = frame.reset_index(allow_duplicates=True) if any(frame.index.names) else frame
    _check_size("The DataFrame", *frame.shape)
    # A workbook's timedelta may stand for a time of day, but one in a frame is always a span.
    records = (
        [f"{cell.total_seconds():.6f} s" if isinstance(cell, timedelta) else cell for cell in record]
        for record in frame.astype(object).where(frame.notna(), "").to_numpy().tolist()
    )
    return Table(tuple(_rows([list(frame.columns), *records], "", first=-1)), None)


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


def _find_delimiter(text: str, header_word: str | None) -> str:
    if header_word:
        lines = (
            line for line in text[:_DIALECT_SAMPLE].split("\n") if re.search(header_word, line, re.IGNORECASE)
        )
        header = next((line for line in lines if not set(_DELIMITERS).isdisjoint(line)), "")
        return max(_DELIMITERS, key=header.count)
    from clevercsv import Sniffer

    dialect = Sniffer().sniff(text[:_DIALECT_SAMPLE], delimiters=list(_DELIMITERS))
    return (dialect and dialect.delimiter) or ","


def _check_size(path: Path | str, n_rows: int, n_columns: int) -> None:
    if n_rows > MAX_ROWS or n_rows * n_columns > MAX_CELLS:
        raise LabelError(
            f"{path} has over {MAX_ROWS:,} rows or {MAX_CELLS:,} cells. Delete those that hold no labels."
        )


def _rows(records: Iterable[Sequence[object]], worksheet: str, first: int = 1) -> Iterable[Row]:
    for number, record in enumerate(records, start=first):
        cells = tuple(map(_cell, record))
        if any(cell != "" for cell in cells):
            yield Row(number, cells, worksheet)


def _cell(value: object) -> Cell:
    if isinstance(value, str):
        text = unicodedata.normalize("NFC", value.translate(_INVISIBLE)).strip()
        return text[1:] if text.startswith("'") and _FORMULA.match(text[1:]) else text
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float | Real):
        return float(value)
    if isinstance(value, time | date | timedelta):
        return value
    return (
        ",".join(map(str, value)) if isinstance(value, list | tuple) else str(getattr(value, "value", value))
    )


def _read_worksheets(path: Path, content: bytes) -> dict[str, list[list[Any]]]:
    """Return each visible worksheet's rows."""
    import python_calamine as calamine

    worksheets: dict[str, list[list[Any]]] = {}
    try:
        if content.startswith(b"PK"):
            content = _prepare_archive(path, content)
        workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        for listed in workbook.sheets_metadata:
            if (listed.typ, listed.visible) != (
                calamine.SheetTypeEnum.WorkSheet,
                calamine.SheetVisibleEnum.Visible,
            ):
                continue
            try:
                sheet = workbook.get_sheet_by_name(listed.name, load_merged_cells=True)
                merged = sheet.merged_cell_ranges
            except calamine.MergedCellsNotSupported:
                sheet, merged = workbook.get_sheet_by_name(listed.name, load_merged_cells=False), []
            last_row, last_column = sheet.end or (0, 0)
            _check_size(path, sum(map(len, worksheets.values())) + last_row + 1, last_column + 1)
            # A failed formula must not pass for an empty cell, which would mean "no seizure".
            records: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
            worksheets[listed.name] = records
            # Only the top row of a merged cell stores its value.
            for (top, column), (bottom, _) in merged:
                for below in records[top + 1 : bottom + 1]:
                    below[column : column + 1] = records[top][column : column + 1]
    except LabelError:
        raise
    except (calamine.CalamineError, *_ARCHIVE_ERRORS) as error:
        raise LabelError(f"{path} can't be read as a workbook ({error}). Save it as XLSX or CSV.") from None
    return worksheets


def _prepare_archive(path: Path, content: bytes) -> bytes:
    """Check a zipped workbook's size, and mark its uncalculated formulas, which calamine reads as empty."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise LabelError(f"{path} unpacks to over {MAX_UNPACKED_BYTES // 10**6} MB. Save it as CSV.")
        members = {
            member.filename: archive.open(member).read(member.file_size) for member in archive.filelist
        }
    awaits_calculation = b'fullCalcOnLoad="1"' in members.get("xl/workbook.xml", b"")
    for name in fnmatch.filter(members, _XLSX_SHEETS):
        _check_extent(path, members[name])
        members[name] = _XLSX_FORMULA.sub(lambda cell: _mark(cell, awaits_calculation), members[name])
    if "content.xml" in members:
        marked = rf'\1 office:value-type="string" office:string-value="{UNCALCULATED}"/>'
        members["content.xml"] = _ODS_FORMULA.sub(marked.encode(), members["content.xml"])
    prepared = io.BytesIO()
    with zipfile.ZipFile(prepared, "w") as archive:
        for name, member in members.items():
            archive.writestr(zipfile.ZipInfo(name), member)
    return prepared.getvalue()


def _check_extent(path: Path, worksheet: bytes) -> None:
    # calamine allocates the whole rectangle around the filled cells, and aborts if that fails.
    n_rows = n_columns = 0
    for cell in _FILLED_CELL.finditer(worksheet):
        column = reduce(lambda total, letter: 26 * total + letter - ord("@"), cell[1].upper(), 0)
        n_rows, n_columns = max(n_rows, int(cell[2])), max(n_columns, column)
        _check_size(path, n_rows, n_columns)


def _mark(cell: re.Match[bytes], awaits_calculation: bool) -> bytes:
    """Take a formula whose value is missing, empty or 0, and mark it unless that value is its result."""
    # Excel stores the result "" as empty text. XlsxWriter stores 0 for all, and asks for a calculation.
    is_result = (
        not awaits_calculation if cell["zero"] else cell["stored"] and b't="str"' in cell["attributes"]
    )
    if is_result:
        return cell[0]
    prefix, attributes = cell["prefix"], re.sub(rb'\st="\w*"', b"", cell["attributes"])
    return b'<%bc%b t="str"><%bv>%b</%bv></%bc>' % (
        (prefix, attributes, prefix, UNCALCULATED.encode(), prefix, prefix)
    )
