"""A recipe fitted on short clips: classifying with it, and its model file."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ictal.datasets.segments import read_clips, same_rate
from ictal.errors import ChannelError, IctalError, ModelError
from ictal.features.batches import as_samples, check_rate, check_samples
from ictal.files import PathLike
from ictal.models.file import StoredModel, damaged, read_model, write_model
from ictal.models.step import Rows, Step
from ictal.parallel import Workers
from ictal.recipes.catalogue import get_segment_recipe
from ictal.recipes.recipe import Recipe, check_step
from ictal.training.segment_rows import Signal, clips_features

_FILES_IN_MEMORY = 256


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
        return self.score_rows(clips_features(signals, self.rate_hz, self.recipe, Workers(jobs=jobs)))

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
