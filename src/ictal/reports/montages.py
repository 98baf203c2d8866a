"""The montages in which a recording can be shown, laid out as EEG readers expect them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

from ictal.errors import ChannelError
from ictal.recordings.channel_names import Naming, ecg_index
from ictal.recordings.montage import DOUBLE_BANANA, Derivation, available_montage, eeg_montage, scalp_montage
from ictal.recordings.recording import Recording

Group = Literal["left", "right", "other", "ecg"]
COLOURS: dict[Group, str] = {"left": "#17479e", "right": "#b3261e", "other": "#1b1f24", "ecg": "#1d7a46"}

_TRANSVERSE_CHAINS = ("F7 Fp1 Fp2 F8", "F7 F3 Fz F4 F8", "T7 C3 Cz C4 T8", "P7 P3 Pz P4 P8", "P7 O1 O2 P8")
_TRANSVERSE = ["-".join(pair) for chain in _TRANSVERSE_CHAINS for pair in pairwise(chain.split())]
_ELECTRODE_ORDER = "FP1 FP2 F7 F8 T7 T8 P7 P8 F3 F4 C3 C4 P3 P4 O1 O2 FZ CZ PZ"
# With fewer channels, an average is mostly the channel itself, and transverse chains are loose pairs.
_MIN_CHANNELS = 8
_GAP_ROWS = 0.6


@dataclass(frozen=True, slots=True, kw_only=True)
class Line:
    """One row of a page: channel `plus` less the mean of the channels `minus`. Either may be missing.

    `row` counts down from the top of the page, and leaves a gap between chains.
    """

    name: str
    plus: int | None
    minus: tuple[int, ...]
    group: Group
    row: float = 0.0

    @property
    def indices(self) -> tuple[int, ...]:
        return self.minus if self.plus is None else (self.plus, *self.minus)


DisplayMontage = tuple[Line, ...]


def display_montages(recording: Recording, judged: Sequence[str] = ()) -> dict[str, DisplayMontage]:
    """Return the montages that a recording allows, by name. Each ends with the ECG, if there is one.

    The first is the one to open with: it shows all the channels in `judged`, which a detector has read.
    """
    labels, naming = recording.labels, Naming(recording.labels)

    def lines(derivations: Iterable[Derivation]) -> list[Line]:
        return [
            Line(
                name=derived.name,
                plus=derived.plus,
                minus=() if derived.minus is None else (derived.minus,),
                group=_side(derived.name, naming),
            )
            for derived in derivations
        ]

    banana = [pair for pair in scalp_montage(labels) if pair.name in DOUBLE_BANANA]
    transverse = available_montage(labels, _TRANSVERSE)
    is_judged_shown = set(judged) <= {pair.name for pair in banana}
    candidates = {
        "As detected": [] if is_judged_shown else _in_rows(lines(available_montage(labels, judged))),
        "Double banana": _in_chains(lines(banana)),
        "Transverse": _in_chains(lines(transverse)) if len(transverse) >= _MIN_CHANNELS else [],
        "Average": _average_reference(labels, naming),
        "As recorded": _in_rows(lines(eeg_montage(recording.channels))),
    }
    montages = {}
    for name, candidate in candidates.items():
        if shown := [line for line in candidate if _is_readable(recording, line)]:
            montages[name] = (*shown, *_ecg_below(shown, recording))
    if not montages:
        raise ChannelError(
            f"{recording.name} has no EEG channel with a known unit to show. It has: {', '.join(labels)}."
        )
    return montages


def _side(name: str, naming: Naming) -> Group:
    digits = [electrode[-1] for electrode in naming.lead(name) if naming.on_scalp(electrode)]
    parities = {int(digit) % 2 for digit in digits if digit.isdigit()}
    return "left" if parities == {1} else "right" if parities == {0} else "other"


def _in_rows(lines: Sequence[Line], gaps_before: Sequence[bool] = ()) -> list[Line]:
    return [replace(line, row=row + _GAP_ROWS * sum(gaps_before[:row])) for row, line in enumerate(lines)]


def _in_chains(pairs: Sequence[Line]) -> list[Line]:
    ends = [pair.name.split("-") for pair in pairs]
    return _in_rows(pairs, [above[1] != below[0] for above, below in pairwise(ends)])


def _average_reference(labels: Sequence[str], naming: Naming) -> list[Line]:
    scalp = [label for label in labels if naming.scalp_name(label)]
    references = Counter(naming.lead(label).reference for label in scalp)
    shared = max(references, key=references.__getitem__, default=None)
    electrodes = {
        naming.lead(label).electrode: labels.index(label)
        for label in reversed(scalp)
        if naming.lead(label).reference == shared
    }
    if len(electrodes) < _MIN_CHANNELS:
        return []
    order = [*_ELECTRODE_ORDER.split(), *sorted(electrodes, key=electrodes.__getitem__)]
    lines = [
        Line(
            name=f"{naming.scalp_name(electrode) or electrode}-Avg",
            plus=electrodes[electrode],
            minus=tuple(electrodes.values()),
            group=_side(electrode, naming),
        )
        for electrode in sorted(electrodes, key=order.index)
    ]
    lines.sort(key=lambda line: list(COLOURS).index(line.group))
    return _in_rows(lines, [above.group != below.group for above, below in pairwise(lines)])


def _ecg_below(lines: Sequence[Line], recording: Recording) -> list[Line]:
    index = ecg_index(recording.labels)
    if index is None or any(index in line.indices for line in lines):
        return []
    row = lines[-1].row + 1 + _GAP_ROWS
    ecg = Line(name=recording.labels[index], plus=index, minus=(), group="ecg", row=row)
    return [ecg] if _is_readable(recording, ecg) else []


def _is_readable(recording: Recording, line: Line) -> bool:
    """A channel whose unit is unknown, or a pair of two rates, can't be drawn to scale."""
    try:
        recording.read_samples(line.indices, 0, 1)
    except ChannelError:
        return False
    return True
