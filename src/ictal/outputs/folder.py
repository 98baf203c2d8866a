"""An output folder: what ictal wrote in it, and so what it may replace.

Each file gets a mark in `.ictal/written`, with the command that wrote it and a hash. A file without a mark,
another command's, or one that was edited since, is never replaced or removed.
"""

import hashlib
import json
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from ictal.errors import OptionError
from ictal.files import PathLike, replacing, scratch_folder, write_text

PRIVATE = ".ictal"

# The first release left no marks. The reports, tables and exports beside its reviews say what they are.
_UNMARKED = re.compile(
    rb"<title>Seizure detection|^onset\tprobability\n|^subject\t(day|hour)\thours\tseizures\t| X X ictal "
    rb"|^Onset,Duration,Annotation\n|^# MNE-Annotations\n# onset|onset_s,duration_s,start_clock,end_clock"
)


class OutputFolder:
    """A folder that `command` writes in. Make it before the work starts, so that a refusal comes at once.

    `patterns` match the files of one whole result, which `replacing` swaps together.
    """

    def __init__(self, path: PathLike, command: str, patterns: Sequence[str] = ()) -> None:
        self.path, self._command, self._patterns = Path(path), command, patterns
        if patterns:
            require_writable(self.path)
            self._earlier()

    def owns(self, name: str) -> bool:
        """Tell whether this command wrote a file, and nobody has changed it since."""
        path = self.path / name
        if not path.is_file():
            return False
        try:
            mark = json.loads(self._mark_path(name).read_bytes())
            return mark["command"] == self._command and _hash(path) in mark["sha256"]
        except FileNotFoundError:
            return self._command == "detect" and _is_from_first_release(path)
        except ValueError, KeyError, TypeError:
            return False

    def require_replaceable(self, name: str) -> None:
        """Raise `OptionError` if writing this file would lose something."""
        if os.path.lexists(self.path / name) and not self.owns(name):
            raise OptionError(
                f"{self.path / name} is kept: `ictal {self._command}` did not write it, or it was edited "
                "since. Choose another --out, or move it."
            )

    @contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        """Yield a scratch path, which becomes the file `name` if the block ends without an error."""
        with replacing(self.path / name) as scratch:
            yield scratch
            self._mark(name, scratch)

    def write(self, name: str, content: str | bytes) -> Path:
        """Write one file, and return its path."""
        with self.writing(name) as scratch:
            scratch.write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)
        return self.path / name

    def remove(self, *names: str) -> None:
        """Remove those of these files that it owns."""
        for name in filter(self.owns, names):
            (self.path / name).unlink()
            self._mark_path(name).unlink(missing_ok=True)

    @contextmanager
    def replacing(self) -> Iterator[Path]:
        """Yield a folder to write in. Only once that is complete do its files replace the earlier result."""
        with scratch_folder(self.path, "results") as staging:
            yield staging
            names = [path.relative_to(staging).as_posix() for path in staging.rglob("*") if path.is_file()]
            listing = self.path / PRIVATE / f"{self._command}.files"
            # Files that the patterns miss, such as another paper's tables, go with their result too.
            earlier = self._earlier().union(json.loads(listing.read_bytes()) if listing.exists() else ())
            for name in names:
                self._mark(name, staging / name)
            self.remove(*earlier.difference(names))
            write_text(listing, json.dumps(sorted(names)))
            for name in names:
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                (staging / name).replace(self.path / name)

    def _earlier(self) -> set[str]:
        paths = (path for pattern in self._patterns for path in self.path.glob(pattern))
        names = {path.relative_to(self.path).as_posix() for path in paths}
        for name in sorted(names):
            self.require_replaceable(name)
        return names

    def _mark(self, name: str, new: Path) -> None:
        """Allow for the old content as well as the new, since a killed run may leave either."""
        path, hashes = self.path / name, {_hash(new)}
        if path.is_file():
            hashes.add(_hash(path))
        if len(hashes) > 1 or not path.is_file():
            self.require_replaceable(name)
        write_text(self._mark_path(name), json.dumps({"command": self._command, "sha256": sorted(hashes)}))

    def _mark_path(self, name: str) -> Path:
        # Hashed, so that a search for results by name never finds a mark.
        return self.path / PRIVATE / "written" / hashlib.sha256(os.fsencode(name)).hexdigest()[:24]


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _is_from_first_release(path: Path) -> bool:
    receipt = path.parent / PRIVATE / f"{path.name.removesuffix('_events.tsv')}.json"
    if receipt.is_file():
        return _hash(path).encode() in receipt.read_bytes()
    with path.open("rb") as file:
        return bool(_UNMARKED.search(file.read(512)))


def require_writable(folder: Path) -> None:
    """Refuse a place that can't take the outputs, without making it."""
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise OptionError(f"{nearest} is not a folder. Name a folder for the output.")
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise OptionError(f"Can't write in {nearest}: {error.strerror}. Name another folder.") from None


def require_model_path(out: Path) -> None:
    """Refuse a model's path if it can't be written, or if anything but a model would be replaced."""
    if os.path.lexists(out) and not (out.is_file() and out.suffix == ".ictal"):
        raise OptionError(f"{out} exists, and is not a .ictal file. Give another name.")
    require_writable(out.parent)


def model_path(folder: Path, subject: str) -> Path:
    """Return where a subject's own model lies in a folder of models."""
    name = re.sub(r"[^\w .-]", lambda odd: quote(os.fsencode(odd[0]), safe=""), subject)
    return folder / f"{name}.ictal"


def file_name(subject: str) -> str:
    """Return a subject's name in a form that is one harmless part of a path."""
    return re.sub(r"[^\w.-]|^\.|\.$", "_", subject)[:60]


def distinct(names: Iterable[str]) -> Iterator[str]:
    """Yield each name, with a number after one that an earlier name would share a file with."""
    taken = set()
    for name in names:
        candidate, number = name, 1
        while candidate.casefold() in taken:
            number += 1
            candidate = f"{name}-{number}"
        taken.add(candidate.casefold())
        yield candidate
