"""Murugavel et al. (2016): 53 time, frequency and wavelet features, fuzzy selection, and multiclass SVMs."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from ictal.features.extract import extract_features, feature_names
from ictal.models.step import Rows, Step
from ictal.recipes.recipe import Recipe, TrainingRows
from ictal.recipes.subsets import draw_subset

Features = Literal["all", "min_max_mean_sd", "min_max_mean", "min_max_sd", "mean", "sd"]

_STATISTICS = {"min": "minimum", "max": "maximum", "mean": "mean", "sd": "sd"}
# Where no plane parts the classes, libsvm converges far more slowly with the linear kernel.
_MOST_ROWS = {"linear": 2500, "polynomial": 5000, "rbf": 5000, "erbf": 5000}


@dataclass(frozen=True, kw_only=True)
class Murugavel2016(Recipe):
    """One channel at a time. Clips are described whole, as in the paper.

    Attributes
    ----------
    features : {"all", "min_max_mean_sd", "min_max_mean", "min_max_sd", "mean", "sd"}
        All 53, or these statistics of the five sub-bands, as in the paper's Table 2.
    subbands : {"coefficients", "reconstructed"}
    selection : {"fuzzy", "none"}
    scheme : {"hierarchical", "one_against_one", "one_against_rest"}
    kernel : {"rbf", "erbf", "polynomial", "linear"}
    """

    name: ClassVar[str] = "murugavel2016"
    training_step_s: ClassVar[int] = 2

    tree: ClassVar[tuple[Any, ...] | None] = None
    """The hierarchy, as nested pairs of class numbers. None: cluster the class means."""

    features: Features = "all"
    subbands: Literal["coefficients", "reconstructed"] = "coefficients"
    selection: Literal["fuzzy", "none"] = "fuzzy"
    scheme: Literal["hierarchical", "one_against_one", "one_against_rest"] = "hierarchical"
    kernel: Literal["rbf", "erbf", "polynomial", "linear"] = "rbf"

    def extract_features(self, windows_uv: NDArray[np.float32], rate_hz: float, n_margin: int = 0) -> Rows:
        features = extract_features(windows_uv, rate_hz, self.name, jobs=1, subbands=self.subbands)
        if self.features == "all":
            return features
        columns = [
            feature_names(self.name).index(f"{band}_{_STATISTICS[statistic]}")
            for band in ("a4", "d4", "d3", "d2", "d1")
            for statistic in self.features.split("_")
        ]
        return features.take(columns, axis=2)

    def fit(self, training: TrainingRows, *, seed: int, n_threads: int) -> Step:
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        from ictal.estimators import FuzzyRuleSelector, MulticlassSVM
        from ictal.models.export import export

        pipeline = make_pipeline(
            FuzzyRuleSelector() if self.selection == "fuzzy" else "passthrough",
            StandardScaler(),
            MulticlassSVM(scheme=self.scheme, kernel=self.kernel, tree=self.tree),
        )
        subset = draw_subset(training, _MOST_ROWS[self.kernel], seed)
        return export(pipeline.fit(subset.rows.astype(np.float64), subset.classes))
