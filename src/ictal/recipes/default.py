"""The default detector: focal-loss trees that judge each channel against its own past and its neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from ictal.features.context import BACKGROUND_HISTORY_S, Background, SlidingWindow
from ictal.features.rhythm import RATE_HZ, rhythm_features
from ictal.models.step import Rows, Step
from ictal.recipes.default_rows import AHEAD_S, NEEDS_BACKGROUND, columns_of, row_parts
from ictal.recipes.recipe import Recipe, TrainingRows, logit, mean_of_judged

# Mostly ahead, since a seizure is marked from its first faint change, some seconds before it is plain.
_SMOOTHING_S = (1, 4)
_N_LEADING_CHANNELS = 3
_TOP_SHARE = 0.6
_HIDDEN_SHARE = 0.25


@dataclass(frozen=True, kw_only=True)
class Default(Recipe):
    """One model scores every channel, so it serves any montage; the highest few make a second's score.

    Parameters
    ----------
    gamma : float, default=2
        The focal loss's exponent; 0 is log-loss.
    amplitude : bool, default=True
        Whether absolute amplitude counts. Without it, only ratios do, and gain makes no difference.
    """

    gamma: float = 2.0
    amplitude: bool = True

    name = "default"
    rate_hz = RATE_HZ
    lowpass_hz = 37.0
    max_rows = 240_000
    mines = True
    uses_rhythm_features = True
    row_context_s = (BACKGROUND_HISTORY_S, AHEAD_S)
    smoothing_context_s = _SMOOTHING_S

    def extract_features(self, windows_uv: NDArray[np.float32], rate_hz: float, n_margin: int = 0) -> Rows:
        return rhythm_features(windows_uv)

    def rows(
        self,
        features: Rows,
        first_s: int,
        wanted: NDArray[np.intp],
        channels: Sequence[str],
        background: Background | None = None,
    ) -> Rows:
        start, stop = int(wanted[0]), int(wanted[-1]) + 1
        rows = np.concatenate(
            list(row_parts(features, first_s, start, stop, channels, background).values())
        ).T
        return rows if len(wanted) == stop - start else rows[wanted - start]

    def fit(self, training: TrainingRows, *, seed: int, n_threads: int) -> Step:
        from ictal.estimators.focal import FocalXGBClassifier
        from ictal.models.trees import export_focal

        n_trees = 30 if training.rough else int(np.clip(len(training.rows) ** 0.5 / 1.7, 50, 290))
        trees = FocalXGBClassifier(
            gamma=self.gamma,
            n_estimators=n_trees,
            learning_rate=min(0.3, 22 / n_trees),
            # Deeper trees take twice as long to apply, and carry over to new people no better.
            max_depth=5,
            min_child_weight=len(training.rows) / 10_000,
            subsample=0.6,
            colsample_bytree=0.15,
            reg_lambda=20,
            max_bin=64 if len(training.rows) > 40_000 else 32,
            random_state=seed,
            n_jobs=n_threads,
        )
        # Clips often start with their seizure. Hiding the background at random keeps its absence from
        # meaning anything, and teaches the trees to judge a recording's first seconds.
        rows = training.rows.copy()
        hidden = np.flatnonzero(np.random.default_rng(seed).random(len(rows)) < _HIDDEN_SHARE)
        rows[hidden[:, None], columns_of(NEEDS_BACKGROUND)] = np.nan
        if not self.amplitude:
            rows[:, columns_of(["size"])] = 0
        return export_focal(trees.fit(rows, training.classes, training.weights))

    def prominence(self, rows: Rows, probabilities: NDArray[np.float64]) -> NDArray[np.float64]:
        # In a plain seizure most channels score near 1. The eye picks those whose rhythm has grown most.
        rise = rows[:, :, _rising_columns()].max(axis=2)
        return np.asarray(probabilities * np.exp(np.nan_to_num(rise).astype(np.float64)))

    def log_odds(self, probabilities: NDArray[np.float64]) -> Rows:
        by_channel = logit(probabilities).astype(np.float32)
        leading = -np.sort(-by_channel, axis=1)[:, :_N_LEADING_CHANNELS]
        # The other channels have a say too: seizures spread, and a loose electrode does not.
        pooled = _TOP_SHARE * mean_of_judged(leading) + (1 - _TOP_SHARE) * mean_of_judged(by_channel)
        before_s, after_s = _SMOOTHING_S
        own = slice(before_s, len(pooled) - after_s)
        smooth = SlidingWindow(pooled, ~np.isnan(pooled), own.start, own.stop).mean(-before_s, after_s)
        return np.where(np.isnan(pooled[own]), np.nan, smooth)


@cache
def _rising_columns() -> list[int]:
    """The strongest rise among the slow bands, and among the middle ones; muscle lies above both."""
    return columns_of(["band_rise"])[:2]
