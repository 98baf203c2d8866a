import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ictal.features.patterns import neighbour_difference, spectral_change, spectral_peaks

CHAIN = ["Fp1-F7", "F7-T7", "T7-P7", "Fp1-F3", "Fz-Cz"]


def noise(seed, n_channels=5, n_seconds=40):
    return np.random.default_rng(seed).normal(size=(12, n_channels, n_seconds)).astype(np.float32)


def test_peaks_are_heights_above_the_bands_on_both_sides():
    bands = noise(0)
    bands[:, 2, 7] = np.nan

    one = -np.diff(bands.astype(float), 2, axis=0) / 2
    two = np.apply_along_axis(np.convolve, 0, bands, [-0.5, 0.5, 0.5, -0.5], "valid")
    expected = np.stack([one.max(axis=0), two.max(axis=0), np.abs(one).mean(axis=0)])
    assert spectral_peaks(bands) == pytest.approx(expected, abs=1e-5, nan_ok=True)


def test_change_compares_windows_that_do_not_overlap():
    bands = noise(1)
    bands[:, 2, 7] = np.nan

    steps = bands[..., 2:].astype(float) - bands[..., :-2]
    thirds = [np.abs(third).mean(axis=0) for third in np.split(steps, 3)]
    found = spectral_change(bands)
    assert np.isnan(found[..., :2]).all()
    expected = np.stack([*thirds, np.abs(steps.mean(axis=0)), steps.std(axis=0)])
    assert found[..., 2:] == pytest.approx(expected, abs=1e-5, nan_ok=True)


def test_each_pair_is_compared_with_those_that_share_an_electrode():
    bands, power = noise(2), noise(3)[0]

    def differences(first, second):
        steps = bands[:, first].astype(float) - bands[:, second]
        return np.abs(steps).mean(axis=0), steps.std(axis=0), np.abs(power[first] - power[second])

    found = neighbour_difference(bands, power, CHAIN)
    for channel, others in enumerate([(1, 3), (0, 2), (1,), (0,)]):
        expected = np.min([differences(channel, other) for other in others], axis=0)
        assert found[:, channel] == pytest.approx(expected, abs=1e-5)


def test_a_pair_with_no_neighbour_or_a_dead_one_looks_ordinary():
    bands = noise(4)
    bands[:, 1] = np.nan

    assert (neighbour_difference(bands, bands[0], CHAIN)[:, [2, 4]] == 1).all()
    assert (neighbour_difference(bands, bands[0], ["C3", "C4", "Cz", "Rat 1", "Rat 2"]) == 1).all()


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.integers(0, 30), st.integers(3, 70))
def test_a_second_has_the_same_bits_wherever_the_series_is_cut(seed, start, n_seconds):
    whole = noise(seed, n_seconds=100)
    cut = np.s_[..., start : start + n_seconds]

    for measure in (spectral_peaks, spectral_change, lambda x: neighbour_difference(x, x[0], CHAIN)):
        assert np.array_equal(measure(whole[cut])[..., 2:], measure(whole)[cut][..., 2:])
