"""Pairing each recording's labels with a detector's output for it, from files or from memory."""

import io
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Protocol, Unpack, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from ictal.datasets.reading import StudyOptions, read_study
from ictal.datasets.study import Study
from ictal.datasets.subjects import ADVICE, PathSubjects
from ictal.detection.results import Results, output_stem
from ictal.errors import IctalError, IctalWarning, LabelError, OptionError, SubjectError, TrainedOnWarning
from ictal.events.clock import DAY_S
from ictal.events.event import Event
from ictal.files import PathLike
from ictal.labels.record import Record
from ictal.labels.szcore import MISSING, Wording, event_stem, read_event_file
from ictal.labels.vocabulary import UnknownTypeError
from ictal.outputs.receipts import (
    EVENTS_SUFFIX,
    SCORES_SUFFIX,
    Receipt,
    events_path,
    find_receipts,
    wrote,
)
from ictal.recordings.reading import find_recordings
from ictal.scoring.summary import Comparison

MAX_DURATION_S = 1000 * DAY_S
_SLACK_S = 1.0
"""Tools round a recording's length differently."""


@runtime_checkable
class HasEvents(Protocol):
    """A `Detection`, or a simulated recording."""

    @property
    def events(self) -> Sequence[Event]: ...


Events = PathLike | HasEvents | Iterable[Event]


@dataclass(frozen=True, slots=True)
class EventList:
    """The labels of one recording, or a detector's output for it. `name` is for messages."""

    name: str
    events: tuple[Event, ...] = ()
    duration_s: float | None = None
    start: datetime | None = None
    scores: NDArray[np.floating] | None = None


def load_events(source: Events, role: str, **wording: Unpack[Wording]) -> EventList:
    """Read the `reference` or the `found` events of one recording, the latter with their scores."""
    if isinstance(source, HasEvents):
        known = (getattr(source, name, None) for name in ("duration_s", "start", "scores"))
        return EventList(role, tuple(source.events), *known)
    if isinstance(source, Iterable) and not isinstance(source, str):
        events = tuple(source)
        if not all(isinstance(event, Event) for event in events):
            raise OptionError(f"{role} must be a path, a Detection or a list of ictal.Event.")
        return EventList(role, events)
    path = Path(source)
    if role == "reference" and wrote(path):
        raise LabelError(f"{path} is ictal's own output, which is never a label. Give the labels first.")
    file = read_event_file(path, **wording)
    side = EventList(str(path), file.events, file.duration_s, file.start)
    if role == "reference" and not file.is_about_seizures:
        raise LabelError(f"{path} says nothing of seizures. If there are none, give it a row of type bckg.")
    scores_path = path.with_name(path.name.removesuffix(EVENTS_SUFFIX) + SCORES_SUFFIX)
    if role == "found" and scores_path.exists():
        return replace(side, scores=_read_scores(scores_path))
    return side


def compare(name: str, subject: str, reference: EventList, found: EventList) -> Comparison:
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


@dataclass(frozen=True, slots=True)
class _Wanted:
    """One subject's labels for one recording, and where its output should be.

    `source` is the recording's path without its ending, by which a receipt may lead to the output instead.
    An animal's events may instead be those on its `channels` in `shared`, the output for the whole file.
    """

    path: Path
    subject: str
    side: EventList
    source: Path
    shared: Path | None = None
    channels: tuple[str, ...] = ()


def compare_folders(
    reference: Path | Study, found: Path, duration_s: float | None, **reading: Unpack[StudyOptions]
) -> tuple[list[Comparison], list[str]]:
    """Pair each recording's labels with the event file at the same relative path, and list the problems."""
    folder = reference if isinstance(reference, Path) else None
    label_files, wording = [], wording_of(reading)
    if folder and reading.get("labels") is None and not reading.get("no_file_no_seizure"):
        label_files = [path for path in _event_files(folder, without=found) if not _is_output(folder / path)]
    if folder and label_files:
        wanted, problems = _from_event_files(folder, label_files, reading.get("subject_level"), wording)
        # A plain BIDS file doesn't say how long its recording is, but the recording beside it does.
        lacks_length = duration_s is None and any(one.side.duration_s is None for one in wanted)
        if lacks_length and len(find_recordings(folder)) >= len(label_files):
            label_files = []
    if not label_files:
        study = read_study(reference, **reading)
        wanted, problems = list(map(_from_record, study.labelled)), list(study.problems)
    unused = dict.fromkeys(_event_files(found, without=folder or found))
    n_named = Counter(one.path.name for one in wanted)
    n_sharing = Counter(one.shared for one in wanted)
    receipts = {
        events_path(one.stem).relative_to(found): one for one in find_receipts(found, with_failed=True)
    }
    by_source = {
        (one.recording.with_name(event_stem(one.recording)), one.own_channels or ()): path
        for path, one in receipts.items()
    }
    comparisons, used = [], []
    for one in wanted:
        # Many detectors write all their files into one folder.
        flat = Path(one.path.name) if n_named[one.path.name] == 1 else None
        ways = (by_source.get((one.source, one.channels)), one.path, one.shared, flat)
        places = [place for place in ways if place and (place in receipts or (found / place).exists())]
        path = places[0] if places else one.path
        unused.pop(path, None)
        labelled = replace(one.side, duration_s=one.side.duration_s or duration_s)
        name = one.path.as_posix()
        try:
            if not places:
                raise LabelError(f"{found / path} is missing.")
            if path in receipts:
                require_current(receipts[path])
                used.append(receipts[path])
            side = load_events(found / path, "found", **wording)
            if path == one.shared:
                side = _own_part(side, one.channels, wording, is_alone=n_sharing[path] == 1)
            comparisons.append(compare(name, one.subject, labelled, side))
        except UnknownTypeError:
            raise
        except (IctalError, OSError) as error:
            try:
                comparisons.append(compare(name, one.subject, labelled, EventList("found")))
                problems.append(f"{error} It counts as no detections.")
            except LabelError as own:
                problems.append(f"{own if str(own) == str(error) else f'{error} {own}'} It is left out.")
    if not comparisons:
        advice = f"Give it a `*{EVENTS_SUFFIX}` for each recording, or name a sheet with --labels."
        raise LabelError("\n".join([*problems, f"{reference} holds no labels that can be used. {advice}"]))
    warn_if_trained_on(used)
    if unused:
        others = f" So are {len(unused) - 1} more." * (len(unused) > 1)
        message = f"{found / min(unused)} has no labels, and is left out.{others}"
        warnings.warn(message, IctalWarning, stacklevel=3)
    return comparisons, problems


def wording_of(reading: StudyOptions) -> Wording:
    return {"seizure_types": reading.get("seizure_types"), "columns": reading.get("columns")}


def require_current(receipt: Receipt) -> None:
    if receipt.error:
        raise LabelError(receipt.error)
    if receipt.has_changed():
        raise LabelError(f"{receipt.recording} has changed since `ictal detect` judged it.")


def warn_if_trained_on(receipts: Iterable[Receipt]) -> None:
    if known := sorted({receipt.name for receipt in receipts if receipt.was_trained_on}):
        others = f" and {len(known) - 1} more are" if known[1:] else " is"
        message = f"{known[0]}{others} in the model's training set, so this is no test of it."
        warnings.warn(message, TrainedOnWarning, stacklevel=4)


def compare_results(study: Study, found: Results) -> tuple[list[Comparison], list[str]]:
    """Pair each labelled record with its result, or with its channels' share of its file's."""
    results = {(one.recording, one.own_channels): one for one in (*found.failed, *found.results)}
    comparisons, problems, used = [], list(study.problems), []
    for record in study.labelled:
        path = record.path.resolve() if record.recording.path else record.path
        result = results.get((path, record.channels)) or results.get((path, None))
        side = EventList("found")
        if result is None or result.error:
            problems.append(
                f"{result.error if result else f'{record.name} has no result.'} It counts as no detections."
            )
        else:
            used.append(result)
            side = load_events(result.detection, "found")
            if record.channels and not result.own_channels and set(result.channels) - set(record.channels):
                if not result.settings.get("separate_channels"):
                    raise LabelError(
                        f"{record.name} holds several animals. Give the study to `ictal.detect`."
                    )
                events = tuple(one for one in side.events if set(one.channels) <= set(record.channels))
                side = replace(side, events=events, scores=None)
        comparisons.append(compare(record.name, record.subject, _from_record(record).side, side))
    if not comparisons:
        raise LabelError("\n".join([*problems, "The study holds no labels. Give a sheet as labels=."]))
    warn_if_trained_on(used)
    return comparisons, problems


def _own_part(whole: EventList, channels: Sequence[str], wording: Wording, *, is_alone: bool) -> EventList:
    """Keep one animal's events. A file has one score a second, which goes if others have a part in it."""
    events = read_event_file(Path(whole.name), channels=channels, **wording).events
    return whole if is_alone and events == whole.events else replace(whole, events=events, scores=None)


def _event_files(folder: Path, *, without: Path) -> list[Path]:
    """List a folder's event files, except hidden ones and those of another folder inside it."""
    root, other = folder.resolve(), without.resolve()
    inner = other.relative_to(root) if root in other.parents else None
    paths = (path.relative_to(folder) for path in folder.rglob(f"*{EVENTS_SUFFIX}"))
    return sorted(
        path
        for path in paths
        if not any(part.startswith(".") for part in path.parts) and inner not in path.parents
    )


def _is_output(path: Path) -> bool:
    try:
        return wrote(path)
    except OSError:
        # It stays among the labels, so that reading it reports the cause.
        return False


def _from_event_files(
    folder: Path, paths: Sequence[Path], level: int | None, wording: Wording
) -> tuple[list[_Wanted], list[str]]:
    wanted, problems, subjects, root = [], [], PathSubjects(level), folder.resolve()
    unknown: dict[str, None] = {}
    for relative in paths:
        stem = relative.as_posix().removesuffix(EVENTS_SUFFIX)
        subject = subjects.find(root, f"{stem}.tsv")
        try:
            wanted.append(
                _Wanted(
                    relative, subject, load_events(folder / relative, "reference", **wording), root / stem
                )
            )
        except UnknownTypeError as error:
            unknown |= dict.fromkeys(error.values)
        except (IctalError, OSError) as error:
            problems.append(f"{error} It is left out.")
    if unknown:
        raise UnknownTypeError(list(unknown), str(folder))
    for doubt in subjects.doubts().values():
        raise SubjectError(f"{doubt} {ADVICE}")
    return wanted, problems


def _from_record(record: Record) -> _Wanted:
    side = EventList(record.name, record.events, record.duration_s, record.start)
    shared = events_path(output_stem(replace(record, channels=None))) if record.channels else None
    source = record.path.resolve().with_name(event_stem(record.path))
    return _Wanted(
        events_path(output_stem(record)), record.subject, side, source, shared, record.channels or ()
    )
