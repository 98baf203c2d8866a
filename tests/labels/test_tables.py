import re
import zipfile

import openpyxl
import pytest

from ictal.errors import LabelError
from ictal.labels import tables
from ictal.labels.tables import UNCALCULATED, format_table, read_table


def test_formulas_are_written_as_text_and_numbers_as_numbers():
    assert (
        format_table(["a"], [["=1+1", "@x", "-2+3", -2.5, None]], delimiter=",")
        == "a\n'=1+1,'@x,'-2+3,-2.5,\n"
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["René", "Müller’s", "µ €5", "Ñ"])
def test_accents_survive_each_encoding(tmp_path, encoding, name):
    (tmp_path / "t.csv").write_bytes(f"who;when\r\r{name};1,5\r".encode(encoding))

    assert [(row.number, row.texts) for row in read_table(tmp_path / "t.csv").rows] == [
        (1, ("who", "when")),
        (3, (name, "1,5")),
    ]


def test_a_failed_formula_is_not_an_empty_cell(tmp_path):
    book = openpyxl.Workbook()
    book.active.append([3, "#REF!"])
    book.save(tmp_path / "t.xlsx")

    assert read_table(tmp_path / "t.xlsx").rows[0].texts == ("3", "#REF!")


def repack(source, target, changes):
    with zipfile.ZipFile(source) as before, zipfile.ZipFile(target, "w") as after:
        for name in before.namelist():
            text = before.read(name).decode()
            for pattern, replacement in changes.items():
                text = re.sub(pattern, replacement, text)
            after.writestr(name, text)
    return target


@pytest.mark.parametrize(
    ("cell", "awaits_calculation", "expected"),
    [
        ('<c r="B1"><f>A1*2</f><v/></c>', True, UNCALCULATED),
        ('<c r="B1" t="str"><f t="shared" si="0"/></c>', False, UNCALCULATED),
        ('<c r="B1"><f>A1*2</f><v>0</v></c>', True, UNCALCULATED),
        ('<c r="B1"><f>A1*0</f><v>0</v></c>', False, "0"),
        ('<c r="B1"><f>A1*2</f><v>6</v></c>', True, "6"),
        ('<c r="B1" t="str"><f>IF(A1,"")</f><v></v></c>', False, ""),
    ],
)
def test_a_formula_counts_only_by_a_real_result(tmp_path, cell, awaits_calculation, expected):
    book = openpyxl.Workbook()
    book.active.append([3, 0, 5])
    book.calculation.fullCalcOnLoad = awaits_calculation
    book.save(tmp_path / "plain.xlsx")

    path = repack(tmp_path / "plain.xlsx", tmp_path / "t.xlsx", {'<c r="B1".*?</c>': cell})

    assert read_table(path).rows[0].texts == ("3", expected, "5")


def test_an_ods_formula_without_a_result_is_not_an_empty_cell(tmp_path):
    cells = (
        '<table:table-cell table:formula="of:=1+2" office:value-type="float" office:value="3"/>'
        '<table:table-cell table:formula="of:=4/2"/>'
    )
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        rows = f"<table:table-row>{cells}</table:table-row>"
        archive.writestr("content.xml", f'<table:table table:name="S">{rows}</table:table>')

    assert read_table(tmp_path / "t.ods").rows[0].texts == ("3", UNCALCULATED)


@pytest.mark.parametrize(
    ("limit", "cause"),
    [("MAX_FILE_BYTES", "limit for labels"), ("MAX_UNPACKED_BYTES", "unpacks"), ("MAX_ROWS", "rows")],
)
def test_a_workbook_past_a_limit_is_refused(tmp_path, monkeypatch, limit, cause):
    book = openpyxl.Workbook()
    book.active["A20"] = "far"
    book.save(tmp_path / "t.xlsx")
    monkeypatch.setattr(tables, limit, 10)

    with pytest.raises(LabelError, match=cause):
        read_table(tmp_path / "t.xlsx")


def test_one_far_cell_is_refused_before_its_rectangle_is_allocated(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD100000"] = "x"
    book.save(tmp_path / "t.xlsx")

    with pytest.raises(LabelError, match="5,000,000 cells"):
        read_table(tmp_path / "t.xlsx")


def test_another_kind_of_zip_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w") as archive:
        archive.writestr("notes.txt", "hello")

    with pytest.raises(LabelError, match="workbook"):
        read_table(tmp_path / "t.xlsx")
