"""The report on one recording: what was found, the whole at a glance, and each event's traces."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import batched
from pathlib import Path

from ictal.detection.result import Detection
from ictal.detection.results import Result
from ictal.events.clock import format_clock, format_elapsed, format_length, format_moment
from ictal.events.event import Event
from ictal.files import PathLike, write_text
from ictal.recordings.recording import Recording
from ictal.reports.index import SUMMARY_COLUMNS, UNREVIEWED, find_cautions, summarise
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

SIMULATED = "this EEG is simulated. It comes from no person."

# A report's bytes and drawing time follow the height of its pages. This is 50 pages of a full montage.
HEIGHT_BUDGET_PX = 34_200
_MAX_PAGES_PER_EVENT = 6
_MAX_UNJUDGED_LISTED = 30
# More would not fit on a sheet of paper, unless shrunk until they could not be read.
_MAX_TRACES_PER_PICTURE = 64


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


def render_report(result: Result, *, goes_on_from: str = "") -> str:
    """Return the page of `write_report`, for one of a study's results.

    `goes_on_from` names the file from which a seizure runs into this one.
    """
    recording, detection = result.open(), result.detection
    montage = next(iter(display_montages(recording, detection.channels).values()))
    n_pages = math.ceil(HEIGHT_BUDGET_PX / page_height_px(montage))
    numbered = dict(enumerate(detection.events, start=1))
    drawn = sorted(sorted(numbered, key=lambda number: -(numbered[number].confidence or 0))[:n_pages])

    cautions = dict.fromkeys(
        [*find_cautions(result), *(f"{phrase}." for phrase in result.describe_unjudged())]
    )
    blocks: list[Block] = [Paragraph(line[0].upper() + line[1:], is_notice=True) for line in cautions]
    if goes_on_from:
        note = (
            f"A seizure goes on from the file before, {goes_on_from}, and counts once, where it begins. "
            "Its start, duration and side on this page are only those of the part in this file."
        )
        blocks.append(Paragraph(note, is_notice=True))
    judged = [name for name in result.channels if result.judged_s and name not in result.lost_channels]
    start = format_moment(recording.start or recording.start_time, 0) or "unknown"
    blocks += [
        Table(("Start", *SUMMARY_COLUMNS), [(start, *summarise(result))]),
        Paragraph(f"{UNREVIEWED} Channels judged: {', '.join(judged) or 'none'}."),
        Picture(plot_overview(recording, detection), _describe_overview(recording, detection)),
        Heading("Events"),
        *_list_events(recording, detection, drawn),
    ]
    for number in drawn:
        event = numbered[number]
        onset = format_clock(recording.start_time, event.onset_s)
        blocks.append(Heading(f"Event {number}: {onset}, {event.duration_s:.0f} s", f"event-{number}"))
        blocks += draw_event(recording, montage, event, min(n_pages // len(drawn), _MAX_PAGES_PER_EVENT))
    if result.unjudged:
        blocks += [Heading("Time not judged"), *_list_unjudged(recording, result.unjudged)]
    is_named = result.subject in ("", *result.name.split("/"))
    return render_page(f"Seizure detection: {'' if is_named else f'{result.subject}, '}{result.name}", blocks)


def _list_unjudged(recording: Recording, spans: Sequence[Event]) -> Iterator[Block]:
    longest = sorted(spans, key=lambda span: -span.duration_s)[:_MAX_UNJUDGED_LISTED]
    rows = [
        (*_describe_time(recording, span), format_length(span.duration_s), span.label)
        for span in sorted(longest, key=lambda span: span.onset_s)
    ]
    yield Table(("Start", "Elapsed", "Length", "Why"), rows)
    if len(longest) < len(spans):
        yield Paragraph(f"These are the {len(longest)} longest of {len(spans)} stretches.")


def _describe_time(recording: Recording, event: Event) -> tuple[str, str]:
    start = format_moment(recording.start or recording.start_time, event.onset_s)
    return start or "unknown", format_elapsed(event.onset_s)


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
            *_describe_time(recording, event),
            f"{event.duration_s:.0f} s" + ", over 5 min" * event.prolonged,
            "" if event.confidence is None else f"{event.confidence:.2f}",
            event.side,
            ", ".join(event.channels),
        )
        for number, event in enumerate(detection.events, start=1)
    ]
    yield Table(("Event", "Start", "Elapsed", "Duration", "Confidence", "Side", "Strongest channels"), rows)
    if len(drawn) < len(rows):
        yield Paragraph(f"The {len(drawn)} most confident of {len(rows)} events are drawn.", is_notice=True)
    yield Paragraph(
        f"Pages are {PAGE_S:g} s, negative up, {Filters()}. Left is blue, right is red, and ● marks "
        "an event's strongest channels. One gain serves all the pages of an event."
    )


def draw_event(recording: Recording, montage: DisplayMontage, event: Event, limit: int) -> Iterator[Picture]:
    """Yield the event's pages: all, or the first, the last and some evenly between, `limit` at most."""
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
    n_per_picture = math.ceil(len(montage) / math.ceil(len(montage) / _MAX_TRACES_PER_PICTURE))
    for page, start_s, traces in zip(pages, starts_s, prepared, strict=True):
        for part in batched(traces, n_per_picture, strict=False):
            caption = f"Page {page + 1} of {n_pages}, from {format_elapsed(start_s)} elapsed"
            caption += f"; {part[0].line.name} to {part[-1].line.name}" * (len(part) < len(traces))
            raised = [
                replace(one, line=replace(one.line, row=one.line.row - part[0].line.row)) for one in part
            ]
            figure = draw_page(recording, raised, start_s, start_s + PAGE_S, [event], spacing_uv)
            yield Picture(figure, f"{caption}.", PAGE_PALETTE)
