"""Training a recipe on short clips."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ictal.datasets.segments import Segments, as_segments, read_groups
from ictal.errors import TrainingError
from ictal.files import PathLike
from ictal.parallel import Workers, count_threads
from ictal.recipes.catalogue import get_segment_recipe
from ictal.recipes.recipe import TrainingRows
from ictal.training.segment_classifier import SegmentClassifier
from ictal.training.segment_rows import SegmentFeatures, segment_features

__all__ = ["SegmentClassifier", "fit_segments", "train_segments"]

_N_PROBES = 3


def train_segments(
    data: PathLike | Segments,
    *,
    rate_hz: float | None = None,
    recipe: str = "default",
    options: Mapping[str, object] | None = None,
    groups: PathLike | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> SegmentClassifier:
    """Train on a folder with a sub-folder per class, or on the result of `load_segments`.

    `groups` is a table of related clips, which a recipe that tunes itself keeps together.
    """
    method = get_segment_recipe(recipe, options)
    segments = as_segments(data, rate_hz)
    numbers = None if groups is None else read_groups(groups, segments.paths)
    stored = segment_features(segments, method, workers=Workers(jobs=jobs))
    return fit_segments(stored, groups=numbers, seed=seed, n_threads=count_threads(jobs))


def fit_segments(
    stored: SegmentFeatures,
    chosen: NDArray[np.intp] | None = None,
    *,
    groups: NDArray[np.intp] | None = None,
    seed: int = 0,
    n_threads: int = 1,
) -> SegmentClassifier:
    """Fit on the clips at the indices `chosen` (default: all). `groups` has a number for every clip."""
    segments, recipe = stored.segments, stored.recipe
    every = np.arange(len(segments.clips))
    chosen = every if chosen is None else np.asarray(chosen)
    for name, count in zip(
        segments.class_names,
        np.bincount(segments.classes[chosen], minlength=len(segments.class_names)),
        strict=True,
    ):
        if count < 2:
            raise TrainingError(
                f"The class {name} has {count} clip(s) to train on, and needs 2. Add or merge."
            )
    counts = np.array([len(stored.rows[index]) for index in chosen])
    owners = np.repeat(chosen, counts)
    # Every clip counts the same, however long it is.
    weights = np.repeat(1 / counts, counts)
    kept = _sample(segments.classes[owners], weights, recipe.max_rows, seed)
    weights = weights if len(kept) == len(weights) else np.ones(len(weights))
    training = TrainingRows(
        rows=np.concatenate([stored.rows[index] for index in chosen])[kept],
        classes=segments.classes[owners[kept]],
        weights=weights[kept] / weights[kept].mean(),
        recording_ids=(every if groups is None else groups)[owners[kept]],
        n_channels=stored.n_channels,
        rate_hz=recipe.rate_hz or segments.rate_hz,
    )
    return SegmentClassifier(
        recipe=recipe,
        step=recipe.fit(training, seed=seed, n_threads=n_threads),
        class_names=segments.class_names,
        rate_hz=segments.rate_hz,
        n_channels=stored.n_channels,
        # Means of many rows, since a row can be a stretch of somebody's EEG.
        probe_rows=np.array([part.mean(axis=0) for part in np.array_split(training.rows, _N_PROBES)]),
    )


def _sample(
    classes: NDArray[np.intp], weights: NDArray[np.float64], n_rows: int, seed: int
) -> NDArray[np.intp]:
    """Draw at most `n_rows` rows in proportion to their weights, with a few of even the rarest class."""
    keys = np.random.default_rng(seed).exponential(size=len(weights)) / weights
    for label in np.unique(classes):
        members = np.flatnonzero(classes == label)
        keys[members[np.argsort(keys[members])[:10]]] = 0
    return np.sort(np.argsort(keys, kind="stable")[:n_rows])
