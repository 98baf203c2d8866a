"""Cross-validating a recipe on labelled windows or clips, with shuffled folds and with leak-free ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import confusion_matrix

from ictal.errors import TrainingError
from ictal.models.step import Rows
from ictal.parallel import Workers
from ictal.recipes.papers import draw_subset
from ictal.recipes.recipe import Recipe, TrainingRows

Indices = NDArray[np.intp]
Folds = Sequence[tuple[Indices, Indices]]
"""The cases that each model is trained on, and those that it is tested on."""


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Predictions:
    """Each fold's true and predicted classes. The last class is seizure."""

    by_fold: Sequence[tuple[Indices, Indices]]
    n_classes: int

    @property
    def confusion(self) -> Indices:
        """Counts over all folds, with a row per true class."""
        return np.asarray(confusion_matrix(*np.hstack(self.by_fold), labels=range(self.n_classes)))

    @property
    def accuracy(self) -> float:
        counts = self.confusion
        return _share(counts.trace(), counts.sum())

    @property
    def sensitivity(self) -> float:
        """The share of seizure cases that were called seizure."""
        seizures = self.confusion[-1]
        return _share(seizures[-1], seizures.sum())

    @property
    def specificity(self) -> float:
        """The share of other cases that were not called seizure."""
        others = self.confusion[:-1]
        return _share(others[:, :-1].sum(), others.sum())


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Cases:
    """Labelled windows or clips, as the rows of `recipe`.

    Attributes
    ----------
    rows : ndarray of shape (n_cases, rows per case, width)
        NaN for a row that can't be judged. A case's rows vote by their mean probability.
    groups : ndarray of shape (n_cases,)
        Equal for cases that come from one recording.
    """

    recipe: Recipe
    rows: Rows
    classes: Indices
    class_names: tuple[str, ...]
    groups: Indices
    leak_free_folds: Folds
    n_channels: int
    rate_hz: float

    def shuffled(self, n_folds: int, seed: int) -> Folds:
        """Deal each class's cases to folds at random, so that one recording lands on both sides."""
        order = np.random.default_rng(seed).permutation(len(self.classes))
        folds = np.empty(len(order), np.intp)
        folds[order[np.argsort(self.classes[order], kind="stable")]] = np.arange(len(order)) % n_folds
        return as_folds(folds)

    def classify(self, folds: Folds, seed: int, workers: Workers, stage: str) -> Predictions:
        """Fit and test each fold, except one that has nothing to test or lacks a class to train on."""
        n_classes, usable = len(self.class_names), self._usable(folds)
        n_threads = workers.threads_per_job(len(usable))

        def run(fold: tuple[Indices, Indices]) -> tuple[Indices, Indices]:
            train, test = fold
            step = self.recipe.fit(self._training_rows(train, seed), seed=seed, n_threads=n_threads)
            rows = self.rows[test]
            judged = ~np.isnan(rows[:, :, 0])
            probabilities = np.zeros((*judged.shape, n_classes))
            probabilities[judged] = step.apply(rows[judged])
            return self.classes[test], probabilities.sum(axis=1).argmax(axis=1)

        return Predictions(by_fold=list(workers.map(run, usable, stage)), n_classes=n_classes)

    def both_ways(self, seed: int, workers: Workers, stage: str) -> tuple[Predictions, Predictions]:
        """Return the predictions with the cases shuffled, as in the papers, and those of leak-free folds."""
        separate = self._usable(self.leak_free_folds)
        tested = {number for _, test in separate for number in self.classes[test].tolist()}
        if untested := [name for number, name in enumerate(self.class_names) if number not in tested]:
            raise TrainingError(
                f"No fold can both train on every class and test {' or '.join(untested)}. "
                "Each class must occur on both sides of a leak-free fold; add records or subjects."
            )
        # In one queue, so that no core waits for the last of an odd number of folds twice.
        both = self.classify(
            [*separate, *self.shuffled(len(self.leak_free_folds), seed)], seed, workers, stage
        )
        leak_free, shuffled = both.by_fold[: len(separate)], both.by_fold[len(separate) :]
        return replace(both, by_fold=shuffled), replace(both, by_fold=leak_free)

    def _usable(self, folds: Folds) -> Folds:
        n_classes = len(self.class_names)
        return [fold for fold in folds if len(fold[1]) and len(np.unique(self.classes[fold[0]])) == n_classes]

    def _training_rows(self, train: Indices, seed: int) -> TrainingRows:
        at, row = np.nonzero(~np.isnan(self.rows[train, :, 0]))
        cases = train[at]
        classes = self.classes[cases]
        training = TrainingRows(
            rows=self.rows[cases, row],
            classes=classes,
            weights=_balance(classes),
            recording_ids=self.groups[cases],
            n_channels=self.n_channels,
            rate_hz=self.rate_hz,
        )
        if len(cases) <= self.recipe.max_rows:
            return training
        # A rare class can't fill its share of the subset, so it needs weights again.
        subset = draw_subset(training, self.recipe.max_rows, seed)
        return replace(subset, weights=_balance(subset.classes))


def as_folds(numbers: Indices) -> Folds:
    """Turn each case's fold number into folds."""
    return [(np.flatnonzero(numbers != fold), np.flatnonzero(numbers == fold)) for fold in np.unique(numbers)]


def _balance(classes: Indices) -> NDArray[np.float64]:
    counts = np.bincount(classes)
    return np.asarray((counts.mean() / counts)[classes])


def _share(part: np.integer, whole: np.integer) -> float:
    return float(part / whole) if whole else float("nan")
