"""What the classifiers and selectors share: validation, and how scores become classes.

Estimators are dataclasses whose fields are their hyperparameters, so `__init__` only stores them.
"""

from collections.abc import Collection

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]


def check_choice(value: object, name: str, choices: Collection[str]) -> None:
    """Raise unless a parameter is one of its choices."""
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}; got {value!r}.")


def labelled_rows(estimator: BaseEstimator, X: ArrayLike, y: ArrayLike) -> tuple[Floats, Indices]:
    """Validate training data, set `classes_`, and return the rows with their classes numbered from 0."""
    features, labels = validate_data(estimator, X, y, dtype=np.float64)
    check_classification_targets(labels)
    estimator.classes_, classes = np.unique(labels, return_inverse=True)
    if len(estimator.classes_) < 2:
        raise ValueError(f"{type(estimator).__name__} needs two classes or more, but y holds only one class.")
    return features, classes


def new_rows(estimator: BaseEstimator, X: ArrayLike) -> Floats:
    """Validate rows given to a fitted estimator."""
    check_is_fitted(estimator)
    return np.asarray(validate_data(estimator, X, dtype=np.float64, reset=False))


def count_distinct(rows: Floats, most: int) -> int:
    """Count the distinct rows, up to `most`. The first few nearly always settle it."""
    if len(np.unique(rows[: 4 * most], axis=0)) >= most:
        return most
    return min(most, len(np.unique(rows, axis=0)))


class MarginClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier that scores classes on a scale of its own."""

    def _class_scores(self, features: Floats) -> Floats:
        raise NotImplementedError

    def decision_function(self, X: ArrayLike) -> Floats:
        """Return (n_rows, n_classes) scores; for two classes, half the second's lead, (n_rows,)."""
        scores = self._class_scores(new_rows(self, X))
        return (scores[:, 1] - scores[:, 0]) / 2 if scores.shape[1] == 2 else scores

    def predict(self, X: ArrayLike) -> NDArray[np.generic]:
        """Return the class with the highest score."""
        best = self._class_scores(new_rows(self, X)).argmax(axis=1)
        return np.asarray(self.classes_[best])


class ProbabilityClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier that gives a probability per class."""

    def _probabilities(self, features: Floats) -> Floats:
        raise NotImplementedError

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return each class's probability, (n_rows, n_classes)."""
        return self._probabilities(new_rows(self, X))

    def predict(self, X: ArrayLike) -> NDArray[np.generic]:
        """Return the most probable class."""
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])


class Selector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """A feature selector whose `fit` sets the mask `support_`."""

    support_: NDArray[np.bool_]

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return self.support_


class SupervisedSelector(Selector):
    """A feature selector that needs the classes."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
