"""An Elman network, which Rajendran et al. (2019) name without describing."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.utils import check_random_state, check_scalar, gen_batches

from ictal.estimators.base import Floats, ProbabilityClassifier, labelled_rows

# Few enough for every step's state to stay in the cache.
_BLOCK_ROWS = 1024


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
        return weights[:-n_output].reshape(-1, self.n_hidden), weights[-n_output:].reshape(
            self.n_hidden + 1, -1
        )

    def loss(self, weights: Floats) -> tuple[float, Floats]:
        """Return the mean cross-entropy and its gradient."""
        n_steps, width, n_rows = self.steps.shape
        total, gradient = 0.0, np.zeros_like(weights)
        (recurrent, output), (to_recurrent, to_output) = self.unpack(weights), self.unpack(gradient)
        for block in gen_batches(n_rows, _BLOCK_ROWS):
            seen, targets = _run(self.steps[..., block], recurrent), self.targets[:, block]
            log_shares = log_softmax(output.T @ seen[-1, width:], axis=0)
            total -= np.sum(log_shares * targets)
            blame, onward = np.exp(log_shares) - targets, output[:-1]
            to_output += seen[-1, width:] @ blame.T
            for step in reversed(range(n_steps)):
                blame, onward = onward @ blame, recurrent[width:-1]
                blame *= 1 - seen[step + 1, width:-1] ** 2
                to_recurrent += seen[step] @ blame.T
        return float(total / n_rows), gradient / n_rows


def _run(steps: Floats, weights: Floats) -> Floats:
    """Return what the layer sees at each step and after the last: the input, the state before, and a one."""
    n_steps, width, n_rows = steps.shape
    seen = np.empty((n_steps + 1, len(weights), n_rows))
    seen[:-1, :width], seen[0, width:-1], seen[:, -1] = steps, 0, 1
    for step in range(n_steps):
        np.tanh(weights.T @ seen[step], out=seen[step + 1, width:-1])
    return seen
