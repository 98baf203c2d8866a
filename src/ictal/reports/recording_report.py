"""The report on one recording: what was found, the whole at a glance, and each event's traces."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from ictal.detection.result import Detection
from ictal.detection.results import Result
from ictal.events.clock import format_clock, format_elapsed, format_moment
from ictal.events.event import Event
from ictal.files import PathLike, write_text
from ictal.recordings.recording import Recording
from ictal.reports.index import SUMMARY_COLUMNS, UNREVIEWED, summarise
from ictal.reports.montages import DisplayMontage, display_montages
from ictal.reports.page import Block, Heading, Link, Paragraph, Picture, Table, render_page
from ictal.reports.plots import (
    PAGE_PALETTE,
    PAGE_S,
    WIDTH_PX,
    draw_page,
    onset_page_s,
    page_height_px,
    plot_overview,
)
from ictal.reports.traces import MAX_WINDOWS, WINDOW_S, Filters, prepare_traces, suggest_spacing

SIMULATED = "This EEG is simulated. It comes from no person."

# A report's bytes and drawing time follow the height of its pages. This is 50 pages of a full montage.
_HEIGHT_BUDGET_PX = 34_200
_MAX_PAGES_PER_EVENT = 6


def write_report(
    recording: Recording, detection: Detection, path: PathLike, *, simulated: bool = False
) -> None:
    """Write one HTML file that opens offline.

    Every event is listed. About 50 pages are shared among the most confident, each starting at its onset.

    Parameters
    ----------
    recording : Recording
    detection : Detection
        What `ictal.detect` found in it.
    path : path-like
    simulated : bool
        Say on the page that this is no real EEG.
    """
    name = recording.path.name if recording.path else recording.name
    result = Result(
        stem=Path(),
        recording=Path(name),
        name=name,
        notes=(SIMULATED,) * simulated,
        source=recording,
        unsaved=detection,
    )
    write_text(Path(path), render_report(result.holding(detection)))


def render_report(result: Result) -> str:
    """Return the page of `write_report`, for one of a study's results."""
    recording, detection = result.open(), result.detection
    montage = next(iter(display_montages(recording, detection.channels).values()))
    n_pages = math.ceil(_HEIGHT_BUDGET_PX / page_height_px(montage))
    numbered = dict(enumerate(detection.events, start=1))
    drawn = sorted(sorted(numbered, key=lambda number: -(numbered[number].confidence or 0))[:n_pages])

    blocks: list[Block] = [Paragraph(note, is_notice=True) for note in result.notes]
    start = format_moment(recording.start or recording.start_time, 0) or "unknown"
    blocks += [
        Table(("Start", *SUMMARY_COLUMNS), [(start, *summarise(result))]),
        Paragraph(f"{UNREVIEWED} Channels judged: {', '.join(detection.channels)}."),
        Picture(plot_overview(recording, detection), _describe_overview(recording, detection)),
        Heading("Events"),
        *_list_events(recording, detection, drawn),
    ]
    for number in drawn:
        event = numbered[number]
        onset = format_clock(recording.start_time, event.onset_s)
        blocks.append(Heading(f"Event {number}: {onset}, {event.duration_s:.0f} s", f"event-{number}"))
        blocks += _draw_event(recording, montage, event, min(n_pages // len(drawn), _MAX_PAGES_PER_EVENT))
    return render_page(f"Seizure detection: {result.name}", blocks)


def _describe_overview(recording: Recording, detection: Detection) -> str:
    text = f"Seizure probability (threshold {detection.threshold:.3g}), and the EEG's spectrum."
    if recording.duration_s > MAX_WINDOWS * WINDOW_S:
        step_s = recording.duration_s / MAX_WINDOWS
        text += f" The spectrum samples {WINDOW_S} s in every {step_s:.0f} s, and the middle of each event."
    return text


def _list_events(recording: Recording, detection: Detection, drawn: Sequence[int]) -> Iterator[Block]:
    if not detection.events:
        if detection.not_judged_s >= len(detection.scores):
            yield Paragraph("Nothing could be judged, so seizures are not ruled out.", is_notice=True)
        else:
            yield Paragraph("No seizure was detected in the time that was judged.")
        return
    rows = [
        (
            Link(str(number), f"#event-{number}") if number in drawn else number,
            format_moment(recording.start or recording.start_time, event.onset_s) or "unknown",
            format_elapsed(event.onset_s),
            f"{event.duration_s:.0f} s",
            "" if event.confidence is None else f"{event.confidence:.2f}",
            ", ".join(event.channels),
        )
        for number, event in enumerate(detection.events, start=1)
    ]
    yield Table(("Event", "Start", "Elapsed", "Duration", "Confidence", "Strongest channels"), rows)
    if len(drawn) < len(rows):
        yield Paragraph(f"The {len(drawn)} most confident of {len(rows)} events are drawn.", is_notice=True)
    yield Paragraph(
        f"Pages are {PAGE_S:g} s, negative up, {Filters()}. Left is blue, right is red, and ● marks "
        "an event's strongest channels. One gain serves all the pages of an event."
    )


def _draw_event(recording: Recording, montage: DisplayMontage, event: Event, limit: int) -> Iterator[Picture]:
    """Yield the event's pages: all of them, or the first, the last and some evenly between."""
    first_s = onset_page_s(event)
    n_pages = math.ceil((min(event.end_s + 1, recording.duration_s) - first_s) / PAGE_S)
    n_shown = min(n_pages, limit)
    pages = [round(shown * (n_pages - 1) / max(n_shown - 1, 1)) for shown in range(n_shown)]
    starts_s = [first_s + page * PAGE_S for page in pages]
    prepared = [
        prepare_traces(recording, montage, start_s, start_s + PAGE_S, Filters(), WIDTH_PX)
        for start_s in starts_s
    ]
    spacing_uv = suggest_spacing([trace for traces in prepared for trace in traces])
    for page, start_s, traces in zip(pages, starts_s, prepared, strict=True):
        figure = draw_page(recording, traces, start_s, start_s + PAGE_S, [event], spacing_uv)
        yield Picture(
            figure, f"Page {page + 1} of {n_pages}, from {format_elapsed(start_s)} elapsed.", PAGE_PALETTE
        )
