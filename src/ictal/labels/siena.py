"""The `Seizures-list-PNnn.txt` files of the Siena Scalp EEG Database, which were typed by hand."""

import re
import warnings
from dataclasses import dataclass, field
from datetime import time
from pathlib import Path

from ictal.errors import IctalWarning, LabelError
from ictal.events.clock import DAY_S, seconds_of_day
from ictal.events.event import Event
from ictal.labels.tables import read_text

_FILE = re.compile(r"filename:(.+)")
_FIELD = re.compile(r"(registration|seizure|)(start|end)time:(.*)")
_CLOCK = re.compile(r"([01]?\d|2[0-3])[.:]([0-5]\d)[.:]([0-5]\d)")
# The listed end of PN00-3's seizure is an hour late, and half an hour past the end of its file.
_CORRECTED_ENDS = {("pn00-3", "19.29.29"): "18.29.29"}
_LENGTH_SLACK_S = 60


@dataclass(slots=True)
class Entry:
    """What a list says of one file. Times are seconds since midnight."""

    registration_s: dict[str, int] = field(default_factory=dict)
    starts_s: list[int] = field(default_factory=list)
    ends_s: list[int] = field(default_factory=list)


def file_key(name: str) -> str:
    """Return a file's name without the lists' slips: `PNO6-1.edf`, `PN11-.edf` and `PN01.edf`."""
    key = re.sub(r"^pno", "pn0", name.casefold().removesuffix(".edf"))
    return re.sub(r"^(pn\d+)-?$", r"\1-1", key)


def list_name(file_name: str) -> str:
    """Return the name, in lower case, of the list that would hold a file such as `PN10-4.5.6.edf`."""
    return f"seizures-list-{file_key(file_name)[:4]}.txt"


def read_list(path: Path) -> dict[str, Entry]:
    """Return a list's entries by `file_key`. Where a line offers two times, the first counts."""
    entries: dict[str, Entry] = {}
    key = None
    for number, raw in enumerate(read_text(path).split("\n"), start=1):
        # Spaces fall anywhere, even inside an hour.
        line = "".join(raw.casefold().split())
        if named := _FILE.fullmatch(line):
            key = file_key(named[1])
            entries.setdefault(key, Entry())
        elif timed := _FIELD.fullmatch(line):
            of, edge, value = timed.groups()
            if of == "registration" and not value:
                continue
            if key is None or not (clock := _CLOCK.match(_CORRECTED_ENDS.get((key, value), value))):
                raise LabelError(
                    f"{path}, line {number}: {raw.strip()[:60]!r} needs a time such as 19.58.36, and a file "
                    "name above it. Download it again."
                )
            entry, time_s = entries[key], 3600 * int(clock[1]) + 60 * int(clock[2]) + int(clock[3])
            if of == "registration":
                entry.registration_s.setdefault(edge, time_s)
            else:
                (entry.starts_s if edge == "start" else entry.ends_s).append(time_s)
    if not entries:
        raise LabelError(f"{path} lists no files. Download it again.")
    for key, entry in entries.items():
        if not 0 < len(entry.starts_s) == len(entry.ends_s) or set(entry.starts_s) & set(entry.ends_s):
            raise LabelError(
                f"{path}: each seizure of {key.upper()} needs a start and an end. Download it again."
            )
    return entries


def seizures_of(entry: Entry, *, name: str, header_start: time | None, duration_s: float) -> list[Event]:
    """Return an entry's seizures in seconds from the start of the recording that messages call `name`."""
    origin_s = _origin_s(entry, name, header_start, duration_s)
    return [
        Event(onset_s=float((start_s - origin_s) % DAY_S), duration_s=float((end_s - start_s) % DAY_S))
        for start_s, end_s in zip(entry.starts_s, entry.ends_s, strict=True)
    ]


def _origin_s(entry: Entry, name: str, header_start: time | None, duration_s: float) -> float:
    """Return the list's start, unless it has none or only the header's agrees with the file's length."""
    listed_s, end_s = entry.registration_s.get("start"), entry.registration_s.get("end")
    if header_start is None:
        if listed_s is None:
            raise LabelError(f"{name} has no start time in its header or in its list. Download both again.")
        return listed_s
    header_s = seconds_of_day(header_start)
    if listed_s is None:
        return header_s

    def agrees(start_s: float) -> bool:
        return end_s is not None and abs((end_s - start_s) % DAY_S - duration_s) <= _LENGTH_SLACK_S

    if agrees(listed_s) or not agrees(header_s):
        return listed_s
    message = (
        f"{name}: its list's start time contradicts the file's length. Using the header's, {header_start}."
    )
    warnings.warn(message, IctalWarning, stacklevel=2)
    return header_s
