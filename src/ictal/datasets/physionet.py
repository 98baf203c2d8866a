"""Downloading public sets from PhysioNet: resumable, and checked against their published hashes."""

import hashlib
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import requests

from ictal import __version__
from ictal.errors import IctalError, OptionError, report_failures
from ictal.files import PathLike, write_text

HOST = "https://physionet.org/files"
SUMS = "SHA256SUMS.txt"
FOLDERS = {"chbmit": "chbmit/1.0.0", "siena": "siena-scalp-eeg/1.0.0"}
TERMS = {
    "chbmit": "CHB-MIT Scalp EEG Database (Shoeb 2009; Guttag 2010; PhysioNet), under the Open Data Commons "
    "Attribution License 1.0. Credit it as https://physionet.org/content/chbmit/1.0.0/ asks.",
    "siena": "Siena Scalp EEG Database (Detti 2020; PhysioNet), under Creative Commons Attribution 4.0. "
    "Credit it as https://physionet.org/content/siena-scalp-eeg/1.0.0/ asks.",
}

_N_FRUITLESS_TRIES = 3
_TIMEOUT_S = 60
_CHUNK_BYTES = 1 << 16
_MAX_SUMS_BYTES = 5_000_000
_MAX_FILE_BYTES = 20_000_000_000
_SUM_LINE = re.compile(r"([0-9a-fA-F]{64}) [ *]?(?:\./)?(.+)")
# No part of a path may be `..`, hidden, a drive or a backslash, so that every file lands below the folder.
_SAFE_PART = re.compile(r"\w[\w .,+()-]*", re.ASCII)

Progress = Callable[[str, int, int | None], None]
"""Told which file is arriving, how many of its bytes are there, and its size if the server gives it."""

_Show = Callable[[int, int | None], None]


class DownloadError(IctalError):
    """A file was refused by the server, or arrived damaged."""


class FetchResult(NamedTuple):
    """How many files were wanted, how many of them are there and checked, and how many of those are new."""

    n_wanted: int
    n_checked: int
    n_new: int


def fetch(
    name: str,
    out: PathLike,
    *,
    subjects: Sequence[str] | None = None,
    url: str | None = None,
    progress: Progress = lambda *_: None,
) -> FetchResult:
    """Download the set "chbmit" or "siena" to `out`, from PhysioNet or from the mirror at `url`.

    Files that are there already are only checked. One that is refused or damaged gives a warning, and a
    server that can't be reached raises `ConnectionError`.
    """
    if name not in FOLDERS:
        raise OptionError(f"There is no public set {name!r}. Choose from {', '.join(FOLDERS)}.")
    url = (url or f"{HOST}/{FOLDERS[name]}").rstrip("/")
    n_new = n_checked = 0
    try:
        with requests.Session() as session:
            # Ranges and hashes refer to the bytes as stored, so nothing may be compressed on the way.
            session.headers.update({"Accept-Encoding": "identity", "User-Agent": f"ictal/{__version__}"})
            sums = _list_files(session, url, Path(out), subjects)
            for number, (file, sha256) in enumerate(sums.items(), start=1):
                show = partial(progress, f"{number}/{len(sums)} {file}")
                try:
                    n_new += _download(session, f"{url}/{quote(file)}", Path(out, file), sha256, show)
                    n_checked += 1
                except DownloadError as error:
                    report_failures([f"{file}: {error}"])
    except requests.RequestException as error:
        raise ConnectionError(
            f"{url} can't be reached ({type(error).__name__}). Check the network and run the command "
            "again: it resumes."
        ) from error
    return FetchResult(len(sums), n_checked, n_new)


def _list_files(
    session: requests.Session, url: str, out: Path, subjects: Sequence[str] | None
) -> dict[str, str]:
    """Return each file's hash by its path: the set's own notes, and the folders of these subjects."""
    content = b""
    with session.get(f"{url}/{SUMS}", stream=True, timeout=_TIMEOUT_S) as response:
        _check_status(response)
        for chunk in response.iter_content(_CHUNK_BYTES):
            content += chunk
            if len(content) > _MAX_SUMS_BYTES:
                raise DownloadError(f"{response.url} is too long to be a list of checksums.")
    text = content.decode(errors="replace")
    sums = _parse_sums(text, f"{url}/{SUMS}")
    folders = {name.partition("/")[0].casefold(): name.partition("/")[0] for name in sums if "/" in name}
    if unknown := [subject for subject in subjects or () if subject.casefold() not in folders]:
        known = ", ".join(sorted(folders.values()))
        raise OptionError(f"There is no subject {unknown[0]!r}. Choose from {known}.")
    write_text(out / SUMS, text)
    wanted = set(map(str.casefold, subjects or folders))
    kept = [name for name in sums if "/" not in name or name.partition("/")[0].casefold() in wanted]
    # Labels come before recordings, so that a download that is cut short can already be used.
    return {name: sums[name] for name in sorted(kept, key=lambda name: (name.endswith(".edf"), name))}


def _download(session: requests.Session, url: str, path: Path, sha256: str, show: _Show) -> bool:
    """Download one file, unless it is there already. Return whether it had to be downloaded."""
    if path.is_file() and _hash(path) == sha256:
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    # Hidden, so that half a file is never taken for a recording.
    part = path.with_name(f".{path.name}.part")
    # What an earlier run left may be the damaged half, so then the whole file gets a second try.
    for _ in range(2 if part.exists() else 1):
        _complete(session, url, part, show)
        if _hash(part) == sha256:
            part.replace(path)
            return True
        part.unlink()
    raise DownloadError("it doesn't match its published checksum, so it was not kept. Run the command again.")


def _complete(session: requests.Session, url: str, part: Path, show: _Show) -> None:
    """Fill `part`, resuming after each break for as long as the tries add something."""
    part.touch()
    most_bytes, n_fruitless = part.stat().st_size, 0
    while True:
        try:
            return _append(session, url, part, show)
        except requests.RequestException as error:
            n_bytes = part.stat().st_size
            n_fruitless = 0 if n_bytes > most_bytes else n_fruitless + 1
            most_bytes = max(most_bytes, n_bytes)
            if n_fruitless < _N_FRUITLESS_TRIES:
                continue
            if isinstance(error, requests.ConnectionError):
                raise
            raise DownloadError("it keeps breaking off. Run the command again to resume it.") from error


def _append(session: requests.Session, url: str, part: Path, show: _Show) -> None:
    n_bytes = part.stat().st_size
    headers = {"Range": f"bytes={n_bytes}-"} if n_bytes else {}
    with session.get(url, headers=headers, stream=True, timeout=_TIMEOUT_S) as response:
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
                        f"it is over {_MAX_FILE_BYTES // 10**9} GB, as no file of this set is."
                    )
                show(n_bytes, size)


def _check_status(response: requests.Response) -> None:
    if not response.ok:
        raise DownloadError(f"{response.url}: the server answered {response.status_code}. Try again later.")


def _parse_sums(text: str, url: str) -> dict[str, str]:
    sums = {}
    for number, line in enumerate(text.splitlines(), start=1):
        if not line.strip():
            continue
        place, listed = f"Nothing was downloaded: {url}, line {number}", _SUM_LINE.fullmatch(line.strip())
        if not listed:
            raise DownloadError(f"{place} is not a checksum and a file.")
        if not all(map(_SAFE_PART.fullmatch, listed[2].split("/"))):
            raise DownloadError(f"{place}: {listed[2][:100]!r} is not a plain path within the set.")
        sums[listed[2]] = listed[1].lower()
    sums.pop(SUMS, None)
    if not sums:
        raise DownloadError(f"{url} lists no files. Try again later.")
    return sums


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
