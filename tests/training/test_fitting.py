"""What a fit may learn from, and how it divides that. All signal is simulated."""

import math
import shutil
from collections import defaultdict
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest
from scipy.signal import lfilter

import ictal
from ictal.labels.record import Record
from ictal.parallel import Workers
from ictal.recipes.catalogue import get_recipe
from ictal.recordings.writing import write_edf
from ictal.training.fitting import fit_detector, inner_folds
from ictal.training.planning import store_study

RATE_HZ = 100
START = datetime(2021, 3, 1, 9)


def seizures(*onsets_s, duration_s=20):
    return tuple(ictal.Event(onset_s=onset_s, duration_s=duration_s) for onset_s in onsets_s)


def write(path, events, *, seed, subject="rat", duration_s=60, flat=slice(0), start=None):
    times_s = np.arange(duration_s * RATE_HZ) / RATE_HZ
    signal_uv = lfilter([8], [1, -0.8], np.random.default_rng(seed).normal(size=len(times_s)))
    for event in events:
        signal_uv += 150 * np.sin(30 * times_s) * ((times_s >= event.onset_s) & (times_s < event.end_s))
    signal_uv.reshape(duration_s, RATE_HZ)[flat] = 0
    write_edf(ictal.Recording.from_array(signal_uv[None], RATE_HZ, ["EEG"], start=start), path)
    return Record(
        recording=ictal.read(path), start=start, path=path, name=path.name, subject=subject, events=events
    )


def extract_features(recordings, recipe="default"):
    return store_study(recordings, get_recipe(recipe), workers=Workers(jobs=1))


@pytest.mark.parametrize(("trained", "matters"), [([2], False), ([1, 2], False), ([0, 1, 2], True)])
def test_an_earlier_files_signal_counts_only_if_that_file_is_trained_on(trained, matters, tmp_path):
    def model(first_seed):
        recordings = [
            write(
                tmp_path / f"{at}.edf",
                seizures(30),
                seed=at or first_seed,
                start=START + timedelta(minutes=at),
            )
            for at in range(3)
        ]
        with extract_features(recordings) as (stored, _):
            return fit_detector([stored[at] for at in trained]).digest()

    assert (model(10) != model(11)) == matters


def test_the_background_still_carries_between_files_that_are_trained_on(tmp_path):
    def probes(pause_s, trained):
        starts = [START + timedelta(seconds=at * (60 + pause_s)) for at in range(3)]
        recordings = [
            write(tmp_path / f"{at}.edf", seizures(30), seed=at, start=start)
            for at, start in enumerate(starts)
        ]
        with extract_features(recordings) as (stored, _):
            return fit_detector(stored[trained]).probe_rows

    assert np.isnan(probes(0, slice(1, 3))).sum() < np.isnan(probes(3600, slice(1, 3))).sum()


def folds_of_each_second(parts, folds):
    found = defaultdict(set)
    for part, fold in zip(parts, folds, strict=True):
        for second in range(part.first_s, part.stop_s):
            found[part.fingerprint, second].add(fold)
    return found


@pytest.mark.parametrize("n_others", [0, 1, 2])
def test_inner_folds_keep_copies_together_whatever_their_subjects_and_labels(n_others, tmp_path):
    original = write(tmp_path / "a.edf", seizures(5, 30, 50, duration_s=5), seed=0)
    path = shutil.copy(original.path, tmp_path / "copy.edf")
    copy = replace(original, path=path, subject="twin", events=seizures(7, 33, duration_s=5))
    others = [
        write(tmp_path / f"{at}.edf", seizures(20), seed=at + 1, subject=str(at)) for at in range(n_others)
    ]

    with extract_features([original, copy, *others], "kumar2022") as (stored, _):
        parts, folds = inner_folds(stored, 3)

    assert len(set(folds)) > 1
    assert {len(own) for own in folds_of_each_second(parts, folds).values()} == {1}


def test_seconds_that_cannot_be_judged_are_not_background_in_the_prevalence(tmp_path):
    recording = write(tmp_path / "a.edf", seizures(20), seed=0, duration_s=400, flat=slice(60, 360))

    with extract_features([recording], "kumar2022") as (stored, _):
        detector = fit_detector(stored)

    assert detector.calibration.intercept == pytest.approx(math.log(20 / 80), abs=0.03)


def test_a_subject_whose_only_seizure_cannot_be_judged_gets_no_inner_fold(tmp_path):
    seen = write(tmp_path / "a.edf", seizures(5, 35), seed=0)
    unseen = write(tmp_path / "b.edf", seizures(20), seed=1, subject="unplugged", flat=slice(10, 50))

    with extract_features([seen, unseen], "kumar2022") as (stored, _):
        parts, folds = inner_folds(stored, 3)

    assert {fold for part, fold in zip(parts, folds, strict=True) if part.subject == "rat"} == {0, 1}


def test_the_parts_of_one_long_recording_do_not_grow_in_number_with_its_seizures(tmp_path):
    """Each part is labelled and judged in arrays of the whole recording's length."""
    with extract_features([write(tmp_path / "a.edf", (), seed=0)], "kumar2022") as ((stored,), _):
        long = ictal.Recording.from_array(np.zeros(600_000), 1, ["EEG"])
        week = replace(stored, source=replace(stored.source, recording=long), stop_s=600_000)

    def divide(n_seizures):
        events = seizures(*range(100, 600_000, 600_000 // n_seizures))
        return inner_folds([replace(week, source=replace(week.source, events=events))], 3)

    parts, folds = divide(600)

    assert len(parts) == len(divide(150)[0])
    assert sum(part.stop_s - part.first_s for part in parts) == 600_000
    assert np.bincount(folds).tolist() == [len(parts) // 3] * 3
