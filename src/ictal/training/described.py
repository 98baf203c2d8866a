"""Labelled recordings as features on disk: computed once, read by every fold, and never all in memory."""

import hashlib
import math
import os
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path

import numpy as np

from ictal.datasets.continuity import Continued, link_recordings
from ictal.datasets.study import LabelledRecording
from ictal.detection.channels import Montage, as_names, available_montage, recipe_scalp_montage
from ictal.detection.describing import Describer, Features
from ictal.detection.detector import Detector
from ictal.detection.judging import N_LEADERS, Verdicts, judge, seconds_per_chunk
from ictal.detection.result import Detection
from ictal.detection.tracking import find_events
from ictal.errors import ChannelError, RecordingError, TrainingError
from ictal.events.event import Event
from ictal.models.step import Step
from ictal.parallel import Workers, map_threads
from ictal.recipes.recipe import Recipe
from ictal.recordings.montage import eeg_montage, named_montage
from ictal.recordings.reading import read
from ictal.recordings.recording import Recording


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Described:
    """One subject's features in one recording. Only the seconds from `first_s` to `stop_s` are used.

    Attributes
    ----------
    any_scalp : bool
        Whether `channels` are simply what the file's scalp montage allows.
    recording_hash : str
        The recording's fingerprint.
    store : Path
        Float32 features, (n, n_channels, n_features), from second `origin_s`.
    reach_s : int
        How many later seconds of signal a second's score depends on.
    weight : float
        How much these seconds count in training, beside others of the same subject and class.
    """

    source: LabelledRecording
    recipe: Recipe
    rate_hz: float
    channels: tuple[str, ...]
    any_scalp: bool
    duration_s: float
    start: datetime | None
    n_seconds: int
    recording_hash: str
    store: Path
    origin_s: int
    n_features: int
    reach_s: int
    first_s: int
    stop_s: int
    weight: float = 1.0

    @property
    def subject(self) -> str:
        return self.source.subject

    @property
    def events(self) -> tuple[Event, ...]:
        return self.source.events

    @property
    def fingerprint(self) -> str:
        """Equal for copies of one signal. Two animals in one file are not copies."""
        return hashlib.sha256(repr((self.recording_hash, self.source.channels)).encode()).hexdigest()

    def excerpt(self, first_s: int, stop_s: int) -> "Described":
        """Return the same features with only these seconds in use."""
        first_s = min(max(first_s, self.first_s), self.stop_s)
        return replace(self, first_s=first_s, stop_s=max(first_s, min(stop_s, self.stop_s)))

    def chunks(self) -> list[tuple[int, int]]:
        """Cut the seconds in use into spans that are quick to judge."""
        step_s = seconds_per_chunk(len(self.channels))
        return [
            (start, min(start + step_s, self.stop_s)) for start in range(self.first_s, self.stop_s, step_s)
        ]

    def features(self, first_s: int, stop_s: int) -> Features:
        """Read features; NaN outside the recording."""
        features = np.full((stop_s - first_s, len(self.channels), self.n_features), np.nan, dtype=np.float32)
        stored_s = max(first_s, self.origin_s)
        with self.store.open("rb") as file:
            file.seek((stored_s - self.origin_s) * features[0].nbytes)
            file.readinto(features[stored_s - first_s :].reshape(-1).data)
        return features

    def judge(self, step: Step) -> Verdicts:
        """Judge every second of the recording that is in use, as `detect` would; the rest are NaN."""
        evidence = np.full(self.n_seconds, np.nan, dtype=np.float32)
        leaders = np.full((self.n_seconds, N_LEADERS), -1, dtype=np.int16)
        for start, stop in self.chunks():
            first_s = start - self.recipe.history_s
            features = self.features(first_s, stop + self.recipe.future_s)
            evidence[start:stop], leaders[start:stop] = judge(
                self.recipe, step, features, first_s, self.channels
            )
        return Verdicts(evidence, leaders)


def detect_described(detector: Detector, described: Described) -> Detection:
    """Detect from stored features. Seconds outside the excerpt are not judged."""
    evidence, leaders = described.judge(detector.step)
    scores = detector.calibration.probabilities(evidence)
    return Detection(
        events=tuple(find_events(scores, detector.rule, leaders, described.channels)),
        scores=scores,
        duration_s=described.duration_s,
        start=described.start,
        threshold=detector.threshold,
        channels=described.channels,
    )


def describe_recording(
    labelled: LabelledRecording,
    source: Continued,
    montage: Montage,
    *,
    recipe: Recipe,
    rate_hz: float,
    any_scalp: bool,
    folder: Path,
    n_threads: int = 1,
) -> Described:
    """Compute one recording's features into a new file in `folder`."""
    recording, n_seconds = source.recording, source.n_seconds
    describer = Describer(recipe, rate_hz, montage, [channel.rate_hz for channel in recording.channels])
    origin_s, chunk_s = max(source.earliest_s, -recipe.history_s), describer.chunk_s
    handle, store = tempfile.mkstemp(dir=folder)
    with os.fdopen(handle, "wb") as file:
        for features in map_threads(
            lambda first_s: describer.describe(source, first_s, min(first_s + chunk_s, n_seconds)),
            range(origin_s, n_seconds, chunk_s),
            n_threads,
        ):
            file.write(features.data)
    return Described(
        source=labelled,
        recipe=recipe,
        rate_hz=rate_hz,
        channels=describer.channels,
        any_scalp=any_scalp,
        duration_s=recording.duration_s,
        start=recording.start,
        n_seconds=n_seconds,
        recording_hash=recording.fingerprint(),
        store=Path(store),
        origin_s=origin_s,
        n_features=describer.n_features,
        reach_s=describer.reach_s + recipe.future_s,
        first_s=0,
        stop_s=n_seconds,
    )


@contextmanager
def describe_study(
    recordings: Sequence[LabelledRecording],
    recipe: Recipe,
    *,
    channels: Sequence[str] | None = None,
    unit: str | None = None,
    workers: Workers,
    scratch: Path | None = None,
) -> Iterator[tuple[list[Described], list[str]]]:
    """Yield the recordings' features, and a line for each that failed. The features are deleted afterwards.

    They are kept in `scratch`, or the system's temporary folder; on a cluster, beside the recordings.
    """
    plans, problems = _plan(recordings, recipe, as_names(channels), unit)
    rate_hz = recipe.rate_hz or min((plan.lowest_rate_hz for plan in plans), default=math.nan)
    if scratch is None and workers.cluster and plans:
        scratch = Path(os.path.commonpath([plan.labelled.path.parent for plan in plans]))
    if scratch:
        scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".ictal-features-", dir=scratch) as name:
        folder = Path(name).absolute()
        workers.require_paths([folder, *(plan.labelled.path for plan in plans)])
        n_threads = workers.threads_per_job(len(plans))
        job = partial(
            _describe_or_explain, recipe=recipe, rate_hz=rate_hz, folder=folder, n_threads=n_threads
        )
        results = list(workers.map(job, plans, "Computing features"))
        problems += [result for result in results if isinstance(result, str)]
        yield [result for result in results if isinstance(result, Described)], problems


@dataclass(frozen=True, slots=True)
class _Plan:
    labelled: LabelledRecording
    source: Continued
    montage: Montage
    any_scalp: bool

    @property
    def lowest_rate_hz(self) -> float:
        used = (index for pair in self.montage for index in (pair.plus, pair.minus) if index is not None)
        return min(self.source.recording.channels[index].rate_hz for index in used)


def _plan(
    recordings: Sequence[LabelledRecording], recipe: Recipe, channels: Sequence[str] | None, unit: str | None
) -> tuple[list[_Plan], list[str]]:
    opened: dict[Path, Recording] = {}
    problems = []
    for path in dict.fromkeys(labelled.path for labelled in recordings):
        try:
            opened[path] = read(path, unit=unit)
        except RecordingError as error:
            problems.append(str(error))
    sources = dict(zip(opened, link_recordings(list(opened.values()), recipe.history_s), strict=True))
    plans = []
    for labelled in (labelled for labelled in recordings if labelled.path in opened):
        try:
            plans.append(
                _Plan(
                    labelled,
                    sources[labelled.path],
                    *_choose(opened[labelled.path], labelled, recipe, channels),
                )
            )
        except ChannelError as error:
            problems.append(f"{labelled.name}: {error}")
    if recipe.layout != "per_channel":
        plans = _with_common_channels(plans, recipe)
    return plans, problems


def _choose(
    recording: Recording, labelled: LabelledRecording, recipe: Recipe, channels: Sequence[str] | None
) -> tuple[Montage, bool]:
    if labelled.channels:
        return named_montage(recording.labels, labelled.channels), False
    if channels:
        return available_montage(recording.labels, channels) or named_montage(
            recording.labels, channels
        ), False
    if scalp := recipe_scalp_montage(recipe, recording.labels):
        return scalp, True
    if other := eeg_montage(recording.channels):
        return other, False
    raise ChannelError(f"none of {', '.join(recording.labels)} looks like EEG. Name the EEG with --channels.")


def _with_common_channels(plans: list[_Plan], recipe: Recipe) -> list[_Plan]:
    """Cut the montages down to the channels that all share, in one order, as rows of fixed channels need."""
    if all(plan.labelled.channels for plan in plans) and len({len(plan.montage) for plan in plans}) <= 1:
        return plans
    counts = Counter(derivation.name for plan in plans for derivation in plan.montage)
    common = [name for name, count in counts.items() if count == len(plans)]
    if not common:
        raise TrainingError(
            f"Recipe {recipe.name} needs the same channels in every recording, and these share none. "
            "Choose recordings that do, or use the default recipe."
        )
    by_name = [{derivation.name: derivation for derivation in plan.montage} for plan in plans]
    return [
        replace(plan, montage=tuple(derivations[name] for name in common), any_scalp=False)
        for plan, derivations in zip(plans, by_name, strict=True)
    ]


def _describe_or_explain(
    plan: _Plan, *, recipe: Recipe, rate_hz: float, folder: Path, n_threads: int
) -> Described | str:
    try:
        return describe_recording(
            plan.labelled,
            plan.source,
            plan.montage,
            recipe=recipe,
            rate_hz=rate_hz,
            any_scalp=plan.any_scalp,
            folder=folder,
            n_threads=n_threads,
        )
    except RecordingError as error:
        return str(error) if plan.labelled.path.name in str(error) else f"{plan.labelled.name}: {error}"
