import numpy as np
import pytest
import xgboost
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar
from scipy.special import expit, log_expit
from sklearn.metrics import log_loss, recall_score, roc_auc_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from ictal.estimators.focal import FocalXGBClassifier
from ictal.estimators.focal_loss import focal_derivatives, focal_probabilities


def loss(margin, positive, gamma):
    own = margin if positive else -margin
    return -(expit(-own) ** gamma) * log_expit(own)


def derivatives(margin, positive, gamma, weight=1.0):
    pair = focal_derivatives(
        np.array([margin], float), np.array([positive]), np.array([weight]), float(gamma)
    )
    return [values[0] for values in pair]


@pytest.mark.parametrize(("margin", "expected"), [(0, (-0.298287, 0.399143)), (-4, (-1.086396, -0.046703))])
def test_derivatives_have_their_known_values(margin, expected):
    assert derivatives(margin, True, 2) == pytest.approx(expected, abs=1e-6)


@given(st.floats(-30, 30), st.booleans(), st.floats(0, 5), st.floats(0.1, 10))
def test_derivatives_equal_finite_differences(margin, positive, gamma, weight):
    step = 1e-3
    below, at, above = (weight * loss(margin + shift, positive, gamma) for shift in (-step, 0, step))
    expected = (above - below) / (2 * step), (above - 2 * at + below) / step**2

    assert derivatives(margin, positive, gamma, weight) == pytest.approx(expected, abs=2e-5)


@pytest.mark.parametrize("gamma", [0, 0.5, 2, 5])
def test_extreme_margins_stay_finite(gamma):
    assert np.isfinite([derivatives(margin, True, gamma) for margin in (-800, 800)]).all()
    assert focal_probabilities(np.array([[-800.0], [800.0]]), gamma, 0.5) == pytest.approx(np.eye(2))


@given(st.floats(0.001, 0.999), st.floats(0, 5), st.floats(0.1, 0.9))
def test_the_probability_is_that_at_which_the_margin_is_best(truth, gamma, alpha):
    def expected_loss(margin):
        return alpha * truth * loss(margin, True, gamma) + (1 - alpha) * (1 - truth) * loss(
            margin, False, gamma
        )

    best = minimize_scalar(expected_loss, bounds=(-12, 12), options={"xatol": 1e-9}).x

    assert focal_probabilities(np.array([[best]]), gamma, alpha)[0, 1] == pytest.approx(truth, abs=1e-5)


def test_gamma_zero_is_xgboosts_own_log_loss():
    rng = np.random.default_rng(0)
    rows, weights = rng.normal(size=(500, 4)).astype(np.float32), rng.uniform(0.5, 2, 500)
    labels = rng.random(500) < expit(2 * rows[:, 0])
    settings = {"max_depth": 3, "eta": 0.2, "min_child_weight": 0, "max_delta_step": 1, "base_score": 0.5}
    matrix = xgboost.QuantileDMatrix(rows, labels)
    matrix.set_weight(weights)
    oracle = xgboost.train({"objective": "binary:logistic", "nthread": 1, **settings}, matrix, 10)

    ours = FocalXGBClassifier(gamma=0, n_estimators=10, max_depth=3, n_jobs=1).fit(rows, labels, weights)

    assert ours.predict_proba(rows)[:, 1] == pytest.approx(oracle.inplace_predict(rows), abs=1e-5)


def test_it_learns_when_seizures_are_two_rows_in_a_thousand():
    rng = np.random.default_rng(0)
    labels = np.arange(40_000) % 1000 < 2
    rows = rng.normal(size=(40_000, 5)) + 3.5 * labels[:, None] * [1, 1, 1, 0, 0]

    model = FocalXGBClassifier(n_estimators=40, n_jobs=1).fit(rows[:20_000], labels[:20_000])

    assert recall_score(labels[20_000:], model.predict(rows[20_000:])) > 0.75
    assert roc_auc_score(labels[20_000:], model.predict_proba(rows[20_000:])[:, 1]) > 0.99


def test_probabilities_are_calibrated_where_raw_scores_are_not():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(20_000, 1))
    truth = expit(2 * rows[:, 0] - 3)
    labels = rng.random(20_000) < truth
    model = FocalXGBClassifier(n_estimators=40, max_depth=2, n_jobs=1).fit(rows, labels)

    assert np.abs(model.predict_proba(rows)[:, 1] - truth).mean() < 0.01
    assert log_loss(labels, expit(model.predict_margin(rows))) > 1.3 * log_loss(labels, truth)


@parametrize_with_checks([FocalXGBClassifier(n_estimators=8, n_jobs=1)])
def test_it_keeps_scikit_learns_contract(estimator, check):
    check(estimator)
