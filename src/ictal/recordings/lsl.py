"""A Lab Streaming Layer stream as microvolts on one clock, with NaN for whatever did not arrive."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from queue import Empty, Queue
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ictal.errors import ChannelError, OptionError, RecordingError
from ictal.recordings.recording import MAX_CHANNELS, MAX_RATE_HZ, Channel, channel_type
from ictal.units import known_microvolts_per

try:
    import pylsl
    from pylsl.util import LostError
    from pylsl.util import TimeoutError as NoReplyError
except ImportError:
    raise OptionError('A live stream needs pylsl. Install it with: pip install "ictal[lsl]"') from None
except RuntimeError as error:
    raise OptionError(f"pylsl can't load its library: {' '.join(str(error).split())}") from None

SEARCH_S = 1.0
SILENCE_S = 15.0
"""A source that sends nothing for this long is taken to be lost, since a pulled cable closes nothing."""

_REPLY_S = 5.0
_PULL_S = 0.2
_CHUNK_S = 2
_MOST_QUEUED_CHUNKS = 1000
_MOST_JOINED_CHUNKS = 30
_BUFFERED_SAMPLES = 1_000_000

_SHORTEST_GAP_S = 0.005
_CATCH_UP_S = 1.0
_JITTER_MEMORY_S = 10
_MOST_HELD_S = 60
# Time stamps that jump further have changed to another clock.
_LONGEST_JUMP_S = 86_400

# pylsl also writes a unit as a power of ten of volts. Its 0 stands for no unit.
_POWERS_OF_TEN = {"-3": "mV", "-6": "uV", "-9": "nV"}

type Samples = NDArray[np.float32]


class LslSource:
    """Follows the stream called `stream_name`. See `ictal.detection.watching.watch` for the options."""

    def __init__(
        self,
        stream_name: str,
        *,
        unit: str | None,
        names: Sequence[str] | None,
        rate_hz: float | None,
        idle_s: float,
        stopped: Callable[[], bool],
        remark: Callable[[str], None],
    ) -> None:
        if not stream_name:
            raise OptionError("Write the stream's name after `lsl:`.")
        self.name = f"lsl:{stream_name}"
        self.channels: tuple[Channel, ...] = ()
        self.start: datetime | None = None
        self._stream_name, self._unit, self._names, self._given_rate_hz = stream_name, unit, names, rate_hz
        self._idle_s, self._stopped, self._remark = idle_s, stopped, remark
        self._closing = threading.Event()
        self._info: Any = None
        self._address: Any = None
        self._others: list[str] = []
        self._heard_at = time.monotonic()
        self._n_placed = 0

    def open(self) -> bool:
        """Wait for the stream and read its description. Return False if asked to stop before it came."""
        is_announced = False
        while not (found := self._find()):
            absent = f"There is no stream {self.name}. Found: {', '.join(self._others) or 'none'}."
            if self._stopped():
                return False
            if self._is_over():
                raise RecordingError(absent)
            if not is_announced:
                self._remark(f"{absent} Waiting for it.")
                is_announced = True
        self._info, self.channels = found, self._describe(found)
        return True

    def chunks(self, used: Sequence[int]) -> Iterator[Samples]:
        """Yield microvolts, with a row for each channel, until the stream is idle or a stop is asked for."""
        gains = np.zeros((len(self.channels), 1), dtype=np.float32)
        for index in used:
            channel = self.channels[index]
            gains[index] = known_microvolts_per(channel.unit, self._unit, self.name, channel.label)
        queue: Queue[Samples] = Queue(_MOST_QUEUED_CHUNKS)

        def receive() -> None:
            for chunk in self._receive():
                queue.put(chunk)
                if self._closing.is_set():
                    return

        # liblsl discards what it holds when a source is lost, so samples can't wait there for the detector.
        with ThreadPoolExecutor(1) as thread:
            receiving = thread.submit(receive)
            try:
                while not (receiving.done() and queue.empty()):
                    with suppress(Empty):
                        pieces = [queue.get(timeout=_PULL_S)]
                        # The detector catches up faster on longer chunks.
                        pieces += (queue.get() for _ in range(min(queue.qsize(), _MOST_JOINED_CHUNKS)))
                        chunk = np.hstack(pieces)
                        yield np.where(np.isfinite(chunk), chunk, np.float32("nan")) * gains
                receiving.result()
            finally:
                self._closing.set()
                with suppress(Empty):
                    queue.get_nowait()

    @property
    def _rate_hz(self) -> float:
        return self.channels[0].rate_hz

    @property
    def _silent_s(self) -> float:
        return time.monotonic() - self._heard_at

    def _is_over(self) -> bool:
        return self._closing.is_set() or self._stopped() or self._silent_s >= self._idle_s

    def _find(self) -> Any:
        """Return the stream's full description, or None if it does not answer."""
        seen = pylsl.resolve_streams(SEARCH_S)
        self._others = sorted({info.name() for info in seen})
        found = [info for info in seen if info.name() == self._stream_name and self._is_same_source(info)]
        if len(found) > 1:
            hosts = ", ".join(sorted(info.hostname() for info in found))
            raise RecordingError(
                f"{len(found)} streams are called {self.name}, on {hosts}. Rename or stop one."
            )
        if found:
            with suppress(LostError, NoReplyError):
                inlet = pylsl.StreamInlet(found[0], recover=False)
                # Only a description that was resolved holds the source's address.
                self._address = found[0]
                return inlet.info(_REPLY_S)
        return None

    def _is_same_source(self, info: Any) -> bool:
        """Another bed's amplifier may have the same name. Programs often make up a new id as they restart."""
        if self._info is None or info.hostname() == self._info.hostname():
            return True
        return bool(info.source_id()) and info.source_id() == self._info.source_id()

    def _describe(self, info: Any) -> tuple[Channel, ...]:
        n_channels = info.channel_count()
        if info.channel_format() == pylsl.cf_string:
            raise RecordingError(f"{self.name} carries text, such as markers. Name the stream of EEG.")
        rate_hz = info.nominal_srate() or self._given_rate_hz
        if not rate_hz:
            raise RecordingError(f"{self.name} states no sampling rate. Give it with --rate HZ.")
        if self._given_rate_hz and not math.isclose(rate_hz, self._given_rate_hz):
            raise OptionError(f"{self.name} is sampled at {rate_hz:g} Hz. Leave out --rate.")
        if n_channels > MAX_CHANNELS or not 0 < rate_hz <= MAX_RATE_HZ:
            raise RecordingError(
                f"{self.name} has {n_channels} channels at {rate_hz:g} Hz; the limits are {MAX_CHANNELS} "
                f"and {MAX_RATE_HZ} Hz."
            )
        channels, node = [], info.desc().child("channels").child("channel")
        while not node.empty():
            label, unit, kind = (node.child_value(field).strip() for field in ("label", "unit", "type"))
            channels.append(Channel(label, rate_hz, _POWERS_OF_TEN.get(unit, unit), channel_type(kind)))
            node = node.next_sibling("channel")
        if len(channels) != n_channels:
            channels = [Channel("", rate_hz, "")] * n_channels
        names = self._names or [channel.label for channel in channels]
        if len(names) != n_channels or not all(names):
            cause = f"--names gives {len(names)}" if self._names else "it does not name them all"
            raise ChannelError(
                f"{self.name} has {n_channels} channels, and {cause}. Name each, in order, with --names A,B."
            )
        return tuple(replace(channel, label=name) for channel, name in zip(channels, names, strict=True))

    def _receive(self) -> Iterator[Samples]:
        """Yield the stream's samples as they are sent, through any number of connections."""
        gaps = GapFinder(self._rate_hz)
        while True:
            with suppress(LostError, NoReplyError):
                yield from self._receive_connection(gaps)
            yield from self._place(gaps.release(is_final=True))
            if self._is_over():
                return
            self._remark(f"{self.name} was lost at {self._n_placed / self._rate_hz:.0f} s. Waiting for it.")
            while not (found := self._find()):
                if self._is_over():
                    return
                # An event under way ends without waiting for the source. The margin is for late samples.
                yield from self._place(gaps.skip_to(self._silent_s - SILENCE_S))
            if self._describe(found) != self.channels:
                raise RecordingError(
                    f"{self.name} came back with other channels, units or rate. Watch it anew."
                )
            is_other = found.source_id() != self._info.source_id()
            self._remark(f"{self.name} is back{', with another source id' * is_other}.")

    def _receive_connection(self, gaps: GapFinder) -> Iterator[Samples]:
        buffer_s = max(_MOST_HELD_S, round(_BUFFERED_SAMPLES / self._rate_hz))
        inlet = pylsl.StreamInlet(self._address, max_buflen=buffer_s, recover=False, as_numpy=True)
        inlet.open_stream(_REPLY_S)
        connected_at, n_most = time.monotonic(), math.ceil(_CHUNK_S * self._rate_hz)
        if not self._n_placed:
            self._heard_at = connected_at
        is_first = True
        while True:
            # What was sent just before a request to stop still counts.
            is_last = self._is_over()
            samples, stamps_s = inlet.pull_chunk(_PULL_S, n_most)
            if len(stamps_s):
                if is_first:
                    yield from self._place(gaps.resume(stamps_s[0], self._silent_s))
                gaps.add(samples.T.astype(np.float32), stamps_s)
                self._heard_at = time.monotonic()
                if is_first or len(stamps_s) < n_most:
                    # Set anew each time, since an amplifier's clock drifts by seconds a day.
                    self.start = datetime.now() - timedelta(
                        seconds=(self._n_placed + gaps.n_held) / self._rate_hz
                    )
                is_first = False
            yield from self._place(gaps.release(is_final=self._silent_s > 2 * _CATCH_UP_S))
            if is_last and len(stamps_s) < n_most and self._is_over():
                return
            if min(self._silent_s, time.monotonic() - connected_at) > SILENCE_S:
                return

    def _place(self, pieces: Iterator[Samples | int]) -> Iterator[Samples]:
        """Yield samples as they are, and each number of missing ones as NaN."""
        n_most = math.ceil(_CHUNK_S * self._rate_hz)
        for piece in pieces:
            if isinstance(piece, int):
                for first in range(0, piece, n_most):
                    yield np.broadcast_to(np.float32("nan"), (len(self.channels), min(n_most, piece - first)))
            else:
                yield piece
            self._n_placed += piece if isinstance(piece, int) else piece.shape[1]


class GapFinder:
    """Tells dropped samples from late ones, by their time stamps.

    A sample's lag is its stamp less its place in the stream. Many programs stamp samples as they arrive, so a
    delay raises the lag too, but the samples that follow then catch up. After a drop, the lag stays raised.
    The methods yield samples, with a row for each channel, and between them how many are missing.
    """

    def __init__(self, rate_hz: float) -> None:
        self._rate_hz = rate_hz
        self._held: Samples = np.empty((0, 0), dtype=np.float32)
        # Those of some samples that have been released since the last gap, and then those of the held ones.
        self._stamps_s = np.empty(0)
        self._n_skipped = 0

    @property
    def n_held(self) -> int:
        return int(self._held.shape[1])

    def add(self, samples: Samples, stamps_s: NDArray[np.float64]) -> None:
        self._held = np.hstack([self._held, samples]) if self.n_held else samples
        self._stamps_s = np.concatenate([self._stamps_s, stamps_s])

    def release(self, *, is_final: bool) -> Iterator[Samples | int]:
        """Yield what is settled. Samples after a rise in lag wait for a second's more, unless `is_final`."""
        while self.n_held:
            first = len(self._stamps_s) - self.n_held
            lags_s = self._stamps_s - self._stamps_s[0] - np.arange(len(self._stamps_s)) / self._rate_hz
            steps_s = np.diff(lags_s, prepend=0)
            (rises,) = np.nonzero(steps_s[first:] > _tolerance_s(steps_s[:first]))
            if not len(rises) or rises[0]:
                yield self._take(rises[0] if len(rises) else self.n_held)
                continue
            (later,) = np.nonzero(self._stamps_s[first:] >= self._stamps_s[first] + _CATCH_UP_S)
            if not (len(later) or is_final or self.n_held > _MOST_HELD_S * self._rate_hz):
                return
            stop = first + (later[0] if len(later) else self.n_held)
            before_s = lags_s[max(0, first - math.ceil(_CATCH_UP_S * self._rate_hz)) : first]
            missing_s = lags_s[first:stop].min() - before_s.min()
            if missing_s > _tolerance_s(steps_s[:stop]):
                self._stamps_s = self._stamps_s[first:]
                yield round(missing_s * self._rate_hz) if missing_s < _LONGEST_JUMP_S else 0
            yield self._take(1)

    def skip_to(self, silent_s: float) -> Iterator[int]:
        """Give up on the samples of this many seconds after the last one."""
        n_missing = max(0, round(silent_s * self._rate_hz) - self._n_skipped)
        self._n_skipped += n_missing
        yield n_missing

    def resume(self, stamp_s: float, silent_s: float) -> Iterator[int]:
        """Go on with a new connection, by its first stamp or, if that is on another clock, by the silence."""
        if len(self._stamps_s):
            missing_s = stamp_s - self._stamps_s[-1] - 1 / self._rate_hz
            is_same_clock = -_CATCH_UP_S < missing_s < silent_s + _LONGEST_JUMP_S
            yield from self.skip_to(missing_s if is_same_clock else silent_s)
        self._stamps_s, self._n_skipped = np.empty(0), 0

    def _take(self, n_samples: int) -> Samples:
        taken, self._held = self._held[:, :n_samples], self._held[:, n_samples:]
        self._stamps_s = self._stamps_s[-self.n_held - math.ceil(_JITTER_MEMORY_S * self._rate_hz) :]
        return taken


def _tolerance_s(steps_s: NDArray[np.float64]) -> float:
    """Return the largest rise in lag that jitter explains. Only jitter makes the lag fall."""
    return _SHORTEST_GAP_S - 2 * float(steps_s.min(initial=0))
