import itertools

import numpy as np
import pytest

import ictal
from ictal import Event
from ictal.adaptation.stay import Stay
from ictal.errors import TrainingError

LEFT, RIGHT = (0, 1), (2, 3)
FAINT_UV = 14


def timeline_of(*recordings):
    return ictal.read_study({"P01": recordings})["P01"]


def at(onset_s, kind="seizure", duration_s=20):
    return Event(onset_s=onset_s, duration_s=duration_s, kind=kind)


def onsets(candidates):
    """The bursts lie on a grid of 100 s."""
    return [round(one.event.onset_s + one.event.duration_s / 2 - 10, -2) for one in candidates]


@pytest.fixture(scope="module")
def stay(make_eeg):
    """Faint bursts of 11 Hz on the left, of 5 Hz on the right, and one of 11 Hz everywhere."""
    bursts = [(onset_s, 20, 11, LEFT, FAINT_UV) for onset_s in (100, 400, 700)]
    bursts += [(onset_s, 20, 5, RIGHT, 1.5 * FAINT_UV) for onset_s in (200, 800)]
    with Stay(timeline_of(make_eeg(1000, bursts)), jobs=1) as stay:
        yield stay


def rank(stay, *events, limit=20):
    return stay.rank({"P01/night": events}, limit)


def test_one_example_ranks_the_others_of_its_kind_first(stay):
    candidates = rank(stay, at(100))

    assert sorted(onsets(candidates[:2])) == [400, 700]
    assert [one.example for one in candidates[:2]] == [at(100)] * 2
    assert candidates[1].similarity > 0.7 > candidates[2].similarity
    assert set(candidates[0].event.channels[:2]) == {"F7-T7", "T7-P7"}


def test_candidates_go_on_below_the_threshold_best_first_and_never_overlap(stay):
    decided = [at(100), at(400, "ignore"), at(500, "rejected")]

    events = [one.event for one in rank(stay, *decided, limit=12)]

    confidences = [event.confidence for event in events]
    assert len(events) == 12
    assert confidences == sorted(confidences, reverse=True)
    assert confidences[0] > ictal.Detector.bundled().threshold > confidences[-1]
    in_order = sorted([*events, *decided], key=lambda event: event.onset_s)
    assert all(first.end_s <= second.onset_s for first, second in itertools.pairwise(in_order))


def test_each_type_of_seizure_finds_its_own(stay):
    candidates = rank(stay, at(100), at(200), limit=3)

    found = dict(zip(onsets(candidates), (one.example.onset_s for one in candidates), strict=True))
    assert found == {400: 100, 700: 100, 800: 200}


def test_a_rejection_pushes_its_likenesses_down(make_eeg):
    bursts = [(onset_s, 20, 11, LEFT, FAINT_UV) for onset_s in (100, 400)]
    bursts += [(onset_s, 20, 11, LEFT + RIGHT, 2 * FAINT_UV) for onset_s in (200, 600)]
    recording = make_eeg(800, bursts)

    with Stay(timeline_of(recording), jobs=1) as stay:
        before, after = (
            stay.adapt({"P01/night": [at(100), at(200, kind)]}) for kind in ("ignore", "rejected")
        )

    assert ictal.detect(recording, before, jobs=1).scores[600:620].max() > before.threshold
    assert [round(event.onset_s, -2) for event in ictal.detect(recording, after, jobs=1).events] == [100, 400]


def test_the_ranking_has_the_scores_of_the_model_that_is_saved(stay):
    best = rank(stay, at(100))[0]

    found = ictal.detect(best.record.recording, stay.adapt({"P01/night": [at(100)]}), jobs=1)

    assert best.event in found.events


def test_stored_features_give_the_same_model_as_those_read_on_demand(make_eeg):
    timeline = timeline_of(make_eeg(300, [(100, 20, 11, LEFT, FAINT_UV)]))
    marks, told = {"P01/night": [at(100), at(200, "rejected")]}, []

    with Stay(timeline, jobs=2) as stay:
        on_demand = stay.adapt(marks)
        stay.prepare(lambda *progress: told.append(progress))

        assert stay.adapt(marks).digest() == on_demand.digest()
    assert told[-1] == (300, 300)


def test_a_stay_of_many_files_is_ranked_as_one(make_eeg):
    days = [
        make_eeg(300, [(onset_s, 20, 11, LEFT, FAINT_UV)], seed=onset_s, name=f"day {onset_s}")
        for onset_s in (100, 200)
    ]
    other_montage = make_eeg(100, labels=("C3-P3",), name="other")

    with Stay(timeline_of(*days, other_montage), jobs=1) as stay:
        candidates = stay.rank({"P01/day 100": [at(100)]}, limit=1000)

    assert (candidates[0].record.name, onsets(candidates[:1])) == ("P01/day 200", [200])
    assert {one.similarity for one in candidates if one.record.name == "P01/other"} == {0}
    assert np.isfinite([one.event.confidence for one in candidates]).all()


def test_ranking_needs_a_seizure(stay):
    with pytest.raises(TrainingError, match="P01: no seizure is labelled"):
        rank(stay, at(100, "rejected"))


def test_seizures_that_nobody_has_marked_are_not_learnt_as_background(make_eeg):
    others_s = range(300, 1000, 100)
    recording = make_eeg(1000, [(onset_s, 20, 11, LEFT, 7) for onset_s in (100, *others_s)])

    with Stay(timeline_of(recording), jobs=1) as stay:
        found = ictal.detect(recording, stay.adapt({"P01/night": [at(100)]}), jobs=1)

    assert [round(event.onset_s, -2) for event in found.events] == [100, *others_s]


def test_time_that_cannot_be_judged_is_never_offered(make_eeg):
    recording = make_eeg(300, [(100, 20, 11, LEFT, FAINT_UV)])
    signal_uv = recording.read()
    signal_uv[:, 200 * 128 :] = 0
    timeline = timeline_of(ictal.Recording.from_array(signal_uv, 128, recording.labels))

    with Stay(timeline, jobs=1) as stay:
        candidates = stay.rank({timeline.records[0].name: [at(100)]}, limit=1000)

    assert 150 < max(one.event.end_s for one in candidates) <= 200
