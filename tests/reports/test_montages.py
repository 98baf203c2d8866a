from itertools import pairwise

import edfio
import numpy as np
import pytest

from ictal.recordings.reading import read
from ictal.recordings.recording import Recording
from ictal.reports.montages import display_montages
from ictal.reports.traces import read_lines

ELECTRODES = ["O2", "O1", "Fp1", "Fp2", "F3", "F4", "C3", "C4", "P3", "P4"]
ELECTRODES += ["F7", "F8", "T7", "T8", "P7", "P8", "Fz", "Cz", "Pz"]


@pytest.fixture(scope="module")
def referential():
    signal_uv = np.random.default_rng(0).normal(scale=30, size=(20, 256))
    return Recording.from_array(signal_uv, 256, [*(f"EEG {name}-REF" for name in ELECTRODES), "EKG"])


def test_the_double_banana_comes_first_in_five_chains_above_the_ecg(referential):
    name, lines = next(iter(display_montages(referential, ["F7-T7"]).items()))

    assert name == "Double banana"
    assert [line.group for line in lines] == ["left"] * 8 + ["right"] * 8 + ["other"] * 2 + ["ecg"]
    after_gaps = [below.name for above, below in pairwise(lines) if below.row - above.row > 1.1]
    assert after_gaps == ["Fp1-F3", "Fp2-F4", "Fp2-F8", "Fz-Cz", "EKG"]


@pytest.mark.parametrize(("montage", "n_lines"), [("Double banana", 18), ("Transverse", 18), ("Average", 19)])
def test_each_line_is_the_difference_that_its_name_says(referential, montage, n_lines):
    signal_uv = referential.read()[:19]
    electrodes = dict(zip(ELECTRODES, signal_uv, strict=True), Avg=signal_uv.mean(axis=0))

    ((lines, _, derived_uv),) = read_lines(referential, display_montages(referential)[montage][:-1], 0, 0.5)

    assert len(lines) == n_lines
    for line, row_uv in zip(lines, derived_uv, strict=True):
        plus, minus = line.name.split("-")
        np.testing.assert_allclose(row_uv, (electrodes[plus] - electrodes[minus])[:129], atol=1e-4)


def test_channels_that_the_double_banana_would_hide_come_first(referential):
    lines = next(iter(display_montages(referential, ["C3", "F7-F8"]).values()))

    assert [(line.name, line.group) for line in lines] == [("C3", "left"), ("F7-F8", "other"), ("EKG", "ecg")]


def test_depth_contacts_get_no_side_and_no_scalp_montage():
    recording = Recording.from_array(np.ones((12, 10)), 100, [f"C{number}" for number in range(1, 13)])

    montages = display_montages(recording)

    assert list(montages) == ["As recorded"]
    assert {line.group for line in montages["As recorded"]} == {"other"}


@pytest.mark.parametrize(("unit", "expected"), [("mV", ["F7-T7", "ECG"]), ("", ["F7-T7"])])
def test_an_ecg_may_have_its_own_rate_and_is_left_out_without_a_unit(tmp_path, unit, expected):
    eeg = edfio.EdfSignal(np.arange(512.0), 256, label="F7-T7", physical_dimension="uV")
    ecg = edfio.EdfSignal(np.arange(200.0), 100, label="ECG", physical_dimension=unit)
    edfio.Edf([ecg, eeg]).write(tmp_path / "night.edf")
    recording = read(tmp_path / "night.edf")

    read_back = read_lines(recording, display_montages(recording)["Double banana"], 0, 1)

    assert [line.name for lines, _, _ in read_back for line in lines] == expected
