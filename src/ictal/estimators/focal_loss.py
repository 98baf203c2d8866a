"""The focal loss of Lin et al. (2017): its derivatives, and the probability that its margin stands for."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ictal.compiled import kernel


@kernel()
def focal_derivatives(
    margins: NDArray[np.floating[Any]],
    positive: NDArray[np.bool_],
    weights: NDArray[np.float64],
    gamma: float,
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the exact gradient and Hessian of `-weight * (1 - p)**gamma * log(p)` by the margin.

    `p` is the logistic score of the row's own class. The Hessian is negative on badly misclassified rows.
    """
    gradient, hessian = np.empty(len(margins)), np.empty(len(margins))
    for row in range(len(margins)):
        sign = 1.0 if positive[row] else -1.0
        own_margin = sign * margins[row]
        tail = math.exp(-abs(own_margin))
        larger, smaller = 1 / (1 + tail), tail / (1 + tail)
        right, wrong = (larger, smaller) if own_margin >= 0 else (smaller, larger)
        surprise = math.log1p(tail) - min(own_margin, 0.0)
        focus = weights[row] * (wrong * wrong if gamma == 2 else wrong**gamma)
        gradient[row] = -sign * focus * (wrong + gamma * right * surprise)
        hessian[row] = focus * right * ((2 * gamma + 1) * wrong + gamma * surprise * (gamma * right - wrong))
    return gradient, hessian


def focal_probabilities(
    margins: NDArray[np.floating[Any]], gamma: float, alpha: float
) -> NDArray[np.float64]:
    """Turn margins (n_rows, n_machines) into class probabilities (n_rows, n_classes).

    The logistic of a focal margin is too close to 0.5. This gives the probability at which the margin
    minimises the expected loss (Charoenphakdee et al. 2021). One machine means two classes.
    """
    margin = np.clip(margins.astype(np.float64), -100, 100)
    growth = np.exp(margin)
    for_score, against_score = growth / (1 + growth), 1 / (1 + growth)
    odds = (
        np.exp(gamma * margin + math.log((1 - alpha) / alpha)).clip(1e-200, 1e200)
        * (for_score + gamma * against_score * np.log1p(growth))
        / (against_score + gamma * for_score * np.log1p(1 / growth))
    )
    shares = odds / (1 + odds)
    if shares.shape[1] == 1:
        return np.concatenate([1 / (1 + odds), shares], axis=1)
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))
