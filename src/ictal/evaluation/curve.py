"""How seizures found trade against false alarms, as the threshold on held-out scores varies."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np
from scipy.special import expit

from ictal.detection.tracking import find_events
from ictal.evaluation.held_out import Tested
from ictal.recipes.recipe import logit
from ictal.scoring.events import Tolerances
from ictal.scoring.summary import Scores, by_subject, count_subject_events
from ictal.scoring.windows import mark_seconds

_N_THRESHOLDS = 30
_LOWEST_QUANTILE = 0.8
"""Of the background's scores. Beneath it, the alarm is hardly ever off."""


def sweep(tested: Sequence[Tested], scores: Scores, tolerances: Tolerances) -> list[dict[str, float | None]]:
    """Return the means over subjects at each threshold. `scores` has a comparison for each of `tested`."""
    seconds = np.concatenate([one.detection.scores for one in tested])
    is_seizure = np.concatenate(
        [mark_seconds(one.source.events, "seizure", len(one.detection.scores)) for one in tested]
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
