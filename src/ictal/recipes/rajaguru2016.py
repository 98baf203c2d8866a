"""Rajaguru and Prabhakar (2016): variational Bayesian factorisation of raw epochs, then a classifier."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from ictal.errors import OptionError
from ictal.features.extract import extract_features
from ictal.models.step import Chain, Rows, Step
from ictal.recipes.recipe import Recipe, TrainingRows
from ictal.recipes.subsets import draw_subset

_GENETIC_ROWS = 1500


@dataclass(frozen=True, kw_only=True)
class Rajaguru2016(Recipe):
    """Each channel's 400 samples make a row, and the channels' probabilities are averaged.

    Attributes
    ----------
    classifier : {"gmm", "naive_bayes", "genetic"}
    factorisation : {"empirical", "vb"}
        `vb` fixes the prior's scale at 1; `empirical` learns it.
    components : int
        The most that are kept.
    generations : int
        Of the genetic algorithm.
    """

    name: ClassVar[str] = "rajaguru2016"
    rate_hz: ClassVar[float] = 200.0
    training_step_s: ClassVar[int] = 2

    classifier: Literal["gmm", "naive_bayes", "genetic"] = "gmm"
    factorisation: Literal["empirical", "vb"] = "empirical"
    components: int = 16
    generations: int = 512

    def __post_init__(self) -> None:
        if self.components < 1:
            raise OptionError(f"Option components must be at least 1; got {self.components}.")

    def extract_features(self, windows_uv: NDArray[np.float32], rate_hz: float, n_margin: int = 0) -> Rows:
        return extract_features(windows_uv, rate_hz, self.name, jobs=1)

    def fit(self, training: TrainingRows, *, seed: int, n_threads: int) -> Step:
        from ictal.estimators import (
            BinnedNaiveBayes,
            GaussianMixtureClassifier,
            GeneticKNN,
            VariationalBayesMF,
        )
        from ictal.models.export import export

        prior_scale = 1.0 if self.factorisation == "vb" else None
        reducer = VariationalBayesMF(max_components=self.components, prior_scale=prior_scale).fit(
            training.rows
        )
        subset = draw_subset(training, _GENETIC_ROWS if self.classifier == "genetic" else self.max_rows, seed)
        reduced = reducer.transform(subset.rows)
        fitted: object
        if self.classifier == "genetic":
            search = GeneticKNN(n_generations=self.generations, random_state=seed, n_jobs=n_threads)
            # Where a class comes from one recording, barring a row's own would leave it no true neighbour.
            spread = all(
                np.ptp(subset.recording_ids[subset.classes == own]) for own in np.unique(subset.classes)
            )
            fitted = search.fit(reduced, subset.classes, subset.recording_ids if spread else None)
        elif self.classifier == "gmm":
            fitted = GaussianMixtureClassifier(random_state=seed).fit(reduced, subset.classes)
        else:
            fitted = BinnedNaiveBayes().fit(reduced, subset.classes)
        return Chain(steps=(export(reducer), export(fitted)))
