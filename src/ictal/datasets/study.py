"""A folder of recordings, each with its subject and its labels."""

import re
from dataclasses import dataclass
from pathlib import Path

from ictal.errors import IctalError
from ictal.events.event import Event
from ictal.events.szcore import event_stem, read_event_file
from ictal.files import PathLike


@dataclass(frozen=True, slots=True)
class LabelledRecording:
    """One subject's labels for one file. `channels` is set where a file holds several animals."""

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
    """Match the recordings under `data` with their labels."""
    from ictal.recordings.reading import find_recordings

    root = Path(data).absolute()
    recordings, unlabelled, problems = [], [], []
    for path in find_recordings(root):
        beside = path.with_name(f"{event_stem(path)}_events.tsv")
        if not beside.exists():
            unlabelled.append(path)
            continue
        name = path.relative_to(root).as_posix()
        bids = re.search(r"sub-[A-Za-z0-9]+", name)
        subject = bids[0] if bids else path.parent.name
        try:
            events = read_event_file(beside).events
        except IctalError as error:
            problems.append(str(error))
            continue
        recordings.append(LabelledRecording(path, name, "chb01" if subject == "chb21" else subject, events))
    return Study(tuple(recordings), tuple(unlabelled), tuple(problems))
