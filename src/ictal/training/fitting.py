"""From stored features to a detector. Everything that is learnt is learnt here, from what is passed in."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np

from ictal.detection.detector import Detector
from ictal.detection.prediction import Calibration
from ictal.detection.tracking import EventRule
from ictal.errors import TrainingError
from ictal.events.event import Event, of_kind, union
from ictal.models.step import Rows, Step
from ictal.parallel import Progress, map_threads
from ictal.training.feature_store import StoredFeatures, hide_other_files
from ictal.training.linking import link
from ictal.training.sampling import SEIZURE, UNUSED, draw_sample, label_excerpt
from ictal.training.tuning import HeldOut, TimeScale, calibrate, choose_rule

_N_PROBES = 8
_FIRST_PASS_ROWS = 40_000
# Enough to mix the folds through a recording. Each stretch is labelled and judged at the whole one's length.
_MOST_STRETCHES = 60


@dataclass(frozen=True, slots=True, eq=False)
class Fit:
    """A fitted step, and the held-out evidence of inner folds for each of `parts` that could be left out."""

    step: Step
    probe_rows: Rows
    held_out: list[tuple[StoredFeatures, HeldOut]]


def fit_detector(
    stored: Sequence[StoredFeatures],
    *,
    time_scale: TimeScale | None = None,
    seed: int = 0,
    n_threads: int = 1,
    progress: Progress | None = None,
) -> Detector:
    """Train a detector, whose probabilities suit EEG with as much seizure as `stored` has.

    Raises
    ------
    TrainingError
        If there is no seizure, or no background, to learn from.
    """
    roles = [label_excerpt(part) for part in hide_other_files(stored)]
    n_seizure = sum(int((own == SEIZURE).sum()) for own in roles)
    n_used = sum(int((own != UNUSED).sum()) for own in roles)
    if n_seizure in (0, n_used):
        lacking = "background" if n_seizure else "seizure"
        raise TrainingError(
            f"The labelled recordings hold no {lacking} outside ignored spans, gaps and flat signal. "
            "Training needs both seizure and background."
        )
    prevalence = n_seizure / n_used
    recipe, timing = (time_scale or TimeScale()).fit(stored[0].recipe, roles)
    stored = [replace(part, recipe=recipe) for part in stored]
    fit = cross_fit(stored, seed=seed, n_threads=n_threads, progress=progress)
    held_out = [scores for _, scores in fit.held_out]
    classes = {bool(found) for part in held_out for found in np.unique(part.roles[part.usable] == SEIZURE)}
    if len(classes) == 2:
        calibration = calibrate(held_out, prevalence)
        rule = choose_rule(held_out, calibration, timing)
    else:
        # Nothing could be held out. The classes were fitted with equal weight, so decide at even odds.
        calibration = Calibration(slope=1.0, intercept=math.log(prevalence / (1 - prevalence)))
        rule = replace(timing, threshold=prevalence)
    return assemble(stored, fit, calibration, rule)


def assemble(
    stored: Sequence[StoredFeatures], fit: Fit, calibration: Calibration, rule: EventRule
) -> Detector:
    """Return the detector for the channels of the recordings that it was fitted on."""
    first = stored[0]
    named = [part for part in stored if not part.any_scalp]
    separate_channels = all(len(part.source.channels or ()) == 1 for part in stored)
    if first.recipe.layout != "per_channel" and not separate_channels:
        named = [first]
    return Detector(
        recipe=first.recipe,
        step=fit.step,
        calibration=calibration,
        rule=rule,
        rate_hz=first.rate_hz,
        any_scalp=any(part.any_scalp for part in stored),
        channels=tuple(dict.fromkeys(name for part in named for name in part.channels)),
        separate_channels=separate_channels,
        probe_rows=fit.probe_rows,
        training_hashes=tuple(sorted({part.recording_hash for part in stored})),
    )


def cross_fit(
    stored: Sequence[StoredFeatures],
    *,
    seed: int,
    n_threads: int,
    max_rows: int | None = None,
    progress: Progress | None = None,
) -> Fit:
    """Sample rows, fit each inner fold and judge what it left out, then fit on all."""
    recipe = stored[0].recipe
    parts, folds = inner_folds(hide_other_files(stored), recipe.tuning_folds)
    tuning_folds = sorted(set(folds)) if len(set(folds)) > 1 else []

    def tell(n_done: int) -> None:
        if progress:
            progress("Training", n_done, len(tuning_folds) + 2)

    tell(0)
    first_pass = None
    if recipe.mines:
        rough = draw_sample(
            parts, max_rows=_FIRST_PASS_ROWS, first_pass=None, seed=seed + 1, n_threads=n_threads
        )
        first_pass = recipe.fit(rough.training_rows(parts, rough=True), seed=seed, n_threads=n_threads)
    sample = draw_sample(
        parts, max_rows=max_rows or recipe.max_rows, first_pass=first_pass, seed=seed, n_threads=n_threads
    )
    tell(1)
    step = recipe.fit(sample.training_rows(parts), seed=seed, n_threads=n_threads)
    held_out: list[tuple[StoredFeatures, HeldOut]] = []
    for n_done, fold in enumerate(tuning_folds, start=2):
        tell(n_done)
        try:
            inner_rows = sample.training_rows(parts, np.array(folds)[sample.parts] != fold)
            inner = recipe.fit(inner_rows, seed=seed, n_threads=n_threads)
        except TrainingError:
            continue
        left_out = [part for part, own_fold in zip(parts, folds, strict=True) if own_fold == fold]
        held_out += zip(left_out, map_threads(partial(_hold_out, inner), left_out, n_threads), strict=True)
    tell(len(tuning_folds) + 2)
    probes = np.linspace(0, len(sample.rows) - 1, _N_PROBES).astype(int)
    # Each probe averages far-apart rows, so that a model holds no one's own EEG features as probes.
    return Fit(step, (sample.rows[probes] + sample.rows[np.roll(probes, 1)]) / 2, held_out)


def _hold_out(step: Step, part: StoredFeatures) -> HeldOut:
    return HeldOut(part.predict(step).log_odds[part.first_s : part.stop_s].copy(), label_excerpt(part))


def inner_folds(stored: Sequence[StoredFeatures], n_folds: int) -> tuple[list[StoredFeatures], list[int]]:
    """Share out subjects; if only one has seizures, recordings; if only one does, its stretches.

    Copies of a recording stay together, and so do the subjects who share one.
    """
    parts = list(stored)
    if n_folds < 2:
        return parts, [0] * len(parts)
    seizure_s = _count_seizure_seconds(parts)

    def count_with_seizures(units: Sequence[Hashable]) -> int:
        return len({unit for unit, seconds in zip(units, seizure_s, strict=True) if seconds})

    units: Sequence[Hashable] = link([(part.subject, part.fingerprint) for part in parts])
    if count_with_seizures(units) < 2:
        units = [part.fingerprint for part in parts]
    if count_with_seizures(units) < 2:
        parts, units = _cut_between_seizures(parts)
        seizure_s = _count_seizure_seconds(parts)
    n_folds = min(n_folds, count_with_seizures(units))
    sizes: Counter[Hashable] = Counter()
    for unit, seconds in zip(units, seizure_s, strict=True):
        sizes[unit] += seconds
    fold_of = {unit: rank % max(1, n_folds) for rank, (unit, _) in enumerate(sizes.most_common())}
    return parts, [fold_of[unit] for unit in units]


def _count_seizure_seconds(parts: Sequence[StoredFeatures]) -> list[int]:
    return [int((label_excerpt(part) == SEIZURE).sum()) for part in parts]


def _cut_between_seizures(
    parts: Sequence[StoredFeatures],
) -> tuple[list[StoredFeatures], list[tuple[str, int]]]:
    """Return stretches, and a name for each. Copies are cut and named alike, whatever their labels."""
    seizures: dict[str, list[Event]] = defaultdict(list)
    for part in parts:
        seizures[part.fingerprint] += (
            one
            for one in of_kind(part.events, "seizure")
            if part.first_s < one.end_s and one.onset_s < part.stop_s
        )
    stretches, names = [], []
    for part in parts:
        pairs = pairwise(union(seizures[part.fingerprint]))
        cuts = [0, *(round((earlier.end_s + later.onset_s) / 2) for earlier, later in pairs)]
        kept = sorted({cuts[at * len(cuts) // _MOST_STRETCHES] for at in range(_MOST_STRETCHES)})
        for first_s, stop_s in pairwise([*kept, part.n_seconds]):
            if (stretch := part.excerpt(first_s, stop_s)).first_s < stretch.stop_s:
                stretches.append(stretch)
                names.append((part.fingerprint, first_s))
    return stretches, names
