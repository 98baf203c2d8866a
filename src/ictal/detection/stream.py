"""Detecting in signal that arrives piece by piece."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ictal.detection.prediction import Model
from ictal.detection.scorer import Scorer, Update
from ictal.errors import OptionError
from ictal.events.event import Event
from ictal.features.windows import second_edges
from ictal.recordings.montage import Montage
from ictal.recordings.recording import MAX_RATE_HZ


class Stream:
    """Gives the same scores and events as `ictal.detect`, however the signal is cut. See `Detector.stream`.

    Attributes
    ----------
    used : tuple of int
        The indices of the labels that are read. Other rows of a chunk may hold anything.
    channels : tuple of str
        The signals that are judged.
    """

    def __init__(
        self, model: Model, montage: Montage, rate_hz: float | Sequence[float], n_labels: int
    ) -> None:
        rates_hz = np.ravel(rate_hz).astype(float).tolist()
        if len(rates_hz) not in (1, n_labels) or not all(0 < rate <= MAX_RATE_HZ for rate in rates_hz):
            raise OptionError(
                f"rate_hz must be one rate up to {MAX_RATE_HZ}, or one for each label; got {rate_hz}."
            )
        self._n_labels = n_labels
        rates_hz *= n_labels if len(rates_hz) == 1 else 1
        self._scorer = Scorer(model, montage, rates_hz)
        self._buffers = {
            indices[0]: _Buffer(rate, indices) for rate, indices in self._scorer.extractor.groups.items()
        }
        self._closed = False
        self.used = tuple(sorted(index for buffer in self._buffers.values() for index in buffer.indices))
        self.channels = self._scorer.extractor.channels

    @property
    def events(self) -> tuple[Event, ...]:
        """The events that have ended so far."""
        return self._scorer.events

    def push(self, chunk_uv: ArrayLike | Sequence[ArrayLike]) -> Update:
        """Take the next samples, in microvolts: a row for each label, of any length. NaN marks a gap."""
        rows: Any = chunk_uv
        if self._closed:
            raise OptionError("This stream is closed. Start another with `detector.stream`.")
        if self._n_labels == 1 and len(rows) and np.ndim(rows[0]) == 0:
            rows = [rows]
        if len(rows) != self._n_labels:
            raise OptionError(f"A chunk needs {self._n_labels} rows, one for each label; got {len(rows)}.")
        try:
            pieces = [
                np.array([rows[i] for i in buffer.indices], dtype=np.float32)
                for buffer in self._buffers.values()
            ]
        except ValueError:
            pieces = []
        if not pieces or any(piece.ndim != 2 for piece in pieces):
            raise OptionError(
                "A chunk's rows must be one-dimensional numbers, equally long where they share a rate."
            )
        for buffer, piece in zip(self._buffers.values(), pieces, strict=True):
            buffer.append(piece)
        return self._advance(self._whole_seconds() - self._scorer.extractor.reach_s, last=False)

    def close(self) -> Update:
        """Score the last seconds, and end the event that is still open."""
        was_closed, self._closed = self._closed, True
        return self._advance(self._whole_seconds(), last=not was_closed)

    def read_samples(self, indices: Sequence[int], start: int, stop: int) -> NDArray[np.float32]:
        """Return the samples that are still held; the scorer reads through this."""
        return self._buffers[indices[0]].read(start, stop)

    def _whole_seconds(self) -> int:
        return min(math.floor((buffer.stop + 1e-6) / buffer.rate_hz) for buffer in self._buffers.values())

    def _advance(self, stop_s: int, *, last: bool) -> Update:
        update = self._scorer.advance(self, stop_s, last=last)
        for buffer in self._buffers.values():
            buffer.forget_before(self._scorer.oldest_needed_s)
        return update


class _Buffer:
    """The latest samples of channels that share a rate."""

    def __init__(self, rate_hz: float, indices: Sequence[int]) -> None:
        self.rate_hz, self.indices = rate_hz, indices
        self._samples_uv = np.empty((len(indices), 0), dtype=np.float32)
        self._start = self.stop = 0

    def append(self, piece_uv: NDArray[np.float32]) -> None:
        self._samples_uv = np.concatenate([self._samples_uv, piece_uv], axis=1)
        self.stop += piece_uv.shape[1]

    def forget_before(self, second: int) -> None:
        start = max(self._start, int(second_edges(second, second, self.rate_hz)[0]))
        self._samples_uv, self._start = self._samples_uv[:, start - self._start :], start

    def read(self, start: int, stop: int) -> NDArray[np.float32]:
        samples_uv = np.full((len(self.indices), stop - start), np.nan, dtype=np.float32)
        first = max(start, self._start)
        held = self._samples_uv[:, first - self._start : stop - self._start]
        samples_uv[:, first - start :][:, : held.shape[1]] = held
        return samples_uv
