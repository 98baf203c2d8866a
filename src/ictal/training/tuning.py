"""Setting how scores become events.

The time scale comes from the labels. The calibration and the threshold come from scores that the model was
not fitted on.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from numpy.typing import NDArray

from ictal.detection.prediction import Calibration
from ictal.detection.tracking import EventRule, find_events
from ictal.errors import OptionError
from ictal.events.event import Event, covered_seconds
from ictal.recipes.default import Default
from ictal.recipes.recipe import Recipe
from ictal.scoring.events import SZCORE, Tolerances, count_events
from ictal.training.sampling import SEIZURE, UNUSED

# Separable or meaningless scores would otherwise send the slope to infinity or zero.
_SLOPE_BOUNDS = (0.5, 2.0)
_N_BINS = 512
_N_THRESHOLDS = 25
_EDGE_ODDS = (1.0, 0.2)
_USUAL = EventRule(threshold=0.5)
# Most seizures end by themselves within a minute, and the background has hardly moved by then.
HOLD_AFTER_S = 60


@dataclass(frozen=True, slots=True, kw_only=True)
class TimeScale:
    """The shortest event to report, and the shortest gap between two. None takes it from the labels."""

    min_s: float | None = None
    gap_s: float | None = None

    def __post_init__(self) -> None:
        for name, seconds in (("--min-s (min_s=)", self.min_s), ("--gap-s (gap_s=)", self.gap_s)):
            if seconds is not None and not 0 <= seconds < math.inf:
                raise OptionError(f"{name} must be finite and not negative, got {seconds}.")

    def fit(self, recipe: Recipe, roles: Sequence[NDArray[np.int8]]) -> tuple[Recipe, EventRule]:
        """Return the recipe with its smoothing, and a rule with its times, for the seizures in `roles`.

        It takes half of the shorter seizures' length and of the shorter gaps, as detections are never exact.
        """
        # A second that can't be used does not cut a seizure in two.
        marks = (own[own != UNUSED] == SEIZURE for own in roles)
        edges = [np.flatnonzero(np.diff(own, prepend=False, append=False)) for own in marks]
        durations_s = np.concatenate([np.diff(own)[::2] for own in edges])
        gaps_s = np.concatenate([np.diff(own)[1::2] for own in edges])
        min_s = self.min_s
        if min_s is None:
            min_s = float(np.clip(np.quantile(durations_s, 0.25) // 2, 1, _USUAL.min_s))
        gap_s = self.gap_s
        if gap_s is None:
            # A pause that is longer than the seizures themselves lies between two of them.
            short_gap_s = np.quantile(gaps_s, 0.1) // 2 if len(gaps_s) else math.inf
            gap_s = float(np.clip(min(short_gap_s, np.median(durations_s)), 1, _USUAL.merge_s))
        if isinstance(recipe, Default) and min_s < _USUAL.min_s:
            recipe = replace(recipe, smoothing_s=min(recipe.smoothing_s, max(1, int(min_s))))
        hold_after_s = HOLD_AFTER_S if recipe.uses_rhythm_features else None
        return recipe, replace(_USUAL, min_s=min_s, merge_s=gap_s, hold_after_s=hold_after_s)


@dataclass(frozen=True, slots=True, eq=False)
class HeldOut:
    """The log-odds of consecutive seconds from a model that has not seen them, and their training roles."""

    log_odds: NDArray[np.float32]
    roles: NDArray[np.int8]

    @property
    def usable(self) -> NDArray[np.bool_]:
        return np.asarray((self.roles != UNUSED) & ~np.isnan(self.log_odds))


def calibrate(held_out: Sequence[HeldOut], prevalence: float) -> Calibration:
    """Fit Platt's line, for EEG of which a share `prevalence` is seizure."""
    from scipy.optimize import minimize
    from scipy.special import expit, log_expit

    edges = np.linspace(-17, 17, _N_BINS + 1)
    counts = np.zeros((2, _N_BINS))
    for part, is_seizure in product(held_out, (0, 1)):
        counts[is_seizure] += np.histogram(
            part.log_odds[part.usable & ((part.roles == SEIZURE) == is_seizure)], edges
        )[0]
    # The line is fitted at even odds, where both classes shape it, and then shifted to the prevalence.
    against, in_favour = counts / counts.sum(axis=1, keepdims=True).clip(1)
    middles = (edges[1:] + edges[:-1]) / 2

    def loss(line: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        calibrated = line[0] * middles + line[1]
        residuals = against * expit(calibrated) - in_favour * expit(-calibrated)
        value = -(against @ log_expit(-calibrated) + in_favour @ log_expit(calibrated))
        return float(value), np.array([residuals @ middles, residuals.sum()])

    slope, intercept = minimize(loss, [1.0, 0.0], jac=True, bounds=[_SLOPE_BOUNDS, (-20, 20)]).x
    return Calibration(slope=float(slope), intercept=float(intercept + np.log(prevalence / (1 - prevalence))))


def choose_rule(held_out: Sequence[HeldOut], calibration: Calibration, timing: EventRule) -> EventRule:
    """Return `timing` with the thresholds that give the best sum of event F1 and per-second F1.

    Event F1 alone forgives an alarm that stays on, and per-second F1 alone ignores short seizures.
    """
    # Parts are laid end to end with room between them, so that no tolerance reaches from one to the next.
    room = np.full(100, np.nan, dtype=np.float32)
    pieces = [(np.where(part.usable, part.log_odds, np.nan), part.roles == SEIZURE) for part in held_out]
    log_odds = np.concatenate([values for piece, _ in pieces for values in (piece, room)])
    usable = ~np.isnan(log_odds)
    truth = np.concatenate([values for _, piece in pieces for values in (piece, room > 0)]) & usable
    reference = _as_events(truth)
    scores = calibration.probabilities(log_odds)
    lowest, highest = np.quantile(log_odds[usable & ~truth], 0.8), np.quantile(log_odds[truth], 0.9)
    levels = np.linspace(min(lowest, highest), max(lowest, highest), _N_THRESHOLDS, dtype=np.float32)
    rules = [
        [
            replace(timing, threshold=float(threshold), edge_odds=edge_odds)
            for threshold in calibration.probabilities(levels)
        ]
        for edge_odds in _EDGE_ODDS
    ]

    # SzCORE's tolerances would count a cluster of brief events as one.
    tolerances = SZCORE
    if timing.min_s < _USUAL.min_s:
        tolerances = Tolerances(before_s=timing.min_s, after_s=timing.min_s, merge_s=timing.merge_s)

    def merit(rule: EventRule) -> float:
        found = find_events(scores, rule)
        covered = covered_seconds(found, len(scores)) & usable
        per_second_f1 = 2 * (covered & truth).sum() / (covered.sum() + truth.sum())
        return float((count_events(reference, found, len(scores), tolerances).f1 or 0) + per_second_f1)

    merits = np.array([[merit(rule) for rule in row] for row in rules])
    # The middle of a plateau holds up better on new data than its edge, or than a lone peak.
    padded = np.pad(merits, ((0, 0), (2, 2)), mode="edge")
    smooth = np.lib.stride_tricks.sliding_window_view(padded, 5, axis=1) @ np.array([1, 2, 4, 2, 1]) / 10
    row = int(smooth.max(axis=1).argmax())
    plateau = np.flatnonzero(smooth[row] >= smooth[row].max() - 0.01)
    return rules[row][int(plateau[len(plateau) // 2])]


def _as_events(marked: NDArray[np.bool_]) -> list[Event]:
    return find_events(marked.astype(np.float32), EventRule(threshold=0.5, merge_s=0, min_s=0))
