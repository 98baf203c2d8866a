"""Kernel machines, and three ways to build a multiclass SVM from them (Murugavel et al. 2016)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from numbers import Integral, Real
from typing import Any, Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import linear_kernel, polynomial_kernel, rbf_kernel
from sklearn.svm import SVC
from sklearn.utils import check_scalar, gen_batches

from ictal.estimators.base import Floats, Indices, MarginClassifier, check_choice, labelled_rows

KernelName = Literal["linear", "polynomial", "rbf", "erbf"]

Scheme = Literal["one_against_rest", "one_against_one", "hierarchical"]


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
            support = members[at][machine.support_] if members else machine.support_
            dual_coef[support, at] = machine.dual_coef_[0]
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


@dataclass(kw_only=True, repr=False, eq=False)
class MulticlassSVM(MarginClassifier):
    """Support vector machines for any number of classes. Standardise the features first.

    Parameters
    ----------
    scheme : {"one_against_one", "one_against_rest", "hierarchical"}, default="one_against_one"
        A machine per pair of classes, whose votes are counted, with ties broken by the summed margins;
        a machine per class, of which the most confident wins; or a binary tree of machines.
    kernel : {"rbf", "erbf", "polynomial", "linear"}, default="rbf"
        `erbf` is exp(−gamma ‖x−y‖), with the unsquared Euclidean distance. It holds the whole Gram matrix
        in memory.
    C : float, default=10
    gamma : float, optional
        Default: 1/d for d features, and 1/√d for `erbf`.
    degree : int, default=3
        Of the polynomial (gamma · x·y + 1)^degree.
    tree : nested pairs of class labels, optional
        The hierarchy, such as ``("E", (("A", "B"), ("C", "D")))``. Default: average-linkage clustering of
        the class means.

    Attributes
    ----------
    machines_ : KernelMachines
    code_ : ndarray of shape (n_machines, n_classes)
        1 or −1 for the classes on each side of a machine, and 0 for those it was not trained on.
    """

    scheme: Scheme = "one_against_one"
    kernel: KernelName = "rbf"
    C: float = 10.0
    gamma: float | None = None
    degree: int = 3
    tree: Sequence[Any] | None = None

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the machines to `X`, of shape (n_rows, n_features), and the classes `y`."""
        check_choice(self.scheme, "scheme", get_args(Scheme))
        check_choice(self.kernel, "kernel", get_args(KernelName))
        check_scalar(self.degree, "degree", Integral, min_val=1)
        features, classes = labelled_rows(self, X, y)
        default_gamma = features.shape[1] ** (-0.5 if self.kernel == "erbf" else -1.0)
        gamma = default_gamma if self.gamma is None else self.gamma
        check_scalar(gamma, "gamma", Real, min_val=0, include_boundaries="neither")
        kernel = Kernel(self.kernel, float(gamma), int(self.degree))
        # libsvm's own kernels work within a bounded cache.
        native = {"linear": "linear", "polynomial": "poly", "rbf": "rbf"}.get(self.kernel, kernel)

        self.code_ = self._code(features, classes)
        svm = partial(SVC, C=self.C, kernel=native, gamma=gamma, degree=self.degree, coef0=1)
        if self.scheme == "one_against_one" and len(self.code_) > 1:
            # This is libsvm's own scheme, so one call fits every pair.
            pairs = svm().fit(features, classes)
            self.machines_ = KernelMachines.from_duals(
                kernel, features[pairs.support_], pair_weights(pairs), pairs.intercept_
            )
        else:
            members = [np.flatnonzero(sides[classes]) for sides in self.code_]
            machines = [
                svm().fit(features[rows], sides[classes[rows]])
                for sides, rows in zip(self.code_, members, strict=True)
            ]
            self.machines_ = KernelMachines.gather(kernel, features, machines, members)
        return self

    def _code(self, features: Floats, classes: Indices) -> Floats:
        n_classes = len(self.classes_)
        if n_classes == 2:
            return np.array([[-1.0, 1.0]])
        if self.scheme == "one_against_rest":
            return 2 * np.eye(n_classes) - 1
        if self.scheme == "one_against_one":
            return pair_code(n_classes)
        if self.tree is not None:
            return _tree_code(self.tree, self.classes_.tolist())
        means = [features[classes == number].mean(axis=0) for number in range(n_classes)]
        branches: list[Any] = list(range(n_classes))
        for first, second in linkage(means, method="average")[:, :2].astype(int):
            branches.append((branches[first], branches[second]))
        return _tree_code(branches[-1], list(range(n_classes)))

    def _class_scores(self, features: Floats) -> Floats:
        decisions = self.machines_.decide(features)
        if len(self.code_) == 1:
            return decisions @ self.code_
        if self.scheme == "one_against_rest":
            return decisions
        margins = [decisions[:, sides != 0] * sides[sides != 0] for sides in self.code_.T]
        if self.scheme == "hierarchical":
            # Only the leaf that a row reaches has every margin on its side.
            return np.column_stack([own.min(axis=1) for own in margins])
        wins = np.column_stack([(own > 0).sum(axis=1) for own in margins])
        sums = decisions @ self.code_
        return np.asarray(wins + sums / (3 * (np.abs(sums) + 1)))


def pair_code(n_classes: int) -> Floats:
    """Return a row per pair of classes, in libsvm's order: 1 for its first class and −1 for its second."""
    unit = np.eye(n_classes)
    return np.array([unit[first] - unit[second] for first, second in combinations(range(n_classes), 2)])


def pair_weights(fitted: SVC) -> Floats:
    """Return each support vector's weight in each machine of `pair_code`, (n_vectors, n_machines)."""
    code = pair_code(len(fitted.classes_))
    owners = np.repeat(np.arange(len(fitted.classes_)), fitted.n_support_)
    weights = np.zeros((len(owners), len(code)))
    # libsvm keeps a vector's coefficient against each other class in one row, skipping its own class.
    for machine, (first, second) in enumerate(map(np.flatnonzero, code)):
        weights[owners == first, machine] = fitted.dual_coef_[second - 1, owners == first]
        weights[owners == second, machine] = fitted.dual_coef_[first, owners == second]
    return weights


def _tree_code(tree: Any, labels: list[Any]) -> Floats:
    """Return a row per fork of `tree`, the root first."""
    forks: list[Floats] = []

    def leaves(branch: Any) -> Floats:
        if isinstance(branch, tuple | list) and len(branch) == 2:
            first, second = map(leaves, branch)
            forks.append(first - second)
            return first + second
        if branch not in labels:
            raise ValueError(f"tree holds {branch!r}, which is not a pair or one of the classes {labels}.")
        return np.asarray(np.eye(len(labels))[labels.index(branch)])

    if not np.all(leaves(tree) == 1):
        raise ValueError(f"tree must hold each of the classes {labels} once, got {tree!r}.")
    return np.array(forks[::-1])
