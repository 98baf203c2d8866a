"""What a channel's label says: its electrode, its reference, and whether it is EEG at all."""

import cmath
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

from ictal.recordings.recording import INTRACRANIAL, Channel

COMMON_REFERENCE = "REF"

# Each row of the 10-10 system: its steps of 10 % towards the nose, and the numbers that it has.
_ROWS: dict[str, tuple[int, Sequence[int]]] = {
    "FP": (4, (1, 2)),
    "AF": (3, range(1, 11)),
    "F": (2, range(1, 11)),
    "FT": (1, range(7, 11)),
    "FC": (1, range(1, 7)),
    "T": (0, range(1, 11)),
    "C": (0, range(1, 7)),
    "TP": (-1, range(7, 11)),
    "CP": (-1, range(1, 7)),
    "P": (-2, range(1, 11)),
    "PO": (-3, range(1, 11)),
    "O": (-4, (1, 2, 9, 10)),
}
_MIDLINE = frozenset({"FPZ", "AFZ", "FZ", "FCZ", "CZ", "CPZ", "PZ", "POZ", "OZ", "IZ"})
_SCALP = _MIDLINE | {f"{row}{number}" for row, (_, numbers) in _ROWS.items() for number in numbers}
EARS = frozenset({"A1", "A2", "M1", "M2"})
_SAME_PLACE = {"T1": "FT9", "T2": "FT10", "A1": "T9", "A2": "T10", "M1": "TP9", "M2": "TP10"}
_OLD_NAMES = {"T3": "T7", "T4": "T8", "T5": "P7", "T6": "P8"}
_ZERO_FOR_O = {"01": "O1", "02": "O2", "0Z": "OZ"}
_REFERENCES = frozenset(
    {COMMON_REFERENCE, "LE", "AR", "AV", "AVG", "AVE", "CAR", "EEG", "A1A2", "A1+A2", "M1M2"}
)

# The fewest scalp electrodes that cover a head, as in neonatal and rapid-response EEG.
_CAP_ELECTRODES = 8
# An amplifier numbers its unused inputs on from the used ones, while a depth electrode starts near 1.
_FIRST_SPARE_INPUT = 17
_SPARE_STEMS = frozenset({"X", "AUX", "EXG", "EXT", "BIP", "BP", "BN", "NA", "NR", "MISC"})

_TYPE_PREFIX = re.compile(r"^(?:(?:[SI]?EEG|ECOG|POL)[\s_:.-]+|EEG(?=[A-Z]))")
_INTRACRANIAL_PREFIX = re.compile(r"\s*(?:[SI]EEG|ECOG)[\s_:.-]", re.IGNORECASE)
# MNE tells repeated labels apart by appending -0 and -1. Off the scalp, as in Rat-1, that is a name.
_COPY_NUMBER = re.compile(r"(?:^|-)\d$")
_SEPARATOR = re.compile(r"\s*[-\u2010-\u2015\u2212:/]+\s*")
_JOINED = re.compile(r"([A-Z]{1,2}(?:\d\d?|Z)|0[12Z])[\s_.(]*([A-Z0][A-Z\d+]*)\)?")
_NUMBERED = re.compile(r"(.*?)[\s_.-]*(\d{1,4})")

_ECG = re.compile(r"E[CK]G", re.IGNORECASE)
_NEVER_EEG = re.compile(
    r"E[CK]G|EMG|EOG|S[AP]O2|CO2|PHOTIC|PLET|PULSE|RESP|SNORE|FLOW|THORA|ABDO|TEMPERAT|ACTIVITY|ACCEL|GYRO"
    r"|BATTERY|STRENGTH|STATUS|TRIG|MARKER|EVENT|ANNOT|NASAL|THERM|EFFORT|IMPEDANCE|\bVNS\b|\b[LR]OC\b"
)
# These also occur inside the names of brain sites, so they count only as the start of a whole label.
_OTHER_SIGNAL = re.compile(
    r"\$.*|(?:(?:DC|CHIN|[LR]?LEG) ?\d*|ACC|TEMP|HR|PR|BP|IBI|MK|MARK|STI|STIM|SYNC|CHEST|LIGHT|POSITION"
    r"|OSAT)(?:[\s_-].*)?"
)
_OTHER_UNITS = frozenset({"%", "bpm", "degc", "°c", "c", "celsius", "mmhg", "cmh2o", "g", "boolean", "ohm"})

type Channels = Sequence[Channel | str]
"""A recording's channels, or only their labels."""

type Role = Literal["scalp", "contact", "spare", "reference", "unknown", "not EEG"]


class Lead(NamedTuple):
    """A channel as the difference of two electrodes, in capitals and by their modern names."""

    electrode: str
    reference: str


class Naming:
    """Reads labels in the light of all the channels of their file.

    C3 is a scalp electrode beside Fp1 and Cz, but the third contact of a depth electrode among C1 to C12.

    Attributes
    ----------
    labels : tuple of str
    roles : tuple of str
        What each channel is. A "contact" is intracranial, or one of a numbered series such as a dense net's.
    is_cap : bool
        Whether enough scalp electrodes are named to cover a head.
    is_mostly_contacts : bool
        Whether the contacts are what was recorded, and any scalp electrodes only accompany them.
    """

    def __init__(self, channels: Channels) -> None:
        typed = [Channel(one, 0, "") if isinstance(one, str) else one for one in channels]
        self.labels = tuple(channel.label for channel in typed)
        eeg = {channel: _split(channel.label) for channel in typed if may_be_eeg(channel)}
        written = {electrode for lead in eeg.values() for electrode in lead}
        inside = {lead.electrode for channel, lead in eeg.items() if _is_intracranial(channel)}
        outside = {lead.electrode for channel, lead in eeg.items() if not _is_intracranial(channel)}
        self._off_scalp = (inside - outside) | _find_shafts(written - (inside - outside))
        self._zero_is_o = any(map(self.on_scalp, written)) and "03" not in written

        scalp = {name for lead in eeg.values() for name in map(self._modernise, lead) if self.on_scalp(name)}
        self.is_cap = len(scalp) >= _CAP_ELECTRODES
        others = {name for name in written if not self.on_scalp(self._modernise(name))}
        series = _find_series(others, 3)
        # Beside a cap, names that come in twos are for the eyes, the jaw and the like.
        if not self.is_cap and len(twos := _find_series(others - EARS, 2)) > 1:
            series = twos | series
        spare = {stem for stem, names in series.items() if scalp and self._is_spare(stem, names)}

        def role(channel: Channel) -> Role:
            if channel not in eeg:
                return "not EEG"
            electrode = eeg[channel].electrode
            if _is_intracranial(channel):
                return "contact"
            if self.scalp_name(channel.label):
                return "scalp"
            stem = _stem(electrode)
            if stem in spare or (scalp and stem in _SPARE_STEMS):
                return "spare"
            if stem in series:
                return "contact"
            return "reference" if electrode in EARS | {COMMON_REFERENCE, "GND"} else "unknown"

        self.roles = tuple(map(role, typed))
        contacts = [
            eeg[one].electrode for one, role in zip(typed, self.roles, strict=True) if role == "contact"
        ]
        # Beside a whole cap, a single series is the rest of a net or of an amplifier.
        is_implant = not self.is_cap or bool(inside) or len(set(map(_stem, contacts))) > 1
        self.is_mostly_contacts = is_implant and len(contacts) >= max(1, len(scalp))

    @property
    def has_too_little_scalp(self) -> bool:
        """Whether the scalp electrodes are too few to speak for the recording, as Fz and Cz of an implant."""
        return self.is_mostly_contacts and not self.is_cap

    def on_scalp(self, electrode: str) -> bool:
        """Tell whether an electrode of a `Lead` belongs to the 10-10 system."""
        return electrode in _SCALP and electrode not in self._off_scalp

    def lead(self, label: str) -> Lead:
        """Return the electrodes that a label names."""
        return Lead(*map(self._modernise, _split(label)))

    def scalp_name(self, label: str) -> str | None:
        """Return the usual spelling of a scalp channel, such as F7-T7 or C3, or None for another channel."""
        lead = self.lead(label)
        on_scalp = self.on_scalp(lead.electrode) or (lead.electrode in EARS and self.on_scalp(lead.reference))
        return spell(lead) if on_scalp and not _NEVER_EEG.search(label.upper()) else None

    def _modernise(self, electrode: str) -> str:
        if self._zero_is_o and electrode in _ZERO_FOR_O:
            return _ZERO_FOR_O[electrode]
        return _OLD_NAMES.get(electrode, electrode) if self.on_scalp(electrode) else electrode

    def _is_spare(self, stem: str, numbers: set[int]) -> bool:
        continues_cap = self.is_cap and (not stem or (stem in _ROWS and min(numbers) > 2))
        return continues_cap or (stem in _ROWS and min(numbers) >= _FIRST_SPARE_INPUT)


def _split(label: str) -> Lead:
    text = _TYPE_PREFIX.sub("", unicodedata.normalize("NFKC", label).strip().upper())
    electrode, *rest = (part.strip(". ") for part in _SEPARATOR.split(text, maxsplit=1))
    reference = rest[0] if rest else ""
    if electrode in _SCALP:
        reference = _COPY_NUMBER.sub("", reference)
    elif reference.isdigit() and not electrode[-1:].isdigit() and electrode not in _ZERO_FOR_O:
        electrode, reference = f"{electrode}-{reference}", ""
    joined = None if rest or electrode in _SCALP else _JOINED.fullmatch(electrode)
    # Without a separator, only a known pair of names is one: C3P is an electrode of its own.
    if (
        joined
        and joined[1] in _SCALP | _ZERO_FOR_O.keys()
        and joined[2] in _SCALP | EARS | _ZERO_FOR_O.keys() | _REFERENCES
    ):
        electrode, reference = joined.groups()
    return Lead(electrode, COMMON_REFERENCE if reference in ("", "EEG") else reference)


def _is_intracranial(channel: Channel) -> bool:
    return channel.type in INTRACRANIAL or bool(_INTRACRANIAL_PREFIX.match(channel.label))


def _stem(electrode: str) -> str | None:
    return numbered[1] if (numbered := _NUMBERED.fullmatch(electrode)) else None


def _find_series(electrodes: Iterable[str], fewest: int) -> dict[str, set[int]]:
    """Return the numbers of each name that has at least `fewest`, such as LA1 to LA8."""
    numbers: dict[str, set[int]] = defaultdict(set)
    for numbered in filter(None, map(_NUMBERED.fullmatch, electrodes)):
        numbers[numbered[1]].add(int(numbered[2]))
    return {stem: found for stem, found in numbers.items() if len(found) >= fewest}


def _find_shafts(electrodes: set[str]) -> set[str]:
    """Return the 10-10 names that here belong to a depth electrode, a grid or an amplifier's bank.

    A cap has odd numbers on the left and even ones on the right, so only a dense one has 1, 2, 3 in a row.
    """
    # No cap is made of only the electrodes next to the midline, such as C1, C2, P1 and P2.
    named = electrodes & _SCALP
    if len(named) > 2 and named <= {f"{row}{number}" for row in "FCPT" for number in (1, 2)}:
        return named
    runs = [
        (row, run)
        for row, numbers in _find_series(electrodes, 3).items()
        for run in _consecutive(numbers)
        if row in _ROWS and len(run) >= (3 if run[0] <= 2 else 5) and f"{row}{run[0]}" in _SCALP
    ]
    n_undoubted = sum(_stem(name) not in dict(runs) for name in named)

    def is_shaft(row: str, run: list[int]) -> bool:
        fits_row = set(run) <= set(_ROWS[row][1])
        # A few scalp electrodes also accompany implants, so they vouch only for a symmetric row.
        is_symmetric = run[0] % 2 == 1 and run[-1] % 2 == 0
        is_in_cap = n_undoubted >= (3 if is_symmetric else _CAP_ELECTRODES)
        return not (is_in_cap and (fits_row or run[0] > 2))

    rows = {row for row, run in runs if is_shaft(row, run)}
    # Rows such as FT and TP start at 7 on the scalp.
    rows |= {row for row in ("FT", "TP") if {f"{row}5", f"{row}6"} <= electrodes}
    return {name for name in electrodes if _stem(name) in rows}


def _consecutive(numbers: set[int]) -> list[list[int]]:
    groups = groupby(enumerate(sorted(numbers)), key=lambda pair: pair[1] - pair[0])
    return [[number for _, number in group] for _, group in groups]


def spell(lead: Lead) -> str:
    """Return a scalp channel's usual name."""
    shown = lead[:1] if lead.reference == COMMON_REFERENCE else lead
    return "-".join(name.replace("FP", "Fp").replace("Z", "z") if name in _SCALP else name for name in shown)


def scalp_position(electrode: str) -> complex:
    """Return where a scalp or ear electrode lies, seen from above: 1 is T8, and 1j is Fpz."""
    electrode = _SAME_PLACE.get(electrode, electrode)
    row = electrode.rstrip("Z0123456789")
    steps = _ROWS[row][0] if row in _ROWS else -5
    midline = 0.25j * steps
    if electrode.endswith("Z"):
        return midline
    number = int(electrode[len(row) :])
    ring = cmath.rect(1, math.radians(18 * steps))
    outwards = (number + 1) // 2 / 4
    right = ring * max(1, outwards) if row in ("FP", "O") else midline + (ring - midline) * outwards
    return -right.conjugate() if number % 2 else right


def ecg_index(labels: Sequence[str]) -> int | None:
    """Return the index of the first ECG channel, or None."""
    return next((index for index, label in enumerate(labels) if _ECG.search(label)), None)


def may_be_eeg(channel: Channel) -> bool:
    """Tell whether a channel is not recognisably something else, or a dummy."""
    if channel.type:
        return channel.type in INTRACRANIAL
    text = channel.label.strip().upper()
    return (
        any(map(str.isalnum, text))
        and channel.unit.casefold() not in _OTHER_UNITS
        and not _NEVER_EEG.search(text)
        and not _OTHER_SIGNAL.fullmatch(text.removeprefix("POL "))
    )
