"""A model is a list of stages whose log-odds add up.

The first stage is the recipe's classifier. This module defines the stages that may follow it, and what they
can read.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ictal.features.context import Background, BackgroundCache, Series


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class StageInput:
    """The seconds to score, from `start_s` to `stop_s` on the recording's clock, and what lies around them.

    NaN marks a channel that is missing or holds no EEG.

    Attributes
    ----------
    known_features : ndarray of shape (n_seconds, n_channels, n_features)
        The recipe's features from second `first_s` on. They cover the model's context.
    read_montage : callable or None
        What `samples` calls. None where only features are at hand.
    held_background : Background or None
        During a long event, the background from before its onset.
    cache : BackgroundCache
        May be shared by the inputs of one subject.
    """

    known_features: Series
    first_s: int
    start_s: int
    stop_s: int
    channels: Sequence[str]
    read_montage: Callable[[int, int], Series] | None = None
    held_background: Background | None = None
    cache: BackgroundCache = field(default_factory=BackgroundCache)

    def features(self, start_s: int, stop_s: int) -> Series:
        """Return the features of these seconds: (n_seconds, n_channels, n_features)."""
        return self.known_features[start_s - self.first_s : stop_s - self.first_s]

    def background(self, start_s: int, stop_s: int) -> Background:
        """Return the background that these seconds are compared with."""
        if self.held_background:
            return self.held_background.held_for(stop_s - start_s)
        return self.cache.get(self.known_features, self.first_s, start_s, stop_s)

    def samples(self, start_s: int, stop_s: int) -> Series:
        """Return these seconds in microvolts at the model's rate: (n_channels, n_samples).

        They are read and resampled again on each call, so a stage asks only for those that it needs.
        """
        if self.read_montage is None:
            raise ValueError("This model reads samples, and its input holds only features.")
        return self.read_montage(start_s, stop_s)


@dataclass(frozen=True, kw_only=True, eq=False)
class Stage(ABC):
    """Adds its own log-odds to those of the stages before it.

    A subclass is a frozen dataclass, declared as `class Name(Stage, kind="name")` in a module that
    `ictal.models.file` imports. Its fields are numeric arrays, JSON scalars, steps or tuples of those. The
    file stores them by name, so `kind` and the field names are part of its format.
    """

    kind: ClassVar[str]
    kinds: ClassVar[dict[str, type[Stage]]] = {}

    def __init_subclass__(cls, *, kind: str) -> None:
        cls.kind = kind
        Stage.kinds[kind] = cls

    @property
    @abstractmethod
    def context_s(self) -> tuple[int, int]:
        """Seconds before and after a scored second whose features, background or samples are read."""

    @abstractmethod
    def log_odds(self, given: StageInput, so_far: Series) -> NDArray[np.floating[Any]]:
        """Return what to add to `so_far`, the earlier stages' sum for each second. NaN adds nothing.

        A second's result must have the same bits wherever the input starts and stops.
        """

    def missing_channels(self, channels: Sequence[str]) -> tuple[str, ...]:
        """Return the channels that the stage needs and `channels` lacks. If there are any, it is skipped."""
        return ()

    def check(self, rate_hz: float, n_features: int) -> None:  # noqa: B027
        """Raise `ValueError` if the stage does not suit a recipe with this rate and this many features."""
