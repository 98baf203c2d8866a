"""`ictal watch`."""

import json
import math
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ictal.cli import options
from ictal.cli.console import complain, say

if TYPE_CHECKING:
    from ictal.detection.watching import Notice


@click.command()
@click.argument("source", metavar="FILE|lsl:NAME")
@options.model
@options.threshold
@options.channels
@options.unit
@click.option(
    "--names",
    metavar="A,B",
    callback=lambda _, __, text: text and [name.strip() for name in text.split(",")],
    help="The names of all of a stream's channels, in order. [default: the stream's]",
)
@click.option(
    "--rate",
    "rate_hz",
    type=click.FloatRange(min=0, min_open=True),
    metavar="HZ",
    help="The rate of a stream that states none.",
)
@click.option(
    "--idle",
    "idle_s",
    type=click.FloatRange(min=0),
    default=math.inf,
    metavar="SECONDS",
    help="Stop when no sample has come for this long. [default: run until Ctrl-C]",
)
@options.as_json
def watch(source: str, model: Path | None, as_json: bool, **settings: Any) -> None:
    """Follow an EDF that is still being recorded, or a Lab Streaming Layer stream.

    Prints a line when an event starts and another when it ends. The events are those of `ictal detect`.
    """
    with _stop_requests() as stopped:
        from ictal.detection import watching
        from ictal.detection.choosing import load_detector

        detector = load_detector(model)
        if sys.stderr.isatty():
            complain(f"Watching {source}. Ctrl-C stops.")
        for notice in watching.watch(source, detector, stopped=stopped, remark=complain, **settings):
            say(_as_json(notice) if as_json else _as_text(notice))


@contextmanager
def _stop_requests() -> Iterator[Callable[[], bool]]:
    """Turn the first Ctrl-C or `kill` into a flag, so that it never leaves the stream half updated."""
    requests: list[int] = []
    previous = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def restore() -> None:
        for number, handler in previous.items():
            signal.signal(number, handler)

    def request(number: int, _: object) -> None:
        requests.append(number)
        restore()

    for number in previous:
        signal.signal(number, request)
    try:
        yield lambda: bool(requests)
    finally:
        restore()


def _as_json(notice: Notice) -> str:
    event = notice.event
    return json.dumps(
        {
            "event": notice.change,
            "onset_s": event.onset_s,
            "duration_s": event.duration_s if notice.change == "ended" else None,
            "onset_clock": notice.onset_clock and notice.onset_clock.isoformat(),
            "confidence": event.confidence,
            "channels": event.channels,
        }
    )


def _as_text(notice: Notice) -> str:
    event = notice.event
    if notice.change == "started":
        clock = f" ({notice.onset_clock:%Y-%m-%d %H:%M:%S})" if notice.onset_clock else ""
        parts = [f"Seizure started at {event.onset_s:.0f} s{clock}"]
    else:
        parts = [f"Seizure ended at {event.end_s:.0f} s, after {event.duration_s:.0f} s"]
    if event.confidence is not None:
        parts.append(f"confidence {event.confidence:.2f}")
    if event.channels:
        parts.append(f"on {', '.join(event.channels)}")
    return ", ".join(parts)
