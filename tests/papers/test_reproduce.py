import json
import shutil
from html import unescape

import numpy as np
import pytest
from scipy.signal import lfilter

import ictal
from ictal.errors import RecordingError, TrainingError
from ictal.events.event import Event
from ictal.labels.szcore import format_events
from ictal.papers import reproductions
from ictal.papers.cases import Cases, Predictions
from ictal.papers.datasets import THREE_STATES, Bonn, load_labelled, load_stand_in, patient_cases
from ictal.parallel import Workers
from ictal.recipes.catalogue import get_recipe
from ictal.recordings.writing import write_edf
from ictal.training.planning import store_study

ONE_THREAD = Workers(jobs=1)


@pytest.fixture(scope="module")
def simulated_bonn(tmp_path_factory):
    """Noise of another colour and size in each set. Z000 and Z001 are copies."""
    folder, rng = tmp_path_factory.mktemp("bonn"), np.random.default_rng(0)
    for number, name in enumerate("ZONFS"):
        (folder / name).mkdir()
        signals = lfilter([10 * 2**number], [1, 0.4 - 0.3 * number], rng.normal(size=(7, 1800)))
        signals[1] = signals[0] if name == "Z" else signals[1]
        for at, signal in enumerate(signals):
            np.savetxt(folder / name / f"{name}{at:03}.txt", signal, fmt="%d")
    return folder


@pytest.fixture(scope="module")
def simulated_study(tmp_path_factory):
    """Two patients with two records each, cut into two clips. Seizures are loud noise of another colour."""
    folder, rng = tmp_path_factory.mktemp("study"), np.random.default_rng(0)
    seizure = Event(onset_s=20, duration_s=20)
    for subject, record, span in np.ndindex(2, 2, 2):
        signal_uv = 10 * rng.normal(size=(2, 40 * 128))
        signal_uv[:, 20 * 128 :] = lfilter([8], [1, -0.8], signal_uv[:, 20 * 128 :])
        stem = folder / f"chb0{subject + 2}" / f"chb0{subject + 2}_0{record}_{span}00-{span}40"
        write_edf(ictal.Recording.from_array(signal_uv, 128, ["F3-C3", "C3-P3"]), stem.with_suffix(".edf"))
        stem.with_name(f"{stem.name}_events.tsv").write_text(
            format_events([seizure], duration_s=40, start=None)
        )
    return folder


@pytest.fixture(autouse=True)
def short_searches(monkeypatch):
    monkeypatch.setattr(reproductions, "_N_GENERATIONS", 1)
    monkeypatch.setattr(reproductions, "_N_HALVINGS", 1)
    monkeypatch.setattr("ictal.papers.datasets.N_BONN_FOLDS", 2)


@pytest.mark.parametrize(
    ("paper", "data", "figure"),
    [
        ("kumar2022", "simulated_study", "patients"),
        ("rajaguru2016", "simulated_study", "perfect"),
        ("gaidar2020", "simulated_bonn", "pca"),
        ("rajendran2019", "simulated_bonn", "ar_spectrum"),
        ("murugavel2016", "simulated_bonn", "confusion_matrix"),
    ],
)
def test_a_paper_gets_labelled_tables_figures_and_a_summary(
    paper, data, figure, request, run_ictal, tmp_path
):
    result = run_ictal(
        "reproduce", paper, "--data", request.getfixturevalue(data), "--out", tmp_path, "--jobs", 1
    )

    assert (result.exit_code, result.stderr) == (0, "")
    summary, page = (
        json.loads((tmp_path / "summary.json").read_text()),
        (tmp_path / "report.html").read_text("utf-8"),
    )
    assert 0.7 < summary["accuracy"] <= 1
    assert f"{100 * summary['accuracy']:.1f} %" in result.stdout
    assert all(label in result.stdout for label in ("claimed", "paper's protocol", "leak-free"))
    assert ("Stand-in" in page) == ("Stand-in" in result.stdout) == (paper != "murugavel2016")
    # The headline's figures are one row, or one column, of a table that has the claim.
    _, claimed, protocol, leak_free = summary["like_for_like"].values()
    rows = [list(row.values()) for table in summary["tables"].values() for row in table["rows"]]
    lines = [*rows, [row[-1] for row in rows]]
    assert any(claimed in line and protocol in line and leak_free in line for line in lines) or not claimed
    headline = unescape(page.partition("<p>")[2].partition("</p>")[0])
    assert f"{100 * protocol:.1f} % under the paper's protocol and {100 * leak_free:.1f} %" in headline
    assert all(part in page for part in ("Why the figures differ", "Data and classes", "Terms"))
    assert {path.stem for path in tmp_path.glob("*.tsv")} == set(summary["tables"])
    assert (tmp_path / f"{figure}.png").read_bytes().startswith(b"\x89PNG")


def is_split(groups, folds):
    return any(set(groups[train]) & set(groups[test]) for train, test in folds)


def test_only_the_papers_protocol_puts_a_segment_or_its_copy_on_both_sides(simulated_bonn):
    epochs = Bonn.load(simulated_bonn, 0, ONE_THREAD).epochs(THREE_STATES, 2, most=3)
    cases = epochs.cases(get_recipe("rajaguru2016"))
    segments = np.array([path.stem.replace("Z001", "Z000") for path in epochs.segments.paths])

    assert np.bincount(cases.classes).tolist() == [42, 42, 21]
    assert not is_split(segments, cases.leak_free_folds)
    assert is_split(segments, cases.shuffled(2, 0))


def test_recordings_give_labelled_windows_and_folds_of_whole_subjects(simulated_study):
    source = load_stand_in(simulated_study, 0, ONE_THREAD, classes=THREE_STATES, epoch_s=2)

    cases = source.cases(get_recipe("rajaguru2016"))

    assert np.array_equal(np.median(np.abs(cases.rows), axis=(1, 2)) > 45, cases.classes)
    assert np.bincount(cases.classes).tolist() == [80, 80]
    assert not is_split(cases.groups // 4, cases.leak_free_folds)


def test_clips_of_one_record_stay_on_one_side(simulated_study):
    own = load_labelled(simulated_study).labelled[:4]
    with store_study(own, get_recipe("kumar2022"), workers=ONE_THREAD) as (stored, _):
        cases = patient_cases(stored)

    assert [len(test) for _, test in cases.leak_free_folds] == [40, 40]
    assert not is_split(cases.groups // 2, cases.leak_free_folds)


def test_one_subjects_clips_stay_with_their_record_for_every_paper(simulated_study):
    source = load_stand_in(simulated_study / "chb02", 0, ONE_THREAD, classes=THREE_STATES, epoch_s=2)

    cases = source.cases(get_recipe("rajaguru2016"))

    assert not is_split(cases.groups // 2, cases.leak_free_folds)


def test_records_that_share_any_clip_stay_on_one_side(simulated_study, tmp_path):
    for path in simulated_study.glob("*/*_00_*"):
        shutil.copy(path, tmp_path)
    for path in (simulated_study / "chb02").glob("*_01_*"):
        shutil.copy(path, tmp_path)
    shutil.copy(tmp_path / "chb02_00_100-140.edf", tmp_path / "chb02_01_100-140.edf")

    clips = load_labelled(tmp_path).labelled
    with store_study(clips, get_recipe("kumar2022"), workers=ONE_THREAD) as (stored, _):
        cases = patient_cases(stored)

    assert not is_split(np.array([part.fingerprint for part in stored])[cases.groups], cases.leak_free_folds)


def test_a_patient_whose_seizures_no_fold_can_test_is_left_out_and_named(simulated_study, tmp_path):
    study = shutil.copytree(simulated_study, tmp_path / "study")
    for path in study.glob("chb03/chb03_01_*_events.tsv"):
        path.write_text(format_events([], duration_s=40, start=None))

    found = ictal.reproduce("kumar2022", study, workers=ONE_THREAD)

    assert found.to_frame("patients")["patient"].tolist() == ["chb02"]
    assert found.accuracy == found.to_frame("patients")["leak-free accuracy"][0]
    assert "chb03 is left out" in found.data
    with pytest.raises(TrainingError, match="No fold"):
        ictal.reproduce("rajaguru2016", study / "chb03", workers=ONE_THREAD)


def test_subjects_named_a_to_e_are_not_taken_for_the_bonn_sets(simulated_study, tmp_path):
    for name in "ABCDE":
        shutil.copytree(simulated_study / "chb02", tmp_path / name)

    source = load_stand_in(tmp_path, 0, ONE_THREAD, classes=THREE_STATES, epoch_s=2)

    assert len(source.recordings) == 20


def test_rare_seizures_weigh_as_much_as_background_when_rows_are_left_out():
    classes = np.repeat([0, 1], [30_000, 90])
    cases = Cases(
        recipe=get_recipe("kumar2022"),
        rows=np.zeros((len(classes), 1, 1), np.float32),
        classes=classes,
        class_names=("background", "seizure"),
        groups=classes,
        leak_free_folds=(),
        n_channels=1,
        rate_hz=256,
    )

    training = cases._training_rows(np.arange(len(classes)), 0)

    assert np.bincount(training.classes).tolist() == pytest.approx([10_000, 90], abs=1)
    assert np.bincount(training.classes, training.weights) == pytest.approx([5045, 5045], abs=1)


def test_sensitivity_and_specificity_are_of_the_last_class():
    outcome = Predictions(by_fold=[([0, 0, 1, 1], [0, 1, 1, 2]), ([2, 2, 2], [2, 2, 0])], n_classes=3)

    assert (outcome.accuracy, outcome.sensitivity, outcome.specificity) == (4 / 7, 2 / 3, 3 / 4)


@pytest.mark.parametrize(
    ("paper", "status", "cause"),
    [("murugavel2016", 2, "not the Bonn set"), ("kumar2022", 1, "no labelled recording")],
)
def test_the_wrong_data_is_named(paper, status, cause, simulated_bonn, simulated_study, run_ictal, tmp_path):
    data = simulated_study if paper == "murugavel2016" else simulated_bonn

    result = run_ictal("reproduce", paper, "--data", data, "--out", tmp_path)

    assert result.exit_code == status
    assert cause in result.stderr


def test_an_empty_bonn_folder_is_named(simulated_bonn, tmp_path):
    bonn = shutil.copytree(simulated_bonn, tmp_path / "bonn", ignore=shutil.ignore_patterns("N0*"))

    with pytest.raises(RecordingError, match="N is empty"):
        Bonn.load(bonn, 0, ONE_THREAD)


def test_five_bonn_classes_are_held_out_at_70_to_85_percent(real_data):
    cases = Bonn.load(real_data / "bonn", 0, ONE_THREAD).cases(get_recipe("murugavel2016"))

    assert 0.7 < cases.classify(cases.leak_free_folds, 0, ONE_THREAD, "").accuracy < 0.85
