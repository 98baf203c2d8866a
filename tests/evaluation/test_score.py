import json
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import bootstrap
from sklearn.metrics import roc_auc_score
from timescoring.annotations import Annotation
from timescoring.scoring import EventScoring, SampleScoring

import ictal
from ictal.errors import LabelError, OptionError
from ictal.events.event import Event
from ictal.scoring.summary import bootstrap_interval
from ictal.scoring.windows import roc

HEADER = "onset\tduration\teventType\tconfidence\tchannels\tdateTime\trecordingDuration\n"


def write(path, *spans, duration_s=3600):
    rows = [(onset, length, "sz") for onset, length in spans] or [(0, duration_s, "bckg")]
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = [f"{a}\t{b}\t{kind}\tn/a\tn/a\t2020-01-01 10:00:00\t{duration_s}\n" for a, b, kind in rows]
    path.write_text(HEADER + "".join(lines))
    return path


def write_scores(path, cells):
    path.write_text("onset\tprobability\n" + "".join(f"{i}\t{cell}\n" for i, cell in enumerate(cells)))


@pytest.fixture
def folders(tmp_path):
    reference, found = tmp_path / "reference", tmp_path / "found"
    write(reference / "sub-01/ses-1/a_events.tsv", (100, 40), (1000, 40))
    write(found / "sub-01/ses-1/a_events.tsv", (105, 35), (3000, 10))
    write(reference / "sub-01/ses-2/b_events.tsv")
    write(found / "sub-01/ses-2/b_events.tsv")
    write(reference / "sub-02/c_events.tsv", (500, 20))
    write(found / "sub-02/c_events.tsv", (511, 20))
    return reference, found


def test_window_scores_equal_timescoring(random_events):
    rng = np.random.default_rng(1)
    for _ in range(2000):
        duration_s = int(rng.integers(20, 2000))
        lists = [random_events(rng, duration_s) for _ in range(2)]
        expected = SampleScoring(
            *(Annotation([(e.onset_s, e.end_s) for e in events], 1, duration_s) for events in lists)
        )

        mean = ictal.score(*lists, duration_s=duration_s).mean

        figures = [mean[f"window_{name}"] for name in ("sensitivity", "precision", "f1", "specificity")]
        background = duration_s - expected.refTrue
        specificity = 1 - expected.fp / background if background else np.nan
        assert np.array(figures, dtype=float) == pytest.approx(
            [expected.sensitivity, expected.precision, expected.f1, specificity], nan_ok=True
        )


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 6))))
def test_auroc_equals_scikit_learn_with_ties(seconds):
    is_seizure, scores = map(np.array, zip(*seconds, (True, 3), (False, 2), strict=True))

    assert roc(is_seizure, scores / 6).area == pytest.approx(roc_auc_score(is_seizure, scores))


def test_interval_agrees_with_scipy():
    values = np.random.default_rng(0).beta(5, 2, 20)
    expected = bootstrap([values], np.mean, method="percentile", random_state=0).confidence_interval

    assert bootstrap_interval(values, seed=0) == pytest.approx(tuple(expected), abs=0.008)
    assert bootstrap_interval([0.5], seed=0) is None


def test_counts_add_within_a_subject_and_subjects_are_averaged(folders, run_ictal):
    result = run_ictal("score", *folders, "--json")

    summary = json.loads(result.stdout)
    assert (result.exit_code, result.stderr) == (0, "")
    assert [row["subject"] for row in summary["subjects"]] == ["sub-01", "sub-02"]
    assert summary["mean"] == pytest.approx(
        summary["mean"]
        | {
            "event_f1": (0.5 + 1) / 2,
            "event_sensitivity": (0.5 + 1) / 2,
            "false_alarms_per_day": (12 + 0) / 2,
            "median_delay_s": (5 + 11) / 2,
            "window_sensitivity": (35 / 80 + 9 / 20) / 2,
        }
    )
    assert summary["mean"]["auroc"] is None


def test_tolerances_are_options(folders, run_ictal):
    result = run_ictal("score", *folders, "--json", "--after-s", 2500)

    assert json.loads(result.stdout)["total"]["false_alarms"] == 0
    assert run_ictal("score", *folders, "--split-s", 0).exit_code == 2


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: path.unlink(), "is missing"),
        (lambda path: path.write_text("not a table"), "columns"),
        (lambda path: write(path, (511, 20), duration_s=1800), "1800 s"),
        (lambda path: write(path, (511_000, 20)), "passes the recording's end"),
        (lambda path: write_scores(path.with_name("c_scores.tsv"), ["high"] * 3600), "c_scores.tsv"),
    ],
)
def test_a_bad_output_is_reported_and_counts_as_no_detections(folders, run_ictal, damage, cause):
    damage(folders[1] / "sub-02/c_events.tsv")

    result = run_ictal("score", *folders, "--json")

    (line,) = result.stderr.splitlines()
    assert result.exit_code == 1
    assert cause in line
    assert json.loads(result.stdout)["subjects"][1]["event_f1"] == 0


def test_outputs_may_lie_flat_inside_the_reference_folder(folders):
    reference, found = folders
    expected = ictal.score(reference, found)
    (reference / "out").mkdir()
    for path in list(found.rglob("*.tsv")):
        path.rename(reference / "out" / path.name)

    assert ictal.score(reference, reference / "out") == expected


def test_output_without_labels_is_named(folders, run_ictal):
    write(folders[1] / "sub-03/d_events.tsv", (1, 5))

    result = run_ictal("score", *folders)

    assert result.exit_code == 0
    assert "d_events.tsv" in result.stderr
    assert [line.split()[0] for line in result.stdout.splitlines()[1:]] == [
        "sub-01",
        "sub-02",
        "Total",
        "Mean",
    ]


def test_seconds_not_judged_earn_nothing_and_hide_no_seizure(tmp_path):
    reference = write(tmp_path / "labels.tsv", (100, 20), (2000, 20))
    found = write(tmp_path / "a_events.tsv", (100, 20), (1000, 10))
    cells = ["0.1"] * 100 + ["0.9"] * 20 + ["0.1"] * 1680 + ["n/a"] * 1800
    write_scores(tmp_path / "a_scores.tsv", cells)

    (row,) = ictal.score(reference, found).subjects

    assert (row["hours"], row["hours_not_judged"], row["false_alarms_per_day"]) == (1, 0.5, 48)
    assert (row["event_sensitivity"], row["window_sensitivity"], row["auroc"]) == (0.5, 0.5, 0.5)
    assert row["window_specificity"] == pytest.approx(1770 / 1780)


def test_a_recording_that_was_never_judged_has_no_specificity():
    found = SimpleNamespace(events=(), duration_s=600.4, scores=np.full(600, np.nan))

    mean = ictal.score([Event(onset_s=10, duration_s=20)], found).mean

    assert mean["event_sensitivity"] == 0
    assert mean["window_specificity"] is mean["false_alarms_per_day"] is mean["auroc"] is None


def test_ignored_seconds_are_left_out_of_the_window_scores():
    reference = [Event(onset_s=0, duration_s=50, kind="ignore"), Event(onset_s=80, duration_s=20)]
    scores = np.repeat([1.0, 0.1, 0.8], [50, 30, 20])
    events = [Event(onset_s=0, duration_s=50), Event(onset_s=80, duration_s=20)]

    mean = ictal.score(reference, SimpleNamespace(events=events, duration_s=100, scores=scores)).mean

    assert mean["auroc"] == mean["window_specificity"] == mean["window_precision"] == 1


def test_burden_tables_hold_both_sides(folders, run_ictal, tmp_path):
    run_ictal("score", *folders, "--burden", tmp_path / "burden")

    for side, seizure_s in (("labelled", "80"), ("found", "45")):
        row = (tmp_path / f"burden/{side}_burden_by_day.tsv").read_text().splitlines()[1]
        assert row.split("\t")[:5] == ["sub-01", "2020-01-01", "2", "2", seizure_s]


def test_wrong_calls_name_the_cause(folders):
    with pytest.raises(OptionError, match="two files or two folders"):
        ictal.score(folders[0], folders[1] / "sub-02/c_events.tsv")
    with pytest.raises(OptionError, match=r"ictal\.Event"):
        ictal.score([(1, 2)], [], duration_s=10)
    with pytest.raises(LabelError, match="length is unknown"):
        ictal.score([], [])
    with pytest.raises(LabelError, match="can't be scored"):
        ictal.score([], [], duration_s=1e11)


def test_scoring_imports_no_heavy_library():
    code = "import sys, ictal; ictal.score([], [], duration_s=9); print(*sys.modules)"

    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout

    assert not {"sklearn", "numba", "scipy", "matplotlib"} & set(loaded.split())


def test_fractional_times_and_a_detection_past_the_end_score_as_in_szcore_evaluation(tmp_path, random_events):
    rng = np.random.default_rng(2)
    for _ in range(200):
        sides = [[(one.onset_s, one.duration_s) for one in random_events(rng, 3590)] for _ in range(2)]
        sides[1].append((3595.5, 30))
        masks = np.zeros((2, 3600), dtype=bool)
        for mask, spans in zip(masks, sides, strict=True):
            for onset_s, duration_s in spans:
                mask[int(onset_s) : int(onset_s + duration_s)] = True
        events, seconds = (
            kind(*(Annotation(mask, 1) for mask in masks)) for kind in (EventScoring, SampleScoring)
        )

        scores = ictal.score(write(tmp_path / "a.tsv", *sides[0]), write(tmp_path / "b.tsv", *sides[1]))

        assert (scores.total["hits"], scores.total["false_alarms"]) == (events.tp, events.fp)
        assert scores.mean["window_f1"] == pytest.approx(seconds.f1)
