"""What reviewers decided about one recording, and the labels that follow from it.

Each reviewer has their own decisions, and `Review.findings` adds them up. Labels, exports, the diary and the
agreement between reviewers all come from there.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from ictal.events.continuity import Timed, find_previous, link_seizures
from ictal.events.event import Event, Kind, union
from ictal.events.spans import Span, cut, merge
from ictal.labels.consensus import add_up, join_accepted, match_opinions, overlap_s
from ictal.labels.review_file import WAYS, Entry, Finding

# A lower threshold or another model finds the same event with wider edges. What it adds is a new candidate
# only if it is long. Beside a seizure the bar is SzCORE's 90 s, within which two events are one. Beside a
# rejected event it is lower, as a seizure may lie there.
_NEW_BESIDE_SEIZURE_S = 90
_NEW_BESIDE_REJECTED_S = 30


class Review:
    """All that was decided about one subject in one recording.

    Parameters
    ----------
    entries : iterable of Entry
        The lines that count for this signal.
    set_aside : iterable of Entry
        The lines in its review file that were written about another signal.
    """

    def __init__(self, entries: Iterable[Entry] = (), set_aside: Iterable[Entry] = ()) -> None:
        # A copied file repeats its lines.
        self.entries = sorted({entry.id: entry for entry in entries}.values(), key=lambda entry: entry.step)
        self.set_aside = list(set_aside)
        self.standing, self.undone = _apply_undos(self.entries)

    @cached_property
    def reviewers(self) -> list[str]:
        """Those who have given their own opinion."""
        return sorted({entry.reviewer for entry in self.standing if entry.action in ("decide", "mark")})

    @property
    def n_set_aside(self) -> int:
        """How many events and marks were decided on another signal of this name."""
        standing, _ = _apply_undos(self.set_aside)
        return len({(one.reviewer, getattr(one.value, "id", "")) for one in standing})

    @property
    def is_marked_reviewed(self) -> bool:
        """Whether somebody has read the whole recording."""
        return any(map(self.is_marked_by, self.reviewers))

    @property
    def is_labelled(self) -> bool:
        """Whether a person has vouched for anything here, so that the rest may count as background."""
        return any(map(self.is_labelled_by, self.reviewers))

    def is_marked_by(self, reviewer: str) -> bool:
        """Tell whether this reviewer has read the whole recording."""
        marks = [one.value for one in self.standing if one.action == "mark" and one.is_seen_by(reviewer)]
        return bool(marks and marks[-1])

    def is_labelled_by(self, reviewer: str) -> bool:
        """Tell whether this reviewer has marked the recording, or accepted or rejected anything in it."""
        statuses = {finding.status for finding in self._decided.get(reviewer, ())}
        return bool(statuses - {"undecided", "unsure"}) or self.is_marked_by(reviewer)

    def own_findings(self, detected: Iterable[Event], reviewer: str) -> list[Finding]:
        """Return one reviewer's decisions, and as undecided each candidate that they do not answer."""
        decided = self._decided.get(reviewer, [])
        findings = [*decided, *_unanswered(self._candidates(detected), decided)]
        return _by_onset(finding for finding in findings if finding.status != "removed")

    def findings(self, detected: Iterable[Event]) -> list[Finding]:
        """Return every event once, with all reviewers' verdict on it, in order of onset."""
        candidates = self._candidates(detected)
        decided = [finding for own in self._decided.values() for finding in own]
        opinions = [
            opinion
            for reviewer, own in self._decided.items()
            for opinion in join_accepted(one for one in own if one.reviewer == reviewer)
            if opinion.status != "removed"
        ]
        waiting = {reviewer: _unanswered(candidates, own) for reviewer, own in self._decided.items()}
        settlements = _latest(entry for entry in self.standing if entry.action == "settle")
        verdicts = []
        for group in match_opinions(opinions, self._are_independent):
            missed_by = [name for name in self.reviewers if self._has_missed(name, group, waiting[name])]
            verdict = add_up(group, missed_by)
            if settled := settlements.get(verdict.id):
                verdict = replace(
                    settled,
                    opinions=verdict.opinions,
                    missed_by=verdict.missed_by,
                    is_settled=settled.status != "disputed",
                )
            verdicts.append(verdict)
        # A candidate is undecided only as long as no reviewer has answered it.
        undecided = _unanswered(candidates, decided)
        return join_accepted(one for one in (*verdicts, *undecided) if one.status != "removed")

    def labels(self, detected: Iterable[Event]) -> tuple[Event, ...]:
        """Return disjoint labels. Where findings overlap, a seizure comes first and an undecided one last."""
        findings = self.findings(detected)
        doubted = [
            opinion.event
            for finding in findings
            if not finding.is_settled
            for opinion in finding.opinions
            if opinion.status == "accepted"
        ]

        def having(*statuses: str) -> list[Event]:
            return [finding.event for finding in findings if finding.status in statuses]

        layers: list[tuple[Kind, list[Event]]] = [
            ("seizure", having("accepted")),
            ("ignore", doubted + having("disputed", "unsure")),
            ("rejected", having("rejected")),
            ("ignore", having("undecided")),
        ]
        labels: list[Event] = []
        for kind, events in layers:
            taken = merge(map(_span, labels), 0)
            for event in union(replace(event, kind=kind) for event in events):
                labels += (_between(event, *span) for span in cut([_span(event)], taken))
        return tuple(sorted(labels, key=lambda event: event.onset_s))

    @cached_property
    def _decided(self) -> dict[str, list[Finding]]:
        """The latest state of each event that a reviewer has touched."""
        decisions = [entry for entry in self.standing if entry.action == "decide"]
        names = {*self.reviewers, *(name for entry in decisions for name in entry.shared_with)}
        return {
            name: list(_latest(entry for entry in decisions if entry.is_seen_by(name)).values())
            for name in sorted(names)
        }

    @cached_property
    def _by_id(self) -> dict[str, Entry]:
        return {entry.id: entry for entry in self.entries}

    def _candidates(self, detected: Iterable[Event]) -> list[Event]:
        """Return the present detections, and earlier ones that any reviewer decided, so all judge the same.

        A suggestion follows from one reviewer's decisions, and would give them away to the others.
        """
        candidates = list(detected)
        for finding in (finding for own in self._decided.values() for finding in own):
            if finding.is_suggested:
                continue
            if finding.detected and not any(overlap_s(finding.detected, one) > 0 for one in candidates):
                candidates.append(finding.detected)
        return candidates

    def _are_independent(self, first: Finding, second: Finding) -> bool:
        return not all(
            self._by_id[one.entries[0]].is_seen_by(other.reviewer)
            for one, other in ((first, second), (second, first))
        )

    def _has_missed(self, reviewer: str, group: Sequence[Finding], waiting: Sequence[Finding]) -> bool:
        """Tell whether a reviewer has passed over another's seizure, and won't be asked about it."""
        seizures = [opinion for opinion in group if opinion.status == "accepted"]
        if not seizures or not self.is_labelled_by(reviewer):
            return False
        if any(self._by_id[opinion.entries[0]].is_seen_by(reviewer) for opinion in group):
            return False
        spans = [span for seizure in seizures for span in (seizure.event, seizure.detected) if span]
        return not any(overlap_s(span, one.event) > 0 for span in spans for one in waiting)


def _apply_undos(entries: Sequence[Entry]) -> tuple[list[Entry], dict[str, int]]:
    """Return the actions that stand, and for each that was taken back, the step at which it was."""
    undone = {}
    for entry in entries:
        if entry.action == "undo":
            undone[str(entry.value)] = entry.step
        elif entry.action == "redo":
            undone.pop(str(entry.value), None)
    return [one for one in entries if one.action not in WAYS and one.id not in undone], undone


def _latest(entries: Iterable[Entry]) -> dict[str, Finding]:
    return {entry.value.id: entry.value for entry in entries if isinstance(entry.value, Finding)}


def _by_onset(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: finding.event.onset_s)


def _span(event: Event) -> Span:
    return event.onset_s, event.end_s


def _between(event: Event, onset_s: float, end_s: float) -> Event:
    return (
        event
        if (onset_s, end_s) == _span(event)
        else replace(event, onset_s=onset_s, duration_s=end_s - onset_s)
    )


def as_candidate(event: Event) -> Finding:
    """Return an event that is offered to a reviewer, and that nobody has touched."""
    return Finding(
        id=f"{event.onset_s:.2f}-{event.end_s:.2f}", status="undecided", event=event, detected=event
    )


def _unanswered(candidates: Iterable[Event], decided: Sequence[Finding]) -> list[Finding]:
    """Return the candidates, or the parts of them, to which the decisions are no answer."""
    judged = [
        (span, finding)
        for finding in decided
        for span in (
            *cut([_span(finding.event)], sorted(finding.leaves_open)),
            *([_span(finding.detected)] if finding.detected else ()),
        )
    ]
    holes = merge((span for span, _ in judged), 0)
    findings = []
    for event in candidates:
        for piece in (_between(event, *span) for span in cut([_span(event)], holes)):
            beside = [] if piece is event else [one for span, one in judged if _touches(span, _span(piece))]
            if all(_is_new(piece, event, finding) for finding in beside):
                findings.append(as_candidate(piece))
    return findings


def _touches(first: Span, second: Span) -> bool:
    return first[0] <= second[1] + 1e-6 and second[0] <= first[1] + 1e-6


def _is_new(piece: Event, candidate: Event, decision: Finding) -> bool:
    """Tell whether the piece of a candidate that lies beside a decision is an event of its own."""
    if any(start_s < piece.end_s and piece.onset_s < stop_s for start_s, stop_s in decision.leaves_open):
        return True
    is_same_event = any(
        overlap_s(candidate, span) >= min(candidate.duration_s, span.duration_s) / 2
        for span in (decision.event, decision.detected or decision.event)
    )
    longest_s = _NEW_BESIDE_REJECTED_S if decision.status == "rejected" else _NEW_BESIDE_SEIZURE_S
    return not is_same_event or piece.duration_s > longest_s


def leaving_open(decision: Finding, findings: Iterable[Finding]) -> Finding:
    """Return a decision that is no answer to the other candidates among `findings` which it touches."""
    spans = [_span(decision.event), _span(decision.detected or decision.event)]
    others = [_span(one.event) for one in findings if not one.entries and one.id != decision.id]
    touched = [other for other in others if any(_touches(other, span) for span in spans)]
    return replace(decision, leaves_open=tuple(touched))


def link_findings(
    files: Sequence[Timed], findings: Sequence[Sequence[Finding]], merge_s: float = 0
) -> list[list[tuple[int, Finding]]]:
    """Return one subject's events, each as its parts: a file's index, and the finding on that file's clock.

    `findings` has each file's. Parts that have the same status, and that run across files, are one event.
    `merge_s` is the detector's, as in `link_seizures`.
    """
    leads_from: dict[tuple[int, str], tuple[int, str]] = {}
    for later, earlier in find_previous(files).items() if any(findings) else ():
        for status in {one.status for one in findings[earlier]} & {one.status for one in findings[later]}:
            before, after = ([one for one in findings[i] if one.status == status] for i in (earlier, later))
            last = max(before, key=lambda one: one.event.end_s)
            first = min(after, key=lambda one: one.event.onset_s)
            if (
                len(link_seizures([files[earlier], files[later]], [[last.event], [first.event]], merge_s))
                == 1
            ):
                leads_from[later, first.id] = earlier, last.id
    events: dict[tuple[int, str], list[tuple[int, Finding]]] = defaultdict(list)
    for index, own in enumerate(findings):
        for finding in own:
            head = index, finding.id
            while head in leads_from:
                head = leads_from[head]
            events[head].append((index, finding))
    return list(events.values())
