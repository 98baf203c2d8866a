"""One short clip from a text, CSV, .mat, .npy, EDF or BDF file."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ictal.errors import ChannelError, LabelError, RecordingError
from ictal.labels.tables import read_table, read_text
from ictal.recordings.montage import eeg_montage
from ictal.recordings.reading import read

SUFFIXES = (".txt", ".csv", ".tsv", ".mat", ".npy", ".edf", ".bdf")
MAX_CLIP_BYTES = 200_000_000
MAX_CHANNELS = 512
LARGEST_SAMPLE_UV = 1e9

_TELLING_BYTES = 256
_NOT_SIGNAL = re.compile(r"(t|times?|timestamps?|seconds?|sec|samples?|index|)\s*([(\[_].*)?", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"[-+]?\d+(,\d+([eE][-+]?\d+)?)?")
_RATE_NAMES = ("fs", "srate", "sfreq", "freq", "rate", "rate_hz", "sampling_rate", "sampling_frequency")


@dataclass(frozen=True, slots=True, eq=False)
class Clip:
    """A signal of shape (n_channels, n_samples), and its rate if the file states one."""

    signal_uv: NDArray[np.float32]
    rate_hz: float | None = None


def read_clip(path: Path, *, unit: str | None = None) -> Clip:
    """Read a clip. In an array or a table, the longer axis is time and the values are microvolts.

    Raises
    ------
    RecordingError
        If the file holds no single, finite signal. The message names the file and the cause.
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
    return Clip(np.ascontiguousarray(values, np.float32), rate_hz)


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
