import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import welch

from ictal import Event, simulate
from ictal.errors import OptionError
from ictal.recordings.montage import DOUBLE_BANANA


def spectrum(signal_uv, rate_hz=256):
    return welch(signal_uv, rate_hz, nperseg=round(2 * rate_hz))


def power(signal_uv, low_hz, high_hz):
    hz, density = spectrum(signal_uv)
    return density[..., (hz >= low_hz) & (hz < high_hz)].sum(axis=-1) / 2


def peak_hz(signal_uv, above_hz=1.5):
    hz, density = spectrum(signal_uv)
    return hz[np.argmax(density * (hz >= above_hz))]


def epochs(recording, stage, label):
    starts_s = [30 * epoch for epoch, found in enumerate(recording.stages) if found == stage]
    return np.vstack([recording.read(start_s, start_s + 30, [label]) for start_s in starts_s])


@settings(max_examples=15)
@given(cuts=st.lists(st.integers(0, 17_000), min_size=2, max_size=2).map(sorted), row=st.integers(0, 2))
def test_a_span_is_the_same_however_it_is_cut(cuts, row):
    recording = simulate(100, rate_hz=173.61, labels=["F7-T7", "Cz", "ECG"], seizures=1)
    copy = pickle.loads(pickle.dumps(recording))

    assert_array_equal(copy.read_samples([row], *cuts)[0], recording.read()[row, cuts[0] : cuts[1]])


def test_the_seed_decides_everything():
    assert simulate(30, seed=1).fingerprint() == simulate(30, seed=1).fingerprint()
    assert simulate(30, seed=1).fingerprint() != simulate(30, seed=2).fingerprint()


def test_the_last_second_of_a_month_is_read_without_the_rest():
    recording = simulate(30 * 86_400, seizures=100)

    assert 5 < recording.read(recording.duration_s - 1).std() < 500


def test_pairs_are_differences_of_the_electrodes():
    electrodes = simulate(60, seizures=1)
    firsts, seconds = zip(*(pair.split("-") for pair in DOUBLE_BANANA), strict=True)

    expected_uv = electrodes.read(labels=firsts) - electrodes.read(labels=seconds)

    assert_allclose(simulate(60, seizures=1, labels=DOUBLE_BANANA).read(), expected_uv, atol=1e-3)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("labels", "rate_hz"), [(DOUBLE_BANANA, 128), (["F7-T7"], 256), (["rat"], 416), (["a", "b", "c"], 500)]
)
def test_seizures_stand_out_in_any_montage(seed, labels, rate_hz):
    recording = simulate(
        150, seed=seed, labels=labels, rate_hz=rate_hz, seizures=1, sleep=False, artefacts=False
    )
    (event,) = recording.events

    before_uv = recording.read(0, event.onset_s).std(axis=1)
    during_uv = recording.read(event.onset_s, event.end_s).std(axis=1)

    assert 5 < np.median(before_uv) < 60
    assert (during_uv / before_uv).max() > 2
    assert during_uv.max() < 400


@pytest.mark.parametrize("seed", range(4))
def test_a_focal_seizure_slows_grows_and_leaves_slow_waves(seed):
    seizure = Event(onset_s=40, duration_s=60, label="focal")
    recording = simulate(120, seed=seed, seizures=[seizure], sleep=False, artefacts=False)
    focus = [recording.labels[np.argmax(recording.read(40, 100).std(axis=1))]]
    before, early, late, after = (recording.read(at_s, at_s + 8, focus)[0] for at_s in (30, 42, 90, 101))

    assert peak_hz(early) > 1.4 * peak_hz(late)
    assert late.std() > 1.3 * early.std() > 1.3 * before.std()
    assert power(after, 0.5, 4) / power(after, 8, 30) > 2 * power(before, 0.5, 4) / power(before, 8, 30)


def test_spike_and_wave_is_near_3_hz_on_both_sides():
    recording = simulate(30, seizures=[Event(onset_s=5, duration_s=20, label="generalised")], artefacts=False)
    left, right = recording.read(5, 25, ["F3", "F4"])

    assert 2.5 <= peak_hz(left) <= 4
    assert np.corrcoef(left, right)[0, 1] > 0.8
    assert np.ptp(left) > 250


@pytest.mark.parametrize("seed", range(3))
def test_each_stage_has_its_rhythm(seed):
    recording = simulate(2700, seed=seed, labels=["Fz", "C3", "O1"], seizures=0, artefacts=False)
    awake = epochs(recording, "W", "O1")

    assert 7.5 <= peak_hz(awake.ravel(), above_hz=6) <= 12
    assert power(awake, 7.5, 12).mean() > 2 * power(epochs(recording, "N1", "O1"), 7.5, 12).mean()
    spindles, drowsy = (np.median(power(epochs(recording, stage, "C3"), 12, 15)) for stage in ("N2", "N1"))
    assert spindles > 1.5 * drowsy
    # A sine wave's height from trough to peak is the root of 8 times its power.
    assert 75 < np.sqrt(8 * np.median(power(epochs(recording, "N3", "Fz"), 0.5, 2.5))) < 250


def test_artefacts_add_blinks_in_front_and_muscle_at_the_temples():
    clean, dirty = (simulate(300, seizures=0, sleep=False, artefacts=wanted) for wanted in (False, True))

    added = dict(zip(clean.labels, dirty.read() - clean.read(), strict=True))

    assert power(added["Fp1"], 0.5, 4) > 3 * power(added["Pz"], 0.5, 4)
    assert power(added["T7"], 25, 45) > 5 * power(added["Pz"], 25, 45)


def test_epochs_join_without_a_step():
    signal_uv = simulate(900, labels=["Cz"], seizures=0, artefacts=False).read()[0]

    steps_uv = np.abs(np.diff(signal_uv))

    assert steps_uv[30 * 256 - 1 :: 30 * 256].mean() < 1.5 * steps_uv.mean()


@pytest.mark.parametrize(
    "wrong",
    [
        {"duration_s": 0},
        {"rate_hz": 5},
        {"seed": -1},
        {"seizures": 1000},
        {"seizures": [Event(onset_s=590, duration_s=20)]},
    ],
)
def test_an_impossible_request_is_refused(wrong):
    with pytest.raises(OptionError):
        simulate(**wrong)
