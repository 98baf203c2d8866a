import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.datasets import make_blobs
from sklearn.gaussian_process.kernels import Matern
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import scale
from sklearn.svm import SVC, SVR

from ictal.estimators import FuzzyMultilayerSVM, MulticlassSVM
from ictal.estimators.fuzzy_svm import fit_output_layer, fit_regressions
from ictal.estimators.svm import Kernel

ROWS, CLASSES = make_blobs(120, 4, centers=4, cluster_std=5, random_state=0)
ROWS = scale(ROWS)
NEW = np.random.default_rng(0).normal(size=(200, 4))
SCHEMES = ("one_against_one", "one_against_rest", "hierarchical")
AS_SVC = {
    "linear": {"kernel": "linear"},
    "polynomial": {"kernel": "poly", "gamma": 1 / 4, "coef0": 1},
    "rbf": {"gamma": 1 / 4},
    "erbf": {"kernel": Matern(length_scale=2, nu=0.5)},
}


def test_erbf_is_the_matern_kernel_of_order_one_half():
    assert Kernel("erbf", 1 / 3)(NEW, ROWS) == pytest.approx(Matern(length_scale=3, nu=0.5)(NEW, ROWS))


@pytest.mark.parametrize("kernel", AS_SVC)
def test_one_against_one_is_what_svc_does_inside(kernel):
    oracle = SVC(C=10, break_ties=True, **AS_SVC[kernel]).fit(ROWS, CLASSES)

    fitted = MulticlassSVM(kernel=kernel).fit(ROWS, CLASSES)

    assert fitted.decision_function(NEW) == pytest.approx(oracle.decision_function(NEW))
    assert np.array_equal(fitted.predict(NEW), oracle.predict(NEW))


def test_one_against_the_rest_is_scikit_learns():
    oracle = OneVsRestClassifier(SVC(C=10, gamma=1 / 4)).fit(ROWS, CLASSES)

    fitted = MulticlassSVM(scheme="one_against_rest").fit(ROWS, CLASSES)

    assert fitted.decision_function(NEW) == pytest.approx(oracle.decision_function(NEW))


def test_a_hierarchy_sends_each_row_down_one_path():
    names = np.array(list("abcd"))[CLASSES]

    def goes_first(first, second):
        rows = np.isin(names, list(first + second))
        return SVC(C=10, gamma=1 / 4).fit(ROWS[rows], np.isin(names[rows], list(first))).predict(NEW)

    fitted = MulticlassSVM(scheme="hierarchical", tree=("d", (("a", "b"), "c"))).fit(ROWS, names)

    forks = [goes_first("d", "abc"), ~goes_first("ab", "c"), goes_first("a", "b")]
    assert np.array_equal(fitted.predict(NEW), np.select(forks, ["d", "c", "a"], "b"))


def test_without_a_tree_the_nearest_classes_part_last():
    rows, classes = make_blobs(60, centers=[(0, 0), (30, 0), (3, 0)], random_state=0)

    code = MulticlassSVM(scheme="hierarchical").fit(rows, classes).code_

    assert np.abs(code).tolist() == [[1, 1, 1], [1, 0, 1]]
    assert code[0, 0] == code[0, 2] == -code[0, 1]


@pytest.mark.parametrize("scheme", SCHEMES)
def test_with_two_classes_every_scheme_is_one_svm(scheme):
    oracle = SVC(C=10, gamma=1 / 4).fit(ROWS, CLASSES % 2)

    fitted = MulticlassSVM(scheme=scheme).fit(ROWS, CLASSES % 2)

    assert fitted.decision_function(NEW) == pytest.approx(oracle.decision_function(NEW))


def test_the_output_layers_gradient_matches_finite_differences_with_refitting():
    inputs, sides = ROWS[:15, :2], 2 * np.eye(2)[np.arange(15) % 2] - 1

    def fit(flat):
        memberships = np.linspace(0.2, 1, 15)
        return fit_output_layer(flat.reshape(15, 2), sides, memberships, Kernel("rbf", 0.5), C=10, tol=1e-10)

    expected = approx_fprime(inputs.ravel(), lambda flat: fit(flat).objective, 1e-5)

    assert fit(inputs.ravel()).gradient.ravel() == pytest.approx(expected, abs=5e-3)


@pytest.mark.parametrize("warm", [False, True])
@pytest.mark.parametrize("largest_bound", [1e-3, 1, 100])
def test_regressions_are_libsvms_from_any_start(warm, largest_bound):
    rng = np.random.default_rng(0)
    rows = np.vstack([ROWS, ROWS[:10]])
    gram, bounds = Kernel("rbf", 0.5)(rows, rows), largest_bound * rng.uniform(0.01, 1, len(rows))
    targets = np.sin(rows[:, :2]) + rng.normal(0, 0.3, (len(rows), 2))
    start = np.zeros_like(targets)
    if warm:
        start, _ = fit_regressions(gram, targets[:, ::-1], bounds, start, epsilon=0.05)

    duals, intercepts = fit_regressions(gram, targets, bounds, start, epsilon=0.05, tol=1e-7)

    oracle = SVR(gamma=0.5, epsilon=0.05, tol=1e-7)
    expected = np.column_stack([oracle.fit(rows, target, bounds).predict(NEW) for target in targets.T])
    assert Kernel("rbf", 0.5)(NEW, rows) @ duals + intercepts == pytest.approx(expected, abs=1e-4)
    assert np.all(np.abs(duals) <= bounds[:, None])


def test_a_regression_on_flat_targets_is_its_intercept():
    gram, targets = Kernel("rbf", 0.5)(ROWS, ROWS), np.full((len(ROWS), 1), -0.7)

    duals, intercepts = fit_regressions(gram, targets, np.ones(len(ROWS)), 0 * targets, epsilon=0.05)

    assert not duals.any()
    assert intercepts == pytest.approx([-0.7])


def test_the_objective_falls_and_never_rises():
    objective = FuzzyMultilayerSVM(units_per_class=1).fit(ROWS, CLASSES).objective_

    assert np.all(np.diff(objective) <= 0)
    assert objective[-1] < 0.95 * objective[0]


def test_without_memberships_or_a_hidden_layer_it_is_one_against_the_rest():
    oracle = OneVsRestClassifier(SVC(C=10, gamma=0.5)).fit(ROWS / 2, CLASSES)

    fitted = FuzzyMultilayerSVM(units_per_class=0, fuzzy=False).fit(7 * ROWS + 3, CLASSES)

    assert fitted.decision_function(7 * NEW + 3) == pytest.approx(oracle.decision_function(NEW / 2), abs=5e-3)


def test_membership_falls_with_the_distance_from_the_class_and_bounds_the_dual():
    own = np.array([-30, -3, -2, -1, 0, 1, 2, 3, 30])
    rows, classes = np.append(own, [1, 1])[:, None], [0] * 9 + [1, 1]

    fitted = FuzzyMultilayerSVM(units_per_class=0).fit(rows, classes)

    # The distances have a median of 2 and a median absolute deviation of 1.
    expected = np.maximum(0.01, 1 / (1 + np.exp((np.abs(own) - 2) / 1.4826 - 2)))
    assert fitted.memberships_ == pytest.approx([*expected, 1, 1], abs=1e-5)
    weighted = SVC(C=10, gamma=0.5).fit(scale(rows.astype(float)), classes, fitted.memberships_)
    assert fitted.decision_function(rows) == pytest.approx(
        weighted.decision_function(scale(rows.astype(float))), abs=0.02
    )
