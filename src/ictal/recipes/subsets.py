"""Fewer training rows, for methods that are slow or take no weights."""

from dataclasses import replace

import numpy as np

from ictal.recipes.recipe import TrainingRows

_FEWEST_PER_CLASS = 10


def draw_subset(training: TrainingRows, n_rows: int, seed: int) -> TrainingRows:
    """Draw about `n_rows` rows at most, of weight 1, so that being drawn stands in for the weights.

    A class gets its share of the total weight, or all its rows if it has fewer.
    """
    classes, weights = training.classes, training.weights
    keys = np.random.default_rng(seed).exponential(size=len(weights)) / weights
    quotas = np.ceil(n_rows * np.bincount(classes, weights) / weights.sum()).astype(int)
    order = np.argsort(keys, kind="stable")
    drawn = [
        order[classes[order] == number][: max(quota, _FEWEST_PER_CLASS)]
        for number, quota in enumerate(quotas)
    ]
    kept = np.sort(np.concatenate(drawn))
    return replace(
        training,
        rows=training.rows[kept],
        classes=classes[kept],
        weights=np.ones(len(kept)),
        recording_ids=training.recording_ids[kept],
    )
