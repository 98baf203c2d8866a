"""Labelled recordings as features on disk: computed once, read by every fold, and never all in memory."""

import math
import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ictal.datasets.continuity import Continued
from ictal.datasets.excerpts import Excerpt
from ictal.detection.detector import Detector
from ictal.detection.extraction import FeatureExtractor, Features, require_unchanged
from ictal.detection.prediction import N_TOP_CHANNELS, Predictions, predict, seconds_per_chunk
from ictal.detection.result import Detection
from ictal.detection.scorer import SubjectScorer
from ictal.labels.record import Record
from ictal.models.stage import StageInput
from ictal.models.step import Step
from ictal.parallel import map_threads
from ictal.recipes.recipe import Recipe
from ictal.recordings.montage import Montage


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class StoredFeatures(Excerpt):
    """An excerpt with its recording's features.

    Attributes
    ----------
    any_scalp : bool
        Whether `channels` are simply what the file's scalp montage allows.
    store : Path
        Float32 features, (n, n_channels, n_features), from second `origin_s`.
    reach_s : int
        How many later seconds of signal a second's score depends on.
    weight : float
        How much these seconds count in training, beside others of the same subject and class.
    unjudged : tuple of (int, int)
        The spans of seconds in which no channel can be judged.
    earlier : tuple of (Path, int)
        The files that lead into this one, each with the first second whose features owe nothing to it.
    hidden_until_s : int or None
        Features before this second read as missing.
    """

    recipe: Recipe
    rate_hz: float
    channels: tuple[str, ...]
    any_scalp: bool
    store: Path
    origin_s: int
    n_features: int
    reach_s: int
    weight: float = 1.0
    unjudged: tuple[tuple[int, int], ...] = ()
    earlier: tuple[tuple[Path, int], ...] = ()
    hidden_until_s: int | None = None

    @property
    def known_from_s(self) -> int:
        """The first second whose features are stored and not hidden."""
        return self.origin_s if self.hidden_until_s is None else self.hidden_until_s

    def chunks(self) -> list[tuple[int, int]]:
        """Cut the seconds in use into spans that are quick to judge."""
        step_s = seconds_per_chunk(len(self.channels))
        return [
            (start, min(start + step_s, self.stop_s)) for start in range(self.first_s, self.stop_s, step_s)
        ]

    def features(self, first_s: int, stop_s: int) -> Features:
        """Read features; NaN where there are none, or they are hidden."""
        features = np.full((stop_s - first_s, len(self.channels), self.n_features), np.nan, dtype=np.float32)
        stored_s = max(first_s, self.known_from_s)
        with self.store.open("rb") as file:
            file.seek((stored_s - self.origin_s) * features[0].nbytes)
            file.readinto(features[stored_s - first_s :].reshape(-1).data)
        return features

    def stage_input(self, start_s: int, stop_s: int, history_s: int, future_s: int) -> StageInput:
        """Return these seconds with the features before and after them."""
        first_s = start_s - history_s
        features = self.features(first_s, stop_s + future_s)
        return StageInput(
            known_features=features, first_s=first_s, start_s=start_s, stop_s=stop_s, channels=self.channels
        )

    def predict(self, step: Step) -> Predictions:
        """Judge every second of the recording that is in use, as `detect` would; the rest are NaN."""
        log_odds = np.full(self.n_seconds, np.nan, dtype=np.float32)
        top_channels = np.full((self.n_seconds, N_TOP_CHANNELS), -1, dtype=np.int16)
        for start, stop in self.chunks():
            given = self.stage_input(start, stop, self.recipe.history_s, self.recipe.future_s)
            log_odds[start:stop], top_channels[start:stop] = predict(self.recipe, step, given)
        return Predictions(log_odds, top_channels)


def hide_other_files(stored: Sequence[StoredFeatures]) -> list[StoredFeatures]:
    """Hide the background that was carried in from a file which is not itself here to its end.

    Such a file may be test data.
    """
    here = {(part.source.path, part.source.channels) for part in stored if part.stop_s == part.n_seconds}

    def hide(part: StoredFeatures) -> StoredFeatures:
        clear_s = [second for path, second in part.earlier if (path, part.source.channels) not in here]
        return replace(part, hidden_until_s=max(part.known_from_s, *clear_s)) if clear_s else part

    return [hide(part) for part in stored]


def detect_stored(detector: Detector, stored: StoredFeatures) -> Detection:
    """Detect from stored features. Seconds outside the excerpt are not judged."""
    scorer = SubjectScorer(detector, stored.channels)
    scores = np.full(stored.n_seconds, np.nan, dtype=np.float32)
    scorer.tracker.push(scores[: stored.first_s])
    for start, stop in stored.chunks():
        given = stored.stage_input(start, stop, detector.history_s, detector.future_s)
        scores[start:stop] = scorer.follow(given, scorer.predict(given))
    scorer.tracker.close()
    return Detection(
        events=tuple(scorer.tracker.take_news()[1]),
        scores=scores,
        duration_s=stored.duration_s,
        start=stored.start,
        threshold=detector.threshold,
        channels=stored.channels,
    )


def store_features(
    record: Record,
    source: Continued,
    montage: Montage,
    *,
    recipe: Recipe,
    rate_hz: float,
    any_scalp: bool,
    folder: Path,
    n_threads: int = 1,
) -> StoredFeatures:
    """Compute one recording's features into a new file in `folder`."""
    recording, n_seconds = source.recording, source.n_seconds
    extractor = FeatureExtractor(
        recipe, rate_hz, montage, [channel.rate_hz for channel in recording.channels]
    )
    origin_s, chunk_s = max(source.earliest_s, -recipe.history_s), extractor.chunk_s
    fingerprint = recording.fingerprint()
    is_unjudged: list[bool] = []
    handle, store = tempfile.mkstemp(dir=folder)
    with os.fdopen(handle, "wb") as file:
        for features in map_threads(
            lambda first_s: extractor.extract_features(source, first_s, min(first_s + chunk_s, n_seconds)),
            range(origin_s, n_seconds, chunk_s),
            n_threads,
        ):
            file.write(features.data)
            is_unjudged += np.asarray(np.isnan(features[:, :, 0]).all(axis=1)).tolist()
    require_unchanged(recording, fingerprint)
    edges = np.flatnonzero(np.diff([False, *is_unjudged[-origin_s:], False])).tolist()
    return StoredFeatures(
        source=record,
        recipe=recipe,
        rate_hz=rate_hz,
        channels=extractor.channels,
        any_scalp=any_scalp,
        recording_hash=fingerprint,
        store=Path(store),
        origin_s=origin_s,
        n_features=extractor.n_features,
        reach_s=extractor.reach_s + recipe.future_s,
        first_s=0,
        stop_s=n_seconds,
        unjudged=tuple(zip(edges[::2], edges[1::2], strict=True)),
        earlier=tuple(
            (file.path, math.ceil(file.duration_s - lead_s) + extractor.lookback_s)
            for file, lead_s in source.earlier
        ),
    )
