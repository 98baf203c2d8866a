"""Downloading public sets from PhysioNet: resumable, and checked against their published hashes."""

import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import requests

from ictal import __version__
from ictal.errors import IctalError, OptionError
from ictal.files import write_text

HOST = "https://physionet.org/files"
SUMS = "SHA256SUMS.txt"

_N_FRUITLESS_TRIES = 3
_TIMEOUT_S = 60
_CHUNK_BYTES = 1 << 16
_MAX_SUMS_BYTES = 5_000_000
_MAX_FILE_BYTES = 20_000_000_000
_SUM_LINE = re.compile(r"([0-9a-fA-F]{64}) [ *]?(?:\./)?(.+)")
# No part of a path may be `..`, hidden, a drive or a backslash, so that every file lands below the folder.
_SAFE_PART = re.compile(r"\w[\w .,+()-]*", re.ASCII)

Progress = Callable[[int, int | None], None]
"""Told how many of a file's bytes are there, and its size if the server gives it."""


class DownloadError(IctalError):
    """A file was refused by the server, or arrived damaged."""


@dataclass(frozen=True, slots=True)
class PublicSet:
    """Where a set lies below the host, and what its users agree to."""

    folder: str
    terms: str


SETS = {
    "chbmit": PublicSet(
        "chbmit/1.0.0",
        "CHB-MIT Scalp EEG Database (Shoeb 2009; Guttag 2010; PhysioNet), under the Open Data Commons "
        "Attribution License 1.0. Credit it as https://physionet.org/content/chbmit/1.0.0/ asks.",
    ),
    "siena": PublicSet(
        "siena-scalp-eeg/1.0.0",
        "Siena Scalp EEG Database (Detti 2020; PhysioNet), under Creative Commons Attribution 4.0. "
        "Credit it as https://physionet.org/content/siena-scalp-eeg/1.0.0/ asks.",
    ),
}


class Download:
    """A set on its way from `url` to the folder `out`. Use it in a `with` block."""

    def __init__(self, url: str, out: Path) -> None:
        self._url, self._out = url.rstrip("/"), out
        self._session = requests.Session()
        # Ranges and hashes refer to the bytes as stored, so nothing may be compressed on the way.
        self._session.headers.update({"Accept-Encoding": "identity", "User-Agent": f"ictal/{__version__}"})

    def __enter__(self) -> Download:
        return self

    def __exit__(self, *_: object) -> None:
        self._session.close()

    def list_files(self, subjects: Sequence[str] | None = None) -> dict[str, str]:
        """Return each file's hash by its path: the set's own notes, and the folders of these subjects."""
        text = self._get_sums()
        sums = _parse_sums(text, f"{self._url}/{SUMS}")
        folders = {name.partition("/")[0].casefold(): name.partition("/")[0] for name in sums if "/" in name}
        if unknown := [subject for subject in subjects or () if subject.casefold() not in folders]:
            raise OptionError(
                f"There is no subject {unknown[0]!r}. Choose from {', '.join(sorted(folders.values()))}."
            )
        write_text(self._out / SUMS, text)
        wanted = set(map(str.casefold, subjects or folders))
        kept = [name for name in sums if "/" not in name or name.partition("/")[0].casefold() in wanted]
        # Labels come before recordings, so that a download that is cut short can already be used.
        return {name: sums[name] for name in sorted(kept, key=lambda name: (name.endswith(".edf"), name))}

    def get(self, name: str, sha256: str, progress: Progress) -> bool:
        """Bring one file, unless it is there already. Return whether it had to be brought.

        Raises
        ------
        DownloadError
            If this file is refused or damaged.
        ConnectionError
            If the server can't be reached, so that other files need not be tried.
        """
        path = self._out / name
        if path.is_file() and _hash(path) == sha256:
            return False
        path.parent.mkdir(parents=True, exist_ok=True)
        # Hidden, so that half a file is never taken for a recording.
        part = path.with_name(f".{path.name}.part")
        # What an earlier run left may be the damaged half, so then the whole file gets a second try.
        for _ in range(2 if part.exists() else 1):
            self._complete(name, part, progress)
            if _hash(part) == sha256:
                part.replace(path)
                return True
            part.unlink()
        raise DownloadError(
            f"{name} doesn't match its published checksum, so it was not kept. Run the command again."
        )

    def _get_sums(self) -> str:
        content = b""
        try:
            with self._session.get(f"{self._url}/{SUMS}", stream=True, timeout=_TIMEOUT_S) as response:
                _check_status(response)
                for chunk in response.iter_content(_CHUNK_BYTES):
                    content += chunk
                    if len(content) > _MAX_SUMS_BYTES:
                        raise DownloadError(f"{response.url} is too long to be a list of checksums.")
        except requests.RequestException as error:
            raise self._unreachable(error) from error
        return content.decode(errors="replace")

    def _complete(self, name: str, part: Path, progress: Progress) -> None:
        """Fill `part`, going on after each cut for as long as the tries add something."""
        part.touch()
        most_bytes, n_fruitless = part.stat().st_size, 0
        while True:
            try:
                return self._append(name, part, progress)
            except requests.RequestException as error:
                n_bytes = part.stat().st_size
                n_fruitless = 0 if n_bytes > most_bytes else n_fruitless + 1
                most_bytes = max(most_bytes, n_bytes)
                if n_fruitless < _N_FRUITLESS_TRIES:
                    continue
                if isinstance(error, requests.ConnectionError):
                    raise self._unreachable(error) from error
                raise DownloadError(
                    f"{name} keeps breaking off. Run the command again to resume it."
                ) from error

    def _append(self, name: str, part: Path, progress: Progress) -> None:
        n_bytes = part.stat().st_size
        headers = {"Range": f"bytes={n_bytes}-"} if n_bytes else {}
        url = f"{self._url}/{quote(name)}"
        with self._session.get(url, headers=headers, stream=True, timeout=_TIMEOUT_S) as response:
            if n_bytes and response.status_code == requests.codes.range_not_satisfiable:
                return
            _check_status(response)
            if response.status_code != requests.codes.partial_content:
                n_bytes = 0
            length = response.headers.get("Content-Length", "")
            size = n_bytes + int(length) if length.isdecimal() else None
            with part.open("ab" if n_bytes else "wb") as file:
                for chunk in response.iter_content(_CHUNK_BYTES):
                    n_bytes += file.write(chunk)
                    if max(n_bytes, size or 0) > _MAX_FILE_BYTES:
                        raise DownloadError(
                            f"{url} is over {_MAX_FILE_BYTES // 10**9} GB, as no file of this set is."
                        )
                    progress(n_bytes, size)

    def _unreachable(self, error: requests.RequestException) -> ConnectionError:
        return ConnectionError(
            f"{self._url} can't be reached ({type(error).__name__}). Check the network and run the command "
            "again: it resumes."
        )


def _check_status(response: requests.Response) -> None:
    if not response.ok:
        raise DownloadError(f"{response.url}: the server answered {response.status_code}. Try again later.")


def _parse_sums(text: str, url: str) -> dict[str, str]:
    sums = {}
    for number, line in enumerate(text.splitlines(), start=1):
        if not line.strip():
            continue
        listed = _SUM_LINE.fullmatch(line.strip())
        if not listed:
            raise DownloadError(
                f"{url}, line {number}: this is not a checksum and a file. Nothing was downloaded."
            )
        if not all(map(_SAFE_PART.fullmatch, listed[2].split("/"))):
            raise DownloadError(
                f"{url}, line {number}: {listed[2][:100]!r} is not a plain path within the set. "
                "Nothing was downloaded."
            )
        sums[listed[2]] = listed[1].lower()
    sums.pop(SUMS, None)
    if not sums:
        raise DownloadError(f"{url} lists no files. Try again later.")
    return sums


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
