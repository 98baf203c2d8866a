import csv
import errno
import json
import shutil
from datetime import datetime, timedelta

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import ictal
from ictal.errors import IctalWarning
from ictal.files import write_text
from ictal.labels.szcore import format_events
from ictal.recordings.writing import write_edf


def add_recording(path, seed, *, seizures=2, duration_s=400, day=1):
    start = datetime(2024, 3, day, 9)
    recording = ictal.simulate(
        duration_s, seed=seed, rate_hz=128, labels=["F7-T7", "F8-T8"], seizures=seizures, start=start
    )
    write_edf(recording, path)
    text = format_events(recording.events, duration_s=duration_s, start=start)
    path.with_name(f"{path.stem}_events.tsv").write_text(text)


def table(path):
    return list(csv.DictReader(path.read_text().splitlines(), delimiter="\t"))


def summary(out):
    return json.loads((out / "summary.json").read_text())


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    for seed, subject in enumerate(["ann", "bo", "=<b>$\\x$ 陈"]):
        add_recording(folder / subject / "night.edf", seed)
    return folder


@pytest.fixture(scope="module")
def evaluated(study, tmp_path_factory, run_ictal):
    out = tmp_path_factory.mktemp("out")
    result = run_ictal("evaluate", study, "--out", out)
    assert (result.exit_code, result.stderr) == (0, "")
    return out


def test_the_summary_is_what_the_held_out_files_score(study, evaluated):
    written = summary(evaluated)

    assert ictal.score(study, evaluated / "held_out").mean == pytest.approx(written["mean"], abs=1e-3)
    for row in written["subjects"]:
        scores = [
            float(line["probability"])
            for line in table(evaluated / "held_out" / row["subject"] / "night_scores.tsv")
        ]
        truth = np.zeros(400)
        for event in table(study / row["subject"] / "night_events.tsv"):
            truth[round(float(event["onset"])) : round(float(event["onset"]) + float(event["duration"]))] = 1
        assert row["auroc"] == pytest.approx(roc_auc_score(truth, scores), abs=1e-3)
    low, high = written["intervals"]["auroc"]
    assert low < written["mean"]["auroc"] < high
    assert written["mean"]["auroc"] > 0.8


def test_pictures_are_written_and_names_stay_text(evaluated):
    page = (evaluated / "report.html").read_text()

    assert "=&lt;b&gt;" in page
    assert "<b>$" not in page
    assert table(evaluated / "subjects.tsv")[0]["subject"].startswith("'=")
    assert page.count("<img") == len(list(evaluated.rglob("*.png"))) == 5


def test_test_labels_do_not_reach_the_model(study, evaluated, tmp_path):
    data = shutil.copytree(study, tmp_path / "data")
    wrong = [ictal.Event(onset_s=5, duration_s=100)]
    (data / "ann/night_events.tsv").write_text(format_events(wrong, duration_s=400, start=None))

    ictal.evaluate(data, out=tmp_path / "out", jobs=1)

    def is_unchanged(name):
        return (tmp_path / "out/held_out" / name).read_text() == (evaluated / "held_out" / name).read_text()

    assert is_unchanged("ann/night_scores.tsv")
    assert is_unchanged("ann/night_events.tsv")
    assert not is_unchanged("bo/night_scores.tsv")


def test_copies_bad_files_and_unlabelled_ones_are_each_named(study, evaluated, tmp_path, run_ictal):
    data, out = shutil.copytree(study, tmp_path / "data"), shutil.copytree(evaluated, tmp_path / "out")
    shutil.rmtree(next(data.glob("=*")))
    shutil.copytree(data / "ann", data / "twin")
    shutil.copy(data / "bo/night.edf", data / "bo/unlabelled.edf")
    (data / "bo/broken.edf").write_text("not a recording")

    result = run_ictal("evaluate", data, "--out", out)

    assert result.exit_code == 1
    for named, line in zip(
        ["twin/night.edf", "unlabelled.edf", "broken.edf"], result.stderr.splitlines(), strict=True
    ):
        assert named in line
    assert [fold["test_subjects"] for fold in summary(out)["folds"]] == [["ann", "twin"], ["bo"]]
    assert len(list(out.rglob("*_events.tsv"))) == len(list(out.glob("timelines/*"))) == 3


def test_a_fold_without_a_seizure_to_learn_from_is_skipped(tmp_path):
    add_recording(tmp_path / "ann/1.edf", 0)
    add_recording(tmp_path / "ann/2.edf", 1, seizures=0, day=2)

    with pytest.warns(IctalWarning, match="ann, fold 1 .* skipped.*no seizure"):
        result = ictal.evaluate(tmp_path, split="record")

    assert [source.name for source, _ in result.held_out] == ["ann/2.edf"]
    assert result.mean["event_sensitivity"] is None


def test_when_no_fold_can_be_trained_each_reason_is_given(study, tmp_path, run_ictal):
    result = run_ictal("evaluate", study, "--out", tmp_path, "--split", "record")

    assert result.exit_code == 1
    assert result.stderr.count("only one distinct recording") == 3


def test_steps_in_time_are_joined_and_the_first_span_is_not_scored(tmp_path):
    seizures = [ictal.Event(onset_s=onset_s, duration_s=40) for onset_s in (100, 300, 800, 1200)]
    add_recording(tmp_path / "ann/long.edf", 0, seizures=seizures, duration_s=1440)

    result = ictal.evaluate(tmp_path, split="time", first_hours=0.2, step_hours=0.1)

    ((_, detection),) = result.held_out
    assert np.flatnonzero(~np.isnan(detection.scores)).tolist() == list(range(720, 1440))
    assert [fold.train_hours for fold in result.folds] == [0.2, 0.3]
    assert [result.total[name] for name in ("hours", "hours_not_judged", "seizures")] == [0.2, 0, 2]


@pytest.mark.parametrize(("folder", "file"), [("held_out", "ann/night_events.tsv"), (".", "subjects.tsv")])
def test_users_files_in_the_output_folder_are_never_replaced(study, tmp_path, run_ictal, folder, file):
    data = shutil.copytree(study, tmp_path / folder, dirs_exist_ok=True)
    (data / file).touch()
    before = (data / file).read_bytes()

    result = run_ictal("evaluate", data, "--out", tmp_path)

    assert result.exit_code == 2
    assert "Choose another --out" in result.stderr
    assert (data / file).read_bytes() == before


def test_a_simulated_rat_study_goes_from_a_sheet_of_clock_times_to_detections(tmp_path, run_ictal):
    data, sheet, model, found = (tmp_path / name for name in ("rats", "seizures.csv", "rats.ictal", "found"))
    start = datetime(2024, 5, 6, 23, 52)
    lines = ["Animal,File,Seizure start,Seizure end"]
    for rat in range(3):
        seizures = [ictal.Event(onset_s=onset_s + 7 * rat, duration_s=40) for onset_s in (150, 350, 700)]
        recording = ictal.simulate(900, seed=rat, rate_hz=416, labels=["EEG"], seizures=seizures, start=start)
        write_edf(recording, data / f"cage{rat}.edf")
        for seizure in seizures:
            clock = (f"{start + timedelta(seconds=s):%H:%M:%S}" for s in (seizure.onset_s, seizure.end_s))
            lines.append(",".join([f"rat{rat}", f"cage{rat}.edf", *clock]))
    sheet.write_text("\n".join(lines))
    labelled = (data, "--labels", sheet, "--times", "clock")
    brief = ("--before-s", 5, "--after-s", 5, "--merge-s", 10)

    results = [
        run_ictal("inspect", *labelled, "--json"),
        run_ictal("train", *labelled, "--jobs", 1, "--out", model),
        run_ictal("evaluate", *labelled, *brief, "--out", tmp_path / "out"),
        run_ictal("detect", data, "--model", model, "--out", found),
        run_ictal("score", data, found, *labelled[1:], *brief, "--json"),
    ]

    assert [result.exit_code for result in results] == [0] * 5, [result.stderr for result in results]
    assert [event["onset_s"] for event in json.loads(results[0].stdout)[0]["events"]] == [150, 350, 700]
    assert summary(tmp_path / "out")["mean"]["auroc"] > 0.9
    assert json.loads(results[4].stdout)["mean"]["event_f1"] > 0.8
    days = table(tmp_path / "out/labelled_burden_by_day.tsv")
    assert [(row["day"], row["seizures"]) for row in days] == [("2024-05-06", "2"), ("2024-05-07", "1")] * 3


def test_animals_that_share_a_file_are_separate_subjects(tmp_path, run_ictal):
    rats = [ictal.simulate(400, seed=seed, rate_hz=128, labels=["EEG"], seizures=2) for seed in range(2)]
    signal_uv = np.vstack([rat.read() for rat in rats])
    write_edf(ictal.Recording.from_array(signal_uv, 128, ["EEG0", "EEG1"]), tmp_path / "data/rack.edf")
    rows = [f"rat{n},EEG{n},rack.edf,{e.onset_s},{e.end_s}" for n, rat in enumerate(rats) for e in rat.events]
    (tmp_path / "sheet.csv").write_text("\n".join(["Animal,Channel,File,Start (s),End (s)", *rows]))
    labels = ("--labels", tmp_path / "sheet.csv")

    result = run_ictal("evaluate", tmp_path / "data", *labels, "--out", tmp_path / "out")
    again = run_ictal("score", tmp_path / "data", tmp_path / "out/held_out", *labels, "--json")

    assert (result.exit_code, result.stderr, again.stderr) == (0, "", "")
    assert [fold["test_subjects"] for fold in summary(tmp_path / "out")["folds"]] == [["rat0"], ["rat1"]]
    assert json.loads(again.stdout)["total"] == summary(tmp_path / "out")["total"]


@pytest.mark.parametrize(
    ("channels", "hits", "status"), [(("B",), [1, 1], 0), (("B", "A"), [0, 0], 1), ((), [0, 0], 1)]
)
def test_one_event_file_for_a_rack_is_shared_out_by_channel(tmp_path, run_ictal, channels, hits, status):
    write_edf(ictal.Recording.from_array(np.zeros((2, 600)), 1, ["A", "B"]), tmp_path / "data/rack.edf")
    sheet = tmp_path / "sheet.csv"
    sheet.write_text("animal,channel,file,start,end\na,A,rack.edf,100,130\nb,B,rack.edf,120,150")
    events = [
        ictal.Event(onset_s=100, duration_s=30, channels=("A",)),
        ictal.Event(onset_s=120, duration_s=30, channels=channels),
        ictal.Event(onset_s=400, duration_s=30, channels=("A",)),
    ]
    write_text(tmp_path / "found/rack_events.tsv", format_events(events, duration_s=600, start=None))

    result = run_ictal("score", tmp_path / "data", tmp_path / "found", "--labels", sheet, "--json")

    rows = json.loads(result.stdout)["subjects"]
    assert (result.exit_code, [row["hits"] for row in rows]) == (status, hits)
    assert [row["false_alarms"] for row in rows] == [1 - status, 0]
    assert result.stderr.count("not one animal's") == 2 * status


def test_a_full_disk_keeps_the_earlier_evaluation_and_still_prints_the_figures(
    study, evaluated, tmp_path, run_ictal, monkeypatch
):
    def contents():
        return {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}

    def fail(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    out = shutil.copytree(evaluated, tmp_path / "out")
    before = contents()
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", fail)

    result = run_ictal("evaluate", study, "--out", out, "--folds", 2)

    assert (result.exit_code, result.stderr.count("\n"), contents()) == (1, 1, before)
    assert "Mean" in result.stdout
