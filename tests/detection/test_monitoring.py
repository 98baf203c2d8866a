"""What a stay in monitoring brings: time without EEG, long seizures, and the side of an onset."""

from dataclasses import replace
from datetime import datetime, timedelta
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import sawtooth, square

import ictal
from ictal.recordings.montage import DOUBLE_BANANA
from ictal.recordings.writing import write_edf

RATE_HZ = 256
TEMPORAL = ("Fp1-F7", "F7-T7", "T7-P7", "Fp2-F8", "F8-T8", "T8-P8")
SEIZURE = ictal.Event(onset_s=100, duration_s=40, label="generalised")
SHAPES = {"sine": np.sin, "square": square, "triangle": lambda phase: sawtooth(phase, 0.5)}


def eeg(duration_s, labels=TEMPORAL):
    return ictal.simulate(duration_s, seed=4, seizures=0, labels=labels, artefacts=False).read()


def machine(duration_s, *, noise_uv=2.0, size_uv=0, frequency_hz=0, shape="sine", n_channels=6, seed=0):
    rng = np.random.default_rng(seed)
    wave = SHAPES[shape](2 * np.pi * frequency_hz * np.arange(duration_s * RATE_HZ) / RATE_HZ + 1)
    gains = rng.uniform(0.3, 1.5, (n_channels, 1))
    return size_uv * gains * wave + rng.normal(0, noise_uv, (n_channels, len(wave)))


def discharge(duration_s, size_uv=150):
    """A sharp rhythm whose rate wanders around 4 Hz."""
    times_s = np.arange(duration_s * RATE_HZ) / RATE_HZ
    return size_uv * sawtooth(2 * np.pi * 4 * times_s + 8 * np.sin(times_s / 3), 0.8)


def detect(signal_uv, detector=None, labels=TEMPORAL, **options):
    return ictal.detect(ictal.Recording.from_array(signal_uv, RATE_HZ, labels), detector, **options)


def stream(signal_uv, detector, cuts):
    live = detector.stream(RATE_HZ, TEMPORAL)
    return live, [*map(live.push, np.split(signal_uv, cuts, axis=1)), live.close()]


def reasons(events, n_seconds):
    by_second = np.full(n_seconds, "", dtype=object)
    for event in events:
        by_second[int(event.onset_s) : int(event.end_s)] = event.label
    return by_second


@pytest.mark.parametrize(
    ("fault_uv", "reason"),
    [
        (machine(60, noise_uv=0.5), "amplifier noise"),
        (machine(60, noise_uv=8), "amplifier noise"),
        (machine(60, size_uv=100, frequency_hz=60), "mains"),
        (machine(60, size_uv=3000, frequency_hz=49.97), "mains"),
        (machine(60, size_uv=300, frequency_hz=27.3), "calibration signal"),
        (machine(60, size_uv=50, frequency_hz=10, noise_uv=0), "calibration signal"),
        (machine(60, size_uv=50, frequency_hz=3.13, noise_uv=0), "calibration signal"),
        (machine(60, size_uv=100, frequency_hz=1, shape="square"), "calibration signal"),
        (machine(60, size_uv=200, frequency_hz=2.7, shape="square"), "calibration signal"),
        (machine(60, size_uv=80, frequency_hz=0.7, shape="triangle"), "calibration signal"),
        (machine(60, size_uv=30, frequency_hz=0.04), "amplifier noise"),
        (machine(60, noise_uv=0), "flat"),
        (machine(60) * np.nan, "gap"),
        (machine(60, size_uv=1e5, frequency_hz=2).clip(-3000, 3000), "saturated"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("onset_s", [0, 90])
def test_time_without_eeg_is_not_judged_and_leaves_no_false_seizure(fault_uv, reason, onset_s):
    signal_uv = eeg(270)
    signal_uv[:, onset_s * RATE_HZ : (onset_s + 60) * RATE_HZ] = fault_uv

    found = detect(signal_uv)

    by_second = reasons(found.unjudged, 270)
    assert (by_second[onset_s : onset_s + 60] == reason).mean() >= 0.9
    assert not np.delete(by_second, range(onset_s, onset_s + 60)).any()
    assert np.array_equal(by_second != "", np.isnan(found.scores))
    assert found.events == ()


@pytest.mark.parametrize(
    "signal_uv",
    [
        eeg(60) / 10 + machine(60, noise_uv=0.5),
        eeg(60) + machine(60, size_uv=2000, frequency_hz=50),
        eeg(60) / 2 + machine(60, size_uv=300, frequency_hz=3, shape="triangle"),
        eeg(60) + discharge(60, 1000),
    ],
    ids=["suppressed", "under mains", "a steady rhythm", "a huge seizure"],
)
@pytest.mark.parametrize("n_channels", [1, 6])
def test_unusual_eeg_is_still_judged(signal_uv, n_channels):
    assert detect(signal_uv[-n_channels:], labels=TEMPORAL[-n_channels:]).unjudged == ()


def test_one_unplugged_channel_is_left_out_while_the_others_are_judged():
    signal_uv = eeg(100)
    signal_uv[2] = machine(100, noise_uv=1, size_uv=100, frequency_hz=60, n_channels=1)

    found = detect(signal_uv)

    assert found.judged_s[2] <= 5
    assert (np.delete(found.judged_s, 2) == 100).all()
    assert found.unjudged == ()


@settings(max_examples=10)
@given(st.lists(st.integers(0, 90 * RATE_HZ), max_size=15), st.floats(0.3, 30), st.sampled_from(list(SHAPES)))
def test_a_stream_leaves_the_same_seconds_unjudged_however_it_is_cut(cuts, frequency_hz, shape):
    tone_uv = machine(20, size_uv=80, frequency_hz=frequency_hz, shape=shape)
    signal_uv = np.hstack([eeg(20)[:, 77:], tone_uv, machine(20, size_uv=90, frequency_hz=50), eeg(30)])
    whole = detect(signal_uv)

    _, updates = stream(signal_uv, ictal.Detector.bundled(), sorted(cuts))

    assert np.array_equal(np.concatenate([update.scores for update in updates]), whole.scores, equal_nan=True)
    live = [event for update in updates for event in update.unjudged]
    assert reasons(live, 90).tolist() == reasons(whole.unjudged, 90).tolist()
    assert whole.not_judged_s >= 30


def holding(hold_after_s):
    bundled = ictal.Detector.bundled()
    return replace(bundled, rule=replace(bundled.rule, hold_after_s=hold_after_s))


@pytest.fixture(scope="module")
def status_uv():
    signal_uv = eeg(1300)
    signal_uv[:, 200 * RATE_HZ : 1100 * RATE_HZ] += np.linspace(0.4, 1, 6)[:, None] * discharge(900, 80)
    return signal_uv


def test_a_long_seizure_stays_one_event_to_its_end_and_is_flagged(status_uv):
    (event,) = detect(status_uv, holding(60)).events

    assert (event.onset_s, event.end_s) == pytest.approx((200, 1100), abs=10)
    assert event.prolonged
    assert not replace(event, duration_s=300).prolonged


def test_a_long_seizure_is_followed_across_files_also_in_a_resumed_run(status_uv, tmp_path):
    def write(first_s, stop_s):
        start = datetime(2024, 5, 1, 9) + timedelta(seconds=first_s)
        own_uv = status_uv[:, first_s * RATE_HZ : stop_s * RATE_HZ]
        write_edf(
            ictal.Recording.from_array(own_uv, RATE_HZ, TEMPORAL, start=start),
            tmp_path / "emu" / "ann" / f"{9999 - first_s}.edf",
        )

    whole = detect(status_uv, holding(60))
    *earlier, last = pairwise([0, 300, 600, 900, 1300])
    for span in earlier:
        write(*span)
    ictal.detect(tmp_path / "emu", holding(60), out=tmp_path / "found")
    write(*last)

    found = ictal.detect(tmp_path / "emu", holding(60), out=tmp_path / "found")["ann"]

    (event,) = found.events
    assert (event.onset_s, event.end_s) == pytest.approx((200, 1100), abs=10)
    assert found.records[-1].detection.scores[:150] == pytest.approx(whole.scores[900:1050], rel=0.1)


def test_holding_the_background_changes_only_the_late_part_of_an_event(status_uv):
    held, moving = detect(status_uv, holding(60)), detect(status_uv, holding(None))

    changed = np.flatnonzero(held.scores != moving.scores)

    assert held.events[0].onset_s + 60 <= changed[0] < changed[-1] < held.events[0].end_s + 10
    assert held.scores[900:1090].min() > moving.scores[900:1090].min()


@pytest.mark.parametrize("step_s", [1.5, 47])
def test_a_long_seizure_has_the_same_bits_in_a_stream_and_on_threads(status_uv, step_s):
    signal_uv = np.hstack([status_uv[:, 140 * RATE_HZ : 350 * RATE_HZ], status_uv[:, -40 * RATE_HZ :]] * 2)
    whole = detect(signal_uv, holding(60), jobs=3)

    live, updates = stream(signal_uv, holding(60), range(0, signal_uv.shape[1], int(step_s * RATE_HZ)))

    assert np.array_equal(np.concatenate([update.scores for update in updates]), whole.scores)
    assert live.events == whole.events != ()


@pytest.mark.parametrize(
    ("first", "later", "side"),
    [
        (["Fp1-F7", "F7-T7", "T7-P7", "P7-O1"], ["F8-T8", "T8-P8"], "left"),
        (["F8-T8", "T8-P8"], DOUBLE_BANANA, "right"),
        (DOUBLE_BANANA, ["F7-T7", "T7-P7"], "bilateral"),
    ],
)
def test_an_event_takes_its_side_from_its_first_seconds(first, later, side):
    signal_uv, rhythm_uv = eeg(180, DOUBLE_BANANA), discharge(30, 50)
    for pairs, onset_s in ((first, 100), (later, 130)):
        rows = [DOUBLE_BANANA.index(pair) for pair in pairs]
        signal_uv[rows, onset_s * RATE_HZ : (onset_s + 30) * RATE_HZ] += rhythm_uv

    assert detect(signal_uv, labels=DOUBLE_BANANA).events[0].side == side


@pytest.mark.parametrize("labels", [("F7-T7", "C4-P4"), ("LA1", "LA2"), ("G3", "G4")])
def test_without_mirror_images_on_the_scalp_the_side_is_unclear(labels):
    signal_uv = ictal.simulate(160, seed=4, seizures=[SEIZURE], labels=TEMPORAL[1:3]).read()
    signal_uv[1] /= 3

    assert detect(signal_uv, labels=labels, channels=labels).events[0].side == "unclear"
