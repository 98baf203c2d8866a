"""Rajendran, Sridhar and Deepa (2019): autoregressive coefficients, and a fuzzy SVM or a neural network."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from ictal.errors import OptionError
from ictal.features.autoregressive import Method, aic, fit_ar, fit_ar_orders
from ictal.models.step import Chain, Rows, Step
from ictal.models.steps import Select
from ictal.recipes.recipe import Layout, Recipe, TrainingRows
from ictal.recipes.subsets import draw_subset

Classifier = Literal["fuzzy_svm", "cascade_lm", "cascade_bayesian", "elman", "svm", "kmeans", "naive_bayes"]

_AIC_CAP = 10
_HIGHEST_ORDER = 30
_MOST_ROWS = {"fuzzy_svm": 1500, "cascade_lm": 3000, "cascade_bayesian": 3000}


@dataclass(frozen=True, kw_only=True)
class Rajendran2019(Recipe):
    """The paper's eight leads side by side, in windows of 10 s.

    Attributes
    ----------
    method : {"burg", "covariance", "modified_covariance", "yule_walker", "levinson_durbin", "lpc"}
    order : int
        0 takes the order up to 10 with the least mean AIC on the training windows.
    classifier : {"fuzzy_svm", "cascade_lm", "cascade_bayesian", "elman", "svm", "kmeans", "naive_bayes"}
        The Elman network reads the models of a window's ten pieces in turn.
    """

    name: ClassVar[str] = "rajendran2019"
    layout: ClassVar[Layout] = "side_by_side"
    leads: ClassVar[tuple[str, ...]] = (
        *("Fp1-F3", "F3-C3", "C3-P3", "P3-O1"),
        *("Fp2-F4", "F4-C4", "C4-P4", "P4-O2"),
    )
    window_s: ClassVar[float] = 10.0
    training_step_s: ClassVar[int] = 2
    max_rows: ClassVar[int] = 6000

    method: Method = "burg"
    order: int = 0
    classifier: Classifier = "fuzzy_svm"

    def __post_init__(self) -> None:
        if self.order > _HIGHEST_ORDER:
            raise OptionError(
                f"Option order must be at most {_HIGHEST_ORDER}, or 0 for AIC; got {self.order}."
            )

    @property
    def _n_pieces(self) -> int:
        return 10 if self.classifier == "elman" else 1

    def extract_features(self, windows_uv: NDArray[np.float32], rate_hz: float, n_margin: int = 0) -> Rows:
        """Give each piece's coefficients. While the order is open: those of every order, then their AICs."""
        n_windows, n_channels, n_samples = windows_uv.shape
        length = max(2, n_samples // self._n_pieces)
        samples = windows_uv.take(np.arange(self._n_pieces * length), axis=2, mode="clip")
        pieces = samples.reshape(n_windows, n_channels, self._n_pieces, length)
        if self.order:
            features = fit_ar(pieces, self.order, self.method)[0]
        else:
            models, error_variances = fit_ar_orders(pieces, _AIC_CAP, self.method)
            orders, lags = np.tril_indices(_AIC_CAP)
            features = np.concatenate([models[..., orders, lags], aic(error_variances, length)], axis=-1)
        return features.reshape(n_windows, n_channels, self._n_pieces * features.shape[-1]).astype(np.float32)

    def fit(self, training: TrainingRows, *, seed: int, n_threads: int) -> Step:
        from sklearn.naive_bayes import GaussianNB
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        from ictal import estimators
        from ictal.models.export import export

        columns = self._coefficient_columns(training)
        classifier = {
            "fuzzy_svm": estimators.FuzzyMultilayerSVM(random_state=seed),
            "cascade_lm": estimators.CascadeForwardClassifier(random_state=seed),
            "cascade_bayesian": estimators.CascadeForwardClassifier(training="bayesian", random_state=seed),
            "elman": estimators.ElmanClassifier(step_width=len(columns) // self._n_pieces, random_state=seed),
            "svm": estimators.MulticlassSVM(gamma=0.5 / len(columns)),
            "kmeans": estimators.KMeansClassifier(random_state=seed),
            "naive_bayes": GaussianNB(),
        }[self.classifier]
        subset = draw_subset(training, _MOST_ROWS.get(self.classifier, self.max_rows), seed)
        pipeline = make_pipeline(StandardScaler(), classifier)
        pipeline.fit(subset.rows[:, columns].astype(np.float64), subset.classes)
        return Chain(steps=(Select(columns=columns), export(pipeline)))

    def _coefficient_columns(self, training: TrainingRows) -> NDArray[np.intp]:
        """Return where the chosen order's coefficients lie in a row, piece by piece and lead by lead."""
        columns = np.arange(training.rows.shape[1]).reshape(training.n_channels, self._n_pieces, -1)
        if not self.order:
            mean_aic = training.rows.mean(axis=0, dtype=np.float64)[columns[..., -_AIC_CAP:]].mean(
                axis=(0, 1)
            )
            columns = columns[..., np.flatnonzero(np.tril_indices(_AIC_CAP)[0] == mean_aic.argmin())]
        return columns.swapaxes(0, 1).ravel()
