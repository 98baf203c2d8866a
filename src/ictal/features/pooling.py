"""From a value for each channel to one for the head.

Channels lie along the second axis, and NaN marks one that can't be judged. They are added in order, so a
second's result has the same bits in any batch.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def mean_of_judged[Float: np.floating[Any]](values: NDArray[Float]) -> NDArray[Float]:
    """Average over the second axis, leaving out NaN."""
    judged = ~np.isnan(values)
    totals = np.where(judged, values, 0).cumsum(axis=1)[:, -1]
    with np.errstate(invalid="ignore"):
        return np.asarray(totals / judged.sum(axis=1), dtype=values.dtype)


def pool_channels(log_odds: NDArray[np.float32], n_top: int, top_share: float) -> NDArray[np.float32]:
    """Blend the mean of the `n_top` highest channels, which makes `top_share`, with the mean of all.

    The highest keep a focal seizure from being averaged away. The others have a say too, since seizures
    spread and a loose electrode does not.
    """
    highest = -np.sort(-log_odds, axis=1)[:, :n_top]
    return np.asarray(top_share * mean_of_judged(highest) + (1 - top_share) * mean_of_judged(log_odds))
