"""Running the folds, and joining what their models found into one held-out detection per recording."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean

import numpy as np
from scipy.special import expit

from ictal.datasets.excerpts import Excerpt
from ictal.detection.result import Detection
from ictal.detection.tracking import EventRule, find_events
from ictal.errors import TrainingError
from ictal.evaluation.result import FoldReport
from ictal.evaluation.splits import Fold, in_study_order
from ictal.events.clock import HOUR_S
from ictal.events.event import Event, covered_seconds, of_kind
from ictal.events.spans import Span, cut, merge, spans_of
from ictal.labels.record import Record
from ictal.parallel import Workers
from ictal.recipes.recipe import logit
from ictal.scoring.events import Tolerances
from ictal.scoring.summary import Comparison, Scores, by_subject, count_subject_events
from ictal.training.feature_store import StoredFeatures, detect_stored
from ictal.training.fitting import fit_detector
from ictal.training.tuning import TimeScale

type Method[Part] = Callable[[Sequence[Part], Sequence[Part]], tuple[EventRule, list[Detection]]]
"""Trains on the first excerpts, and detects in each of the second."""


@dataclass(frozen=True, slots=True)
class Tested:
    """One recording's held-out detection, the spans that it covers, and the last model's rule."""

    source: Record
    detection: Detection
    spans: tuple[Span, ...]
    rule: EventRule

    def comparison(self) -> Comparison:
        """Return the labels and the detection, with the time that no fold tested marked `ignore`."""
        untested = cut([(0, self.detection.duration_s)], self.spans)
        ignored = [Event(onset_s=start, duration_s=stop - start, kind="ignore") for start, stop in untested]
        return Comparison(
            name=self.source.name,
            subject=self.source.subject,
            reference=(*self.source.events, *ignored),
            found=self.detection.events,
            duration_s=self.detection.duration_s,
            scores=self.detection.scores,
            start=self.detection.start,
        )

    def followed_by(self, later: Tested) -> Tested:
        """Join the next step in the same recording. An event that crosses the cut becomes one again."""
        events, new = list(self.detection.events), list(later.detection.events)
        if events and new and events[-1].end_s == new[0].onset_s:
            first, second = events.pop(), new[0]
            strongest = max(first, second, key=lambda event: event.confidence or 0)
            new[0] = replace(strongest, onset_s=first.onset_s, duration_s=second.end_s - first.onset_s)
        scores = np.fmax(self.detection.scores, later.detection.scores)
        detection = replace(later.detection, events=(*events, *new), scores=scores)
        return replace(later, detection=detection, spans=self.spans + later.spans)


def run_folds[Part: Excerpt](
    folds: Sequence[Fold[Part]], method: Method[Part], workers: Workers
) -> tuple[list[Tested], list[FoldReport]]:
    """Train and test each fold. Return the tested recordings, and what became of each fold."""
    job = partial(_run_fold, method=method)
    tested: dict[tuple[str, str], Tested] = {}
    reports = []
    for fold, outcome in zip(folds, workers.map(job, folds, "Training and testing"), strict=True):
        is_skipped = isinstance(outcome, str)
        parts = [] if isinstance(outcome, str) else outcome
        for part in parts:
            key = part.source.subject, part.source.name
            tested[key] = tested[key].followed_by(part) if key in tested else part
        reports.append(
            FoldReport(
                name=fold.name,
                test_subjects=tuple(sorted({one.subject for one in fold.test})),
                test_recordings=tuple(dict.fromkeys(one.source.name for one in fold.test)),
                train_hours=_hours(fold.train),
                test_hours=_hours(fold.test),
                threshold=parts[0].rule.threshold if parts else None,
                skipped=str(outcome) if is_skipped else None,
            )
        )
    in_order = in_study_order(
        {(one.subject, one.source.name): one for fold in folds for one in fold.test}.values()
    )
    return [tested[key] for one in in_order if (key := (one.subject, one.source.name)) in tested], reports


def _run_fold[Part: Excerpt](fold: Fold[Part], *, method: Method[Part]) -> list[Tested] | str:
    if fold.skipped:
        return fold.skipped
    try:
        rule, detections = method(fold.train, fold.test)
    except TrainingError as error:
        return str(error)
    pairs = zip(fold.test, detections, strict=True)
    return [Tested(one.source, found, ((one.first_s, one.end_s),), rule) for one, found in pairs]


def fit_and_detect_stored(
    train: Sequence[StoredFeatures],
    test: Sequence[StoredFeatures],
    *,
    time_scale: TimeScale,
    seed: int,
    n_threads: int,
) -> tuple[EventRule, list[Detection]]:
    """Train the stored features' own recipe, and test it."""
    detector = fit_detector(train, time_scale=time_scale, seed=seed, n_threads=n_threads)
    return detector.rule, [detect_stored(detector, one) for one in test]


def _hours(excerpts: Sequence[Excerpt]) -> float:
    """Ignored time is neither learnt from nor scored, so it is left out here as in the subjects' hours."""
    kept = (
        cut([(one.first_s, one.end_s)], merge(spans_of(one.source.events, "ignore"), 0)) for one in excerpts
    )
    return sum(stop_s - start_s for spans in kept for start_s, stop_s in spans) / HOUR_S


_N_THRESHOLDS = 30
_LOWEST_QUANTILE = 0.8
"""Of the background's scores. Beneath it, the alarm is hardly ever off."""


def sweep(tested: Sequence[Tested], scores: Scores, tolerances: Tolerances) -> list[dict[str, float | None]]:
    """Return the means over subjects at each threshold. `scores` has a comparison for each of `tested`."""
    seconds = np.concatenate([one.detection.scores for one in tested])
    is_seizure = np.concatenate(
        [covered_seconds(of_kind(one.source.events, "seizure"), len(one.detection.scores)) for one in tested]
    )
    background = seconds[~is_seizure & ~np.isnan(seconds)]
    if not len(background):
        return []
    ends = logit(np.array([np.quantile(background, _LOWEST_QUANTILE), np.nanmax(seconds)], dtype=float))
    judged_days = {row["subject"]: (row["hours"] - row["hours_not_judged"]) / 24 for row in scores.subjects}
    points = []
    for threshold in expit(np.linspace(ends[0], ends[1], _N_THRESHOLDS)).tolist():
        lowered = by_subject(
            replace(
                comparison,
                found=tuple(find_events(one.detection.scores, replace(one.rule, threshold=threshold))),
            )
            for one, comparison in zip(tested, scores.comparisons, strict=True)
        )
        counts = {subject: count_subject_events(own, tolerances) for subject, own in lowered.items()}
        shares = [own.sensitivity for own in counts.values() if own.sensitivity is not None]
        rates = [counts[subject].false_alarms / days for subject, days in judged_days.items() if days > 0]
        points.append(
            {
                "threshold": threshold,
                "event_sensitivity": fmean(shares) if shares else None,
                "false_alarms_per_day": fmean(rates) if rates else None,
            }
        )
    return points
