import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import find_objects, label

from ictal.detection.tracking import EventRule, EventTracker, find_events
from ictal.errors import OptionError

runs = st.lists(
    st.tuples(st.sampled_from([0.01, 0.3, 0.9, np.nan]), st.integers(1, 12)), min_size=1, max_size=25
)


def spans(events):
    return [(event.onset_s, event.end_s) for event in events]


def test_gaps_are_filled_before_short_events_are_dropped():
    scores = np.zeros(60, np.float32)
    for start, stop in [(0, 3), (6, 9), (30, 34), (50, 56)]:
        scores[start:stop] = 1

    assert spans(find_events(scores, EventRule(threshold=0.5))) == [(0, 9), (50, 56)]


@settings(max_examples=300)
@given(runs, st.sampled_from([1, 0.25]), st.lists(st.integers(0, 200)))
def test_any_chunking_gives_the_events_of_a_plain_reading_of_the_rule(runs, edge_odds, cuts):
    scores = np.concatenate([np.full(n, value, np.float32) for value, n in runs])
    expected = []
    for (run,) in find_objects(label(scores >= (0.5 if edge_odds == 1 else 0.2))[0]):
        if scores[run].max() >= 0.5:
            start = expected.pop()[0] if expected and run.start - expected[-1][1] < 10 else run.start
            expected.append((start, run.stop))
    tracker = EventTracker(EventRule(threshold=0.5, edge_odds=edge_odds))

    for piece in np.split(scores, sorted(cuts)):
        tracker.push(piece)
    tracker.close()

    started, ended = tracker.take_news()
    assert spans(ended) == [(start, stop) for start, stop in expected if stop - start >= 5]
    assert [event.onset_s for event in started] == [event.onset_s for event in ended]


def test_an_onset_is_announced_as_soon_as_it_is_sure_and_the_end_once_no_gap_can_be_filled():
    tracker, news = EventTracker(EventRule(threshold=0.5)), []
    for second, score in enumerate([0] * 3 + [1] * 8 + [0] * 20):
        tracker.push(np.array([score], np.float32))
        news += [(second, kind) for kind, events in zip("se", tracker.take_news(), strict=True) if events]

    assert news == [(7, "s"), (20, "e")]


def test_an_event_names_its_leading_channels_and_its_peak():
    scores = np.array([0.6, 0.75, 0.6, 0.6, 0.6, 0.1], np.float32)
    top_channels = np.array([[2, 0, -1]] * 4 + [[2, 0, 1], [1, -1, -1]], np.int16)

    (event,) = find_events(scores, EventRule(threshold=0.5), top_channels, "abc")

    assert (event.channels, event.confidence) == (("c", "a"), 0.75)


@pytest.mark.parametrize("threshold", [-0.1, 1.1, np.nan])
def test_a_threshold_must_be_a_probability(threshold):
    with pytest.raises(OptionError, match="threshold"):
        EventRule(threshold=threshold)
