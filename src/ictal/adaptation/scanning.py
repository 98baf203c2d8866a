"""A record's features and general log-odds: computed where they are asked for, or once for all of it."""

import tempfile
import threading
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property

import numpy as np

from ictal.datasets.continuity import Continued
from ictal.detection.detector import Detector
from ictal.detection.extraction import FeatureExtractor, Features
from ictal.detection.prediction import N_TOP_CHANNELS, Predictions, predict, seconds_per_chunk
from ictal.errors import RecordingError
from ictal.features.context import BACKGROUND_HISTORY_S, Series
from ictal.labels.record import Record
from ictal.models.personal import PersonalStage
from ictal.models.stage import StageInput
from ictal.parallel import map_threads
from ictal.recipes.recipe import logit
from ictal.recordings.montage import Montage

# Each turn reads eight minutes of background too, so turns are long.
_TURN_S = 3600


class FeatureFile:
    """Features in a temporary file without a name, which goes when it is closed or the process ends."""

    def __init__(self, closing: ExitStack) -> None:
        self._file = closing.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._lock = threading.Lock()
        self.n_bytes = 0

    def append(self, features: Features) -> None:
        with self._lock:
            self._file.seek(self.n_bytes)
            self.n_bytes += self._file.write(features.data)

    def read_into(self, features: Features, offset: int) -> None:
        with self._lock:
            self._file.seek(offset)
            self._file.readinto(features.reshape(-1).data)


class Scan:
    """One record as the general stages of a detector see it.

    Attributes
    ----------
    general : Predictions or None
        Those of every second, once `run` has been called.
    error : RecordingError or None
        Why a part of the record could not be read.
    """

    def __init__(self, record: Record, source: Continued, detector: Detector, montage: Montage) -> None:
        self.record, self.n_seconds = record, source.n_seconds
        self._source, self._detector = source, detector
        rates_hz = [channel.rate_hz for channel in record.recording.channels]
        self._extractor = FeatureExtractor(detector.recipe, detector.rate_hz, montage, rates_hz)
        self.channels = self._extractor.channels
        self._origin_s = max(source.earliest_s, -history_s(detector))
        self._stored: tuple[FeatureFile, int] | None = None
        self.general: Predictions | None = None
        self.error: RecordingError | None = None

    @cached_property
    def fingerprint(self) -> str:
        return self.record.recording.fingerprint()

    def features(self, start_s: int, stop_s: int) -> Features:
        """Return (n_seconds, n_channels, n_features); NaN where nothing can be judged."""
        features = np.empty((stop_s - start_s, len(self.channels), self._extractor.n_features), np.float32)
        first_s, end_s = np.clip([self._origin_s, self.n_seconds], start_s, stop_s).tolist()
        features[: first_s - start_s] = features[end_s - start_s :] = np.nan
        if self._stored:
            file, offset = self._stored
            offset += (first_s - self._origin_s) * features.strides[0]
            file.read_into(features[first_s - start_s : end_s - start_s], offset)
        else:
            for a_s, b_s in _cut(first_s, end_s, self._extractor.chunk_s):
                features[a_s - start_s : b_s - start_s] = self._extractor.extract_features(
                    self._source, a_s, b_s
                )
        return features

    def predict(self, start_s: int, stop_s: int) -> Predictions:
        """Return what the general stages make of these seconds."""
        detector = self._detector
        given = self._stage_input(start_s, stop_s, detector.history_s, detector.future_s)
        return predict(detector.recipe, detector.step, given, detector.added_stages)

    def margins(self, start_s: int, stop_s: int) -> Series:
        """Return how far the general stages put these seconds above the threshold, in calibrated log-odds."""
        calibration, threshold = self._detector.calibration, float(logit(np.array(self._detector.threshold)))
        log_odds = self.general.log_odds[start_s:stop_s] if self.general else self.predict(start_s, stop_s)[0]
        return calibration.slope * log_odds + (calibration.intercept - threshold)

    def run(self, file: FeatureFile, n_threads: int, advance: Callable[[int], None]) -> None:
        """Keep all the features in `file`, and predict every second. `advance` is told the seconds done."""
        offset = file.n_bytes
        spans = _cut(self._origin_s, self.n_seconds, self._extractor.chunk_s)
        for (_, stop_s), features in zip(
            spans, map_threads(lambda span: self.features(*span), spans, n_threads), strict=True
        ):
            file.append(features)
            advance(max(0, stop_s) // 2)
        self._stored = file, offset
        log_odds = np.empty(self.n_seconds, dtype=np.float32)
        top_channels = np.empty((self.n_seconds, N_TOP_CHANNELS), dtype=np.int16)
        spans = _cut(0, self.n_seconds, seconds_per_chunk(len(self.channels)))
        for span, found in zip(
            spans, map_threads(lambda span: self.predict(*span), spans, n_threads), strict=True
        ):
            log_odds[slice(*span)], top_channels[slice(*span)] = found
            advance((self.n_seconds + span[1]) // 2)
        self.general = Predictions(log_odds, top_channels)

    def turns(self) -> list[tuple[int, int]]:
        """Cut the record into spans for `add_stage`."""
        return _cut(0, self.n_seconds, _TURN_S)

    def add_stage(self, stage: PersonalStage, start_s: int, stop_s: int) -> Series:
        """Return the general log-odds of these seconds with the personal stage's added. Needs `run`."""
        assert self.general
        log_odds = self.general.log_odds[start_s:stop_s]
        if stage.missing_channels(self.channels):
            return log_odds
        before_s, after_s = stage.context_s
        given = self._stage_input(start_s, stop_s, BACKGROUND_HISTORY_S + before_s, after_s)
        return log_odds + np.nan_to_num(stage.log_odds(given, log_odds))

    def _stage_input(self, start_s: int, stop_s: int, before_s: int, after_s: int) -> StageInput:
        return StageInput(
            known_features=self.features(start_s - before_s, stop_s + after_s),
            first_s=start_s - before_s,
            start_s=start_s,
            stop_s=stop_s,
            channels=self.channels,
            read_montage=lambda a_s, b_s: self._extractor.read_montage(self._source, a_s, b_s),
        )


def history_s(detector: Detector) -> int:
    """Return the seconds before a record that the detector reads once it is adapted."""
    return max(detector.history_s, BACKGROUND_HISTORY_S)


def _cut(start_s: int, stop_s: int, longest_s: int) -> list[tuple[int, int]]:
    return [(at_s, min(at_s + longest_s, stop_s)) for at_s in range(start_s, stop_s, longest_s)]
