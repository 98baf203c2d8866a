from itertools import product

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from ictal.estimators import GeneticKNN
from ictal.estimators.genetic_knn import MaskFitness


def make_rows(n_features, n_rows=70):
    rng = np.random.default_rng(n_features)
    classes = rng.choice(3, n_rows, p=[0.5, 0.3, 0.2])
    rows = rng.normal(size=(n_rows, n_features))
    rows[:, :2] += 1.5 * classes[:, None]
    return rows * rng.uniform(0.5, 2, n_features), classes, np.arange(n_rows) // 2


def plain_fitness(rows, classes, groups, mask, n_neighbours=3):
    if not any(mask):
        return 0
    distances = cdist(rows[:, mask], rows[:, mask])
    distances[groups[:, None] == groups] = np.inf
    voted = np.array([np.bincount(classes[own]).argmax() for own in distances.argsort()[:, :n_neighbours]])
    return np.mean([np.mean(voted[classes == number] == number) for number in range(3)])


@pytest.mark.parametrize("n_rows", [64, 300])
@pytest.mark.parametrize(("n_features", "n_neighbours"), [(2, 3), (6, 1), (13, 3), (16, 4), (30, 3)])
def test_the_pruned_fitness_equals_a_plain_search(n_features, n_neighbours, n_rows):
    rows, classes, groups = make_rows(n_features, n_rows)
    masks = np.random.default_rng(0).random((40, n_features)) < np.linspace(0, 1, 40)[:, None]

    found = MaskFitness(rows, classes, groups, n_neighbours=n_neighbours, jobs=2)(masks)

    assert found == pytest.approx(
        [plain_fitness(rows, classes, groups, mask, n_neighbours) for mask in masks]
    )


def test_the_papers_settings_match_an_exhaustive_search_on_eight_features():
    rows, classes, groups = make_rows(8)
    best = max(
        plain_fitness(rows, classes, groups, np.array(mask)) for mask in product([False, True], repeat=8)
    )

    fitted = GeneticKNN().fit(rows, classes, groups)

    assert plain_fitness(rows, classes, groups, fitted.support_) == pytest.approx(best)
    assert len(fitted.fitness_) == 513


def test_evolution_beats_its_first_generation_and_never_loses_its_best():
    rows, classes, _ = make_rows(30)
    one, two = (GeneticKNN(population_size=20, n_generations=60, n_jobs=n).fit(rows, classes) for n in (1, 2))

    assert np.all(np.diff(one.fitness_) >= 0)
    assert one.fitness_[-1] > one.fitness_[0] + 0.05
    assert np.array_equal(one.support_, two.support_)


def test_a_feature_that_only_names_the_recording_loses_once_its_rows_are_barred():
    rng = np.random.default_rng(0)
    recordings = np.repeat(np.arange(20), 5)
    classes = recordings % 2
    rows = np.column_stack([100.0 * recordings, rng.normal(2 * classes)])
    search = GeneticKNN(population_size=20, n_generations=3)

    assert search.fit(rows, classes).support_[0]
    assert list(search.fit(rows, classes, recordings).support_) == [False, True]
