"""Adapting to each subject's first seizures, and testing on what follows beside the unadapted model."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ictal.adaptation.stay import Stay, choose_montage
from ictal.datasets.continuity import link_records
from ictal.datasets.excerpts import Excerpt
from ictal.datasets.study import Timeline
from ictal.detection.channels import as_names
from ictal.detection.detect import detect_continued
from ictal.detection.detector import Detector
from ictal.detection.result import Detection
from ictal.detection.tracking import EventRule
from ictal.errors import IctalWarning, RecordingError, TrainingError
from ictal.evaluation.held_out import Tested, run_folds
from ictal.evaluation.result import FoldReport
from ictal.evaluation.splits import Fold
from ictal.labels.record import Record
from ictal.parallel import Workers


def usable_excerpts(
    records: Sequence[Record], generals: Mapping[str, Detector], channels: Sequence[str] | None
) -> tuple[list[Excerpt], list[str]]:
    """Return the records that their subject's model can judge, and a line for each of the others."""
    usable, problems = [], []
    for record in records:
        try:
            choose_montage(generals[record.subject], record, as_names(channels))
            usable.append(Excerpt.of(record))
        except RecordingError as error:
            problems.append(record.explain(error))
    if seen := {one.subject for one in usable if one.recording_hash in generals[one.subject].training_hashes}:
        names = ", ".join(sorted(seen))
        message = f"The model was trained on recordings of {names}, so this is no fair test of it."
        warnings.warn(message, IctalWarning, stacklevel=3)
    return usable, problems


def run_adapted(
    folds: Sequence[Fold[Excerpt]],
    generals: Mapping[str, Detector],
    channels: Sequence[str] | None,
    workers: Workers,
) -> tuple[list[Tested], list[Tested], list[FoldReport]]:
    """Return what the adapted models found, what the general ones found there, and each fold's report."""
    n_threads = workers.threads_per_job(len(folds))
    method = partial(_detect_after, generals=generals, channels=as_names(channels), n_threads=n_threads)
    adapted, reports = run_folds(folds, partial(method, adapts=True), workers)
    same = [fold for fold, report in zip(folds, reports, strict=True) if not report.skipped]
    return adapted, run_folds(same, partial(method, adapts=False), workers)[0], reports


def _detect_after(
    train: Sequence[Excerpt],
    test: Sequence[Excerpt],
    *,
    generals: Mapping[str, Detector],
    adapts: bool,
    channels: Sequence[str] | None,
    n_threads: int,
) -> tuple[EventRule, list[Detection]]:
    subject = test[0].subject
    general = detector = generals[subject].unadapted()
    if adapts:
        # A cropped record ends at the line, so not even a filter's look-ahead can reach the test data.
        detector = Stay(
            Timeline(subject, (one.cropped() for one in train)), general, channels=channels
        ).adapt()
    # The test may look back across the line for its background, as it would in use.
    records = list(dict.fromkeys(one.source for one in (*train, *test)))
    sources = dict(zip(records, link_records(records, detector.history_s), strict=True))
    detections = []
    for one in test:
        names = [derivation.name for derivation in choose_montage(general, one.source, channels)]
        try:
            whole = detect_continued(sources[one.source], detector, names, n_threads)
        except RecordingError as error:
            raise TrainingError(one.source.explain(error)) from None
        detections.append(_from_second(whole, one.first_s))
    return detector.rule, detections


def _from_second(detection: Detection, first_s: int) -> Detection:
    scores = detection.scores.copy()
    scores[:first_s] = np.nan
    events = tuple(
        replace(event, onset_s=(onset_s := max(event.onset_s, first_s)), duration_s=event.end_s - onset_s)
        for event in detection.events
        if event.end_s > first_s
    )
    return replace(detection, events=events, scores=scores)
