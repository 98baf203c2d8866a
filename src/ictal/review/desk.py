"""A reviewer's desk: every stay of an output folder, and all that one reviewer can do to them.

The disk is the only memory. Before each action the desk reads what it acts on again, and refuses one that was
chosen from an older view, so windows, servers and `detect` can all work in one folder.
"""

import os
import secrets
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Literal

from ictal.detection.results import Results
from ictal.errors import IctalError, OptionError, RecordingError
from ictal.events.clock import format_clock
from ictal.events.event import Event
from ictal.labels.decisions import leaving_open
from ictal.labels.review_file import WAYS, Entry, Finding, Status, append_entry, review_path
from ictal.labels.review_folder import ReviewFolder
from ictal.outputs.folder import PRIVATE, distinct
from ictal.review.stay import Item, Mode, OpenStay, StayFile

MAX_LABEL_LENGTH = 200

Way = Literal["undo", "redo"]

_VERDICT_NAMES = {"accepted": "acceptance of", "rejected": "rejection of", "unsure": "doubt about"}


class OutdatedError(IctalError):
    """What the reviewer acted on has changed since it was shown."""


@dataclass(frozen=True, slots=True)
class Step:
    """An action that can be undone or redone, with the first recording that it touched."""

    stay: OpenStay
    file: StayFile
    entry: Entry

    def describe(self) -> str:
        """Name the action, as in "the rejection of the event at 22:10:05 in P01/night.edf"."""
        entry, result = self.entry, self.file.result
        if not isinstance(finding := entry.value, Finding):
            what = "use of earlier decisions in" if entry.action == "adopt" else "mark on"
            return f"the {what} {result.name}"
        earlier = [
            one.value.status
            for one in self.file.review.standing
            if one.step < entry.step
            and one.is_seen_by(entry.reviewer)
            and isinstance(one.value, Finding)
            and one.value.id == finding.id
        ]
        if entry.action == "settle":
            what = "settlement of"
        elif not earlier and not finding.detected:
            what = "addition of"
        else:
            is_verdict = earlier[-1:] != [finding.status]
            what = _VERDICT_NAMES.get(finding.status, "change to") if is_verdict else "change to"
        start = result.start or (None if self.file.problem else self.file.recording.start_time)
        return f"the {what} the event at {format_clock(start, finding.event.onset_s)} in {result.name}"


def read_stays(folder: Path) -> dict[str, OpenStay]:
    """Return each subject's stay in an output folder, with the most confident detection first."""
    found = Results.load(folder)
    groups = [list(timeline.records) for timeline in found.timelines]
    by_subject = {records[0].subject: records for records in groups}
    for failed in found.failed:
        if failed.subject not in by_subject:
            groups.append(by_subject.setdefault(failed.subject, []))
        by_subject[failed.subject].append(failed)
    if not groups:
        raise OptionError(
            f"{folder} holds no output of `ictal detect`. Give the folder that was its --out. To review "
            "recordings without detecting, give a new folder as --out."
        )
    reviews = ReviewFolder(folder, (result for records in groups for result in records))
    # Where subjects are in doubt, several folders may have one name.
    named = zip(distinct(records[0].subject for records in groups), groups, strict=True)
    ranked = sorted(named, key=lambda pair: -max(result.top_confidence for result in pair[1]))
    return {subject: OpenStay(subject, records, reviews) for subject, records in ranked}


class Desk:
    """One reviewer's work in an output folder. Each action is on the disk when its call returns."""

    def __init__(self, folder: Path, reviewer: str) -> None:
        self.folder = folder
        self.stays: dict[str, OpenStay] = {}
        self._listings: dict[Path, int] | None = None
        self.rescan()
        if not (typed := " ".join(unicodedata.normalize("NFC", reviewer).split())):
            raise OptionError("The reviewer's name is empty.")
        # Someone who types their name in another case today is no second reviewer.
        known = {name for stay in self.stays.values() for name in stay.reviewers}
        alike = sorted(name for name in known if name.strip().casefold() == typed.casefold())
        self.reviewer = typed if typed in alike or not alike else alike[0]

    def rescan(self) -> None:
        """Catch up with all that has happened in the folder."""
        # Listed first, so that a result which arrives while the others load is noticed next time.
        listings = {path: _listing(path) for path in self.folder.rglob(PRIVATE)}
        if listings != self._listings or any(stay.has_changed() for stay in self.stays.values()):
            self.stays, self._listings = read_stays(self.folder), listings
        else:
            for stay in self.stays.values():
                stay.reread()

    def open(self, subject: str) -> OpenStay:
        """Return a subject's stay as it is on the disk now, or the first stay if there is no such name."""
        if stay := self.stays.get(subject):
            folders = {result.stem.parent / PRIVATE for result in stay.results}
            listings = self._listings or {}
            if not stay.has_changed() and all(listings.get(path) == _listing(path) for path in folders):
                stay.reread()
                return stay
            self.rescan()
        return self.stays.get(subject) or next(iter(self.stays.values()))

    def add(self, stay: OpenStay, onset_s: float, end_s: float) -> Entry:
        """Add a seizure that the detector missed. Where it overlaps an accepted one, that one grows."""
        for item in stay.own_items(self.reviewer):
            if item.first.status == "accepted" and item.onset_s < end_s and onset_s < item.end_s:
                return self.change(
                    stay, item, onset_s=min(onset_s, item.onset_s), end_s=max(end_s, item.end_s)
                )
        event = Event(onset_s=0, duration_s=1)
        blank = Finding(id=_new_id(), status="accepted", event=event, detected=None)
        parts = {index: _moved(blank, *span) for index, span in stay.divide(onset_s, end_s).items()}
        return self._decide(stay, parts)

    def change(
        self,
        stay: OpenStay,
        item: Item,
        *,
        mode: Mode = "own",
        status: Status | None = None,
        label: str | None = None,
        onset_s: float | None = None,
        end_s: float | None = None,
    ) -> Entry:
        """Change those of an event's properties that are given. In `compare` mode, that settles it."""
        if label is not None and len(label) > MAX_LABEL_LENGTH:
            raise OptionError(f"A type or grade may have at most {MAX_LABEL_LENGTH} characters.")
        before = dict(item.parts)
        parts = dict(before)
        if (onset_s, end_s) != (None, None):
            edges_s = item.onset_s if onset_s is None else onset_s, item.end_s if end_s is None else end_s
            spans = stay.divide(*edges_s, preferred=before)
            if mode == "compare" and spans.keys() - before:
                raise OptionError("To carry this event into another recording, move it in your own review.")
            blank = replace(item.first, id=_new_id(), detected=None)
            parts = {index: replace(part, status="removed") for index, part in before.items()}
            parts |= {index: _moved(before.get(index, blank), *span) for index, span in spans.items()}
        for index, part in parts.items():
            if part.status != "removed":
                event = part.event if label is None else replace(part.event, label=label.strip())
                parts[index] = replace(part, status=status or part.status, event=event)
        if mode == "compare":
            return self._write(stay, "settle", parts)
        # Deciding the same again is no step to undo. But agreeing with a line of another's is an opinion.
        if parts == before and item.first.reviewer == self.reviewer:
            index, part = item.parts[0]
            return next(one for one in stay.files[index].review.entries if one.id in part.entries)
        return self._decide(stay, parts)

    def mark(self, stay: OpenStay, indices: Iterable[int], *, reviewed: bool) -> None:
        """Say whether these recordings have been read from start to end."""
        self._write(stay, "mark", dict.fromkeys(indices, reviewed))

    def adopt(self, stay: OpenStay, index: int) -> None:
        """Let the latest decisions that were set aside count, since their signal is this one after all."""
        if not (set_aside := stay.files[index].review.set_aside):
            raise OutdatedError("No decisions are set aside here any more.")
        self._write(stay, "adopt", {index: set_aside[-1].fingerprint})

    def steps(self) -> dict[Way, Step | None]:
        """Return what an undo and a redo would act on: only ever this reviewer's own actions."""
        steps: dict[Way, Step | None] = {"undo": None, "redo": None}
        histories = [(stay, stay.history(self.reviewer)) for stay in self.stays.values()]
        if done := [Step(stay, *history.last_done) for stay, history in histories if history.last_done]:
            steps["undo"] = max(done, key=lambda step: step.entry.order)
        # A new action ends what could be redone.
        newest = max(history.newest_step for _, history in histories)
        stay, history = max(histories, key=lambda pair: pair[1].undone_at)
        if history.last_undone and history.undone_at > newest:
            steps["redo"] = Step(stay, *history.last_undone)
        return steps

    def retrace(self, way: Way, entry_id: str) -> Step:
        """Undo or redo the action that the reviewer was shown as the next, and return it."""
        if step := self.steps()[way]:
            self.open(step.stay.subject)
        step = self.steps()[way]
        if step is None or step.entry.id != entry_id:
            raise OutdatedError("You have decided more in another window. This one now shows it.")
        touched = [
            index
            for index, file in enumerate(step.stay.files)
            if any(entry.id == entry_id for entry in file.review.entries)
        ]
        self._write(step.stay, way, dict.fromkeys(touched, entry_id))
        return step

    def _decide(self, stay: OpenStay, parts: Mapping[int, Finding]) -> Entry:
        decisions = {}
        for index, part in parts.items():
            file = stay.files[index]
            decisions[index] = leaving_open(part, file.review.own_findings(file.result.events, self.reviewer))
        return self._write(stay, "decide", decisions)

    def _write(self, stay: OpenStay, action: str, values: Mapping[int, Finding | bool | str]) -> Entry:
        """Add one action to the file of each recording that it touches."""
        files = {index: stay.files[index] for index in sorted(values)}
        for file in files.values():
            # What was decided while the recording was there can be taken back without it.
            if file.problem and action not in WAYS:
                raise RecordingError(file.problem)
        step = 1 + max(one.last_step for one in self.stays.values())
        name, time = secrets.token_hex(6), datetime.now().astimezone().isoformat(timespec="seconds")
        entries = {
            index: Entry(
                id=name,
                step=step,
                time=time,
                reviewer=self.reviewer,
                action=action,
                value=values[index],
                fingerprint=file.result.settings["fingerprint"],
                channels=file.own_channels,
                recording_duration_s=file.result.duration_s,
                recording=(file.result.recording,),
            )
            for index, file in files.items()
        }
        try:
            for index, entry in entries.items():
                append_entry(review_path(files[index].result.stem), entry)
        finally:
            stay.reread()
        return entry


def _new_id() -> str:
    return f"added-{secrets.token_hex(4)}"


def _moved(finding: Finding, onset_s: float, end_s: float) -> Finding:
    return replace(
        finding, event=replace(finding.event, onset_s=onset_s, duration_s=round(end_s - onset_s, 6))
    )


def _listing(folder: Path) -> int:
    """Return a number that changes whenever `detect` saves a result in this private folder."""
    try:
        with os.scandir(folder) as files:
            receipts = [
                (one.name, one.inode(), one.stat().st_mtime_ns) for one in files if one.name.endswith(".json")
            ]
    except FileNotFoundError:
        return 0
    return hash(frozenset(receipts))
