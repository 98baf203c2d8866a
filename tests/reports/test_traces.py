import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ictal.recordings.recording import Recording
from ictal.reports.montages import display_montages
from ictal.reports.traces import (
    FREQUENCIES_HZ,
    Filters,
    peak_scores,
    prepare_traces,
    sample_spectra,
    suggest_spacing,
)

RATE_HZ = 500
TIMES_S = np.arange(40 * RATE_HZ) / RATE_HZ
UNFILTERED = Filters(low_hz=0, high_hz=0)


def page(signal_uv, filters, *, start_s=20, n_columns=5000, labels=("Cz",)):
    recording = Recording.from_array(signal_uv, RATE_HZ, labels)
    montage = display_montages(recording)["As recorded"]
    return prepare_traces(recording, montage, start_s, start_s + 10, filters, n_columns)


@pytest.mark.parametrize(
    ("filters", "frequency_hz", "gain"),
    [
        (Filters(), 10, 0.995),
        (Filters(low_hz=1, high_hz=0), 1, 0.5**0.5),
        (Filters(low_hz=5, high_hz=0), 1, 26**-0.5),
        (Filters(low_hz=0, high_hz=35), 35, 0.5**0.5),
        (Filters(low_hz=0, high_hz=300), 100, 1),
        (Filters(notch_hz=50), 50, 0),
    ],
)
def test_filters_have_the_textbook_gain(filters, frequency_hz, gain):
    (trace,) = page(100 * np.sin(2 * np.pi * frequency_hz * TIMES_S), filters)

    assert trace.values_uv.std() * 2**0.5 == pytest.approx(100 * gain, abs=0.5)


def test_a_page_looks_the_same_wherever_it_starts():
    signal_uv = 5000 + np.random.default_rng(0).normal(scale=5, size=len(TIMES_S)).cumsum()

    (early,), (late,) = (page(signal_uv, Filters(), start_s=start_s) for start_s in (15, 20))

    np.testing.assert_allclose(late.values_uv[:2500], early.values_uv[2500:5000], atol=0.3)


@given(sample=st.integers(0, 4999), n_columns=st.integers(20, 3000), height_uv=st.sampled_from([-300, 300]))
def test_thinning_keeps_a_one_sample_spike_at_its_height_and_time(sample, n_columns, height_uv):
    signal_uv = np.zeros(len(TIMES_S))
    signal_uv[20 * RATE_HZ + sample] = height_uv

    (trace,) = page(signal_uv, UNFILTERED, n_columns=n_columns)

    peak = np.abs(trace.values_uv).argmax()
    assert trace.values_uv[peak] == height_uv
    assert trace.first_s + peak * trace.step_s == pytest.approx(20 + sample / RATE_HZ, abs=10 / n_columns)
    assert len(trace.values_uv) <= 3 * n_columns + 2


def test_a_gap_stays_blank_and_an_offset_after_it_does_not_ring():
    signal_uv = np.select([TIMES_S < 22, TIMES_S < 25], [-2000, np.nan], 3000)

    (trace,) = page(signal_uv, Filters())

    assert np.flatnonzero(np.isnan(trace.values_uv)).tolist() == list(range(2 * RATE_HZ, 5 * RATE_HZ))
    assert np.nanmax(np.abs(trace.values_uv)) < 0.01


def test_neither_the_ecg_nor_one_wild_electrode_sets_the_gain():
    signal_uv = np.outer([40, 40, 40, 40, 40, 3000, 900], np.sin(2 * np.pi * 10 * TIMES_S))

    traces = page(signal_uv, Filters(), labels=["Fp1", "Fp2", "C3", "C4", "O1", "O2", "ECG"])

    assert suggest_spacing(traces) == 70
    assert [trace.own_spacing_uv for trace in traces] == [None] * 6 + [1000]


def test_a_column_of_scores_is_unjudged_only_if_all_its_seconds_are():
    peaks, step_s = peak_scores(np.array([0.25, np.nan, np.nan, np.nan, 0.5, 1, 0], np.float32), 4)

    assert step_s == 2
    np.testing.assert_array_equal(peaks, [0.25, np.nan, 1, 0])


def test_each_hemisphere_shows_its_own_rhythm_with_its_true_power():
    signal_uv = 100 * np.sin(2 * np.pi * np.outer([5, 12], TIMES_S))
    recording = Recording.from_array(signal_uv, RATE_HZ, ["F7-T7", "F8-T8"])

    spectra = sample_spectra(recording, display_montages(recording)["Double banana"], [])

    for side, frequency_hz in (("left", 5), ("right", 12)):
        assert set(FREQUENCIES_HZ[spectra[side].argmax(axis=0)]) == {frequency_hz}
        np.testing.assert_allclose(spectra[side].sum(axis=0) * 0.5, 100**2 / 2, rtol=0.01)
