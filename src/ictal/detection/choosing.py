"""Which model each subject of a study gets."""

import warnings
from collections.abc import Mapping
from pathlib import Path

from ictal.datasets.study import Study
from ictal.detection.detector import Detector
from ictal.errors import IctalWarning, ModelError
from ictal.files import PathLike
from ictal.outputs.folder import model_path

type Detectors = Detector | PathLike | Mapping[str, Detector] | None
"""One model for everyone, by default the bundled one; or each subject's own, in a folder or a dict."""


def is_per_subject(detectors: Detectors) -> bool:
    """Tell whether it takes a subject's name to choose among these models."""
    if detectors is None or isinstance(detectors, Detector):
        return False
    return isinstance(detectors, Mapping) or Path(detectors).is_dir()


def load_detector(detector: Detectors) -> Detector:
    """Return the one model that serves everyone."""
    if isinstance(detector, Mapping) or is_per_subject(detector):
        raise ModelError("This takes one model, not one for each subject. Name that subject's .ictal file.")
    if detector is None:
        return Detector.bundled()
    return detector if isinstance(detector, Detector) else Detector.load(detector)


def choose_detectors(detectors: Detectors, study: Study) -> dict[str, Detector]:
    """Return each subject's model. Those who have none get the bundled one, with a warning."""
    if isinstance(detectors, Mapping):
        own, where = {subject: detectors[subject] for subject in study if subject in detectors}, ""
    elif detectors is None or isinstance(detectors, Detector) or not is_per_subject(detectors):
        return dict.fromkeys(study, load_detector(detectors))
    else:
        folder, where = Path(detectors), f" in {detectors}"
        if not (files := {path for path in folder.iterdir() if path.suffix == ".ictal"}):
            raise ModelError(f"{folder} holds no .ictal file. Name a model, or a folder from `ictal adapt`.")
        paths = {subject: model_path(folder, subject) for subject in study}
        own = {subject: Detector.load(path) for subject, path in paths.items() if path in files}
    study.require_subjects(study.records)
    if others := [subject for subject in study if subject not in own]:
        message = f"There is no model for {', '.join(others)}{where}, so the bundled one is used."
        warnings.warn(message, IctalWarning, stacklevel=3)
    return {subject: own.get(subject) or Detector.bundled() for subject in study}
