"""The fuzzy multilayer SVM of Rajendran et al. (2019).

It joins Wiering and Schomaker's multi-layer SVM with Lin and Wang's memberships. The paper gives C, σ², the
logistic memberships and the perturbed start; the other numbers and the update loop are ours.
"""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from scipy.stats import median_abs_deviation
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils import check_random_state, check_scalar

from ictal.estimators.base import Floats, Indices, MarginClassifier, labelled_rows
from ictal.estimators.kernel_machines import Kernel, KernelMachines
from ictal.estimators.svm_regression import fit_regressions


@dataclass(frozen=True, slots=True)
class OutputLayer:
    """One-against-rest machines, their summed dual objective, and its gradient in their inputs."""

    machines: KernelMachines
    objective: float
    gradient: Floats


class FuzzyMultilayerSVM(MarginClassifier):
    """A hidden layer of regression SVMs under one SVM per class, with outliers weighted down.

    The features are standardised and divided by the root of their number, without which σ² = 1 would make
    every pair of rows unalike. Fitting holds the whole Gram matrix in memory.

    Parameters
    ----------
    C : float, default=10
    sigma_squared : float, default=1
        Of the kernel exp(−‖x−y‖²/(2σ²)), in both layers.
    units_per_class : int, default=3
        0 leaves out the hidden layer.
    fuzzy : bool, default=True
        Whether a row's slack is weighted by its membership of its class.
    n_tries : int, default=10
        Gradient steps on the hidden targets. One that does not lower the objective is undone and halved.
    random_state : int, RandomState or None, default=0

    Attributes
    ----------
    center_, spread_ : ndarray of shape (n_features,)
    memberships_ : ndarray of shape (n_rows,)
    layers_ : list of KernelMachines
    objective_ : ndarray
        The output machines' dual objective, at the start and after each try.
    """

    def __init__(
        self,
        *,
        C: float = 10.0,
        sigma_squared: float = 1.0,
        units_per_class: int = 3,
        fuzzy: bool = True,
        n_tries: int = 10,
        random_state: int | None = 0,
    ) -> None:
        self.C = C
        self.sigma_squared = sigma_squared
        self.units_per_class = units_per_class
        self.fuzzy = fuzzy
        self.n_tries = n_tries
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit both layers to `X`, of shape (n_rows, n_features), and the classes `y`."""
        for name in ("C", "sigma_squared"):
            check_scalar(getattr(self, name), name, Real, min_val=0, include_boundaries="neither")
        check_scalar(self.units_per_class, "units_per_class", Integral, min_val=0)
        check_scalar(self.n_tries, "n_tries", Integral, min_val=0)
        features, classes = labelled_rows(self, X, y)
        scaler = StandardScaler().fit(features)
        self.center_, self.spread_ = scaler.mean_, scaler.scale_ * math.sqrt(features.shape[1])
        inputs = (features - self.center_) / self.spread_
        self.memberships_ = _memberships(inputs, classes) if self.fuzzy else np.ones(len(classes))
        sides = 2 * np.eye(len(self.classes_))[classes] - 1
        kernel = Kernel("rbf", 1 / (2 * self.sigma_squared))

        if self.units_per_class:
            self._fit_both_layers(inputs, sides, kernel)
        else:
            output = fit_output_layer(inputs, sides, self.memberships_, kernel, C=self.C)
            self.layers_, self.objective_ = [output.machines], np.array([output.objective])
        return self

    def _fit_both_layers(self, inputs: Floats, sides: Floats, kernel: Kernel) -> None:
        gram = kernel(inputs, inputs)

        def fit_layers(targets: Floats, start: Floats) -> tuple[Floats, Floats, OutputLayer]:
            duals, intercepts = fit_regressions(
                gram, targets, self.C * self.memberships_, start, epsilon=0.05
            )
            hidden = gram @ duals + intercepts
            return duals, intercepts, fit_output_layer(hidden, sides, self.memberships_, kernel, C=self.C)

        targets = np.tile(sides, self.units_per_class)
        targets = np.clip(
            targets + check_random_state(self.random_state).uniform(-0.5, 0.5, targets.shape), -1, 1
        )
        duals, intercepts, output = fit_layers(targets, np.zeros_like(targets))
        step, history = 0.5, [output.objective]
        for _ in range(self.n_tries):
            if not output.gradient.any():
                break
            # Stepping from the hidden outputs instead of their targets makes the objective drift upwards.
            tried = np.clip(targets - step * output.gradient / np.abs(output.gradient).max(), -1, 1)
            tried_duals, tried_intercepts, tried_output = fit_layers(tried, duals)
            if tried_output.objective < output.objective:
                targets, duals, intercepts, output = tried, tried_duals, tried_intercepts, tried_output
            else:
                step /= 2
            history.append(output.objective)
        hidden = KernelMachines.from_duals(kernel, inputs, duals, intercepts)
        self.layers_, self.objective_ = [hidden, output.machines], np.array(history)

    def _class_scores(self, features: Floats) -> Floats:
        signal = (features - self.center_) / self.spread_
        for layer in self.layers_:
            signal = layer.decide(signal)
        return np.asarray(signal)


def fit_output_layer(
    inputs: Floats, sides: Floats, memberships: Floats, kernel: Kernel, *, C: float, tol: float = 1e-3
) -> OutputLayer:
    """Fit an RBF machine to each column of ±1 in `sides`."""
    gram = kernel(inputs, inputs)
    machines = [SVC(kernel="precomputed", C=C, tol=tol).fit(gram, side, memberships) for side in sides.T]
    objective, gradient = 0.0, np.zeros_like(inputs)
    for machine in machines:
        support, dual = machine.support_, machine.dual_coef_[0]
        pulls = gram[np.ix_(support, support)] * np.outer(dual, dual)
        objective += np.abs(dual).sum() - pulls.sum() / 2
        # At the optimum the duals' own change adds nothing to the gradient.
        vectors = inputs[support]
        gradient[support] += 2 * kernel.gamma * (pulls.sum(axis=1, keepdims=True) * vectors - pulls @ vectors)
    return OutputLayer(KernelMachines.gather(kernel, inputs, machines), float(objective), gradient)


def _memberships(inputs: Floats, classes: Indices) -> Floats:
    """Fall logistically with a row's distance from its class's mean, to a half at two robust SDs out."""
    memberships = np.ones(len(classes))
    for number in range(classes.max() + 1):
        own = classes == number
        distances = np.linalg.norm(inputs[own] - inputs[own].mean(axis=0), axis=1)
        spread = median_abs_deviation(distances, scale="normal")
        # The two rows of a class of two are equally far from their mean, but for rounding.
        if spread > 1e-12:
            memberships[own] = np.maximum(0.01, expit(2 - (distances - np.median(distances)) / spread))
    return memberships
