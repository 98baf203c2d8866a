"""Pairing each recording's labels in one folder with a detector's output in another."""

import re
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

from ictal.datasets.reading import StudyOptions, read_study
from ictal.datasets.study import Study
from ictal.datasets.subjects import ADVICE, PathSubjects
from ictal.errors import IctalError, IctalWarning, LabelError, SubjectError
from ictal.evaluation.sources import Side, compare, load_side
from ictal.labels.record import Record
from ictal.labels.szcore import event_stem, read_event_file
from ictal.outputs.receipts import EVENTS_SUFFIX
from ictal.scoring.summary import Comparison


@dataclass(frozen=True, slots=True)
class _Wanted:
    """One subject's labels for one recording, and where its output should be.

    An animal's events may instead be those on its `channels` in `shared`, the output for the whole file.
    """

    path: Path
    subject: str
    side: Side
    shared: Path | None = None
    channels: tuple[str, ...] = ()


def compare_folders(
    reference: Path | Study, found: Path, duration_s: float | None, **reading: Unpack[StudyOptions]
) -> tuple[list[Comparison], list[str]]:
    """Pair each recording's labels with the event file at the same relative path, and list the problems."""
    folder = reference if isinstance(reference, Path) else None
    if folder and reading.get("labels") is None and (label_files := _event_files(folder, without=found)):
        wanted, problems = _from_event_files(folder, label_files, reading.get("subject_level"))
    else:
        study = read_study(reference, **reading)
        wanted, problems = list(map(_from_record, study.labelled)), list(study.problems)
    unused = dict.fromkeys(_event_files(found, without=folder or found))
    n_named = Counter(one.path.name for one in wanted)
    n_sharing = Counter(one.shared for one in wanted)
    comparisons = []
    for one in wanted:
        # Many detectors write all their files into one folder.
        flat = Path(one.path.name) if n_named[one.path.name] == 1 else None
        places = [place for place in (one.path, one.shared, flat) if place and (found / place).exists()]
        path = places[0] if places else one.path
        unused.pop(path, None)
        labelled = replace(one.side, duration_s=one.side.duration_s or duration_s)
        name = one.path.as_posix()
        try:
            if not places:
                raise LabelError(f"{found / path} is missing.")
            side = load_side(found / path, "found")
            if path == one.shared:
                side = _own_part(side, one.channels, is_alone=n_sharing[path] == 1)
            comparisons.append(compare(name, one.subject, labelled, side))
        except (IctalError, OSError) as error:
            try:
                comparisons.append(compare(name, one.subject, labelled, Side("found")))
                problems.append(f"{error} It counts as no detections.")
            except LabelError as own:
                problems.append(f"{own if str(own) == str(error) else f'{error} {own}'} It is left out.")
    if not comparisons:
        advice = f"Give it a `*{EVENTS_SUFFIX}` for each recording, or name a sheet with --labels."
        raise LabelError("\n".join([*problems, f"{reference} holds no labels that can be used. {advice}"]))
    if unused:
        others = f" So are {len(unused) - 1} more." * (len(unused) > 1)
        message = f"{found / min(unused)} has no labels, and is left out.{others}"
        warnings.warn(message, IctalWarning, stacklevel=3)
    return comparisons, problems


def output_stem(record: Record) -> Path:
    """Return where a recording's outputs lie in a folder. An animal that shares a file has its own folder."""
    stem = _whole_file_stem(record)
    return stem if record.channels is None else file_name(record.subject) / stem


def file_name(subject: str) -> str:
    """Return a subject's name in a form that is one harmless part of a path."""
    return re.sub(r"[^\w.-]|^\.|\.$", "_", subject)[:60]


def _whole_file_stem(record: Record) -> Path:
    relative = Path(record.name)
    return relative.parent / event_stem(relative)


def _own_part(whole: Side, channels: Sequence[str], *, is_alone: bool) -> Side:
    """Keep one animal's events. A file has one score a second, which goes if others have a part in it."""
    events = read_event_file(Path(whole.name), channels=channels).events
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


def _from_event_files(
    folder: Path, paths: Sequence[Path], level: int | None
) -> tuple[list[_Wanted], list[str]]:
    wanted, problems, subjects, root = [], [], PathSubjects(level), folder.resolve()
    for relative in paths:
        subject = subjects.find(root, relative.as_posix().removesuffix(EVENTS_SUFFIX) + ".tsv")
        try:
            wanted.append(_Wanted(relative, subject, load_side(folder / relative, "reference")))
        except (IctalError, OSError) as error:
            problems.append(f"{error} It is left out.")
    for doubt in subjects.doubts().values():
        raise SubjectError(f"{doubt} {ADVICE}")
    return wanted, problems


def _from_record(record: Record) -> _Wanted:
    side = Side(record.name, record.events, record.duration_s, record.start)
    shared = Path(f"{_whole_file_stem(record)}{EVENTS_SUFFIX}") if record.channels else None
    return _Wanted(
        Path(f"{output_stem(record)}{EVENTS_SUFFIX}"), record.subject, side, shared, record.channels or ()
    )
