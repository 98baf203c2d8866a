"""Choosing features by their loadings on the principal components (Gaidar and Sudakov 2020)."""

from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_scalar
from sklearn.utils.validation import validate_data

from ictal.estimators.base import Selector


class PCARanking(Selector):
    """Let each leading component of the correlation matrix in turn pick the free feature it loads most.

    The paper gives no rule; this one is Jolliffe's. Constant features are never picked, unless all are.

    Parameters
    ----------
    n_features_to_select : int, default=5

    Attributes
    ----------
    chosen_ : ndarray of int
        The features' indices, in the order in which they were picked.
    support_ : ndarray of bool, of shape (n_features,)
    """

    def __init__(self, *, n_features_to_select: int = 5) -> None:
        self.n_features_to_select = n_features_to_select

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Rank the columns of `X`, of shape (n_rows, n_features)."""
        check_scalar(self.n_features_to_select, "n_features_to_select", Integral, min_val=1)
        features = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        # Less its first value, a constant feature has a variance of exactly zero.
        covariance = np.atleast_2d(np.cov(features - features[0], rowvar=False))
        spreads = np.sqrt(covariance.diagonal())
        varying = np.flatnonzero(spreads)
        picks: list[int] = []
        if len(varying):
            correlation = covariance[np.ix_(varying, varying)] / spreads[varying] / spreads[varying, None]
            _, components = np.linalg.eigh(correlation)
            # Rounding lets copies of one feature tie, so that the first is picked on every machine.
            for loadings in np.abs(components.T[::-1][: self.n_features_to_select]).round(9):
                loadings[picks] = -1
                picks.append(int(loadings.argmax()))
        self.chosen_ = varying[picks] if picks else np.zeros(1, np.intp)
        self.support_ = np.isin(np.arange(features.shape[1]), self.chosen_)
        return self
