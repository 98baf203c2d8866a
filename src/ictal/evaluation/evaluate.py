"""Cross-validating a recipe on a study."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from ictal import __version__
from ictal.datasets.study import Study, load_study
from ictal.errors import IctalWarning, OptionError, TrainingError
from ictal.evaluation.curve import sweep
from ictal.evaluation.held_out import run_folds
from ictal.evaluation.outputs import OutputFolder, write_evaluation
from ictal.evaluation.result import Evaluation
from ictal.evaluation.splits import Split
from ictal.files import PathLike
from ictal.parallel import Workers
from ictal.recipes.catalogue import get_recipe
from ictal.recipes.recipe import Recipe
from ictal.scoring.events import SZCORE, Tolerances
from ictal.scoring.intervals import bootstrap_interval
from ictal.scoring.summary import FIGURES, defined, summarise
from ictal.training.train import store_labelled


def evaluate(
    data: PathLike,
    *,
    split: str = "subject",
    folds: int | None = None,
    step_hours: float | None = None,
    first_hours: float | None = None,
    out: PathLike | None = None,
    labels: PathLike | None = None,
    recipe: str = "default",
    options: Mapping[str, object] | None = None,
    channels: Sequence[str] | None = None,
    unit: str | None = None,
    times: str | None = None,
    before_s: float = SZCORE.before_s,
    after_s: float = SZCORE.after_s,
    merge_s: float = SZCORE.merge_s,
    split_s: float = SZCORE.split_s,
    seed: int = 0,
    jobs: int | None = None,
    cluster: str | None = None,
) -> Evaluation:
    """Cross-validate. Each fold learns everything, its threshold included, from its training data alone.

    Parameters
    ----------
    data : path
        A folder of recordings.
    split : {"subject", "record", "time"}, default="subject"
        Leave out whole subjects; or within each subject, whole recordings, or the time that comes next.
    folds : int, optional
        The most folds, for the study or for each subject. The default is 5.
    step_hours, first_hours : float, optional
        For "time": the length of each test step, and of the first training span (5, or half of a subject
        who has under 6 h).
    out : path, optional
        A folder for `summary.json`, the tables, and the held-out events and scores.
    labels, recipe, options, channels, unit, times, seed, jobs, cluster
        As in `ictal.train`.
    before_s, after_s, merge_s, split_s : float
        As in `ictal.score`.

    Returns
    -------
    Evaluation
        `.mean`, `.intervals`, `.subjects`, `.folds` and `.held_out`. Recordings that can't be read, and
        folds that can't be trained, are left out with a warning.

    Raises
    ------
    TrainingError
        If no fold can be trained.
    """
    division = Split(kind=split, folds=folds, step_hours=step_hours, first_hours=first_hours)
    tolerances = Tolerances(before_s=before_s, after_s=after_s, merge_s=merge_s, split_s=split_s)
    method = get_recipe(recipe, options)
    if seed < 0:
        raise OptionError(f"seed must not be negative, got {seed}.")
    study = load_study(data, labels=labels, times=times)
    folder = None if out is None else OutputFolder(out)
    evaluation = cross_validate(
        study,
        method,
        division,
        tolerances,
        channels=channels,
        unit=unit,
        seed=seed,
        workers=Workers(jobs=jobs, cluster=cluster),
        scratch=folder.path if folder else None,
    )
    if folder:
        with folder.replacing() as staging:
            write_evaluation(evaluation, staging)
    for line in [*evaluation.problems, *evaluation.omissions()]:
        warnings.warn(line, IctalWarning, stacklevel=2)
    return evaluation


def cross_validate(
    study: Study,
    recipe: Recipe,
    split: Split,
    tolerances: Tolerances,
    *,
    channels: Sequence[str] | None,
    unit: str | None,
    seed: int,
    workers: Workers,
    scratch: Path | None,
) -> Evaluation:
    """Do the work of `evaluate`. `scratch` holds the features meanwhile."""
    with store_labelled(study, recipe, channels=channels, unit=unit, workers=workers, scratch=scratch) as (
        stored,
        problems,
    ):
        tested, folds = run_folds(split.divide(stored), seed=seed, workers=workers)
    if not tested:
        reasons = [f"{fold.name}: {fold.skipped}" for fold in folds]
        raise TrainingError("\n".join([*problems, "No fold can be trained.", *reasons]))
    scores = summarise([one.comparison() for one in tested], tolerances, problems)
    return Evaluation(
        **vars(scores),
        intervals={name: bootstrap_interval(defined(scores.subjects, name), seed=seed) for name in FIGURES},
        settings={
            "version": __version__,
            "split": split.kind,
            "folds": split.folds,
            "step_hours": split.step_hours,
            "first_hours": split.first_hours,
            "recipe": recipe.name,
            "options": asdict(recipe),
            "channels": channels,
            "seed": seed,
            # JSON has no infinity.
            "tolerances": {name: None if math.isinf(s) else s for name, s in asdict(tolerances).items()},
        },
        folds=tuple(folds),
        unlabelled=tuple(path.name for path in study.unlabelled),
        curve=sweep(tested, scores, tolerances),
        held_out=[(one.source, one.detection) for one in tested],
    )
