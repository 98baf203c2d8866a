"""XGBoost with the focal loss, after Raveendra Kumar et al. (2022)."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import xgboost
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array, check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ictal.estimators.base import ProbabilityClassifier
from ictal.estimators.focal_loss import focal_derivatives, focal_probabilities

_ROWS_PER_BIN = 64


@dataclass(kw_only=True, repr=False, eq=False)
class FocalXGBClassifier(ProbabilityClassifier):
    """Boosted trees with the focal loss, which stresses misclassified rows. Multiclass is one-vs-rest.

    Missing values (NaN) are allowed. Unlike the paper, `predict_proba` undoes the loss's distortion.

    Parameters
    ----------
    gamma : float, default=2
        How strongly well-classified rows are discounted; 0 is log-loss. Not XGBoost's split penalty.
    alpha : float or None, default=None
        Weight of the positive class, in (0, 1); the other gets `1 - alpha`.
    n_estimators, max_depth, learning_rate, subsample, colsample_bytree, reg_lambda, min_child_weight, max_bin
        As in XGBoost.
    random_state : int, RandomState or None, default=None
    n_jobs : int or None, default=None
        Threads; None for all cores. The result does not depend on it.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    boosters_ : list of xgboost.Booster
        One for two classes, else one per class.
    """

    gamma: float = 2.0
    alpha: float | None = None
    n_estimators: int = 100
    max_depth: int = 5
    learning_rate: float = 0.2
    subsample: float = 1.0
    colsample_bytree: float = 1.0
    reg_lambda: float = 1.0
    min_child_weight: float = 0.0
    max_bin: int = 256
    random_state: Any = None
    n_jobs: int | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Grow the trees on `X`, of shape (n_rows, n_features)."""
        if not 0 <= self.gamma < np.inf:
            raise ValueError(f"gamma must be finite and not negative, got {self.gamma}.")
        if self.alpha is not None and not 0 < self.alpha < 1:
            raise ValueError(f"alpha must lie between 0 and 1, got {self.alpha}.")
        rows, labels = validate_data(self, X, y, dtype=np.float32, ensure_all_finite="allow-nan")
        check_classification_targets(labels)
        weights = _checked_weights(sample_weight, labels)
        if not weights.all():
            # Rows without weight would still place the histogram's cuts.
            rows, labels, weights = rows[weights > 0], labels[weights > 0], weights[weights > 0]
        self.classes_ = np.unique(labels)
        if len(self.classes_) < 2:
            raise ValueError(f"Training needs two classes or more, got one class: {self.classes_[0]}.")
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        matrix = self._bin(rows, seed)
        targets = self.classes_[1:] if len(self.classes_) == 2 else self.classes_
        self.boosters_ = [self._boost(matrix, labels == target, weights, seed) for target in targets]
        return self

    def _bin(self, rows: NDArray[np.float32], seed: int) -> xgboost.DMatrix:
        # Finding the bins' edges in all rows can take as long as growing the trees, and a sample will do.
        n_sampled, edges = _ROWS_PER_BIN * self.max_bin, None
        if len(rows) > 2 * n_sampled:
            sample = np.random.default_rng(seed).choice(rows, n_sampled, replace=False)
            edges = xgboost.QuantileDMatrix(sample, max_bin=self.max_bin, nthread=1)
        return xgboost.QuantileDMatrix(rows, ref=edges, max_bin=self.max_bin, nthread=self.n_jobs)

    def _boost(
        self, matrix: xgboost.DMatrix, positive: NDArray[np.bool_], weights: NDArray[np.float64], seed: int
    ) -> xgboost.Booster:
        if self.alpha is not None:
            weights = weights * np.where(positive, self.alpha, 1 - self.alpha)

        def objective(margins: NDArray[np.float32], _: xgboost.DMatrix) -> tuple[Any, Any]:
            gradient, hessian = focal_derivatives(margins, positive, weights, float(self.gamma))
            return gradient, np.maximum(hessian, 1e-16, out=hessian)

        settings = {
            # Starting from a rare class's prior would put all of it where the Hessian is negative: nothing
            # would be learnt. These two start at margin 0, and the step limit tames a floored Hessian.
            "objective": "binary:logistic",
            "base_score": 0.5,
            "max_delta_step": 1,
            "tree_method": "hist",
            "max_depth": self.max_depth,
            "eta": self.learning_rate,
            "subsample": self.subsample,
            "colsample_bytree": self.colsample_bytree,
            "lambda": self.reg_lambda,
            "min_child_weight": self.min_child_weight,
            "max_bin": self.max_bin,
            "seed": seed,
            "nthread": self.n_jobs,
        }
        given = {name: value for name, value in settings.items() if value is not None}
        return xgboost.train(given, matrix, self.n_estimators, obj=objective)

    def predict_margin(self, X: ArrayLike) -> NDArray[np.float32]:
        """Return the trees' raw sums, of shape (n_rows, n_boosters)."""
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float32, ensure_all_finite="allow-nan", reset=False)
        return np.column_stack(
            [trees.inplace_predict(rows, predict_type="margin") for trees in self.boosters_]
        )

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return calibrated probabilities, of shape (n_rows, n_classes)."""
        return focal_probabilities(self.predict_margin(X), self.gamma, self.alpha or 0.5)


def _checked_weights(sample_weight: ArrayLike | None, labels: NDArray[Any]) -> NDArray[np.float64]:
    if sample_weight is None:
        return np.ones(len(labels))
    weights: NDArray[np.float64] = check_array(sample_weight, ensure_2d=False, dtype=np.float64, copy=True)
    check_consistent_length(weights, labels)
    if weights.ndim != 1 or weights.min() < 0 or not weights.any():
        raise ValueError("sample_weight must hold one weight per row, none negative and not all zero.")
    return weights
