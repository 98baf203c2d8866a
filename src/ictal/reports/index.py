"""The index of a results folder, and the figures that it shares with each recording's report."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from urllib.parse import quote

from ictal.detection.results import Result, Results
from ictal.events.clock import format_length
from ictal.outputs.receipts import REPORT_SUFFIX, output_path
from ictal.reports.page import Block, Heading, Link, Notices, Paragraph, Table, render_page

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
_MOSTLY = 0.75
_MAX_NAMED = 100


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


def describe_failures(failed: Iterable[Result]) -> list[str]:
    """Return a line for each recording that has no result, with the cause."""
    return [result.name + describe_cause(result.recording, result.error) for result in failed]


def describe_cause(path: Path, error: str) -> str:
    """Return a file's error as the rest of a sentence that starts with the file's name."""
    # A message opens with the file's whole path, which says more about this computer than a page should.
    folder, found, cause = error.partition(path.name)
    return cause if found and (not folder or folder.endswith(("/", os.sep))) else f": {error}"


def find_cautions(result: Result, *, least_judged: float = _MOSTLY) -> list[str]:
    """Return a result's notes, and what was not judged if that is much of its time or of its channels."""
    is_thin = result.judged_s <= least_judged * result.duration_s
    is_thin |= len(result.lost_channels) > (1 - _MOSTLY) * len(result.channels)
    return [*result.notes, *(f"{phrase}." for phrase in (result.describe_unjudged() if is_thin else ()))]


def describe_cautions(files: Iterable[tuple[str, Iterable[str]]]) -> list[str]:
    """Return a line for each caution, which names the files that have it."""
    cautioned: dict[str, dict[str, None]] = defaultdict(dict)
    for name, cautions in files:
        for caution in cautions:
            cautioned[caution][name] = None
    lines = []
    for caution, names in cautioned.items():
        more = f" and {len(names) - _MAX_NAMED} more" * (len(names) > _MAX_NAMED)
        lines.append(f"{', '.join(islice(names, _MAX_NAMED))}{more}: {caution}")
    return lines


def render_index(found: Results, folder: Path) -> str:
    """Return the page that ranks the subjects of `folder`, and each one's recordings."""
    mixed, own_models = found.describe_mixed_settings(), found.describe_own_models()
    doubts = dict.fromkeys(result.doubt for timeline in found.timelines for result in timeline.records)
    blocks: list[Block] = [
        Notices("Not judged, so seizures are not ruled out", describe_failures(found.failed)),
        Notices("Read with care", describe_cautions((one.name, find_cautions(one)) for one in found.results)),
        *(Paragraph(notice, is_notice=True) for notice in (mixed, *doubts) if notice),
        *[Paragraph(own_models)] * bool(own_models),
        Paragraph(f"Subjects and recordings are ranked by their most confident event. {UNREVIEWED}"),
    ]
    timelines = sorted(found.timelines, key=lambda timeline: min(map(_rank, timeline.records)))
    n_failed = Counter(result.subject for result in found.failed)
    subjects: list[Sequence[object]] = []
    sections: list[Block] = []
    for number, timeline in enumerate(timelines):
        subject, seizures = timeline.subject, [seizure for _, seizure in timeline.seizures()]
        judged_s, confidence = (
            sum(one.judged_s for one in timeline.records),
            -min(map(_rank, timeline.records))[0],
        )
        counts = [len(seizures), sum(seizure.prolonged for seizure in seizures)] if judged_s else ["n/a"] * 2
        subjects.append(
            (
                Link(subject, f"#subject-{number}"),
                len(timeline.records),
                n_failed.pop(subject, 0),
                format_length(judged_s),
                *counts,
                f"{confidence:.2f}" if seizures else "",
            )
        )
        rows = [
            _row(result, folder, is_mixed=bool(mixed or own_models))
            for result in sorted(timeline.records, key=_rank)
        ]
        sections += [
            Heading(subject, f"subject-{number}"),
            Table(("Recording", *SUMMARY_COLUMNS, "Remarks"), rows),
        ]
    subjects += ((subject, 0, n, "0 s", "n/a", "n/a", "") for subject, n in n_failed.items())
    if len(subjects) > 1 or len(found.results) > 1:
        header = ("Subject", "Recordings", "Failed", "Judged", "Seizures", "Over 5 min", "Top confidence")
        blocks += [
            Table(header, subjects),
            Paragraph("A seizure that runs across files is one here, and is listed below in each."),
        ]
    return render_page("Seizure detection", blocks + sections)


def _rank(result: Result) -> tuple[float, float]:
    return -round(result.top_confidence, 2), -_burden(result)


def _row(result: Result, folder: Path, *, is_mixed: bool) -> Sequence[object]:
    name, report = result.stem.relative_to(folder).as_posix(), output_path(result.stem, REPORT_SUFFIX)
    link = Link(name, quote(os.fsencode(report.relative_to(folder).as_posix())))
    remarks = [*result.describe_unjudged(), *(note.rstrip(".") for note in result.notes)]
    remarks += ["a seizure over 5 min"] * any(event.prolonged for event in result.events)
    remarks += ["in the model's training set"] * result.was_trained_on
    remarks += [f"threshold {result.threshold:.3g}"] if is_mixed else []
    return link if report.exists() else name, *summarise(result), "; ".join(remarks)
