import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA

from ictal.estimators import VariationalBayesMF
from ictal.estimators.decomposition import estimate_noise_variance, shrink

SINGULAR = np.array([100, 50, 30, *[20] * 13], dtype=float)


@pytest.mark.parametrize(
    ("prior_scale", "expected"), [(1, [95.75519, 41.87193, 16.58901]), (None, [95.83332, 41.61849, 15.67981])]
)
def test_singular_values_shrink_to_the_reference_values(prior_scale, expected):
    assert shrink(SINGULAR, 400, 1.0, prior_scale) == pytest.approx([*expected, *[0] * 13], abs=1e-5)


def test_the_noise_variance_is_the_reference_value():
    assert estimate_noise_variance(SINGULAR, 400) == pytest.approx(1.012807, abs=1e-6)


def test_the_empirical_threshold_is_solved_for_the_shape():
    edge = np.sqrt(400 * (1 + 0.5355) * (1 + 0.04 / 0.5355))

    kept = shrink(np.array([edge + 0.01, edge - 0.01, *[1] * 14]), 400, 1.0) > 0

    assert list(kept[:2]) == [True, False]


def test_iterated_variational_bayes_reaches_the_analytic_solution():
    matrix = np.eye(16, 400) * SINGULAR[:, None]
    left, left_covariance, unit = np.eye(16, 3), np.eye(3), np.eye(3)
    for _ in range(3000):
        right_covariance = np.linalg.inv(left.T @ left + 16 * left_covariance + unit)
        right = matrix.T @ left @ right_covariance
        left_covariance = np.linalg.inv(right.T @ right + 400 * right_covariance + unit)
        left = matrix @ right @ left_covariance

    assert np.diag(left @ right.T)[:3] == pytest.approx(shrink(SINGULAR, 400, 1.0, 1.0)[:3], abs=1e-4)


@pytest.mark.parametrize("shape", [(16, 400), (400, 16)])
def test_pure_noise_has_rank_zero_and_still_gives_one_column(shape):
    noise = np.random.default_rng(0).normal(size=shape)

    fitted = VariationalBayesMF().fit(noise)

    assert fitted.rank_ == 0
    assert fitted.noise_variance_ == pytest.approx(1, rel=0.05)
    assert fitted.transform(noise).shape == (shape[0], 1)


@pytest.mark.parametrize(("n_rows", "n_columns"), [(200, 40), (40, 200)])
def test_a_low_rank_signal_is_found_as_shrunk_principal_components(n_rows, n_columns):
    rng = np.random.default_rng(1)
    signal = rng.normal(size=(n_rows, 3)) @ rng.normal(size=(3, n_columns)) + 5
    noisy = signal + rng.normal(size=signal.shape)

    fitted = VariationalBayesMF().fit(noisy)

    assert fitted.rank_ == 3
    assert fitted.transform(noisy) == pytest.approx(PCA(3).fit_transform(noisy) * fitted.shrinkage_)
    assert np.mean((fitted.inverse_transform(fitted.transform(noisy)) - signal) ** 2) < 0.15
    assert VariationalBayesMF(max_components=2).fit_transform(noisy).shape == (n_rows, 2)


def test_noiseless_rank_deficient_rows_keep_their_rank():
    rng = np.random.default_rng(2)

    assert VariationalBayesMF().fit(rng.normal(size=(30, 2)) @ rng.normal(size=(2, 50))).rank_ == 2
    assert VariationalBayesMF().fit(rng.normal(size=(900, 1)) @ rng.normal(size=(1, 500))).rank_ == 1
    assert VariationalBayesMF().fit(np.zeros((5, 8))).rank_ == 0


@given(st.lists(st.floats(0, 1e4), min_size=1, max_size=12), st.none() | st.floats(0.1, 100))
def test_shrinking_keeps_the_order_and_never_grows_a_value(values, prior_scale):
    singular = np.sort(values)[::-1]

    shrunk = shrink(singular, 20, 2.0, prior_scale)

    assert np.all((shrunk >= 0) & (shrunk <= singular))
    assert np.all(np.diff(shrunk) <= 1e-9)
