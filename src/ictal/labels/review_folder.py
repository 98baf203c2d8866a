"""The reviews in an output folder: which recording each decision is about.

A decision belongs to a signal, not to a file name. It follows a recording that moves or grows, and is set
aside when another takes that recording's name.
"""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from ictal.errors import IctalWarning, LabelError, RecordingError
from ictal.events.event import Event
from ictal.labels.decisions import Review
from ictal.labels.review_file import SUFFIX, Entry, Finding, find_review_files, read_entries, review_path
from ictal.labels.szcore import read_event_file
from ictal.outputs.receipts import Receipt, events_path, find_receipts, private_path
from ictal.recordings.persyst import PersystRecording
from ictal.recordings.reading import read

type Channels = tuple[str, ...]


class ReviewFolder:
    """Finds the decisions about each of `receipts`, which stand for all the recordings in a folder."""

    def __init__(self, folder: Path, receipts: Iterable[Receipt]) -> None:
        by_signal: dict[str, list[Receipt]] = defaultdict(list)
        at_home: dict[Path, str | None] = {}
        for receipt in receipts:
            at_home[review_path(receipt.stem)] = fingerprint = _fingerprint(receipt)
            by_signal[fingerprint or ""].append(receipt)
        self._inherited: dict[Path, list[Entry]] = defaultdict(list)
        self._left: set[tuple[Path, str]] = set()
        self.homeless: dict[Path, list[Entry]] = defaultdict(list)
        """The lines of review files that have no receipt, and whose signal no other receipt has."""
        for path in find_review_files(folder):
            try:
                entries = read_entries(path)
            except LabelError:
                if path not in at_home:
                    raise
                # Reading this recording's review will fail in turn, which leaves the others open.
                continue
            for entry in (entry for entry in entries if entry.fingerprint != at_home.get(path)):
                if heir := _find_heir(entry, by_signal.get(entry.fingerprint, [])):
                    self._inherited[heir].append(entry)
                    self._left.add((path, entry.fingerprint))
                elif path not in at_home:
                    self.homeless[path].append(entry)

    def entries(self, receipt: Receipt) -> list[Entry]:
        """Return the lines that may be about a recording, as they are on the disk now."""
        path = review_path(receipt.stem)
        own = [entry for entry in read_entries(path) if (path, entry.fingerprint) not in self._left]
        return _with_true_times([*self._inherited.get(receipt.stem, ()), *own], receipt.recording)

    def read(self, receipt: Receipt) -> Review:
        """Return the review of a recording, or of one animal in it."""
        return _sort_out(self.entries(receipt), receipt)


def read_reviews[One: Receipt](folder: Path, results: Sequence[One]) -> dict[One, Review]:
    """Return the review of each result in an output folder. It is empty if nobody has looked.

    Raises
    ------
    LabelError
        If a review file can't be read.
    """
    reviews = ReviewFolder(folder, results)
    return {result: reviews.read(result) for result in results}


def judged_channels(receipt: Receipt) -> Channels:
    """Return the channels to which a result is confined. None means the whole recording."""
    return tuple(receipt.own_channels or receipt.settings.get("channels", ()))


def is_rack(receipt: Receipt) -> bool:
    """Tell whether a result's files hold several animals, each on a channel."""
    return bool(receipt.settings.get("several_subjects"))


def _fingerprint(receipt: Receipt) -> str | None:
    """Return the fingerprint of the signal that is there now, if it is known."""
    return None if receipt.error and receipt.has_changed() else receipt.settings.get("fingerprint")


def _with_true_times(entries: list[Entry], path: Path) -> list[Entry]:
    """Migrate format 1's lines about a Persyst file, whose times left out its pauses."""
    if path.suffix.lower() != ".lay" or all(entry.step for entry in entries):
        return entries
    try:
        recording = PersystRecording(path)
        before, now = recording.fingerprint_without_pauses(), recording.fingerprint()
    except RecordingError:
        return entries

    def moved(event: Event) -> Event:
        onset_s, end_s = recording.true_time(event.onset_s), recording.true_time(event.end_s, is_end=True)
        return replace(event, onset_s=onset_s, duration_s=end_s - onset_s)

    def migrated(entry: Entry) -> Entry:
        if isinstance(value := entry.value, Finding):
            value = replace(
                value, event=moved(value.event), detected=value.detected and moved(value.detected)
            )
        return replace(entry, value=value, fingerprint=now)

    return [migrated(entry) if entry.fingerprint == before != now else entry for entry in entries]


def _is_on(entry: Entry, receipt: Receipt) -> bool:
    """Tell whether a line is about the channels of a result, and not another animal's."""
    if entry.channels is None or (is_rack(receipt) and not receipt.own_channels):
        return True
    return not set(entry.channels).isdisjoint(judged_channels(receipt))


def _find_heir(entry: Entry, same_signal: Sequence[Receipt]) -> Path | None:
    """Return the stem under which a line's signal is now, unless that is in doubt among copies."""
    fitting = [receipt for receipt in same_signal if _is_on(entry, receipt)]
    namesakes = [receipt for receipt in fitting if receipt.recording.name == entry.recording[-1].name]
    stems = {receipt.stem for receipt in namesakes or fitting}
    return stems.pop() if len(stems) == 1 else None


def _sort_out(entries: Sequence[Entry], receipt: Receipt) -> Review:
    """Divide a file's lines into those about the present signal, and those that are set aside."""
    fingerprint = _fingerprint(receipt)
    if is_rack(receipt):
        entries = list(_of_animal(entries, receipt))
    if fingerprint is None:
        return Review((), entries)

    def is_current(entry: Entry) -> bool:
        if entry.fingerprint == fingerprint:
            return _is_on(entry, receipt)
        length_s = entry.recording_duration_s
        first_part = length_s and _first_part(receipt.recording, fingerprint, length_s)
        return first_part == entry.fingerprint and _is_on(entry, receipt)

    current = Review(filter(is_current, entries))
    adopted = {entry.value for entry in current.standing if entry.action == "adopt"}
    counting = {entry.id for entry in entries if entry.fingerprint in adopted or is_current(entry)}
    return Review(
        # Whoever read a recording to its end has not read what was added to it since.
        (
            one
            for one in entries
            if one.id in counting and (one.action != "mark" or one.fingerprint == fingerprint)
        ),
        (one for one in entries if one.id not in counting),
    )


@lru_cache(maxsize=1024)
def _first_part(path: Path, _version: str, length_s: float) -> str | None:
    """Return the fingerprint that a recording had when it was `length_s` long, if it has grown since."""
    try:
        recording = read(path)
        return recording.fingerprint(until_s=length_s) if recording.duration_s > length_s else None
    except RecordingError:
        return None


def _of_animal(entries: Iterable[Entry], receipt: Receipt) -> Iterator[Entry]:
    """Yield one animal's lines from the file of a whole rack, in which format 1 did not name the animal."""
    own = set(judged_channels(receipt))
    for entry in entries:
        if entry.channels or not isinstance(finding := entry.value, Finding):
            yield from [entry] * _is_on(entry, receipt)
        elif not finding.event.channels:
            # Nothing says whose this added seizure is, so it is put to the reviewer for each animal.
            yield replace(entry, value=replace(finding, status="undecided"))
        elif own.intersection(finding.event.channels):
            yield entry


def reviewed_labels(folder: Path) -> dict[tuple[Path, Channels], tuple[Event, ...]]:
    """Return the labels of each reviewed recording in an output folder, by its absolute path and channels.

    Accepted and added events are seizures, rejected ones `rejected`, and the others `ignore`. A recording
    in which nothing was accepted or rejected is left out as unlabelled, unless it was marked as reviewed.
    """
    # The same recording may have been detected twice, once by its own folder and once by the study's.
    by_age = sorted(find_receipts(folder), key=lambda one: private_path(one.stem, ".json").stat().st_mtime_ns)
    latest = {(one.recording, judged_channels(one)): one for one in by_age}
    receipts = [replace(one, error="changed") if one.has_changed() else one for one in latest.values()]
    reviews = ReviewFolder(folder, receipts)
    receipts += (_receipt_from(path, entries[-1]) for path, entries in reviews.homeless.items())
    labels = {}
    for receipt, entries in ((receipt, reviews.entries(receipt)) for receipt in receipts):
        for share in _animals(receipt, entries) if entries else ():
            review = _sort_out(entries, share)
            if problem := _find_problem(share, review):
                warnings.warn(problem, IctalWarning, stacklevel=2)
            if review.is_labelled and not share.is_missing:
                labels[share.recording, judged_channels(share)] = review.labels(_read_detections(share))
    return labels


def _receipt_from(path: Path, entry: Entry) -> Receipt:
    """Stand in for a receipt that is lost, as when a folder is copied without its hidden files."""
    recording = next((way.resolve() for way in entry.recording if way.exists()), entry.recording[-1])
    try:
        fingerprint = read(recording).fingerprint()
    except RecordingError:
        fingerprint = entry.fingerprint
    stem = path.with_name(path.name.removesuffix(SUFFIX))
    return Receipt(
        stem=stem, recording=recording, own_channels=entry.channels, settings={"fingerprint": fingerprint}
    )


def _animals(receipt: Receipt, entries: Iterable[Entry]) -> list[Receipt]:
    """Return a receipt for each reviewed animal of a rack, or else the one that is given."""
    if not is_rack(receipt):
        return [receipt]
    named = (
        entry.channels or (entry.value.event.channels if isinstance(entry.value, Finding) else ())
        for entry in entries
    )
    return [
        replace(receipt, own_channels=(name,)) for name in sorted({name for own in named for name in own})
    ]


def _find_problem(receipt: Receipt, review: Review) -> str:
    if receipt.is_missing and review.is_labelled:
        return (
            f"{receipt.recording} was reviewed and is gone, so its labels are left out. If it has moved, run "
            "`ictal detect` on it into the same folder."
        )
    if review.n_set_aside:
        return (
            f"{receipt.recording} is not the signal that was reviewed under this name, so the earlier "
            f"decisions in {review_path(receipt.stem)} are set aside."
        )
    return ""


def _read_detections(receipt: Receipt) -> tuple[Event, ...]:
    try:
        channels = judged_channels(receipt) if is_rack(receipt) else ()
        return read_event_file(events_path(receipt.stem), channels=channels).events
    except FileNotFoundError:
        return ()
