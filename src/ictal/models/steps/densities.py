"""Steps that give each class's log-likelihood plus its log-prior."""

import math
from dataclasses import dataclass

import numpy as np

from ictal.compiled import kernel
from ictal.models.step import Rows, Step
from ictal.models.steps.shapes import Floats, floats


@dataclass(frozen=True, kw_only=True, eq=False)
class GaussianMixtures(Step, kind="gaussian_mixtures"):
    """One mixture of diagonal Gaussians per class.

    `means` and `variances` are (n_classes, n_components, n_inputs). `weights` is (n_classes, n_components):
    a component's share times its class's prior, and 0 for one that only pads the array.
    """

    means: Floats
    variances: Floats
    weights: Floats

    def apply(self, rows: Rows) -> Floats:
        means = floats(self.means, None, None, rows.shape[1])
        variances, weights = floats(self.variances, *means.shape), floats(self.weights, *means.shape[:2])
        with np.errstate(all="ignore"):
            log_peaks = np.log(weights) - np.log(2 * np.pi * variances).sum(axis=2) / 2
        return _log_mixtures(floats(rows, None, None), means, variances, log_peaks)


@dataclass(frozen=True, kw_only=True, eq=False)
class BinSum(Step, kind="bin_sum"):
    """Looks up each column's bin, and adds the bins' entries to `bias`.

    `cuts` is (n_inputs, n_bins − 1) and `table` is (n_inputs, n_bins, n_outputs). A value on a cut goes up.
    """

    cuts: Floats
    table: Floats
    bias: Floats

    def apply(self, rows: Rows) -> Floats:
        cuts = floats(self.cuts, rows.shape[1], None)
        table = floats(self.table, len(cuts), cuts.shape[1] + 1, None)
        sums = np.tile(floats(self.bias, table.shape[2]), (len(rows), 1))
        for column, entries in enumerate(table):
            sums += entries[np.searchsorted(cuts[column], rows[:, column], side="right")]
        sums[np.isnan(rows).any(axis=1)] = np.nan
        return sums


@kernel()
def _log_mixtures(rows: Floats, means: Floats, variances: Floats, log_peaks: Floats) -> Floats:
    n_classes, n_components, n_inputs = means.shape
    sums = np.full((len(rows), n_classes), -math.inf)
    for row in range(len(rows)):
        for mixture in range(n_classes):
            for component in range(n_components):
                log_density = log_peaks[mixture, component]
                for column in range(n_inputs):
                    gap = rows[row, column] - means[mixture, component, column]
                    log_density -= gap * gap / (2 * variances[mixture, component, column])
                sums[row, mixture] = np.logaddexp(sums[row, mixture], log_density)
    return sums
