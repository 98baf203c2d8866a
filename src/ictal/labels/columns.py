"""What the columns of a sheet of seizures hold, from the many ways that people name them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

from ictal.errors import OptionError
from ictal.labels.names import subject_key
from ictal.labels.times import UNITS_S, Notation
from ictal.labels.vocabulary import SEIZURE_WORDS, word_set, words

ROLES = (
    "file",
    "subject",
    "channel",
    "start",
    "end",
    "duration",
    "date",
    "end_date",
    "type",
    "grade",
    "seizure",
    "note",
    "other",
)
"""What a user can say that a column holds."""

MEANING_ROLES = (
    "seizure",
    "type",
    "grade",
    "description",
    "confirmed",
    "reviewed",
    "exclude",
    "artifact",
    "note",
)
"""The roles of the columns that say what a row is. A table may have several of each."""

_NAMES = {
    "file": "file filename filepath fname path recording record rec edf datei dateiname fichier archivo "
    "arquivo bestand",
    "subject": "subject subj patient pt participant person case animal rat mouse patientid subjectid sujet "
    "tier maus ratte souris paciente paziente",
    "channel": "channel channels ch chan electrode electrodes lead kanal canal",
    "start": "start starttime onset onsettime begin beginning started starts from tstart tmin beginn "
    "anfang von debut inicio inizio startzeit",
    "end": "end endtime stop stoptime offset finish ended ends to until termination tend tstop tmax "
    "ende bis fin fine fim einde endzeit",
    "duration": "duration dur length dauer duree duracion durata duracao duur",
    "date": "date datum fecha",
    "type": "type eventtype label class classification category kind typ art anfallstyp anfallsart "
    "kategorie categorie tipo etiqueta",
    "grade": "grade stage score severity racine grad stadium stade grado",
}
_ROLES = {word: role for role, names in _NAMES.items() for word in names.split()}
# One of these words gives a title its role, whatever else the title has.
_KEYWORDS = {
    "note": word_set(
        "note notes comment comments remark remarks status certainty observation observations "
        "bemerkung bemerkungen "
        "kommentar notiz commentaire commentaires remarque remarques comentario comentarios notas "
        "observaciones opmerking"
    ),
    "description": word_set(
        "description interpretation diagnosis finding behavior behaviour type category beschreibung befund "
        "verhalten diagnose diagnostic descripcion diagnostico"
    ),
    "confirmed": word_set("confirmed accepted verified"),
    "type": word_set("label labels classification target truth"),
}
# These ask a question, and have a role only on their own or beside a word for a seizure.
_QUESTIONS = {
    "confirmed": word_set(
        "confirmed accepted accept verified valid validated include keep verdict decision bestatigt valide"
    ),
    "reviewed": word_set("reviewed checked scored done gepruft befundet relu revisado"),
    "exclude": word_set("exclude excluded ignore reject rejected"),
    "artifact": word_set("artifact artefact artefakt pnes false"),
    "seizure": word_set("epileptic"),
}
_QUESTION_WORDS = word_set(
    "is a has yes no y n true real positive present flag count number num of total ja nein oui non"
)
_MARK_WORDS = word_set("event events annotation annotations marker mark ereignis evenement evento anotacion")
_COMBINED = {
    frozenset({"start", "date"}): "date",
    frozenset({"end", "date"}): "end_date",
    frozenset({"start", "channel"}): "onset_channel",
    frozenset({"start", "type"}): "type",
    frozenset({"grade", "type"}): "grade",
}
_EEG_WORDS = {"eeg", "electrographic", "electrical"}
_CLOCK_WORDS = {"clock", "wall", "local", "absolute", "tod", "uhrzeit"}
_ELAPSED_WORDS = {"elapsed", "relative", "rel"}
_TIME_WORDS = {"time", "timestamp", "datetime", "uhrzeit", "zeit", "heure", "hora"}
_FILLERS = word_set(
    "times t of the in at and name id no number nr code scale trial approx source data full de "
    "text first third st nd rd th"
)
_KNOWN = SEIZURE_WORDS.union(
    _MARK_WORDS, _EEG_WORDS, _CLOCK_WORDS, _ELAPSED_WORDS, _TIME_WORDS, _FILLERS, {"clinical"}, UNITS_S
)
_CLOCK_PHRASE = re.compile(r"\btime of day\b|\b(12|24)[ -]?h(ours?|rs?)?\b|\bam ?/ ?pm\b")
_ELAPSED_PHRASE = re.compile(
    r"\b(from|since|after|into|in|within|relative to)"
    r"( the| of| start| beginning| file| recording| record| edf)+\b"
)
_PATTERN = re.compile(r"\b[hmsdy]{1,4}([:/.\-][hmsdy]{1,4})+([.,][sf0]+)?\b|\b(hhmmss|hms)\b")
_MAX_LENGTH = 80
_SECOND = re.compile(r"(?<!\d)0?2(?!\d)|^second\b", re.IGNORECASE)
_REPEATABLE = ("start", "end", "duration", "date", "end_date", "channel", "onset_channel", "type", "grade")


type Choices = Mapping[str, tuple[str, str]]
"""The columns that the user has named: each one's title and role, by the title's `subject_key`."""


@dataclass(frozen=True, slots=True)
class Column:
    """A column that holds something known. Of two with one role, the higher `rank` is meant."""

    index: int
    title: str
    role: str
    notation: Notation
    states_unit: bool
    rank: tuple[int, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Header:
    """A header row, or in a wide sheet one seizure's share of it.

    Attributes
    ----------
    columns : dict
        The column that has each role.
    meaning_columns : tuple of Column
        Those that say what a row is, in the order of `MEANING_ROLES`.
    unread : tuple of int
        The positions of the columns whose titles say nothing known.
    clashes : tuple of (str, str)
        Titles between which there is nothing to choose.
    """

    titles: tuple[str, ...]
    columns: dict[str, Column]
    meaning_columns: tuple[Column, ...]
    unread: tuple[int, ...]
    clashes: tuple[tuple[str, str], ...]

    def has(self, *roles: str) -> bool:
        """Tell whether a column has one of these roles."""
        return any(role in self.columns for role in roles)

    def index(self, role: str) -> int | None:
        """Return the position of the column with this role."""
        return self.columns[role].index if role in self.columns else None


def read_choices(columns: Mapping[str, str] | str | None) -> Choices:
    """Read the `columns` option, whose pairs are a role and a title in either order."""
    if isinstance(columns, str):
        # A title may hold a comma, as in "Time (h, local)".
        pairs = [part.partition("=")[::2] for part in re.split(r",(?=[^,=]*=)", columns)]
    else:
        pairs = [(str(role), str(title)) for role, title in (columns or {}).items()]
    choices = {}
    for pair in pairs:
        first, second = map(str.strip, pair)
        readings = [(first.casefold(), second), (second.casefold(), first)]
        readings += [(_ROLES.get(role, ""), title) for role, title in readings]
        role, title = next((one for one in readings if one[0] in ROLES and one[1]), ("", ""))
        if not role:
            raise OptionError(
                f"Can't read {first}={second} among the columns. Write ROLE=TITLE, such as start=Beginn, "
                f"where the role is one of {', '.join(ROLES)}."
            )
        choices[subject_key(title)] = (title, role)
    return choices


def read_headers(titles: tuple[str, ...], choices: Choices) -> list[Header]:
    """Take a row as a header. A wide sheet, with several seizures in a row, gives a header for each."""
    chosen = {
        at: choices[key][1]
        for at, title in enumerate(titles)
        if choices and (key := subject_key(title)) in choices
    }
    found = [
        column
        for at, title in enumerate(titles)
        if (column := _read_title(at, title, chosen.get(at)))
        and (at in chosen or column.role not in chosen.values())
    ]
    known = {column.index for column in found}
    unread = tuple(at for at in range(len(titles)) if at not in known)
    return [_make_header(titles, share, unread) for share in _split_wide(found)]


def title_role(title: str) -> str | None:
    """Return what a column with this title holds, if that is known."""
    column = _read_title(0, title, None)
    return column.role if column else None


def holds_units(cell_text: str) -> bool:
    """Tell whether a cell holds only a unit or a pattern, as in a second header row."""
    text = _PATTERN.sub("s", cell_text[:_MAX_LENGTH].casefold())
    return bool(words(text)) and not re.search(r"\d", text) and set(words(text)) <= UNITS_S.keys()


def _split_wide(found: list[Column]) -> list[list[Column]]:
    """Share out columns such as `start 1`, `end 1`, `start 2` and `end 2` among their seizures."""
    series: dict[tuple[str, frozenset[str]], list[Column]] = {}
    is_numbered = any(column.role == "start" and _SECOND.search(column.title) for column in found)
    # "Start" and "Seizure 2 start (s)" are one series, but "Start" and "Start (s)" are one time twice.
    unimportant = _FILLERS.union(SEIZURE_WORDS, UNITS_S) if is_numbered else _FILLERS
    for column in found:
        if column.role in _REPEATABLE:
            wording = frozenset(words(column.title)) - unimportant
            series.setdefault((column.role, wording), []).append(column)
    lengths = {role: len(own) for (role, _), own in series.items() if len(own) > 1}
    n_seizures = lengths.get("start", 0)
    if not n_seizures or n_seizures not in (lengths.get("end"), lengths.get("duration")):
        return [found]
    repeated = [sorted(own, key=_number) for own in series.values() if len(own) == n_seizures]
    shared = [column for column in found if not any(column in own for own in repeated)]
    return [[*shared, *own] for own in zip(*repeated, strict=True)]


def _number(column: Column) -> list[int]:
    return list(map(int, re.findall(r"\d+", column.title)))


def _make_header(titles: tuple[str, ...], found: list[Column], unread: tuple[int, ...]) -> Header:
    columns: dict[str, Column] = {}
    clashes = []
    for column in sorted(found, key=lambda column: column.rank, reverse=True):
        best = columns.setdefault(column.role, column)
        if (
            best is not column
            and best.rank == column.rank
            and column.role not in (*MEANING_ROLES, "onset_channel", "other")
        ):
            clashes.append((best.title, column.title))
    # "Start date" alone, without "Start time", holds both.
    for role, date_role in (("start", "date"), ("end", "end_date")):
        dated = columns.get(date_role)
        if role not in columns and dated and role in map(_ROLES.get, words(dated.title)):
            columns[role] = replace(columns.pop(date_role), role=role)
    _share_units(columns)
    meaning = [column for role in MEANING_ROLES for column in found if column.role == role]
    return Header(titles, columns, tuple(meaning), unread, tuple(clashes))


@lru_cache(maxsize=4096)
def _read_title(index: int, title: str, chosen_role: str | None) -> Column | None:
    if len(title) > _MAX_LENGTH and not chosen_role:
        return None
    lower = title.casefold()
    pattern = " ".join(match[0] for match in _PATTERN.finditer(lower))
    text = " ".join(
        re.sub(r"(?<=[a-z])(?=[A-Z][a-z]|ID)|(?<=[A-Z])(?=[A-Z][a-z]{2})|_", " ", title).casefold().split()
    )
    text, n_clock = _CLOCK_PHRASE.subn(" ", _PATTERN.sub(" ", text))
    text, n_elapsed = _ELAPSED_PHRASE.subn(" ", text)
    found = set(words(text))
    role = chosen_role or _role(found, title)
    if role is None:
        return None
    units_s = {UNITS_S[word] for word in found & UNITS_S.keys()}
    two_parts = (
        "mm:ss" if re.match(r"m+:s", pattern) else "hh:mm" if re.fullmatch(r"h+:m+", pattern) else None
    )
    is_elapsed, is_clock = n_elapsed or found & _ELAPSED_WORDS, n_clock or found & _CLOCK_WORDS
    times = "elapsed" if is_elapsed else "clock" if is_clock else None
    # Under a header that promises 22:10, the number 22.10 is not seconds.
    unit_s = min(units_s) if len(units_s) == 1 else None if units_s or pattern or times == "clock" else 1.0
    if found & {"sample", "samples", "epoch", "epochs", "frame", "frames"}:
        unit_s = None
    rank = (
        bool(found & _ROLES.keys()),
        "clinical" not in found,
        bool(found & (SEIZURE_WORDS | _EEG_WORDS | {"event"})),
        bool(units_s),
        *_identifier_rank(role, found),
    )
    return Column(index, title, role, Notation(unit_s, two_parts, times), bool(units_s), rank)


def _role(found: set[str], title: str) -> str | None:
    """Return a title's role. One unknown word rules it out: "start (samples)" must not pass for seconds."""
    is_numbering = "#" in title or bool(
        found & {"no", "nr", "number", "num", "id"} and not found & {"of", "yes"}
    )
    asked = found - SEIZURE_WORDS - _QUESTION_WORDS
    if found and not is_numbering:
        if not asked and found & SEIZURE_WORDS:
            return "seizure"
        if asked and (role := next((role for role, own in _QUESTIONS.items() if asked <= own), None)):
            return role
    if not found or found - _KNOWN - _ROLES.keys():
        # "Channel label" and "drug start" are about something else.
        is_about_more = any(_ROLES.get(word, "type") != "type" for word in found)
        keyed = (
            role for role, own in _KEYWORDS.items() if found & own and (role == "note" or not is_about_more)
        )
        return "type" if found == {"y"} else next(keyed, None)
    roles = frozenset(_ROLES[word] for word in found & _ROLES.keys())
    if roles == {"date"} and "time" in found:
        return "start"
    if roles:
        return next(iter(roles)) if len(roles) == 1 else _COMBINED.get(roles)
    if found & _TIME_WORDS:
        return "start"
    if found <= {"eeg", "name"}:
        return "file"
    is_mark = found & _MARK_WORDS and found <= _MARK_WORDS | SEIZURE_WORDS | {"name", "text", "code", "eeg"}
    return "type" if is_mark and not is_numbering else None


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
