"""Detecting in many files: where outputs go, what is already done, and what failed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ictal import __version__
from ictal.datasets.continuity import Continued, link_records
from ictal.detection.detect import detect_continued
from ictal.detection.detector import Detector
from ictal.detection.extraction import require_unchanged
from ictal.detection.outputs import load_detection, require_replaceable, save_detection, write_scores
from ictal.detection.result import Detection
from ictal.errors import IctalError, LabelError, OptionError, RecordingError
from ictal.files import clearing_abandoned
from ictal.labels.record import Record
from ictal.labels.szcore import event_stem
from ictal.outputs.receipts import events_path, private_folder, read_receipt, wrote
from ictal.parallel import Workers, count_threads
from ictal.recordings.reading import find_recordings, read
from ictal.recordings.recording import Recording

_LONG_S = 3600
Failure = IctalError | OSError


@dataclass(frozen=True, slots=True, kw_only=True)
class Outcome:
    """One finished recording. `resumed` means that an earlier run had already done it."""

    path: Path
    recording: Recording
    stem: Path
    detection: Detection
    resumed: bool
    was_trained_on: bool


@dataclass(frozen=True, slots=True)
class _Task:
    path: Path
    stem: Path
    source: Continued
    settings: dict[str, Any]


def detect_files(
    paths: Sequence[Path],
    out: Path,
    detector: Detector,
    *,
    channels: Sequence[str] | None = None,
    unit: str | None = None,
    scores: bool = False,
    workers: Workers,
) -> Iterator[Outcome | Failure]:
    """Detect in files and folders, write under `out`, and yield each recording's outcome or failure.

    `out` is a folder, or for one recording the `.tsv` file to write.
    """
    stems, failures = _plan_outputs(paths, out)
    yield from failures
    folders = {out, *(stem.parent for stem in stems.values())}
    with clearing_abandoned([*folders, *map(private_folder, folders)]):
        yield from _detect_planned(stems, detector, channels, unit, scores, workers)


def _detect_planned(
    stems: dict[Path, Path],
    detector: Detector,
    channels: Sequence[str] | None,
    unit: str | None,
    scores: bool,
    workers: Workers,
) -> Iterator[Outcome | Failure]:
    opened = {}
    for path in stems:
        try:
            opened[path] = read(path.absolute(), unit=unit)
        except (RecordingError, OSError) as error:
            yield error
    shared = {
        "version": __version__,
        "model": detector.digest(),
        "channels": list(channels or ()),
        "unit": unit,
    }
    sources = link_records(
        [
            Record(recording=one, path=path, name=path.name, subject=str(path.parent), start=one.start)
            for path, one in opened.items()
        ],
        detector.recipe.history_s,
    )
    known = set(detector.training_hashes)

    def outcome(task: _Task, detection: Detection, *, resumed: bool) -> Outcome:
        return Outcome(
            path=task.path,
            recording=task.source.recording,
            stem=task.stem,
            detection=detection,
            resumed=resumed,
            was_trained_on=task.settings["fingerprint"] in known,
        )

    tasks = []
    for path, source in zip(opened, sources, strict=True):
        try:
            require_replaceable(stems[path])
            pools_animals = detector.separate_channels and len(channels or source.recording.labels) > 1
            settings = shared | _describe_inputs(source) | {"several_subjects": pools_animals}
            task = _Task(path, stems[path], source, settings)
            if (finished := _finished_earlier(task)) is None:
                tasks.append(task)
                continue
            if scores:
                write_scores(finished, task.stem)
            yield outcome(task, finished, resumed=True)
        except (IctalError, OSError) as error:
            yield error
    for task, result in _run(tasks, detector, channels, workers):
        try:
            if not isinstance(result, Detection):
                raise result
            if _file_state(task.path) != task.settings["files"][0]:
                require_unchanged(task.source.recording, task.settings["fingerprint"])
            recording = task.path.resolve()
            save_detection(
                result, task.stem, recording=recording, unit=unit, settings=task.settings, scores=scores
            )
            yield outcome(task, result, resumed=False)
        except (IctalError, OSError) as error:
            yield error


def _plan_outputs(paths: Sequence[Path], out: Path) -> tuple[dict[Path, Path], list[Failure]]:
    """Return each recording's output stem, and the inputs that can have none."""
    stems: dict[Path, Path] = {}
    owners: dict[str, Path] = {}
    failures: list[Failure] = []
    for given in paths:
        recordings = find_recordings(given) if given.is_dir() else [given]
        if not recordings:
            failures.append(RecordingError(f"{given} holds no recordings."))
        for path in recordings:
            folder = path.parent.relative_to(given) if given.is_dir() else Path()
            stem = out / folder / event_stem(path)
            # Some disks don't tell letter case apart.
            owner = owners.setdefault(str(stem).casefold(), path)
            if owner == path:
                stems.setdefault(path, stem)
            elif owner.resolve() != path.resolve():
                failures.append(
                    RecordingError(
                        f"{path} would write to the same {events_path(stem).name} as {owner}. "
                        "Name a folder that holds both, or give it another --out."
                    )
                )
    if out.suffix == ".tsv" and not out.is_dir():
        if len(stems) > 1:
            raise OptionError(
                f"--out {out} names one file, and there are {len(stems)} recordings. Name a folder."
            )
        stems = dict.fromkeys(stems, out.with_name(out.name.removesuffix("_events.tsv") or out.name))
    return stems, failures


def _describe_inputs(source: Continued) -> dict[str, Any]:
    recordings = [source.recording, *(record.recording for record, _ in source.earlier)]
    return {
        "files": [_file_state(recording.path) for recording in recordings if recording.path],
        "fingerprint": source.recording.fingerprint(),
    }


def _file_state(path: Path) -> list[int]:
    state = path.stat()
    return [state.st_size, state.st_mtime_ns]


def _finished_earlier(task: _Task) -> Detection | None:
    receipt = read_receipt(task.stem)
    if receipt is None or (receipt.recording, receipt.settings) != (task.path.resolve(), task.settings):
        return None
    try:
        return load_detection(receipt) if wrote(events_path(task.stem)) else None
    except LabelError:
        return None


def _run(
    tasks: Sequence[_Task], detector: Detector, channels: Sequence[str] | None, workers: Workers
) -> Iterator[tuple[_Task, Detection | Failure]]:
    """Run short recordings side by side, and long ones in turn with every thread."""
    workers.require_paths(task.path for task in tasks)
    job = partial(_detect_or_fail, detector=detector, channels=channels)
    is_long = [task.source.n_seconds > _LONG_S and not workers.cluster for task in tasks]
    short = [task for task, long in zip(tasks, is_long, strict=True) if not long]
    if short:
        short_job = partial(job, n_threads=workers.threads_per_job(len(short)))
        yield from zip(
            short, workers.map(short_job, [task.source for task in short], "Detecting"), strict=True
        )
    long_tasks = [task for task, long in zip(tasks, is_long, strict=True) if long]
    total_s, done_s = sum(task.source.n_seconds for task in long_tasks), 0

    def tell(seconds: int, _: int) -> None:
        if workers.progress:
            workers.progress("Detecting in long recordings", done_s + seconds, total_s)

    for task in long_tasks:
        yield task, job(task.source, n_threads=count_threads(workers.jobs), progress=tell)
        done_s += task.source.n_seconds


def _detect_or_fail(source: Continued, **settings: Any) -> Detection | Failure:
    try:
        return detect_continued(source, **settings)
    except (IctalError, OSError) as error:
        return error
