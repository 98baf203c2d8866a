"""The Bonn segments as cases."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from ictal.datasets.segments import Segments, load_segments, read_groups
from ictal.errors import OptionError, RecordingError
from ictal.evaluation.segments import assign_folds, group_related
from ictal.papers.cases import Cases, Folds, Indices, as_folds
from ictal.parallel import Workers
from ictal.recipes.recipe import Recipe
from ictal.training.segments import SegmentFeatures

RATE_HZ = 173.61
N_FOLDS = 5
THREE_STATES = {"healthy (A, B)": "AB", "between seizures (C, D)": "CD", "seizure (E)": "E"}

_SETS = "ABCDE"
_PREFIXES = "ZONFS"


def bonn_folders(data: Path) -> dict[str, list[str]] | None:
    """Return the folder of each of the sets A to E, or None if `data` is not laid out so."""
    present = {child.name.upper(): child.name for child in data.iterdir() if child.is_dir()}
    for names in (_PREFIXES, _SETS):
        if all(name in present for name in names):
            return {letter: [present[name]] for letter, name in zip(_SETS, names, strict=True)}
    return None


@dataclass(frozen=True, kw_only=True, eq=False)
class Bonn:
    """Segments or their epochs, with the groups of related segments that leak-free folds keep whole."""

    segments: Segments
    groups: Indices
    seed: int
    workers: Workers
    n_folds: int

    @classmethod
    def load(cls, data: Path, seed: int, workers: Workers) -> Self:
        """Read the five sets. Segments that correlate, or that `groups.tsv` joins, form a group."""
        if (folders := bonn_folders(data)) is None:
            raise OptionError(
                f"{data} is not the Bonn set: it needs the folders Z, O, N, F and S, or A to E."
            )
        for (name,) in folders.values():
            if not any((data / name).iterdir()):
                raise RecordingError(f"{data / name} is empty. Download that Bonn set again.")
        segments = load_segments(data, rate_hz=RATE_HZ, merge=folders)
        if segments.class_names != tuple(_SETS):
            others = ", ".join(name for name in segments.class_names if name not in folders)
            raise OptionError(f"{data} holds clips beside the five Bonn sets, in {others}. Move them away.")
        # Bonn's segments are equally long, so an odd one is a damaged download.
        shapes = [clip.shape for clip in segments.clips]
        usual = max(set(shapes), key=shapes.count)
        for path, shape in zip(segments.paths, shapes, strict=True):
            if shape != usual:
                raise RecordingError(
                    f"{path} has the shape {shape}, and the rest {usual}. Download it again."
                )
        sheet = data / "groups.tsv"
        given = read_groups(sheet, segments.paths) if sheet.exists() else None
        return cls(
            segments=segments,
            groups=group_related(segments.clips, given),
            seed=seed,
            workers=workers,
            n_folds=N_FOLDS,
        )

    def epochs(self, classes: Mapping[str, str], duration_s: float, most: int | None = None) -> Self:
        """Cut the first `most` epochs from each segment. `classes` gives each new class's sets."""
        number_of = {_SETS.index(letter): at for at, sets in enumerate(classes.values()) for letter in sets}
        whole = self.segments
        n_samples = whole.clips[0].shape[1]
        length = min(round(duration_s * RATE_HZ), n_samples)
        starts = range(0, n_samples - length + 1, length)[:most]
        cuts = [(at, start) for at, own in enumerate(whole.classes) if own in number_of for start in starts]
        segments = replace(
            whole,
            clips=tuple(whole.clips[at][:, start : start + length] for at, start in cuts),
            classes=np.array([number_of[whole.classes[at]] for at, _ in cuts]),
            class_names=tuple(classes),
            paths=tuple(whole.paths[at] for at, _ in cuts),
        )
        return replace(self, segments=segments, groups=self.groups[[at for at, _ in cuts]])

    @property
    def problems(self) -> tuple[str, ...]:
        return self.segments.problems

    @property
    def description(self) -> str:
        segments = self.segments
        return (
            f"Bonn: {len(segments.clips)} cases of {segments.clips[0].shape[1] / RATE_HZ:.1f} s from "
            f"{len(set(segments.paths))} segments; classes {', '.join(segments.class_names)}. Leak-free "
            "folds keep a segment, and those that correlate with it, on one side. Bonn names no patients, "
            "so one person may still be on both."
        )

    @cached_property
    def _separate(self) -> Folds:
        return as_folds(assign_folds(self.segments, self.groups, self.n_folds, self.seed))

    def cases(self, recipe: Recipe) -> Cases:
        """Describe the clips by `recipe`."""
        stored = SegmentFeatures(self.segments, recipe, Workers(jobs=self.workers.jobs))
        return Cases(
            recipe=recipe,
            rows=np.stack(stored.rows),
            classes=self.segments.classes,
            class_names=self.segments.class_names,
            groups=self.groups,
            separate=self._separate,
            n_channels=stored.n_channels,
            rate_hz=recipe.rate_hz or RATE_HZ,
        )
