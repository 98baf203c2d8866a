"""One recording under review: what the page is told about it, and what a reviewer may do to it."""

import base64
import secrets
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ictal.detection.exports import export_events
from ictal.detection.results import load_detection
from ictal.errors import IctalWarning, LabelError, OptionError, RecordingError
from ictal.events.clock import seconds_of_day
from ictal.events.event import Event
from ictal.labels.decisions import KINDS, Finding, Review, ReviewWriter, read_review, review_path
from ictal.outputs.receipts import Receipt, output_path
from ictal.recordings.reading import read
from ictal.reports.montages import COLOURS, display_montages
from ictal.reports.traces import (
    SPACINGS_UV,
    Filters,
    peak_scores,
    prepare_traces,
    suggest_spacing,
    unrecorded,
)
from ictal.scoring.burden import not_judged

Json = dict[str, Any]

MAX_LABEL_LENGTH = 200
_OVERVIEW_COLUMNS = 2000


def describe_progress(review: Review, findings: list[Finding]) -> Json:
    """Return how far a recording's review has come."""
    counts = {status: sum(finding.status == status for finding in findings) for status in KINDS}
    return {"counts": counts, "reviewed": review.is_marked_reviewed}


class Session:
    """An open recording. Decisions are read from the disk each time, so that windows and servers agree."""

    def __init__(self, receipt: Receipt, reviewer: str) -> None:
        if not receipt.recording.exists():
            raise RecordingError(
                f"{receipt.recording} is gone. Put it back, or run `ictal detect` on it into this folder."
            )
        self._stem = receipt.stem
        self._recording = read(receipt.recording, unit=receipt.unit)
        self._detection = load_detection(receipt)
        self._montages = display_montages(self._recording, self._detection.channels)
        self._writer = ReviewWriter(
            path=review_path(receipt.stem),
            recording=receipt.recording,
            fingerprint=self._recording.fingerprint(),
            reviewer=reviewer,
        )
        review = read_review(self._writer.path)
        if review.fingerprint in (None, self._writer.fingerprint):
            return
        # The same path with another fingerprint is usually a file that was still being recorded.
        if review.recording != receipt.recording.resolve():
            raise LabelError(
                f"{self._writer.path} holds decisions on another recording than {receipt.recording}. "
                "Run `ictal detect` on each into a folder of its own."
            )
        message = (
            f"{receipt.recording} has changed since it was reviewed. Check that the decisions still fit."
        )
        warnings.warn(message, IctalWarning, stacklevel=2)

    def extract_features(self) -> Json:
        """Return all that the page needs to open the recording."""
        peaks, step_s = peak_scores(self._detection.scores, _OVERVIEW_COLUMNS)
        start_time = self._recording.start_time
        return {
            "duration_s": self._recording.duration_s,
            "clock_s": None if start_time is None else seconds_of_day(start_time),
            "montages": list(self._montages),
            "spacings_uv": SPACINGS_UV,
            "threshold": float(self._detection.threshold),
            "probability": {
                "peaks": np.nan_to_num(peaks).tolist(),
                "step_s": step_s,
                "not_judged": [(span.onset_s, span.end_s) for span in not_judged(self._detection.scores)],
            },
            "reviewer": self._writer.reviewer,
            "review": self._describe_review(),
        }

    def page(self, start_s: float, stop_s: float, montage: str, filters: Filters, n_columns: int) -> Json:
        """Return a page of traces, their values as little-endian float32 in base 64."""
        if montage not in self._montages:
            raise OptionError(f"There is no montage {montage!r}. Choose from {', '.join(self._montages)}.")
        traces = prepare_traces(self._recording, self._montages[montage], start_s, stop_s, filters, n_columns)
        return {
            "start_s": start_s,
            "stop_s": stop_s,
            "spacing_uv": suggest_spacing(traces),
            "gaps": unrecorded(self._recording, start_s, stop_s),
            "traces": [
                {
                    "name": trace.line.name,
                    "row": trace.line.row,
                    "colour": COLOURS[trace.line.group],
                    "first_s": trace.first_s,
                    "step_s": trace.step_s,
                    "own_spacing_uv": trace.own_spacing_uv,
                    "values": base64.b64encode(trace.values_uv.astype("<f4").tobytes()).decode(),
                }
                for trace in traces
            ],
        }

    def add(self, onset_s: float, end_s: float) -> Json:
        """Add a seizure that the detector missed."""
        event = self._moved(Event(onset_s=0, duration_s=1), onset_s, end_s)
        finding = Finding(id=f"added-{secrets.token_hex(4)}", status="accepted", event=event, detected=None)
        self._writer.decide(finding)
        return self._describe_review(finding.id)

    def change(
        self,
        finding_id: str,
        *,
        status: str | None,
        label: str | None,
        onset_s: float | None,
        end_s: float | None,
    ) -> Json:
        """Change those of an event's properties that are given."""
        before = self._findings().get(finding_id)
        if before is None:
            raise OptionError("This event is no longer in the list. Reload the page.")
        if status not in (None, *KINDS):
            raise OptionError(f"There is no status {status!r}. Choose from {', '.join(KINDS)}.")
        event = before.event
        if (onset_s, end_s) != (None, None):
            edges_s = event.onset_s if onset_s is None else onset_s, event.end_s if end_s is None else end_s
            event = self._moved(event, *edges_s)
        if label is not None:
            if len(label) > MAX_LABEL_LENGTH:
                raise OptionError(f"A type or grade may have at most {MAX_LABEL_LENGTH} characters.")
            event = replace(event, label=label.strip())
        if (after := replace(before, status=status or before.status, event=event)) != before:
            self._writer.decide(after)
        return self._describe_review(finding_id)

    def mark(self, *, reviewed: bool) -> Json:
        """Say whether the whole recording has been reviewed."""
        self._writer.mark(reviewed=reviewed)
        return self._describe_review()

    def undo(self) -> Json:
        """Take back the latest decision."""
        before = self._findings()
        self._writer.undo()
        changed = (name for name, finding in self._findings().items() if before.get(name) != finding)
        return self._describe_review(next(changed, None))

    def export(self, kind: str) -> Path:
        """Write the accepted and the undecided events, under a name that `detect` never writes."""
        events = [
            replace(finding.event, kind=KINDS[finding.status])
            for finding in self._findings().values()
            if finding.status != "rejected"
        ]
        recording = self._recording
        return export_events(
            kind,
            events,
            stem=output_path(self._stem, "_reviewed"),
            start=recording.start or recording.start_time,
            duration_s=recording.duration_s,
            spans=recording.spans,
        )

    def _moved(self, event: Event, onset_s: float, end_s: float) -> Event:
        onset_s, end_s = round(max(onset_s, 0), 2), min(round(end_s, 2), self._recording.duration_s)
        if not end_s - onset_s > 0.005:
            raise OptionError("An event must end after it starts, and lie within the recording.")
        return replace(event, onset_s=onset_s, duration_s=round(end_s - onset_s, 6))

    def _findings(self) -> dict[str, Finding]:
        findings = read_review(self._writer.path).findings(self._detection.events)
        return {finding.id: finding for finding in findings}

    def _describe_review(self, changed: str | None = None) -> Json:
        review = read_review(self._writer.path)
        findings = review.findings(self._detection.events)
        findings.sort(key=lambda finding: -(finding.event.confidence or 0))
        return {
            **describe_progress(review, findings),
            "can_undo": review.last_entry is not None,
            "changed": changed,
            "findings": [
                {
                    "id": finding.id,
                    "status": finding.status,
                    "onset_s": finding.event.onset_s,
                    "end_s": finding.event.end_s,
                    "label": finding.event.label,
                    "confidence": finding.event.confidence,
                    "channels": finding.event.channels,
                    "is_added": finding.detected is None,
                    "reviewer": finding.reviewer,
                    "time": finding.time,
                }
                for finding in findings
            ],
        }
