"""Training takes its time scale from the labels."""

import numpy as np
import pytest

import ictal
from ictal.errors import OptionError
from ictal.recipes.default import Default
from ictal.recordings.writing import write_edf
from ictal.training.sampling import BACKGROUND, SEIZURE, UNUSED
from ictal.training.tuning import TimeScale


def roles_of(durations_s, gap_s):
    runs = [[BACKGROUND] * gap_s + [SEIZURE] * duration_s for duration_s in durations_s]
    return [np.concatenate(runs).astype(np.int8)]


@pytest.mark.parametrize(
    ("scale", "roles", "expected"),
    [
        (TimeScale(), roles_of([20, 45, 90], 600), (5, 10, 6)),
        (TimeScale(), roles_of([40], 100), (5, 10, 6)),
        (TimeScale(), roles_of([20, 45, 90], 8), (5, 4, 6)),
        (TimeScale(), roles_of([1, 2, 3, 4, 5], 60), (1, 3, 1)),
        (TimeScale(min_s=2, gap_s=30), roles_of([20, 45, 90], 600), (2, 30, 2)),
        (TimeScale(min_s=8), roles_of([1, 2, 3, 4, 5], 60), (8, 3, 6)),
    ],
)
def test_the_times_follow_the_labels_unless_they_are_given(scale, roles, expected):
    recipe, rule = scale.fit(Default(), roles)

    assert (rule.min_s, rule.merge_s, recipe.smoothing_s) == expected


def test_unusable_seconds_inside_seizures_do_not_make_them_brief():
    (roles,) = roles_of([60, 60], 600)
    roles[::3] = UNUSED

    recipe, rule = TimeScale().fit(Default(), [roles])

    assert (rule.min_s, rule.merge_s, recipe.smoothing_s) == (5, 10, 6)


@pytest.mark.parametrize("name", ["min_s", "gap_s"])
@pytest.mark.parametrize("seconds", [-1, np.nan, np.inf])
def test_an_impossible_time_is_refused_before_any_data_is_read(name, seconds):
    with pytest.raises(OptionError, match=f"{name}="):
        ictal.train("no such folder", **{name: seconds})


def with_discharges(seed, duration_s=600):
    """Simulated background with 7 Hz spike-wave discharges of 1 to 5 s, and their times."""
    rng = np.random.default_rng(seed)
    signal_uv = ictal.simulate(duration_s, seed=seed, seizures=0, labels=["C3-P3"], rate_hz=128).read()
    spans, onset_s = [], 10.0
    while onset_s < duration_s - 10:
        phase = np.arange(round(128 * (length_s := rng.uniform(1, 5)))) / 128 * rng.uniform(6.5, 7.5) % 1
        wave = 1.5 * np.exp(-(((phase - 0.15) / 0.06) ** 2)) - np.sin(np.pi * phase) ** 2
        signal_uv[0, round(128 * onset_s) :][: len(wave)] += 120 * (wave - wave.mean())
        spans.append((onset_s, onset_s + length_s))
        onset_s += length_s + 3 + rng.exponential(8)
    return ictal.Recording.from_array(signal_uv, 128, ["C3-P3"]), spans


@pytest.fixture
def rats(tmp_path):
    """A folder of two labelled animals, and its sheet."""
    rows = ["file,start (s),end (s)"]
    for seed in (2, 3):
        recording, spans = with_discharges(seed, 300)
        write_edf(recording, tmp_path / "rats" / f"rat{seed}" / f"eeg{seed}.edf")
        rows += [f"eeg{seed}.edf,{start_s:.2f},{stop_s:.2f}" for start_s, stop_s in spans]
    (tmp_path / "rats.csv").write_text("\n".join(rows))
    return tmp_path / "rats", tmp_path / "rats.csv"


def test_the_commands_overrule_the_labels(rats, run_ictal, tmp_path):
    shared = (rats[0], "--labels", rats[1], "--min-s", "4", "--gap-s", "30", "--jobs", "1")

    run_ictal("train", *shared, "--out", tmp_path / "rats.ictal")
    run_ictal("evaluate", *shared, "--out", tmp_path / "evaluation")

    rule = ictal.Detector.load(tmp_path / "rats.ictal").rule
    assert (rule.min_s, rule.merge_s) == (4, 30)
    path = next((tmp_path / "evaluation").rglob("eeg2_events.tsv"))
    onsets_s, durations_s = np.loadtxt(path, skiprows=1, usecols=(0, 1), ndmin=2).T
    assert durations_s.min() >= 4
    assert (np.diff(onsets_s) - durations_s[:-1] >= 30).all()


def test_brief_discharges_are_counted_and_timed_also_after_saving(rats, tmp_path):
    ictal.train(rats[0], labels=rats[1], jobs=1).save(tmp_path / "rats.ictal")
    recording, spans = with_discharges(1)

    events = ictal.detect(recording, tmp_path / "rats.ictal").events

    assert len(events) == pytest.approx(len(spans), rel=0.1)
    assert sum(event.duration_s for event in events) == pytest.approx(np.diff(spans).sum(), rel=0.2)
