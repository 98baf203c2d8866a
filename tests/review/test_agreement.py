import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score, f1_score

import ictal
from ictal.review.agreement import cohens_kappa

VERDICTS = ("accepted", "rejected", "unsure")


@given(st.lists(st.tuples(st.sampled_from(VERDICTS), st.sampled_from(VERDICTS)), min_size=1))
def test_kappa_is_scikit_learns(pairs):
    if len({verdict for pair in pairs for verdict in pair}) == 1:
        assert cohens_kappa(pairs) is None
    else:
        assert cohens_kappa(pairs) == pytest.approx(cohen_kappa_score(*zip(*pairs, strict=True)), abs=1e-12)


def test_the_command_gives_scikit_learns_figures_and_each_disagreement(ward, run_ictal):
    onsets_s = range(0, 120, 8)
    ward.night(*((onset_s, onset_s + 4) for onset_s in onsets_s))
    first, second = np.random.default_rng(1).choice(VERDICTS, p=(0.5, 0.4, 0.1), size=(2, len(onsets_s)))
    for reviewer, verdicts in (("A", first), ("B", second)):
        window = ward.window(reviewer)
        for onset_s, verdict in zip(onsets_s, verdicts, strict=True):
            window.change(onset_s, verdict)

    figures = json.loads(run_ictal("agreement", ward.out, "--json").stdout)

    (pair,) = figures["pairs"]
    assert pair["kappa"] == pytest.approx(kappa := cohen_kappa_score(first, second))
    assert pair["event_f1"] == pytest.approx(f1_score(first == "accepted", second == "accepted"))
    assert [one["onset_s"] for one in figures["disagreements"]] == np.array(onsets_s)[
        first != second
    ].tolist()
    assert f"Cohen's kappa {kappa:.3f}" in run_ictal("agreement", ward.out).stdout


def test_added_seizures_edges_and_types_are_compared(ward):
    ward.night((10, 30), (100, 105))
    first, second = ward.window("A"), ward.window("B")
    first.change(10, "accepted", label="3")
    second.change(10, "accepted", onset_s=12, label="4")
    first.do("add", onset_s=40, end_s=60)
    second.do("add", onset_s=48, end_s=60)
    first.do("add", onset_s=80, end_s=90)
    first.change(100, "accepted")

    result = ictal.agreement(ward.out)

    (pair,) = result.pairs
    assert (pair.n_candidates, pair.n_seizures, pair.event_f1) == (1, (3, 2), 0.8)
    assert (pair.onset_differences_s, pair.median_onset_difference_s) == ((2, 8), 5)
    assert result.to_frame()["about"].tolist() == ["type", "edges", "verdict"]
    assert ward.labels()["P1/night"] == [
        ("ignore", 10, 12),
        ("seizure", 12, 30),
        ("ignore", 40, 48),
        ("seizure", 48, 60),
        ("ignore", 80, 90),
        ("seizure", 100, 105),
    ]


def test_a_settlement_changes_no_figure_and_lapses_when_an_opinion_changes(ward):
    ward.night((10, 20), (40, 50))
    first, second = ward.window("A"), ward.window("B")
    for window, verdict in ((first, "accepted"), (second, "rejected")):
        window.change(10, verdict)
        window.change(40, "accepted")
    before = ictal.agreement(ward.out)

    third = ward.window("C").load(mode="compare")
    third.change(10, end_s=25)
    assert ward.labels()["P1/night"][0] == ("ignore", 10, 25)
    third.change(10, "accepted")

    after = ictal.agreement(ward.out)
    assert (after.pairs, after.disagreements[0].settled_as) == (before.pairs, "accepted")
    assert ward.labels()["P1/night"][0] == ("seizure", 10, 25)
    second.change(10, "unsure")
    assert ward.labels()["P1/night"][0] == ("ignore", 10, 20)


def test_reviewers_judge_the_same_candidates_whatever_was_detected_in_between(ward):
    ward.night((10, 20), (40, 50))
    first = ward.window("A")
    first.change(10, "accepted")
    first.change(40, "rejected")
    ward.detect({"P1/night": [(8, 22)]})

    second = ward.window("B")
    second.change(8, "accepted")
    second.change(40, "rejected")

    (pair,) = ictal.agreement(ward.out).pairs
    assert (pair.n_candidates, pair.kappa) == (2, 1)


def test_a_seizure_across_two_files_counts_once(ward):
    ward.record("P1/a", at_s=0)
    ward.record("P1/b", at_s=120)
    ward.detect({"P1/a": [(110, 120)], "P1/b": [(0, 10)]})
    for reviewer in "AB":
        ward.window(reviewer).change(110, "accepted")

    assert ictal.agreement(ward.out).pairs[0].n_seizures == (1, 1)


def test_one_reviewer_gets_a_message(ward, run_ictal):
    ward.night((10, 20))
    ward.window("Ann").change(10, "accepted")

    result = run_ictal("agreement", ward.out)

    assert result.exit_code == 1
    assert "It has decisions by Ann" in result.stderr
