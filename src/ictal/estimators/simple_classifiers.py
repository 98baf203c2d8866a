"""Naive Bayes and Gaussian mixtures (Rajaguru and Prabhakar 2016), and k-means (Rajendran et al. 2019)."""

from dataclasses import dataclass
from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture
from sklearn.naive_bayes import CategoricalNB
from sklearn.utils import check_scalar

from ictal.estimators.base import Floats, Indices, ProbabilityClassifier, count_distinct, labelled_rows


@dataclass(kw_only=True, repr=False, eq=False)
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

    n_bins: int = 10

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


@dataclass(kw_only=True, repr=False, eq=False)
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

    n_components: int = 2
    random_state: int | None = 0

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the mixtures to `X`, of shape (n_rows, n_features), and the classes `y`."""
        check_scalar(self.n_components, "n_components", Integral, min_val=1)
        features, classes = labelled_rows(self, X, y)
        self.class_prior_ = np.bincount(classes) / len(classes)
        self.mixtures_ = [self._fit_class(features[classes == number]) for number in np.unique(classes)]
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


@dataclass(kw_only=True, repr=False, eq=False)
class KMeansClassifier(ProbabilityClassifier):
    """Cluster without the labels, then name each cluster after most of its members. Standardise first.

    A row's probabilities are the classes' shares of its cluster.

    Parameters
    ----------
    n_clusters : int, optional
        Default: one per class.
    random_state : int, RandomState or None, default=0

    Attributes
    ----------
    centers_ : ndarray of shape (n_clusters, n_features)
    shares_ : ndarray of shape (n_clusters, n_classes)
    """

    n_clusters: int | None = None
    random_state: int | None = 0

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Cluster `X`, of shape (n_rows, n_features), and label the clusters from `y`."""
        features, classes = labelled_rows(self, X, y)
        wanted = len(self.classes_) if self.n_clusters is None else self.n_clusters
        n_clusters = count_distinct(features, wanted)
        clustering = KMeans(n_clusters, n_init=10, random_state=self.random_state).fit(features)
        counts = np.zeros((n_clusters, len(self.classes_)))
        np.add.at(counts, (clustering.labels_, classes), 1)
        filled = counts.any(axis=1)
        self.centers_ = clustering.cluster_centers_[filled]
        self.shares_ = counts[filled] / counts[filled].sum(axis=1, keepdims=True)
        return self

    def _probabilities(self, features: Floats) -> Floats:
        nearness = features @ self.centers_.T
        nearness -= np.vecdot(self.centers_, self.centers_) / 2
        return np.asarray(self.shares_.take(nearness.argmax(axis=1), axis=0))
