"""Two reviewers with two windows each act at random, against a model that knows events by their place."""

import copy
import random

import pytest

# Each place holds at most one event, and lies too far from the next to reach it. The files meet at 240 s.
PLACES_S = (30, 90, 150, 240, 330, 400)
FILES_S = {"P1/a": 0, "P1/b": 240}
STATUSES = ("accepted", "rejected", "unsure")


def place_of(onset_s):
    return min(PLACES_S, key=lambda place_s: abs(place_s - onset_s))


def draw_span(rng, place_s):
    return place_s - rng.randint(4, 12), place_s + rng.randint(4, 12)


class Reviewer:
    """What a reviewer has done: the state after each action that stands, and after each that was undone."""

    def __init__(self):
        self.done, self.undone = [{}], []

    @property
    def events(self):
        return self.done[-1]

    def act(self, place_s, row):
        if self.events.get(place_s) != row:
            self.done, self.undone = [*self.done, self.events | {place_s: row}], []


def detect(ward, rng):
    spans = {place_s: draw_span(rng, place_s) for place_s in rng.sample(PLACES_S, 4)}
    cut = {
        name: [
            (max(a - at_s, 0), min(b - at_s, 240)) for a, b in spans.values() if a < at_s + 240 and b > at_s
        ]
        for name, at_s in FILES_S.items()
    }
    ward.detect(cut)
    return set(spans)


def act(window, reviewer, rng):
    """Do something to what the window shows. If the server takes it, the model does the same."""
    action, rows = rng.choice(["decide", "decide", "move", "add", "undo", "redo"]), window.listed
    if action in ("undo", "redo"):
        step = window.state[action]
        if is_taken := step and window.post(action, entry=step["entry"]).status_code == 200:
            source, target = (reviewer.done, reviewer.undone)[:: 1 if action == "undo" else -1]
            target.append(source.pop())
        return is_taken
    if action == "add":
        # Adding goes by time alone, so the window looks first.
        free = set(PLACES_S) - {place_of(row[1]) for row in window.load().listed}
        if free:
            onset_s, end_s = draw_span(rng, place_s := rng.choice(sorted(free)))
            for _ in range(rng.randint(1, 2)):
                window.do("add", onset_s=onset_s, end_s=end_s)
            reviewer.act(place_s, ("accepted", onset_s, end_s))
        return True
    status, onset_s, end_s = rng.choice(rows)
    shown, place_s = window.shown(onset_s), place_of(onset_s)
    if action == "decide":
        response = window.post("change", **shown, status=(status := rng.choice(STATUSES)))
    else:
        response = window.post("change", **shown, end_s=(end_s := draw_span(rng, place_s)[1]))
    assert response.status_code in (200, 409)
    if response.status_code == 200:
        reviewer.act(place_s, (status, onset_s, end_s))
    return response.status_code == 200


def expected_seizures(reviewers):
    """Return the span of each place that all who have judged it accept, where two reviewers have."""
    seizures = {}
    for place_s in PLACES_S:
        rows = [one.events[place_s] for one in reviewers if place_s in one.events]
        if [row[0] for row in rows] == ["accepted"] * 2:
            seizures[place_s] = max(row[1] for row in rows), min(row[2] for row in rows)
    return seizures


@pytest.mark.parametrize("seed", range(4))
def test_no_decision_is_lost_doubled_or_misplaced(ward, seed):
    rng = random.Random(seed)
    for name, at_s in FILES_S.items():
        ward.record(name, duration_s=240, at_s=at_s, labels=["F7-T7"])
    detected = detect(ward, rng)
    reviewers = {"A": Reviewer(), "B": Reviewer()}
    windows = [(name, ward.window(name)) for name in reviewers]
    windows += [(name, copy.copy(window)) for name, window in windows]
    judges = {name: ward.window(name) for name in reviewers}

    for _ in range(80):
        name, window = rng.choice(windows)
        if (chance := rng.random()) < 0.08:
            detected = detect(ward, rng)
        elif chance < 0.16:
            window.client = ward.window(name).client
        elif not act(window, reviewers[name], rng):
            window.load()

        rows = judges[name].load().listed
        listed = {place_of(row[1]): row for row in rows}
        assert len(listed) == len(rows)
        assert listed.keys() >= detected
        assert listed.items() >= reviewers[name].events.items()
        assert {row[0] for at_s, row in listed.items() if at_s not in reviewers[name].events} <= {"undecided"}

    for name, window in judges.items():
        for status, onset_s, end_s in window.load().listed:
            if status == "undecided":
                window.change(onset_s, "accepted")
                reviewers[name].act(place_of(onset_s), ("accepted", onset_s, end_s))
        window.do("mark", reviewed=True)
    learnt = {}
    for name, labels in ward.labels().items():
        for onset_s, end_s in (
            (a + FILES_S[name], b + FILES_S[name]) for kind, a, b in labels if kind == "seizure"
        ):
            earlier = learnt.get(place_of(onset_s), (onset_s, onset_s))
            assert earlier[1] == onset_s
            learnt[place_of(onset_s)] = earlier[0], end_s
    assert learnt == expected_seizures(reviewers.values())
