"""The trends that clinicians read a day of EEG from: aEEG, spectrogram and asymmetry.

A column of the screen gets one window of at most 8 s, so a week costs no more than 90 minutes do.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from ictal.recordings.recording import Recording
from ictal.reports.montages import DisplayMontage, Group, Line
from ictal.reports.traces import read_lines

SEGMENT_S = 2
WINDOW_S = 8
FREQUENCIES_HZ = np.arange(1, 20 * SEGMENT_S + 1) / SEGMENT_S

_MAX_LINES = 8
_ASYMMETRY_HZ = (1, 18)
# Six samples to a cycle at the top of the aEEG's band lose little of a peak, whatever the recording's rate.
_AEEG_RATE_HZ = 96
_MARGIN_PERCENTILES = (10, 90)


@dataclass(frozen=True, slots=True, kw_only=True)
class Trend:
    """One hemisphere in one window.

    Attributes
    ----------
    margins_uv : ndarray of shape (2,)
        The aEEG's lower and upper margin, peak to peak.
    power : ndarray of shape (n_frequencies,)
        µV²/Hz at `FREQUENCIES_HZ`.
    """

    margins_uv: NDArray[np.float32]
    power: NDArray[np.float32]


def hemispheres(montage: DisplayMontage) -> dict[Group, list[Line]]:
    """Return a few lines of each hemisphere, or if one has none, of all the EEG as `other`."""
    groups: dict[Group, list[Line]] = {
        "left": [line for line in montage if line.group == "left"],
        "right": [line for line in montage if line.group == "right"],
    }
    if not all(groups.values()):
        groups = {"other": [line for line in montage if line.group != "ecg"]}
    return {side: lines[:: math.ceil(len(lines) / _MAX_LINES)] for side, lines in groups.items() if lines}


def measure_trends(
    recording: Recording, groups: dict[Group, list[Line]], start_s: float, length_s: int
) -> dict[Group, Trend]:
    """Return the mean over each group's lines in one window, whose length is a multiple of `SEGMENT_S`.

    A line that is flat or not recorded whole is left out, and so is a group without any other.
    """
    measured: dict[Line, tuple[NDArray[np.float32], NDArray[np.float32]]] = {}
    wanted = [line for lines in groups.values() for line in lines]
    for lines, rate_hz, signal_uv in read_lines(recording, wanted, start_s, length_s):
        window_uv = signal_uv[:, : math.floor(length_s * rate_hz)]
        is_live = np.ptp(window_uv, axis=1) > 0
        live = [line for line, keep in zip(lines, is_live, strict=True) if keep]
        if live:
            window_uv = window_uv[is_live]
            results = zip(_margins(window_uv, length_s), _power(window_uv, rate_hz), strict=True)
            measured |= zip(live, results, strict=True)
    trends = {}
    for side, lines in groups.items():
        if own := [measured[line] for line in lines if line in measured]:
            margins_uv, power = (np.mean(part, axis=0) for part in zip(*own, strict=True))
            trends[side] = Trend(margins_uv=margins_uv, power=power)
    return trends


def asymmetry(left: Trend, right: Trend) -> float:
    """Return (right − left) / (right + left) of the amplitude from 1 to 18 Hz."""
    in_band = (_ASYMMETRY_HZ[0] <= FREQUENCIES_HZ) & (_ASYMMETRY_HZ[1] >= FREQUENCIES_HZ)
    left_uv, right_uv = (math.sqrt(np.nansum(side.power[in_band])) for side in (left, right))
    return (right_uv - left_uv) / (right_uv + left_uv or 1)


def _margins(window_uv: NDArray[np.float32], length_s: int) -> NDArray[np.float32]:
    """Return each line's low and high peak-to-peak amplitude in half a second, after the aEEG's filter."""
    # The cosine transform mirrors the window at its ends, so the filter meets no step there.
    n_kept = length_s * _AEEG_RATE_HZ
    spectrum = fft.dct(window_uv, norm="forward")[:, :n_kept]
    gains = _aeeg_gains(length_s)[: spectrum.shape[1]]
    filtered_uv = fft.idct(spectrum * gains, n=n_kept, norm="forward")
    amplitudes_uv = np.ptp(filtered_uv.reshape(len(window_uv), 2 * length_s, -1), axis=2)
    return np.percentile(amplitudes_uv, _MARGIN_PERCENTILES, axis=1).T.astype(np.float32)


@lru_cache(maxsize=8)
def _aeeg_gains(length_s: int) -> NDArray[np.float32]:
    """Pass 2 to 15 Hz, rising by 12 dB a decade to make up for the EEG's fall, with a gain of 1 at 10 Hz."""
    hz = np.arange(length_s * _AEEG_RATE_HZ) / (2 * length_s)
    high_pass = hz**3 / np.sqrt(hz**6 + 2**6)
    low_pass = 1 / np.sqrt(1 + (hz / 15) ** 12)
    return np.asarray(high_pass * low_pass * (hz / 10) ** 0.6, dtype=np.float32)


def _power(window_uv: NDArray[np.float32], rate_hz: float) -> NDArray[np.float32]:
    """Return each line's spectral density, as the mean over segments with a Hann taper."""
    n_samples = math.floor(SEGMENT_S * rate_hz)
    n_segments = window_uv.shape[1] // n_samples
    segments_uv = window_uv[:, : n_segments * n_samples].reshape(len(window_uv), n_segments, n_samples)
    taper = np.hanning(n_samples + 1)[:-1].astype(np.float32)
    spectra = fft.rfft((segments_uv - segments_uv.mean(axis=2, keepdims=True)) * taper)
    # Bin k lies at k / SEGMENT_S. A slow recording ends before the last frequency.
    held = (np.abs(spectra[:, :, 1 : len(FREQUENCIES_HZ) + 1]) ** 2).mean(axis=1)
    power = np.full((len(window_uv), len(FREQUENCIES_HZ)), np.nan, dtype=np.float32)
    power[:, : held.shape[1]] = held * 2 / (rate_hz * (taper**2).sum())
    return power
