"""The spellings of one subject's name. Counted as two, a subject could be on both sides of a split."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from ictal.errors import LabelError

_SEPARATORS = re.compile(r"(?<=[^\W_])[\s_.\-\u2010-\u2015]+(?=[^\W_])")


@lru_cache(maxsize=4096)
def subject_key(name: str) -> str:
    """Return what `Rat 1`, `rat_1` and `RAT1.` share. `1-2` stays apart from `12`, and `A+` from `A-`."""
    text = unicodedata.normalize("NFKC", name).casefold()
    text = "".join(letter for letter in text if unicodedata.category(letter) != "Cf")
    text = _SEPARATORS.sub("\0", " ".join(text.split()).strip(" .,;:'\"\u2018’“”"))
    return re.sub(r"(?<!\d)\0|\0(?!\d)", "", text).replace("\0", "-") or name.strip()


def loose_key(name: str) -> str:
    """Return `subject_key` without accents and leading zeros, which may or may not tell subjects apart."""
    unaccented = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", subject_key(name)))
    return re.sub(r"(?<!\d)0+(?=\d)", "", unaccented)


def unify_spellings(names: Iterable[str], source: str) -> dict[str, str]:
    """Map each name to its first spelling. Names such as `P1` and `P01` raise a LabelError about `source`."""
    first: dict[str, str] = {}
    spellings = {}
    for name in dict.fromkeys(names):
        spellings[name] = first.setdefault(loose_key(name), name)
        if subject_key(spellings[name]) != subject_key(name):
            raise LabelError(
                f"{source}: {spellings[name][:60]!r} and {name[:60]!r} may be one subject or two. Spell them "
                "alike, or clearly differently."
            )
    return spellings
