"""The way into this package: give records their labels, from whichever source has them."""

import os
import warnings
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from ictal.errors import IctalWarning, LabelError, OptionError
from ictal.events.event import Event
from ictal.events.spans import cut, merge
from ictal.files import PathLike
from ictal.labels.columns import Choices, read_choices
from ictal.labels.layouts import read_any_layout
from ictal.labels.matching import Files
from ictal.labels.own_labels import ANNOTATIONS, explain, find_own_labels, with_events
from ictal.labels.placing import TIMES, label_from_sheet
from ictal.labels.record import Record
from ictal.labels.szcore import Wording
from ictal.labels.tables import read_frame, read_table
from ictal.labels.vocabulary import Vocabulary, quote
from ictal.outputs.receipts import find_receipts, wrote
from ictal.recordings.montage import scalp_montage

if TYPE_CHECKING:
    import pandas as pd

type _Given = PathLike | pd.DataFrame


class LabelOptions(Wording, total=False):
    """Where labels are, and how to read them. `ictal.read_study` explains each."""

    labels: _Given | None
    times: str | None
    no_file_no_seizure: bool


def label_records(
    records: Sequence[Record],
    unreadable: Collection[Path],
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
    vocabulary, choices = Vocabulary(options.get("seizure_types")), read_choices(options.get("columns"))
    files = Files({record.path: record for record in records}, unreadable, subject_of, is_whole_study)
    source = os.fspath(labels) if isinstance(labels, str | os.PathLike) else "The DataFrame"
    try:
        given, problems = _read_given(labels, source, files, times, vocabulary, choices)
    except (LabelError, OSError) as error:
        return list(records), (explain(error),)
    by_path = defaultdict(list)
    for record in given:
        by_path[record.path].append(record)
    # A shared file's own labels don't say which animal they are for.
    left = [one for one in records if not any(own.is_labelled or own.channels for own in by_path[one.path])]
    own = {record.path: record for record in find_own_labels(left, subject_of, vocabulary, choices)}
    labelled: list[Record] = []
    for record in records:
        found = own.get(record.path)
        if found and not by_path[record.path]:
            labelled.append(_finish_own(found, options.get("no_file_no_seizure", False)))
        labelled += [_complete(one, found, Path(source).name) for one in by_path[record.path]]
    labelled, questions = _settle_unknown(labelled, vocabulary, {one.path: source for one in given})
    return labelled, (*questions, *problems)


def _read_given(
    labels: _Given | None,
    name: str,
    files: Files,
    times: str | None,
    vocabulary: Vocabulary,
    choices: Choices,
) -> tuple[list[Record], list[str]]:
    if labels is None:
        return [], []
    if not isinstance(labels, str | os.PathLike):
        if not hasattr(labels, "itertuples"):
            raise OptionError(f"labels must be a path or a pandas DataFrame, got {type(labels).__name__}.")
        return label_from_sheet(
            read_any_layout(name, read_frame(labels), files, vocabulary, choices), files, times
        )
    if Path(labels).is_dir():
        return _from_reviews(Path(labels), files.records.values(), files.subject_of), []
    try:
        table = read_table(Path(labels))
    except FileNotFoundError:
        raise OptionError(f"{labels} does not exist.") from None
    if wrote(Path(labels)):
        raise LabelError(
            f"{labels} is ictal's own output, which is never a label. Review it, and give its folder."
        )
    return label_from_sheet(read_any_layout(name, table, files, vocabulary, choices), files, times)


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


def _finish_own(record: Record, no_file_no_seizure: bool) -> Record:
    if record.is_labelled or record.label_error:
        return record
    if no_file_no_seizure and not any(one.meaning.startswith("seizure") for one in record.label_values):
        return replace(record, label_source="no file")
    return replace(record, events=()) if record.events else record


def _complete(record: Record, own: Record | None, source: str) -> Record:
    """Finish a record that `labels` speaks of. What it doesn't cover has its `own` labels, or is ignored."""
    if record.label_error:
        return replace(record, events=(), label_source="")
    try:
        if record.is_labelled:
            return with_events(record, record.events, record.label_source)
        if own and (own.is_labelled or own.label_error):
            both = replace(own, subject=record.subject, label_values=record.label_values + own.label_values)
            return with_events(both, record.events + own.events, own.label_source)
        if not record.events:
            return record
        rest = cut([(0, record.duration_s)], merge(((one.onset_s, one.end_s) for one in record.events), 0))
        unseen = [
            Event(onset_s=start_s, duration_s=stop_s - start_s, kind="ignore") for start_s, stop_s in rest
        ]
        return with_events(record, [*record.events, *unseen], source)
    except LabelError as error:
        return replace(record, events=(), label_source="", label_error=str(error))


def _settle_unknown(
    records: list[Record], vocabulary: Vocabulary, sources: Mapping[Path, str]
) -> tuple[list[Record], list[str]]:
    """Ask once about all the values of unknown meaning or, if the user has answered, warn once."""
    # Annotations without a seizure are most often about something else, such as a task. They label nothing.
    asking = [one for one in records if _unknown(one) and (one.is_labelled or one.label_columns)]
    idle = [one for one in records if _unknown(one) and not one.is_labelled and not one.label_columns]
    if idle and not vocabulary.is_answered:
        message = (
            f"{_name([one.recording.name for one in idle])}: unlabelled, since no annotation names a "
            f"seizure. If any of {quote(_unknown(*idle))} does, say so with --seizure-types "
            "(seizure_types= in Python)."
        )
        warnings.warn(message, IctalWarning, stacklevel=4)
    if not asking:
        return records, []
    where = _name([sources.get(one.path) or _own_source(one) for one in asking])
    try:
        vocabulary.settle(_unknown(*asking), where, is_whole_study=True)
    except LabelError as error:
        spoilt = {one: replace(one, events=(), label_source="", label_error=str(error)) for one in asking}
        return [spoilt.get(one, one) for one in records], [str(error)]
    settled = {
        one: replace(
            one,
            label_values=tuple(
                value._replace(meaning="background") if value.meaning == "unknown" else value
                for value in one.label_values
            ),
        )
        for one in asking
    }
    return [settled.get(one, one) for one in records], []


def _unknown(*records: Record) -> list[str]:
    values = (value for record in records for value in record.label_values)
    return list(dict.fromkeys(value.value for value in values if value.meaning == "unknown"))


def _own_source(record: Record) -> str:
    is_file = record.label_source not in ("", ANNOTATIONS)
    return (
        str(Path(record.recording.name).with_name(record.label_source)) if is_file else record.recording.name
    )


def _name(sources: Sequence[str]) -> str:
    first, *others = dict.fromkeys(sources)
    return f"{first} and {len(others)} more" if others else first
