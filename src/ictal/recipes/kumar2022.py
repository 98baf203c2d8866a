"""Raveendra Kumar et al. (2022): XGBoost with the focal loss, on all channels side by side."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from ictal.features.extract import extract_features
from ictal.models.step import Rows, Step
from ictal.recipes.recipe import Layout, Recipe, TrainingRows
from ictal.recipes.subsets import draw_subset

_MOST_CELLS = 8_000_000


@dataclass(frozen=True, kw_only=True)
class Kumar2022(Recipe):
    """Meant for one model per patient. The paper gives no window, features or tree settings: these are ours.

    Attributes
    ----------
    features : {"gaidar2020", "murugavel2016", "samples"}
        Per channel. `samples` is the paper's literal "raw" input, whose phase trees can't use.
    gamma : float
        Of the focal loss. 0 is log-loss.
    """

    name: ClassVar[str] = "kumar2022"
    layout: ClassVar[Layout] = "side_by_side"
    training_step_s: ClassVar[int] = 2

    features: Literal["gaidar2020", "murugavel2016", "samples"] = "gaidar2020"
    gamma: float = 2.0

    def extract_features(self, windows_uv: NDArray[np.float32], rate_hz: float, n_margin: int = 0) -> Rows:
        return extract_features(windows_uv, rate_hz, self.name, jobs=1, features=self.features)

    def fit(self, training: TrainingRows, *, seed: int, n_threads: int) -> Step:
        from ictal.estimators.focal import FocalXGBClassifier
        from ictal.models.trees import export_focal

        if training.rows.size > _MOST_CELLS:
            training = draw_subset(training, _MOST_CELLS // training.rows.shape[1], seed)
        # The columns are many and much alike, and a split costs more in bins than in rows.
        trees = FocalXGBClassifier(
            gamma=self.gamma, colsample_bytree=0.3, max_bin=32, random_state=seed, n_jobs=n_threads
        )
        return export_focal(trees.fit(training.rows, training.classes, training.weights))
