"""Learning the personal stage from one subject's examples and background, in closed form.

Each template is a linear discriminant between one example and the background (exemplar LDA; Hariharan, Malik
and Ramanan 2012). The background's covariance says which changes mean nothing, so one seizure is enough.
Nothing here comes from other people.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ictal.errors import TrainingError
from ictal.features.context import Series
from ictal.features.rhythm import BANDS, LEVELS, NAMES
from ictal.models.personal import PersonalStage

# A feature is clipped this far from its median, so that no single one decides.
_MOST_SPREADS = 5
_ROW_S, _MOST_ROWS = 3, 1200
_PHASE_S, _MOST_PHASES = 10, 3
_MOST_SEIZURE_TEMPLATES, _MOST_REJECTED_TEMPLATES = 10, 6
_SMOOTHING_S = (3, 5)

# This share of the unchecked background is set aside, and what of it then matches this well stays out.
_SUSPECT_SHARE, _SUSPECT_MATCH = 0.4, 0.35
# The background's own covariance counts for half once there are this many seconds of it.
_PRIOR_S, _LEAST_PRIOR = 300, 0.2
# The assumed variance of a nuisance that all the channels share, and of each channel's own.
_SHARED_NUISANCE, _OWN_NUISANCE = 0.3, 0.2

# A match is neutral at this, or so many spreads above the background's. Past the most, it is of no use.
_NEUTRAL, _NEUTRAL_SPREADS, _MOST_NEUTRAL = 0.25, 4, 0.8
# A new seizure matches less well than the example itself. This share of the way from neutral to 1 must carry
# it over the threshold by the margin. The last four are in calibrated log-odds.
_EXPECTED_SHARE = 0.25
_MARGIN, _PENALTY, _LEAST_GAIN, _MOST_GAIN = 1.0, 2.0, 10.0, 30.0


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Example:
    """The judged seconds of a seizure, or of a rejected event.

    Attributes
    ----------
    features : ndarray of shape (n_seconds, n_channels, n_features)
    margins : ndarray of shape (n_seconds,)
        The general stages' calibrated log-odds, less those of the threshold.
    """

    features: Series
    margins: Series


class Stretches(NamedTuple):
    """Stretches without a mark, each of shape (n_seconds, n_channels, n_features).

    The `unchecked` ones may hold seizures that nobody has found yet.
    """

    trusted: list[Series]
    unchecked: list[Series]


class _Template(NamedTuple):
    """A mean of standardised features, and how much log-odds it needs to add or take off."""

    mean: Series
    needed: float


def fit_personal_stage(
    seizures: Sequence[Example],
    rejected: Sequence[Example],
    background: Stretches,
    *,
    channels: Sequence[str],
    slope: float,
    uses_rhythm_features: bool,
    has_undecided: bool = False,
) -> PersonalStage:
    """Learn the templates.

    Parameters
    ----------
    seizures, rejected : sequence of Example
    background : Stretches
    slope : float
        That of the model's calibration.
    uses_rhythm_features : bool
        Whether the features are those of `ictal.features.rhythm`.
    has_undecided : bool
        Whether the subject has candidates that nobody has decided. They may be seizures of another kind, so
        EEG then loses nothing for being unlike the examples.

    Raises
    ------
    TrainingError
        If no seizure stands out from the background.
    """
    scaler = _Scaler(list(chain(*background)))
    nuisance = _nuisance_rows(len(channels)) / scaler.spreads if uses_rhythm_features else scaler.spreads[:0]
    nuisance = nuisance.reshape(-1, scaler.median.size)
    ictal, refused = ([scaler.apply(one.features) for one in own] for own in (seizures, rejected))
    phases = [phase for pair in zip(ictal, seizures, strict=True) for phase in _phases(*pair)]
    wanted = _merge_alike(phases, _MOST_SEIZURE_TEMPLATES)

    scaled = Stretches(*([scaler.apply(one) for one in own] for own in background))
    noise = _Noise(_without_suspects(scaled, wanted, nuisance), nuisance)

    def learn(templates: Sequence[_Template], rivals: Sequence[Series]) -> tuple[Series, Series, Series]:
        """Return the weights, neutral matches and gains of the templates that stand out."""
        weights = noise.discriminants(templates, rivals)
        neutral = noise.neutral_matches(weights)
        needed = np.array([template.needed for template in templates], dtype=np.float32)
        kept = neutral < _MOST_NEUTRAL
        gains = (needed[kept] + _MARGIN) / (_EXPECTED_SHARE * (1 - neutral[kept]))
        return weights[kept], neutral[kept], np.clip(gains, _LEAST_GAIN, _MOST_GAIN)

    weights, neutral, gains = learn(wanted, refused)
    if not len(weights):
        raise TrainingError(
            "what is marked can't be told from the rest of the EEG. Check its times and channels, or mark "
            "another seizure."
        )
    if rejected:
        pairs = zip(refused, rejected, strict=True)
        unwanted = [_Template(own.mean(axis=0), float(one.margins.max())) for own, one in pairs]
        more_weights, more_neutral, losses = learn(_merge_alike(unwanted, _MOST_REJECTED_TEMPLATES), ictal)
        weights, neutral = np.concatenate([weights, more_weights]), np.concatenate([neutral, more_neutral])
        gains = np.concatenate([gains, -losses])
    shape = scaler.median.shape
    return PersonalStage(
        channels=tuple(channels),
        low=scaler.median - _MOST_SPREADS * scaler.spreads,
        high=scaler.median + _MOST_SPREADS * scaler.spreads,
        center=scaler.median + noise.mean.reshape(shape) * scaler.spreads,
        weights=np.ascontiguousarray(weights.reshape(-1, *shape) / scaler.spreads),
        neutral=neutral,
        gains=gains / np.float32(slope),
        penalty=0.0 if has_undecided else _PENALTY / slope,
        smoothing_s=_SMOOTHING_S,
    )


def direction(stage: PersonalStage, features: Series) -> Series:
    """Return a unit vector for how some seconds' features differ from the subject's background."""
    deviations = (np.clip(features, stage.low, stage.high) - stage.center) / (stage.high - stage.low)
    return _unit(np.where(np.isnan(deviations), 0, deviations).mean(axis=0, dtype=np.float32).ravel())


class _Scaler:
    """Expresses features as clipped distances from the background's median."""

    def __init__(self, stretches: Sequence[Series]) -> None:
        features = np.concatenate(stretches)
        features = features[:: -(-len(features) // (_MOST_ROWS // 2))]
        # NaN sorts last. This is many times quicker than `nanmedian`.
        middle = np.maximum((~np.isnan(features)).sum(axis=0, keepdims=True) - 1, 0) // 2
        median = np.take_along_axis(np.sort(features, axis=0), middle, axis=0)[0]
        self._is_known = ~np.isnan(median)
        self.median: Series = np.nan_to_num(median)
        # One spread for all the channels, since a minute of background is too little to give each its own.
        spreads = 1.25 * np.nanmean(np.abs(features - median), axis=(0, 1))
        self.spreads: Series = np.maximum(spreads, 1e-4 * np.abs(self.median).max(axis=0) + 1e-12)

    def apply(self, features: Series) -> Series:
        """Return (n_seconds, n_channels * n_features), with 0 for what can't be judged."""
        scaled = np.clip((features - self.median) / self.spreads, -_MOST_SPREADS, _MOST_SPREADS)
        return np.where(np.isnan(scaled) | ~self._is_known, 0, scaled).reshape(len(features), -1)


def _nuisance_rows(n_channels: int) -> Series:
    """Return changes that waking and moving bring, and which a few minutes of background may not show.

    They are a change of level, a tilt of the spectrum, and muscle: in all channels at once, and in each.
    """
    tilt = np.linspace(-1, 1, len(BANDS))
    changes = np.zeros((3, len(NAMES)))
    changes[0, : len(LEVELS)] = 1
    changes[1, : len(LEVELS)] = [*tilt, -0.5, 0.5, -0.5]
    changes[2, : len(LEVELS)] = [*np.maximum(tilt, 0), 0, 0.7, 0]
    places = np.sqrt([[_SHARED_NUISANCE] * n_channels, *(_OWN_NUISANCE * np.eye(n_channels))])
    return np.asarray(places[:, None, :, None] * changes[:, None], dtype=np.float32)


def _phases(scaled: Series, seizure: Example) -> list[_Template]:
    """Return a template for the whole seizure and, since seizures evolve, for each phase of a long one."""
    n_phases = min(_MOST_PHASES, round(len(scaled) / _PHASE_S))
    parts = [scaled, *(np.array_split(scaled, n_phases) if n_phases > 1 else ())]
    return [_Template(part.mean(axis=0), -float(np.median(seizure.margins))) for part in parts]


def _merge_alike(templates: Sequence[_Template], most: int) -> list[_Template]:
    """Average the two closest templates until `most` are left, so that a rare type keeps its own."""
    sums = np.array([template.mean for template in templates])
    needs, counts = np.array([template.needed for template in templates]), np.ones(len(sums), np.float32)
    directions = _unit(sums)
    cosines = directions @ directions.T
    np.fill_diagonal(cosines, -np.inf)
    for _ in range(len(sums) - most):
        kept, gone = divmod(int(cosines.argmax()), len(sums))
        for totals in (sums, needs, counts):
            totals[kept] += totals[gone]
        counts[gone], directions[kept] = 0, _unit(sums[kept])
        cosines[kept] = cosines[:, kept] = np.where(counts > 0, directions @ directions[kept], -np.inf)
        cosines[gone] = cosines[:, gone] = cosines[kept, kept] = -np.inf
    return [_Template(sums[at] / counts[at], needs[at] / counts[at]) for at in np.flatnonzero(counts)]


class _Noise:
    """The mean and covariance of stretches of background. The less there is of it, the more is assumed."""

    def __init__(self, stretches: Sequence[Series], nuisance: Series) -> None:
        self._stretches, rows = stretches, _rows(stretches, _MOST_ROWS)
        self.mean: Series = rows.mean(axis=0)
        self._prior = max(_LEAST_PRIOR, _PRIOR_S / (_PRIOR_S + sum(map(len, stretches))))
        self._row_weight = math.sqrt((1 - self._prior) / len(rows))
        self._rows = np.concatenate(
            [self._row_weight * (rows - self.mean), math.sqrt(self._prior) * nuisance]
        )

    def discriminants(self, templates: Sequence[_Template], rivals: Sequence[Series] = ()) -> Series:
        """Return weights that match each template by 1, and the background and the rivals hardly at all."""
        means, rows = np.array([template.mean for template in templates]) - self.mean, self._rows
        if rivals:
            rows = np.concatenate([rows, self._row_weight * (_rows(rivals, _MOST_ROWS // 3) - self.mean)])
        ridge = self._prior * np.eye(min(rows.shape))
        if len(rows) >= len(self.mean):
            weights = np.linalg.solve(rows.T @ rows + ridge, means.T).T
        else:
            # The same by Woodbury's identity, for a montage too large for its covariance matrix.
            weights = means - np.linalg.solve(rows @ rows.T + ridge, rows @ means.T).T @ rows
        return np.asarray(
            weights / np.maximum((weights * means).sum(axis=1, keepdims=True), 1e-9), np.float32
        )

    def matches(self, stretch: Series, weights: Series) -> Series:
        """Return a stretch's matches as the stage smooths them: (n_seconds, n_templates)."""
        return _smooth((stretch - self.mean) @ weights.T, sum(_SMOOTHING_S) + 1)

    def neutral_matches(self, weights: Series) -> Series:
        """Return for each template a match that the background seldom reaches."""
        matches = np.concatenate([self.matches(stretch, weights) for stretch in self._stretches])
        middle, upper = np.quantile(matches, [0.5, 0.84], axis=0)
        return np.asarray(np.maximum(_NEUTRAL, middle + _NEUTRAL_SPREADS * (upper - middle)), np.float32)


def _without_suspects(
    background: Stretches, templates: Sequence[_Template], nuisance: Series
) -> list[Series]:
    """Leave out the stretches that may hold the very seizures that are looked for.

    Templates would learn to miss those. So the likeliest are set aside, and are let back in unless templates
    that were learnt without them match them.
    """
    trusted, unchecked = background
    if not unchecked:
        return trusted

    def peaks(stretches: Sequence[Series], known: Sequence[Series]) -> Series:
        noise = _Noise(known, nuisance)
        weights = noise.discriminants(templates)
        return np.array([noise.matches(stretch, weights).max() for stretch in stretches])

    ranked = [unchecked[index] for index in np.argsort(peaks(unchecked, trusted or unchecked), kind="stable")]
    n_unlike = math.ceil((1 - _SUSPECT_SHARE) * len(ranked))
    kept, aside = trusted + ranked[:n_unlike], ranked[n_unlike:]
    return kept + list(compress(aside, peaks(aside, kept) < _SUSPECT_MATCH))


def _rows(stretches: Sequence[Series], most: int) -> Series:
    """Return means of `_ROW_S` seconds from all over the stretches."""
    step = -(-sum(map(len, stretches)) // most)
    return np.concatenate([_smooth(stretch, _ROW_S)[::step] for stretch in stretches])


def _smooth(values: Series, n_seconds: int) -> Series:
    """Return the mean of every `n_seconds` in a row, or of all if there are fewer."""
    n_seconds = min(n_seconds, len(values))
    n_means = len(values) - n_seconds + 1
    return np.asarray(sum(values[at : at + n_means] for at in range(n_seconds)) / n_seconds)


def _unit(vectors: NDArray[np.float32]) -> Series:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9))
