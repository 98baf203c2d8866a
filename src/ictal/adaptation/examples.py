"""Choosing and reading what a detector is adapted to: seizures, rejected events and background.

Only so many of each are read, so that adapting to a week takes no longer than adapting to a day.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, zip_longest
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ictal.adaptation.fitting import Example, Stretches, fit_personal_stage
from ictal.adaptation.scanning import Scan
from ictal.detection.detector import Detector
from ictal.errors import RecordingError, TrainingError
from ictal.events.continuity import link_seizures
from ictal.events.event import Event, covered_seconds, of_kind
from ictal.features.context import Series
from ictal.labels.record import Record
from ictal.models.personal import find_channels

POST_ICTAL_S = 60
"""Seconds after a seizure that teach the model where it ends. As many are taken from before it."""

_MOST_EXAMPLES, _LONGEST_EXAMPLE_S, _MOST_SURROUNDED = 40, 300, 8
_STRETCH_S, _LEAST_BACKGROUND_S, _MOST_BACKGROUND_S = 30, 5, 3000
_CLIP_S = 120
_GOLDEN_RATIO = (1 + 5**0.5) / 2


class Part(NamedTuple):
    """The share of an event that lies in one record."""

    scan: Scan
    event: Event

    @property
    def seconds(self) -> tuple[int, int]:
        """The seconds whose middles it covers, or the one that it lies in."""
        start_s = math.ceil(self.event.onset_s - 0.5)
        stop_s = max(math.ceil(self.event.end_s - 0.5), start_s + 1)
        return min(start_s, self.scan.n_seconds), min(stop_s, self.scan.n_seconds)

    @property
    def example_seconds(self) -> tuple[int, int]:
        """Those that stand for it: of a long event, the first minutes."""
        start_s, stop_s = self.seconds
        return start_s, min(stop_s, start_s + _LONGEST_EXAMPLE_S)


@dataclass(frozen=True, slots=True, kw_only=True)
class Adaptation:
    """An adapted detector, and what it learnt from.

    Attributes
    ----------
    seizures : list of (Record, Event, Example)
        Each with the record in which it begins.
    omissions : list of str
        A line for each seizure that could not be used.
    """

    detector: Detector
    seizures: list[tuple[Record, Event, Example]]
    n_rejected: int
    omissions: list[str]


def adapt_to_marks(general: Detector, marks: Mapping[Scan, Sequence[Event]]) -> Adaptation:
    """Add a personal stage to the detector. Raise `TrainingError` if no seizure can be learnt from."""
    scans = list(marks)
    linked = link_seizures([scan.record for scan in scans], list(marks.values()))
    seizures = [[Part(scans[file], event) for file, event in parts] for parts in linked]
    if not seizures:
        raise TrainingError(
            "no seizure is labelled. Adapting needs one: accept it in `ictal review`, or list it in a sheet "
            "for --labels (labels=)."
        )
    # The montage that most seizures were recorded with; of several, the smallest, which more files have.
    counts = Counter(parts[0].scan.channels for parts in seizures)
    reader = _Reader(marks, max(counts, key=lambda names: (counts[names], -len(names))))
    used, omissions = [], []
    for parts in _spread_over_types(seizures):
        if isinstance(example := reader.read_example(parts), Example):
            used.append((parts, example))
        else:
            scan, event = parts[0]
            omissions.append(f"the seizure at {event.onset_s:g} s of {scan.record.name} {example}")
        if len(used) == _MOST_EXAMPLES:
            break
    if not used:
        raise TrainingError(f"{'; '.join(omissions[:5])}. Mark a seizure in which the EEG can be judged.")
    rejections = [Part(scan, event) for scan in scans for event in of_kind(marks[scan], "rejected")]
    readings = (reader.read_example([part]) for part in _spread(rejections))
    rejected = list(islice((one for one in readings if isinstance(one, Example)), _MOST_EXAMPLES))
    stage = fit_personal_stage(
        [example for _, example in used],
        rejected,
        reader.read_background([parts for parts, _ in used[:_MOST_SURROUNDED]]),
        channels=reader.channels,
        slope=general.calibration.slope,
        uses_rhythm_features=general.recipe.uses_rhythm_features,
        # Only a detector's candidates have a confidence.
        has_undecided=any(one.confidence for events in marks.values() for one in of_kind(events, "ignore")),
    )
    hashes = {scan.fingerprint for parts, _ in used for scan, _ in parts}
    return Adaptation(
        detector=replace(
            general,
            added_stages=(*general.added_stages, stage),
            separate_channels=general.separate_channels and len(reader.channels) == 1,
            training_hashes=tuple(sorted({*general.training_hashes, *hashes})),
        ),
        seizures=[(parts[0].scan.record, parts[0].event, example) for parts, example in used],
        n_rejected=len(rejected),
        omissions=omissions,
    )


class _Reader:
    """Reads these channels' features from the records that have them all."""

    def __init__(self, marks: Mapping[Scan, Sequence[Event]], channels: tuple[str, ...]) -> None:
        self._marks, self.channels = marks, channels
        places = {scan: find_channels(channels, scan.channels) for scan in marks}
        self._places = {scan: own for scan, own in places.items() if own.min() >= 0}
        self._unread = {scan: ~covered_seconds(marks[scan], scan.n_seconds) for scan in self._places}

    def read_example(self, parts: Sequence[Part]) -> Example | str:
        """Return an event's judged seconds, or why there are none."""
        features, margins = [], []
        for part in parts:
            scan, (start_s, stop_s) = part.scan, part.example_seconds
            if scan not in self._places:
                return "lacks channels that the other seizures have"
            if start_s == stop_s:
                continue
            try:
                own = scan.features(start_s, stop_s)[:, self._places[scan]]
                margin = scan.margins(start_s, stop_s)
            except RecordingError as error:
                scan.error = error
                return "can't be read"
            ignored = covered_seconds(of_kind(self._marks[scan], "ignore"), stop_s)[start_s:]
            kept = _is_judged(own) & ~np.isnan(margin) & ~ignored
            features.append(own[kept])
            margins.append(margin[kept])
        if not any(map(len, features)):
            return "can't be judged (its signal is missing, flat, not EEG, or marked `ignore`)"
        return Example(features=np.concatenate(features), margins=np.concatenate(margins))

    def read_background(self, seizures: Sequence[Sequence[Part]]) -> Stretches:
        """Return unmarked stretches from beside these seizures, and from all over the stay."""
        # Whoever labelled a clip has seen all of it. In a longer recording, seizures may have been missed.
        clips = {
            scan
            for scan, unread in self._unread.items()
            if (self._marks[scan] or scan.record.is_labelled) and unread.sum() <= _CLIP_S
        }
        # What is beside a seizure shares its state of sleep, and so shows what is the seizure's alone.
        beside = [
            place
            for first, last in ((parts[0], parts[-1]) for parts in seizures)
            for at_s in range(0, POST_ICTAL_S, _STRETCH_S)
            for place in [
                (last.scan, last.seconds[1] + at_s),
                (first.scan, first.seconds[0] - at_s - _STRETCH_S),
            ]
        ]
        grid = [(scan, at_s) for scan in self._unread for at_s in range(0, scan.n_seconds, _STRETCH_S)]
        stretches, n_seconds = Stretches([], []), 0
        for index, (scan, start_s) in enumerate([*beside, *_spread(grid)]):
            own = stretches.trusted if index < len(beside) or scan in clips else stretches.unchecked
            for stretch in self._take(scan, max(0, start_s), max(0, start_s + _STRETCH_S)):
                own.append(stretch)
                n_seconds += len(stretch)
            if n_seconds >= _MOST_BACKGROUND_S:
                break
        if n_seconds < _LEAST_BACKGROUND_S:
            raise TrainingError(
                f"there are not {_LEAST_BACKGROUND_S} s of EEG outside the seizures and the ignored time, to "
                "compare them with. Add more of the recording."
            )
        return stretches

    def _take(self, scan: Scan, start_s: int, stop_s: int) -> Iterator[Series]:
        """Yield the judged stretches among these seconds that have no mark and were not taken before."""
        unread = self._unread[scan][start_s:stop_s]
        if scan.error or not unread.any():
            return
        try:
            features = scan.features(start_s, start_s + len(unread))[:, self._places[scan]]
        except RecordingError as error:
            scan.error = error
            return
        edges = np.flatnonzero(np.diff(unread & _is_judged(features), prepend=False, append=False))
        unread[:] = False
        yield from (features[first:stop] for first, stop in edges.reshape(-1, 2))


def _is_judged(features: Series) -> NDArray[np.bool_]:
    return np.asarray(~np.isnan(features[:, :, 0]).all(axis=1))


def _spread[Item](items: Sequence[Item]) -> list[Item]:
    """Order items so that the first few, however many, come from all over the sequence."""
    return [items[index] for index in np.argsort(np.arange(len(items)) * _GOLDEN_RATIO % 1).tolist()]


def _spread_over_types(seizures: Sequence[list[Part]]) -> list[list[Part]]:
    """Order seizures so that each labelled type has its turn, and a rare one is never crowded out."""
    by_type = defaultdict(list)
    for parts in seizures:
        by_type[parts[0].event.label].append(parts)
    return list(filter(None, chain.from_iterable(zip_longest(*map(_spread, by_type.values())))))
