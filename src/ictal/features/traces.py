"""The waveform as a network reads it: without drift, and at one size whatever the gain.

Each sample is scaled by the signal around it, not by the background, so a seizure looks the same at a
recording's opening and in its thirtieth minute. Every sum has a fixed order, so any cut of a long signal
gives the same bits.
"""

import numpy as np
from numpy.typing import NDArray

MARGIN_S = 2
"""Seconds at each end of the signal that `scaled_traces` uses up."""

# Drift and size change slowly, so they are measured on blocks of an eighth of a second.
_BLOCK = 16
_DRIFT_WINDOW = np.hanning(13)[1:-1].astype(np.float32)  # Halves the amplitude at 0.7 Hz.
_SIZE_WINDOW = np.hanning(21)[1:-1].astype(np.float32) ** 0.5
_FLOOR_UV = np.float32(0.05)
_SLOPE_GAIN = np.float32(3)  # Brings the slope of ordinary EEG to about the size of the signal.

Signal = NDArray[np.float32]


def scaled_traces(signal_uv: Signal) -> Signal:
    """Map whole seconds at 128 Hz, (n_channels, n_samples), to the signal and its slope.

    The result is (2, n_channels, n_samples) less `MARGIN_S` at each end, and 0 where the signal is NaN.
    """
    blocks_uv = signal_uv.reshape(len(signal_uv), -1, _BLOCK)
    drift_uv = _smooth(blocks_uv.mean(axis=2), _DRIFT_WINDOW)
    steady_uv = _middle(blocks_uv, drift_uv.shape[1]) - drift_uv
    size_uv = _smooth(np.sqrt(np.square(steady_uv).mean(axis=2)), _SIZE_WINDOW) + _FLOOR_UV
    n_blocks = size_uv.shape[1]
    slope_uv = np.diff(steady_uv.reshape(len(steady_uv), -1), prepend=np.float32(0)).reshape(steady_uv.shape)
    traces = np.stack([_middle(steady_uv, n_blocks), _SLOPE_GAIN * _middle(slope_uv, n_blocks)]) / size_uv
    # Large values grow as their square root, so that a spike or a pop does not drown all else.
    traces /= np.sqrt(np.sqrt(1 + np.square(traces) / 2))
    traces[np.isnan(traces)] = 0
    return np.asarray(traces.reshape(2, len(signal_uv), -1))


def _middle(blocks: Signal, n_blocks: int) -> Signal:
    first = (blocks.shape[1] - n_blocks) // 2
    return blocks[:, first : first + n_blocks]


def _smooth(by_block: Signal, window: Signal) -> Signal:
    """Average the known blocks under a sliding window, and interpolate to (n_channels, n_blocks, _BLOCK)."""
    known = ~np.isnan(by_block)
    terms = np.stack([np.where(known, by_block, 0), known], dtype=np.float32)
    n_blocks = by_block.shape[1] - len(window) + 1
    sums = np.zeros((2, len(by_block), n_blocks), dtype=np.float32)
    for shift, weight in enumerate(window):
        sums += weight * terms[:, :, shift : shift + n_blocks]
    with np.errstate(invalid="ignore"):
        means = sums[0] / sums[1]
    edges = (means[:, :-1, None] + means[:, 1:, None]) / 2
    shares = (np.arange(_BLOCK, dtype=np.float32) + 0.5) / _BLOCK
    return np.asarray(edges[:, :-1] + np.diff(edges, axis=1) * shares)
