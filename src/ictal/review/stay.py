"""One subject's stay under review: its recordings on one timeline, and the events along it."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import pairwise
from pathlib import Path
from typing import Literal, NamedTuple

from ictal.datasets.study import Chronology
from ictal.detection.results import Result
from ictal.errors import LabelError, OptionError
from ictal.events.clock import DAY_S
from ictal.events.continuity import MAX_PAUSE_S, Part, find_previous, join_parts, seconds_between
from ictal.events.event import Event
from ictal.events.spans import Span
from ictal.labels.consensus import difference
from ictal.labels.decisions import Review, link_findings
from ictal.labels.review_file import WAYS, Entry, Finding, Status, review_path
from ictal.labels.review_folder import ReviewFolder
from ictal.outputs.receipts import file_state
from ictal.recordings.montage import scalp_montage
from ictal.recordings.recording import Recording
from ictal.reports.montages import DisplayMontage, display_montages

Mode = Literal["own", "similar", "compare"]
"""What is listed: a reviewer's own events, those with suggestions, or the disagreements between reviewers."""

# Recordings that have nothing to do with each other lie more than a page apart.
_UNRELATED_GAP_S = 20.0
# Visits that are months apart would be lost between their gaps.
_LONGEST_GAP_S = 2 * DAY_S
_SHORTENED_GAP_S = 600.0
_UNKNOWN_LENGTH_S = 10.0


@dataclass(frozen=True, slots=True, kw_only=True)
class Item:
    """One event on a stay's timeline. It has a part in each recording that it runs through.

    Attributes
    ----------
    version : str
        Differs whenever the event or its signal does.
    event : Event
        All the parts, on the clock of the first.
    parts : list of (int, Finding)
        Each with the index of its recording.
    example_s : float or None
        In a search for similar events, the onset of the accepted seizure that this one is most like.
    """

    id: str
    version: str
    onset_s: float
    end_s: float
    event: Event
    parts: list[tuple[int, Finding]]
    example_s: float | None = None

    @property
    def first(self) -> Finding:
        return self.parts[0][1]

    @property
    def is_suggestion(self) -> bool:
        """Whether only a search for similar events has it, so that it is stored and counted nowhere."""
        return all(part.is_suggested and not part.entries for _, part in self.parts)


class Opinion(NamedTuple):
    """What one reviewer made of an event, on the stay's timeline."""

    reviewer: str
    status: Status
    label: str
    onset_s: float
    end_s: float


class Progress(NamedTuple):
    """Counts of a stay's events, and of its recordings that can't be opened or are yet to be read."""

    n_events: int
    n_open: int
    n_unsure: int
    n_problems: int
    n_unread: int


class History(NamedTuple):
    """A reviewer's latest action that stands, the last undone and when, and their newest step."""

    last_done: tuple[StayFile, Entry] | None
    last_undone: tuple[StayFile, Entry] | None
    undone_at: int
    newest_step: int


class StayFile:
    """One recording of a stay. Its EEG is opened on first use."""

    def __init__(self, result: Result, offset_s: float) -> None:
        self.result, self.offset_s = result, offset_s
        self.end_s = offset_s + result.duration_s
        self.review, self.review_error = Review(), ""
        self.file_state = _file_state(result.recording)
        self._review_path = review_path(result.stem).absolute()
        self._review_state: list[int] | None = []

    def reread(self, reviews: ReviewFolder) -> bool:
        """Read the decisions again unless their file is as it was, and tell whether they were."""
        state = _file_state(self._review_path)
        if state == self._review_state and not self.review_error:
            return False
        self._review_state = state
        try:
            self.review, self.review_error = reviews.read(self.result), ""
        except LabelError as error:
            self.review, self.review_error = Review(), str(error)
        return True

    @property
    def problem(self) -> str:
        """Why the recording can't be reviewed, if it can't."""
        result = self.result
        if self.file_state is None:
            return f"{result.recording} is gone. Put it back, or run `ictal detect` on it into this folder."
        return result.error or self.review_error

    @cached_property
    def recording(self) -> Recording:
        return self.result.open()

    @cached_property
    def own_channels(self) -> tuple[str, ...] | None:
        """The channels that decisions are about, if others may be another animal's."""
        chosen = tuple(self.result.settings.get("channels", ()))
        return self.result.own_channels or (
            chosen if chosen and not scalp_montage(self.recording.channels) else None
        )

    @cached_property
    def montages(self) -> dict[str, DisplayMontage]:
        return display_montages(self.recording, self.result.channels)


class OpenStay:
    """A subject's recordings, laid end to end with the true gaps between them.

    Times are seconds on this timeline. Recordings whose clocks are unknown or overlap get a short gap.
    """

    def __init__(self, subject: str, results: Iterable[Result], reviews: ReviewFolder) -> None:
        sized = (one if one.duration_s else replace(one, duration_s=_UNKNOWN_LENGTH_S) for one in results)
        self.subject, self.results = subject, Chronology(subject, sized).records
        self._reviews, self._previous = reviews, find_previous(self.results)
        self.files = [StayFile(self.results[0], 0.0)]
        for index, result in enumerate(self.results[1:], start=1):
            self.files.append(StayFile(result, self.files[-1].end_s + self._gap_before(index)))
        self.duration_s = self.files[-1].end_s
        self.layout = _digest(
            (one.result.name, one.offset_s, one.result.settings, one.problem) for one in self.files
        )
        self.reread()

    def has_changed(self) -> bool:
        """Tell whether a recording has been replaced, taken away or put back since the stay was read."""
        return any(file.file_state != _file_state(file.result.recording) for file in self.files)

    def reread(self) -> None:
        """Read the decisions again, which another window or another reviewer may have added to."""
        if not sum(file.reread(self._reviews) for file in self.files):
            return
        reviews = [file.review for file in self.files]
        self.reviewers = {name for review in reviews for name in review.reviewers}
        self.last_step = max((review.entries[-1].step for review in reviews if review.entries), default=0)
        # Every answer to the page counts what is left in every stay, and only one stay changes at a time.
        self.own_items, self.history = cache(self._own_items), cache(self._history)
        self.verdicts, self.disagreements = cache(self._verdicts), cache(self._disagreements)
        self.progress = cache(self._progress)

    def _own_items(self, reviewer: str) -> list[Item]:
        """Return a reviewer's own events, decided or not, in order of time."""
        return self.link([one.review.own_findings(one.result.events, reviewer) for one in self.files])

    def _verdicts(self) -> list[Item]:
        """Return every event with all reviewers' verdict on it, in order of time."""
        return self.link([file.review.findings(file.result.events) for file in self.files])

    def _disagreements(self) -> list[Item]:
        """Return the events on which reviewers differ, settled or not."""
        return [item for item in self.verdicts() if any(difference(part) for _, part in item.parts)]

    def _progress(self, reviewer: str, mode: Mode) -> Progress:
        """Return how much a reviewer has left here."""
        items = self.disagreements() if mode == "compare" else self.own_items(reviewer)
        # A recording that no detector has been through is done only once a person has read it.
        unscreened = [file for file in self.files if file.result.settings.get("source") == "none"]
        return Progress(
            n_events=len(items),
            n_open=sum(self.is_open(item, mode) for item in items),
            n_unsure=sum(item.first.status == "unsure" for item in items),
            n_problems=sum(bool(file.problem) for file in self.files),
            n_unread=sum(mode != "compare" and not file.review.is_marked_by(reviewer) for file in unscreened),
        )

    def _history(self, reviewer: str) -> History:
        """Return where a reviewer's undo and redo stand in this stay."""
        done, undone, newest_step = [], [], 0
        for file in self.files:
            own = [one for one in file.review.entries if one.reviewer == reviewer and one.action not in WAYS]
            done += [(file, one) for one in own if one.id not in file.review.undone][-1:]
            undone += [
                (file.review.undone[one.id], (file, one)) for one in own if one.id in file.review.undone
            ]
            newest_step = max([newest_step, *(one.step for one in own)])
        undone_at, last_undone = max(undone, key=lambda pair: pair[0], default=(0, None))
        return History(
            max(done, key=lambda pair: pair[1].order, default=None), last_undone, undone_at, newest_step
        )

    def opinions(self, item: Item) -> list[Opinion]:
        """Return each reviewer's opinion once, also on an event that runs across recordings."""
        by_reviewer: dict[str, Opinion] = {}
        for index, one in ((index, opinion) for index, part in item.parts for opinion in part.opinions):
            onset_s, end_s = (
                self.files[index].offset_s + at_s for at_s in (one.event.onset_s, one.event.end_s)
            )
            own = Opinion(one.reviewer, one.status, one.event.label, onset_s, end_s)
            by_reviewer[one.reviewer] = by_reviewer.get(one.reviewer, own)._replace(end_s=end_s)
        return list(by_reviewer.values())

    def locate(self, entry_id: str, items: Sequence[Item]) -> tuple[Item | None, float]:
        """Return the event that an action was about, unless it is no longer among `items`, and its time."""
        lines = [
            (index, entry.value)
            for index, file in enumerate(self.files)
            for entry in file.review.entries
            if entry.id == entry_id
        ]
        parts = [(index, value) for index, value in lines if isinstance(value, Finding)]
        if not parts:
            return None, self.files[lines[0][0]].offset_s
        names = {(index, part.id) for index, part in parts}
        for item in items:
            if any((index, part.id) in names for index, part in item.parts):
                return item, item.onset_s
        return None, self.files[parts[0][0]].offset_s + parts[0][1].event.onset_s

    def link(self, findings: Sequence[Sequence[Finding]]) -> list[Item]:
        """Put each recording's findings on the timeline, as one item where they run across recordings."""
        merge_s = min(result.settings.get("merge_s", 0) for result in self.results)
        return [self._item(parts) for parts in link_findings(self.results, findings, merge_s)]

    def is_open(self, item: Item, mode: Mode) -> bool:
        """Tell whether an event waits for a decision, in a recording that can be shown."""
        parts = [part for index, part in item.parts if not self.files[index].problem]
        if mode == "compare":
            return any(difference(part) and not part.is_settled for part in parts)
        return len(parts) == len(item.parts) and item.first.status == "undecided"

    def files_within(self, start_s: float, stop_s: float) -> Iterator[tuple[int, StayFile]]:
        """Yield each recording that has a part of this span, with its index."""
        for index, file in enumerate(self.files):
            if file.offset_s < stop_s and file.end_s > start_s:
                yield index, file

    def divide(self, onset_s: float, end_s: float, preferred: Iterable[int] = ()) -> dict[int, Span]:
        """Return an event's span on the clock of each recording that it runs through, by index."""
        touched = dict(self.files_within(onset_s, end_s))
        # Some recorders repeat a few seconds in the next file, and an event that fits in one needs no other.
        for index in (*preferred, *touched):
            if index in touched and touched[index].offset_s <= onset_s and end_s <= touched[index].end_s:
                touched = {index: touched[index]}
        spans = {}
        for index, file in touched.items():
            start_s = round(max(onset_s - file.offset_s, 0), 2)
            stop_s = min(round(end_s - file.offset_s, 2), file.result.duration_s)
            if stop_s - start_s > 0.005:
                spans[index] = start_s, stop_s
        if not spans:
            raise OptionError("An event must end after it starts, and lie within a recording.")
        if any(self._previous.get(later) != earlier for earlier, later in pairwise(spans)):
            raise OptionError(
                f"An event can run into another recording only if that follows within {MAX_PAUSE_S} s."
            )
        return spans

    def _gap_before(self, index: int) -> float:
        earlier, later = self.results[index - 1 : index + 1]
        gap_s = seconds_between(earlier, later) - earlier.duration_s
        if self._previous.get(index) == index - 1:
            return gap_s
        # An unknown gap is NaN, which is no greater than anything.
        if not gap_s > _UNRELATED_GAP_S:
            return _UNRELATED_GAP_S
        return gap_s if gap_s <= _LONGEST_GAP_S else _SHORTENED_GAP_S

    def _item(self, parts: list[tuple[int, Finding]]) -> Item:
        file, first = self.files[parts[0][0]], parts[0][1]
        event = join_parts(self.results, [Part(index, part.event) for index, part in parts])
        return Item(
            id=_digest([file.result.name, first.id]),
            version=_digest(
                (self.results[i].settings.get("fingerprint"), one.id, one.entries) for i, one in parts
            ),
            onset_s=file.offset_s + event.onset_s,
            end_s=file.offset_s + event.end_s,
            event=event,
            parts=parts,
        )


def _file_state(path: Path) -> list[int] | None:
    try:
        return file_state(path) if path.is_absolute() else None
    except OSError:
        return None


def _digest(values: Iterable[object]) -> str:
    return hashlib.blake2b(ascii(list(values)).encode(), digest_size=8).hexdigest()
