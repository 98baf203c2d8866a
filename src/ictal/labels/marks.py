"""Which free-text marks are seizures: EDF+ annotations, and the types in event files."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from ictal.events.event import Event, Kind, of_kind, union

_SEIZURE = (
    r"(?:szs?|(?:fn|gn|sp|cp|ab|tn|cn|tc|at|my)sz|seiz|seizures?|ictal|f?[bg]tcs?|crise|crisis?|anfall)"
)
_NAMES_SEIZURE = re.compile(rf"\b{_SEIZURE}\b")
_DENIES_SEIZURE = re.compile(
    rf"\b(no|not|non|without|kein|pas de|pre|post|inter|peri|anti|before|after)"
    rf"( an?| epileptic)? {_SEIZURE}\b"
    rf"|\b{_SEIZURE} (free|button|alarm|detect\w*|probability|medication)\b|\b(psychogenic|nonepileptic)\b"
)
_DOUBTS = {"possible", "possibly", "suspected", "questionable", "uncertain", "maybe"}
_STARTS = {"start", "starts", "started", "onset", "begin", "begins", "beginn", "debut", "début", "on"}
_ENDS = {"end", "ends", "ended", "offset", "stop", "stops", "stopped", "termination", "ende", "fin", "off"}
_UNTYPED = {"sz", "seiz", "seizure"}
# Some viewers give every marker a second, so that it can be seen.
_NOMINAL_S = 1.0
# "EEG onset" and "clinical onset" this close together belong to one seizure.
_ONSETS_APART_S = 120.0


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
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", unicodedata.normalize("NFKC", text))
    return re.findall(r"[^\W\d_]+", spaced.casefold())


@lru_cache(maxsize=256)
def kind_of(text: str) -> Kind | None:
    """Return what a mark's text names: None for "eyes closed" or "post-ictal", `ignore` for "seizure?"."""
    found = words(text)
    if found[:1] == ["ignore"]:
        return "ignore"
    # SzCORE's own types are seizures whatever follows the prefix.
    if re.fullmatch(r"sz[\w-]*", text, re.IGNORECASE):
        return "seizure"
    sentence = " ".join(found)
    if not _NAMES_SEIZURE.search(sentence) or _DENIES_SEIZURE.search(sentence):
        return None
    return "ignore" if "?" in text or _DOUBTS.intersection(found) else "seizure"


def events_from_marks(marks: Iterable[Mark]) -> tuple[list[Event], list[str]]:
    """Return the events that marks describe, and a line for each seizure whose start or end is missing.

    A seizure is a mark with a duration, or a start mark and the next end mark.
    """
    spans: list[Event] = []
    instants: list[Mark] = []
    opened: Mark | None = None
    # An end sorts before a start at the same time, so that seizures may touch.
    for mark in sorted(marks, key=lambda mark: (mark.onset_s, _edge(mark) != "end")):
        kind, edge = kind_of(mark.text), _edge(mark)
        if opened and edge == "end" and (kind == "seizure" or len(words(mark.text)) == 1):
            spans += _span(opened, mark.onset_s - opened.onset_s, "seizure")
            opened = None
        elif kind == "ignore":
            spans += _span(mark, mark.duration_s, kind)
        elif kind == "seizure":
            if mark.duration_s > (_NOMINAL_S if edge else 0):
                spans += _span(mark, mark.duration_s, kind)
            else:
                instants.append(mark)
            if _opens(mark, opened):
                opened = mark
    events = union(spans)
    seizures = of_kind(events, "seizure")
    return events, [_lone(mark) for mark in instants if not _within(mark, seizures)]


def _edge(mark: Mark) -> str | None:
    found = set(words(mark.text))
    # "On" and "off" are edges in "sz on", but not in "seizure on the left" or after "lights".
    if len(found) != 2:
        found -= {"on", "off"}
    return "end" if found & _ENDS else "start" if found & _STARTS else None


def _opens(mark: Mark, opened: Mark | None) -> bool:
    """Tell whether the next end mark belongs to this mark, rather than to the one that is open."""
    edge = _edge(mark)
    if edge == "end" or (edge is None and mark.duration_s > 0):
        return False
    if opened is None or words(mark.text) == words(opened.text):
        return True
    return edge == "start" and mark.onset_s - opened.onset_s > _ONSETS_APART_S


def _span(mark: Mark, duration_s: float, kind: Kind) -> list[Event]:
    """Return the part of a span that lies after the first sample."""
    duration_s += min(mark.onset_s, 0)
    if duration_s <= 0:
        return []
    is_typed = kind == "seizure" and bool(set(words(mark.text)) - _UNTYPED - _STARTS)
    return [
        Event(
            onset_s=max(mark.onset_s, 0.0),
            duration_s=duration_s,
            kind=kind,
            label=mark.text if is_typed else "",
            confidence=mark.confidence,
            channels=mark.channels,
        )
    ]


def _within(mark: Mark, seizures: list[Event]) -> bool:
    n_begun = bisect_right(seizures, max(mark.onset_s, 0), key=lambda event: event.onset_s)
    return n_begun > 0 and mark.onset_s <= seizures[n_begun - 1].end_s + 1e-6


def _lone(mark: Mark) -> str:
    lack = "no start mark before it" if _edge(mark) == "end" else "no duration and no end mark"
    return f"{mark.place}: {mark.text[:60]!r} has {lack}. Add one."
