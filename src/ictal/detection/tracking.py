"""Scores to events, as the scores arrive."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ictal.detection.side import FIRST_SECONDS, name_side
from ictal.errors import OptionError
from ictal.events.event import Event


@dataclass(frozen=True, slots=True, kw_only=True)
class EventRule:
    """How scores become events.

    Attributes
    ----------
    threshold : float
        The probability that an event must reach.
    edge_odds : float
        An event extends both ways for as long as the odds stay above this share of the threshold's.
        A seizure starts and ends less clearly than it peaks.
    merge_s, min_s : float
        First, gaps shorter than `merge_s` are filled; then events shorter than `min_s` are dropped.
    hold_after_s : int or None
        An event that lasts this long is compared with the background from before its onset until it ends.
        With None the background moves on, and takes a long seizure in.
    """

    threshold: float
    edge_odds: float = 1.0
    merge_s: float = 10.0
    min_s: float = 5.0
    hold_after_s: int | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.threshold <= 1:
            raise OptionError(f"threshold must lie between 0 and 1, got {self.threshold}.")
        if not (0 < self.edge_odds <= 1 and 0 <= self.merge_s < math.inf and 0 <= self.min_s < math.inf):
            raise OptionError(f"{self} needs edge_odds in (0, 1], and times that are not negative.")
        if self.hold_after_s is not None and not (
            type(self.hold_after_s) is int and 0 < self.hold_after_s <= 600
        ):
            raise OptionError(f"hold_after_s must be a whole number from 1 to 600, got {self.hold_after_s}.")

    @property
    def edge_threshold(self) -> float:
        lowered = self.threshold * self.edge_odds
        return min(self.threshold, lowered / (lowered + 1 - self.threshold))


@dataclass(slots=True)
class _Stretch:
    start_s: int
    stop_s: int
    peak: float = 0.0
    votes: dict[int, int] = field(default_factory=dict)
    rhythm: list[list[float]] = field(default_factory=list)

    def absorb(self, later: _Stretch) -> None:
        self.stop_s, self.peak = later.stop_s, max(self.peak, later.peak)
        self.rhythm = (self.rhythm + later.rhythm)[:FIRST_SECONDS]
        for channel, n_votes in later.votes.items():
            self.votes[channel] = self.votes.get(channel, 0) + n_votes


class EventTracker:
    """Follows one series of scores from second `first_s`, in bounded memory.

    Seconds before 0 belong to an earlier file, so events are reported only from second 0 on.
    """

    def __init__(self, rule: EventRule, channels: Sequence[str] = (), first_s: int = 0) -> None:
        self._rule, self._channels = rule, channels
        self._now_s = first_s
        self._rising: _Stretch | None = None  # Above the edge, but yet to reach the threshold.
        self._event: _Stretch | None = None
        self._announced = False
        self._started: list[Event] = []
        self._ended: list[Event] = []

    @property
    def lasted_s(self) -> int:
        """How long ago the open event began, or else the rise that may yet become one."""
        stretch = self._event or self._rising
        return self._now_s - stretch.start_s if stretch else 0

    @property
    def stays_open_s(self) -> int:
        """How many more seconds it takes at least to end the open event; 0 if there is none."""
        return max(1, math.ceil(self._event.stop_s + self._rule.merge_s - self._now_s)) if self._event else 0

    def push(
        self,
        scores: NDArray[np.float32],
        top_channels: NDArray[np.int16] | None = None,
        rhythm: NDArray[np.float64] | None = None,
    ) -> None:
        """Take the next seconds' probabilities. The other two name an event's channels and its side."""
        above = np.zeros(len(scores) + 2, dtype=np.bool_)
        above[1:-1] = scores >= self._rule.edge_threshold
        for start, stop in (above[1:] != above[:-1]).nonzero()[0].reshape(-1, 2).tolist():
            run = _Stretch(self._now_s + start, self._now_s + stop, float(scores[start:stop].max()))
            if top_channels is not None:
                run.votes = _count_votes(top_channels[start:stop])
            if rhythm is not None:
                run.rhythm = rhythm[start:stop][:FIRST_SECONDS].tolist()
            self._add(run)
        self._now_s += len(scores)
        if self._rising and self._rising.stop_s < self._now_s:
            self._rising = None
        self._end_if_past(self._rising.start_s if self._rising else self._now_s)

    def close(self) -> None:
        """End the event that is still open."""
        self._end_if_past(math.inf)

    def take_news(self) -> tuple[list[Event], list[Event]]:
        """Return the events that became sure, as known then, and those that ended, since the last call."""
        news = self._started, self._ended
        self._started, self._ended = [], []
        return news

    def _add(self, run: _Stretch) -> None:
        if self._rising and self._rising.stop_s == run.start_s:
            self._rising.absorb(run)
            run = self._rising
        self._rising = None
        self._end_if_past(run.start_s)
        continues = self._event is not None and self._event.stop_s == run.start_s
        if not continues and run.peak < np.float32(self._rule.threshold):
            self._rising = run
            return
        if self._event:
            self._event.absorb(run)
        else:
            self._event = run
        is_sure = self._event.stop_s - self._event.start_s >= self._rule.min_s
        if is_sure and self._event.stop_s > 0 and not self._announced:
            self._announced = True
            self._started.append(self._as_event(self._event))

    def _end_if_past(self, next_start_s: float) -> None:
        if self._event and next_start_s - self._event.stop_s >= max(self._rule.merge_s, 1):
            if self._announced:
                self._ended.append(self._as_event(self._event))
            self._event, self._announced = None, False

    def _as_event(self, stretch: _Stretch) -> Event:
        most = max(stretch.votes.values(), default=0)
        ranked = sorted(
            (-n_votes, channel) for channel, n_votes in stretch.votes.items() if 4 * n_votes > most
        )
        return Event(
            onset_s=float(max(0, stretch.start_s)),
            duration_s=float(stretch.stop_s - max(0, stretch.start_s)),
            confidence=stretch.peak,
            channels=tuple(self._channels[channel] for _, channel in ranked),
            side=name_side(stretch.rhythm),
        )


def _count_votes(top_channels: NDArray[np.int16]) -> dict[int, int]:
    """Give each second's first channel four votes, the next two and the third one."""
    shares = np.broadcast_to(4 >> np.arange(top_channels.shape[1]), top_channels.shape)
    totals = np.bincount(top_channels.ravel() + 1, shares.ravel())[1:]
    return {int(channel): int(totals[channel]) for channel in np.flatnonzero(totals)}


def find_events(
    scores: NDArray[np.float32],
    rule: EventRule,
    top_channels: NDArray[np.int16] | None = None,
    channels: Sequence[str] = (),
) -> list[Event]:
    """Return the events in a whole series of probabilities, one per second."""
    tracker = EventTracker(rule, channels)
    tracker.push(scores, top_channels)
    tracker.close()
    return tracker.take_news()[1]
