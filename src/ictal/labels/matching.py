"""Matching each row of a sheet with its recording, its subject and, in a shared file, their channels."""

import re
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from ictal.errors import ChannelError, IctalWarning, LabelError
from ictal.events.continuity import follows
from ictal.labels.names import subject_key, unify_spellings
from ictal.labels.record import Record
from ictal.labels.sheet import MAX_LISTED, Sheet, SheetRow
from ictal.labels.szcore import event_stem
from ictal.labels.tables import cell_text
from ictal.labels.times import BadCellError
from ictal.recordings.montage import named_montage, scalp_montage
from ictal.recordings.reading import EDF_SUFFIXES, MNE_SUFFIXES
from ictal.recordings.recording import Recording

_TOTAL = re.compile(
    r"(grand |sub)?(totals?|totale|sum|summe|gesamt|mean|average|median|count)([ :][^.]*)?", re.IGNORECASE
)
_DITTO = {"", "''", "〃", "ditto", "same", "idem"}
_UNCALCULATED = "a formula has no stored result. Recalculate the file in a spreadsheet program, and save it"


class _Owner(NamedTuple):
    file: str
    subject: str
    channel: str


class Files(NamedTuple):
    """The files that a sheet may name. Unless `is_whole_study`, it may name others as well."""

    records: Mapping[Path, Record]
    unreadable: Collection[Path]
    subject_of: Callable[[Path], str]
    is_whole_study: bool


class FileNames:
    """An index of recordings, by absolute path."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._by_name: dict[str, dict[Path, list[str]]] = defaultdict(dict)
        self._folders: set[str] = set()
        self.find = cache(self._find)
        for path in paths:
            parts = _parts(path.as_posix())
            self._folders.update(parts[-2:-1])
            for name in (path.name, path.stem, event_stem(path)):
                self._by_name[_key(name)][path] = parts

    def _find(self, text: str, hints: tuple[str, ...] = ()) -> list[Path]:
        """Return the recordings that fit best. A hint, such as the subject, may name their folder."""
        *folders, name = _parts(text) or [""]
        shared = {
            path: _n_shared(folders, parts[:-1]) for path, parts in self._by_name.get(_key(name), {}).items()
        }
        most = max(shared.values(), default=0)
        # D:\EEG\a.edf may have moved here, but P1/a.edf is not P2/a.edf.
        if folders and not most and folders[-1] in self._folders:
            return []
        found = [path for path, n_shared in shared.items() if n_shared == most]
        for hint in map(_key, hints):
            named = {hint, f"sub-{hint}"}
            found = [path for path in found if named & set(map(_key, path.parts[:-1]))] or found
        typed = text.replace("\\", "/").rpartition("/")[2]
        exact = [path for path in found if typed in (path.name, path.stem)]
        return exact if exact and len({path.parent for path in found}) == 1 else found


def match_rows(sheet: Sheet, files: Files) -> list[SheetRow]:
    """Return the rows that belong to a readable recording or have a `problem`, in the sheet's order."""
    header = sheet.rows[0].header
    if not header.has("file"):
        _require_no_owner_column(sheet, files)
    match = (
        _match_files if header.has("file") else _match_subjects if header.has("subject") else _match_only_file
    )
    rows = [row for row in match(sheet, files) if row.problem or row.path in files.records]
    matched = [row for row in rows if not row.problem]
    _complete_subjects(sheet, matched)
    if _channels_belong_to_subjects(matched, files.records):
        _assign_channels(matched, files.records)
    else:
        _refuse_shared_files(matched)
    return rows


def channel_names(text: str, recording: Recording) -> tuple[str, ...]:
    """Split a cell that lists channels."""
    if text in recording.labels:
        return (text,)
    return tuple(filter(None, map(str.strip, re.split(r"[,;]| \+ ", text))))


def only_record(name: str, files: Files) -> Record:
    """Return the recording that labels without a column for the file or the subject must be meant for."""
    if len(files.records) != 1 or files.unreadable:
        raise LabelError(
            f"{name} has no column for the file, so it can label only one recording. Give that one, "
            "add a file column, or name it with --columns file=TITLE (columns= in Python)."
        )
    return next(iter(files.records.values()))


def _require_no_owner_column(sheet: Sheet, files: Files) -> None:
    """Refuse a column of unknown title that may tell apart files or, without a subject column, subjects."""
    header, names = sheet.rows[0].header, FileNames(files.records)
    for index in header.unread:
        values = {cell_text(row.row.cell(index)) for row in sheet.rows if row.has_times} - {""}
        texts = [value for value in values if re.search(r"[^\W\d_]", value)]
        is_file = any(
            names.find(text) or text.casefold().endswith(EDF_SUFFIXES + MNE_SUFFIXES) for text in texts
        )
        is_unread = dict(sheet.columns).get(header.titles[index]) == "other"
        if is_file or (is_unread and len(texts) > 1 and not header.has("subject")):
            raise LabelError(
                f"{sheet.name} has no column for the file, unless it is {header.titles[index][:60]!r}. Give "
                "--columns file=TITLE if so, or else --columns other=TITLE (columns= in Python)."
            )


def _match_only_file(sheet: Sheet, files: Files) -> Iterator[SheetRow]:
    path = only_record(sheet.name, files).path
    for row in sheet.rows:
        if (
            row.is_uncalculated
            or (row.has_times and not _is_total(row))
            or row.meaning.meaning == "unreviewed"
        ):
            yield replace(row, path=path, problem=_UNCALCULATED if row.is_uncalculated else row.problem)


def _match_files(sheet: Sheet, files: Files) -> Iterator[SheetRow]:
    names = FileNames([*files.unreadable, *files.records])
    continued, skipped = [], []
    for _, table in groupby(sheet.rows, key=lambda row: id(row.header.titles)):
        above = _Owner("", "", "")
        for row in table:
            owner = _Owner(row.text("file"), row.text("subject"), row.text("channel"))
            is_blank = owner.file.casefold() in _DITTO
            found = [] if is_blank else names.find(owner.file)
            if not found and _is_total(row):
                continue
            if row.is_uncalculated:
                row.problem = _UNCALCULATED
            elif not found and _is_note(row, owner, is_blank):
                skipped.append(row)
                continue
            above = owner = _continue(above, owner) if is_blank else owner
            continued += [row] if is_blank and owner.file else []
            if len(found) != 1:
                found = names.find(owner.file, tuple(filter(None, (owner.subject, row.row.worksheet))))
                found = [path for path in found if files.subject_of(path) == owner.subject] or found
            if len(found) == 1:
                row.path, row.subject, row.channel = found[0], owner.subject, owner.channel
            elif found or files.is_whole_study:
                row.problem = row.problem or _explain_mismatch(owner.file, found)
            yield row
    sheet.warn(continued, "the file is blank, so it is taken from the row above.")
    sheet.warn(skipped, "skipped, for lack of a recording and times.")
    for worksheet in dict.fromkeys(
        row.worksheet for row in sheet.headless if any(map(names.find, row.texts))
    ):
        message = f"sheet {worksheet!r} is left out, since it has no table of file, start and end."
        warnings.warn(f"{sheet.name}: {message}", IctalWarning, stacklevel=2)


def _match_subjects(sheet: Sheet, files: Files) -> Iterator[SheetRow]:
    """Match rows that name no file. They list all of a subject's seizures, so label all their recordings."""
    by_subject = defaultdict(list)
    for path, record in files.records.items():
        by_subject[_person_key(files.subject_of(path))].append(record)
    listed = set()
    for row in sheet.rows:
        own = by_subject[subject := _person_key(row.text("subject"))]
        if not own and (_is_total(row) or not row.has_times or (subject and not files.is_whole_study)):
            continue
        try:
            if row.is_uncalculated:
                raise BadCellError(_UNCALCULATED)
            found = _running_at_start(row, own) if row.has_times and len(own) != 1 else own
        except BadCellError as error:
            yield replace(row, problem=str(error))
            continue
        yield from (replace(row, path=one.path, is_clock_time=len(own) > 1) for one in found)
        if subject not in listed and row.meaning.meaning != "unreviewed":
            listed.add(subject)
            empty = replace(row.row, cells=())
            yield from (SheetRow(empty, row.header, path=one.path) for one in own if one.start)


def _person_key(name: str) -> str:
    key = subject_key(re.sub(r"(?i)^sub-", "", name))
    return key.lstrip("0") or key if key.isdigit() else key


def _running_at_start(row: SheetRow, own: list[Record]) -> list[Record]:
    """Return the one of a subject's records that holds a row's date and time."""
    if not own:
        raise BadCellError(f"there is no recording of subject {row.text('subject')[:60]!r}. Correct the row")
    found = [
        record
        for record in own
        if record.start and (start := row.stamp("start", record.recording))
        for offset_s in row.offsets_s(start, "date", record.recording).values()
        if 0 <= offset_s < record.duration_s
    ]
    # Some recorders repeat the last seconds of one file in the next.
    if len(found) == 1 or (len(found) == 2 and (follows(*found) or follows(*found[::-1]))):
        return found[:1]
    raise BadCellError(
        f"{len(found) or 'none'} of the recordings of {row.text('subject')!r} hold the start "
        f"{row.text('start')!r}. Write it as 2024-03-31 22:10:30, or add a file column"
    )


def _is_total(row: SheetRow) -> bool:
    return any(
        map(_TOTAL.fullmatch, (row.row.texts[0], row.text("file"), row.text("subject"), row.text("start")))
    )


def _is_note(row: SheetRow, owner: _Owner, is_blank: bool) -> bool:
    """Tell a remark below the table from a row whose file is blank or misspelt."""
    if row.has_times and re.search(r"\d", row.text("start") + row.text("end")):
        return False
    if is_blank:
        return not (owner.subject and owner.channel)
    return not owner.file.casefold().endswith(EDF_SUFFIXES + MNE_SUFFIXES)


def _continue(above: _Owner, owner: _Owner) -> _Owner:
    """Fill a row's blank file from the row above, unless that is another patient's."""
    if not owner.subject and owner.channel.casefold() in ("", above.channel.casefold()):
        return above
    is_stranger = (
        above.subject and subject_key(owner.subject) != subject_key(above.subject) and not owner.channel
    )
    return owner._replace(file="" if is_stranger else above.file)


def _explain_mismatch(file: str, found: list[Path]) -> str:
    if found:
        return f"{file!r} could be {' or '.join(map(str, found[:MAX_LISTED]))}. Add its folder and extension"
    return (
        f"there is no recording {file[:200]!r}. Correct or delete the row" if file else "the file is missing"
    )


def _by_file(rows: Iterable[SheetRow]) -> dict[Path, list[SheetRow]]:
    groups = defaultdict(list)
    for row in rows:
        if row.path:
            groups[row.path].append(row)
    return groups


def _complete_subjects(sheet: Sheet, rows: list[SheetRow]) -> None:
    """Give each subject one spelling, and give rows without one the subject of their file's other rows."""
    spellings = unify_spellings((row.subject for row in rows), sheet.name)
    for row in rows:
        row.subject = spellings[row.subject]
    if not any(spellings):
        return
    for of_file in _by_file(rows).values():
        owners: dict[str, set[str]] = defaultdict(set)
        for row in of_file:
            for channel in ("", row.channel.casefold()) if row.subject else ():
                owners[channel].add(row.subject)
        for row in of_file:
            subjects = owners.get(row.channel.casefold()) or owners[""]
            if not row.subject and len(subjects) > 1:
                row.problem = "the subject is missing, and this file has several"
            elif not row.subject and subjects:
                row.subject = min(subjects)
    nameless = [row for row in rows if not row.subject and not row.problem]
    sheet.warn(nameless, "the subject is blank, so it is taken from the recording's path.")


def _subjects(of_file: list[SheetRow]) -> list[str]:
    return list(dict.fromkeys(row.subject for row in of_file if row.subject))


def _channels_belong_to_subjects(rows: list[SheetRow], records: Mapping[Path, Record]) -> bool:
    """Tell a channel for each animal from the channel on which each of a patient's seizures began."""
    files = _by_file(row for row in rows if row.subject and row.channel)
    if any(len(_subjects(of_file)) > 1 for of_file in files.values()):
        return True
    return bool(files) and all(
        len({row.channel.casefold() for row in of_file}) == 1
        and not scalp_montage(records[path].recording.labels)
        for path, of_file in files.items()
    )


def _refuse_shared_files(rows: list[SheetRow]) -> None:
    for of_file in _by_file(rows).values():
        first, *others = _subjects(of_file) or [""]
        for row in of_file:
            if row.subject in others:
                row.problem = (
                    f"this file also has subject {first!r}. Correct that, or give each subject a channel"
                )


def _assign_channels(rows: list[SheetRow], records: Mapping[Path, Record]) -> None:
    # A subject's channel may be typed once: for the file, or for the whole sheet.
    typed: dict[tuple[str, Path | None], dict[str, str]] = defaultdict(dict)
    for row in rows:
        for scope in (row.path, None) if row.channel else ():
            typed[row.subject, scope].setdefault(row.channel.casefold(), row.channel)
    for path, of_file in _by_file(rows).items():
        recording = records[path].recording
        owned: dict[str, tuple[str, ...]] = {}
        for row in of_file:
            known = list((typed[row.subject, row.path] or typed[row.subject, None]).values())
            text = row.channel or (known[0] if len(known) == 1 else "")
            if not row.subject or (not text and len(_subjects(of_file)) == 1 and not known):
                continue
            try:
                row.own_channels = _own_channels(text, row.subject, recording, owned)
            except ChannelError as error:
                row.problem = str(error).removesuffix(".")


def _own_channels(
    text: str, subject: str, recording: Recording, owned: dict[str, tuple[str, ...]]
) -> tuple[str, ...]:
    """Return the channels that `text` names, as the file spells them, and enter them in `owned`."""
    derivations = named_montage(recording.labels, channel_names(text, recording))
    names = tuple(
        recording.labels[found.plus] if found.plus is not None and found.minus is None else found.name
        for found in derivations
    )
    if not names:
        raise ChannelError(f"the channel of subject {subject!r} is missing")
    if set(owned.setdefault(subject, names)) != set(names):
        raise ChannelError(
            f"an earlier row gives subject {subject!r} the channel {', '.join(owned[subject])}"
        )
    for other, theirs in owned.items():
        if other == subject:
            break
        if set(theirs) & set(names):
            raise ChannelError(f"an earlier row gives the channel {text!r} to subject {other!r}")
    return owned[subject]


def _parts(text: str) -> list[str]:
    plain = unicodedata.normalize("NFKC", text).casefold().strip("\"' ").replace("\\", "/")
    return [" ".join(part.split()) for part in plain.split("/") if part not in ("", ".", "..")]


def _key(name: str) -> str:
    key = "/".join(_parts(name))
    # A spreadsheet turns 007 into 7.
    return key.lstrip("0") if key.isdigit() else key


def _n_shared(typed: list[str], real: list[str]) -> int:
    """Count the folders that two paths share, from the file upwards."""
    pairs = list(zip(reversed(typed), reversed(real), strict=False))
    return next((n_shared for n_shared, (one, other) in enumerate(pairs) if one != other), len(pairs))
