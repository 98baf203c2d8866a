"""Detecting seizures in a recording, or in a whole study."""

import math
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from ictal import __version__
from ictal.datasets.continuity import Continued, link_records
from ictal.datasets.reading import Data, StudyOptions, open_study
from ictal.datasets.study import Study
from ictal.detection.channels import as_names
from ictal.detection.choosing import Detectors, choose_detectors, is_per_subject, load_detector
from ictal.detection.detector import Detector
from ictal.detection.extraction import require_unchanged
from ictal.detection.result import Detection
from ictal.detection.results import Result, Results, load_detection
from ictal.detection.saving import ResultsWriter
from ictal.detection.scorer import Scorer, unjudged_events
from ictal.detection.tracking import EventRule
from ictal.errors import (
    ChannelError,
    IctalError,
    LabelError,
    OptionError,
    RecordingError,
    explain,
    report_failures,
)
from ictal.events.event import Event
from ictal.features.windows import Faults
from ictal.files import PathLike, clearing_abandoned
from ictal.outputs.folder import PRIVATE, OutputFolder
from ictal.outputs.receipts import events_path, file_state, read_receipt
from ictal.parallel import Progress, Workers, count_threads
from ictal.recordings.reading import as_recording, find_recordings
from ictal.recordings.recording import Recording

# Threads wait for each other twice a round, so rounds are as long as their features' memory allows.
_VALUES_PER_ROUND = 6_000_000
_FEWEST_CHUNKS_PER_THREAD = 4
_LONG_S = 3600

_Key = tuple[Recording | None, tuple[str, ...] | None] | None
"""A recording, and one subject's channels in it."""


def detect(
    recording: Data,
    detector: Detectors = None,
    *,
    threshold: float | None = None,
    channels: Sequence[str] | None = None,
    out: PathLike | None = None,
    scores: bool = False,
    report: bool = False,
    exports: Sequence[str] = (),
    burden: bool = False,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress | None = None,
    on_subject: Callable[[Results], object] | None = None,
    **reading: Unpack[StudyOptions],
) -> Any:
    """Find the seizures in one recording, or in every recording of a study.

    Parameters
    ----------
    recording, **reading
        A path, a Recording or an `mne.io.Raw`; or a folder, a list or a `Study`, as in `ictal.read_study`.
        Of `labels`, only the subjects and each animal's channels are used.
    detector : Detector, path or dict, optional
        The default is the bundled model, for human scalp EEG. A folder of `<subject>.ictal`, or a dict by
        subject, gives each their own. Those who have none get the bundled one, with a warning.
    threshold : float, optional
        The probability that an event must reach. The default is the model's.
    channels : sequence of str, optional
        Judge only these channels, or pairs such as "F7-T7".
    out : path, optional
        A folder in which each result is saved as it is ready. What is there already is not detected again.
    scores, report, exports, burden
        What else to write in `out`, as the command's options of these names do.
    jobs : int, optional
        Threads; the default is all cores. The result does not depend on it.
    cluster : str, optional
        The address of a Dask scheduler.
    progress, on_subject : callable, optional
        Told a stage's name, how much of it is done and its size; given each subject's results when ready.

    Returns
    -------
    Detection or Results
        A `Detection` for one recording without `out` or `labels`. In `Results`, a recording that can't be
        judged is listed under `failed`, with a warning.
    """
    if not is_per_subject(detector):
        detector = load_detector(detector)
    if out is None and (scores or report or exports or burden):
        raise OptionError("scores=, report=, exports= and burden= write files, so they need out=.")
    if out is None and reading.get("labels") is None and _is_one_recording(recording):
        if not isinstance(detector, Detector):
            study = _open_study(recording, reading)
            if study.unreadable:
                raise RecordingError(study.unreadable[0].error)
            (detector,) = choose_detectors(detector, study).values()
        source = Continued(as_recording(recording, unit=reading.get("unit")))
        return detect_continued(source, detector.with_threshold(threshold), channels, count_threads(jobs))
    writer = None if out is None else ResultsWriter(Path(out), scores, report, exports, burden)
    study = _open_study(recording, reading)
    tasks = list(_plan(study, choose_detectors(detector, study), threshold, channels, reading.get("unit")))
    workers = Workers(jobs=jobs, cluster=cluster, progress=progress)
    if writer:
        writer.drop_gone_failures([path for path in _paths_in(recording) if path.is_dir()])
    n_left, by_subject = Counter(task.result.subject for task in tasks), defaultdict(list)
    for result in _run_and_save(tasks, workers, writer) if writer else _run(tasks, workers):
        report_failures(filter(None, [result.error]))
        by_subject[result.subject].append(result)
        if on_subject and len(by_subject[result.subject]) == n_left[result.subject]:
            on_subject(Results(by_subject[result.subject]))
    in_order = (result for subject in sorted(by_subject) for result in by_subject[subject])
    return Results(in_order, writer.folder if writer else None)


def _is_one_recording(data: Data) -> bool:
    if isinstance(data, str | os.PathLike):
        return not Path(data).is_dir()
    return isinstance(data, Recording | np.ndarray) or hasattr(data, "first_samp")


def _paths_in(data: Data) -> list[Path]:
    given = data if isinstance(data, list | tuple) else [data]
    return [Path(one) for one in given if isinstance(one, str | os.PathLike)]


def _open_study(data: Data, reading: StudyOptions) -> Study:
    study = open_study(data, with_labels=reading.get("labels") is not None, **reading)
    if study.label_problems:
        raise LabelError("\n".join(study.label_problems))
    folders = _paths_in(data)
    # One folder has just been searched, and a second search of a large study is slow.
    for folder in folders if len(folders) > 1 or not (study.records or study.unreadable) else ():
        if folder.is_dir() and not find_recordings(folder):
            report_failures([f"{folder} holds no recordings."])
    return study


@dataclass(frozen=True, slots=True)
class _Task:
    """A result that is yet to get its events. Without `work`, it is final as it stands."""

    result: Result
    work: Callable[..., Detection] | None = None
    source: Continued | None = None
    rule: EventRule | None = None

    @property
    def follows(self) -> _Key:
        """The file that leads into this one."""
        if not (self.source and self.source.earlier):
            return None
        record, _ = self.source.earlier[0]
        return record.recording, record.channels


@dataclass(frozen=True, slots=True)
class _UnderWay:
    """A seizure that reaches the end of a file. It began in an earlier one if `onset_s` is negative."""

    source: Continued
    onset_s: float


def _plan(
    study: Study,
    detectors: dict[str, Detector],
    threshold: float | None,
    channels: Sequence[str] | None,
    unit: str | None,
) -> Iterator[_Task]:
    for file in study.unreadable:
        yield _Task(
            Result(stem=Path(), recording=file.path, name=file.name, subject=file.subject, error=file.error)
        )
    digest = cache(Detector.digest)
    # Where subjects are in doubt, only the files of one folder lead into each other.
    linkable = [
        replace(one, subject=str(one.path.parent)) if one.subject in study.doubts else one
        for one in study.records
    ]
    history_s = max((detector.history_s for detector in detectors.values()), default=0)
    for record, source in zip(study.records, link_records(linkable, history_s), strict=True):
        model, chosen = detectors[record.subject], as_names(record.channels or channels)
        detector = model.with_threshold(threshold)
        result = Result.of(record, unit=unit, doubt=study.doubts.get(record.subject, ""))
        recordings = [record.recording, *(earlier.recording for earlier, _ in source.earlier)]
        is_rack = detector.separate_channels and not record.channels
        try:
            settings = {
                "version": __version__,
                "model": digest(model),
                "threshold": detector.threshold,
                "merge_s": detector.rule.merge_s,
                "channels": list(chosen or ()),
                "labels": list(record.recording.labels),
                "unit": unit,
                "files": [file_state(recording.path) for recording in recordings if recording.path],
                "fingerprint": record.recording.fingerprint(),
                "separate_channels": is_rack,
                "several_subjects": is_rack and len(chosen or record.recording.labels) > 1,
            }
        except (IctalError, OSError) as error:
            yield _Task(replace(result, error=explain(error)))
            continue
        is_known = settings["fingerprint"] in detector.training_hashes
        yield _Task(
            replace(result, settings=settings, was_trained_on=is_known, duration_s=record.duration_s),
            partial(detect_continued, detector=detector, channels=chosen),
            source,
            detector.rule,
        )


def _run_and_save(tasks: Sequence[_Task], workers: Workers, writer: ResultsWriter) -> Iterator[Result]:
    if writer.is_one_file and len(tasks) > 1:
        raise OptionError(
            f"{writer.out} names one file, and there are {len(tasks)} recordings. Name a folder."
        )
    tasks = [_resume(writer.place(task.result), task) for task in tasks]
    folders = {writer.folder, *(task.result.stem.parent for task in tasks)}
    with clearing_abandoned(one / inner for one in folders for inner in ("", PRIVATE, f"{PRIVATE}/written")):
        for result in _run(tasks, workers):
            try:
                # A mistyped path is no recording of the study.
                yield result if result.error and result.is_missing else writer.save(result)
            except (IctalError, OSError) as error:
                yield replace(result, error=explain(error), unsaved=None)
        writer.finish()


def _resume(placed: Result, task: _Task) -> _Task:
    """Take the result of an earlier run, if that had the same file, model and settings."""
    folder, name = OutputFolder(placed.stem.parent, "detect"), events_path(placed.stem).name
    earlier = read_receipt(placed.stem)
    if placed.error:
        return _Task(placed)
    if earlier and earlier.settings == placed.settings and folder.owns(name):
        # If the private copy is damaged, the recording is detected again.
        with suppress(LabelError):
            saved = replace(placed.holding(load_detection(earlier)), was_resumed=True)
            return replace(task, result=saved, work=None)
    try:
        folder.require_replaceable(name)
    except OptionError as error:
        return _Task(replace(placed, error=str(error)))
    return replace(task, result=placed)


def _run(tasks: Sequence[_Task], workers: Workers) -> Iterator[Result]:
    """Yield each result. A file that a long seizure runs into is detected again, from that seizure's onset.

    On its own, such a file would have only the seizure for a background.
    """
    waiting: dict[_Key, tuple[_Task, Result]] = {}
    finished: dict[_Key, _UnderWay | None] = {}
    for task, result in _run_apart(tasks, workers):
        key = task.follows
        waiting[key] = task, result
        while key in waiting and (key is None or key in finished):
            task, result = waiting.pop(key)
            result, under_way = _follow_on(task, result, finished.get(key), count_threads(workers.jobs))
            key = task.result.source, task.result.own_channels
            finished[key] = under_way
            yield result


def _follow_on(
    task: _Task, result: Result, before: _UnderWay | None, n_threads: int
) -> tuple[Result, _UnderWay | None]:
    """Return the result with the seizure that runs into its file, and the seizure that runs out of it."""
    source, rule, lead_in_s = task.source, task.rule, 0
    if not (source and rule and rule.hold_after_s):
        return result, None
    if before:
        source, lead_in_s = source.after(before.source), math.ceil(source.earlier[0][1] - before.onset_s)
        if task.work and lead_in_s >= rule.hold_after_s:
            result = _complete(replace(task, source=source), n_threads=n_threads, lead_in_s=lead_in_s)
    last = [event for event in result.events if event.end_s + rule.merge_s >= int(result.duration_s)]
    return result, _UnderWay(source, min(event.onset_s or -lead_in_s for event in last)) if last else None


def _run_apart(tasks: Sequence[_Task], workers: Workers) -> Iterator[tuple[_Task, Result]]:
    """Run short recordings side by side, and long ones in turn with every thread."""
    yield from ((task, task.result) for task in tasks if not task.work)
    pending = [task for task in tasks if task.work]
    workers.require_paths(task.result.recording for task in pending)
    long = [task for task in pending if task.result.duration_s > _LONG_S and not workers.cluster]
    if short := [task for task in pending if task.result.duration_s <= _LONG_S or workers.cluster]:
        job = partial(_complete, n_threads=workers.threads_per_job(len(short)))
        yield from zip(short, workers.map(job, short, "Detecting"), strict=True)
    total_s, done_s = sum(int(task.result.duration_s) for task in long), 0

    def tell(seconds: int, _: int) -> None:
        if workers.progress:
            workers.progress("Detecting in long recordings", done_s + seconds, total_s)

    for task in long:
        yield task, _complete(task, n_threads=count_threads(workers.jobs), progress=tell)
        done_s += int(task.result.duration_s)


def _complete(task: _Task, **running: Any) -> Result:
    result = task.result
    assert task.work
    try:
        detection = task.work(task.source, **running)
        if (files := result.settings["files"]) and file_state(result.recording) != files[0]:
            require_unchanged(result.open(), result.settings["fingerprint"])
    except (IctalError, OSError) as error:
        return replace(result, error=explain(error))
    return replace(result.holding(detection), unsaved=detection)


def detect_continued(
    source: Continued,
    detector: Detector,
    channels: Sequence[str] | None,
    n_threads: int,
    progress: Callable[[int, int], None] | None = None,
    lead_in_s: int = 0,
) -> Detection:
    """Detect in a recording that earlier files may lead into. `progress` is told seconds done, and in all.

    Scoring starts `lead_in_s` before the recording, to follow a seizure that is already under way.
    """
    recording, n_seconds = source.recording, source.n_seconds
    try:
        montage = detector.montage(recording.channels, channels)
        rates_hz = [channel.rate_hz for channel in recording.channels]
        scorer = Scorer(detector, montage, rates_hz, earliest_s=source.earliest_s, first_s=-lead_in_s)
    except ChannelError as error:
        raise ChannelError(f"{recording.name}: {error}") from None
    channels = scorer.extractor.channels
    scores = np.empty(lead_in_s + n_seconds, dtype=np.float32)
    faults = np.empty((len(channels), len(scores)), dtype=np.uint8)
    turn_s = scorer.extractor.chunk_s * n_threads
    turn_values = turn_s * len(channels) * scorer.extractor.n_features
    round_s = turn_s * max(_FEWEST_CHUNKS_PER_THREAD, _VALUES_PER_ROUND // turn_values)
    for stop_s in (*range(round_s - lead_in_s, n_seconds, round_s), n_seconds):
        update = scorer.advance(source, stop_s, last=stop_s == n_seconds, n_threads=n_threads)
        known = slice(lead_in_s + update.first_s, lead_in_s + update.first_s + len(update.scores))
        scores[known], faults[:, known] = update.scores, update.faults
        if progress:
            progress(stop_s, n_seconds)
    scores, faults = scores[lead_in_s:], faults[:, lead_in_s:]
    return Detection(
        events=scorer.events,
        scores=scores,
        duration_s=recording.duration_s,
        start=recording.start,
        spans=recording.spans,
        threshold=detector.threshold,
        channels=channels,
        unjudged=unjudged_events(faults),
        judged_s=tuple(n_seconds - int(np.count_nonzero(own)) for own in faults),
        dropouts=_dropouts(channels, faults) if detector.separate_channels else (),
    )


def _dropouts(channels: Sequence[str], faults: Faults) -> tuple[Event, ...]:
    return tuple(
        replace(event, channels=(name,))
        for name, own in zip(channels, faults, strict=True)
        for event in unjudged_events(own[None])
    )
