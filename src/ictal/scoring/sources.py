"""Pairing labels with a detector's output, each of which may be a file, a folder or events in memory."""

import io
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from ictal.datasets.inventory import subject_in_path
from ictal.datasets.study import LabelledRecording, load_study
from ictal.errors import IctalError, IctalWarning, LabelError, OptionError
from ictal.events.event import Event
from ictal.events.szcore import MISSING, event_stem, read_event_file
from ictal.files import PathLike
from ictal.recordings.reading import read
from ictal.scoring.events import DAY_S
from ictal.scoring.summary import Comparison

EVENTS, SCORES = "_events.tsv", "_scores.tsv"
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
    scores_path = path.with_name(path.name.removesuffix(EVENTS) + SCORES)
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
            if event.onset_s >= duration_s or event.end_s > duration_s + _SLACK_S:
                raise LabelError(
                    f"{side.name}: the event from {event.onset_s:g} to {event.end_s:g} s passes the "
                    f"recording's end at {duration_s:g} s. Times are seconds from its start."
                )
    return Comparison(
        name=name,
        subject=subject,
        reference=reference.events,
        found=found.events,
        duration_s=duration_s,
        scores=found.scores,
        start=reference.start or found.start,
    )


def compare_folders(
    reference: Path, found: Path, *, labels: PathLike | None, times: str | None, duration_s: float | None
) -> tuple[list[Comparison], list[str]]:
    """Pair each recording's labels with the event file at the same relative path, and list the problems."""
    label_files = _event_files(reference, without=found)
    if labels is None and label_files:
        wanted, problems = _from_event_files(reference, label_files)
    else:
        wanted, problems = _from_study(reference, labels, times)
    outputs = _event_files(found, without=reference)
    unused = dict.fromkeys(outputs)
    n_named = Counter(relative.name for relative, _, _ in wanted)
    comparisons = []
    for relative, subject, side in wanted:
        # Many detectors write all their files into one folder.
        is_flat = not (found / relative).exists() and n_named[relative.name] == 1
        path = Path(relative.name) if is_flat and Path(relative.name) in unused else relative
        unused.pop(path, None)
        labelled = replace(side, duration_s=side.duration_s or duration_s)
        name = relative.as_posix()
        try:
            if not (found / path).exists():
                raise LabelError(f"{found / path} is missing.")
            comparisons.append(compare(name, subject, labelled, load_side(found / path, "found")))
        except (IctalError, OSError) as error:
            try:
                comparisons.append(compare(name, subject, labelled, Side("found")))
                problems.append(f"{error} It counts as no detections.")
            except LabelError as own:
                problems.append(f"{own if str(own) == str(error) else f'{error} {own}'} It is left out.")
    if not comparisons:
        raise LabelError(
            "\n".join(problems) or f"{reference} holds no `*{EVENTS}` and no labelled recording."
        )
    if unused:
        message = f"{len(unused)} event files have no labels and are left out, first {found / min(unused)}."
        warnings.warn(message, IctalWarning, stacklevel=3)
    return comparisons, problems


def output_stem(recording: LabelledRecording) -> Path:
    """Return where a recording's outputs lie in a folder. An animal that shares a file has its own folder."""
    relative = Path(recording.name)
    stem = relative.parent / event_stem(relative)
    return stem if recording.channels is None else file_name(recording.subject) / stem


def file_name(subject: str) -> str:
    """Return a subject's name in a form that is one harmless part of a path."""
    return re.sub(r"[^\w.-]|^\.|\.$", "_", subject)[:60]


def _event_files(folder: Path, *, without: Path) -> list[Path]:
    """List a folder's event files, except hidden ones and those of another folder inside it."""
    root, other = folder.resolve(), without.resolve()
    inner = other.relative_to(root) if root in other.parents else None
    paths = (path.relative_to(folder) for path in folder.rglob(f"*{EVENTS}"))
    return sorted(
        path
        for path in paths
        if not any(part.startswith(".") for part in path.parts) and inner not in path.parents
    )


def _from_event_files(folder: Path, paths: Sequence[Path]) -> tuple[list[tuple[Path, str, Side]], list[str]]:
    wanted, problems = [], []
    for relative in paths:
        try:
            side = load_side(folder / relative, "reference")
        except (IctalError, OSError) as error:
            problems.append(f"{error} It is left out.")
        else:
            wanted.append((relative, subject_in_path(folder.resolve().name / relative), side))
    return wanted, problems


def _from_study(
    folder: Path, labels: PathLike | None, times: str | None
) -> tuple[list[tuple[Path, str, Side]], list[str]]:
    study = load_study(folder, labels=labels, times=times)
    wanted = []
    for labelled in study.recordings:
        recording = read(labelled.path)
        side = Side(labelled.name, labelled.events, recording.duration_s, recording.start)
        wanted.append((Path(f"{output_stem(labelled)}{EVENTS}"), labelled.subject, side))
    return wanted, list(study.problems)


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
