import numpy as np
import pytest
from scipy.signal import welch

import ictal
from ictal.reports.montages import display_montages
from ictal.review.trends import FREQUENCIES_HZ, asymmetry, hemispheres, measure_trends

LABELS = ["F7-T7", "T7-P7", "F8-T8", "T8-P8"]


def measure(signal_uv, rate_hz, labels=LABELS):
    recording = ictal.Recording.from_array(signal_uv, rate_hz, labels)
    return measure_trends(recording, hemispheres(next(iter(display_montages(recording).values()))), 0, 16)


@pytest.mark.parametrize("rate_hz", [128, 250, 1000])
def test_the_spectrum_is_welchs_and_asymmetry_compares_amplitudes(rate_hz):
    noise_uv = np.random.default_rng(0).normal(scale=20, size=(2, 17 * rate_hz))

    trends = measure(np.vstack([noise_uv, 3 * noise_uv]), rate_hz)

    hz, power = welch(noise_uv[:, : 16 * rate_hz], rate_hz, nperseg=2 * rate_hz, noverlap=0)
    np.testing.assert_allclose(
        trends["left"].power, power.mean(axis=0)[np.isin(hz, FREQUENCIES_HZ)], rtol=1e-3
    )
    assert asymmetry(trends["left"], trends["right"]) == pytest.approx((3 - 1) / (3 + 1))


@pytest.mark.parametrize(("hz", "expected_uv"), [(10, 50), (5, 50 * 0.5**0.6), (0.5, 0), (50, 0)])
def test_the_aeeg_reads_a_sine_wave_peak_to_peak_within_its_band(hz, expected_uv):
    time_s = np.arange(17 * 256) / 256
    signal_uv = 25 * np.sin(2 * np.pi * hz * time_s) + 300 + 20 * time_s

    (trend,) = measure([signal_uv], 256, ["EEG"]).values()

    np.testing.assert_allclose(trend.margins_uv, expected_uv, atol=1.5)


def test_burst_suppression_has_a_low_lower_margin_and_a_dead_line_does_not_count():
    time_s = np.arange(17 * 128) / 128
    bursts_uv = np.where(time_s % 8 < 2, 50, 1) * np.sin(2 * np.pi * 10 * time_s)

    trends = measure([bursts_uv, 0 * bursts_uv, np.nan * bursts_uv, 0 * bursts_uv], 128)

    assert list(trends) == ["left"]
    np.testing.assert_allclose(trends["left"].margins_uv, (2, 100), rtol=0.1)


def test_a_stay_of_days_keeps_each_detections_probability_and_leaves_gaps_blank(ward):
    for day in range(3):
        ward.record(f"P1/{day}", at_s=day * 86_400)
    ward.detect({"P1/0": [], "P1/1": [(50, 51)], "P1/2": []})
    window = ward.window()

    trends = window.get("trends", start_s=0, stop_s=window.state["stay"]["duration_s"]).json

    step_s = trends["step_s"]
    recorded = {int(time_s // step_s) for day in range(3) for time_s in (day * 86_400, day * 86_400 + 119)}
    assert {column for column, peak in enumerate(trends["probability"]) if peak is not None} == recorded
    assert trends["probability"][(86_400 + 50) // step_s] == 0.9
    for row in (trends["asymmetry"], *(side["upper_uv"] for side in trends["hemispheres"])):
        assert {column for column, value in enumerate(row) if value is not None} == recorded
