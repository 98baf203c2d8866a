import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, stats

import ictal
from ictal.features.rhythm import BAND_EDGES_HZ, LEVELS, NAMES, rhythm_features

TIMES_S = np.arange(256) / 128


def periodicity(values, rate_hz, longest_s):
    centred = values - values.mean()
    heights = []
    for lag in range(int(longest_s * rate_hz) + 1):
        n_products = (len(centred) - lag) // 4 * 4
        heights.append(centred[:n_products] @ centred[lag : lag + n_products])
    heights = np.array(heights) / heights[0]
    heights[~np.logical_or.accumulate(heights < 0)] = 0
    return (1 + heights.max(), heights.argmax() / rate_hz) if heights.max() > 0 else (1, longest_s)


def textbook_features(window):
    slope = np.diff(window, prepend=window[0])
    wave = signal.lfilter([1], [1, -np.exp(-2 * np.pi / 128)], slope)
    taper = signal.windows.cosine(256)
    frequencies_hz, density = signal.periodogram(wave, 128, window=taper)
    bands = np.histogram(frequencies_hz, BAND_EDGES_HZ, weights=density / 2)[0]
    flattened = np.where(frequencies_hz > 0.75, density * frequencies_hz, 0)
    inside = (frequencies_hz > 0.75) & (frequencies_hz < 25.25)
    peaks = np.convolve(flattened, np.ones(3), "same")[inside]
    wave_quarters, slope_quarters = (((x - x.mean()) ** 2).reshape(4, -1).mean(axis=1) for x in (wave, slope))
    return np.log(
        [
            *bands,
            wave.var(),
            slope.var(),
            wave_quarters.min(),
            *(value for x in (wave, slope) for value in (stats.kurtosis(x) + 3, 1 + abs(stats.skew(x)))),
            *(quarters.max() / quarters.min() for quarters in (wave_quarters, slope_quarters)),
            slope.var() / wave.var(),
            (np.diff(slope) ** 2).sum() / 256 * wave.var() / slope.var() ** 2,
            *periodicity(wave.reshape(-1, 4).sum(axis=1), 32, 0.75),
            *periodicity(wave[3::2] - wave[:-3:2], 64, 0.375),
            *periodicity(np.abs(slope - slope.mean()).reshape(-1, 4).sum(axis=1), 32, 0.75),
            frequencies_hz[inside][peaks.argmax()],
            peaks.max() / flattened[inside].sum(),
            (flattened[inside] ** 2).sum() / flattened[inside].sum() ** 2,
        ]
    )


@given(st.integers(0, 10_000), st.floats(1, 20), st.floats(0, 200))
def test_every_feature_equals_its_textbook_form(seed, frequency_hz, amplitude_uv):
    noise = signal.lfilter([20], [1, -0.8], np.random.default_rng(seed).normal(size=256))
    window = (noise + amplitude_uv * signal.sawtooth(2 * np.pi * frequency_hz * TIMES_S, 0.8)).astype(
        np.float32
    )

    assert rhythm_features(window) == pytest.approx(textbook_features(window.astype(float)), abs=5e-3)


def test_a_rhythm_shows_its_frequency_and_period():
    values = dict(zip(NAMES, np.exp(rhythm_features(50 * np.sin(2 * np.pi * 4 * TIMES_S))), strict=True))

    assert (values["peak_frequency"], values["period"]) == pytest.approx((4, 0.25))
    assert values["periodicity"] > 1.8


def test_gain_shifts_the_levels_and_leaves_the_shapes():
    windows = np.random.default_rng(0).normal(scale=40, size=(5, 256)).astype(np.float32)

    shift = rhythm_features(-4 * windows) - rhythm_features(windows)

    expected = [np.log(16) * (name in LEVELS) for name in NAMES]
    assert shift == pytest.approx(np.tile(expected, (5, 1)), abs=1e-3)


@pytest.mark.parametrize("n_samples", [1, 2, 31, 33, 256, 1001])
def test_flat_clipped_and_very_short_windows_are_finite(n_samples):
    noise = np.random.default_rng(0).normal(size=n_samples)
    windows = np.array([[0 * noise, 0 * noise + 3e4, 3000 * np.sign(noise), 1e6 * noise, 1e-9 * noise]])

    assert np.isfinite(ictal.extract_features(windows, 128, "default")).all()


def test_a_window_has_the_same_bits_in_any_batch():
    windows = np.random.default_rng(0).normal(scale=40, size=(600, 256)).astype(np.float32)

    pieces = [rhythm_features(piece) for piece in np.split(windows, [1, 70, 333])]

    assert np.array_equal(np.concatenate(pieces), rhythm_features(windows))
