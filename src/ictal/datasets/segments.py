"""Folders of short clips, one folder per class."""

import math
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np
from numpy.typing import NDArray

from ictal.datasets.clips import SUFFIXES, Clip, read_clip
from ictal.errors import IctalWarning, LabelError, OptionError, RecordingError
from ictal.files import PathLike
from ictal.labels.tables import read_table

MIN_RATE_HZ, MAX_RATE_HZ = 1.0, 1e6

_NOTES = ("readme", "license", "licence", "__macosx")


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Segments:
    """Labelled clips.

    Attributes
    ----------
    clips : tuple of ndarray of shape (n_channels, n_samples)
        Microvolts, all at `rate_hz`. Lengths and channel counts may differ.
    classes : ndarray of shape (n_clips,)
        Indices into `class_names`.
    paths : tuple of Path
    problems : tuple of str
        One line for each file that could not be read, and was left out.
    """

    clips: tuple[NDArray[np.float32], ...]
    classes: NDArray[np.intp]
    class_names: tuple[str, ...]
    paths: tuple[Path, ...]
    rate_hz: float
    problems: tuple[str, ...] = ()


def find_clips(path: Path) -> list[Path]:
    """Return a file itself, or the clips in and below a folder, sorted, without hidden files and notes."""
    if not path.is_dir():
        return [path]
    found = []
    for parent, folders, files in os.walk(path):
        folders[:] = filter(_may_hold_clips, folders)
        found += [Path(parent, name) for name in files if _may_hold_clips(name)]
    return sorted(file for file in found if file.suffix.lower() in SUFFIXES)


def read_clips(
    paths: Sequence[Path], *, rate_hz: float | None = None, unit: str | None = None
) -> tuple[dict[Path, tuple[NDArray[np.float32], float]], list[str]]:
    """Return each readable file's signal and rate, and one line for each of the others.

    `rate_hz` is the rate of files that state none. A file that states another is refused.
    """
    if rate_hz is not None and not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        raise OptionError(f"--rate must be from {MIN_RATE_HZ:g} to {MAX_RATE_HZ:.0f} Hz, got {rate_hz}.")
    clips, problems = {}, []
    for path in paths:
        try:
            clip = read_clip(path, unit=unit)
            clips[path] = clip.signal_uv, _rate_of(path, clip, rate_hz)
        except RecordingError as error:
            problems.append(str(error))
        except OSError as error:
            problems.append(f"{path}: {error.strerror}.")
    return clips, problems


def load_segments(
    folder: PathLike,
    *,
    rate_hz: float | None = None,
    merge: Mapping[str, Sequence[str]] | None = None,
    unit: str | None = None,
) -> Segments:
    """Read a folder that has one sub-folder of clips per class.

    Parameters
    ----------
    rate_hz : float, optional
        Needed for files that state no rate.
    merge : mapping, optional
        A new class's name to the folders that it joins, such as ``{"healthy": ["Z", "O"]}``.
    unit : str, optional
        The unit of EDF channels whose header gives none.
    """
    root = Path(folder)
    inside = [child for child in sorted(root.iterdir()) if child.is_dir() and _may_hold_clips(child.name)]
    files = {child.name: paths for child in inside if (paths := find_clips(child))}
    names = _class_of_folder(list(files), merge or {})
    if len(set(names.values())) < 2:
        raise LabelError(
            f"{root} needs at least two classes, each a sub-folder of clips ({', '.join(SUFFIXES)}). "
            f"It has: {', '.join(sorted(set(names.values()))) or 'none'}."
        )
    labels = {path: names[name] for name, paths in files.items() for path in paths}
    clips, problems = read_clips(list(labels), rate_hz=rate_hz, unit=unit)
    class_names = sorted(set(names.values()))
    if lost := sorted(set(class_names) - {labels[path] for path in clips}):
        raise RecordingError("\n".join([*problems, f"No clip of the class {lost[0]} could be read."]))
    by_rate = {rate: path for path, (_, rate) in clips.items()}
    slowest, fastest = min(by_rate), max(by_rate)
    if not same_rate(slowest, fastest):
        raise RecordingError(
            f"{by_rate[slowest]} is at {slowest:g} Hz but {by_rate[fastest]} at {fastest:g} Hz. A model "
            "could learn the recorder instead of the class: bring the clips to one rate."
        )
    return Segments(
        clips=tuple(signal for signal, _ in clips.values()),
        classes=np.array([class_names.index(labels[path]) for path in clips]),
        class_names=tuple(class_names),
        paths=tuple(clips),
        rate_hz=slowest,
        problems=tuple(problems),
    )


def as_segments(data: PathLike | Segments, rate_hz: float | None) -> Segments:
    """Return loaded clips as they are, or load a folder with a warning for each file that is left out."""
    if isinstance(data, Segments):
        return data
    segments = load_segments(data, rate_hz=rate_hz)
    for problem in segments.problems:
        warnings.warn(f"Left out: {problem}", IctalWarning, stacklevel=3)
    return segments


def read_groups(sheet: PathLike, paths: Sequence[Path]) -> NDArray[np.intp]:
    """Return each clip's group number, from a table with the columns `file` and `group`.

    A file is named by the end of its path, with or without its suffix. Every clip must be listed.
    """
    rows = read_table(Path(sheet)).rows
    file_column, group_column = 0, 1
    for index, row in enumerate(rows[:20]):
        header = [text.casefold() for text in row.texts]
        files = [column for column, text in enumerate(header) if text.startswith(("file", "path", "clip"))]
        groups = [
            column for column, text in enumerate(header) if text.startswith(("group", "subject", "patient"))
        ]
        if files and groups and not any(letter.isdigit() for letter in header[files[0]]):
            file_column, group_column, rows = files[0], groups[0], rows[index + 1 :]
            break
    listed: dict[str, set[str]] = {}
    for row in rows:
        file, group = (row.texts[c] if c < len(row.cells) else "" for c in (file_column, group_column))
        if file and group:
            key = PurePosixPath(file.replace("\\", "/").casefold()).as_posix().lstrip("/")
            listed.setdefault(key, set()).add(group.casefold())
    found = []
    for path in paths:
        spellings = [[part.casefold() for part in p.absolute().parts] for p in (path, path.with_suffix(""))]
        endings = ("/".join(parts[at:]) for at in range(len(spellings[0])) for parts in spellings)
        own = next((listed[ending] for ending in endings if ending in listed), set())
        if len(own) != 1:
            raise LabelError(
                f"{sheet} gives {len(own) or 'no'} groups for {path}. It needs the columns file and group, "
                f"and one row for each clip, such as {path.parent.name}/{path.name}."
            )
        found.append(min(own))
    return np.unique(found, return_inverse=True)[1]


def _may_hold_clips(name: str) -> bool:
    return not name.lower().startswith((".", "~$", *_NOTES)) and not name.endswith("_events.tsv")


def same_rate(first_hz: float, second_hz: float) -> bool:
    """Compare rates loosely: EDF states samples per record, which rounds rates such as 173.61 Hz."""
    return math.isclose(first_hz, second_hz, rel_tol=1e-3)


def _rate_of(path: Path, clip: Clip, given_hz: float | None) -> float:
    if clip.rate_hz is None:
        if given_hz is None:
            raise OptionError(f"{path} does not state its sampling rate. Give it with --rate HZ.")
        return given_hz
    if given_hz is not None and not same_rate(clip.rate_hz, given_hz):
        raise RecordingError(
            f"{path} states {clip.rate_hz:g} Hz, but --rate is {given_hz:g}. Leave --rate out."
        )
    if not MIN_RATE_HZ <= clip.rate_hz <= MAX_RATE_HZ:
        raise RecordingError(f"{path} states a rate of {clip.rate_hz:g} Hz, which no EEG has. Correct it.")
    return given_hz or clip.rate_hz


def _class_of_folder(folders: Sequence[str], merge: Mapping[str, Sequence[str]]) -> dict[str, str]:
    names: dict[str, str] = {}
    for name, members in merge.items():
        for member in members:
            if member not in folders:
                raise OptionError(f"--merge names {member!r}, but the classes are: {', '.join(folders)}.")
            if names.setdefault(member, name) != name:
                raise OptionError(f"--merge puts {member!r} in both {names[member]!r} and {name!r}.")
    return {folder: names.get(folder, folder) for folder in folders}
