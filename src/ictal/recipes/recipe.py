"""What a method declares, so that one stream, one trainer and one model file can serve them all."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from ictal.features.context import Background
from ictal.features.pooling import mean_of_judged
from ictal.models.step import Rows, Step

Layout = Literal["per_channel", "side_by_side"]


@dataclass(frozen=True, slots=True, kw_only=True)
class TrainingRows:
    """What a recipe is fitted on.

    Attributes
    ----------
    rows : ndarray of shape (n_rows, width)
    classes : ndarray of shape (n_rows,)
        Class numbers from 0, each present. For recordings, 1 is seizure.
    weights : ndarray of shape (n_rows,)
        Mean 1. They balance subjects and undo the sampling; a method that takes no weights may ignore them.
    recording_ids : ndarray of shape (n_rows,)
        Equal for rows of one recording, or of one group of clips.
    n_channels : int
        How many channels lie side by side in a row; 1 for the `per_channel` layout.
    rough : bool
        The fit only guides the sampling, so speed matters more than accuracy.
    """

    rows: Rows
    classes: NDArray[np.intp]
    weights: NDArray[np.float64]
    recording_ids: NDArray[np.intp]
    n_channels: int
    rate_hz: float
    rough: bool = False


@dataclass(frozen=True, kw_only=True)
class Recipe(ABC):
    """A method: signal to windows to features to rows to probabilities.

    A subclass is a frozen dataclass. Its fields are the user's options (str, Literal, int, float or bool),
    and are stored in the model. It imports scikit-learn only inside `fit`, so that detection never does.
    """

    name: ClassVar[str]

    rate_hz: ClassVar[float | None] = None
    """The rate that recordings are brought to. None: the lowest among the training recordings."""

    lowpass_hz: ClassVar[float | None] = None
    """Where the resampling filter halves the amplitude. None: it only prevents aliasing."""

    window_s: ClassVar[float] = 2.0
    """Each second is scored from the window centred on it. Edges and gaps are padded by mirroring."""

    margin_s: ClassVar[float] = 0.0
    """Signal on both sides of a window, in which the recipe's own filter settles."""

    training_step_s: ClassVar[int] = 1
    """Train on every n-th second: the window's length, for a method whose windows do not overlap."""

    layout: ClassVar[Layout] = "per_channel"
    """`per_channel` serves any montage. `side_by_side` fixes the channels, and makes one row of a window.

    A method that reads a sequence lays its steps out along the row, as the Elman network's does.
    """

    leads: ClassVar[tuple[str, ...] | None] = None
    """The bipolar pairs that the method uses where the recordings have them. None: all."""

    max_rows: ClassVar[int] = 20_000
    """The most rows that `fit` is given."""

    tuning_folds: ClassVar[int] = 3
    """Inner folds whose held-out scores set the calibration and the threshold. 0: decide at even odds."""

    mines: ClassVar[bool] = False
    """Whether a first, rough fit finds the hard background and the channels that carry each seizure."""

    uses_rhythm_features: ClassVar[bool] = False
    """Whether the signal and features are those of `ictal.features.rhythm`.

    If so, what is not EEG is left out, and events get a side. The papers' methods do neither.
    """

    row_context_s: ClassVar[tuple[int, int]] = (0, 0)
    """Seconds of features before and after a second that `rows` reads."""

    @property
    def smoothing_context_s(self) -> tuple[int, int]:
        """Seconds of scores before and after a second that `log_odds` reads."""
        return 0, 0

    @property
    def history_s(self) -> int:
        """Seconds of features before a second that its score depends on."""
        return self.row_context_s[0] + self.smoothing_context_s[0]

    @property
    def future_s(self) -> int:
        """Seconds of features after a second that its score depends on."""
        return self.row_context_s[1] + self.smoothing_context_s[1]

    @property
    def preictal_s(self) -> float | None:
        """If set, only this many seconds before each seizure count as background in training."""
        return None

    def window_samples(self, rate_hz: float) -> tuple[int, int]:
        """Return the length of a window with both its margins, and that of one margin."""
        n_margin = round(self.margin_s * rate_hz)
        return round(self.window_s * rate_hz) + 2 * n_margin, n_margin

    @abstractmethod
    def extract_features(self, windows_uv: NDArray[np.float32], rate_hz: float, n_margin: int = 0) -> Rows:
        """Map finite windows (n, n_channels, n_samples) to finite features (n, n_channels, n_features).

        The first and last `n_margin` samples are the margin; whole clips have none. Runs on one thread.
        A window's features must be bit-identical whatever else is in the batch.
        """

    def rows(
        self,
        features: Rows,
        first_s: int,
        wanted: NDArray[np.intp],
        channels: Sequence[str],
        background: Background | None = None,
    ) -> Rows:
        """Lay out the seconds at the indices `wanted` as (n_wanted, rows per second, width).

        `features` is (n_seconds, n_channels, n_features), starts at second `first_s` of the recording,
        covers `row_context_s` around the wanted seconds, and is NaN where a channel can't be judged.
        A row's first column is NaN if and only if the row can't be judged. A recipe that compares with the
        past uses `background`, if it is given, in place of the one in `features`.
        """
        chosen = features[wanted]
        if self.layout == "per_channel":
            return chosen
        # A row of fixed channels can't leave one out, so the mean of the others stands in for it.
        chosen = np.where(np.isnan(chosen), mean_of_judged(chosen)[:, None], chosen)
        return chosen.reshape(len(wanted), 1, features.shape[1] * features.shape[2])

    @abstractmethod
    def fit(self, training: TrainingRows, *, seed: int, n_threads: int) -> Step:
        """Fit the method, and export it as a step that maps rows to class probabilities."""

    def prominence(self, rows: Rows, probabilities: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return how strongly each channel shows a seizure, by which an event's channels are named."""
        return probabilities

    def log_odds(self, probabilities: NDArray[np.float64]) -> NDArray[np.floating[Any]]:
        """Pool the rows' seizure probabilities, (n_seconds, rows per second), into log-odds per second.

        The input includes `smoothing_context_s`, which the result leaves out. NaN marks a row, and in the
        result a second, that can't be judged.
        """
        return logit(mean_of_judged(probabilities))


@lru_cache(maxsize=32)
def count_features(recipe: Recipe, rate_hz: float) -> int:
    """Return how many features the recipe gives one channel's window."""
    n_samples, n_margin = recipe.window_samples(rate_hz)
    window_uv = np.zeros((1, 1, max(1, n_samples)), dtype=np.float32)
    return int(recipe.extract_features(window_uv, rate_hz, n_margin).shape[-1])


def check_step(
    recipe: Recipe, step: Step, probe_rows: Rows, *, rate_hz: float, n_channels: int, n_classes: int
) -> None:
    """Raise `ValueError` unless a stored step takes the recipe's rows, and gives each class a probability."""
    before_s, after_s = recipe.row_context_s
    features = np.zeros((before_s + 1 + after_s, 1, count_features(recipe, rate_hz)), dtype=np.float32)
    width = recipe.rows(features, 0, np.array([before_s]), ["any"]).shape[2]
    width *= 1 if recipe.layout == "per_channel" else n_channels
    if probe_rows.shape[1] != width:
        raise ValueError(f"it takes rows of {probe_rows.shape[1]} columns, and its recipe makes {width}")
    with np.errstate(all="ignore"):
        scores = step.apply(probe_rows)
    if scores.shape[1] != n_classes or not ((scores >= 0) & (scores <= 1 + 1e-6)).all():
        raise ValueError(f"it does not give the probabilities of {n_classes} classes")


def logit(probabilities: Rows) -> Rows:
    """Return finite log-odds, even for a classifier that is certain."""
    bounded = np.clip(probabilities, 1e-7, 1 - 1e-7)
    return np.asarray(np.log(bounded / (1 - bounded)))
