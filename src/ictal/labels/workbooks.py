"""The cells of XLSX, XLS and ODS files."""

import fnmatch
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable
from functools import reduce
from pathlib import Path
from typing import Any

from ictal.errors import LabelError

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
MAX_UNPACKED_BYTES = 100_000_000
UNCALCULATED = "#UNCALCULATED"
"""Stands in a cell whose formula a script wrote, and no spreadsheet program has worked out since."""

Records = list[list[Any]]

_XLSX_SHEETS = "xl/worksheets/*.xml"
_FILLED_CELL = re.compile(rb'c r="([A-Za-z]{1,9})(\d{1,12})"[^<>/]{0,200}>')
_XLSX_FORMULA = re.compile(
    rb"<(?P<prefix>\w{1,9}:|)c(?P<attributes>\s[^<>]{0,200}|)>\s*"
    rb"<(?P=prefix)f\b[^<>]{0,200}(?:/>|>[^<]*</(?P=prefix)f>)\s*"
    rb"(?P<stored><(?P=prefix)v\s*/>|<(?P=prefix)v>(?P<zero>0?)</(?P=prefix)v>)?\s*</(?P=prefix)c>"
)
_ODS_FORMULA = re.compile(rb'(<table:table-cell(?![^<>]*value-type=)(?=[^<>]*table:formula=")[^<>]*)/>')


def read_worksheets(path: Path, content: bytes, check_size: Callable[[int, int], None]) -> dict[str, Records]:
    """Return each visible worksheet's rows. `check_size` may refuse a number of rows and of columns."""
    from python_calamine import (
        CalamineError,
        CalamineWorkbook,
        MergedCellsNotSupported,
        SheetTypeEnum,
        SheetVisibleEnum,
    )

    worksheets: dict[str, Records] = {}
    try:
        if content.startswith(b"PK"):
            content = _prepare_archive(path, content, check_size)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for listed in workbook.sheets_metadata:
            if listed.typ != SheetTypeEnum.WorkSheet or listed.visible != SheetVisibleEnum.Visible:
                continue
            try:
                sheet = workbook.get_sheet_by_name(listed.name, load_merged_cells=True)
                merged = sheet.merged_cell_ranges
            except MergedCellsNotSupported:
                sheet, merged = workbook.get_sheet_by_name(listed.name, load_merged_cells=False), []
            last_row, last_column = sheet.end or (0, 0)
            check_size(sum(map(len, worksheets.values())) + last_row + 1, last_column + 1)
            # A failed formula must not pass for an empty cell, which would mean "no seizure".
            worksheets[listed.name] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
            _repeat_merged_cells(worksheets[listed.name], merged)
    except LabelError:
        raise
    # zipfile has no one error for a damaged archive.
    except (
        CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OSError,
        RuntimeError,
        ValueError,
    ) as error:
        raise LabelError(f"{path} can't be read as a workbook ({error}). Save it as XLSX or CSV.") from None
    return worksheets


def _repeat_merged_cells(records: Records, ranges: Iterable[tuple[tuple[int, int], tuple[int, int]]]) -> None:
    """Give each row of a merged cell its value, which only the top row stores."""
    for (top, column), (bottom, _) in ranges:
        for record in records[top + 1 : bottom + 1]:
            record[column : column + 1] = records[top][column : column + 1]


def _prepare_archive(path: Path, content: bytes, check_size: Callable[[int, int], None]) -> bytes:
    """Check a zipped workbook's size, and mark its uncalculated formulas, which calamine reads as empty."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise LabelError(f"{path} unpacks to over {MAX_UNPACKED_BYTES // 10**6} MB. Save it as CSV.")
        members = {
            member.filename: archive.open(member).read(member.file_size) for member in archive.filelist
        }
    awaits_calculation = b'fullCalcOnLoad="1"' in members.get("xl/workbook.xml", b"")
    for name in fnmatch.filter(members, _XLSX_SHEETS):
        _check_extent(members[name], check_size)
        members[name] = _XLSX_FORMULA.sub(lambda cell: _mark(cell, awaits_calculation), members[name])
    if "content.xml" in members:
        marked = rf'\1 office:value-type="string" office:string-value="{UNCALCULATED}"/>'
        members["content.xml"] = _ODS_FORMULA.sub(marked.encode(), members["content.xml"])
    prepared = io.BytesIO()
    with zipfile.ZipFile(prepared, "w") as archive:
        for name, member in members.items():
            archive.writestr(zipfile.ZipInfo(name), member)
    return prepared.getvalue()


def _check_extent(worksheet: bytes, check_size: Callable[[int, int], None]) -> None:
    # calamine allocates the whole rectangle around the filled cells, and aborts if that fails.
    n_rows = n_columns = 0
    for cell in _FILLED_CELL.finditer(worksheet):
        column = reduce(lambda total, letter: 26 * total + letter - ord("@"), cell[1].upper(), 0)
        n_rows, n_columns = max(n_rows, int(cell[2])), max(n_columns, column)
        check_size(n_rows, n_columns)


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
