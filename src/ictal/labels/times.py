"""Numbers, spans such as 1:30, times of day and dates, as people type them.

A cell may have several meanings. All are kept here, so that its recording can decide between them.
"""

import math
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import lru_cache

from ictal.events.clock import seconds_of_day
from ictal.labels.tables import Cell, cell_text

UNITS_S = {
    **dict.fromkeys(("ms", "msec", "msecs", "millisecond", "milliseconds"), 0.001),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds", "sek", "seg"), 1.0),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60.0),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600.0),
}

_MAX_LENGTH = 60
_MAX_S = 1e10
_HAS_ZONE = "has a time zone, and recordings have none. Give the recorder's time"
_NUMBER = {
    mark: re.compile(rf"\+?(?:[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+|\d*)(?:[{mark}]\d*)?(?:e[-+]?\d+)?")
    for mark, group in (".,", ",.")
}
# Most numbers are like this, and can be read in one way only.
_SIMPLE_NUMBER = re.compile(r"[0-9]{1,9}(\.([0-9]{1,2}|[0-9]{4,}))?")
_QUANTITY = re.compile(r"([\d.,' ’]+?) ?([a-z]+)\.? ?")
_COLONS = re.compile(r"(\d{1,5}):([0-5]?\d)(?::([0-5]?\d))?(?:[.,](\d+))?(?: ?(?:h|hrs|uhr))?")
_DOTTED_CLOCK = re.compile(r"(?<![\d.])(\d{1,2})\.(\d\d)\.(\d\d)(?=( ?[ap]\.?m\.?)?$)")
# A workbook shows a time of 24 hours or more as a date just after this one.
_WORKBOOK_EPOCH = datetime(1899, 12, 31)


class BadCellError(ValueError):
    """Says what is wrong with a row's cell, and what to do."""


@dataclass(frozen=True, slots=True)
class Notation:
    """What a column's header says of its values. None stands for what it leaves open."""

    unit_s: float | None = 1.0
    two_parts: str | None = None  # "mm:ss" or "hh:mm"
    times: str | None = None  # "elapsed" or "clock"


@dataclass(frozen=True, slots=True)
class Stamp:
    """A cell's readings: as a span of time, as a time of day, or both. `dates` are the days it may name."""

    text: str
    elapsed_s: float | None = None
    clock_s: float | None = None
    dates: tuple[date, ...] = ()


def read_number(digits: str, preferred_mark: str) -> float | None:
    """Return the number in unsigned, lower-case text. `preferred_mark` decides one such as 1.234."""
    readings = (_with_mark(digits, mark) for mark in (preferred_mark, ".", ","))
    return next((number for number in readings if number is not None), None)


def possible_marks(digits: str) -> set[str]:
    """Return the decimal marks under which text is a number: both for 1.234, and none for 12."""
    if "." not in digits and "," not in digits:
        return set()
    return {mark for mark in ".," if _with_mark(digits, mark) is not None}


# A cell is tried several times, and a column often repeats its values.
@lru_cache(maxsize=1024)
def _with_mark(digits: str, mark: str) -> float | None:
    if _NUMBER[mark].fullmatch(digits):
        with suppress(ValueError):
            return float(re.sub(rf"[^\de+\-{mark}]", "", digits).replace(mark, "."))
    return None


def decimal_marks(cell: Cell) -> set[str]:
    """Return the decimal marks under which a cell holds a number: both for 1.234, and none for 12."""
    if not isinstance(cell, str):
        return set()
    if _SIMPLE_NUMBER.fullmatch(cell):
        return {"."} if "." in cell else set()
    return possible_marks(_plain(cell).lstrip("-").rstrip("smihnecodur. "))


def certain_marks(cells: Iterable[Cell]) -> set[str]:
    """Return the decimal marks that numbers such as 12,5 leave in no doubt."""
    return {mark for marks in map(decimal_marks, cells) if len(marks) == 1 for mark in marks}


def read_vouched_number(text: str, shown: set[str]) -> float | None:
    """Read a signed number. One such as 1.234 counts only if its mark is the only one `shown` by others."""
    if _SIMPLE_NUMBER.fullmatch(text):
        return float(text)
    digits = _plain(text).removeprefix("-")
    if len(possible_marks(digits)) == 2 and shown != set(digits) & set(".,"):
        return None
    number = read_number(digits, "," if shown == {","} else ".")
    return None if number is None or number >= _MAX_S else -number if text.startswith("-") else number


def read_stamp(cell: Cell, notation: Notation, *, decimal_mark: str, year: int) -> Stamp:
    """Read a time cell. `decimal_mark` decides a number such as 1.234, and `year` a date without one."""
    text = cell_text(cell)[:_MAX_LENGTH]
    if isinstance(cell, str):
        return _read_text(cell, notation, decimal_mark, year)
    if isinstance(cell, float):
        return _scaled(text, cell, notation.unit_s)
    if isinstance(cell, date):
        moment = cell if isinstance(cell, datetime) else datetime.combine(cell, time())
        if moment.tzinfo:
            raise BadCellError(f"{text!r} {_HAS_ZONE}")
        if not 0 <= (moment - _WORKBOOK_EPOCH).days < 32:
            return Stamp(text, clock_s=seconds_of_day(moment), dates=(moment.date(),))
        cell = moment - _WORKBOOK_EPOCH
    seconds = cell.total_seconds() if isinstance(cell, timedelta) else seconds_of_day(cell)
    if seconds < 0:
        raise BadCellError(f"{text!r} is negative")
    if notation.two_parts == "mm:ss" and seconds >= 3600 and seconds % 60 == 0:
        raise BadCellError(f"{text!r} is stored as hours and minutes. Type minutes and seconds as 0:01:30")
    return Stamp(text, seconds, seconds)


def serial_date(number: float) -> datetime | None:
    """Return the moment that a spreadsheet stores as this number, if it lies between 1954 and 2119."""
    # Spreadsheets count a 29 February 1900 that never was.
    return _WORKBOOK_EPOCH + timedelta(days=number - 1) if 20_000 <= number < 80_000 else None


def read_dates(cell: Cell, *, year: int) -> tuple[date, ...]:
    """Return the days that a date cell may name: two for 03/04/2024."""
    if isinstance(cell, date):
        return (cell.date() if isinstance(cell, datetime) else cell,)
    plain = _plain(cell_text(cell))
    if moment := serial_date(read_number(plain, ".") or 0):
        return (moment.date(),)
    if dates := _calendar(plain, year)[0]:
        return dates
    raise BadCellError(f"{cell_text(cell)[:_MAX_LENGTH]!r} is not a date. Write it as 2024-03-31")


def _plain(text: str) -> str:
    return "" if text[_MAX_LENGTH:] else " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _read_text(text: str, notation: Notation, decimal_mark: str, year: int) -> Stamp:
    plain = _DOTTED_CLOCK.sub(r"\1:\2:\3", _plain(text))
    if (number := read_number(plain, decimal_mark)) is not None:
        return _scaled(text, number, notation.unit_s)
    if parts := _COLONS.fullmatch(plain):
        return _from_colons(text, parts, notation)
    if (seconds := _sum_of_quantities(plain, decimal_mark)) is not None:
        # In France 22h10m30s is a time of day.
        return Stamp(text, seconds, seconds if re.match(r"\d+ ?h ?\d", plain) else None)
    if re.match(r"[-−]\d", plain):
        raise BadCellError(f"{text!r} is negative")
    if re.search(r"\d:\d", plain):
        dates, clock_s = _calendar(re.sub(r"([ap])\. ?m\.?", r"\1m", plain).replace("_", " "), year)
        if clock_s is not None:
            return Stamp(text, clock_s=clock_s, dates=dates)
    raise BadCellError(
        f"{text[:_MAX_LENGTH]!r} is not a time. Write seconds, 22:10:30 or 2024-03-31 22:10:30"
    )


def _scaled(text: str, number: float, unit_s: float | None) -> Stamp:
    if unit_s is None:
        raise BadCellError(f"{text!r} is a number of unknown unit. Give one in the header, such as (s)")
    if not 0 <= number * unit_s < _MAX_S:
        raise BadCellError(f"{text!r} is {'negative' if number < 0 else 'too large to be a time'}")
    return Stamp(text, elapsed_s=number * unit_s)


def _from_colons(text: str, parts: re.Match[str], notation: Notation) -> Stamp:
    first, second, fraction = int(parts[1]), int(parts[2]), float(f"0.{parts[4] or 0}")
    if parts[3]:
        seconds = 3600 * first + 60 * second + int(parts[3]) + fraction
        return Stamp(text, seconds, seconds)
    short_s = 60 * first + second + fraction
    if parts[4] or notation.two_parts == "mm:ss":
        return Stamp(text, elapsed_s=short_s)
    return Stamp(text, 60 * short_s if notation.two_parts == "hh:mm" else short_s, 60 * short_s)


def _sum_of_quantities(plain: str, decimal_mark: str) -> float | None:
    """Return the seconds in text such as "45 s" or "1 min 30 s"."""
    if not plain or _QUANTITY.sub("", plain):
        return None
    total_s = 0.0
    for digits, unit in _QUANTITY.findall(plain):
        number = read_number(digits.strip(), decimal_mark)
        total_s += math.inf if number is None or unit not in UNITS_S else number * UNITS_S[unit]
    return total_s if total_s < _MAX_S else None


@lru_cache(maxsize=1024)
def _calendar(plain: str, year: int) -> tuple[tuple[date, ...], float | None]:
    """Return the days that text may name, which are none for a bare time, and its time of day."""
    from dateutil import parser

    # dateutil would swap the month and day of 2024-03-04 if told that days come first.
    year_leads = re.search(r"(?<![\d:.])\d{4}([-/.]\d|\d{4})", plain)
    orders = [(False, True)] if year_leads else [(False, False), (True, False), (False, True)]
    dates: set[date] = set()
    clock_s = None
    for dayfirst, yearfirst in orders:
        try:
            # Whatever the text leaves out comes from the default, so two defaults show what it gives.
            moment, twin = (
                parser.parse(
                    plain.upper(), default=default, dayfirst=dayfirst, yearfirst=yearfirst, tzinfos=_zone
                )
                for default in (datetime(year, 1, 1), datetime(year, 3, 3))
            )
        except ValueError, ArithmeticError:
            continue
        if moment.tzinfo:
            raise BadCellError(f"{plain!r} {_HAS_ZONE}")
        clock_s = seconds_of_day(moment)
        if moment == twin:
            dates.add(moment.date())
        elif (moment.month, moment.day, twin.month, twin.day) != (1, 1, 3, 3):
            return (), None
    return tuple(sorted(dates)), clock_s


def _zone(name: str | None, offset_s: int | None) -> tzinfo | None:
    return None if name is None and offset_s is None else UTC
