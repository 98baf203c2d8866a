"""What a BIDS `channels.tsv` says of a recording: which channels are bad, and the type of each."""

import csv
import math
import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ictal.errors import ChannelError, IctalWarning, RecordingError
from ictal.files import read_text
from ictal.recordings.channel_names import Naming, may_be_eeg
from ictal.recordings.recording import Annotation, Channel, Recording, channel_type

_BIDS_NAME = re.compile(r"(.+)_(i?eeg)\.[^_]+")
_BIDS_LEVEL = re.compile(r"i?eeg|(?:sub|ses)-.+")
_SUFFIX = "channels.tsv"


def with_bids_channels(recording: Recording, path: Path) -> Recording:
    """Apply the `channels.tsv` that belongs to the recording at `path`, if it has a BIDS name."""
    if not (named := _BIDS_NAME.fullmatch(path.name)):
        return recording
    table = _find_table(path.absolute().parent, named[1])
    rows = _read_rows(table, recording) if table else {}
    # Whatever its name, a channel of an intracranial recording is not taken for a scalp site unless typed so.
    usual_type = "IEEG" if named[2] == "ieeg" else ""
    good, bad = {}, []
    for index, channel in enumerate(recording.channels):
        row = rows.get(index, {})
        if row.get("status", "").casefold() == "bad":
            bad.append(channel)
        elif row.get("type", "n/a").casefold() not in ("n/a", ""):
            good[index] = replace(channel, type=channel_type(row["type"]))
        else:
            good[index] = replace(channel, type=channel.type or usual_type * may_be_eeg(channel))
    if not good:
        raise ChannelError(f"{table} marks every channel of {path.name} as bad.")
    is_unchanged = tuple(good.values()) == recording.channels
    return recording if is_unchanged else _GoodChannels(recording, good, bad)


def _find_table(folder: Path, stem: str) -> Path | None:
    """Follow BIDS inheritance: the nearest table whose name's parts are all in the recording's name."""
    if (own := folder / f"{stem}_{_SUFFIX}").is_file():
        return own
    entities = set(stem.split("_"))
    while True:
        tables = _tables_in(folder, folder.stat().st_mtime_ns)
        if matches := [table for table in tables if entities.issuperset(table.name.split("_")[:-1])]:
            return max(matches, key=lambda table: table.name.count("_"))
        if not _BIDS_LEVEL.fullmatch(folder.name):
            return None
        folder = folder.parent


@lru_cache(maxsize=16)
def _tables_in(folder: Path, _changed_ns: int) -> list[Path]:
    return [path for path in folder.glob(f"*{_SUFFIX}") if path.name.rpartition("_")[2] == _SUFFIX]


def _read_rows(table: Path, recording: Recording) -> dict[int, dict[str, str]]:
    """Return the table's rows by the indices of the channels that they describe."""
    try:
        lines = [line for line in read_text(table).splitlines() if line.strip()]
        header, *cells = [[cell.strip() for cell in row] for row in csv.reader(lines or [""], delimiter="\t")]
    except (OSError, csv.Error) as error:
        raise RecordingError(f"{table} can't be read: {error}.") from error
    header = [title.casefold() for title in header]
    if "name" not in header:
        raise RecordingError(f"{table} has no column `name`. BIDS needs it, with tabs between the columns.")
    rows = [dict(zip(header, row, strict=False)) for row in cells]
    if unknown := {row.get("status", "").casefold() for row in rows} - {"good", "bad", "n/a", ""}:
        raise RecordingError(f"{table} has the status {min(unknown)!r}. BIDS allows good, bad and n/a.")
    by_name = {row.get("name", ""): row for row in rows}
    found = {index: by_name[label] for index, label in enumerate(recording.labels) if label in by_name}
    if len(found) < len(recording.labels):
        # A table often has Fp1 where the file has "EEG Fp1-Ref".
        naming = Naming(recording.labels)
        by_lead = {naming.lead(name): row for name, row in by_name.items() if name not in recording.labels}
        for index, lead in enumerate(map(naming.lead, recording.labels)):
            if row := by_lead.get(lead) or by_lead.get(naming.lead(lead.electrode)):
                found.setdefault(index, row)
    matched = {row.get("name") for row in found.values()} | {one.label for one in recording.bad_channels}
    for name, row in by_name.items():
        if row.get("status", "").casefold() == "bad" and name not in matched:
            message = f"{table} marks {name!r} as bad, but {recording.name} has no such channel."
            warnings.warn(message, IctalWarning, stacklevel=1)
    return found


class _GoodChannels(Recording):
    """A recording with only some of its channels, given by their indices in it."""

    def __init__(self, whole: Recording, channels: dict[int, Channel], bad: Sequence[Channel]) -> None:
        self._whole, self._indices = whole, list(channels)
        self.discrepancy = whole.discrepancy
        super().__init__(
            path=whole.path,
            name=whole.name,
            channels=list(channels.values()),
            spans=whole.spans,
            start=whole.start,
            start_time=whole.start_time,
            bad_channels=[*whole.bad_channels, *bad],
        )

    def _fill(self, signal_uv: NDArray[np.float32], indices: Sequence[int], start: int) -> None:
        self._whole._fill(signal_uv, [self._indices[index] for index in indices], start)

    def check_scales(self, indices: Sequence[int]) -> None:
        self._whole.check_scales([self._indices[index] for index in indices])

    def count_samples(self, rate_hz: float) -> int:
        return self._whole.count_samples(rate_hz)

    def annotations(self) -> list[Annotation]:
        return self._whole.annotations()

    def fingerprint(self, until_s: float = math.inf) -> str:
        # Marking a channel as bad does not make this another recording, with other reviews.
        return self._whole.fingerprint(until_s)
