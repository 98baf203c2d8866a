"""Recipes for short clips: how a clip is cut, and the default, which is kernel ridge regression."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from ictal.features.texture import texture_blocks
from ictal.models.step import Chain, Rows, Step
from ictal.models.steps import KernelSum, Linear, Scale, Softmax
from ictal.recipes.recipe import Recipe, TrainingRows

_PIECE_SAMPLES = 1280
_SHRINKAGE = 10
_GAMMA = 0.5
_RIDGE = 0.05

_Doubles = NDArray[np.float64]


class ClipRecipe(Recipe):
    """A recipe that cuts clips into windows in its own way."""

    @abstractmethod
    def clip_features(self, clips_uv: NDArray[np.float32], rate_hz: float) -> Rows:
        """Map (n_clips, n_channels, n_samples) to (n_clips × n_windows, n_channels, n_features)."""


def cut_evenly(clips_uv: NDArray[np.float32], n_window: int) -> NDArray[np.float32]:
    """Return (n_clips × n_windows, n_channels, n_window), mirroring a clip that is shorter than a window."""
    n_samples = max(clips_uv.shape[2], n_window)
    padded = np.pad(clips_uv, ((0, 0), (0, 0), (0, n_samples - clips_uv.shape[2])), mode="symmetric")
    starts = np.linspace(0, n_samples - n_window, round(n_samples / n_window)).round().astype(int)
    windows = np.stack([padded[:, :, start : start + n_window] for start in starts], axis=1)
    return windows.reshape(-1, *windows.shape[2:])


@dataclass(frozen=True, kw_only=True)
class SegmentDefault(ClipRecipe):
    """Classifies each channel of each piece of a clip by its texture, at the clips' own rate.

    Each family of features weighs the same in the distance between two pieces, and what varies most within
    a class weighs less. Probabilities are calibrated on leave-one-group-out scores.
    """

    name: ClassVar[str] = "default"
    max_rows: ClassVar[int] = 6000

    def clip_features(self, clips_uv: NDArray[np.float32], rate_hz: float) -> Rows:
        # Training on pieces shows the model what varies within one clip.
        n_pieces = max(1, round(clips_uv.shape[2] / _PIECE_SAMPLES))
        return self.extract_features(cut_evenly(clips_uv, clips_uv.shape[2] // n_pieces), rate_hz)

    def extract_features(self, windows_uv: NDArray[np.float32], rate_hz: float, n_margin: int = 0) -> Rows:
        inner = windows_uv[:, :, n_margin : windows_uv.shape[2] - n_margin]
        features = np.hstack(texture_blocks(inner.reshape(-1, inner.shape[2])), dtype=np.float32)
        return features.reshape(*inner.shape[:2], -1)

    def fit(self, training: TrainingRows, *, seed: int, n_threads: int) -> Step:
        widths = np.array([block.shape[1] for block in texture_blocks(np.zeros((1, 1)))])
        spread = training.rows.std(axis=0, dtype=np.float64)
        scale = Scale(
            center=training.rows.mean(axis=0, dtype=np.float64),
            spread=np.where(spread > 0, spread, 1) * np.repeat(np.sqrt(widths * len(widths)), widths),
        )
        scaled = scale.apply(training.rows)
        whitening = _whitening(scaled, training.classes)
        points = scaled @ whitening
        targets = np.eye(training.classes.max() + 1)[training.classes]
        targets -= 1 / targets.shape[1]

        system = _similarities(points)
        system[np.diag_indices_from(system)] += _RIDGE / training.weights
        weights, held_out = solve_ridge(system, targets, training.recording_ids)
        machines = KernelSum(
            points=points.T.astype(np.float32, order="C"),
            weights=weights * _calibration_factor(held_out, training.classes),
            bias=np.zeros(targets.shape[1]),
            function="rbf",
            gamma=_GAMMA,
        )
        whiten = Linear(weights=whitening, bias=np.zeros(len(whitening)))
        return Chain(steps=(scale, whiten, machines, Softmax()))


def _whitening(rows: _Doubles, classes: NDArray[np.intp]) -> _Doubles:
    """Return a map that damps the strongest directions within classes, and makes the total variance 1."""
    means = np.array([rows[classes == label].mean(axis=0) for label in range(classes.max() + 1)])
    residuals = rows - means[classes]
    variances, directions = np.linalg.eigh(residuals.T @ residuals / len(rows))
    whitening = directions / np.sqrt(variances + _SHRINKAGE * variances.mean() + 1e-12)
    return np.asarray(whitening / np.sqrt((rows @ whitening).var(axis=0).sum() + 1e-12))


def _similarities(points: _Doubles) -> _Doubles:
    """Return the RBF kernel of every pair of points, in one array: it may take hundreds of megabytes."""
    scaled = points * np.sqrt(2 * _GAMMA)
    exponents = scaled @ scaled.T
    halves = exponents.diagonal() / 2
    exponents -= halves
    exponents -= halves[:, None]
    return np.asarray(np.exp(exponents, out=exponents))


def solve_ridge(system: _Doubles, targets: _Doubles, groups: NDArray[np.intp]) -> tuple[_Doubles, _Doubles]:
    """Return kernel ridge regression's weights, and what it predicts for each group if fitted without it.

    `system` is the kernel matrix plus the ridge, and is overwritten. Leaving a group out needs no refitting,
    only the group's own block of the inverse, so the rest of the inverse is never formed.
    """
    from scipy.linalg import cholesky, lapack

    factor = cholesky(system.T, lower=True, overwrite_a=True, check_finite=False)
    # The inverse is root @ root.T.
    root = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0].T
    weights = root @ (root.T @ targets)
    predictions = targets.copy()
    for group in np.unique(groups):
        members = np.flatnonzero(groups == group)
        own = root[members]
        predictions[members] -= np.linalg.solve(own @ own.T, weights[members])
    return weights, predictions


def _calibration_factor(scores: _Doubles, classes: NDArray[np.intp]) -> float:
    """Return the factor on the scores whose softmax has the least log-loss."""
    from scipy.optimize import minimize_scalar
    from scipy.special import log_softmax

    def log_loss(factor: float) -> float:
        return -float(log_softmax(factor * scores, axis=1)[np.arange(len(scores)), classes].mean())

    # The upper bound keeps a small, separable training set from claiming certainty.
    return float(minimize_scalar(log_loss, bounds=(1, 12), method="bounded").x)
