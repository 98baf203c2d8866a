"""Which free-text marks are seizures: EDF+ annotations, and the types in event files."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from ictal.events.event import Event, Kind, union

_SEIZURE = re.compile(r"sz\w*|\w\wsz|seiz\w*|ictal|f?[bg]tcs?|crise|crisis?|anfall|aanval")
_NOT_A_SEIZURE = re.compile(
    r"\b(no|not|non|without|kein|pas|pre|post|inter|peri|free|possible|possibly|suspected|button|alarm"
    r"|detect\w*|probability)\b|\?"
)
_STARTS = {"start", "starts", "started", "onset", "begin", "begins", "beginn", "debut", "début", "on"}
_ENDS = {"end", "ends", "ended", "offset", "stop", "stops", "stopped", "termination", "ende", "fin", "off"}
_UNTYPED = {"sz", "seiz", "seizure"}


@dataclass(frozen=True, slots=True)
class Mark:
    """Text at a time. `place` tells a person where to find it; a duration of 0 is an instant."""

    onset_s: float
    duration_s: float
    text: str
    place: str
    confidence: float | None = None
    channels: tuple[str, ...] = ()


def words(text: str) -> list[str]:
    """Split text into lower-case words, at anything but letters and within camelCase."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", text).casefold())


def kind_of(text: str) -> Kind | None:
    """Return what a mark's text names, or None for "eyes closed", "post-ictal" or "seizure?"."""
    found = words(text)
    if found[:1] == ["ignore"]:
        return "ignore"
    # SzCORE's own types are seizures whatever follows the prefix.
    if re.fullmatch(r"sz[_-]\w+", text, re.IGNORECASE):
        return "seizure"
    if _NOT_A_SEIZURE.search(" ".join(found) + "?" * ("?" in text)):
        return None
    return "seizure" if any(map(_SEIZURE.fullmatch, found)) else None


def events_from_marks(marks: Iterable[Mark]) -> tuple[list[Event], list[str]]:
    """Return the events that marks describe, and a line for each seizure whose start or end is missing.

    A seizure is a mark with a duration, or a start mark and the next end mark.
    """
    events: list[Event] = []
    instants: list[Mark] = []
    problems: list[str] = []
    opened: Mark | None = None
    # An end sorts before a start at the same time, so that seizures may touch.
    for mark in sorted(marks, key=lambda mark: (mark.onset_s, _edge(mark) != "end")):
        kind, edge = kind_of(mark.text), _edge(mark)
        if kind is None:
            continue
        if kind == "seizure" and edge == "end":
            if opened is not None and mark.onset_s > opened.onset_s:
                events += _span(opened, mark.onset_s - opened.onset_s, kind)
                instants = [instant for instant in instants if instant is not opened]
            elif not _within(mark, events):
                problems.append(f"{mark.place}: {mark.text!r} has no start before it. Add one.")
            opened = None
        # Some viewers give every marker a nominal second.
        elif mark.duration_s > (1 if edge == "start" else 0):
            events += _span(mark, mark.duration_s, kind)
        else:
            instants.append(mark)
            if kind == "seizure" and (opened is None or (edge == "start" and _edge(opened) is None)):
                opened = mark
            elif kind == "seizure" and edge == "start" and opened and opened.text == mark.text:
                # The same words twice are two seizures; "EEG onset" and then "clinical onset" are one.
                opened = mark
    problems += [
        f"{mark.place}: {mark.text!r} has no duration and no end mark. Add one."
        for mark in instants
        if not _within(mark, events)
    ]
    return union(events), problems


def _edge(mark: Mark) -> str | None:
    found = set(words(mark.text))
    # "On" and "off" are edges only in "sz on", not in "seizure on the left".
    if len(found) > 2:
        found -= {"on", "off"}
    return "end" if found & _ENDS else "start" if found & _STARTS else None


def _span(mark: Mark, duration_s: float, kind: Kind) -> list[Event]:
    """Return the part of a span that lies after the first sample."""
    duration_s += min(mark.onset_s, 0)
    is_typed = kind == "seizure" and bool(set(words(mark.text)) - _UNTYPED - _STARTS)
    label = mark.text if is_typed else ""
    if duration_s <= 0:
        return []
    return [
        Event(
            onset_s=max(mark.onset_s, 0.0),
            duration_s=duration_s,
            kind=kind,
            label=label,
            confidence=mark.confidence,
            channels=mark.channels,
        )
    ]


def _within(mark: Mark, events: Iterable[Event]) -> bool:
    return any(event.kind == "seizure" and event.onset_s <= mark.onset_s <= event.end_s for event in events)
