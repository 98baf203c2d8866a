"""What a channel's label says: its electrode, its reference, and whether it is EEG at all."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

COMMON_REFERENCE = "REF"

# The rows of the 10-10 system, and the numbers that each has.
_ROWS: dict[str, Sequence[int]] = {
    "FP": (1, 2),
    "AF": range(1, 11),
    "F": range(1, 11),
    "FT": range(7, 11),
    "FC": range(1, 7),
    "T": range(1, 11),
    "C": range(1, 7),
    "TP": range(7, 11),
    "CP": range(1, 7),
    "P": range(1, 11),
    "PO": range(1, 11),
    "O": (1, 2, 9, 10),
}
_MIDLINE = frozenset({"FPZ", "AFZ", "FZ", "FCZ", "CZ", "CPZ", "PZ", "POZ", "OZ", "IZ"})
_SCALP = _MIDLINE | {f"{row}{number}" for row, numbers in _ROWS.items() for number in numbers}
_EARS = frozenset({"A1", "A2", "M1", "M2"})
_OLD_NAMES = {"T3": "T7", "T4": "T8", "T5": "P7", "T6": "P8"}
_ZERO_FOR_O = {"01": "O1", "02": "O2", "0Z": "OZ"}

_TYPE_PREFIX = re.compile(r"^(?:(?:S?EEG|ECOG|POL)[\s_:.-]+|EEG(?=[A-Z]))")
# MNE tells repeated labels apart by appending -0 and -1. Off the scalp, as in Rat-1, that is a name.
_COPY_NUMBER = re.compile(r"(?:^|-)\d$")
_DASH = re.compile(r"\s*[-–−]+\s*")
_JOINED = re.compile(r"([A-Z]{1,2}(?:\d\d?|Z)|0[12Z])[\s_:/.(]*([A-Z0][A-Z\d+]*)\)?")
_NUMBERED = re.compile(r"([A-Z]+)([1-9]\d*)")

_ECG = re.compile(r"E[CK]G", re.IGNORECASE)
_NEVER_EEG = re.compile(
    r"E[CK]G|EMG|EOG|S[AP]O2|CO2|PHOTIC|PLET|PULSE|RESP|SNORE|FLOW|THORA|ABDO|TEMPERAT|ACTIVITY|ACCEL|GYRO"
    r"|BATTERY|STRENGTH|STATUS|TRIG|MARKER|EVENT|ANNOT|\bVNS\b|\b[LR]OC\b"
)
# These also occur inside the names of brain sites, so they count only as the start of a whole label.
_OTHER_SIGNAL = re.compile(
    r"(?:DC ?\d+|\$.*|(?:TEMP|HR|PR|BP|IBI|MK|MARK|STI|STIM|SYNC|CHIN|CHEST|LIGHT|POSITION|ACC|OSAT)"
    r"(?:[\s_-].*)?)"
)
_OTHER_UNITS = frozenset({"%", "bpm", "degc", "°c", "c", "celsius", "mmhg", "cmh2o", "g", "boolean", "ohm"})


class Lead(NamedTuple):
    """A channel as the difference of two electrodes, in capitals and by their modern names."""

    electrode: str
    reference: str


class Naming:
    """Reads labels in the light of all the labels of their file.

    C3 is a scalp electrode beside Fp1 and Cz, but the third contact of a depth electrode among C1 to C12.
    """

    def __init__(self, labels: Sequence[str]) -> None:
        written = {electrode for label in labels for electrode in _split(label)}
        self._shafts = _find_shafts(written)
        self._has_scalp = any(map(self.on_scalp, written))

    def on_scalp(self, electrode: str) -> bool:
        """Tell whether an electrode of a `Lead` belongs to the 10-10 system."""
        return electrode in _SCALP and electrode.rstrip("0123456789") not in self._shafts

    def lead(self, label: str) -> Lead:
        """Return the electrodes that a label names."""
        return Lead(*map(self._modernise, _split(label)))

    def scalp_name(self, label: str) -> str | None:
        """Return the usual spelling of a scalp channel, such as F7-T7 or C3, or None for another channel."""
        lead = self.lead(label)
        on_scalp = self.on_scalp(lead.electrode) or (
            lead.electrode in _EARS and self.on_scalp(lead.reference)
        )
        return _spell(lead) if on_scalp and not _NEVER_EEG.search(label.upper()) else None

    def _modernise(self, electrode: str) -> str:
        if self._has_scalp and electrode in _ZERO_FOR_O:
            return _ZERO_FOR_O[electrode]
        return _OLD_NAMES.get(electrode, electrode) if self.on_scalp(electrode) else electrode


def _split(label: str) -> Lead:
    text = _TYPE_PREFIX.sub("", label.strip().upper())
    electrode, *rest = (part.strip(". ") for part in _DASH.split(text, maxsplit=1))
    reference = rest[0] if rest else ""
    if electrode in _SCALP:
        reference = _COPY_NUMBER.sub("", reference)
    joined = None if rest or electrode in _SCALP else _JOINED.fullmatch(electrode)
    # Without a dash, only a known pair of names is one: C3P is an electrode of its own.
    if (
        joined
        and joined[1] in _SCALP | _ZERO_FOR_O.keys()
        and joined[2] in _SCALP | _EARS | _ZERO_FOR_O.keys() | {COMMON_REFERENCE, "LE", "AV", "AVG", "EEG"}
    ):
        electrode, reference = joined.groups()
    return Lead(electrode, COMMON_REFERENCE if reference in ("", "EEG") else reference)


def _find_shafts(electrodes: set[str]) -> set[str]:
    """Return the names of 10-10 rows that here name a depth electrode, a grid or an amplifier's bank."""
    numbers: dict[str, set[int]] = defaultdict(set)
    for numbered in filter(None, map(_NUMBERED.fullmatch, electrodes)):
        if numbered[1] in _ROWS:
            numbers[numbered[1]].add(int(numbered[2]))

    def has_run(row: str, length: int) -> bool:
        return any(numbers[row].issuperset(range(first, first + length)) for first in numbers[row])

    shafts = {row for row in numbers if has_run(row, 4) and not numbers[row].issubset(_ROWS[row])}
    # A dense cap has runs too, such as F1 to F8, but it also has its poles or its midline.
    if ("FP" in numbers and "FP" not in shafts) or len(electrodes & _MIDLINE) >= 3:
        return shafts
    return shafts | {row for row in numbers if has_run(row, 5) or numbers[row] >= {1, 2, 3, 4}}


def _spell(lead: Lead) -> str:
    shown = lead[:1] if lead.reference == COMMON_REFERENCE else lead
    return "-".join(name.replace("FP", "Fp").replace("Z", "z") if name in _SCALP else name for name in shown)


def ecg_index(labels: Sequence[str]) -> int | None:
    """Return the index of the first ECG channel, or None."""
    return next((index for index, label in enumerate(labels) if _ECG.search(label)), None)


def may_be_eeg(label: str, unit: str) -> bool:
    """Tell whether a channel is not recognisably something else, or a dummy."""
    text = label.strip().upper()
    return (
        any(map(str.isalnum, text))
        and unit.casefold() not in _OTHER_UNITS
        and not _NEVER_EEG.search(text)
        and not _OTHER_SIGNAL.fullmatch(text.removeprefix("POL "))
    )
