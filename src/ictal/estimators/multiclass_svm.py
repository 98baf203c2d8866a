"""Three ways to build a classifier of many classes from two-class SVMs (Murugavel et al. 2016)."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations
from numbers import Integral, Real
from typing import Any, Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy.cluster.hierarchy import linkage
from sklearn.svm import SVC
from sklearn.utils import check_scalar

from ictal.estimators.base import Floats, Indices, MarginClassifier, check_choice, labelled_rows
from ictal.estimators.kernel_machines import Kernel, KernelMachines, KernelName

Scheme = Literal["one_against_rest", "one_against_one", "hierarchical"]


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

    def __init__(
        self,
        *,
        scheme: Scheme = "one_against_one",
        kernel: KernelName = "rbf",
        C: float = 10.0,
        gamma: float | None = None,
        degree: int = 3,
        tree: Sequence[Any] | None = None,
    ) -> None:
        self.scheme = scheme
        self.kernel = kernel
        self.C = C
        self.gamma = gamma
        self.degree = degree
        self.tree = tree

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the machines to `X`, of shape (n_rows, n_features), and the classes `y`."""
        check_choice(self.scheme, "scheme", get_args(Scheme))
        check_choice(self.kernel, "kernel", get_args(KernelName))
        check_scalar(self.degree, "degree", Integral, min_val=1)
        features, classes = labelled_rows(self, X, y)
        gamma = (
            features.shape[1] ** (-0.5 if self.kernel == "erbf" else -1.0)
            if self.gamma is None
            else self.gamma
        )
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
            raise ValueError(
                f"tree holds {branch!r}, which is neither a pair nor one of the classes {labels}."
            )
        return np.asarray(np.eye(len(labels))[labels.index(branch)])

    if not np.all(leaves(tree) == 1):
        raise ValueError(f"tree must hold each of the classes {labels} once, got {tree!r}.")
    return np.array(forks[::-1])
