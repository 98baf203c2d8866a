"""What the columns of a sheet of seizures hold, from the many ways that people name them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ictal.labels.clock_times import UNITS_S, Notation
from ictal.labels.marks import words

_NAMES = {
    "file": "file filename filepath fname path recording record rec edf datei dateiname fichier archivo",
    "subject": "subject subj patient pt participant person case animal rat mouse patientid subjectid sujet",
    "channel": "channel channels ch chan electrode electrodes lead kanal canal",
    "start": "start starttime onset onsettime begin beginning started starts from tstart tmin "
    "beginn anfang von début debut inicio inizio",
    "end": "end endtime stop stoptime offset finish ended ends to until termination tend tstop tmax "
    "ende bis fin fine",
    "duration": "duration dur length dauer durée duree duración duracion durata",
    "date": "date datum fecha",
    "type": "type eventtype label grade stage score class classification category severity racine typ",
}
_ROLES = {word: role for role, names in _NAMES.items() for word in names.split()}
_COMBINED = {
    frozenset({"start", "date"}): "date",
    frozenset({"end", "date"}): "end_date",
    frozenset({"start", "channel"}): "onset_channel",
    frozenset({"start", "type"}): "type",
    frozenset({"file", "type"}): None,
}
_SEIZURE_WORDS = {"seizure", "seizures", "sz", "event", "ictal", "anfall", "crise"}
_EEG_WORDS = {"eeg", "electrographic", "electrical"}
_CLOCK_WORDS = {"clock", "wall", "local", "absolute", "tod", "uhrzeit"}
_ELAPSED_WORDS = {"elapsed", "relative", "rel"}
_FILLERS = {"time", "times", "timestamp", "datetime", "t", "of", "the", "in", "at", "and", "name", "id", "no"}
_FILLERS |= {
    "number",
    "nr",
    "code",
    "scale",
    "trial",
    "approx",
    "source",
    "data",
    "full",
    "zeit",
    "heure",
    "de",
}
_KNOWN = _SEIZURE_WORDS | _EEG_WORDS | _CLOCK_WORDS | _ELAPSED_WORDS | _FILLERS | {"clinical"} | set(UNITS_S)
_CLOCK_PHRASE = re.compile(r"\btime of day\b|\b(12|24)[ -]?h(ours?|rs?)?\b|\bam ?/ ?pm\b")
_ELAPSED_PHRASE = re.compile(
    r"\b(from|since|after|into|in|within|relative to)"
    r"( the| of| start| beginning| file| recording| record| edf)+\b"
)
_PATTERN = re.compile(r"\b[hmsdy]{1,4}([:/.\-][hmsdy]{1,4})+([.,][sf0]+)?\b|\b(hhmmss|hms)\b")
_MAX_LENGTH = 80


@dataclass(frozen=True, slots=True)
class Column:
    """A column that holds something known. Of two with one role, the higher `rank` is meant."""

    index: int
    title: str
    role: str
    notation: Notation
    states_unit: bool
    rank: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Header:
    """A header row's columns by role. `clashes` names those between which there is nothing to choose."""

    columns: dict[str, Column]
    type_columns: tuple[int, ...]
    clashes: tuple[tuple[str, str], ...]
    width: int

    @property
    def missing(self) -> list[str]:
        """The columns that a sheet must have, and this header lacks."""
        needs = {"the file": {"file"}, "the start": {"start"}, "the end or duration": {"end", "duration"}}
        return [name for name, roles in needs.items() if not roles & self.columns.keys()]

    def index(self, role: str) -> int | None:
        """Return the position of the column with this role."""
        return self.columns[role].index if role in self.columns else None


def read_header(titles: Sequence[str]) -> Header:
    """Take a row as a header. It is one if nothing is `missing`."""
    found = [column for index, title in enumerate(titles) if (column := _read_title(index, title))]
    columns: dict[str, Column] = {}
    clashes = []
    for column in sorted(found, key=lambda column: column.rank, reverse=True):
        best = columns.setdefault(column.role, column)
        if best is not column and best.rank == column.rank and column.role not in ("type", "onset_channel"):
            clashes.append((best.title, column.title))
    # "Start date" alone, without "Start time", holds both.
    for role, date_role in (("start", "date"), ("end", "end_date")):
        dated = columns.get(date_role)
        if role not in columns and dated and role in map(_ROLES.get, words(dated.title)):
            columns[role] = replace(columns.pop(date_role), role=role)
    _share_units(columns)
    types = tuple(column.index for column in found if column.role == "type")
    return Header(columns, types, tuple(clashes), len(titles))


def holds_units(cell_text: str) -> bool:
    """Tell whether a cell holds only a unit or a pattern, as in a second header row."""
    text = _PATTERN.sub("s", cell_text[:_MAX_LENGTH].casefold())
    return bool(words(text)) and not re.search(r"\d", text) and set(words(text)) <= UNITS_S.keys()


def _read_title(index: int, title: str) -> Column | None:
    if len(title) > _MAX_LENGTH:
        return None
    lower = title.casefold()
    pattern = " ".join(match[0] for match in _PATTERN.finditer(lower))
    text = " ".join(
        re.sub(r"(?<=[a-z])(?=[A-Z][a-z]|ID)|(?<=[A-Z])(?=[A-Z][a-z]{2})|_", " ", title).casefold().split()
    )
    text, n_clock = _CLOCK_PHRASE.subn(" ", _PATTERN.sub(" ", text))
    text, n_elapsed = _ELAPSED_PHRASE.subn(" ", text)
    found = set(words(text))
    role = _role(found)
    if role is None:
        return None
    units_s = {UNITS_S[word] for word in found & UNITS_S.keys()}
    two_parts = (
        "mm:ss" if re.match(r"m+:s", pattern) else "hh:mm" if re.fullmatch(r"h+:m+", pattern) else None
    )
    times = (
        "elapsed"
        if n_elapsed or found & _ELAPSED_WORDS
        else "clock"
        if n_clock or found & _CLOCK_WORDS
        else None
    )
    # Under a header that promises 22:10, the number 22.10 is not seconds.
    unit_s = min(units_s) if len(units_s) == 1 else None if units_s or pattern or times == "clock" else 1.0
    rank = (
        bool(found & _ROLES.keys()),
        "clinical" not in found,
        bool(found & (_SEIZURE_WORDS | _EEG_WORDS)),
        bool(units_s),
        *_identifier_rank(role, found),
    )
    return Column(index, title, role, Notation(unit_s, two_parts, times), bool(units_s), rank)


def _role(found: set[str]) -> str | None:
    """Return a title's role. One unknown word rules it out: "start (samples)" must not pass for seconds."""
    if not found or found - _KNOWN - _ROLES.keys():
        return None
    roles = frozenset(_ROLES[word] for word in found & _ROLES.keys())
    if roles == {"date"} and "time" in found:
        return "start"
    if len(roles) == 1:
        return next(iter(roles))
    if roles:
        return _COMBINED.get(roles)
    if found & {"time", "timestamp", "datetime", "uhrzeit"}:
        return "start"
    if found <= {"eeg", "name"}:
        return "file"
    return "type" if found == {"event"} else "verdict" if found == {"seizure"} else None


def _identifier_rank(role: str, found: set[str]) -> tuple[int, ...]:
    """Prefer a path to a file's name, that to a recording's number, and a subject's code to their name."""
    if role == "file":
        return bool(found & {"path", "filepath"}), bool(found & {"file", "filename", "edf"}), "name" in found
    return "name" not in found, "id" in found


def _share_units(columns: dict[str, Column]) -> None:
    """Give "End" the unit of "Start (ms)". A bare duration beside them could be in either unit."""
    timed = [columns[role] for role in ("start", "end", "duration") if role in columns]
    stated = {column.notation.unit_s for column in timed if column.states_unit and column.role != "duration"}
    if stated - {1.0}:
        for column in timed:
            if not column.states_unit:
                unit_s = None if column.role == "duration" else next(iter(stated))
                columns[column.role] = replace(column, notation=replace(column.notation, unit_s=unit_s))
