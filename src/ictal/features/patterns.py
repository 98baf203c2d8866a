"""Patterns in log band powers that tell a discharge from its imitations.

Series are (n_bands, n_channels, n_seconds), lowest band first. NaN marks what can't be judged.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ictal.compiled import kernel
from ictal.features.context import Series

_CHANGE_LAG_S = 2  # The nearest window that does not overlap.
_N_THIRDS = 3
# Ordinary neighbours differ by about this much. A missing value would tell the trees the montage.
_USUAL_DIFFERENCE = np.float32(1)


def spectral_peaks(bands: Series) -> Series:
    """Return how far one band, and two together, stand out of their neighbours; and the mean roughness."""
    peaks = np.empty((3, *bands.shape[1:]), dtype=np.float32)
    _find_peaks(np.ascontiguousarray(bands).reshape(len(bands), -1), peaks.reshape(3, -1))
    return peaks


def spectral_change(bands: Series) -> Series:
    """Return the change since two seconds ago: in each third of the bands, in level, and in shape.

    A discharge keeps its spectrum from one window to the next. Movement and sleep's transients do not.
    """
    change = np.full((_N_THIRDS + 2, *bands.shape[1:]), np.nan, dtype=np.float32)
    _measure_change(np.ascontiguousarray(bands), change)
    return change


def neighbour_difference(bands: Series, power: Series, channels: Sequence[str]) -> Series:
    """Return the least difference from a pair that shares an electrode: in bands, in shape, and in `power`.

    A loose electrode writes the same trace into both of its pairs. The brain's fields never match so well.
    """
    least = np.full((3, *bands.shape[1:]), np.inf, dtype=np.float32)
    _compare_neighbours(np.ascontiguousarray(bands), power, _neighbours(tuple(channels)), least)
    np.copyto(least, _USUAL_DIFFERENCE, where=np.isinf(least))
    return least


@lru_cache(maxsize=64)
def _neighbours(channels: tuple[str, ...]) -> NDArray[np.intp]:
    """Link each pair to the previous one with the same electrode, so that a common reference stays cheap."""
    latest: dict[str, int] = {}
    links = []
    for index, name in enumerate(channels):
        for electrode in set(name.split("-")):
            if electrode in latest:
                links.append((latest[electrode], index))
            latest[electrode] = index
    return np.array(links, dtype=np.intp).reshape(-1, 2)


@kernel()
def _find_peaks(bands: Series, peaks: Series) -> None:
    n_bands, n_rows = bands.shape
    half, share = np.float32(0.5), np.float32(1 / (n_bands - 2))
    for row in range(n_rows):
        peaks[0, row] = peaks[1, row] = -np.inf
        peaks[2, row] = 0
    for band in range(1, n_bands - 1):
        for row in range(n_rows):
            height, best = (
                bands[band, row] - half * (bands[band - 1, row] + bands[band + 1, row]),
                peaks[0, row],
            )
            peaks[0, row] = best if best >= height else height
            peaks[2, row] += share * abs(height)
    for band in range(1, n_bands - 2):
        for row in range(n_rows):
            height = half * (
                (bands[band, row] + bands[band + 1, row]) - (bands[band - 1, row] + bands[band + 2, row])
            )
            best = peaks[1, row]
            peaks[1, row] = best if best >= height else height


@kernel()
def _differ(first: Series, second: Series, sums: Series) -> None:
    """Add two series' difference, its size and its square to the three rows of `sums`."""
    for at in range(len(first)):
        difference = first[at] - second[at]
        sums[0, at] += difference
        sums[1, at] += abs(difference)
        sums[2, at] += difference * difference


@kernel(inline=True)
def _deviation(mean: float, mean_square: float) -> float:
    return np.sqrt(abs(mean_square - mean * mean))  # type: ignore[no-any-return]


@kernel()
def _measure_change(bands: Series, change: Series) -> None:
    n_bands, n_channels, n_seconds = bands.shape
    per_third, n_later = n_bands // _N_THIRDS, n_seconds - _CHANGE_LAG_S
    share = np.float32(1 / n_bands)
    sums = np.empty((3, n_later), dtype=np.float32)
    for channel in range(n_channels):
        sums[:] = 0
        for third in range(_N_THIRDS):
            for band in range(third * per_third, (third + 1) * per_third):
                _differ(bands[band, channel, _CHANGE_LAG_S:], bands[band, channel, :n_later], sums)
            out = change[third, channel, _CHANGE_LAG_S:]
            for at in range(n_later):
                out[at], sums[1, at] = sums[1, at] / np.float32(per_third), 0
        level, shape = change[-2, channel, _CHANGE_LAG_S:], change[-1, channel, _CHANGE_LAG_S:]
        for at in range(n_later):
            level[at] = abs(sums[0, at] * share)
            shape[at] = _deviation(sums[0, at] * share, sums[2, at] * share)


@kernel()
def _compare_neighbours(bands: Series, power: Series, links: NDArray[np.intp], least: Series) -> None:
    n_bands, _, n_seconds = bands.shape
    share = np.float32(1 / n_bands)
    sums = np.empty((3, n_seconds), dtype=np.float32)
    for link in range(len(links)):
        first, second = links[link, 0], links[link, 1]
        sums[:] = 0
        for band in range(n_bands):
            _differ(bands[band, first], bands[band, second], sums)
        for at in range(n_seconds):
            mean, size, square = sums[0, at] * share, sums[1, at] * share, sums[2, at] * share
            sums[0, at], sums[1, at] = size, _deviation(mean, square)
            sums[2, at] = abs(power[first, at] - power[second, at])
        for channel in (first, second):
            for kind in range(3):
                for at in range(n_seconds):
                    found, best = sums[kind, at], least[kind, channel, at]
                    least[kind, channel, at] = found if found < best else best
