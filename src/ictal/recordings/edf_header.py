"""The header of an EDF or BDF file (Kemp et al. 1992; Kemp and Olivan 2003).

edfio can't give a header without loading a BDF whole, and hides the fields that it fails to parse, so the
header is parsed here. The patient field is never read.
"""

import re
from contextlib import suppress
from datetime import date, time
from fractions import Fraction
from functools import lru_cache
from typing import BinaryIO, NamedTuple

from ictal.errors import RecordingError
from ictal.recordings.recording import MAX_CHANNELS, Channel

MAX_RECORD_BYTES = 1 << 30
MAX_ANNOTATION_BYTES = 1 << 24

BLOCK_BYTES = 256
SIGNAL_FIELD_BYTES = {
    "label": 16,
    "transducer": 80,
    "unit": 8,
    "physical_min": 8,
    "physical_max": 8,
    "digital_min": 8,
    "digital_max": 8,
    "prefiltering": 80,
    "n_samples": 8,
    "reserved": 32,
}
# The bytes of a row of that table that hold the label, the unit, the four ends of the ranges, and the count.
_USED_COLUMNS = ((0, 16), (96, 104), (104, 136), (216, 224))
MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
ANONYMOUS_DATE = date(1985, 1, 1)

# Two digits of exponent keep every product of such numbers finite.
_NUMBER = re.compile(rb"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?0?\d\d?)?")
_THREE_NUMBERS = re.compile(rb"(\d\d?)\D+(\d\d?)\D+(\d\d?)")
# Years such as 0001 and 9999 are placeholders, and arithmetic on them overflows.
_FULL_DATE = re.compile(rb"STARTDATE (\d\d?)-([A-Z]{3})-([12]\d{3})")


class IncompleteFileError(RecordingError):
    """The file ends before its first data record does, as one that is being written may."""


class Signal(NamedTuple):
    """Where one signal lies in a data record, and its `number` in the header's table, from 0."""

    label: str
    unit: str
    number: int
    first_byte: int
    n_samples: int


class Layout(NamedTuple):
    """What a data record holds. The files of a study share a few layouts, so each is parsed and kept once."""

    channels: tuple[Channel, ...]
    signals: tuple[Signal, ...]
    annotation_signals: tuple[Signal, ...]
    record_bytes: int
    record_s: Fraction


def decode_text(raw: bytes) -> str:
    """Decode a field or a note. The standard says ASCII and UTF-8, and recorders also write Latin-1."""
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode("latin-1")


def begins_as_edf(first_bytes: bytes) -> bool:
    """Tell whether a file's first 8 bytes, or as many as it has, are those of EDF or BDF."""
    return _trim(first_bytes) == b"0" or b"\xffBIOSEMI".startswith(first_bytes.upper())


class Header:
    """What is needed to find, scale and time the samples of `file`, which messages call `name`."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        fixed, table = _read_header(file, name)
        self.n_bytes = len(fixed) + len(table)
        self.sample_bytes = 3 if fixed.startswith(b"\xff") else 2
        n_signals = len(table) // BLOCK_BYTES
        labels, units, ranges, counts = (
            table[first * n_signals : stop * n_signals] for first, stop in _USED_COLUMNS
        )
        try:
            layout = _parse_layout(labels, units, counts, fixed[244:252], self.sample_bytes)
        except RecordingError as error:
            raise RecordingError(f"{name} {error}") from None
        self.channels, self.signals, self.annotation_signals, self.record_bytes, self.record_s = layout
        self._ranges = ranges
        self.n_records_claimed = _whole_number(fixed[236:244])
        self.discontinuous = fixed[192:197].upper() in (b"EDF+D", b"BDF+D")
        self.start_date = _parse_date(fixed[168:176], fixed[88:168])
        self.start_time = _parse_time(fixed[176:184])

    def scales(self) -> tuple[tuple[float, float | None], ...]:
        """Return (shift, gain) by each signal's number. Its value in its unit is `(stored + shift) * gain`.

        The gain is None if the header's ranges define no scale.
        """
        return _parse_scales(self._ranges)

    def record_position(self, record: int) -> int:
        """Return the byte at which a data record starts."""
        return self.n_bytes + record * self.record_bytes


def _read_header(file: BinaryIO, name: str) -> tuple[bytes, bytes]:
    """Return the header's fixed part and its table of signals."""
    fixed = file.read(BLOCK_BYTES)
    if not fixed:
        raise IncompleteFileError(f"{name} is empty. Copy or export it again.")
    if not begins_as_edf(fixed[:8]):
        raise RecordingError(f"{name} is not an EDF or BDF file: it does not begin as one. Export it as EDF.")
    if len(fixed) == BLOCK_BYTES:
        n_signals = _whole_number(fixed[252:256])
        if n_signals is None or n_signals < 1:
            raise RecordingError(f"{name} {_damaged('the number of signals', fixed[252:256])}")
        if n_signals > MAX_CHANNELS:
            raise RecordingError(f"{name} has {n_signals} channels; ictal reads 1 to {MAX_CHANNELS}.")
        n_bytes = BLOCK_BYTES * (1 + n_signals)
        if _whole_number(fixed[184:192]) != n_bytes:
            meaning = f"its size, which for {n_signals} signals is {n_bytes},"
            raise RecordingError(f"{name} {_damaged(meaning, fixed[184:192])}")
        table = file.read(n_bytes - BLOCK_BYTES)
        if len(table) == n_bytes - BLOCK_BYTES:
            return fixed, table
    raise IncompleteFileError(f"{name} ends inside its header. Copy or export it again.")


@lru_cache(maxsize=64)
def _parse_layout(labels: bytes, units: bytes, counts: bytes, duration: bytes, sample_bytes: int) -> Layout:
    """Parse the columns of the table of signals. An error's message is to follow the file's name."""
    signals: list[Signal] = []
    notes: list[Signal] = []
    n_bytes = 0
    rows = zip(_fields(labels, 16), _fields(units, 8), _fields(counts, 8), strict=True)
    for number, (label, unit, count) in enumerate(rows):
        n_samples = _whole_number(count)
        if n_samples is None or n_samples < 0:
            raise RecordingError(_damaged(f"the samples per record of signal {number + 1}", count))
        signal = Signal(_text(label), _text(unit), number, n_bytes, n_samples)
        if signal.label.upper() in ("EDF ANNOTATIONS", "BDF ANNOTATIONS"):
            notes.append(signal)
        elif n_samples:
            signals.append(signal)
        n_bytes += n_samples * sample_bytes
    if (
        n_bytes > MAX_RECORD_BYTES
        or sample_bytes * sum(one.n_samples for one in notes) > MAX_ANNOTATION_BYTES
    ):
        raise RecordingError(
            f"claims data records of {n_bytes:,} bytes; the limit is {MAX_RECORD_BYTES >> 20} MiB, of which "
            f"{MAX_ANNOTATION_BYTES >> 20} for annotations. Export it with shorter records."
        )
    seconds = _number(duration)
    if seconds is None or (signals and seconds <= 0):
        raise RecordingError(_damaged("the duration of a data record", duration))
    record_s = Fraction(repr(seconds))
    channels = [
        Channel(one.label, one.n_samples * record_s.denominator / record_s.numerator, one.unit)
        for one in signals
    ]
    return Layout(tuple(channels), tuple(signals), tuple(notes), n_bytes, record_s)


def _fields(column: bytes, width: int) -> list[bytes]:
    return [column[first : first + width] for first in range(0, len(column), width)]


@lru_cache(maxsize=64)
def _parse_scales(ranges: bytes) -> tuple[tuple[float, float | None], ...]:
    columns = (_fields(column, 8) for column in _fields(ranges, len(ranges) // 4))
    return tuple(map(_parse_scale, *columns, strict=True))


@lru_cache(maxsize=1024)
def _parse_scale(*fields: bytes) -> tuple[float, float | None]:
    low, high, stored_low, stored_high = map(_number, fields)
    if low is None or high is None or stored_low is None or stored_high is None:
        return 0.0, None
    if low == high or stored_low == stored_high:
        return 0.0, None
    gain = (high - low) / (stored_high - stored_low)
    shift = low / gain - stored_low
    # Beyond these, microvolts would not fit in single precision.
    return (shift, gain) if 1e-20 < abs(gain) < 1e12 and abs(shift) < 1e12 else (0.0, None)


@lru_cache(maxsize=1024)
def _parse_date(short_field: bytes, recording_field: bytes) -> date | None:
    if full := _FULL_DATE.match(recording_field.upper()):
        with suppress(ValueError):
            return date(int(full[3]), MONTHS.index(full[2].decode()) + 1, int(full[1]))
    if short := _THREE_NUMBERS.fullmatch(_trim(short_field)):
        day, month, year = map(int, short.groups())
        with suppress(ValueError):
            found = date(year + (1900 if year >= 85 else 2000), month, day)
            return None if found == ANONYMOUS_DATE else found
    return None


def _parse_time(field: bytes) -> time | None:
    if parts := _THREE_NUMBERS.fullmatch(_trim(field)):
        with suppress(ValueError):
            return time(int(parts[1]), int(parts[2]), int(parts[3]))
    return None


def _trim(field: bytes) -> bytes:
    # Writers in C end a field with a zero byte and leave anything after it.
    return field.partition(b"\0")[0].strip()


def _text(field: bytes) -> str:
    return " ".join(decode_text(_trim(field)).splitlines())


@lru_cache(maxsize=1024)
def _number(field: bytes) -> float | None:
    text = _trim(field).replace(b",", b".")
    return float(text) if _NUMBER.fullmatch(text) else None


def _whole_number(field: bytes) -> int | None:
    number = _number(field)
    return int(number) if number is not None and number.is_integer() else None


def _damaged(meaning: str, field: bytes) -> str:
    return f"has a damaged header: {meaning} is given as {_text(field)!r}. Export it again."
