import numpy as np
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

from ictal.recipes.segment_default import leave_groups_out


def test_leaving_groups_out_equals_refitting():
    rng = np.random.default_rng(0)
    rows, targets, groups = rng.normal(size=(40, 3)), rng.normal(size=(40, 2)), rng.integers(6, size=40)
    inverse = np.linalg.inv(rbf_kernel(rows) + 0.1 * np.eye(40))

    refitted = cross_val_predict(
        KernelRidge(0.1, kernel="rbf"), rows, targets, groups=groups, cv=LeaveOneGroupOut()
    )

    np.testing.assert_allclose(leave_groups_out(inverse, inverse @ targets, targets, groups), refitted)
