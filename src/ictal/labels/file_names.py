"""Which recording a sheet means by a name that may lack its folder, its extension or its capitals."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from ictal.labels.szcore import event_stem


class FileNames:
    """An index of recordings, by absolute path."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._by_name: dict[str, dict[Path, list[str]]] = defaultdict(dict)
        self._folders: set[str] = set()
        for path in paths:
            parts = _parts(path.as_posix())
            self._folders.update(parts[-2:-1])
            for name in (path.name, path.stem, event_stem(path)):
                self._by_name[_key(name)][path] = parts

    def find(self, text: str, hints: Iterable[str] = ()) -> list[Path]:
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
