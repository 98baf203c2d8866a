"""The files that a cross-validation on clips leaves: figures, a confusion matrix and a page."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from ictal.evaluation.segments import SegmentEvaluation
from ictal.files import PathLike, write_text
from ictal.outputs.folder import OutputFolder
from ictal.reports.page import Block, Paragraph, Picture, Table, drawable, render_page, save_figure

CLASS_HEADER = ("class", "clips", "sensitivity", "specificity", "precision", "F1")


def write_segment_report(result: SegmentEvaluation, folder: PathLike) -> None:
    """Write `summary.json`, `held_out.tsv`, `confusion_matrix.png` and `report.html`."""
    with report_folder(folder).replacing() as staging:
        _write_files(result, staging)


def report_folder(folder: PathLike) -> OutputFolder:
    """Return the folder for the report, or raise if a file in it would be lost."""
    return OutputFolder(
        folder, "segments evaluate", ("summary.json", "held_out.tsv", "confusion_matrix.png", "report.html")
    )


def _write_files(result: SegmentEvaluation, out: Path) -> None:
    write_text(out / "held_out.tsv", result.to_text())
    write_text(out / "summary.json", json.dumps(result.summary(), indent=2) + "\n")
    figure = plot_confusion(result.confusion, result.class_names)
    save_figure(figure, out / "confusion_matrix.png")
    blocks: list[Block] = [
        Paragraph(headline(result)),
        *(Paragraph(f"Left out: {problem}", is_notice=True) for problem in result.problems),
        Table(CLASS_HEADER, class_rows(result)),
        Picture(figure, "Held-out clips. Shading is the share of the true class."),
    ]
    write_text(out / "report.html", render_page(f"Clips classified by {result.recipe.name}", blocks))


def headline(result: SegmentEvaluation) -> str:
    """Say what the accuracy is, and how it was measured."""
    summary = result.summary()
    grouping = "no clips kept together"
    if summary["n_groups"] < summary["n_clips"]:
        grouping = f"{summary['n_groups']} groups kept whole"
    return (
        f"Held-out accuracy {100 * result.accuracy:.1f} % "
        f"(balanced {100 * summary['balanced_accuracy']:.1f} %) "
        f"on {summary['n_clips']} clips; {summary['n_folds']} folds, {grouping}."
    )


def class_rows(result: SegmentEvaluation) -> list[list[str]]:
    """Return each class's figures as text, under `CLASS_HEADER`."""
    rows = []
    for figures in result.summary()["classes"]:
        shares = [figures[column.lower()] for column in CLASS_HEADER[2:]]
        percents = ["n/a" if share is None else f"{100 * share:.1f} %" for share in shares]
        rows.append([figures["name"], str(figures["n_clips"]), *percents])
    return rows


def plot_confusion(confusion: NDArray[np.intp], class_names: Sequence[str]) -> Figure:
    """Draw counts of clips, with a row per true class and a column per predicted class."""
    labels = [name if len(name) <= 24 else f"{name[:12]}…{name[-11:]}" for name in map(drawable, class_names)]
    longest = max(map(len, labels))
    side = min(2.2 + 0.5 * len(labels), 14) + 0.07 * longest
    figure = Figure(figsize=(side, side), layout="constrained", dpi=110)
    axes = figure.subplots()
    shares = confusion / np.maximum(1, confusion.sum(axis=1, keepdims=True))
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for true, called in np.argwhere(confusion):
        colour = "white" if shares[true, called] > 0.55 else "black"
        axes.text(called, true, str(confusion[true, called]), ha="center", va="center", color=colour)
    rotation, align = (45, "right") if longest > 5 else (0, "center")
    axes.set_xticks(range(len(labels)), labels, rotation=rotation, ha=align, parse_math=False)
    axes.set_yticks(range(len(labels)), labels, parse_math=False)
    accuracy = confusion.trace() / confusion.sum()
    axes.set(xlabel="Predicted class", ylabel="True class", title=f"Accuracy {100 * accuracy:.1f} %")
    return figure
