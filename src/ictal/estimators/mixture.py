"""Classifying by one Gaussian mixture per class (Rajaguru and Prabhakar 2016)."""

from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.mixture import GaussianMixture
from sklearn.utils import check_scalar

from ictal.estimators.base import Floats, ProbabilityClassifier, count_distinct, labelled_rows


class GaussianMixtureClassifier(ProbabilityClassifier):
    """Fit a mixture of diagonal Gaussians to each class by EM, and classify by Bayes' rule.

    Parameters
    ----------
    n_components : int, default=2
        Per class. A class with fewer distinct rows gets one for each.
    random_state : int, RandomState or None, default=0

    Attributes
    ----------
    mixtures_ : list of GaussianMixture
    class_prior_ : ndarray of shape (n_classes,)
    """

    def __init__(self, *, n_components: int = 2, random_state: int | None = 0) -> None:
        self.n_components = n_components
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the mixtures to `X`, of shape (n_rows, n_features), and the classes `y`."""
        check_scalar(self.n_components, "n_components", Integral, min_val=1)
        features, classes = labelled_rows(self, X, y)
        self.class_prior_ = np.bincount(classes) / len(classes)
        self.mixtures_ = [
            self._fit_class(features[classes == number]) for number in range(len(self.classes_))
        ]
        return self

    def _fit_class(self, members: Floats) -> GaussianMixture:
        mixture = GaussianMixture(
            count_distinct(members, self.n_components),
            covariance_type="diag",
            max_iter=1000,
            random_state=self.random_state,
        )
        # GaussianMixture refuses a single row; a second copy changes no estimate.
        return mixture.fit(members if len(members) > 1 else members.repeat(2, axis=0))

    def _probabilities(self, features: Floats) -> Floats:
        log_likelihoods = np.column_stack([mixture.score_samples(features) for mixture in self.mixtures_])
        return np.asarray(softmax(log_likelihoods + np.log(self.class_prior_), axis=1))
