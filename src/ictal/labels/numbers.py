"""Numbers as spreadsheets write them, with a decimal point or comma, and thousands set apart or not."""

import re
from contextlib import suppress
from functools import lru_cache

_NUMBER = {
    mark: re.compile(rf"\+?(?:[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+|\d*)(?:[{mark}]\d*)?(?:e[-+]?\d+)?")
    for mark, group in (".,", ",.")
}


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
