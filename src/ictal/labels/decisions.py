"""What a reviewer decided about a recording, and the labels that follow from it.

`<stem>_review.jsonl` only ever grows, by one JSON object a line. A line holds an event's whole state and
names its recording, so it means the same after another `detect` has replaced the events, and a line cut short
by a crash costs no other. docs/review.md describes the fields.
"""

import json
import os
import secrets
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from ictal.errors import IctalWarning, LabelError
from ictal.events.event import Event, Kind, of_kind, union
from ictal.labels.szcore import read_event_file
from ictal.outputs.receipts import events_path, find_receipts, output_path

type Channels = tuple[str, ...]
"""Those that `detect` was told to judge; empty if it chose them."""

FORMAT = 1
SUFFIX = "_review.jsonl"
KINDS: dict[str, Kind] = {"accepted": "seizure", "rejected": "rejected", "undecided": "ignore"}
"""What each status means to training."""

# Another model rarely finds the same edges. A detection that reaches further than one page beyond what was
# judged holds EEG that the reviewer may never have seen.
_UNSEEN_S = 10.0


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    """A detected or added event, as the review now has it.

    `event` has the reviewer's edges and label, and `detected` the detector's: None for an added event.
    """

    id: str
    status: str
    event: Event
    detected: Event | None
    reviewer: str = ""
    time: str = ""

    def __post_init__(self) -> None:
        if self.status not in KINDS:
            raise ValueError(f"status must be one of {', '.join(KINDS)}, got {self.status!r}.")


@dataclass(frozen=True, slots=True, kw_only=True)
class Review:
    """The state that a review file adds up to. The default is that of a recording nobody has looked at."""

    decided: tuple[Finding, ...] = ()
    is_marked_reviewed: bool = False
    last_entry: str | None = None
    """The entry that an undo would take back."""
    recording: Path | None = None
    fingerprint: str | None = None

    @property
    def is_labelled(self) -> bool:
        """Whether a person has vouched for anything here, so that the rest may count as background."""
        return self.is_marked_reviewed or any(finding.status != "undecided" for finding in self.decided)

    def findings(self, detected: Iterable[Event]) -> list[Finding]:
        """Return the decisions, and as undecided each present detection that they do not answer."""
        answered = [finding for finding in self.decided if finding.status != "undecided"]
        judged = [span for finding in answered for span in (finding.event, finding.detected) if span]
        known = {finding.id for finding in self.decided}
        findings = list(self.decided)
        for event in detected:
            name = f"{event.onset_s:.2f}-{event.end_s:.2f}"
            unseen_s = sum(part.duration_s for part in _without([event], judged))
            if name not in known and unseen_s > min(_UNSEEN_S, event.duration_s / 2):
                findings.append(Finding(id=name, status="undecided", event=event, detected=event))
        return sorted(findings, key=lambda finding: finding.event.onset_s)

    def labels(self, detected: Iterable[Event]) -> tuple[Event, ...]:
        """Return disjoint labels. Where findings overlap, accepted beats rejected, which beats undecided."""
        events = [replace(finding.event, kind=KINDS[finding.status]) for finding in self.findings(detected)]
        labels: list[Event] = []
        for kind in KINDS.values():
            labels += _without(union(of_kind(events, kind)), labels)
        return tuple(sorted(labels, key=lambda event: event.onset_s))


def _without(events: Iterable[Event], holes: Sequence[Event]) -> list[Event]:
    parts = []
    for event in events:
        onset_s = event.onset_s
        inside = [hole for hole in holes if hole.onset_s < event.end_s and hole.end_s > event.onset_s]
        for hole in sorted(inside, key=lambda hole: hole.onset_s):
            if hole.onset_s > onset_s:
                parts.append(replace(event, onset_s=onset_s, duration_s=hole.onset_s - onset_s))
            onset_s = max(onset_s, hole.end_s)
        if not inside:
            parts.append(event)
        elif onset_s < event.end_s:
            parts.append(replace(event, onset_s=onset_s, duration_s=event.end_s - onset_s))
    return parts


def review_path(stem: Path) -> Path:
    """Return where the decisions lie for the outputs that start with `stem`."""
    return output_path(stem, SUFFIX)


@dataclass(frozen=True, slots=True, kw_only=True)
class ReviewWriter:
    """Adds a reviewer's decisions to a recording's file. Each is on the disk when the call returns."""

    path: Path
    recording: Path
    fingerprint: str
    reviewer: str

    def decide(self, finding: Finding) -> None:
        """Record an event's new state."""
        event, detected = finding.event, finding.detected
        self._append(
            action="decide",
            event=finding.id,
            status=finding.status,
            onset_s=event.onset_s,
            duration_s=event.duration_s,
            label=event.label,
            detected=detected
            and {
                name: getattr(detected, name) for name in ("onset_s", "duration_s", "confidence", "channels")
            },
        )

    def mark(self, *, reviewed: bool) -> None:
        """Record whether the recording as a whole has been reviewed."""
        self._append(action="mark", reviewed=reviewed)

    def undo(self) -> None:
        """Take back the latest entry that still stands, if there is one."""
        if entry := read_review(self.path).last_entry:
            self._append(action="undo", undoes=entry)

    def _append(self, **fields: object) -> None:
        entry = {
            "format": FORMAT,
            "entry": secrets.token_hex(6),
            "time": datetime.now().astimezone().isoformat(timespec="seconds"),
            "reviewer": self.reviewer,
            **fields,
            "recording": self._ways_to_recording(),
            "fingerprint": self.fingerprint,
        }
        with self.path.open("a+b") as file:
            # After a line that a crash cut short, start a new one.
            file.seek(max(file.tell() - 1, 0))
            lead = b"" if file.read(1) in (b"", b"\n") else b"\n"
            file.write(lead + json.dumps(entry).encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())

    def _ways_to_recording(self) -> list[str]:
        """The relative path survives moving the study whole, the absolute one moving the outputs alone."""
        recording, folder = self.recording.absolute(), self.path.parent.resolve()
        relative = [os.path.relpath(recording, folder)] if recording.drive == folder.drive else []
        return [Path(way).as_posix() for way in (*relative, str(recording))]


def read_review(path: Path) -> Review:
    """Read a review file. One that does not exist is an empty review."""
    standing: dict[str, Finding | bool] = {}
    ways: list[Path] = []
    fingerprint = None
    for number, line in enumerate(_read_lines(path), start=1):
        try:
            entry = json.loads(line)
        except ValueError:
            if line.strip():
                warnings.warn(
                    f"{path}: line {number} is incomplete and is left out.", IctalWarning, stacklevel=2
                )
            continue
        try:
            if entry["format"] > FORMAT:
                raise ValueError("it was written by a newer ictal")
            if entry["action"] == "undo":
                standing.pop(entry["undoes"], None)
            else:
                standing[entry["entry"]] = entry["reviewed"] if entry["action"] == "mark" else _finding(entry)
            ways, fingerprint = [path.parent / way for way in entry["recording"]], entry["fingerprint"]
        except (KeyError, TypeError, ValueError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
            raise LabelError(
                f"{path}: line {number} can't be read: {cause}. Upgrade ictal, or restore the file."
            ) from None
    latest = {state.id: state for state in standing.values() if isinstance(state, Finding)}
    marks = [state for state in standing.values() if not isinstance(state, Finding)]
    return Review(
        decided=tuple(latest.values()),
        is_marked_reviewed=bool(marks and marks[-1]),
        last_entry=next(reversed(standing), None),
        recording=next((way.resolve() for way in ways if way.exists()), None),
        fingerprint=fingerprint,
    )


def _read_lines(path: Path) -> list[bytes]:
    try:
        return path.read_bytes().splitlines()
    except OSError as error:
        if isinstance(error, FileNotFoundError) and not path.is_symlink():
            return []
        raise _unreadable(error) from error


def _unreadable(error: OSError) -> LabelError:
    return LabelError(f"{error.filename} can't be read: {error.strerror}. It may hold decisions.")


def _find_reviews(folder: Path) -> list[Path]:
    """Unlike a glob, this does not pass over a folder that can't be listed."""

    def fail(error: OSError) -> None:
        raise _unreadable(error) from error

    found = (parent / name for parent, _, names in folder.walk(on_error=fail) for name in names)
    return sorted(path for path in found if path.match(f"[!.]*{SUFFIX}"))


def _finding(entry: dict[str, Any]) -> Finding:
    found = entry["detected"]
    detected = found and Event(
        onset_s=found["onset_s"],
        duration_s=found["duration_s"],
        confidence=found["confidence"],
        channels=tuple(found["channels"]),
    )
    edits = {name: entry[name] for name in ("onset_s", "duration_s", "label")}
    return Finding(
        id=entry["event"],
        status=entry["status"],
        event=replace(detected, **edits) if detected else Event(**edits),
        detected=detected,
        reviewer=entry["reviewer"],
        time=entry["time"],
    )


def reviewed_labels(folder: Path) -> dict[tuple[Path, Channels], tuple[Event, ...]]:
    """Return the labels of each reviewed recording in an output folder, by its absolute path and channels.

    Accepted and added events are seizures, rejected ones `rejected`, undecided ones `ignore`. A recording
    in which nothing was accepted or rejected is left out as unlabelled, unless it was marked as reviewed.
    """
    receipts = {review_path(receipt.stem): receipt for receipt in find_receipts(folder)}
    labels: dict[tuple[Path, Channels], tuple[Event, ...]] = {}
    for path in _find_reviews(folder):
        review, receipt = read_review(path), receipts.get(path)
        if not review.is_labelled:
            continue
        if receipt and receipt.settings.get("several_subjects"):
            raise LabelError(
                f"{path} covers several animals, so it can't label any one. Enter each one's seizures in the "
                "sheet, or detect and review one animal at a time with --channels."
            )
        copies = [review.recording] if review.recording else []
        # A later `detect` may have found the same signal elsewhere, or another signal of the same name.
        if receipt and receipt.settings.get("fingerprint") == review.fingerprint:
            copies.append(receipt.recording)
        if not copies:
            raise LabelError(
                f"{path}: its recording has moved. Run `ictal detect` on it into the same folder."
            )
        detections = events_path(path.with_name(path.name.removesuffix(SUFFIX)))
        detected = read_event_file(detections).events if detections.exists() else ()
        events = review.labels(detected)
        channels = tuple(receipt.settings.get("channels", ())) if receipt else ()
        for copy in copies:
            if labels.setdefault((copy, channels), events) != events:
                raise LabelError(
                    f"{path} differs from another review of {copy} in {folder}. Name a sub-folder that holds "
                    "one, or for several animals in a file, enter each one's seizures in the sheet."
                )
    return labels
