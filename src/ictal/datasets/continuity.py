"""Files that follow each other, so that one's background can carry into the next."""

import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ictal.errors import RecordingError
from ictal.recordings.recording import Recording

MAX_PAUSE_S = 10
"""Recorders lose a few seconds when they start a new file."""


@dataclass(frozen=True, slots=True)
class Continued:
    """A recording whose negative times the `earlier` ones fill, each starting so many seconds before."""

    recording: Recording
    earlier: tuple[tuple[Recording, float], ...] = ()

    @property
    def earliest_s(self) -> int:
        return -math.ceil(self.earlier[-1][1]) if self.earlier else 0

    @property
    def n_seconds(self) -> int:
        """How many whole seconds the recording itself has."""
        return math.floor(self.recording.duration_s + 1e-6)

    def read_samples(self, indices: Sequence[int], start: int, stop: int) -> NDArray[np.float32]:
        signal_uv = self.recording.read_samples(indices, start, stop)
        before = signal_uv[:, : max(0, -start)]
        for recording, lead_s in self.earlier if before.size else ():
            first = start + round(lead_s * recording.channels[indices[0]].rate_hz)
            # A faulty file is reported on its own account, and only costs the next one its background.
            with suppress(RecordingError):
                earlier_uv = recording.read_samples(indices, first, first + before.shape[1])
                np.copyto(before, earlier_uv, where=np.isnan(before))
        return signal_uv


def link_recordings(recordings: Sequence[Recording], history_s: float) -> list[Continued]:
    """Give each recording the files, up to `history_s` back, that lead into it.

    One file leads into another if both lie in one folder with the same channels, and it alone ends as the
    other alone starts. Files recorded at the same time, as of two cages, are therefore never joined.
    """
    series = defaultdict(list)
    for recording in dict.fromkeys(recordings):
        if recording.path and recording.start:
            series[recording.path.parent, recording.channels].append((recording.start, recording))
    previous: dict[Recording, tuple[Recording, float]] = {}
    for members in series.values():
        members.sort(key=lambda member: member[0])
        starts_s = [(start - members[0][0]).total_seconds() for start, _ in members]
        others_end_s = -math.inf
        for place, (start_s, next_start_s) in enumerate(pairwise(starts_s)):
            earlier, later = members[place][1], members[place + 1][1]
            end_s = start_s + earlier.duration_s
            rival_start_s = starts_s[place + 2] if place + 2 < len(starts_s) else math.inf
            # Headers give whole seconds, so neighbours may seem to overlap by less than one.
            alone = others_end_s < start_s + 1 and rival_start_s > next_start_s + later.duration_s - 1
            if alone and start_s < next_start_s and -1 < next_start_s - end_s <= MAX_PAUSE_S:
                previous[later] = earlier, next_start_s - start_s
            others_end_s = max(others_end_s, end_s)
    linked = []
    for recording in recordings:
        chain: list[tuple[Recording, float]] = []
        oldest, lead_s = recording, 0.0
        while oldest in previous and lead_s < history_s:
            oldest, step_s = previous[oldest]
            lead_s += step_s
            chain.append((oldest, lead_s))
        linked.append(Continued(recording, tuple(chain)))
    return linked
