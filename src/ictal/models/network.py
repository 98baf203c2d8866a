"""Small convolutional networks that read each channel's waveform, as a stage after the trees.

The trees see summaries of a window, and the networks see its shape, so they make different mistakes. The
networks cost more, so they run only where the earlier stages see anything at all.

A network has three parts. Convolutions turn the scaled traces into four vectors a second. Those are
summarised over eight seconds, and joined by how far the channel has risen above its background. A hidden
layer turns that into the channel's log-odds. `scripts/fit_network.py` fits the same layers with PyTorch.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ictal.compiled import kernel
from ictal.features.context import Series, SlidingWindow
from ictal.features.pooling import pool_channels
from ictal.features.rhythm import LEVELS, NAMES, RATE_HZ
from ictal.features.traces import MARGIN_S, scaled_traces
from ictal.models.stage import Stage, StageInput

WIDTHS = (12, 5, 5, 5, 5)
STRIDES = (4, 2, 2, 2, 1)
STEPS_PER_S = round(RATE_HZ / math.prod(STRIDES))
WINDOW_S = (-3, 4)
"""The first and last second that are summarised for second 0."""
MIDDLE_S = (0, 1)
CONTEXT_S = (MARGIN_S + 1 - WINDOW_S[0], MARGIN_S + 1 + WINDOW_S[1])
"""Seconds of samples that are read before and after a second. The convolutions reach 1 s each way."""
VARIANCE_FLOOR = 1e-3
N_RISE_INPUTS = len(LEVELS) + 1

_N_TOP_CHANNELS = 2
_TOP_SHARE = 0.75
_GROUP = 4  # The kernel takes this many filters, and this many of their weights, at a time.
_TILE = 128
_CHANNEL_SECONDS_PER_BATCH = 1000

Layers = tuple[Series, ...]


class Inputs(NamedTuple):
    """What the networks read for `n` consecutive seconds.

    `traces` is (2, n_channels, n_samples), from 4 s before the first to 5 s after the last. `judged` is
    (n_channels, n + 7), for the seconds that are summarised. `rise` is (N_RISE_INPUTS, n_channels, n).
    """

    traces: Series
    judged: NDArray[np.bool_]
    rise: Series


def measure_rise(given: StageInput, start_s: int, stop_s: int) -> Series:
    """Return each of the `LEVELS` less its background: (n_levels, n_channels, n_seconds); NaN with none."""
    levels = slice(len(LEVELS))
    series = given.features(start_s + WINDOW_S[0], stop_s + WINDOW_S[1])[..., levels].T
    near = SlidingWindow(series, ~np.isnan(series[0]), -WINDOW_S[0], stop_s - start_s - WINDOW_S[0])
    return near.mean(*WINDOW_S) - given.background(start_s, stop_s).quantile(0.3, levels)


def make_inputs(signal_uv: Series, rise: Series) -> Inputs:
    """Prepare a signal that covers `CONTEXT_S` around some seconds, and their `measure_rise`."""
    seconds_uv = signal_uv.reshape(len(signal_uv), -1, round(RATE_HZ))[:, MARGIN_S + 1 : -MARGIN_S - 1]
    bounded = np.clip(np.nan_to_num(rise) / 2, -2, 3)
    return Inputs(
        traces=scaled_traces(signal_uv),
        judged=~np.isnan(seconds_uv[:, :, round(RATE_HZ) // 2]),
        rise=np.concatenate([bounded, ~np.isnan(rise[:1])], dtype=np.float32),
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class Networks(Stage, kind="networks"):
    """The mean log-odds of a few networks, pooled over the channels.

    Attributes
    ----------
    weights : tuple of tuple of ndarray
        For each network, each layer's (n_outputs, n_inputs): the convolutions, whose inputs run over the
        incoming filters and then time; the hidden layer; and the output.
    biases : tuple of tuple of ndarray
    gate : float
        The networks run where the earlier stages' log-odds exceed this. Their say grows from nothing there
        to its full size one unit above, so that the sum has no jump.
    ceiling : float
        The most that their pooled log-odds count for. A network sees one channel, and would be as sure of a
        swinging lead as of a seizure, so it is trusted further against a seizure than for one.
    scale, offset : float
        The stage adds `scale` times those log-odds less `offset`.
    """

    weights: tuple[Layers, ...]
    biases: tuple[Layers, ...]
    gate: float
    ceiling: float
    scale: float
    offset: float

    context_s = CONTEXT_S

    def __post_init__(self) -> None:
        # The kernel checks no bounds, so damaged arrays must not reach it.
        networks = zip(self.weights, self.biases, strict=True)
        if not (
            self.weights
            and all(_layers_fit(weights, biases) for weights, biases in networks)
            and all(map(math.isfinite, (self.gate, self.ceiling, self.scale, self.offset)))
        ):
            raise ValueError("the networks are malformed")

    def check(self, rate_hz: float, n_features: int) -> None:
        if (rate_hz, n_features) != (RATE_HZ, len(NAMES)):
            raise ValueError("its networks need the default recipe")

    def log_odds(self, given: StageInput, so_far: Series) -> Series:
        added = np.zeros(len(so_far), dtype=np.float32)
        wanted = np.flatnonzero(so_far > self.gate)
        if not len(wanted):
            return added
        rise = measure_rise(given, given.start_s, given.stop_s)
        longest_s = max(4 * sum(CONTEXT_S), _CHANNEL_SECONDS_PER_BATCH // len(given.channels))
        # Across a short gap it is quicker to go on than to read the context again.
        for run in np.split(wanted, np.flatnonzero(np.diff(wanted) > sum(CONTEXT_S)) + 1):
            for start in range(run[0], run[-1] + 1, longest_s):
                span = slice(start, min(start + longest_s, int(run[-1]) + 1))
                start_s, stop_s = given.start_s + span.start, given.start_s + span.stop
                signal_uv = given.samples(start_s - CONTEXT_S[0], stop_s + CONTEXT_S[1])
                by_channel = self.channel_log_odds(make_inputs(signal_uv, rise[..., span]))
                by_channel[np.isnan(given.features(start_s, stop_s)[:, :, 0])] = np.nan
                pooled = pool_channels(by_channel, _N_TOP_CHANNELS, _TOP_SHARE)
                added[span] = self.scale * (np.minimum(pooled, self.ceiling) - self.offset)
        return np.asarray(added * np.clip(so_far - np.float32(self.gate), 0, 1))

    def channel_log_odds(self, inputs: Inputs) -> Series:
        """Return the networks' mean log-odds, (n_seconds, n_channels)."""
        outputs = [apply_network(*network, inputs) for network in zip(self.weights, self.biases, strict=True)]
        return np.asarray(sum(outputs) / len(outputs)).T


def _layers_fit(weights: Layers, biases: Layers) -> bool:
    if len(weights) != len(WIDTHS) + 2 or not all(
        isinstance(array, np.ndarray)
        and array.dtype == np.float32
        and array.size
        and np.isfinite(array).all()
        for array in (*weights, *biases)
    ):
        return False
    *filters, n_hidden, _ = (bias.size for bias in biases)
    n_inputs = [n * width for n, width in zip((2, *filters), WIDTHS, strict=False)]
    n_inputs += [3 * filters[-1] + N_RISE_INPUTS, n_hidden]
    n_outputs = [*filters, n_hidden, 1]
    return (
        [weight.shape for weight in weights] == list(zip(n_outputs, n_inputs, strict=True))
        and [bias.shape for bias in biases] == [(n,) for n in n_outputs]
        and not any(n % _GROUP for n in n_outputs[:-1])
    )


def apply_network(weights: Layers, biases: Layers, inputs: Inputs) -> Series:
    """Return one network's log-odds, (n_channels, n_seconds)."""
    _, n_channels, n_seconds = inputs.rise.shape
    # The channels lie end to end. What a convolution makes of their joints falls in the margins.
    values = inputs.traces.reshape(2, -1)
    for weight, bias, stride in zip(weights, biases, STRIDES, strict=False):
        values = _layer(values, weight, bias, stride)
    steps = values.reshape(len(values), n_channels, -1, STEPS_PER_S)[:, :, : inputs.judged.shape[1]]
    moments = [sum(power[..., step] for step in range(STEPS_PER_S)) for power in (steps, np.square(steps))]
    sums, squares = (
        SlidingWindow(np.asarray(moment) / STEPS_PER_S, inputs.judged, -WINDOW_S[0], n_seconds - WINDOW_S[0])
        for moment in moments
    )
    mean = sums.mean(*WINDOW_S)
    deviation = np.sqrt(np.maximum(squares.mean(*WINDOW_S) - np.square(mean), 0) + np.float32(VARIANCE_FLOOR))
    summary = np.concatenate([mean, deviation, sums.mean(*MIDDLE_S), inputs.rise])
    hidden = _layer(summary.reshape(len(summary), -1), weights[-2], biases[-2], 1)
    # Unlike a sum or a product of matrices, a running sum has the same order for any number of seconds.
    output = (weights[-1].T * hidden).cumsum(axis=0)[-1] + biases[-1]
    return np.asarray(output.reshape(n_channels, n_seconds))


def _layer(values: Series, weights: Series, biases: Series, stride: int) -> Series:
    """Convolve (n_inputs, n) with zeros after its end, and rectify: (n_outputs, n / stride)."""
    outputs = np.empty((len(weights), values.shape[1] // stride), dtype=np.float32)
    _convolve(
        values, np.ascontiguousarray(weights), biases, stride, np.empty(_GROUP * _TILE, np.float32), outputs
    )
    return outputs


type _Four = tuple[float, float, float, float]


@kernel(inline=True)
def _four(row: Series, first: int, step: int) -> _Four:
    at, gap = np.uint64(first), np.uint64(step)
    return row[at], row[at + gap], row[at + gap + gap], row[at + gap + gap + gap]


@kernel(inline=True)
def _add_products(sums: Series, at: int, weights: _Four, values: _Four) -> None:
    total = sums[np.uint64(at)] + weights[0] * values[0] + weights[1] * values[1]
    sums[np.uint64(at)] = total + weights[2] * values[2] + weights[3] * values[3]


@kernel(fastmath=frozenset({"contract"}))
def _convolve(
    values: Series, weights: Series, biases: Series, stride: int, sums: Series, outputs: Series
) -> None:
    # Contraction is safe here: tiles are always whole, so every output is summed by the same instructions.
    n_filters, n_weights = weights.shape
    width, n_lanes = n_weights // len(values), len(sums) // _GROUP
    patches = np.empty(n_weights * _TILE, dtype=np.float32)
    for first in range(0, outputs.shape[1], _TILE):
        for weight in range(n_weights):
            source, start = values[weight // width], first * stride + weight % width
            n_known = min(n_lanes, max(0, (len(source) - start + stride - 1) // stride))
            for lane in range(n_known):
                patches[np.uint64(weight * _TILE + lane)] = source[np.uint64(start + lane * stride)]
            for lane in range(n_known, n_lanes):
                patches[weight * _TILE + lane] = 0
        for group in range(0, n_filters, _GROUP):
            for member in range(_GROUP):
                bias = biases[group + member]
                for lane in range(n_lanes):
                    sums[np.uint64(member * _TILE + lane)] = bias
            # Four filters by four weights stay in registers, so each load serves four products.
            for weight in range(0, n_weights, _GROUP):
                one, two = _four(weights[group], weight, 1), _four(weights[group + 1], weight, 1)
                three, four = _four(weights[group + 2], weight, 1), _four(weights[group + 3], weight, 1)
                for lane in range(n_lanes):
                    patch = _four(patches, weight * _TILE + lane, _TILE)
                    _add_products(sums, lane, one, patch)
                    _add_products(sums, _TILE + lane, two, patch)
                    _add_products(sums, 2 * _TILE + lane, three, patch)
                    _add_products(sums, 3 * _TILE + lane, four, patch)
            for member in range(_GROUP):
                for lane in range(min(n_lanes, outputs.shape[1] - first)):
                    total = sums[np.uint64(member * _TILE + lane)]
                    outputs[group + member, np.uint64(first + lane)] = total if total > 0 else np.float32(0)
