"""Adapting a detector to each subject of a study."""

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Unpack

from ictal.adaptation.examples import Adaptation
from ictal.adaptation.stay import Stay
from ictal.datasets.reading import Data, StudyOptions, read_study
from ictal.datasets.study import Timeline
from ictal.detection.choosing import Detectors, choose_detectors
from ictal.errors import IctalWarning, OptionError, TrainingError, report_failures
from ictal.files import PathLike
from ictal.outputs.folder import model_path, require_model_path
from ictal.parallel import map_threads


def adapt(
    data: Data,
    detector: Detectors = None,
    *,
    out: PathLike | None = None,
    channels: Sequence[str] | None = None,
    jobs: int | None = None,
    on_subject: Callable[[str, Adaptation, Path | None], object] | None = None,
    **reading: Unpack[StudyOptions],
) -> Any:
    """Teach a detector what a subject's seizures look like. One labelled seizure is enough.

    Parameters
    ----------
    data, **reading
        One subject's `Timeline`, or anything that `ictal.read_study` takes. Rejected events teach what a
        seizure is not. Unlabelled time counts as background, and may hold seizures that nobody has found.
    detector : Detector or path, optional
        As in `ictal.detect`. One that is adapted already gets a new personal stage in place of its old one.
    out : path, optional
        The model file. For several subjects, a folder that gets a `<subject>.ictal` for each.
    channels : sequence of str, optional
        The default is an animal's own in a shared file, else the detector's choice, else all the EEG.
    jobs : int, optional
        How many subjects to adapt at once; the default is all cores. The result does not depend on it.
    on_subject : callable, optional
        Given each subject's name, what was learnt, and the file that was written.

    Returns
    -------
    Detector, or dict of Detector
        For several subjects, each one's by name. Those who can't be adapted are left out, with a warning.

    Raises
    ------
    TrainingError
        If no subject has a labelled seizure that can be judged.
    """
    study = read_study(data, **reading)
    study.require_subjects(study.records)
    if not study:
        raise TrainingError("\n".join([*study.problems, "There is no recording to adapt to."]))
    paths = {} if out is None else _plan_paths(Path(out), list(study))
    generals = choose_detectors(detector, study)

    def learn(timeline: Timeline) -> tuple[Adaptation | TrainingError, list[str]]:
        stay = Stay(timeline, generals[timeline.subject], channels=channels)
        try:
            return stay.learn(), stay.problems
        except TrainingError as error:
            return error, []

    report_failures(study.problems)
    adapted, refusals = {}, []
    for subject, (learnt, problems) in zip(study, map_threads(learn, study.values(), jobs), strict=True):
        report_failures(problems)
        if isinstance(learnt, TrainingError):
            refusals.append(str(learnt))
            continue
        for line in learnt.omissions:
            warnings.warn(f"{subject}: {line}, and is left out.", IctalWarning, stacklevel=2)
        adapted[subject] = learnt.detector
        if paths:
            learnt.detector.save(paths[subject])
        if on_subject:
            on_subject(subject, learnt, paths.get(subject))
    if not adapted:
        raise TrainingError("\n".join(refusals))
    report_failures(refusals)
    return adapted if len(study) > 1 else adapted[min(study)]


def _plan_paths(out: Path, subjects: Sequence[str]) -> dict[str, Path]:
    """Return each subject's model file, or refuse before the work starts."""
    if len(subjects) > 1 and out.suffix == ".ictal" and not out.is_dir():
        raise OptionError(
            f"{out} names one model, and there are {len(subjects)} subjects: {', '.join(subjects[:5])}"
            f"{', ...' * (len(subjects) > 5)}. Name a folder, or give one subject's recordings."
        )
    is_folder = len(subjects) > 1 or out.is_dir()
    paths = {subject: model_path(out, subject) if is_folder else out for subject in subjects}
    for path in paths.values():
        require_model_path(path)
    return paths
