"""Features to evidence of a seizure, per second. Detection and training both judge through here."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ictal.detection.extraction import Features
from ictal.models.step import Rows, Step
from ictal.recipes.recipe import Recipe

N_TOP_CHANNELS = 3
_ROWS_PER_CHUNK = 10_800


class Predictions(NamedTuple):
    """Consecutive seconds, judged.

    `log_odds` is uncalibrated log-odds, (n_seconds,), NaN where nothing could be judged. `top_channels` is
    (n_seconds, N_LEADERS): the channels most like a seizure, strongest first, padded with -1.
    """

    log_odds: NDArray[np.float32]
    top_channels: NDArray[np.int16]


def seconds_per_chunk(n_channels: int) -> int:
    """Return how many seconds to judge at once, so that their rows stay in the processor's cache."""
    return max(60, _ROWS_PER_CHUNK // n_channels)


def score_rows(step: Step, rows: Rows) -> NDArray[np.float64]:
    """Return the seizure probability of rows (n_seconds, rows per second, width); NaN if not judged."""
    # Flattening in the order in which the rows lie in memory saves copying them.
    flat = rows.reshape(-1, rows.shape[2], order="F" if rows.flags.f_contiguous else "C")
    judged = ~np.isnan(flat[:, 0])
    probabilities = np.full(len(flat), np.nan)
    if judged.any():
        probabilities[judged] = step.apply(flat if judged.all() else flat[judged])[:, 1]
    return probabilities.reshape(rows.shape[:2], order="F" if rows.flags.f_contiguous else "C")


def predict(
    recipe: Recipe, step: Step, features: Features, first_s: int, channels: Sequence[str]
) -> Predictions:
    """Judge those seconds of `features`, which start at `first_s`, that have their whole context."""
    n_seconds = len(features) - recipe.history_s - recipe.future_s
    top_channels = np.full((n_seconds, N_TOP_CHANNELS), -1, dtype=np.int16)
    if np.isnan(features[recipe.history_s :][:n_seconds, :, 0]).all():
        return Predictions(np.full(n_seconds, np.nan, dtype=np.float32), top_channels)
    wanted = np.arange(recipe.row_context_s[0], len(features) - recipe.row_context_s[1])
    rows = recipe.rows(features, first_s, wanted, channels)
    probabilities = score_rows(step, rows)
    if probabilities.shape[1] == len(channels):
        own = recipe.prominence(rows, probabilities)[recipe.smoothing_context_s[0] :][:n_seconds]
        order = np.argsort(-own, axis=1, kind="stable")[:, :N_TOP_CHANNELS]
        strengths = np.take_along_axis(own, order, axis=1)
        top_channels[:, : order.shape[1]] = np.where(strengths >= strengths[:, :1] / 2, order, -1)
    return Predictions(recipe.log_odds(probabilities).astype(np.float32), top_channels)
