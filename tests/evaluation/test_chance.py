"""Labels that have nothing to do with the signal must score as chance. A leak would lift them."""

from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest

import ictal
from ictal.evaluation.splits import Fold, Split
from ictal.events.event import Event
from ictal.labels.szcore import format_events
from ictal.recordings.writing import write_edf

# One study's AUROC has a standard deviation of 0.048, so the tolerance is over three standard errors.
SEEDS = range(10)
DURATION_S = 900


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    folders = [tmp_path_factory.mktemp("chance") for _ in SEEDS]
    for seed, folder in zip(SEEDS, folders, strict=True):
        rng = np.random.default_rng(seed)
        for subject, day in np.ndindex(2, 2):
            start = datetime(2024, 1, 1) + timedelta(days=day)
            background = ictal.simulate(
                DURATION_S,
                seed=int(rng.integers(2**31)),
                rate_hz=128,
                labels=["F7-T7"],
                seizures=0,
                start=start,
            )
            write_edf(background, folder / f"p{subject}/day{day}.edf")
            onsets_s = 10 * rng.choice(DURATION_S // 10, 20, replace=False)
            events = [Event(onset_s=onset_s, duration_s=10) for onset_s in onsets_s]
            text = format_events(events, duration_s=DURATION_S, start=start)
            (folder / f"p{subject}/day{day}_events.tsv").write_text(text)
    return folders


def is_chance(studies, split):
    results = [ictal.evaluate(study, split=split, seed=seed, jobs=1) for seed, study in enumerate(studies)]
    return abs(np.mean([result.mean["auroc"] for result in results]) - 0.5) <= 0.05


@pytest.mark.parametrize("split", ["subject", "record", "time"])
def test_random_labels_score_as_chance(studies, split):
    assert is_chance(studies, split)


def test_the_same_check_catches_a_split_that_shuffles_windows(studies, monkeypatch):
    def without(one, seconds):
        ignored = [Event(onset_s=second, duration_s=1, kind="ignore") for second in seconds.tolist()]
        return replace(one, source=replace(one.source, events=(*one.events, *ignored)))

    def shuffle_windows(_, stored):
        halves = np.random.default_rng(0).permutation(DURATION_S).reshape(2, -1)
        train, test = (tuple(without(one, half) for one in stored) for half in halves)
        return [Fold(name="shuffled", train=train, test=test)]

    monkeypatch.setattr(Split, "divide", shuffle_windows)

    assert not is_chance(studies, "subject")
