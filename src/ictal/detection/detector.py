"""A trained detector: its recipe, fitted arrays, calibration and event rule."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path

from ictal.detection.channels import as_names, detection_montage
from ictal.detection.prediction import Calibration, Model
from ictal.detection.stream import Stream
from ictal.detection.tracking import EventRule
from ictal.errors import ChannelError
from ictal.files import PathLike
from ictal.models.file import StoredModel, damaged, pack_model, read_model, write_model
from ictal.models.personal import PersonalStage
from ictal.models.step import Rows
from ictal.recipes.catalogue import get_recipe
from ictal.recipes.recipe import check_step, count_features
from ictal.recordings.channel_names import Channels
from ictal.recordings.montage import MIN_RATE_HZ, Montage, available_montage, named_montage, scalp_montage
from ictal.recordings.recording import MAX_CHANNELS, MAX_RATE_HZ

BUNDLED_PATH = Path(__file__).parent.parent / "models" / "bundled.ictal"
_MAX_CONTEXT_S = 600


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Detector(Model):
    """Get one from `ictal.train`, `ictal.adapt`, `Detector.load` or `Detector.bundled`.

    Attributes
    ----------
    any_scalp : bool
        Whether it takes whichever scalp montage a recording allows.
    channels : tuple of str
        The channels that it knows by name.
    training_hashes : tuple of str
        `Recording.fingerprint` of each training recording.
    """

    any_scalp: bool
    channels: tuple[str, ...]
    probe_rows: Rows
    training_hashes: tuple[str, ...]

    def __repr__(self) -> str:
        channels = ", ".join(["any scalp montage"] * self.any_scalp + list(self.channels))
        adapted = f", adapted on {len(self.personal.channels)} channels" if self.personal else ""
        return f"<Detector {self.recipe.name}{adapted}: {channels}; threshold {self.threshold:.3g}>"

    @property
    def personal(self) -> PersonalStage | None:
        """The stage that `ictal.adapt` added, if any."""
        return next((stage for stage in self.added_stages if isinstance(stage, PersonalStage)), None)

    def unadapted(self) -> Detector:
        """Return a copy with only the general stages."""
        return replace(self, added_stages=tuple(one for one in self.added_stages if one is not self.personal))

    @property
    def threshold(self) -> float:
        """The probability that an event must reach."""
        return self.rule.threshold

    @staticmethod
    def load(path: PathLike) -> Detector:
        """Read a model file. Raises `ModelError` if it is damaged, or from a newer ictal."""
        stored = read_model(path, task="recordings")
        try:
            detector = Detector(
                recipe=get_recipe(stored.recipe, stored.options),
                step=stored.step,
                calibration=Calibration(**stored.settings["calibration"]),
                rule=EventRule(**stored.settings["events"]),
                rate_hz=stored.rate_hz,
                any_scalp=bool(stored.settings["any_scalp"]),
                channels=stored.channels,
                separate_channels=bool(stored.settings["separate_channels"]),
                added_stages=stored.added_stages,
                probe_rows=stored.probe_rows,
                training_hashes=stored.training_hashes,
            )
            detector._check_parts_agree()
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise damaged(path, error) from error
        return detector

    def _check_parts_agree(self) -> None:
        if self.recipe.rate_hz not in (None, self.rate_hz) or not MIN_RATE_HZ <= self.rate_hz <= MAX_RATE_HZ:
            raise ValueError(f"its rate is {self.rate_hz} Hz")
        if len(self.channels) > MAX_CHANNELS or not (self.channels or self.any_scalp):
            raise ValueError(f"it names {len(self.channels)} channels")
        n_channels = 1 if self.separate_channels else len(self.channels)
        check_step(
            self.recipe, self.step, self.probe_rows, rate_hz=self.rate_hz, n_channels=n_channels, n_classes=2
        )
        for stage in self.added_stages:
            stage.check(self.rate_hz, count_features(self.recipe, self.rate_hz))
            if not all(0 <= seconds <= _MAX_CONTEXT_S for seconds in stage.context_s):
                raise ValueError(f"its {stage.kind} stage reads {stage.context_s} s around each second")

    @staticmethod
    @cache
    def bundled() -> Detector:
        """Return the model that comes with ictal, for human scalp EEG."""
        return Detector.load(BUNDLED_PATH)

    def save(self, path: PathLike) -> None:
        """Write the model file."""
        write_model(self._stored(), path)

    def digest(self) -> str:
        """Return a hash of everything that the detector's results depend on."""
        return hashlib.sha256(b"".join(pack_model(self._stored()).values())).hexdigest()

    def _stored(self) -> StoredModel:
        return StoredModel(
            task="recordings",
            recipe=self.recipe.name,
            options=asdict(self.recipe),
            rate_hz=self.rate_hz,
            channels=self.channels,
            settings={
                "calibration": asdict(self.calibration),
                "events": asdict(self.rule),
                "any_scalp": self.any_scalp,
                "separate_channels": self.separate_channels,
            },
            step=self.step,
            added_stages=self.added_stages,
            probe_rows=self.probe_rows,
            training_hashes=self.training_hashes,
        )

    def with_threshold(self, threshold: float | None) -> Detector:
        """Return a copy with another threshold, or for None the detector itself."""
        return (
            self if threshold is None else replace(self, rule=replace(self.rule, threshold=float(threshold)))
        )

    def montage(self, labels: Channels, channels: str | Sequence[str] | None = None) -> Montage:
        """Return the signals to score in a recording with these labels: `channels`, or the model's choice."""
        chosen = as_names(channels)
        if self.recipe.layout != "per_channel" and not self.separate_channels:
            montage = named_montage(labels, chosen or self.channels)
            if len(montage) != len(self.channels):
                raise ChannelError(
                    f"this model takes {len(self.channels)} channels, in the order "
                    f"{', '.join(self.channels)}; got {len(montage)}."
                )
            return montage
        if chosen:
            return named_montage(labels, chosen)
        # An adapted model judges its subject's channels: an animal's, say, or those that the user chose.
        names = self.personal.channels if self.personal else ()
        scalp = {pair.name for pair in scalp_montage(labels)} if names and self.any_scalp else set()
        if not scalp.issuperset(names) and len(own := available_montage(labels, names)) == len(names):
            return own
        return detection_montage(labels, self.recipe, self.channels, any_scalp=self.any_scalp)

    def stream(
        self,
        rate_hz: float | Sequence[float],
        labels: Channels,
        *,
        threshold: float | None = None,
        channels: Sequence[str] | None = None,
    ) -> Stream:
        """Start detecting in live signal. `rate_hz` is one rate, or one for each of `labels`."""
        labels = [labels] if isinstance(labels, str) else list(labels)
        return Stream(self.with_threshold(threshold), self.montage(labels, channels), rate_hz, len(labels))
