"""The figures that head a recording's report and make its row in the index."""

from typing import TYPE_CHECKING

from ictal.events.clock import format_length

if TYPE_CHECKING:
    from ictal.detection.result import Detection

SUMMARY_COLUMNS = (
    "Length",
    "Detected seizures",
    "Time in seizures",
    "Burden",
    "Top confidence",
    "Not judged",
)
UNREVIEWED = (
    "These are a detector's findings, before any review. Burden is the share of the judged time that lies in "
    "them. Time not judged, such as gaps and flat signal, may hold seizures."
)


def burden(detection: Detection) -> float | None:
    """Return the fraction of the judged time that lies in events, or None if nothing was judged."""
    judged_s = len(detection.scores) - detection.not_judged_s
    return min(1, sum(event.duration_s for event in detection.events) / judged_s) if judged_s > 0 else None


def top_confidence(detection: Detection) -> float:
    """Return the confidence of the most confident event, or 0 if there is none."""
    return max((event.confidence or 0 for event in detection.events), default=0)


def summarise(detection: Detection) -> tuple[str, ...]:
    """Return the cells under `SUMMARY_COLUMNS`."""
    share = burden(detection)
    return (
        format_length(detection.duration_s),
        "n/a" if share is None else str(len(detection.events)),
        "n/a" if share is None else format_length(sum(event.duration_s for event in detection.events)),
        "n/a" if share is None else f"{100 * share:.3g} %",
        f"{top_confidence(detection):.2f}" if detection.events else "",
        format_length(detection.not_judged_s),
    )
