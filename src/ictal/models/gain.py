"""A stage that tells a change of gain from a seizure.

Both make the EEG larger than its background. But a change of gain raises every band of every channel alike,
and a seizure favours some bands and some places. The other stages see one channel at a time, where the two
are hard to tell apart.
"""

import math
from dataclasses import dataclass

import numpy as np

from ictal.features.context import Series, SlidingWindow
from ictal.features.pooling import mean_of_judged
from ictal.features.rhythm import BANDS, NAMES, RATE_HZ
from ictal.models.stage import Stage, StageInput

# Long enough for ordinary EEG's own bursts to average out.
_BEFORE_S, _AFTER_S = 16, 7
# Rises are in natural logarithms of power. The veto is complete from 1.3: nearly twice the amplitude.
_LEAST_RISE = 0.3
# After a change of gain the bands lie about 0.15 from their common rise, and in a seizure about 0.55, both
# plus a tenth of that rise. The veto fades out between these two bounds.
_EVEN, _UNEVEN, _UNEVENNESS_PER_RISE = 0.25, 0.45, 0.1
# A seizure may well look the same in two channels, so the veto starts above that many.
_TOO_FEW_CHANNELS, _ENOUGH_CHANNELS = 2, 6


@dataclass(frozen=True, kw_only=True, eq=False)
class GainVeto(Stage, kind="gain_veto"):
    """Subtracts up to `penalty` where all has risen evenly, but takes no second's log-odds below `floor`."""

    penalty: float
    floor: float

    context_s = (_BEFORE_S, _AFTER_S)

    def __post_init__(self) -> None:
        if not (0 <= self.penalty < math.inf and math.isfinite(self.floor)):
            raise ValueError("the gain veto is malformed")

    def check(self, rate_hz: float, n_features: int) -> None:
        if (rate_hz, n_features) != (RATE_HZ, len(NAMES)):
            raise ValueError("its gain veto needs the default recipe")

    def log_odds(self, given: StageInput, so_far: Series) -> Series:
        penalties = np.zeros(len(so_far), dtype=np.float32)
        if len(wanted := np.flatnonzero(so_far > self.floor)):
            start, stop = int(wanted[0]), int(wanted[-1]) + 1
            penalties[start:stop] = self.penalty * _evenness(
                given, given.start_s + start, given.start_s + stop
            )
        return np.asarray(-np.minimum(penalties, np.maximum(so_far - np.float32(self.floor), 0)))


def _evenness(given: StageInput, start_s: int, stop_s: int) -> Series:
    """Return how surely each second's rise is a change of gain, from 0 to 1; NaN with no background."""
    bands = slice(len(BANDS))
    series = given.features(start_s - _BEFORE_S, stop_s + _AFTER_S)[..., bands].T
    near = SlidingWindow(series, ~np.isnan(series[0]), _BEFORE_S, _BEFORE_S + stop_s - start_s)
    # This is the trees' quantile, so that the veto lasts for as long as they see a rise.
    rise = near.mean(-_BEFORE_S, _AFTER_S) - given.background(start_s, stop_s).quantile(0.3, bands)
    by_second = rise.reshape(-1, stop_s - start_s).T
    common = mean_of_judged(by_second)
    unevenness = mean_of_judged(np.abs(by_second - common[:, None])) - _UNEVENNESS_PER_RISE * common
    n_channels = np.count_nonzero(~np.isnan(rise[0]), axis=0)
    # A focal seizure lifts the mean of the channels, but not their median.
    ranked = np.sort(sum(rise) / len(rise), axis=0)
    median = ranked[(n_channels - 1) // 2, np.arange(len(common))]
    return np.asarray(
        np.clip((_UNEVEN - unevenness) / (_UNEVEN - _EVEN), 0, 1)
        * np.clip(median - _LEAST_RISE, 0, 1)
        * np.interp(n_channels, (_TOO_FEW_CHANNELS, _ENOUGH_CHANNELS), (0, 1)),
        dtype=np.float32,
    )
