"""Recordings that MNE-Python reads: BrainVision, EEGLAB, Persyst and others."""

import io
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, redirect_stdout
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ictal.errors import IctalError, RecordingError
from ictal.recordings.recording import Annotation, Channel, Recording
from ictal.recordings.units import microvolts_per, unknown_unit

_STDOUT_LOCK = threading.Lock()


def read_with_mne(path: Path, unit: str | None) -> Recording:
    """Open a file with MNE, without loading its samples where the format allows."""
    try:
        import mne
    except ImportError as error:
        raise RecordingError(
            f"{path} is not EDF or BDF, so it needs MNE: pip install 'ictal[mne]', or export it as EDF."
        ) from error
    with _explained(str(path)), _off_stdout() if path.suffix.lower() == ".lay" else nullcontext():
        return MneRecording(mne.io.read_raw(path.absolute(), verbose="error"), path, unit)


@contextmanager
def _off_stdout() -> Iterator[None]:
    # MNE's Persyst reader prints remarks on the patient's birth date, which ictal has no use for.
    with _STDOUT_LOCK, redirect_stdout(io.StringIO()):
        yield


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except IctalError:
        raise
    # MNE's readers raise every kind of error on a damaged file, and name any further package that they need.
    except Exception as error:
        cause = " ".join(str(error).split())[:300].rstrip(".") or type(error).__name__
        raise RecordingError(f"{name} can't be read by MNE: {cause}.") from error


class MneRecording(Recording):
    """An `mne.io.Raw`, without its bad channels."""

    def __init__(self, raw: Any, path: Path | None = None, unit: str | None = None) -> None:
        from mne.io.constants import FIFF

        self._raw = raw
        self._fallback_unit = unit
        info = raw.info
        self._picks = [pick for pick, label in enumerate(raw.ch_names) if label not in info["bads"]]
        rate_hz = float(info["sfreq"])
        in_volts = [ch["unit"] == FIFF.FIFF_UNIT_V and ch["kind"] != FIFF.FIFFV_STIM_CH for ch in info["chs"]]
        # MNE calls the recorder's local time UTC.
        measured = info["meas_date"] and info["meas_date"].replace(tzinfo=None)
        name = str(path or "the MNE recording")
        if not raw.n_times:
            raise RecordingError(f"{name} holds no samples. Copy or export it again.")
        super().__init__(
            path=path,
            name=name,
            channels=[Channel(raw.ch_names[pick], rate_hz, "V" * in_volts[pick]) for pick in self._picks],
            spans=[(0.0, int(raw.n_times) / rate_hz)],
            start=measured and measured + timedelta(seconds=raw.first_time),
        )

    def annotations(self) -> list[Annotation]:
        notes = self._raw.annotations
        return [
            Annotation(float(onset_s - self._raw.first_time), float(duration_s) or None, str(text))
            for onset_s, duration_s, text in zip(notes.onset, notes.duration, notes.description, strict=True)
        ]

    def _fill(self, signal_uv: NDArray[np.float32], indices: Sequence[int], start: int) -> None:
        gains = []
        for channel in (self.channels[index] for index in indices):
            gain = microvolts_per(channel.unit or self._fallback_unit or "")
            if gain is None:
                raise unknown_unit(self.name, channel.label, channel.unit)
            gains.append([gain])
        self._fill_as_stored(signal_uv, indices, start)
        signal_uv *= np.array(gains, dtype=np.float32)
        signal_uv[np.isinf(signal_uv)] = np.nan

    def _fill_as_stored(self, signal: NDArray[np.float32], indices: Sequence[int], start: int) -> None:
        picks, rows = np.unique([self._picks[index] for index in indices], return_inverse=True)
        with _explained(self.name):
            signal[:] = self._raw.get_data(picks, start, start + signal.shape[1])[rows]
