"""Writing a recording as EDF+, a few data records at a time. edfio would need it whole in memory."""

import math
from collections import defaultdict
from datetime import date
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from ictal.errors import RecordingError
from ictal.files import PathLike, replacing
from ictal.recordings.edf_header import ANONYMOUS_DATE, BLOCK_BYTES, MONTHS, SIGNAL_FIELD_BYTES
from ictal.recordings.recording import Recording

_FULL_SCALE = 32_767
_USUAL_RANGE_UV = 3276.7
_WIDEST_RANGE_UV = 9_999_999
_BATCH_SAMPLES = 1 << 20
_TIME_STAMP_BYTES = 24


def write_edf(recording: Recording, path: PathLike) -> None:
    """Write a recording, its gaps and its annotations as EDF+, in constant memory and with no patient data.

    Samples are stored in steps of 0.1 µV, or coarser ones for a channel that passes ±3,276.7 µV. A data
    record lasts 1 s where the rates allow, and what is missing from one is filled with zeros.
    """
    writer = _Writer(recording)
    ranges_uv = np.full(len(recording.channels), _USUAL_RANGE_UV)
    with replacing(Path(path)) as scratch, scratch.open("wb") as file:
        # The header needs the ranges, so the rare recording that passes the usual one is written twice.
        peaks_uv = writer.write(file, ranges_uv)
        if peaks_uv.max() > _WIDEST_RANGE_UV:
            raise RecordingError(f"{recording.name} reaches {peaks_uv.max():.3g} µV. Check its unit.")
        if (peaks_uv > ranges_uv).any():
            file.seek(0)
            writer.write(file, np.where(peaks_uv > ranges_uv, np.ceil(peaks_uv), ranges_uv))


class _Writer:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._record_s = _choose_record_duration(recording)
        self._counts = [round(channel.rate_hz * self._record_s) for channel in recording.channels]
        self._runs = _recorded_runs(recording, self._record_s)
        self._n_records = sum(map(len, self._runs))
        self._origin_s = recording.start_time.microsecond / 1e6 if recording.start_time else 0.0
        self._notes = self._share_out_notes()
        self._note_samples = (_TIME_STAMP_BYTES + max(map(len, self._notes), default=0) + 1) // 2

    def _share_out_notes(self) -> list[bytes]:
        """Spread the notes evenly, since every record needs as much room as the fullest one."""
        notes = []
        for note in self._recording.annotations():
            duration = "" if note.duration_s is None else f"\x15{note.duration_s:.6f}"
            text = note.text.translate(dict.fromkeys((0, 0x14, 0x15), " "))
            notes.append(f"{note.onset_s + self._origin_s:+.6f}{duration}\x14{text}\x14\0".encode())
        n_records = self._n_records
        return [b"".join(notes[record::n_records]) for record in range(min(len(notes), n_records))]

    def write(self, file: BinaryIO, ranges_uv: NDArray[np.float64]) -> NDArray[np.float64]:
        """Write the whole file, and return each channel's largest magnitude."""
        file.write(self._header(ranges_uv))
        peaks_uv = np.zeros(len(ranges_uv))
        notes = iter(self._notes)
        per_batch = max(1, _BATCH_SAMPLES // sum(self._counts))
        for run in self._runs:
            for first in range(0, len(run), per_batch):
                records = run[first : first + per_batch]
                stamped = b"".join(
                    (self._time_stamp(record) + next(notes, b"")).ljust(2 * self._note_samples, b"\0")
                    for record in records
                )
                columns = self._digitise(records, ranges_uv, peaks_uv)
                file.write(
                    np.hstack([*columns, np.frombuffer(stamped, "<i2").reshape(len(records), -1)]).data
                )
        return peaks_uv

    def _time_stamp(self, record: int) -> bytes:
        return f"{self._origin_s + record * self._record_s:+.7f}\x14\x14\0".encode()

    def _digitise(
        self, records: range, ranges_uv: NDArray[np.float64], peaks_uv: NDArray[np.float64]
    ) -> list[NDArray[np.int16]]:
        """Return each channel's stored numbers, a row for each record, and raise `peaks_uv` to theirs."""
        by_count = defaultdict(list)
        for index, count in enumerate(self._counts):
            by_count[count].append(index)
        columns: dict[int, NDArray[np.int16]] = {}
        for count, indices in by_count.items():
            signal = self._recording.read_samples(indices, records.start * count, records.stop * count)
            signal[np.isnan(signal)] = 0
            peaks_uv[indices] = np.maximum(peaks_uv[indices], np.abs(signal).max(axis=1))
            signal *= (_FULL_SCALE / ranges_uv[indices, None]).astype(np.float32)
            stored = np.rint(signal.clip(-_FULL_SCALE, _FULL_SCALE, out=signal), out=signal).astype("<i2")
            columns.update(zip(indices, stored.reshape(len(indices), len(records), count), strict=True))
        return [columns[index] for index in range(len(self._counts))]

    def _header(self, ranges_uv: NDArray[np.float64]) -> bytes:
        start, n_signals = self._recording.start, len(self._counts) + 1
        fields: list[tuple[object, int]] = [
            (0, 8),
            ("X X X X", 80),
            (date_fields(start).decode(), 88),
            (f"{self._recording.start_time:%H.%M.%S}" if self._recording.start_time else "00.00.00", 8),
            (BLOCK_BYTES * (1 + n_signals), 8),
            ("EDF+C" if len(self._runs) == 1 else "EDF+D", 44),
            (self._n_records, 8),
            (f"{self._record_s:.8g}", 8),
            (n_signals, 4),
        ]
        limits = [f"{range_uv:.7g}" for range_uv in ranges_uv]
        table: dict[str, list[object]] = {
            "label": [*self._recording.labels, "EDF Annotations"],
            "unit": [*["uV"] * len(limits), ""],
            "physical_min": [*(f"-{limit}" for limit in limits), -1],
            "physical_max": [*limits, 1],
            "digital_min": [*[-_FULL_SCALE] * len(limits), -_FULL_SCALE - 1],
            "digital_max": [_FULL_SCALE] * n_signals,
            "n_samples": [*self._counts, self._note_samples],
        }
        for field, width in SIGNAL_FIELD_BYTES.items():
            fields += [(value, width) for value in table.get(field, [""] * n_signals)]
        return b"".join(self._pad(str(value), width) for value, width in fields)

    def _pad(self, text: str, width: int) -> bytes:
        if len(text.encode()) > width:
            raise RecordingError(f"{self._recording.name}: {text!r} is longer than EDF's {width} characters.")
        return text.encode().ljust(width)


def date_fields(start: date | None, equipment: str = "X") -> bytes:
    """Return a header's recording field, which holds the whole year, and the short date that follows it."""
    day = f"{start.day:02}-{MONTHS[start.month - 1]}-{start.year:04}" if start else "X"
    return f"{f'Startdate {day} X X {equipment}':80}{start or ANONYMOUS_DATE:%d.%m.%y}".encode()


def _choose_record_duration(recording: Recording) -> float:
    """Return a duration that fits the header's 8 characters and holds whole samples of every channel."""
    rates_hz = {channel.rate_hz for channel in recording.channels}
    slowest_hz = min(rates_hz)

    def misfit(record_s: float) -> float:
        return round(max(abs(round(rate * record_s) / (rate * record_s) - 1) for rate in rates_hz), 12)

    if misfit(1.0) == 0:
        return 1.0
    counts = range(math.ceil(slowest_hz), 4 * math.ceil(slowest_hz) + 1)
    record_s = min((float(f"{count / slowest_hz:.7g}") for count in counts), key=misfit)
    if misfit(record_s) > 1e-6:
        raise RecordingError(f"{recording.name} has rates that no data record fits. Resample them to one.")
    return record_s


def _recorded_runs(recording: Recording, record_s: float) -> list[range]:
    """Return the runs of records, counted along the recording's clock, that hold any sample."""
    half_sample_s = 0.5 / max(channel.rate_hz for channel in recording.channels)
    runs: list[range] = []
    for start_s, stop_s in recording.spans:
        first, stop = (
            int((start_s + half_sample_s) / record_s),
            math.ceil((stop_s - half_sample_s) / record_s),
        )
        if runs and first <= runs[-1].stop:
            first = runs.pop().start
        runs.append(range(first, stop))
    return runs
