"""Batches for the network: a few channels around one labelled second, never twice alike.

With so few patients, a network would sooner learn who they are than what a seizure is. So each example gets
another pace, polarity and spectral tilt, and someone else's EEG on top.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.ndimage import convolve1d

from ictal.features.context import BACKGROUND_HISTORY_S
from ictal.features.resampling import resample
from ictal.features.rhythm import BANDS, LEVELS
from ictal.models.network import CONTEXT_S, WINDOW_S, Inputs, make_inputs, measure_rise
from ictal.training.feature_store import StoredFeatures
from ictal.training.sampling import SEIZURE, UNUSED, label_seconds
from scripts.training_material import RATE_HZ, SEIZURE_SOURCES, lead_in_s, source_of

N_CHANNELS = 4
_N_SAMPLES = (sum(CONTEXT_S) + 1) * RATE_HZ
_PACES = np.exp(np.linspace(-0.22, 0.22, 15))
_POWER = LEVELS.index("power")
_PATIENTS_BACKGROUND_WEIGHT = 2.5
_HIDDEN_SHARE = 0.2
_CUT_SHORT_SHARE = 0.16


@dataclass(frozen=True, eq=False)
class LabelledSeconds:
    """A clip's usable seconds. The last three arrays are (n_seconds, n_channels, ...)."""

    part: StoredFeatures
    seconds: np.ndarray
    is_seizure: np.ndarray
    rise: np.ndarray
    background_uv: np.ndarray
    judged: np.ndarray


@cache
def labelled_seconds(part: StoredFeatures) -> LabelledSeconds:
    roles = label_seconds(part)
    seconds = np.flatnonzero(roles != UNUSED)
    given = part.stage_input(0, part.n_seconds, BACKGROUND_HISTORY_S, WINDOW_S[1])
    rise = measure_rise(given, 0, part.n_seconds).T[seconds]
    power = given.features(0, part.n_seconds)[seconds, :, _POWER]
    background_uv = np.exp((power - np.nan_to_num(rise[..., _POWER])) / 2)
    return LabelledSeconds(
        part, seconds, roles[seconds] == SEIZURE, rise.astype(np.float16), background_uv, ~np.isnan(power)
    )


class Batches:
    """Draws seconds as the trees' sampling does: a person counts by the square root of their seconds."""

    def __init__(self, material: Sequence[StoredFeatures], rng: np.random.Generator) -> None:
        self._clips, self._rng = [labelled_seconds(part) for part in material], rng
        self._chances = []
        for is_seizure in (False, True):
            counts = [int((clip.is_seizure == is_seizure).sum()) for clip in self._clips]
            totals: Counter[str] = Counter()
            for part, count in zip(material, counts, strict=True):
                totals[part.subject] += count
            weights = np.array([part.weight / math.sqrt(max(1, totals[part.subject])) for part in material])
            if not is_seizure:
                weights[[source_of(part) in SEIZURE_SOURCES for part in material]] *= (
                    _PATIENTS_BACKGROUND_WEIGHT
                )
            self._chances.append(weights * counts / (weights @ counts))

    def draw(self, n_each: int) -> Inputs:
        """Return `n_each` seizure-free seconds and then as many of seizures, each with `N_CHANNELS`."""
        rng = self._rng
        examples = [
            self._cut(self._clips[index], is_seizure)
            for is_seizure in (False, True)
            for index in rng.choice(len(self._clips), n_each, p=self._chances[is_seizure])
        ]
        signal_uv, rise, background_uv = map(np.concatenate, zip(*examples, strict=True))
        n_rows = len(signal_uv)

        others_uv = signal_uv[rng.integers(n_rows // 2, size=n_rows)]
        others = np.nan_to_num(
            (others_uv - others_uv.mean(axis=1)[:, None]) / (others_uv.std(axis=1)[:, None] + 1e-3)
        )
        shares = (
            rng.uniform(-0.4, 0.8, (2 * n_each, 1)).clip(0).repeat(N_CHANNELS, axis=0)
            * others.any(axis=1)[:, None]
        )
        signal_uv += shares * background_uv[:, None] * others
        rise = np.log((np.exp(rise, dtype=np.float32) + shares**2) / (1 + shares**2))

        # A filter changes a second and its background alike, so the rise stays as it is.
        for width in (5, 15):
            window = np.hanning(width + 2)[1:-1]
            fast_uv = signal_uv - convolve1d(signal_uv, window / window.sum())
            signal_uv += np.expm1(rng.uniform(-0.6, 0.6, (n_rows, 1))) * fast_uv
        signal_uv *= rng.choice([-1, 1], (n_rows, 1))
        rise[(rng.random(2 * n_each) < _HIDDEN_SHARE).repeat(N_CHANNELS)] = np.nan
        return make_inputs(signal_uv, rise.T[:, :, None])

    def _cut(self, clip: LabelledSeconds, is_seizure: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rng, part = self._rng, clip.part
        at = rng.choice(np.flatnonzero(clip.is_seizure == is_seizure))
        # Channels that have risen are preferred: they hold a focal seizure, and the harder background.
        appeal = np.nan_to_num(clip.rise[at, :, : len(BANDS)].max(axis=1)) + rng.gumbel(
            size=len(part.channels)
        )
        ranked = np.argsort(-appeal)
        channels = np.resize(ranked[clip.judged[at, ranked]], N_CHANNELS)
        pace = rng.choice(_PACES)
        start = int((clip.seconds[at] + rng.random() - (CONTEXT_S[0] + 0.5) * pace) * RATE_HZ)
        cut_uv = part.source.recording.read_samples(
            channels.tolist(), start, start + int(_N_SAMPLES * pace) + 2
        )
        # Most seizures start at the splice with their lead-in, which must not give them away. Nor must the
        # lack of signal before them, so other examples are cut short too.
        cut_uv[:, : max(0, math.ceil(lead_in_s(part) * RATE_HZ) - start)] = np.nan
        signal_uv = resample(cut_uv, RATE_HZ * pace, RATE_HZ, part.recipe.lowpass_hz)[:, :_N_SAMPLES]
        if (draw := rng.random()) < 0.75 * _CUT_SHORT_SHARE:
            signal_uv[:, : rng.integers(2, CONTEXT_S[0] + 1) * RATE_HZ] = np.nan
        elif draw < _CUT_SHORT_SHARE:
            signal_uv[:, -rng.integers(3, CONTEXT_S[1] + 1) * RATE_HZ :] = np.nan
        return signal_uv, clip.rise[at, channels], clip.background_uv[at, channels]
