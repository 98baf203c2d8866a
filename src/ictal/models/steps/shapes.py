"""Checks that stand between a model file and the kernels, which trust every size they are given."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ictal.errors import ModelError

Floats = NDArray[np.float64]

_BLOCK_CELLS = 1 << 17


def require(holds: object, what: str) -> None:
    """Raise unless something that is true of every fitted model holds."""
    if not holds:
        raise ModelError(f"The model is damaged, or made for other rows: {what}. Train it again.")


def floats(array: ArrayLike, *shape: int | None) -> Floats:
    """Return `array` as contiguous float64, if it has this shape. None stands for any length."""
    checked = np.asarray(array)
    require(checked.dtype.kind in "biuf", "something else stands where numbers belong")
    require(
        checked.ndim == len(shape)
        and all(wanted in (None, length) for wanted, length in zip(shape, checked.shape, strict=True)),
        f"an array of shape {checked.shape} stands where {shape} belongs",
    )
    return np.ascontiguousarray(checked, dtype=np.float64)


def in_blocks(function: Callable[[Floats], Floats], rows: Floats, cells_per_row: int) -> Floats:
    """Apply `function` to a few rows at a time, so that its scratch arrays stay in the cache."""
    n_rows = max(1, _BLOCK_CELLS // max(1, cells_per_row))
    return np.concatenate([function(rows[at : at + n_rows]) for at in range(0, max(1, len(rows)), n_rows)])
