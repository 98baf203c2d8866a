"""Events in the formats that other viewers import. Every export is a file of its own beside the events."""

import io
import re
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ictal.errors import OptionError
from ictal.events.clock import Start, format_moment
from ictal.events.event import Event, Kind
from ictal.labels.tables import format_table
from ictal.outputs.folder import OutputFolder

_NAMES: dict[Kind, str] = {"seizure": "Seizure", "ignore": "Undecided", "rejected": "Rejected"}
_EDF_YEARS = range(1985, 2085)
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

    dated = start.date() if isinstance(start, datetime) and start.year in _EDF_YEARS else None
    file = io.BytesIO()
    edfio.Edf(
        [],
        recording=edfio.Recording(startdate=dated, equipment_code="ictal"),
        starttime=start.time() if isinstance(start, datetime) else start,
        # A generator, because edfio refuses an empty list where there are no signals.
        annotations=(
            edfio.EdfAnnotation(round(event.onset_s, 4), round(event.duration_s, 4), _describe(event))
            for event in events
        ),
    ).write(file)
    return file.getvalue()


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


def export_events(kind: str, events: Iterable[Event], *, stem: Path, start: Start, duration_s: float) -> Path:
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
    """
    name = export_name(kind, stem)
    content = _FORMATS[kind][1](sorted(events, key=lambda event: event.onset_s), start, duration_s)
    return OutputFolder(stem.parent, "detect").write(name, content)


def export_name(kind: str, stem: Path) -> str:
    """Return the name of a recording's export."""
    if kind not in _FORMATS:
        raise OptionError(f"There is no export {kind!r}. Choose from {', '.join(EXPORT_KINDS)}.")
    return stem.name + _FORMATS[kind][0]


def to_mne_annotations(events: Sequence[Event], start: datetime | None) -> Any:
    """Return events as `mne.Annotations`, ready for ``raw.set_annotations``."""
    try:
        import mne
    except ImportError:
        raise OptionError('This needs MNE. Install it with: pip install "ictal[mne]"') from None
    return mne.Annotations(
        [event.onset_s for event in events],
        [event.duration_s for event in events],
        [_describe(event) for event in events],
        # MNE calls a header's local time UTC, and drops its fraction of a second, which would shift every
        # event. Without an origin, onsets count from the first sample.
        orig_time=start.replace(tzinfo=UTC) if start and not start.microsecond else None,
    )
