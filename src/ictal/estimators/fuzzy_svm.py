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

from ictal import compiled
from ictal.estimators.base import Floats, Indices, MarginClassifier, labelled_rows
from ictal.estimators.svm import Kernel, KernelMachines

_ROW_BITS = (1 << 24) - 1
_MAGNITUDE_BITS = (1 << 63) - 1


@dataclass(frozen=True, slots=True)
class OutputLayer:
    """One-against-rest machines, their summed dual objective, and its gradient in their inputs."""

    machines: KernelMachines
    objective: float
    gradient: Floats


@dataclass(kw_only=True, repr=False, eq=False)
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

    C: float = 10.0
    sigma_squared: float = 1.0
    units_per_class: int = 3
    fuzzy: bool = True
    n_tries: int = 10
    random_state: int | None = 0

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
        gram, bounds = kernel(inputs, inputs), self.C * self.memberships_

        def fit_layers(targets: Floats, start: Floats) -> tuple[Floats, Floats, OutputLayer]:
            duals, intercepts = fit_regressions(gram, targets, bounds, start, epsilon=0.05)
            hidden = gram @ duals + intercepts
            return duals, intercepts, fit_output_layer(hidden, sides, self.memberships_, kernel, C=self.C)

        targets = np.tile(sides, self.units_per_class)
        noise = check_random_state(self.random_state).uniform(-0.5, 0.5, targets.shape)
        targets = np.clip(targets + noise, -1, 1)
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
    """Return weights that fall with a row's distance from its class's mean, to a half at two robust SDs."""
    memberships = np.ones(len(classes))
    for number in range(classes.max() + 1):
        own = classes == number
        distances = np.linalg.norm(inputs[own] - inputs[own].mean(axis=0), axis=1)
        spread = median_abs_deviation(distances, scale="normal")
        # The two rows of a class of two are equally far from their mean, but for rounding.
        if spread > 1e-12:
            memberships[own] = np.maximum(0.01, expit(2 - (distances - np.median(distances)) / spread))
    return memberships


def fit_regressions(
    gram: Floats, targets: Floats, bounds: Floats, start: Floats, *, epsilon: float, tol: float = 1e-3
) -> tuple[Floats, Floats]:
    """Fit an SVR to each column of `targets`. Return the duals β, (n_rows, n_machines), and the intercepts.

    Unlike libsvm, this can start from an earlier solution. It minimises ½ βᵀKβ − targetsᵀβ + ε‖β‖₁, with
    Σβ = 0 and |β| ≤ bounds, two rows at a time, by the rules of Fan, Chen and Lin (2005).
    `gram` has ones on its diagonal. `start` is zeros, or the duals of other targets under the same bounds.
    """
    duals, residuals = start.T.copy(), (targets - gram @ start).T.copy()
    intercepts = [_descend(gram, bounds, epsilon, tol, *own) for own in zip(duals, residuals, strict=True)]
    return duals.T, np.array(intercepts)


@compiled.kernel(inline=True)
def _ranked(value: float, row: int) -> int:
    """Return an integer in the order of `value`, ending in `row`. Numba vectorises only integers' maxima."""
    bits = int(np.float64(value).view(np.int64))
    return (bits ^ ((bits >> 63) & _MAGNITUDE_BITS)) & ~_ROW_BITS | row


@compiled.kernel(inline=True)
def _penalty_slopes(dual: float, bound: float, epsilon: float) -> tuple[float, float]:
    """Return the slope of ε|β| as β rises and as it falls, which is infinite at a bound."""
    rising, falling = epsilon if dual >= 0 else -epsilon, epsilon if dual <= 0 else -epsilon
    return rising if dual < bound else np.inf, falling if dual > -bound else np.inf


@compiled.kernel(fastmath=frozenset({"contract"}))
def _descend(
    gram: Floats, bounds: Floats, epsilon: float, tol: float, duals: Floats, residuals: Floats
) -> float:
    """Improve `duals` in place, keeping `residuals` at targets − gram @ duals. Return the intercept."""
    n_rows = len(duals)
    to_rise, to_fall = np.empty(n_rows), np.empty(n_rows)
    for row in range(n_rows):
        to_rise[row], to_fall[row] = _penalty_slopes(duals[row], bounds[row], epsilon)
    up, down, step = 0, 0, 0.0
    while True:
        best_rise = best_fall = best_pair = -_MAGNITUDE_BITS
        for row in range(n_rows):
            residual = residuals[row] - step * (gram[up, row] - gram[down, row])
            residuals[row] = residual
            best_rise = max(best_rise, _ranked(residual - to_rise[row], row))
            best_fall = max(best_fall, _ranked(-residual - to_fall[row], row))
        up, down = best_rise & _ROW_BITS, best_fall & _ROW_BITS
        highest, lowest = residuals[up] - to_rise[up], residuals[down] + to_fall[down]
        if not highest - lowest > tol:
            return float(highest + lowest) / 2

        for row in range(n_rows):
            slope = highest - residuals[row] - to_fall[row]
            best_pair = max(best_pair, _ranked(slope * abs(slope) / max(1 - gram[up, row], 1e-12), row))
        down = best_pair & _ROW_BITS
        # A step ends at a bound, or at zero, where the slope changes.
        ceiling, floor = bounds[up] if duals[up] >= 0 else 0.0, -bounds[down] if duals[down] <= 0 else 0.0
        headroom, legroom = ceiling - duals[up], duals[down] - floor
        slope = highest - residuals[down] - to_fall[down]
        step = min(slope / (2 * max(1 - gram[up, down], 1e-12)), headroom, legroom)
        duals[up] = ceiling if step == headroom else duals[up] + step
        duals[down] = floor if step == legroom else duals[down] - step
        for row in (up, down):
            to_rise[row], to_fall[row] = _penalty_slopes(duals[row], bounds[row], epsilon)
