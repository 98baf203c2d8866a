from collections import Counter
from itertools import permutations

import numpy as np
import pytest
from scipy import signal, stats

from ictal.features.texture import texture_blocks


@pytest.fixture(scope="module")
def x():
    x = signal.lfilter([10], [1, -0.9], np.random.default_rng(0).gamma(2, size=1300))
    return x - x.mean()


def test_the_spectrum_is_welchs_up_to_its_level(x):
    density = signal.welch(x, window=np.hanning(256), noverlap=192, detrend=False)[1]

    assert np.diff(texture_blocks(x[None])[0][0, 1:32]) == pytest.approx(np.diff(np.log(density[1:32])))


def test_ordinal_patterns_are_counted(x):
    counts = Counter(tuple(stats.rankdata(x[t : t + 7 : 2]) - 1) for t in range(len(x) - 6))

    expected = [counts[ranks] / (len(x) - 6) for ranks in permutations(range(4))]
    assert texture_blocks(x[None])[3][0, 24:48] ** 2 == pytest.approx(expected)


def test_increments_are_moments_of_the_differences(x):
    slope = np.diff(x)
    expected = [np.log(slope.var()), np.arcsinh(stats.skew(slope)), np.log(4 + stats.kurtosis(slope))]
    expected += [np.abs(slope).mean() / slope.std(), np.mean(slope > slope.mean())]

    assert texture_blocks(x[None])[4][0, 5:10] == pytest.approx(expected)


def test_scattering_recovers_the_size_and_depth_of_a_modulated_tone():
    turns = 2 * np.pi * 0.35 * np.arange(20000)
    tone = 40 * (1 + 0.5 * np.cos(turns / 64)) * np.cos(turns / 2)

    scattering = texture_blocks(tone[None])[2][0]

    # The second octave holds the tone; an envelope is half the amplitude; the seventh holds the modulation.
    assert np.exp(scattering[1]) == pytest.approx(20, rel=0.01)
    assert np.exp(scattering[8 + 1]) == pytest.approx(1 + 0.5**2 / 2, rel=0.01)
    assert np.exp(scattering[24 + 7 + 4]) == pytest.approx((0.5 / 2) ** 2, rel=0.05)


@pytest.mark.parametrize("n_samples", [1, 2, 63, 300])
def test_short_and_flat_clips_are_finite_and_independent_of_the_batch(x, n_samples):
    windows = np.array([x[:n_samples], np.full(n_samples, 5.0), 1e9 * np.sign(x[:n_samples])])

    features = np.hstack(texture_blocks(windows))

    assert np.isfinite(features).all()
    np.testing.assert_array_equal(np.hstack(texture_blocks(windows[:1])), features[:1])
