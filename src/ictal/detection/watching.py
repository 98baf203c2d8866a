"""Detecting in EEG as it is recorded: in a file that grows, or in a Lab Streaming Layer stream."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from ictal.detection.detector import Detector
from ictal.detection.scorer import Update
from ictal.errors import ChannelError, OptionError, RecordingError
from ictal.events.event import Event
from ictal.files import PathLike
from ictal.recordings.growing import GrowingFile
from ictal.units import check_unit

if TYPE_CHECKING:
    from ictal.recordings.lsl import LslSource

_LSL_PREFIX = "lsl:"
# Shorter stretches that are not judged come with every artefact, and would bury the events.
_SHORTEST_REMARKED_S = 5


@dataclass(frozen=True, slots=True, kw_only=True)
class Notice:
    """News of an event. Until it has ended, its duration and confidence are those so far."""

    change: Literal["started", "ended"]
    event: Event
    onset_clock: datetime | None


def watch(
    source: PathLike,
    detector: Detector,
    *,
    threshold: float | None = None,
    channels: Sequence[str] | None = None,
    unit: str | None = None,
    names: Sequence[str] | None = None,
    rate_hz: float | None = None,
    idle_s: float = math.inf,
    stopped: Callable[[], bool] = lambda: False,
    remark: Callable[[str], None] = lambda _: None,
) -> Iterator[Notice]:
    """Yield events as they start and end. They are those that `detect` finds in the same samples.

    An event that is under way ends when watching does, also before an error is raised.

    Parameters
    ----------
    source : path or str
        An EDF or BDF file, or "lsl:NAME". For `threshold`, `channels` and `unit`, see `ictal.detect`.
    names : sequence of str, optional
        The names of all of a stream's channels, in order, in place of those that it gives.
    rate_hz : float, optional
        The rate of a stream that states none.
    idle_s : float
        Watching ends when no sample has come for this long, or when `stopped()` is true.
    remark : callable
        Is given a sentence when judging stops or resumes, and when a stream is awaited, lost or back.
    """
    check_unit(unit)
    live: GrowingFile | LslSource
    if isinstance(source, str) and source.startswith(_LSL_PREFIX):
        from ictal.recordings import lsl

        name = source.removeprefix(_LSL_PREFIX)
        live = lsl.LslSource(
            name, unit=unit, names=names, rate_hz=rate_hz, idle_s=idle_s, stopped=stopped, remark=remark
        )
    elif names or rate_hz:
        raise OptionError("--names and --rate are for an `lsl:` stream. A file states its own.")
    elif not Path(source).exists():
        raise OptionError(f"{source} does not exist. Give a file, or lsl:NAME for a stream.")
    else:
        live = GrowingFile(Path(source), unit=unit, idle_s=idle_s, stopped=stopped)
    if not live.open():
        return
    try:
        rates_hz = [channel.rate_hz for channel in live.channels]
        stream = detector.stream(rates_hz, live.channels, threshold=threshold, channels=channels)
    except ChannelError as error:
        raise ChannelError(f"{live.name}: {error}") from error
    announcer = _Announcer(remark)
    try:
        for chunk_uv in live.chunks(stream.used):
            yield from announcer.notices(stream.push(chunk_uv), live.start)
    except RecordingError:
        yield from announcer.notices(stream.close(), live.start)
        raise
    yield from announcer.notices(stream.close(), live.start)


class _Announcer:
    """Turns updates into notices. Time that is not judged gets a remark, so as not to pass as normal."""

    def __init__(self, remark: Callable[[str], None]) -> None:
        self._remark = remark
        self._onset_clocks: dict[float, datetime | None] = {}
        self._not_judged_s = 0

    def notices(self, update: Update, start: datetime | None) -> list[Notice]:
        for second, score in enumerate(update.scores.tolist(), update.first_s):
            if not math.isnan(score) and self._not_judged_s >= _SHORTEST_REMARKED_S:
                self._remark(f"Judging again from {second} s, after {self._not_judged_s} s.")
            self._not_judged_s = self._not_judged_s + 1 if math.isnan(score) else 0
            if self._not_judged_s == _SHORTEST_REMARKED_S:
                self._remark(f"Not judged from {second + 1 - self._not_judged_s} s: there is no usable EEG.")
        # A stream's start is corrected as it runs, and an event's two notices must still agree.
        for event in update.started:
            self._onset_clocks.setdefault(event.onset_s, start and start + timedelta(seconds=event.onset_s))
        changes: dict[Literal["started", "ended"], Sequence[Event]] = {
            "started": update.started,
            "ended": update.ended,
        }
        notices = [
            Notice(change=change, event=event, onset_clock=self._onset_clocks[event.onset_s])
            for change, events in changes.items()
            for event in events
        ]
        # The sort is stable, so an event's start stays ahead of its end.
        return sorted(notices, key=lambda notice: notice.event.onset_s)
