"""Suggestions, as the page is told of them."""

from types import SimpleNamespace

import pytest

import ictal
from ictal.adaptation.stay import Stay
from ictal.detection.results import Results


@pytest.fixture
def ann(ward, monkeypatch):
    """Ann has accepted the first of two candidates, and her search suggests 60 to 70 s and 80 to 90 s."""
    ward.night((10, 20), (35, 40))
    (record,) = Results.load(ward.out).timelines[0].records

    def rank(self, decisions, n):
        example, *_ = decided = decisions[record.name]
        return [
            SimpleNamespace(record=record, event=event, example_record=record, example=example)
            for event in (ictal.Event(onset_s=at_s, duration_s=10, confidence=0.99) for at_s in (60, 80))
            if all(one.onset_s != event.onset_s for one in decided)
        ]

    monkeypatch.setattr(Stay, "prepare", lambda self, advance: None)
    monkeypatch.setattr(Stay, "rank", rank)
    window = ward.window("Ann")
    window.change(10, "accepted")
    window.do("search")
    return window


def test_a_second_reviewer_meets_the_firsts_suggestions_only_as_disagreements(ward, ann):
    ann.change(60, "accepted")
    ann.change(80, "rejected")
    ann.load().change(60, label="focal")

    bo = ward.window("Bo")
    assert bo.listed == [("undecided", 10, 20), ("undecided", 35, 40)]
    assert bo.state["subjects"][0]["n_events"] == 2

    bo.change(10, "accepted")
    assert bo.load(mode="compare").listed == [("disputed", 60, 70)]
    assert bo.state["findings"][0]["missed_by"] == ["Bo"]


def test_a_search_keeps_the_candidates_listed_and_suggestions_count_only_once_decided(ann):
    assert [(one["status"], one["onset_s"]) for one in ann.state["findings"]] == [
        ("suggestion", 60),
        ("suggestion", 80),
        ("accepted", 10),
        ("undecided", 35),
    ]
    assert [ann.state["subjects"][0][name] for name in ("n_events", "n_open")] == [2, 1]

    ann.change(60, end_s=72)

    assert ("undecided", 60, 72) in ann.listed
    assert [ann.state["subjects"][0][name] for name in ("n_events", "n_open")] == [3, 2]
