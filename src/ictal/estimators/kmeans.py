"""k-means as a classifier: a baseline of Rajendran et al. (2019)."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.cluster import KMeans

from ictal.estimators.base import Floats, ProbabilityClassifier, count_distinct, labelled_rows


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

    def __init__(self, *, n_clusters: int | None = None, random_state: int | None = 0) -> None:
        self.n_clusters = n_clusters
        self.random_state = random_state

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
