"""Tables of labels that are not lists of seizures: Helsinki's matrix, and Sirenia's export.

Each is rearranged as a plain sheet, whose rows keep their numbers for messages.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from ictal.errors import LabelError
from ictal.events.clock import DAY_S
from ictal.labels.columns import Choices, title_role
from ictal.labels.matching import FileNames, Files, only_record
from ictal.labels.record import Record
from ictal.labels.sheet import Sheet, SheetRow, read_sheet
from ictal.labels.tables import Cell, Row, Table, cell_text
from ictal.labels.times import BadCellError
from ictal.labels.vocabulary import Vocabulary

_SIRENIA_TITLES = ("start time", "end time", "time from start", "annotation")
_MAX_TITLE_ROWS = 30
_MIN_SECONDS = 10
_MAX_CLOCK_ERROR_S = 2
_INFANT = re.compile(r"(?:eeg)?0*([1-9]\d{0,3})(?:\.0|\.edf)?", re.IGNORECASE)
_SECOND = {
    "0": "",
    "1": "seizure",
    "false": "",
    "true": "seizure",
    **dict.fromkeys(("", "nan", "na", "n/a"), "ignore"),
}


def read_any_layout(name: str, table: Table, files: Files, vocabulary: Vocabulary, choices: Choices) -> Sheet:
    """Read a table as whichever layout it has."""
    for at, row in enumerate(() if choices else table.rows[:_MAX_TITLE_ROWS]):
        titles = [" ".join(text.casefold().split()) for text in row.texts]
        if set(_SIRENIA_TITLES) <= set(titles) and not {"file", "subject"} & set(map(title_role, row.texts)):
            return _read_sirenia(
                name, replace(table, rows=table.rows[at:]), only_record(name, files), vocabulary
            )
        if _starts_matrix(table.rows[at : at + _MIN_SECONDS + 1]):
            return _read_helsinki(name, table.rows[at:], files, vocabulary)
        if any(_second(cell) in ("", "seizure") for cell in row.cells) and not re.search(
            "[a-z]", "".join(titles)
        ):
            break
    return read_sheet(name, table, vocabulary, choices)


def _read_sirenia(name: str, table: Table, record: Record, vocabulary: Vocabulary) -> Sheet:
    """Place each annotation by its `Time From Start`. Its two clock times give its length."""
    header, *rows = [table.rows[0], *(row for row in table.rows[1:] if re.search(r"\d", "".join(row.texts)))]
    titles = [" ".join(text.casefold().split()) for text in header.texts]
    start, end, elapsed, text = map(titles.index, _SIRENIA_TITLES)
    clocks = [Row(row.number, (row.cell(start), row.cell(end))) for row in (header, *rows)]
    # An export without annotations says that there was no seizure.
    plain = [
        Row(header.number, ("file", "start (s)", "duration (s)", "type")),
        Row(header.number, (str(record.path),)),
    ]
    timed = read_sheet(name, Table(tuple(clocks), None), vocabulary, {}).rows if rows else []
    clock_onsets_s = {}
    for one, row in zip(timed, rows, strict=False):
        try:
            length_s, clock_onsets_s[row.number] = _sirenia_clocks(one, record)
        except BadCellError as error:
            raise LabelError(f"{name}, {row.place}: {error}.") from None
        plain.append(
            Row(row.number, (str(record.path), row.cell(elapsed), length_s, row.cell(text) or "(blank)"))
        )
    sheet = read_sheet(name, Table(tuple(plain), table.delimiter), vocabulary, {})
    marks = sheet.decimal_marks()
    for one in sheet.rows:
        one.is_mark = one.has_times
        try:
            _check_clock(one, clock_onsets_s.get(one.row.number, []), record, marks)
        except BadCellError as error:
            one.problem = str(error)
    roles = {start: "duration", end: "duration", elapsed: "start", text: "type"}
    return replace(
        sheet, columns=tuple((title, roles.get(at, "other")) for at, title in enumerate(header.texts))
    )


def _sirenia_clocks(row: SheetRow, record: Record) -> tuple[float, list[float]]:
    """Return an annotation's length, and its onset by the clock for each reading of its date that fits."""
    start, end = (row.stamp(role, record.recording) for role in ("start", "end"))
    if start is None or start.clock_s is None:
        return 0.0, []
    offsets_s = row.offsets_s(start, "date", record.recording).values() if record.start else ()
    length_s = 0.0 if end is None or end.clock_s is None else round(end.clock_s - start.clock_s, 6) % DAY_S
    return length_s, [offset_s for offset_s in offsets_s if 0 <= offset_s < record.duration_s]


def _check_clock(row: SheetRow, onsets_s: Sequence[float], record: Record, marks: str) -> None:
    """Refuse an export whose elapsed times count from another start than the recording's."""
    stamps = [row.stamp("start", record.recording, mark) for mark in marks]
    errors_s = [abs((stamp.elapsed_s or 0) - onset_s) for stamp in stamps if stamp for onset_s in onsets_s]
    if errors_s and min(errors_s) > _MAX_CLOCK_ERROR_S:
        raise BadCellError(
            f"its Start Time lies {onsets_s[0]:.10g} s into {record.recording.name}, but its Time From "
            f"Start is {row.text('start')}. Give --columns 'start=Start Time' if the clock is right, or else "
            "clear the clock times"
        )


def _second(cell: Cell) -> str | None:
    text = cell_text(cell).casefold()
    return _SECOND.get(text, _SECOND.get(re.sub(r"(?<=\d)[.,]0+$", "", text)) if len(text) > 2 else None)


def _starts_matrix(rows: Sequence[Row]) -> bool:
    infants = [at for at, title in enumerate(rows[0].texts) if _INFANT.fullmatch(title)]
    titles = [rows[0].texts[at] for at in infants]
    # One more column may number the seconds.
    if not infants or len(set(titles)) < len(titles) or sum(map(bool, rows[0].texts)) > len(infants) + 1:
        return False
    return len(rows) > _MIN_SECONDS and all(
        _second(row.cell(at)) is not None for row in rows[1:] for at in infants
    )


def _read_helsinki(name: str, rows: Sequence[Row], files: Files, vocabulary: Vocabulary) -> Sheet:
    """Read a column for each infant, and a row of 0 or 1 for each second. Absent infants are passed over."""
    header, *seconds = rows
    names = FileNames([*files.records, *files.unreadable])
    plain, columns = [Row(header.number, ("file", "start (s)", "end (s)", "type"))], []
    for at, title in enumerate(header.texts):
        infant = _INFANT.fullmatch(title)
        found = names.find(f"eeg{infant[1]}") if infant else []
        columns.append((title, f"labels of {found[0].name}" if found else "other"))
        if len(found) > 1:
            raise LabelError(
                f"{name}: column {title!r} could be {found[0]} or {found[1]}. Give one's folder."
            )
        if found and found[0] in files.records:
            plain += _helsinki_runs(name, seconds, at, files.records[found[0]])
    if len(plain) == 1:
        raise LabelError(
            f"{name} has a column for each of eeg1.edf, eeg2.edf and so on, but none of them is here."
        )
    return replace(read_sheet(name, Table(tuple(plain), None), vocabulary, {}), columns=tuple(columns))


def _helsinki_runs(name: str, seconds: Sequence[Row], column: int, record: Record) -> Iterator[Row]:
    """Yield a row for each run of 1s, and for each stretch of the recording that has neither 0 nor 1."""
    file, onset_s = str(record.path), 0
    yield Row(seconds[0].number, (file,))
    for cell, run in groupby(row.cell(column) for row in seconds):
        number, end_s, kind = seconds[onset_s].number, onset_s + sum(1 for _ in run), _second(cell)
        if kind is None:
            raise LabelError(f"{name}, row {number}: {cell_text(cell)[:60]!r} is not 0 or 1. Correct it.")
        if kind == "seizure":
            yield Row(number, (file, float(onset_s), float(end_s), kind))
        elif kind and onset_s < record.duration_s - 1:
            yield Row(number, (file, float(onset_s), min(float(end_s), record.duration_s), kind))
        onset_s = end_s
    if onset_s < record.duration_s - 1:
        yield Row(seconds[-1].number, (file, float(onset_s), record.duration_s, "ignore"))
