"""What a cross-validation found."""

from dataclasses import asdict, dataclass, field
from typing import Any

from ictal.detection.result import Detection
from ictal.labels.record import Record
from ictal.scoring.summary import Scores


@dataclass(frozen=True, slots=True, kw_only=True)
class FoldReport:
    """What one model was trained and tested on, or why it was `skipped`."""

    name: str
    test_subjects: tuple[str, ...]
    test_recordings: tuple[str, ...]
    train_hours: float
    test_hours: float
    threshold: float | None
    skipped: str | None


@dataclass(frozen=True, kw_only=True)
class Evaluation(Scores):
    """Held-out scores: `mean`, `total`, `subjects` and `problems` as from `ictal.score`, and more.

    Attributes
    ----------
    intervals : dict
        For each mean, its 95 % bootstrap interval over subjects, or None with one subject.
    settings : dict
        The data, split, recipe, seed and tolerances.
    unlabelled : tuple of str
        Recordings that were left out for want of labels.
    warnings : tuple of str
        What was warned of while the study was read and the models were trained.
    unadapted : Scores or None
        With `adapt`, the general model's figures on the same time.
    curve : list of dict
        Mean `event_sensitivity` and `false_alarms_per_day` at each `threshold`.
    held_out : list of (Record, Detection)
        Each tested recording, as judged by models that did not train on the judged part.
    """

    intervals: dict[str, tuple[float, float] | None]
    settings: dict[str, Any]
    folds: tuple[FoldReport, ...] = field(repr=False)
    unlabelled: tuple[str, ...]
    warnings: tuple[str, ...] = ()
    unadapted: Scores | None = None
    curve: list[dict[str, float | None]] = field(repr=False)
    held_out: list[tuple[Record, Detection]] = field(repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """Return the contents of `summary.json`."""
        return {
            **super().to_dict(),
            **({"unadapted": self.unadapted.to_dict()} if self.unadapted else {}),
            "intervals": self.intervals,
            "settings": self.settings,
            "unlabelled": self.unlabelled,
            "warnings": self.warnings,
            "folds": [asdict(fold) for fold in self.folds],
            "curve": self.curve,
        }

    def omissions(self) -> list[str]:
        """Return a line for each part of the study that the figures leave out."""
        lines = [
            f"{fold.name} ({fold.test_hours:.2f} h) was skipped: {fold.skipped}"
            for fold in self.folds
            if fold.skipped
        ]
        if self.unlabelled:
            named = ", ".join(self.unlabelled[:5])
            more = f" and {len(self.unlabelled) - 5} more" if len(self.unlabelled) > 5 else ""
            lines.append(f"Left out for want of labels: {named}{more}.")
        return lines
