"""The one way in: give records their labels, from whichever source has them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypedDict, Unpack

from ictal.errors import IctalError, LabelError, OptionError
from ictal.events.event import Event
from ictal.files import PathLike
from ictal.labels.own_labels import OwnLabels, fit_events
from ictal.labels.record import Record
from ictal.labels.sheet_labels import TIMES, SheetLabels, SubjectLabels, label_from_sheet
from ictal.recordings.recording import Recording


class LabelOptions(TypedDict, total=False):
    """Where labels are, and how to read them. `ictal.read_study` explains each."""

    labels: PathLike | None
    times: str | None


def label_records(
    records: Sequence[Record],
    unreadable: Iterable[Path],
    *,
    is_whole_study: bool,
    **options: Unpack[LabelOptions],
) -> tuple[list[Record], tuple[str, ...]]:
    """Return the records with their labels, and a line for each thing that is wrong with `labels`.

    A record gets a subject only if its labels name one, and a shared file becomes a record for each animal.
    A sheet may name the `unreadable` files, and unless `is_whole_study`, files that are not here.
    """
    given, times = options.get("labels"), options.get("times")
    labels = None if given is None else Path(given)
    if times not in (None, *TIMES):
        raise OptionError(f"times must be {' or '.join(TIMES)}, got {times!r}.")
    if labels and not labels.exists():
        raise OptionError(f"{labels} does not exist.")
    recordings = dict.fromkeys(unreadable) | {record.path: record.recording for record in records}
    try:
        sheet = _given_labels(labels, recordings, times, is_whole_study=is_whole_study)
    except LabelError as error:
        return list(records), (str(error),)
    own = OwnLabels()
    labelled: list[Record] = []
    for record in records:
        try:
            if record.path in sheet.spoilt:
                raise LabelError(sheet.spoilt[record.path])
            labelled += _label(record, sheet.by_path.get(record.path, []), labels.name if labels else "", own)
        except IctalError as error:
            labelled.append(replace(record, label_error=str(error)))
        except OSError as error:
            labelled.append(replace(record, label_error=f"{error.filename} can't be read: {error.strerror}."))
    return labelled, sheet.problems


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


def _label(record: Record, given: list[SubjectLabels], source: str, own: OwnLabels) -> list[Record]:
    path, recording = record.path, record.recording
    if not given:
        found = own.find(path, recording)
        return [replace(record, events=found.events, label_source=found.source) if found else record]
    return [
        replace(
            record,
            subject=labels.subject or record.subject,
            channels=labels.channels,
            events=fit_events(
                labels.events + ([] if labels.is_listed else _rest(path, recording, labels, own)),
                recording,
                source,
            ),
            label_source=source,
        )
        for labels in given
    ]


def _rest(path: Path, recording: Recording, spilt: SubjectLabels, own: OwnLabels) -> list[Event]:
    """Label the rest of a file that a seizure runs into: by its own labels, or else as not reviewed."""
    if spilt.channels is None and (found := own.find(path, recording)):
        return list(found.events)
    end_s = max(event.end_s for event in spilt.events)
    rest_s = recording.duration_s - end_s
    return [Event(onset_s=end_s, duration_s=rest_s, kind="ignore")] if rest_s > 0 else []
