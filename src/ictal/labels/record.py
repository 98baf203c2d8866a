"""A record: one subject's share of a recording, with their labels."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from ictal.events.event import Event
from ictal.recordings.recording import Recording


class ValueCount(NamedTuple):
    """A value in a recording's labels, what it was read as, and how often it occurs."""

    value: str
    meaning: str
    n_rows: int


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Record:
    """One subject in one recording. A file that holds several animals has a record for each.

    Attributes
    ----------
    recording : Recording
    path : Path
        Absolute. For a recording in memory, only its `name`.
    name : str
        The path below the study's folder, with forward slashes.
    subject : str
    start : datetime or None
        The recording's start, unless its date is unknown or a placeholder.
    channels : tuple of str or None
        The subject's own channels, in a file that is shared.
    events : tuple of Event
        Sorted, on the recording's clock, and cut at its end.
    label_source : str
        Where the events are from. Empty if the record is unlabelled, which is not the same as seizure-free.
    label_error : str or None
        Why the recording's labels can't be used.
    label_columns : tuple of (str, str)
        The title of each column of the labels, and what it was read as.
    label_values : tuple of ValueCount
    """

    recording: Recording
    path: Path
    name: str
    subject: str
    start: datetime | None = None
    channels: tuple[str, ...] | None = None
    events: tuple[Event, ...] = ()
    label_source: str = ""
    label_error: str | None = None
    label_columns: tuple[tuple[str, str], ...] = ()
    label_values: tuple[ValueCount, ...] = ()

    @property
    def duration_s(self) -> float:
        return self.recording.duration_s

    @property
    def is_labelled(self) -> bool:
        return bool(self.label_source)

    def explain(self, error: Exception) -> str:
        """Return an error's message, with this record's name if it does not give the file's."""
        return str(error) if self.path.name in str(error) else f"{self.name}: {error}"
