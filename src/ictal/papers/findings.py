"""What a reproduction finds: tables, and the numbers behind its figures."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

CLAIMED, PAPERS_PROTOCOL, LEAK_FREE = "claimed", "paper's protocol", "leak-free"

Cell = str | float | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Comparison:
    """A table, saved as `<name>.tsv`. A float is a fraction; None and NaN stand for no figure.

    `in_units` names the rows, by their first cell, whose floats are not fractions.
    """

    name: str
    title: str
    note: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    in_units: Sequence[str] = ()

    def to_dict(self) -> dict[str, Any]:
        """Return the table as JSON holds it."""
        rows = [
            {
                column: None if isinstance(cell, float) and math.isnan(cell) else cell
                for column, cell in zip(self.header, row, strict=True)
            }
            for row in self.rows
        ]
        return {"title": self.title, "note": self.note, "rows": rows}


@dataclass(frozen=True, slots=True, kw_only=True)
class _Plot:
    """A figure, saved as `<name>.png`."""

    name: str
    caption: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Bars(_Plot):
    """For each series, one fraction per label; None draws no bar."""

    measure: str
    labels: Sequence[str]
    series: Mapping[str, Sequence[float | None]]


@dataclass(frozen=True, slots=True, kw_only=True)
class Cloud(_Plot):
    """For each class, points of shape (n, 3)."""

    axes: Sequence[str]
    points: Mapping[str, NDArray[np.float64]]


@dataclass(frozen=True, slots=True, kw_only=True)
class Spectra(_Plot):
    """For each class, a power density in µV²/Hz."""

    frequencies_hz: NDArray[np.float64]
    densities: Mapping[str, NDArray[np.float64]]


@dataclass(frozen=True, slots=True, kw_only=True)
class Confusion(_Plot):
    """Counts, with a row per true class and a column per predicted class."""

    class_names: Sequence[str]
    counts: NDArray[np.intp]


Plot = Bars | Cloud | Spectra | Confusion


@dataclass(frozen=True, slots=True, kw_only=True)
class Reproduction:
    """One paper's claims beside our measurements.

    Attributes
    ----------
    accuracy : float
        The headline figure, measured leak-free. `headline` says of what.
    data : str
        What was measured on.
    stand_in : str or None
        Why that is not the paper's own data, if it is not.
    problems : sequence of str
        One line for each input that could not be read.
    """

    paper: str
    title: str
    accuracy: float
    headline: str
    data: str
    stand_in: str | None
    tables: Sequence[Comparison]
    plots: Sequence[Plot]
    problems: Sequence[str]

    def summary(self) -> dict[str, Any]:
        """Return what `summary.json` holds."""
        return {
            "accuracy": self.accuracy,
            "headline": self.headline,
            "paper": self.paper,
            "data": self.data,
            "stand_in": self.stand_in,
            "tables": {table.name: table.to_dict() for table in self.tables},
            "left_out": list(self.problems),
        }
