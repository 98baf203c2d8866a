"""The default detector: focal-loss trees that judge each channel against its own past and its neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ictal.errors import OptionError
from ictal.features.context import BACKGROUND_HISTORY_S, Background, SlidingWindow
from ictal.features.pooling import pool_channels
from ictal.features.rhythm import RATE_HZ, rhythm_features
from ictal.models.step import Rows, Step
from ictal.recipes.default_rows import (
    AHEAD_S,
    FULL_PARTS,
    NEEDS_BACKGROUND,
    SHORT_PARTS,
    column_parts,
    row_parts,
)
from ictal.recipes.recipe import Recipe, TrainingRows, logit

_MAX_SMOOTHING_S = 30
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
    short_rows : bool, default=False
        Whether to leave out the columns that add nothing in the bundled model, which uses this. Such rows are
        quicker to make, and hold no amplitude.
    top_channels : int, default=3
        How many of the highest channels make 60 % of a second's score. The mean of all makes the rest.
    smoothing_s : int, default=6
        How many seconds' log-odds are averaged. Under 6, features are averaged over fewer seconds too.
        Training lowers it if the labelled seizures are brief.
    """

    gamma: float = 2.0
    amplitude: bool = True
    short_rows: bool = False
    top_channels: int = 3
    smoothing_s: int = 6

    name = "default"
    rate_hz = RATE_HZ
    lowpass_hz = 37.0
    max_rows = 240_000
    mines = True
    uses_rhythm_features = True
    row_context_s = (BACKGROUND_HISTORY_S, AHEAD_S)

    def __post_init__(self) -> None:
        if self.top_channels < 1:
            raise OptionError(f"Option top_channels must be 1 or more; got {self.top_channels}.")
        if not 1 <= self.smoothing_s <= _MAX_SMOOTHING_S:
            raise OptionError(f"Option smoothing_s must be 1 to {_MAX_SMOOTHING_S}; got {self.smoothing_s}.")

    @property
    def smoothing_context_s(self) -> tuple[int, int]:
        # Mostly ahead, since a seizure is marked from its first faint change, seconds before it is plain.
        after_s = min(AHEAD_S, max(self.smoothing_s - 2, self.smoothing_s // 2))
        return self.smoothing_s - 1 - after_s, after_s

    @property
    def parts(self) -> tuple[str, ...]:
        """The names of a row's groups of columns."""
        return SHORT_PARTS if self.short_rows else FULL_PARTS

    def columns_of(self, names: Sequence[str]) -> list[int]:
        """Return the columns of a row that belong to the named parts."""
        return [column for column, part in enumerate(column_parts(self.parts)) if part in names]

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
        near_s = self.smoothing_context_s[1]
        parts = row_parts(self.parts, features, first_s, (start, stop), channels, background, near_s)
        rows = np.concatenate(parts).T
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
        rows[hidden[:, None], self.columns_of(NEEDS_BACKGROUND)] = np.nan
        if not self.amplitude:
            rows[:, self.columns_of(["size"])] = 0
        return export_focal(trees.fit(rows, training.classes, training.weights))

    def prominence(self, rows: Rows, probabilities: NDArray[np.float64]) -> NDArray[np.float64]:
        # In a plain seizure most channels score near 1. The eye picks those whose rhythm has grown most.
        # These columns are the strongest rise in the slow bands and in the middle ones; muscle lies above.
        rise = rows[:, :, self.columns_of(["band_rise"])[:2]].max(axis=2)
        return np.asarray(probabilities * np.exp(np.nan_to_num(rise).astype(np.float64)))

    def log_odds(self, probabilities: NDArray[np.float64]) -> Rows:
        pooled = pool_channels(logit(probabilities).astype(np.float32), self.top_channels, _TOP_SHARE)
        before_s, after_s = self.smoothing_context_s
        own = slice(before_s, len(pooled) - after_s)
        smooth = SlidingWindow(pooled, ~np.isnan(pooled), own.start, own.stop).mean(-before_s, after_s)
        return np.where(np.isnan(pooled[own]), np.nan, smooth)
