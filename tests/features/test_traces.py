"""The waveform as the networks read it."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ictal.features.traces import MARGIN_S, scaled_traces

TIME_S = np.arange(20 * 128) / 128
INNER = slice(MARGIN_S * 128, -MARGIN_S * 128)
NOISE_UV = np.random.default_rng(0).normal(0, 40, (2, len(TIME_S))).astype(np.float32)


def compressed(values):
    return values / (1 + values**2 / 2) ** 0.25


def test_a_rhythm_on_a_drifting_baseline_is_divided_by_its_own_rms():
    wave = np.sqrt(2) * np.sin(2 * np.pi * 8 * TIME_S)

    signal, slope = scaled_traces(np.float32([100 * wave + 500 + 30 * TIME_S]))[:, 0]

    assert signal == pytest.approx(compressed(wave)[INNER], abs=2e-3)
    assert slope == pytest.approx(compressed(3 * np.diff(wave, prepend=0))[INNER], abs=2e-3)


def test_gain_makes_no_difference():
    assert scaled_traces(8 * NOISE_UV) == pytest.approx(scaled_traces(NOISE_UV), abs=0.02)


def test_missing_and_flat_signal_give_zeros_and_leave_the_rest_alone():
    signal_uv = NOISE_UV.copy()
    signal_uv[0, 9 * 128 : 10 * 128], signal_uv[1] = np.nan, 7

    traces = scaled_traces(signal_uv)

    assert not traces[:, 0, 7 * 128 : 8 * 128].any()
    assert np.abs(traces[:, 1]).max() < 1e-3
    assert traces[0, 0, 8 * 128 : 9 * 128].std() == pytest.approx(0.8, abs=0.15)
    assert np.array_equal(traces[:, 0, : 5 * 128], scaled_traces(NOISE_UV)[:, 0, : 5 * 128])


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.integers(0, 10), st.integers(1, 6))
def test_any_cut_gives_the_same_bits(start_s, n_seconds):
    cut_uv = NOISE_UV[1:, start_s * 128 : (start_s + n_seconds + 2 * MARGIN_S) * 128]

    whole = scaled_traces(NOISE_UV)[:, 1:, start_s * 128 : (start_s + n_seconds) * 128]

    assert np.array_equal(scaled_traces(cut_uv), whole)
