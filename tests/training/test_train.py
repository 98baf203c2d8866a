from dataclasses import replace

import numpy as np
import pytest

import ictal
from ictal.datasets.reading import read_study
from ictal.errors import IctalWarning, TrainingError
from ictal.labels.szcore import format_events
from ictal.parallel import Workers
from ictal.recipes.default import Default
from ictal.recordings.writing import write_edf
from ictal.training.feature_store import detect_stored
from ictal.training.fitting import fit_detector
from ictal.training.planning import store_study
from ictal.training.sampling import SEIZURE, UNUSED, draw_sample, label_seconds
from ictal.training.tuning import HeldOut, calibrate

LABELS = ("F7-T7", "F8-T8")
SEIZURES = [ictal.Event(onset_s=onset_s, duration_s=30, label="generalised") for onset_s in (120, 400)]


def person(seed):
    return ictal.simulate(600, seed=seed, labels=LABELS, rate_hz=128, seizures=SEIZURES)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    for seed in range(3):
        write_edf(person(seed), folder / f"p{seed}" / "night.edf")
        (folder / f"p{seed}" / "night_events.tsv").write_text(
            format_events(SEIZURES, duration_s=600, start=None)
        )
    return folder


@pytest.fixture(scope="module")
def stored(study):
    with store_study(read_study(study).labelled, Default(), workers=Workers(jobs=1)) as (parts, _):
        yield parts


@pytest.fixture(scope="module")
def detector(stored):
    return fit_detector(stored)


def test_a_trained_model_finds_a_new_persons_seizures(detector):
    found = ictal.detect(person(7), detector)

    assert [event.onset_s for event in found.events] == pytest.approx([120, 400], abs=6)


def test_stored_features_give_the_bits_of_detect(detector, stored):
    cached, direct = (
        detect_stored(detector, stored[0]),
        ictal.detect(stored[0].source.path, detector),
    )

    assert np.array_equal(cached.scores, direct.scores)
    assert cached.events == direct.events


def test_the_command_gives_the_same_model_on_any_number_of_threads(run_ictal, study, detector, tmp_path):
    assert run_ictal("train", study, "--out", tmp_path / "m.ictal", "--jobs", 2).exit_code == 0

    assert ictal.Detector.load(tmp_path / "m.ictal").digest() == detector.digest()
    assert [path.name for path in tmp_path.iterdir()] == ["m.ictal"]
    assert (
        "training set"
        in run_ictal("detect", study, "--model", tmp_path / "m.ictal", "--out", tmp_path).stdout
    )


def test_per_subject_writes_a_model_for_each(run_ictal, study, tmp_path):
    assert run_ictal("train", study, "--out", tmp_path, "--per-subject").exit_code == 0

    assert sorted(path.name for path in tmp_path.iterdir()) == ["p0.ictal", "p1.ictal", "p2.ictal"]
    assert len(ictal.Detector.load(tmp_path / "p1.ictal").training_hashes) == 1


def test_a_model_never_replaces_another_kind_of_file(run_ictal, study):
    assert run_ictal("train", study, "--out", study / "p0" / "night.edf").exit_code == 2


def test_unlabelled_recordings_are_not_background(tmp_path):
    write_edf(ictal.Recording.from_array(person(0).read(), 128, LABELS), tmp_path / "night.edf")

    with pytest.warns(IctalWarning, match="no labels"), pytest.raises(TrainingError, match="--labels"):
        ictal.train(tmp_path)


def relabelled(part, *events):
    return replace(part, source=replace(part.source, events=events))


def test_training_needs_a_seizure_outside_the_ignored_spans(stored):
    ignored = ictal.Event(onset_s=100, duration_s=60, kind="ignore")

    with pytest.raises(TrainingError, match="no seizure"):
        fit_detector([relabelled(stored[0], SEIZURES[0], ignored)])


def test_an_excerpt_keeps_its_look_ahead_clear_of_what_follows(stored):
    assert np.flatnonzero(label_seconds(stored[0].excerpt(50, 300)) != UNUSED)[[0, -1]].tolist() == [
        50,
        290,
    ]


@pytest.mark.parametrize("mined", [False, True])
def test_a_bounded_sample_keeps_every_seizure_second_and_weighs_as_much_as_the_whole(stored, detector, mined):
    first_pass = detector.step if mined else None
    whole = draw_sample(stored, max_rows=10**6, first_pass=first_pass, seed=0, n_threads=1)
    samples = [
        draw_sample(stored, max_rows=900, first_pass=first_pass, seed=seed, n_threads=1) for seed in range(12)
    ]

    assert np.bincount(whole.classes).tolist() == [3 * 540 * 2, 3 * 60 * 2]
    assert np.bincount(samples[0].classes).tolist() == [540, 360]
    mean_weights = np.mean([np.bincount(sample.classes, sample.weights) for sample in samples], axis=0)
    assert mean_weights == pytest.approx(np.bincount(whole.classes, whole.weights), rel=0.04)


def test_mining_keeps_what_looks_like_a_seizure_and_rejected_events_are_always_kept(stored, detector):
    def n_seizure_like(kind, first_pass):
        marked = [replace(SEIZURES[1], kind=kind)] if kind else []
        parts = [relabelled(part, SEIZURES[0], *marked) for part in stored]
        sample = draw_sample(parts, max_rows=600, first_pass=first_pass, seed=0, n_threads=1)
        return (detector.step.apply(sample.rows[sample.classes == 0])[:, 1] > 0.5).sum()

    assert n_seizure_like(None, None) < 50
    assert n_seizure_like(None, detector.step) > 160
    assert n_seizure_like("rejected", None) > 160


def test_calibration_recovers_the_true_odds_at_another_prevalence():
    rng = np.random.default_rng(0)
    is_seizure = rng.random(100_000) < 0.5
    # Between unit normals at -0.75 and 0.75, the log-likelihood ratio is 1.5 times the value.
    log_odds = rng.normal(np.where(is_seizure, 0.75, -0.75)).astype(np.float32)

    line = calibrate([HeldOut(log_odds, np.where(is_seizure, SEIZURE, 0).astype(np.int8))], prevalence=0.003)

    assert (line.slope, line.intercept) == pytest.approx((1.5, np.log(0.003 / 0.997)), abs=0.04)
