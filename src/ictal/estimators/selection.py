"""Feature selection: by PCA loadings, by correlation, and by fuzzy rules."""

import heapq
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from numbers import Integral
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr
from scipy.stats import rankdata
from sklearn.utils import check_scalar
from sklearn.utils.validation import validate_data

from ictal.estimators.base import Floats, Indices, Selector, SupervisedSelector, check_choice, labelled_rows

GRADES = ("bad", "good", "best")


@dataclass(kw_only=True, repr=False, eq=False)
class PCARanking(Selector):
    """For each leading principal component in turn, keep the remaining feature with the largest loading.

    Gaidar and Sudakov (2020) give no rule; this is Jolliffe's. Constant features are picked only if all are.

    Parameters
    ----------
    n_features_to_select : int, default=5

    Attributes
    ----------
    chosen_ : ndarray of int
        The features' indices, in the order in which they were picked.
    support_ : ndarray of bool, of shape (n_features,)
    """

    n_features_to_select: int = 5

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


@dataclass(kw_only=True, repr=False, eq=False)
class CorrelationSelector(SupervisedSelector):
    """Keep features that correlate with the class but not with each other (Hall 1999).

    Features are cut into intervals by Fayyad and Irani's rule, and compared by symmetric uncertainty.
    If no feature is worth a cut, all are kept.

    Parameters
    ----------
    patience : int, default=5
        The forward best-first search stops after this many expansions without a better subset.

    Attributes
    ----------
    cuts_ : list of ndarray
        Each feature's cut points.
    merit_ : float
    support_ : ndarray of bool, of shape (n_features,)
    """

    patience: int = 5

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Choose among the columns of `X`, of shape (n_rows, n_features), for the classes `y`."""
        check_scalar(self.patience, "patience", Integral, min_val=1)
        features, classes = labelled_rows(self, X, y)
        columns = np.ascontiguousarray(features.T)
        self.cuts_ = [_find_cuts(column, classes) for column in columns]
        bins = [np.searchsorted(cuts, column) for cuts, column in zip(self.cuts_, columns, strict=True)]
        relevance = [_symmetric_uncertainty(column, classes) for column in bins]

        @cache
        def redundancy(first: int, second: int) -> float:
            return _symmetric_uncertainty(bins[first], bins[second])

        def merit(subset: tuple[int, ...]) -> float:
            shared = sum(redundancy(first, second) for first in subset for second in subset if first < second)
            return sum(relevance[feature] for feature in subset) / math.sqrt(len(subset) + 2 * shared)

        usable = [feature for feature, cuts in enumerate(self.cuts_) if len(cuts)]
        best, self.merit_ = _search(merit, usable, self.patience)
        self.support_ = np.isin(np.arange(features.shape[1]), best) | (not best)
        return self


def _search(
    merit: Callable[[tuple[int, ...]], float], usable: list[int], patience: int
) -> tuple[tuple[int, ...], float]:
    best: tuple[int, ...] = ()
    best_merit, n_stale = 0.0, 0
    queue, seen = [(0.0, best)], {best}
    while queue and n_stale < patience:
        _, parent = heapq.heappop(queue)
        n_stale += 1
        for feature in usable:
            subset = tuple(sorted({*parent, feature}))
            if subset in seen:
                continue
            seen.add(subset)
            value = merit(subset)
            heapq.heappush(queue, (-value, subset))
            # A copy of a chosen feature must not win by rounding.
            if value > best_merit + 1e-12:
                best, best_merit, n_stale = subset, value, 0
    return best, best_merit


def _find_cuts(values: Floats, classes: Indices) -> Floats:
    """Split where the class entropy falls most, for as long as that shortens the description."""
    # Cuts fall only between unequal values, so the order of equal ones does not matter.
    order = np.argsort(values)
    values = values[order]
    below = np.zeros((classes.max() + 1, len(values) + 1), np.intp)
    np.cumsum(classes[order] == np.arange(len(below))[:, np.newaxis], axis=1, out=below[:, 1:])
    # n rows of entropy H take n·H = n log n − Σ count log count bits, and a table spares the logarithms.
    n_log_n = np.arange(len(values) + 1) * np.log2(np.arange(len(values) + 1).clip(1))
    cuts, spans = [], [(0, len(values))]
    while spans:
        start, stop = spans.pop()
        places = start + 1 + np.flatnonzero(np.diff(values[start:stop]))
        if not len(places):
            continue
        reached = below.take(places, axis=1)
        left, right = reached - below[:, [start]], below[:, [stop]] - reached
        remaining = n_log_n[places - start] + n_log_n[stop - places]
        remaining -= (n_log_n[left] + n_log_n[right]).sum(axis=0)
        best = int(remaining.round(9).argmin())
        counts = np.stack([left[:, best] + right[:, best], left[:, best], right[:, best]])
        entropies, present = _entropy(counts), np.count_nonzero(counts, axis=1)
        cost = math.log2(stop - start - 1) + math.log2(3 ** int(present[0]) - 2)
        cost += present * entropies @ [-1, 1, 1]
        if (stop - start) * entropies[0] - remaining[best] > cost:
            place = int(places[best])
            cuts.append((values[place - 1] + values[place]) / 2)
            spans += [(start, place), (place, stop)]
    return np.sort(cuts)


def _entropy(counts: Floats | Indices) -> Floats:
    return np.asarray(entr(counts / counts.sum(axis=-1, keepdims=True)).sum(axis=-1) / math.log(2))


def _symmetric_uncertainty(first: Indices, second: Indices) -> float:
    apart = _entropy(np.bincount(first)) + _entropy(np.bincount(second))
    together = _entropy(np.bincount(first * (second.max() + 1) + second))
    return float(2 * (apart - together) / apart)


@dataclass(kw_only=True, repr=False, eq=False)
class FuzzyRuleSelector(SupervisedSelector):
    """Keep the features whose mean, maximum, minimum, SD and variance differ between the classes.

    Each of the five statistics votes for a grade, and the commonest wins, as in Murugavel et al. (2016).
    The triangular memberships are ours, and so is what they grade: the mean gap between two classes, as a
    share of the widest gap among the features. It is taken on ranks, so that seizures don't dominate.

    Parameters
    ----------
    least_grade : {"good", "best"}, default="good"
        If no feature reaches it, all are kept.

    Attributes
    ----------
    grades_ : ndarray of str, of shape (n_features,)
    support_ : ndarray of bool, of shape (n_features,)
    """

    least_grade: Literal["good", "best"] = "good"

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Grade the columns of `X`, of shape (n_rows, n_features), for the classes `y`."""
        check_choice(self.least_grade, "least_grade", GRADES[1:])
        features, classes = labelled_rows(self, X, y)
        ranks = (rankdata(features, axis=0) - 1) / (len(features) - 1)
        by_class = [ranks[classes == number] for number in range(len(self.classes_))]
        measures = (np.mean, np.max, np.min, np.std, np.var)
        statistics = np.array([[measure(rows, axis=0) for measure in measures] for rows in by_class])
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
