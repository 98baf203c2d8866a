import csv
import json
import re
import shutil
from datetime import datetime

import edfio
import numpy as np
import pytest

from ictal.datasets.reading import read_study
from ictal.errors import IctalWarning, LabelError
from ictal.labels.szcore import format_events
from ictal.outputs.receipts import sign_events

EVENTS = "onset\tduration\teventType\n10\t20\tsz\n"


def annotated(path, *annotations):
    signal = edfio.EdfSignal(np.zeros(100), 1, label="F7-T7", physical_dimension="uV", physical_range=(-1, 1))
    edfio.Edf([signal], annotations=[edfio.EdfAnnotation(*note) for note in annotations]).write(path)


def test_subjects_come_from_bids_names_or_folders(tmp_path, make_edf):
    for stem in ("sub-07/ses-1/eeg/sub-07_run-1", "chb21/a", "anna/b"):
        make_edf(tmp_path / f"{stem}_eeg.edf")
        (tmp_path / f"{stem}_events.tsv").write_text(EVENTS)

    assert [one.subject for one in read_study(tmp_path).labelled] == ["anna", "chb01", "sub-07"]


def test_bad_files_are_listed_and_the_rest_is_kept(tmp_path, make_edf):
    for stem, duration_s in (("good", 60), ("late", 15), ("bare", 60)):
        make_edf(tmp_path / f"{stem}.edf", duration_s, date=False)
    for stem in ("good", "late"):
        (tmp_path / f"{stem}_events.tsv").write_text(EVENTS)
    (tmp_path / "empty.edf").touch()

    study = read_study(tmp_path)

    assert [one.name for one in study.labelled] == ["good.edf"]
    assert [one.name for one in study.unlabelled] == ["bare.edf"]
    assert "empty.edf" in study.problems[0]
    assert "past its end, at 10–30 s" in study.problems[1]


def test_the_output_of_detect_is_no_label(tmp_path, make_edf):
    path = make_edf(tmp_path / "a.edf")
    (tmp_path / "a_events.tsv").write_text(sign_events(format_events([], duration_s=3600, start=None)))

    assert [one.path for one in read_study(tmp_path).unlabelled] == [path]


def test_only_seizure_annotations_label_a_file(tmp_path, spans_of):
    annotated(tmp_path / "a.edf", (5, 10, "Seizure"), (40, None, "sz start"), (55.5, None, "sz end"))
    annotated(tmp_path / "b.edf", (5, 10, "Eyes closed"))

    assert spans_of(tmp_path) == {"a.edf": [(5, 15), (40, 55.5)]}


def test_a_folder_without_reviews_is_refused(tmp_path, make_edf):
    make_edf(tmp_path / "a.edf")

    with pytest.raises(LabelError, match="no review"):
        read_study(tmp_path, labels=tmp_path)


def test_chbmit_summaries(tmp_path, make_edf, spans_of):
    entry = "File Name: {0}_01.edf\nFile Start Time: 24:21:32\nNumber of Seizures in File: {1}\n"
    times = "Seizure 1 Start Time:  5 seconds\nSeizure End Time: 9 seconds\n"
    for case in ("chb05", "chb24"):
        for number in (1, 2):
            make_edf(tmp_path / f"{case}_0{number}.edf")
        (tmp_path / f"{case}-summary.txt").write_text(entry.format(case, 1) + times)

    assert spans_of(tmp_path) == {"chb05_01.edf": [(5, 9)], "chb24_01.edf": [(5, 9)], "chb24_02.edf": []}
    (tmp_path / "chb05-summary.txt").write_text(entry.format("chb05", 2) + times)
    assert "number of seizures" in read_study(tmp_path).problems[0]


def test_siena_lists_with_their_slips(tmp_path, make_edf):
    for number in (1, 2, 3):
        make_edf(tmp_path / f"PN06-{number}.edf", 3600, datetime(2016, 1, 1, 23, 30))
    (tmp_path / "Seizures-list-PN06.txt").write_text(
        "File name: PNO6-.edf\nRegistration start time: 1 6.49.25\n"
        "Seizure start time: 16:50.25\nSeizure end time: 16.50.55 opure 16.50.45\n"
        "File name: PN06-2.edf\nStart time: 23.59.50\nEnd time: 00.00.20\n"
        "File name: PN06-3.edf\nRegistration start time: 20.30.00\nRegistration end time: 00.30.00\n"
        "Start time: 23.31.00\nEnd time: 23.32.00\n"
    )

    with pytest.warns(IctalWarning, match="PN06-3.*header's"):
        study = read_study(tmp_path)

    assert [(one.events[0].onset_s, one.events[0].end_s) for one in study.labelled] == [
        (60, 90),
        (1790, 1820),
        (60, 120),
    ]


def test_the_real_chbmit_summaries(real_data, tmp_path, make_edf):
    source = real_data / "labels/chbmit"
    for name in (source / "RECORDS").read_text().split():
        make_edf(tmp_path / name, 14_500)
    for summary in source.glob("*-summary.txt"):
        shutil.copy(summary, tmp_path / summary.name[:5])
    with (source / "seizures_all.csv").open() as file:
        expected = {
            (row["record"], float(row["onset_s"]), float(row["offset_s"])) for row in csv.DictReader(file)
        }

    study = read_study(tmp_path)

    found = {(one.path.stem, event.onset_s, event.end_s) for one in study.labelled for event in one.events}
    assert found == expected
    assert (len(found), sum(end - onset for _, onset, end in found)) == (198, 11_611)
    assert (len(study.labelled), len({one.subject for one in study.labelled})) == (686, 23)


def test_the_real_siena_lists(real_data, tmp_path, make_edf, spans_of):
    expected = {
        "PN00-1.edf": [(1143, 1213)],
        "PN00-2.edf": [(1220, 1274)],
        "PN00-3.edf": [(765, 825)],
        "PN00-4.edf": [(1006, 1080)],
        "PN00-5.edf": [(904, 971)],
        "PN01-1.edf": [(10_218, 10_272), (46_353, 46_427)],
        "PN16-1.edf": [(7184, 7307)],
        "PN16-2.edf": [(8574, 8681)],
    }
    shutil.copytree(real_data / "labels/siena", tmp_path, dirs_exist_ok=True)
    for name in expected:
        make_edf(tmp_path / name, 48_000)

    assert spans_of(tmp_path) == expected


def test_inspect_lists_every_file_and_problem(tmp_path, make_edf, run_ictal):
    make_edf(tmp_path / "a.edf", 90, labels=("Fp1", "F7", "T3"))
    make_edf(tmp_path / "b.edf", 60, labels=("EEG",), unit="")
    (tmp_path / "a_events.tsv").write_text(EVENTS + "50\t5\tignore\n")
    (tmp_path / "c.edf").write_text("not EEG")

    table, listed = run_ictal("inspect", tmp_path), run_ictal("inspect", tmp_path, "--json")

    assert (table.exit_code, listed.exit_code) == (1, 1)
    assert re.search(r"a\.edf .* 00:01:30 +3 +1 +uV +0 +2/18 pairs +1 \(20 s\) +a_events\.tsv", table.stdout)
    assert "1 unlabelled" in table.stdout
    assert "--unit" in table.stderr
    assert "--unit" not in run_ictal("inspect", tmp_path, "--unit", "mV").stderr
    a, b, c = json.loads(listed.stdout)
    assert (a["duration_s"], a["events"], a["error"]) == (90, [{"onset_s": 10, "duration_s": 20}], None)
    assert (b["channels"], b["events"]) == ([{"label": "EEG", "rate_hz": 1, "unit": ""}], None)
    assert c["error"] in listed.stderr


def test_inspect_shows_the_good_files_of_a_bad_sheet(tmp_path, make_edf, run_ictal):
    for name in ("a.edf", "b.edf"):
        make_edf(tmp_path / name, 60)
    (tmp_path / "s.csv").write_text("file,start,end\na,1,5\nb,50,99\nc,1,2\n")

    result = run_ictal("inspect", tmp_path, "--labels", tmp_path / "s.csv", "--json")

    assert result.exit_code == 1
    assert re.findall(r"row \d", result.stderr) == ["row 3", "row 4"]
    assert [one["events"] for one in json.loads(result.stdout)] == [[{"onset_s": 1, "duration_s": 4}], None]
    assert run_ictal("inspect", tmp_path / "a.edf", "--labels", tmp_path / "s.csv").exit_code == 0
