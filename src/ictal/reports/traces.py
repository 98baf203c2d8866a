"""A page of EEG made ready to draw: derived, filtered and thinned. Reports and the review page share it."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ictal.recordings.recording import Recording
from ictal.reports.montages import DisplayMontage, Line

SPACINGS_UV = (5, 10, 20, 30, 50, 70, 100, 150, 200, 300, 500, 700, 1000, 2000, 5000, 10_000, 20_000, 50_000)
"""The gains on offer, as microvolts from one row to the next."""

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
