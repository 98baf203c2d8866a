"""The data that papers are reproduced on: the Bonn segments, or windows of labelled recordings."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from ictal.datasets.reading import read_study
from ictal.datasets.segments import Segments, load_segments, read_groups
from ictal.datasets.study import Study
from ictal.errors import OptionError, RecordingError, TrainingError
from ictal.evaluation.segments import assign_folds, group_related
from ictal.evaluation.splits import Split
from ictal.events.event import of_kind
from ictal.labels.record import Record
from ictal.papers.cases import Cases, Indices, as_folds
from ictal.papers.explanations import BONN_SETS, WINDOW_CLASSES
from ictal.parallel import Workers
from ictal.recipes.papers import Gaidar2020Clips
from ictal.recipes.recipe import Recipe
from ictal.training.feature_store import StoredFeatures
from ictal.training.linking import link
from ictal.training.planning import store_study
from ictal.training.sampling import SEIZURE, UNUSED, label_seconds
from ictal.training.segments import SegmentFeatures

RATE_HZ = 173.61
N_BONN_FOLDS = 5
THREE_STATES = {"healthy (A, B)": "AB", "between seizures (C, D)": "CD", "seizure (E)": "E"}

_SETS = "ABCDE"
_PREFIXES = "ZONFS"

_N_STUDY_FOLDS = 3
_WINDOWS_PER_CLASS = 1000


def _bonn_folders(data: Path) -> dict[str, list[str]] | None:
    """Return the folder of each of the sets A to E, or None if `data` is not laid out so."""
    present = {child.name.upper(): child.name for child in data.iterdir() if child.is_dir()}
    for names in (_PREFIXES, _SETS):
        if all(name in present for name in names):
            return {letter: [present[name]] for letter, name in zip(_SETS, names, strict=True)}
    return None


@dataclass(eq=False)
class Bonn:
    """Segments or their epochs, with the groups of related segments that leak-free folds keep whole."""

    segments: Segments
    groups: Indices
    seed: int
    workers: Workers
    n_folds: int
    description: str = ""

    @classmethod
    def load(cls, data: Path, seed: int, workers: Workers, n_folds: int | None = None) -> Self:
        """Read the five sets. Segments that correlate, or that `groups.tsv` joins, form a group."""
        if (folders := _bonn_folders(data)) is None:
            raise OptionError(f"{data} is not the Bonn set, with folders Z, O, N, F and S, or A to E.")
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
                raise RecordingError(f"{path} has the shape {shape}, not {usual}. Download it again.")
        sheet = data / "groups.tsv"
        given = read_groups(sheet, segments.paths) if sheet.exists() else None
        return cls(segments, group_related(segments.clips, given), seed, workers, n_folds or N_BONN_FOLDS)

    def epochs(
        self, classes: Mapping[str, str], epoch_s: float | None = None, most: int | None = None
    ) -> Self:
        """Make `classes` of the sets, and cut the first `most` epochs of `epoch_s` from each segment."""
        number_of = {_SETS.index(letter): at for at, sets in enumerate(classes.values()) for letter in sets}
        whole = self.segments
        n_samples = whole.clips[0].shape[1]
        length = min(round(epoch_s * RATE_HZ), n_samples) if epoch_s else n_samples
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
    def classes(self) -> dict[str, str]:
        """What each Bonn set holds, for the sets that the classes are named after."""
        letters = re.findall(r"\b[A-E]\b", " ".join(self.segments.class_names))
        return {letter: BONN_SETS[letter] for letter in letters}

    @cached_property
    def _folds(self) -> Indices:
        return assign_folds(self.segments, self.groups, self.n_folds, self.seed)

    def cases(self, recipe: Recipe) -> Cases:
        """Return the clips as the rows of `recipe`. If it cuts a clip into epochs, each is a case."""
        segments = self.segments
        rows = np.stack(SegmentFeatures(segments, recipe, Workers(jobs=self.workers.jobs)).rows)
        n_epochs, epoch_s = 1, segments.clips[0].shape[1] / RATE_HZ
        if isinstance(recipe, Gaidar2020Clips):
            n_epochs, epoch_s = rows.shape[1], recipe.epoch
        self.description = (
            f"The Bonn sets: {len(rows) * n_epochs} cases of {epoch_s:.1f} s from {len(set(segments.paths))} "
            f"segments, in the classes {', '.join(segments.class_names)}. A leak-free fold keeps a segment "
            "together with those that correlate with it. Bonn names no patients, so one person may still be "
            "in both training and test."
        )
        return Cases(
            recipe=recipe,
            rows=rows.reshape(len(rows) * n_epochs, -1, rows.shape[2]),
            classes=segments.classes.repeat(n_epochs),
            class_names=segments.class_names,
            groups=self.groups.repeat(n_epochs),
            leak_free_folds=as_folds(self._folds.repeat(n_epochs)),
            n_channels=1 if recipe.layout == "per_channel" else len(segments.clips[0]),
            rate_hz=recipe.rate_hz or RATE_HZ,
        )


def load_labelled(data: Path) -> Study:
    """Return the study in `data`, if it has any labelled recording."""
    study = read_study(data)
    if not study.labelled:
        cause = f"{data} holds no labelled recording. `ictal inspect` shows what it has."
        raise TrainingError("\n".join([*study.problems, cause]))
    return study


def _record_folds(stored: Sequence[StoredFeatures], n_folds: int) -> list[dict[Path, bool]]:
    """Fold one subject by record. Clips named `<record>_<from>-<to>` were cut from one, and stay together."""
    keys = [
        (re.sub(r"_\d+-\d+$", "", part.source.name.removesuffix(part.source.path.suffix)), part.fingerprint)
        for part in stored
    ]
    records = defaultdict(list)
    for record, part in zip(link(keys), stored, strict=True):
        records[record].append(part)
    # The split deals out seizures evenly, so a record is represented by a clip that has one.
    representatives = [
        max(clips, key=lambda clip: len(of_kind(clip.events, "seizure"))) for clips in records.values()
    ]
    clips_of = {first.store: clips for first, clips in zip(representatives, records.values(), strict=True)}
    return [
        {clip.store: tested for store, tested in sides.items() for clip in clips_of[store]}
        for sides in _sides(Split(kind="record", folds=n_folds), representatives)
    ]


def patient_cases(stored: Sequence[StoredFeatures]) -> Cases:
    """Return every window of one patient, in five folds of whole records."""
    if not stored:
        raise TrainingError("None of the recordings could be read.")
    return _window_cases(stored, _record_folds(stored, 5))


def _sides(split: Split, stored: Sequence[StoredFeatures]) -> list[dict[Path, bool]]:
    return [
        {part.store: False for part in fold.train} | {part.store: True for part in fold.test}
        for fold in split.divide(stored)
    ]


def _window_cases(
    stored: Sequence[StoredFeatures],
    folds: Sequence[Mapping[Path, bool]],
    *,
    most: int | None = None,
    seed: int = 0,
) -> Cases:
    """Take windows that don't overlap, at most `most` of each class, at random.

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
    pad = partial(np.pad, constant_values=np.nan)
    rows = np.concatenate([pad(piece, {1: (0, n_rows - piece.shape[1])}) for piece in pieces])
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
        leak_free_folds=[(cases_of(fold, False), cases_of(fold, True)) for fold in folds],
        n_channels=1 if recipe.layout == "per_channel" else len(stored[0].channels),
        rate_hz=stored[0].rate_hz,
    )


@dataclass
class Recordings:
    """A study whose leak-free folds hold out whole people, or with one person whole records."""

    recordings: Sequence[Record]
    seed: int
    workers: Workers
    problems: list[str]
    description: str = ""
    classes = WINDOW_CLASSES

    def cases(self, recipe: Recipe) -> Cases:
        """Return the windows as the rows of `recipe`, and note what was used and what could not be read."""
        with store_study(self.recordings, recipe, workers=self.workers) as (stored, problems):
            self.problems = list(dict.fromkeys([*self.problems, *problems]))
            if not stored:
                raise TrainingError("\n".join([*self.problems, "No recording could be read."]))
            n_subjects = len({part.subject for part in stored})
            if n_subjects > 1:
                folds = _sides(Split(kind="subject", folds=_N_STUDY_FOLDS), stored)
            else:
                folds = _record_folds(stored, _N_STUDY_FOLDS)
            cases = _window_cases(stored, folds, most=_WINDOWS_PER_CLASS, seed=self.seed)
        self.description = (
            f"{np.sum(cases.classes == 1)} seizure and {np.sum(cases.classes == 0)} background windows of "
            f"{recipe.window_s:g} s, from {len(stored)} recordings of {n_subjects} subject(s). Leak-free "
            f"folds hold out whole {'subjects' if n_subjects > 1 else 'records'}. The share of seizure is "
            "not that of real monitoring."
        )
        return cases


def load_stand_in(
    data: Path,
    seed: int,
    workers: Workers,
    *,
    classes: Mapping[str, str],
    n_folds: int | None = None,
    **cutting: Any,
) -> Bonn | Recordings:
    """Return data to stand in for a paper's own: the Bonn sets, cut by `Bonn.epochs`, or recordings."""
    # Subjects may be called A to E too.
    if _bonn_folders(data) and not read_study(data).labelled:
        return Bonn.load(data, seed, workers, n_folds).epochs(classes, **cutting)
    study = load_labelled(data)
    return Recordings(study.labelled, seed, workers, list(study.problems))
