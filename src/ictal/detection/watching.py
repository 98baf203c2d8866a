"""Following an EDF or BDF file while a recorder writes it."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import chain
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ictal.detection.detector import Detector
from ictal.detection.scorer import Update
from ictal.errors import ChannelError, RecordingError
from ictal.events.event import Event
from ictal.recordings.edf import EdfRecording
from ictal.recordings.edf_header import IncompleteFileError
from ictal.recordings.recording import Recording
from ictal.units import check_unit

POLL_S = 0.2
_CHUNK_S = 60


@dataclass(frozen=True, slots=True, kw_only=True)
class Notice:
    """News of an event. Until it has ended, its duration and confidence are those so far."""

    change: Literal["started", "ended"]
    event: Event
    onset_clock: datetime | None


def watch(
    path: Path,
    detector: Detector,
    *,
    threshold: float | None = None,
    channels: Sequence[str] | None = None,
    unit: str | None = None,
    idle_s: float = math.inf,
    stopped: Callable[[], bool] = lambda: False,
) -> Iterator[Notice]:
    """Yield events as they start and end, from the file's first sample on. They are those of `detect`.

    Watching ends when the file has not grown for `idle_s` or `stopped()` is true, and an event that is under
    way ends with it. The same happens before an error is raised for a file that is removed or replaced.
    """
    check_unit(unit)
    versions = _growing(path, unit, idle_s, stopped)
    first = next(versions, None)
    if first is None:
        return
    rates_hz = [channel.rate_hz for channel in first.channels]
    try:
        stream = detector.stream(rates_hz, first.labels, threshold=threshold, channels=channels)
    except ChannelError as error:
        raise ChannelError(f"{first.name}: {error}") from error
    try:
        for rows in _new_samples(chain([first], versions), stream.used, stopped):
            yield from _notices(stream.push(rows), first.start)
    except RecordingError:
        yield from _notices(stream.close(), first.start)
        raise
    yield from _notices(stream.close(), first.start)


def _growing(path: Path, unit: str | None, idle_s: float, stopped: Callable[[], bool]) -> Iterator[Recording]:
    """Yield the file's whole records anew each time that its size changes."""
    size, changed_at = None, time.monotonic()
    last: Recording | None = None
    incomplete = None
    final_look = False
    while not final_look:
        # What was written just before a request to stop still counts.
        final_look = stopped()
        try:
            new_size = path.stat().st_size
        except OSError as error:
            raise RecordingError(f"{path} can no longer be read: {error.strerror}.") from error
        if new_size == size and final_look:
            return
        if new_size == size:
            if time.monotonic() - changed_at < idle_s:
                time.sleep(POLL_S)
                continue
            if incomplete:
                raise incomplete
            return
        size, changed_at = new_size, time.monotonic()
        try:
            recording = EdfRecording(path, unit)
        except IncompleteFileError as error:
            if last:
                raise _replaced(path) from error
            incomplete = error
            continue
        if last and not _continues(recording, last):
            raise _replaced(path)
        last, incomplete = recording, None
        yield recording


def _continues(new: Recording, old: Recording) -> bool:
    same_header = (new.channels, new.start, new.start_time) == (old.channels, old.start, old.start_time)
    return same_header and new.duration_s >= old.duration_s


def _replaced(path: Path) -> RecordingError:
    return RecordingError(f"{path} was cut or replaced by another recording. Watch it again from its start.")


def _new_samples(
    versions: Iterable[Recording], used: Sequence[int], stopped: Callable[[], bool]
) -> Iterator[list[NDArray[np.float32]]]:
    """Yield a row for each channel, a chunk at a time, with the samples that each version adds."""
    done_s, n_done = 0.0, dict.fromkeys(used, 0)
    for recording in versions:
        while done_s < recording.duration_s:
            done_s = min(done_s + _CHUNK_S, recording.duration_s)
            rows = [np.empty(0, dtype=np.float32)] * len(recording.labels)
            for rate_hz in {recording.channels[index].rate_hz for index in used}:
                indices = [index for index in used if recording.channels[index].rate_hz == rate_hz]
                stop = recording.count_samples(rate_hz)
                if done_s < recording.duration_s:
                    stop = min(stop, round(done_s * rate_hz))
                signal_uv = recording.read_samples(indices, n_done[indices[0]], stop)
                for index, row in zip(indices, signal_uv, strict=True):
                    rows[index], n_done[index] = row, n_done[index] + len(row)
            yield rows
            if stopped():
                break


def _notices(update: Update, start: datetime | None) -> list[Notice]:
    def notice(change: Literal["started", "ended"], event: Event) -> Notice:
        clock = start + timedelta(seconds=event.onset_s) if start else None
        return Notice(change=change, event=event, onset_clock=clock)

    started = [notice("started", event) for event in update.started]
    ended = [notice("ended", event) for event in update.ended]
    # The sort is stable, so an event's start stays ahead of its end.
    return sorted(started + ended, key=lambda news: news.event.onset_s)
