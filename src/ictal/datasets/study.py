"""A folder of recordings, each with its subject and its labels."""

from dataclasses import dataclass
from pathlib import Path

from ictal.errors import LabelError
from ictal.events.event import Event
from ictal.files import PathLike


@dataclass(frozen=True, slots=True)
class LabelledRecording:
    """One subject's labels for one file.

    Attributes
    ----------
    path : Path
        Absolute.
    name : str
        The path below the study's folder, with forward slashes.
    events : tuple of Event
        Sorted, and within the recording. Without a seizure among them, the recording is seizure-free.
    channels : tuple of str or None
        The subject's own channels, where a sheet gives them. A file of several animals appears once for each.
    """

    path: Path
    name: str
    subject: str
    events: tuple[Event, ...]
    channels: tuple[str, ...] | None = None


@dataclass(frozen=True, slots=True)
class Study:
    """A folder's labelled recordings, those without labels, and a line for each that can't be used."""

    recordings: tuple[LabelledRecording, ...]
    unlabelled: tuple[Path, ...]
    problems: tuple[str, ...]


def load_study(data: PathLike, *, labels: PathLike | None = None, times: str | None = None) -> Study:
    """Match the recordings under `data` with their labels.

    Parameters
    ----------
    data : path
        A folder, or one recording.
    labels : path, optional
        A sheet of seizures or a reviewed folder. Recordings that it doesn't name keep their own labels.
    times : {"elapsed", "clock"}, optional
        How to read a sheet's 00:10:30. Needed only if both ways fit the recordings.

    Raises
    ------
    LabelError
        If `labels` can't be used. It has a line for every bad row.
    """
    # Most importers want only the types above, and `detect` must start without the readers of sheets.
    from ictal.datasets.inventory import take_inventory

    inventory = take_inventory([Path(data)], labels=None if labels is None else Path(labels), times=times)
    if inventory.label_problems:
        raise LabelError("\n".join(inventory.label_problems))
    usable = [entry for entry in inventory.entries if entry.error is None]
    return Study(
        recordings=tuple(
            LabelledRecording(
                entry.path.absolute(), entry.name, subject.name, subject.events, subject.channels
            )
            for entry in usable
            for subject in entry.subjects
            if subject.events is not None
        ),
        unlabelled=tuple(entry.path.absolute() for entry in usable if entry.subjects[0].events is None),
        problems=tuple(dict.fromkeys(entry.error for entry in inventory.entries if entry.error)),
    )
