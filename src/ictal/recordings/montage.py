"""Choosing the signals to look at, from the channels that a file has."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from ictal.errors import ChannelError
from ictal.recordings.channel_names import COMMON_REFERENCE, Lead, Naming, may_be_eeg
from ictal.recordings.recording import Channel

_CHAINS = ("Fp1 F7 T7 P7 O1", "Fp1 F3 C3 P3 O1", "Fp2 F4 C4 P4 O2", "Fp2 F8 T8 P8 O2", "Fz Cz Pz")
DOUBLE_BANANA = tuple("-".join(pair) for chain in _CHAINS for pair in pairwise(chain.split()))


@dataclass(frozen=True, slots=True)
class Derivation:
    """The signal `channels[plus] - channels[minus]`, where None stands for zero."""

    name: str
    plus: int | None
    minus: int | None


type Montage = tuple[Derivation, ...]


class _Wiring:
    """A file's channels by the electrodes that they join. Of repeated channels, the first counts."""

    def __init__(self, labels: Sequence[str]) -> None:
        self.naming = Naming(labels)
        self._labels, self._folded = labels, [label.casefold() for label in labels]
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

    def find(self, name: str) -> Derivation | None:
        """Return the channel or the pair that a user calls `name`, if the file has it."""
        shown, wanted = self.naming.scalp_name(name) or name, self.naming.lead(name)
        if name.casefold() in self._folded:
            index = self._labels.index(name) if name in self._labels else self._folded.index(name.casefold())
            return Derivation(shown, index, None)
        if wanted.reference != COMMON_REFERENCE or wanted in self.indices:
            return self.derive(shown, wanted)
        # "C3" means C3-A2 if that is the electrode's only channel with a reference off the scalp.
        found = [
            Derivation(shown, index, None)
            for lead, index in self.indices.items()
            if lead.electrode == wanted.electrode and not self.naming.on_scalp(lead.reference)
        ]
        return found[0] if len(found) == 1 and self.naming.on_scalp(wanted.electrode) else None


def scalp_montage(labels: Sequence[str]) -> Montage:
    """Return the pairs of `DOUBLE_BANANA` that the labels allow, else the scalp channels as they are.

    Two electrodes make a pair only if they have the same reference. The result is empty for a file with no
    scalp channel.
    """
    wiring = _Wiring(labels)
    pairs = []
    for name in DOUBLE_BANANA:
        wanted = Lead(*name.upper().split("-"))
        if all(map(wiring.naming.on_scalp, wanted)) and (pair := wiring.derive(name, wanted)):
            pairs.append(pair)
    return tuple(pairs) or _as_they_are(map(wiring.naming.scalp_name, labels))


def named_montage(labels: Sequence[str], names: Sequence[str]) -> Montage:
    """Return the named channels, in the order given and without repeats.

    A name is a label in any spelling, or a pair such as F7-T7 that can be derived. Scalp channels take
    their usual spelling, and others keep the name given.

    Raises
    ------
    ChannelError
        If a name is neither.
    """
    wiring = _Wiring(labels)
    if missing := [repr(name) for name in names if not wiring.find(name)]:
        raise ChannelError(f"no channel {', '.join(missing)}. The recording has: {', '.join(labels)}.")
    return available_montage(labels, names)


def available_montage(labels: Sequence[str], names: Sequence[str]) -> Montage:
    """Return those of the named channels that the file has, as `named_montage` does."""
    found: dict[tuple[int | None, int | None], Derivation] = {}
    for derivation in filter(None, map(_Wiring(labels).find, names)):
        found.setdefault((derivation.plus, derivation.minus), derivation)
    return tuple(found.values())


def eeg_montage(channels: Sequence[Channel]) -> Montage:
    """Return every channel that is not recognisably something else, as it is: for rodents and depth EEG."""
    return _as_they_are(
        channel.label if may_be_eeg(channel.label, channel.unit) else None for channel in channels
    )


def _as_they_are(names: Iterable[str | None]) -> Montage:
    first_copies: dict[str, Derivation] = {}
    for index, name in enumerate(names):
        if name:
            first_copies.setdefault(name, Derivation(name, index, None))
    return tuple(first_copies.values())
