"""What a user wants to know of a file before using it."""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from ictal.datasets.study import Study, Unreadable
from ictal.errors import RecordingError
from ictal.events.clock import format_moment
from ictal.events.event import Event, Kind, of_kind
from ictal.labels.record import Record
from ictal.recordings.montage import DOUBLE_BANANA, Derivation, eeg_montage, scalp_montage
from ictal.recordings.recording import Recording

# The files of a study share a few montages.
_scalp_montage = lru_cache(maxsize=256)(scalp_montage)


@dataclass(frozen=True, slots=True)
class Overview:
    """One file, with what follows from its header and labels.

    Attributes
    ----------
    records : tuple of Record
        One for each subject in the file; none if it can't be read.
    montage : tuple of str
        The signals that the bundled model would judge.
    gaps : tuple of (float, float)
        The stretches that were not recorded, in seconds.
    obstacle : str or None
        Why those signals can't be read as microvolts, such as a missing unit.
    """

    file: Record | Unreadable
    records: tuple[Record, ...] = ()
    montage: tuple[str, ...] = ()
    gaps: tuple[tuple[float, float], ...] = ()
    obstacle: str | None = None

    @property
    def recording(self) -> Recording | None:
        return self.records[0].recording if self.records else None

    @property
    def path(self) -> str:
        """The file's path, as it was reached from the path given."""
        return self.recording.name if self.recording else str(self.file.path)

    @property
    def error(self) -> str | None:
        return self.file.error if isinstance(self.file, Unreadable) else self.file.label_error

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
        recording = self.recording
        return {
            "path": self.path,
            "duration_s": recording.duration_s if recording else None,
            "channels": [
                {"label": channel.label, "rate_hz": channel.rate_hz, "unit": channel.unit}
                for channel in (recording.channels if recording else ())
            ],
            "events": self._spans("seizure"),
            "error": self.error,
            "ignored": self._spans("ignore"),
            "subjects": [{"name": one.subject, "channels": one.channels} for one in self.records]
            or [{"name": self.file.subject, "channels": None}],
            "labels": (self.records and self.records[0].label_source) or None,
            "start": (format_moment(recording.start or recording.start_time, 0) or None)
            if recording
            else None,
            "gaps": [{"onset_s": start_s, "duration_s": stop_s - start_s} for start_s, stop_s in self.gaps],
            "montage": self.montage,
            "warning": self.obstacle,
        }

    def _events(self, kind: Kind) -> list[tuple[str, Event]] | None:
        if not any(record.is_labelled for record in self.records):
            return None
        found = [(record.subject, event) for record in self.records for event in of_kind(record.events, kind)]
        return sorted(found, key=lambda pair: pair[1].onset_s)

    def _spans(self, kind: Kind) -> list[dict[str, object]] | None:
        if (events := self._events(kind)) is None:
            return None
        is_shared = len(self.records) > 1
        return [
            {"onset_s": event.onset_s, "duration_s": event.duration_s}
            | ({"type": event.label} if event.label else {})
            | ({"subject": subject} if is_shared else {})
            for subject, event in events
        ]


def list_files(study: Study) -> list[Overview]:
    """Return an overview of each file, in order of path."""
    records = defaultdict(list)
    for record in study.records:
        records[record.path].append(record)
    overviews = [*map(Overview, study.unreadable), *map(_overview_of, records.values())]
    return sorted(overviews, key=lambda overview: overview.file.path)


def _overview_of(records: list[Record]) -> Overview:
    """Work out a file's montage and gaps, and try one sample of that montage."""
    recording = records[0].recording
    montage = _scalp_montage(recording.labels)
    gaps = tuple((before[1], after[0]) for before, after in pairwise(recording.spans))
    used = montage or eeg_montage(recording.channels)
    return Overview(
        records[0],
        tuple(records),
        tuple(derivation.name for derivation in montage),
        gaps,
        _obstacle(recording, used),
    )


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
