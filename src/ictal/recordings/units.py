"""Units of voltage, as headers and users spell them."""

import re

from ictal.errors import ChannelError, OptionError

# Casefolding turns the micro sign into a Greek mu. The last two are mu from DOS and from Shift JIS.
_MICRO = ("u", "\u03bc", "mu", "micro", "\xe6", "\x83\xea")
_PREFIX_UV = {"": 1e6, "m": 1e3, "milli": 1e3, "n": 1e-3, "nano": 1e-3} | dict.fromkeys(_MICRO, 1.0)
_VOLTS = re.compile(r"(.*?) ?v(?:olts?)?")


def microvolts_per(unit: str) -> float | None:
    """Return how many microvolts one `unit` is, or None if it is not a known voltage."""
    spelt = _VOLTS.fullmatch(unit.strip().casefold())
    return _PREFIX_UV.get(spelt[1]) if spelt else None


def check_unit(unit: str | None) -> None:
    """Refuse a user's unit that is not a voltage."""
    if unit is not None and microvolts_per(unit) is None:
        raise OptionError(f"The unit must be uV, mV, V or nV, got {unit!r}.")


def unknown_unit(name: str, label: str, unit: str) -> ChannelError:
    """Return the error for reading a channel of recording `name` whose unit is not a known voltage."""
    found = f"the unknown unit {unit!r}" if unit else "no unit"
    return ChannelError(
        f"{name}: channel {label!r} has {found}. Say which it is with --unit uV, mV, V or nV "
        "(`unit=` in Python)."
    )
