"""Scores as a table for people to read, on a terminal or on a page."""

from collections.abc import Collection, Mapping

from ictal.scoring.summary import Scores

COLUMNS = {
    "hours": ("Hours", "{:.2f}"),
    "hours_not_judged": ("Not judged", "{:.2f}"),
    "seizures": ("Seizures", "{}"),
    "hits": ("Found", "{}"),
    "false_alarms": ("False alarms", "{}"),
    "event_sensitivity": ("Sensitivity", "{:.3f}"),
    "event_precision": ("Precision", "{:.3f}"),
    "event_f1": ("F1", "{:.3f}"),
    "false_alarms_per_day": ("False/day", "{:.1f}"),
    "median_delay_s": ("Delay (s)", "{:.1f}"),
    "window_sensitivity": ("Window sens.", "{:.3f}"),
    "window_specificity": ("Window spec.", "{:.4f}"),
    "auroc": ("AUROC", "{:.3f}"),
}
"""Each figure's heading and format."""


def show_figure(name: str, value: float | None) -> str:
    """Return a figure in its own format."""
    return "n/a" if value is None else COLUMNS[name][1].format(value)


def score_table(
    scores: Scores, names: Collection[str] = COLUMNS, *, unadapted: Scores | None = None
) -> tuple[list[str], list[list[str]]]:
    """Return a header, a row for each subject, and for several subjects their total and mean.

    With `unadapted`, each row comes after that model's.
    """
    if unadapted:
        (header, before), (_, after) = score_table(unadapted, names), score_table(scores, names)
        return [header[0], "Model", *header[1:]], [
            [title, model, *figures]
            for pair in zip(before, after, strict=True)
            for model, (title, *figures) in zip(("unadapted", "adapted"), pair, strict=True)
        ]

    def row(title: str, figures: Mapping[str, float | None]) -> list[str]:
        return [title, *(show_figure(name, figures[name]) if name in figures else "" for name in names)]

    rows = [row(subject["subject"], subject) for subject in scores.subjects]
    if len(rows) > 1:
        rows += [row("Total", scores.total), row("Mean", scores.mean)]
    return ["Subject", *(COLUMNS[name][0] for name in names)], rows
