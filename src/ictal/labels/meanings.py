"""What each row of a sheet is, going by its type, its yes-or-no columns and its notes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

from ictal.labels.columns import Header
from ictal.labels.tables import Row, cell_text
from ictal.labels.vocabulary import (
    BLANK,
    SEIZURE_WORDS,
    Meaning,
    Term,
    Vocabulary,
    casts_doubt,
    says_unreviewed,
    split_edge,
    words,
)

_EMPTY = {"", "-", "–", "—", "n/a", "na", "nan", "null"}
# A column with more distinct values than this holds free text or measurements.
_MAX_CATEGORIES = 200
_SLEEP = {"sleep", "rem", "nrem", "wake", "awake", "w"}
_SEIZURE = Term("seizure")


@dataclass(frozen=True, slots=True)
class RowMeaning:
    """What a row is. `value` is the cell that decided it, and `label` its types and grades as typed."""

    meaning: Meaning | Literal["unreviewed"]
    value: str = ""
    label: str = ""
    term: Term = _SEIZURE


NO_SEIZURE = RowMeaning("background")
"""A row that has a file and nothing else."""


@dataclass(frozen=True, slots=True)
class _Column:
    """A column that says what rows are.

    Its cells are `read_as` in `Vocabulary.read_cell`. Where it `marks_seizures`, an empty cell is not one.
    """

    index: int
    role: str
    read_as: str = "verdict"
    marks_seizures: bool = False
    is_filled: bool = False


class RowReader:
    """Reads the rows below one header. It learns what each column is like from the `timed` ones.

    Attributes
    ----------
    roles : dict
        The role of each column that is read here, by position.
    is_log : bool
        Whether onsets and ends have rows of their own, as in "Seizure starts" and "Seizure ends".
    """

    def __init__(
        self, header: Header, rows: Sequence[Row], timed: Sequence[Row], vocabulary: Vocabulary
    ) -> None:
        self._vocabulary = vocabulary
        self.roles = {column.index: column.role for column in header.meaning_columns}
        for index in (*self.roles, *header.unread):
            role = self.roles.get(index)
            is_free = role in (None, "note", "description") and not header.has("type", "seizure")
            if is_free and self._holds_types(_values(timed, index), role, header.titles[index]):
                self.roles[index] = "type"
        self._columns = sorted(
            (
                self._describe(header.titles[index], index, role, rows, timed)
                for index, role in self.roles.items()
            ),
            key=lambda column: column.role == "grade",
        )
        self._unread = [index for index in header.unread if index not in self.roles]
        types = [index for index, role in self.roles.items() if role == "type"]
        self.is_log = self._has_edges({value for index in types for value in _values(timed, index)})
        self._decide = cache(self._decide_on)

    def read(self, row: Row, *, has_times: bool) -> RowMeaning:
        """Return what a row is."""
        for index in () if has_times else self._unread:
            if says_unreviewed(text := _text(row, index)):
                return RowMeaning("unreviewed", text)
        return self._decide(has_times, *(_text(row, column.index) for column in self._columns))

    def _has_edges(self, values: set[str]) -> bool:
        terms = list(map(self._vocabulary.read, values))
        if any(term.edge == "end" for term in terms) and any(term.meaning == "seizure" for term in terms):
            return True
        edges = set(map(split_edge, values))
        return any((stem, "start") in edges for stem, edge in edges if edge == "end")

    def _holds_types(self, values: set[str], role: str | None, title: str) -> bool:
        """Tell whether a column says what rows are, although its title doesn't show it."""
        values = values - {""}
        if not 0 < len(values) <= _MAX_CATEGORIES:
            return False
        terms = list(map(self._vocabulary.read, values))
        meanings = [term.meaning for term in terms]
        if any(map(_is_plain_seizure, values)) or (
            role != "note" and any(one.denies and one.names for one in terms)
        ):
            return True
        if 2 * meanings.count("unknown") > len(meanings):
            return False
        # "Asleep" and "grooming" alone may say what each seizure interrupted.
        if role == "description":
            return "seizure" in meanings or "doubt" in meanings or words(title) == ["description"]
        # "Focal" and "normal" may be the results of a scan.
        is_named = any(term.meaning == "seizure" and not term.is_secondary for term in terms)
        return is_named and ("background" in meanings or "doubt" in meanings)

    def _describe(
        self, title: str, index: int, role: str, rows: Sequence[Row], timed: Sequence[Row]
    ) -> _Column:
        if role == "grade":
            return _Column(index, role, "grade")
        if role not in ("type", "seizure"):
            return _Column(index, role, is_filled=any(_text(row, index) for row in rows))
        values = _values(timed, index) - {""}
        terms = [self._vocabulary.read_cell(value, "verdict") for value in values]
        says_seizure = any(map(_is_plain_seizure, values)) and any(
            term.meaning == "background" for term in terms
        )
        numbers = {value.lstrip("0") for value in values if value.isdecimal()}
        # 0 and 1 are no and yes, but beside a 2 they are codes or numbering.
        if numbers <= {"", "1"} and (
            role == "seizure" or all(term.meaning != "unknown" and not term.names for term in terms)
        ):
            has_answer = any(self._vocabulary.read(value).meaning == "unknown" for value in values)
            has_yes = any(term.meaning == "seizure" for term in terms)
            is_answers = has_answer or role == "seizure"
            return _Column(
                index,
                role,
                "verdict" if is_answers else "type",
                marks_seizures=says_seizure or (has_answer and has_yes),
            )
        read_as = "type"
        if any(_SLEEP.intersection(words(value)) for value in values):
            read_as = "event"
        # The numbers under "type" are grades or kinds of seizure. Those under "label" may be any codes.
        elif "" not in numbers and set(words(title)) - SEIZURE_WORDS == {"type"}:
            read_as = "grade"
        return _Column(index, role, read_as, marks_seizures=says_seizure)

    def _decide_on(self, has_times: bool, *texts: str) -> RowMeaning:
        cells = list(zip(self._columns, texts, strict=True))
        said = [
            (text or BLANK, self._read_cell(column, text or BLANK, has_times))
            for column, text in cells
            if column.role in ("seizure", "type", "grade") and (text or (has_times and column.marks_seizures))
        ]
        label = " / ".join(
            text
            for column, text in cells
            if text and column.role in ("type", "grade") and column.read_as != "verdict"
        )
        if not has_times and (
            note := next((text or BLANK for one, text in cells if self._lacks_review(one, text)), "")
        ):
            return RowMeaning("unreviewed", note)
        if not said:
            said = [("", _SEIZURE if has_times else Term("background"))]
        # A denial or a doubt counts in any column. Otherwise the first decides, if it is known.
        is_open = said[0][1].meaning == "unknown"
        value, term = [
            *(one for one in said if one[1].denies and one[1].meaning == "background"),
            *(one for one in said if one[1].meaning == "doubt"),
            *(one for one in said if is_open and one[1].meaning == "seizure" and one[1].names),
            *said,
        ][0]
        if has_times and term.meaning == "seizure":
            for column, text in cells:
                if self._objects(column, text, is_typed=bool(value)):
                    return RowMeaning("doubt", text or BLANK, label, Term("doubt", term.edge))
        return RowMeaning(term.meaning, value, label, term)

    def _read_cell(self, column: _Column, text: str, has_times: bool) -> Term:
        is_zero = not text.strip("0.,")
        if is_zero and not has_times:
            return Term("background")
        if text != BLANK and says_unreviewed(text) and self._vocabulary.read(text).meaning != "seizure":
            return Term("doubt")
        is_count = column.role == "seizure" and not is_zero
        return self._vocabulary.read_cell(text, "verdict" if is_count else column.read_as)

    def _lacks_review(self, column: _Column, text: str) -> bool:
        """Tell whether a cell keeps a row without times from saying "reviewed, no seizure"."""
        answer = self._vocabulary.read_cell(text, "verdict")
        if column.role == "reviewed" and (answer.denies or (column.is_filled and not text)):
            return True
        if column.role == "exclude":
            return answer.meaning == "seizure"
        # A note such as "two seizures, times to follow".
        if column.role in ("note", "description") and answer.names and answer.meaning != "background":
            return True
        return says_unreviewed(text)

    def _objects(self, column: _Column, text: str, *, is_typed: bool) -> bool:
        """Tell whether a cell puts a seizure in doubt."""
        if column.role in ("note", "description"):
            return casts_doubt(text, counts_artifacts=not is_typed)
        answer = self._vocabulary.read_cell(text, "verdict")
        if column.role == "exclude":
            return bool(text) and not answer.denies
        if column.role == "confirmed":
            return (
                answer.meaning in ("background", "doubt")
                or says_unreviewed(text)
                or (column.is_filled and not text)
            )
        if column.role == "artifact":
            return answer.meaning == "seizure"
        return column.role == "reviewed" and (answer.denies or says_unreviewed(text))


def _is_plain_seizure(value: str) -> bool:
    found = words(value)
    return (
        len(found) in (1, 2)
        and found[0] in SEIZURE_WORDS
        and found[1:] in ([], ["start"], ["starts"], ["onset"])
    )


def _text(row: Row, index: int) -> str:
    text = cell_text(row.cell(index))
    return "" if text.casefold() in _EMPTY else text


def _values(rows: Sequence[Row], index: int) -> set[str]:
    return {_text(row, index) for row in rows}
