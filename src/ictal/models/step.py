"""A fitted step as plain arrays, which needs no fitting library to run."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.floating[Any]]


@dataclass(frozen=True, kw_only=True, eq=False)
class Step(ABC):
    """Maps rows to rows. The last step of a model gives one probability per class.

    A subclass is a frozen dataclass, declared as `class Name(Step, kind="name")` in a module that
    `ictal.models.file` imports. Its fields are numeric arrays, JSON scalars, steps or tuples of steps; the
    file stores them by name, so `kind` and the field names are part of its format.
    """

    kind: ClassVar[str]
    kinds: ClassVar[dict[str, type[Step]]] = {}

    def __init_subclass__(cls, *, kind: str) -> None:
        cls.kind = kind
        Step.kinds[kind] = cls

    @abstractmethod
    def apply(self, rows: Rows) -> Rows:
        """Map (n_rows, n_inputs) to (n_rows, n_outputs). A row's result depends on that row alone."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Chain(Step, kind="chain"):
    """Steps applied one after another."""

    steps: tuple[Step, ...]

    def apply(self, rows: Rows) -> Rows:
        for step in self.steps:
            rows = step.apply(rows)
        return rows
