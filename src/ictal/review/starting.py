"""Starting a review without `detect`: from plain recordings, or from another detector's event files."""

import math
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import numpy as np

from ictal.datasets.reading import StudyOptions, open_study
from ictal.detection.result import Detection
from ictal.detection.results import Result, Results, output_stem
from ictal.errors import IctalError, LabelError, OptionError, explain, report_failures
from ictal.evaluation.pairing import EventList, compare
from ictal.events.event import Event, of_kind, union
from ictal.events.spans import cut
from ictal.labels.record import Record
from ictal.labels.szcore import read_event_file
from ictal.outputs.folder import require_writable
from ictal.outputs.receipts import EVENTS_SUFFIX, file_state, find_receipts


def start_review(
    data: Path, out: Path, *, events: Path | None = None, **reading: Unpack[StudyOptions]
) -> None:
    """Enter a study's recordings in the output folder `out`, with the candidates in `events` or with none.

    What `out` already has for a recording stays, unless `events` replaces an earlier import.
    """
    require_writable(out)
    study = open_study(data, with_labels=reading.get("labels") is not None, **reading)
    if study.label_problems:
        raise LabelError("\n".join(study.label_problems))
    if not study.records:
        raise OptionError("\n".join([*study.problems, f"{data} holds no recordings that can be read."]))
    if events and events.resolve() == out.resolve():
        raise OptionError(
            f"{out} has the other detector's files, which must stay. Give another folder as --out."
        )
    report_failures(study.problems)
    earlier = {(one.recording, one.own_channels): one for one in find_receipts(out) if not one.has_changed()}
    files = _match_event_files(study.records, events) if events else {}
    results = []
    for record in study.records:
        there = earlier.get((record.path.resolve(), record.channels))
        if there and events and "source" not in there.settings:
            raise OptionError(f"{out} holds the results of `ictal detect`. Give another folder as --out.")
        if there and not events:
            continue
        result = Result.of(record, unit=reading.get("unit"), doubt=study.doubts.get(record.subject, ""))
        try:
            if events and record not in files:
                raise LabelError(f"{events} has no {output_stem(record)}{EVENTS_SUFFIX}.")
            results.append(_with_candidates(result, record, files.get(record)))
        except (IctalError, OSError) as error:
            # It is listed as failed, since without its candidates it would pass for free of them.
            report_failures([explain(error)])
            results.append(replace(result, error=explain(error)))
    Results(results).save(out)


def _match_event_files(records: tuple[Record, ...], folder: Path) -> dict[Record, Path]:
    """Find each recording's event file at the same place in `folder`, or at its top if the name is unique."""
    n_named = Counter(output_stem(record).name for record in records)
    files = {}
    for record in records:
        stem = output_stem(record)
        places = [
            stem,
            output_stem(replace(record, channels=None)),
            *[Path(stem.name)] * (n_named[stem.name] == 1),
        ]
        paths = (folder / f"{place}{EVENTS_SUFFIX}" for place in places)
        if path := next(filter(Path.is_file, paths), None):
            files[record] = path
    if not files:
        example = f"{output_stem(records[0])}{EVENTS_SUFFIX}"
        raise OptionError(f"{folder} has no event file for any of the recordings, such as {example}.")
    return files


def _with_candidates(result: Result, record: Record, path: Path | None) -> Result:
    found: tuple[Event, ...] = ()
    if path:
        file = read_event_file(path, channels=record.channels or ())
        # The checks that scoring makes also show that the file is about this recording.
        whole = EventList(record.name, duration_s=record.duration_s)
        found = tuple(
            compare(
                record.name, record.subject, whole, EventList(str(path), file.events, file.duration_s)
            ).found
        )
    gaps = [
        Event(onset_s=start_s, duration_s=stop_s - start_s, kind="ignore", label="gap")
        for start_s, stop_s in cut([(0, record.duration_s)], record.recording.spans)
    ]
    detection = Detection(
        events=tuple(of_kind(found, "seizure")),
        scores=np.empty(0, np.float32),
        duration_s=record.duration_s,
        start=record.recording.start,
        threshold=math.nan,
        channels=record.channels or (),
        unjudged=tuple(union([*gaps, *of_kind(found, "ignore")])),
    )
    settings = {
        "source": "imported" if path else "none",
        "fingerprint": record.recording.fingerprint(),
        "files": [file_state(record.path)],
        "channels": list(record.channels or ()),
    }
    return replace(result.holding(detection), unsaved=detection, settings=settings)
