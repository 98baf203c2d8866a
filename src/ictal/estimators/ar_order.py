"""Autoregressive coefficients of the order that Akaike's criterion prefers (Rajendran et al. 2019)."""

from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_scalar
from sklearn.utils.validation import validate_data

from ictal.estimators.base import Floats, new_rows
from ictal.features.autoregressive import Method, aic, fit_ar, fit_ar_orders


class AutoregressiveAIC(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turn windows of one channel into AR coefficients, all of the order with the least mean AIC.

    Parameters
    ----------
    method : {"burg", "covariance", "modified_covariance", "yule_walker", "levinson_durbin", "lpc"}
    max_order : int, default=10
        On EEG, expect the criterion to choose this cap.

    Attributes
    ----------
    order_ : int
    aic_ : ndarray of shape (max_order,)
        The training windows' mean AIC, from order 1.
    """

    def __init__(self, *, method: Method = "burg", max_order: int = 10) -> None:
        self.method = method
        self.max_order = max_order

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Choose the order from `X`, of shape (n_windows, n_samples)."""
        check_scalar(self.max_order, "max_order", Integral, min_val=1)
        windows = validate_data(self, X, dtype=np.float64, ensure_min_features=2)
        _, error_variances = fit_ar_orders(windows, self.max_order, self.method)
        self.aic_ = aic(error_variances, windows.shape[1]).mean(axis=0)
        self.order_ = self._n_features_out = int(self.aic_.argmin()) + 1
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """Return each window's coefficients, (n_windows, order_)."""
        return fit_ar(new_rows(self, X), self.order_, self.method)[0]
