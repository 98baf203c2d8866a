"""The default detector: focal-loss trees that judge each channel against its own past and its neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ictal.features.context import BACKGROUND_HISTORY_S, Timeline
from ictal.features.rhythm import RATE_HZ, rhythm_features
from ictal.models.step import Rows, Step
from ictal.recipes.default_rows import AHEAD_S, channel_rows
from ictal.recipes.recipe import Recipe, TrainingRows, log_odds, mean_of_judged

_SMOOTHING_S = (4, 4)
_N_LEADING_CHANNELS = 3


@dataclass(frozen=True, kw_only=True)
class Default(Recipe):
    """One model scores every channel, so it serves any montage; the highest few make a second's score.

    Parameters
    ----------
    gamma : float, default=2
        The focal loss's exponent; 0 is log-loss.
    """

    gamma: float = 2.0

    name = "default"
    rate_hz = RATE_HZ
    lowpass_hz = 37.0
    max_rows = 240_000
    mines = True
    row_context_s = (BACKGROUND_HISTORY_S, AHEAD_S)
    evidence_context_s = _SMOOTHING_S

    def describe(self, windows_uv: NDArray[np.float32], rate_hz: float, n_margin: int = 0) -> Rows:
        return rhythm_features(windows_uv)

    def rows(self, features: Rows, first_s: int, wanted: NDArray[np.intp], channels: Sequence[str]) -> Rows:
        start, stop = int(wanted[0]), int(wanted[-1]) + 1
        rows = channel_rows(features, first_s, start, stop, channels)
        return rows if len(wanted) == stop - start else rows[wanted - start]

    def fit(self, training: TrainingRows, *, seed: int, n_threads: int) -> Step:
        from ictal.estimators.focal import FocalXGBClassifier
        from ictal.models.export_trees import export_focal

        n_trees = 40 if training.rough else int(np.clip(len(training.rows) ** 0.5 / 1.5, 60, 300))
        trees = FocalXGBClassifier(
            gamma=self.gamma,
            n_estimators=n_trees,
            learning_rate=min(0.3, 24 / n_trees),
            max_depth=5,
            subsample=0.7,
            colsample_bytree=0.3,
            reg_lambda=20,
            max_bin=64,
            random_state=seed,
            n_jobs=n_threads,
        )
        return export_focal(trees.fit(training.rows, training.classes, training.weights))

    def evidence(self, probabilities: NDArray[np.float64]) -> Rows:
        before_s, after_s = _SMOOTHING_S
        by_channel = np.ascontiguousarray(log_odds(probabilities).T, dtype=np.float32)
        judged = ~np.isnan(by_channel)
        start, stop = before_s, len(probabilities) - after_s
        smooth = Timeline(by_channel, judged, start, stop).mean(-before_s, after_s)
        leading = -np.sort(np.where(judged[:, start:stop], -smooth, np.nan), axis=0)[:_N_LEADING_CHANNELS]
        return mean_of_judged(leading.T)
