"""From features to the log-odds of a seizure in each second. Detection and training share this code."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ictal.detection.tracking import EventRule
from ictal.features.context import BACKGROUND_HISTORY_S
from ictal.models.stage import Stage, StageInput
from ictal.models.step import Rows, Step
from ictal.recipes.recipe import Recipe

N_TOP_CHANNELS = 3
_ROWS_PER_CHUNK = 10_800


@dataclass(frozen=True, slots=True, kw_only=True)
class Calibration:
    """A straight line from a model's raw log-odds to calibrated ones."""

    slope: float
    intercept: float

    def __post_init__(self) -> None:
        if not (0 < self.slope < 1e6 and abs(self.intercept) < 1e6):
            raise ValueError(f"{self} needs a positive slope, and both numbers under a million.")

    def probabilities(self, log_odds: NDArray[np.float32]) -> NDArray[np.float32]:
        calibrated = (self.slope * log_odds.astype(np.float64) + self.intercept).clip(-80, 80)
        return np.asarray(1 / (1 + np.exp(-calibrated)), dtype=np.float32)

    def log_odds_below(self, probability: float) -> float:
        """Return raw log-odds under which every score, however it is rounded, is below `probability`."""
        lowered = 0.999 * probability
        return (
            (math.log(lowered / (1 - lowered)) - self.intercept) / self.slope
            if lowered > 1e-30
            else -math.inf
        )


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Model:
    """The parts of a `Detector` that turn samples into scores and events.

    Attributes
    ----------
    step : Step
        The first stage: the recipe's fitted classifier.
    added_stages : tuple of Stage
        The stages whose log-odds are added to the first one's, in order.
    rate_hz : float
        The rate that recordings are resampled to.
    separate_channels : bool
        Whether each channel is another animal, with events of its own.
    """

    recipe: Recipe
    step: Step
    calibration: Calibration
    rule: EventRule
    rate_hz: float
    separate_channels: bool
    added_stages: tuple[Stage, ...] = ()

    @property
    def history_s(self) -> int:
        """Seconds of features before a second that its score depends on."""
        before_s = [stage.context_s[0] for stage in self.added_stages]
        hold_after_s = self.rule.hold_after_s or 0
        background_s = BACKGROUND_HISTORY_S if before_s or hold_after_s else 0
        return max(self.recipe.history_s, background_s + max(before_s, default=0)) + hold_after_s

    @property
    def future_s(self) -> int:
        """Seconds of features after a second that its score depends on."""
        return max([self.recipe.future_s, *(stage.context_s[1] for stage in self.added_stages)])


class Predictions(NamedTuple):
    """What a model predicts for consecutive seconds.

    `log_odds` is uncalibrated log-odds, (n_seconds,), NaN where nothing could be judged. `top_channels` is
    (n_seconds, N_TOP_CHANNELS): the channels most like a seizure, strongest first, padded with -1.
    """

    log_odds: NDArray[np.float32]
    top_channels: NDArray[np.int16]


def seconds_per_chunk(n_channels: int) -> int:
    """Return how many seconds to predict at once, so that their rows stay in the processor's cache."""
    return max(60, _ROWS_PER_CHUNK // n_channels)


def score_rows(step: Step, rows: Rows) -> NDArray[np.float64]:
    """Return the seizure probability of rows (n_seconds, rows per second, width); NaN if not judged."""
    # Flattening in the order in which the rows lie in memory saves copying them.
    flat = rows.reshape(-1, rows.shape[2], order="F" if rows.flags.f_contiguous else "C")
    judged = ~np.isnan(flat[:, 0])
    probabilities = np.full(len(flat), np.nan)
    if judged.any():
        probabilities[judged] = step.apply(flat if judged.all() else flat[judged])[:, 1]
    return probabilities.reshape(rows.shape[:2], order="F" if rows.flags.f_contiguous else "C")


def predict(
    recipe: Recipe,
    step: Step,
    given: StageInput,
    stages: Sequence[Stage] = (),
    *,
    naming_from: float = -math.inf,
) -> Predictions:
    """Predict the input's seconds with the recipe's classifier, and add the log-odds of `stages`.

    The top channels are left out if no second reaches the log-odds `naming_from`.
    """
    start_s, stop_s, channels = given.start_s, given.stop_s, given.channels
    n_seconds = stop_s - start_s
    top_channels = np.full((n_seconds, N_TOP_CHANNELS), -1, dtype=np.int16)
    if np.isnan(given.features(start_s, stop_s)[:, :, 0]).all():
        return Predictions(np.full(n_seconds, np.nan, dtype=np.float32), top_channels)
    first_s = start_s - recipe.history_s
    features = given.features(first_s, stop_s + recipe.future_s)
    wanted = np.arange(recipe.row_context_s[0], len(features) - recipe.row_context_s[1])
    row_span_s = first_s + int(wanted[0]), first_s + int(wanted[-1]) + 1
    background = given.background(*row_span_s) if recipe.uses_rhythm_features else None
    rows = recipe.rows(features, first_s, wanted, channels, background)
    probabilities = score_rows(step, rows)
    log_odds = recipe.log_odds(probabilities).astype(np.float32)
    for stage in stages:
        added = stage.log_odds(given, log_odds).astype(np.float32)
        log_odds = np.where(np.isfinite(added), log_odds + added, log_odds)
    if probabilities.shape[1] == len(channels) and (log_odds >= naming_from).any():
        own = recipe.prominence(rows, probabilities)[recipe.smoothing_context_s[0] :][:n_seconds]
        order = np.argsort(-own, axis=1, kind="stable")[:, :N_TOP_CHANNELS]
        strengths = np.take_along_axis(own, order, axis=1)
        top_channels[:, : order.shape[1]] = np.where(strengths >= strengths[:, :1] / 2, order, -1)
    return Predictions(log_odds, top_channels)
