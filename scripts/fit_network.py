"""Fit one of the networks that `ictal.models.network` applies. Only this module needs PyTorch."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

from ictal.models.network import (
    MIDDLE_S,
    N_RISE_INPUTS,
    STEPS_PER_S,
    STRIDES,
    VARIANCE_FLOOR,
    WIDTHS,
    WINDOW_S,
    Inputs,
    Layers,
    apply_network,
)
from ictal.training.feature_store import StoredFeatures
from scripts.network_examples import N_CHANNELS, Batches

FILTERS = (16, 16, 24, 32, 32)
N_HIDDEN = 32
N_STEPS = 1200
N_EACH = 16
"""Seconds of each class in a step."""


class Network(nn.Module):
    """Gives each channel's log-odds for one second."""

    def __init__(self) -> None:
        super().__init__()
        self.blocks = nn.ModuleList()
        # Two-dimensional layers with the channels last are much the quickest on a processor.
        for n_in, n_out, width, stride in zip((2, *FILTERS), FILTERS, WIDTHS, STRIDES, strict=False):
            convolution = nn.Conv2d(n_in, n_out, (1, width), (1, stride), bias=not self.blocks)
            # The traces are already scaled, so the first layer can do without normalisation.
            self.blocks.append(nn.Sequential(convolution, *[nn.BatchNorm2d(n_out)] * bool(self.blocks)))
        self.hidden = nn.Linear(3 * FILTERS[-1] + N_RISE_INPUTS, N_HIDDEN)
        self.output = nn.Linear(N_HIDDEN, 1)

    def forward(self, inputs: Inputs) -> torch.Tensor:
        traces, judged, rise = map(torch.from_numpy, inputs)
        values = traces.transpose(0, 1)[:, :, None].contiguous(memory_format=torch.channels_last)
        for block in self.blocks:
            values = block(values).relu_()
        weights = judged.float().repeat_interleave(STEPS_PER_S, dim=1)[:, None]
        steps = values[:, :, 0, : weights.shape[2]]

        def average(series: torch.Tensor, first_s: int, last_s: int) -> torch.Tensor:
            span = slice((first_s - WINDOW_S[0]) * STEPS_PER_S, (last_s + 1 - WINDOW_S[0]) * STEPS_PER_S)
            return (series * weights)[..., span].sum(dim=2) / weights[..., span].sum(dim=2).clamp(min=1)

        mean = average(steps, *WINDOW_S)
        deviation = ((average(steps**2, *WINDOW_S) - mean**2).clamp(min=0) + VARIANCE_FLOOR).sqrt()
        summary = functional.dropout(
            torch.cat([mean, deviation, average(steps, *MIDDLE_S)], dim=1), 0.1, self.training
        )
        return self.output(self.hidden(torch.cat([summary, rise[:, :, 0].T], dim=1)).relu())[:, 0]

    def to_arrays(self) -> tuple[Layers, Layers]:
        """Return the weights and the biases, with each normalisation folded into its convolution."""
        convolutions = [
            fuse_conv_bn_eval(*block) if len(block) > 1 else block[0] for block in self.eval().blocks
        ]
        layers = [*convolutions, self.hidden, self.output]
        return (
            tuple(layer.weight.detach().flatten(1).numpy().copy() for layer in layers),
            tuple(layer.bias.detach().numpy().copy() for layer in layers),
        )


def fit_network(material: Sequence[StoredFeatures], seed: int) -> tuple[Layers, Layers]:
    """Return the weights and biases of a network fitted to these clips."""
    torch.set_num_threads(1)  # The layers are too small to share out.
    torch.manual_seed(seed)
    batches = Batches(material, np.random.default_rng(seed))
    network = Network().to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, N_STEPS, pct_start=0.15)
    targets = torch.tensor([0.005, 0.985]).repeat_interleave(N_EACH)
    for _ in range(N_STEPS):
        by_channel = network(batches.draw(N_EACH)).reshape(-1, N_CHANNELS)
        # A label holds for the head. The mean of the odds lets one channel carry a seizure.
        pooled = by_channel.logsumexp(dim=1) - math.log(N_CHANNELS)
        optimiser.zero_grad()
        functional.binary_cross_entropy_with_logits(pooled, targets).backward()
        optimiser.step()
        schedule.step()
    arrays = network.to_arrays()
    _require_same_scores(network, arrays, batches.draw(N_EACH))
    return arrays


def _require_same_scores(network: Network, arrays: tuple[Layers, Layers], inputs: Inputs) -> None:
    """The layers are written twice, here and for `detect`, and a slip between the two would go unseen."""
    whole = inputs.judged.all(axis=1)
    np.testing.assert_allclose(
        apply_network(*arrays, inputs)[whole, 0], network(inputs).detach()[whole], atol=1e-3
    )
