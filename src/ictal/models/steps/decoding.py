"""Steps that turn the decisions of two-class machines into one score per class.

`code` is (n_machines, n_classes): 1 where a machine's positive side stands for the class, −1 where its
negative side does, and 0 where the machine has no say.
"""

from dataclasses import dataclass

import numpy as np

from ictal.models.step import Rows, Step
from ictal.models.steps.linear import multiply
from ictal.models.steps.shapes import Floats, floats


@dataclass(frozen=True, kw_only=True, eq=False)
class Vote(Step, kind="vote"):
    """Counts each class's wins. The summed margins, squashed to under a third of a vote, break ties."""

    code: Floats

    def apply(self, rows: Rows) -> Floats:
        code = floats(self.code, None, None)
        margins = multiply(rows, code)
        wins = (multiply(np.where(rows >= 0, 1.0, -1.0), code) + np.abs(code).sum(axis=0)) / 2
        return np.asarray(wins + margins / (3 * (np.abs(margins) + 1)))


@dataclass(frozen=True, kw_only=True, eq=False)
class LeastMargin(Step, kind="least_margin"):
    """Gives each class its worst margin. In a tree, only the leaf that a row reaches has a positive one."""

    code: Floats

    def apply(self, rows: Rows) -> Floats:
        code = floats(self.code, rows.shape[1], None)
        least = np.full((len(rows), code.shape[1]), np.inf)
        for machine, sides in enumerate(code):
            np.minimum(least, rows[:, machine, np.newaxis] * sides, out=least, where=sides != 0)
        return least
