"""The parts of neural networks that are not linear."""

import math
from dataclasses import dataclass

import numpy as np

from ictal.compiled import kernel
from ictal.models.step import Rows, Step
from ictal.models.steps.linear import multiply
from ictal.models.steps.shapes import Floats, floats, require


@dataclass(frozen=True, kw_only=True, eq=False)
class CascadeLayer(Step, kind="cascade_layer"):
    """Gives tanh(row @ weights + bias), followed by the row itself."""

    weights: Floats
    bias: Floats

    def apply(self, rows: Rows) -> Floats:
        return np.hstack([_activate(rows, self.weights, self.bias), rows])


@dataclass(frozen=True, kw_only=True, eq=False)
class RecurrentLayer(Step, kind="recurrent_layer"):
    """Reads a row piece by piece, state ← tanh([piece, state] @ weights + bias), and gives the last state."""

    weights: Floats
    bias: Floats

    def apply(self, rows: Rows) -> Floats:
        n_inputs, n_units = floats(self.weights, None, None).shape
        width = n_inputs - n_units
        require(width > 0 and rows.shape[1] % width == 0, "a row does not divide into its pieces")
        state = np.zeros((len(rows), n_units))
        for first in range(0, rows.shape[1], width):
            state = _activate(np.hstack([rows[:, first : first + width], state]), self.weights, self.bias)
        return state


def _activate(rows: Rows, weights: Floats, bias: Floats) -> Floats:
    sums = multiply(rows, weights)
    sums += floats(bias, sums.shape[1])
    _tanh(sums.reshape(-1))
    return sums


@kernel()
def _tanh(values: Floats) -> None:
    # NumPy chooses between a vector and a scalar tanh by an array's layout, and they round differently.
    for at, value in enumerate(values):
        values[at] = math.tanh(value)
