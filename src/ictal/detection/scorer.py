"""The one path from samples to scores and events. Files, live streams and clusters all run it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ictal.detection.extraction import FeatureExtractor, Features, Source
from ictal.detection.prediction import Model, Predictions, predict, seconds_per_chunk
from ictal.detection.tracking import EventTracker
from ictal.events.event import Event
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
        self._model, self._recipe = model, model.recipe
        self.extractor = FeatureExtractor(model.recipe, model.rate_hz, montage, source_rates_hz)
        channels = self.extractor.channels
        alone = [slice(index, index + 1) for index in range(len(channels))]
        self._subjects = alone if model.separate_channels else [slice(None)]
        self._trackers = [EventTracker(model.rule, channels[subject]) for subject in self._subjects]
        self.extracted_s = max(earliest_s, -self._recipe.history_s)
        self._features = self.extractor.blank(self.extracted_s + self._recipe.history_s)
        self._scored_s = 0
        self._events: list[Event] = []

    @property
    def events(self) -> tuple[Event, ...]:
        """The events that have ended, by onset."""
        return tuple(sorted(self._events, key=lambda event: (event.onset_s, event.channels)))

    def advance(self, source: Source, stop_s: int, *, last: bool = False, n_threads: int = 1) -> Update:
        """Extract features up to `stop_s`, and score all that have context. `last` ends the signal."""
        spans = _cut(self.extracted_s, stop_s, self.extractor.chunk_s, n_threads)
        fresh = map_threads(
            lambda span: self.extractor.extract_features(source, *span), spans, _at_most(n_threads, spans)
        )
        ending = self.extractor.blank(self._recipe.future_s if last else 0)
        features = np.concatenate([self._features, *fresh, ending]) if spans or last else self._features
        self.extracted_s = max(self.extracted_s, stop_s)
        first_s = self._scored_s
        own_scores = self._score(features, n_threads)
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

    def _score(self, features: Features, n_threads: int) -> NDArray[np.float32]:
        context_s = self._recipe.history_s + self._recipe.future_s
        origin_s = self._scored_s - self._recipe.history_s
        channels = self.extractor.channels

        def predict_span(span: tuple[int, int]) -> list[Predictions]:
            around = features[span[0] : span[1] + context_s]
            return [
                predict(
                    self._recipe,
                    self._model.step,
                    around[:, subject],
                    origin_s + span[0],
                    channels[subject],
                )
                for subject in self._subjects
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
