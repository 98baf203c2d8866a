"""An Elman network, which Rajendran et al. (2019) name without describing."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.utils import check_random_state, check_scalar

from ictal.estimators.base import Floats, ProbabilityClassifier, labelled_rows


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

    def __init__(
        self, *, step_width: int = 1, n_hidden: int = 10, max_iter: int = 200, random_state: int | None = 0
    ) -> None:
        self.step_width = step_width
        self.n_hidden = n_hidden
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the weights to `X`, of shape (n_rows, n_steps × step_width), and the classes `y`."""
        for name in ("step_width", "n_hidden", "max_iter"):
            check_scalar(getattr(self, name), name, Integral, min_val=1)
        features, classes = labelled_rows(self, X, y)
        if features.shape[1] % self.step_width:
            raise ValueError(
                f"step_width={self.step_width} does not divide the {features.shape[1]} features."
            )
        problem = ElmanProblem(self._steps(features), np.eye(len(self.classes_))[classes], self.n_hidden)
        bound = 1 / math.sqrt(self.step_width + self.n_hidden)
        start = check_random_state(self.random_state).uniform(-bound, bound, problem.n_weights)
        found = minimize(problem.loss, start, jac=True, method="L-BFGS-B", options={"maxiter": self.max_iter})
        self.recurrent_weights_, self.output_weights_ = problem.unpack(found.x)
        self.n_iter_ = found.nit
        return self

    def _steps(self, features: Floats) -> Floats:
        return np.ascontiguousarray(features.reshape(len(features), -1, self.step_width).swapaxes(0, 1))

    def _probabilities(self, features: Floats) -> Floats:
        last = _states(self._steps(features), self.recurrent_weights_)[-1]
        return np.asarray(softmax(last @ self.output_weights_[:-1] + self.output_weights_[-1], axis=1))


@dataclass(frozen=True, slots=True)
class ElmanProblem:
    """The net's loss as a function of its flattened weights. `steps` is (n_steps, n_rows, step_width)."""

    steps: Floats
    targets: Floats
    n_hidden: int

    @property
    def n_weights(self) -> int:
        n_recurrent = (self.steps.shape[2] + self.n_hidden + 1) * self.n_hidden
        return int(n_recurrent + (self.n_hidden + 1) * self.targets.shape[1])

    def unpack(self, weights: Floats) -> tuple[Floats, Floats]:
        """Return the recurrent layer's weights and the output layer's."""
        recurrent, output = np.split(weights, [-(self.n_hidden + 1) * self.targets.shape[1]])
        return recurrent.reshape(-1, self.n_hidden), output.reshape(self.n_hidden + 1, -1)

    def loss(self, weights: Floats) -> tuple[float, Floats]:
        """Return the mean cross-entropy and its gradient."""
        recurrent, output = self.unpack(weights)
        n_steps, n_rows, width = self.steps.shape
        states = _states(self.steps, recurrent)
        log_shares = log_softmax(states[-1] @ output[:-1] + output[-1], axis=1)
        errors = (np.exp(log_shares) - self.targets) / n_rows

        gradient = np.zeros_like(weights)
        to_recurrent, to_output = self.unpack(gradient)
        to_output[:-1], to_output[-1] = states[-1].T @ errors, errors.sum(axis=0)
        blame = errors @ output[:-1].T
        for step in reversed(range(n_steps)):
            blame *= 1 - states[step + 1] ** 2
            to_recurrent[:width] += self.steps[step].T @ blame
            to_recurrent[width:-1] += states[step].T @ blame
            to_recurrent[-1] += blame.sum(axis=0)
            blame = blame @ recurrent[width:-1].T
        return float(-np.sum(log_shares * self.targets) / n_rows), gradient


def _states(steps: Floats, weights: Floats) -> Floats:
    """Return the zero state and the state after each step, (n_steps + 1, n_rows, n_hidden)."""
    n_steps, n_rows, width = steps.shape
    states = np.zeros((n_steps + 1, n_rows, weights.shape[1]))
    for step, inputs in enumerate(steps):
        states[step + 1] = np.tanh(inputs @ weights[:width] + states[step] @ weights[width:-1] + weights[-1])
    return states
