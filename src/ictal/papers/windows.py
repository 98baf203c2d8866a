"""Windows of labelled recordings as cases."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ictal.datasets.reading import read_study
from ictal.datasets.study import Study
from ictal.errors import TrainingError
from ictal.evaluation.splits import Split
from ictal.events.event import of_kind
from ictal.labels.record import Record
from ictal.papers.cases import Cases, Indices
from ictal.parallel import Workers
from ictal.recipes.recipe import Recipe
from ictal.training.feature_store import StoredFeatures
from ictal.training.linking import link
from ictal.training.planning import store_study
from ictal.training.sampling import SEIZURE, UNUSED, label_seconds

_N_FOLDS = 3


def load_labelled(data: Path) -> Study:
    """Return the study in `data`, if it has any labelled recording."""
    study = read_study(data)
    if not study.labelled:
        cause = f"{data} holds no labelled recording. `ictal inspect` shows what it has."
        raise TrainingError("\n".join([*study.problems, cause]))
    return study


def record_folds(stored: Sequence[StoredFeatures], n_folds: int) -> list[dict[Path, bool]]:
    """Fold one subject by record. Clips named `<record>_<from>-<to>` were cut from one, and stay together."""
    keys = [
        (re.sub(r"_\d+-\d+$", "", part.source.name.removesuffix(part.source.path.suffix)), part.fingerprint)
        for part in stored
    ]
    records = defaultdict(list)
    for record, part in zip(link(keys), stored, strict=True):
        records[record].append(part)
    # The split deals out seizures evenly, so a record is represented by a clip that has one.
    leaders = [
        max(clips, key=lambda clip: len(of_kind(clip.events, "seizure"))) for clips in records.values()
    ]
    clips_of = {leader.store: clips for leader, clips in zip(leaders, records.values(), strict=True)}
    return [
        {clip.store: tested for store, tested in sides.items() for clip in clips_of[store]}
        for sides in _sides(Split(kind="record", folds=n_folds), leaders)
    ]


def _sides(split: Split, stored: Sequence[StoredFeatures]) -> list[dict[Path, bool]]:
    return [
        {part.store: False for part in fold.train} | {part.store: True for part in fold.test}
        for fold in split.divide(stored)
    ]


def window_cases(
    stored: Sequence[StoredFeatures],
    folds: Sequence[Mapping[Path, bool]],
    *,
    most: int | None = None,
    seed: int = 0,
) -> Cases:
    """Take windows that don't overlap; of each class, a random `most` of them if it has more.

    A fold says of each recording that it uses, named by its `store`, whether it is tested.
    """
    recipe = stored[0].recipe
    step_s = math.ceil(recipe.window_s)
    roles = [label_seconds(part)[step_s // 2 :: step_s] for part in stored]
    owners = np.repeat(np.arange(len(roles)), [len(own) for own in roles])
    seconds = np.concatenate([step_s // 2 + step_s * np.arange(len(own)) for own in roles])
    role = np.concatenate(roles)
    order = np.random.default_rng(seed).permutation(np.flatnonzero(role != UNUSED))
    is_seizure = role == SEIZURE
    chosen = np.sort(np.concatenate([order[is_seizure[order] == side][:most] for side in (False, True)]))
    if not len(chosen):
        raise TrainingError(f"The recordings hold no labelled window of {recipe.window_s:g} s.")

    pieces = []
    for number, part in enumerate(stored):
        own = seconds[chosen[owners[chosen] == number]]
        for start, stop in part.chunks():
            if len(wanted := own[(start <= own) & (own < stop)]):
                pieces.append(recipe.rows(part.features(start, stop), start, wanted - start, part.channels))
    n_rows = max(piece.shape[1] for piece in pieces)
    rows = np.concatenate(
        [
            np.pad(piece, ((0, 0), (0, n_rows - piece.shape[1]), (0, 0)), constant_values=np.nan)
            for piece in pieces
        ]
    )
    judged = ~np.isnan(rows[:, :, 0]).all(axis=1)
    groups = owners[chosen[judged]]

    def cases_of(fold: Mapping[Path, bool], tested: bool) -> Indices:
        return np.flatnonzero(np.array([fold.get(part.store) == tested for part in stored])[groups])

    return Cases(
        recipe=recipe,
        rows=rows[judged],
        classes=is_seizure[chosen[judged]].astype(np.intp),
        class_names=("background", "seizure"),
        groups=groups,
        separate=[(cases_of(fold, False), cases_of(fold, True)) for fold in folds],
        n_channels=1 if recipe.layout == "per_channel" else len(stored[0].channels),
        rate_hz=stored[0].rate_hz,
    )


@dataclass(slots=True, kw_only=True)
class Recordings:
    """A study whose leak-free folds hold out whole people, or with one person whole records."""

    recordings: Sequence[Record]
    most_per_class: int
    seed: int
    workers: Workers
    problems: list[str]
    description: str = field(init=False, default="")

    def cases(self, recipe: Recipe) -> Cases:
        """Describe the recordings by `recipe`, and note what was used and what could not be read."""
        with store_study(self.recordings, recipe, workers=self.workers) as (stored, problems):
            self.problems = list(dict.fromkeys([*self.problems, *problems]))
            if not stored:
                raise TrainingError("\n".join([*self.problems, "No recording could be read."]))
            n_subjects = len({part.subject for part in stored})
            if n_subjects > 1:
                folds = _sides(Split(kind="subject", folds=_N_FOLDS), stored)
            else:
                folds = record_folds(stored, _N_FOLDS)
            cases = window_cases(stored, folds, most=self.most_per_class, seed=self.seed)
        self.description = (
            f"{np.sum(cases.classes == 1)} seizure and {np.sum(cases.classes == 0)} background windows of "
            f"{recipe.window_s:g} s, from {len(stored)} recordings of {n_subjects} subject(s). Leak-free "
            f"folds hold out whole {'subjects' if n_subjects > 1 else 'records'}. The share of seizure is "
            "not that of real monitoring."
        )
        return cases
