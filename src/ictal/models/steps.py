"""The fitted steps of linear models, SVMs, mixtures, neural networks and nearest neighbours.

The kernels check no bounds, so each step checks its arrays' shapes before it calls one.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ictal.compiled import kernel
from ictal.errors import ModelError
from ictal.models.step import Rows, Step

Floats = NDArray[np.float64]

_BLOCK_CELLS = 1 << 17


def require(holds: object, what: str) -> None:
    """Raise `ModelError` unless the condition holds, as it does for every undamaged model."""
    if not holds:
        raise ModelError(f"The model is damaged, or made for other rows: {what}. Train it again.")


def floats(array: ArrayLike, *shape: int | None) -> Floats:
    """Return `array` as contiguous float64, if it has this shape. None stands for any length."""
    checked = np.asarray(array)
    require(checked.dtype.kind in "biuf", "something else stands where numbers belong")
    require(
        checked.ndim == len(shape)
        and all(wanted in (None, length) for wanted, length in zip(shape, checked.shape, strict=True)),
        f"an array of shape {checked.shape} stands where {shape} belongs",
    )
    return np.ascontiguousarray(checked, dtype=np.float64)


def in_blocks(function: Callable[[Floats], Floats], rows: Floats, cells_per_row: int) -> Floats:
    """Apply `function` to a few rows at a time, so that its scratch arrays stay in the cache."""
    n_rows = max(1, _BLOCK_CELLS // max(1, cells_per_row))
    return np.concatenate([function(rows[at : at + n_rows]) for at in range(0, max(1, len(rows)), n_rows)])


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


@dataclass(frozen=True, kw_only=True, eq=False)
class Vote(Step, kind="vote"):
    """Counts each class's wins among two-class machines. Their summed margins, squashed, break ties.

    `code` is (n_machines, n_classes): 1 for the classes on a machine's positive side, −1 for those on its
    negative side, and 0 for the rest.
    """

    code: Floats

    def apply(self, rows: Rows) -> Floats:
        code = floats(self.code, None, None)
        margins = multiply(rows, code)
        wins = (multiply(np.where(rows >= 0, 1.0, -1.0), code) + np.abs(code).sum(axis=0)) / 2
        return np.asarray(wins + margins / (3 * (np.abs(margins) + 1)))


@dataclass(frozen=True, kw_only=True, eq=False)
class LeastMargin(Step, kind="least_margin"):
    """Gives each class its least margin, with `code` as in `Vote`. In a tree, only one leaf's is positive."""

    code: Floats

    def apply(self, rows: Rows) -> Floats:
        code = floats(self.code, rows.shape[1], None)
        least = np.full((len(rows), code.shape[1]), np.inf)
        for machine, sides in enumerate(code):
            np.minimum(least, rows[:, machine, np.newaxis] * sides, out=least, where=sides != 0)
        return least


@dataclass(frozen=True, kw_only=True, eq=False)
class GaussianMixtures(Step, kind="gaussian_mixtures"):
    """Gives each class's log-likelihood plus its log-prior, from one mixture of diagonal Gaussians each.

    `means` and `variances` are (n_classes, n_components, n_inputs). `weights` is (n_classes, n_components):
    a component's share times its class's prior, and 0 for one that only pads the array.
    """

    means: Floats
    variances: Floats
    weights: Floats

    def apply(self, rows: Rows) -> Floats:
        means = floats(self.means, None, None, rows.shape[1])
        variances, weights = floats(self.variances, *means.shape), floats(self.weights, *means.shape[:2])
        with np.errstate(all="ignore"):
            log_peaks = np.log(weights) - np.log(2 * np.pi * variances).sum(axis=2) / 2
        return _log_mixtures(floats(rows, None, None), means, variances, log_peaks)


@dataclass(frozen=True, kw_only=True, eq=False)
class BinSum(Step, kind="bin_sum"):
    """Looks up each column's bin, and adds the bins' entries to `bias`.

    `cuts` is (n_inputs, n_bins − 1) and `table` is (n_inputs, n_bins, n_outputs). A value on a cut goes up.
    """

    cuts: Floats
    table: Floats
    bias: Floats

    def apply(self, rows: Rows) -> Floats:
        cuts = floats(self.cuts, rows.shape[1], None)
        table = floats(self.table, len(cuts), cuts.shape[1] + 1, None)
        sums = np.tile(floats(self.bias, table.shape[2]), (len(rows), 1))
        for column, entries in enumerate(table):
            sums += entries[np.searchsorted(cuts[column], rows[:, column], side="right")]
        sums[np.isnan(rows).any(axis=1)] = np.nan
        return sums


@kernel()
def _log_mixtures(rows: Floats, means: Floats, variances: Floats, log_peaks: Floats) -> Floats:
    n_classes, n_components, n_inputs = means.shape
    sums = np.full((len(rows), n_classes), -math.inf)
    for row in range(len(rows)):
        for mixture in range(n_classes):
            for component in range(n_components):
                log_density = log_peaks[mixture, component]
                for column in range(n_inputs):
                    gap = rows[row, column] - means[mixture, component, column]
                    log_density -= gap * gap / (2 * variances[mixture, component, column])
                sums[row, mixture] = np.logaddexp(sums[row, mixture], log_density)
    return sums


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
