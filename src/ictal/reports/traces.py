"""EEG made ready to draw: a page of traces, or a whole recording at a glance. The review page shares it."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from ictal.events.event import Event
from ictal.recordings.recording import Recording
from ictal.reports.montages import DisplayMontage, Group, Line

SPACINGS_UV = (5, 10, 20, 30, 50, 70, 100, 150, 200, 300, 500, 700, 1000, 2000, 5000, 10_000, 20_000, 50_000)
"""The gains on offer, as microvolts from one row to the next."""

WINDOW_S = 2
MAX_WINDOWS = 1200
FREQUENCIES_HZ = np.arange(1, 30 * WINDOW_S + 1) / WINDOW_S
_MAX_LINES = 8
_NOTCH_QUALITY = 15
_MIN_SETTLING_S = 1.0


@dataclass(frozen=True, slots=True, kw_only=True)
class Filters:
    """Display filters, named as on an EEG machine. Zero is off, and so is a frequency that a rate can't hold.

    Attributes
    ----------
    low_hz : float
        The low-frequency filter: first order, so 1.6 Hz is a time constant of 0.1 s.
    high_hz : float
        The high-frequency filter: second order.
    notch_hz : float
        The mains frequency to take out.
    """

    low_hz: float = 1.0
    high_hz: float = 70.0
    notch_hz: float = 0.0

    @property
    def settling_s(self) -> float:
        """How much signal must pass before a page for the filters to have forgotten their start."""
        return max(_MIN_SETTLING_S, 1 / self.low_hz if self.low_hz else 0)

    def __str__(self) -> str:
        settings = {"LF": self.low_hz, "HF": self.high_hz, "notch": self.notch_hz}
        return ", ".join(f"{name} {hz:g} Hz" if hz else f"{name} off" for name, hz in settings.items())


@dataclass(frozen=True, slots=True, kw_only=True)
class Trace:
    """One line's values at even steps from `first_s`; NaN where nothing was recorded.

    The ECG is far larger than the EEG, so it has `own_spacing_uv`, and the page's gain leaves it alone.
    """

    line: Line
    first_s: float
    step_s: float
    values_uv: NDArray[np.float32]
    own_spacing_uv: int | None


def read_lines(
    recording: Recording, montage: Sequence[Line], start_s: float, length_s: float
) -> Iterator[tuple[list[Line], float, NDArray[np.float32]]]:
    """Yield the lines of each rate, that rate, and their unfiltered samples from the first at `start_s`."""
    by_rate = defaultdict(list)
    for line in montage:
        by_rate[recording.channels[line.indices[0]].rate_hz].append(line)
    for rate_hz, lines in by_rate.items():
        indices = sorted({index for line in lines for index in line.indices})
        first = round(start_s * rate_hz)
        samples_uv = recording.read_samples(indices, first, first + math.ceil(length_s * rate_hz) + 1)
        channels = dict(zip(indices, samples_uv, strict=True))
        references = {
            minus: sum(channels[index] for index in minus) / max(len(minus), 1)
            for minus in {line.minus for line in lines}
        }
        rows = [(0 if line.plus is None else channels[line.plus]) - references[line.minus] for line in lines]
        yield lines, rate_hz, np.array(rows, dtype=np.float32)


def prepare_traces(
    recording: Recording,
    montage: DisplayMontage,
    start_s: float,
    stop_s: float,
    filters: Filters,
    n_columns: int,
) -> list[Trace]:
    """Return a page's traces from top to bottom, with about two points for each of `n_columns` pixels."""
    traces = []
    from_s = start_s - filters.settling_s
    for lines, rate_hz, signal_uv in read_lines(recording, montage, from_s, stop_s - from_s):
        first = round(start_s * rate_hz)
        page_uv = _filter(signal_uv, rate_hz, filters)[:, first - round(from_s * rate_hz) :]
        thinned_uv, step = _thin(page_uv, n_columns)
        for line, values_uv in zip(lines, thinned_uv, strict=True):
            recorded_uv = values_uv[np.isfinite(values_uv)]
            # Without a low-frequency filter, an amplifier's offset would carry the trace off the page.
            offset_uv = np.median(recorded_uv) if recorded_uv.size and not filters.low_hz else 0
            peak_uv = np.abs(recorded_uv - offset_uv).max(initial=0)
            traces.append(
                Trace(
                    line=line,
                    first_s=first / rate_hz,
                    step_s=step / rate_hz,
                    values_uv=values_uv - offset_uv,
                    own_spacing_uv=_spacing_above(peak_uv) if line.group == "ecg" else None,
                )
            )
    return sorted(traces, key=lambda trace: trace.line.row)


def suggest_spacing(traces: Sequence[Trace]) -> int:
    """Return a gain at which most traces keep to their rows. A few wild electrodes don't shrink the rest."""
    sizes_uv = [
        np.quantile(np.abs(recorded_uv), 0.98)
        for trace in traces
        if trace.line.group != "ecg" and (recorded_uv := trace.values_uv[np.isfinite(trace.values_uv)]).any()
    ]
    return _spacing_above(1.3 * float(np.quantile(sizes_uv, 0.6))) if sizes_uv else 100


def unrecorded(recording: Recording, start_s: float, stop_s: float) -> list[tuple[float, float]]:
    """Return the stretches of a page that lie in gaps, or outside the recording."""
    edges = [start_s]
    for first_s, last_s in recording.spans:
        if first_s < stop_s and last_s > start_s:
            edges += [first_s, last_s]
    stretches = zip(edges[::2], [*edges[1::2], stop_s], strict=True)
    return [(from_s, to_s) for from_s, to_s in stretches if to_s > from_s]


def _spacing_above(size_uv: float) -> int:
    return next((spacing for spacing in SPACINGS_UV if spacing >= size_uv), SPACINGS_UV[-1])


@lru_cache(maxsize=64)
def _design(rate_hz: float, filters: Filters) -> tuple[NDArray[np.float64], NDArray[np.float64]] | None:
    from scipy import signal

    sections = []
    if 0 < filters.low_hz < rate_hz / 2:
        sections.append(signal.butter(1, filters.low_hz, "highpass", fs=rate_hz, output="sos"))
    if 0 < filters.high_hz < rate_hz / 2:
        sections.append(signal.butter(2, filters.high_hz, fs=rate_hz, output="sos"))
    if 0 < filters.notch_hz < rate_hz / 2:
        sections.append(signal.tf2sos(*signal.iirnotch(filters.notch_hz, _NOTCH_QUALITY, fs=rate_hz)))
    return (np.vstack(sections), signal.sosfilt_zi(np.vstack(sections))) if sections else None


def _filter(signal_uv: NDArray[np.float32], rate_hz: float, filters: Filters) -> NDArray[np.float32]:
    """Filter forwards only, as EEG machines do, so that nothing rings ahead of a spike."""
    from scipy.signal import sosfilt

    if design := _design(rate_hz, filters):
        sections, at_rest = design
        if np.isfinite(signal_uv).all():
            # Most pages have no gap, and one call for all their lines takes a fraction of the time.
            signal_uv[:] = sosfilt(sections, signal_uv, zi=at_rest[:, None] * signal_uv[:, :1])[0]
            return signal_uv
        for row in signal_uv:
            runs = np.flatnonzero(np.diff(np.isfinite(row), prepend=False, append=False)).reshape(-1, 2)
            for first, stop in runs:
                row[first:stop] = sosfilt(sections, row[first:stop], zi=at_rest * row[first])[0]
    return signal_uv


def _thin(signal_uv: NDArray[np.float32], n_columns: int) -> tuple[NDArray[np.float32], float]:
    """Keep each column's lowest and highest sample, in their order, so that no spike is lost or turned over.

    Returns the points, and the number of samples from one to the next.
    """
    n_lines, n_samples = signal_uv.shape
    width = n_samples // n_columns
    if width <= 2:
        return signal_uv, 1
    columns = np.pad(signal_uv, ((0, 0), (0, -n_samples % width)), mode="edge").reshape(n_lines, -1, width)
    extremes = np.sort(np.stack([columns.argmin(axis=2), columns.argmax(axis=2)], axis=2))
    return np.take_along_axis(columns, extremes, axis=2).reshape(n_lines, -1), width / 2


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
        taper, frequencies_hz = _design_taper(window_uv.shape[1], rate_hz)
        power = np.abs(np.fft.rfft((window_uv - window_uv.mean(axis=1, keepdims=True)) * taper)) ** 2
        for number, total in enumerate(totals):
            if own := [row for row, line in enumerate(lines) if owners[line.row] == number]:
                total += np.interp(FREQUENCIES_HZ, frequencies_hz, power[own].sum(axis=0), right=np.nan)
    return totals / [[len(group)] for group in groups]


@lru_cache(maxsize=16)
def _design_taper(n_samples: int, rate_hz: float) -> tuple[NDArray[np.float64], NDArray[np.floating]]:
    """Return a taper that scales power to a one-sided density, and the frequencies of its spectrum."""
    taper = np.hanning(n_samples + 2)[1:-1]
    return taper * np.sqrt(2 / (rate_hz * (taper**2).sum())), np.fft.rfftfreq(n_samples, 1 / rate_hz)
