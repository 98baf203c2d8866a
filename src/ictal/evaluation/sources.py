"""One recording's labels and a detector's output for it, each from a file or from memory."""

import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from ictal.errors import LabelError, OptionError
from ictal.events.clock import DAY_S
from ictal.events.event import Event
from ictal.files import PathLike
from ictal.labels.szcore import MISSING, read_event_file
from ictal.outputs.receipts import EVENTS_SUFFIX, SCORES_SUFFIX
from ictal.scoring.summary import Comparison

MAX_DURATION_S = 1000 * DAY_S
_SLACK_S = 1.0
"""Tools round a recording's length differently."""


@runtime_checkable
class HasEvents(Protocol):
    """A `Detection`, or a simulated recording."""

    @property
    def events(self) -> Sequence[Event]: ...


Source = PathLike | HasEvents | Iterable[Event]


@dataclass(frozen=True, slots=True)
class Side:
    """The labels of one recording, or a detector's output for it. `name` is for messages."""

    name: str
    events: tuple[Event, ...] = ()
    duration_s: float | None = None
    start: datetime | None = None
    scores: NDArray[np.floating] | None = None


def load_side(source: Source, role: str) -> Side:
    """Read the `reference` or the `found` events of one recording, the latter with their scores."""
    if isinstance(source, HasEvents):
        known = (getattr(source, name, None) for name in ("duration_s", "start", "scores"))
        return Side(role, tuple(source.events), *known)
    if isinstance(source, Iterable) and not isinstance(source, str):
        events = tuple(source)
        if not all(isinstance(event, Event) for event in events):
            raise OptionError(f"{role} must be a path, a Detection or a list of ictal.Event.")
        return Side(role, events)
    path = Path(source)
    file = read_event_file(path)
    side = Side(str(path), file.events, file.duration_s, file.start)
    if role == "reference" and not file.is_about_seizures:
        raise LabelError(f"{path} says nothing of seizures. If there are none, give it a row of type bckg.")
    scores_path = path.with_name(path.name.removesuffix(EVENTS_SUFFIX) + SCORES_SUFFIX)
    if role == "found" and scores_path.exists():
        return replace(side, scores=_read_scores(scores_path))
    return side


def compare(name: str, subject: str, reference: Side, found: Side) -> Comparison:
    """Check that both sides describe one recording, and join them."""
    duration_s = reference.duration_s or found.duration_s
    if duration_s is None:
        raise LabelError(
            f"{reference.name}: the recording's length is unknown. Add a recordingDuration column, or give "
            "--duration (duration_s in Python)."
        )
    if not 0 < duration_s <= MAX_DURATION_S:
        raise LabelError(
            f"{reference.name}: a recording of {duration_s:g} s can't be scored. Give its length in "
            f"seconds, up to {MAX_DURATION_S // DAY_S:,} days."
        )
    for length_s in (found.duration_s, None if found.scores is None else len(found.scores)):
        if length_s is not None and abs(length_s - duration_s) > _SLACK_S:
            raise LabelError(
                f"{found.name} or its scores cover {length_s:g} s, but the recording lasts {duration_s:g} s. "
                "Check that both sides are for the same recording."
            )
    for side in (reference, found):
        for event in side.events:
            # A detector that works in windows may end its last one past the file.
            if event.onset_s >= duration_s or (side is reference and event.end_s > duration_s + _SLACK_S):
                raise LabelError(
                    f"{side.name}: the event from {event.onset_s:g} to {event.end_s:g} s passes the "
                    f"recording's end at {duration_s:g} s. Times are seconds from its start."
                )
    return Comparison(
        name=name,
        subject=subject,
        reference=reference.events,
        found=tuple(
            replace(one, duration_s=min(one.duration_s, duration_s - one.onset_s)) for one in found.events
        ),
        duration_s=duration_s,
        scores=found.scores,
        start=reference.start or found.start,
    )


def _read_scores(path: Path) -> NDArray[np.float64]:
    # Days of seconds are too many rows for the reader of label sheets.
    header, _, body = path.read_text(encoding="utf-8-sig", errors="replace").partition("\n")
    advice = "It must have the tab-separated columns onset (0, 1, 2, ...) and probability."
    if header.split() != ["onset", "probability"] or not body.strip():
        raise LabelError(f"{path} can't be read. {advice}")
    try:
        onsets_s, scores = np.loadtxt(
            io.StringIO(body.replace(MISSING, "nan")), delimiter="\t", usecols=(0, 1), ndmin=2, unpack=True
        )
    except ValueError as error:
        raise LabelError(f"{path} can't be read ({str(error).rstrip('.')}). {advice}") from None
    if not np.array_equal(onsets_s, np.arange(len(onsets_s))):
        raise LabelError(f"{path} does not have one row for each second. {advice}")
    return np.asarray(scores)
