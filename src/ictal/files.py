"""Writing files so that a crash or a full disk leaves the old one or the new one, never a part."""

import os
import secrets
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

PathLike = str | os.PathLike[str]

TEXT_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")

_TOKEN_BYTES = 6
_SCRATCH_PATTERN = f".{'[0-9a-f]' * 2 * _TOKEN_BYTES}.part"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, which takes its place if the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{secrets.token_hex(_TOKEN_BYTES)}.part")
    try:
        yield scratch
        scratch.replace(path)
    except OSError as error:
        if error.filename is None or Path(error.filename) == scratch:
            error.filename = str(path)
        raise
    finally:
        if scratch.exists():
            scratch.unlink()


@contextmanager
def clearing_abandoned(folders: Iterable[Path]) -> Iterator[None]:
    """Remove the scratch files that a killed process left in `folders`.

    Another process may be writing there too, so only those go that stay untouched throughout the block.
    """
    found = {}
    for scratch in (scratch for folder in folders for scratch in folder.glob(_SCRATCH_PATTERN)):
        with suppress(OSError):
            found[scratch] = scratch.stat().st_mtime_ns
    yield
    for scratch, written_ns in found.items():
        with suppress(OSError):
            if scratch.stat().st_mtime_ns == written_ns:
                scratch.unlink()


def read_text(path: Path) -> str:
    """Return the text of a small file that was saved as UTF-8, UTF-16 or Windows-1252."""
    from chardet import detect

    content = path.read_bytes()
    encoding = detect(content, include_encodings=TEXT_ENCODINGS)["encoding"]
    return content.decode(encoding or "utf-8", errors="replace")


@contextmanager
def scratch_folder(parent: Path | None, purpose: str) -> Iterator[Path]:
    """Yield a hidden folder that is removed afterwards, and remove those that killed processes left.

    It is a plain folder, because on Windows whatever is made in a temporary one stays private to its owner.
    Without a `parent` it lies among the system's temporary files, and is private.
    """
    place = (parent or Path(tempfile.gettempdir())).absolute()
    for lock in place.glob(".ictal-*.lock"):
        with suppress(OSError):
            with lock.open("r+b") as file:
                _lock(file)
                # An empty lock is one that its process is about to take.
                is_abandoned = bool(file.read(1))
            if is_abandoned:
                shutil.rmtree(lock.with_suffix(""), ignore_errors=True)
                lock.unlink()
    folder = place / f".ictal-{purpose}-{secrets.token_hex(_TOKEN_BYTES)}"
    lock = folder.with_suffix(".lock")
    place.mkdir(parents=True, exist_ok=True)
    try:
        with lock.open("xb", buffering=0) as file:
            # On a disk that has no locks the file stays empty, so the folder is never taken for abandoned.
            with suppress(OSError):
                _lock(file)
                file.write(b"1")
            folder.mkdir(mode=0o777 if parent else 0o700)
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        lock.unlink(missing_ok=True)


def _lock(file: BinaryIO) -> None:
    """Hold a file until it is closed or the process dies. Raises `OSError` if another holds it."""
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def write_text(path: Path, text: str) -> None:
    """Replace `path` with UTF-8 text."""
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="replace", newline="")
