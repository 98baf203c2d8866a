import warnings

import numpy as np
import pytest
import pywt
from scipy import signal, stats

from ictal.features.extract import extract_features, feature_names
from ictal.features.spectrum import entropy_bits, fourier


@pytest.fixture(scope="module")
def antropy():
    """Hjorth's and Higuchi's measures from AntroPy, interpreted, since importing it otherwise compiles."""
    import numba

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(numba.config, "DISABLE_JIT", True)
        import antropy
    return antropy


def eeg(n_samples):
    noise = np.random.default_rng(n_samples).gamma(2, size=n_samples) - 2
    return signal.lfilter([10], [1, -0.9], noise) + 7


def named(x, rate_hz, feature_set, **options):
    values = extract_features(x[None, None], rate_hz, feature_set, **options)[0, 0]
    return dict(zip(feature_names(feature_set, **options), values, strict=True))


def wavedec(*arguments, **options):
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return pywt.wavedec(*arguments, **options)


def spectral(x, rate_hz, top_hz):
    hz, density = signal.periodogram(x, rate_hz)
    edges = (0.5, 4, 8, 13, 30, top_hz)
    bands = [density[(hz >= edges[k]) & (hz < edges[k + 1])].sum() * hz[1] for k in range(5)]
    median = hz[np.argmax(density.cumsum() >= density.sum() / 2)]
    return bands, stats.entropy(density, base=len(hz)), median


@pytest.mark.parametrize(
    ("n_samples", "rate_hz"), [(5, 100), (37, 50), (512, 256), (4097, 173.61), (9000, 5000)]
)
@pytest.mark.parametrize(("dtype", "offset_uv", "rel"), [("f8", 0, 1e-9), ("f4", 0, 1e-4), ("f4", 3e5, 1e-4)])
def test_classic_equals_the_libraries(antropy, n_samples, rate_hz, dtype, offset_uv, rel):
    stored = (eeg(n_samples) + offset_uv).astype(dtype)
    x = stored.astype(float)
    bands, entropy, median = spectral(x, rate_hz, 100)
    expected = [x.mean(), x.var(), stats.skew(x), stats.kurtosis(x, fisher=False), np.ptp(x)]
    expected += [np.abs(np.diff(x)).sum(), np.count_nonzero(np.diff(x < x.mean())), *antropy.hjorth_params(x)]
    expected += [*bands, entropy, median, *(d @ d for d in wavedec(x, "db4", level=6)[1:])]

    assert list(named(stored, rate_hz, "classic").values()) == pytest.approx(expected, rel=rel, abs=1e-9)


@pytest.mark.parametrize("wavelet", ["db5", "sym5"])
@pytest.mark.parametrize("transform", ["swt", "dwt"])
@pytest.mark.parametrize("n_samples", [40, 1040])
def test_gaidar_equals_the_libraries(antropy, wavelet, transform, n_samples):
    x = eeg(n_samples)[: n_samples // 32 * 32]
    if transform == "swt":
        bands = pywt.swt(x, wavelet, 5, trim_approx=True, norm=True)
    else:
        bands = wavedec(x, wavelet, "periodization", 5)
    energies, smooth = [band @ band for band in bands], bands[0]
    expected = [x.min(), x.max(), x.mean(), x.var(), x.std(), stats.skew(x), stats.kurtosis(x, fisher=False)]
    expected += [x.var(), *antropy.hjorth_params(x), smooth.mean(), sum(energies[1:])]
    expected += [stats.entropy(energies, base=2), np.abs(smooth).mean(), smooth.std()]

    found = named(eeg(n_samples), 416, "gaidar2020", wavelet=wavelet, transform=transform)

    assert list(found.values()) == pytest.approx(expected, rel=1e-8, abs=1e-8)


@pytest.mark.parametrize("n_samples", [2**15 + 2, 2**16, 181 * 183, 180 * 183, 183 * 184, 32_771])
def test_a_long_window_has_the_plain_transform_whatever_its_factors(n_samples):
    windows = eeg(2 * n_samples).reshape(2, -1)

    np.testing.assert_allclose(fourier(windows), np.fft.rfft(windows), rtol=0, atol=1e-7)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("offset_uv", [-1000, 0, 1000])
def test_extremes_are_exact_on_either_side_of_zero(dtype, offset_uv):
    x = (eeg(333) + offset_uv).astype(dtype)

    found = named(x, 100, "murugavel2016")

    assert (found["minimum"], found["maximum"]) == (x.min(), x.max())


def test_stationary_energies_add_up_and_do_not_depend_on_the_wavelet():
    x = eeg(1024)
    db5, sym5 = (named(x, 416, "gaidar2020", wavelet=wavelet) for wavelet in ("db5", "sym5"))

    approximation = 1024 * (db5["approximation_sd"] ** 2 + db5["approximation_mean"] ** 2)
    assert approximation + db5["wavelet_energy"] == pytest.approx(x @ x)
    assert sym5["wavelet_energy"] == pytest.approx(db5["wavelet_energy"])


def test_hjorth_parameters_of_a_sine_and_of_white_noise():
    sine = named(np.sin(2 * np.pi * 15 * np.arange(41600) / 416), 416, "gaidar2020")
    noise = named(np.random.default_rng(0).normal(size=41600), 416, "gaidar2020")

    assert (sine["mobility"], sine["complexity"]) == pytest.approx(
        (2 * np.sin(np.pi * 15 / 416), 1), rel=1e-3
    )
    assert (noise["mobility"], noise["complexity"]) == pytest.approx((2**0.5, 1.5**0.5), rel=1e-2)


@pytest.mark.parametrize("subbands", ["coefficients", "reconstructed"])
@pytest.mark.parametrize("n_samples", [50, 4097])
def test_murugavel_equals_the_libraries(antropy, subbands, n_samples):
    x = eeg(n_samples)
    powers, entropy, median = spectral(x, 173.61, 40)
    expected = [x.mean(), x.std(ddof=1), x.min(), x.max(), stats.trim_mean(x, 0.05)]
    expected += [np.abs(stats.zscore(x, ddof=1)).max(), *np.quantile(x, [0.25, 0.5, 0.75], method="hazen")]
    expected += [*powers, x @ x, median, entropy, antropy.higuchi_fd(x)]
    bands = wavedec(x, "db2", level=4)
    if subbands == "reconstructed":
        alone = [[band * (band is kept) for band in bands] for kept in bands]
        bands = [pywt.waverec(one, "db2")[:n_samples] for one in alone]
    for c in bands:
        expected += [c.min(), c.max(), c.mean(), c.std(ddof=1), np.abs(c).mean()]
        expected += [c @ c / (len(c) - 1), np.abs(np.diff(c)).sum()]

    found = named(x, 173.61, "murugavel2016", subbands=subbands)

    assert len(found) == 53
    assert list(found.values()) == pytest.approx(expected, rel=1e-7, abs=1e-9)


def test_higuchi_dimension_is_one_for_a_line_and_two_for_noise():
    line, noise = np.arange(4000.0), np.random.default_rng(0).normal(size=4000)

    assert named(line, 100, "murugavel2016")["higuchi_dimension"] == pytest.approx(1)
    assert named(noise, 100, "murugavel2016")["higuchi_dimension"] == pytest.approx(2, abs=0.02)


@pytest.mark.parametrize("n_samples", [100, 101])
def test_band_powers_that_span_the_spectrum_add_up_to_the_variance(n_samples):
    found = named(eeg(n_samples), 64, "classic")

    assert sum(found[name] for name in found if name.endswith("power")) == pytest.approx(eeg(n_samples).var())


def test_kumar_borrows_a_set_or_takes_the_samples():
    x = eeg(400)

    assert named(x, 200, "kumar2022", features="murugavel2016") == named(x, 200, "murugavel2016")
    assert list(named(x, 200, "kumar2022", features="samples").values()) == list(x)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 2e-6), (np.float64, 1e-14)])
@pytest.mark.parametrize("evenness", [0.01, 1, 100])
def test_entropy_is_right_to_the_last_digits_of_its_type(dtype, tolerance, evenness):
    shares = np.random.default_rng(0).dirichlet([evenness] * 45, 300)
    shares[0] = np.eye(45)[3]

    assert entropy_bits(shares.astype(dtype)) == pytest.approx(
        stats.entropy(shares, base=2, axis=1), abs=tolerance, rel=0
    )
