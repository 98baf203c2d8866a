"""The labels that come with a recording: in a file beside it, in its folder's list, or inside it."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from ictal.errors import LabelError
from ictal.events.event import Event, of_kind, union
from ictal.labels import chbmit, siena
from ictal.labels.marks import Mark, events_from_marks
from ictal.labels.placing import SLACK_S
from ictal.labels.szcore import event_stem, read_event_file
from ictal.outputs.receipts import EVENTS_SUFFIX, wrote
from ictal.recordings.recording import Recording


@dataclass(frozen=True, slots=True)
class Labels:
    """A recording's events, and the name of where they are from."""

    events: tuple[Event, ...]
    source: str


class OwnLabels:
    """Looks for labels in each kind of source in turn. A folder's lists are read once."""

    def __init__(self) -> None:
        self._files_in = cache(_files_in)
        self._read_summary = cache(chbmit.read_summary)
        self._read_list = cache(siena.read_list)

    def find(self, path: Path, recording: Recording) -> Labels | None:
        """Return a recording's labels, or None if it is unlabelled."""
        sources: list[Callable[[Path, Recording], Labels | None]] = [
            self._from_event_file,
            self._from_chbmit,
            self._from_siena,
            _from_annotations,
        ]
        for source in sources if recording.path else [_from_annotations]:
            if labels := source(path, recording):
                return replace(labels, events=fit_events(labels.events, recording, labels.source))
        return None

    def _from_event_file(self, path: Path, _: Recording) -> Labels | None:
        name = event_stem(path) + EVENTS_SUFFIX
        beside = path.with_name(name)
        if not os.path.lexists(beside):
            # Windows doesn't mind the case of a name, so a folder made there may have any.
            beside = self._files_in(path.parent).get(name.casefold(), beside)
        if not os.path.lexists(beside) or wrote(beside):
            return None
        found = read_event_file(beside)
        return Labels(found.events, beside.name) if found.is_about_seizures else None

    def _from_chbmit(self, path: Path, _: Recording) -> Labels | None:
        summary = self._files_in(path.parent).get(chbmit.summary_name(path.name))
        if summary is None:
            return None
        events = chbmit.seizures_of(self._read_summary(summary), path.name)
        return None if events is None else Labels(events, summary.name)

    def _from_siena(self, path: Path, recording: Recording) -> Labels | None:
        listing = self._files_in(path.parent).get(siena.list_name(path.name))
        if listing is None or (entry := self._read_list(listing).get(siena.file_key(path.name))) is None:
            return None
        events = siena.seizures_of(
            entry, name=recording.name, header_start=recording.start_time, duration_s=recording.duration_s
        )
        return Labels(tuple(events), listing.name)


def fit_events(events: Iterable[Event], recording: Recording, source: str) -> tuple[Event, ...]:
    """Return the union of events, cut at the recording's end. A seizure well past that end is an error."""
    duration_s = recording.duration_s
    joined = union(events)
    late = [
        f"{event.onset_s:.10g}–{event.end_s:.10g} s"
        for event in of_kind(joined, "seizure")
        if event.end_s > duration_s + SLACK_S or event.onset_s >= duration_s
    ]
    if late:
        raise LabelError(
            f"{recording.name} lasts {duration_s:.10g} s, but {source} has a seizure past its end, at "
            f"{', '.join(late)}. Correct the label, or check that the recording is whole."
        )
    return tuple(
        replace(event, duration_s=duration_s - event.onset_s) if event.end_s > duration_s else event
        for event in joined
        if event.onset_s < duration_s
    )


def _files_in(folder: Path) -> dict[str, Path]:
    return {path.name.casefold(): path for path in sorted(folder.iterdir())}


def _from_annotations(_: Path, recording: Recording) -> Labels | None:
    if (simulated := getattr(recording, "events", None)) is not None:
        return Labels(simulated, "simulation")
    events, problems = events_from_marks(
        Mark(note.onset_s, note.duration_s or 0.0, note.text.strip(), f"annotation at {note.onset_s:.10g} s")
        for note in recording.annotations()
    )
    if problems:
        raise LabelError(f"{recording.name}, {' '.join(problems)}")
    # Annotations about other things don't show that anybody looked for seizures.
    return Labels(tuple(events), "annotations") if of_kind(events, "seizure") else None
