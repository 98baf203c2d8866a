"""Finding recordings in a folder, and opening them."""

import os
import re
import warnings
from operator import attrgetter
from pathlib import Path
from typing import Any

from ictal.errors import IctalWarning, OptionError, RecordingError
from ictal.files import PathLike
from ictal.recordings.bids import with_bids_channels
from ictal.recordings.edf import EdfRecording
from ictal.recordings.edf_header import Header, begins_as_edf
from ictal.recordings.persyst import PersystRecording
from ictal.recordings.recording import MneRecording, Recording, mne_errors
from ictal.recordings.storage import open_file
from ictal.units import check_unit

EDF_SUFFIXES = (".edf", ".bdf", ".rec")
MNE_SUFFIXES = (".vhdr", ".set", ".lay", ".fif", ".fif.gz", ".gdf", ".eeg", ".cnt", ".cdt", ".nedf", ".ns3")

# MNE names the later parts of a split FIF night-1.fif or, for BIDS, night_split-02_eeg.fif.
_LATER_FIF_PART = re.compile(r"(?i)(.*)(?:-[1-9]\d*(\.fif|\.gz)|_split-(?!01_)\d+(_[^_]*\.(?:fif|gz)))")


def read(path: PathLike, *, unit: str | None = None) -> Recording:
    """Open a recording. Only its header is read until samples are asked for.

    Parameters
    ----------
    path : path
        An EDF, EDF+ or BDF file, whatever its extension, or a Persyst `.lay`. With the `mne` extra, also
        BrainVision, EEGLAB, FIF, GDF, Nihon Kohden and others, by their extensions. Channels that a BIDS
        `channels.tsv` marks as bad are left out.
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
    path = path if isinstance(path, Path) else Path(path)
    recording: Recording
    if not (path.name.lower().endswith(MNE_SUFFIXES) and _is_foreign(path)):
        recording = EdfRecording(path, unit)
        if recording.discrepancy:
            warnings.warn(recording.discrepancy, IctalWarning, stacklevel=2)
    elif path.suffix.lower() == ".lay":
        recording = PersystRecording(path)
    elif first := _first_fif_part(path):
        raise RecordingError(f"{path} is a later part of {first.name}, which is read whole. Give only that.")
    else:
        path = _brainvision_header(path) or path
        with mne_errors(str(path)):
            recording = MneRecording(_read_raw(path), path, unit)
        if path.suffix.lower() == ".eeg" and not (names := path.with_suffix(".21E")).exists():
            message = f"{path}: there is no {names.name}, so its channels get Nihon Kohden's default names."
            warnings.warn(
                f"{message} If electrodes were plugged in elsewhere, they are wrong.",
                IctalWarning,
                stacklevel=2,
            )
    return with_bids_channels(recording, path)


def _read_raw(path: Path) -> Any:
    """Open a file with MNE, without loading its samples where the format allows."""
    try:
        import mne
    except ImportError as error:
        raise RecordingError(
            f'{path} is not EDF or BDF, so it needs MNE: pip install "ictal[mne]", or export it as EDF.'
        ) from error
    with mne_errors(str(path)):
        reader = mne.io.read_raw
        if path.suffix.lower() == ".cnt":
            # Two makers use this extension. `read_raw` tries both readers, and hides why they failed.
            with path.open("rb") as file:
                reader = mne.io.read_raw_ant if file.read(4) in (b"RIFF", b"RF64") else mne.io.read_raw_cnt
        return reader(path.absolute(), verbose="error")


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
        found += filter(_is_recording, map(Path(parent).joinpath, filter(_has_recording_name, files)))
    return sorted(found, key=attrgetter("parts"))


def _warn_of_unlisted(error: OSError) -> None:
    warnings.warn(f"{error.filename} is left out: {error.strerror}.", IctalWarning, stacklevel=2)


def _has_recording_name(name: str) -> bool:
    return not name.startswith(".") and name.lower().endswith(EDF_SUFFIXES + MNE_SUFFIXES)


def _is_recording(path: Path) -> bool:
    name = path.name.lower()
    if name.endswith("_annotations.edf"):
        return not _holds_only_annotations(path)
    return name.endswith(EDF_SUFFIXES) or not (_brainvision_header(path) or _first_fif_part(path))


def _brainvision_header(path: Path) -> Path | None:
    """Return the header beside BrainVision's samples, which share their extension with Nihon Kohden's."""
    header = path.with_suffix(".vhdr")
    return header if path.suffix.lower() == ".eeg" and header.is_file() else None


def _first_fif_part(path: Path) -> Path | None:
    """Return the file that this one continues, if it is a later part of a split FIF."""
    if not (parts := _LATER_FIF_PART.fullmatch(path.name)):
        return None
    first = path.with_name(parts[1] + (parts[2] or f"_split-01{parts[3]}"))
    try:
        # Only the first part can tell: rat-1.fif beside rat.fif may be another recording.
        return (
            first
            if first.is_file() and path.name in (one.name for one in _read_raw(first).filenames)
            else None
        )
    except RecordingError:
        return None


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
