"""What a detector found in a study: a result for each recording, and a timeline of them for each subject."""

import json
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ictal.datasets.reading import is_placeholder
from ictal.datasets.study import Chronology, seizure_frame
from ictal.datasets.subjects import ADVICE, PathSubjects
from ictal.detection.result import Detection
from ictal.errors import LabelError, OptionError, SubjectError
from ictal.events.clock import format_length
from ictal.events.continuity import find_overlaps
from ictal.files import PathLike
from ictal.labels.record import Record
from ictal.labels.szcore import event_stem
from ictal.outputs.folder import file_name
from ictal.outputs.receipts import Receipt, file_state, find_receipts, from_json, private_path, to_json
from ictal.recordings.recording import Recording
from ictal.scoring.burden import not_judged

if TYPE_CHECKING:
    import pandas as pd

_MAX_LISTED = 10


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result(Receipt):
    """What was found in one subject's share of one recording, or in `error` why nothing was.

    It has a `Receipt`'s attributes. A saved result leaves its scores on the disk.
    """

    was_resumed: bool = False
    """Whether an earlier run had already done it."""
    source: Recording | None = None
    unsaved: Detection | None = None

    def __repr__(self) -> str:
        return f"<Result {self.name}: {self.error or f'{len(self.events)} seizures'}>"

    @staticmethod
    def of(record: Record, detection: Detection | None = None, **known: Any) -> Result:
        """Return the result for one of a study's records, which is yet to be saved."""
        recording = record.recording
        result = Result(
            stem=output_stem(record),
            recording=record.path.resolve() if recording.path else record.path,
            name=record.name,
            subject=record.subject,
            start=record.start,
            own_channels=record.channels,
            notes=(note.removeprefix(f"{recording.name}: "),) if (note := recording.discrepancy) else (),
            source=recording,
            **known,
        )
        if detection and not result.settings:
            files = [file_state(result.recording)] if recording.path else []
            result = replace(result, settings={"fingerprint": recording.fingerprint(), "files": files})
        return replace(result.holding(detection), unsaved=detection) if detection else result

    def holding(self, detection: Detection) -> Result:
        """Return a copy with all of a detection but its scores."""
        shared = ("duration_s", "events", "dropouts", "channels", "threshold")
        summary = {name: getattr(detection, name) for name in shared}
        # The first release stored no reasons.
        unjudged = detection.unjudged or not_judged(detection.scores)
        return replace(self, unjudged=unjudged, channel_judged_s=detection.judged_s, **summary)

    @property
    def detection(self) -> Detection:
        """The events with each second's score."""
        return self.unsaved or load_detection(self)

    @property
    def judged_s(self) -> float:
        """The whole seconds that were judged."""
        return int(self.duration_s + 1e-6) - sum(span.duration_s for span in self.unjudged)

    @property
    def top_confidence(self) -> float:
        """The confidence of the most confident event, or 0 if there is none."""
        return max((event.confidence or 0 for event in self.events), default=0)

    @property
    def lost_channels(self) -> tuple[str, ...]:
        """The channels that had no EEG for more than half of the time that was judged."""
        judged = zip(self.channels, self.channel_judged_s, strict=False)
        return tuple(name for name, own_s in judged if own_s < self.judged_s / 2)

    def describe_unjudged(self) -> list[str]:
        """Return a phrase for the time that was not judged, with the reasons, and one for lost channels."""
        by_reason: dict[str, float] = defaultdict(float)
        for span in self.unjudged:
            by_reason[span.label] += span.duration_s
        reasons = [
            f"{reason} {format_length(length_s)}" if len(by_reason) > 1 else reason
            for reason, length_s in by_reason.items()
        ]
        why = f" ({', '.join(reasons)})" if any(reasons) else ""
        if not self.judged_s:
            return [f"nothing could be judged{why}"]
        phrases = [f"{format_length(sum(by_reason.values()))} not judged{why}"] if by_reason else []
        lost = self.lost_channels
        left = [name for name in self.channels if name not in lost]
        if 0 < len(left) < len(lost):
            phrases.append(f"only {len(left)} of {len(self.channels)} channels judged ({', '.join(left)})")
        elif lost:
            phrases.append(
                f"{len(lost)} of {len(self.channels)} channels mostly not judged ({', '.join(lost)})"
            )
        return phrases

    def open(self) -> Recording:
        """Open the recording."""
        return self.source or super().open()


class Results(Mapping[str, Chronology[Result]]):
    """What `ictal.detect` found in a study, by subject.

    `found["P01"]` has that subject's `records` (a `Result` for each recording, in order of time), `events`
    (each seizure once, in seconds from the first recording's start) and `to_frame()`.

    Attributes
    ----------
    results : tuple of Result
        The current ones.
    failed : tuple of Result
        Recordings that could not be judged, or have changed since they were. Each has its `error`.
    timelines : tuple
        Every subject's. Where subjects are in doubt, each folder stands for one.
    folder : Path or None
        Where the results were loaded from, and so where their reviews are.
    """

    def __init__(self, results: Iterable[Result], folder: Path | None = None) -> None:
        everything, self.folder = list(results), folder
        self.results = tuple(result for result in everything if not result.error)
        self.failed = tuple(result for result in everything if result.error)
        groups = defaultdict(list)
        for result in _by_animal(self.results):
            groups[result.subject, str(result.recording.parent) if result.doubt else ""].append(result)
        self.timelines = tuple(
            Chronology(key[0], own, min(one.settings.get("merge_s", 0) for one in own))
            for key, own in sorted(groups.items())
        )
        self._by_subject = {timeline.subject: timeline for timeline in self.timelines}
        self._doubts = {one.subject: one.doubt for own in groups.values() for one in own if one.doubt}

    def __getitem__(self, subject: str) -> Chronology[Result]:
        self.require_subjects([subject])
        return self._by_subject[subject]

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_subject)

    def __len__(self) -> int:
        return len(self._by_subject)

    def __repr__(self) -> str:
        return f"<Results: {len(self)} subjects, {len(self.results)} recordings, {len(self.failed)} failed>"

    def require_subjects(self, subjects: Iterable[str] | None = None) -> None:
        """Raise `SubjectError` unless it is clear whose the results of these subjects, or of all, are."""
        for subject in self if subjects is None else subjects:
            if subject in self._doubts:
                raise SubjectError(f"{self._doubts[subject]} Detect again, which is quick. {ADVICE}")

    def describe_own_models(self) -> str:
        """Return a sentence if several subjects were each judged in one way, by a model that none shares."""
        ways = {(subject, *way) for way, subjects in self._subjects_by_way().items() for subject in subjects}
        subjects, models = ({way[at] for way in ways} for at in (0, 1))
        is_own = len(ways) == len(subjects) == len(models) > 1
        return "Each subject was judged with a separate model, at one threshold throughout." * is_own

    def describe_mixed_settings(self, shown: Callable[[str], str] = str) -> str:
        """Return a warning if models or thresholds are mixed in any other way. `shown` names a subject."""
        ways = self._subjects_by_way()
        if len(ways) < 2 or self.describe_own_models():
            return ""
        numbers: dict[str, int] = {}
        has_several = len({model for model, _ in ways}) > 1
        phrases = []
        for names, (model, threshold) in sorted((sorted(map(shown, own)), way) for way, own in ways.items()):
            more = f" and {len(names) - _MAX_LISTED} more" * (len(names) > _MAX_LISTED)
            which = f" with model {numbers.setdefault(model, len(numbers) + 1)}" * has_several
            phrases.append(f"{', '.join(names[:_MAX_LISTED])}{more}{which} at threshold {threshold}")
        listed = "; ".join(phrases[:_MAX_LISTED]) + "; …" * (len(phrases) > _MAX_LISTED)
        return (
            f"The recordings were judged in {len(ways)} different ways, so their counts may not compare: "
            f"{listed}."
        )

    def _subjects_by_way(self) -> dict[tuple[str, str], set[str]]:
        """Return who was judged with each model and threshold."""
        ways = defaultdict(set)
        for result in (one for timeline in self.timelines for one in timeline.records):
            if "model" in result.settings:
                ways[result.settings["model"], f"{result.threshold:.3g}"].add(result.subject)
        return ways

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each seizure, also for one that runs across files.

        The columns are `subject` (empty where it is in doubt), `file`, `onset_s` (in that file),
        `duration_s`, `start` (the onset's date and time), `confidence`, `channels`, `side`, and
        `prolonged` (over five minutes).
        """
        frame = seizure_frame(seizure for timeline in self.timelines for seizure in timeline.seizures())
        frame["subject"] = frame["subject"].mask(frame["subject"].isin(self._doubts))
        return frame.drop(columns="type")

    def save(
        self,
        folder: PathLike,
        *,
        scores: bool = False,
        report: bool = False,
        exports: Sequence[str] = (),
        burden: bool = False,
    ) -> None:
        """Write the results in a folder, as `ictal detect` does with the options of the same names."""
        from ictal.detection.saving import ResultsWriter

        writer = ResultsWriter(Path(folder), scores=scores, report=report, exports=exports, burden=burden)
        # In order of time, since a report tells of the file before.
        in_order = sorted(self.results, key=lambda one: one.start.isoformat() if one.start else "")
        for result in (*in_order, *self.failed):
            loose = result if result.error else replace(result, unsaved=result.detection, was_resumed=False)
            writer.save(writer.place(loose))
        writer.finish()

    @staticmethod
    def load(folder: PathLike) -> Results:
        """Read a folder that `ictal detect` or `save` wrote. The recordings need not be at hand."""
        if not Path(folder).is_dir():
            raise OptionError(f"{folder} is not a folder. Give the one that was the --out of `ictal detect`.")
        root, subjects = Path(folder), PathSubjects()
        receipts = find_receipts(root, with_failed=True)
        results = [load_result(one) for one in receipts]
        results = [one if one.name else _with_subject(one, root, subjects) for one in results]
        # The same recording may have been saved twice, once by its own folder and once by the study's.
        latest: dict[object, Result] = {}
        for result in results:
            source = result.recording if result.recording.is_absolute() else result.stem
            other = latest.setdefault(key := (source, *result.settings.get("channels", ())), result)
            if other is not result:
                latest[key] = max(
                    other, result, key=lambda one: private_path(one.stem, ".json").stat().st_mtime_ns
                )
        doubts = subjects.doubts()
        kept = (
            replace(one, doubt=doubts[one.subject]) if one.subject in doubts else one
            for one in latest.values()
        )
        return Results(kept, root)


def output_stem(record: Record | Result) -> Path:
    """Return where a recording's outputs lie in a folder. An animal that shares a file has its own folder."""
    relative = Path(*(part for part in record.name.split("/") if part != ".."))
    is_shared = record.channels if isinstance(record, Record) else record.own_channels
    return Path(file_name(record.subject) if is_shared else "", relative.parent, event_stem(relative))


def load_result(receipt: Receipt) -> Result:
    """Return a saved result. One whose recording has changed since has an `error` in place of its events."""
    result = Result(**vars(receipt))
    if receipt.error and receipt.is_missing:
        error = f"{receipt.recording} failed, and is now gone. Run `ictal detect` on the study to drop it."
        return replace(result, error=error)
    if receipt.error:
        return result
    if receipt.has_changed():
        error = f"{receipt.recording} has changed since it was judged. Run `ictal detect` on it again."
        return replace(result, error=error, events=())
    if receipt.is_missing:
        note = "the recording is no longer there, so this result can't be checked against it."
        result = replace(result, notes=(*result.notes, note))
    if receipt.duration_s:
        return result
    # The first release's receipts say nothing of the events.
    try:
        detection = load_detection(receipt)
    except LabelError as error:
        return replace(result, error=str(error))
    if not (receipt.name or is_placeholder(detection.start)):
        result = replace(result, start=detection.start)
    return result.holding(detection)


def _with_subject(result: Result, folder: Path, subjects: PathSubjects) -> Result:
    """Complete a result of the first release, whose receipts name no subject."""
    parts = result.recording.parts
    depth = min(len(result.stem.relative_to(folder).parts), len(parts) - 1)
    name = "/".join(parts[-depth:])
    return replace(result, name=name, subject=subjects.find(Path(*parts[:-depth]), name))


def _by_animal(results: Sequence[Result]) -> Iterator[Result]:
    """Divide the results of a model that takes each channel for another animal.

    A channel is one animal throughout a rack, unless the files' clocks don't show them in turn.
    """
    racks: dict[str, list[tuple[str, Result]]] = defaultdict(list)
    for result in results:
        if result.settings.get("separate_channels", result.settings.get("several_subjects")):
            racks[result.subject] += [(channel, result) for channel in result.channels]
        else:
            yield result
    for rack, shares in racks.items():
        for channel in dict.fromkeys(channel for channel, _ in shares):
            files = [result for name, result in shares if name == channel]
            in_turn = all(one.start and not one.doubt for one in files) and not any(find_overlaps(files))
            for result in files:
                place = [rack] * (len(racks) > 1)
                if len(files) > 1 and not in_turn:
                    place = [result.name.rpartition(".")[0]]
                yield replace(
                    result,
                    subject="/".join([*place, channel]),
                    doubt="",
                    own_channels=(channel,),
                    channels=(channel,),
                    channel_judged_s=(),
                    events=tuple(event for event in result.events if channel in event.channels),
                    unjudged=tuple(span for span in result.dropouts if channel in span.channels),
                )


def store_detection(detection: Detection, path: Path) -> None:
    """Write the private copy of a detection, which has all that the event file can't hold."""
    summary = {one.name: getattr(detection, one.name) for one in fields(detection) if one.name != "scores"}
    with path.open("wb") as file:
        np.savez(file, scores=detection.scores, summary=np.frombuffer(to_json(summary).encode(), np.uint8))


def load_detection(receipt: Receipt) -> Detection:
    """Return the detection that a receipt stands for."""
    path = private_path(receipt.stem, ".npz")
    try:
        with path.open("rb") as file, np.load(file) as stored:
            summary = from_json(json.loads(stored["summary"].tobytes()))
            summary["start"] = summary["start"] and datetime.fromisoformat(summary["start"])
            return Detection(scores=stored["scores"], **summary)
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise LabelError(f"{path} is missing or damaged. Run `ictal detect` again.") from error
