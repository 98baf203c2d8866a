"""The files that a reproduction leaves: a summary, tables, figures and a page."""

import json
import math
import textwrap
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ictal.files import write_text
from ictal.labels.tables import format_table
from ictal.papers.findings import (
    CLAIMED,
    LEAK_FREE,
    PAPERS_PROTOCOL,
    Bars,
    Cell,
    Cloud,
    Comparison,
    Confusion,
    Plot,
    Reproduction,
    Spectra,
)
from ictal.reports.page import Block, Heading, Paragraph, Picture, Table, render_page, save_figure
from ictal.reports.segments import plot_confusion

_BAR_COLOURS = {CLAIMED: "#b4b9c0", PAPERS_PROTOCOL: "#e69f00", LEAK_FREE: "#0072b2"}
# Counted from the end, so that the last class, seizure, is always red.
_CLASS_COLOURS = ("#009e73", "#0072b2", "#d55e00")
_LEGEND = (
    f"“{CLAIMED}” is what the paper prints. “{PAPERS_PROTOCOL}” is measured here, with the data split as the "
    f"paper splits it. “{LEAK_FREE}” is measured here, with related EEG kept on one side."
)


def write_reproduction(found: Reproduction, folder: Path) -> None:
    """Write `summary.json`, `report.html`, a TSV file for each table and a PNG file for each figure."""
    notices = [*filter(None, [found.stand_in]), *(f"Left out: {problem}" for problem in found.problems)]
    blocks: list[Block] = [
        Paragraph(headline(found)),
        *(Paragraph(notice, is_notice=True) for notice in notices),
        Paragraph(found.data),
        Paragraph(_LEGEND),
    ]
    for table in found.tables:
        rows = [[_stored(cell) for cell in row] for row in table.rows]
        write_text(folder / f"{table.name}.tsv", format_table(table.header, rows, delimiter="\t"))
        blocks += [Heading(table.title), Paragraph(table.note), Table(table.header, shown_rows(table))]
    blocks.append(Heading("Figures"))
    for plot in found.plots:
        figure = _draw(plot)
        save_figure(figure, folder / f"{plot.name}.png")
        blocks.append(Picture(figure, plot.caption))
    write_text(folder / "report.html", render_page(found.title, blocks))
    write_text(folder / "summary.json", json.dumps(found.summary(), indent=2, allow_nan=False) + "\n")


def headline(found: Reproduction) -> str:
    """Say what the headline figure is."""
    return f"Leak-free accuracy {100 * found.accuracy:.1f} %: {found.headline}."


def shown_rows(table: Comparison) -> list[list[str]]:
    """Return the cells as text. Claims keep the paper's digits; measurements don't earn as many."""

    def show(cell: Cell, is_fraction: bool, is_claim: bool) -> str:
        if not isinstance(cell, float) or math.isnan(cell):
            return _stored(cell)
        if not is_fraction:
            return f"{cell:.2f}"
        return f"{100 * cell:.6g} %" if is_claim else f"{100 * cell:.1f} %"

    return [
        [
            show(cell, row[0] not in table.in_units, column.startswith(CLAIMED) or CLAIMED in row)
            for column, cell in zip(table.header, row, strict=True)
        ]
        for row in table.rows
    ]


def _stored(cell: Cell) -> str:
    if isinstance(cell, float):
        return "n/a" if math.isnan(cell) else f"{cell:.6g}"
    return "n/a" if cell is None else cell


def _draw(plot: Plot) -> Figure:
    match plot:
        case Bars():
            return _draw_bars(plot)
        case Cloud():
            return _draw_cloud(plot)
        case Spectra():
            return _draw_spectra(plot)
        case Confusion():
            return plot_confusion(plot.counts, plot.class_names)


def _draw_bars(plot: Bars) -> Figure:
    n_labels, n_series = len(plot.labels), len(plot.series)
    figure = Figure(figsize=(min(3 + 1.1 * n_labels, 11), 3.8), layout="constrained", dpi=110)
    axes = figure.subplots()
    for at, (name, fractions) in enumerate(plot.series.items()):
        places = np.arange(n_labels) + (at - (n_series - 1) / 2) * 0.8 / n_series
        heights = 100 * np.array(fractions, dtype=float)
        axes.bar(places, heights, 0.8 / n_series, label=name, color=_BAR_COLOURS[name])
    labels = [textwrap.fill(label, 14, max_lines=3, break_long_words=False) for label in plot.labels]
    axes.set_xticks(range(n_labels), labels, parse_math=False, rotation=90 if n_labels > 16 else 0)
    axes.set(ylabel=f"{plot.measure}, %", ylim=(0, 100), axisbelow=True)
    axes.grid(axis="y", alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=n_series, frameon=False)
    return figure


def _draw_cloud(plot: Cloud) -> Figure:
    figure = Figure(figsize=(7, 6), layout="constrained", dpi=110)
    axes = figure.add_subplot(projection="3d")
    for at, (name, points) in enumerate(plot.points.items(), start=-len(plot.points)):
        axes.plot(*points.T, ".", markersize=4, alpha=0.6, label=name, color=_CLASS_COLOURS[at])
    axes.set(xlabel=plot.axes[0], ylabel=plot.axes[1], zlabel=plot.axes[2])
    axes.set_box_aspect(None, zoom=0.88)
    figure.legend(loc="outside upper center", ncols=len(plot.points), frameon=False, markerscale=3)
    return figure


def _draw_spectra(plot: Spectra) -> Figure:
    figure = Figure(figsize=(7.5, 4), layout="constrained", dpi=110)
    axes = figure.subplots()
    for at, (name, density) in enumerate(plot.densities.items(), start=-len(plot.densities)):
        axes.semilogy(plot.frequencies_hz, density, label=name, color=_CLASS_COLOURS[at])
    axes.set(xlabel="Frequency, Hz", ylabel="Power density, µV²/Hz", xlim=(0, plot.frequencies_hz[-1]))
    axes.grid(alpha=0.3)
    axes.legend(frameon=False)
    return figure
