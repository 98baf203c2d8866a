"""Pages of EEG and a report, by plain Matplotlib, which draws them faster than MNE's browser does."""

import base64
import io
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy import signal

_MOST_PAGES = 50
_PAGES_PER_EVENT = 6


def plot_page(raw, start_s):
    rate_hz = raw.info["sfreq"]
    first = round(start_s * rate_hz)
    signal_uv = raw.get_data(range(18), first, first + round(10 * rate_hz), units="uV")
    sections = signal.butter(2, (1, 70), "bandpass", fs=rate_hz, output="sos")
    rows = np.arange(len(signal_uv))
    figure = Figure(figsize=(13, 6.84))
    axes = figure.subplots()
    times_s = start_s + np.arange(signal_uv.shape[1]) / rate_hz
    axes.plot(times_s, signal.sosfilt(sections, signal_uv).T / 150 + rows, linewidth=0.6)
    axes.set(yticks=rows, yticklabels=raw.ch_names[:18], ylim=(len(rows) + 1, -2), xlabel="Seconds")
    axes.grid(axis="x")
    return figure


def plot_overview(raw, scores):
    """Draw the scores above spectrograms of one channel on each side, in at most 1,200 windows."""
    figure = Figure(figsize=(13, 4.9))
    top, *panels = figure.subplots(3, sharex=True)
    top.plot(scores, linewidth=0.6)
    length = round(2 * raw.info["sfreq"])
    for panel, row in zip(panels, raw.get_data([1, 13], units="uV"), strict=True):
        windows = np.lib.stride_tricks.sliding_window_view(row, length)[:: max(length, len(row) // 1200)]
        power = signal.periodogram(windows, raw.info["sfreq"], "hann")[1][:, 1:61]
        image = panel.imshow(np.log10(power.T), aspect="auto", origin="lower", extent=(0, len(scores), 0, 30))
    figure.colorbar(image, cax=panels[-1].inset_axes((1.01, 0, 0.01, 1)))
    return figure


def as_png(figure):
    png = io.BytesIO()
    figure.savefig(png, format="png")
    return png.getvalue()


def write_report(raw, scores, events, out):
    """Share about 50 pages among the events, as ictal does."""
    parts = [_embed(plot_overview(raw, scores))]
    for start_s, stop_s in events[:_MOST_PAGES]:
        parts.append(f"<h2>{start_s} to {stop_s} s</h2>")
        n_pages = min(max(1, _MOST_PAGES // len(events)), _PAGES_PER_EVENT)
        pages_s = np.arange(max(0, start_s - 3), stop_s, 10)[:n_pages]
        parts += [_embed(plot_page(raw, page_s)) for page_s in pages_s]
    Path(out).write_text("\n".join(parts))


def _embed(figure):
    return f'<img src="data:image/png;base64,{base64.b64encode(as_png(figure)).decode()}">'
