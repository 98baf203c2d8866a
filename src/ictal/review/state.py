"""What the page is told of the study, a stay and its events. static/types.d.ts has the same fields."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from ictal.errors import RecordingError
from ictal.events.clock import seconds_of_day
from ictal.review.desk import Desk
from ictal.review.stay import Item, Mode, OpenStay, StayFile

type Json = dict[str, Any]


def describe_state(desk: Desk, stay: OpenStay, mode: Mode, items: Sequence[Item]) -> Json:
    """Return all that the page shows but the EEG. Only `compare` mode has anything of other reviewers'."""
    steps: Json = {
        way: step and {"entry": step.entry.id, "text": step.describe()} for way, step in desk.steps().items()
    }
    return {
        "reviewer": desk.reviewer,
        "others": sorted({name for one in desk.stays.values() for name in one.reviewers} - {desk.reviewer}),
        "mode": mode,
        "subjects": [
            {"name": name, **one.progress(desk.reviewer, mode)._asdict()} for name, one in desk.stays.items()
        ],
        "stay": {
            "subject": stay.subject,
            "layout": stay.layout,
            "duration_s": stay.duration_s,
            "recordings": [_describe_recording(file, desk.reviewer) for file in stay.files],
        },
        "findings": [_describe_item(stay, item, mode) for item in items],
        **steps,
        "changed": None,
        "notice": "",
    }


def _describe_recording(file: StayFile, reviewer: str) -> Json:
    result, clock_s = file.result, None
    if result.start:
        clock_s = (result.start.replace(tzinfo=None) - datetime(1970, 1, 1)).total_seconds()
    elif not file.problem:
        with suppress(RecordingError):
            start_time = file.recording.start_time
            clock_s = None if start_time is None else seconds_of_day(start_time)
    return {
        "name": result.name,
        "offset_s": file.offset_s,
        "duration_s": result.duration_s,
        "clock_s": clock_s,
        "is_dated": result.start is not None,
        "is_reviewed": file.review.is_marked_by(reviewer),
        "problem": file.problem,
        "n_set_aside": file.review.n_set_aside,
    }


def _describe_item(stay: OpenStay, item: Item, mode: Mode) -> Json:
    first, event = item.first, item.event
    return {
        "id": item.id,
        "version": item.version,
        "onset_s": item.onset_s,
        "end_s": item.end_s,
        "recordings": [index for index, _ in item.parts],
        "status": "suggestion" if item.is_suggestion else first.status,
        "label": event.label,
        "reviewer": first.reviewer,
        "time": first.time,
        "confidence": event.confidence,
        "channels": event.channels,
        "side": event.side,
        "is_added": not any(part.detected for _, part in item.parts),
        "is_prolonged": event.prolonged,
        "is_open": stay.is_open(item, mode),
        "is_settled": first.is_settled,
        "opinions": [opinion._asdict() for opinion in stay.opinions(item)],
        "missed_by": first.missed_by,
        "example_s": item.example_s,
    }
