"""Every recording under some paths, with its subjects and labels or the reason why it has none."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ictal.errors import IctalError, LabelError, OptionError
from ictal.events.event import Event
from ictal.labels.own_labels import OwnLabels, fit_events
from ictal.labels.sheet_labels import TIMES, SheetLabels, SubjectLabels, label_from_sheet
from ictal.recordings.reading import find_recordings, read
from ictal.recordings.recording import Recording

_BIDS_SUBJECT = re.compile(r"(?<![^\W_])sub-[^\W_]+")
# CHB-MIT's case 21 is the patient of case 1, recorded again a year and a half later.
_SAME_PERSON = {"chb21": "chb01", "sub-chb21": "sub-chb01"}


@dataclass(frozen=True, slots=True)
class Subject:
    """Somebody in a recording. `events` is None without labels; `channels` is set in a shared file."""

    name: str
    events: tuple[Event, ...] | None = None
    channels: tuple[str, ...] | None = None
    source: str = ""


@dataclass(frozen=True, slots=True)
class Entry:
    """One file.

    Attributes
    ----------
    path : Path
        As it was reached from the path given.
    name : str
        The part of `path` below the folder given.
    recording : Recording or None
        None if it can't be read.
    error : str or None
        Why the recording or its labels can't be used.
    """

    path: Path
    name: str
    recording: Recording | None
    subjects: tuple[Subject, ...]
    error: str | None = None


@dataclass(frozen=True, slots=True)
class Inventory:
    """The files, and a line for each thing that is wrong with the sheet or reviewed folder."""

    entries: tuple[Entry, ...]
    label_problems: tuple[str, ...]


def take_inventory(
    paths: Sequence[Path], *, labels: Path | None = None, times: str | None = None, unit: str | None = None
) -> Inventory:
    """Open the recordings in folders and files, and find their labels. No samples are read.

    `labels`, a sheet or a reviewed folder, replaces the own labels of the recordings that it names.
    """
    if times not in (None, *TIMES):
        raise OptionError(f"times must be {' or '.join(TIMES)}, got {times!r}.")
    for path in [*paths, *filter(None, [labels])]:
        if not path.exists():
            raise OptionError(f"{path} does not exist.")
    entries = _open_all(paths, unit)
    recordings = {path: entry.recording for path, entry in entries.items()}
    try:
        given = _given_labels(labels, recordings, times, is_whole_study=all(map(Path.is_dir, paths)))
    except LabelError as error:
        return Inventory(tuple(entries.values()), (str(error),))
    own = OwnLabels()
    labelled = (
        replace(entry, error=given.spoilt[path])
        if path in given.spoilt
        else _label(entry, given.by_path.get(path, []), labels.name if labels else "", own)
        for path, entry in entries.items()
    )
    return Inventory(tuple(labelled), given.problems)


def _open_all(paths: Iterable[Path], unit: str | None) -> dict[Path, Entry]:
    entries: dict[Path, Entry] = {}
    for given in paths:
        root = given if given.is_dir() else given.parent
        absolute_root = root.resolve()
        for path in find_recordings(given) if given.is_dir() else [given]:
            name = path.relative_to(root).as_posix()
            subjects = (Subject(subject_in_path(Path(absolute_root.name, name))),)
            try:
                entry = Entry(path, name, read(path, unit=unit), subjects)
            except OptionError:
                raise
            except IctalError as error:
                entry = Entry(path, name, None, subjects, str(error))
            entries.setdefault(absolute_root / name, entry)
    return entries


def subject_in_path(path: Path) -> str:
    """Return the `sub-*` in a path, or else the name of its folder."""
    bids = _BIDS_SUBJECT.search(path.as_posix())
    return _person(bids[0] if bids else path.parent.name)


def _person(subject: str) -> str:
    return _SAME_PERSON.get(subject.casefold(), subject)


def _given_labels(
    labels: Path | None,
    recordings: Mapping[Path, Recording | None],
    times: str | None,
    *,
    is_whole_study: bool,
) -> SheetLabels:
    if labels is None:
        return SheetLabels({}, (), {})
    if not labels.is_dir():
        return label_from_sheet(labels, recordings, times=times, is_whole_study=is_whole_study)
    from ictal.labels.decisions import reviewed_labels

    reviewed = {path.resolve(): events for path, events in reviewed_labels(labels).items()}
    if not reviewed:
        raise LabelError(
            f"{labels} holds no review. Run `ictal review` on the output of `ictal detect`, or give a sheet."
        )
    by_path = {
        path: [SubjectLabels("", events=list(events), is_listed=True)]
        for path in recordings
        if (events := reviewed.get(path.resolve())) is not None
    }
    if not by_path:
        raise LabelError(
            f"{labels} reviews other recordings, such as {min(reviewed)}. Give the folder that holds them."
        )
    return SheetLabels(by_path, (), {})


def _label(entry: Entry, given: list[SubjectLabels], source: str, own: OwnLabels) -> Entry:
    recording, by_path = entry.recording, entry.subjects[0]
    if recording is None:
        return entry
    try:
        if not given:
            found = own.find(entry.path, recording)
            return (
                replace(entry, subjects=(Subject(by_path.name, found.events, None, found.source),))
                if found
                else entry
            )
        subjects = []
        for labels in given:
            events = (
                labels.events
                if labels.is_listed
                else labels.events + _rest(entry.path, recording, labels, own)
            )
            name = _person(labels.subject) or by_path.name
            subjects.append(Subject(name, fit_events(events, recording, source), labels.channels, source))
    except IctalError as error:
        return replace(entry, error=str(error))
    except OSError as error:
        return replace(entry, error=f"{error.filename} can't be read: {error.strerror}.")
    return replace(entry, subjects=tuple(subjects))


def _rest(path: Path, recording: Recording, spilt: SubjectLabels, own: OwnLabels) -> list[Event]:
    """Label the rest of a file that a seizure runs into: by its own labels, or else as not reviewed."""
    if spilt.channels is None and (found := own.find(path, recording)):
        return list(found.events)
    end_s = max(event.end_s for event in spilt.events)
    rest_s = recording.duration_s - end_s
    return [Event(onset_s=end_s, duration_s=rest_s, kind="ignore")] if rest_s > 0 else []
