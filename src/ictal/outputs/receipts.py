"""Receipts: which outputs `detect` wrote, from which recording, and with which settings.

They let it resume, tell its own event files from people's labels, and lead a review to the signal.
"""

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ictal.files import write_text

_FOLDER = ".ictal"
EVENTS_SUFFIX = "_events.tsv"
SCORES_SUFFIX = "_scores.tsv"
REPORT_SUFFIX = "_report.html"


@dataclass(frozen=True, slots=True, kw_only=True)
class Receipt:
    """The record of one recording's outputs.

    Attributes
    ----------
    stem : Path
        The outputs' folder and the start of their names.
    recording : Path
        The source, as an absolute path.
    unit : str or None
        The unit that the user gave for channels without one.
    settings : dict
        Everything that the result depends on.
    """

    stem: Path
    recording: Path
    unit: str | None
    events_sha256: str
    settings: dict[str, Any]


def output_path(stem: Path, suffix: str) -> Path:
    """Return the path of one of a recording's outputs, such as `_events.tsv`."""
    return stem.with_name(stem.name + suffix)


def events_path(stem: Path) -> Path:
    """Return the path of a recording's event file. A stem ending in `.tsv` is the user's name for it."""
    return stem if stem.suffix == ".tsv" else output_path(stem, EVENTS_SUFFIX)


def private_folder(folder: Path) -> Path:
    """Return where ictal keeps its own files for the outputs in `folder`."""
    return folder / _FOLDER


def private_path(stem: Path, suffix: str) -> Path:
    """Return the path of a file that ictal keeps for itself beside a recording's outputs."""
    return private_folder(stem.parent) / (stem.name + suffix)


def digest(content: bytes) -> str:
    """Return the hash by which an event file is recognised."""
    return hashlib.sha256(content).hexdigest()


def write_receipt(receipt: Receipt) -> None:
    """Store a receipt beside its outputs."""
    folder = receipt.stem.parent.resolve()
    same_drive = folder.anchor == receipt.recording.anchor
    content = {
        "recording": str(receipt.recording),
        "recording_from_here": os.path.relpath(receipt.recording, folder) if same_drive else None,
        "unit": receipt.unit,
        "events_sha256": receipt.events_sha256,
        "settings": receipt.settings,
    }
    write_text(private_path(receipt.stem, ".json"), json.dumps(content, indent=1))


def read_receipt(stem: Path) -> Receipt | None:
    """Return the receipt for `stem`, or None if there is no readable one."""
    try:
        content = json.loads(private_path(stem, ".json").read_bytes())
        recording = Path(content["recording"])
        if content["recording_from_here"]:
            # The study may have been moved or copied together with its outputs.
            moved = (stem.parent / content["recording_from_here"]).resolve()
            recording = moved if moved.exists() else recording
        return Receipt(
            stem=stem,
            recording=recording,
            unit=content["unit"],
            events_sha256=content["events_sha256"],
            settings=dict(content["settings"]),
        )
    except OSError, ValueError, KeyError, TypeError:
        return None


def find_receipts(folder: Path) -> list[Receipt]:
    """Return the receipts of the finished recordings under `folder`, sorted by name."""
    stems = sorted(path.parent.parent / path.stem for path in folder.rglob(f"{_FOLDER}/*.json"))
    receipts = (read_receipt(stem) for stem in stems if events_path(stem).exists())
    return [receipt for receipt in receipts if receipt]


def wrote(path: Path) -> bool:
    """Tell whether `detect` wrote this event file, and nobody has changed it since."""
    receipt = read_receipt(path.with_name(path.name.removesuffix(EVENTS_SUFFIX)))
    return receipt is not None and path.exists() and receipt.events_sha256 == digest(path.read_bytes())
