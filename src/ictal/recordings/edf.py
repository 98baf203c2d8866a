"""EDF, EDF+ and BDF files, read a few data records at a time, with their gaps and annotations."""

import io
import os
import re
from collections.abc import Iterator, Sequence
from datetime import datetime, time, timedelta
from itertools import batched
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from ictal.errors import ChannelError, RecordingError
from ictal.events.clock import format_length
from ictal.recordings.edf_header import ANONYMOUS_DATE, Header, IncompleteFileError, Signal, decode_text
from ictal.recordings.recording import Annotation, Recording
from ictal.recordings.storage import Run, open_file, stored_pieces

MAX_GAPS = 50_000

# Small enough to stay in the processor's cache, and large enough that threads seldom need the GIL.
_BATCH_BYTES = 1 << 20

# Recorders round their time stamps to the millisecond, and some take them from a clock that jitters.
_SHORTEST_GAP_S = 0.002
_LONGEST_JITTER_S = 0.05

_SECONDS = rb"\d{1,15}(?:[.,]\d{0,40})?(?:[eE]-\d{1,3})?"
_RECORD_TIME = re.compile(rb"([+-]%b)[\x14\x15]" % _SECONDS)
# Nihon Kohden omits the zero byte between a record's time and its first note.
_TIMED_TEXTS = re.compile(
    rb"(?:^|\0)(?:[+-]%b\x14\x14)?([+-]%b)(?:\x15(%b)?)?\x14([^\0]*)" % (_SECONDS, _SECONDS, _SECONDS)
)
_START_OF_TEXT = re.compile(rb"\x14[^\x14\0]")


class EdfRecording(Recording):
    """The whole data records that a file holds when it is opened, whatever its header claims.

    With `n_records`, only that many.
    """

    def __init__(self, path: Path, unit: str | None = None, *, n_records: int | None = None) -> None:
        self.name = str(path)
        self._absolute_path = path.absolute()
        with open_file(self._absolute_path, self.name) as file:
            self._header = header = Header(file, self.name)
            if not header.signals:
                raise RecordingError(
                    f"{path} holds only annotations and no signal. Give the recording that they belong to."
                )
            data_bytes = os.fstat(file.fileno()).st_size - header.n_bytes
            self._n_records, n_spare_bytes = divmod(data_bytes, header.record_bytes)
            self._n_records = min(self._n_records, n_records or self._n_records)
            if self._n_records < 1:
                raise IncompleteFileError(
                    f"{path} has a header but not one whole data record. Copy or export it again."
                )
            self._runs = _find_runs(file, header, self._n_records, self.name)
            self._origin_s = _record_time(file, header, 0) or 0.0
        start, start_time = _first_sample_time(header, self._origin_s)
        self.discrepancy = self._describe_discrepancy(n_spare_bytes)
        numerator, denominator = header.record_s.as_integer_ratio()
        super().__init__(
            path=path,
            name=self.name,
            channels=header.channels,
            spans=[
                (run.start_s, run.start_s + run.n_records * numerator / denominator) for run in self._runs
            ],
            start=start,
            start_time=start_time,
            unit=unit,
        )

    def _describe_discrepancy(self, n_spare_bytes: int) -> str | None:
        claimed = self._header.n_records_claimed
        causes = ["its last data record is cut"] if n_spare_bytes else []
        if claimed != self._n_records:
            causes.append(f"its header gives the record count as {'unknown' if claimed is None else claimed}")
        outcome = f"Reading the {self._n_records} whole records that it has."
        if claimed is not None and claimed > self._n_records:
            here, whole = (
                format_length(float(n * self._header.record_s)) for n in (self._n_records, claimed)
            )
            outcome += f" That is {here} of {whole}. Copy or export it again."
        return f"{self.name}: {' and '.join(causes)}. {outcome}" if causes else None

    def annotations(self) -> list[Annotation]:
        header, notes = self._header, list[Annotation]()
        for signal in header.annotation_signals:
            n_bytes = signal.n_samples * header.sample_bytes
            first, stop = header.n_bytes + signal.first_byte, header.record_position(self._n_records)
            positions = range(first, stop, header.record_bytes)
            with open_file(self._absolute_path, self.name) as file:
                for batch in batched(positions, max(1, _BATCH_BYTES // max(64, n_bytes)), strict=False):
                    raws = _read_at(file, batch, n_bytes)
                    # Nearly all records hold only their time.
                    if _START_OF_TEXT.search(b"\0".join(raws)):
                        for raw in filter(_START_OF_TEXT.search, raws):
                            notes += _parse_annotations(raw, self._origin_s)
        return sorted(notes, key=lambda note: note.onset_s)

    def count_samples(self, rate_hz: float) -> int:
        last = self._runs[-1]
        return round(last.start_s * rate_hz) + last.n_records * round(rate_hz * self._header.record_s)

    def check_scales(self, indices: Sequence[int]) -> None:
        self._scales_uv(indices)

    def _scales_uv(self, indices: Sequence[int]) -> list[tuple[float, float]]:
        """Return the (shift, gain) that turn each channel's stored numbers into microvolts."""
        scales, found = self._header.scales(), []
        for index in indices:
            shift, gain = scales[self._header.signals[index].number]
            if gain is None:
                raise ChannelError(
                    f"{self.name}: channel {self.labels[index]!r} has an invalid physical or digital range, "
                    "so its scale is unknown, even with --unit. Leave it out with --channels, or mend the "
                    "header."
                )
            found.append((shift, gain * self._microvolts_per_unit(index)))
        return found

    def _fill(self, signal_uv: NDArray[np.float32], indices: Sequence[int], start: int) -> None:
        scales = np.array(self._scales_uv(indices))
        shift, gain = scales[:, :1], scales[:, 1:].astype(np.float32)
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
        with open_file(self._absolute_path, self.name) as file:
            copier = _RecordCopier(file, self._header, signals, self.name)
            for piece, stored_start in stored_pieces(out, start, self._runs, rate_hz, per_record=per_record):
                yield from copier.copy(piece, stored_start)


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


def _record_time(file: BinaryIO, header: Header, record: int) -> float | None:
    """Return a record's start in seconds after the header's start time, or None if it carries none."""
    if not header.annotation_signals:
        return None
    signal = header.annotation_signals[0]
    file.seek(header.record_position(record) + signal.first_byte)
    stamp = _RECORD_TIME.match(file.read(min(64, signal.n_samples * header.sample_bytes)))
    return _seconds(stamp[1]) if stamp else None


def _find_runs(file: BinaryIO, header: Header, n_records: int, name: str) -> list[Run]:
    """Return the stretches of a file that were recorded, timed from its first sample."""
    runs = [Run(0.0, 0, n_records)]
    if not header.discontinuous:
        return runs
    for record, start_s in _find_jumps(file, header, n_records, name):
        last = runs[-1]
        n_before = record - last.first_record
        if start_s > last.start_s + n_before * float(header.record_s) + _SHORTEST_GAP_S:
            runs[-1:] = last._replace(n_records=n_before), Run(start_s, record, n_records - record)
        if len(runs) > MAX_GAPS + 1:
            raise RecordingError(f"{name} has over {MAX_GAPS:,} gaps, which is the limit. Split it.")
    return runs


def _find_jumps(file: BinaryIO, header: Header, n_records: int, name: str) -> Iterator[tuple[int, float]]:
    """Yield each record that starts later than the one before it ends, and its time.

    Records are in order, so a stretch that lasts as long as its records has no gap. Halving the others
    reads a few time stamps for each gap, however long the file.
    """
    record_s = float(header.record_s)

    def stamped(record: int) -> tuple[int, float]:
        time_s = _record_time(file, header, record)
        if time_s is None:
            raise RecordingError(
                f"{name} is discontinuous (EDF+D), but data record {record + 1} does not say when it starts. "
                "Export it again."
            )
        return record, time_s

    first = stamped(0)
    pending = [(first, stamped(n_records - 1))]
    while pending:
        left, right = pending.pop()
        n_between = right[0] - left[0]
        excess_s = right[1] - left[1] - n_between * record_s
        if abs(excess_s) <= _SHORTEST_GAP_S:
            continue
        if n_between > 1:
            middle = stamped(left[0] + n_between // 2)
            pending += (middle, right), (left, middle)
        elif excess_s > 0:
            yield right[0], right[1] - first[1]
        elif -excess_s > min(_LONGEST_JITTER_S, record_s / 2):
            raise RecordingError(
                f"{name} goes back in time: data record {right[0] + 1} starts {-excess_s:g} s before the "
                "previous one ends. Export it again."
            )


def _read_at(file: BinaryIO, positions: Sequence[int], n_bytes: int) -> list[bytes]:
    """Read a few bytes at each position, with one system call each where the system allows."""
    descriptor = file.fileno()
    if hasattr(os, "pread"):
        return [os.pread(descriptor, n_bytes, position) for position in positions]
    return [os.read(descriptor, n_bytes) for at in positions if os.lseek(descriptor, at, os.SEEK_SET) == at]


def _parse_annotations(raw: bytes, origin_s: float) -> Iterator[Annotation]:
    """Yield the notes in one record of an annotation signal."""
    for onset, duration, texts in _TIMED_TEXTS.findall(raw):
        for text in filter(None, texts.split(b"\x14")):
            onset_s = round(_seconds(onset) - origin_s, 9)
            yield Annotation(onset_s, _seconds(duration) if duration else None, decode_text(text))


def _seconds(text: bytes) -> float:
    return float(text.replace(b",", b"."))
