"""Finding recordings in a folder, and opening them."""

import io
import os
import threading
import warnings
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from typing import Any

from ictal.errors import IctalWarning, OptionError, RecordingError
from ictal.files import PathLike
from ictal.recordings.edf import EdfRecording, open_file
from ictal.recordings.edf_header import Header, begins_as_edf
from ictal.recordings.recording import MneRecording, Recording, check_unit, mne_errors

EDF_SUFFIXES = (".edf", ".bdf", ".rec")
MNE_SUFFIXES = (".vhdr", ".set", ".lay", ".fif", ".fif.gz", ".gdf", ".eeg", ".cnt", ".cdt", ".nedf", ".ns3")

_STDOUT_LOCK = threading.Lock()


def read(path: PathLike, *, unit: str | None = None) -> Recording:
    """Open a recording. Only its header is read until samples are asked for.

    Parameters
    ----------
    path : path
        An EDF, EDF+ or BDF file, whatever its extension. With the `mne` extra, also BrainVision, EEGLAB,
        Persyst, FIF, GDF, Nihon Kohden and others, by their extensions.
    unit : {"uV", "mV", "V", "nV"}, optional
        The unit of channels whose header gives none, or one that is unknown.

    Raises
    ------
    RecordingError
        If the file can't be read. The message names the cause.

    Warns
    -----
    IctalWarning
        If the file's length is not what its header claims. All its whole data records are read.
    """
    check_unit(unit)
    path = Path(path)
    if path.name.lower().endswith(MNE_SUFFIXES) and _is_foreign(path):
        return _read_with_mne(_brainvision_header(path) or path, unit)
    recording = EdfRecording(path, unit)
    if recording.discrepancy:
        warnings.warn(recording.discrepancy, IctalWarning, stacklevel=2)
    return recording


def _read_with_mne(path: Path, unit: str | None) -> Recording:
    """Open a file with MNE, without loading its samples where the format allows."""
    try:
        import mne
    except ImportError as error:
        raise RecordingError(
            f'{path} is not EDF or BDF, so it needs MNE: pip install "ictal[mne]", or export it as EDF.'
        ) from error
    with mne_errors(str(path)), ExitStack() as stack:
        # MNE's Persyst reader prints remarks on the patient's birth date, which ictal has no use for.
        if path.suffix.lower() == ".lay":
            stack.enter_context(_STDOUT_LOCK)
            stack.enter_context(redirect_stdout(io.StringIO()))
        return MneRecording(mne.io.read_raw(path.absolute(), verbose="error"), path, unit)


def as_recording(source: PathLike | Recording | Any, *, unit: str | None = None) -> Recording:
    """Return a path, a recording or an `mne.io.Raw` as a recording. `unit` applies to a path."""
    if isinstance(source, Recording):
        return source
    if isinstance(source, str | os.PathLike):
        return read(source, unit=unit)
    if hasattr(source, "first_samp"):
        return Recording.from_mne(source)
    raise OptionError(
        f"Expected a path, a Recording or an mne.io.Raw, got {type(source).__name__}. "
        "Wrap an array with Recording.from_array."
    )


def find_recordings(folder: PathLike) -> list[Path]:
    """Return the recordings in a folder and below it, sorted, without hidden files and exported events."""
    found: list[Path] = []
    visited: set[Path] = set()
    for parent, folders, files in os.walk(folder, followlinks=True, onerror=_warn_of_unlisted):
        # A link may lead to a folder that was already listed, or back to a parent.
        if (real := Path(parent).resolve()) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        found += filter(_is_recording, (Path(parent, name) for name in files if not name.startswith(".")))
    return sorted(found)


def _warn_of_unlisted(error: OSError) -> None:
    warnings.warn(f"{error.filename} is left out: {error.strerror}.", IctalWarning, stacklevel=2)


def _is_recording(path: Path) -> bool:
    name = path.name.lower()
    if name.endswith("_annotations.edf"):
        return not _holds_only_annotations(path)
    return name.endswith(EDF_SUFFIXES + MNE_SUFFIXES) and not _brainvision_header(path)


def _brainvision_header(path: Path) -> Path | None:
    """Return the header beside BrainVision's samples, which share their extension with Nihon Kohden's."""
    header = path.with_suffix(".vhdr")
    return header if path.suffix.lower() == ".eeg" and header.is_file() else None


def _is_foreign(path: Path) -> bool:
    with open_file(path, str(path)) as file:
        return not begins_as_edf(file.read(8))


def _holds_only_annotations(path: Path) -> bool:
    try:
        with open_file(path, str(path)) as file:
            return not Header(file, str(path)).signals
    except RecordingError:
        # It stays in the list, so that reading it reports the cause.
        return False
