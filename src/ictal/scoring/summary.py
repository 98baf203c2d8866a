"""From recordings to one set of figures: counts add up within a subject, and subjects are averaged."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from statistics import fmean, median
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ictal.events.clock import DAY_S, HOUR_S
from ictal.events.continuity import join_files, link_seizures, order_by_start, seconds_between
from ictal.events.event import Event, covered_seconds, of_kind
from ictal.scoring.events import SZCORE, EventCounts, Outcome, Tolerances, count_events, ratio
from ictal.scoring.windows import Roc, roc

if TYPE_CHECKING:
    import pandas as pd

FIGURES = (
    "event_f1",
    "event_sensitivity",
    "event_precision",
    "false_alarms_per_day",
    "median_delay_s",
    "window_sensitivity",
    "window_specificity",
    "window_precision",
    "window_f1",
    "auroc",
)
"""What is averaged over subjects."""

COUNTS = ("recordings", "hours", "hours_not_judged", "seizures", "hits", "misses", "false_alarms")
"""What is added over subjects."""


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Comparison:
    """One recording's labels beside what a detector found in it.

    Attributes
    ----------
    scores : ndarray of shape (n_seconds,) or None
        The detector's score for each second, NaN where it did not judge.
    """

    name: str
    subject: str
    reference: tuple[Event, ...]
    found: tuple[Event, ...]
    duration_s: float
    scores: NDArray[np.floating] | None = None
    start: datetime | None = None


class Match(NamedTuple):
    """A seizure or an alarm as it was counted, after joining and splitting, in the file where it begins."""

    subject: str
    file: str
    onset_s: float
    duration_s: float
    outcome: Outcome


@dataclass(frozen=True, kw_only=True)
class Scores:
    """How well a detector did. Fractions run from 0 to 1, and an undefined figure is None.

    Attributes
    ----------
    mean : dict
        Each of `FIGURES`, averaged over the subjects for whom it is defined.
    total : dict
        Each of `COUNTS`, added over subjects.
    subjects : list of dict
        `subject`, and that subject's counts and figures.
    problems : tuple of str
        One line for each input that was missing or could not be read.
    comparisons : tuple of Comparison
        What was scored.
    matches : tuple of Match
        Each seizure that was found or missed, and each true or false alarm.
    """

    mean: dict[str, float | None]
    total: dict[str, float]
    subjects: list[dict[str, Any]]
    problems: tuple[str, ...]
    comparisons: tuple[Comparison, ...] = field(repr=False, compare=False)
    matches: tuple[Match, ...] = field(repr=False)

    def to_frame(self) -> pd.DataFrame:
        """Return a row of counts and figures for each subject."""
        import pandas as pd

        return pd.DataFrame(self.subjects).astype(dict.fromkeys(FIGURES, float))

    def to_dict(self) -> dict[str, Any]:
        """Return the figures in the form of `ictal score --json`."""
        return {
            "mean": self.mean,
            "total": self.total,
            "subjects": self.subjects,
            "problems": [*self.problems],
        }


def summarise(
    comparisons: Sequence[Comparison],
    tolerances: Tolerances,
    problems: Iterable[str] = (),
    *,
    whole_seconds: bool = True,
) -> Scores:
    """Score each subject, and average.

    SzCORE's evaluation rounds times down to `whole_seconds`. Tolerances of one's own, which suit briefer
    events, keep the fractions.
    """
    scored = map(_on_whole_seconds, comparisons) if whole_seconds and tolerances == SZCORE else comparisons
    grouped = by_subject(scored)
    subjects: list[dict[str, Any]] = [
        {"subject": subject, **_score_subject(own, tolerances)} for subject, own in grouped.items()
    ]
    return Scores(
        mean={name: fmean(values) if (values := defined(subjects, name)) else None for name in FIGURES},
        total={name: sum(row[name] for row in subjects) for name in COUNTS},
        subjects=subjects,
        problems=tuple(problems),
        comparisons=tuple(comparisons),
        matches=tuple(match for own in grouped.values() for match in _find_matches(own, tolerances)),
    )


def by_subject(comparisons: Iterable[Comparison]) -> dict[str, list[Comparison]]:
    """Group recordings by subject, in order of name."""
    grouped = defaultdict(list)
    for comparison in comparisons:
        grouped[comparison.subject].append(comparison)
    return dict(sorted(grouped.items()))


def defined(subjects: Iterable[dict[str, Any]], name: str) -> list[float]:
    """Return one figure of each subject for whom it is defined."""
    return [row[name] for row in subjects if row[name] is not None]


def pooled_roc(comparisons: Sequence[Comparison]) -> Roc | None:
    """Return the ROC curve of all these recordings' seconds. None unless every recording has scores."""
    if any(comparison.scores is None for comparison in comparisons):
        return None
    parts = (_scored_seconds(comparison, only_scored=True) for comparison in comparisons)
    is_seizure, _, scores = map(np.concatenate, zip(*parts, strict=True))
    return roc(is_seizure, scores)


def _scored_seconds(
    comparison: Comparison, *, only_scored: bool = False
) -> tuple[NDArray[np.bool_], NDArray[np.bool_], NDArray[np.floating] | None]:
    """Return the label, the decision and any score of every second that is not ignored.

    A recording's last fraction of a second may count as a second and have no score of its own. It takes
    the one before it, or with `only_scored` is left out.
    """
    n_seconds, scores = round(comparison.duration_s), None
    ignored = covered_seconds(of_kind(comparison.reference, "ignore"), n_seconds)
    if comparison.scores is not None:
        given = comparison.scores[:n_seconds]
        scores = np.append(given, np.full(n_seconds - len(given), given[-1] if len(given) else np.nan))
        ignored[len(given) :] |= only_scored
    kept = ~ignored if ignored.any() else slice(None)
    is_seizure = covered_seconds(of_kind(comparison.reference, "seizure"), n_seconds)
    is_alarm = covered_seconds(of_kind(comparison.found, "seizure"), n_seconds)
    return is_seizure[kept], is_alarm[kept], None if scores is None else scores[kept]


def _count_seconds(comparison: Comparison) -> list[int]:
    """Count the seconds that are scored, not judged, seizure, alarm, both, and rightly neither."""
    is_seizure, is_alarm, scores = _scored_seconds(comparison)
    # Silence where nothing was judged earns nothing: neither a correct second, nor time free of alarms.
    silent = np.zeros_like(is_alarm) if scores is None else np.isnan(scores) & ~is_alarm
    masks = silent, is_seizure, is_alarm, is_seizure & is_alarm, ~(is_seizure | is_alarm | silent)
    return [len(silent), *(int(np.count_nonzero(mask)) for mask in masks)]


def _on_whole_seconds(comparison: Comparison) -> Comparison:
    def floored(events: Iterable[Event]) -> tuple[Event, ...]:
        edges = ((event, math.floor(event.onset_s), math.floor(event.end_s)) for event in events)
        return tuple(
            event if event.kind != "seizure" else replace(event, onset_s=first_s, duration_s=stop_s - first_s)
            for event, first_s, stop_s in edges
            if stop_s > first_s or event.kind != "seizure"
        )

    return replace(comparison, reference=floored(comparison.reference), found=floored(comparison.found))


def count_subject_events(files: Sequence[Comparison], tolerances: Tolerances) -> EventCounts:
    """Return the counts over one subject's files."""
    return sum((counts for _, counts in _count_runs(files, tolerances)), EventCounts())


def _find_matches(files: Sequence[Comparison], tolerances: Tolerances) -> Iterator[Match]:
    for run, counts in _count_runs(files, tolerances):
        offsets_s = [0.0, *(seconds_between(run[0], file) for file in run[1:])]
        for outcome, (start_s, stop_s) in sorted(counts.outcomes, key=lambda pair: pair[1]):
            index = bisect_right(offsets_s, start_s) - 1
            yield Match(
                run[index].subject, run[index].name, start_s - offsets_s[index], stop_s - start_s, outcome
            )


def _count_runs(
    files: Sequence[Comparison], tolerances: Tolerances
) -> Iterator[tuple[list[Comparison], EventCounts]]:
    """Count file by file, as SzCORE does, except that files which an event runs across count as one."""
    sides = [file.reference for file in files], [file.found for file in files]
    crossed_into = {part.file for side in sides for parts in link_seizures(files, side) for part in parts[1:]}
    runs = [[file] for file in files if file.start is None]
    for index in order_by_start(files):
        if index not in crossed_into:
            runs.append([])
        runs[-1].append(files[index])
    for run in runs:
        reference, found = (
            join_files(run, [getattr(file, side) for file in run]) for side in ("reference", "found")
        )
        duration_s = run[-1].duration_s + (seconds_between(run[0], run[-1]) if len(run) > 1 else 0)
        pauses_s = duration_s - sum(file.duration_s for file in run)
        counts = count_events(reference, found, duration_s, tolerances)
        yield run, replace(counts, duration_s=counts.duration_s - pauses_s)


def _score_subject(comparisons: Sequence[Comparison], tolerances: Tolerances) -> dict[str, float | None]:
    events = count_subject_events(comparisons, tolerances)
    counts = zip(*map(_count_seconds, comparisons), strict=True)
    scored_s, not_judged_s, seizure_s, alarm_s, hit_s, correct_background_s = map(sum, counts)
    judged_s = 0 if not_judged_s == scored_s > 0 else events.duration_s - not_judged_s
    curve = pooled_roc(comparisons)
    return {
        "recordings": len(comparisons),
        "hours": events.duration_s / HOUR_S,
        "hours_not_judged": not_judged_s / HOUR_S,
        "seizures": events.hits + events.misses,
        "hits": events.hits,
        "misses": events.misses,
        "false_alarms": events.false_alarms,
        "event_f1": events.f1,
        "event_sensitivity": events.sensitivity,
        "event_precision": events.precision,
        "false_alarms_per_day": ratio(events.false_alarms * DAY_S, judged_s),
        "median_delay_s": median(events.delays_s) if events.delays_s else None,
        "window_sensitivity": ratio(hit_s, seizure_s),
        "window_specificity": ratio(correct_background_s, correct_background_s + alarm_s - hit_s),
        "window_precision": ratio(hit_s, alarm_s),
        "window_f1": ratio(2 * hit_s, seizure_s + alarm_s),
        "auroc": curve.area if curve else None,
    }


_N_DRAWS = 2000


def bootstrap_interval(values: Sequence[float], *, seed: int) -> tuple[float, float] | None:
    """Return the 95 % percentile interval of the mean, drawing subjects with replacement. None for one."""
    if len(values) < 2:
        return None
    means = np.random.default_rng(seed).choice(values, (_N_DRAWS, len(values))).mean(axis=1)
    low, high = np.quantile(means, [0.025, 0.975])
    return float(low), float(high)
