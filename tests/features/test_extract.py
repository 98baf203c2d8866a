import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from ictal.errors import IctalError
from ictal.features.extract import FEATURE_SETS, compute_features, extract_features, feature_names

VARIANTS = [
    *((name, {}) for name in FEATURE_SETS),
    ("gaidar2020", {"transform": "dwt"}),
    ("murugavel2016", {"subbands": "reconstructed"}),
    ("rajendran2019", {"method": "modified_covariance"}),
]


@pytest.mark.parametrize(("name", "options"), VARIANTS)
@given(
    window=arrays(np.float32, st.integers(1, 70), elements=st.floats(-(2.0**23), 2.0**23, width=32)),
    rate_hz=st.sampled_from([10, 173.61, 256, 5000]),
)
def test_flat_clipped_and_very_short_windows_give_finite_features(name, options, window, rate_hz):
    features = compute_features(window[None, None], rate_hz, name, **options)

    assert features.shape == (1, 1, len(feature_names(name, n_samples=len(window), **options)))
    assert np.isfinite(features).all()


@pytest.mark.parametrize(("name", "options"), VARIANTS)
@pytest.mark.parametrize(("n_windows", "n_samples"), [(401, 347), (3, 9001), (2, 40_000)])
def test_a_window_gives_the_same_bits_in_any_batch(name, options, n_windows, n_samples):
    windows = np.random.default_rng(0).normal(20, 50, (n_windows, 3, n_samples)).astype(np.float32)

    together = extract_features(windows, 173.61, name, jobs=2, **options)

    for part in (np.s_[:1, :1], np.s_[-1:, 2:], np.s_[1:12, 1:], np.s_[::-7]):
        alone = extract_features(windows[part], 173.61, name, jobs=1, **options)
        np.testing.assert_array_equal(alone, together[part])


@pytest.mark.parametrize("name", FEATURE_SETS)
def test_volts_are_refused_and_quiet_or_flat_microvolts_are_not(name):
    windows_uv = np.random.default_rng(0).normal(0, 30, (4, 2, 512))

    with pytest.raises(IctalError, match=r"must be in microvolts.*volts"):
        extract_features(windows_uv * 1e-6, 256, name)
    assert np.isfinite(extract_features(windows_uv * [[0], [0.01]], 256, name)).all()


def test_integers_lists_and_no_windows_are_accepted():
    counts = np.random.default_rng(0).integers(-30000, 30000, (2, 2, 64), dtype=np.int16)

    np.testing.assert_allclose(
        extract_features(counts, 64), extract_features(counts.tolist(), 64), 1e-3, 1e-3
    )
    assert extract_features(np.empty((0, 4, 64)), 64).shape == (0, 4, 22)


@pytest.mark.parametrize(
    ("windows", "rate_hz", "options", "message"),
    [
        ([[[1, np.nan]]], 256, {}, "hold nan"),
        ([[[1, -np.inf]]], 256, {}, "hold -inf"),
        ([[[1, 1e300]]], 256, {}, "must be finite and within"),
        ([[1, 2]], 256, {}, r"shape \(n_windows, n_channels, n_samples\)"),
        ([[[]]], 256, {}, "at least one sample"),
        ([[[1, 2], [3]]], 256, {}, "differ in length"),
        ([[[1j]]], 256, {}, "real numbers"),
        ([[[1]]], 0, {}, "rate_hz must be"),
        ([[[1]]], np.nan, {}, "rate_hz must be"),
        ([[[1]]], 256, {"feature_set": "best"}, "Choose from: classic"),
        ([[[1]]], 256, {"order": 3}, "no option 'order'"),
        ([[[1]]], 256, {"feature_set": "gaidar2020", "wavelet": "haar"}, "db5, sym5"),
        ([[[1]]], 256, {"feature_set": "rajendran2019", "order": 0}, "order must be"),
    ],
)
def test_bad_input_is_named(windows, rate_hz, options, message):
    with pytest.raises(IctalError, match=message):
        extract_features(windows, rate_hz, **options)
