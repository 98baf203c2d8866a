"""A results folder as users treat it: batch after batch, with recordings that change, fail and move."""

import csv
import os
import re
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest

import ictal
from ictal.detection.results import Result, Results
from ictal.errors import FailedInputWarning, LabelError, OptionError, SubjectError
from ictal.files import scratch_folder
from ictal.outputs.folder import OutputFolder
from ictal.recordings.writing import write_edf

LABELS = ("F7", "T7", "F8", "T8")
START = datetime(2021, 3, 4, 22)
SEIZURE = ictal.Event(onset_s=100, duration_s=40, label="generalised")
LABEL_FILE = "onset\tduration\teventType\trecordingDuration\n100\t40\tsz\t200\n"


def night(path, seed=4, seizures=(SEIZURE,), start=START):
    write_edf(ictal.simulate(200, seed=seed, labels=LABELS, seizures=list(seizures), start=start), path)
    return path


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines(), delimiter="\t"))


@pytest.fixture
def emu(tmp_path):
    """P01's seizure runs from one day's file into the next. P02 has none."""
    whole = ictal.read(night(tmp_path / "whole.edf"))
    for day, (first_s, stop_s) in enumerate([(0, 120), (120, 200)], start=1):
        start = START + timedelta(seconds=first_s)
        piece = ictal.Recording.from_array(whole.read(first_s, stop_s), 256, LABELS, start=start)
        write_edf(piece, tmp_path / f"emu/P01/day{day}/eeg.edf")
    night(tmp_path / "emu/P02/day1/eeg.edf", seed=5, seizures=())
    return tmp_path / "emu"


def test_a_seizure_across_two_days_files_is_one_row_also_after_saving(emu, tmp_path):
    found = ictal.detect(emu)
    found.save(tmp_path / "found")
    shutil.rmtree(emu)

    (whole,) = ictal.detect(tmp_path / "whole.edf").events
    for results in (found, Results.load(tmp_path / "found")):
        frame = results.to_frame()
        assert list(results) == ["P01", "P02"]
        assert [len(result.events) for result in results["P01"].records] == [1, 1]
        assert list(frame)[:7] == [
            "subject",
            "file",
            "onset_s",
            "duration_s",
            "start",
            "confidence",
            "channels",
        ]
        assert frame[["subject", "file"]].to_numpy().tolist() == [["P01", "P01/day1/eeg.edf"]]
        assert frame.duration_s[0] == pytest.approx(whole.duration_s, abs=4)
        assert frame.start[0] == START + timedelta(seconds=whole.onset_s)


def test_the_command_counts_each_seizure_once(run_ictal, emu, tmp_path):
    lines = run_ictal("detect", emu, "--out", tmp_path / "found").stdout.splitlines()

    assert [line.partition(": ")[2].partition(" in ")[0] for line in lines[:2]] == ["1 seizure", "0 seizures"]
    assert "goes on from the file before" in lines[1]
    assert [(line.split()[0], line.split()[-1]) for line in lines[-2:]] == [("P01", "1"), ("P02", "0")]


def test_score_takes_results_and_recordings_in_memory(tmp_path):
    recordings = {name: ictal.simulate(200, seed=4, labels=LABELS, seizures=[SEIZURE]) for name in ("A", "B")}
    study = ictal.read_study(recordings)

    found = ictal.detect(study)
    found.save(tmp_path)

    assert ictal.score(study, found).total["hits"] == ictal.score(study, tmp_path).total["hits"] == 2
    assert ictal.detect(recordings["A"]).to_frame().onset_s.tolist() == [found["A"].events[0].onset_s]


def test_subjects_in_doubt_stop_only_what_needs_them(run_ictal, tmp_path):
    for seed in (4, 5):
        night(tmp_path / f"all/{seed}.edf", seed=seed)
    command = ("detect", tmp_path / "all", "--out", tmp_path / "found")

    first = run_ictal(*command)

    found = Results.load(tmp_path / "found")
    assert (first.exit_code, len(found.results), "--subject-level" in first.stderr) == (0, 2, True)
    assert found.to_frame().subject.isna().all()
    with pytest.raises(SubjectError):
        found["all"]
    assert run_ictal(*command, "--burden").exit_code == 1
    assert run_ictal(*command, "--burden", "--subject-level", 1).stdout.count("already done") == 2
    assert [row["subject"] for row in rows(tmp_path / "found/burden_by_day.tsv")] == ["4", "5"]


@pytest.mark.parametrize("seed", [4, 5], ids=["the same signal", "another signal"])
def test_a_second_patients_file_of_the_same_name_goes_beside_the_first(run_ictal, tmp_path, seed):
    out = tmp_path / "found"
    run_ictal("detect", night(tmp_path / "P1/night.edf").parent, "--out", out, "--burden")
    before = (out / "night_events.tsv").read_bytes()
    night(tmp_path / "P2/night.edf", seed=seed)
    (tmp_path / "P2/night_events.tsv").write_text(LABEL_FILE)

    runs = [
        run_ictal("detect", tmp_path / "P2", "--out", out, "--burden", "--threshold", 1) for _ in range(2)
    ]

    assert [(run.exit_code, "already done" in run.stdout) for run in runs] == [(0, False), (0, True)]
    assert (out / "night_events.tsv").read_bytes() == before
    counts = {row["subject"]: row["seizures"] for row in rows(out / "burden_by_day.tsv")}
    assert counts == {"P1": "1", "P2": "0"}
    with pytest.warns(ictal.errors.IctalWarning, match="has no labels"):
        assert ictal.score(tmp_path / "P2", out).total["misses"] == 1


def test_a_recording_that_changes_or_fails_has_no_current_result(run_ictal, tmp_path):
    path, out = night(tmp_path / "P1/night.edf"), tmp_path / "found"
    (tmp_path / "P1/night_events.tsv").write_text(LABEL_FILE)
    run_ictal("detect", path.parent, "--out", out, "--report", "--scores", "--burden", "--export", "csv")

    os.utime(path, (0, 0))
    assert len(Results.load(out).results) == 1
    assert run_ictal("detect", path, "--out", out, "--channels", "slip").exit_code == 1
    assert len(Results.load(out).results) == 1

    night(path, seed=5)
    assert ["has changed" in result.error for result in Results.load(out).failed] == [True]
    assert "has changed" in ictal.score(path.parent, out).problems[0]

    path.write_bytes(path.read_bytes()[:200])
    assert run_ictal("detect", path.parent, "--out", out).exit_code == 1
    assert (list(out.glob("night*")), rows(out / "burden_by_day.tsv")) == ([], [])
    assert Results.load(out).failed[0].subject == "P1"
    assert "night.edf" in (out / "index.html").read_text()


def test_a_renamed_recording_is_counted_once(run_ictal, tmp_path):
    out = tmp_path / "found"
    night(tmp_path / "emu/P1/night.edf")
    run_ictal("detect", tmp_path / "emu", "--out", out, "--burden")
    (tmp_path / "emu/P1").rename(tmp_path / "emu/P7")
    assert "no longer there" in Results.load(out).results[0].notes[0]

    run_ictal("detect", tmp_path / "emu", "--out", out)

    assert [(row["subject"], row["seizures"]) for row in rows(out / "burden_by_day.tsv")] == [("P7", "1")]
    assert not list(out.glob("P1/night*"))


@pytest.mark.filterwarnings("ignore::ictal.errors.IctalWarning")
@pytest.mark.parametrize(
    "remove", [Path.unlink, lambda path: shutil.rmtree(path.parent)], ids=["file", "folder"]
)
def test_a_failed_file_that_was_removed_is_gone_and_then_dropped(run_ictal, emu, tmp_path, remove):
    bad, out = night(emu / "P02/day3/eeg.edf"), tmp_path / "found"
    bad.write_bytes(bad.read_bytes()[:200])
    assert run_ictal("detect", emu, "--out", out, "--report").exit_code == 1
    remove(bad)

    ictal.detect(night(tmp_path / "elsewhere/P03/eeg.edf", seed=6).parents[1], out=out)
    (notice,) = ictal.diary(out).notices
    assert notice.startswith("Not counted: P02/day3/eeg.edf failed, and is now gone.")

    assert run_ictal("detect", emu, "--out", out).exit_code == 0
    assert ictal.diary(out).notices == []
    assert "day3" not in (out / "index.html").read_text()


def test_a_report_says_that_its_seizure_goes_on_from_the_file_before(emu, tmp_path):
    ictal.detect(emu / "P01", out=tmp_path / "found", report=True)

    first, second = ((tmp_path / f"found/day{day}/eeg_report.html").read_text() for day in (1, 2))
    assert "goes on from the file before, day1/eeg.edf" in second
    assert "goes on from" not in first


def test_files_that_fail_or_are_cut_short_are_recorded_with_the_cause(tmp_path):
    path = night(tmp_path / "P1/half.edf")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    write_edf(ictal.simulate(30, labels=["rat"], seizures=0), tmp_path / "P1/rat.edf")

    with pytest.warns(FailedInputWarning), pytest.warns(ictal.errors.IctalWarning, match="half.edf"):
        ictal.detect(tmp_path / "P1", out=tmp_path / "found")

    found = Results.load(tmp_path / "found")
    assert "whole records" in found.results[0].notes[0]
    assert "scalp" in found.failed[0].error


@pytest.mark.parametrize("seizures", [[SEIZURE], []], ids=["with a seizure", "without"])
@pytest.mark.parametrize("place", ["night_events.tsv", "derivatives/ictal/night_events.tsv"])
def test_a_copy_of_ictals_own_event_file_is_never_a_label(tmp_path, seizures, place):
    data = night(tmp_path / "P1/night.edf", seizures=seizures).parent
    ictal.detect(data, out=tmp_path / "found")
    text = (tmp_path / "found/night_events.tsv").read_text()
    (data / place).parent.mkdir(parents=True, exist_ok=True)

    as_excel_saves_it = re.sub(r"\.00\b", "", text).replace(".", ",").replace("\t", ";").replace("\n", "\r\n")
    for copy in (text.encode(), as_excel_saves_it.encode("utf-16")):
        (data / place).write_bytes(copy)
        assert ictal.read_study(data).labelled == []
        for reference, found in ((data, "found"), (data / place, "found/night_events.tsv")):
            with pytest.raises(LabelError):
                ictal.score(reference, tmp_path / found)


def test_an_event_file_that_a_person_corrected_is_a_label(tmp_path):
    data = night(tmp_path / "P1/night.edf").parent
    ictal.detect(data, out=data)
    header, row = (data / "night_events.tsv").read_text().splitlines()

    (data / "night_events.tsv").write_text(f"{header}\n50\t{row.partition('\t')[2]}\n")

    assert [event.onset_s for event in ictal.read_study(data)["P1"].events] == [50]


def test_szcores_own_reader_reads_the_event_file(tmp_path):
    annotations = pytest.importorskip("epilepsy2bids.annotations")

    (event,) = ictal.detect(night(tmp_path / "P1/night.edf"), out=tmp_path)["P1"].events

    read = annotations.Annotations.loadTsv(tmp_path / "night_events.tsv")
    assert read.getEvents() == [(event.onset_s, event.end_s)]


def test_score_says_when_the_model_was_trained_on_the_recordings(run_ictal, tmp_path):
    path = night(tmp_path / "P1/night.edf")
    (tmp_path / "P1/night_events.tsv").write_text(LABEL_FILE)
    detector = replace(ictal.Detector.bundled(), training_hashes=(ictal.read(path).fingerprint(),))
    ictal.detect(path.parent, detector, out=tmp_path / "found")

    assert "training set" in run_ictal("score", path.parent, tmp_path / "found").stderr


def test_a_review_of_one_channel_of_a_rack_labels_only_that_channel(run_ictal, tmp_path):
    from ictal.review.desk import Desk

    rack = ictal.simulate(200, labels=["EEG0", "EEG1"], seizures=0, start=START)
    write_edf(rack, tmp_path / "racks/rack.edf")
    run_ictal("detect", tmp_path / "racks", "--out", tmp_path / "found", "--channels", "EEG0")
    desk = Desk(tmp_path / "found", "A")
    desk.add(desk.open("racks"), 100, 140)

    study = ictal.read_study(tmp_path / "racks", labels=tmp_path / "found")

    assert [(record.channels, record.events[-1].onset_s) for record in study.labelled] == [(("EEG0",), 100)]


def test_a_sheet_gives_each_animal_of_a_file_its_own_result(run_ictal, tmp_path):
    write_edf(ictal.simulate(60, labels=["EEG0", "EEG1"], seizures=0), tmp_path / "racks/rack.edf")
    sheet = tmp_path / "sheet.csv"
    sheet.write_text(
        "animal,channel,file,start (s),end (s)\nrat0,EEG0,rack.edf,5,9\nrat1,EEG1,rack.edf,5,9\n"
    )

    run_ictal("detect", tmp_path / "racks", "--out", tmp_path / "found", "--labels", sheet)

    found = Results.load(tmp_path / "found")
    assert {name: own.records[0].channels for name, own in found.items()} == {
        "rat0": ("EEG0",),
        "rat1": ("EEG1",),
    }
    assert ictal.score(tmp_path / "racks", tmp_path / "found", labels=sheet).problems == ()


@pytest.mark.parametrize(
    ("folder", "later_s", "expected"),
    [
        ("rack", 3600, ["EEG"]),
        ("rack", 0, ["rack/a/EEG", "rack/b/EEG"]),
        ("other", 3600, ["other/EEG", "rack/EEG"]),
    ],
)
def test_a_channel_is_one_animal_only_in_files_that_follow_each_other(folder, later_s, expected):
    common = {
        "duration_s": 3600,
        "channels": ("EEG",),
        "settings": {"separate_channels": True},
        "stem": Path(),
    }
    results = [
        Result(
            recording=Path(name),
            name=name,
            subject=name.partition("/")[0],
            start=START + timedelta(seconds=at_s),
            **common,
        )
        for name, at_s in (("rack/a.edf", 0), (f"{folder}/b.edf", later_s))
    ]

    assert list(Results(results)) == expected


@pytest.mark.parametrize("command", ["reproduce murugavel2016 --data", "segments evaluate"])
def test_anothers_report_is_refused_before_the_work_starts(run_ictal, tmp_path, command):
    OutputFolder(tmp_path, "evaluate").write("report.html", "an evaluation")

    result = run_ictal(*command.split(), tmp_path, "--out", tmp_path)

    assert (result.exit_code, "report.html is kept" in result.stderr) == (2, True)


def test_a_result_replaces_only_its_own_unedited_files(tmp_path):
    def write(*names):
        with OutputFolder(tmp_path, "evaluate", ["report.html"]).replacing() as staging:
            for name in names:
                (staging / name).write_text(" ".join(names))

    write("report.html", "old.tsv", "edited.tsv")
    (tmp_path / "edited.tsv").write_text("mine")
    write("report.html", "new.tsv")
    with pytest.raises(OptionError, match=r"edited\.tsv"):
        write("report.html", "edited.tsv")

    left = {path.name: path.read_text() for path in tmp_path.iterdir() if path.is_file()}
    assert left == {
        "report.html": "report.html new.tsv",
        "new.tsv": "report.html new.tsv",
        "edited.tsv": "mine",
    }


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_killed_trainings_features_are_removed_by_the_next_and_a_running_ones_are_not(run_ictal, tmp_path):
    data, out = night(tmp_path / "P1/night.edf").parent, tmp_path / "models"
    (data / "night_events.tsv").write_text(LABEL_FILE)
    code = """
import os, sys
def kill(event, arguments):
    if event == "open" and ".ictal-features" in os.path.dirname(str(arguments[0])):
        os.kill(os.getpid(), 9)
sys.addaudithook(kill)
import ictal.__main__
"""
    command = ["train", str(data), "--out", str(out / "m.ictal")]
    assert subprocess.run([sys.executable, "-c", code, *command], check=False).returncode == -signal.SIGKILL
    assert any(path.is_dir() for path in out.iterdir())

    run_ictal(*command)

    assert not list(out.glob(".*"))
    with scratch_folder(out, "features") as running, scratch_folder(out, "features"):
        assert running.stat().st_mode == out.stat().st_mode


def test_a_reviewed_folder_of_the_first_release_opens_and_can_be_detected_into(run_ictal, tmp_path):
    study = shutil.copytree(Path(__file__).parent / "fixtures/first-release", tmp_path / "study")
    before = (study / "found/P01/day1/night_review.jsonl").read_bytes()

    (result,) = Results.load(study / "found")["P01"].records
    assert (result.start, len(result.events), np.isfinite(result.detection.scores).sum()) == (START, 1, 150)
    for _ in range(2):
        assert [
            one.label for one in ictal.read_study(study / "emu", labels=study / "found")["P01"].events
        ] == ["focal"]
        run = run_ictal("detect", study / "emu", "--out", study / "found", "--burden", "--export", "csv")
        assert (run.exit_code, run.stderr) == (0, "")
    assert (study / "found/P01/day1/night_review.jsonl").read_bytes() == before
