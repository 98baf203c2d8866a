"""Seconds that the papers' estimators take."""

import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.datasets import make_classification

from benchmarks.rows import Row
from ictal import estimators
from ictal.evaluation.papers.bonn import Bonn
from ictal.models.export import export
from ictal.parallel import Workers

N_ROWS, N_FEATURES, N_APPLIED = 1500, 16, 20_000

ESTIMATORS = {
    "variational factorisation": estimators.VariationalBayesMF(),
    "PCA ranking": estimators.PCARanking(),
    "correlation-based selection": estimators.CorrelationSelector(),
    "fuzzy rule selection": estimators.FuzzyRuleSelector(),
    "Gaussian mixtures": estimators.GaussianMixtureClassifier(),
    "binned naive Bayes": estimators.BinnedNaiveBayes(),
    "genetic kNN": estimators.GeneticKNN(),
    "k-means": estimators.KMeansClassifier(),
    "multiclass SVM, RBF": estimators.MulticlassSVM(),
    "multiclass SVM, ERBF": estimators.MulticlassSVM(kernel="erbf"),
    "fuzzy multilayer SVM": estimators.FuzzyMultilayerSVM(),
    "cascade, Levenberg-Marquardt": estimators.CascadeForwardClassifier(),
    "cascade, Bayesian": estimators.CascadeForwardClassifier(training="bayesian"),
    "Elman": estimators.ElmanClassifier(step_width=4),
}


def genetic_algorithm_seconds(bonn: Path) -> float:
    """Time a full run, with the paper's settings, on all 5,000 rows of 400 samples in Bonn's five sets."""
    segments = Bonn.load(bonn, 0, Workers()).segments
    rows = np.concatenate([clip[0, :4000].reshape(10, 400) for clip in segments.clips])
    reduced, classes = estimators.VariationalBayesMF().fit_transform(rows), segments.classes.repeat(10)
    _compile_the_fitness()
    return _seconds(lambda: estimators.GeneticKNN().fit(reduced, classes, np.arange(len(rows)) // 10))


def fit_and_predict_seconds(estimator: BaseEstimator) -> tuple[float, float]:
    """Time a fit on `N_ROWS` simulated rows of three classes, and the exported step on `N_APPLIED`."""
    rows, classes = make_classification(N_APPLIED, N_FEATURES, n_informative=8, n_classes=3, random_state=0)
    fitted = clone(estimator)
    _compile_the_fitness()
    fit_s = _seconds(lambda: fitted.fit(rows[:N_ROWS], classes[:N_ROWS]))
    step = export(fitted)
    step.apply(rows[:1])
    return fit_s, _seconds(lambda: step.apply(rows))


def _compile_the_fitness() -> None:
    estimators.GeneticKNN(n_generations=0).fit(np.eye(8), np.arange(8) % 2)


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def fitting(_, __) -> Iterator[Row]:
    yield Row(
        "The genetic algorithm on Bonn", genetic_algorithm_seconds(Path(os.environ["ICTAL_DATA"], "bonn"))
    )
    for name, estimator in ESTIMATORS.items():
        fit_s, apply_s = fit_and_predict_seconds(estimator)
        yield Row(f"Fit on {N_ROWS:,} rows: {name}", fit_s)
        yield Row(f"Apply to {N_APPLIED:,} rows: {name}", apply_s)
