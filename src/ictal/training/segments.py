"""Classifying short clips: their rows, training on them, the classifier and its model file."""

import glob
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import batched, groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ictal.datasets.segments import (
    Segments,
    Signal,
    as_segments,
    find_clips,
    read_clips,
    read_groups,
    same_rate,
)
from ictal.errors import ChannelError, IctalError, ModelError, OptionError, TrainingError
from ictal.features.resampling import resample
from ictal.features.waveform import as_samples, check_rate, check_samples
from ictal.files import PathLike
from ictal.labels.tables import format_table
from ictal.models.file import StoredModel, damaged, read_model, write_model
from ictal.models.step import Rows, Step
from ictal.outputs.folder import OutputFolder
from ictal.parallel import Workers, count_threads
from ictal.recipes.catalogue import get_recipe, get_segment_recipe
from ictal.recipes.clips import ClipRecipe, cut_evenly
from ictal.recipes.papers import draw_subset
from ictal.recipes.recipe import Recipe, TrainingRows, check_step

if TYPE_CHECKING:
    import pandas as pd

_BATCH_SAMPLES = 1 << 17
_FILES_IN_MEMORY = 256
_N_PROBES = 3


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class ClipPredictions:
    """Each file's probabilities, (n_clips, n_classes), and a line for each file that was left out."""

    paths: tuple[Path, ...]
    class_names: tuple[str, ...]
    probabilities: NDArray[np.float64]
    problems: tuple[str, ...]

    @property
    def predicted(self) -> NDArray[np.intp]:
        """Each clip's most probable class."""
        return np.asarray(self.probabilities.argmax(axis=1))

    def to_frame(self) -> pd.DataFrame:
        """Return a row per clip, with its predicted class and a column `p_<class>` for each class."""
        import pandas as pd

        return pd.DataFrame(self._columns())

    def to_text(self, delimiter: str = "\t") -> str:
        """Return the table of `to_frame` as text."""
        columns = self._columns()
        rows = zip(*columns.values(), strict=True)
        cells = [[f"{cell:.6g}" if isinstance(cell, float) else cell for cell in row] for row in rows]
        return format_table(list(columns), cells, delimiter=delimiter)

    def _columns(self) -> dict[str, Any]:
        names = self.class_names
        columns = {"file": list(map(str, self.paths)), "predicted": [names[at] for at in self.predicted]}
        return columns | {f"p_{name}": self.probabilities[:, at] for at, name in enumerate(names)}


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class SegmentClassifier:
    """A fitted recipe that gives a clip one probability for each of `class_names`.

    `n_clips` is how many clips it was trained on. It is not saved.
    """

    recipe: Recipe
    step: Step
    class_names: tuple[str, ...]
    rate_hz: float
    n_channels: int
    probe_rows: Rows
    n_clips: int | None = None

    def predict_proba(
        self, clips: Sequence[ArrayLike], rate_hz: float, *, jobs: int | None = None
    ) -> NDArray[np.float64]:
        """Map clips, each (n_samples,) or (n_channels, n_samples) in microvolts, to (n_clips, n_classes).

        Clips must have the training clips' rate: resampling alters the top of the spectrum, which models use.
        """
        signals = [np.atleast_2d(as_samples(clip)).astype(np.float32) for clip in clips]
        for index, signal in enumerate(signals):
            self._check(signal, rate_hz, f"Clip {index}")
        return self.predict_rows(_clip_rows(signals, self.rate_hz, self.recipe, Workers(jobs=jobs)))

    def predict(self, clips: Sequence[ArrayLike], rate_hz: float, *, jobs: int | None = None) -> list[str]:
        """Return each clip's most probable class."""
        best = self.predict_proba(clips, rate_hz, jobs=jobs).argmax(axis=1)
        return [self.class_names[number] for number in best]

    def predict_files(
        self,
        *paths: PathLike,
        out: PathLike | None = None,
        rate_hz: float | None = None,
        unit: str | None = None,
        jobs: int | None = None,
    ) -> ClipPredictions:
        """Classify files and the clips in folders, and write the table to `out`, a .tsv or .csv file."""
        found = {path: find_clips(Path(path)) for path in paths}
        files = list(dict.fromkeys(file for inside in found.values() for file in inside))
        if out is not None and Path(out).resolve() in {file.resolve() for file in files}:
            raise OptionError(f"{out} would be read as a clip. Write it elsewhere.")
        folder = (
            None
            if out is None
            else OutputFolder(Path(out).parent, "segments predict", [glob.escape(Path(out).name)])
        )
        scores: dict[Path, NDArray[np.float64]] = {}
        problems = []
        for batch in batched(files, _FILES_IN_MEMORY, strict=False):
            clips, unread = read_clips(batch, rate_hz=rate_hz, unit=unit)
            problems += unread
            usable = {}
            for path, (signal, clip_hz) in clips.items():
                try:
                    self._check(signal, clip_hz, str(path))
                    usable[path] = signal
                except IctalError as error:
                    problems.append(str(error))
            probabilities = self.predict_proba(list(usable.values()), self.rate_hz, jobs=jobs)
            scores.update(zip(usable, probabilities, strict=True))
        result = ClipPredictions(
            paths=tuple(scores),
            class_names=self.class_names,
            probabilities=np.reshape(list(scores.values()), (-1, len(self.class_names))),
            problems=(*problems, *(f"{path} holds no clips." for path in found if not found[path])),
        )
        if scores and folder and out:
            folder.write(Path(out).name, result.to_text("," if Path(out).suffix.lower() == ".csv" else "\t"))
        return result

    def predict_rows(self, rows: Sequence[Rows]) -> NDArray[np.float64]:
        """Given each clip's rows, return the mean of their probabilities."""
        if not rows:
            return np.empty((0, len(self.class_names)))
        counts = np.array(list(map(len, rows)))
        probabilities = self.step.apply(np.concatenate(rows)).astype(np.float64)
        return np.asarray(np.add.reduceat(probabilities, counts.cumsum() - counts) / counts[:, None])

    def _check(self, signal_uv: Signal, rate_hz: float, name: str) -> None:
        """Raise an `IctalError` that starts with `name`, unless this model can classify the clip."""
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
            raise ChannelError(f"{name} has {len(signal_uv)} channels; this model needs {self.n_channels}.")
        if not np.ptp(signal_uv, axis=1).any():
            raise ChannelError(f"{name} is flat, so it can't be classified.")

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
        # A gaidar2020 model that has no epoch was trained on uncut clips, and must be given those.
        is_uncut = stored.recipe == "gaidar2020" and "epoch" not in stored.options
        try:
            model = cls(
                recipe=(get_recipe if is_uncut else get_segment_recipe)(stored.recipe, stored.options),
                step=stored.step,
                class_names=tuple(map(str, stored.settings["class_names"])),
                rate_hz=stored.rate_hz,
                n_channels=int(stored.settings["n_channels"]),
                probe_rows=stored.probe_rows,
            )
            check_step(
                model.recipe,
                model.step,
                model.probe_rows,
                rate_hz=model.recipe.rate_hz or model.rate_hz,
                n_channels=model.n_channels,
                n_classes=len(model.class_names),
            )
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise damaged(path, error) from error
        return model


def train_segments(
    data: PathLike | Segments,
    *,
    recipe: str = "default",
    options: Mapping[str, object] | None = None,
    groups: PathLike | None = None,
    seed: int = 0,
    jobs: int | None = None,
    **reading: Any,
) -> SegmentClassifier:
    """Train on the result of `load_segments`, or on a folder, with its `rate_hz`, `merge` and `unit`.

    `groups` is a table of related clips, which a recipe that tunes itself keeps together.
    """
    method = get_segment_recipe(recipe, options)
    segments = as_segments(data, **reading)
    every = np.arange(len(segments.clips))
    numbers = every if groups is None else read_groups(groups, segments.paths)
    features = SegmentFeatures(segments, method, Workers(jobs=jobs))
    return features.fit(every, numbers, seed=seed, n_threads=count_threads(jobs))


class SegmentFeatures:
    """Clips as a recipe's rows, computed once for any number of fits. Nothing is learnt in computing them.

    `rows` holds each clip's (n_rows, width): a row per window and, in the `per_channel` layout, per channel.
    """

    def __init__(self, segments: Segments, recipe: Recipe, workers: Workers) -> None:
        self.segments, self.recipe = segments, recipe
        self.n_channels = 1 if recipe.layout == "per_channel" else len(segments.clips[0])
        for path, clip in zip(segments.paths, segments.clips, strict=True):
            if recipe.layout != "per_channel" and len(clip) != self.n_channels:
                raise ChannelError(
                    f"{path} has {len(clip)} channels but {segments.paths[0]} has {self.n_channels}. "
                    f"{recipe.name} needs the same in every clip; the default recipe does not."
                )
        self.rows = _clip_rows(segments.clips, segments.rate_hz, recipe, workers)

    def fit(
        self, chosen: NDArray[np.intp], groups: NDArray[np.intp], *, seed: int, n_threads: int
    ) -> SegmentClassifier:
        """Fit on the clips at the indices `chosen`. `groups` has a number for every clip."""
        segments, recipe = self.segments, self.recipe
        for number, name in enumerate(segments.class_names):
            if (count := np.sum(segments.classes[chosen] == number)) < 2:
                raise TrainingError(f"The class {name} has {count} clip(s) to train on, and needs 2.")
        counts = np.array([len(self.rows[index]) for index in chosen])
        # Every clip counts the same, however long it is.
        weights = np.repeat(1 / counts, counts)
        training = TrainingRows(
            rows=np.concatenate([self.rows[index] for index in chosen]),
            classes=np.repeat(segments.classes[chosen], counts),
            weights=weights / weights.mean(),
            recording_ids=np.repeat(groups[chosen], counts),
            n_channels=self.n_channels,
            rate_hz=recipe.rate_hz or segments.rate_hz,
        )
        if len(weights) > recipe.max_rows:
            training = draw_subset(training, recipe.max_rows, seed)
        return SegmentClassifier(
            recipe=recipe,
            step=recipe.fit(training, seed=seed, n_threads=n_threads),
            class_names=segments.class_names,
            rate_hz=segments.rate_hz,
            n_channels=self.n_channels,
            # Means of many rows, since a row can be a stretch of somebody's EEG.
            probe_rows=np.array([part.mean(axis=0) for part in np.array_split(training.rows, _N_PROBES)]),
            n_clips=len(chosen),
        )


def _clip_rows(clips: Sequence[Signal], rate_hz: float, recipe: Recipe, workers: Workers) -> list[Rows]:
    """Return each clip's rows, (n_rows, width), without those of flat channels."""
    working_hz = recipe.rate_hz or rate_hz
    n_window = max(1, round(recipe.window_s * working_hz))

    def extract_features(clips_uv: Signal) -> Rows:
        if isinstance(recipe, ClipRecipe):
            return recipe.clip_features(clips_uv, working_hz)
        # A clip is one window, unless the number of features would then depend on its length.
        probes = (np.zeros((1, 1, n * n_window), np.float32) for n in (1, 2))
        widths = {recipe.extract_features(probe, working_hz).shape[2] for probe in probes}
        windows_uv = clips_uv if len(widths) == 1 else cut_evenly(clips_uv, n_window)
        return recipe.extract_features(windows_uv, working_hz)

    def batch_rows(batch: Sequence[Signal]) -> list[Rows]:
        features = extract_features(resample(np.array(batch), rate_hz, working_hz, recipe.lowpass_hz))
        rows = recipe.rows(features, 0, np.arange(len(features)), list(map(str, range(len(batch[0])))))
        by_clip = rows.reshape(len(batch), -1, *rows.shape[1:])
        return list(map(_without_flat_channels, by_clip, batch, strict=True))

    batches = [
        batch
        for shape, alike in groupby(clips, key=np.shape)
        for batch in batched(alike, max(1, _BATCH_SAMPLES // math.prod(shape)), strict=False)
    ]
    return [rows for batch in workers.map(batch_rows, batches, "Extracting features") for rows in batch]


def _without_flat_channels(rows: Rows, clip: Signal) -> Rows:
    """Flatten (n_windows, rows per window, width). A detached electrode gets no vote."""
    live = np.ptp(clip, axis=1) > 0
    if rows.shape[1] == len(clip) and live.any():
        rows = rows[:, live]
    return rows.reshape(-1, rows.shape[2])
