"""A recording: microvolts at true times, read only when asked for."""

import hashlib
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ictal.errors import ChannelError, IctalError, OptionError, RecordingError
from ictal.units import known_microvolts_per, require_microvolts

MAX_CHANNELS = 4096
MAX_RATE_HZ = 100_000
MAX_DAYS = 400
MAX_DAYS_OF_GAPS = 60

INTRACRANIAL = frozenset({"SEEG", "ECOG", "DBS", "IEEG"})
# Any other type, such as MISC or a program's own word, says nothing, and the label decides.
_KNOWN_TYPES = re.compile(
    r"SEEG|ECOG|DBS|IEEG|E[CK]G|EMG|[HV]?EOG|TRIG|STIM|MARKER|RESP|GSR|PPG|TEMP|AUDIO|EYEGAZE|PUPIL|SYSCLOCK"
    r"|ACCEL|GYRO|IMPEDANCE|MEG|MAG|GRAD"
)

_FINGERPRINT_PLACES = 32
_FINGERPRINT_CHANNELS = 32
_FINGERPRINT_SAMPLES = 128
_FINGERPRINT_READ = 16_384


@dataclass(frozen=True, slots=True)
class Channel:
    """One signal, with its label and unit as the file gives them.

    `type` is empty unless MNE, BIDS or a live stream says that the channel is SEEG, ECG or the like.
    """

    label: str
    rate_hz: float
    unit: str
    type: str = ""


def channel_type(stated: str) -> str:
    """Return a type as `Channel` holds it."""
    return known[0] if (known := _KNOWN_TYPES.match(stated.upper())) else ""


@dataclass(frozen=True, slots=True)
class Annotation:
    """A note stored in a recording, timed in seconds from its first sample."""

    onset_s: float
    duration_s: float | None
    text: str


class Recording(ABC):
    """EEG on one clock. Get one from `ictal.read`, `Recording.from_array` or `Recording.from_mne`.

    A recording holds no file open, can be pickled, and can be read from several threads at once.

    Attributes
    ----------
    path : Path or None
    name : str
        What messages call the recording.
    channels : tuple of Channel
    labels : tuple of str
    bad_channels : tuple of Channel
        Those that are left out because MNE or a BIDS `channels.tsv` marks them as bad.
    spans : tuple of (float, float)
        The stretches that were recorded, in seconds from the first sample.
    duration_s : float
        From the first sample to the end of the last, gaps included.
    start : datetime or None
        When the first sample was taken. None if the date is invalid or anonymised.
    start_time : time or None
        The first sample's time of day, which may be known without the date.
    discrepancy : str or None
        How the file's length differs from its header's claim, if it does.
    """

    discrepancy: str | None = None

    def __init__(
        self,
        *,
        name: str,
        channels: Sequence[Channel],
        spans: Sequence[tuple[float, float]],
        path: Path | None = None,
        start: datetime | None = None,
        start_time: time | None = None,
        unit: str | None = None,
        bad_channels: Sequence[Channel] = (),
    ) -> None:
        self.path = path
        self.name = name
        self.channels = tuple(channels)
        self.labels = tuple(channel.label for channel in channels)
        self.bad_channels = tuple(bad_channels)
        self.spans = tuple(spans)
        self.duration_s = self.spans[-1][1]
        self.start = start
        self.start_time = start.time() if start else start_time
        self._fallback_unit = unit
        if not 0 < len(self.channels) <= MAX_CHANNELS:
            raise RecordingError(
                f"{self.name} has {len(self.channels)} channels; ictal reads 1 to {MAX_CHANNELS}."
            )
        if (rate_hz := max(channel.rate_hz for channel in self.channels)) > MAX_RATE_HZ:
            raise RecordingError(
                f"{self.name} is sampled at {rate_hz:g} Hz; the limit is {MAX_RATE_HZ} Hz. Downsample it."
            )
        days = self.duration_s / 86_400
        gap_days = days - sum(stop_s - start_s for start_s, stop_s in self.spans) / 86_400
        if days > MAX_DAYS or gap_days > MAX_DAYS_OF_GAPS:
            raise RecordingError(
                f"{self.name} claims to last {days:.4g} days, {gap_days:.4g} of them gaps; the limits are "
                f"{MAX_DAYS} and {MAX_DAYS_OF_GAPS}. Split it, or export it again if its times are wrong."
            )

    def __repr__(self) -> str:
        return f"<Recording {self.name}: {len(self.channels)} channels, {self.duration_s:g} s>"

    @abstractmethod
    def _fill(self, signal_uv: NDArray[np.float32], indices: Sequence[int], start: int) -> None:
        """Write the samples from `start` on into `signal_uv`, which lies within the recording."""

    def _fill_as_stored(self, signal: NDArray[np.float32], indices: Sequence[int], start: int) -> None:
        """Like `_fill`, in whatever unit the samples have, so that it works where that is unknown."""
        self._fill(signal, indices, start)

    def _microvolts_per_unit(self, index: int) -> float:
        channel = self.channels[index]
        return known_microvolts_per(channel.unit, self._fallback_unit, self.name, channel.label)

    def check_scales(self, indices: Sequence[int]) -> None:
        """Raise `ChannelError` if one of these channels can't be turned into microvolts."""
        for index in indices:
            self._microvolts_per_unit(index)

    def count_samples(self, rate_hz: float) -> int:
        """Return the length, gaps included, of the channels that have this rate."""
        return round(self.duration_s * rate_hz)

    def _shared_rate(self, indices: Sequence[int]) -> float:
        examples = {self.channels[index].rate_hz: self.labels[index] for index in reversed(indices)}
        if len(examples) > 1:
            rates = ", ".join(f"{label} at {rate_hz:g} Hz" for rate_hz, label in sorted(examples.items()))
            raise ChannelError(f"{self.name} has several rates ({rates}). Choose channels that share one.")
        return next(iter(examples))

    def read_samples(self, indices: Sequence[int], start: int, stop: int) -> NDArray[np.float32]:
        """Return samples `start` to `stop` of channels that share a rate.

        Sample `k` lies at `k / rate_hz` on the recording's clock.

        Returns
        -------
        ndarray of shape (len(indices), stop - start)
            Microvolts, in a new array. NaN in gaps, before the first sample and after the last.
        """
        signal_uv = np.empty((len(indices), max(0, stop - start)), dtype=np.float32)
        if signal_uv.size == 0:
            return signal_uv
        first = min(max(start, 0), stop)
        last = max(min(stop, self.count_samples(self._shared_rate(indices))), first)
        signal_uv[:, : first - start] = np.nan
        signal_uv[:, last - start :] = np.nan
        if last > first:
            self._fill(signal_uv[:, first - start : last - start], indices, first)
        return signal_uv

    def read(
        self, start_s: float = 0, stop_s: float | None = None, labels: Sequence[str] | None = None
    ) -> NDArray[np.float32]:
        """Return a stretch of the signal.

        Parameters
        ----------
        start_s, stop_s : float
            Seconds from the first sample. The default is the whole recording.
        labels : sequence of str, optional
            The channels to read, as in `labels`, which must share a rate. The default is all of them.

        Returns
        -------
        ndarray of shape (n_channels, n_samples)
            Microvolts. NaN where nothing was recorded.
        """
        names = [labels] if isinstance(labels, str) else labels
        if missing := [repr(name) for name in names or () if name not in self.labels]:
            raise ChannelError(f"{self.name} has no channel {missing[0]}. It has: {', '.join(self.labels)}.")
        indices = range(len(self.labels)) if names is None else [self.labels.index(name) for name in names]
        if not indices:
            raise OptionError("Name at least one channel to read.")
        rate_hz = self._shared_rate(indices)
        stop_s = self.duration_s if stop_s is None else stop_s
        return self.read_samples(indices, round(start_s * rate_hz), round(stop_s * rate_hz))

    def annotations(self) -> list[Annotation]:
        """Return the notes stored in the recording, in order of onset."""
        return []

    def fingerprint(self, until_s: float = math.inf) -> str:
        """Return a hash of samples from all over the recording, which renaming or anonymising keeps.

        With `until_s`, it is the hash that a growing recording had when it was that long.
        """
        rate_hz = max(channel.rate_hz for channel in self.channels)
        fastest = [index for index, channel in enumerate(self.channels) if channel.rate_hz == rate_hz]
        indices = fastest[:_FINGERPRINT_CHANNELS]
        spans = [(start_s, min(stop_s, until_s)) for start_s, stop_s in self.spans if start_s < until_s]
        n_samples = round(spans[-1][1] * rate_hz)
        digest = hashlib.sha256(str(n_samples).encode())
        n_piece = min(_FINGERPRINT_SAMPLES, n_samples)
        # Places are spread over the recorded time, since most of the clock may be gaps.
        starts_s, stops_s = np.array(spans).T
        recorded_s = np.cumsum(stops_s - starts_s)
        places_s = np.linspace(0, recorded_s[-1], _FINGERPRINT_PLACES, endpoint=False)
        within = np.searchsorted(recorded_s, places_s, side="right").clip(max=len(spans) - 1)
        times_s = places_s + (stops_s - recorded_s)[within]
        starts = [min(round(time_s * rate_hz), n_samples - n_piece) for time_s in times_s]
        # Places that lie close together, as in a short file, are quicker to read at once.
        for _, close in groupby(starts, key=lambda start: start // _FINGERPRINT_READ):
            firsts = list(close)
            stretch = np.empty((len(indices), firsts[-1] - firsts[0] + n_piece), dtype=np.float32)
            self._fill_as_stored(stretch, indices, firsts[0])
            for first in firsts:
                digest.update(stretch[:, first - firsts[0] :][:, :n_piece].astype("<f4").tobytes())
        return digest.hexdigest()

    @staticmethod
    def from_array(
        signal_uv: ArrayLike, rate_hz: float, labels: Sequence[str], *, start: datetime | None = None
    ) -> Recording:
        """Wrap samples that are in memory or memory-mapped, without copying them.

        Parameters
        ----------
        signal_uv : array of shape (n_channels, n_samples)
            Microvolts; values as small as those of EEG in volts are refused. NaN marks what was not recorded.
        rate_hz : float
        labels : sequence of str
            One for each row.
        start : datetime, optional
            When the first sample was taken.
        """
        return _ArrayRecording(signal_uv, rate_hz, labels, start)

    @staticmethod
    def from_mne(raw: Any) -> Recording:
        """Wrap an `mne.io.Raw`, preloaded or not. Channels marked as bad are left out."""
        return MneRecording(raw)


class _ArrayRecording(Recording):
    def __init__(
        self, signal_uv: ArrayLike, rate_hz: float, labels: Sequence[str], start: datetime | None
    ) -> None:
        self._signal_uv = np.atleast_2d(signal_uv)
        names = [labels] if isinstance(labels, str) else [str(label) for label in labels]
        shape = self._signal_uv.shape
        if self._signal_uv.dtype.kind not in "iuf":
            raise OptionError(f"signal_uv must hold real numbers, got {self._signal_uv.dtype}.")
        if len(shape) != 2 or shape[0] != len(names) or shape[1] == 0:
            raise OptionError(
                f"signal_uv must have shape ({len(names)}, n_samples), a row for each label, got {shape}."
            )
        if not 0 < rate_hz < math.inf:
            raise OptionError(f"rate_hz must be positive and finite, got {rate_hz}.")
        require_microvolts(self._signal_uv, "signal_uv")
        super().__init__(
            name="the array",
            channels=[Channel(name, float(rate_hz), "uV") for name in names],
            spans=[(0.0, shape[1] / float(rate_hz))],
            start=start,
        )

    def _fill(self, signal_uv: NDArray[np.float32], indices: Sequence[int], start: int) -> None:
        for row, index in zip(signal_uv, indices, strict=True):
            row[:] = self._signal_uv[index, start : start + len(row)]
        signal_uv[np.isinf(signal_uv)] = np.nan


class MneRecording(Recording):
    """An `mne.io.Raw`, without its bad channels."""

    def __init__(self, raw: Any, path: Path | None = None, unit: str | None = None) -> None:
        from mne.io.constants import FIFF

        self._raw, info = raw, raw.info
        self._picks = [pick for pick, label in enumerate(raw.ch_names) if label not in info["bads"]]
        rate_hz = float(info["sfreq"])
        types = raw.get_channel_types()
        in_volts = [ch["unit"] == FIFF.FIFF_UNIT_V and ch["kind"] != FIFF.FIFFV_STIM_CH for ch in info["chs"]]
        self._block_edges = []
        if type(raw).__name__ == "RawNihon":
            # MNE scales every channel to volts, but takes any name with a Z, such as CZ, to have no unit.
            in_volts = [kind != "stim" for kind in types]
            # It fails on a read across the edge of a data block, which it marks half a sample early.
            edges_s = raw.annotations.onset[raw.annotations.description == "EDGE boundary"] - raw.first_time
            self._block_edges = [math.ceil(edge_s * rate_hz - 0.25) for edge_s in edges_s]
        channels = [
            Channel(label, rate_hz, "V" * is_volts, channel_type(kind))
            for label, is_volts, kind in zip(raw.ch_names, in_volts, types, strict=True)
        ]
        # MNE calls the recorder's local time UTC.
        measured = info["meas_date"] and info["meas_date"].replace(tzinfo=None)
        name = str(path or "the MNE recording")
        if not raw.n_times:
            raise RecordingError(f"{name} holds no samples. Copy or export it again.")
        super().__init__(
            path=path,
            name=name,
            channels=[channels[pick] for pick in self._picks],
            spans=[(0.0, int(raw.n_times) / rate_hz)],
            start=measured and measured + timedelta(seconds=raw.first_time),
            unit=unit,
            bad_channels=[channel for channel in channels if channel.label in info["bads"]],
        )

    def annotations(self) -> list[Annotation]:
        notes = self._raw.annotations
        return [
            Annotation(float(onset_s - self._raw.first_time), float(duration_s) or None, str(text))
            for onset_s, duration_s, text in zip(notes.onset, notes.duration, notes.description, strict=True)
        ]

    def _fill(self, signal_uv: NDArray[np.float32], indices: Sequence[int], start: int) -> None:
        gains = [[self._microvolts_per_unit(index)] for index in indices]
        self._fill_as_stored(signal_uv, indices, start)
        signal_uv *= np.array(gains, dtype=np.float32)
        signal_uv[np.isinf(signal_uv)] = np.nan

    def _fill_as_stored(self, signal: NDArray[np.float32], indices: Sequence[int], start: int) -> None:
        picks, rows = np.unique([self._picks[index] for index in indices], return_inverse=True)
        stop = start + signal.shape[1]
        with mne_errors(self.name):
            for first, last in pairwise(
                [start, *(at for at in self._block_edges if start < at < stop), stop]
            ):
                signal[:, first - start : last - start] = self._raw.get_data(picks, first, last)[rows]


@contextmanager
def mne_errors(name: str) -> Iterator[None]:
    """Turn whatever MNE raises into an error that names the recording."""
    try:
        yield
    except IctalError:
        raise
    # MNE's readers raise every kind of error on a damaged file, and name any further package that they need.
    except Exception as error:
        cause = " ".join(str(error).split())[:300].rstrip(".") or type(error).__name__
        raise RecordingError(f"{name} can't be read by MNE: {cause}.") from error
