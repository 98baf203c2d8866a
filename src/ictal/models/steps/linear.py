"""Steps that choose, rescale and mix columns, and the one that turns scores into probabilities."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ictal.compiled import kernel
from ictal.models.step import Rows, Step
from ictal.models.steps.shapes import Floats, floats, require


@dataclass(frozen=True, kw_only=True, eq=False)
class Select(Step, kind="select"):
    """Keeps `columns`, in their order."""

    columns: NDArray[np.intp]

    def apply(self, rows: Rows) -> Rows:
        columns = np.asarray(self.columns)
        require(
            columns.ndim == 1 and columns.dtype.kind in "iu" and all(columns < rows.shape[1]),
            "it selects columns that do not exist",
        )
        require(all(columns >= 0), "it selects negative columns")
        return rows.take(columns, axis=1)


@dataclass(frozen=True, kw_only=True, eq=False)
class Scale(Step, kind="scale"):
    """Gives (row − center) / spread."""

    center: Floats
    spread: Floats

    def apply(self, rows: Rows) -> Floats:
        width = rows.shape[1]
        spread = floats(self.spread, width)
        require(spread.all(), "it divides by zero")
        return (floats(rows, None, width) - floats(self.center, width)) / spread


@dataclass(frozen=True, kw_only=True, eq=False)
class Linear(Step, kind="linear"):
    """Gives row @ weights + bias, with `weights` of shape (n_inputs, n_outputs)."""

    weights: Floats
    bias: Floats

    def apply(self, rows: Rows) -> Floats:
        products = multiply(rows, self.weights)
        products += floats(self.bias, products.shape[1])
        return products


@dataclass(frozen=True, kw_only=True, eq=False)
class Softmax(Step, kind="softmax"):
    """Turns one score per class into probabilities. A single score is the log-odds of the second of two."""

    def apply(self, rows: Rows) -> Floats:
        scores = floats(rows, None, None)
        if scores.shape[1] == 1:
            scores = np.hstack([np.zeros_like(scores), scores])
        return _softmax(scores)


def multiply(rows: Rows, weights: Rows) -> Floats:
    """Return rows @ weights, summed in one fixed order. BLAS picks its order by the size of the batch."""
    weights = floats(weights, None, None)
    return _multiply(floats(rows, None, len(weights)), weights)


@kernel()
def _multiply(rows: Floats, weights: Floats) -> Floats:
    n_inputs, n_outputs = weights.shape
    products = np.zeros((len(rows), n_outputs))
    for row in range(len(rows)):
        # Both loops add in the same order. With few outputs, the sum is better kept in a register.
        if n_outputs < 16:
            for output in range(n_outputs):
                total = 0.0
                for column in range(n_inputs):
                    total += rows[row, column] * weights[column, output]
                products[row, output] = total
        else:
            for column in range(n_inputs):
                value = rows[row, column]
                for output in range(n_outputs):
                    products[row, output] += value * weights[column, output]
    return products


@kernel()
def _softmax(scores: Floats) -> Floats:
    shares = np.empty_like(scores)
    for row in range(len(scores)):
        highest, total = -math.inf, 0.0
        for score in scores[row]:
            highest = max(highest, score)
        for column in range(scores.shape[1]):
            shares[row, column] = math.exp(scores[row, column] - highest)
            total += shares[row, column]
        for column in range(scores.shape[1]):
            shares[row, column] /= total
    return shares
