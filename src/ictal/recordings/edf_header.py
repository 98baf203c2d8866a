"""The header of an EDF or BDF file (Kemp et al. 1992; Kemp and Olivan 2003).

edfio can't give a header without loading a BDF whole, and hides the fields that it fails to parse, so the
header is parsed here. The patient field is never read.
"""

import io
import re
from contextlib import suppress
from datetime import date, time
from fractions import Fraction
from functools import lru_cache
from typing import BinaryIO, NamedTuple

from ictal.errors import RecordingError
from ictal.recordings.recording import MAX_CHANNELS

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
    """Where one signal lies in a data record. Its value in `unit` is `(stored + shift) * gain`.

    `gain` is None if the header's ranges define no scale.
    """

    label: str
    unit: str
    first_byte: int
    n_samples: int
    shift: float
    gain: float | None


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
        signals = _parse_signals(table, self.sample_bytes, name)
        self.annotation_signals = tuple(filter(_holds_annotations, signals))
        self.signals = tuple(
            signal for signal in signals if signal.n_samples and not _holds_annotations(signal)
        )
        self.record_bytes = self.sample_bytes * sum(signal.n_samples for signal in signals)
        note_bytes = self.sample_bytes * sum(signal.n_samples for signal in self.annotation_signals)
        if self.record_bytes > MAX_RECORD_BYTES or note_bytes > MAX_ANNOTATION_BYTES:
            raise RecordingError(
                f"{name} claims data records of {self.record_bytes:,} bytes; the limit is "
                f"{MAX_RECORD_BYTES >> 20} MiB, of which {MAX_ANNOTATION_BYTES >> 20} for annotations. "
                "Export it with shorter records."
            )
        record_s = _number(fixed[244:252])
        if record_s is None or (self.signals and record_s <= 0):
            raise _bad_field(name, "the duration of a data record", fixed[244:252])
        self.record_s = Fraction(repr(record_s))
        self.n_records_claimed = _whole_number(fixed[236:244])
        self.discontinuous = fixed[192:197].upper() in (b"EDF+D", b"BDF+D")
        self.start_date = _parse_date(fixed[168:176], fixed[88:168])
        self.start_time = _parse_time(fixed[176:184])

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
            raise _bad_field(name, "the number of signals", fixed[252:256])
        if n_signals > MAX_CHANNELS:
            raise RecordingError(f"{name} has {n_signals} channels; ictal reads 1 to {MAX_CHANNELS}.")
        n_bytes = BLOCK_BYTES * (1 + n_signals)
        if _whole_number(fixed[184:192]) != n_bytes:
            raise _bad_field(name, f"its size, which for {n_signals} signals is {n_bytes},", fixed[184:192])
        table = file.read(n_bytes - BLOCK_BYTES)
        if len(table) == n_bytes - BLOCK_BYTES:
            return fixed, table
    raise IncompleteFileError(f"{name} ends inside its header. Copy or export it again.")


def _parse_signals(table: bytes, sample_bytes: int, name: str) -> list[Signal]:
    fields, n_signals = io.BytesIO(table), len(table) // BLOCK_BYTES
    labels, _, units, *limits, _, counts, _ = (
        [fields.read(width) for _ in range(n_signals)] for width in SIGNAL_FIELD_BYTES.values()
    )
    signals: list[Signal] = []
    first_byte = 0
    for label, unit, count, *ranges in zip(labels, units, counts, *limits, strict=True):
        n_samples = _whole_number(count)
        if n_samples is None or n_samples < 0:
            raise _bad_field(name, f"the samples per record of signal {len(signals) + 1}", count)
        signals.append(Signal(_text(label), _text(unit), first_byte, n_samples, *_parse_scale(*ranges)))
        first_byte += n_samples * sample_bytes
    return signals


# Most signals of a file, and most files of an archive, share their fields, so each is parsed once.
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


def _holds_annotations(signal: Signal) -> bool:
    return signal.label.upper() in ("EDF ANNOTATIONS", "BDF ANNOTATIONS")


def _trim(field: bytes) -> bytes:
    # Writers in C end a field with a zero byte and leave anything after it.
    return field.partition(b"\0")[0].strip()


def _text(field: bytes) -> str:
    return " ".join(decode_text(_trim(field)).splitlines())


def _number(field: bytes) -> float | None:
    text = _trim(field).replace(b",", b".")
    return float(text) if _NUMBER.fullmatch(text) else None


@lru_cache(maxsize=1024)
def _whole_number(field: bytes) -> int | None:
    number = _number(field)
    return int(number) if number is not None and number.is_integer() else None


def _bad_field(name: str, meaning: str, field: bytes) -> RecordingError:
    found = _text(field)
    return RecordingError(f"{name} has a damaged header: {meaning} is given as {found!r}. Export it again.")
