"""What a user wants to know of a file before using it."""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from ictal.datasets.inventory import Entry
from ictal.errors import RecordingError
from ictal.events.clock import format_moment
from ictal.events.event import Event, Kind, of_kind
from ictal.recordings.montage import DOUBLE_BANANA, Derivation, eeg_montage, scalp_montage
from ictal.recordings.recording import Recording

# The files of a study share a few montages.
_scalp_montage = lru_cache(maxsize=256)(scalp_montage)


@dataclass(frozen=True, slots=True)
class Overview:
    """A file's entry, with what follows from it.

    Attributes
    ----------
    montage : tuple of str
        The signals that the bundled model would judge.
    gaps : tuple of (float, float)
        The stretches that were not recorded, in seconds.
    obstacle : str or None
        Why those signals can't be read as microvolts, such as a missing unit.
    """

    entry: Entry
    montage: tuple[str, ...] = ()
    gaps: tuple[tuple[float, float], ...] = ()
    obstacle: str | None = None

    @property
    def montage_summary(self) -> str:
        if not self.montage:
            return "no scalp EEG"
        return (
            f"{len(self.montage)}/{len(DOUBLE_BANANA)} pairs"
            if self.montage[0] in DOUBLE_BANANA
            else f"{len(self.montage)} as stored"
        )

    @property
    def seizures(self) -> list[tuple[str, Event]] | None:
        """Each seizure with its subject, or None without labels."""
        return self._events("seizure")

    def as_json(self) -> dict[str, object]:
        """Return the file's object in `ictal inspect --json`."""
        entry, recording = self.entry, self.entry.recording
        return {
            "path": str(entry.path),
            "duration_s": recording.duration_s if recording else None,
            "channels": [
                {"label": channel.label, "rate_hz": channel.rate_hz, "unit": channel.unit}
                for channel in (recording.channels if recording else ())
            ],
            "events": self._spans("seizure"),
            "error": entry.error,
            "ignored": self._spans("ignore"),
            "subjects": [{"name": subject.name, "channels": subject.channels} for subject in entry.subjects],
            "labels": entry.subjects[0].source or None,
            "start": (format_moment(recording.start or recording.start_time, 0) or None)
            if recording
            else None,
            "gaps": [{"onset_s": start_s, "duration_s": stop_s - start_s} for start_s, stop_s in self.gaps],
            "montage": self.montage,
            "warning": self.obstacle,
        }

    def _events(self, kind: Kind) -> list[tuple[str, Event]] | None:
        subjects = self.entry.subjects
        if subjects[0].events is None:
            return None
        found = [
            (subject.name, event) for subject in subjects for event in of_kind(subject.events or (), kind)
        ]
        return sorted(found, key=lambda pair: pair[1].onset_s)

    def _spans(self, kind: Kind) -> list[dict[str, object]] | None:
        if (events := self._events(kind)) is None:
            return None
        is_shared = len(self.entry.subjects) > 1
        return [
            {"onset_s": event.onset_s, "duration_s": event.duration_s}
            | ({"type": event.label} if event.label else {})
            | ({"subject": subject} if is_shared else {})
            for subject, event in events
        ]


def overview_of(entry: Entry) -> Overview:
    """Work out a file's montage and gaps, and try one sample of that montage."""
    if (recording := entry.recording) is None:
        return Overview(entry)
    montage = _scalp_montage(recording.labels)
    gaps = tuple((before[1], after[0]) for before, after in pairwise(recording.spans))
    used = montage or eeg_montage(recording.channels)
    return Overview(entry, tuple(derivation.name for derivation in montage), gaps, _obstacle(recording, used))


def _obstacle(recording: Recording, montage: tuple[Derivation, ...]) -> str | None:
    by_rate: dict[float, set[int]] = defaultdict(set)
    for derivation in montage:
        for index in (derivation.plus, derivation.minus):
            if index is not None:
                by_rate[recording.channels[index].rate_hz].add(index)
    try:
        for indices in by_rate.values():
            recording.read_samples(sorted(indices), 0, 1)
    except RecordingError as error:
        return str(error)
    return None
