import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ictal import Event
from ictal.events.event import covered_seconds, union

events = st.lists(
    st.builds(
        Event,
        onset_s=st.integers(0, 400).map(lambda n: n / 4),
        duration_s=st.integers(1, 80).map(lambda n: n / 4),
    )
)


@given(events)
def test_a_union_is_sorted_and_disjoint_and_covers_the_seconds_whose_middles_lie_in_an_event(events):
    joined = union(events)

    # An edge at a half second rounds to even, as if the middles of even seconds came a little later.
    middles_s = [second + (0.49 if second % 2 else 0.51) for second in range(110)]
    expected = [any(event.onset_s <= middle_s < event.end_s for event in events) for middle_s in middles_s]
    assert covered_seconds(joined, 110).tolist() == expected
    assert (np.diff([time_s for event in joined for time_s in (event.onset_s, event.end_s)]) >= 0).all()


def test_a_union_keeps_kinds_apart_and_every_label():
    first, nested = Event(onset_s=0, duration_s=9, label="II"), Event(onset_s=2, duration_s=3, label="IV")
    ignored = Event(onset_s=1, duration_s=2, kind="ignore")

    assert union([nested, ignored, first]) == [Event(onset_s=0, duration_s=9, label="II + IV"), ignored]
