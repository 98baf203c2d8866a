"""Samples to one feature vector per second and channel.

A second's features depend only on the samples around it. That is what makes a file, its pieces on several
threads, and a live stream give the same bits.
"""

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ictal.allocator import keep_freed_memory
from ictal.errors import ChannelError, RecordingError
from ictal.features.resampling import design_resampler
from ictal.features.windows import blank_dead_seconds, cut_windows, second_edges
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


class FeatureExtractor:
    """Makes a recipe's features at `rate_hz`, for a montage of channels sampled at `source_rates_hz`.

    Attributes
    ----------
    groups : dict
        The indices of the source channels that are read, by rate.
    reach_s : int
        Whole seconds of samples that are read on each side of a second.
    chunk_s : int
        How many seconds to extract at once, for speed in bounded memory.
    """

    def __init__(
        self, recipe: Recipe, rate_hz: float, montage: Sequence[Derivation], source_rates_hz: Sequence[float]
    ) -> None:
        keep_freed_memory()
        self._recipe, self._rate_hz = recipe, rate_hz
        self.channels = tuple(derivation.name for derivation in montage)
        self.groups = group_by_rate(montage, source_rates_hz)
        order: list[int | None] = [index for indices in self.groups.values() for index in indices]
        order.append(None)
        self._plus = [order.index(derivation.plus) for derivation in montage]
        self._minus = [order.index(derivation.minus) for derivation in montage]
        self._resamplers = [
            design_resampler(source_hz, rate_hz, recipe.lowpass_hz) for source_hz in self.groups
        ]
        self._n_samples, self._n_margin = recipe.window_samples(rate_hz)
        filter_reach_s = max(resampler.reach_s for resampler in self._resamplers)
        self.reach_s = math.ceil((self._n_samples / 2 + 2) / rate_hz - 0.5 + filter_reach_s)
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
        """Return (n_seconds, n_channels, n_features); NaN where a channel is missing, flat or saturated."""
        edges = second_edges(first_s - self.reach_s, stop_s + self.reach_s, self._rate_hz)
        signal_uv = self._derive(source, first_s - self.reach_s, stop_s + self.reach_s, edges)
        if signal_uv is None:
            return self.blank(stop_s - first_s)
        middles = (np.arange(first_s, stop_s) + 0.5) * self._rate_hz
        starts = np.floor(middles - self._n_samples / 2 + 0.5).astype(np.int64) - edges[0]
        own_edges = edges[self.reach_s :] - edges[0]
        batches = [
            self._extract_windows(signal_uv, own_edges[at:], starts[at : at + self._batch_s])
            for at in range(0, len(starts), self._batch_s)
        ]
        return batches[0] if len(batches) == 1 else np.concatenate(batches)

    def read_montage(self, source: Source, first_s: int, stop_s: int) -> NDArray[np.float32]:
        """Return the samples that the features are made from: (n_channels, n_samples), NaN where missing."""
        edges = second_edges(first_s - self.reach_s, stop_s + self.reach_s, self._rate_hz)
        start, stop = edges[[self.reach_s, -1 - self.reach_s]] - edges[0]
        signal_uv = self._derive(source, first_s - self.reach_s, stop_s + self.reach_s, edges)
        if signal_uv is None:
            return np.full((len(self.channels), stop - start), np.nan, dtype=np.float32)
        return signal_uv[:, start:stop]

    def _extract_windows(
        self, signal_uv: NDArray[np.float32], edges: NDArray[np.int64], starts: NDArray[np.int64]
    ) -> Features:
        windows_uv = np.empty((len(starts), len(signal_uv), self._n_samples), dtype=np.float32)
        judged = np.empty(windows_uv.shape[:2], dtype=np.bool_)
        cut_windows(signal_uv, edges, starts, windows_uv, judged)
        stored = self._recipe.extract_features(windows_uv, self._rate_hz, self._n_margin)
        features = np.require(stored, np.float32, ["C", "W"])
        features[~judged] = np.nan
        return features

    def _derive(
        self, source: Source, first_s: int, stop_s: int, edges: NDArray[np.int64]
    ) -> NDArray[np.float32] | None:
        resampled, n_alive = [], 0
        for resampler, indices in zip(self._resamplers, self.groups.values(), strict=True):
            source_edges = second_edges(first_s, stop_s, resampler.from_hz)
            samples_uv = source.read_samples(indices, int(source_edges[0]), int(source_edges[-1]))
            n_alive += blank_dead_seconds(samples_uv, source_edges - source_edges[0])
            resampled.append(resampler.apply(samples_uv, source_edges[0], edges[0], edges[-1]))
        if not n_alive:
            return None
        rows = [*(row for group in resampled for row in group), np.float32(0)]
        signal_uv = np.empty((len(self.channels), edges[-1] - edges[0]), dtype=np.float32)
        for derived, plus, minus in zip(signal_uv, self._plus, self._minus, strict=True):
            np.subtract(rows[plus], rows[minus], out=derived)
        return signal_uv
