"""A whole recording at a glance, at a cost that does not grow with its length."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from ictal.events.event import Event
from ictal.recordings.recording import Recording
from ictal.reports.montages import DisplayMontage, Group, Line
from ictal.reports.traces import read_lines

WINDOW_S = 2
MAX_WINDOWS = 1200
FREQUENCIES_HZ = np.arange(1, 30 * WINDOW_S + 1) / WINDOW_S
_MAX_LINES = 8


def peak_scores(scores: NDArray[np.float32], n_columns: int) -> tuple[NDArray[np.float32], int]:
    """Return the highest score of each column, NaN where none was judged, and a column's seconds."""
    step_s = max(1, math.ceil(len(scores) / n_columns))
    return np.fmax.reduceat(scores, np.arange(0, len(scores), step_s)), step_s


def sample_spectra(
    recording: Recording, montage: DisplayMontage, events: Sequence[Event]
) -> dict[Group, NDArray[np.float64]]:
    """Return power in µV²/Hz, of shape (frequencies, columns), for each hemisphere, else for all the EEG.

    A column is one window from the middle of its time, or of the event in it, so that no event falls between
    two samples. It is NaN where the window was not recorded whole.
    """
    n_columns = min(MAX_WINDOWS, math.ceil(recording.duration_s))
    step_s = recording.duration_s / n_columns
    middles_s = (np.arange(n_columns) + 0.5) * step_s
    for event in events:
        middle_s = event.onset_s + event.duration_s / 2
        middles_s[min(int(middle_s / step_s), n_columns - 1)] = middle_s
    starts_s = np.clip(middles_s - WINDOW_S / 2, 0, max(0, recording.duration_s - WINDOW_S))

    sides: list[Group] = ["left", "right"]
    groups = {side: [line for line in montage if line.group == side] for side in sides}
    if not all(groups.values()):
        groups = {"other": [line for line in montage if line.group != "ecg"]}
    shown = [lines[:: math.ceil(len(lines) / _MAX_LINES)] for lines in groups.values()]
    spectra = np.stack([_spectra(recording, shown, start_s) for start_s in starts_s], axis=2)
    return dict(zip(groups, spectra, strict=True))


def _spectra(recording: Recording, groups: Sequence[Sequence[Line]], start_s: float) -> NDArray[np.float64]:
    """Return the mean spectrum of each group of lines, in one window that is read once for all."""
    totals = np.zeros((len(groups), len(FREQUENCIES_HZ)))
    owners = {line.row: number for number, group in enumerate(groups) for line in group}
    for lines, rate_hz, signal_uv in read_lines(recording, list(chain(*groups)), start_s, WINDOW_S):
        window_uv = signal_uv[:, :-1]
        taper, frequencies_hz = _design(window_uv.shape[1], rate_hz)
        power = np.abs(np.fft.rfft((window_uv - window_uv.mean(axis=1, keepdims=True)) * taper)) ** 2
        for number, total in enumerate(totals):
            if own := [row for row, line in enumerate(lines) if owners[line.row] == number]:
                total += np.interp(FREQUENCIES_HZ, frequencies_hz, power[own].sum(axis=0), right=np.nan)
    return totals / [[len(group)] for group in groups]


@lru_cache(maxsize=16)
def _design(n_samples: int, rate_hz: float) -> tuple[NDArray[np.float64], NDArray[np.floating]]:
    """Return a taper that scales power to a one-sided density, and the frequencies of its spectrum."""
    taper = np.hanning(n_samples + 2)[1:-1]
    return taper * np.sqrt(2 / (rate_hz * (taper**2).sum())), np.fft.rfftfreq(n_samples, 1 / rate_hz)
