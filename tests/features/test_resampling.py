import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ictal.features.resampling import design_resampler, resample


def sine(frequency_hz, rate_hz, duration_s=8):
    return 100 * np.sin(2 * np.pi * frequency_hz * np.arange(round(duration_s * rate_hz)) / rate_hz + 0.4)


@pytest.mark.parametrize("lowpass_hz", [None, 37.0])
@pytest.mark.parametrize("from_hz", [100, 128, 173.61, 250, 256, 416, 5000])
def test_a_sine_in_the_pass_band_keeps_its_amplitude_and_time(from_hz, lowpass_hz):
    resampled = resample(sine(11, from_hz) + 20_000, from_hz, 128, lowpass_hz) - 20_000

    assert resampled[64:900] == pytest.approx(sine(11, 128)[64:900], abs=0.8)


@pytest.mark.parametrize("from_hz", [128, 200, 512])
def test_the_pass_band_is_the_same_from_every_rate(from_hz):
    gains = [resample(sine(hz, from_hz), from_hz, 128, 37.0)[128:896].std() / 70.71 for hz in (37, 50, 60)]

    assert gains == pytest.approx([0.5, 0, 0], abs=0.012)


def test_what_would_alias_is_removed():
    assert np.abs(resample(sine(90, 500), 500, 128)[64:900]).max() < 0.5


def test_the_filter_does_not_reach_across_a_gap():
    signal = np.r_[np.full(512, 5.0), np.full(4, np.nan), np.full(508, -900.0)]

    expected = np.r_[np.full(256, 5.0), np.nan, np.nan, np.full(254, -900.0)]
    assert resample(signal, 256, 128, 37.0) == pytest.approx(expected, rel=1e-5, nan_ok=True)


@given(st.sampled_from([173.61, 250.0, 256.0]), st.integers(1, 300), st.integers(200, 400))
def test_a_piece_has_the_bits_of_the_whole(from_hz, first_input, start):
    signal = np.random.default_rng(0).normal(size=(2, 2000)).astype(np.float32)
    resampler = design_resampler(from_hz, 128.0, 37.0)

    piece = resampler.apply(np.ascontiguousarray(signal[:, first_input:]), first_input, start + 50, 700)

    assert np.array_equal(piece, resampler.apply(signal, 0, 0, 800)[:, start + 50 : 700])
