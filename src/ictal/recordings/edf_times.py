"""What the annotation signals of an EDF+ file hold: the time of each data record, and notes."""

import re
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from ictal.errors import RecordingError
from ictal.recordings.edf_header import Header, decode_text
from ictal.recordings.recording import Annotation

MAX_GAPS = 50_000

# Recorders round their time stamps to the millisecond, and some take them from a clock that jitters.
_SHORTEST_GAP_S = 0.002
_LONGEST_JITTER_S = 0.05

_SECONDS = rb"\d{1,15}(?:[.,]\d{0,40})?(?:[eE]-\d{1,3})?"
_RECORD_TIME = re.compile(rb"([+-]%b)[\x14\x15]" % _SECONDS)
# Nihon Kohden omits the zero byte between a record's time and its first note.
_TIMED_TEXTS = re.compile(
    rb"(?:^|\0)(?:[+-]%b\x14\x14)?([+-]%b)(?:\x15(%b)?)?\x14([^\0]*)" % (_SECONDS, _SECONDS, _SECONDS)
)
_ONLY_A_TIME = re.compile(rb"(?:[+-][\d.]+\x14\x14)?\0*")


class Run(NamedTuple):
    """Data records that follow each other without a gap."""

    start_s: float
    first_record: int
    n_records: int


def record_time(file: BinaryIO, header: Header, record: int) -> float | None:
    """Return a record's start in seconds after the header's start time, or None if it carries none."""
    if not header.annotation_signals:
        return None
    signal = header.annotation_signals[0]
    file.seek(header.record_position(record) + signal.first_byte)
    stamp = _RECORD_TIME.match(file.read(min(64, signal.n_samples * header.sample_bytes)))
    return _seconds(stamp[1]) if stamp else None


def find_runs(file: BinaryIO, header: Header, n_records: int, name: str) -> list[Run]:
    """Return the stretches of a file that were recorded, timed from its first sample."""
    runs = [Run(0.0, 0, n_records)]
    if not header.discontinuous:
        return runs
    for record, start_s in _find_jumps(file, header, n_records, name):
        last = runs[-1]
        n_before = record - last.first_record
        if start_s > last.start_s + n_before * float(header.record_s) + _SHORTEST_GAP_S:
            runs[-1:] = last._replace(n_records=n_before), Run(start_s, record, n_records - record)
        if len(runs) > MAX_GAPS + 1:
            raise RecordingError(f"{name} has over {MAX_GAPS:,} gaps, which is the limit. Split it.")
    return runs


def _find_jumps(file: BinaryIO, header: Header, n_records: int, name: str) -> Iterator[tuple[int, float]]:
    """Yield each record that starts later than the one before it ends, and its time.

    Records are in order, so a stretch that lasts as long as its records has no gap. Halving the others
    reads a few time stamps for each gap, however long the file.
    """
    record_s = float(header.record_s)

    def stamped(record: int) -> tuple[int, float]:
        time_s = record_time(file, header, record)
        if time_s is None:
            raise RecordingError(
                f"{name} is discontinuous (EDF+D), but data record {record + 1} does not say when it starts. "
                "Export it again."
            )
        return record, time_s

    first = stamped(0)
    pending = [(first, stamped(n_records - 1))]
    while pending:
        left, right = pending.pop()
        n_between = right[0] - left[0]
        excess_s = right[1] - left[1] - n_between * record_s
        if abs(excess_s) <= _SHORTEST_GAP_S:
            continue
        if n_between > 1:
            middle = stamped(left[0] + n_between // 2)
            pending += (middle, right), (left, middle)
        elif excess_s > 0:
            yield right[0], right[1] - first[1]
        elif -excess_s > min(_LONGEST_JITTER_S, record_s / 2):
            raise RecordingError(
                f"{name} goes back in time: data record {right[0] + 1} starts {-excess_s:g} s before the "
                "previous one ends. Export it again."
            )


def read_annotations(file: BinaryIO, header: Header, n_records: int) -> list[Annotation]:
    """Return every note in order of onset, timed from the first sample."""
    origin_s = record_time(file, header, 0) or 0.0
    found: list[Annotation] = []
    for signal in header.annotation_signals:
        first, stop = header.record_position(0) + signal.first_byte, header.record_position(n_records)
        n_bytes = signal.n_samples * header.sample_bytes
        for position in range(first, stop, header.record_bytes):
            file.seek(position)
            raw = file.read(n_bytes)
            if not _ONLY_A_TIME.fullmatch(raw):
                found += parse_annotations(raw, origin_s)
    return sorted(found, key=lambda annotation: annotation.onset_s)


def parse_annotations(raw: bytes, origin_s: float) -> Iterator[Annotation]:
    """Yield the notes in one record of an annotation signal."""
    for onset, duration, texts in _TIMED_TEXTS.findall(raw):
        for text in filter(None, texts.split(b"\x14")):
            onset_s = round(_seconds(onset) - origin_s, 9)
            yield Annotation(onset_s, _seconds(duration) if duration else None, decode_text(text))


def _seconds(text: bytes) -> float:
    return float(text.replace(b",", b"."))
