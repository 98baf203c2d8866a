"""Receipts: which recording a result of `detect` is from, whose it is, and with which settings it was made.

They let `detect` resume, lead a review to the signal, and tell a current result from one that is out of date.
"""

import json
import os
import re
import zlib
from dataclasses import asdict, dataclass, field, fields
from datetime import datetime
from pathlib import Path
from typing import Any

from ictal.errors import RecordingError
from ictal.events.event import Event
from ictal.files import write_text
from ictal.outputs.folder import PRIVATE, OutputFolder
from ictal.recordings.reading import read
from ictal.recordings.recording import Recording

EVENTS_SUFFIX = "_events.tsv"
SCORES_SUFFIX = "_scores.tsv"
REPORT_SUFFIX = "_report.html"

# A row's onset, duration and type, without the decimals and delimiters that a spreadsheet rewrites.
_ROW = re.compile(rb'^"?(\d+)(?:[.,]\d+)?"?[\t;,]"?(\d+)(?:[.,]\d+)?"?[\t;,]"?([a-z]+)', re.MULTILINE)


@dataclass(frozen=True, kw_only=True, eq=False)
class Receipt:
    """What is known of one subject's result for one recording.

    Attributes
    ----------
    stem : Path
        The outputs' folder and the start of their names.
    recording : Path
        The source, as an absolute path. For a recording in memory, only its name.
    name, subject, start, own_channels
        As `name`, `subject`, `start` and `channels` of the study's record.
    doubt : str
        Why `subject` may not be exactly one subject.
    unit : str or None
        The unit that the user gave for channels without one.
    settings : dict
        Everything that the result depends on.
    notes : tuple of str
        What a reader of the result must know, such as that the file was cut short.
    error : str
        Why there is no result, if there is none.
    duration_s, events, unjudged, dropouts, channels, channel_judged_s, threshold
        As in the `Detection`, so that a folder can be summed up without reading each second's score.
    """

    stem: Path
    recording: Path
    name: str = ""
    subject: str = ""
    start: datetime | None = None
    own_channels: tuple[str, ...] | None = None
    doubt: str = ""
    unit: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    was_trained_on: bool = False
    notes: tuple[str, ...] = ()
    error: str = ""
    duration_s: float = 0.0
    events: tuple[Event, ...] = ()
    unjudged: tuple[Event, ...] = ()
    dropouts: tuple[Event, ...] = ()
    channels: tuple[str, ...] = ()
    channel_judged_s: tuple[int, ...] = ()
    threshold: float | None = None

    def open(self) -> Recording:
        """Open the recording."""
        return read(self.recording, unit=self.unit)

    @property
    def is_missing(self) -> bool:
        """Whether the recording is no longer where it was."""
        return self.recording.is_absolute() and not self.recording.exists()

    def has_changed(self) -> bool:
        """Tell whether the file now holds another recording. It is opened only if its date has changed."""
        if self.is_missing or not (files := self.settings.get("files")):
            return False
        state = file_state(self.recording)
        if state == files[0] or state[0] != files[0][0]:
            return bool(state != files[0])
        try:
            # Copying a study changes its files' dates, and nothing else.
            now = self.open()
            return now.fingerprint() != self.settings["fingerprint"] or self.start not in (None, now.start)
        except RecordingError:
            return True


def file_state(path: Path) -> list[int]:
    """Return a file's size, and when it was last changed."""
    state = path.stat()
    return [state.st_size, state.st_mtime_ns]


def output_path(stem: Path, suffix: str) -> Path:
    """Return the path of one of a recording's outputs, such as `_events.tsv`."""
    return stem.with_name(stem.name + suffix)


def events_path(stem: Path) -> Path:
    """Return the path of a recording's event file. A stem ending in `.tsv` is the user's name for it."""
    return stem if stem.suffix == ".tsv" else output_path(stem, EVENTS_SUFFIX)


def private_path(stem: Path, suffix: str) -> Path:
    """Return the path of a file that ictal keeps for itself beside a recording's outputs."""
    return stem.parent / PRIVATE / (stem.name + suffix)


def write_receipt(receipt: Receipt) -> None:
    """Store a receipt beside its outputs."""
    folder = receipt.stem.parent.resolve()
    content = {one.name: getattr(receipt, one.name) for one in fields(Receipt) if one.name != "stem"}
    same_drive = folder.anchor == receipt.recording.anchor
    content["recording_from_here"] = os.path.relpath(receipt.recording, folder) if same_drive else None
    write_text(private_path(receipt.stem, ".json"), to_json(content))


def to_json(content: dict[str, Any]) -> str:
    """Return the JSON of fields that may hold events, paths and dates."""
    return json.dumps(
        content, default=lambda value: asdict(value) if isinstance(value, Event) else str(value)
    )


def from_json(content: dict[str, Any]) -> dict[str, Any]:
    """Turn the lists among such fields back into tuples, and the events in them into events."""

    def restore(value: Any) -> Any:
        return (
            Event(**from_json(value))
            if isinstance(value, dict)
            else tuple(value)
            if isinstance(value, list)
            else value
        )

    return content | {
        name: tuple(map(restore, value)) for name, value in content.items() if isinstance(value, list)
    }


def read_receipt(stem: Path) -> Receipt | None:
    """Return the receipt for `stem`, or None if there is no readable one."""
    try:
        content = json.loads(private_path(stem, ".json").read_bytes())
        recording = Path(content["recording"])
        if content["recording_from_here"] and not _leads_to(
            stem.parent, content["recording_from_here"], recording
        ):
            # The study may have been moved or copied together with its outputs.
            moved = (stem.parent / content["recording_from_here"]).resolve()
            recording = moved if moved.exists() else recording
        stored = from_json({one.name: content[one.name] for one in fields(Receipt) if one.name in content})
        start = stored.get("start") and datetime.fromisoformat(stored["start"])
        stored |= {"recording": recording, "start": start, "settings": dict(content["settings"])}
        return Receipt(stem=stem, **stored)
    except OSError, ValueError, KeyError, TypeError:
        return None


def _leads_to(folder: Path, way: str, path: Path) -> bool:
    """Tell by the names alone, which is much quicker than following links on the disk."""
    return os.path.normpath(f"{folder.absolute()}{os.sep}{way}") == str(path) and os.access(path, os.F_OK)


def find_receipts(folder: Path, *, with_failed: bool = False) -> list[Receipt]:
    """Return the receipts of the finished recordings under `folder`, sorted by name."""
    stems = sorted(path.parent.parent / path.stem for path in folder.rglob(f"{PRIVATE}/*.json"))
    receipts = filter(None, map(read_receipt, stems))
    return [one for one in receipts if (with_failed if one.error else events_path(one.stem).exists())]


def sign_events(text: str) -> str:
    """End each confidence in an event file's text with a checksum, by which `wrote` knows any copy of it.

    The format has no place for a remark, and another column would break the programs that count them.
    """
    signature = _signature(text.encode(errors="replace"))
    rows = [line.split("\t") for line in text.split("\n")]
    for row in rows[1:-1]:
        if row[2] == "bckg":
            row[3] = f"0.000{signature}"
        elif row[3] != "n/a":
            row[3] = f"{min(float(row[3]), 0.999):.3f}{signature}"
    return "\n".join(map("\t".join, rows))


def wrote(path: Path) -> bool:
    """Tell whether an event file holds ictal's own detections. One that a person has corrected does not."""
    with path.open("rb") as file:
        # Dropping the zero bytes reads UTF-16 well enough for digits.
        content = file.read(20_000_000).replace(b"\0", b"")
    found = re.findall(rb'(?:sz|bckg)"?[\t;,]"?0[.,]\d\d[09](\d{5})\b', content)
    is_signed = bool(found) and _signature(content).encode() in found
    return is_signed or OutputFolder(path.parent, "detect").owns(path.name)


def _signature(content: bytes) -> str:
    """Return five digits. None is a zero, which a spreadsheet would drop from the end."""
    checksum = zlib.crc32(repr(sorted(_ROW.findall(content))).encode())
    return "".join(str(1 + checksum // 9**place % 9) for place in range(5))
