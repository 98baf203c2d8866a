"""Scoring any detector's events against labels."""

import os
from dataclasses import replace
from pathlib import Path

from ictal.datasets.inventory import subject_in_path
from ictal.errors import OptionError
from ictal.evaluation.folders import compare_folders
from ictal.evaluation.sources import Source, compare, load_side
from ictal.files import PathLike
from ictal.scoring.events import SZCORE, Tolerances
from ictal.scoring.summary import Scores, summarise


def score(
    reference: Source,
    found: Source,
    *,
    duration_s: float | None = None,
    labels: PathLike | None = None,
    times: str | None = None,
    before_s: float = SZCORE.before_s,
    after_s: float = SZCORE.after_s,
    merge_s: float = SZCORE.merge_s,
    split_s: float = SZCORE.split_s,
) -> Scores:
    """Score detections by the SzCORE rules, event by event and second by second.

    Parameters
    ----------
    reference, found : path, Detection or list of Event
        One recording's events on each side, or two folders of `_events.tsv` files with the same layout.
        `reference` may also be a folder of recordings, labelled in any way that `train` reads.
        AUROC needs a `Detection`, or a `_scores.tsv` beside each file in `found`.
    duration_s : float, optional
        The length of a recording whose reference does not state it.
    labels, times : optional
        A sheet of seizure times for the recordings in `reference`, and how to read them, as in `train`.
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
    folders = [path for path in (reference_path, found_path) if path and path.is_dir()]
    if len(folders) == 2:
        comparisons, problems = compare_folders(*folders, labels=labels, times=times, duration_s=duration_s)
        return summarise(comparisons, tolerances, problems)
    if folders:
        raise OptionError(
            f"{folders[0]} is a folder and the other side is not. Give two files or two folders."
        )
    if labels is not None:
        raise OptionError("A sheet of labels needs two folders: the recordings, and the detector's output.")
    labelled = load_side(reference, "reference")
    labelled = replace(labelled, duration_s=labelled.duration_s or duration_s)
    subject = "subject"
    if reference_path:
        subject = subject_in_path(Path(reference_path.parent.resolve().name, reference_path.name))
    return summarise([compare(labelled.name, subject, labelled, load_side(found, "found"))], tolerances)


def _path(source: Source) -> Path | None:
    if not isinstance(source, str | os.PathLike):
        return None
    if not Path(source).exists():
        raise OptionError(f"{source} does not exist.")
    return Path(source)
