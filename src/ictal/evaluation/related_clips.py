"""Finding clips that are copies of one another, or were recorded together, from their signals alone."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

STRONG_CORRELATION = 0.7

_MOST_SAMPLES = 8192
_BLOCK = 512
# Standard errors by which a correlation must exceed chance: rare even among millions of pairs.
_SIGNIFICANCE = 5.5


def group_related(
    clips: Sequence[NDArray[np.float32]], given: NDArray[np.intp] | None = None
) -> NDArray[np.intp]:
    """Number the groups of clips (n_channels, n_samples) that must share a fold.

    Two clips are related if their starts correlate above 0.7 in magnitude, whatever their gain and offset,
    and by more than chance would give two signals so short and smooth. Relation is transitive, and clips
    with the same number in `given` are related too. Copies that are shifted in time are not found.
    """
    own = np.arange(len(clips))
    links = [np.stack([own, own])]
    if given is not None:
        _, firsts, numbers = np.unique(given, return_index=True, return_inverse=True)
        links.append(np.stack([own, firsts[numbers]]))
    by_channels = defaultdict(list)
    for index, clip in enumerate(clips):
        by_channels[len(clip)].append(index)
    for n_channels, indices in by_channels.items():
        members = np.array(indices)
        lengths = np.minimum(
            [clips[index].shape[1] for index in indices], max(256, _MOST_SAMPLES // n_channels)
        )
        # Clips within a factor of two in length are cut alike, so that one stub does not shorten them all.
        octaves = np.log2(lengths).astype(int)
        for octave in np.unique(octaves):
            order = np.r_[members[octaves == octave], members[octaves > octave]]
            n_samples = lengths[octaves == octave].min()
            starts = np.array([clips[index][:, :n_samples] for index in order])
            links.append(order[_correlated_pairs(starts, int((octaves == octave).sum()))])
    first, second = np.hstack(links)
    graph = coo_array((np.ones(len(first)), (first, second)), shape=(len(clips), len(clips)))
    return np.asarray(connected_components(graph, directed=False)[1], np.intp)


def _correlated_pairs(starts: NDArray[np.float32], n_leading: int) -> NDArray[np.intp]:
    """Return the related pairs, (2, n_pairs), of which the first is among the leading clips."""
    n_clips, _, n_samples = starts.shape
    starts = starts - starts[:, :, :1]
    starts -= starts.mean(axis=2, keepdims=True)
    starts /= np.maximum(np.linalg.norm(starts, axis=2, keepdims=True), 1e-30)
    signals = starts.reshape(n_clips, -1)
    signals /= np.maximum(np.linalg.norm(signals, axis=1, keepdims=True), 1e-30)
    # Bartlett's variance of a chance correlation is the overlap of the two spectra.
    power = (np.abs(np.fft.rfft(signals.reshape(starts.shape))) ** 2).sum(axis=1) * (2 / n_samples)
    pairs = [np.empty((2, 0), np.intp)]
    for at in range(0, n_leading, _BLOCK):
        correlations = np.abs(signals[at : min(at + _BLOCK, n_leading)] @ signals[at:].T)
        for row in np.flatnonzero((correlations > STRONG_CORRELATION).sum(axis=1) > 1):
            others = np.flatnonzero(correlations[row] > STRONG_CORRELATION)
            strength = correlations[row, others].astype(np.float64)
            chance = np.sqrt(power[at + others] @ power[at + row] / 2)
            sure = (strength > 0.999) | (np.arctanh(np.minimum(strength, 0.999)) > _SIGNIFICANCE * chance)
            pairs.append(at + np.stack([np.full(sure.sum(), row), others[sure]]))
    return np.hstack(pairs)
