"""How far a mean over subjects might move with other subjects."""

from collections.abc import Sequence

import numpy as np

_N_DRAWS = 2000


def bootstrap_interval(values: Sequence[float], *, seed: int) -> tuple[float, float] | None:
    """Return the 95 % percentile interval of the mean, drawing subjects with replacement. None for one."""
    if len(values) < 2:
        return None
    means = np.random.default_rng(seed).choice(values, (_N_DRAWS, len(values))).mean(axis=1)
    low, high = np.quantile(means, [0.025, 0.975])
    return float(low), float(high)
