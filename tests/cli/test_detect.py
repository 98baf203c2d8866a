import errno
import os
import re
import shutil
import subprocess
import sys
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest

import ictal
from ictal.recordings.writing import write_edf

LABELS = ("F7", "T7", "P7", "F8", "T8", "P8")
START = datetime(2021, 3, 4, 22)


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    path = tmp_path_factory.mktemp("source") / "night.edf"
    seizure = ictal.Event(onset_s=100, duration_s=40, label="generalised")
    write_edf(ictal.simulate(200, seed=4, labels=LABELS, seizures=[seizure], start=START), path)
    return path


@pytest.fixture
def data(night, tmp_path):
    for name in ("a/nuit étoilée.edf", "sub-01/eeg/sub-01_run-1_eeg.edf"):
        (tmp_path / "data" / name).parent.mkdir(parents=True)
        shutil.copy(night, tmp_path / "data" / name)
    return tmp_path / "data"


def visible(folder):
    return sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*.*") if ".ictal" not in p.parts)


def table(path):
    return [line.split("\t") for line in path.read_text().splitlines()]


def test_outputs_mirror_the_folder_and_equal_the_python_result(run_ictal, data, night, tmp_path):
    result = run_ictal("detect", data, "--out", tmp_path / "out", "--scores")

    found = ictal.detect(night)
    assert (result.exit_code, result.stderr) == (0, "")
    assert visible(tmp_path / "out") == [
        f"{stem}_{kind}.tsv"
        for stem in ("a/nuit étoilée", "sub-01/eeg/sub-01_run-1")
        for kind in ("events", "scores")
    ]
    _, row = table(tmp_path / "out/a/nuit étoilée_events.tsv")
    assert (float(row[0]), row[2], row[5:]) == (
        found.events[0].onset_s,
        "sz",
        ["2021-03-04 22:00:00", "200.00"],
    )
    header, *rows = table(tmp_path / "out/a/nuit étoilée_scores.tsv")
    assert header == ["onset", "probability"]
    assert np.array(rows, float) == pytest.approx(np.c_[range(200), found.scores], rel=1e-5)


def test_bad_files_get_one_line_each_and_the_rest_are_done(run_ictal, data, tmp_path):
    (data / "empty.edf").touch()
    write_edf(ictal.simulate(30, labels=["rat"], seizures=0), data / "rat.edf")

    result = run_ictal("detect", data, tmp_path / "absent.edf", "--out", tmp_path / "out")

    assert result.exit_code == 1
    lines = result.stderr.splitlines()
    assert [sum(name in line for line in lines) for name in ("empty.edf", "rat.edf", "absent.edf")] == [
        1,
        1,
        1,
    ]
    assert (len(lines), len(visible(tmp_path / "out"))) == (3, 2)


def test_two_seconds_get_an_event_file_under_the_name_asked_for(run_ictal, tmp_path):
    write_edf(ictal.simulate(2, seizures=0), tmp_path / "short.edf")

    for name in ("x_events.tsv", "answer.tsv", "answer.tsv"):
        assert run_ictal("detect", tmp_path / "short.edf", "--out", tmp_path / "out" / name).exit_code == 0
        assert table(tmp_path / "out" / name)[1][:3] == ["0.00", "2.00", "bckg"]
    assert visible(tmp_path / "out") == ["answer.tsv", "x_events.tsv"]


def test_one_file_cannot_hold_two_recordings(run_ictal, data, tmp_path):
    assert run_ictal("detect", data, "--out", tmp_path / "one.tsv").exit_code == 2


def test_labels_and_edited_outputs_are_never_overwritten(run_ictal, data):
    labels, edited = data / "a/nuit étoilée_events.tsv", data / "sub-01/eeg/sub-01_run-1_events.tsv"
    labels.write_text("mine")
    assert run_ictal("detect", data, "--out", data).exit_code == 1
    edited.write_text("corrected")

    result = run_ictal("detect", data, "--out", data, "--threshold", 0.9)

    assert (labels.read_text(), edited.read_text()) == ("mine", "corrected")
    assert result.stderr.count("did not write") == 2


def test_recordings_that_would_share_an_output_are_told_apart(run_ictal, night, tmp_path):
    night, twin = (shutil.copy(night, tmp_path / name) for name in ("night.edf", "night.bdf"))

    result = run_ictal("detect", night, night, twin, "--out", tmp_path / "out")

    assert (result.exit_code, result.stdout.count("1 seizure"), result.stderr.count("would write")) == (
        1,
        1,
        1,
    )


def test_a_rerun_skips_only_what_was_finished_with_the_same_file_and_settings(run_ictal, data, tmp_path):
    def n_skipped(*extra):
        result = run_ictal("detect", data, "--out", tmp_path / "out", *extra)
        assert (result.exit_code, result.stdout.count("seizure")) == (0, 2)
        return result.stdout.count("already done")

    assert [n_skipped(), n_skipped("--scores")] == [0, 2]
    assert len(visible(tmp_path / "out")) == 4
    (tmp_path / "out/a/nuit étoilée_events.tsv").unlink()
    assert n_skipped() == 1
    os.utime(data / "a/nuit étoilée.edf", (0, 0))
    assert n_skipped() == 1
    assert [n_skipped("--threshold", 0.5), n_skipped("--channels", "F7-T7")] == [0, 0]


@pytest.mark.parametrize(
    ("failure", "status"), [(OSError(errno.ENOSPC, "No space left"), 1), (KeyboardInterrupt(), 130)]
)
def test_a_full_disk_or_ctrl_c_keeps_the_earlier_outputs(
    run_ictal, night, tmp_path, monkeypatch, failure, status
):
    run_ictal("detect", night, "--out", tmp_path, "--scores")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    def fail(*_, **__):
        raise failure

    monkeypatch.setattr(np, "savez", fail)
    result = run_ictal("detect", night, "--out", tmp_path, "--threshold", 0.99)

    assert (result.exit_code, len(result.stderr.splitlines())) == (status, 1)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before


@pytest.mark.parametrize(("pause_s", "carried"), [(0, True), (600, False)])
def test_files_that_follow_each_other_carry_the_background_across(
    run_ictal, night, tmp_path, pause_s, carried
):
    whole = ictal.read(night)
    for name, first_s, start in (("b", 0, START), ("a", 90, START + timedelta(seconds=90 + pause_s))):
        piece = ictal.Recording.from_array(whole.read(first_s, first_s + 90), 256, LABELS, start=start)
        write_edf(piece, tmp_path / "data" / f"{name}.edf")

    run_ictal("detect", tmp_path / "data", "--out", tmp_path / "out", "--scores")

    scores = np.array(table(tmp_path / "out/a_scores.tsv")[1:81], float)[:, 1]
    assert np.allclose(scores, ictal.detect(whole).scores[90:170], rtol=1e-4, atol=0) == carried


def test_detect_loads_no_fitting_or_plotting_library_and_help_loads_no_numpy(night, tmp_path):
    def modules_after(*arguments):
        code = "import sys, atexit; atexit.register(lambda: print(*sys.modules)); import ictal.__main__"
        run = subprocess.run(
            [sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=True
        )
        return set(run.stdout.splitlines()[-1].split())

    assert "numpy" not in modules_after("--help")
    heavy = {"sklearn", "xgboost", "matplotlib", "scipy.signal", "pandas"}
    assert not heavy & modules_after("detect", night, "--out", tmp_path)


def test_the_demo_says_that_it_is_simulated_and_finds_the_subtle_seizures_once_adapted(run_ictal, tmp_path):
    result = run_ictal("demo", "--out", tmp_path)

    assert result.exit_code == 0
    assert "is simulated" in result.stdout
    rows = [re.split(r"  +", line) for line in result.stdout.splitlines()[4:-1]]
    assert [(kind, before == "missed", after == "missed") for kind, _, before, after in rows] == [
        (kind, kind == "subtle", False) for kind in ("subtle", "focal", "subtle", "subtle")
    ]
    assert ictal.Detector.load(tmp_path / "ictal-simulated.ictal").personal
    assert {"index.html", "ictal-simulated_report.html", "ictal-simulated_events.tsv"} <= set(
        visible(tmp_path)
    )


def test_every_real_clip_gets_its_events(run_ictal, real_data, tmp_path):
    for source in ("chbmit", "siena", "onsets", "background"):
        result = run_ictal("detect", real_data / source, "--out", tmp_path / source)

        assert (result.exit_code, result.stderr) == (0, "")
        assert len(visible(tmp_path / source)) == len(list(Path(real_data / source).rglob("*.edf")))
        assert "training set" in result.stdout
