"""Carrying the background from one file into the next."""

import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ictal.errors import RecordingError
from ictal.events.continuity import find_previous, seconds_between
from ictal.labels.record import Record
from ictal.recordings.recording import Recording


@dataclass(frozen=True, slots=True)
class Continued:
    """A recording, with the files before it readable at negative times.

    `earlier` has each of those, latest first, with the seconds from its start to this recording's.
    """

    recording: Recording
    earlier: tuple[tuple[Record, float], ...] = ()

    @property
    def earliest_s(self) -> int:
        return -math.ceil(self.earlier[-1][1]) if self.earlier else 0

    @property
    def n_seconds(self) -> int:
        """How many whole seconds the recording itself has."""
        return math.floor(self.recording.duration_s + 1e-6)

    def after(self, previous: Continued) -> Continued:
        """Return this recording with all the files that lead into `previous`, the one before it."""
        first, lead_s = self.earlier[0]
        further = ((record, lead_s + more_s) for record, more_s in previous.earlier)
        return Continued(self.recording, ((first, lead_s), *further))

    def read_samples(self, indices: Sequence[int], start: int, stop: int) -> NDArray[np.float32]:
        signal_uv = self.recording.read_samples(indices, start, stop)
        before = signal_uv[:, : max(0, -start)]
        for record, lead_s in self.earlier if before.size else ():
            recording = record.recording
            first = start + round(lead_s * recording.channels[indices[0]].rate_hz)
            # A faulty file is reported on its own account, and only costs the next one its background.
            with suppress(RecordingError):
                earlier_uv = recording.read_samples(indices, first, first + before.shape[1])
                np.copyto(before, earlier_uv, where=np.isnan(before))
        return signal_uv


def link_records(records: Sequence[Record], history_s: float) -> list[Continued]:
    """Give each record the files of its subject and channels that lead into it, up to `history_s` back."""
    series = defaultdict(list)
    for record in records:
        series[record.subject, record.channels, record.recording.channels].append(record)
    previous = {
        own[later]: own[first] for own in series.values() for later, first in find_previous(own).items()
    }
    linked = []
    for record in records:
        chain, oldest, lead_s = [], record, 0.0
        while oldest in previous and lead_s < history_s:
            oldest = previous[oldest]
            chain.append((oldest, lead_s := seconds_between(oldest, record)))
        linked.append(Continued(record.recording, tuple(chain)))
    return linked
