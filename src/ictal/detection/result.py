"""What a detector found in one recording."""

from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ictal.datasets.study import event_frame
from ictal.detection.exports import to_mne_annotations
from ictal.events.event import Event
from ictal.events.spans import Span

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Detection:
    """Events and the scores behind them.

    Attributes
    ----------
    events : tuple of Event
    scores : ndarray of shape (n_seconds,)
        The probability of a seizure in each whole second. NaN where nothing could be judged.
    duration_s : float
    start : datetime or None
    threshold : float
    channels : tuple of str
        The channels that were judged.
    unjudged : tuple of Event
        The spans in which `scores` is NaN, as `ignore` events by onset. Each `label` gives the reason:
        "gap", "flat", "saturated", "amplifier noise", "mains" or "calibration signal".
    judged_s : tuple of int
        For each of `channels`, the number of seconds in which it could be judged.
    dropouts : tuple of Event
        Only from a model that takes each channel for another animal: `ignore` events, each naming a channel
        that could not be judged then. `scores` goes on for as long as any animal is judged.
    spans : tuple of (float, float)
        The stretches that were recorded.
    """

    events: tuple[Event, ...]
    scores: NDArray[np.float32]
    duration_s: float
    start: datetime | None
    threshold: float
    channels: tuple[str, ...]
    unjudged: tuple[Event, ...] = ()
    judged_s: tuple[int, ...] = ()
    dropouts: tuple[Event, ...] = ()
    spans: tuple[Span, ...] = ()

    @property
    def not_judged_s(self) -> int:
        """How many seconds lie in gaps, or have no channel with EEG."""
        return int(np.isnan(self.scores).sum())

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each event, with the columns of `Results.to_frame` from `onset_s` on."""
        return event_frame((self.start, event) for event in self.events).drop(columns="type")

    def to_mne(self) -> Any:
        """Return the events as `mne.Annotations`, on the clock of MNE, which closes a file's gaps."""
        return to_mne_annotations(self.events, self.start, self.spans)
