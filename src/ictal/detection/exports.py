"""Events in the formats that other viewers import. Every export is a file of its own beside the events."""

import io
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from ictal.errors import OptionError
from ictal.events.clock import Start, format_moment
from ictal.events.event import Event, Kind
from ictal.events.spans import Span
from ictal.labels.tables import format_table
from ictal.outputs.folder import OutputFolder
from ictal.recordings.writing import date_fields

_NAMES: dict[Kind, str] = {"seizure": "Seizure", "ignore": "Undecided", "rejected": "Rejected"}
_EDFBROWSER_HEADER = "Onset,Duration,Annotation\n"
_MNE_HEADER = "# MNE-Annotations\n# onset, duration, description\n"
_CSV_COLUMNS = (
    "onset_s",
    "duration_s",
    "start_clock",
    "end_clock",
    "event",
    "type",
    "confidence",
    "channels",
    "recording_duration_s",
)


def _describe(event: Event) -> str:
    # Control characters would end an EDF+ annotation or a line of text early.
    label = "".join(letter if letter.isprintable() else " " for letter in event.label).strip()
    return f"{_NAMES[event.kind]}: {label}" if label else _NAMES[event.kind]


def _encode_edf(events: Sequence[Event], start: Start, _: float) -> bytes:
    import edfio

    file = io.BytesIO()
    edfio.Edf(
        [],
        recording=edfio.Recording(equipment_code="ictal"),
        starttime=start.time() if isinstance(start, datetime) else start,
        # A generator, because edfio refuses an empty list where there are no signals.
        annotations=(
            edfio.EdfAnnotation(round(event.onset_s, 4), round(event.duration_s, 4), _describe(event))
            for event in events
        ),
    ).write(file)
    content = bytearray(file.getvalue())
    if isinstance(start, datetime):
        # edfio takes only the years 1985 to 2084, and anonymised studies shift their dates past them.
        content[88:176] = date_fields(start, "ictal")
    return bytes(content)


def _format_lines(events: Sequence[Event], escape: Callable[[str], str]) -> str:
    return "".join(
        f"{event.onset_s:.4f},{event.duration_s:.4f},{escape(_describe(event))}\n" for event in events
    )


def _encode_edfbrowser(events: Sequence[Event], _: Start, __: float) -> bytes:
    # EDFbrowser knows no quoting, and a spreadsheet would start a new cell at either separator.
    return (_EDFBROWSER_HEADER + _format_lines(events, lambda text: re.sub("[,;] ?", " ", text))).encode()


def _encode_mne(events: Sequence[Event], _: Start, __: float) -> bytes:
    # MNE's reader takes only ASCII, splits at commas and ends a line at `#`.
    return (_MNE_HEADER + _format_lines(events, lambda text: quote(text, safe=" :+/()?'"))).encode()


def _encode_csv(events: Sequence[Event], start: Start, duration_s: float) -> bytes:
    rows = [
        [
            f"{event.onset_s:.3f}",
            f"{event.duration_s:.3f}",
            format_moment(start, event.onset_s, "milliseconds"),
            format_moment(start, event.end_s, "milliseconds"),
            _NAMES[event.kind].lower(),
            event.label,
            "" if event.confidence is None else f"{event.confidence:.2f}",
            " ".join(event.channels),
            f"{duration_s:.3f}",
        ]
        for event in events
    ]
    # Without the byte-order mark, Excel reads accented letters in the local code page.
    return format_table(_CSV_COLUMNS, rows, delimiter=",").encode("utf-8-sig")


_FORMATS: dict[str, tuple[str, Callable[[Sequence[Event], Start, float], bytes]]] = {
    "edf": ("_annotations.edf", _encode_edf),
    "edfbrowser": ("_edfbrowser.txt", _encode_edfbrowser),
    "csv": ("_annotations.csv", _encode_csv),
    "mne": ("_mne.txt", _encode_mne),
}
EXPORT_KINDS = tuple(_FORMATS)


def export_events(
    kind: str,
    events: Iterable[Event],
    *,
    stem: Path,
    start: Start,
    duration_s: float,
    spans: Sequence[Span] = (),
) -> Path:
    """Write events for another program, and return the file's path.

    Parameters
    ----------
    kind : {"edf", "edfbrowser", "csv", "mne"}
    stem : Path
        The folder and the start of the file's name.
    start : datetime, time or None
        When the recording began, as far as that is known.
    duration_s : float
        The recording's length.
    spans : sequence of (float, float)
        Its recorded stretches, if it has gaps.
    """
    name = export_name(kind, stem)
    if kind == "mne":
        events = _without_gaps(events, spans)
    content = _FORMATS[kind][1](sorted(events, key=lambda event: event.onset_s), start, duration_s)
    return OutputFolder(stem.parent, "detect").write(name, content)


def export_name(kind: str, stem: Path) -> str:
    """Return the name of a recording's export."""
    if kind not in _FORMATS:
        raise OptionError(f"There is no export {kind!r}. Choose from {', '.join(EXPORT_KINDS)}.")
    return stem.name + _FORMATS[kind][0]


def _without_gaps(events: Iterable[Event], spans: Sequence[Span]) -> list[Event]:
    """Move events onto MNE's clock, on which the recorded stretches of a file follow each other at once."""
    if len(spans) < 2:
        return list(events)
    lengths_s = np.diff(spans).ravel()
    ends_s = np.cumsum(lengths_s)
    edges_s, closed_s = np.ravel(spans), np.column_stack([ends_s - lengths_s, ends_s]).ravel()
    moved = []
    for event in events:
        onset_s, end_s = np.interp([event.onset_s, event.end_s], edges_s, closed_s).tolist()
        # MNE has no place for what lies wholly in a gap.
        if end_s > onset_s:
            moved.append(replace(event, onset_s=onset_s, duration_s=end_s - onset_s))
    return moved


def to_mne_annotations(events: Sequence[Event], start: datetime | None, spans: Sequence[Span] = ()) -> Any:
    """Return events as `mne.Annotations`, ready for ``raw.set_annotations``."""
    try:
        import mne
    except ImportError:
        raise OptionError('This needs MNE. Install it with: pip install "ictal[mne]"') from None
    events = _without_gaps(events, spans)
    return mne.Annotations(
        [event.onset_s for event in events],
        [event.duration_s for event in events],
        [_describe(event) for event in events],
        # MNE calls a header's local time UTC, and drops its fraction of a second, which would shift every
        # event. Without an origin, onsets count from the first sample.
        orig_time=start.replace(tzinfo=UTC) if start and not start.microsecond else None,
    )
