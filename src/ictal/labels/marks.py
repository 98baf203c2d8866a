"""Marks in time, such as EDF+ annotations and the rows of event files, paired into seizures.

Technicians mark a seizure more than once, forget ends, and write remarks in between. Where several onsets
could belong to an end, the latest is taken unless the wording says otherwise, so that a stray mark can't
lengthen a seizure. The time around each mark that is left over is ignored.
"""

import math
import warnings
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from ictal.errors import IctalWarning
from ictal.events.clock import HOUR_S
from ictal.events.event import Event, Kind, union
from ictal.events.spans import Span, cut, merge, spans_of
from ictal.labels.record import ValueCount
from ictal.labels.vocabulary import SEIZURE_WORDS, Term, split_edge, words

SLACK_S = 1.0
"""How far a label may stick out of its recording, since people round to the second."""

MIN_SEIZURE_S = 0.1

# Some viewers give every marker a second, so that it can be seen.
_NOMINAL_S = 1.0
# The EEG and the clinical edge of one seizure lie at most this far apart.
_EDGES_APART_S = 120.0
# A plain "sz" this soon after an onset is a remark on that seizure.
_REMARK_S = 60.0
# Marks that say less than "seizure onset" and "seizure end" are trusted only this far apart.
_MAX_VAGUE_PAIR_S = 600.0
_IGNORED_AROUND_S = {"start": (30, 120), "end": (120, 30), None: (60, 60)}
_MAX_OPEN = 20
_MAX_LISTED = 5


@dataclass(frozen=True, slots=True)
class Mark:
    """Text at a time, with what it says. A duration of 0 is an instant. `place` says where to find it."""

    onset_s: float
    duration_s: float
    text: str
    term: Term
    place: str
    confidence: float | None = None
    channels: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class MarkList:
    """The marks that one source has for a recording.

    Attributes
    ----------
    is_label : bool
        Whether it shows that somebody looked for seizures. A list of stimuli doesn't say "no seizure".
    has_notes : bool
        Whether it may hold free text, as annotations do and SzCORE's files do not.
    columns : tuple of (str, str)
        Each column's title, and what it was read as.
    duration_s, start
        The recording's length and start, where the source gives them.
    """

    source: str
    marks: Sequence[Mark]
    is_label: bool = True
    has_notes: bool = True
    columns: tuple[tuple[str, str], ...] = ()
    duration_s: float | None = None
    start: datetime | None = None


def speaks_of_seizures(marks: Iterable[Mark]) -> bool:
    """Tell whether any mark is about seizures, if only to say that there was none."""
    return any(
        _is_about_seizures(mark) or mark.term.names or mark.text.casefold() == "ignore" for mark in marks
    )


def shows_a_seizure(marks: Sequence[Mark]) -> bool:
    """Tell whether marks name a seizure outright, or have both an onset and an end."""
    terms = {mark.term for mark in marks if mark.term.meaning == "seizure"}
    is_named = any(term.names and not term.is_secondary for term in terms)
    return is_named or {"start", "end"} <= {term.edge for term in terms}


def count_values(marks: Sequence[Mark], *, has_notes: bool = True) -> tuple[ValueCount, ...]:
    """Say how each text was read.

    With `has_notes`, unknown text is only a note unless it takes time outside the seizures: by its length, or
    as a start and an end that are worded alike.
    """
    edges = defaultdict(set)
    for text in {mark.text for mark in marks if mark.term.meaning == "unknown"}:
        stem, edge = split_edge(text)
        edges[stem].add(edge)
    paired = {stem for stem, own in edges.items() if stem and {"start", "end"} <= own}
    seizures = _find_seizures(marks) if edges else []
    counts: Counter[tuple[str, str]] = Counter()
    for mark in marks:
        meaning: str = mark.term.meaning
        if meaning == "seizure" and mark.term.edge and not _is_span(mark):
            meaning = f"seizure {mark.term.edge}"
        elif meaning == "unknown" and has_notes:
            stem, edge = split_edge(mark.text) if paired else ("", None)
            if _is_span(mark):
                meaning = "unknown" if cut([_span(mark)], seizures) else "note"
            elif _lies_in(mark, seizures):
                meaning = "note"
            elif not (stem in paired and edge == "start"):
                meaning = "doubt" if mark.term.names else "note"
        counts[mark.text, meaning] += 1
    return tuple(ValueCount(text, meaning, n_rows) for (text, meaning), n_rows in counts.items())


def pair_marks(marks: Iterable[Mark], duration_s: float = math.inf) -> list[Event]:
    """Return the seizures and ignored spans that marks describe, and warn of the marks that are in doubt.

    Marks with a length are kept whole. What is made of instants is cut at `duration_s`.
    """
    spans, instants = _split(list(marks))
    whole = [event for mark in spans for event in _event(mark, _span(mark), _kind(mark))]
    marked = merge(spans_of(whole, "seizure"), 0)
    outside = [mark for mark in instants if mark.onset_s > duration_s + SLACK_S and _is_about_seizures(mark)]
    pairs, doubtful = [], []
    for start, end in _find_pairs([mark for mark in instants if not _lies_in(mark, marked)], marked):
        span = (start.onset_s, min(end.onset_s, duration_s))
        is_status = not {"status", "epilepticus", "se", "ncse"}.isdisjoint(start.term.names)
        is_too_long = end.onset_s - start.onset_s > HOUR_S and not is_status
        is_sure = _kind(start) == "seizure" and end.term.meaning != "doubt" and not is_too_long
        pairs += _event(start, span, "seizure" if is_sure else "ignore")
        doubtful += [start] if is_too_long else []
    seizures = merge([*marked, *spans_of(pairs, "seizure")], 0)
    explained = merge([*seizures, *spans_of(pairs, "ignore")], 0)
    around = []
    for mark in instants:
        is_inside = -SLACK_S <= mark.onset_s <= duration_s + SLACK_S
        if is_inside and _is_about_seizures(mark) and not _lies_in(mark, explained):
            doubtful.append(mark)
            around += _event(mark, _around(mark, seizures, duration_s), "ignore")
    _warn(doubtful, "no whole seizure can be made of this, so the time around it is ignored.")
    _warn(outside, "this lies past the end of the recording, and no file follows directly.")
    return union([*whole, *pairs, *around])


def _split(marks: Sequence[Mark]) -> tuple[list[Mark], list[Mark]]:
    """Return the seizures and doubts that have a length, and the instants in order of time."""
    nominal_s = {mark.duration_s for mark in marks if mark.term.edge and mark.duration_s <= _NOMINAL_S}
    spans, instants = [], []
    for mark in marks:
        is_short_event = mark.duration_s > 0 and mark.duration_s not in nominal_s
        if mark.term.meaning in ("seizure", "doubt") and (
            _is_span(mark) or (is_short_event and not mark.term.edge)
        ):
            spans.append(mark)
        elif not _is_span(mark):
            instants.append(mark)
    # An end sorts before a start at the same time, so that seizures may touch.
    return spans, sorted(instants, key=lambda mark: (mark.onset_s, mark.term.edge != "end"))


def _find_pairs(instants: Sequence[Mark], marked: Sequence[Span]) -> Iterator[tuple[Mark, Mark]]:
    """Yield each end with its onset. No pair reaches across the `marked` seizures."""
    opened: list[Mark] = []
    other_start_s = -math.inf
    firm_ends_s = [mark.onset_s for mark in instants if _is_firm(mark) and mark.term.edge == "end"]
    for mark in instants:
        term = mark.term
        if term.edge != "end":
            if term.meaning in ("seizure", "doubt") and (term.edge or term.names) and not term.denies:
                opened = [*opened[-_MAX_OPEN:], mark]
            elif term.edge == "start":
                other_start_s = mark.onset_s
            continue
        next_end_s = next(
            iter(firm_ends_s[(at := bisect_right(firm_ends_s, mark.onset_s)) : at + 1]), math.inf
        )
        if term.is_secondary and any(map(_is_firm, opened)) and next_end_s - mark.onset_s <= _EDGES_APART_S:
            continue
        fitting = [one for one in opened if _may_pair(one, mark) and not _is_parted(one, mark, marked)]
        if term.meaning == "unknown":
            # A bare "stop" after "photic start" is that thing's end.
            fitting = [one for one in fitting if one.onset_s > other_start_s]
            other_start_s = -math.inf
            if not fitting:
                continue
        opened = []
        if fitting:
            *earlier, start = fitting
            for one in reversed(earlier):
                start = one if _is_part_of(start, one, mark) else start
            yield start, mark


def _may_pair(start: Mark, end: Mark) -> bool:
    if len({start.term.number, end.term.number} - {None}) > 1 or end.onset_s - start.onset_s < MIN_SEIZURE_S:
        return False
    is_explicit = start.term.edge == "start" and end.term.meaning != "unknown"
    return is_explicit or end.onset_s - start.onset_s <= _MAX_VAGUE_PAIR_S


def _is_parted(start: Mark, end: Mark, seizures: Sequence[Span]) -> bool:
    return bisect_right(seizures, (start.onset_s,)) != bisect_right(seizures, (end.onset_s,))


def _is_part_of(later: Mark, earlier: Mark, end: Mark) -> bool:
    """Tell whether a mark only describes the seizure that an earlier one began."""
    if not _is_firm(earlier):
        return False
    first, second, gap_s = earlier.term, later.term, later.onset_s - earlier.onset_s
    # Positive if the end is worded like the earlier mark only, and negative if like the later only.
    fit = (first.names == end.term.names) - (second.names == end.term.names)
    # A bare "onset" and a bare "end" are alike only in naming nothing, which is weaker evidence.
    is_worded_alike = fit > 0 and gap_s <= (_MAX_VAGUE_PAIR_S if first.names else _EDGES_APART_S)
    if second.is_secondary:
        is_near = first.edge == "start" and gap_s <= _EDGES_APART_S
        return is_worded_alike or (is_near and (fit == 0 or not second.names))
    if first.edge != "start":
        return False
    if second.edge == "start":
        return is_worded_alike and bool(second.names - SEIZURE_WORDS)
    return is_worded_alike or (fit == 0 and gap_s <= _REMARK_S)


def _around(mark: Mark, seizures: Sequence[Span], duration_s: float) -> Span:
    """Return the time in which a lone mark's seizure would lie, up to the seizures on either side."""
    # A plain "seizure" is most often typed as one begins.
    edge = mark.term.edge or ("start" if mark.term.meaning == "seizure" else None)
    before_s, after_s = _IGNORED_AROUND_S[edge]
    at = bisect_right(seizures, (mark.onset_s,))
    earliest_s = seizures[at - 1][1] if at else 0.0
    latest_s = seizures[at][0] if at < len(seizures) else duration_s
    return max(mark.onset_s - before_s, earliest_s), min(mark.onset_s + after_s, latest_s, duration_s)


def _find_seizures(marks: Sequence[Mark]) -> list[Span]:
    spans, instants = _split(marks)
    pairs = [(start.onset_s, end.onset_s) for start, end in _find_pairs(instants, [])]
    return merge([*map(_span, spans), *pairs], 0)


def _is_span(mark: Mark) -> bool:
    return mark.duration_s > _NOMINAL_S and mark.term.edge != "end"


def _is_firm(mark: Mark) -> bool:
    return mark.term.meaning == "seizure" and not mark.term.is_secondary


def _is_about_seizures(mark: Mark) -> bool:
    term = mark.term
    return term.meaning == "seizure" or (
        term.meaning != "background" and bool(term.names or (term.meaning == "doubt" and term.edge))
    )


def _kind(mark: Mark) -> Kind:
    return "seizure" if mark.term.meaning == "seizure" else "ignore"


def _span(mark: Mark) -> Span:
    return mark.onset_s, mark.onset_s + mark.duration_s


def _lies_in(mark: Mark, spans: Sequence[Span]) -> bool:
    at_s = max(mark.onset_s, 0)
    n_begun = bisect_right(spans, (at_s, math.inf))
    return n_begun > 0 and at_s <= spans[n_begun - 1][1] + 1e-6


def _event(mark: Mark, span: Span, kind: Kind) -> list[Event]:
    """Return the part of a span that lies after the first sample, if any does."""
    onset_s = max(span[0], 0.0)
    if (duration_s := round(span[1] - onset_s, 9)) <= 0:
        return []
    event = Event(
        onset_s=onset_s, duration_s=duration_s, kind=kind, confidence=mark.confidence, channels=mark.channels
    )
    is_typed = kind == "seizure" and (
        mark.term.names - SEIZURE_WORDS or (not mark.term.edge and words(mark.text)[1:])
    )
    return [replace(event, label=mark.text) if is_typed else event]


def _warn(marks: Sequence[Mark], text: str) -> None:
    if marks:
        listed = "; ".join(f"{mark.place} ({mark.text[:60]!r})" for mark in marks[:_MAX_LISTED])
        more = f" and {len(marks) - _MAX_LISTED} more" if len(marks) > _MAX_LISTED else ""
        warnings.warn(f"{listed}{more}: {text}", IctalWarning, stacklevel=3)
