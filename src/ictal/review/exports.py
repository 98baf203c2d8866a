"""A review's results for other programs: one recording's events, or the whole study's."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ictal.detection.exports import export_events, export_name
from ictal.errors import LabelError, RecordingError
from ictal.events.clock import format_moment
from ictal.labels.review_folder import is_rack
from ictal.labels.tables import format_table
from ictal.outputs.folder import OutputFolder, file_name
from ictal.outputs.receipts import output_path
from ictal.review.stay import Item, OpenStay, StayFile

TABLE = "reviewed.csv"

_COLUMNS = (
    "subject",
    "file",
    "onset_s",
    "duration_s",
    "start",
    "status",
    "type",
    "reviewer",
    "opinions",
    "confidence",
    "channels",
)


def export_recording(file: StayFile, kind: str) -> Path:
    """Write the accepted events as seizures, and all but the rejected ones as undecided."""
    if file.problem:
        raise RecordingError(file.problem)
    events = [
        replace(finding.event, kind="seizure" if finding.status == "accepted" else "ignore")
        for finding in file.review.findings(file.result.events)
        if finding.status != "rejected"
    ]
    start = file.recording.start or file.recording.start_time
    return export_events(
        kind,
        events,
        stem=_export_stem(file),
        start=start,
        duration_s=file.result.duration_s,
        spans=file.recording.spans,
    )


def export_study(folder: Path, stays: Iterable[OpenStay], kind: str) -> Path:
    """Export each recording that has events, and return the path of a table with a row for every event."""
    rows: list[list[str]] = []
    for stay in stays:
        for file in stay.files:
            if file.review_error:
                raise LabelError(file.review_error)
            stem = _export_stem(file)
            # An earlier export must not keep events that are no longer there.
            is_due = (
                file.result.events or file.review.entries or (stem.parent / export_name(kind, stem)).exists()
            )
            if is_due and not file.problem:
                export_recording(file, kind)
        rows += (_row(stay, item) for item in stay.verdicts())
    rows.sort(key=lambda row: row[0])
    # Without the byte-order mark, Excel reads accented letters in the local code page.
    content = format_table(_COLUMNS, rows, delimiter=",").encode("utf-8-sig", errors="replace")
    return OutputFolder(folder, "review").write(TABLE, content)


def _export_stem(file: StayFile) -> Path:
    """`detect` never writes under this name."""
    result = file.result
    animal = f"_{file_name(result.channels[0])}" if is_rack(result) and result.channels else ""
    return output_path(result.stem, f"{animal}_reviewed")


def _row(stay: OpenStay, item: Item) -> list[str]:
    result, finding, event = stay.results[item.parts[0][0]], item.first, item.event
    opinions = [f"{one.reviewer}: {one.status}" for one in finding.opinions]
    opinions += (f"{reviewer}: not marked" for reviewer in finding.missed_by)
    return [
        "" if result.doubt else stay.subject,
        result.name,
        f"{event.onset_s:.3f}",
        f"{event.duration_s:.3f}",
        format_moment(result.start, event.onset_s),
        finding.status,
        event.label,
        finding.reviewer,
        "; ".join(opinions),
        "" if event.confidence is None else f"{event.confidence:.2f}",
        " ".join(event.channels),
    ]
