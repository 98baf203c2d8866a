"""A sheet's seizures, placed on the recordings that it names.

A sheet may have several readings: 00:10:30 is elapsed or clock time, and 1.234 is about one second or twenty
minutes. Every reading is tried on the whole sheet. Those that the recordings rule out are dropped, and if the
rest disagree, the user is asked.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ictal.events.continuity import follows, seconds_between
from ictal.events.event import Event
from ictal.labels.clock_times import BadCellError
from ictal.labels.placing import SLACK_S, OutsideError, Reading, place
from ictal.labels.sheet import read_sheet
from ictal.labels.sheet_subjects import BadRow, Claim, channel_names, claim_rows, remark
from ictal.recordings.recording import Recording

TIMES = ("elapsed", "clock")

_Outcome = tuple[tuple[Path, Event], ...] | BadCellError
"""A row's event, in two parts if it runs into the next file, or what is wrong with the row."""


@dataclass(slots=True)
class SubjectLabels:
    """One subject's events in one file.

    Attributes
    ----------
    subject : str
        Empty if the sheet names none.
    is_listed : bool
        False if the sheet has no row for this file, only a seizure that runs into it.
    """

    subject: str
    channels: tuple[str, ...] | None = None
    events: list[Event] = field(default_factory=list)
    is_listed: bool = False


@dataclass(frozen=True, slots=True)
class SheetLabels:
    """Labels by recording, a line for each bad row, and for each recording the first line that spoils it."""

    by_path: dict[Path, list[SubjectLabels]]
    problems: tuple[str, ...]
    spoilt: dict[Path, str]


def label_from_sheet(
    path: Path, recordings: Mapping[Path, Recording | None], *, times: str | None, is_whole_study: bool
) -> SheetLabels:
    """Read a sheet against recordings, which are None where they can't be read."""
    sheet = read_sheet(path)
    claims, bad_rows = claim_rows(path, sheet, recordings, is_whole_study=is_whole_study)
    placer = _Placer({path: recording for path, recording in recordings.items() if recording}, claims)
    tried = {
        reading: [placer.outcome(claim, reading) for claim in claims]
        for reading in (
            Reading(way, mark) for way in ([times] if times else TIMES) for mark in sheet.decimal_marks
        )
    }
    kept = _plausible(tried)
    outcomes = _agree(kept)
    bad_rows += [
        BadRow(claim.row, claim.path, str(outcome))
        for claim, outcome in zip(claims, outcomes, strict=True)
        if isinstance(outcome, BadCellError)
    ]
    if not bad_rows:
        _remark_on_choices(path, claims, tried, next(iter(kept)))
    order = {id(row): position for position, row in enumerate(sheet.rows)}
    bad_rows.sort(key=lambda bad: order[id(bad.row)])
    lines = [(bad.path, f"{path}, {bad.row.row.place}: {bad.cause}.") for bad in bad_rows]
    spoilt = {file: line for file, line in reversed(lines) if file}
    return SheetLabels(_gather(claims, outcomes), tuple(line for _, line in lines), spoilt)


class _Placer:
    def __init__(self, recordings: Mapping[Path, Recording], claims: Sequence[Claim]) -> None:
        self._recordings = recordings
        self._subjects: dict[Path, set[str]] = defaultdict(set)
        for claim in claims:
            self._subjects[claim.path].add(claim.subject)
        self._followers: dict[Path, list[tuple[Path, float]]] = {}

    def outcome(self, claim: Claim, reading: Reading) -> _Outcome:
        try:
            return self._events(claim, reading)
        except BadCellError as error:
            return error.with_traceback(None)

    def _events(self, claim: Claim, reading: Reading) -> tuple[tuple[Path, Event], ...]:
        row, recording, kind = claim.row, self._recordings[claim.path], claim.row.kind
        if row.is_split:
            raise BadCellError("it has more cells than the header. Put quotes around values with a comma")
        if kind is None:
            return ()
        if row.has_times:
            onset_s, end_s = place(row, recording, reading)
        elif kind == "ignore":
            onset_s, end_s = 0.0, recording.duration_s
        elif row.label.strip("0"):
            raise BadCellError(
                f"it has the type {row.label[:60]!r} but no times. Add them, or clear the type"
            )
        else:
            return ()
        where = "" if claim.own_channels else claim.channel or row.text("onset_channel")
        event = Event(
            onset_s=onset_s,
            duration_s=round(min(end_s, recording.duration_s) - onset_s, 6) or end_s - onset_s,
            kind=kind,
            label=row.label if kind == "seizure" else "",
            channels=channel_names(where, recording),
        )
        if end_s <= recording.duration_s:
            return ((claim.path, event),)
        if following := self._following(claim, end_s):
            return (claim.path, event), (following[0], replace(event, onset_s=0.0, duration_s=following[1]))
        if end_s <= recording.duration_s + SLACK_S:
            return ((claim.path, event),)
        raise BadCellError(
            f"it ends at {end_s:.10g} s, past the end of {recording.name} ({recording.duration_s:.10g} s), "
            "and not within a file that follows directly. Correct it, or give each file's part a row"
        )

    def _following(self, claim: Claim, end_s: float) -> tuple[Path, float] | None:
        """Return the subject's next file and the seconds that the event takes of it, if it ends there."""
        if claim.path not in self._followers:
            self._followers[claim.path] = self._find_followers(self._recordings[claim.path])
        followers = self._followers[claim.path]
        own = [
            (path, at_s)
            for path, at_s in followers
            if claim.subject and claim.subject in self._subjects[path]
        ]
        own = own or [
            (path, at_s)
            for path, at_s in followers
            if path.parent == claim.path.parent and (claim.own_channels or not any(self._subjects[path]))
        ]
        if len(own) != 1:
            return None
        (path, at_s), duration_s = own[0], self._recordings[own[0][0]].duration_s
        rest_s = round(end_s - at_s, 6)
        return (path, min(rest_s, duration_s)) if 0 < rest_s <= duration_s + SLACK_S else None

    def _find_followers(self, recording: Recording) -> list[tuple[Path, float]]:
        """Return the files with the same channels that begin where this one ends, and when on its clock."""
        return [
            (path, seconds_between(recording, other))
            for path, other in self._recordings.items()
            if other.labels == recording.labels and follows(recording, other)
        ]


def _count(outcomes: list[_Outcome], kind: type[BadCellError]) -> int:
    return sum(isinstance(outcome, kind) for outcome in outcomes)


def _plausible(tried: dict[Reading, list[_Outcome]]) -> dict[Reading, list[_Outcome]]:
    """Drop the readings that fit worse than another.

    Only a time outside its recording counts between elapsed and clock time. A wrong date, or a clock time
    in a file of several days, is a reason to tell the user, not to read the times as elapsed.
    """
    n_outside = {reading: _count(outcomes, OutsideError) for reading, outcomes in tried.items()}
    fitting = [reading for reading in tried if n_outside[reading] == min(n_outside.values())]
    n_bad = {reading: _count(tried[reading], BadCellError) for reading in fitting}
    return {
        reading: tried[reading]
        for reading in fitting
        if n_bad[reading] == min(n_bad[other] for other in fitting if other.times == reading.times)
    }


def _agree(kept: dict[Reading, list[_Outcome]]) -> list[_Outcome]:
    return [
        _agree_on_row(dict(zip(kept, outcomes, strict=True))) for outcomes in zip(*kept.values(), strict=True)
    ]


def _agree_on_row(outcomes: dict[Reading, _Outcome]) -> _Outcome:
    (reading, first), *others = outcomes.items()
    for other_reading, other in others:
        if other == first or (isinstance(first, BadCellError) and isinstance(other, BadCellError)):
            continue
        if other_reading.times == reading.times:
            return BadCellError(
                "a number such as 1.234 or 1,234 could have decimals or thousands. Write 1234 for thousands, "
                "or add a 0 to the decimals"
            )
        return BadCellError(
            f"its times could be {reading.times} time ({_describe(first)}) or {other_reading.times} time "
            f"({_describe(other)}). Say which with --times elapsed or --times clock"
        )
    return first


def _describe(outcome: _Outcome) -> str:
    return (
        str(outcome) if isinstance(outcome, BadCellError) else f"starting at {outcome[0][1].onset_s:.10g} s"
    )


def _remark_on_choices(
    path: Path, claims: Sequence[Claim], tried: dict[Reading, list[_Outcome]], chosen: Reading
) -> None:
    placed = [
        (claim, outcome)
        for claim, outcome in zip(claims, tried[chosen], strict=True)
        if not isinstance(outcome, BadCellError)
    ]
    for reading, outcomes in tried.items():
        if reading.times == chosen.times and reading != chosen:
            doubtful = [
                claim.row for (claim, kept), other in zip(placed, outcomes, strict=True) if kept != other
            ]
            mark = "point" if chosen.decimal_mark == "." else "comma"
            remark(path, doubtful, f"numbers are read with a decimal {mark}, since they fit in no other way.")
    spilling = [claim.row for claim, outcome in placed if len(outcome) > 1]
    remark(path, spilling, "the event runs into the next file, and is split between the two.")
    dismissed = [claim.row for claim in claims if claim.row.kind is None and claim.row.has_times]
    remark(path, dismissed, "marked as no seizure, so it counts as background.")


def _gather(claims: Sequence[Claim], outcomes: Sequence[_Outcome]) -> dict[Path, list[SubjectLabels]]:
    labels: dict[Path, dict[str, SubjectLabels]] = defaultdict(dict)
    for claim in claims:
        listed = SubjectLabels(claim.subject, claim.own_channels, is_listed=True)
        labels[claim.path].setdefault(claim.subject, listed)
    for claim, outcome in zip(claims, outcomes, strict=True):
        for path, event in () if isinstance(outcome, BadCellError) else outcome:
            of_file = labels[path]
            subject = "" if "" in of_file else claim.subject
            of_file.setdefault(subject, SubjectLabels(subject, claim.own_channels)).events.append(event)
    return {path: list(of_file.values()) for path, of_file in labels.items()}
