"""Grading features as bad, good or best by fuzzy rules (Murugavel et al. 2016)."""

from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import rankdata

from ictal.estimators.base import SupervisedSelector, check_choice, labelled_rows

GRADES = ("bad", "good", "best")


class FuzzyRuleSelector(SupervisedSelector):
    """Keep the features whose mean, maximum, minimum, SD and variance differ between the classes.

    Each of the five statistics votes for a grade, and the commonest grade wins, as in the paper. What is
    graded, and the triangular memberships, are ours: the mean gap between two classes' statistics, taken on
    ranks so that seizure amplitudes don't dominate, as a share of the widest gap among the features.

    Parameters
    ----------
    least_grade : {"good", "best"}, default="good"
        If no feature reaches it, all are kept.

    Attributes
    ----------
    grades_ : ndarray of str, of shape (n_features,)
    support_ : ndarray of bool, of shape (n_features,)
    """

    def __init__(self, *, least_grade: Literal["good", "best"] = "good") -> None:
        self.least_grade = least_grade

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Grade the columns of `X`, of shape (n_rows, n_features), for the classes `y`."""
        check_choice(self.least_grade, "least_grade", GRADES[1:])
        features, classes = labelled_rows(self, X, y)
        ranks = (rankdata(features, axis=0) - 1) / (len(features) - 1)
        by_class = [ranks[classes == number] for number in range(len(self.classes_))]
        statistics = np.array(
            [
                [measure(own, axis=0) for measure in (np.mean, np.max, np.min, np.std, np.var)]
                for own in by_class
            ]
        )
        first, second = np.triu_indices(len(statistics), 1)
        # Rounding keeps a constant feature's gaps at zero, where the division would blow them up.
        gaps = np.abs(statistics[first] - statistics[second]).mean(axis=0).round(12)
        widest = gaps.max(axis=1, keepdims=True)
        shares = gaps / np.where(widest > 0, widest, 1)

        memberships = np.maximum(0, [1 - 2 * shares, 1 - np.abs(2 * shares - 1), 2 * shares - 1])
        votes = np.eye(len(GRADES))[memberships.argmax(axis=0)].sum(axis=0).T
        # Summed memberships are at most 5, so a tenth of them can only break ties.
        grades = (votes + memberships.sum(axis=1) / 10).argmax(axis=0)
        self.grades_ = np.array(GRADES)[grades]
        kept = grades >= GRADES.index(self.least_grade)
        self.support_ = kept if kept.any() else ~kept
        return self
