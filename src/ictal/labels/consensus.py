"""Several reviewers' opinions on one recording, matched event by event and added up to one verdict each."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import combinations

from ictal.events.event import Event, union
from ictal.labels.review_file import Finding

EDGE_TOLERANCE_S = 5
"""Reviewers who put an onset or an end further apart than this are asked to settle it."""


def overlap_s(first: Event, second: Event) -> float:
    """Return the seconds that two events share. It is negative if they lie apart."""
    return min(first.end_s, second.end_s) - max(first.onset_s, second.onset_s)


def join_accepted(findings: Iterable[Finding]) -> list[Finding]:
    """Sort findings by onset, and make one seizure of accepted ones that overlap or touch."""
    joined: list[Finding] = []
    latest = None
    for finding in sorted(findings, key=lambda finding: finding.event.onset_s):
        if finding.status != "accepted":
            joined.append(finding)
        elif latest is None or finding.event.onset_s > joined[latest].event.end_s + 1e-6:
            latest = len(joined)
            joined.append(finding)
        else:
            earlier = joined[latest]
            length_s = max(earlier.event.end_s, finding.event.end_s) - earlier.event.onset_s
            joined[latest] = replace(
                earlier,
                event=union([replace(earlier.event, duration_s=length_s), finding.event])[0],
                detected=earlier.detected or finding.detected,
                entries=earlier.entries + finding.entries,
            )
    return joined


def match_opinions(
    opinions: Sequence[Finding], are_independent: Callable[[Finding, Finding], bool]
) -> list[list[Finding]]:
    """Group opinions that are about the same event, with at most one of each reviewer in a group."""
    by_onset = sorted(opinions, key=lambda one: _extent(one).onset_s)
    extents = [_extent(one) for one in by_onset]
    pairs = []
    for first, extent in enumerate(extents):
        for second in range(first + 1, len(extents)):
            if extents[second].onset_s >= extent.end_s:
                break
            if (closeness := _closeness(by_onset[first], by_onset[second])) is not None:
                pairs.append((closeness, first, second))
    groups = [[index] for index in range(len(by_onset))]
    for _, first, second in sorted(pairs, reverse=True):
        members = groups[first] + groups[second]
        if all(are_independent(by_onset[a], by_onset[b]) for a, b in combinations(members, 2)):
            for index in members:
                groups[index] = members
    distinct = {min(members): members for members in groups}.values()
    return [sorted((by_onset[index] for index in own), key=lambda one: one.reviewer) for own in distinct]


def _extent(opinion: Finding) -> Event:
    spans = [opinion.event, opinion.detected or opinion.event]
    onset_s = min(span.onset_s for span in spans)
    return Event(onset_s=onset_s, duration_s=max(span.end_s for span in spans) - onset_s)


def _closeness(first: Finding, second: Finding) -> tuple[bool, bool, float] | None:
    """Rank a pair. Ids are not enough: reviewers add seizures, and may have seen different detections."""
    shared_s = overlap_s(first.event, second.event)
    is_same_candidate = bool(
        first.detected and second.detected and overlap_s(first.detected, second.detected) > 0
    )
    if shared_s <= 0 and not is_same_candidate:
        return None
    return shared_s > 0 and first.status == second.status == "accepted", is_same_candidate, shared_s


def add_up(opinions: Sequence[Finding], missed_by: Sequence[str]) -> Finding:
    """Return the verdict on one event. It is `disputed` unless all who have judged it agree.

    A seizure's edges are those of the part that all its reviewers call a seizure.
    """
    stated = [one for one in opinions if one.status != "undecided"] or opinions[:1]
    accepted = [one for one in stated if one.status == "accepted"]
    lead, status = (accepted or stated)[0], stated[0].status
    event = lead.event
    if missed_by or any(one.status != status for one in stated):
        status = "disputed"
    if len(accepted) > 1:
        onset_s = max(one.event.onset_s for one in accepted)
        end_s = min(one.event.end_s for one in accepted)
        if end_s > onset_s:
            event = replace(event, onset_s=onset_s, duration_s=round(end_s - onset_s, 6))
        else:
            status = "disputed"
    entries = tuple(sorted(entry for one in stated for entry in one.entries))
    return Finding(
        # A settlement is stored under this id, so it lapses when one of the opinions changes.
        id="+".join(entries),
        status=status,
        event=replace(event, label=" or ".join(_types(accepted or stated))),
        detected=next((one.detected for one in (lead, *stated) if one.detected), None),
        reviewer=", ".join(one.reviewer for one in stated),
        time=max(one.time for one in stated),
        entries=entries,
        opinions=tuple(stated),
        missed_by=tuple(missed_by),
    )


def difference(verdict: Finding) -> str:
    """Return what an event's reviewers differ on: "verdict", "edges", "type", or nothing."""
    opinions = verdict.opinions
    if verdict.missed_by or len({one.status for one in opinions}) > 1:
        return "verdict"
    seizures = [one.event for one in opinions if one.status == "accepted"]
    for first, second in combinations(seizures, 2):
        apart_s = max(abs(first.onset_s - second.onset_s), abs(first.end_s - second.end_s))
        if apart_s > EDGE_TOLERANCE_S or overlap_s(first, second) <= 0:
            return "edges"
    return "type" if seizures and len(_types(opinions)) > 1 else ""


def _types(opinions: Iterable[Finding]) -> list[str]:
    return list({one.event.label.casefold(): one.event.label for one in opinions if one.event.label}.values())
