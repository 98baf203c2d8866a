"""Samples to one feature vector per second and channel.

A second's features depend only on the samples around it. That is what makes a file, its pieces on several
threads, and a live stream give the same bits.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ictal.allocator import keep_freed_memory
from ictal.errors import ChannelError, RecordingError
from ictal.features.context import NOT_EEG
from ictal.features.faults import HISTORY_S, find_machine_signal, is_mains
from ictal.features.resampling import design_resampler
from ictal.features.windows import Fault, Faults, blank_dead_seconds, cut_windows, second_edges
from ictal.recipes.recipe import Recipe, count_features
from ictal.recordings.montage import MIN_RATE_HZ, Derivation
from ictal.recordings.recording import Recording

_SAMPLES_PER_CHUNK = 1_400_000
_MAX_CHUNK_S = 3600

Features = NDArray[np.float32]


class Source(Protocol):
    """Samples on a recording's clock, NaN where there are none."""

    def read_samples(self, indices: Sequence[int], start: int, stop: int) -> NDArray[np.float32]: ...


def group_by_rate(montage: Sequence[Derivation], source_rates_hz: Sequence[float]) -> dict[float, list[int]]:
    """Return the indices of the channels that a montage reads, by rate. Raise if one is too slow for EEG."""
    groups: dict[float, list[int]] = {}
    for derivation in montage:
        for index in (index for index in (derivation.plus, derivation.minus) if index is not None):
            if (source_hz := source_rates_hz[index]) < MIN_RATE_HZ:
                raise ChannelError(
                    f"{derivation.name} is sampled at {source_hz:g} Hz, and EEG needs {MIN_RATE_HZ} Hz or "
                    "more. Choose other channels with --channels."
                )
            if index not in groups.setdefault(source_hz, []):
                groups[source_hz].append(index)
    return groups


def require_unchanged(recording: Recording, fingerprint: str) -> None:
    """Raise if the samples are no longer those that gave `fingerprint`. A file may grow meanwhile."""
    if recording.fingerprint() != fingerprint:
        raise RecordingError(f"{recording.name} changed while it was being read. Try it again.")


def _leave_out(features: Features, faults: Faults) -> Features:
    if faults.any():
        features[faults > 0] = np.nan
        features[faults >= Fault.AMPLIFIER_NOISE] = NOT_EEG
    return features


class _Signal(NamedTuple):
    """A montage's samples with margins, where its own seconds start, and why each can't be judged."""

    samples_uv: NDArray[np.float32]
    first_sample: int
    edges: NDArray[np.int64]
    faults: Faults


class FeatureExtractor:
    """Makes a recipe's features at `rate_hz`, for a montage of channels sampled at `source_rates_hz`.

    Attributes
    ----------
    groups : dict
        The indices of the source channels that are read, by rate.
    subjects : list of slice
        The channels of each head: all together, or with `separate_channels` each alone.
    lookback_s, reach_s : int
        Whole seconds of samples that are read before a second, and after it.
    chunk_s : int
        How many seconds to extract at once, for speed in bounded memory.
    """

    def __init__(
        self,
        recipe: Recipe,
        rate_hz: float,
        montage: Sequence[Derivation],
        source_rates_hz: Sequence[float],
        *,
        separate_channels: bool = False,
    ) -> None:
        keep_freed_memory()
        self._recipe, self._rate_hz = recipe, rate_hz
        self.channels = tuple(derivation.name for derivation in montage)
        self.groups = group_by_rate(montage, source_rates_hz)
        alone = [slice(index, index + 1) for index in range(len(montage))]
        self.subjects = alone if separate_channels else [slice(None)]
        order: list[int | None] = [index for indices in self.groups.values() for index in indices]
        order.append(None)
        self._plus = np.array([order.index(derivation.plus) for derivation in montage])
        self._minus = np.array([order.index(derivation.minus) for derivation in montage])
        self._resamplers = [
            design_resampler(source_hz, rate_hz, recipe.lowpass_hz) for source_hz in self.groups
        ]
        self._n_samples, self._n_margin = recipe.window_samples(rate_hz)
        filter_reach_s = max(resampler.reach_s for resampler in self._resamplers)
        self.reach_s = math.ceil((self._n_samples / 2 + 2) / rate_hz - 0.5 + filter_reach_s)
        self.lookback_s = HISTORY_S if recipe.uses_rhythm_features else self.reach_s
        self.n_features = count_features(recipe, rate_hz)
        read_per_s = sum(source_hz * len(indices) for source_hz, indices in self.groups.items())
        samples_per_s = max(read_per_s, len(montage) * self._n_samples)
        self.chunk_s = min(max(int(_SAMPLES_PER_CHUNK / samples_per_s), 16 * self.reach_s), _MAX_CHUNK_S)
        # Long windows overlap many times over, so those of a chunk may be far larger than its signal.
        self._batch_s = max(1, 2 * _SAMPLES_PER_CHUNK // (len(montage) * self._n_samples))

    def blank(self, n_seconds: int) -> Features:
        """Return the features of seconds that hold no signal."""
        return np.full((n_seconds, len(self.channels), self.n_features), np.nan, dtype=np.float32)

    def extract_features(self, source: Source, first_s: int, stop_s: int) -> Features:
        """Return (n_seconds, n_channels, n_features); NaN where a channel holds no EEG."""
        return self.extract(source, first_s, stop_s)[0]

    def extract(self, source: Source, first_s: int, stop_s: int) -> tuple[Features, Faults]:
        """Return the features, and the `Fault` behind each NaN among them: (n_seconds, n_channels)."""
        signal = self._read(source, first_s, stop_s)
        faults = signal.faults.T
        if faults.all():
            return _leave_out(self.blank(stop_s - first_s), faults), faults
        middles = (np.arange(first_s, stop_s) + 0.5) * self._rate_hz
        starts = np.floor(middles - self._n_samples / 2 + 0.5).astype(np.int64) - signal.first_sample
        batches = [
            self._extract_windows(
                signal.samples_uv,
                signal.edges[at:],
                starts[at : at + self._batch_s],
                faults[at : at + self._batch_s],
            )
            for at in range(0, len(starts), self._batch_s)
        ]
        return batches[0] if len(batches) == 1 else np.concatenate(batches), faults

    def read_montage(self, source: Source, first_s: int, stop_s: int) -> NDArray[np.float32]:
        """Return the samples behind the features: (n_channels, n_samples), NaN where they hold no EEG."""
        samples_uv, _, edges, faults = self._read(source, first_s, stop_s)
        own_uv = samples_uv[:, edges[0] : edges[-1]]
        if faults.any():
            own_uv[np.repeat(faults > 0, np.diff(edges), axis=1)] = np.nan
        return own_uv

    def _extract_windows(
        self,
        signal_uv: NDArray[np.float32],
        edges: NDArray[np.int64],
        starts: NDArray[np.int64],
        faults: Faults,
    ) -> Features:
        windows_uv = np.empty((len(starts), len(signal_uv), self._n_samples), dtype=np.float32)
        judged = np.empty(windows_uv.shape[:2], dtype=np.bool_)
        cut_windows(signal_uv, edges, starts, windows_uv, judged)
        stored = self._recipe.extract_features(windows_uv, self._rate_hz, self._n_margin)
        features = np.require(stored, np.float32, ["C", "W"])
        # The pair of two bridged electrodes is flat, though neither of them is.
        faults[~judged & (faults == 0)] = Fault.FLAT
        return _leave_out(features, faults)

    def _read(self, source: Source, first_s: int, stop_s: int) -> _Signal:
        span_s, own = (
            (first_s - self.lookback_s, stop_s + self.reach_s),
            slice(self.lookback_s, -self.reach_s),
        )
        edges = second_edges(*span_s, self._rate_hz)
        recorded = []
        resampled: list[NDArray[np.float32]] = []
        # The last row stands for the reference of a channel that is no pair.
        dead = np.zeros((sum(map(len, self.groups.values())) + 1, len(edges) - 1), dtype=np.uint8)
        for resampler, indices in zip(self._resamplers, self.groups.values(), strict=True):
            source_edges = second_edges(*span_s, resampler.from_hz)
            samples_uv = source.read_samples(indices, int(source_edges[0]), int(source_edges[-1]))
            blank_dead_seconds(samples_uv, source_edges - source_edges[0], dead[len(resampled) :])
            resampled += list(resampler.apply(samples_uv, source_edges[0], edges[0], edges[-1]))
            recorded += [(row, source_edges, resampler.from_hz) for row in samples_uv]
        rows = [*resampled, np.float32(0)]
        signal_uv = np.empty((len(self.channels), edges[-1] - edges[0]), dtype=np.float32)
        for derived, plus, minus in zip(signal_uv, self._plus, self._minus, strict=True):
            np.subtract(rows[plus], rows[minus], out=derived)
        faults = np.maximum(dead[self._plus, own], dead[self._minus, own])
        for subject in self.subjects if self._recipe.uses_rhythm_features else ():
            found = find_machine_signal(signal_uv[subject]) * (faults[subject] == 0)
            if found.any():
                # The low-pass has taken mains out, so it is looked for in a channel as it was recorded.
                mains = is_mains(*recorded[self._plus[subject][found.any(axis=1).argmax()]])[own]
                faults[subject] += np.where(mains & (found > 0), np.uint8(Fault.MAINS), found)
        return _Signal(signal_uv, int(edges[0]), edges[own.start : len(edges) + own.stop] - edges[0], faults)
