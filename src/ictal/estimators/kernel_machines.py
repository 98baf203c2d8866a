"""Kernel functions, and several fitted machines kept as one set of support vectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import linear_kernel, polynomial_kernel, rbf_kernel
from sklearn.svm import SVC
from sklearn.utils import gen_batches

from ictal.estimators.base import Floats, Indices

KernelName = Literal["linear", "polynomial", "rbf", "erbf"]


@dataclass(frozen=True, slots=True)
class Kernel:
    """x·y, (gamma · x·y + 1)^degree, exp(−gamma ‖x−y‖²), or for `erbf` exp(−gamma ‖x−y‖)."""

    name: KernelName
    gamma: float
    degree: int = 3

    def __call__(self, rows: Floats, points: Floats) -> Floats:
        match self.name:
            case "linear":
                gram = linear_kernel(rows, points)
            case "polynomial":
                gram = polynomial_kernel(rows, points, degree=self.degree, gamma=self.gamma, coef0=1)
            case "rbf":
                gram = rbf_kernel(rows, points, gamma=self.gamma)
            case "erbf":
                # The root would magnify the rounding of the usual ‖x‖² − 2x·y + ‖y‖² shortcut.
                gram = cdist(rows, points)
                gram *= -self.gamma
                np.exp(gram, out=gram)
        return np.asarray(gram)


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class KernelMachines:
    """Two-class or regression machines, which share the cost of the kernel.

    Attributes
    ----------
    support_vectors : ndarray of shape (n_vectors, n_features)
    dual_coef : ndarray of shape (n_vectors, n_machines)
    intercept : ndarray of shape (n_machines,)
    """

    kernel: Kernel
    support_vectors: Floats
    dual_coef: Floats
    intercept: Floats

    @classmethod
    def gather(
        cls, kernel: Kernel, features: Floats, machines: Sequence[SVC], members: Sequence[Indices] = ()
    ) -> Self:
        """Join machines that were fitted on all rows of `features`, or each on its own `members`."""
        dual_coef = np.zeros((len(features), len(machines)))
        for at, machine in enumerate(machines):
            dual_coef[members[at][machine.support_] if members else machine.support_, at] = (
                machine.dual_coef_[0]
            )
        intercept = np.concatenate([machine.intercept_ for machine in machines])
        return cls.from_duals(kernel, features, dual_coef, intercept)

    @classmethod
    def from_duals(cls, kernel: Kernel, features: Floats, dual_coef: Floats, intercept: Floats) -> Self:
        """Keep the rows of `features` that have weight in a column of `dual_coef`."""
        used = np.asarray(dual_coef.any(axis=1))
        # A regression on flat targets has no support vector, and the kernels take no empty array.
        used[0] |= not used.any()
        return cls(
            kernel=kernel, support_vectors=features[used], dual_coef=dual_coef[used], intercept=intercept
        )

    def decide(self, features: Floats) -> Floats:
        """Return every machine's output, (n_rows, n_machines)."""
        sums = [
            self.kernel(features[block], self.support_vectors) @ self.dual_coef
            for block in gen_batches(len(features), 1024)
        ]
        return np.concatenate(sums) + self.intercept
