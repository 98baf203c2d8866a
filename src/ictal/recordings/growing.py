"""An EDF or BDF file that a recorder is still writing."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ictal.errors import RecordingError
from ictal.recordings.bids import with_bids_channels
from ictal.recordings.edf import EdfRecording
from ictal.recordings.edf_header import Header, IncompleteFileError
from ictal.recordings.recording import Channel, Recording
from ictal.recordings.storage import open_file

POLL_S = 0.2
_CHUNK_S = 60
_MOST_COMPARED_BYTES = 1 << 16


class GrowingFile:
    """Follows a file from its first sample. See `ictal.detection.watching.watch` for the options."""

    def __init__(self, path: Path, *, unit: str | None, idle_s: float, stopped: Callable[[], bool]) -> None:
        self.name = str(path)
        self.channels: tuple[Channel, ...] = ()
        self.start: datetime | None = None
        self._path, self._unit, self._idle_s, self._stopped = path, unit, idle_s, stopped
        self._n_records = 0
        self._known_bytes: dict[int, bytes] = {}
        self._versions = self._follow()
        self._recording: Recording | None = None

    def open(self) -> bool:
        """Wait for the first data record. Return False if asked to stop before it came."""
        self._recording = next(self._versions, None)
        if self._recording:
            self.channels, self.start = self._recording.channels, self._recording.start
        return self._recording is not None

    def chunks(self, used: Sequence[int]) -> Iterator[list[NDArray[np.float32]]]:
        """Yield microvolts, with a row for each channel, until the file is idle or a stop is asked for."""
        rates_hz = {self.channels[index].rate_hz for index in used}
        groups = {
            rate: [index for index in used if self.channels[index].rate_hz == rate] for rate in rates_hz
        }
        done_s, n_done = 0.0, dict.fromkeys(rates_hz, 0)
        while recording := self._recording:
            while done_s < recording.duration_s:
                done_s = min(done_s + _CHUNK_S, recording.duration_s)
                rows = [np.empty(0, dtype=np.float32)] * len(self.channels)
                for rate_hz, indices in groups.items():
                    stop = recording.count_samples(rate_hz)
                    if done_s < recording.duration_s:
                        stop = min(stop, round(done_s * rate_hz))
                    signal_uv = recording.read_samples(indices, n_done[rate_hz], stop)
                    n_done[rate_hz] += signal_uv.shape[1]
                    for index, row in zip(indices, signal_uv, strict=True):
                        rows[index] = row
                yield rows
                if self._stopped():
                    break
            self._recording = next(self._versions, None)

    def _follow(self) -> Iterator[Recording]:
        """Yield the file anew whenever it has more whole records."""
        first, size, changed_at = None, None, time.monotonic()
        while True:
            # What was written just before a request to stop still counts.
            is_stopped = self._stopped()
            try:
                new_size = self._path.stat().st_size
            except OSError as error:
                raise RecordingError(f"{self.name} can no longer be read: {error.strerror}.") from error
            if new_size != size:
                size, changed_at = new_size, time.monotonic()
            is_last = is_stopped or time.monotonic() - changed_at >= self._idle_s
            try:
                if self._count_records(is_last=is_last):
                    recording = EdfRecording(self._path, self._unit, n_records=self._n_records)
                    first = first or recording
                    if (recording.channels, recording.start_time) != (first.channels, first.start_time):
                        raise self._replaced()
                    yield with_bids_channels(recording, self._path)
                    changed_at = time.monotonic()
                    if not is_stopped:
                        continue
            except IncompleteFileError as error:
                if first:
                    raise self._replaced() from error
                if is_last and not is_stopped:
                    raise
            if is_last:
                return
            time.sleep(POLL_S)

    def _count_records(self, *, is_last: bool) -> bool:
        """Count the records that have been written, and tell whether there are new ones."""
        with open_file(self._path, self.name) as file:
            if not file.peek(1)[:1].strip(b"\0"):
                raise IncompleteFileError(f"{self.name} is empty, or holds only zeros.")
            header = Header(file, self.name)
            n_held = (os.fstat(file.fileno()).st_size - header.n_bytes) // max(1, header.record_bytes)

            def read(record: int) -> bytes:
                file.seek(header.record_position(record))
                return file.read(min(header.record_bytes, _MOST_COMPARED_BYTES))

            # Another recording may have the same header, and be longer.
            if n_held < self._n_records or any(read(at) != known for at, known in self._known_bytes.items()):
                raise self._replaced()
            n_written = _skip_written(self._n_records, n_held, lambda record: bool(read(record).strip(b"\0")))
            if n_written < n_held and not is_last:
                # In space that was set aside, a record that is not all zeros may be only partly written.
                n_written -= 1
            if n_written < 1 and not self._n_records:
                raise IncompleteFileError(f"{self.name} has a header, but no data record has been written.")
            if n_written <= self._n_records:
                return False
            self._n_records = n_written
            self._known_bytes = {record: read(record) for record in (0, n_written // 2, n_written - 1)}
            return True

    def _replaced(self) -> RecordingError:
        return RecordingError(
            f"{self.name} was cut or replaced by another recording. Watch it again from its start."
        )


def _skip_written(first: int, stop: int, is_written: Callable[[int], bool]) -> int:
    """Return where the zeros begin with which some recorders set aside a file's space, or else `stop`.

    A disconnected amplifier may record zeros too, so the search goes on past them, in growing steps.
    """
    if first < stop and is_written(stop - 1):
        return stop
    while True:
        record, found = first, None
        while record < stop:
            found = record if is_written(record) else found
            record += 1 + (record - first) // 8
        if found is None:
            return first
        first = found + 1
