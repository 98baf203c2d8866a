"""Short clips to a recipe's rows. Training, cross-validation and prediction all describe through here."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from ictal.datasets.segments import Segments
from ictal.errors import ChannelError
from ictal.features.resampling import resample
from ictal.models.step import Rows
from ictal.parallel import Workers
from ictal.recipes.recipe import Recipe
from ictal.recipes.segment_default import SegmentDefault

_BATCH_SAMPLES = 1 << 17

Signal = NDArray[np.float32]


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class SegmentFeatures:
    """Clips as a recipe's rows, computed once for any number of fits.

    Attributes
    ----------
    rows : tuple of ndarray of shape (n_rows, width)
        For each clip, a row per window and, in the `per_channel` layout, per channel.
    n_channels : int
        How many channels lie side by side in a row.
    """

    segments: Segments
    recipe: Recipe
    rows: tuple[Rows, ...]
    n_channels: int


def segment_features(
    segments: Segments, recipe: Recipe, *, workers: Workers | None = None
) -> SegmentFeatures:
    """Compute every clip's rows. Nothing is learnt here, so training and test clips may share the call."""
    n_channels = 1 if recipe.layout == "per_channel" else len(segments.clips[0])
    for path, clip in zip(segments.paths, segments.clips, strict=True):
        if recipe.layout != "per_channel" and len(clip) != n_channels:
            raise ChannelError(
                f"{path} has {len(clip)} channels but {segments.paths[0]} has {n_channels}. "
                f"{recipe.name} needs the same in every clip; the default recipe does not."
            )
    rows = clips_features(segments.clips, segments.rate_hz, recipe, workers or Workers())
    return SegmentFeatures(segments=segments, recipe=recipe, rows=tuple(rows), n_channels=n_channels)


def clips_features(clips: Sequence[Signal], rate_hz: float, recipe: Recipe, workers: Workers) -> list[Rows]:
    """Return each clip's rows, (n_rows, width)."""
    working_hz = recipe.rate_hz or rate_hz
    n_window = max(1, round(recipe.window_s * working_hz))
    # Clips are described whole, unless the number of features would then depend on their length.
    widths = {
        recipe.extract_features(np.zeros((1, 1, n * n_window), np.float32), working_hz).shape[2]
        for n in (1, 2)
    }

    def describe_alike(batch: Sequence[Signal]) -> list[Rows]:
        signals = resample(np.array(batch), rate_hz, working_hz, recipe.lowpass_hz)
        n_clips, n_channels, n_samples = signals.shape
        if isinstance(recipe, SegmentDefault):
            windows = _cut(signals, recipe.piece_length(n_samples))
        else:
            windows = _cut(signals, n_samples if len(widths) == 1 else n_window)
        features = recipe.extract_features(windows.reshape(-1, *windows.shape[2:]), working_hz)
        rows = recipe.rows(features, 0, np.arange(len(features)), [str(c) for c in range(n_channels)])
        by_clip = rows.reshape(n_clips, -1, *rows.shape[1:])
        return [_without_flat_channels(own, clip) for own, clip in zip(by_clip, batch, strict=True)]

    batches = []
    for shape, run in groupby(clips, key=np.shape):
        alike, size = list(run), max(1, _BATCH_SAMPLES // math.prod(shape))
        batches += [alike[at : at + size] for at in range(0, len(alike), size)]
    return [rows for batch in workers.map(describe_alike, batches, "Describing clips") for rows in batch]


def _cut(signals: Signal, n_window: int) -> Signal:
    """Spread windows evenly over clips (n, n_channels, n_samples), mirroring a clip that is too short."""
    n_samples = max(signals.shape[2], n_window)
    padded = np.pad(signals, ((0, 0), (0, 0), (0, n_samples - signals.shape[2])), mode="symmetric")
    starts = np.linspace(0, n_samples - n_window, round(n_samples / n_window)).round().astype(int)
    return np.stack([padded[:, :, start : start + n_window] for start in starts], axis=1)


def _without_flat_channels(rows: Rows, clip: Signal) -> Rows:
    """Flatten (n_windows, rows per window, width). A detached electrode gets no vote."""
    live = np.ptp(clip, axis=1) > 0
    if rows.shape[1] == len(clip) and live.any():
        rows = rows[:, live]
    return rows.reshape(-1, rows.shape[2])
