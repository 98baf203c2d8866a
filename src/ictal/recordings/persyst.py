"""Persyst recordings: a `.lay` file of text that describes a `.dat` file of interleaved samples.

MNE's reader ignores the pauses in `[SampleTimes]`, and fails on an empty birth date, so the layout is read
here. Of the patient's details, only the date and time of the test are used.
"""

import math
import os
import warnings
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from datetime import date, datetime, time
from pathlib import Path, PureWindowsPath

import numpy as np
from numpy.typing import NDArray

from ictal.errors import IctalWarning, RecordingError
from ictal.files import read_text
from ictal.recordings.recording import Annotation, Channel, Recording
from ictal.recordings.storage import Run, open_file, stored_pieces

_SAMPLE_TYPES = {"0": "<i2", "7": "<i4"}
_DATE_FORMATS = ("%m/%d/%Y", "%d-%m-%Y", "%Y.%m.%d", "%Y-%m-%d", "%m/%d/%y")
# Times may be rounded to the second, and come from another clock than the samples.
_SHORTEST_PAUSE_S = 1.0
_DAY_S = 86_400
_BATCH_VALUES = 1 << 19


class PersystRecording(Recording):
    """The samples that a layout describes, at their true times."""

    def __init__(self, path: Path) -> None:
        sections = _read_sections(path)
        try:
            info = {key.casefold(): value for key, value in _pairs(sections["fileinfo"])}
            if info.get("filetype", "interleaved").casefold() != "interleaved":
                raise RecordingError(f"{path} describes a file of type {info['filetype']}. Export it as EDF.")
            if info["datatype"] not in _SAMPLE_TYPES:
                raise ValueError(f"DataType is {info['datatype']}, not 0 or 7")
            self._data_path = path.absolute().with_name(PureWindowsPath(info["file"]).name)
            self._type = np.dtype(_SAMPLE_TYPES[info["datatype"]])
            self._first_byte = int(info.get("headerlength") or 0)
            self._gain_uv, rate_hz = _number(info["calibration"]), _number(info["samplingrate"])
            names = [
                name for name, _ in sorted(_pairs(sections["channelmap"]), key=lambda pair: int(pair[1]))
            ]
            if len(names) != int(info["waveformcount"]) or not names:
                raise ValueError(f"it names {len(names)} of its {info['waveformcount']} channels")
            if rate_hz <= 0 or not self._gain_uv or self._first_byte < 0:
                raise ValueError("its SamplingRate, Calibration or HeaderLength is impossible")
            times = sorted(
                (int(sample), _number(time_s)) for sample, time_s in _pairs(sections["sampletimes"])
            )
            self._comments = [_parse_comment(line) for line in sections["comments"]]
        except KeyError as error:
            raise RecordingError(f"{path} has no {error} in [FileInfo]. Export it again.") from None
        except RecordingError:
            raise
        except ValueError as error:
            raise RecordingError(f"{path} is damaged: {error}. Export it again.") from None
        with open_file(self._data_path, f"{path}: its {self._data_path.name}") as file:
            n_bytes = os.fstat(file.fileno()).st_size - self._first_byte
        if (n_samples := n_bytes // (len(names) * self._type.itemsize)) < 1:
            raise RecordingError(f"{path} holds no samples. Copy or export it again.")
        self._runs = _find_runs(times, n_samples, rate_hz, path)
        day, start_time = _test_start({key.casefold(): value for key, value in _pairs(sections["patient"])})
        super().__init__(
            path=path,
            name=str(path),
            # Spelt as MNE spells them, so that a name means one channel in both programs.
            channels=[Channel(name.upper().partition("-REF")[0], rate_hz, "uV") for name in names],
            spans=[(run.start_s, run.start_s + run.n_records / rate_hz) for run in self._runs],
            start=datetime.combine(day, start_time) if day and start_time is not None else None,
            start_time=start_time,
        )

    def true_time(self, stored_s: float, *, is_end: bool = False) -> float:
        """Put a time that counts stored samples, as if there were no pauses, on the recording's clock."""
        rate_hz = self.channels[0].rate_hz
        sample = stored_s * rate_hz - is_end / 2
        run = self._runs[max(0, bisect_right(self._runs, sample, key=lambda run: run.first_record) - 1)]
        return stored_s + (run.start_s - run.first_record / rate_hz)

    def fingerprint_without_pauses(self) -> str:
        """Return the fingerprint that the stored samples have when they are laid end to end."""
        joined, n_samples = copy(self), sum(run.n_records for run in self._runs)
        joined._runs, joined.spans = [Run(0.0, 0, n_samples)], ((0.0, n_samples / self.channels[0].rate_hz),)
        return joined.fingerprint()

    def annotations(self) -> list[Annotation]:
        notes = []
        for stored_s, length_s, text in self._comments:
            onset_s, end_s = self.true_time(stored_s), self.true_time(stored_s + length_s, is_end=True)
            notes.append(Annotation(onset_s, round(end_s - onset_s, 9) if length_s > 0 else None, text))
        return sorted(notes, key=lambda note: note.onset_s)

    def _fill(self, signal_uv: NDArray[np.float32], indices: Sequence[int], start: int) -> None:
        self._copy(signal_uv, indices, start, self._gain_uv)

    def _fill_as_stored(self, signal: NDArray[np.float32], indices: Sequence[int], start: int) -> None:
        # In volts, so that the file and MNE's Raw of it have one fingerprint.
        self._copy(signal, indices, start, self._gain_uv * 1e-6)

    def _copy(self, out: NDArray[np.float32], indices: Sequence[int], start: int, gain: float) -> None:
        n_channels = len(self.channels)
        per_batch = _BATCH_VALUES // n_channels
        with open_file(self._data_path, self.name) as file:
            for piece, first in stored_pieces(out, start, self._runs, self.channels[0].rate_hz, per_record=1):
                file.seek(self._first_byte + first * n_channels * self._type.itemsize)
                for at in range(0, piece.shape[1], per_batch):
                    batch = piece[:, at : at + per_batch]
                    stored = np.empty((batch.shape[1], n_channels), self._type)
                    if file.readinto(stored.data) != stored.nbytes:
                        raise RecordingError(
                            f"{self.name} became shorter while it was being read. Try it again."
                        )
                    batch[:] = stored.T[list(indices)] * gain


def _read_sections(path: Path) -> dict[str, list[str]]:
    sections: dict[str, list[str]] = defaultdict(list)
    title = ""
    for line in filter(None, map(str.strip, read_text(path).splitlines())):
        if line.startswith("[") and line.endswith("]"):
            title = line[1:-1].casefold()
        else:
            sections[title].append(line)
    return sections


def _pairs(lines: Sequence[str]) -> list[tuple[str, str]]:
    return [(key.strip(), value.strip()) for key, _, value in (line.partition("=") for line in lines)]


def _number(text: str) -> float:
    if not math.isfinite(number := float(text.replace(",", "."))):
        raise ValueError(f"{text!r} is not a number")
    return number


def _parse_comment(line: str) -> tuple[float, float, str]:
    if len(fields := line.split(",", 4)) < 5:
        raise ValueError("a line of [Comments] has fewer than five fields")
    return _number(fields[0]), _number(fields[1]), fields[4]


def _find_runs(times: Sequence[tuple[int, float]], n_samples: int, rate_hz: float, path: Path) -> list[Run]:
    """Turn `[SampleTimes]`, which gives some samples' seconds since midnight, into the recorded stretches."""
    runs = [Run(0.0, 0, n_samples)]
    # A clip keeps the times of the whole recording that it was cut from.
    times = [(sample, time_s) for sample, time_s in times if 0 <= sample < n_samples]
    origin_s = times[0][1] - times[0][0] / rate_hz if times else 0.0
    for sample, time_s in times[1:]:
        last = runs[-1]
        n_before = sample - last.first_record
        end_s = last.start_s + n_before / rate_hz
        pause_s = time_s - origin_s - end_s
        if pause_s < -_DAY_S / 12:
            # The count began again at midnight.
            pause_s = (pause_s + _SHORTEST_PAUSE_S) % _DAY_S - _SHORTEST_PAUSE_S
        if pause_s > _SHORTEST_PAUSE_S and n_before:
            start_s = round((end_s + pause_s) * rate_hz) / rate_hz
            runs[-1:] = last._replace(n_records=n_before), Run(start_s, sample, n_samples - sample)
        elif pause_s < -_SHORTEST_PAUSE_S:
            origin_s += pause_s
            message = (
                f"{path}: its clock goes back by {-pause_s:.0f} s at {end_s:.0f} s. Reading straight on."
            )
            warnings.warn(message, IctalWarning, stacklevel=1)
    return runs


def _test_start(patient: dict[str, str]) -> tuple[date | None, time | None]:
    day = start_time = None
    for form in _DATE_FORMATS:
        with suppress(ValueError):
            day = day or date.strptime(patient.get("testdate", ""), form)
    with suppress(ValueError):
        start_time = time.strptime(patient.get("testtime", ""), "%H:%M:%S")
    return day, start_time
