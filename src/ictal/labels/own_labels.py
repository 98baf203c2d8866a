"""The labels that come with a recording: in a file beside it, in its folder's list, or inside it."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from ictal.errors import IctalError, LabelError
from ictal.events.continuity import find_previous, order_by_start, seconds_between
from ictal.events.event import Event, of_kind, union
from ictal.labels.columns import Choices
from ictal.labels.marks import (
    MIN_SEIZURE_S,
    SLACK_S,
    Mark,
    MarkList,
    count_values,
    pair_marks,
    shows_a_seizure,
)
from ictal.labels.public_sets import READERS, read_chbmit_summary, read_siena_list, siena_key, siena_seizures
from ictal.labels.record import Record
from ictal.labels.szcore import event_stem, read_event_marks
from ictal.labels.vocabulary import Vocabulary
from ictal.outputs.receipts import EVENTS_SUFFIX, wrote
from ictal.recordings.reading import EDF_SUFFIXES

ANNOTATIONS = "annotations"


def find_own_labels(
    records: Sequence[Record], subject_of: Callable[[Path], str], vocabulary: Vocabulary, choices: Choices
) -> list[Record]:
    """Return each record with the labels of the first source that has any, or with a `label_error`.

    An unlabelled record may yet have events: the doubts among its annotations.
    """
    finder = _Finder(vocabulary, choices)
    done: dict[Record, Record] = {}
    marked: dict[Record, MarkList] = {}
    for record in records:
        try:
            found = finder.find(record)
        except (IctalError, OSError) as error:
            found = replace(record, label_error=explain(error))
        if isinstance(found, Record):
            done[record] = found
        else:
            marked[record] = found
    # Only an export that was split into parts has marks that belong with another file's.
    is_split = any(_may_reach_out(record, found) for record, found in marked.items())
    alone = ([record] for record, found in marked.items() if found.marks or found.is_label)
    for parts in _find_parts(list(marked), subject_of) if is_split else alone:
        done |= zip(parts, _label_parts(parts, [marked[record] for record in parts]), strict=True)
    return [done.get(record, record) for record in records]


def explain(error: Exception) -> str:
    """Return why labels can't be read."""
    return f"{error.filename} can't be read: {error.strerror}." if isinstance(error, OSError) else str(error)


def with_events(record: Record, events: Iterable[Event], source: str) -> Record:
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


class _Finder:
    """Looks in each kind of source in turn. A folder's lists are read once."""

    def __init__(self, vocabulary: Vocabulary, choices: Choices) -> None:
        self._vocabulary, self._choices, self._files_in = vocabulary, choices, cache(_files_in)
        self._read_summary, self._read_list = cache(read_chbmit_summary), cache(read_siena_list)

    def find(self, record: Record) -> Record | MarkList:
        """Return the labelled record, or marks that are yet to be paired."""
        if (simulated := getattr(record.recording, "events", None)) is not None:
            return with_events(record, simulated, "simulation")
        if not (record.recording.path and self._names_beside(record)):
            return self._from_annotations(record)
        listed = self._from_event_file(record)
        if listed and listed.is_label:
            return listed
        if found := self._from_public_file(record) or self._from_chbmit(record) or self._from_siena(record):
            return found
        inside = self._from_annotations(record)
        return listed if listed and not inside.is_label else inside

    def _names_beside(self, record: Record) -> dict[str, str]:
        # Asked several times for each of thousands of files, so no Path is made until one is found.
        return self._files_in(str(record.path).removesuffix(record.path.name))

    def _beside(self, record: Record, name: str) -> Path | None:
        names = self._names_beside(record)
        found = names.get(name) or names.get(name.casefold())
        return record.path.with_name(found) if found else None

    def _from_event_file(self, record: Record) -> MarkList | None:
        path = self._beside(record, event_stem(record.path) + EVENTS_SUFFIX)
        return (
            None if path is None or wrote(path) else read_event_marks(path, self._vocabulary, self._choices)
        )

    def _from_public_file(self, record: Record) -> MarkList | None:
        for ending, read in READERS.items():
            if path := self._beside(record, record.path.stem + ending):
                return read(path, self._vocabulary)
        return None

    def _from_chbmit(self, record: Record) -> Record | None:
        name = record.path.name.casefold()
        if (path := self._beside(record, f"{name[:5]}-summary.txt")) is None:
            return None
        # The summary of chb24 lists only the files with seizures.
        events = self._read_summary(path).get(name, () if re.fullmatch(r"chb24_\d+\.edf", name) else None)
        return None if events is None else with_events(record, events, path.name)

    def _from_siena(self, record: Record) -> Record | None:
        key = siena_key(record.path.name)
        path = self._beside(record, f"seizures-list-{key[:4]}.txt")
        if path is None or (entry := self._read_list(path).get(key)) is None:
            return None
        return with_events(record, siena_seizures(entry, record.recording), path.name)

    def _from_annotations(self, record: Record) -> MarkList:
        marks = [
            Mark(
                note.onset_s,
                # BrainVision gives every marker the length of one sample.
                note.duration_s if note.duration_s and note.duration_s >= MIN_SEIZURE_S else 0.0,
                text,
                self._vocabulary.read(text),
                f"{record.recording.name}, annotation at {note.onset_s:.10g} s",
            )
            for note in record.recording.annotations()
            if (text := note.text.strip())
        ]
        # Annotations about other things don't show that anybody looked for seizures.
        return MarkList(ANNOTATIONS, marks, is_label=shows_a_seizure(marks))


def _files_in(folder: str) -> dict[str, str]:
    """List all but a folder's EDFs by name, also in lower case, since Windows doesn't mind the case.

    Unlike `Path.exists`, this raises an error where permission is denied.
    """
    names = sorted(entry.name for entry in os.scandir(folder) if not entry.name.endswith(EDF_SUFFIXES))
    return {name.casefold(): name for name in names} | {name: name for name in names}


def _may_reach_out(record: Record, found: MarkList) -> bool:
    return any(
        mark.term.edge or mark.onset_s < 0 or not 0 < mark.duration_s <= record.duration_s - mark.onset_s
        for mark in found.marks
        if mark.term.meaning == "seizure"
    )


def _find_parts(records: Sequence[Record], subject_of: Callable[[Path], str]) -> Iterator[list[Record]]:
    """Yield each run of one subject's files that have the same channels and follow each other."""
    groups = defaultdict(list)
    for record in records:
        if record.start:
            groups[record.subject or subject_of(record.path), record.recording.labels].append(record)
        else:
            yield [record]
    for group in groups.values():
        previous, runs = find_previous(group), list[list[Record]]()
        for index in order_by_start(group):
            if index not in previous:
                runs.append([])
            runs[-1].append(group[index])
        yield from runs


def _label_parts(parts: Sequence[Record], lists: Sequence[MarkList]) -> Iterator[Record]:
    """Pair the marks of files that follow each other on one clock, and give each file its share."""
    if not any(found.marks or found.is_label or found.columns for found in lists):
        # Most files of a long study have no mark.
        yield from parts
        return
    offsets_s = [0.0, *(seconds_between(parts[0], part) for part in parts[1:])]
    total_s = offsets_s[-1] + parts[-1].duration_s
    errors = [_find_late(*one, total_s) for one in zip(parts, lists, offsets_s, strict=True)]
    marks: list[Mark] = []
    earlier: set[tuple[str, int]] = set()
    for found, offset_s, error in zip(lists, offsets_s, errors, strict=True):
        shifted = [
            replace(mark, onset_s=mark.onset_s + offset_s) if offset_s else mark for mark in found.marks
        ]
        # Each part may repeat all the marks of the export, and a header's start is rounded to the second.
        marks += [
            mark
            for mark in ([] if error else shifted)
            if not (
                earlier and any((mark.text, round(mark.onset_s) + step) in earlier for step in (-1, 0, 1))
            )
        ]
        earlier.update((mark.text, round(mark.onset_s)) for mark in (shifted if len(parts) > 1 else ()))
    events = pair_marks(marks, total_s)
    for part, found, offset_s, error in zip(parts, lists, offsets_s, errors, strict=True):
        own = list(_share(events, offset_s, part.duration_s))
        # Marks that all lie past the end may be in another unit, so they don't say "no seizure".
        onsets_s = [mark.onset_s for mark in found.marks if mark.term.meaning == "seizure"]
        is_astray = onsets_s and offset_s + min(onsets_s) > total_s
        is_labelled = not error and (of_kind(own, "seizure") or (found.is_label and not is_astray))
        yield replace(
            with_events(part, own, found.source if is_labelled else ""),
            label_error=error,
            label_columns=found.columns,
            label_values=count_values(found.marks, has_notes=found.has_notes),
        )


def _find_late(record: Record, found: MarkList, offset_s: float, total_s: float) -> str | None:
    """Name the seizures that last past the end. Only an annotation may run into the next part."""
    end_s = total_s - offset_s if found.source == ANNOTATIONS else record.duration_s
    late = [
        Event(onset_s=max(mark.onset_s, 0), duration_s=mark.duration_s + min(mark.onset_s, 0))
        for mark in found.marks
        if mark.term.meaning == "seizure" and mark.duration_s > 0 and mark.term.edge != "end"
        if mark.onset_s >= end_s or mark.onset_s + mark.duration_s > end_s + SLACK_S
    ]
    try:
        with_events(record, late, found.source)
    except LabelError as error:
        return str(error)
    return None


def _share(events: Iterable[Event], offset_s: float, duration_s: float) -> Iterator[Event]:
    for event in events:
        onset_s, end_s = max(event.onset_s - offset_s, 0.0), min(event.end_s - offset_s, duration_s)
        if (onset_s, end_s) == (event.onset_s, event.end_s):
            yield event
        elif end_s - onset_s > 1e-6:
            yield replace(event, onset_s=round(onset_s, 6), duration_s=round(end_s - onset_s, 6))
