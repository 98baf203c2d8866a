"""What a user wants to know of a file before using it."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise

from ictal.datasets.study import Study, Unreadable
from ictal.errors import RecordingError
from ictal.events.clock import format_moment
from ictal.events.event import Event, Kind, of_kind
from ictal.labels.record import Record
from ictal.recordings.montage import (
    DOUBLE_BANANA,
    available_montage,
    default_montage,
    naming_of,
    scalp_montage,
    used_indices,
    why_unused,
)
from ictal.recordings.recording import Channel, Recording


@dataclass(frozen=True, slots=True, eq=False)
class ChannelUse:
    """What becomes of a file's channels. Files with the same channels share one.

    Attributes
    ----------
    montage : tuple of str
        The signals that the bundled model would judge.
    summary, rates, units : str
        A few words on that montage, and the distinct rates and units.
    used : tuple of str
        The signals that are used: that montage or, where it is empty, what `train` would take.
    indices : tuple of int
        The channels that they read.
    unused : tuple of (str, str)
        The label of each other channel, and why it is not used.
    """

    montage: tuple[str, ...] = ()
    summary: str = ""
    rates: str = ""
    units: str = ""
    used: tuple[str, ...] = ()
    indices: tuple[int, ...] = ()
    unused: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True, slots=True)
class Overview:
    """One file, with what follows from its header and labels.

    Attributes
    ----------
    records : tuple of Record
        One for each subject in the file; none if it can't be read.
    channels : ChannelUse
    gaps : tuple of (float, float)
        The stretches that were not recorded, in seconds.
    obstacle : str or None
        Why the used signals can't be read as microvolts, such as a missing unit.
    """

    file: Record | Unreadable
    records: tuple[Record, ...] = ()
    channels: ChannelUse = field(default_factory=ChannelUse)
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
            "label_columns": [
                {"column": title, "read_as": role}
                for title, role in dict.fromkeys(pair for one in self.records for pair in one.label_columns)
            ],
            "label_values": [
                {"value": value, "read_as": meaning, "count": n_rows}
                for (value, meaning), n_rows in count_label_values(self.records).items()
            ],
            "start": (format_moment(recording.start or recording.start_time, 0) or None)
            if recording
            else None,
            "gaps": [{"onset_s": start_s, "duration_s": stop_s - start_s} for start_s, stop_s in self.gaps],
            "montage": self.channels.montage,
            "used": self.channels.used,
            "unused": [{"label": label, "reason": reason} for label, reason in self.channels.unused],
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


def count_label_values(records: Iterable[Record]) -> Counter[tuple[str, str]]:
    """Count the rows and marks of the records' labels, by their value and what it was read as."""
    counts: Counter[tuple[str, str]] = Counter()
    for record in records:
        for value, meaning, n_rows in record.label_values:
            counts[value, meaning] += n_rows
    return counts


def list_files(study: Study) -> list[Overview]:
    """Return an overview of each file, in order of path."""
    records = defaultdict(list)
    for record in study.records:
        records[record.path].append(record)
    overviews = [*map(Overview, study.unreadable), *map(_overview_of, records.values())]
    return sorted(overviews, key=lambda overview: overview.file.path.parts)


def _overview_of(records: list[Record]) -> Overview:
    recording = records[0].recording
    owned = tuple(name for record in records for name in record.channels or ())
    use = _channel_use(recording.channels, recording.bad_channels, owned)
    gaps = tuple((before[1], after[0]) for before, after in pairwise(recording.spans))
    try:
        recording.check_scales(use.indices)
    except RecordingError as error:
        return Overview(records[0], tuple(records), use, gaps, str(error))
    return Overview(records[0], tuple(records), use, gaps)


@lru_cache(maxsize=256)
def _channel_use(
    channels: tuple[Channel, ...], bad: tuple[Channel, ...], owned: tuple[str, ...]
) -> ChannelUse:
    """`owned` names the channels that a sheet gives to the subjects of a shared file."""
    naming = naming_of(channels)
    scalp = () if naming.has_too_little_scalp else scalp_montage(channels)
    used = available_montage(channels, owned) or scalp or default_montage(channels)
    indices = used_indices(used)
    reasons = why_unused(channels, used)
    if owned:
        reasons = [reason and "the labels give it to no subject" for reason in reasons]
    n_pairs = sum(derivation.name in DOUBLE_BANANA for derivation in scalp)
    if n_pairs:
        summary = f"{n_pairs}/{len(DOUBLE_BANANA)} pairs" + f" + {len(scalp) - n_pairs}" * (
            len(scalp) > n_pairs
        )
    elif scalp:
        summary = f"{len(scalp)} as stored"
    else:
        summary = f"{naming.roles.count('contact')} contacts" if "scalp" in naming.roles else "no scalp EEG"
    return ChannelUse(
        montage=tuple(derivation.name for derivation in scalp),
        summary=summary,
        rates=",".join(dict.fromkeys(f"{channel.rate_hz:g}" for channel in channels)),
        units=",".join(dict.fromkeys(channel.unit or "?" for channel in channels)),
        used=tuple(derivation.name for derivation in used),
        indices=tuple(sorted(indices)),
        unused=(
            *((label, reason) for label, reason in zip(naming.labels, reasons, strict=True) if reason),
            *((channel.label, "marked as bad") for channel in bad),
        ),
    )
