import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.datasets import make_blobs
from sklearn.linear_model import BayesianRidge, LinearRegression

from ictal.estimators import CascadeForwardClassifier, ElmanClassifier
from ictal.estimators.networks import CascadeProblem, ElmanProblem

ROWS, CLASSES = make_blobs(60, 3, centers=3, cluster_std=5, random_state=0)
TARGETS = np.eye(3)[CLASSES]
INPUTS = np.column_stack([ROWS, np.ones(60)])


def test_the_normal_equations_are_those_of_the_finite_difference_jacobian():
    problem = CascadeProblem(INPUTS / 5, TARGETS, 2)
    weights = np.random.default_rng(0).normal(size=problem.n_weights)
    jacobian = approx_fprime(weights, lambda at: problem.errors(at).ravel(), 1e-7)

    curvature, slope = problem.normal_equations(weights)

    assert curvature == pytest.approx(jacobian.T @ jacobian, abs=1e-3)
    assert slope == pytest.approx(jacobian.T @ problem.errors(weights).ravel(), abs=1e-3)


def test_without_hidden_units_levenberg_marquardt_is_least_squares():
    fitted = CascadeForwardClassifier(n_hidden=0).fit(ROWS, CLASSES)

    assert fitted.decision_function(ROWS) == pytest.approx(
        LinearRegression().fit(ROWS, TARGETS).predict(ROWS)
    )


def test_without_hidden_units_bayesian_regularisation_is_bayesian_ridge():
    oracle = BayesianRidge(alpha_1=0, alpha_2=0, lambda_1=0, lambda_2=0, fit_intercept=False, tol=1e-12)
    oracle.fit(np.kron(np.eye(3), INPUTS), TARGETS.T.ravel())

    fitted = CascadeForwardClassifier(n_hidden=0, training="bayesian").fit(ROWS, CLASSES)

    assert fitted.output_weights_.ravel() == pytest.approx(oracle.coef_, abs=1e-6)
    assert (2 * fitted.beta_, 2 * fitted.alpha_) == pytest.approx((oracle.alpha_, oracle.lambda_), rel=1e-5)


@pytest.mark.parametrize("training", ["levenberg_marquardt", "bayesian"])
def test_the_hidden_layer_learns_exclusive_or(training):
    rows, blobs = make_blobs(
        200, centers=[(1, 1), (-1, -1), (1, -1), (-1, 1)], cluster_std=0.2, random_state=0
    )

    fitted = CascadeForwardClassifier(training=training, max_iter=30).fit(rows[:150], blobs[:150] // 2)

    assert fitted.score(rows[150:], blobs[150:] // 2) > 0.95


def test_back_propagation_through_time_matches_finite_differences():
    rng = np.random.default_rng(0)
    problem = ElmanProblem(rng.normal(size=(4, 2, 1200)), np.tile(TARGETS.T, 20), 3)
    weights = rng.normal(size=problem.n_weights)

    expected = approx_fprime(weights, lambda at: problem.loss(at)[0], 1e-7)

    assert problem.loss(weights)[1] == pytest.approx(expected, abs=1e-5)


def test_the_elman_state_remembers_the_first_step():
    rows = np.random.default_rng(0).normal(size=(400, 8))
    classes = rows[:, 0] > 0

    fitted = ElmanClassifier(step_width=2).fit(rows[:300], classes[:300])

    assert fitted.score(rows[300:], classes[300:]) > 0.9
