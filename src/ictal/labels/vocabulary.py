"""What the text of a row or a mark means: seizure, background, doubt or unknown.

Sheets, event files and annotations share this one vocabulary. A text is known only if all the words that
matter are, so "seizure precautions" is no seizure, and "eye deviation" is not background.
"""

import re
import unicodedata
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cache, lru_cache
from typing import Literal

from ictal.errors import IctalWarning, LabelError
from ictal.labels.names import subject_key

type Meaning = Literal["seizure", "background", "doubt", "unknown"]

BLANK = "(blank)"
"""Stands for an empty cell where that leaves open what the row is."""


def word_set(text: str) -> frozenset[str]:
    """Return the words of a list that has spaces between them."""
    return frozenset(text.split())


# Words are in lower case and without accents, as `words` gives them.
SEIZURE_WORDS = word_set(
    "seizure seizures sz szs seiz szr ictal seisure siezure seizue anfall anfalle anfalls krampfanfall "
    "crise crises crisis crisi aanval aanvallen insult anfald napad приступ 发作 癫痫发作 発作 발작"
)
_NOUNS = SEIZURE_WORDS | word_set(
    "fnsz gnsz spsz cpsz absz tnsz cnsz tcsz atsz mysz gtc gtcs gtcsz btc btcs fbtc fbtcs sgtc sgtcs gtka "
    "ctcg fias absence absences absenz absencen ausencia assenza convulsion convulsions convulsao "
    "convulsione epilepticus ncse"
)
_TYPES = word_set(
    "focal partial generalized generalised tonic clonic tonicclonic myoclonic atonic hemiclonic hypermotor "
    "hyperkinetic automotor dialeptic gelastic convulsive nonconvulsive subclinical electrographic "
    "electroclinical spasm spasms status mal racine swd swds fa fia fas fic fpc tc tcs cps sps srs ncs se "
    "fokal fokale fokaler generalisiert generalisierter tonisch klonisch klonischer myoklonisch "
    "subklinisch epileptic hypomotor focale partielle generalisee tonique tonico clonique myoclonique "
    "infraclinique parcial generalizada tonica clonica mioclonica subclinica generalizzata focaal "
    "gegeneraliseerd"
)
# These say which seizure, or which of its edges, and may stand beside a bare "onset".
_QUALIFIERS = word_set(
    "a an the of to and in at is s de du des la le del della di da van der eeg ecog ieeg seeg electrical "
    "clinical clin definite def clear confirmed unequivocal earliest first second third last event episode "
    "type no nr number time comment note mark marker left right l r lt rt bilateral temporal frontal "
    "parietal occipital central mesial hippocampal lobe unknown klinisch klinischer clinique clinica"
)
# These may stand only beside a seizure's name: "sleep onset" is no onset.
_ATTRIBUTES = word_set(
    "epileptischer epileptique epileptica epilettica epileptische motor nonmotor non aware awareness "
    "unaware impaired preserved consciousness simple simplex complex complexe compleja komplex secondary "
    "secondarily sekundar generalization generalisation typical atypical habitual nocturnal sleep awake "
    "brief short long prolonged mild severe small big major minor subtle spontaneous recurrent induced "
    "evoked provoked kindled febrile neonatal infantile behavioral behavioural sensory autonomic activity "
    "pattern discharge rhythm phase grand petit f stage grade class score scale i ii iii iv v vi vii only "
    "arm leg hand face head side sided unclassified cluster true real"
)
_STARTS = word_set(
    "start starts started starting onset begin begins beginning began beginn anfang debut inicio comienzo "
    "inizio начало 开始"
)
_ENDS = word_set(
    "end ends ended ending offset stop stops stopped over termination terminates finished ende fin fine "
    "fim final einde eind конец 结束"
)
_EDGES = _STARTS | _ENDS | {"on", "off"}
_DOUBTS = word_set(
    "possible possibly poss probable probably prob likely unlikely suspected suspect suspicious "
    "questionable uncertain unsure unclear maybe perhaps doubt doubtful equivocal ambiguous borderline "
    "indeterminate undecided unconfirmed query candidate like fraglich fraglicher verdacht moglich "
    "moglicher unklar unsicher douteux douteuse incertain posible dudosa dudoso sospecha possibile dubbia "
    "sospetta possivel mogelijk mogelijke twijfel"
)
_LEFT_OUT = word_set("ignore ignored exclude excluded skip ignorieren ignorer ignorar")
_ARTIFACTS = word_set(
    "artifact artifacts artefact artefacts artefakt artefakte artefacto artefatto artefato artf noise"
)
_BETWEEN_SEIZURES = word_set(
    "spike spikes spiking polyspike polyspikes sharp sharps slowing ied ieds interictal postictal preictal "
    "lpd lpds gpd gpds pled pleds gped gpeds lrda grda hfo hfos suppression interiktal postiktal "
    "intercritique interictale spsw"
)
_OTHER_THINGS = _BETWEEN_SEIZURES | word_set(
    "sleep sleeping asleep awake wake waking drowsy drowsiness arousal rem nrem sws spindle spindles apnea "
    "apnoea hypopnea snore rest resting exploring exploration grooming eating drinking feeding walking "
    "talking reading movement moving blink blinks blinking eyes eye photic ips hv hyperventilation "
    "impedance impedances impd calibration button pushbutton alarm medication meds lights video recording "
    "montage clip segment boundary stimulus stim stimulation baseline normal bad eyem chew shiv musc elpp "
    "elec emg ecg ekg eog pop vertex k schlaf wach ruhe augen sommeil eveil veille repos yeux sueno "
    "vigilia reposo ojos sonno veglia slaap"
)
_BESIDE_OTHER_THINGS = word_set(
    "push pushed press pressed patient pt open opened closed close on off check test stage n w hz quiet "
    "active slow wave waves discharge discharges epileptiform activity period state new change acq skip "
    "electrode train complex muscle auf zu offen geschlossen ouverts fermes abiertos cerrados"
)
_YES = word_set("1 yes y true t x ✓ ✔ + ja j oui si sim wahr vrai accepted accept confirmed definite")
_NO = word_set("0 no n false f nein non nee nao falsch faux none nothing")

_SEIZURE = f"(?:{'|'.join(sorted(_NOUNS))})"
_DENIAL = re.compile(
    r"\b(no|not|non|without|keine?n?|nicht|ohne|pas|sans|aucune|absence (?=d)|sin|sem|nessuna|geen|zonder) ?"
    rf"((an?|any|de|d|une?|una|ein|epileptic|clinical|eeg|electrographic|real|true|further) )*"
    rf"({_SEIZURE}|events?)\b|\b{_SEIZURE} ?(free|frei|none$)\b|^(bckg|background|hintergrund)$"
)
_NOT_EPILEPTIC = re.compile(
    r"(?<!not )\b(pnes|pnea|nes|nee|nead|nesz|cnep|psychogen\w*|psicogen\w*|dissociative?|dissoziativ\w*"
    rf"|pseudo ?{_SEIZURE}|(non|not|nicht|no|nao|niet) ?epile\w+|syncope|synkope"
    r"|functional(?= (seizure|event|episode)|$)"
    r"|false (alarm|positive|detection)|fehlalarm|fausse alarme|falsa alarma|rejected)\b"
)
_NEAR_SEIZURE = re.compile(rf"\b(pre|post|inter|peri|anti|before|after) ({_SEIZURE}|ictale)\b")
_ABOUT_SEIZURES = re.compile(
    rf"\b{_SEIZURE} (button|alarm|detection|detector|probability|medication|meds|precautions?"
    r"|monitoring|onset zone)\b"
)
_GRADE = re.compile(r"(stage|grade|class|score|stadium|stade|grad|grado|rs?|s) ?([1-8]|i{1,3}|iv|vi{0,2})")
_GRADES = re.compile(r"([1-8]|i{1,3}|iv|vi{0,2})([.,]\d|[ab+]| ?[-–/] ?[1-8])?|mild|moderate|severe")
_CLAUSE_END = re.compile(
    r"[,;:(\[/|]|\s[-–—]\s|\s(?:with|without|w|from|during|followed|then|mit|ohne|avec|sans|con|sin|com)\b",
    re.IGNORECASE,
)
_WORD_BREAK = re.compile(
    r"(?<=[a-z])(?=[A-Z][a-z])|(?i:(?:(?<=sz)|(?<=seizure)|(?<=anfalls))(?=onset|offset|start|end|beginn))"
)
_ELECTRODE = re.compile(r"\b[A-Z][A-Za-z]{0,3}'?\d+(-[A-Za-z]{0,4}\d+)?\b")
_CONTACTS = re.compile(r"\b[A-Z]{1,4}'?\d+-\d+\b")
_REVIEW = (
    r"(review|scor|check|read|annotat|analy[sz]|label|rated|rating|done|seen|look|mark|assess|verif|finish|complet"
    r"|befund|gesicht|ausgewert|gepruft|angesehen|relu|lue?$|revu|revis|anota|valut|beoordeel|bekeken)"
)
_UNREVIEWED = re.compile(
    rf"\b(not|never|needs?|to|awaiting|for|under|partly|partially|nicht|pas|non|sin|no(?= revis)|nao|niet)"
    rf"( (yet|been|be|fully|encore|ete|ancora))* {_REVIEW}"
    r"|\bun(review|scor|check|read|annotat|analy|label|rated|usable|interpret|gesicht|gepruft|befund)"
    r"|\b(pending|todo|to do|tbd|tbc|not yet|in progress|incomplete|corrupt\w*|illegible|ausstehend|offen$"
    r"|noch nicht|pas encore|en attente|a (relire|revoir|faire|lire|analyser)|pendiente|pendente|por revisar"
    r"|da (rivedere|fare)|nog niet|(review|check|score) later|(can t|cannot|could not|couldn t) (be )?open)"
)
_MAX_LENGTH = 200
_MAX_CLAUSE_WORDS = 4
_MAX_LISTED = 20


class UnknownTypeError(LabelError):
    """Labels hold values of which only the user can say whether they are seizures."""

    def __init__(self, values: Sequence[str], where: str) -> None:
        super().__init__(values, where)
        self.values, self._where = values, where

    def __str__(self) -> str:
        return (
            f"{self._where}: it is not known whether these are seizures: {quote(self.values)}. Name those "
            "that are with --seizure-types A,B (seizure_types= in Python), or give --seizure-types none. The "
            "rest then count as background. If their column is about something else, give --columns "
            "other=TITLE."
        )


@dataclass(frozen=True, slots=True)
class Term:
    """What a text says.

    Attributes
    ----------
    edge : {"start", "end"} or None
    names : frozenset of str
        Its words for a seizure. Free text, such as "says he had a sz", has some and yet is `unknown`.
    number : int or None
        The 7 of "sz onset #7".
    denies : bool
        It says that something is no seizure, as "artifact" does and "sleep" does not.
    is_secondary : bool
        It marks a sign or a phase, such as "clinical onset" or "clonic", which may fall within a seizure.
    """

    meaning: Meaning
    edge: str | None = None
    names: frozenset[str] = frozenset()
    number: int | None = None
    denies: bool = False
    is_secondary: bool = False


class Vocabulary:
    """The built-in words, and the user's own `seizure_types`, which go before them."""

    def __init__(self, seizure_types: str | Iterable[object] | None = None) -> None:
        listed = seizure_types.split(",") if isinstance(seizure_types, str) else seizure_types
        names = [str(name).strip() for name in (() if listed is None else listed)]
        self.is_answered = seizure_types is not None
        self._given = {subject_key(name): name for name in names if name and name.casefold() != "none"}
        self._met: set[str] = set()
        self.read = cache(self._read)

    def read_cell(self, text: str, role: str) -> Term:
        """Read a cell of a column whose `role` is `type`, `grade`, `verdict` for yes and no, or `event`.

        A `type` may be "stage 4", and a `grade` a bare 4. An `event` may be neither.
        """
        if (term := self.read(text)).meaning != "unknown":
            return term
        plain = _unaccented(text).casefold().strip(" .")
        if role == "verdict":
            plain = re.sub(r"[.,]0+$", "", plain)
            # A column called "seizure" may number the seizures, or count them.
            if plain in _YES or (plain.isdecimal() and plain.strip("0")):
                return Term("seizure")
        if plain in _NO and (role == "verdict" or len(plain) > 1):
            return Term("background", denies=True)
        is_grade = (role != "event" and _GRADE.fullmatch(plain)) or (
            role == "grade" and _GRADES.fullmatch(plain.lstrip("0"))
        )
        return Term("seizure") if is_grade else term

    def settle(self, unknown: Sequence[str], where: str, *, is_whole_study: bool) -> None:
        """Ask about unknown values in a LabelError or, once the user has answered, warn of them."""
        if not self.is_answered:
            raise UnknownTypeError(unknown, where)
        keys = [subject_key(value) for value in unknown]
        # A misspelt type would turn its seizures into background.
        for key, name in self._given.items() if is_whole_study else ():
            if key not in self._met and get_close_matches(key, keys, cutoff=0.8):
                raise LabelError(
                    f"{where}: no value is {name!r}, but there are {quote(unknown)}. Correct --seizure-types "
                    "(seizure_types= in Python)."
                )
        warnings.warn(f"{where}: counted as background: {quote(unknown)}.", IctalWarning, stacklevel=2)

    def _read(self, text: str) -> Term:
        text = re.sub(r"^(comment|note|annotation) ?[/:]", "", text[:_MAX_LENGTH], flags=re.IGNORECASE)
        if self._given:
            stem, edge = split_edge(text)
            numbered = " ".join(part for part in re.split(r"[\s_]+", text) if part.casefold() not in _EDGES)
            spellings = (text, text.partition(",")[0], *((numbered, stem) if edge else ()))
            if key := next((key for key in map(subject_key, spellings) if key in self._given), None):
                self._met.add(key)
                return Term("seizure", edge, frozenset({subject_key(stem) or key}))
        return _read_text(text.strip())


def words(text: str) -> list[str]:
    """Split text into lower-case words without accents, at anything but letters and within camelCase."""
    return re.findall(r"[^\W\d_]+", _WORD_BREAK.sub(" ", _unaccented(text)).casefold())


def split_edge(text: str) -> tuple[str, str | None]:
    """Return what a text such as "wobble starts" is about, and the edge that it names."""
    found = words(text[:_MAX_LENGTH])
    edge = _edge(found)
    return " ".join(word for word in found if not edge or word not in _EDGES), edge


def says_unreviewed(note: str) -> bool:
    """Tell whether a note says that nobody has looked yet, or that nobody could."""
    return bool(_UNREVIEWED.search(" ".join(words(note[:_MAX_LENGTH]))))


def casts_doubt(note: str, *, counts_artifacts: bool = False) -> bool:
    """Tell whether a short clause of a note says that its row may be no seizure, as "not a seizure" does.

    "Muscle artifact" may describe a seizure, so it counts only with `counts_artifacts`.
    """
    for clause in filter(None, map(str.strip, re.split(r"[,;.(]| - ", note[:_MAX_LENGTH]))):
        if len(found := words(clause)) > _MAX_CLAUSE_WORDS:
            continue
        sentence = " ".join(found)
        rest = set(found) - _DOUBTS - _LEFT_OUT - SEIZURE_WORDS - {"a", "an", "event", "just", "only"}
        is_hedged = not rest and ("?" in clause or not (_DOUBTS | _LEFT_OUT).isdisjoint(found))
        is_denied = _DENIAL.fullmatch(sentence) and found[-1] in SEIZURE_WORDS
        is_artifact = (
            counts_artifacts and 0 < len(rest) < 3 and found[-1] in _ARTIFACTS and "with" not in rest
        )
        if (
            is_hedged
            or is_denied
            or is_artifact
            or _NOT_EPILEPTIC.search(sentence)
            or _UNREVIEWED.match(sentence)
        ):
            return True
    return False


def quote(values: Sequence[str]) -> str:
    """List values for a message."""
    more = f" and {len(values) - _MAX_LISTED} more" if len(values) > _MAX_LISTED else ""
    return ", ".join(repr(value[:60]) for value in values[:_MAX_LISTED]) + more


def _unaccented(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize(
        "NFC", re.sub(r"(?<=[A-Za-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFKD", text))
    )


def _edge(found: Sequence[str]) -> str | None:
    # "On" and "off" are edges in "sz on", but not in "seizure on the left".
    last = found[-1] if len(found) > 1 else ""
    starts, ends = last == "on" or not _STARTS.isdisjoint(found), last == "off" or not _ENDS.isdisjoint(found)
    return None if starts == ends else "start" if starts else "end"


# Event files are read one by one, and repeat a few types.
@lru_cache(maxsize=1024)
def _read_text(text: str) -> Term:
    # Persyst's own notes, its detections among them, start with @.
    if text.startswith("@"):
        return Term("background")
    found = words(text)
    head, *tail = [clause for clause in _CLAUSE_END.split(text) if words(clause)] or [""]
    sentence, opening = " ".join(found), " ".join(words(head))
    names = _NOUNS.intersection(found)
    # "V.a." is the German "suspected".
    is_doubt = (
        "?" in text
        or found[:2] == ["v", "a"]
        or not _DOUBTS.isdisjoint(found)
        or bool(names and {"vs", "or"} & set(found))
    )
    if _LEFT_OUT.intersection(found[:1]):
        return Term("doubt", _edge(found))
    is_none = names and re.match(r"0 [a-z]", text)
    if is_none or _DENIAL.search(opening) or _DENIAL.match(sentence) or _NOT_EPILEPTIC.search(sentence):
        return Term("doubt" if is_doubt else "background", names=names or frozenset({"seizure"}), denies=True)
    if _NEAR_SEIZURE.search(opening) or _ABOUT_SEIZURES.search(opening):
        return Term("background")
    term = _read_seizure(text) or _read_seizure(head) or _read_other(found, names)
    if (
        term.meaning == "seizure"
        and any(casts_doubt(clause, counts_artifacts=True) for clause in tail)
        and " with" not in text
    ):
        is_doubt = True
    return replace(term, meaning="doubt", is_secondary=True) if is_doubt else term


def _read_seizure(text: str) -> Term | None:
    """Read a text that names a seizure or its edge, and nothing else."""
    every = words(text)
    has_noun = not _NOUNS.isdisjoint(every)
    kept = (_ELECTRODE if has_noun else _CONTACTS).sub(
        lambda one: one[0] * bool(_NOUNS & {*words(one[0])}), text
    )
    found = [word for word in words(kept) if word not in _DOUBTS]
    edge, names = _edge(found), (_NOUNS | _TYPES).intersection(found)
    rest = set(found) - names - _STARTS - _ENDS - _QUALIFIERS - ({"on", "off"} if edge else set())
    if names:
        # Whatever follows "sz onset" says where or how, as does whatever follows SzCORE's prefix.
        is_open_ended = re.fullmatch(r"sz[_-][\w-]+", text, re.IGNORECASE) or (
            len(found) > 1 and found[0] in _NOUNS and _edge(found[1:2])
        )
        if (rest - _ATTRIBUTES and not is_open_ended) or ("no" in found and not re.search(r"\d", text)):
            return None
        if re.fullmatch(r"(?i)racine\D*0", text):
            return None
    elif rest or not edge or "no" in found:
        return None
    elif {"event", "episode"} & set(found) or not (
        {"onset", "offset", "clinical", "definite"} & set(found) or found == ["eeg", "end"]
    ):
        # A bare "end" may close a seizure, but is as likely the end of something else.
        return Term("unknown", edge)
    number = re.search(r"(?i)(?:#|sz|seizure)[ _#]*(\d{1,6})\b", text)
    is_clinical = any(word.startswith(("clin", "klin")) for word in found) and "eeg" not in found
    is_phase = bool(names) and not has_noun and "electrographic" not in names
    names -= {"electrographic"} if edge else set()
    names -= {"epileptic"} if has_noun else set()
    return Term(
        "seizure", edge, names, int(number[1]) if number else None, is_secondary=is_clinical or is_phase
    )


def _read_other(found: Sequence[str], names: frozenset[str]) -> Term:
    rest = set(found) - _BESIDE_OTHER_THINGS - _QUALIFIERS - _STARTS - _ENDS - _DOUBTS
    if not names and not _ARTIFACTS.isdisjoint(found):
        return Term("background", denies=True)
    if not _BETWEEN_SEIZURES.isdisjoint(found):
        rest -= {"focal", "generalized", "generalised"}
    # Spike-and-wave is interictal in one lab, and an absence seizure in another.
    is_spike_wave = bool({"spike", "polyspike"} & rest and "wave" in found and "interictal" not in found)
    # The start of something else tells whose the next bare "end" may be. Its own end is of no interest.
    edge = "start" if _edge(found) == "start" else None
    if rest and rest <= _OTHER_THINGS and not is_spike_wave:
        return Term("background", edge)
    return Term("unknown", edge, names)
