"""Choosing the signals to look at, from the channels that a file has."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from ictal.errors import ChannelError
from ictal.recordings.channel_names import COMMON_REFERENCE, Lead, Naming, ecg_index, may_be_eeg
from ictal.recordings.recording import Channel

__all__ = [
    "DOUBLE_BANANA",
    "Derivation",
    "ecg_index",
    "eeg_montage",
    "named_montage",
    "scalp_montage",
]

_CHAINS = ("Fp1 F7 T7 P7 O1", "Fp1 F3 C3 P3 O1", "Fp2 F4 C4 P4 O2", "Fp2 F8 T8 P8 O2", "Fz Cz Pz")
DOUBLE_BANANA = tuple("-".join(pair) for chain in _CHAINS for pair in pairwise(chain.split()))


@dataclass(frozen=True, slots=True)
class Derivation:
    """The signal `channels[plus] - channels[minus]`, where None stands for zero."""

    name: str
    plus: int | None
    minus: int | None


class _Leads:
    """A file's channels by the electrodes that they join. Of repeated channels, the first counts."""

    def __init__(self, labels: Sequence[str]) -> None:
        self.naming = Naming(labels)
        self.indices: dict[Lead, int] = {}
        for index, label in enumerate(labels):
            self.indices.setdefault(self.naming.lead(label), index)

    def derive(self, name: str, wanted: Lead) -> Derivation | None:
        """Return a pair as stored, or reversed, or as the difference of two channels that share an end."""
        first, second = wanted
        if wanted in self.indices:
            return Derivation(name, self.indices[wanted], None)
        if (reverse := self.indices.get(Lead(second, first))) is not None:
            return Derivation(name, None, reverse)
        for (electrode, reference), index in self.indices.items():
            if electrode == first and (other := self.indices.get(Lead(second, reference))) is not None:
                return Derivation(name, index, other) if other != index else None
            if reference == second and (other := self.indices.get(Lead(electrode, first))) is not None:
                return Derivation(name, index, other) if other != index else None
        return None

    def only_channel_of(self, name: str, electrode: str) -> Derivation | None:
        """Return a scalp electrode's channel, if it has just one whose reference is not on the scalp."""
        indices = [
            index
            for lead, index in self.indices.items()
            if lead.electrode == electrode and not self.naming.on_scalp(lead.reference)
        ]
        return (
            Derivation(name, indices[0], None)
            if len(indices) == 1 and self.naming.on_scalp(electrode)
            else None
        )


def scalp_montage(labels: Sequence[str]) -> tuple[Derivation, ...]:
    """Return the pairs of `DOUBLE_BANANA` that the labels allow, else the scalp channels as they are.

    Two electrodes make a pair only if they have the same reference. The result is empty for a file with no
    scalp channel.
    """
    leads = _Leads(labels)
    pairs = []
    for name in DOUBLE_BANANA:
        wanted = Lead(*name.upper().split("-"))
        if all(map(leads.naming.on_scalp, wanted)) and (pair := leads.derive(name, wanted)):
            pairs.append(pair)
    return tuple(pairs) or _as_they_are(map(leads.naming.scalp_name, labels))


def named_montage(labels: Sequence[str], names: Sequence[str]) -> tuple[Derivation, ...]:
    """Return the named channels, in the order given and without repeats.

    A name is a label in any spelling, or a pair such as F7-T7 that can be derived. Scalp channels take
    their usual spelling, and others keep the name given.

    Raises
    ------
    ChannelError
        If a name is neither.
    """
    leads = _Leads(labels)
    folded = [label.casefold() for label in labels]
    found: dict[tuple[int | None, int | None], Derivation] = {}
    missing = []
    for name in names:
        shown, wanted = leads.naming.scalp_name(name) or name, leads.naming.lead(name)
        derivation: Derivation | None
        if name.casefold() in folded:
            index = labels.index(name) if name in labels else folded.index(name.casefold())
            derivation = Derivation(shown, index, None)
        elif wanted.reference == COMMON_REFERENCE and wanted not in leads.indices:
            derivation = leads.only_channel_of(shown, wanted.electrode)
        else:
            derivation = leads.derive(shown, wanted)
        if derivation:
            found.setdefault((derivation.plus, derivation.minus), derivation)
        else:
            missing.append(repr(name))
    if missing:
        raise ChannelError(f"no channel {', '.join(missing)}. The recording has: {', '.join(labels)}.")
    return tuple(found.values())


def eeg_montage(channels: Sequence[Channel]) -> tuple[Derivation, ...]:
    """Return every channel that is not recognisably something else, as it is: for rodents and depth EEG."""
    return _as_they_are(
        channel.label if may_be_eeg(channel.label, channel.unit) else None for channel in channels
    )


def _as_they_are(names: Iterable[str | None]) -> tuple[Derivation, ...]:
    first_copies: dict[str, Derivation] = {}
    for index, name in enumerate(names):
        if name:
            first_copies.setdefault(name, Derivation(name, index, None))
    return tuple(first_copies.values())
