"""The label files of public data sets: CHB-MIT, Siena, TUSZ and SeizeIT1."""

import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ictal.errors import IctalWarning, LabelError
from ictal.events.clock import DAY_S, seconds_of_day
from ictal.events.event import Event
from ictal.labels.marks import Mark, MarkList
from ictal.labels.tables import Row, read_table, read_text
from ictal.labels.times import certain_marks, read_vouched_number
from ictal.labels.vocabulary import BLANK, Vocabulary
from ictal.recordings.recording import Recording

_CHBMIT_FILE = re.compile(r"file name ?: ?(.+)")
_CHBMIT_COUNT = re.compile(r"number of seizures in file ?: ?(\d{1,6})")
_CHBMIT_TIME = re.compile(r"seizure (?:\d+ )?(start|end) time ?: ?(\d{1,9}(?:\.\d+)?)(?: ?seconds)?")
_SIENA_FILE = re.compile(r"filename:(.+)")
_SIENA_FIELD = re.compile(r"(registration|seizure|)(start|end)time:(.*)")
_SIENA_CLOCK = re.compile(r"([01]?\d|2[0-3])[.:]([0-5]\d)[.:]([0-5]\d)")
# The listed end of PN00-3's seizure is an hour late, and half an hour past the end of its file.
_CORRECTED_ENDS = {("pn00-3", "19.29.29"): "18.29.29"}
_LENGTH_SLACK_S = 60
_TUSZ_COLUMNS = ("start_time", "stop_time", "label")
_TUSZ_DURATION = re.compile(r"# *duration *= *(\d+(?:\.\d+)?) *secs?")


@dataclass(slots=True)
class SienaEntry:
    """What a list says of one file. Times are seconds since midnight."""

    registration_s: dict[str, int] = field(default_factory=dict)
    starts_s: list[int] = field(default_factory=list)
    ends_s: list[int] = field(default_factory=list)


def read_chbmit_summary(path: Path) -> dict[str, tuple[Event, ...]]:
    """Return the seizures of each file that a summary lists, by the file's name in lower case."""
    entries: dict[str, list[tuple[int, str]]] = {}
    lines: list[tuple[int, str]] = []
    for number, raw in enumerate(read_text(path).split("\n"), start=1):
        line = " ".join(raw.casefold().split())
        if named := _CHBMIT_FILE.fullmatch(line):
            lines = entries[named[1]] = [(number, line)]
        elif line.startswith(("seizure", "number of seizures")):
            lines.append((number, line))
    if not entries:
        raise LabelError(f"{path} lists no files. Download it again.")
    return {name: _chbmit_seizures(path, lines) for name, lines in entries.items()}


def _chbmit_seizures(path: Path, lines: list[tuple[int, str]]) -> tuple[Event, ...]:
    n_claimed = None
    times_s: dict[str, list[float]] = {"start": [], "end": []}
    for number, line in lines[1:]:
        if count := _CHBMIT_COUNT.fullmatch(line):
            n_claimed = int(count[1])
        elif time := _CHBMIT_TIME.fullmatch(line):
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


def siena_key(name: str) -> str:
    """Return a file's name without the lists' slips: `PNO6-1.edf`, `PN11-.edf` and `PN01.edf`."""
    key = re.sub(r"^pno", "pn0", name.casefold().removesuffix(".edf"))
    return re.sub(r"^(pn\d+)-?$", r"\1-1", key)


def read_siena_list(path: Path) -> dict[str, SienaEntry]:
    """Return a list's entries by `siena_key`. Where a line offers two times, the first counts."""
    entries: dict[str, SienaEntry] = {}
    key = None
    for number, raw in enumerate(read_text(path).split("\n"), start=1):
        # Spaces fall anywhere, even inside an hour.
        line = "".join(raw.casefold().split())
        if named := _SIENA_FILE.fullmatch(line):
            key = siena_key(named[1])
            entries.setdefault(key, SienaEntry())
        elif timed := _SIENA_FIELD.fullmatch(line):
            of, edge, value = timed.groups()
            if of == "registration" and not value:
                continue
            if key is None or not (clock := _SIENA_CLOCK.match(_CORRECTED_ENDS.get((key, value), value))):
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


def siena_seizures(entry: SienaEntry, recording: Recording) -> list[Event]:
    """Return an entry's seizures in seconds from the start of its recording."""
    origin_s = _origin_s(entry, recording)
    return [
        Event(onset_s=float((start_s - origin_s) % DAY_S), duration_s=float((end_s - start_s) % DAY_S))
        for start_s, end_s in zip(entry.starts_s, entry.ends_s, strict=True)
    ]


def _origin_s(entry: SienaEntry, recording: Recording) -> float:
    """Return the list's start, unless it has none or only the header's agrees with the file's length."""
    listed_s, end_s = entry.registration_s.get("start"), entry.registration_s.get("end")
    name, header_start, duration_s = recording.name, recording.start_time, recording.duration_s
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
    message = f"its list's start time contradicts the file's length. Using the header's, {header_start}."
    warnings.warn(f"{name}: {message}", IctalWarning, stacklevel=2)
    return header_s


def read_tusz_csv(path: Path, vocabulary: Vocabulary) -> MarkList:
    """Read TUSZ's `.csv_bi`: comments, a header, and a row for each stretch of seizure or background."""
    rows = read_table(path, header_word="start_time").rows
    lengths = (_TUSZ_DURATION.match(row.texts[0]) for row in rows)
    duration_s = next((float(length[1]) for length in lengths if length), None)
    for at, header in enumerate(rows):
        titles = [title.casefold() for title in header.texts]
        if set(_TUSZ_COLUMNS) <= set(titles):
            below = [row for row in rows[at + 1 :] if _has_data(row)]
            if split := next((row for row in below if any(row.cells[len(titles) :])), None):
                raise LabelError(
                    f"{path}, {split.place}: it has more cells than the header. Write decimal points."
                )
            spans = [
                Row(row.number, tuple(row.cell(titles.index(name)) for name in _TUSZ_COLUMNS))
                for row in below
            ]
            roles = dict(zip(_TUSZ_COLUMNS, ("start", "end", "type"), strict=True))
            columns = tuple((title, roles.get(title.casefold(), "other")) for title in header.texts)
            marks = _read_spans(path, spans, vocabulary)
            return MarkList(path.name, marks, has_notes=False, columns=columns, duration_s=duration_s)
    raise LabelError(f"{path} has no header with {', '.join(_TUSZ_COLUMNS)}. Download it again.")


def read_tusz_tse(path: Path, vocabulary: Vocabulary) -> MarkList:
    """Read TUSZ's `.tse`: a version, then a start, a stop, a type and a probability on each line."""
    rows = [
        Row(number, tuple(line.split())) for number, line in enumerate(read_text(path).split("\n"), start=1)
    ]
    spans = [row for row in rows if _has_data(row)]
    if not spans:
        raise LabelError(f"{path} has no rows, not even one of background. Download it again.")
    marks = _read_spans(path, spans, vocabulary)
    # The rows cover the whole recording, unless somebody has deleted the background.
    is_whole = marks[0].onset_s == 0 and marks[-1].term.meaning == "background"
    duration_s = marks[-1].onset_s + marks[-1].duration_s if is_whole else None
    return MarkList(path.name, marks, has_notes=False, duration_s=duration_s)


def read_seizeit(path: Path, vocabulary: Vocabulary) -> MarkList:
    """Read SeizeIT1's `_a1.tsv`: comments, then each seizure's start, stop and type. A stop may be `None`."""
    rows = read_table(path, header_word=r"^\W?\d").rows
    if not rows:
        raise LabelError(f"{path} is empty. Download it again.")
    spans = [row for row in rows if _has_data(row)]
    return MarkList(path.name, _read_spans(path, spans, vocabulary, untyped="seizure"), has_notes=False)


READERS: dict[str, Callable[[Path, Vocabulary], MarkList]] = {
    ".csv_bi": read_tusz_csv,
    ".tse": read_tusz_tse,
    ".tse_bi": read_tusz_tse,
    "_a1.tsv": read_seizeit,
}
"""The reader of each file that lies beside a recording, by what follows the recording's stem in its name."""


def _has_data(row: Row) -> bool:
    """Tell a row of times from a comment or a title. A spreadsheet's #REF! is no comment."""
    is_comment = row.cells and re.match(r"#(?![A-Z/0]+[!?]|N/A)", row.texts[0])
    return not is_comment and any(text[:1].isdecimal() for text in row.texts)


def _read_spans(path: Path, rows: Sequence[Row], vocabulary: Vocabulary, untyped: str = BLANK) -> list[Mark]:
    """Read rows of a start and a stop in seconds, and a type."""
    shown = certain_marks(text for row in rows for text in row.texts[:2])
    marks = []
    for row in rows:
        start, stop, text = (*row.texts, "", "")[:3]
        start_s, stop_s = (read_vouched_number(number, shown) for number in (start, stop))
        if text and stop.casefold() in ("", "none", "nan", "n/a"):
            stop_s = start_s
        if start_s is None or stop_s is None or not 0 <= start_s <= stop_s:
            raise LabelError(
                f"{path}, {row.place}: {start[:30]!r} and {stop[:30]!r} must be a start and a later stop in "
                "seconds, such as 1234.5."
            )
        text = text or untyped
        marks.append(Mark(start_s, stop_s - start_s, text, vocabulary.read(text), f"{path}, {row.place}"))
    return marks
