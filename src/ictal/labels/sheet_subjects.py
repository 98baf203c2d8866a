"""Whose each row of a sheet is: which file, which subject, and in a shared file which channels."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from ictal.errors import ChannelError, IctalWarning
from ictal.labels.file_names import FileNames
from ictal.labels.sheet import Sheet, SheetRow
from ictal.recordings.montage import named_montage, scalp_montage
from ictal.recordings.reading import EDF_SUFFIXES, MNE_SUFFIXES
from ictal.recordings.recording import Recording

_TOTAL = re.compile(
    r"(grand |sub)?(totals?|totale|sum|summe|gesamt|mean|average|median|count)([ :][^.]*)?", re.IGNORECASE
)
_DITTO = {"", "''", "〃", "ditto", "same", "idem"}
_MAX_LISTED = 5
_UNCALCULATED = "a formula has no stored result. Recalculate the file in a spreadsheet program, and save it"


class _Owner(NamedTuple):
    file: str
    subject: str
    channel: str


@dataclass(slots=True)
class Claim:
    """A row with its recording. `subject` is empty where the sheet names none."""

    row: SheetRow
    path: Path
    subject: str
    channel: str
    own_channels: tuple[str, ...] | None = None


@dataclass(frozen=True, slots=True)
class BadRow:
    """What is wrong with a row, and the recording whose labels it spoils, if that is known."""

    row: SheetRow
    path: Path | None
    cause: str


def remark(path: Path, rows: Sequence[SheetRow], text: str) -> None:
    """Warn once about some rows of a sheet, if there are any."""
    if rows:
        more = f" and {len(rows) - _MAX_LISTED} more" if len(rows) > _MAX_LISTED else ""
        places = ", ".join(row.row.place for row in rows[:_MAX_LISTED])
        warnings.warn(f"{path}, {places}{more}: {text}", IctalWarning, stacklevel=2)


def claim_rows(
    path: Path, sheet: Sheet, recordings: Mapping[Path, Recording | None], *, is_whole_study: bool
) -> tuple[list[Claim], list[BadRow]]:
    """Match rows with readable recordings. Unless `is_whole_study`, rows may name other files as well."""
    names = FileNames(recordings)
    claims, bad_rows = _match_files(path, sheet.rows, names, is_whole_study)
    for worksheet in dict.fromkeys(
        row.worksheet for row in sheet.headless if any(map(names.find, row.texts))
    ):
        message = f"{path}: sheet {worksheet!r} is left out, since it has no table of file, start and end."
        warnings.warn(message, IctalWarning, stacklevel=2)
    readable = {path: recording for path, recording in recordings.items() if recording}
    claims = [claim for claim in claims if claim.path in readable]
    bad_rows += _complete_subjects(path, claims)
    if _channels_belong_to_subjects(claims, readable):
        bad_rows += _assign_channels(claims, readable)
    else:
        bad_rows += _refuse_shared_files(claims)
    return claims, bad_rows


def channel_names(text: str, recording: Recording) -> tuple[str, ...]:
    """Split a cell that lists channels."""
    if text in recording.labels:
        return (text,)
    return tuple(filter(None, map(str.strip, re.split(r"[,;]| \+ ", text))))


def _match_files(
    path: Path, rows: Iterable[SheetRow], names: FileNames, is_whole_study: bool
) -> tuple[list[Claim], list[BadRow]]:
    claims: list[Claim] = []
    bad_rows: list[BadRow] = []
    continued: list[SheetRow] = []
    skipped: list[SheetRow] = []
    for _, table in groupby(rows, key=lambda row: id(row.header)):
        above = _Owner("", "", "")
        for row in table:
            owner = _Owner(row.text("file"), row.text("subject"), row.text("channel"))
            is_blank = owner.file.casefold() in _DITTO
            named = [] if is_blank else names.find(owner.file)
            if not named and _is_total(row):
                continue
            if row.is_uncalculated:
                bad_rows.append(BadRow(row, named[0] if len(named) == 1 else None, _UNCALCULATED))
                continue
            if not named and _is_note(row, owner, is_blank):
                skipped.append(row)
                continue
            above = owner = _continue(above, owner) if is_blank else owner
            continued += [row] if is_blank and owner.file else []
            found = names.find(owner.file, filter(None, (owner.subject, row.row.worksheet)))
            if len(found) == 1:
                claims.append(Claim(row, found[0], owner.subject, owner.channel))
            elif found or is_whole_study:
                bad_rows.append(BadRow(row, None, _explain_mismatch(owner.file, found)))
    remark(path, continued, "the file is blank, so it is taken from the row above.")
    remark(path, skipped, "skipped, for lack of a recording and times.")
    return claims, bad_rows


def _is_total(row: SheetRow) -> bool:
    return any(
        map(_TOTAL.fullmatch, (row.row.texts[0], row.text("file"), row.text("subject"), row.text("start")))
    )


def _is_note(row: SheetRow, owner: _Owner, is_blank: bool) -> bool:
    """Tell a remark below the table from a row whose file is blank or misspelt."""
    if re.search(r"\d", row.text("start") + row.text("end")):
        return False
    if is_blank:
        return not (owner.subject and owner.channel)
    return not owner.file.casefold().endswith(EDF_SUFFIXES + MNE_SUFFIXES)


def _continue(above: _Owner, owner: _Owner) -> _Owner:
    """Fill a row's blank file from the row above, unless that is another patient's."""
    if not owner.subject and owner.channel.casefold() in ("", above.channel.casefold()):
        return above
    is_stranger = above.subject and owner.subject.casefold() != above.subject.casefold() and not owner.channel
    return owner._replace(file="" if is_stranger else above.file)


def _explain_mismatch(file: str, found: list[Path]) -> str:
    if found:
        return f"{file!r} could be {' or '.join(map(str, found[:_MAX_LISTED]))}. Add its folder and extension"
    return (
        f"there is no recording {file[:200]!r}. Correct or delete the row" if file else "the file is missing"
    )


def _by_file(claims: Iterable[Claim]) -> Iterable[list[Claim]]:
    groups: dict[Path, list[Claim]] = defaultdict(list)
    for claim in claims:
        groups[claim.path].append(claim)
    return groups.values()


def _complete_subjects(path: Path, claims: list[Claim]) -> list[BadRow]:
    """Give each subject one spelling, and give rows without one the subject of their file's other rows."""
    spellings: dict[str, str] = {}
    for claim in claims:
        claim.subject = spellings.setdefault(claim.subject.casefold(), claim.subject)
    bad_rows = []
    for of_file in _by_file(claims):
        owners: dict[str, set[str]] = defaultdict(set)
        for claim in of_file:
            if claim.subject:
                owners[""].add(claim.subject)
                owners[claim.channel.casefold()].add(claim.subject)
        for claim in of_file:
            subjects = owners.get(claim.channel.casefold()) or owners[""]
            if not claim.subject and len(subjects) > 1:
                bad_rows.append(
                    BadRow(claim.row, claim.path, "the subject is missing, and this file has several")
                )
            elif not claim.subject and subjects:
                claim.subject = min(subjects)
    if any(claim.subject for claim in claims):
        spoilt = {bad.path for bad in bad_rows}
        nameless = [claim.row for claim in claims if not claim.subject and claim.path not in spoilt]
        remark(path, nameless, "the subject is blank, so it is taken from the recording's path.")
    return bad_rows


def _subjects(of_file: list[Claim]) -> list[str]:
    return list(dict.fromkeys(claim.subject for claim in of_file if claim.subject))


def _channels_belong_to_subjects(claims: list[Claim], recordings: Mapping[Path, Recording]) -> bool:
    """Tell a channel for each animal from the channel on which each of a patient's seizures began."""
    files = list(_by_file(claim for claim in claims if claim.subject and claim.channel))
    if any(len(_subjects(of_file)) > 1 for of_file in files):
        return True
    return bool(files) and all(
        len({claim.channel.casefold() for claim in of_file}) == 1
        and not scalp_montage(recordings[of_file[0].path].labels)
        for of_file in files
    )


def _refuse_shared_files(claims: list[Claim]) -> list[BadRow]:
    bad_rows = []
    for of_file in _by_file(claims):
        first, *others = _subjects(of_file) or [""]
        cause = f"this file also has subject {first!r}. Correct that, or give each subject a channel"
        bad_rows += [BadRow(claim.row, claim.path, cause) for claim in of_file if claim.subject in others]
    return bad_rows


def _assign_channels(claims: list[Claim], recordings: Mapping[Path, Recording]) -> list[BadRow]:
    # A subject's channel may be typed once: for the file, or for the whole sheet.
    typed: dict[tuple[str, Path | None], dict[str, str]] = defaultdict(dict)
    for claim in claims:
        for path in (claim.path, None) if claim.channel else ():
            typed[claim.subject, path].setdefault(claim.channel.casefold(), claim.channel)
    bad_rows = []
    for of_file in _by_file(claims):
        recording = recordings[of_file[0].path]
        owned: dict[str, tuple[str, ...]] = {}
        for claim in of_file:
            known = list((typed[claim.subject, claim.path] or typed[claim.subject, None]).values())
            text = claim.channel or (known[0] if len(known) == 1 else "")
            if not claim.subject or (not text and len(_subjects(of_file)) == 1 and not known):
                continue
            try:
                claim.own_channels = _own_channels(text, claim.subject, recording, owned)
            except ChannelError as error:
                bad_rows.append(BadRow(claim.row, claim.path, str(error).removesuffix(".")))
    return bad_rows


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
