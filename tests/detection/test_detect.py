import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import resample_poly, sawtooth

import ictal
from ictal.detection import extraction, prediction
from ictal.errors import ChannelError, OptionError
from ictal.recordings.montage import DOUBLE_BANANA

SEIZURE = ictal.Event(onset_s=100, duration_s=40, label="generalised")
TEMPORAL = ("F7", "T7", "P7", "F8", "T8", "P8")


def simulated(duration_s=200, **settings):
    return ictal.simulate(duration_s, seed=4, seizures=[SEIZURE], **settings)


def detect_array(signal_uv, rate_hz, labels, **settings):
    return ictal.detect(ictal.Recording.from_array(signal_uv, rate_hz, labels), **settings)


def stream_through(signal_uv, rate_hz, labels, cuts):
    stream = ictal.Detector.bundled().stream(rate_hz, labels)
    updates = [*map(stream.push, np.split(signal_uv, cuts, axis=1)), stream.close()]
    return np.concatenate([update.scores for update in updates]), stream.events


@pytest.mark.parametrize("labels", [DOUBLE_BANANA, TEMPORAL, ("C3-P3", "C4-P4"), ("Fpz-Cz",)])
def test_a_simulated_seizure_is_found_on_any_montage(labels):
    (event,) = ictal.detect(simulated(labels=labels)).events

    assert (event.onset_s, event.end_s) == pytest.approx((100, 140), abs=8)
    assert event.channels


@settings(max_examples=12)
@given(st.sampled_from([128, 173.61, 250]), st.lists(st.integers(0, 36_000), max_size=12))
def test_a_stream_gives_the_bits_of_detect_however_it_is_cut(rate_hz, cuts):
    signal_uv = simulated(150.4, rate_hz=rate_hz, labels=TEMPORAL).read()
    signal_uv[:, 5000:6000], signal_uv[2, 9000:12_000] = np.nan, 0
    whole = detect_array(signal_uv, rate_hz, TEMPORAL)

    scores, events = stream_through(signal_uv, rate_hz, TEMPORAL, sorted(cuts))

    assert np.array_equal(scores, whole.scores, equal_nan=True)
    assert events == whole.events != ()


def test_second_by_second_threads_and_chunk_sizes_all_give_the_same_bits(monkeypatch):
    signal_uv = simulated(700, labels=DOUBLE_BANANA).read()
    expected = detect_array(signal_uv, 256, DOUBLE_BANANA, jobs=1)

    scores, events = stream_through(signal_uv, 256, DOUBLE_BANANA, range(256, 700 * 256, 256))
    monkeypatch.setattr(extraction, "_SAMPLES_PER_CHUNK", 100_000)
    monkeypatch.setattr(prediction, "_ROWS_PER_CHUNK", 1300)
    monkeypatch.setattr("ictal.detection.detect._VALUES_PER_ROUND", 0)
    threaded = detect_array(signal_uv, 256, DOUBLE_BANANA, jobs=3)

    assert np.array_equal(scores, expected.scores)
    assert np.array_equal(threaded.scores, expected.scores)
    assert events == threaded.events == expected.events


def test_a_score_looks_at_most_ten_seconds_ahead():
    signal_uv = simulated(labels=TEMPORAL).read()
    before = detect_array(signal_uv, 256, TEMPORAL).scores
    signal_uv[:, 110 * 256 :] *= 9

    changed = np.flatnonzero(detect_array(signal_uv, 256, TEMPORAL).scores != before)

    assert 110 - 10 < changed[0] <= 110


def test_a_copy_at_another_rate_or_polarity_scores_alike():
    signal_uv = simulated(rate_hz=512, labels=TEMPORAL).read()
    copies = [(signal_uv, 512), (resample_poly(signal_uv, 1, 4, axis=1), 128), (-signal_uv, 512)]

    fast, slow, inverted = (detect_array(*copy, TEMPORAL).scores for copy in copies)

    assert np.median(np.abs(np.log(fast / slow))) < 0.05
    # The networks read the waveform, and were trained on both polarities.
    assert np.abs(np.log(fast / inverted)).max() < 0.5


@pytest.mark.parametrize("fault_uv", [0, 3276.7, np.nan])
def test_a_dead_channel_is_left_out_and_dead_time_is_not_judged(fault_uv):
    signal_uv = ictal.simulate(200, seed=4, seizures=0, labels=DOUBLE_BANANA).read()
    without = detect_array(signal_uv[1:], 256, DOUBLE_BANANA[1:])
    signal_uv[0] = fault_uv
    assert np.array_equal(detect_array(signal_uv, 256, DOUBLE_BANANA).scores, without.scores)

    signal_uv[:, 60 * 256 : 90 * 256] = fault_uv
    found = detect_array(signal_uv, 256, DOUBLE_BANANA)

    assert np.flatnonzero(np.isnan(found.scores)).tolist() == list(range(60, 90))
    assert (found.events, found.not_judged_s) == ((), 30)


@pytest.mark.parametrize("duration_s", [0.3, 1, 2, 9.6])
def test_each_whole_second_of_a_very_short_recording_is_judged(duration_s):
    found = detect_array(simulated(labels=TEMPORAL).read(0, duration_s), 256, TEMPORAL)

    assert (len(found.scores), found.not_judged_s, found.events) == (int(duration_s), 0, ())


def test_the_bundled_model_refuses_unknown_channels_unless_they_are_named():
    rat = simulated(labels=["rat"], rate_hz=416)

    with pytest.raises(ChannelError, match=r"--channels.*ictal train"):
        ictal.detect(rat)
    assert ictal.detect(rat, channels=["rat"]).channels == ("rat",)


def test_a_streams_memory_stays_flat():
    chunk_uv = simulated(labels=TEMPORAL).read(0, 60)
    stream = ictal.Detector.bundled().stream(256, TEMPORAL)
    stream.push(chunk_uv)
    held = []
    tracemalloc.start()
    for _ in range(80):
        stream.push(chunk_uv)
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()

    assert held[-1] < held[15] + 50_000


def test_a_stream_refuses_a_wrong_chunk_and_goes_on():
    stream = ictal.Detector.bundled().stream(256, TEMPORAL)

    with pytest.raises(OptionError, match="6 rows"):
        stream.push(np.zeros((256, 6)))
    stream.push(simulated(labels=TEMPORAL).read(0, 3))
    assert len(stream.close().scores) == 3
    with pytest.raises(OptionError, match="closed"):
        stream.push(np.zeros((6, 1)))


@pytest.mark.parametrize("electrode", ["F3", "T8", "P7"])
def test_an_event_names_the_pairs_that_hold_its_rhythm(electrode):
    signal_uv = ictal.simulate(200, seed=4, seizures=0, labels=DOUBLE_BANANA, artefacts=False).read()
    times_s = np.arange(40 * 256) / 256
    rhythm_uv = (60 + 4 * times_s) * sawtooth(2 * np.pi * (6 - 0.04 * times_s) * times_s, 0.8)
    carriers = {pair for pair in DOUBLE_BANANA if electrode in pair}
    for pair in carriers:
        signal_uv[DOUBLE_BANANA.index(pair), 100 * 256 : 140 * 256] += rhythm_uv

    # A rhythm that stays in two pairs scores about the bundled threshold, and this tests only the naming.
    (event,) = detect_array(signal_uv, 256, DOUBLE_BANANA, threshold=0.01).events

    assert set(event.channels) == carriers
