import numpy as np
import pytest
from scipy import integrate, signal
from statsmodels.regression.linear_model import burg, yule_walker
from statsmodels.tsa.ar_model import AutoReg

from ictal.errors import IctalError
from ictal.features.autoregressive import aic, ar_spectrum, fit_ar, fit_ar_orders

METHODS = ["yule_walker", "burg", "covariance", "modified_covariance"]


def process(n_samples, n_windows=1):
    noise = np.random.default_rng(0).normal(size=(n_windows, n_samples))
    return signal.lfilter([1], [1, -1.2, 0.8, -0.3], noise).squeeze()


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        *((name, (0.740741, -0.759259, 1.324074)) for name in ("yule_walker", "levinson_durbin", "lpc")),
        ("burg", (0.855161, -0.897388, 0.589554)),
        ("covariance", (0.746920, -0.832027, 0.518197)),
        ("modified_covariance", (0.777980, -0.901729, 0.583485)),
    ],
)
def test_worked_example(method, expected):
    phi, error = fit_ar([1, 3, 2, -1, -3, -2, 1, 2, -1, -2], 2, method)

    assert (*phi, error) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("n_samples", "order"), [(25, 1), (25, 7), (1000, 10), (1000, 30)])
def test_every_method_equals_its_oracle_despite_an_offset(n_samples, order):
    x = process(n_samples)
    x -= x.mean()
    lagged = np.lib.stride_tricks.sliding_window_view(x, order + 1)
    both_ways = np.vstack([lagged[:, ::-1], lagged])
    expected = {
        "yule_walker": yule_walker(x, order, method="mle", result_object=True).rho,
        "burg": burg(x, order)[0],
        "covariance": AutoReg(x, order, trend="n").fit().params,
        "modified_covariance": np.linalg.lstsq(both_ways[:, 1:], both_ways[:, 0])[0],
    }
    for method, phi in expected.items():
        assert fit_ar(x + 1e6, order, method)[0] == pytest.approx(phi, abs=1e-7)


@pytest.mark.parametrize("method", METHODS)
def test_all_orders_equal_separate_fits_and_aic_finds_the_true_one(method):
    windows = process(2000, 200)
    phi, errors = fit_ar_orders(windows, 8, method)

    for order in range(1, 9):
        own_phi, own_error = fit_ar(windows, order, method)
        np.testing.assert_allclose(phi[:, order - 1], np.pad(own_phi, ((0, 0), (0, 8 - order))), atol=1e-12)
        np.testing.assert_allclose(errors[:, order - 1], own_error)
    assert aic(errors, 2000).mean(axis=0).argmin() + 1 == 3


@pytest.mark.parametrize("method", METHODS[2:])
def test_the_covariance_pair_fit_a_sine_exactly(method):
    step = 2 * np.pi / 20
    phi, error = fit_ar(np.sin(step * np.arange(200) + 1), 4, method)

    assert (*phi, error) == pytest.approx((2 * np.cos(step), -1, 0, 0, 0), abs=1e-9)


@pytest.mark.parametrize("method", METHODS)
def test_a_flat_window_gives_zeros(method):
    phi, error = fit_ar(np.full(50, 0.1), 5, method)

    assert (*phi, error) == (0,) * 6
    assert np.isfinite(aic([error], 50)).all()


@pytest.mark.parametrize("method", METHODS[:2])
def test_recursive_methods_are_stable(method):
    for phi in fit_ar(process(30, 50).cumsum(axis=1), 12, method)[0]:
        assert np.abs(np.roots([1, *-phi])).max() < 1


def test_the_spectrum_is_the_filters_response_and_integrates_to_the_variance():
    x, hz = process(500), np.linspace(0, 128, 2001)
    phi, error = fit_ar(x, 6, "yule_walker")

    density = ar_spectrum(phi, error, hz, 256)

    assert density == pytest.approx(error / 128 * np.abs(signal.freqz(1, [1, *-phi], hz, fs=256)[1]) ** 2)
    assert integrate.trapezoid(density, hz) == pytest.approx(x.var())


def test_nan_and_unknown_methods_are_refused():
    with pytest.raises(IctalError, match="hold nan"):
        fit_ar([1, np.nan, 2], 1)
    with pytest.raises(IctalError, match="method must be"):
        fit_ar([1, 2, 3], 1, "arma")
