import csv
import io
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ictal.datasets.reading import read_study
from ictal.errors import IctalWarning, LabelError

NIGHT = datetime(2024, 3, 4, 22)
EXPECTED = {"René/night.edf": [(630, 700.5), (7190, 7260)], "p2/quiet.edf": []}


@pytest.fixture(scope="module")
def ward(tmp_path_factory, make_edf):
    folder = tmp_path_factory.mktemp("ward")
    for name in ("René/night.edf", "p2/quiet.edf", "p2/unseen.edf"):
        make_edf(folder / name, 3 * 3600, NIGHT)
    return folder


@pytest.fixture
def sheet(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "seizures.csv").write_bytes(text.encode(encoding))
        return tmp_path / "seizures.csv"

    return write


def workbook(path, merged=(), **worksheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in worksheets.items():
        worksheet = book.create_sheet(name)
        for row in rows:
            worksheet.append(row)
    for cells in merged:
        book.worksheets[0].merge_cells(cells)
    book.save(path)
    return path


def refusal(data, labels, **options):
    with pytest.raises(LabelError) as caught:
        read_study(data, labels=labels, **options)
    return str(caught.value)


WAYS = {
    "seconds": ("start|end", "630|700.5", "7190|7260"),
    "decimal comma": ("Onset (s)|Duration (s)", "630,0|70,5", "7190|70"),
    "thousands points": ("Seizure start|Seizure end", "630|700,5", "7.190|7.260"),
    "thousands commas": ("START|STOP", "630|700.5", "7,190|7,260.0"),
    "milliseconds": ("onset_ms|offset", "630000|700500", "7190000|7260000"),
    "minutes": ("Start [min]|dur_s", "10.5|70.5", "119.8333333333|70"),
    "units in cells": ("start|duration", "10 min 30 s|70.5s", "7190 s|1m10s"),
    "elapsed": ("StartTime|EndTime", "00:10:30|00:11:40.5", "1:59:50|2:01:00"),
    "minutes and seconds": ("Time from start (mm:ss)|Duration", "10:30|1:10.5", "119:50|1:10"),
    "24 hours": ("Start time|End time", "22:10:30|22:11:40,5", "23:59:50|00:01:00"),
    "past 24 hours": ("from|to", "22.10.30|22:11:40.5", "23:59:50|24:01:00"),
    "12 hours": ("Start|End", "10:10:30 PM|10:11:40.5 pm", "11:59:50 p.m.|12:01:00 AM"),
    "ISO": ("start|end", "2024-03-04T22:10:30|2024-03-04 22:11:40.5", "2024-03-04 23:59:50|2024-03-05 00:01"),
    "day first": ("start|duration", "04/03/2024 22:10:30|70.5", "04.03.24 23:59:50|0:01:10"),
    "month first": ("start|end", "3/4/2024 10:10:30 PM|22:11:40.5", "3/4/24 23:59:50|3/5/24 12:01 AM"),
    "date column": ("Date|Start|End", "45355|22:10:30|22:11:40.5", "04/03/2024|23:59:50|0:01:00"),
    "recording's times too": (
        "Recording start|Clinical onset|EEG onset|End|Duration (s)",
        "22:00:00|22:10:40|22:10:30|22:11:40.5|70",
        "22:00:00||23:59:50|00:01:00|-86330",
    ),
}


@pytest.mark.parametrize(
    ("encoding", "delimiter"), [("utf-8", ","), ("utf-8-sig", ";"), ("utf-16", "\t"), ("cp1252", ";")]
)
@pytest.mark.parametrize("way", WAYS)
def test_every_way_of_saving_a_sheet_gives_the_same_events(ward, sheet, spans_of, way, encoding, delimiter):
    titles, first, second = (row.split("|") for row in WAYS[way])
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(
        [
            ["Crises, hôpital d’été"],
            [],
            ["File name", *titles, "Notes"],
            ["RENÉ\\Night.EDF", *second, "woke; confused, briefly"],
            [""] * 4,
            ["night", *first, ""],
            ["D:/EEG/quiet.edf"],
            ["Checked on Monday"],
        ]
    )

    assert spans_of(ward, labels=sheet(text.getvalue(), encoding)) == EXPECTED


@pytest.mark.parametrize(
    "rows",
    [
        [["start", "end"], [630, 700.5], [7190, 7260]],
        [["start", "end"], [time(22, 10, 30), time(22, 11, 40, 500_000)], [time(23, 59, 50), time(0, 1)]],
        [["start", "duration"], [timedelta(seconds=630), 70.5], [time(1, 59, 50), timedelta(seconds=70)]],
        [
            ["start", "duration"],
            [datetime(2024, 3, 4, 22, 10, 30), 70.5],
            [datetime(2024, 3, 4, 23, 59, 50), 70],
        ],
        [
            ["date", "time", "length"],
            [date(2024, 3, 4), "22:10:30", 70.5],
            [NIGHT, time(23, 59, 50), time(0, 1, 10)],
        ],
    ],
)
def test_workbook_cells_on_several_worksheets(ward, tmp_path, spans_of, rows):
    titles, first, second = rows
    path = workbook(
        tmp_path / "log.xlsx",
        merged=["A3:A4"],
        one=[["Log"], ["file", *titles], ["night", *first], [None, *second], ["Total", 2, 2]],
        notes=[["Scored blind"]],
        two=[[*titles, "Recording"], [*[None] * len(titles), "quiet"]],
    )

    assert spans_of(ward, labels=path) == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        "file,start,end\n,ms,ms\nnight,630000,700500\nnight,7190000,7260000\nquiet,,\n",
        "file,start,end\nnight\0,630,700.5\n,7190,7260\nquiet,n/a,-\nTotal,7820,7960.5\n",
        "file,start,end\nnight,630,700.5\n\nend,file,start\n7260,night,7190\n,quiet,\n",
        "file,start,end\nnight,7190,7260\nnight,650,700.5\nnight,630,660\nnight,7200,7210\nquiet,none,\n",
        "file,start,end,type\nnight,630,700.5,\nnight,7190,7260,\nquiet,5,9,Artifact\n",
    ],
    ids=["units row", "blank file and total", "two tables", "overlaps", "not a seizure"],
)
def test_layouts(ward, sheet, spans_of, text):
    assert spans_of(ward, labels=sheet(text)) == EXPECTED


def test_a_file_that_the_sheet_leaves_out_is_unlabelled(ward, sheet):
    study = read_study(ward, labels=sheet("file,start,end\nnight,1,9\nquiet,,\n"))

    assert [one.path for one in study.unlabelled] == [ward / "p2/unseen.edf"]


def test_types_stay_as_typed_and_ignore_is_no_seizure(ward, sheet):
    text = "file,patient,start,end,Racine\nnight,P1,1,9,Non-convulsive 03\n"
    text += "night,p1,20,30,IGNORE\nquiet,P2,,,ignore\n"

    night, quiet = read_study(ward, labels=sheet(text)).labelled

    assert night.subject == "P1"
    assert [(event.kind, event.label) for event in night.events] == [
        ("seizure", "Non-convulsive 03"),
        ("ignore", ""),
    ]
    assert [(event.kind, event.duration_s) for event in quiet.events] == [("ignore", 10_800)]


BAD_ROWS = {
    "nite.edf,1,2,,": "no recording 'nite.edf'",
    "night,soon 5,9,,": "'soon 5' is not a time",
    "night,9,5,,": "does not end after",
    "night,22:10:30,22:10:10,,": "does not end after",
    "night,5,,,": "no end and no duration",
    "night,,5,,": "start is missing",
    "night,-5,9,,": "negative",
    "night,10790,10900,,": "ends at 10900 s, past the end",
    "night,20000,20010,,": "past the end",
    "night,2024-05-06 22:10:30,,5,": "on 2024-05-06, is outside",
    "night,2024-03-04T22:10:30Z,,5,": "time zone",
    "night,10,20,50,": "10 s apart",
    "night,0.92396,,20,": "spreadsheet's number",
    "night,45355.92396,,20,": "spreadsheet's number",
    "night,5,5.01,,": "would last 0.01 s",
    "night,,,,GTC": "no times",
    "night,10,5,20,5,focal": "more cells than the header",
}


def test_every_bad_row_is_reported_with_its_number(ward, sheet):
    lines = refusal(ward, sheet("Log\n\nfile,start,end,duration,type\n" + "\n".join(BAD_ROWS))).split("\n")

    for number, (line, cause) in enumerate(zip(lines, BAD_ROWS.values(), strict=True), start=4):
        assert f"row {number}: " in line
        assert cause in line


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("file,start,end\n", "no rows below"),
        ("file,start (samples),end\nnight,1,2", "no column for the start"),
        ("file,start,onset,end\nnight,1,2,3", "'start' and 'onset'"),
        ("file,start (ms),duration\nnight,1000,20", "unknown unit"),
        ('file,start,end,note\nnight,1,2,"odd\nnight,5,9,', "row 2: a quote is never closed"),
        ("file;start;end\nnight;1.234;2.345", "decimals or thousands"),
        ("file,start,end\nRené/quiet.edf,1,2", "no recording"),
        ("file,subject,start,end\nnight,a,1,2\nnight,b,5,9", "also has subject 'a'"),
    ],
)
def test_a_sheet_in_doubt_is_refused_with_the_cause(ward, sheet, text, cause):
    assert cause in refusal(ward, sheet(text))


def test_three_decimals_are_settled_by_commas_between_cells_or_aloud_by_the_recording(ward, sheet):
    assert (
        read_study(ward, labels=sheet("file,start,end\nnight,1.250,3.500")).labelled[0].events[0].end_s == 3.5
    )
    with pytest.warns(IctalWarning, match="decimal point"):
        study = read_study(ward, labels=sheet("file;start;end\nnight;100.250;130.500"))
    assert study.labelled[0].events[0].onset_s == 100.25


def test_a_time_that_fits_both_ways_needs_the_option(tmp_path, make_edf, sheet, spans_of):
    make_edf(tmp_path / "a.edf", 7200, datetime(2024, 3, 4, 23, 30))
    labels = sheet("file,start,end\na,00:10:30,00:11:00")

    assert "--times" in refusal(tmp_path, labels)
    assert spans_of(tmp_path, labels=labels, times="elapsed") == {"a.edf": [(630, 660)]}
    assert spans_of(tmp_path, labels=labels, times="clock") == {"a.edf": [(2430, 2460)]}


def test_a_file_of_many_days_needs_a_date_that_is_not_in_doubt(tmp_path, make_edf, sheet, spans_of):
    make_edf(tmp_path / "a.edf", 40 * 86_400, NIGHT)

    assert "--times" in refusal(tmp_path, sheet("file,start,duration\na,10:00:00,30"))
    assert "Add the date" in refusal(tmp_path, sheet("file,start,duration\na,10:00:00,30"), times="clock")
    assert "2024-03-04 or 2024-04-03" in refusal(tmp_path, sheet("file,start,duration\na,3/4/2024 23:00,30"))
    assert spans_of(tmp_path, labels=sheet("file,start,duration\na,6/3/2024 23:00,30")) == {
        "a.edf": [(176_400, 176_430)]
    }


def test_a_wrong_date_does_not_turn_clock_times_into_elapsed_ones(tmp_path, make_edf, sheet):
    make_edf(tmp_path / "a.edf", 86_400, NIGHT)

    assert "2023-01-20" in refusal(tmp_path, sheet("file,date,start,duration\na,2023-01-20,10:00:00,30"))


def test_clock_times_need_no_date_in_the_header(tmp_path, make_edf, sheet, spans_of):
    make_edf(tmp_path / "a.edf", date=False)

    assert spans_of(tmp_path, labels=sheet("file,start,duration\na,22:10:30,30")) == {"a.edf": [(630, 660)]}


def test_a_name_in_two_folders_needs_its_folder_or_subject(tmp_path, make_edf, sheet, spans_of):
    for name in ("p1/001.edf", "p2/001.edf"):
        make_edf(tmp_path / name)

    assert "could be" in refusal(tmp_path, sheet("file,start,end\n001,1,2"))
    labels = sheet("file,subject,start,end\n1,P2,1,2\np1/001.edf,x,3,4")
    assert spans_of(tmp_path, labels=labels) == {"p1/001.edf": [(3, 4)], "p2/001.edf": [(1, 2)]}


def test_a_seizure_runs_into_the_next_file_whose_rest_is_not_background(tmp_path, make_edf, sheet):
    make_edf(tmp_path / "a.edf", 3600, NIGHT)
    make_edf(tmp_path / "b.edf", 3600, NIGHT + timedelta(seconds=3605))

    with pytest.warns(IctalWarning, match="next file"):
        study = read_study(tmp_path, labels=sheet("file,start,end\na,22:59:30,23:00:45"))

    assert [[(event.kind, event.onset_s, event.end_s) for event in one.events] for one in study.labelled] == [
        [("seizure", 3570, 3600)],
        [("seizure", 0, 40), ("ignore", 40, 3600)],
    ]


def test_each_animal_of_a_shared_file_has_its_channel(tmp_path, make_edf, sheet):
    make_edf(tmp_path / "cage.edf", labels=("EEG 1", "EEG 2", "EEG 3"))
    head = "File,Rat,Channel,Start,End\n"

    study = read_study(
        tmp_path,
        labels=sheet(head + "cage,r1,eeg 1,1,9\ncage,r2,EEG 2,5,20\ncage,r1,,30,40\ncage,r3,EEG 3,,"),
    )

    assert [
        (one.subject, one.channels, [event.onset_s for event in one.events]) for one in study.labelled
    ] == [
        ("r1", ("EEG 1",), [1, 30]),
        ("r2", ("EEG 2",), [5]),
        ("r3", ("EEG 3",), []),
    ]
    assert "no channel 'EEG 9'" in refusal(tmp_path, sheet(head + "cage,r1,EEG 9,1,9"))
    assert "to subject 'r1'" in refusal(tmp_path, sheet(head + "cage,r1,EEG 1,1,9\ncage,r2,EEG 1,1,9"))


def test_a_patients_channel_says_where_the_seizure_was(ward, sheet):
    (night,) = read_study(ward, labels=sheet("file,patient,channel,start,end\nnight,P1,F7-T7,1,9")).labelled

    assert (night.channels, night.events[0].channels) == (None, ("F7-T7",))


@given(
    onset_s=st.integers(0, 10_000),
    duration_s=st.integers(1, 800),
    pattern=st.sampled_from(
        ["%H:%M:%S", "%I:%M:%S %p", "%d/%m/%Y %H:%M:%S", "%m/%d/%y %I:%M:%S %p", "%d %b %Y %X"]
    ),
)
def test_clock_times_come_back_as_the_seconds_they_were_made_from(
    ward, spans_of, onset_s, duration_s, pattern
):
    start, end = ((NIGHT + timedelta(seconds=s)).strftime(pattern) for s in (onset_s, onset_s + duration_s))
    (ward / "made.csv").write_text(f"file,start,end\nnight,{start},{end}")

    assert spans_of(ward, labels=ward / "made.csv", times="clock") == {
        "René/night.edf": [(onset_s, onset_s + duration_s)]
    }


@given(st.lists(st.text("0123456789:.,-/ TZapmhse+", max_size=22), min_size=4, max_size=4))
def test_any_cells_give_events_within_the_recording_or_a_message(ward, spans_of, cells):
    (ward / "any.tsv").write_text("file\tdate\tstart\tend\tduration\nnight\t" + "\t".join(cells))
    try:
        spans = spans_of(ward, labels=ward / "any.tsv")
    except LabelError as error:
        spans = str(error)

    assert (
        "any.tsv" in spans
        if isinstance(spans, str)
        else all(0 <= a < b <= 10_800 for a, b in spans["René/night.edf"])
    )


def test_uncalculated_times_are_refused_and_not_taken_as_no_seizure(ward, tmp_path, spans_of):
    header, total = ["file", "start", "end", "notes"], ["Total", None, "=SUM(C2:C3)"]
    good = ["night.edf", 10, 20, "=A2"]

    lines = refusal(
        ward, workbook(tmp_path / "a.xlsx", S=[header, good, ["quiet.edf", "=5*60", "=B3+9"], total])
    )

    assert lines.count("\n") == 0
    assert "row 3: a formula has no stored result" in lines
    assert spans_of(ward, labels=workbook(tmp_path / "b.xlsx", S=[header, good, total])) == {
        "René/night.edf": [(10, 20)]
    }
