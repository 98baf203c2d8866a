"""The one path from samples to scores and events. Files, live streams and clusters all run it."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ictal.detection.extraction import FeatureExtractor, Features, Source
from ictal.detection.prediction import Model, Predictions, predict, seconds_per_chunk
from ictal.detection.side import measure_rhythm
from ictal.detection.tracking import EventTracker
from ictal.errors import IctalWarning
from ictal.events.event import Event
from ictal.features.context import Background, BackgroundCache
from ictal.features.windows import Fault, Faults
from ictal.models.stage import Stage, StageInput
from ictal.parallel import map_threads
from ictal.recordings.montage import Montage

# With room to spare, a live stream seldom has to copy the features that it keeps.
_SPARE_S = 120


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Update:
    """What became known.

    Attributes
    ----------
    first_s : int
        The second that `scores` starts at.
    scores : ndarray of shape (n_seconds,)
        Probabilities; NaN where nothing could be judged.
    own_scores : ndarray of shape (n_subjects, n_seconds)
        A row for each channel if the model takes each for another animal, and otherwise one. `scores` is
        the highest of them.
    started : tuple of Event
        Events that are now sure. Their onsets are final; their durations will grow.
    ended : tuple of Event
    faults : ndarray of shape (n_channels, n_seconds)
        The `Fault` that kept each channel from being judged, or 0.
    """

    first_s: int
    scores: NDArray[np.float32]
    own_scores: NDArray[np.float32]
    started: tuple[Event, ...]
    ended: tuple[Event, ...]
    faults: Faults

    @property
    def unjudged(self) -> tuple[Event, ...]:
        """Those of these seconds that could not be judged, as `ignore` events labelled with the reason."""
        return unjudged_events(self.faults, self.first_s)


def unjudged_events(faults: Faults, first_s: int = 0) -> tuple[Event, ...]:
    """Return the spans in which every channel has a fault, as `ignore` events labelled with the reason."""
    reasons = faults.max(axis=0) * faults.all(axis=0)
    changes = np.flatnonzero(np.diff(reasons, prepend=0, append=0)).tolist()
    return tuple(
        Event(
            onset_s=float(first_s + start),
            duration_s=float(stop - start),
            kind="ignore",
            label=Fault(reasons[start]).label,
        )
        for start, stop in pairwise(changes)
        if reasons[start]
    )


class SubjectScorer:
    """Turns one subject's features into scores and events.

    `predict` needs only the seconds nearby, so it runs on any thread. `follow` takes its results in order.
    During a long event it predicts again, against the background from before the onset, so that the seizure
    never becomes its own background.
    """

    def __init__(self, model: Model, channels: tuple[str, ...], first_s: int = 0) -> None:
        self._model, self._channels = model, channels
        self._stages = _usable_stages(model, channels)
        self._held: Background | None = None
        self.tracker, self.cache = EventTracker(model.rule, channels, first_s), BackgroundCache()

    def predict(self, given: StageInput) -> Predictions:
        """Return the log-odds of the input's seconds."""
        model = self._model
        naming_from = model.calibration.log_odds_below(model.rule.edge_threshold)
        return predict(model.recipe, model.step, given, self._stages, naming_from=naming_from)

    def follow(self, given: StageInput, predictions: Predictions) -> NDArray[np.float32]:
        """Pass the next seconds on to the tracker, and return their final probabilities."""
        scores = self._model.calibration.probabilities(predictions.log_odds)
        hold_after_s, tracker = self._model.rule.hold_after_s, self.tracker
        if not tracker.stays_open_s and not (scores >= self._model.rule.edge_threshold).any():
            tracker.push(scores)
            self._held = None
            return scores
        rhythm = np.zeros((len(scores), 3))
        if self._model.recipe.uses_rhythm_features:
            rhythm = measure_rhythm(given.features(given.start_s, given.stop_s), self._channels)
        if hold_after_s is None:
            tracker.push(scores, predictions.top_channels, rhythm)
            return scores
        # Each step stops where an event could first grow long or end, so the cuts of the input don't matter.
        at = 0
        while at < len(scores):
            top_channels, now_s = predictions.top_channels[at:], given.start_s + at
            if tracker.stays_open_s and tracker.lasted_s >= hold_after_s:
                n_seconds = min(tracker.stays_open_s, len(scores) - at)
                self._held = self._held or given.background(now_s - hold_after_s, now_s - hold_after_s + 1)
                held = replace(given, start_s=now_s, stop_s=now_s + n_seconds, held_background=self._held)
                log_odds, top_channels = predict(self._model.recipe, self._model.step, held, self._stages)
                step = slice(at, at + n_seconds)
                scores[step] = np.fmax(scores[step], self._model.calibration.probabilities(log_odds))
            else:
                self._held, step = None, slice(at, at + max(1, hold_after_s - tracker.lasted_s))
            tracker.push(scores[step], top_channels, rhythm[step])
            at = step.stop
        return scores


class Scorer:
    """Advances through a source, keeping only the features that later seconds still need.

    The source holds nothing before second `earliest_s`, which is negative if another file leads into it.
    Scoring starts at second `first_s`.
    """

    def __init__(
        self,
        model: Model,
        montage: Montage,
        source_rates_hz: Sequence[float],
        *,
        earliest_s: int = 0,
        first_s: int = 0,
    ) -> None:
        self._model, self._history_s, self._future_s = model, model.history_s, model.future_s
        self.extractor = FeatureExtractor(
            model.recipe, model.rate_hz, montage, source_rates_hz, separate_channels=model.separate_channels
        )
        channels = self.extractor.channels
        self._subjects = [
            (SubjectScorer(model, channels[own], first_s), own) for own in self.extractor.subjects
        ]
        self.extracted_s = max(earliest_s, first_s - self._history_s)
        # The features from `history_s` before the next second to score, and room for more.
        self._features = self.extractor.blank(self.extracted_s - first_s + self._history_s)
        self._faults = np.full(self._features.shape[:2], Fault.GAP, dtype=np.uint8)
        self._scored_s = first_s
        self._events: list[Event] = []

    @property
    def events(self) -> tuple[Event, ...]:
        """The events that have ended, by onset."""
        return tuple(sorted(self._events, key=lambda event: (event.onset_s, event.channels)))

    @property
    def oldest_needed_s(self) -> int:
        """The first second of samples that may still be read."""
        before_s = max((stage.context_s[0] for stage in self._model.added_stages), default=None)
        return (
            self.extracted_s if before_s is None else self._scored_s - before_s
        ) - self.extractor.lookback_s

    def advance(self, source: Source, stop_s: int, *, last: bool = False, n_threads: int = 1) -> Update:
        """Extract features up to `stop_s`, and score all that have context. `last` ends the signal."""
        features = self._extract(source, stop_s, self._future_s if last else 0, n_threads)
        faults = self._faults
        first_s = self._scored_s
        own_scores = self._score(source, features, n_threads)
        scores = np.fmax.reduce(own_scores)
        self._scored_s += len(scores)
        self._features, self._faults = self._features[len(scores) :], faults[len(scores) :]
        started: list[Event] = []
        ended: list[Event] = []
        for subject, _ in self._subjects:
            if last:
                subject.tracker.close()
            now_sure, now_over = subject.tracker.take_news()
            started += now_sure
            ended += now_over
        self._events += ended
        return Update(
            first_s=first_s,
            scores=scores,
            own_scores=own_scores,
            started=tuple(started),
            ended=tuple(ended),
            faults=faults[self._history_s :][: len(scores)].T.copy(),
        )

    def _extract(self, source: Source, stop_s: int, n_blank: int, n_threads: int) -> Features:
        """Return the kept features, those up to `stop_s`, and `n_blank` seconds without signal."""
        origin_s = self._scored_s - self._history_s
        n_kept, n_known = self.extracted_s - origin_s, max(self.extracted_s, stop_s) - origin_s
        if n_known + n_blank > len(self._features):
            self._features = _with_room(self._features[:n_kept], n_known + n_blank + _SPARE_S)
            self._faults = _with_room(self._faults[:n_kept], len(self._features))

        def extract_span(span: tuple[int, int]) -> None:
            own = slice(span[0] - origin_s, span[1] - origin_s)
            self._features[own], self._faults[own] = self.extractor.extract(source, *span)

        spans = _cut(self.extracted_s, stop_s, self.extractor.chunk_s, n_threads)
        list(map_threads(extract_span, spans, _at_most(n_threads, spans)))
        self.extracted_s = origin_s + n_known
        self._features[n_known : n_known + n_blank] = np.nan
        return self._features[: n_known + n_blank]

    def _score(self, source: Source, features: Features, n_threads: int) -> NDArray[np.float32]:
        context_s = self._history_s + self._future_s
        extractor = self.extractor

        def stage_input(subject: SubjectScorer, own: slice, start: int, stop: int) -> StageInput:
            return StageInput(
                known_features=features[:, own],
                first_s=self._scored_s - self._history_s,
                start_s=self._scored_s + start,
                stop_s=self._scored_s + stop,
                channels=extractor.channels[own],
                read_montage=lambda start_s, stop_s: extractor.read_montage(source, start_s, stop_s)[own],
                cache=subject.cache,
            )

        def predict_span(span: tuple[int, int]) -> list[Predictions]:
            return [subject.predict(stage_input(subject, own, *span)) for subject, own in self._subjects]

        scores = np.empty((len(self._subjects), max(0, len(features) - context_s)), dtype=np.float32)
        longest_s = seconds_per_chunk(len(extractor.channels) // len(self._subjects))
        spans = _cut(0, scores.shape[1], longest_s, n_threads)
        for span, predictions in zip(
            spans, map_threads(predict_span, spans, _at_most(n_threads, spans)), strict=True
        ):
            for row, (subject, own), predicted in zip(scores, self._subjects, predictions, strict=True):
                row[slice(*span)] = subject.follow(stage_input(subject, own, *span), predicted)
        return scores


def _with_room[Value: np.generic](values: NDArray[Value], length: int) -> NDArray[Value]:
    larger = np.empty((length, *values.shape[1:]), dtype=values.dtype)
    larger[: len(values)] = values
    return larger


def _usable_stages(model: Model, channels: Sequence[str]) -> list[Stage]:
    """Return the added stages that these channels allow, and warn of the others."""
    usable = []
    for stage in model.added_stages:
        if missing := stage.missing_channels(channels):
            warnings.warn(
                f"The model's {stage.kind} stage needs {', '.join(missing)}, which the recording lacks. "
                "Only the other stages are used.",
                IctalWarning,
                stacklevel=2,
            )
        else:
            usable.append(stage)
    return usable


def _cut(start: int, stop: int, longest: int, n_threads: int) -> list[tuple[int, int]]:
    """Cut a range into pieces of about equal length, as many for each thread."""
    n_pieces = max(0, -(-(stop - start) // longest))
    if n_pieces > n_threads:
        n_pieces += -n_pieces % n_threads
    return [
        (start + (stop - start) * piece // n_pieces, start + (stop - start) * (piece + 1) // n_pieces)
        for piece in range(n_pieces)
    ]


def _at_most(n_threads: int, spans: Sequence[object]) -> int:
    return max(1, min(n_threads, len(spans)))
