import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from timescoring.annotations import Annotation
from timescoring.scoring import EventScoring

from ictal.errors import OptionError
from ictal.events.event import Event
from ictal.scoring.events import EventCounts, Tolerances, count_events


def span(start, stop, kind="seizure"):
    return Event(onset_s=start, duration_s=stop - start, kind=kind)


def tally(counts):
    return counts.hits, counts.misses, counts.false_alarms


event_lists = st.lists(st.builds(Event, onset_s=st.integers(0, 3000), duration_s=st.integers(1, 600)))


@pytest.mark.parametrize(
    "tolerances",
    [
        Tolerances(),
        Tolerances(before_s=1, after_s=2.5, merge_s=5, split_s=60),
        Tolerances(before_s=0, after_s=0, merge_s=0, split_s=math.inf),
    ],
)
def test_event_scores_equal_timescoring(random_events, tolerances):
    rng = np.random.default_rng(0)
    parameters = EventScoring.Parameters(
        tolerances.before_s, tolerances.after_s, 0, tolerances.split_s, tolerances.merge_s
    )
    total = EventCounts()
    for _ in range(1200):
        duration_s = int(rng.integers(20, 4000))
        lists = [random_events(rng, duration_s) for _ in range(2)]
        annotations = [Annotation([(e.onset_s, e.end_s) for e in found], 1, duration_s) for found in lists]
        expected = EventScoring(*annotations, parameters)

        counts = count_events(*lists, duration_s, tolerances)

        assert tally(counts) == (expected.tp, expected.refTrue - expected.tp, expected.fp)
        figures = [counts.sensitivity, counts.precision, counts.f1, counts.false_alarms_per_day]
        assert np.array(figures, dtype=float) == pytest.approx(
            [expected.sensitivity, expected.precision, expected.f1, expected.fpRate], nan_ok=True
        )
        total += counts
    assert min(tally(total)) > 500


@given(event_lists, event_lists)
def test_order_and_repeats_change_nothing(reference, found):
    assert count_events(reference[::-1] * 2, found[::-1] * 2, 3600) == count_events(reference, found, 3600)


@given(event_lists, event_lists)
def test_nothing_counts_inside_an_ignored_span(reference, found):
    inside = [span(4100, 4200), span(4600, 4700)]

    counts = count_events([*reference, inside[0], span(3600, 5000, "ignore")], [*found, *inside], 5000)

    assert counts == count_events(reference, found, 3600)


def test_an_alarm_that_outlasts_an_ignored_span_is_false():
    ignored = [span(0, 100, "ignore"), span(50, 120, "ignore")]

    assert count_events(ignored, [span(90, 130)], 1000) == EventCounts(false_alarms=1, duration_s=880)


def test_a_rejected_span_is_background():
    assert tally(count_events([span(100, 130, "rejected")], [span(100, 130)], 1000)) == (0, 0, 1)


@pytest.mark.parametrize(
    ("found", "delays_s"),
    [
        ([span(507, 520), span(530, 540)], (7,)),
        ([span(490, 520)], (-10,)),
        ([span(100, 520)], (-30,)),
        ([span(440, 450), span(507, 520)], (7,)),
        ([span(10, 20)], ()),
    ],
)
def test_delay_runs_to_the_first_detection_within_the_tolerance(found, delays_s):
    assert count_events([span(500, 900)], found, 1000).delays_s == delays_s


@pytest.mark.parametrize("bad", [{"before_s": -1}, {"after_s": math.nan}, {"split_s": 0}])
def test_senseless_tolerances_are_refused(bad):
    with pytest.raises(OptionError, match=next(iter(bad))):
        Tolerances(**bad)
