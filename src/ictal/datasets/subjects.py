"""Whose recording is it, by its path?"""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from ictal.errors import OptionError
from ictal.labels.names import subject_key

ADVICE = (
    "Say which level of the path is the subject with --subject-level N (subject_level= in Python; 1 is "
    "the first below the folder given), or give a sheet with a subject column."
)

_BIDS_SUBJECT = re.compile(r"(?<![^\W_])sub-[^\W_]+")
# CHB-MIT's case 21 is the patient of case 1, recorded again a year and a half later.
_SAME_PERSON = {"chb21": "chb01", "sub-chb21": "sub-chb01"}
_PUBLIC_SET_SUBJECT = re.compile(r"(chb|PN)\d\d")

_MONTH = r"(0?[1-9]|1[0-2]|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*)"
_DAY, _YEAR, _SEPARATOR = r"(0?[1-9]|[12]\d|3[01])", r"(19|20)\d\d", r"[-_. ]"
_DATE = "|".join(
    [
        rf"{_YEAR}{_SEPARATOR}{_MONTH}{_SEPARATOR}{_DAY}",
        rf"{_YEAR}(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])",
        rf"({_DAY}{_SEPARATOR}{_MONTH}|{_MONTH}{_SEPARATOR}{_DAY}),?{_SEPARATOR}({_YEAR}|\d\d)",
        rf"{_DAY}(?=[a-z]){_MONTH}({_YEAR}|\d\d)",
    ]
)
_OCCASION = (
    r"(day|night|week|month|visit|session|ses|run|part|rec|recording|admission|stay|tag|nacht|jour|nuit)"
)
_VISIT = re.compile(
    "|".join(
        [
            rf"({_DATE})([-_ t]\d\d([-_.:h]?\d\d){{1,2}})?",
            rf"{_OCCASION}({_SEPARATOR}?(-?\d+[a-z]?|{_DATE}))?",
            r"ses-[^\W_]+|baseline|follow[-_ ]?up\d*|(mon|tues|wednes|thurs|fri|satur|sun)day",
            # TUSZ's sessions and montages.
            r"s\d{3}_\d{4}(_\d\d_\d\d)?|\d\d_tcp_\w+",
        ]
    ),
    re.IGNORECASE,
)


def person(subject: str) -> str:
    """Return the one name of a person whom a public data set lists under two."""
    return _SAME_PERSON.get(subject.casefold(), subject)


class PathSubjects:
    """Finds subjects by `sub-*`, or else by the deepest folder that does not name a visit.

    With `level`, the subject is instead that part of the path: 0 is the folder given, 1 what lies in it.
    """

    def __init__(self, level: int | None = None) -> None:
        if level is not None and level < 0:
            raise OptionError(f"The subject level must be 0 or more, got {level}.")
        self._level = level
        self._places: dict[str, dict[tuple[str, ...], Path]] = defaultdict(dict)

    def find(self, root: Path, name: str) -> str:
        """Return the subject of the file at the relative path `name` below the absolute `root`."""
        *folders, file = name.split("/")
        if self._level is not None:
            levels = [root.name, *folders, file.rpartition(".")[0] or file]
            if self._level >= len(levels):
                raise OptionError(f"{root / name} has no level {self._level} to take the subject from.")
            return person(levels[self._level])
        if bids := _BIDS_SUBJECT.search(f"{root.name}/{name}"):
            return person(bids[0])
        place = _without_visits((*root.parts, *folders))
        subject = person(place[-1])
        if not _PUBLIC_SET_SUBJECT.fullmatch(subject):
            self._places[subject].setdefault(place, root)
        return subject

    def is_inferred(self, subject: str) -> bool:
        """Tell whether a name is only that of a folder, which may hold several subjects."""
        return subject in self._places

    def doubts(self) -> dict[str, str]:
        """Return what is wrong with each name whose folder may not be one subject."""
        roots = {place: root for places in self._places.values() for place, root in places.items()}
        doubts = {}
        alike: dict[str, list[tuple[str, ...]]] = defaultdict(list)
        for subject, places in self._places.items():
            alike[subject_key(subject)] += places
        for subject in self._places:
            first, *others = alike[subject_key(subject)]
            if others:
                doubts[subject] = f"{_show([first, others[0]])} have the same name, and may be two subjects."
            # Loose files in the study's own folder say nothing about the folders beside them.
            elif first[:-1] in roots and len(first) - 1 > len(_without_visits(roots[first].parts)):
                doubts[subject] = (
                    f"{_show([first[:-1], first])} both hold recordings, and may be one subject."
                )
        return doubts


@lru_cache(maxsize=4096)
def _without_visits(folders: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(folder for folder in folders if not _VISIT.fullmatch(folder))


def _show(places: Iterable[tuple[str, ...]]) -> str:
    return " and ".join(str(Path(*place)) for place in places)
