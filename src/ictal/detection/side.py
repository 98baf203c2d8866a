"""The side on which a seizure starts, from the rhythm of its first seconds.

Each channel of the left side is set against its mirror image. Rhythm is amplitude weighted steeply by
periodicity, so movement and a loose electrode, which are large but irregular, count for little.
"""

import math
import re
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ictal.detection.extraction import Features
from ictal.events.event import Side
from ictal.features.rhythm import NAMES
from ictal.recordings.montage import DOUBLE_BANANA, scalp_montage

FIRST_SECONDS = 15

_ONE_SIDED_RATIO = 1.55
_EVEN_RATIO = 1.2
_LEAST_PERIODICITY = 0.4
# From 2.75 to 12.25 Hz. Eye movements lie below, and muscle above.
_BANDS = slice(NAMES.index("power_3hz"), NAMES.index("power_12hz"))
_PERIODICITY = NAMES.index("periodicity")
_ELECTRODES = {electrode for pair in DOUBLE_BANANA for electrode in pair.split("-")}


def measure_rhythm(features: Features, channels: tuple[str, ...]) -> NDArray[np.float64]:
    """Return each second's rhythm on the left, its rhythm on the right, and the amplitude of both sides.

    `features` are the default recipe's. A pair of mirror images counts only while both can be judged.
    """
    totals = np.zeros((len(features), 3))
    for pair in _mirror_images(channels):
        both = features[:, pair].astype(np.float64)
        amplitude = np.sqrt(np.exp(both[..., _BANDS]).cumsum(axis=2)[..., -1])
        rhythm = amplitude * np.expm1(both[..., _PERIODICITY]) ** 3
        measured = np.column_stack([rhythm, amplitude[:, 0] + amplitude[:, 1]])
        totals += np.where(np.isnan(measured[:, 2:]), 0, measured)
    return totals


def name_side(rhythm: list[list[float]]) -> Side:
    """Name the side from `measure_rhythm`'s rows for an event's first seconds."""
    left, right, amplitude = (math.fsum(second[column] for second in rhythm) for column in range(3))
    stronger, weaker = max(left, right), min(left, right)
    if stronger > _ONE_SIDED_RATIO * weaker:
        return "left" if left > right else "right"
    is_rhythmic = left + right > _LEAST_PERIODICITY**3 * amplitude
    return "bilateral" if is_rhythmic and stronger < _EVEN_RATIO * weaker else "unclear"


@lru_cache(maxsize=64)
def _mirror_images(channels: tuple[str, ...]) -> list[tuple[int, int]]:
    """Return the indices of each left scalp channel and its twin. Depth contacts' numbers mean no side."""
    pairs = []
    for left, name in enumerate(channels if scalp_montage(channels) else ()):
        twin = re.sub(r"\d+", lambda number: str(int(number[0]) + 1), name)
        is_left = twin != name and all(int(number) % 2 for number in re.findall(r"\d+", name))
        if is_left and twin in channels and name.split("-")[0] in _ELECTRODES:
            pairs.append((left, channels.index(twin)))
    return pairs
