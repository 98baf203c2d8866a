"""Scoring any detector's events against labels."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Unpack, cast

from ictal.datasets.reading import Data, StudyOptions, read_study
from ictal.datasets.study import Study
from ictal.datasets.subjects import PathSubjects
from ictal.detection.results import Results
from ictal.errors import OptionError
from ictal.evaluation.pairing import (
    Events,
    compare,
    compare_folders,
    compare_results,
    load_events,
    require_current,
    warn_if_trained_on,
    wording_of,
)
from ictal.outputs.receipts import (
    EVENTS_SUFFIX,
    read_receipt,
)
from ictal.scoring.events import SZCORE, Tolerances
from ictal.scoring.summary import Scores, summarise


def score(
    reference: Events | Study,
    found: Events | Results,
    *,
    duration_s: float | None = None,
    before_s: float = SZCORE.before_s,
    after_s: float = SZCORE.after_s,
    merge_s: float = SZCORE.merge_s,
    split_s: float = SZCORE.split_s,
    **reading: Unpack[StudyOptions],
) -> Scores:
    """Score detections by the SzCORE rules, event by event and second by second.

    Parameters
    ----------
    reference, found : path, Detection or list of Event
        One recording's events on each side, or two folders of `_events.tsv` files with the same layout.
        `reference` may also be a `Study`, or a folder that `ictal.read_study` reads.
        `found` may then be what `ictal.detect` gave for it. AUROC needs that, a `Detection`,
        or a `_scores.tsv` beside each file in `found`.
    duration_s : float, optional
        The length of a recording whose reference does not state it.
    **reading
        How to read a folder of recordings, as in `ictal.read_study`.
    before_s, after_s : float
        A detection this long before a seizure, or after it, still finds it.
    merge_s, split_s : float
        Events less than `merge_s` apart are one; an event longer than `split_s` is several.

    Returns
    -------
    Scores
        `.mean` over subjects, `.subjects`, and `.problems`: in a folder, an output that is missing or
        can't be read is listed there, and counts as no detections.
    """
    tolerances = Tolerances(before_s=before_s, after_s=after_s, merge_s=merge_s, split_s=split_s)
    reference_path, found_path = _path(reference), _path(found)
    whole = reference if isinstance(reference, Study) else reference_path
    if isinstance(found, Results):
        comparisons, problems = compare_results(read_study(cast("Data", reference), **reading), found)
        return summarise(comparisons, tolerances, problems)
    if found_path and found_path.is_dir() and (isinstance(whole, Study) or (whole and whole.is_dir())):
        comparisons, problems = compare_folders(whole, found_path, duration_s, **reading)
        return summarise(comparisons, tolerances, problems)
    if isinstance(reference, Study) or any(path and path.is_dir() for path in (reference_path, found_path)):
        raise OptionError("One side is a folder and the other is not. Give two files or two folders.")
    if reading.get("labels") is not None:
        raise OptionError("A sheet of labels needs two folders: the recordings, and the detector's output.")
    labelled = load_events(reference, "reference", **wording_of(reading))
    labelled = replace(labelled, duration_s=labelled.duration_s or duration_s)
    subject = (
        PathSubjects().find(whole.parent.resolve(), whole.name) if isinstance(whole, Path) else "subject"
    )
    if found_path and (
        receipt := read_receipt(found_path.with_name(found_path.name.removesuffix(EVENTS_SUFFIX)))
    ):
        require_current(receipt)
        warn_if_trained_on([receipt])
    comparison = compare(labelled.name, subject, labelled, load_events(found, "found", **wording_of(reading)))
    return summarise([comparison], tolerances, whole_seconds=whole is not None)


def _path(source: object) -> Path | None:
    if not isinstance(source, str | os.PathLike):
        return None
    if not Path(source).exists():
        raise OptionError(f"{source} does not exist.")
    return Path(source)
