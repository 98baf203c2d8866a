from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ictal.errors import IctalWarning, OptionError, TrainingError
from ictal.evaluation.splits import Split
from ictal.events.event import Event

NOON = datetime(2024, 1, 1, 12)
pytestmark = pytest.mark.filterwarnings("ignore:.*hold the same signal")


@dataclass(frozen=True)
class Part:
    """What a split reads of a described recording."""

    subject: str
    name: str
    fingerprint: object
    events: tuple
    start: datetime | None
    n_seconds: int
    first_s: int
    stop_s: int

    source = property(lambda self: SimpleNamespace(name=self.name))
    duration_s = property(lambda self: self.n_seconds)

    def excerpt(self, first_s, stop_s):
        return replace(self, first_s=first_s, stop_s=stop_s)


def part(subject, hour, *onsets_s, signal=None, hours=1, name=None):
    events = tuple(Event(onset_s=onset_s, duration_s=40) for onset_s in onsets_s)
    name, n_seconds = name or f"{subject}/{hour}.edf", 3600 * hours
    return Part(subject, name, signal or name, events, NOON + timedelta(hours=hour), n_seconds, 0, n_seconds)


studies = st.lists(st.tuples(st.sampled_from("abcde"), st.integers(1, 30), st.booleans()), max_size=25).map(
    lambda drawn: [
        part("y", 0, 5),
        part("z", 0),
        *(part(who, hour, *[900] * ill, signal=signal) for hour, (who, signal, ill) in enumerate(drawn)),
    ]
)


@given(studies, st.sampled_from(["subject", "record"]), st.integers(2, 6))
def test_each_recording_is_tested_once_and_never_trained_on_with_a_copy(study, kind, n_folds):
    folds = Split(kind=kind, folds=n_folds).divide(study)

    assert sorted(one.name for fold in folds for one in fold.test) == sorted(one.name for one in study)
    for fold in folds:
        assert not {one.fingerprint for one in fold.train} & {one.fingerprint for one in fold.test}
        trained, tested = ({one.subject for one in side} for side in (fold.train, fold.test))
        assert not trained & tested if kind == "subject" else len(trained | tested) == 1


@given(studies)
def test_a_split_by_time_trains_only_on_the_same_subjects_past(study):
    for fold in Split(kind="time", step_hours=0.7, first_hours=0.5).divide(study):
        for trained in fold.train:
            for tested in fold.test:
                assert trained.subject == tested.subject
                assert trained.start + timedelta(seconds=trained.stop_s - tested.first_s) <= tested.start
                assert trained.fingerprint != tested.fingerprint or trained.name == tested.name


def test_recordings_with_seizures_are_spread_over_the_folds():
    study = [part("a", hour, *[100] * (hour % 5 == 0)) for hour in range(20)]

    folds = Split(kind="record").divide(study)

    assert [(len(fold.test), sum(bool(one.events) for one in fold.test)) for fold in folds] == [(5, 1)] * 4


def test_a_seizure_across_two_files_keeps_them_together():
    study = [part("a", 0, 3560), part("a", 1, 0), part("a", 2, 3560), part("a", 5, 0)]

    assert [len(fold.test) for fold in Split(kind="record").divide(study)] == [2, 1, 1]


@pytest.mark.parametrize(
    ("settings", "onsets_s", "cuts_s"),
    [
        ({"step_hours": 1}, [100, 200, 300], [18000, 21600, 25200, 28800]),
        ({"folds": 2}, [100, 200, 300], [18000, 23400, 28800]),
        ({"first_hours": 0.5}, [100, 200, 300], [1800, 7200, 12600, 18000, 23400, 28800]),
        ({"step_hours": 1}, [100, 17990, 21590], [18030, 21630, 25230, 28800]),
        ({"step_hours": 1}, [100, 200, 21590], [18000, 21630, 25200, 28800]),
        ({"step_hours": 2}, [20000, 25000, 26000], [20040, 27240, 28800]),
    ],
)
def test_steps_follow_the_first_hours_and_never_cut_a_seizure(settings, onsets_s, cuts_s):
    folds = Split(kind="time", **settings).divide([part("a", 0, *onsets_s, hours=8)])

    assert [fold.train[0].stop_s for fold in folds] == cuts_s[:-1]
    assert [fold.test[0].stop_s for fold in folds] == cuts_s[1:]


def test_dates_order_recordings_unless_they_cannot_be_right():
    dated = [part("a", hour, 100, name=f"night{number}") for hour, number in enumerate([10, 9, 2])]
    split = Split(kind="time", first_hours=1, step_hours=1)

    assert [fold.test[0].name for fold in split.divide(dated)] == ["night9", "night2"]
    for start in (NOON, None):
        with pytest.warns(IctalWarning, match="order of name"):
            folds = split.divide([replace(one, start=start) for one in dated])
        assert [fold.test[0].name for fold in folds] == ["night9", "night10"]


def test_what_cannot_be_split_says_why():
    alone = [part("a", 0, 100, 900)]

    assert "only one" in Split(kind="record").divide(alone)[0].skipped
    assert "3 seizures" in Split(kind="time").divide(alone)[0].skipped
    with pytest.raises(TrainingError, match="a, b, who share recordings"):
        Split().divide([*alone, part("b", 0, signal=alone[0].fingerprint)])


@pytest.mark.parametrize(
    "settings",
    [
        {"kind": "window"},
        {"folds": 1},
        {"step_hours": 1},
        {"kind": "time", "step_hours": float("nan")},
        {"kind": "time", "step_hours": 1, "folds": 2},
    ],
)
def test_senseless_settings_are_refused(settings):
    with pytest.raises(OptionError):
        Split(**settings)
