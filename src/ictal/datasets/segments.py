"""Short clips in one folder per class, from text, CSV, .mat, .npy, EDF or BDF files."""

import math
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ictal.errors import ChannelError, LabelError, OptionError, RecordingError, report_failures
from ictal.files import PathLike
from ictal.labels.names import unify_spellings
from ictal.labels.tables import read_table, read_text
from ictal.recordings.montage import eeg_montage
from ictal.recordings.reading import read

MIN_RATE_HZ, MAX_RATE_HZ = 1.0, 1e6

Signal = NDArray[np.float32]

_NOTES = ("readme", "license", "licence", "__macosx")

SUFFIXES = (".txt", ".csv", ".tsv", ".mat", ".npy", ".edf", ".bdf")
MAX_CLIP_BYTES = 200_000_000
MAX_CHANNELS = 512
LARGEST_SAMPLE_UV = 1e9

_TELLING_BYTES = 256
_NOT_SIGNAL = re.compile(r"(t|times?|timestamps?|seconds?|sec|samples?|index|)\s*([(\[_].*)?", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"[-+]?\d+(,\d+([eE][-+]?\d+)?)?")
_RATE_NAMES = ("fs", "srate", "sfreq", "freq", "rate", "rate_hz", "sampling_rate", "sampling_frequency")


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

    clips: tuple[Signal, ...]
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
) -> tuple[dict[Path, tuple[Signal, float]], list[str]]:
    """Return each readable file's signal and rate, and one line for each of the others.

    `rate_hz` is the rate of files that state none. A file that states another is refused.
    """
    if rate_hz is not None and not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        raise OptionError(
            f"--rate (rate_hz=) must be {MIN_RATE_HZ:g} to {MAX_RATE_HZ:.0f} Hz, not {rate_hz}."
        )
    clips, problems = {}, []
    for path in paths:
        try:
            signal_uv, stated_hz = read_clip(path, unit=unit)
            clips[path] = signal_uv, _choose_rate(path, stated_hz, rate_hz)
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
    class_names = sorted(set(names.values()))
    if len(class_names) < 2:
        raise LabelError(
            f"{root} needs at least two classes, each a sub-folder of clips ({', '.join(SUFFIXES)}). "
            f"It has: {', '.join(class_names) or 'none'}."
        )
    labels = {path: names[name] for name, paths in files.items() for path in paths}
    clips, problems = read_clips(list(labels), rate_hz=rate_hz, unit=unit)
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


def as_segments(data: PathLike | Segments, **reading: Any) -> Segments:
    """Return loaded clips as they are, or load a folder with a warning for each file that is left out."""
    if isinstance(data, Segments):
        return data
    segments = load_segments(data, **reading)
    report_failures(segments.problems)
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
            key = PurePosixPath(_plain(file.replace("\\", "/"))).as_posix().lstrip("/")
            listed.setdefault(key, set()).add(group)
    groups_of = unify_spellings((group for own in listed.values() for group in sorted(own)), str(sheet))
    found = []
    for path in paths:
        spellings = [[_plain(part) for part in p.absolute().parts] for p in (path, path.with_suffix(""))]
        endings = ("/".join(parts[at:]) for at in range(len(spellings[0])) for parts in spellings)
        typed = next((listed[ending] for ending in endings if ending in listed), set())
        own = {groups_of[group].casefold() for group in typed}
        if len(own) != 1:
            raise LabelError(
                f"{sheet} gives {len(own) or 'no'} groups for {path}. It needs the columns file and group, "
                f"and one row for each clip, such as {path.parent.name}/{path.name}."
            )
        found.append(min(own))
    return np.unique(found, return_inverse=True)[1]


def _plain(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def _may_hold_clips(name: str) -> bool:
    return not name.lower().startswith((".", "~$", *_NOTES)) and not name.endswith("_events.tsv")


def same_rate(first_hz: float, second_hz: float) -> bool:
    """Compare rates loosely: EDF states samples per record, which rounds rates such as 173.61 Hz."""
    return math.isclose(first_hz, second_hz, rel_tol=1e-3)


def _choose_rate(path: Path, stated_hz: float | None, given_hz: float | None) -> float:
    if stated_hz is None:
        if given_hz is None:
            raise OptionError(f"{path} does not state its sampling rate. Give it with --rate (rate_hz=).")
        return given_hz
    if given_hz is not None and not same_rate(stated_hz, given_hz):
        raise RecordingError(f"{path} states {stated_hz:g} Hz, but --rate (rate_hz=) is {given_hz:g}.")
    if not MIN_RATE_HZ <= stated_hz <= MAX_RATE_HZ:
        raise RecordingError(f"{path} states a rate of {stated_hz:g} Hz, which no EEG has. Correct it.")
    return given_hz or stated_hz


def _class_of_folder(folders: Sequence[str], merge: Mapping[str, Sequence[str]]) -> dict[str, str]:
    names: dict[str, str] = {}
    for name, members in merge.items():
        for member in members:
            if member not in folders:
                raise OptionError(f"--merge names {member!r}, but the classes are: {', '.join(folders)}.")
            if names.setdefault(member, name) != name:
                raise OptionError(f"--merge puts {member!r} in both {names[member]!r} and {name!r}.")
    return {folder: names.get(folder, folder) for folder in folders}


def read_clip(path: Path, *, unit: str | None = None) -> tuple[Signal, float | None]:
    """Return a clip's signal, (n_channels, n_samples), and its rate if the file states one.

    In an array or a table, the longer axis is time and the values are microvolts. A file that holds no
    single, finite signal raises a `RecordingError` that names the file and the cause.
    """
    if path.stat().st_size > MAX_CLIP_BYTES:
        raise RecordingError(f"{path} is over {MAX_CLIP_BYTES // 10**6} MB, the limit for a clip. Cut it up.")
    suffix, rate_hz = path.suffix.lower(), None
    if suffix in (".edf", ".bdf"):
        values, rate_hz = _read_edf(path, unit)
    elif suffix == ".mat":
        values, rate_hz = _read_mat(path)
    elif suffix == ".npy":
        values = _read_npy(path)
    else:
        values = _read_text(path)
    values = np.atleast_2d(values.squeeze())
    if values.dtype.kind not in "fiu" or values.ndim > 2 or values.size < 2:
        raise RecordingError(
            f"{path} holds {values.dtype} of shape {values.shape}, not channels of real samples."
        )
    if len(values) > values.shape[1]:
        values = values.T
    if len(values) > MAX_CHANNELS:
        raise RecordingError(
            f"{path} has {len(values)} channels; the limit is {MAX_CHANNELS}. Is it one clip?"
        )
    if not (usable := np.abs(values) <= np.float64(LARGEST_SAMPLE_UV)).all():
        channel, sample = np.argwhere(~usable)[0]
        raise RecordingError(
            f"{path}: sample {sample + 1} is {values[channel, sample]:g}. "
            f"A clip must be finite, within ±{LARGEST_SAMPLE_UV:g} µV and without gaps."
        )
    return np.ascontiguousarray(values, np.float32), rate_hz


def _read_edf(path: Path, unit: str | None) -> tuple[NDArray[Any], float]:
    recording = read(path, unit=unit)
    indices = [pair.plus for pair in eeg_montage(recording.channels) if pair.plus is not None]
    if not indices:
        raise ChannelError(f"{path} has no EEG channel. It has: {', '.join(recording.labels)}.")
    if len(recording.spans) > 1:
        raise RecordingError(f"{path} has gaps, and a clip must be continuous. Cut it at them.")
    rate_hz = Counter(recording.channels[index].rate_hz for index in indices).most_common(1)[0][0]
    indices = [index for index in indices if recording.channels[index].rate_hz == rate_hz]
    return recording.read_samples(indices, 0, round(recording.duration_s * rate_hz)), rate_hz


def _read_npy(path: Path) -> NDArray[Any]:
    try:
        # Mapping checks the header against the file's size before any memory is claimed.
        return np.array(np.lib.format.open_memmap(path, mode="r"))  # type: ignore[no-untyped-call,unused-ignore]
    except (ValueError, EOFError) as error:
        raise RecordingError(f"{path} can't be read as a NumPy array of numbers ({error}).") from None


def _read_mat(path: Path) -> tuple[NDArray[Any], float | None]:
    from scipy.io import loadmat

    try:
        variables = loadmat(path, simplify_cells=True, spmatrix=False)
    except Exception as error:
        # SciPy reports damage, and the HDF5-based version 7.3, by many kinds of error.
        raise RecordingError(f"{path} can't be read ({error}). Save it from MATLAB with -v7.") from None
    numbers: dict[str, NDArray[Any]] = {}
    for name, value in variables.items():
        for field, member in value.items() if isinstance(value, dict) else [(name, value)]:
            if isinstance(member, np.ndarray | int | float) and np.asarray(member).dtype.kind in "fiu":
                numbers[field] = np.asarray(member)
    signals = [name for name, array in numbers.items() if array.size > 1 and not _NOT_SIGNAL.fullmatch(name)]
    if len(signals) != 1:
        raise RecordingError(
            f"{path} must hold exactly one array of samples, but has: {', '.join(signals) or 'none'}."
        )
    rates = [
        float(array) for name, array in numbers.items() if name.lower() in _RATE_NAMES and not array.ndim
    ]
    return numbers[signals[0]], rates[0] if rates else None


def _read_text(path: Path) -> NDArray[np.float64]:
    try:
        # Bare numbers show their encoding at once, and anything else is read again as a table.
        lines = read_text(path, telling_bytes=_TELLING_BYTES).strip().splitlines()
        if not lines:
            raise RecordingError(f"{path} is empty.")
        try:
            values = np.loadtxt(lines, ndmin=2)
        except ValueError:
            values = _read_columns(path)
    except LabelError as error:
        raise RecordingError(str(error)) from None
    if len(values) > max(8, values.shape[1]):
        # No EEG rises at every sample, so such a column counts time.
        if values.shape[1] > 1 and (values[1:, 0] > values[:-1, 0]).all():
            values = values[:, 1:]
        # pandas heads unnamed columns with their numbers.
        if values.shape[1] > 1 and (values[0] == np.arange(values.shape[1])).all():
            values = values[1:]
    return values


def _read_columns(path: Path) -> NDArray[np.float64]:
    """Read a delimited table, below any title and header, without its time, index and text columns."""
    table = read_table(path)

    def number(text: str) -> float | None:
        try:
            return float((text if table.delimiter == "," else text.replace(",", ".")).replace("−", "-"))
        except ValueError:
            return None

    rows = [(row, [number(text) for text in row.texts]) for row in table.rows]
    starts = (index for index, (row, values) in enumerate(rows) if _holds_samples(row.texts, values))
    if (first := next(starts, None)) is None:
        raise RecordingError(f"{path} has no row of numbers. A clip has a column of samples per channel.")
    width = max(len(values) for _, values in rows[first:])
    padded = [values + [None] * (width - len(values)) for _, values in rows[first:]]
    columns = [column for column in range(width) if any(values[column] is not None for values in padded)]
    if first and len(columns) > 1:
        header = rows[first - 1][0]
        if sum(map(bool, header.cells)) > 1 or header.cell(0) == "":
            columns = [c for c in columns if not _NOT_SIGNAL.fullmatch(str(header.cell(c)))] or columns
    paired = len(columns) == 2 and table.delimiter == "," and (first == 0 or len(rows[first - 1][1]) < 2)
    if paired and all(_DECIMAL_COMMA.fullmatch(",".join(row.texts)) for row, _ in rows[first:]):
        raise RecordingError(
            f"{path}: {','.join(rows[first][0].texts)!r} could be one number with a decimal comma, or two "
            "channels. Write decimal points, or a header that names both channels."
        )
    for (row, _), values in zip(rows[first:], padded, strict=True):
        for column in columns:
            if values[column] is None:
                raise RecordingError(
                    f"{path}, {row.place}, column {column + 1}: {row.cell(column)!r} is not a number."
                )
    return np.array(padded, np.float64)[:, columns]


def _holds_samples(texts: tuple[str, ...], values: list[float | None]) -> bool:
    """Tell samples, even with a bad cell among them, from a title or a header."""
    if texts[0] == "" and values[1:] == list(range(len(values) - 1)):
        # The header that pandas gives an index and unnamed columns.
        return False
    return 2 * sum(value is not None for value in values) >= sum(map(bool, texts))
