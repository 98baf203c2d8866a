"""Counting seizures found, seizures missed and false alarms, by the SzCORE rules (Dan et al., 2024).

The work is done on lists of spans, so its cost depends on the number of events, not on a recording's length.
"""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from ictal.errors import OptionError
from ictal.events.clock import DAY_S
from ictal.events.event import Event
from ictal.events.spans import Span, cut, merge, spans_of, split

_GRID_HZ = 10

type Outcome = Literal["found", "missed", "true alarm", "false alarm"]
"""What became of a seizure, or of an alarm."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Tolerances:
    """How loosely a detection may match a seizure. The defaults are SzCORE's, for human scalp EEG.

    Attributes
    ----------
    before_s, after_s : float
        A detection this long before a seizure's onset, or after its end, still finds it.
    merge_s : float
        Events less than this far apart are one.
    split_s : float
        A longer event counts as several. `math.inf` never splits.
    """

    before_s: float = 30.0
    after_s: float = 60.0
    merge_s: float = 90.0
    split_s: float = 300.0

    def __post_init__(self) -> None:
        for name in ("before_s", "after_s", "merge_s"):
            if not 0 <= getattr(self, name) < math.inf:
                raise OptionError(f"{name} must be finite and not negative, got {getattr(self, name)}.")
        if not self.split_s >= 1:
            raise OptionError(f"split_s must be at least 1 second, got {self.split_s}.")


SZCORE = Tolerances()


def ratio(part: float, whole: float) -> float | None:
    """Return `part / whole`, or None where that is undefined."""
    return part / whole if whole else None


@dataclass(frozen=True, slots=True, kw_only=True)
class EventCounts:
    """Counts over one recording, or with `+` over several. An undefined figure is None.

    Attributes
    ----------
    duration_s : float
        The time that was scored.
    delays_s : tuple of float
        For each seizure that a detection overlaps, from its onset to that detection's; negative if early.
    outcomes : tuple
        What became of each seizure and alarm of one recording, as it was counted. A sum has none.
    """

    hits: int = 0
    misses: int = 0
    false_alarms: int = 0
    duration_s: float = 0.0
    delays_s: tuple[float, ...] = ()
    outcomes: tuple[tuple[Outcome, Span], ...] = field(default=(), compare=False, repr=False)

    def __add__(self, other: EventCounts) -> EventCounts:
        return EventCounts(
            hits=self.hits + other.hits,
            misses=self.misses + other.misses,
            false_alarms=self.false_alarms + other.false_alarms,
            duration_s=self.duration_s + other.duration_s,
            delays_s=self.delays_s + other.delays_s,
        )

    @property
    def sensitivity(self) -> float | None:
        return ratio(self.hits, self.hits + self.misses)

    @property
    def precision(self) -> float | None:
        return ratio(self.hits, self.hits + self.false_alarms)

    @property
    def f1(self) -> float | None:
        return ratio(2 * self.hits, 2 * self.hits + self.false_alarms + self.misses)

    @property
    def false_alarms_per_day(self) -> float | None:
        return ratio(self.false_alarms * DAY_S, self.duration_s)


def count_events(
    reference: Iterable[Event], found: Iterable[Event], duration_s: float, tolerances: Tolerances = SZCORE
) -> EventCounts:
    """Match the seizures in `found` with those in `reference`, which may be unsorted and overlap.

    The `ignore` spans of `reference` are cut out of both lists and out of the duration.
    """
    labels = list(reference)
    ignored = merge(spans_of(labels, "ignore"), 0)
    seizures = merge(cut(spans_of(labels, "seizure"), ignored), tolerances.merge_s)
    alarms = merge(cut(spans_of(found, "seizure"), ignored), 0)
    merged_alarms = split(merge(alarms, tolerances.merge_s), tolerances.split_s)

    def widen(span: Span) -> Span:
        return max(0, span[0] - tolerances.before_s), min(duration_s, span[1] + tolerances.after_s)

    alarm_cover = _Cover(merged_alarms, duration_s)
    outcomes: list[tuple[Outcome, Span]] = [
        ("missed" if alarm_cover.first_overlap_s(widen(piece)) is None else "found", piece)
        for piece in split(seizures, tolerances.split_s)
    ]
    hit_cover = _Cover([widen(piece) for outcome, piece in outcomes if outcome == "found"], duration_s)
    for alarm in merged_alarms:
        outcomes.append(("false alarm" if hit_cover.first_overlap_s(alarm) is None else "true alarm", alarm))
    n_with = Counter(outcome for outcome, _ in outcomes)

    # Unmerged, or a false alarm a minute earlier would pass for an early detection.
    onset_cover = _Cover(alarms, duration_s)
    firsts_s = ((onset_cover.first_overlap_s(widen(seizure)), seizure[0]) for seizure in seizures)
    return EventCounts(
        hits=n_with["found"],
        misses=n_with["missed"],
        false_alarms=n_with["false alarm"],
        outcomes=tuple(outcomes),
        duration_s=sum(stop - start for start, stop in cut([(0, duration_s)], ignored)),
        delays_s=tuple(first_s - onset_s for first_s, onset_s in firsts_s if first_s is not None),
    )


class _Cover:
    """Spans whose starts and stops both ascend, on the grid where SzCORE judges overlap."""

    def __init__(self, spans: Iterable[Span], duration_s: float) -> None:
        n_cells = round(duration_s * _GRID_HZ)
        cells = ((round(start * _GRID_HZ), min(round(stop * _GRID_HZ), n_cells)) for start, stop in spans)
        self._cells = [(first, stop) for first, stop in cells if first < stop]
        self._stops = [stop for _, stop in self._cells]

    def first_overlap_s(self, span: Span) -> float | None:
        first, stop = round(span[0] * _GRID_HZ), round(span[1] * _GRID_HZ)
        index = bisect_right(self._stops, first)
        if index == len(self._cells):
            return None
        shared = max(first, self._cells[index][0])
        return shared / _GRID_HZ if shared < stop else None
