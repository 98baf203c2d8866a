"""Choosing the signals to look at from the channels that a file has, and saying why the others are not."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from ictal.errors import ChannelError
from ictal.recordings.channel_names import (
    COMMON_REFERENCE,
    Channels,
    Lead,
    Naming,
    Role,
    may_be_eeg,
    scalp_position,
    spell,
)
from ictal.recordings.recording import Channel

MIN_RATE_HZ = 50

_CHAINS = ("Fp1 F7 T7 P7 O1", "Fp1 F3 C3 P3 O1", "Fp2 F4 C4 P4 O2", "Fp2 F8 T8 P8 O2", "Fz Cz Pz")
DOUBLE_BANANA = tuple("-".join(pair) for chain in _CHAINS for pair in pairwise(chain.split()))
_TEN_TWENTY = frozenset(" ".join(_CHAINS).upper().split())
# With this many of those 19 electrodes the head is covered, and the ones between them add little.
_FULL_CAP = 16
# Neighbours count as equally near within this ratio, so that O1 is paired with both T7 and C3.
_AS_NEAR = 1.3
# A pair within one hemisphere tells the side of a seizure, so the midline counts as further away.
_MIDLINE_DISTANCE = 1.5

_REASONS: dict[Role, str] = {
    "scalp": "the double banana covers the head without it",
    "contact": "a contact beside scalp EEG",
    "spare": "a spare input",
    "reference": "a reference electrode",
    "unknown": "not the name of a scalp electrode",
    "not EEG": "not EEG",
}


@dataclass(frozen=True, slots=True)
class Derivation:
    """The signal `channels[plus] - channels[minus]`, where None stands for zero."""

    name: str
    plus: int | None
    minus: int | None


type Montage = tuple[Derivation, ...]


class _Wiring:
    """A file's channels by the electrodes that they join. Of repeated channels, the first counts."""

    def __init__(self, naming: Naming, indices: Iterable[int]) -> None:
        self.naming = naming
        self.indices: dict[Lead, int] = {}
        for index in indices:
            self.indices.setdefault(naming.lead(naming.labels[index]), index)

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

    def find(self, name: str) -> Derivation | None:
        """Return the channel or the pair that a user calls `name`, if the file has it."""
        labels = self.naming.labels
        shown, wanted = self.naming.scalp_name(name) or name, self.naming.lead(name)
        if name in labels:
            return Derivation(shown, labels.index(name), None)
        if name.casefold() in (folded := [label.casefold() for label in labels]):
            return Derivation(shown, folded.index(name.casefold()), None)
        if wanted.reference != COMMON_REFERENCE or wanted in self.indices:
            return self.derive(shown, wanted)
        # "C3" means C3-A2 if that is the electrode's only channel with a reference off the scalp.
        found = [
            Derivation(shown, index, None)
            for lead, index in self.indices.items()
            if lead.electrode == wanted.electrode and not self.naming.on_scalp(lead.reference)
        ]
        return found[0] if len(found) == 1 and self.naming.on_scalp(wanted.electrode) else None

    def nearest_pairs(self, electrode: str, others: Iterable[str]) -> list[Derivation]:
        """Pair an electrode with its nearest neighbours, never across the midline."""
        here = scalp_position(electrode)
        distances = {}
        for other in others:
            there = scalp_position(other)
            lead = Lead(*sorted((electrode, other), key=_front_to_back))
            is_beside = other != electrode and here.real * there.real >= 0
            if is_beside and (pair := self.derive(spell(lead), lead)):
                distances[pair] = abs(here - there) * (1 if here.real * there.real else _MIDLINE_DISTANCE)
        return [pair for pair, far in distances.items() if far <= _AS_NEAR * min(distances.values())]


def _front_to_back(electrode: str) -> tuple[float, float]:
    position = scalp_position(electrode)
    return -round(position.imag, 6), position.real


# An archive's thousands of files share a few sets of channels.
_name = lru_cache(maxsize=256)(Naming)


def naming_of(channels: Channels) -> Naming:
    """Return `Naming(channels)`, which is worked out once for each set of channels."""
    return _name(tuple(channels))


def scalp_montage(channels: Channels) -> Montage:
    """Return the pairs of `DOUBLE_BANANA` that the channels allow, and pairs for the electrodes left over.

    Two electrodes make a pair only if they have the same reference. If no pair of the double banana can be
    made, the scalp channels are returned as they are. The result is empty for a file with none.
    """
    return _scalp_montage(naming_of(channels))


@lru_cache(maxsize=256)
def _scalp_montage(naming: Naming) -> Montage:
    wiring = _Wiring(naming, (index for index, role in enumerate(naming.roles) if role == "scalp"))
    banana = {name: Lead(*name.upper().split("-")) for name in DOUBLE_BANANA}
    pairs = [
        pair
        for name, lead in banana.items()
        if all(map(naming.on_scalp, lead)) and (pair := wiring.derive(name, lead))
    ]
    stored = [Derivation(spell(lead), index, None) for lead, index in wiring.indices.items()]
    if not pairs:
        return tuple(stored)
    electrodes = sorted({name for lead in wiring.indices for name in lead if naming.on_scalp(name)})
    wanted = _TEN_TWENTY if len(_TEN_TWENTY.intersection(electrodes)) >= _FULL_CAP else electrodes
    for electrode in sorted(set(electrodes).intersection(wanted), key=_front_to_back):
        if not any(electrode in pair.name.upper().split("-") for pair in pairs):
            own = [one for one, lead in zip(stored, wiring.indices, strict=True) if electrode in lead]
            pairs += wiring.nearest_pairs(electrode, electrodes) or own
    return _without_repeats(pairs)


def named_montage(channels: Channels, names: Sequence[str]) -> Montage:
    """Return the named channels, in the order given and without repeats.

    A name is a label in any spelling, or a pair such as F7-T7 that can be derived. Scalp channels take
    their usual spelling, and others keep the name given.

    Raises
    ------
    ChannelError
        If a name is neither.
    """
    found = _find_all(channels, names)
    if missing := [repr(name) for name, derivation in zip(names, found, strict=True) if not derivation]:
        labels = ", ".join(naming_of(channels).labels)
        raise ChannelError(f"no channel {', '.join(missing)}. The recording has: {labels}.")
    return _without_repeats(found)


def available_montage(channels: Channels, names: Sequence[str]) -> Montage:
    """Return those of the named channels that the file has, as `named_montage` does."""
    return _without_repeats(_find_all(channels, names))


def _find_all(channels: Channels, names: Sequence[str]) -> list[Derivation | None]:
    return list(map(_Wiring(naming_of(channels), range(len(channels))).find, names))


def _without_repeats(derivations: Iterable[Derivation | None]) -> Montage:
    found: dict[tuple[int | None, int | None], Derivation] = {}
    for derivation in filter(None, derivations):
        found.setdefault((derivation.plus, derivation.minus), derivation)
    return tuple(found.values())


def eeg_montage(channels: Sequence[Channel]) -> Montage:
    """Return every channel that is not recognisably something else, as it is: for rodents and depth EEG."""
    first_copies: dict[str, Derivation] = {}
    for index, channel in enumerate(channels):
        if may_be_eeg(channel):
            first_copies.setdefault(channel.label, Derivation(channel.label, index, None))
    return tuple(first_copies.values())


def is_scalp_recording(channels: Channels) -> bool:
    """Tell whether a file's EEG is on the scalp, rather than on contacts or on channels with other names."""
    naming = naming_of(channels)
    return "scalp" in naming.roles and not naming.is_mostly_contacts


def default_montage(channels: Sequence[Channel]) -> Montage:
    """Return the scalp montage of a scalp recording, and all the EEG of any other as it is stored."""
    if is_scalp_recording(channels):
        return scalp_montage(channels)
    montage = eeg_montage(channels)
    # Telemetry adds slow channels under any name. If all are slow, the refusal to use them says so.
    slow = {index for index, channel in enumerate(channels) if channel.rate_hz < MIN_RATE_HZ}
    return tuple(derivation for derivation in montage if derivation.plus not in slow) or montage


def used_indices(montage: Montage) -> set[int]:
    """Return the indices of the channels that a montage reads."""
    return {index for one in montage for index in (one.plus, one.minus) if index is not None}


def why_unused(channels: Sequence[Channel], montage: Montage) -> list[str | None]:
    """Return, for each channel, why the default or scalp montage leaves it out, or None if it reads it."""
    naming, used = naming_of(channels), used_indices(montage)
    leads = {frozenset(naming.lead(naming.labels[index])) for index in used}

    def reason(channel: Channel, role: Role) -> str:
        if role == "not EEG":
            return f"typed {channel.type}" if channel.type else _REASONS[role]
        if frozenset(naming.lead(channel.label)) in leads:
            return "repeats another channel"
        if role == "contact" and naming.is_mostly_contacts and channel.rate_hz >= MIN_RATE_HZ:
            return "a contact, which `train` uses and a scalp model does not"
        return f"sampled below {MIN_RATE_HZ} Hz" if channel.rate_hz < MIN_RATE_HZ else _REASONS[role]

    return [
        None if index in used else reason(channel, role)
        for index, (channel, role) in enumerate(zip(channels, naming.roles, strict=True))
    ]
