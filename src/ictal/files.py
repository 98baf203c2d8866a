"""Writing files so that a crash or a full disk leaves the old one or the new one, never a part."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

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


def write_text(path: Path, text: str) -> None:
    """Replace `path` with UTF-8 text."""
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="replace", newline="")
