"""Folders, files and recordings in memory to a `Study`. Only headers and labels are read."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple, Unpack

from ictal.datasets.study import Study, Timeline, Unreadable
from ictal.datasets.subjects import PathSubjects, person
from ictal.errors import LabelError, OptionError, RecordingError
from ictal.events.continuity import find_overlaps
from ictal.files import PathLike
from ictal.labels.finding import LabelOptions, label_records
from ictal.labels.names import subject_key
from ictal.labels.record import Record
from ictal.recordings.reading import as_recording, find_recordings
from ictal.recordings.recording import Recording

type Data = Study | Timeline | PathLike | Recording | Iterable[Any] | Mapping[str, Any]
"""What `read_study` takes."""

_LAST_PLACEHOLDER_YEAR = 2000


class StudyOptions(LabelOptions, total=False):
    """The options of `read_study`, which every function that takes a study passes on to it."""

    unit: str | None
    subject_level: int | None


class _Source(NamedTuple):
    """A recording that is yet to be opened. `root` is the folder that it was found in, if it has a path."""

    given: Any
    root: Path | None
    name: str
    subject: str


def read_study(data: Data, **options: Unpack[StudyOptions]) -> Study:
    """Match recordings with their subjects and their labels.

    A recording's subject is the one that `labels` names, else the `sub-*` in its path, else its deepest
    folder that does not name a visit, as `day1` and `2024-05-01` do.

    Parameters
    ----------
    data : path, Recording, mne.io.Raw, list or dict
        A folder, recordings, or a dict of each subject's. A `Study` is returned as it is.
    labels : path or DataFrame, optional
        A sheet of seizures, or a reviewed folder. Recordings that it doesn't name keep their own labels.
    times : {"elapsed", "clock"}, optional
        How to read a sheet's 00:10:30. Needed only if both ways fit the recordings.
    seizure_types : list of str, optional
        Your own names for seizures, beside those that ictal knows. Once this is given, even as an empty
        list, other unknown values in the labels count as background and no longer raise an error.
    columns : dict, optional
        The titles of columns that ictal doesn't recognise, by role: `{"start": "Von", "type": "Was"}`.
    no_file_no_seizure : bool, default=False
        Take a recording without labels, such as a BIDS run without an events file, as seizure-free.
    unit : {"uV", "mV", "V", "nV"}, optional
        The unit of channels whose header gives none.
    subject_level : int, optional
        Which part of the path names the subject: 1 is the first below the folder given, 0 that folder.

    Raises
    ------
    LabelError
        If `labels` can't be used, with a line for every bad row, or if a label's meaning is unknown.
    SubjectError
        If the folders leave open whose a recording is.
    """
    if isinstance(data, str | os.PathLike) and not os.path.lexists(data):
        raise OptionError(f"{data} does not exist.")
    study = open_study(data, **options)
    if study.label_problems:
        raise LabelError("\n".join(study.label_problems))
    # Recordings that a sheet leaves out are in no count, so it does not matter whose they are.
    counted = study.records if options.get("labels") is None else study.labelled
    study.require_subjects(record for record in counted if record.path.is_absolute())
    return study


def open_study(data: Data, *, with_labels: bool = True, **options: Unpack[StudyOptions]) -> Study:
    """Read a study as far as it goes, leaving what is wrong in its `label_problems` and `doubts`."""
    if unknown := options.keys() - StudyOptions.__annotations__:
        raise TypeError(f"There is no option {min(unknown)!r}.")
    if isinstance(data, Study | Timeline):
        if given := [name for name, value in options.items() if value is not None and value is not False]:
            raise OptionError(f"This study has been read already. Give {given[0]}= to read_study.")
        return data if isinstance(data, Study) else Study(data.records)
    unit, level = options.pop("unit", None), options.pop("subject_level", None)
    subjects = PathSubjects(level)
    by_subject = data if isinstance(data, Mapping) else {"": data}
    groups = {str(subject): _listed(own) for subject, own in by_subject.items()}
    sources = _find_sources(groups)
    names = _distinct_names(sources)
    records, unreadable = [], []
    for path, source in sources.items():
        try:
            recording = as_recording(source.given, unit=unit)
        except RecordingError as error:
            unreadable.append(Unreadable(path=path, name=names[path], subject="", error=str(error)))
            continue
        start = None if is_placeholder(recording.start) else recording.start
        records.append(
            Record(recording=recording, path=path, name=names[path], subject=source.subject, start=start)
        )

    def subject_of(path: Path, subjects: PathSubjects = subjects) -> str:
        source = sources[path]
        return source.subject or (subjects.find(source.root, source.name) if source.root else source.name)

    problems: tuple[str, ...] = ()
    if with_labels:
        is_folder = all(
            isinstance(one, str | os.PathLike) and Path(one).is_dir()
            for own in groups.values()
            for one in own
        )
        failed = [file.path for file in unreadable]
        # What labels ask about raises no doubts, since they may name the subject themselves.
        ask = partial(subject_of, subjects=PathSubjects(level))
        records, problems = label_records(records, failed, ask, is_whole_study=is_folder, **options)  # type: ignore[misc]
    nameless = [record for record in records if not record.subject and not sources[record.path].root]
    # Each seed simulates another person.
    unclaimed = [one.name for one in nameless if len(nameless) > 1 and one.label_source != "simulation"]
    # A folder's name is spelt as the labels spell it, or else as the first such folder does.
    spellings = {subject_key(name): name for name in {person(one.subject) for one in records} if name}

    def spelt(name: str) -> str:
        return spellings.setdefault(subject_key(name), name)

    records = [replace(one, subject=person(one.subject) or spelt(subject_of(one.path))) for one in records]
    unreadable = [replace(file, subject=spelt(subject_of(file.path))) for file in unreadable]
    records, doubts = _check_times(records, subjects)
    doubts |= {spelt(name): doubt for name, doubt in subjects.doubts().items()}
    doubts |= {name: f"Nothing says whose {name} is." for name in unclaimed}
    return Study(records, unreadable=unreadable, label_problems=problems, doubts=doubts)


def _listed(data: Any) -> Sequence[Any]:
    return list(data) if isinstance(data, Iterable) and not isinstance(data, str) else [data]


def _find_sources(groups: Mapping[str, Sequence[Any]]) -> dict[Path, _Source]:
    """Return each recording once, by its absolute path or, if it is in memory, by a name of its own."""
    sources: dict[Path, _Source] = {}
    for subject, item in ((subject, item) for subject, items in groups.items() for item in items):
        if not isinstance(item, str | os.PathLike):
            recording = as_recording(item)
            origin = recording.path or getattr(item, "filenames", [None])[0]
            root = origin and origin.parent.resolve()
            name = origin.name if origin else f"{subject}/{recording.name}".lstrip("/")
            # Arrays have no names of their own, and two Raws may be cut from one file.
            numbered = chain([name], (f"{name} {number}" for number in count(2)))
            name = next(name for name in numbered if Path(root or "", name) not in sources)
            sources[Path(root or "", name)] = _Source(recording, root, name, subject)
        elif (path := Path(item)).is_dir():
            root, depth = path.resolve(), len(path.parts)
            for file in find_recordings(path):
                name = "/".join(file.parts[depth:])
                sources.setdefault(root / name, _Source(file, root, name, subject))
        else:
            root = path.parent.resolve()
            sources.setdefault(root / path.name, _Source(path, root, path.name, subject))
    return sources


def _distinct_names(sources: Mapping[Path, _Source]) -> dict[Path, str]:
    """Name each file by its path below the folder given, or if names clash, below one that holds all."""
    names = {path: source.name for path, source in sources.items()}
    if len(set(names.values())) < len(names):
        shared = Path(os.path.commonpath([source.root for source in sources.values() if source.root]))
        names |= {path: path.relative_to(shared).as_posix() for path in names if sources[path].root}
    return names


def is_placeholder(start: datetime | None) -> bool:
    """Anonymisers write 1 January of 1900, 1970, 1985 or 2000."""
    return start is not None and (start.month, start.day) == (1, 1) and start.year <= _LAST_PLACEHOLDER_YEAR


def _check_times(records: Sequence[Record], subjects: PathSubjects) -> tuple[list[Record], dict[str, str]]:
    """Nobody is recorded twice at once, so such files have placeholder dates or belong to two subjects."""
    placeholders, doubts = set(), {}
    for subject, timeline in Study(records).items():
        for indices in find_overlaps(timeline.records):
            first, second = pair = [timeline.records[index] for index in indices]
            # TUSZ keeps the year, and starts all its files as it begins.
            if all(f"{record.start:%m-%d %H:%M:%S}" == "01-01 00:00:00" for record in pair):
                placeholders.update(pair)
            elif subjects.is_inferred(subject) and subject not in doubts and not _are_copies(first, second):
                doubts[subject] = (
                    f"{first.recording.name} and {second.recording.name} were recorded at the same time, so "
                    f"{subject} may be several subjects."
                )
    return [replace(record, start=None) if record in placeholders else record for record in records], doubts


def _are_copies(first: Record, second: Record) -> bool:
    try:
        return first.recording.fingerprint() == second.recording.fingerprint()
    except RecordingError:
        return False
