"""One subject's recordings, from which a detector is adapted, and in which more seizures are looked for."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, islice, zip_longest
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ictal.adaptation.fitting import Example, direction, fit_personal_stage
from ictal.adaptation.scanning import FeatureFile, Scan, history_s
from ictal.datasets.continuity import link_records
from ictal.datasets.study import Timeline
from ictal.detection.channels import as_names, training_montage
from ictal.detection.detector import Detector
from ictal.detection.tracking import EventRule, find_events
from ictal.errors import ChannelError, RecordingError, TrainingError
from ictal.events.continuity import link_seizures
from ictal.events.event import Event, covered_seconds, of_kind
from ictal.features.context import Series
from ictal.labels.record import Record
from ictal.models.personal import PersonalStage, find_channels
from ictal.parallel import count_threads, map_threads
from ictal.recipes.default import Default
from ictal.recipes.recipe import logit
from ictal.recordings.montage import Montage

POST_ICTAL_S = 60
"""Seconds after a seizure that teach the model where it ends."""

# These bound the time that adapting takes, however long the stay is.
_MOST_EXAMPLES, _LONGEST_EXAMPLE_S = 40, 300
_STRETCH_S, _MOST_STRETCHES, _MOST_POST_ICTAL = 30, 100, 10
_LEAST_BACKGROUND_S = 5
_CLIP_S = 120
_GOLDEN_RATIO = (1 + 5**0.5) / 2
# A candidate below the threshold extends as long as it is within these log-odds of its peak.
_WEAK_DROP, _WEAK_REACH_S, _STRONG_REACH_S = 1.0, 60, 1800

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


class _Part(NamedTuple):
    """The share of an event that lies in one record."""

    scan: Scan
    event: Event

    @property
    def seconds(self) -> tuple[int, int]:
        start_s = min(math.ceil(self.event.onset_s - 0.5), self.scan.n_seconds)
        return start_s, min(max(math.ceil(self.event.end_s - 0.5), start_s + 1), self.scan.n_seconds)


class Learnt(NamedTuple):
    """An adapted detector, the seizures that it learnt from, and a line for each that it could not use."""

    detector: Detector
    stage: PersonalStage
    seizures: list[tuple[Record, Event, Example]]
    n_rejected: int
    omissions: list[str]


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

    Attributes
    ----------
    problems : list of str
        A line for each recording that can't be used.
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
        self.problems: list[str] = []
        for record, source in zip(
            timeline.records, link_records(timeline.records, history_s(general)), strict=True
        ):
            try:
                montage = _choose_montage(general, record, record.channels or as_names(channels))
                self._scans.append(Scan(record, source, general, montage))
            except RecordingError as error:
                self._report(record, error)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Delete the stored features."""
        self._closing.close()

    def prepare(self, progress: Callable[[int, int], None] | None = None) -> None:
        """Run the general stages over all the recordings, once. `progress` is told seconds done, and in all."""
        pending = [scan for scan in self._scans if not scan.general]
        total_s, done_s = sum(scan.n_seconds for scan in pending), 0

        def advance(seconds: int) -> None:
            if progress:
                progress(done_s + seconds, total_s)

        for scan in pending:
            try:
                scan.run(self._file(), self._n_threads, advance)
            except RecordingError as error:
                self._report(scan.record, error)
                self._scans.remove(scan)
            done_s += scan.n_seconds

    def adapt(self, events: Marks | None = None) -> Detector:
        """Return the detector adapted to these seizures and rejected events. The default is the labels."""
        return self.learn(events).detector

    def learn(self, events: Marks | None = None) -> Learnt:
        """Adapt the detector, and tell what from.

        Raises
        ------
        TrainingError
            If there is no seizure that can be judged and told from the background.
        """
        marks = self._marks(events)
        try:
            return self._learn(marks)
        except TrainingError as error:
            raise TrainingError(f"{self._subject}: {error}") from None

    def rank(self, events: Marks, limit: int = 20) -> list[Candidate]:
        """Adapt to these decisions, and return the likeliest other seizures, best first.

        Candidates below the threshold are included. None overlaps one of `events`, of any kind.
        """
        self.prepare()
        events = {name: tuple(own) for name, own in events.items()}
        learnt, marks = self.learn(events), self._marks(events)
        turns = [(scan, *span) for scan in self._scans for span in scan.turns()]
        pieces = map_threads(lambda turn: turn[0].add_stage(learnt.stage, *turn[1:]), turns, self._n_threads)
        log_odds = np.nan_to_num(np.concatenate(list(pieces)), nan=-np.inf)
        ends = np.cumsum([scan.n_seconds for scan in self._scans])
        by_scan = np.split(log_odds, ends[:-1])
        for scan, own in zip(self._scans, by_scan, strict=True):
            for event in marks[scan]:
                self._pass_over(own, event)
        directions = np.array([direction(learnt.stage, example.features) for *_, example in learnt.seizures])
        candidates: list[Candidate] = []
        while len(candidates) < limit and log_odds[peak := int(log_odds.argmax())] > -np.inf:
            index = int(np.searchsorted(ends, peak, side="right"))
            scan, own = self._scans[index], by_scan[index]
            event = self._event_around(scan, own, peak - int(ends[index]) + scan.n_seconds)
            self._pass_over(own, event)
            candidates.append(_beside_example(_Part(scan, event), learnt, directions))
        return candidates

    def _marks(self, events: Marks | None) -> dict[Scan, tuple[Event, ...]]:
        if events is None:
            return {scan: scan.record.events for scan in self._scans}
        return {scan: tuple(events.get(scan.record.name, ())) for scan in self._scans}

    def _learn(self, marks: Mapping[Scan, Sequence[Event]]) -> Learnt:
        scans = list(marks)
        linked = link_seizures([scan.record for scan in scans], list(marks.values()))
        seizures = [[_Part(scans[file], event) for file, event in parts] for parts in linked]
        rejected = [[_Part(scan, event)] for scan in scans for event in of_kind(marks[scan], "rejected")]
        if not seizures:
            where = " in the recordings that can be used" if self.problems else ""
            raise TrainingError(
                f"no seizure is labelled{where}. Adapting needs one: accept it in `ictal review`, or list it "
                "in a sheet for --labels (labels=)."
            )
        # The montage that most seizures were recorded with, or of several the smallest, which more files have.
        counts = Counter(parts[0].scan.channels for parts in seizures)
        channels = max(counts, key=lambda names: (counts[names], -len(names)))
        used, omissions = [], []
        for parts in _spread_over_types(seizures):
            if isinstance(example := self._read_example(parts, channels, marks), Example):
                used.append((parts, example))
            else:
                scan, event = parts[0]
                omissions.append(f"the seizure at {event.onset_s:g} s of {scan.record.name} {example}")
            if len(used) == _MOST_EXAMPLES:
                break
        if not used:
            raise TrainingError(f"{'; '.join(omissions[:5])}. Mark a seizure in which the EEG can be judged.")
        read = (self._read_example(parts, channels, marks) for parts in _spread(rejected))
        refused = list(islice((one for one in read if isinstance(one, Example)), _MOST_EXAMPLES))
        endings = [parts[-1] for parts, _ in used[:_MOST_POST_ICTAL]]
        background, seizure_free = self._read_background(channels, marks, endings)
        if sum(map(len, background + seizure_free)) < _LEAST_BACKGROUND_S:
            raise TrainingError(
                f"there are not {_LEAST_BACKGROUND_S} s of EEG outside the seizures and the ignored time, to "
                "compare them with. Add more of the recording."
            )
        general = self._general
        stage = fit_personal_stage(
            [example for _, example in used],
            refused,
            background,
            seizure_free,
            channels=channels,
            slope=general.calibration.slope,
            has_rhythm_features=isinstance(general.recipe, Default),
        )
        examples = [(parts[0].scan.record, parts[0].event, example) for parts, example in used]
        hashes = {scan.fingerprint for parts, _ in used for scan, _ in parts}
        detector = replace(
            general,
            added_stages=(*general.added_stages, stage),
            separate_channels=general.separate_channels and len(channels) == 1,
            training_hashes=tuple(sorted({*general.training_hashes, *hashes})),
        )
        lines = [f"{self._subject}: {line}, and is left out." for line in omissions]
        return Learnt(detector, stage, examples, len(refused), lines)

    def _read_example(
        self, parts: Sequence[_Part], channels: Sequence[str], marks: Mapping[Scan, Sequence[Event]]
    ) -> Example | str:
        """Return an event's judged seconds, or why there are none."""
        features, margins = [], []
        for part in parts:
            scan, (start_s, stop_s) = part.scan, part.seconds
            stop_s = min(stop_s, start_s + _LONGEST_EXAMPLE_S)
            if (places := find_channels(channels, scan.channels)).min() < 0:
                return "lacks channels that the other seizures have"
            if start_s == stop_s:
                continue
            try:
                own, margin = scan.features(start_s, stop_s)[:, places], self._margin(scan, start_s, stop_s)
            except RecordingError as error:
                self._report(scan.record, error)
                return "can't be read"
            ignored = covered_seconds(of_kind(marks[scan], "ignore"), stop_s)[start_s:]
            kept = _is_judged(own) & ~np.isnan(margin) & ~ignored
            features.append(own[kept])
            margins.append(margin[kept])
        if not any(map(len, features)):
            return "can't be judged (its EEG is missing, flat, noise or ignored)"
        return Example(features=np.concatenate(features), margins=np.concatenate(margins))

    def _margin(self, scan: Scan, start_s: int, stop_s: int) -> Series:
        """Return how far the general stages put these seconds above the threshold."""
        calibration = self._general.calibration
        log_odds = scan.general.log_odds[start_s:stop_s] if scan.general else scan.predict(start_s, stop_s)[0]
        threshold = float(logit(np.array(self._general.threshold)))
        return calibration.slope * log_odds + (calibration.intercept - threshold)

    def _read_background(
        self, channels: Sequence[str], marks: Mapping[Scan, Sequence[Event]], endings: Sequence[_Part]
    ) -> tuple[list[Series], list[Series]]:
        """Return unmarked stretches from all over the stay, and those that are known to hold no seizure."""
        places = {scan: find_channels(channels, scan.channels) for scan in marks}
        free = {
            scan: ~covered_seconds(marks[scan], scan.n_seconds) for scan in marks if places[scan].min() >= 0
        }

        def take(scan: Scan, start_s: int, stop_s: int) -> Iterator[Series]:
            if not (is_free := free[scan][start_s:stop_s]).any():
                return
            try:
                features = scan.features(start_s, start_s + len(is_free))[:, places[scan]]
            except RecordingError as error:
                self._report(scan.record, error)
                return
            edges = np.flatnonzero(np.diff(is_free & _is_judged(features), prepend=False, append=False))
            is_free[:] = False
            yield from (features[first:stop] for first, stop in edges.reshape(-1, 2))

        # Whoever labelled a clip has seen all of it. In a longer recording, seizures may have been missed.
        clips = {
            scan for scan in free if (marks[scan] or scan.record.is_labelled) and free[scan].sum() <= _CLIP_S
        }
        seizure_free = [
            stretch
            for ending in endings
            for stretch in take(ending.scan, ending.seconds[1], ending.seconds[1] + POST_ICTAL_S)
        ]
        background: list[Series] = []
        left_s = _MOST_STRETCHES * _STRETCH_S
        for scan, start_s in _spread(
            [(scan, at_s) for scan in free for at_s in range(0, scan.n_seconds, _STRETCH_S)]
        ):
            for stretch in take(scan, start_s, start_s + _STRETCH_S):
                (seizure_free if scan in clips else background).append(stretch)
                left_s -= len(stretch)
            if left_s <= 0:
                break
        return background, seizure_free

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

    def _pass_over(self, log_odds: Series, event: Event) -> None:
        """Take an event out of the ranking, with the seconds that would be merged into it."""
        margin_s = self._general.rule.merge_s
        log_odds[max(0, math.floor(event.onset_s - margin_s)) : math.ceil(event.end_s + margin_s)] = -np.inf

    def _report(self, record: Record, error: RecordingError) -> None:
        line = str(error) if record.path.name in str(error) else f"{record.name}: {error}"
        if line not in self.problems:
            self.problems.append(line)


def _choose_montage(detector: Detector, record: Record, chosen: Sequence[str] | None) -> Montage:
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


def _beside_example(found: _Part, learnt: Learnt, directions: Series) -> Candidate:
    scan, (start_s, stop_s) = found.scan, found.seconds
    places = find_channels(learnt.stage.channels, scan.channels)
    features = scan.features(start_s, min(stop_s, start_s + _LONGEST_EXAMPLE_S))[:, places]
    features[:, places < 0] = np.nan
    similarities = directions @ direction(learnt.stage, features)
    record, example, _ = learnt.seizures[int(similarities.argmax())]
    return Candidate(
        record=scan.record,
        event=found.event,
        example_record=record,
        example=example,
        similarity=max(0.0, float(similarities.max())),
    )


def _is_judged(features: Series) -> NDArray[np.bool_]:
    return np.asarray(~np.isnan(features[:, :, 0]).all(axis=1))


def _spread[Item](items: Sequence[Item]) -> list[Item]:
    """Order items so that the first few, however many, come from all over the sequence."""
    return [items[index] for index in np.argsort(np.arange(len(items)) * _GOLDEN_RATIO % 1).tolist()]


def _spread_over_types(seizures: Sequence[list[_Part]]) -> list[list[_Part]]:
    """Order seizures so that each labelled type has its turn, and a rare one is never crowded out."""
    by_type = defaultdict(list)
    for parts in seizures:
        by_type[parts[0].event.label].append(parts)
    return list(filter(None, chain.from_iterable(zip_longest(*map(_spread, by_type.values())))))
