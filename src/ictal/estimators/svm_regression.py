"""Support vector regression that starts from an earlier solution, which libsvm can't.

It minimises ½ βᵀKβ − targetsᵀβ + ε‖β‖₁, with Σβ = 0 and |β| ≤ bounds, by moving weight between two rows at
a time. The pair and the stopping rule are those of Fan, Chen and Lin (2005), as in libsvm.
"""

import numpy as np

from ictal.compiled import kernel
from ictal.estimators.base import Floats

_ROW_BITS = (1 << 24) - 1
_MAGNITUDE_BITS = (1 << 63) - 1


def fit_regressions(
    gram: Floats, targets: Floats, bounds: Floats, start: Floats, *, epsilon: float, tol: float = 1e-3
) -> tuple[Floats, Floats]:
    """Fit each column of `targets`, and return the duals β, (n_rows, n_machines), and the intercepts.

    `gram` has ones on its diagonal. `start` is zeros, or the duals of other targets under the same bounds.
    """
    duals, residuals = start.T.copy(), (targets - gram @ start).T.copy()
    intercepts = [_descend(gram, bounds, epsilon, tol, *own) for own in zip(duals, residuals, strict=True)]
    return duals.T, np.array(intercepts)


@kernel(inline=True)
def _ranked(value: float, row: int) -> int:
    """Return an integer in the order of `value`, ending in `row`. Numba vectorises only integers' maxima."""
    bits = int(np.float64(value).view(np.int64))
    return (bits ^ ((bits >> 63) & _MAGNITUDE_BITS)) & ~_ROW_BITS | row


@kernel(inline=True)
def _tolls(dual: float, bound: float, epsilon: float) -> tuple[float, float]:
    """Return the slope of ε|β| as β rises and as it falls, which is infinite at a bound."""
    rising, falling = epsilon if dual >= 0 else -epsilon, epsilon if dual <= 0 else -epsilon
    return rising if dual < bound else np.inf, falling if dual > -bound else np.inf


@kernel(fastmath=frozenset({"contract"}))
def _descend(
    gram: Floats, bounds: Floats, epsilon: float, tol: float, duals: Floats, residuals: Floats
) -> float:
    """Improve `duals` in place, keeping `residuals` at targets − gram @ duals. Return the intercept."""
    n_rows = len(duals)
    to_rise, to_fall = np.empty(n_rows), np.empty(n_rows)
    for row in range(n_rows):
        to_rise[row], to_fall[row] = _tolls(duals[row], bounds[row], epsilon)
    up, down, step = 0, 0, 0.0
    while True:
        best_rise = best_fall = best_pair = -_MAGNITUDE_BITS
        for row in range(n_rows):
            residual = residuals[row] - step * (gram[up, row] - gram[down, row])
            residuals[row] = residual
            best_rise = max(best_rise, _ranked(residual - to_rise[row], row))
            best_fall = max(best_fall, _ranked(-residual - to_fall[row], row))
        up, down = best_rise & _ROW_BITS, best_fall & _ROW_BITS
        highest, lowest = residuals[up] - to_rise[up], residuals[down] + to_fall[down]
        if not highest - lowest > tol:
            return float(highest + lowest) / 2

        for row in range(n_rows):
            slope = highest - residuals[row] - to_fall[row]
            best_pair = max(best_pair, _ranked(slope * abs(slope) / max(1 - gram[up, row], 1e-12), row))
        down = best_pair & _ROW_BITS
        # A step ends at a bound, or at zero, where the slope changes.
        ceiling, floor = bounds[up] if duals[up] >= 0 else 0.0, -bounds[down] if duals[down] <= 0 else 0.0
        headroom, legroom = ceiling - duals[up], duals[down] - floor
        slope = highest - residuals[down] - to_fall[down]
        step = min(slope / (2 * max(1 - gram[up, down], 1e-12)), headroom, legroom)
        duals[up] = ceiling if step == headroom else duals[up] + step
        duals[down] = floor if step == legroom else duals[down] - step
        for row in (up, down):
            to_rise[row], to_fall[row] = _tolls(duals[row], bounds[row], epsilon)
