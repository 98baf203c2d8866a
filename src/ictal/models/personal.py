"""The personal stage: templates of one subject's seizures, and of what was mistaken for them.

A template weighs the features of all the channels at once. Its match is 0 for the subject's background and 1
for the example that it was learnt from. `ictal.adaptation.fitting` learns the templates.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ictal.compiled import kernel
from ictal.features.context import Series, SlidingWindow
from ictal.models.stage import Stage, StageInput

# A recording's first half minute has no background. These earlier seconds stand in for it, and before even
# they are there, it is taken to match this well.
_OPENING_PAST_S = (-30, -8)
_UNKNOWN_DRIFT = 0.5


@dataclass(frozen=True, kw_only=True, eq=False)
class PersonalStage(Stage, kind="personal"):
    """Raises the log-odds where the EEG matches a seizure, and lowers them where it matches a rejected event.

    It holds averages of features, and no EEG.

    Attributes
    ----------
    channels : tuple of str
    low, high, center : ndarray of shape (n_channels, n_features)
        A feature is clipped to `low` and `high`, and then counts by how far it is from `center`.
    weights : ndarray of shape (n_templates, n_channels, n_features)
    neutral : ndarray of shape (n_templates,)
        The match at which a template adds nothing.
    gains : ndarray of shape (n_templates,)
        Log-odds for each unit of match above `neutral`. Negative for the template of a rejected event.
    penalty : float
        Log-odds that are taken off where the EEG is no more like any seizure than the background is.
    smoothing_s : tuple of int
        Seconds before and after a second over which its match is averaged.
    """

    channels: tuple[str, ...]
    low: Series
    high: Series
    center: Series
    weights: Series
    neutral: Series
    gains: Series
    penalty: float
    smoothing_s: tuple[int, int]

    def __post_init__(self) -> None:
        # The kernel checks no bounds, so damaged arrays must not reach it.
        arrays = (self.low, self.high, self.center, self.weights, self.neutral, self.gains)
        if not (
            all(array.dtype == np.float32 and np.isfinite(array).all() for array in arrays)
            and self.weights.ndim == 3
            and self.low.shape == self.high.shape == self.center.shape == self.weights.shape[1:]
            and self.neutral.shape == self.gains.shape == self.weights.shape[:1]
            and 0 < len(self.channels) == len(self.center)
            and all(isinstance(name, str) for name in self.channels)
            and (self.gains > 0).any()
            and (self.neutral > 0).all()
            and 0 <= self.penalty < math.inf
            and [type(seconds) for seconds in self.smoothing_s] == [int, int]
            and min(self.smoothing_s) >= 0
        ):
            raise ValueError("its personal stage is malformed")

    @property
    def context_s(self) -> tuple[int, int]:
        return max(self.smoothing_s[0], -_OPENING_PAST_S[0]), self.smoothing_s[1]

    def check(self, rate_hz: float, n_features: int) -> None:
        if self.center.shape[1] != n_features:
            raise ValueError(f"its personal stage takes {self.center.shape[1]} features, not {n_features}")

    def missing_channels(self, channels: Sequence[str]) -> tuple[str, ...]:
        places = find_channels(self.channels, channels)
        return tuple(name for name, place in zip(self.channels, places, strict=True) if place < 0)

    def log_odds(self, given: StageInput, so_far: Series) -> Series:
        places, (before_s, after_s) = find_channels(self.channels, given.channels), self.context_s
        features, own = (
            given.features(given.start_s - before_s, given.stop_s + after_s),
            slice(before_s, before_s + len(so_far)),
        )
        judged_share = (~np.isnan(features[:, places, 0])).mean(axis=1, dtype=np.float32)
        window = SlidingWindow(self._match(features, places), judged_share > 0, own.start, own.stop)
        # EEG that overshoots the example is no more like it.
        matches = np.minimum(window.mean(-self.smoothing_s[0], after_s), 1)
        # As far as the past matches a seizure too, the match comes from sleep, a drug or a new electrode.
        drift = self._match_background(given, places)
        if np.isnan(drift).any():
            opening = np.nan_to_num(window.mean(*_OPENING_PAST_S), nan=_UNKNOWN_DRIFT)
            drift = np.where(np.isnan(drift), opening, drift)
        neutral, is_seizure = self.neutral[:, None], self.gains > 0
        matches[is_seizure] -= np.maximum(drift[is_seizure], 0)
        added = self.gains[:, None] * np.maximum(matches - neutral, 0)
        shortfall = np.clip(1 - matches / neutral, 0, 1)[is_seizure].min(axis=0)
        # The channels that can't be judged might have shown the seizure.
        penalty = np.float32(self.penalty) * shortfall * judged_share[own]
        return np.asarray(added.max(axis=0) + added.min(axis=0, initial=0) - penalty)

    def _match(self, features: Series, places: NDArray[np.intp]) -> Series:
        """Return each template's match with each second: (n_templates, n_seconds)."""
        matches = np.empty((len(self.weights), len(features)), dtype=np.float32)
        _weigh(
            np.ascontiguousarray(features), places, self.low, self.high, self.center, self.weights, matches
        )
        return matches

    def _match_background(self, given: StageInput, places: NDArray[np.intp]) -> Series:
        """Return each template's match with these seconds' background; NaN where there is none yet."""
        medians, counts = given.background(given.start_s, given.stop_s).quantile_by_block(0.5)
        usual = medians.T
        has_past = ~np.isnan(usual[:, places, 0]).all(axis=1)
        return np.repeat(np.where(has_past, self._match(usual, places), np.nan), counts, axis=1)


def find_channels(wanted: Sequence[str], channels: Sequence[str]) -> NDArray[np.intp]:
    """Return the index in `channels` of each wanted name, in any case; -1 if it is not there."""
    places = {name.casefold(): index for index, name in enumerate(channels)}
    return np.array([places.get(name.casefold(), -1) for name in wanted], dtype=np.intp)


@kernel()
def _weigh(
    features: Series,
    places: NDArray[np.intp],
    low: Series,
    high: Series,
    center: Series,
    weights: Series,
    matches: Series,
) -> None:
    """Add in a fixed order, unlike a matrix product, so that a second's bits don't depend on the batch."""
    n_channels, n_features = center.shape
    n_lanes = 64
    n_values = n_channels * n_features
    flat_weights = weights.reshape(len(weights), n_values)
    deviations = np.empty((n_values, n_lanes), dtype=np.float32)
    totals = np.empty(n_lanes, dtype=np.float32)
    for first in range(0, len(features), n_lanes):
        n_seconds = min(n_lanes, len(features) - first)
        for lane in range(n_seconds):
            for channel in range(n_channels):
                own = features[first + lane, places[channel]]
                for feature in range(n_features):
                    deviations[channel * n_features + feature, lane] = own[feature]
        for channel in range(n_channels):
            for feature in range(n_features):
                at = channel * n_features + feature
                least, most, usual = low[channel, feature], high[channel, feature], center[channel, feature]
                for lane in range(n_seconds):
                    value = deviations[at, lane]
                    clipped = min(max(value, least), most) - usual
                    deviations[at, lane] = np.float32(0) if np.isnan(value) else clipped
        for template in range(len(weights)):
            for lane in range(n_seconds):
                totals[lane] = 0
            for at in range(n_values):
                weight = flat_weights[template, at]
                for lane in range(n_seconds):
                    totals[lane] += weight * deviations[at, lane]
            for lane in range(n_seconds):
                matches[template, first + lane] = totals[lane]
