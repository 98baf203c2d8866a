import numpy as np
import pytest
from scipy.linalg import solve_toeplitz
from scipy.signal import lfilter
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

from ictal.estimators import AutoregressiveAIC, CorrelationSelector, FuzzyRuleSelector, PCARanking


def test_each_component_in_turn_picks_its_heaviest_free_feature():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(200, 9)) @ rng.normal(size=(9, 9)) * np.logspace(-3, 3, 9)
    expected = []
    for component in PCA(5).fit(scale(rows)).components_:
        expected.append(next(at for at in np.argsort(-np.abs(component)) if at not in expected))

    assert list(PCARanking().fit(rows).chosen_) == expected


def test_ranking_skips_a_constant_and_takes_the_first_of_two_copies():
    first, second = np.random.default_rng(0).normal(size=(2, 100))
    rows = np.column_stack([np.full(100, 0.1), second, first, 3 * first])

    assert list(PCARanking(n_features_to_select=2).fit(rows).chosen_) == [2, 1]


def test_correlation_selection_on_iris_gives_the_published_cuts_and_merit():
    fitted = CorrelationSelector().fit(*load_iris(return_X_y=True))

    assert np.array(fitted.cuts_) == pytest.approx(
        np.array([(5.55, 6.15), (2.95, 3.35), (2.45, 4.75), (0.8, 1.75)])
    )
    assert list(fitted.support_) == [False, False, True, True]
    assert fitted.merit_ == pytest.approx(0.89784, abs=1e-5)


def test_correlation_selection_drops_noise_and_copies():
    rng = np.random.default_rng(0)
    classes = np.arange(200) % 2
    useful = rng.normal(3 * classes)

    fitted = CorrelationSelector().fit(np.column_stack([rng.normal(size=200), useful, useful]), classes)

    assert list(fitted.support_) == [False, True, False]


def test_fuzzy_rules_grade_by_how_far_the_classes_statistics_differ():
    # Each column holds the ranks 0 to 7; the first four rows are one class.
    apart, shifted, mixed = [0, 1, 2, 3, 4, 5, 6, 7], [0, 1, 3, 5, 2, 4, 6, 7], [0, 3, 4, 7, 1, 2, 5, 6]
    rows, classes = np.column_stack([apart, shifted, mixed]), np.repeat([0, 1], 4)

    fitted = FuzzyRuleSelector().fit(rows, classes)

    # Of the widest gaps in mean, maximum and minimum, `shifted` has 5/8, 1/2, 1/2 and `mixed` 0, 1/4, 1/4.
    assert list(fitted.grades_) == ["best", "good", "bad"]
    assert list(fitted.support_) == [True, True, False]
    assert list(FuzzyRuleSelector(least_grade="best").fit(np.exp(rows), classes).support_) == [
        True,
        False,
        False,
    ]


def test_fuzzy_rules_drop_noise_columns():
    rows, classes = load_iris(return_X_y=True)
    noise = np.random.default_rng(0).normal(size=(150, 50))

    kept = FuzzyRuleSelector().fit(np.hstack([rows, noise]), classes).support_

    assert kept[[0, 2, 3]].all()
    assert kept[4:].sum() <= 2


def oracle(window, order):
    centred = window - window.mean()
    lagged = np.correlate(centred, centred, "full")[len(window) - 1 :][: order + 1] / len(window)
    phi = solve_toeplitz(lagged[:-1], lagged[1:])
    return phi, lagged[0] - phi @ lagged[1:]


def test_aic_finds_the_order_of_an_autoregressive_process():
    windows = lfilter([1], [1, -0.5, 0.4, -0.3], np.random.default_rng(0).normal(size=(40, 500)))
    fits = [[oracle(window, order) for order in range(1, 7)] for window in windows]

    fitted = AutoregressiveAIC(method="yule_walker", max_order=6).fit(windows)

    expected = [[500 * np.log(error) + 2 * len(phi) for phi, error in own] for own in fits]
    assert fitted.aic_ == pytest.approx(np.mean(expected, axis=0))
    assert fitted.order_ == 3
    assert fitted.transform(windows) == pytest.approx(np.array([own[2][0] for own in fits]))
