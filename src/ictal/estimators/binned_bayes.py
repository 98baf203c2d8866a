"""Naive Bayes on bins of equal width (Rajaguru and Prabhakar 2016)."""

from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.naive_bayes import CategoricalNB
from sklearn.utils import check_scalar

from ictal.estimators.base import Floats, Indices, ProbabilityClassifier, labelled_rows


class BinnedNaiveBayes(ProbabilityClassifier):
    """Cut each feature's training range into equal bins, and count each class in them, plus one.

    Parameters
    ----------
    n_bins : int, default=10
        The paper picks it at random. Values outside the training range go to the end bins.

    Attributes
    ----------
    cuts_ : ndarray of shape (n_features, n_bins − 1)
    counts_ : CategoricalNB
    """

    def __init__(self, *, n_bins: int = 10) -> None:
        self.n_bins = n_bins

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Count the rows of `X`, of shape (n_rows, n_features), by bin and by their class in `y`."""
        check_scalar(self.n_bins, "n_bins", Integral, min_val=2)
        features, classes = labelled_rows(self, X, y)
        self.cuts_ = np.linspace(features.min(axis=0), features.max(axis=0), self.n_bins + 1, axis=1)[:, 1:-1]
        self.counts_ = CategoricalNB(min_categories=self.n_bins).fit(self._bins(features), classes)
        return self

    def _bins(self, features: Floats) -> Indices:
        return np.column_stack(list(map(np.digitize, features.T, self.cuts_, strict=False)))

    def _probabilities(self, features: Floats) -> Floats:
        return np.asarray(self.counts_.predict_proba(self._bins(features)))
