"""A genetic algorithm that chooses the features of k-nearest neighbours (Rajaguru and Prabhakar 2016)."""

from numbers import Integral, Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils import check_consistent_length, check_random_state, check_scalar

from ictal.estimators.base import Floats, ProbabilityClassifier, labelled_rows
from ictal.estimators.mask_fitness import MaskFitness, Masks


class GeneticKNN(ProbabilityClassifier):
    """k-nearest neighbours on the subset of features that a genetic algorithm finds best.

    The defaults are the paper's Table 1. It does not say what evolves: here, a mask over the features,
    whose fitness is the balanced accuracy of k-nearest neighbours on the training rows.

    Parameters
    ----------
    n_neighbors : int, default=3
    population_size : int, default=320
    n_generations : int, default=512
    crossover_probability : float, default=0.5
        That two parents, drawn by roulette, swap their tails at one point.
    mutation_probability : float, default=0.5
        That a child has one bit flipped. Flipping each bit that often would be a blind search.
    generation_gap : float, default=0.9
        The share of the population that is replaced. The best of the old ones stay.
    random_state : int, RandomState or None, default=0
    n_jobs : int or None, default=None
        Threads; None or −1 for every core. The result does not depend on it.

    Attributes
    ----------
    support_ : ndarray of bool, of shape (n_features,)
    fitness_ : ndarray of shape (n_generations + 1,)
        The best fitness in each generation. It is measured on the training rows, so it flatters.
    points_, point_classes_ : ndarray
        The training rows' chosen features, and their classes as indices into `classes_`.
    """

    def __init__(
        self,
        *,
        n_neighbors: int = 3,
        population_size: int = 320,
        n_generations: int = 512,
        crossover_probability: float = 0.5,
        mutation_probability: float = 0.5,
        generation_gap: float = 0.9,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.population_size = population_size
        self.n_generations = n_generations
        self.crossover_probability = crossover_probability
        self.mutation_probability = mutation_probability
        self.generation_gap = generation_gap
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Evolve a mask for `X`, of shape (n_rows, n_features), and the classes `y`.

        Rows with equal `groups`, such as windows of one recording, never vote for each other in the search.
        """
        for name, least in (("n_neighbors", 1), ("population_size", 2), ("n_generations", 0)):
            check_scalar(getattr(self, name), name, Integral, min_val=least)
        for name in ("crossover_probability", "mutation_probability", "generation_gap"):
            check_scalar(getattr(self, name), name, Real, min_val=0, max_val=1)
        features, classes = labelled_rows(self, X, y)
        check_consistent_length(features, groups)
        owners = np.arange(len(classes)) if groups is None else np.unique(groups, return_inverse=True)[1]
        n_neighbours = min(int(self.n_neighbors), len(classes))
        jobs = None if self.n_jobs == -1 else self.n_jobs

        fitness = MaskFitness(features, classes, owners.ravel(), n_neighbours=n_neighbours, jobs=jobs)
        best = self._evolve(fitness, features.shape[1])
        self.support_ = best if best.any() else ~best
        self.points_, self.point_classes_ = features[:, self.support_], classes
        self.neighbors_ = KNeighborsClassifier(n_neighbours).fit(self.points_, classes)
        return self

    def _evolve(self, fitness: MaskFitness, n_features: int) -> Masks:
        random = check_random_state(self.random_state)
        n_children = min(round(self.generation_gap * self.population_size), self.population_size - 1)
        population = random.random_sample((self.population_size, n_features)) < 0.5
        scores = fitness(population)
        history = [scores.max()]
        for _ in range(self.n_generations):
            elite = np.argsort(-scores, kind="stable")[: self.population_size - n_children]
            children = self._breed(population, scores, n_children, random)
            population = np.concatenate([population[elite], children])
            scores = np.concatenate([scores[elite], fitness(children)])
            history.append(scores.max())
        self.fitness_ = np.array(history)
        return np.array(population[scores.argmax()])

    def _breed(
        self, population: Masks, scores: Floats, n_children: int, random: np.random.RandomState
    ) -> Masks:
        n_pairs, n_features = (n_children + 1) // 2, population.shape[1]
        odds = scores / scores.sum() if scores.any() else None
        mothers, fathers = population[random.choice(len(population), (2, n_pairs), p=odds)]
        cuts = random.randint(1, max(2, n_features), (n_pairs, 1))
        swapped = (np.arange(n_features) >= cuts) & (
            random.random_sample((n_pairs, 1)) < self.crossover_probability
        )
        children = np.concatenate([np.where(swapped, fathers, mothers), np.where(swapped, mothers, fathers)])
        mutants = np.flatnonzero(random.random_sample(len(children)) < self.mutation_probability)
        children[mutants, random.randint(n_features, size=len(mutants))] ^= True
        return children[:n_children]

    def _probabilities(self, features: Floats) -> Floats:
        return np.asarray(self.neighbors_.predict_proba(features[:, self.support_]))
