"""EDF, EDF+ and BDF files, read a few data records at a time."""

import io
import os
import stat
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import BinaryIO, cast

import numpy as np
from numpy.typing import NDArray

from ictal.errors import ChannelError, RecordingError
from ictal.recordings.edf_header import ANONYMOUS_DATE, Header, IncompleteFileError, Signal, read_header
from ictal.recordings.edf_times import find_runs, read_annotations, record_time
from ictal.recordings.recording import Annotation, Channel, Recording
from ictal.recordings.units import microvolts_per, unknown_unit

# Small enough to stay in the processor's cache, and large enough that threads seldom need the GIL.
_BATCH_BYTES = 1 << 20


@contextmanager
def open_file(path: Path, name: str) -> Iterator[io.BufferedReader]:
    """Open a file to read, turning the system's errors into ones that call it `name`."""
    try:
        # Opening a pipe would wait for ever.
        if not stat.S_ISREG(path.stat().st_mode):
            raise RecordingError(f"{name} is not a file. Name one recording.")
        # With a tiny buffer a look at one time stamp reads no samples, and long reads bypass it.
        with path.open("rb", buffering=64) as file:
            yield cast("io.BufferedReader", file)
    except OSError as error:
        raise RecordingError(f"{name} can't be read: {error.strerror or error}.") from error


class EdfRecording(Recording):
    """The whole data records that a file holds when it is opened, whatever its header claims.

    Attributes
    ----------
    discrepancy : str or None
        How the file's length differs from its header's claim, if it does.
    """

    def __init__(self, path: Path, unit: str | None = None) -> None:
        self.name = str(path)
        self._absolute_path = path.absolute()
        self._fallback_unit = unit
        with open_file(self._absolute_path, self.name) as file:
            self._header = header = read_header(file, self.name)
            if not header.signals:
                raise RecordingError(
                    f"{path} holds only annotations and no signal. Give the recording that they belong to."
                )
            data_bytes = os.fstat(file.fileno()).st_size - header.n_bytes
            self._n_records, n_spare_bytes = divmod(data_bytes, header.record_bytes)
            if self._n_records < 1:
                raise IncompleteFileError(
                    f"{path} has a header but not one whole data record. Copy or export it again."
                )
            self._runs = find_runs(file, header, self._n_records, self.name)
            start, start_time = _first_sample_time(header, record_time(file, header, 0) or 0.0)
        self.discrepancy = self._describe_discrepancy(n_spare_bytes)
        numerator, denominator = header.record_s.as_integer_ratio()
        super().__init__(
            path=path,
            name=self.name,
            channels=[
                Channel(signal.label, signal.n_samples * denominator / numerator, signal.unit)
                for signal in header.signals
            ],
            spans=[
                (run.start_s, run.start_s + run.n_records * numerator / denominator) for run in self._runs
            ],
            start=start,
            start_time=start_time,
        )

    def _describe_discrepancy(self, n_spare_bytes: int) -> str | None:
        claimed = self._header.n_records_claimed
        causes = ["its last data record is cut"] if n_spare_bytes else []
        if claimed != self._n_records:
            causes.append(f"its header gives the record count as {'unknown' if claimed is None else claimed}")
        if not causes:
            return None
        return (
            f"{self.name}: {' and '.join(causes)}. Reading the {self._n_records} whole records that it has."
        )

    def annotations(self) -> list[Annotation]:
        with open_file(self._absolute_path, self.name) as file:
            # A few bytes are read from every record, which any buffer only slows.
            return read_annotations(cast("BinaryIO", file.raw), self._header, self._n_records)

    def count_samples(self, rate_hz: float) -> int:
        last = self._runs[-1]
        return round(last.start_s * rate_hz) + last.n_records * round(rate_hz * self._header.record_s)

    def _gain_uv(self, signal: Signal) -> float:
        if signal.gain is None:
            raise ChannelError(
                f"{self.name}: channel {signal.label!r} has an invalid physical or digital range, so its "
                "scale is unknown, even with --unit. Leave it out with --channels, or mend the header."
            )
        unit_uv = microvolts_per(signal.unit) or microvolts_per(self._fallback_unit or "")
        if unit_uv is None:
            raise unknown_unit(self.name, signal.label, signal.unit)
        return signal.gain * unit_uv

    def _fill(self, signal_uv: NDArray[np.float32], indices: Sequence[int], start: int) -> None:
        signals = [self._header.signals[index] for index in indices]
        gain = np.array([[self._gain_uv(signal)] for signal in signals], dtype=np.float32)
        shift = np.array([[signal.shift] for signal in signals])
        # Adding the whole part is exact, so a lopsided range loses no precision near zero.
        whole, fraction = shift.round().astype(np.float32), (shift - shift.round()).astype(np.float32)
        for batch in self._copy_batches(signal_uv, indices, start):
            batch += whole
            batch += fraction
            batch *= gain

    def _fill_as_stored(self, signal: NDArray[np.float32], indices: Sequence[int], start: int) -> None:
        for _ in self._copy_batches(signal, indices, start):
            pass

    def _copy_batches(
        self, out: NDArray[np.float32], indices: Sequence[int], start: int
    ) -> Iterator[NDArray[np.float32]]:
        """Copy stored numbers into `out` and NaN into its gaps, yielding each part as it is filled."""
        signals = [self._header.signals[index] for index in indices]
        rate_hz, per_record = self.channels[indices[0]].rate_hz, signals[0].n_samples
        stop, n_done = start + out.shape[1], 0
        first_run = bisect_right(self._runs, start, key=lambda run: round(run.start_s * rate_hz)) - 1
        with open_file(self._absolute_path, self.name) as file:
            copier = _RecordCopier(file, self._header, signals, self.name)
            for position in range(first_run, len(self._runs)):
                run = self._runs[position]
                run_start = round(run.start_s * rate_hz)
                if run_start >= stop:
                    break
                first, last = max(start, run_start), min(stop, run_start + run.n_records * per_record)
                if first < last:
                    out[:, n_done : first - start] = np.nan
                    n_done = last - start
                    stored_start = run.first_record * per_record + first - run_start
                    yield from copier.copy(out[:, first - start : n_done], stored_start)
        out[:, n_done:] = np.nan


class _RecordCopier:
    """Turns data records, which interleave the signals, into a row for each signal."""

    def __init__(self, file: io.BufferedReader, header: Header, signals: Sequence[Signal], name: str) -> None:
        self._file, self._header, self._signals, self._name = file, header, signals, name
        self._per_record = signals[0].n_samples
        self._signal_bytes = self._per_record * header.sample_bytes
        # Signals that are neighbours in the record are copied by one call.
        edges = [
            row
            for row, signal in enumerate(signals)
            if row == 0 or signal.first_byte != signals[row - 1].first_byte + self._signal_bytes
        ]
        self._neighbours = list(zip(edges, [*edges[1:], len(signals)], strict=True))

    def copy(self, out: NDArray[np.float32], stored_start: int) -> Iterator[NDArray[np.float32]]:
        """Fill `out` from the file's sample `stored_start` on, yielding each part as it is filled."""
        records_per_batch = _BATCH_BYTES // self._header.record_bytes
        while n_left := out.shape[1]:
            record, skipped = divmod(stored_start, self._per_record)
            n_records = 1 if skipped else max(1, min(records_per_batch, n_left // self._per_record))
            n_each = min(n_left, self._per_record - skipped)
            batch, out = out[:, : n_records * n_each], out[:, n_records * n_each :]
            target = batch.reshape(len(batch), n_records, n_each)
            position = self._header.record_position(record)
            skipped_bytes = skipped * self._header.sample_bytes
            if records_per_batch:
                raw = self._read(position, n_records * self._header.record_bytes)
                for first, last in self._neighbours:
                    self._decode(raw, self._signals[first].first_byte + skipped_bytes, target[first:last])
            else:
                # Some files are one record of many minutes: take from it only what is wanted.
                for row, signal in enumerate(self._signals):
                    at = position + signal.first_byte + skipped_bytes
                    self._decode(self._read(at, n_each * self._header.sample_bytes), 0, target[row : row + 1])
            stored_start += n_records * n_each
            yield batch

    def _read(self, position: int, n_bytes: int) -> NDArray[np.uint8]:
        """Return the bytes at `position`, after two more: `_decode` needs one, and two keep them aligned."""
        raw = np.empty(n_bytes + 2, dtype=np.uint8)
        self._file.seek(position - 2)
        if self._file.readinto(raw.data) != len(raw):
            raise RecordingError(f"{self._name} became shorter while it was being read. Try it again.")
        return raw

    def _decode(self, raw: NDArray[np.uint8], first_byte: int, target: NDArray[np.float32]) -> None:
        strides = (self._signal_bytes, self._header.record_bytes, self._header.sample_bytes)
        if self._header.sample_bytes == 2:
            np.copyto(target, np.ndarray(target.shape, "<i2", raw, first_byte + 2, strides))
        else:
            # With the byte before it a 24-bit sample is a 32-bit integer, and the shift keeps its sign.
            padded: NDArray[np.int32] = np.ndarray(target.shape, "<i4", raw, first_byte + 1, strides)
            np.right_shift(padded, 8, out=target, casting="unsafe")


def _first_sample_time(header: Header, offset_s: float) -> tuple[datetime | None, time | None]:
    if header.start_time is None:
        return None, None
    try:
        start = datetime.combine(header.start_date or ANONYMOUS_DATE, header.start_time)
        start += timedelta(seconds=offset_s)
    except OverflowError:
        return None, None
    return start if header.start_date else None, start.time()
