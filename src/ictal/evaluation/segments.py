"""Cross-validating a recipe on short clips."""

import warnings
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import StratifiedGroupKFold

from ictal.datasets.segments import Segments, as_segments, read_groups
from ictal.errors import IctalWarning, OptionError, TrainingError
from ictal.evaluation.related_clips import group_related
from ictal.files import PathLike
from ictal.parallel import Workers
from ictal.recipes.catalogue import get_segment_recipe
from ictal.recipes.recipe import Recipe
from ictal.training.segment_rows import SegmentFeatures, segment_features
from ictal.training.segments import fit_segments


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class SegmentEvaluation:
    """Each clip's fold, group, and probabilities (n_clips, n_classes) from the model that did not see it."""

    segments: Segments
    recipe: Recipe
    probabilities: NDArray[np.float64]
    folds: NDArray[np.intp]
    groups: NDArray[np.intp]
    seed: int

    @property
    def predicted(self) -> NDArray[np.intp]:
        """Each clip's most probable class."""
        return np.asarray(self.probabilities.argmax(axis=1))

    @property
    def accuracy(self) -> float:
        """The fraction of all clips that were classified correctly."""
        return float(np.mean(self.predicted == self.segments.classes))

    @property
    def confusion(self) -> NDArray[np.intp]:
        """Counts of clips, with a row per true class and a column per predicted class."""
        n_classes = len(self.segments.class_names)
        cells = self.segments.classes * n_classes + self.predicted
        return np.bincount(cells, minlength=n_classes**2).reshape(n_classes, n_classes)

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
            for name, (n_right, n_true, n_called) in zip(
                self.segments.class_names, counts.tolist(), strict=True
            )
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
            "left_out": list(self.segments.problems),
        }


def evaluate_segments(
    data: PathLike | Segments,
    *,
    rate_hz: float | None = None,
    recipe: str = "default",
    options: Mapping[str, object] | None = None,
    groups: PathLike | None = None,
    plain_folds: bool = False,
    n_folds: int = 10,
    seed: int = 0,
    workers: Workers | None = None,
) -> SegmentEvaluation:
    """Cross-validate on a folder with a sub-folder per class, or on the result of `load_segments`.

    Parameters
    ----------
    groups : path, optional
        A table with the columns `file` and `group`. A group's clips share a fold, as do clips that are
        duplicates or strongly correlated.
    plain_folds : bool
        Split without regard to related clips, as most papers do. This flatters the result.
    """
    if plain_folds and groups is not None:
        raise OptionError("--plain-folds ignores groups. Give it or --groups, not both.")
    method = get_segment_recipe(recipe, options)
    segments = as_segments(data, rate_hz)
    given = None if groups is None else read_groups(groups, segments.paths)
    related = None if plain_folds else group_related(segments.clips, given)
    stored = segment_features(segments, method, workers=workers)
    return cross_validate(stored, groups=related, n_folds=n_folds, seed=seed, workers=workers)


def cross_validate(
    stored: SegmentFeatures,
    *,
    groups: NDArray[np.intp] | None = None,
    n_folds: int = 10,
    seed: int = 0,
    workers: Workers | None = None,
) -> SegmentEvaluation:
    """Score each clip by a model fitted on the other folds. Without `groups`, every clip is its own."""
    segments, pool = stored.segments, workers or Workers()
    numbers = np.arange(len(segments.clips)) if groups is None else groups
    folds = assign_folds(segments, numbers, n_folds, seed)
    tested = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]

    def score(held_out: NDArray[np.intp]) -> NDArray[np.float64]:
        others = np.setdiff1d(np.arange(len(folds)), held_out)
        n_threads = pool.threads_per_job(len(tested))
        model = fit_segments(stored, others, groups=numbers, seed=seed, n_threads=n_threads)
        return model.score_rows([stored.rows[index] for index in held_out])

    probabilities = np.empty((len(folds), len(segments.class_names)))
    probabilities[np.concatenate(tested)] = np.concatenate(list(pool.map(score, tested, "Folds")))
    return SegmentEvaluation(
        segments=segments,
        recipe=stored.recipe,
        probabilities=probabilities,
        folds=folds,
        groups=numbers,
        seed=seed,
    )


def assign_folds(segments: Segments, groups: NDArray[np.intp], n_folds: int, seed: int) -> NDArray[np.intp]:
    """Give each clip a fold, keeping groups whole and the classes as even as they allow."""
    if n_folds < 2:
        raise OptionError(f"--folds must be at least 2, got {n_folds}.")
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
