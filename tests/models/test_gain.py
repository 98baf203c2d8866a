"""The veto on changes of gain."""

from dataclasses import replace

import numpy as np
import pytest

import ictal
from ictal.features.rhythm import NAMES
from ictal.models.gain import GainVeto
from ictal.models.stage import StageInput
from ictal.recordings.montage import DOUBLE_BANANA

VETO = GainVeto(penalty=3.0, floor=1.0)


def veto(rise, so_far=9.0, n_channels=6):
    """What is added to one second, a minute after `rise` (n_channels, n_features) set in."""
    features = np.zeros((700, n_channels, len(NAMES)), dtype=np.float32)
    features[600:] += np.float32(rise)
    given = StageInput(
        known_features=features, first_s=0, start_s=660, stop_s=661, channels=DOUBLE_BANANA[:n_channels]
    )
    return VETO.log_odds(given, np.float32([so_far]))[0]


@pytest.mark.parametrize(
    ("rise", "expected"),
    [
        (2, -3),
        (0.8, -1.5),
        (0, 0),
        (-2, 0),
        ([[4], [4], [1], [1], [1], [1]], 0),
        (np.resize([4, 1, 1], len(NAMES)), 0),
        (np.resize([2.55, 1.45], len(NAMES)), -1.5),
    ],
)
def test_only_a_rise_that_is_even_over_bands_and_channels_is_vetoed(rise, expected):
    assert veto(rise) == pytest.approx(expected, abs=1e-4)


def test_a_rise_in_a_few_channels_is_not_vetoed_for_lifting_their_mean():
    assert veto([[1.5]] * 2 + [[0.25]] * 16, n_channels=18) == 0


def test_the_veto_is_weaker_with_few_channels_and_stops_at_its_floor():
    assert veto(2, n_channels=2) == 0
    assert veto(2, n_channels=4) == pytest.approx(-1.5)
    assert veto(2, so_far=2.5) == pytest.approx(-1.5)
    assert veto(2, so_far=0.5) == 0


def test_a_step_of_gain_is_no_seizure_in_a_file_or_a_stream_and_a_strong_seizure_after_it_is_found():
    seizure = ictal.Event(onset_s=200, duration_s=30)
    signal_uv = ictal.simulate(260, seed=0, seizures=[seizure], labels=DOUBLE_BANANA, artefacts=False).read()
    signal_uv[:, 100 * 256 :] *= 4
    recording, bundled = ictal.Recording.from_array(signal_uv, 256, DOUBLE_BANANA), ictal.Detector.bundled()
    stream = bundled.stream(256, DOUBLE_BANANA)

    found = ictal.detect(recording)
    updates = [*map(stream.push, np.array_split(signal_uv, 150, axis=1)), stream.close()]

    unvetoed = ictal.detect(recording, replace(bundled, added_stages=bundled.added_stages[:-1]))
    assert found.scores[120:180].max() < unvetoed.scores[120:180].max()
    assert [event.onset_s for event in found.events] == pytest.approx([200], abs=10)
    assert np.array_equal(np.concatenate([update.scores for update in updates]), found.scores)


def test_a_damaged_veto_is_refused():
    with pytest.raises(ValueError, match="malformed"):
        GainVeto(penalty=np.nan, floor=1.0)
