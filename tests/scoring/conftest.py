import numpy as np
import pytest

from ictal.events.event import Event


@pytest.fixture(scope="session")
def random_events():
    """Sorted events that do not overlap, with gaps and lengths that often fall exactly on a tolerance."""

    def draw(rng, duration_s):
        decimals = rng.choice([0, 1, 2])
        events, end_s = [], 0.0
        while rng.random() > 0.08:
            gap_s = rng.choice([0.5, 30, 60, 90, rng.exponential(40), rng.exponential(400)])
            length_s = rng.choice([0.04, 1, 300, 600, rng.exponential(30), rng.exponential(300)])
            onset_s = float(np.round(end_s + gap_s, decimals))
            length_s = min(max(float(np.round(length_s, decimals)), 0.04), duration_s - onset_s)
            if length_s < 0.04:
                break
            if onset_s >= end_s:
                events.append(Event(onset_s=onset_s, duration_s=length_s))
                end_s = events[-1].end_s
        return events

    return draw
