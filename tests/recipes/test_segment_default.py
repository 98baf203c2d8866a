import numpy as np
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

from ictal.recipes.clips import solve_ridge


def test_leaving_groups_out_equals_refitting():
    rng = np.random.default_rng(0)
    rows, targets, groups = rng.normal(size=(40, 3)), rng.normal(size=(40, 2)), rng.integers(6, size=40)
    ridge = KernelRidge(0.1, kernel="rbf")

    weights, held_out = solve_ridge(rbf_kernel(rows) + 0.1 * np.eye(40), targets, groups)

    refitted = cross_val_predict(ridge, rows, targets, groups=groups, cv=LeaveOneGroupOut())
    np.testing.assert_allclose(held_out, refitted)
    np.testing.assert_allclose(weights, ridge.fit(rows, targets).dual_coef_)
