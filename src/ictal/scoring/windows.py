"""The ROC curve of a score for each second."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, slots=True, eq=False)
class Roc:
    """The share of background and of seizure seconds at or above each distinct score, from the highest."""

    false_positive_rate: NDArray[np.float64]
    sensitivity: NDArray[np.float64]

    @property
    def area(self) -> float:
        return float(np.trapezoid(self.sensitivity, self.false_positive_rate))


def roc(is_seizure: NDArray[np.bool_], scores: NDArray[np.floating]) -> Roc | None:
    """Return the ROC curve, or None without both seizure and judged background.

    A NaN score is a second that was not judged. As background it is left out. As seizure it is found at
    no threshold, so that a detector gains nothing by declining the hard seconds.
    """
    judged = ~np.isnan(scores)
    n_seizure, n_background = int(is_seizure.sum()), int((judged & ~is_seizure).sum())
    if not n_seizure or not n_background:
        return None
    order = np.argsort(-scores[judged])
    ranked = scores[judged][order]
    last_of_each = np.flatnonzero(np.append(ranked[1:] != ranked[:-1], True))
    found = np.cumsum(is_seizure[judged][order])[last_of_each]
    return Roc(np.append(0, last_of_each + 1 - found) / n_background, np.append(0, found) / n_seizure)
