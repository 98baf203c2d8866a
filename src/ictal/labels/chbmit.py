"""The `chbNN-summary.txt` files of the CHB-MIT Scalp EEG Database."""

import re
from pathlib import Path

from ictal.errors import LabelError
from ictal.events.event import Event
from ictal.labels.tables import read_text

_FILE = re.compile(r"file name ?: ?(.+)")
_COUNT = re.compile(r"number of seizures in file ?: ?(\d{1,6})")
_TIME = re.compile(r"seizure (?:\d+ )?(start|end) time ?: ?(\d{1,9}(?:\.\d+)?)(?: ?seconds)?")


def summary_name(file_name: str) -> str:
    """Return the name, in lower case, of the summary that would list a file such as `chb17a_03.edf`."""
    return f"{file_name[:5]}-summary.txt".casefold()


def read_summary(path: Path) -> dict[str, tuple[Event, ...]]:
    """Return the seizures of each file that a summary lists, by the file's name in lower case."""
    entries: dict[str, list[tuple[int, str]]] = {}
    lines: list[tuple[int, str]] = []
    for number, raw in enumerate(read_text(path).split("\n"), start=1):
        line = " ".join(raw.casefold().split())
        if named := _FILE.fullmatch(line):
            lines = entries[named[1]] = [(number, line)]
        elif line.startswith(("seizure", "number of seizures")):
            lines.append((number, line))
    if not entries:
        raise LabelError(f"{path} lists no files. Download it again.")
    return {name: _seizures(path, lines) for name, lines in entries.items()}


def seizures_of(summary: dict[str, tuple[Event, ...]], file_name: str) -> tuple[Event, ...] | None:
    """Return a file's seizures, or None if the summary says nothing of it."""
    name = file_name.casefold()
    # The summary of chb24 lists only the files with seizures.
    return summary.get(name, () if re.fullmatch(r"chb24_\d+\.edf", name) else None)


def _seizures(path: Path, lines: list[tuple[int, str]]) -> tuple[Event, ...]:
    n_claimed = None
    times_s: dict[str, list[float]] = {"start": [], "end": []}
    for number, line in lines[1:]:
        if count := _COUNT.fullmatch(line):
            n_claimed = int(count[1])
        elif time := _TIME.fullmatch(line):
            times_s[time[1]].append(float(time[2]))
        else:
            raise LabelError(f"{path}, line {number}: {line[:60]!r} can't be read. Download it again.")
    spans_s = list(zip(times_s["start"], times_s["end"], strict=False))
    is_whole = n_claimed == len(times_s["start"]) == len(times_s["end"])
    if not is_whole or any(end_s <= onset_s for onset_s, end_s in spans_s):
        raise LabelError(
            f"{path}, line {lines[0][0]}: this entry needs its number of seizures, and a start and a later "
            "end for each. Download it again."
        )
    return tuple(Event(onset_s=onset_s, duration_s=end_s - onset_s) for onset_s, end_s in spans_s)
