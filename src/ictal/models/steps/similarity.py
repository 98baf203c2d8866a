"""Steps that compare a row with stored points: kernel machines and nearest neighbours."""

import math
from dataclasses import dataclass

import numpy as np

from ictal.compiled import kernel
from ictal.models.step import Rows, Step
from ictal.models.steps.linear import multiply
from ictal.models.steps.shapes import Floats, floats, in_blocks, require


@dataclass(frozen=True, kw_only=True, eq=False)
class KernelSum(Step, kind="kernel_sum"):
    """Gives Σ K(row, point) · weights[point] + bias: the decisions of machines that share their points.

    `points` is (n_inputs, n_points) and `weights` is (n_points, n_machines). K is
    (gamma · x·y + offset)^degree for `polynomial`, exp(−gamma ‖x−y‖²) for `rbf`, and
    exp(−gamma ‖x−y‖) for `erbf`.
    """

    points: Floats
    weights: Floats
    bias: Floats
    function: str
    gamma: float
    offset: float = 0.0
    degree: int = 1

    def apply(self, rows: Rows) -> Floats:
        require(self.function in ("polynomial", "rbf", "erbf"), "its kernel function is unknown")
        require(self.degree in range(100), "its polynomial's degree is out of range")
        points = floats(self.points, None, None)
        weights = floats(self.weights, points.shape[1], None)

        def decide(block: Floats) -> Floats:
            if self.function == "polynomial":
                similarity = multiply(block, points)
                _raise(similarity.reshape(-1), float(self.gamma), float(self.offset), int(self.degree))
            else:
                similarity = _squared_distances(block, points)
                _decay(similarity.reshape(-1), float(self.gamma), self.function == "erbf")
            return multiply(similarity, weights)

        sums = in_blocks(decide, floats(rows, None, len(points)), points.shape[1])
        return sums + floats(self.bias, weights.shape[1])


@dataclass(frozen=True, kw_only=True, eq=False)
class Neighbours(Step, kind="neighbours"):
    """Gives the mean of the `values` of the nearest `points`; of two equally near, the first counts.

    `points` is (n_inputs, n_points) and `values` is (n_points, n_outputs).
    """

    points: Floats
    values: Floats
    n_neighbours: int

    def apply(self, rows: Rows) -> Floats:
        points = floats(self.points, None, None)
        values = floats(self.values, points.shape[1], None)
        require(self.n_neighbours in range(1, len(values) + 1), "it asks for more neighbours than it holds")
        return in_blocks(
            lambda block: _mean_of_nearest(_squared_distances(block, points), values, int(self.n_neighbours)),
            floats(rows, None, len(points)),
            len(values),
        )


@kernel()
def _squared_distances(rows: Floats, points: Floats) -> Floats:
    distances = np.zeros((len(rows), points.shape[1]))
    for row in range(len(rows)):
        for column in range(len(points)):
            value = rows[row, column]
            for point in range(points.shape[1]):
                gap = value - points[column, point]
                distances[row, point] += gap * gap
    return distances


@kernel()
def _decay(squared_distances: Floats, gamma: float, take_root: bool) -> None:
    for at, squared in enumerate(squared_distances):
        squared_distances[at] = math.exp(-gamma * (math.sqrt(squared) if take_root else squared))


@kernel()
def _raise(products: Floats, gamma: float, offset: float, degree: int) -> None:
    for at, product in enumerate(products):
        power = 1.0
        for _ in range(degree):
            power *= gamma * product + offset
        products[at] = power


@kernel()
def _mean_of_nearest(distances: Floats, values: Floats, n_neighbours: int) -> Floats:
    means = np.zeros((len(distances), values.shape[1]))
    for row in range(len(distances)):
        for _ in range(n_neighbours):
            nearest, least = -1, math.inf
            for point in range(distances.shape[1]):
                if distances[row, point] < least:
                    nearest, least = point, distances[row, point]
            for output in range(values.shape[1]):
                means[row, output] += values[nearest, output] if nearest >= 0 else math.nan
            distances[row, nearest] = math.inf
    return means / n_neighbours
