"""Events on a recording's clock.

Times are seconds from the first sample, gaps included. Events are half-open: two that touch do not overlap.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Kind = Literal["seizure", "ignore", "rejected"]
Side = Literal["left", "right", "bilateral", "unclear"]

PROLONGED_S = 300
"""A seizure that lasts longer than five minutes may be status epilepticus."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Event:
    """One span, marked by a person or found by a detector.

    Attributes
    ----------
    kind : {"seizure", "ignore", "rejected"}
        An `ignore` span is left out of training and scoring. A `rejected` one is a false alarm that a
        reviewer turned down: background that training always keeps.
    label : str
        A seizure's type or grade, as typed; or why a detector could not judge an `ignore` span.
    confidence : float or None
        The detector's highest probability during the event.
    channels : tuple of str
        The channels that carry the event, strongest first.
    side : {"left", "right", "bilateral", "unclear"}
        The side of the head on which a detected seizure starts.
    """

    onset_s: float
    duration_s: float
    kind: Kind = "seizure"
    label: str = ""
    confidence: float | None = None
    channels: tuple[str, ...] = ()
    side: Side = "unclear"

    def __post_init__(self) -> None:
        if not 0 <= self.onset_s < math.inf:
            raise ValueError(f"onset_s must be finite and not negative, got {self.onset_s}.")
        if not 0 < self.duration_s < math.inf:
            raise ValueError(f"duration_s must be positive and finite, got {self.duration_s}.")

    @property
    def end_s(self) -> float:
        return self.onset_s + self.duration_s

    @property
    def prolonged(self) -> bool:
        """Whether this is a seizure of more than five minutes."""
        return self.kind == "seizure" and self.duration_s > PROLONGED_S


def of_kind(events: Iterable[Event], kind: Kind) -> list[Event]:
    """Return the events of one kind."""
    return [event for event in events if event.kind == kind]


def union(events: Iterable[Event]) -> list[Event]:
    """Sort events, and join those of one kind that overlap. A joined event keeps each distinct label."""
    joined: list[Event] = []
    for event in sorted(events, key=lambda event: (event.kind, event.onset_s, event.end_s)):
        last = joined[-1] if joined else None
        if last is None or last.kind != event.kind or event.onset_s >= last.end_s:
            joined.append(event)
            continue
        labels = dict.fromkeys(filter(None, [*last.label.split(" + "), event.label]))
        joined[-1] = replace(
            last,
            duration_s=last.duration_s if event.end_s <= last.end_s else event.end_s - last.onset_s,
            label=" + ".join(labels),
            channels=tuple(dict.fromkeys(last.channels + event.channels)),
            confidence=max(filter(None, (last.confidence, event.confidence)), default=last.confidence),
        )
    return sorted(joined, key=lambda event: event.onset_s)


def covered_seconds(events: Iterable[Event], n_seconds: int) -> NDArray[np.bool_]:
    """Mark each second whose middle lies in an event. An edge at a half second rounds to even."""
    covered = np.zeros(n_seconds, dtype=bool)
    for event in events:
        covered[round(event.onset_s) : round(event.end_s)] = True
    return covered
