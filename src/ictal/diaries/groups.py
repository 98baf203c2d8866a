"""The sheet that gives each subject a group, and optionally a day 0 and a code."""

import os
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from ictal.errors import IctalWarning, LabelError, OptionError
from ictal.files import PathLike
from ictal.labels.names import subject_key
from ictal.labels.tables import UNCALCULATED, Cell, Row, cell_text, read_frame, read_table
from ictal.labels.times import BadCellError, Notation, read_stamp

if TYPE_CHECKING:
    import pandas as pd

_SUBJECT = "(subject|subj|patient|participant|person|case|animal|rat|mouse)"
# The titles of each column, the plainest first, as `subject_key` spells them.
_TITLES = {
    "subject": (f"{_SUBJECT}(id|no|nr|number)?", f"{_SUBJECT}?name", "id"),
    "group": (
        "(treatment|study|experimental)?(group|arm)(name)?|gruppe|groupe|grupo",
        "treatment|condition|cohort|genotype",
    ),
    "day 0": ("(dateof)?(day|d)(0|zero)(date)?",),
    "code": (f"({_SUBJECT}|study|blind|blinded|blinding)?code|pseudonym|alias",),
}
_NOTHING = re.compile(r"[-–—]*|n/a|#n/a", re.IGNORECASE)
_NO_YEAR = 4


@dataclass(frozen=True, slots=True, kw_only=True)
class Enrolment:
    """What the sheet says of one subject. What it leaves out is empty."""

    subject: str
    group: str = ""
    day0: date | None = None
    code: str = ""


def read_groups(sheet: PathLike | pd.DataFrame) -> dict[str, Enrolment]:
    """Return each subject's row, by `subject_key`, in the sheet's order. A LabelError names every bad row."""
    if isinstance(sheet, str | os.PathLike):
        if not os.path.lexists(sheet):
            raise OptionError(f"{sheet} does not exist.")
        name, table = os.fspath(sheet), read_table(Path(sheet))
    elif hasattr(sheet, "itertuples"):
        name, table = "The DataFrame", read_frame(sheet)
    else:
        raise OptionError(f"groups must be a path or a pandas DataFrame, got {type(sheet).__name__}.")
    rows = list(_below_headers(name, table.rows))
    if not rows:
        raise LabelError(
            f"{name} needs a column named subject, and one named group, day 0 or code, with rows below them."
        )
    day_first = _find_day_order(cells.get("day 0", "") for _, cells in rows)
    enrolled: dict[str, Enrolment] = {}
    groups: dict[str, str] = {}
    coded: dict[str, str] = {}
    has_codes, problems = any("code" in cells for _, cells in rows), []
    for row, cells in rows:
        subject, group, code = (
            " ".join(cell_text(cells.get(role, "")).split()) for role in ("subject", "group", "code")
        )
        try:
            if UNCALCULATED in cells.values():
                raise BadCellError("a formula has no value. Open the sheet, and save it again")
            if not subject:
                raise BadCellError("the subject is missing")
            if has_codes and not code:
                raise BadCellError(f"{subject} has no code, so their name would be published. Give them one")
            key, day0 = subject_key(subject), _read_day(cells.get("day 0", ""), day_first=day_first)
            group = groups.setdefault(subject_key(group), group)
            earlier = enrolled.setdefault(key, Enrolment(subject=subject, group=group, day0=day0, code=code))
            if (earlier.group, earlier.day0, earlier.code) != (group, day0, code):
                raise BadCellError(f"{subject} has another row, which differs. Keep one")
            if code and coded.setdefault(code.casefold(), key) != key:
                raise BadCellError(f"the code {code} is also another subject's")
        except BadCellError as error:
            problems.append(f"{name}, {row.place}: {error}.")
    if problems:
        raise LabelError("\n".join(problems))
    return enrolled


def _below_headers(name: str, rows: Sequence[Row]) -> Iterator[tuple[Row, dict[str, Cell]]]:
    """Yield each row under a header with its cells by column, from every worksheet that has a header."""
    for _, worksheet in groupby(rows, key=lambda row: row.worksheet):
        columns: dict[str, int] = {}
        for row in worksheet:
            found = _find_columns(name, row)
            if "subject" in found and len(found) > 1:
                columns = found
                if unread := [
                    title for at, title in enumerate(row.texts) if title and at not in found.values()
                ]:
                    message = (
                        f"{name}: only subject, group, day 0 and code are read, not {', '.join(unread[:9])}."
                    )
                    warnings.warn(message, IctalWarning, stacklevel=2)
                continue
            cells = {role: row.cell(at) for role, at in columns.items()}
            if cells := {
                role: cell for role, cell in cells.items() if not _NOTHING.fullmatch(cell_text(cell))
            }:
                yield row, cells


def _find_columns(name: str, row: Row) -> dict[str, int]:
    titles = [subject_key(re.sub(r"[(\[].*|[#*]", "", title[:80])) for title in row.texts]
    candidates = {}
    for role, patterns in _TITLES.items():
        matching = ([at for at, title in enumerate(titles) if re.fullmatch(one, title)] for one in patterns)
        if best := next(filter(None, matching), None):
            candidates[role] = best
    for role, places in candidates.items() if "subject" in candidates and len(candidates) > 1 else ():
        if len(places) > 1:
            twins = " and ".join(repr(row.texts[at]) for at in places)
            raise LabelError(
                f"{name}, {row.place}: {twins} could each be the {role}. Name only one of them {role}."
            )
    return {role: places[0] for role, places in candidates.items()}


def _possible_days(cell: Cell) -> tuple[date, ...]:
    # The reader of times wants a time of day after a date.
    typed = f"{cell} 00:00:00" if isinstance(cell, str) and ":" not in cell else cell
    try:
        days = read_stamp(typed, Notation(), decimal_mark=".", year=_NO_YEAR).dates
    except BadCellError:
        return ()
    return tuple(day for day in days if day.year != _NO_YEAR)


def _orders(cell: Cell, day: date) -> set[bool]:
    """Return True if text such as 4/3/2024 reads as `day` with the day first, and False if with the month."""
    numbers = re.match(r"(\d\d?)\W+(\d\d?)\W+\d", cell) if isinstance(cell, str) else None
    leading = numbers and (int(numbers[1]), int(numbers[2]))
    return {
        is_first
        for is_first, pair in ((True, (day.day, day.month)), (False, (day.month, day.day)))
        if pair == leading
    }


def _find_day_order(cells: Iterable[Cell]) -> bool | None:
    """Tell whether days come before months, if a date such as 25/3/2024 shows it and none says otherwise."""
    shown = set()
    for cell in cells:
        orders = {order for day in _possible_days(cell) for order in _orders(cell, day)}
        shown |= orders if len(orders) == 1 else set()
    return shown.pop() if len(shown) == 1 else None


def _read_day(cell: Cell, *, day_first: bool | None) -> date | None:
    if cell == "":
        return None
    days = _possible_days(cell)
    fitting = days if len(days) == 1 else [day for day in days if day_first in _orders(cell, day)]
    if len(fitting) != 1:
        fault = f"could be {' or '.join(map(str, days))}" if days else "is not a date"
        raise BadCellError(f"the day 0 {cell_text(cell)[:40]!r} {fault}. Write it as 2024-03-31")
    return fitting[0]
