"""One subject's recordings, from which a detector is adapted, and in which more seizures are looked for."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np

from ictal.adaptation.examples import Adaptation, Part, adapt_to_marks
from ictal.adaptation.fitting import direction
from ictal.adaptation.scanning import FeatureFile, Scan, history_s
from ictal.datasets.continuity import link_records
from ictal.datasets.study import Timeline
from ictal.detection.channels import as_names, training_montage
from ictal.detection.detector import Detector
from ictal.detection.side import FIRST_SECONDS, measure_rhythm, name_side
from ictal.detection.tracking import EventRule, find_events
from ictal.errors import ChannelError, RecordingError, TrainingError
from ictal.events.event import Event
from ictal.features.context import Series
from ictal.labels.record import Record
from ictal.models.personal import PersonalStage, find_channels
from ictal.parallel import count_threads, map_threads
from ictal.recordings.montage import Montage

# A candidate below the threshold extends as long as it is within these log-odds of its peak.
_WEAK_DROP, _WEAK_REACH_S, _STRONG_REACH_S = 1.0, 60, 1800
_NONE_USABLE = "no seizure is labelled in the recordings that can be used."

type Marks = Mapping[str, Iterable[Event]]
"""Events by the name of their record, on its own clock."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Candidate:
    """A stretch of EEG that may be another seizure.

    Attributes
    ----------
    record, event
        Where it is. The event's confidence is the adapted model's, and may be below the threshold.
    example_record, example
        The known seizure that it is most like.
    similarity : float
        How alike the two differ from the background: 1 for the same way, and 0 for unrelated ways.
    """

    record: Record
    event: Event
    example_record: Record
    example: Event
    similarity: float


class Stay:
    """A subject's recordings under one detector, which is adapted anew from any set of decisions.

    Adapting reads only the examples and a sample of the background. Ranking needs every second, so `prepare`
    keeps the features in a temporary file, of 200 MB for a day of 18 channels. Close the stay to free that.

    Parameters
    ----------
    timeline : Timeline
    detector : Detector, optional
        The default is the bundled model. One that is adapted already loses its personal stage.
    channels : sequence of str, optional
        The default is the subject's own in a shared file, else the detector's choice, else all the EEG.
    jobs : int, optional
    """

    def __init__(
        self,
        timeline: Timeline,
        detector: Detector | None = None,
        *,
        channels: Sequence[str] | None = None,
        jobs: int | None = None,
    ) -> None:
        self._general = general = (detector or Detector.bundled()).unadapted()
        self._subject, self._n_threads = timeline.subject, count_threads(jobs)
        self._closing, self._file = ExitStack(), cache(lambda: FeatureFile(self._closing))
        self._scans: list[Scan] = []
        self._refused: list[tuple[Record, RecordingError]] = []
        for record, source in zip(
            timeline.records, link_records(timeline.records, history_s(general)), strict=True
        ):
            try:
                montage = choose_montage(general, record, as_names(channels))
                self._scans.append(Scan(record, source, general, montage))
            except RecordingError as error:
                self._refused.append((record, error))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Delete the stored features."""
        self._closing.close()

    @property
    def problems(self) -> list[str]:
        """A line for each recording that has turned out to be unusable."""
        errors = [*self._refused, *((scan.record, scan.error) for scan in self._scans if scan.error)]
        return [record.explain(error) for record, error in errors]

    def prepare(self, progress: Callable[[int, int], None] | None = None) -> None:
        """Run the general stages over every recording, once. `progress` is told seconds done, and in all."""
        pending = [scan for scan in self._scans if not (scan.general or scan.error)]
        total_s, done_s = sum(scan.n_seconds for scan in pending), 0

        def advance(seconds: int) -> None:
            if progress:
                progress(done_s + seconds, total_s)

        for scan in pending:
            try:
                scan.run(self._file(), self._n_threads, advance)
            except RecordingError as error:
                scan.error = error
            done_s += scan.n_seconds

    def adapt(self, events: Marks | None = None) -> Detector:
        """Return the detector adapted to these seizures and rejected events. The default is the labels."""
        return self.learn(events).detector

    def learn(self, events: Marks | None = None) -> Adaptation:
        """Adapt the detector as `adapt` does, and tell what it learnt from.

        Raises
        ------
        TrainingError
            If there is no seizure that can be judged and told from the background.
        """
        marks = {
            scan: scan.record.events if events is None else tuple(events.get(scan.record.name, ()))
            for scan in self._scans
        }
        try:
            return adapt_to_marks(self._general, marks)
        except TrainingError as error:
            problems = self.problems
            reason = error if any(marks.values()) or not problems else _NONE_USABLE
            raise TrainingError("\n".join([*problems, f"{self._subject}: {reason}"])) from None

    def rank(self, events: Marks, limit: int = 20) -> list[Candidate]:
        """Adapt to these decisions, and return the likeliest other seizures, best first.

        Candidates below the threshold are included. None overlaps one of `events`, of any kind.
        """
        self.prepare()
        events = {name: tuple(own) for name, own in events.items()}
        adaptation = self.learn(events)
        stage, scans = adaptation.detector.personal, [scan for scan in self._scans if scan.general]
        assert stage
        turns = [(scan, *span) for scan in scans for span in scan.turns()]
        pieces = map_threads(lambda turn: turn[0].add_stage(stage, *turn[1:]), turns, self._n_threads)
        log_odds = np.nan_to_num(np.concatenate([np.empty(0, np.float32), *pieces]), nan=-np.inf)
        ends = np.cumsum([scan.n_seconds for scan in scans])
        by_scan = np.split(log_odds, ends[:-1])
        for scan, own in zip(scans, by_scan, strict=False):
            for event in events.get(scan.record.name, ()):
                self._pass_over(own, event)
        directions = np.array([direction(stage, example.features) for *_, example in adaptation.seizures])
        candidates: list[Candidate] = []
        while len(candidates) < limit and log_odds.max(initial=-np.inf) > -np.inf:
            peak = int(log_odds.argmax())
            index = int(np.searchsorted(ends, peak, side="right"))
            scan, own = scans[index], by_scan[index]
            event = self._event_around(scan, own, peak - int(ends[index]) + scan.n_seconds)
            self._pass_over(own, event)
            found = Part(scan, event)
            similarities = _similarities(found, stage, directions)
            record, example, _ = adaptation.seizures[int(similarities.argmax())]
            candidates.append(
                Candidate(
                    record=scan.record,
                    event=self._with_side(found),
                    example_record=record,
                    example=example,
                    similarity=max(0.0, float(similarities.max())),
                )
            )
        return candidates

    def _event_around(self, scan: Scan, log_odds: Series, peak_s: int) -> Event:
        """Return the event that the adapted model finds there, if need be at a lower threshold."""
        assert scan.general
        rule, probabilities = self._general.rule, self._general.calibration.probabilities
        peak = log_odds[peak_s : peak_s + 1]
        is_strong = probabilities(peak)[0] >= rule.threshold
        level = probabilities(peak - _WEAK_DROP / self._general.calibration.slope)[0]
        reach_s = _STRONG_REACH_S if is_strong else _WEAK_REACH_S
        near = slice(max(0, peak_s - reach_s), peak_s + reach_s)
        scores = np.where(log_odds[near] > -np.inf, probabilities(log_odds[near]), np.float32(np.nan))
        lowered = EventRule(
            threshold=rule.edge_threshold if is_strong else float(level), merge_s=rule.merge_s, min_s=0
        )
        events = find_events(scores, lowered, scan.general.top_channels[near], scan.channels)
        event = next(event for event in events if near.start + event.end_s > peak_s)
        return replace(event, onset_s=near.start + event.onset_s)

    def _with_side(self, found: Part) -> Event:
        if not self._general.recipe.uses_rhythm_features:
            return found.event
        features = found.scan.features(*found.example_seconds)[:FIRST_SECONDS]
        return replace(found.event, side=name_side(measure_rhythm(features, found.scan.channels).tolist()))

    def _pass_over(self, log_odds: Series, event: Event) -> None:
        """Take an event out of the ranking, with the seconds that would be merged into it."""
        margin_s = self._general.rule.merge_s
        log_odds[max(0, math.floor(event.onset_s - margin_s)) : math.ceil(event.end_s + margin_s)] = -np.inf


def _similarities(found: Part, stage: PersonalStage, directions: Series) -> Series:
    """Return the cosine between a candidate and each example; 0 if its record lacks their channels."""
    if stage.missing_channels(found.scan.channels):
        return np.zeros(len(directions), dtype=np.float32)
    places = find_channels(stage.channels, found.scan.channels)
    return directions @ direction(stage, found.scan.features(*found.example_seconds)[:, places])


def choose_montage(detector: Detector, record: Record, channels: Sequence[str] | None) -> Montage:
    """Return the signals of a record on which a general model is adapted."""
    chosen = record.channels or channels
    try:
        montage = detector.montage(record.recording.channels, chosen)
    except ChannelError:
        if chosen or detector.recipe.layout != "per_channel":
            raise
        # An animal's or an implant's channels, which the model does not know by name.
        montage, _ = training_montage(record.recording.channels, detector.recipe, None)
    if (
        detector.separate_channels
        and len(montage) > 1
        and (not chosen or detector.recipe.layout != "per_channel")
    ):
        raise ChannelError(
            "the model takes each channel for another animal. Name this animal's channel in the sheet, or "
            "with --channels (channels=)."
        )
    return montage
