"""A user's own classifier or whole detector, as something that `evaluate` can train and test."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from ictal.datasets.excerpts import Excerpt
from ictal.datasets.study import Study
from ictal.detection.result import Detection
from ictal.detection.tracking import EventRule, find_events
from ictal.errors import ModelError
from ictal.models.step import Rows, Step
from ictal.recipes.default import Default
from ictal.recipes.recipe import TrainingRows
from ictal.recordings.recording import Recording
from ictal.training.tuning import TimeScale


@dataclass(frozen=True, kw_only=True)
class OwnClassifier(Default):
    """The default recipe's rows, with a scikit-learn classifier in the place of its trees."""

    classifier: Any

    # Few classifiers are as quick as the trees, which take twelve times as many rows.
    max_rows = 20_000
    mines = False

    def __hash__(self) -> int:
        return id(self.classifier)

    def fit(self, training: TrainingRows, *, seed: int, n_threads: int) -> Step:
        from sklearn import clone
        from sklearn.impute import SimpleImputer
        from sklearn.utils.validation import has_fit_parameter

        # Columns that compare with the background are missing at a recording's start.
        imputer = SimpleImputer(keep_empty_features=True)
        rows, classifier = imputer.fit_transform(training.rows), clone(self.classifier)
        unseeded = [name for name, value in classifier.get_params().items() if value is None]
        classifier.set_params(**{name: seed for name in unseeded if name.endswith("random_state")})
        if has_fit_parameter(classifier, "sample_weight"):
            classifier.fit(rows, training.classes, sample_weight=training.weights)
        else:
            chances = training.weights / training.weights.sum()
            drawn = np.random.default_rng(seed).choice(len(rows), len(rows), p=chances)
            classifier.fit(rows[drawn], training.classes[drawn])
        return _Fitted(imputer=imputer, classifier=classifier)


@dataclass(frozen=True, kw_only=True, eq=False)
class _Fitted(Step, kind="own_classifier"):
    imputer: Any
    classifier: Any

    def apply(self, rows: Rows) -> Rows:
        from scipy.special import expit

        complete = self.imputer.transform(rows)
        if hasattr(self.classifier, "predict_proba"):
            return np.asarray(self.classifier.predict_proba(complete))
        return np.asarray(expit(np.outer(self.classifier.decision_function(complete), [-1, 1])))


@runtime_checkable
class OwnDetector(Protocol):
    """Any detector. Its events are where the probability reaches its `threshold`, or 0.5 if it has none."""

    def fit(self, study: Study, /) -> object: ...

    def predict_proba(self, recording: Recording, /) -> ArrayLike: ...


def fit_and_detect(
    unfitted: OwnDetector, train: Sequence[Excerpt], test: Sequence[Excerpt], *, time_scale: TimeScale
) -> tuple[EventRule, list[Detection]]:
    """Fit a copy of the detector, so that no fold inherits anything from another, and test it."""
    detector = deepcopy(unfitted)
    detector.fit(Study(excerpt.cropped() for excerpt in train))
    times_s = {"min_s": time_scale.min_s, "merge_s": time_scale.gap_s}
    given: dict[str, Any] = {name: seconds for name, seconds in times_s.items() if seconds is not None}
    rule = EventRule(threshold=getattr(detector, "threshold", 0.5), **given)
    return rule, [_detect(detector, rule, excerpt) for excerpt in test]


def _detect(detector: OwnDetector, rule: EventRule, excerpt: Excerpt) -> Detection:
    recording = excerpt.cropped().recording
    given = np.asarray(detector.predict_proba(recording), dtype=np.float32)
    if given.ndim != 1 or not 0 <= len(given) - excerpt.stop_s <= 1 or ((given < 0) | (given > 1)).any():
        raise ModelError(
            f"predict_proba must give a probability or NaN for each of the {excerpt.stop_s} seconds of "
            f"{recording.name}, and gave an array of shape {given.shape}."
        )
    scores = np.full(excerpt.n_seconds, np.nan, dtype=np.float32)
    scores[excerpt.first_s : excerpt.stop_s] = given[excerpt.first_s : excerpt.stop_s]
    return Detection(
        events=tuple(find_events(scores, rule)),
        scores=scores,
        duration_s=excerpt.duration_s,
        start=excerpt.start,
        threshold=rule.threshold,
        channels=recording.labels,
    )
