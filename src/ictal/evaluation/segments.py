"""Cross-validating a recipe on short clips, with related clips kept in one fold."""

import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import StratifiedGroupKFold

from ictal.datasets.segments import Segments, as_segments, read_groups
from ictal.errors import IctalWarning, OptionError, TrainingError
from ictal.files import PathLike
from ictal.parallel import Workers
from ictal.recipes.catalogue import get_segment_recipe
from ictal.recipes.recipe import Recipe
from ictal.training.segments import ClipPredictions, SegmentFeatures

STRONG_CORRELATION = 0.7

_MOST_SAMPLES = 8192
_BLOCK = 512
# Standard errors by which a correlation must exceed chance: rare even among millions of pairs.
_SIGNIFICANCE = 5.5


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class SegmentEvaluation(ClipPredictions):
    """Each clip's fold, group, and probabilities from the model that was not trained on it."""

    segments: Segments
    recipe: Recipe
    folds: NDArray[np.intp]
    groups: NDArray[np.intp]
    seed: int

    def _columns(self) -> dict[str, Any]:
        true = [self.class_names[number] for number in self.segments.classes]
        return {"file": None, "group": self.groups, "fold": self.folds, "class": true} | super()._columns()

    @property
    def accuracy(self) -> float:
        """The fraction of all clips that were classified correctly."""
        return float(np.mean(self.predicted == self.segments.classes))

    @property
    def confusion(self) -> NDArray[np.intp]:
        """Counts of clips, with a row per true class and a column per predicted class."""
        return np.asarray(confusion_matrix(self.segments.classes, self.predicted))

    def summary(self) -> dict[str, Any]:
        """Return what `summary.json` holds. Fractions run from 0 to 1; an undefined one is None."""
        confusion, n_clips = self.confusion, len(self.folds)
        counts = np.stack([confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)], axis=1)
        classes = [
            {
                "name": name,
                "n_clips": n_true,
                "sensitivity": n_right / n_true,
                "specificity": 1 - (n_called - n_right) / (n_clips - n_true),
                "precision": n_right / n_called if n_called else None,
                "f1": 2 * n_right / (n_true + n_called),
            }
            for name, (n_right, n_true, n_called) in zip(self.class_names, counts.tolist(), strict=True)
        ]
        right = self.predicted == self.segments.classes
        return {
            "accuracy": self.accuracy,
            "balanced_accuracy": float(np.mean(counts[:, 0] / counts[:, 1])),
            "recipe": self.recipe.name,
            "options": asdict(self.recipe),
            "seed": self.seed,
            "rate_hz": self.segments.rate_hz,
            "n_clips": n_clips,
            "n_groups": len(np.unique(self.groups)),
            "n_folds": len(np.unique(self.folds)),
            "fold_accuracies": [float(right[self.folds == fold].mean()) for fold in np.unique(self.folds)],
            "classes": classes,
            "confusion_matrix": confusion.tolist(),
            "left_out": list(self.problems),
        }


def evaluate_segments(
    data: PathLike | Segments,
    *,
    recipe: str = "default",
    options: Mapping[str, object] | None = None,
    groups: PathLike | None = None,
    plain_folds: bool = False,
    n_folds: int = 10,
    seed: int = 0,
    workers: Workers | None = None,
    **reading: Any,
) -> SegmentEvaluation:
    """Cross-validate on what `load_segments` gives, or on a folder, with its `rate_hz`, `merge` and `unit`.

    Parameters
    ----------
    groups : path, optional
        A table with the columns `file` and `group`. A group's clips share a fold, as do clips that are
        duplicates or strongly correlated.
    plain_folds : bool
        Split without regard to related clips, as most papers do. This flatters the result.
    """
    if plain_folds and groups is not None:
        raise OptionError("--plain-folds (plain_folds=) ignores groups. Give one of the two.")
    method = get_segment_recipe(recipe, options)
    segments, pool = as_segments(data, **reading), workers or Workers()
    given = None if groups is None else read_groups(groups, segments.paths)
    numbers = np.arange(len(segments.clips)) if plain_folds else group_related(segments.clips, given)
    folds = assign_folds(segments, numbers, n_folds, seed)
    tested = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
    features = SegmentFeatures(segments, method, pool)

    def predict(held_out: NDArray[np.intp]) -> NDArray[np.float64]:
        others = np.setdiff1d(np.arange(len(folds)), held_out)
        model = features.fit(others, numbers, seed=seed, n_threads=pool.threads_per_job(len(tested)))
        return model.predict_rows([features.rows[index] for index in held_out])

    probabilities = np.empty((len(folds), len(segments.class_names)))
    probabilities[np.concatenate(tested)] = np.concatenate(list(pool.map(predict, tested, "Folds")))
    return SegmentEvaluation(
        paths=segments.paths,
        class_names=segments.class_names,
        probabilities=probabilities,
        problems=segments.problems,
        segments=segments,
        recipe=method,
        folds=folds,
        groups=numbers,
        seed=seed,
    )


def assign_folds(segments: Segments, groups: NDArray[np.intp], n_folds: int, seed: int) -> NDArray[np.intp]:
    """Give each clip a fold, keeping groups whole and the classes as even as they allow."""
    if n_folds < 2:
        raise OptionError(f"--folds (n_folds=) must be at least 2, got {n_folds}.")
    for label, name in enumerate(segments.class_names):
        if len(np.unique(groups[segments.classes == label])) < 2:
            raise TrainingError(
                f"The class {name} has only one clip or group of related clips, so it can't be both trained "
                "on and tested. Add independent clips, or merge it with another class."
            )
    n_possible = min(n_folds, len(np.unique(groups)), int(np.bincount(segments.classes).min()))
    splitter = StratifiedGroupKFold(n_possible, shuffle=True, random_state=seed)
    folds = np.empty(len(groups), np.intp)
    for fold, (_, held_out) in enumerate(splitter.split(groups, segments.classes, groups)):
        folds[held_out] = fold
    if (n_used := len(np.unique(folds))) < n_folds:
        warnings.warn(
            f"Too few clips or groups for {n_folds} folds; using {n_used}.", IctalWarning, stacklevel=2
        )
    return folds


def group_related(
    clips: Sequence[NDArray[np.float32]], given: NDArray[np.intp] | None = None
) -> NDArray[np.intp]:
    """Number the groups of clips (n_channels, n_samples) that must share a fold.

    Two clips are related if their starts correlate above 0.7 in magnitude, whatever their gain and offset,
    and by more than chance would give two signals so short and smooth. Relation is transitive, and clips
    with the same number in `given` are related too. Copies that are shifted in time are not found.
    """
    own = np.arange(len(clips))
    links = [np.stack([own, own])]
    if given is not None:
        _, firsts, numbers = np.unique(given, return_index=True, return_inverse=True)
        links.append(np.stack([own, firsts[numbers]]))
    by_channels = defaultdict(list)
    for index, clip in enumerate(clips):
        by_channels[len(clip)].append(index)
    for n_channels, indices in by_channels.items():
        members = np.array(indices)
        lengths = np.minimum(
            [clips[index].shape[1] for index in indices], max(256, _MOST_SAMPLES // n_channels)
        )
        # Clips within a factor of two in length are cut alike, so that one stub does not shorten them all.
        octaves = np.log2(lengths).astype(int)
        for octave in np.unique(octaves):
            order = np.r_[members[octaves == octave], members[octaves > octave]]
            n_samples = lengths[octaves == octave].min()
            starts = np.array([clips[index][:, :n_samples] for index in order])
            links.append(order[_correlated_pairs(starts, int((octaves == octave).sum()))])
    first, second = np.hstack(links)
    graph = coo_array((np.ones(len(first)), (first, second)), shape=(len(clips), len(clips)))
    return np.asarray(connected_components(graph, directed=False)[1], np.intp)


def _correlated_pairs(starts: NDArray[np.float32], n_first: int) -> NDArray[np.intp]:
    """Return the related pairs, (2, n_pairs), of which the first is among the first `n_first` clips."""
    n_clips, _, n_samples = starts.shape
    starts = starts - starts[:, :, :1]
    starts -= starts.mean(axis=2, keepdims=True)
    starts /= np.maximum(np.linalg.norm(starts, axis=2, keepdims=True), 1e-30)
    signals = starts.reshape(n_clips, -1)
    signals /= np.maximum(np.linalg.norm(signals, axis=1, keepdims=True), 1e-30)
    # Bartlett's variance of a chance correlation is the overlap of the two spectra.
    power = (np.abs(np.fft.rfft(signals.reshape(starts.shape))) ** 2).sum(axis=1) * (2 / n_samples)
    pairs = [np.empty((2, 0), np.intp)]
    for at in range(0, n_first, _BLOCK):
        correlations = np.abs(signals[at : min(at + _BLOCK, n_first)] @ signals[at:].T)
        for row in np.flatnonzero((correlations > STRONG_CORRELATION).sum(axis=1) > 1):
            others = np.flatnonzero(correlations[row] > STRONG_CORRELATION)
            strength = correlations[row, others].astype(np.float64)
            chance = np.sqrt(power[at + others] @ power[at + row] / 2)
            sure = (strength > 0.999) | (np.arctanh(np.minimum(strength, 0.999)) > _SIGNIFICANCE * chance)
            pairs.append(at + np.stack([np.full(sure.sum(), row), others[sure]]))
    return np.hstack(pairs)
