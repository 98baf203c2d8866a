"""The index of a results folder, and the figures that it shares with each recording's report."""

import os
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from ictal.detection.results import Result, Results
from ictal.events.clock import format_length
from ictal.outputs.receipts import REPORT_SUFFIX, output_path
from ictal.reports.page import Link, Paragraph, Table, render_page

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


def summarise(result: Result) -> Sequence[str]:
    """Return the cells under `SUMMARY_COLUMNS`."""
    seizure_s = sum(event.duration_s for event in result.events)
    found = ["n/a"] * 3
    if result.judged_s:
        found = [str(len(result.events)), format_length(seizure_s), f"{100 * _burden(result):.3g} %"]
    confidence = f"{result.top_confidence:.2f}" if result.events else ""
    unjudged_s = sum(span.duration_s for span in result.unjudged)
    return format_length(result.duration_s), *found, confidence, format_length(unjudged_s)


def _burden(result: Result) -> float:
    return min(1, sum(event.duration_s for event in result.events) / max(result.judged_s, 1))


def render_index(found: Results, folder: Path) -> str:
    """Return the page that ranks all that `detect` has left in `folder`."""
    rows = []
    for result in sorted(found.results, key=lambda one: (-round(one.top_confidence, 2), -_burden(one))):
        name, report = result.stem.relative_to(folder).as_posix(), output_path(result.stem, REPORT_SUFFIX)
        link = Link(name, quote(os.fsencode(report.relative_to(folder).as_posix())))
        rows.append((link if report.exists() else name, *summarise(result)))
    notices = [f"{result.name} is not judged: {result.error}" for result in found.failed]
    notices += (note for result in found.results for note in result.notes)
    blocks = [
        *(Paragraph(notice, is_notice=True) for notice in notices),
        Paragraph(f"Recordings are ranked by their most confident event, then by burden. {UNREVIEWED}"),
    ]
    return render_page("Seizure detection", [*blocks, Table(("Recording", *SUMMARY_COLUMNS), rows)])
