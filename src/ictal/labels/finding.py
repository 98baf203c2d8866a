"""The way into this package: give records their labels, from whichever source has them."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict, Unpack

from ictal.errors import IctalError, LabelError, OptionError
from ictal.events.event import Event, of_kind, union
from ictal.events.spans import cut
from ictal.files import PathLike
from ictal.labels.marks import Mark, events_from_marks
from ictal.labels.matching import Files
from ictal.labels.placing import SLACK_S, TIMES, label_from_sheet
from ictal.labels.public_sets import read_chbmit_summary, read_siena_list, siena_key, siena_seizures
from ictal.labels.record import Record
from ictal.labels.sheet import read_sheet
from ictal.labels.szcore import event_stem, read_event_file
from ictal.labels.tables import read_frame, read_table
from ictal.outputs.receipts import EVENTS_SUFFIX, find_receipts, wrote
from ictal.recordings.montage import scalp_montage

if TYPE_CHECKING:
    import pandas as pd

type _Given = PathLike | pd.DataFrame


class LabelOptions(TypedDict, total=False):
    """Where labels are, and how to read them. `ictal.read_study` explains each."""

    labels: _Given | None
    times: str | None


def label_records(
    records: Sequence[Record],
    unreadable: Iterable[Path],
    subject_of: Callable[[Path], str],
    *,
    is_whole_study: bool,
    **options: Unpack[LabelOptions],
) -> tuple[list[Record], tuple[str, ...]]:
    """Return the records with their labels, and a line for each thing that is wrong with `labels`.

    A record gets a subject only if its labels name one, and a shared file becomes a record for each animal.
    `subject_of` says whose a file is where the labels don't. A sheet may name the `unreadable` files, and
    unless `is_whole_study`, files that are not here.
    """
    labels, times = options.get("labels"), options.get("times")
    if times not in (None, *TIMES):
        raise OptionError(f"times must be {' or '.join(TIMES)}, got {times!r}.")
    files = Files({record.path: record for record in records}, unreadable, subject_of, is_whole_study)
    try:
        given, problems = ([], []) if labels is None else _read_given(labels, files, times)
    except (LabelError, OSError) as error:
        return list(records), (_explain(error),)
    by_path = defaultdict(list)
    for record in given:
        by_path[record.path].append(record)
    own = _OwnLabels()
    labelled: list[Record] = []
    for record in records:
        try:
            labelled += [_complete(one, own) for one in by_path[record.path]] or [own.find(record) or record]
        except (IctalError, OSError) as error:
            labelled.append(replace(record, label_error=_explain(error)))
    return labelled, tuple(problems)


def _explain(error: Exception) -> str:
    return f"{error.filename} can't be read: {error.strerror}." if isinstance(error, OSError) else str(error)


def _read_given(labels: _Given, files: Files, times: str | None) -> tuple[list[Record], list[str]]:
    if not isinstance(labels, str | os.PathLike):
        if not hasattr(labels, "itertuples"):
            raise OptionError(f"labels must be a path or a pandas DataFrame, got {type(labels).__name__}.")
        return label_from_sheet(read_sheet("The DataFrame", read_frame(labels)), files, times)
    if Path(labels).is_dir():
        return _from_reviews(Path(labels), files.records.values(), files.subject_of), []
    try:
        table = read_table(Path(labels))
    except FileNotFoundError:
        raise OptionError(f"{labels} does not exist.") from None
    return label_from_sheet(read_sheet(os.fspath(labels), table), files, times)


def _from_reviews(folder: Path, records: Iterable[Record], subject_of: Callable[[Path], str]) -> list[Record]:
    from ictal.labels.review_folder import reviewed_labels

    reviewed = defaultdict(list)
    for (path, channels), events in reviewed_labels(folder).items():
        reviewed[path.resolve()].append((channels, events))
    if not reviewed:
        raise LabelError(
            f"{folder} holds no review. Run `ictal review` on the output of `ictal detect`, or give a sheet."
        )
    subjects = {
        (one.recording, one.own_channels): one.subject for one in find_receipts(folder) if one.own_channels
    }
    found = []
    for record in records:
        for channels, events in reviewed.get(path := record.path.resolve(), ()):
            labelled = replace(record, events=events, label_source=folder.name or str(folder))
            # A scalp recording is one person's, whichever channels were judged. Others may be shared.
            if channels and ((path, channels) in subjects or not scalp_montage(record.recording.channels)):
                subject = subjects.get((path, channels)) or f"{subject_of(record.path)} {'+'.join(channels)}"
                labelled = replace(labelled, channels=channels, subject=subject)
            found.append(labelled)
    if not found:
        raise LabelError(
            f"{folder} reviews other recordings, such as {min(reviewed)}. Give the folder that holds them."
        )
    return found


def _complete(record: Record, own: _OwnLabels) -> Record:
    """Finish a record that `labels` speaks of. If only a seizure runs into it, the rest needs labels too."""
    if record.label_error:
        raise LabelError(record.label_error)
    if record.is_labelled:
        return _with_events(record, record.events, record.label_source)
    if record.channels is None and (found := own.find(record)):
        return _with_events(record, record.events + found.events, found.label_source)
    rest = cut([(0, record.duration_s)], [(0, max(event.end_s for event in record.events))])
    unseen = [Event(onset_s=start_s, duration_s=stop_s - start_s, kind="ignore") for start_s, stop_s in rest]
    return _with_events(record, [*record.events, *unseen], "the file before")


def _with_events(record: Record, events: Iterable[Event], source: str) -> Record:
    """Label a record with the union of events, cut at its end. A seizure well past that end is an error."""
    duration_s = record.duration_s
    joined = union(events)
    late = [
        f"{event.onset_s:.10g}–{event.end_s:.10g} s"
        for event in of_kind(joined, "seizure")
        if event.end_s > duration_s + SLACK_S or event.onset_s >= duration_s
    ]
    if late:
        raise LabelError(
            f"{record.recording.name} lasts {duration_s:.10g} s, but {source} has a seizure past its end, at "
            f"{', '.join(late)}. Correct the label, or check that the recording is whole."
        )
    fitted = tuple(
        replace(event, duration_s=duration_s - event.onset_s) if event.end_s > duration_s else event
        for event in joined
        if event.onset_s < duration_s
    )
    return replace(record, events=fitted, label_source=source)


class _OwnLabels:
    """Finds the labels that come with a recording: beside it, in its folder's list, or inside it."""

    def __init__(self) -> None:
        self._files_in = cache(_files_in)
        self._read_summary, self._read_list = cache(read_chbmit_summary), cache(read_siena_list)

    def find(self, record: Record) -> Record | None:
        """Return the record with the labels of the first source that has any."""
        sources = (
            (self._from_event_file, self._from_chbmit, self._from_siena) if record.recording.path else ()
        )
        return next(filter(None, (source(record) for source in (*sources, _from_annotations))), None)

    def _beside(self, record: Record, name: str) -> Path | None:
        # Asked several times for each of thousands of files, so no Path is made until one is found.
        names = self._files_in(str(record.path).removesuffix(record.path.name))
        found = names.get(name) or names.get(name.casefold())
        return record.path.with_name(found) if found else None

    def _from_event_file(self, record: Record) -> Record | None:
        path = self._beside(record, event_stem(record.path) + EVENTS_SUFFIX)
        if path is None or wrote(path):
            return None
        found = read_event_file(path)
        return _with_events(record, found.events, path.name) if found.is_about_seizures else None

    def _from_chbmit(self, record: Record) -> Record | None:
        name = record.path.name.casefold()
        if (path := self._beside(record, f"{name[:5]}-summary.txt")) is None:
            return None
        # The summary of chb24 lists only the files with seizures.
        events = self._read_summary(path).get(name, () if re.fullmatch(r"chb24_\d+\.edf", name) else None)
        return None if events is None else _with_events(record, events, path.name)

    def _from_siena(self, record: Record) -> Record | None:
        key = siena_key(record.path.name)
        path = self._beside(record, f"seizures-list-{key[:4]}.txt")
        if path is None or (entry := self._read_list(path).get(key)) is None:
            return None
        return _with_events(record, siena_seizures(entry, record.recording), path.name)


def _files_in(folder: str) -> dict[str, str]:
    """List a folder by name, also in lower case, since Windows doesn't mind the case of a name.

    Unlike `Path.exists`, this raises an error where permission is denied.
    """
    names = sorted(entry.name for entry in os.scandir(folder))
    return {name.casefold(): name for name in names} | {name: name for name in names}


def _from_annotations(record: Record) -> Record | None:
    recording = record.recording
    if (simulated := getattr(recording, "events", None)) is not None:
        return _with_events(record, simulated, "simulation")
    events, problems = events_from_marks(
        Mark(note.onset_s, note.duration_s or 0.0, note.text.strip(), f"annotation at {note.onset_s:.10g} s")
        for note in recording.annotations()
    )
    if problems:
        raise LabelError(f"{recording.name}, {' '.join(problems)}")
    # Annotations about other things don't show that anybody looked for seizures.
    return _with_events(record, events, "annotations") if of_kind(events, "seizure") else None
