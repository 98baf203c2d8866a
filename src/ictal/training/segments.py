"""Training a recipe on short clips, and classifying clips with the result."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import groupby
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ictal.datasets.segments import Segments, as_segments, read_clips, read_groups, same_rate
from ictal.errors import ChannelError, IctalError, ModelError, TrainingError
from ictal.features.batches import as_samples, check_rate, check_samples
from ictal.features.resampling import resample
from ictal.files import PathLike
from ictal.models.file import StoredModel, damaged, read_model, write_model
from ictal.models.step import Rows, Step
from ictal.parallel import Workers, count_threads
from ictal.recipes.catalogue import get_segment_recipe
from ictal.recipes.recipe import Recipe, TrainingRows
from ictal.recipes.segment_default import SegmentDefault

_BATCH_SAMPLES = 1 << 17
_FILES_IN_MEMORY = 256
_N_PROBES = 3

Signal = NDArray[np.float32]


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class DescribedSegments:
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


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class SegmentClassifier:
    """A fitted recipe that gives a clip one probability for each of `class_names`."""

    recipe: Recipe
    step: Step
    class_names: tuple[str, ...]
    rate_hz: float
    n_channels: int
    probe_rows: Rows

    def predict_proba(
        self, clips: Sequence[ArrayLike], rate_hz: float, *, jobs: int | None = None
    ) -> NDArray[np.float64]:
        """Map clips, each (n_samples,) or (n_channels, n_samples) in microvolts, to (n_clips, n_classes).

        Clips must have the training clips' rate: resampling alters the top of the spectrum, which models use.
        """
        signals = [np.atleast_2d(as_samples(clip)).astype(np.float32) for clip in clips]
        for index, signal in enumerate(signals):
            self._check(signal, rate_hz, f"Clip {index}")
        return self.score_rows(_describe(signals, self.rate_hz, self.recipe, Workers(jobs=jobs)))

    def predict(self, clips: Sequence[ArrayLike], rate_hz: float, *, jobs: int | None = None) -> list[str]:
        """Return each clip's most probable class."""
        return [
            self.class_names[best] for best in self.predict_proba(clips, rate_hz, jobs=jobs).argmax(axis=1)
        ]

    def classify_files(
        self,
        paths: Sequence[Path],
        *,
        rate_hz: float | None = None,
        unit: str | None = None,
        jobs: int | None = None,
    ) -> tuple[dict[Path, NDArray[np.float64]], list[str]]:
        """Return the probabilities of each file that can be judged, and one line for each of the others."""
        scores: dict[Path, NDArray[np.float64]] = {}
        problems = []
        for at in range(0, len(paths), _FILES_IN_MEMORY):
            clips, unread = read_clips(paths[at : at + _FILES_IN_MEMORY], rate_hz=rate_hz, unit=unit)
            problems += unread
            usable = {}
            for path, (signal, own_hz) in clips.items():
                try:
                    self._check(signal, own_hz, str(path))
                    usable[path] = signal
                except IctalError as error:
                    problems.append(str(error))
            probabilities = self.predict_proba(list(usable.values()), self.rate_hz, jobs=jobs)
            scores.update(zip(usable, probabilities, strict=True))
        return scores, problems

    def _check(self, signal_uv: Signal, rate_hz: float, name: str) -> None:
        """Raise an `IctalError` that starts with `name`, unless this model can judge the clip."""
        check_rate(rate_hz)
        if signal_uv.ndim != 2 or not len(signal_uv):
            raise IctalError(f"{name} has shape {signal_uv.shape}, not (n_channels, n_samples).")
        check_samples(signal_uv)
        if not same_rate(rate_hz, self.rate_hz):
            raise ModelError(
                f"{name} is at {rate_hz:g} Hz, but this model was trained at {self.rate_hz:g} Hz. "
                "Train a model on clips of the same rate."
            )
        if self.recipe.layout != "per_channel" and len(signal_uv) != self.n_channels:
            raise ChannelError(
                f"{name} has {len(signal_uv)} channels, but this model needs {self.n_channels}."
            )
        if not np.ptp(signal_uv, axis=1).any():
            raise ChannelError(f"{name} is flat, so it can't be judged.")

    def score_rows(self, rows: Sequence[Rows]) -> NDArray[np.float64]:
        """Average the probabilities of each described clip's rows."""
        if not rows:
            return np.empty((0, len(self.class_names)))
        counts = np.array([len(own) for own in rows])
        probabilities = self.step.apply(np.concatenate(rows)).astype(np.float64)
        return np.asarray(np.add.reduceat(probabilities, counts.cumsum() - counts) / counts[:, None])

    def save(self, path: PathLike) -> None:
        """Write the model as arrays, without pickle."""
        stored = StoredModel(
            task="segments",
            recipe=self.recipe.name,
            options=asdict(self.recipe),
            rate_hz=self.rate_hz,
            channels=(),
            settings={"class_names": list(self.class_names), "n_channels": self.n_channels},
            step=self.step,
            probe_rows=self.probe_rows,
            training_hashes=(),
        )
        write_model(stored, path)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a model that `save` wrote."""
        stored = read_model(path, task="segments")
        try:
            model = cls(
                recipe=get_segment_recipe(stored.recipe, stored.options),
                step=stored.step,
                class_names=tuple(map(str, stored.settings["class_names"])),
                rate_hz=stored.rate_hz,
                n_channels=int(stored.settings["n_channels"]),
                probe_rows=stored.probe_rows,
            )
            if model.score_rows([model.probe_rows]).shape[1] != len(model.class_names):
                raise ValueError("its class names do not match its scores")
        except (KeyError, TypeError, ValueError) as error:
            raise damaged(path, error) from error
        return model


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
    described = describe_segments(segments, method, workers=Workers(jobs=jobs))
    return fit_segments(described, groups=numbers, seed=seed, n_threads=count_threads(jobs))


def describe_segments(
    segments: Segments, recipe: Recipe, *, workers: Workers | None = None
) -> DescribedSegments:
    """Compute every clip's rows. Nothing is learnt here, so training and test clips may share the call."""
    n_channels = 1 if recipe.layout == "per_channel" else len(segments.clips[0])
    for path, clip in zip(segments.paths, segments.clips, strict=True):
        if recipe.layout != "per_channel" and len(clip) != n_channels:
            raise ChannelError(
                f"{path} has {len(clip)} channels but {segments.paths[0]} has {n_channels}. "
                f"{recipe.name} needs the same in every clip; the default recipe does not."
            )
    rows = _describe(segments.clips, segments.rate_hz, recipe, workers or Workers())
    return DescribedSegments(segments=segments, recipe=recipe, rows=tuple(rows), n_channels=n_channels)


def fit_segments(
    described: DescribedSegments,
    chosen: NDArray[np.intp] | None = None,
    *,
    groups: NDArray[np.intp] | None = None,
    seed: int = 0,
    n_threads: int = 1,
) -> SegmentClassifier:
    """Fit on the clips at the indices `chosen` (default: all). `groups` has a number for every clip."""
    segments, recipe = described.segments, described.recipe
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
    counts = np.array([len(described.rows[index]) for index in chosen])
    owners = np.repeat(chosen, counts)
    # Every clip counts the same, however long it is.
    weights = np.repeat(1 / counts, counts)
    kept = _sample(segments.classes[owners], weights, recipe.max_rows, seed)
    weights = weights if len(kept) == len(weights) else np.ones(len(weights))
    training = TrainingRows(
        rows=np.concatenate([described.rows[index] for index in chosen])[kept],
        classes=segments.classes[owners[kept]],
        weights=weights[kept] / weights[kept].mean(),
        recording_ids=(every if groups is None else groups)[owners[kept]],
        n_channels=described.n_channels,
        rate_hz=recipe.rate_hz or segments.rate_hz,
    )
    return SegmentClassifier(
        recipe=recipe,
        step=recipe.fit(training, seed=seed, n_threads=n_threads),
        class_names=segments.class_names,
        rate_hz=segments.rate_hz,
        n_channels=described.n_channels,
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


def _describe(clips: Sequence[Signal], rate_hz: float, recipe: Recipe, workers: Workers) -> list[Rows]:
    working_hz = recipe.rate_hz or rate_hz
    n_window = max(1, round(recipe.window_s * working_hz))
    # Clips are described whole, unless the number of features would then depend on their length.
    widths = {
        recipe.describe(np.zeros((1, 1, n * n_window), np.float32), working_hz).shape[2] for n in (1, 2)
    }

    def describe_alike(batch: Sequence[Signal]) -> list[Rows]:
        signals = resample(np.array(batch), rate_hz, working_hz, recipe.lowpass_hz)
        n_clips, n_channels, n_samples = signals.shape
        if isinstance(recipe, SegmentDefault):
            windows = _cut(signals, recipe.piece_length(n_samples))
        else:
            windows = _cut(signals, n_samples if len(widths) == 1 else n_window)
        features = recipe.describe(windows.reshape(-1, *windows.shape[2:]), working_hz)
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
