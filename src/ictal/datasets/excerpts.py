"""The seconds of a record that one fold may use."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ictal.events.event import Event
from ictal.labels.record import Record
from ictal.recordings.montage import named_montage
from ictal.recordings.recording import Recording


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Excerpt:
    """A record, of which only the seconds from `first_s` to `stop_s` are used.

    `recording_hash` is the recording's fingerprint.
    """

    source: Record
    recording_hash: str
    first_s: int
    stop_s: int

    @staticmethod
    def of(record: Record) -> Excerpt:
        """Return the whole of a record."""
        stop_s = math.floor(record.duration_s + 1e-6)
        return Excerpt(source=record, recording_hash=record.recording.fingerprint(), first_s=0, stop_s=stop_s)

    @property
    def subject(self) -> str:
        return self.source.subject

    @property
    def events(self) -> tuple[Event, ...]:
        return self.source.events

    @property
    def start(self) -> datetime | None:
        return self.source.start

    @property
    def duration_s(self) -> float:
        return self.source.duration_s

    @property
    def n_seconds(self) -> int:
        """How many whole seconds the recording has."""
        return math.floor(self.duration_s + 1e-6)

    @property
    def end_s(self) -> float:
        """Where the time in use ends. The last whole second takes the recording's odd fraction with it."""
        return self.duration_s if self.stop_s == self.n_seconds else self.stop_s

    @property
    def fingerprint(self) -> str:
        """Equal for copies of one signal. Two animals in one file are not copies."""
        return hashlib.sha256(repr((self.recording_hash, self.source.channels)).encode()).hexdigest()

    def excerpt(self, first_s: int, stop_s: int) -> Self:
        """Return a copy with only these seconds in use."""
        first_s = min(max(first_s, self.first_s), self.stop_s)
        return replace(self, first_s=first_s, stop_s=max(first_s, min(stop_s, self.stop_s)))

    def cropped(self) -> Record:
        """Return a record from which neither later time nor another animal's channels can be read."""
        record, end_s = self.source, self.end_s
        if end_s == self.duration_s and not record.channels:
            return record
        events = tuple(
            replace(event, duration_s=min(event.duration_s, end_s - event.onset_s))
            for event in record.events
            if event.onset_s < end_s
        )
        return replace(record, recording=_Cropped(record.recording, record.channels, end_s), events=events)


class _Cropped(Recording):
    def __init__(self, whole: Recording, channels: Sequence[str] | None, stop_s: float) -> None:
        montage = named_montage(whole.labels, channels or ())
        used = {index for one in montage for index in (one.plus, one.minus) if index is not None}
        self._whole, self._indices = whole, sorted(used) or list(range(len(whole.labels)))
        super().__init__(
            name=whole.name,
            path=whole.path,
            channels=[whole.channels[index] for index in self._indices],
            spans=[(start_s, min(end_s, stop_s)) for start_s, end_s in whole.spans if start_s < stop_s],
            start=whole.start,
            start_time=whole.start_time,
        )

    def _fill(self, signal_uv: NDArray[np.float32], indices: Sequence[int], start: int) -> None:
        own = [self._indices[index] for index in indices]
        signal_uv[:] = self._whole.read_samples(own, start, start + signal_uv.shape[1])
