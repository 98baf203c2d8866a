"""Choosing a bounded set of training rows from any amount of EEG, with weights that undo the choice.

Rows are drawn by priority sampling (Duffield, Lund and Thorup 2007): a row's chance grows with its
importance, and its weight is its due weight divided by that chance. So mining false alarms sharpens the
model without biasing it, and seizures are all kept until they alone fill half of the budget.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ictal.detection.prediction import score_rows
from ictal.errors import TrainingError
from ictal.events.event import covered_seconds, of_kind
from ictal.models.step import Rows, Step
from ictal.parallel import map_threads
from ictal.recipes.recipe import TrainingRows
from ictal.training.feature_store import StoredFeatures

UNUSED, BACKGROUND, SEIZURE, REJECTED = -1, 0, 1, 2
_BASE_IMPORTANCE = 0.03
_REJECTED_WEIGHT = 5.0
_ENOUGH_BACKGROUND_ROWS = 20_000


def label_seconds(stored: StoredFeatures) -> NDArray[np.int8]:
    """Return each second's role in training: `UNUSED`, `BACKGROUND`, `SEIZURE` or `REJECTED`."""
    events, n_seconds = stored.events, stored.n_seconds
    roles = np.full(n_seconds, BACKGROUND, dtype=np.int8)
    if (preictal_s := stored.recipe.preictal_s) is not None:
        roles[:] = UNUSED
        for seizure in of_kind(events, "seizure"):
            roles[max(0, math.ceil(seizure.onset_s - preictal_s)) : math.floor(seizure.onset_s)] = BACKGROUND
    roles[covered_seconds(of_kind(events, "rejected"), n_seconds)] = REJECTED
    roles[covered_seconds(of_kind(events, "seizure"), n_seconds)] = SEIZURE
    roles[covered_seconds(of_kind(events, "ignore"), n_seconds)] = UNUSED
    for start_s, stop_s in stored.unjudged:
        roles[start_s:stop_s] = UNUSED
    roles[: max(stored.first_s, stored.known_from_s)] = UNUSED
    if stored.stop_s < n_seconds:
        # What follows an excerpt may be test data, which a score must not look ahead into.
        roles[max(0, stored.stop_s - stored.reach_s) :] = UNUSED
    return roles


def label_excerpt(stored: StoredFeatures) -> NDArray[np.int8]:
    """Return the roles of the seconds in use alone, which may be a small part of the recording."""
    return label_seconds(stored)[stored.first_s : stored.stop_s].copy()


@dataclass(frozen=True, slots=True, eq=False)
class Sample:
    """Drawn rows, with their classes, their weights, and the index of the part that each came from."""

    rows: Rows
    classes: NDArray[np.intp]
    weights: NDArray[np.float64]
    parts: NDArray[np.intp]

    def training_rows(
        self,
        parts: Sequence[StoredFeatures],
        chosen: NDArray[np.bool_] | slice = slice(None),
        *,
        rough: bool = False,
    ) -> TrainingRows:
        """Return the chosen rows, with the same total weight in both classes."""
        classes, weights = self.classes[chosen], self.weights[chosen]
        totals = np.bincount(classes, weights, minlength=2)
        for total, name in zip(totals, ("background", "seizure"), strict=True):
            if not total:
                raise TrainingError(f"The labelled recordings hold no usable second of {name}.")
        first = parts[0]
        stores = {part.store: index for index, part in enumerate(parts)}
        return TrainingRows(
            rows=self.rows[chosen],
            classes=classes,
            weights=weights * (len(classes) / 2 / totals[classes]),
            recording_ids=np.array([stores[part.store] for part in parts])[self.parts[chosen]],
            n_channels=1 if first.recipe.layout == "per_channel" else len(first.channels),
            rate_hz=first.rate_hz,
            rough=rough,
        )


def draw_sample(
    parts: Sequence[StoredFeatures], *, max_rows: int, first_pass: Step | None, seed: int, n_threads: int
) -> Sample:
    """Draw at most `max_rows` rows. `first_pass` marks the hard background and each seizure's channels."""
    roles = [label_excerpt(part) for part in parts]
    seconds: Counter[tuple[str, bool]] = Counter()
    for part, role in zip(parts, roles, strict=True):
        seconds[part.subject, True] += int((role == SEIZURE).sum())
        seconds[part.subject, False] += int(((role == BACKGROUND) | (role == REJECTED)).sum())
    seizures, background = _Reservoir(max_rows // 2), _Reservoir(max_rows)

    def offer(task: tuple[int, int, int]) -> list[_Candidates]:
        index, start, stop = task
        part, recipe = parts[index], parts[index].recipe
        role = roles[index][start - part.first_s : stop - part.first_s]
        wanted = np.flatnonzero((role != UNUSED) & (np.arange(start, stop) % recipe.training_step_s == 0))
        if not len(wanted):
            return []
        before_s, after_s = recipe.row_context_s
        features = part.features(start - before_s, stop + after_s)
        rows = recipe.rows(features, start - before_s, wanted + before_s, part.channels)
        weights, importance = _weigh(rows, role[wanted], first_pass)
        rng = np.random.default_rng([seed, index, start])
        chances = 1 - rng.random(weights.shape)
        offers = []
        for reservoir, is_seizure in ((background, False), (seizures, True)):
            # The square root lets every subject count, without one short seizure outweighing a hundred.
            share = part.weight / math.sqrt(max(1, seconds[part.subject, is_seizure]))
            keys = share * importance / chances
            at = np.nonzero((keys > reservoir.bar) & ((role[wanted] == SEIZURE) == is_seizure)[:, None])
            origin = np.full(len(at[0]), index)
            offers.append(
                _Candidates(rows[at], keys[at], share * importance[at], share * weights[at], origin)
            )
        return offers

    tasks = [(index, *chunk) for index, part in enumerate(parts) for chunk in part.chunks()]
    for offers in map_threads(offer, tasks, n_threads):
        for reservoir, candidates in zip((background, seizures), offers, strict=False):
            reservoir.add(candidates)
    positive = seizures.drain(max_rows // 2)
    n_positive = len(positive[1])
    n_wanted = min(max_rows - n_positive, max(20 * n_positive, max_rows // 8))
    # Neighbouring rows are much alike, so a quarter of the background teaches nearly as much as all of it.
    n_rows = sum(len(role) * len(part.channels) for part, role in zip(parts, roles, strict=True))
    negative = background.drain(min(n_wanted, max(n_rows // 4, 4 * n_positive, _ENOUGH_BACKGROUND_ROWS)))
    rows = np.concatenate([negative[0], positive[0]])
    weights, origins = np.concatenate([negative[1], positive[1]]), np.concatenate([negative[2], positive[2]])
    return Sample(rows, np.repeat([0, 1], [len(negative[1]), len(positive[1])]), weights, origins)


def _weigh(
    rows: Rows, roles: NDArray[np.int8], first_pass: Step | None
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return each row's due weight and importance; zero for a row that can't be judged."""
    judged = ~np.isnan(rows[:, :, 0])
    # A second with many channels should count for more than one with two, but they are far from independent.
    weights = judged / np.sqrt(judged.sum(axis=1, keepdims=True).clip(1))
    weights[roles == REJECTED] *= _REJECTED_WEIGHT
    importance = weights.copy()
    if first_pass is not None:
        probabilities = np.nan_to_num(score_rows(first_pass, rows))
        is_seizure = (roles == SEIZURE)[:, None]
        # A seizure's label covers all channels, though often only a few show it.
        relevance = (probabilities + 1e-9) / (probabilities.max(axis=1, keepdims=True) + 1e-9)
        weights *= np.where(is_seizure, relevance, 1)
        importance *= np.where(is_seizure, relevance, _BASE_IMPORTANCE + probabilities)
    importance[roles == REJECTED] *= 1e6
    return weights, importance


@dataclass(frozen=True, slots=True, eq=False)
class _Candidates:
    rows: Rows
    keys: NDArray[np.float64]
    importance: NDArray[np.float64]
    weights: NDArray[np.float64]
    parts: NDArray[np.intp]


class _Reservoir:
    """Keeps the candidates with the highest keys. `bar` is the highest key that it has let go."""

    def __init__(self, capacity: int) -> None:
        self.bar = 0.0
        self._capacity, self._n_held = capacity, 0
        self._held: list[_Candidates] = []

    def add(self, candidates: _Candidates) -> None:
        if len(candidates.keys) or not self._held:
            self._held.append(candidates)
            self._n_held += len(candidates.keys)
        if self._n_held > 1.5 * self._capacity:
            self._trim(self._capacity)

    def drain(self, n_rows: int) -> tuple[Rows, NDArray[np.float64], NDArray[np.intp]]:
        """Return the rows, corrected weights and parts of at most `n_rows` candidates."""
        if not self._held:
            raise TrainingError("The labelled recordings hold no second that can be trained on.")
        self._trim(n_rows)
        kept = self._held.pop()
        return kept.rows, kept.weights * np.maximum(1, self.bar / kept.importance), kept.parts

    def _trim(self, n_rows: int) -> None:
        keys = np.concatenate([held.keys for held in self._held])
        if len(keys) > n_rows:
            self.bar = max(self.bar, float(np.partition(keys, -n_rows - 1)[-n_rows - 1]))
        kept = [
            np.concatenate([getattr(held, name)[held.keys > self.bar] for held in self._held])
            for name in ("rows", "keys", "importance", "weights", "parts")
        ]
        self._held, self._n_held = [_Candidates(*kept)], len(kept[0])
