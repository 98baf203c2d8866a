"""`<stem>_review.jsonl`: everything that reviewers did to one recording, one JSON object a line.

The file only ever grows. A line holds an event's whole state and the fingerprint of its signal, so it means
the same after another `detect`, and a line cut short by a crash costs no other. docs/formats.md lists the
fields.
"""

import json
import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, get_args

from ictal.errors import IctalWarning, LabelError
from ictal.events.event import Event
from ictal.events.spans import Span
from ictal.outputs.receipts import output_path

FORMAT = 2
SUFFIX = "_review.jsonl"

Status = Literal["accepted", "rejected", "undecided", "unsure", "disputed", "removed"]
"""`removed` is the part of an event in a file that its edges no longer reach. It is never listed."""

WAYS = ("undo", "redo")
"""The actions that only take back another, or put it back."""

# At the top of a drive, these are locked to everyone.
_SYSTEM_FOLDERS = ("lost+found", "System Volume Information", "$RECYCLE.BIN")
_DETECTED_FIELDS = ("onset_s", "duration_s", "confidence", "channels", "side")
_TARGET_FIELDS = {"undo": "undoes", "redo": "redoes", "adopt": "adopts"}


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    """A candidate or an added event, as one reviewer has it, or as all of them together do.

    Attributes
    ----------
    event : Event
        With the reviewer's edges and type.
    detected : Event or None
        The candidate as it was offered. None for an added event.
    is_suggested : bool
        Whether it came from one reviewer's search for similar events, and not from the detector.
    leaves_open : tuple of (float, float)
        The other candidates that the event touched when it was decided. It is no answer to them.
    entries : tuple of str
        The ids of the lines behind it. There are none until somebody changes it.
    opinions : tuple of Finding
        Each reviewer's own, if this one combines them.
    missed_by : tuple of str
        Who reviewed the recording, and marked nothing where another reviewer has this seizure.
    """

    id: str
    status: Status
    event: Event
    detected: Event | None
    reviewer: str = ""
    time: str = ""
    is_suggested: bool = False
    leaves_open: tuple[Span, ...] = ()
    entries: tuple[str, ...] = ()
    opinions: tuple[Finding, ...] = ()
    missed_by: tuple[str, ...] = ()
    is_settled: bool = False

    def __post_init__(self) -> None:
        if self.status not in get_args(Status):
            raise ValueError(f"status must be one of {', '.join(get_args(Status))}, got {self.status!r}.")


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry:
    """One line. An action on several recordings leaves a line with the same `id` in the file of each.

    Attributes
    ----------
    step : int
        Orders the actions in an output folder, whatever the computers' clocks say. Format 1 has none: 0.
    value : Finding, bool or str
        For `decide` and `settle`, the event's new state. For `mark`, whether the recording is reviewed. For
        `undo` and `redo`, another entry's id. For `adopt`, the fingerprint whose decisions are to count.
    channels : tuple of str or None
        The animal's own, in a recording that several share.
    recording_duration_s : float or None
        Tells a recording that has grown since from one that was replaced. Format 1 has none.
    recording : tuple of Path
        Where the recording may be.
    shared_with : frozenset of str
        In format 1, all the reviewers of a file saw and overwrote each other's lines.
    """

    id: str
    step: int
    time: str
    reviewer: str
    action: str
    value: Finding | bool | str
    fingerprint: str
    channels: tuple[str, ...] | None = None
    recording_duration_s: float | None = None
    recording: tuple[Path, ...]
    shared_with: frozenset[str] = frozenset()

    @property
    def order(self) -> tuple[int, str]:
        """A key that sorts the lines of different files from old to new."""
        return self.step, self.time

    def is_seen_by(self, reviewer: str) -> bool:
        """Tell whether this line is part of a reviewer's own review."""
        return reviewer == self.reviewer or reviewer in self.shared_with


def review_path(stem: Path) -> Path:
    """Return where the decisions lie for the outputs that start with `stem`."""
    return output_path(stem, SUFFIX)


def find_review_files(folder: Path) -> list[Path]:
    """Return the review files under a folder. Unlike a glob, this fails at a folder that can't be listed."""

    def fail(error: OSError) -> None:
        raise _unreadable(error) from error

    found = []
    for parent, folders, names in folder.walk(on_error=fail):
        folders[:] = (name for name in folders if not name.startswith(".") and name not in _SYSTEM_FOLDERS)
        found += [parent / name for name in names if name.endswith(SUFFIX) and not name.startswith(".")]
    return sorted(found)


def read_entries(path: Path) -> list[Entry]:
    """Read a review file of any format. One that does not exist is empty; one that can't be read is not."""
    try:
        lines = path.read_bytes().splitlines()
    except OSError as error:
        if isinstance(error, FileNotFoundError) and not path.is_symlink():
            return []
        raise _unreadable(error) from error
    entries = []
    for number, line in enumerate(lines, start=1):
        try:
            fields = json.loads(line)
        except ValueError:
            if line.strip():
                message = f"{path}: line {number} is incomplete and is left out."
                warnings.warn(message, IctalWarning, stacklevel=2)
            continue
        try:
            entries.append(_parse_entry(fields, path.parent))
        except (KeyError, TypeError, ValueError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
            raise LabelError(
                f"{path}: line {number} can't be read: {cause}. Upgrade ictal, or restore the file."
            ) from None
    together = frozenset(entry.reviewer for entry in entries if not entry.step)
    return [entry if entry.step else replace(entry, shared_with=together) for entry in entries]


def append_entry(path: Path, entry: Entry) -> None:
    """Add a line to a review file. It is on the disk when the call returns."""
    # The relative path survives moving the study whole, the absolute one moving the outputs alone.
    folder, recording = path.parent.resolve(), entry.recording[-1]
    relative = [os.path.relpath(recording, folder)] if recording.drive == folder.drive else []
    fields = {
        "format": FORMAT,
        "entry": entry.id,
        "step": entry.step,
        "time": entry.time,
        "reviewer": entry.reviewer,
        "action": entry.action,
        **_format_value(entry),
        "recording": [Path(way).as_posix() for way in (*relative, str(recording))],
        "fingerprint": entry.fingerprint,
        "recording_duration_s": entry.recording_duration_s,
        "own_channels": entry.channels,
    }
    with path.open("a+b") as file:
        # After a line that a crash cut short, start a new one.
        file.seek(max(file.tell() - 1, 0))
        lead = b"" if file.read(1) in (b"", b"\n") else b"\n"
        file.write(lead + json.dumps(fields).encode() + b"\n")
        file.flush()
        os.fsync(file.fileno())


def _unreadable(error: OSError) -> LabelError:
    return LabelError(f"{error.filename} can't be read: {error.strerror}. It may hold decisions.")


def _format_value(entry: Entry) -> dict[str, object]:
    if not isinstance(finding := entry.value, Finding):
        return {_TARGET_FIELDS.get(entry.action, "reviewed"): entry.value}
    return {
        "event": finding.id,
        "status": finding.status,
        "onset_s": finding.event.onset_s,
        "duration_s": finding.event.duration_s,
        "label": finding.event.label,
        "detected": finding.detected and {name: getattr(finding.detected, name) for name in _DETECTED_FIELDS},
        "suggested": finding.is_suggested,
        "leaves_open": finding.leaves_open,
    }


def _parse_entry(fields: Mapping[str, Any], folder: Path) -> Entry:
    if fields["format"] > FORMAT:
        raise ValueError("it was written by a newer ictal")
    value: Finding | bool | str
    match action := fields["action"]:
        case "decide" | "settle":
            value = _parse_finding(fields)
        case "mark":
            value = bool(fields["reviewed"])
        case _ if action in _TARGET_FIELDS:
            value = str(fields[_TARGET_FIELDS[action]])
        case _:
            raise ValueError(f"there is no action {action!r}")
    return Entry(
        id=fields["entry"],
        step=0 if fields["format"] == 1 else int(fields["step"]),
        time=fields["time"],
        reviewer=fields["reviewer"],
        action=action,
        value=value,
        fingerprint=fields["fingerprint"],
        channels=tuple(fields.get("own_channels") or ()) or None,
        recording_duration_s=fields.get("recording_duration_s"),
        recording=tuple(folder / way for way in fields["recording"]),
    )


def _parse_finding(fields: Mapping[str, Any]) -> Finding:
    found = fields["detected"]
    detected = found and Event(**found | {"channels": tuple(found["channels"])})
    edits = {name: fields[name] for name in ("onset_s", "duration_s", "label")}
    return Finding(
        id=fields["event"],
        status=fields["status"],
        event=replace(detected, **edits) if detected else Event(**edits),
        detected=detected,
        reviewer=fields["reviewer"],
        time=fields["time"],
        is_suggested=bool(fields.get("suggested")),
        leaves_open=tuple((start_s, stop_s) for start_s, stop_s in fields.get("leaves_open", ())),
        entries=(fields["entry"],),
    )
