"""Boosted trees as a postfix program, run on many rows at once.

Walking a tree row by row stalls on every branch. Here each node is one vector operation over a block of
rows: a leaf pushes its value on a stack, and a split picks, per row, one of the two entries on top.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ictal.compiled import kernel
from ictal.estimators.focal_loss import focal_probabilities
from ictal.models.step import Chain, Rows, Step

if TYPE_CHECKING:
    from ictal.estimators.focal import FocalXGBClassifier

LEAF = -1
END_OF_TREE = -2
_BLOCK_ROWS = 512
_MAX_STACK = 64

_Operation = tuple[int, float, bool]


@dataclass(frozen=True, kw_only=True, eq=False)
class BoostedTrees(Step, kind="boosted_trees"):
    """Sums of trees, one sum per output.

    Attributes
    ----------
    columns : ndarray of int32, shape (n_operations,)
        The column that a split tests, or `LEAF`, or `END_OF_TREE`.
    values : ndarray of float32
        A split's threshold (smaller goes left), a leaf's value, or the output that a finished tree adds to.
    missing_left : ndarray of bool
        Whether NaN goes left at a split.
    """

    columns: NDArray[np.int32]
    values: NDArray[np.float32]
    missing_left: NDArray[np.bool_]
    n_inputs: int
    n_outputs: int

    def __post_init__(self) -> None:
        # The kernel checks no bounds, so a damaged program must not reach it.
        arrays = (self.columns, self.values, self.missing_left)
        ends = self.columns == END_OF_TREE
        depths = np.cumsum(np.where(self.columns == LEAF, 1, -1))
        if not (
            [(array.dtype, array.shape) for array in arrays]
            == [(np.dtype(dtype), (self.columns.size,)) for dtype in (np.int32, np.float32, np.bool_)]
            and ((self.columns >= END_OF_TREE) & (self.columns < self.n_inputs)).all()
            and ((depths == 0) == ends).all()
            and ((depths >= 0) & (depths <= _MAX_STACK)).all()
            and ends[-1:].all()
            and 0 < self.n_outputs <= ends.sum()
            and np.isfinite(self.values[self.columns == LEAF]).all()
            and ((self.values[ends] >= 0) & (self.values[ends] < self.n_outputs)).all()
        ):
            raise ValueError("the trees are malformed")

    def apply(self, rows: Rows) -> Rows:
        if rows.shape[1] != self.n_inputs:
            raise ValueError(f"The trees take {self.n_inputs} columns, got {rows.shape[1]}.")
        sums = np.zeros((self.n_outputs, len(rows)), dtype=np.float32)
        by_column = np.ascontiguousarray(rows.T, dtype=np.float32)
        block, stack = _aligned_rows(self.n_inputs), _aligned_rows(_MAX_STACK + 1)
        _run(self.columns, self.values, self.missing_left, by_column, block, stack, sums)
        return sums.T


@dataclass(frozen=True, kw_only=True, eq=False)
class FocalLink(Step, kind="focal_link"):
    """Margins trained with the focal loss to class probabilities."""

    gamma: float
    alpha: float

    def apply(self, rows: Rows) -> Rows:
        return focal_probabilities(np.ascontiguousarray(rows), self.gamma, self.alpha)


def _aligned_rows(n_rows: int) -> NDArray[np.float32]:
    """Return scratch rows that each start a cache line: a vector that straddles two takes twice as long."""
    room = np.empty(n_rows * _BLOCK_ROWS + 16, dtype=np.float32)
    first = -room.ctypes.data % 64 // 4
    return room[first : first + n_rows * _BLOCK_ROWS].reshape(n_rows, _BLOCK_ROWS)


@kernel()
def _run(
    columns: NDArray[np.int32],
    values: NDArray[np.float32],
    missing_left: NDArray[np.bool_],
    by_column: NDArray[np.float32],
    block: NDArray[np.float32],
    stack: NDArray[np.float32],
    sums: NDArray[np.float32],
) -> None:
    n_rows = by_column.shape[1]
    slots = np.arange(len(stack))  # The row that holds each level of the stack; the last is spare.
    for first in range(0, n_rows, _BLOCK_ROWS):
        # Unsigned indices spare the test for negative ones, which would stop vectorisation.
        start, width = np.uint64(first), np.uint64(min(_BLOCK_ROWS, n_rows - first))
        for source in range(len(by_column)):
            for row in range(width):
                block[source, row] = by_column[source, start + np.uint64(row)]
        top, at = -1, 0
        while at < len(columns):
            column, value = columns[at], values[at]
            if column == END_OF_TREE:
                output, tree = int(value), slots[0]
                for row in range(width):
                    sums[output, start + np.uint64(row)] += stack[tree, row]
                top = -1
            elif column >= 0:
                top -= 1
                # In place, the choice would compile to masked stores, which some processors do very slowly.
                first_slot, second_slot, chosen = slots[top], slots[top + 1], slots[-1]
                slots[top], slots[-1] = chosen, first_slot
                if missing_left[at]:
                    for row in range(width):
                        left, right = stack[first_slot, row], stack[second_slot, row]
                        stack[chosen, row] = right if block[column, row] >= value else left
                else:
                    for row in range(width):
                        left, right = stack[first_slot, row], stack[second_slot, row]
                        stack[chosen, row] = left if block[column, row] < value else right
            elif columns[at + 1] == LEAF and columns[at + 2] >= 0:
                # Half of all splits choose between two leaves, which need not pass through the stack.
                top += 1
                at += 2
                column, threshold, other, chosen = columns[at], values[at], values[at - 1], slots[top]
                if missing_left[at]:
                    for row in range(width):
                        stack[chosen, row] = other if block[column, row] >= threshold else value
                else:
                    for row in range(width):
                        stack[chosen, row] = value if block[column, row] < threshold else other
            else:
                top += 1
                chosen = slots[top]
                for row in range(width):
                    stack[chosen, row] = value
            at += 1


def export_focal(fitted: FocalXGBClassifier) -> Step:
    """Return the step that gives `fitted.predict_proba`, under any version of XGBoost or without it."""
    program: list[_Operation] = []
    for output, booster in enumerate(fitted.boosters_):
        for tree in json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]:
            program += [*_postfix(tree, 0), (END_OF_TREE, output, False)]
    columns, values, missing_left = zip(*program, strict=True)
    trees = BoostedTrees(
        columns=np.array(columns, dtype=np.int32),
        values=np.array(values, dtype=np.float32),
        missing_left=np.array(missing_left, dtype=np.bool_),
        n_inputs=int(fitted.n_features_in_),
        n_outputs=len(fitted.boosters_),
    )
    return Chain(steps=(trees, FocalLink(gamma=float(fitted.gamma), alpha=float(fitted.alpha or 0.5))))


def _postfix(tree: dict[str, Any], node: int) -> Iterator[_Operation]:
    # XGBoost keeps a leaf's value in the place of a split's threshold.
    value = tree["split_conditions"][node]
    if tree["left_children"][node] < 0:
        yield LEAF, value, False
        return
    yield from _postfix(tree, tree["left_children"][node])
    yield from _postfix(tree, tree["right_children"][node])
    yield tree["split_indices"][node], value, bool(tree["default_left"][node])
