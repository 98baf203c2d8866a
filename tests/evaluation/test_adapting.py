import json
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest

import ictal
from ictal import Event
from ictal.adaptation.stay import Stay
from ictal.errors import IctalWarning, OptionError, TrainingError
from ictal.recordings.writing import write_edf

START = datetime(2024, 3, 4, 22)
LINE_S = 180


def labelled(recording, *spans_s, subject="P01"):
    (record,) = ictal.read_study({subject: recording}).records
    events = tuple(Event(onset_s=onset_s, duration_s=length_s) for onset_s, length_s in spans_s)
    return replace(record, events=events, label_source="test")


@pytest.fixture
def models(monkeypatch):
    """The adapted models, in the order in which they are made."""
    made, adapt = [], Stay.adapt
    monkeypatch.setattr(Stay, "adapt", lambda stay: made.append(adapt(stay)) or made[-1])
    return made


@pytest.fixture(scope="module")
def night(make_eeg):
    return make_eeg(600, [(onset_s, 20, 11, (0, 1), 8) for onset_s in (100, 300, 500)])


def test_only_what_follows_the_first_seizure_is_scored_for_both_models(night):
    study = ictal.Study([labelled(night, (100, 20), (300, 20), (500, 20))])

    result = ictal.evaluate(study, adapt=1, jobs=1)

    for scores in (result, result.unadapted):
        assert (scores.total["seizures"], scores.total["hours"]) == (2, pytest.approx((600 - LINE_S) / 3600))
    assert (result.total["hits"], result.total["false_alarms"], result.unadapted.total["hits"]) == (2, 0, 0)
    ((_, detection),) = result.held_out
    assert np.flatnonzero(np.isnan(detection.scores)).tolist() == list(range(LINE_S))
    plain = ictal.detect(night, jobs=1).scores[LINE_S:]
    np.testing.assert_array_equal(result.unadapted.comparisons[0].scores[LINE_S:], plain)


def test_nothing_after_the_line_reaches_the_model(night, make_eeg, models):
    def adapt_with(signal_uv, *later_spans_s, other=()):
        recording = ictal.Recording.from_array(signal_uv, 128, night.labels, start=START)
        ictal.evaluate(ictal.Study([labelled(recording, (100, 20), *later_spans_s), *other]), adapt=1, jobs=1)
        return models[-1].digest()

    signal_uv = night.read()
    after, just_before = signal_uv.copy(), signal_uv.copy()
    after[:, LINE_S * 128 :] = 5 * after[::-1, : LINE_S * 128 - 1 : -1]
    just_before[:, (LINE_S - 1) * 128 : LINE_S * 128] *= 2
    next_file = labelled(make_eeg(100, seed=1, name="next", start=START + timedelta(seconds=600)), (20, 30))

    usual = adapt_with(signal_uv, (300, 20))

    assert adapt_with(after, (400, 50), other=[next_file]) == usual
    assert adapt_with(just_before, (300, 20)) != usual


def test_the_line_stays_clear_of_a_seizure_that_soon_follows(night):
    result = ictal.evaluate(ictal.Study([labelled(night, (100, 20), (130, 10))]), adapt=1, jobs=1)

    assert (result.folds[0].train_hours * 3600, result.total["seizures"]) == (pytest.approx(125), 1)


def test_a_seizure_across_two_files_is_one_of_the_first_seizures(night):
    signal_uv = night.read()
    first = ictal.Recording.from_array(signal_uv[:, : 110 * 128], 128, night.labels, start=START)
    second = ictal.Recording.from_array(
        signal_uv[:, 110 * 128 :], 128, night.labels, start=START + timedelta(seconds=110)
    )
    first.name, second.name = "b", "a"
    study = ictal.Study([labelled(first, (100, 10)), labelled(second, (0, 10), (190, 20), (390, 20))])

    result = ictal.evaluate(study, adapt=2, jobs=1)

    assert (result.folds[0].train_hours * 3600, result.total["seizures"]) == (pytest.approx(380), 1)


def test_a_subject_with_too_few_seizures_is_named_and_left_out(night, make_eeg):
    few = labelled(make_eeg(100, seed=1), (20, 20), subject="P02")

    with pytest.warns(IctalWarning, match="P02 .* was skipped: Labelled seizures: 1, of the 2"):
        result = ictal.evaluate(ictal.Study([labelled(night, (100, 20), (300, 20)), few]), adapt=2, jobs=1)

    assert [row["subject"] for row in result.subjects + result.unadapted.subjects] == ["P01", "P01"]
    with pytest.raises(TrainingError, match="P02: Labelled seizures: 1"):
        ictal.evaluate(ictal.Study([few]), adapt=2)


def test_a_general_model_that_has_seen_the_recordings_is_no_fair_test(night):
    seen = replace(ictal.Detector.bundled(), training_hashes=(night.fingerprint(),))

    with pytest.warns(IctalWarning, match="was trained on recordings of P01"):
        result = ictal.evaluate(ictal.Study([labelled(night, (100, 20))]), adapt=1, detector=seen, jobs=1)

    assert "was trained on" in result.warnings[0]


@pytest.mark.parametrize(
    "options",
    [
        {"adapt": 0},
        {"adapt": 1, "folds": 3},
        {"adapt": 1, "split": "record"},
        {"adapt": 1, "recipe": "kumar2022"},
        {"detector": "a.ictal"},
    ],
)
def test_options_that_contradict_adapting_are_refused(options):
    with pytest.raises(OptionError, match="adapt="):
        ictal.evaluate([], **options)


def test_the_command_shows_and_saves_both_models(night, run_ictal, tmp_path):
    write_edf(night, tmp_path / "data/P01/night.edf")
    (tmp_path / "sheet.csv").write_text("file,onset,duration\nnight.edf,100,20\nnight.edf,300,20\n")

    result = run_ictal(
        "evaluate",
        tmp_path / "data",
        "--labels",
        tmp_path / "sheet.csv",
        "--adapt",
        1,
        "--out",
        tmp_path / "out",
    )

    assert [line.split()[:2] for line in result.stdout.splitlines()[1:3]] == [
        ["P01", "unadapted"],
        ["P01", "adapted"],
    ]
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert (
        summary["settings"]["adapt"],
        summary["total"]["hits"],
        summary["unadapted"]["total"]["hits"],
    ) == (1, 1, 0)
    assert "unadapted" in (tmp_path / "out/report.html").read_text()
    assert (tmp_path / "out/subjects_unadapted.tsv").exists()
