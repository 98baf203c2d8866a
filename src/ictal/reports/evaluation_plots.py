"""The pictures of a cross-validation."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import NDArray

from ictal.evaluation.result import Evaluation
from ictal.events.clock import HOUR_S
from ictal.events.event import covered_seconds, of_kind
from ictal.events.spans import Span
from ictal.reports.page import drawable
from ictal.scoring.burden import not_judged
from ictal.scoring.summary import Comparison, Match, by_subject, pooled_roc

_FOUND, _SCORE, _FAINT = "#d55e00", "#0b5394", "#9db7d5"
# Each kind of bar on a timeline: its name in the key, its colour, and its bottom and height.
_BARS = {
    "found": ("Found", "#009e73", (1.26, 0.1)),
    "missed": ("Missed", "#1b1f24", (1.26, 0.1)),
    "true alarm": ("True alarm", "#56b4e9", (1.1, 0.1)),
    "false alarm": ("False alarm", _FOUND, (1.1, 0.1)),
    "not judged": ("Not judged", "#d9d9d9", (0, 1.4)),
    "ignored": ("Ignored or not tested", "#f5ecd0", (0, 1.4)),
}
_N_POINTS = 1000


def plot_roc(evaluation: Evaluation) -> Figure:
    """Draw each subject's ROC curve over held-out seconds, and their mean."""
    figure, axes = _canvas("Background seconds flagged (1 − specificity)", "Seizure seconds flagged")
    rates = np.linspace(0, 1, _N_POINTS + 1)
    curves = [
        np.interp(rates, curve.false_positive_rate, curve.sensitivity)
        for own in by_subject(evaluation.comparisons).values()
        if (curve := pooled_roc(own))
    ]
    axes.plot([0, 1], [0, 1], ":", color="gray", label="Chance")
    for index, sensitivity in enumerate(curves):
        axes.plot(rates, sensitivity, color=_FAINT, linewidth=0.8, label="_" if index else "Each subject")
    if curves:
        label = f"Mean, AUROC {evaluation.mean['auroc']:.3f}"
        axes.plot(rates, np.mean(curves, axis=0), color=_SCORE, linewidth=2, label=label)
    else:
        axes.set_title("No subject has both seizure and background seconds")
    axes.set_xlim(-0.01, 1)
    axes.legend(loc="lower right")
    return figure


def plot_sensitivity(evaluation: Evaluation) -> Figure:
    """Draw the share of seizures found against false alarms a day, as the threshold varies."""
    figure, axes = _canvas("False alarms a day", "Seizures found")
    points = [(point["false_alarms_per_day"], point["event_sensitivity"]) for point in evaluation.curve]
    swept = np.array(points, dtype=float)
    axes.plot(*swept.T, ".-", color=_SCORE, markersize=4, label="One threshold for all, varied")
    chosen = np.array([evaluation.mean["false_alarms_per_day"], evaluation.mean["event_sensitivity"]], float)
    axes.plot(*chosen, "o", color=_FOUND, markersize=9, label="Thresholds chosen in training")
    axes.set_xscale("symlog", linthresh=1, linscale=0.5)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_xlim(-0.1, 1.5 * np.nanmax([10, chosen[0], *swept[:, 0]]))
    axes.legend(loc="best")
    return figure


def plot_timeline(subject: str, comparisons: Sequence[Comparison], matches: Sequence[Match]) -> Figure:
    """Draw one subject's recordings end to end: held-out scores, and each seizure and alarm as it counted."""
    figure = Figure(figsize=(10, 2.7), dpi=110, layout="constrained")
    axes = figure.subplots()
    offsets_s = np.cumsum([0, *(one.duration_s for one in comparisons)])
    unit, unit_s = ("Hours", HOUR_S) if offsets_s[-1] > 2 * HOUR_S else ("Minutes", 60)
    bars: dict[str, list[Span]] = defaultdict(list)
    peaks = np.full(_N_POINTS, np.nan)
    n_points = min(_N_POINTS, max(1, int(offsets_s[-1] // 2)))
    for one, offset_s in zip(comparisons, offsets_s, strict=False):
        scores: NDArray[np.floating] = np.empty(0) if one.scores is None else one.scores
        ignored = of_kind(one.reference, "ignore")
        # The highest score in each pixel, so that a short seizure in a long week still shows.
        points = ((offset_s + np.arange(len(scores))) * (n_points / offsets_s[-1])).astype(int)
        scored = np.where(covered_seconds(ignored, len(scores)), np.nan, scores)
        np.fmax.at(peaks, np.minimum(points, n_points - 1), scored)
        for name, events in (("not judged", not_judged(scores)), ("ignored", ignored)):
            bars[name] += [((offset_s + span.onset_s) / unit_s, span.duration_s / unit_s) for span in events]
    offset_of = dict(zip((one.name for one in comparisons), offsets_s, strict=False))
    for match in matches:
        bars[match.outcome].append(
            ((offset_of[match.file] + match.onset_s) / unit_s, match.duration_s / unit_s)
        )
    key = []
    for name, (label, colour, heights) in _BARS.items():
        is_event = heights[0] > 0
        axes.broken_barh(bars[name], heights, color=colour, linewidth=1.5 * is_event, label=name)
        key.append(Patch(color=colour, label=label + f" ({len(bars[name])})" * is_event))
    end = offsets_s[-1] / unit_s
    if len(comparisons) <= 100:
        axes.vlines(offsets_s[1:-1] / unit_s, 0, 1, color="#bbbbbb", linewidth=0.5)
    axes.plot((np.arange(n_points) + 0.5) * end / n_points, peaks[:n_points], color=_SCORE, linewidth=0.8)
    axes.set(xlim=(0, end), ylim=(-0.02, 1.4))
    axes.set_yticks([0, 0.5, 1, 1.15, 1.31], ["0", "Score 0.5", "1", "Alarms", "Seizures"], size=9)
    axes.set_xlabel(f"{unit} of recording, files end to end")
    axes.set_title(drawable(subject)[:80], loc="left", parse_math=False)
    figure.legend(handles=key, loc="outside lower center", ncols=len(key), frameon=False, fontsize=9)
    return figure


def _canvas(x_label: str, y_label: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(5.6, 4.4), dpi=110, layout="constrained")
    axes = figure.subplots()
    axes.set(xlabel=x_label, ylabel=y_label, ylim=(-0.02, 1.03))
    axes.grid(alpha=0.25)
    return figure, axes
