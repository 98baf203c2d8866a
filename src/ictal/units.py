"""Units of voltage: how headers and users spell them, and telling volts from microvolts."""

import re
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ictal.errors import ChannelError, OptionError

# Casefolding turns the micro sign into a Greek mu. The last two are mu from DOS and from Shift JIS.
_MICRO = ("u", "\u03bc", "mu", "micro", "\xe6", "\x83\xea")
_PREFIX_UV = {"": 1e6, "m": 1e3, "milli": 1e3, "n": 1e-3, "nano": 1e-3} | dict.fromkeys(_MICRO, 1.0)
_VOLTS = re.compile(r"(.*?) ?v(?:olts?)?")

# An amplifier's own noise is ten times this, and 10 mV is more than any EEG varies by.
_LEAST_DEVIATION_UV = 0.01
_MOST_ROWS = 64
_MOST_SAMPLES = 256


@lru_cache(maxsize=64)
def microvolts_per(unit: str) -> float | None:
    """Return how many microvolts one `unit` is, or None if it is not a known voltage."""
    spelt = _VOLTS.fullmatch(unit.strip().casefold())
    return _PREFIX_UV.get(spelt[1]) if spelt else None


def known_microvolts_per(unit: str, fallback: str | None, name: str, label: str) -> float:
    """Return how many microvolts a channel's `unit` is or, if that is unknown, the user's `fallback`.

    An error names the recording, and the channel by its `label`.
    """
    if unit_uv := microvolts_per(unit) or microvolts_per(fallback or ""):
        return unit_uv
    found = f"the unknown unit {unit!r}" if unit else "no unit"
    raise ChannelError(
        f"{name}: channel {label!r} has {found}. Say which it is with --unit uV, mV, V or nV "
        "(`unit=` in Python)."
    )


def check_unit(unit: str | None) -> None:
    """Refuse a user's unit that is not a voltage."""
    if unit is not None and microvolts_per(unit) is None:
        raise OptionError(f"The unit must be uV, mV, V or nV, got {unit!r}.")


def require_microvolts(signal: NDArray[Any], name: str) -> None:
    """Refuse an array, with time on its last axis, whose values are too small for microvolts.

    Only an even sample of it is looked at, so a memory-mapped array is not loaded. Flat rows say nothing of
    the unit, and a few large ones, such as a trigger channel, don't hide it.
    """
    signal = np.atleast_2d(signal)
    n_rows = signal.size // max(1, signal.shape[-1])
    if not n_rows:
        return
    rows = np.unravel_index(np.arange(0, n_rows, -(-n_rows // _MOST_ROWS)), signal.shape[:-1])
    sample = signal[..., :: -(-signal.shape[-1] // _MOST_SAMPLES)][rows].astype(float)
    if 2 * np.count_nonzero(sample.max(axis=1) > sample.min(axis=1) + 1) > len(sample):
        return  # The usual case, told quickly: most rows span over a microvolt.
    is_finite = np.isfinite(sample)
    varies = sample.max(1, where=is_finite, initial=-np.inf) > sample.min(1, where=is_finite, initial=np.inf)
    if not varies.any():
        return
    deviations = np.where(is_finite, sample, 0)[varies].std(axis=1, where=is_finite[varies])
    if (deviation := np.median(deviations)) < _LEAST_DEVIATION_UV:
        raise OptionError(
            f"{name} must be in microvolts, but it varies by only {deviation:.2g}, as EEG in volts does. "
            "Multiply it by 1e6. MNE gives volts unless it is told `get_data(units='uV')`."
        )
