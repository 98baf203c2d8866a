"""Find seizures in EEG: on any montage, on a laptop, with scores that can be trusted."""

from typing import TYPE_CHECKING

from ictal.lazy import lazy_names

if TYPE_CHECKING:
    from ictal.datasets.segments import load_segments
    from ictal.detection.detect import detect
    from ictal.detection.detector import Detector
    from ictal.detection.result import Detection
    from ictal.errors import IctalError
    from ictal.evaluation.evaluate import evaluate
    from ictal.evaluation.segments import evaluate_segments
    from ictal.events.event import Event
    from ictal.features.extract import extract_features
    from ictal.recordings.reading import read
    from ictal.recordings.recording import Recording
    from ictal.recordings.simulator import simulate
    from ictal.scoring.score import score
    from ictal.training.segments import SegmentClassifier, train_segments
    from ictal.training.train import train

__version__ = "0.1.0"

__all__ = [
    "Detection",
    "Detector",
    "Event",
    "IctalError",
    "Recording",
    "SegmentClassifier",
    "detect",
    "evaluate",
    "evaluate_segments",
    "extract_features",
    "load_segments",
    "read",
    "score",
    "simulate",
    "train",
    "train_segments",
]

# Names load on first use, so that `import ictal` costs nothing.
_HOMES = {
    "Detection": "detection.result",
    "Detector": "detection.detector",
    "Event": "events.event",
    "IctalError": "errors",
    "Recording": "recordings.recording",
    "detect": "detection.detect",
    "evaluate": "evaluation.evaluate",
    "extract_features": "features.extract",
    "read": "recordings.reading",
    "score": "scoring.score",
    "simulate": "recordings.simulator",
    "SegmentClassifier": "training.segment_classifier",
    "train_segments": "training.segments",
    "evaluate_segments": "evaluation.segments",
    "load_segments": "datasets.segments",
    "train": "training.train",
    "estimators": None,
    "reports": None,
}

__getattr__ = lazy_names(__name__, _HOMES)


def __dir__() -> list[str]:
    return list(_HOMES)
