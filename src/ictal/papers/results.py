"""A reproduction's tables and figures, and the files that it is saved as."""

import json
import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from ictal.errors import OptionError
from ictal.files import PathLike, write_text
from ictal.labels.tables import format_table
from ictal.outputs.folder import OutputFolder
from ictal.papers.explanations import COMMON_TERMS, REASONS, TERMS
from ictal.reports.page import Block, Heading, Paragraph, Picture, Table, render_page, save_figure

if TYPE_CHECKING:
    import pandas as pd

CLAIMED, PAPERS_PROTOCOL, LEAK_FREE = COLUMNS = "claimed", "paper's protocol", "leak-free"

Cell = str | float | None

_BAR_COLOURS = ("#b4b9c0", "#e69f00", "#0072b2")
# Counted from the end, so that the last class, seizure, is always red.
_CLASS_COLOURS = ("#009e73", "#0072b2", "#d55e00")


@dataclass(frozen=True, slots=True, kw_only=True)
class ResultTable:
    """A table in which a float is a fraction, and None or NaN is a missing figure.

    `in_units` names the rows, by their first cell, whose floats are not fractions.
    """

    title: str
    note: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    in_units: Sequence[str] = ()

    def to_dict(self) -> dict[str, Any]:
        """Return the table as JSON holds it."""
        rows = [[None if _is_missing(cell) else cell for cell in row] for row in self.rows]
        records = [dict(zip(self.header, row, strict=True)) for row in rows]
        return {"title": self.title, "note": self.note, "rows": records}

    def shown_rows(self) -> list[list[str]]:
        """Return the cells as text. Claims keep the paper's digits; measurements get one decimal."""

        def show(cell: Cell, column: str, row: Sequence[Cell]) -> str:
            if not isinstance(cell, float) or math.isnan(cell):
                return _as_text(cell)
            if row[0] in self.in_units:
                return f"{cell:.2f}"
            is_claim = column.startswith(CLAIMED) or CLAIMED in row
            return f"{100 * cell:.6g} %" if is_claim else f"{100 * cell:.1f} %"

        return [[show(*pair, row) for pair in zip(row, self.header, strict=True)] for row in self.rows]


class LikeForLike(NamedTuple):
    """The accuracy of one method on one task, which `of` names: as claimed, and measured in both ways."""

    of: str
    claimed: float | None
    papers_protocol: float
    leak_free: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Reproduction:
    """One paper's claims beside our measurements.

    Attributes
    ----------
    like_for_like : LikeForLike
        The paper's main claim, beside the same method as measured.
    accuracy : float
        The leak-free accuracy of the paper's whole method, which `headline` names.
    data : str
        What was measured on.
    classes : mapping
        What each class, or each Bonn set, holds.
    stand_in : str or None
        Why that is not the paper's own data, if it is not.
    tables, figures : mapping
        By the name of the file that each is saved as.
    problems : sequence of str
        One line for each input that could not be read.
    findings : sequence of str
        What else was measured that bears on the claim.
    """

    paper: str
    title: str
    like_for_like: LikeForLike
    accuracy: float
    headline: str
    data: str
    classes: Mapping[str, str]
    stand_in: str | None
    tables: Mapping[str, ResultTable]
    figures: Mapping[str, Picture]
    problems: Sequence[str]
    findings: Sequence[str] = ()

    def __str__(self) -> str:
        of, claimed, protocol, leak_free = self.like_for_like
        claim = "gives no figure" if claimed is None else f"claims {100 * claimed:.6g} %"
        return (
            f"Accuracy of {of}: the paper {claim}. On {'stand-in' if self.stand_in else 'the same'} data, it "
            f"measures {100 * protocol:.1f} % under the paper's protocol and {100 * leak_free:.1f} % "
            "leak-free."
        )

    @property
    def reasons(self) -> list[str]:
        """Why the claimed and the two measured figures differ, in paragraphs."""
        _, claimed, protocol, leak_free = self.like_for_like
        reasons = list(REASONS[self.paper])
        if claimed is not None:
            gap = _compare(protocol, claimed)
            reasons[0] = f"Under the paper's protocol, the accuracy is {gap} the claim. {reasons[0]}"
        leak = (
            f"Leak-free, the accuracy is {_compare(leak_free, protocol)} that under the paper's protocol. "
            "Only the split differs: leak-free folds never test on EEG related to what they were trained on, "
            "so they are the better guide to new recordings."
        )
        return [*reasons, leak, *self.findings]

    def to_frame(self, table: str | None = None) -> pd.DataFrame:
        """Return the table of this name, or else the first."""
        import pandas as pd

        name = table or next(iter(self.tables))
        if name not in self.tables:
            raise OptionError(f"There is no table {name!r}. The tables are: {', '.join(self.tables)}.")
        return pd.DataFrame(self.tables[name].to_dict()["rows"])

    def summary(self) -> dict[str, Any]:
        """Return what `summary.json` holds."""
        facts = {name: getattr(self, name) for name in ("accuracy", "headline", "paper", "data", "stand_in")}
        tables = {name: table.to_dict() for name, table in self.tables.items()}
        facts |= {"like_for_like": self.like_for_like._asdict(), "reasons": self.reasons}
        return facts | {"tables": tables, "left_out": list(self.problems)}

    def save(self, folder: PathLike) -> None:
        """Write `summary.json`, `report.html`, a TSV file for each table and a PNG file for each figure."""
        with result_folder(folder).replacing() as staging:
            self._write_files(staging)

    def _write_files(self, out: Path) -> None:
        notices = [*filter(None, [self.stand_in]), *(f"Left out: {problem}" for problem in self.problems)]
        blocks: list[Block] = [Paragraph(f"{self} The last section explains the terms.")]
        blocks += [Paragraph(text, is_notice=True) for text in notices]
        blocks += [Heading("Why the figures differ"), *map(Paragraph, self.reasons)]
        blocks += [Heading("Data and classes"), Paragraph(self.data)]
        blocks += [Table(("class", "holds"), list(self.classes.items()))]
        for name, table in self.tables.items():
            rows = [list(map(_as_text, row)) for row in table.rows]
            write_text(out / f"{name}.tsv", format_table(table.header, rows, delimiter="\t"))
            blocks += [Heading(table.title), Paragraph(table.note), Table(table.header, table.shown_rows())]
        for name, picture in self.figures.items():
            save_figure(picture.figure, out / f"{name}.png")
        blocks += [Heading("Figures"), *self.figures.values()]
        terms = Table(("term", "means"), list((COMMON_TERMS | TERMS[self.paper]).items()))
        blocks += [Heading("Terms"), terms]
        write_text(out / "report.html", render_page(self.title, blocks))
        write_text(out / "summary.json", json.dumps(self.summary(), indent=2, allow_nan=False) + "\n")


def _compare(fraction: float, other: float) -> str:
    # The difference of the rounded figures, which is what a reader would work out.
    points = round(100 * fraction, 1) - round(100 * other, 1)
    return f"{abs(points):.1f} points {'above' if points > 0 else 'below'}" if points else "the same as"


def result_folder(folder: PathLike) -> OutputFolder:
    """Return the folder for a reproduction, or raise if it holds another's report."""
    return OutputFolder(folder, "reproduce", ("summary.json", "report.html"))


def _is_missing(cell: Cell) -> bool:
    return cell is None or (isinstance(cell, float) and math.isnan(cell))


def _as_text(cell: Cell) -> str:
    if _is_missing(cell):
        return "n/a"
    return f"{cell:.6g}" if isinstance(cell, float) else str(cell)


def plot_bars(fractions: Mapping[str, Sequence[float | None]], measure: str = "Accuracy") -> Figure:
    """Draw a bar for each label's claimed, paper's-protocol and leak-free figure. None draws no bar."""
    percents = 100 * np.array(list(fractions.values()), dtype=float).T
    drawn, n_labels = np.flatnonzero(~np.isnan(percents).all(axis=1)), len(fractions)
    figure = Figure(figsize=(min(3 + 1.1 * n_labels, 11), 3.8), layout="constrained", dpi=110)
    axes, width = figure.subplots(), 0.8 / max(1, len(drawn))
    for at, column in enumerate(drawn):
        places = np.arange(n_labels) + (at - (len(drawn) - 1) / 2) * width
        axes.bar(places, percents[column], width, label=COLUMNS[column], color=_BAR_COLOURS[column])
    labels = [textwrap.fill(label, 14, max_lines=3, break_long_words=False) for label in fractions]
    axes.set_xticks(range(n_labels), labels, parse_math=False, rotation=90 if n_labels > 16 else 0)
    axes.set(ylabel=f"{measure}, %", ylim=(0, 100), axisbelow=True)
    axes.grid(axis="y", alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=len(COLUMNS), frameon=False)
    return figure


def plot_points(points: Mapping[str, NDArray[np.float64]], axis_names: Sequence[str]) -> Figure:
    """Draw each class's points, of shape (n, 3)."""
    figure = Figure(figsize=(7, 6), layout="constrained", dpi=110)
    axes = figure.add_subplot(projection="3d")
    for at, name in enumerate(points, start=-len(points)):
        axes.plot(*points[name].T, ".", markersize=4, alpha=0.6, label=name, color=_CLASS_COLOURS[at])
    axes.set(xlabel=axis_names[0], ylabel=axis_names[1], zlabel=axis_names[2])
    axes.set_box_aspect(None, zoom=0.88)
    figure.legend(loc="outside upper center", ncols=len(points), frameon=False, markerscale=3)
    return figure


def plot_spectra(densities: Mapping[str, NDArray[np.float64]], frequencies_hz: NDArray[np.float64]) -> Figure:
    """Draw each class's power density, in µV²/Hz."""
    figure = Figure(figsize=(7.5, 4), layout="constrained", dpi=110)
    axes = figure.subplots()
    for at, name in enumerate(densities, start=-len(densities)):
        axes.semilogy(frequencies_hz, densities[name], label=name, color=_CLASS_COLOURS[at])
    axes.set(xlabel="Frequency, Hz", ylabel="Power density, µV²/Hz", xlim=(0, frequencies_hz[-1]))
    axes.grid(alpha=0.3)
    axes.legend(frameon=False)
    return figure
