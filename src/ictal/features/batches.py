"""Checking windows, and feeding them to a feature function in cache-sized batches on threads."""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ictal.allocator import keep_freed_memory
from ictal.compiled import kernel
from ictal.errors import IctalError, OptionError
from ictal.features.spectrum import FFT_LANES
from ictal.features.waveform import Floats
from ictal.parallel import map_threads

LARGEST_SAMPLE_UV = 1e12
"""A megavolt. Below it no feature overflows."""

_BATCH_SAMPLES = 1 << 18
_BATCHES_PER_JOB = 4
# Sums over longer windows than this lose digits in float32.
_LONGEST_IN_FLOAT32 = 1 << 20


def as_samples(windows: ArrayLike) -> NDArray[Any]:
    """Return `windows` as an array of real numbers with at least one sample along its last axis."""
    try:
        samples = np.asarray(windows)
    except ValueError:
        raise IctalError("The windows differ in length. Cut them to one length first.") from None
    if samples.dtype.kind not in "fiu":
        raise IctalError(f"Windows must hold real numbers, not {samples.dtype}.")
    if samples.ndim == 0 or samples.shape[-1] == 0:
        raise IctalError(
            f"A window needs at least one sample along the last axis, got shape {samples.shape}."
        )
    return samples


def check_rate(rate_hz: float) -> None:
    """Refuse a rate that is not a positive, finite number."""
    if not isinstance(rate_hz, Real) or not 0 < float(rate_hz) < math.inf:
        raise OptionError(f"rate_hz must be a positive number, got {rate_hz!r}.")


def check_samples(rows: Floats) -> None:
    """Refuse rows (n_windows, n_samples) that hold a value which no EEG has."""
    if _any_unusable(rows.ravel(), rows.dtype.type(LARGEST_SAMPLE_UV)):
        value = rows[~(np.abs(rows) <= LARGEST_SAMPLE_UV)][0]
        raise IctalError(
            f"The windows hold {value:g}, but samples must be finite and within ±{LARGEST_SAMPLE_UV:g} µV. "
            "Leave out the windows that span a gap or a fault."
        )


def map_batches(
    describe: Callable[[Floats], Floats], windows: NDArray[Any], n_features: int, jobs: int | None
) -> Floats:
    """Map (n, n_channels, n_samples) to (n, n_channels, n_features), by `describe` on contiguous rows.

    The result is float32 if that type holds the samples exactly, and otherwise float64.
    """
    n_windows, n_channels, n_samples = windows.shape
    dtype: type[np.floating[Any]] = np.float32 if np.can_cast(windows.dtype, np.float32) else np.float64
    working_dtype = dtype if n_samples <= _LONGEST_IN_FLOAT32 else np.float64
    features = np.empty((n_windows * n_channels, n_features), dtype)
    batch_size = max(1, _BATCH_SAMPLES // n_samples)
    if batch_size > FFT_LANES:
        batch_size -= batch_size % FFT_LANES
    job_size = batch_size * (_BATCHES_PER_JOB if batch_size > 1 else 1)

    def take(start: int, stop: int) -> NDArray[Any]:
        if windows.flags.c_contiguous:
            return windows.reshape(-1, n_samples)[start:stop]
        # Reshaping overlapping windows would copy them all at once.
        return np.asarray(windows[np.divmod(np.arange(start, stop), n_channels)])

    def run(first: int) -> None:
        for start in range(first, min(first + job_size, len(features)), batch_size):
            stop = min(start + batch_size, len(features))
            rows = np.ascontiguousarray(take(start, stop), working_dtype)
            check_samples(rows)
            features[start:stop] = describe(rows)

    keep_freed_memory()
    firsts = range(0, len(features), job_size)
    for _ in map_threads(run, firsts, 1 if len(firsts) < 2 and jobs is None else jobs):
        pass
    return features.reshape(n_windows, n_channels, n_features)


@kernel()
def _any_unusable(samples: Floats, limit: Any) -> bool:
    found = False
    for t in range(len(samples)):
        found |= not abs(samples[t]) <= limit
    return found
