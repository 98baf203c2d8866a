"""A detection's files: events, scores, and the private copy that resuming and reviewing read."""

import json
import zipfile
from contextlib import ExitStack
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from ictal.detection.result import Detection
from ictal.errors import LabelError
from ictal.events.event import Event
from ictal.files import replacing, write_text
from ictal.labels.szcore import format_events
from ictal.outputs.receipts import (
    SCORES_SUFFIX,
    Receipt,
    digest,
    events_path,
    output_path,
    private_path,
    write_receipt,
    wrote,
)

_LINES_PER_WRITE = 20_000


def require_replaceable(stem: Path) -> None:
    """Raise unless the event file for `stem` is absent, or is still as `detect` wrote it."""
    path = events_path(stem)
    if path.exists() and not wrote(path):
        raise LabelError(
            f"{path} holds labels that ictal did not write, or that were edited since, and is left as it is. "
            "Choose another --out, or move it."
        )


def save_detection(
    detection: Detection,
    stem: Path,
    *,
    recording: Path,
    unit: str | None,
    settings: dict[str, Any],
    scores: bool,
) -> None:
    """Write a recording's outputs. The event file comes last, so its presence means that all are there."""
    require_replaceable(stem)
    text = _format_events(detection)
    summary = {
        "events": [asdict(event) for event in detection.events],
        "dropouts": [asdict(event) for event in detection.dropouts],
        "duration_s": detection.duration_s,
        "start": detection.start and detection.start.isoformat(),
        "threshold": detection.threshold,
        "channels": detection.channels,
    }
    receipt = Receipt(
        stem=stem,
        recording=recording,
        unit=unit,
        events_sha256=digest(text.encode(errors="replace")),
        settings=settings,
    )
    # The bulk goes to scratch files first, so that a full disk leaves the earlier outputs as they were.
    with (
        replacing(events_path(stem)) as events_scratch,
        replacing(private_path(stem, ".npz")) as copy_scratch,
        ExitStack() as optional,
    ):
        events_scratch.write_bytes(text.encode(errors="replace"))
        with copy_scratch.open("wb") as file:
            np.savez(
                file, scores=detection.scores, summary=np.frombuffer(json.dumps(summary).encode(), np.uint8)
            )
        scores_path = output_path(stem, SCORES_SUFFIX)
        if scores or scores_path.exists():
            _fill_scores(detection, optional.enter_context(replacing(scores_path)))
        # From here until the new event file is in place, a killed run leaves the recording to be done again.
        events_path(stem).unlink(missing_ok=True)
        write_receipt(receipt)


def load_detection(receipt: Receipt) -> Detection:
    """Return the detection that a receipt stands for."""
    path = private_path(receipt.stem, ".npz")
    try:
        with path.open("rb") as file, np.load(file) as stored:
            scores, summary = stored["scores"], json.loads(stored["summary"].tobytes())
        return Detection(
            events=_parse_events(summary["events"]),
            scores=scores,
            duration_s=summary["duration_s"],
            start=summary["start"] and datetime.fromisoformat(summary["start"]),
            threshold=summary["threshold"],
            channels=tuple(summary["channels"]),
            dropouts=_parse_events(summary["dropouts"]),
        )
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise LabelError(f"{path} is missing or damaged. Run `ictal detect` again.") from error


def _parse_events(stored: list[Any]) -> tuple[Event, ...]:
    return tuple(Event(**event | {"channels": tuple(event["channels"])}) for event in stored)


def write_event_and_score_files(detection: Detection, stem: Path) -> None:
    """Write the two public files, without a receipt."""
    write_scores(detection, stem)
    write_text(events_path(stem), _format_events(detection))


def write_scores(detection: Detection, stem: Path) -> None:
    """Write `<stem>_scores.tsv`."""
    with replacing(output_path(stem, SCORES_SUFFIX)) as scratch:
        _fill_scores(detection, scratch)


def _fill_scores(detection: Detection, path: Path) -> None:
    with path.open("w", newline="") as file:
        file.write("onset\tprobability\n")
        for first_s in range(0, len(detection.scores), _LINES_PER_WRITE):
            scores = detection.scores[first_s : first_s + _LINES_PER_WRITE].tolist()
            lines = "".join(f"{second}\t{score:.6g}\n" for second, score in enumerate(scores, first_s))
            file.write(lines.replace("nan", "n/a"))


def _format_events(detection: Detection) -> str:
    return format_events(detection.events, duration_s=detection.duration_s, start=detection.start)
