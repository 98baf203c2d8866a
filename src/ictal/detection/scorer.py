"""The one path from samples to scores and events. Files, live streams and clusters all run it."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ictal.detection.extraction import FeatureExtractor, Features, Source
from ictal.detection.prediction import Model, Predictions, predict, seconds_per_chunk
from ictal.detection.tracking import EventTracker
from ictal.errors import IctalWarning
from ictal.events.event import Event
from ictal.models.stage import Stage, StageInput
from ictal.parallel import map_threads
from ictal.recordings.montage import Montage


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
    """

    first_s: int
    scores: NDArray[np.float32]
    own_scores: NDArray[np.float32]
    started: tuple[Event, ...]
    ended: tuple[Event, ...]


class Scorer:
    """Advances through a source, keeping only the features that later seconds still need.

    The source holds nothing before second `earliest_s`, which is negative if another file leads into it.
    """

    def __init__(
        self, model: Model, montage: Montage, source_rates_hz: Sequence[float], *, earliest_s: int = 0
    ) -> None:
        self._model, self._history_s, self._future_s = model, model.history_s, model.future_s
        self.extractor = FeatureExtractor(model.recipe, model.rate_hz, montage, source_rates_hz)
        channels = self.extractor.channels
        alone = [slice(index, index + 1) for index in range(len(channels))]
        self._subjects = alone if model.separate_channels else [slice(None)]
        self._trackers = [EventTracker(model.rule, channels[subject]) for subject in self._subjects]
        self._stages = [_usable_stages(model, channels[subject]) for subject in self._subjects]
        self.extracted_s = max(earliest_s, -self._history_s)
        self._features = self.extractor.blank(self.extracted_s + self._history_s)
        self._scored_s = 0
        self._events: list[Event] = []

    @property
    def events(self) -> tuple[Event, ...]:
        """The events that have ended, by onset."""
        return tuple(sorted(self._events, key=lambda event: (event.onset_s, event.channels)))

    @property
    def oldest_needed_s(self) -> int:
        """The first second of samples that may still be read."""
        before_s = max((stage.context_s[0] for stage in self._model.added_stages), default=None)
        return (self.extracted_s if before_s is None else self._scored_s - before_s) - self.extractor.reach_s

    def advance(self, source: Source, stop_s: int, *, last: bool = False, n_threads: int = 1) -> Update:
        """Extract features up to `stop_s`, and score all that have context. `last` ends the signal."""
        spans = _cut(self.extracted_s, stop_s, self.extractor.chunk_s, n_threads)
        fresh = map_threads(
            lambda span: self.extractor.extract_features(source, *span), spans, _at_most(n_threads, spans)
        )
        ending = self.extractor.blank(self._future_s if last else 0)
        features = np.concatenate([self._features, *fresh, ending]) if spans or last else self._features
        self.extracted_s = max(self.extracted_s, stop_s)
        first_s = self._scored_s
        own_scores = self._score(source, features, n_threads)
        scores = np.fmax.reduce(own_scores)
        self._scored_s += len(scores)
        self._features = features[len(scores) :]
        started: list[Event] = []
        ended: list[Event] = []
        for tracker in self._trackers:
            if last:
                tracker.close()
            now_sure, now_over = tracker.take_news()
            started += now_sure
            ended += now_over
        self._events += ended
        return Update(
            first_s=first_s, scores=scores, own_scores=own_scores, started=tuple(started), ended=tuple(ended)
        )

    def _score(self, source: Source, features: Features, n_threads: int) -> NDArray[np.float32]:
        context_s = self._history_s + self._future_s
        model, extractor, channels = self._model, self.extractor, self.extractor.channels

        def stage_input(subject: slice, start: int, stop: int) -> StageInput:
            return StageInput(
                known_features=features[:, subject],
                first_s=self._scored_s - self._history_s,
                start_s=self._scored_s + start,
                stop_s=self._scored_s + stop,
                channels=channels[subject],
                read_montage=lambda start_s, stop_s: extractor.read_montage(source, start_s, stop_s)[subject],
            )

        def predict_span(span: tuple[int, int]) -> list[Predictions]:
            return [
                predict(model.recipe, model.step, stage_input(subject, *span), stages)
                for subject, stages in zip(self._subjects, self._stages, strict=True)
            ]

        scores = np.empty((len(self._subjects), max(0, len(features) - context_s)), dtype=np.float32)
        spans = _cut(0, scores.shape[1], seconds_per_chunk(len(channels[self._subjects[0]])), n_threads)
        for (start, stop), predictions in zip(
            spans, map_threads(predict_span, spans, _at_most(n_threads, spans)), strict=True
        ):
            for own, tracker, (log_odds, top_channels) in zip(
                scores, self._trackers, predictions, strict=True
            ):
                own[start:stop] = self._model.calibration.probabilities(log_odds)
                tracker.push(own[start:stop], top_channels)
        return scores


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
