"""What a diary takes from each recording, whether a detector and reviewers judged it or it has labels."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from ictal.datasets.study import Study
from ictal.detection.results import Result, Results
from ictal.events.event import Event, of_kind
from ictal.events.spans import Span, cut, merge, spans_of
from ictal.labels.decisions import Review
from ictal.labels.record import Record
from ictal.labels.review_folder import read_reviews
from ictal.reports.index import describe_cause, find_cautions

ACCEPTED = "accepted"


@dataclass(frozen=True, slots=True)
class Entry:
    """A seizure or a candidate for one. Any status but `ACCEPTED` leaves it undecided."""

    event: Event
    status: str = ACCEPTED
    reviewer: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Observation:
    """One subject in one recording. Times are on the recording's clock.

    Attributes
    ----------
    judged : sequence of Span
        The time in which a seizure would have been noticed.
    entries : sequence of Entry
        Without the rejected ones, which `rejected` has.
    merge_s : float
        The detector's own gap between events.
    is_read : bool
        Whether a person has looked through the whole recording.
    failure : str
        If nothing was judged because the file failed, the rest of a sentence that starts with its name.
    """

    name: str
    start: datetime | None = None
    duration_s: float = 0.0
    judged: Sequence[Span] = ()
    entries: Sequence[Entry] = ()
    rejected: Sequence[Event] = ()
    merge_s: float = 0
    is_read: bool = False
    cautions: Sequence[str] = ()
    failure: str = ""


@dataclass(frozen=True, slots=True)
class Observations:
    """Each subject's recordings, in order. `unassigned` are failed files that hold several animals."""

    by_subject: dict[str, list[Observation]] = field(default_factory=lambda: defaultdict(list))
    unassigned: list[Observation] = field(default_factory=list)


def observe_results(found: Results) -> Observations:
    """Combine a detector's results with the decisions that lie beside them."""
    found.require_subjects()
    records = [result for timeline in found.timelines for result in timeline.records]
    reviews = read_reviews(found.folder, records) if found.folder else {}
    seen = Observations()
    for result in records:
        seen.by_subject[result.subject].append(_observe_result(result, reviews.get(result) or Review()))
    has_racks = any(result.settings.get("separate_channels") for result in records)
    for result in found.failed:
        failed = Observation(
            name=result.name, start=result.start, failure=describe_cause(result.recording, result.error)
        )
        is_shared = has_racks and result.subject not in found
        (seen.unassigned if is_shared else seen.by_subject[result.subject]).append(failed)
    return seen


def _observe_result(result: Result, review: Review) -> Observation:
    findings = review.findings(result.events)
    entries = [Entry(one.event, one.status, one.reviewer) for one in findings if one.status != "rejected"]
    # A detector scores whole seconds.
    judged = cut([(0, int(result.duration_s + 1e-6))], merge(spans_of(result.unjudged, "ignore"), 0))
    # Hours judged tell of lost time, but not of lost channels.
    cautions = find_cautions(result, least_judged=0)
    if result.settings.get("source") == "none" and not review.is_marked_reviewed:
        # As in training, a decision in it shows that somebody looked.
        judged = judged if review.is_labelled else []
        cautions.append("no detector judged it, and it is not marked as reviewed.")
    if review.n_set_aside:
        cautions.append("decisions on an earlier version of the file are not counted.")
    return Observation(
        name=result.name,
        start=result.start,
        duration_s=result.duration_s,
        judged=judged,
        entries=entries,
        rejected=[one.event for one in findings if one.status == "rejected"],
        merge_s=result.settings.get("merge_s", 0),
        is_read=review.is_marked_reviewed,
        cautions=cautions,
    )


def observe_study(study: Study) -> Observations:
    """Take labels for accepted seizures. Gaps, ignored spans and unlabelled recordings are not judged."""
    study.require_subjects(study.records)
    seen = Observations()
    for subject, timeline in study.items():
        seen.by_subject[subject] += map(_observe_record, timeline.records)
    for file in study.unreadable:
        is_shared = file.subject not in study and any(record.channels for record in study.records)
        failed = Observation(name=file.name, failure=describe_cause(file.path, file.error))
        (seen.unassigned if is_shared else seen.by_subject[file.subject]).append(failed)
    return seen


def _observe_record(record: Record) -> Observation:
    recording = record.recording
    blank = Observation(name=record.name, start=record.start, duration_s=record.duration_s)
    if not record.is_labelled:
        error = record.label_error
        return replace(blank, failure=describe_cause(record.path, error) if error else " has no labels.")
    seizures: Iterable[Event] = of_kind(record.events, "seizure")
    return replace(
        blank,
        judged=cut(recording.spans, merge(spans_of(record.events, "ignore"), 0)),
        entries=[Entry(replace(one, channels=one.channels or record.channels or ())) for one in seizures],
        rejected=of_kind(record.events, "rejected"),
        is_read=True,
        cautions=[note.removeprefix(f"{recording.name}: ")] if (note := recording.discrepancy) else [],
    )
