"""The cascade-forward and Elman networks of Rajendran et al. (2019), who only name the second."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import LinAlgError, cho_factor, cho_solve
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.utils import check_random_state, check_scalar, gen_batches

from ictal.estimators.base import Floats, MarginClassifier, ProbabilityClassifier, check_choice, labelled_rows

Training = Literal["levenberg_marquardt", "bayesian"]

# Few enough for every step's state to stay in the cache.
_BLOCK_ROWS = 1024


@dataclass(kw_only=True, repr=False, eq=False)
class CascadeForwardClassifier(MarginClassifier):
    """One tanh layer, whose output layer also sees the input, fitted to one-hot targets. Standardise first.

    The paper also speaks of adding neurons, which is cascade-correlation, another method: this net is fixed.
    A step costs the cube of the number of weights, and rows × classes should far exceed that number.

    Parameters
    ----------
    n_hidden : int, default=10
    training : {"levenberg_marquardt", "bayesian"}, default="levenberg_marquardt"
        The second adds a weight penalty, and re-estimates it from the evidence after each step
        (MacKay 1992; Foresee and Hagan 1997).
    max_iter : int, default=100
        Accepted steps.
    random_state : int, RandomState or None, default=0

    Attributes
    ----------
    hidden_weights_ : ndarray of shape (n_hidden, n_features + 1)
    output_weights_ : ndarray of shape (n_classes, n_hidden + n_features + 1)
        In both, the last column is the bias.
    alpha_, beta_ : float
        The objective is beta_ · ‖errors‖² + alpha_ · ‖weights‖².
    n_iter_ : int
        Steps tried, one of which may have failed and ended the search.
    """

    n_hidden: int = 10
    training: Training = "levenberg_marquardt"
    max_iter: int = 100
    random_state: int | None = 0

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the weights to `X`, of shape (n_rows, n_features), and the classes `y`."""
        check_choice(self.training, "training", get_args(Training))
        check_scalar(self.n_hidden, "n_hidden", Integral, min_val=0)
        check_scalar(self.max_iter, "max_iter", Integral, min_val=1)
        features, classes = labelled_rows(self, X, y)
        problem = CascadeProblem(_with_ones(features), np.eye(len(self.classes_))[classes], self.n_hidden)
        bound = 1 / math.sqrt(features.shape[1] + 1)
        start = check_random_state(self.random_state).uniform(-bound, bound, problem.n_weights)
        self.hidden_weights_, self.output_weights_ = problem.unpack(self._descend(problem, start))
        return self

    def _descend(self, problem: CascadeProblem, weights: Floats) -> Floats:
        bayesian = self.training == "bayesian"
        self.alpha_, self.beta_, damping = (0.01, 1.0, 0.005) if bayesian else (0.0, 1.0, 0.001)

        def objective(weights: Floats) -> float:
            return float(self.beta_ * np.sum(problem.errors(weights) ** 2) + self.alpha_ * weights @ weights)

        curvature, slope = problem.normal_equations(weights)
        for n_iter in range(1, self.max_iter + 1):
            self.n_iter_ = n_iter
            current, gradient = objective(weights), self.beta_ * slope + self.alpha_ * weights
            while True:
                if damping > 1e10:
                    return weights
                step = _solve_damped(self.beta_ * curvature, self.alpha_ + damping, gradient)
                if step is not None and objective(weights - step) < current:
                    break
                damping *= 10
            weights, damping = weights - step, max(damping / 10, 1e-12)
            curvature, slope = problem.normal_equations(weights)
            if bayesian:
                self._update_hyperparameters(curvature, weights, problem.errors(weights))
        return weights

    def _update_hyperparameters(self, curvature: Floats, weights: Floats, errors: Floats) -> None:
        strengths = self.beta_ * np.maximum(np.linalg.eigvalsh(curvature), 0)
        n_effective = np.sum(strengths / (strengths + self.alpha_))
        # The floors keep both finite when the net fits every row exactly, or learns nothing.
        self.alpha_ = float(max(n_effective, 1e-12) / max(2 * float(weights @ weights), 1e-12))
        self.beta_ = float(max(errors.size - n_effective, 1e-12) / max(2 * np.sum(errors**2), 1e-12))

    def _class_scores(self, features: Floats) -> Floats:
        return np.asarray(_cascade(_with_ones(features), self.hidden_weights_) @ self.output_weights_.T)


@dataclass(frozen=True, slots=True)
class CascadeProblem:
    """The net's errors as a function of its flattened weights. The last column of `inputs` is ones."""

    inputs: Floats
    targets: Floats
    n_hidden: int

    @property
    def n_weights(self) -> int:
        width = int(self.inputs.shape[1])
        return self.n_hidden * width + int(self.targets.shape[1]) * (self.n_hidden + width)

    def unpack(self, weights: Floats) -> tuple[Floats, Floats]:
        """Return the hidden layer's weights and the output layer's."""
        width = self.inputs.shape[1]
        hidden, output = np.split(weights, [self.n_hidden * width])
        return hidden.reshape(self.n_hidden, width), output.reshape(self.targets.shape[1], -1)

    def errors(self, weights: Floats) -> Floats:
        """Return outputs less targets, (n_rows, n_classes)."""
        hidden, output = self.unpack(weights)
        return np.asarray(_cascade(self.inputs, hidden) @ output.T - self.targets)

    def normal_equations(self, weights: Floats) -> tuple[Floats, Floats]:
        """Return JᵀJ and Jᵀe, for the Jacobian J of the errors e.

        J is never built. Each class's rows of it are one matrix with its columns rescaled, so one product
        over the training rows serves every class.
        """
        hidden, output = self.unpack(weights)
        n_inner, n_seen = hidden.size, output.shape[1]
        products = np.zeros((n_inner + n_seen, n_inner + n_seen))
        slopes = np.zeros((len(output), n_inner + n_seen))
        for block in gen_batches(len(self.inputs), 2048):
            inputs = self.inputs[block]
            seen = _cascade(inputs, hidden)
            inner = (1 - seen[:, : self.n_hidden, np.newaxis] ** 2) * inputs[:, np.newaxis]
            shared = np.hstack([inner.reshape(len(inputs), n_inner), seen])
            products += shared.T @ shared
            slopes += (seen @ output.T - self.targets[block]).T @ shared
        gains = output[:, : self.n_hidden].repeat(hidden.shape[1], axis=1)
        across = np.hstack([gain[:, np.newaxis] * products[:n_inner, n_inner:] for gain in gains])
        hidden_block = gains.T @ gains * products[:n_inner, :n_inner]
        output_block = np.kron(np.eye(len(output)), products[n_inner:, n_inner:])
        curvature = np.block([[hidden_block, across], [across.T, output_block]])
        return curvature, np.append((gains * slopes[:, :n_inner]).sum(axis=0), slopes[:, n_inner:])


def _with_ones(features: Floats) -> Floats:
    return np.column_stack([features, np.ones(len(features))])


def _cascade(inputs: Floats, hidden_weights: Floats) -> Floats:
    return np.hstack([np.tanh(inputs @ hidden_weights.T), inputs])


def _solve_damped(matrix: Floats, damping: float, gradient: Floats) -> Floats | None:
    """Solve in place of `matrix`. None means that it is singular at so little damping."""
    matrix[np.diag_indices_from(matrix)] += damping
    try:
        factor = cho_factor(matrix.T, overwrite_a=True, check_finite=False)
    except LinAlgError:
        return None
    return np.asarray(cho_solve(factor, gradient, check_finite=False))


@dataclass(kw_only=True, repr=False, eq=False)
class ElmanClassifier(ProbabilityClassifier):
    """A tanh layer that reads each row as a sequence, under a softmax. Standardise the features first.

    The state starts at zero for every row, so rows stay independent. It is fitted to the cross-entropy by
    back-propagation through time and L-BFGS.

    Parameters
    ----------
    step_width : int, default=1
        How many neighbouring columns make one step of the sequence.
    n_hidden : int, default=10
    max_iter : int, default=200
        Stopping here is the only regularisation, so reaching it raises no warning.
    random_state : int, RandomState or None, default=0

    Attributes
    ----------
    recurrent_weights_ : ndarray of shape (step_width + n_hidden + 1, n_hidden)
        Rows for the input, for the state before, and for the bias.
    output_weights_ : ndarray of shape (n_hidden + 1, n_classes)
    n_iter_ : int
    """

    step_width: int = 1
    n_hidden: int = 10
    max_iter: int = 200
    random_state: int | None = 0

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the weights to `X`, of shape (n_rows, n_steps × step_width), and the classes `y`."""
        for name in ("step_width", "n_hidden", "max_iter"):
            check_scalar(getattr(self, name), name, Integral, min_val=1)
        features, classes = labelled_rows(self, X, y)
        if features.shape[1] % self.step_width:
            raise ValueError(
                f"step_width={self.step_width} does not divide the {features.shape[1]} features."
            )
        targets = np.eye(len(self.classes_)).take(classes, axis=1)
        problem = ElmanProblem(self._steps(features).copy(), targets, self.n_hidden)
        bound = 1 / math.sqrt(self.step_width + self.n_hidden)
        start = check_random_state(self.random_state).uniform(-bound, bound, problem.n_weights)
        found = minimize(problem.loss, start, jac=True, method="L-BFGS-B", options={"maxiter": self.max_iter})
        self.recurrent_weights_, self.output_weights_ = problem.unpack(found.x)
        self.n_iter_ = found.nit
        return self

    def _steps(self, features: Floats) -> Floats:
        return features.T.reshape(-1, self.step_width, len(features))

    def _probabilities(self, features: Floats) -> Floats:
        scores = [
            self.output_weights_.T
            @ _run(self._steps(features[block]), self.recurrent_weights_)[-1, self.step_width :]
            for block in gen_batches(len(features), _BLOCK_ROWS)
        ]
        return np.asarray(softmax(np.hstack(scores), axis=0).T)


@dataclass(frozen=True, slots=True)
class ElmanProblem:
    """The net's loss as a function of its flattened weights.

    `steps` is (n_steps, step_width, n_rows) and `targets` is (n_classes, n_rows). With the rows last, NumPy's
    inner loops are long.
    """

    steps: Floats
    targets: Floats
    n_hidden: int

    @property
    def n_weights(self) -> int:
        n_recurrent = (self.steps.shape[1] + self.n_hidden + 1) * self.n_hidden
        return int(n_recurrent + (self.n_hidden + 1) * len(self.targets))

    def unpack(self, weights: Floats) -> tuple[Floats, Floats]:
        """Return the recurrent layer's weights and the output layer's."""
        n_output = (self.n_hidden + 1) * len(self.targets)
        recurrent, output = np.split(weights, [-n_output])
        return recurrent.reshape(-1, self.n_hidden), output.reshape(self.n_hidden + 1, -1)

    def loss(self, weights: Floats) -> tuple[float, Floats]:
        """Return the mean cross-entropy and its gradient."""
        n_steps, width, n_rows = self.steps.shape
        total, gradient = 0.0, np.zeros_like(weights)
        (recurrent, output), (to_recurrent, to_output) = self.unpack(weights), self.unpack(gradient)
        for block in gen_batches(n_rows, _BLOCK_ROWS):
            seen, targets = _run(self.steps[..., block], recurrent), self.targets[:, block]
            log_shares = log_softmax(output.T @ seen[-1, width:], axis=0)
            total -= np.sum(log_shares * targets)
            delta, onward = np.exp(log_shares) - targets, output[:-1]
            to_output += seen[-1, width:] @ delta.T
            for step in reversed(range(n_steps)):
                delta, onward = onward @ delta, recurrent[width:-1]
                delta *= 1 - seen[step + 1, width:-1] ** 2
                to_recurrent += seen[step] @ delta.T
        return float(total / n_rows), gradient / n_rows


def _run(steps: Floats, weights: Floats) -> Floats:
    """Return what the layer sees at each step and after the last: the input, the state before, and a one."""
    n_steps, width, n_rows = steps.shape
    seen = np.empty((n_steps + 1, len(weights), n_rows))
    seen[:-1, :width], seen[0, width:-1], seen[:, -1] = steps, 0, 1
    for step in range(n_steps):
        np.tanh(weights.T @ seen[step], out=seen[step + 1, width:-1])
    return seen
