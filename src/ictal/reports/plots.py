"""EEG and detections as Matplotlib figures. They are not tied to pyplot: save or display them as you like."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from ictal.errors import OptionError
from ictal.events.clock import DAY_S, Start, format_clock, seconds_of_day
from ictal.events.event import Event
from ictal.recordings.recording import Recording
from ictal.reports.montages import COLOURS, DisplayMontage, display_montages
from ictal.reports.page import drawable
from ictal.reports.traces import (
    FREQUENCIES_HZ,
    Filters,
    Trace,
    peak_scores,
    prepare_traces,
    sample_spectra,
    suggest_spacing,
    unrecorded,
)
from ictal.scoring.burden import not_judged

if TYPE_CHECKING:
    from ictal.detection.result import Detection

PAGE_S = 10.0
LEAD_IN_S = 3.0
WIDTH_PX = 1300

_DPI = 100
_LEFT_PX, _RIGHT_PX, _TOP_PX = 115, 75, 44
# Room for the outer traces to swing: a seizure or a blink is often taller than its row.
_MARGIN_ROWS = 1.8
_EVENT = "#d98a00"
_EVENT_TEXT = "#9a6200"
_EVENT_TINT = "#fff6e2"
_FAINT = "#59626d"
_NO_DATA = "#dfe2e6"
# The inks thinned with white, for the soft edges of lines and letters.
_EDGES = ("#5a7cba", "#a8bbdb", "#c9655f", "#e2adaa", "#a2a6ab", "#86b89c")
PAGE_PALETTE = ("#ffffff", *COLOURS.values(), _EVENT, _EVENT_TEXT, _EVENT_TINT, _FAINT, _NO_DATA, *_EDGES)
_TICK_STEPS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200)


def plot_traces(
    recording: Recording,
    start_s: float,
    length_s: float = PAGE_S,
    *,
    events: Sequence[Event] = (),
    montage: str | None = None,
    spacing_uv: float | None = None,
    filters: Filters | None = None,
) -> Figure:
    """Draw a page of EEG: negative up, left blue, right red, with clock time and a scale bar.

    Parameters
    ----------
    recording : Recording
    start_s, length_s : float
        The page, in seconds from the first sample.
    events : sequence of Event
        Those on the page are shaded, and their channels marked.
    montage : {"Double banana", "Transverse", "Average", "As recorded"}, optional
        The default is the first that the recording allows, unless it would hide an event's channels.
    spacing_uv : float, optional
        Microvolts from one row to the next. The default suits the page.
    filters : Filters, optional
        The default passes 1 to 70 Hz.
    """
    if not (length_s > 0 and -length_s < start_s < recording.duration_s):
        raise OptionError(
            f"A page of {length_s:g} s from {start_s:g} s shows nothing of {recording.name}, "
            f"which lasts {recording.duration_s:g} s."
        )
    if spacing_uv is not None and not spacing_uv > 0:
        raise OptionError(f"spacing_uv must be positive, got {spacing_uv}.")
    montages = display_montages(recording, [name for event in events for name in event.channels])
    if montage is not None and montage not in montages:
        raise OptionError(f"{recording.name} has no montage {montage!r}. It has: {', '.join(montages)}.")
    lines, stop_s = montages[montage or next(iter(montages))], start_s + length_s
    traces = prepare_traces(recording, lines, start_s, stop_s, filters or Filters(), WIDTH_PX)
    return draw_page(recording, traces, start_s, stop_s, events, spacing_uv or suggest_spacing(traces))


def plot_event(recording: Recording, event: Event) -> Figure:
    """Draw the ten seconds around an event's onset. `plot_traces` draws any other page."""
    return plot_traces(recording, onset_page_s(event), events=[event])


def onset_page_s(event: Event) -> float:
    """Return where the page starts that shows an event's onset, and what led up to it."""
    return max(0, round(event.onset_s - LEAD_IN_S))


def page_height_px(montage: DisplayMontage) -> int:
    """Return the height of a page's figure: few traces get room to swing, and many get less."""
    n_rows = montage[-1].row + 2 * _MARGIN_ROWS
    return _TOP_PX + round(n_rows * min(max(640 / n_rows, 16), 70))


def draw_page(
    recording: Recording,
    traces: Sequence[Trace],
    start_s: float,
    stop_s: float,
    events: Sequence[Event],
    spacing_uv: float,
) -> Figure:
    """Draw prepared traces."""
    height_px = page_height_px(tuple(trace.line for trace in traces))
    figure = Figure(figsize=(WIDTH_PX / _DPI, height_px / _DPI), dpi=_DPI)
    axes = figure.add_axes(
        (_LEFT_PX / WIDTH_PX, 0, 1 - (_LEFT_PX + _RIGHT_PX) / WIDTH_PX, 1 - _TOP_PX / height_px)
    )
    # Ticks cost more than the traces, so the grid and the labels are drawn directly.
    axes.set_axis_off()
    top, bottom = -_MARGIN_ROWS, traces[-1].line.row + _MARGIN_ROWS
    # Rows count downwards, and so do positive microvolts.
    axes.set(xlim=(start_s, stop_s), ylim=(bottom, top))
    row_px = (height_px - _TOP_PX) / (bottom - top)
    pixel_s = (stop_s - start_s) / (WIDTH_PX - _LEFT_PX - _RIGHT_PX)

    def write(time_s: float, row: float, text: str, colour: str, align: str, weight: str = "normal") -> None:
        axes.text(time_s, row, text, c=colour, ha=align, va="center", size=9, weight=weight, parse_math=False)

    def shade(from_s: float, to_s: float, colour: str) -> None:
        axes.add_artist(Rectangle((from_s, top), to_s - from_s, bottom - top, color=colour, lw=0, zorder=0))

    start = recording.start_time
    grid = [[(time_s, top), (time_s, bottom)] for time_s in _ticks(start, start_s, stop_s, 60)]
    axes.add_collection(LineCollection(grid, colors=_NO_DATA, linewidths=0.72, zorder=1), autolim=False)
    for time_s in _ticks(start, start_s, stop_s, 6):
        write(time_s, top - 30 / row_px, format_clock(start, time_s), _FAINT, "center")

    shown = [event for event in events if event.onset_s < stop_s and event.end_s > start_s]
    for event in shown:
        shade(event.onset_s, event.end_s, _EVENT_TINT)
        for edge_s, name in ((event.onset_s, "start"), (event.end_s, "end")):
            if start_s <= edge_s <= stop_s:
                axes.plot([edge_s] * 2, [top, bottom], color=_EVENT, linewidth=1.5, clip_on=False, zorder=1)
                write(edge_s, top - 10 / row_px, name, _EVENT_TEXT, "center")
    for from_s, to_s in unrecorded(recording, start_s, stop_s):
        shade(from_s, to_s, _NO_DATA)
        if to_s - from_s > 100 * pixel_s:
            write((from_s + to_s) / 2, top + 12 / row_px, "not recorded", _FAINT, "center")

    marked = {name for event in shown for name in event.channels}
    for trace in traces:
        line, colour = trace.line, COLOURS[trace.line.group]
        times_s = trace.first_s + trace.step_s * np.arange(len(trace.values_uv))
        rows = line.row + trace.values_uv / (trace.own_spacing_uv or spacing_uv)
        axes.plot(times_s, rows, color=colour, linewidth=0.6, label=line.name, solid_joinstyle="bevel")
        name, weight = (f"● {line.name}", "bold") if line.name in marked else (line.name, "normal")
        write(
            start_s - 8 * pixel_s,
            line.row,
            name if name.isascii() else drawable(name),
            colour,
            "right",
            weight,
        )
        if trace.own_spacing_uv or trace is traces[0]:
            bar_s = stop_s + 8 * pixel_s
            ends = [line.row - 0.5, line.row + 0.5]
            axes.plot([bar_s] * 2, ends, color="black", solid_capstyle="butt", clip_on=False)
            write(
                bar_s + 5 * pixel_s, line.row, f"{trace.own_spacing_uv or spacing_uv:g} µV", "black", "left"
            )
    write(stop_s + 13 * pixel_s, traces[0].line.row + 16 / row_px, "neg. up", _FAINT, "left")
    return figure


def plot_overview(recording: Recording, detection: Detection) -> Figure:
    """Draw the probability over the whole recording, above a spectrogram of each hemisphere.

    Seconds that were not judged are grey. The spectrogram of a long recording is a sample: 1,200 windows of
    two seconds, evenly spread and moved onto each event.
    """
    montage = next(iter(display_montages(recording, detection.channels).values()))
    spectra = sample_spectra(recording, montage, detection.events)
    figure = Figure(figsize=(WIDTH_PX / _DPI, 2.3 + 1.3 * len(spectra)), dpi=_DPI)
    probability, *panels = figure.subplots(1 + len(spectra), sharex=True)
    figure.subplots_adjust(_LEFT_PX / WIDTH_PX, 0.13, 1 - _RIGHT_PX / WIDTH_PX, 0.91, hspace=0.13)
    _draw_probability(probability, detection)

    levels_db = {group: 10 * np.log10(np.maximum(power, 1e-6)) for group, power in spectra.items()}
    recorded_db = np.concatenate([level[np.isfinite(level)] for level in levels_db.values()])
    top_db = float(np.quantile(recorded_db, 0.999)) if recorded_db.size else 0
    half_bin_hz = FREQUENCIES_HZ[0] / 2
    extent = (0, recording.duration_s, half_bin_hz, FREQUENCIES_HZ[-1] + half_bin_hz)
    for panel, (group, level_db) in zip(panels, levels_db.items(), strict=True):
        image = panel.imshow(
            level_db, cmap="magma", aspect="auto", origin="lower", extent=extent, clim=(top_db - 45, top_db)
        )
        panel.set(facecolor=_NO_DATA, yticks=[4, 8, 13, 20, 30])
        panel.set_ylabel("Hz" if group == "other" else f"{group.capitalize()}, Hz", color=COLOURS[group])
    key = figure.colorbar(image, cax=panels[-1].inset_axes((1.008, 0, 0.01, 1)))
    key.set_label("dB of 1 µV²/Hz", size=8)
    key.ax.tick_params(labelsize=8)

    start = recording.start_time
    ticks_s = _ticks(start, 0, recording.duration_s, 12)
    panels[-1].set_xticks(ticks_s, [format_clock(start, time_s) for time_s in ticks_s])
    panels[-1].set(xlim=(0, recording.duration_s), xlabel="Elapsed time" if start is None else "Clock time")
    return figure


def _draw_probability(axes: Axes, detection: Detection) -> None:
    peaks, step_s = peak_scores(detection.scores, WIDTH_PX)
    edges_s = np.arange(len(peaks) + 1) * step_s
    axes.fill_between(edges_s, np.append(peaks, peaks[-1:]), step="post", color="#55657a", linewidth=0.6)
    axes.axhline(detection.threshold, color=_EVENT, linestyle="--", linewidth=1, label="threshold")
    for spans, heights, colour, name in (
        (detection.events, (1.04, 0.08), _EVENT, "detected"),
        (not_judged(detection.scores), (0, 1), _NO_DATA, "not judged"),
    ):
        if spans:
            stretches = [(span.onset_s, span.duration_s) for span in spans]
            axes.broken_barh(stretches, heights, color=colour, label=name, zorder=0)
    axes.set(ylim=(0, 1.15), yticks=[0, 0.5, 1], ylabel="Probability")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 0.98), ncols=3, frameon=False)


def _ticks(start: Start, start_s: float, stop_s: float, limit: int) -> list[float]:
    """Return at most about `limit` times that are round on the clock."""
    least_s = (stop_s - start_s) / limit
    step_s = next((step for step in _TICK_STEPS_S if step >= least_s), math.ceil(least_s / DAY_S) * DAY_S)
    offset_s = 0 if start is None else seconds_of_day(start)
    steps = range(math.ceil((max(start_s, 0) + offset_s) / step_s), int((stop_s + offset_s) // step_s) + 1)
    return [step * step_s - offset_s for step in steps]
