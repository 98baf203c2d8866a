"""Cross-validating a recipe on a study."""

import json
import math
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from ictal import __version__
from ictal.datasets.excerpts import Excerpt
from ictal.datasets.reading import Data, StudyOptions, read_study
from ictal.datasets.study import Study
from ictal.detection.choosing import Detectors, choose_detectors
from ictal.detection.results import output_stem
from ictal.detection.saving import write_event_and_score_files
from ictal.errors import IctalWarning, OptionError, TrainingError, noting_warnings, report_failures
from ictal.evaluation.adapting import run_adapted, usable_excerpts
from ictal.evaluation.held_out import fit_and_detect_stored, run_folds, sweep
from ictal.evaluation.own_methods import OwnClassifier, OwnDetector, fit_and_detect
from ictal.evaluation.result import Evaluation
from ictal.evaluation.splits import Split, after_first_seizures
from ictal.files import PathLike, write_text
from ictal.outputs.folder import OutputFolder, distinct
from ictal.outputs.receipts import EVENTS_SUFFIX, SCORES_SUFFIX
from ictal.parallel import Progress, Workers
from ictal.recipes.catalogue import get_recipe
from ictal.recipes.recipe import Recipe
from ictal.scoring.burden import TABLES, compared_burden_tables, format_figures
from ictal.scoring.events import SZCORE, Tolerances
from ictal.scoring.summary import FIGURES, bootstrap_interval, defined, summarise
from ictal.training.planning import store_study
from ictal.training.train import require_labelled
from ictal.training.tuning import TimeScale

_FILES = (
    "summary.json",
    "subjects.tsv",
    "subjects_unadapted.tsv",
    "report.html",
    "roc.png",
    "sensitivity.png",
    "timelines/*.png",
    f"held_out/**/*{EVENTS_SUFFIX}",
    f"held_out/**/*{SCORES_SUFFIX}",
    *(f"{side}_{name}" for side in ("labelled", "found") for name in TABLES),
)


def evaluate(
    data: Data,
    *,
    split: str = "subject",
    folds: int | None = None,
    step_hours: float | None = None,
    first_hours: float | None = None,
    adapt: int | None = None,
    detector: Detectors = None,
    out: PathLike | None = None,
    recipe: Any = "default",
    options: Mapping[str, object] | None = None,
    channels: Sequence[str] | None = None,
    min_s: float | None = None,
    gap_s: float | None = None,
    before_s: float = SZCORE.before_s,
    after_s: float = SZCORE.after_s,
    merge_s: float = SZCORE.merge_s,
    split_s: float = SZCORE.split_s,
    seed: int = 0,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress | None = None,
    report: Callable[[Evaluation, Path], object] | None = None,
    **reading: Unpack[StudyOptions],
) -> Evaluation:
    """Cross-validate. Each fold learns everything, its threshold included, from its training data alone.

    Parameters
    ----------
    data, **reading
        As in `ictal.read_study`.
    split : {"subject", "record", "time"}, default="subject"
        Leave out whole subjects; or within each subject, whole recordings, or the time that comes next.
    folds : int, optional
        The most folds, for the study or for each subject. The default is 5.
    step_hours, first_hours : float, optional
        For "time": the length of each test step, and of the first training span (5, or half of a subject
        who has under 6 h).
    adapt : int, optional
        Train nothing. Adapt `detector`, by default the bundled model, to each subject's first seizures, this
        many, and test it on what follows. The result's `unadapted` has the detector's own figures there.
    detector : Detector or path, optional
    out : path, optional
        A folder for `summary.json`, the tables, and the held-out events and scores.
    recipe : str, classifier or detector, default="default"
        A recipe's name; any scikit-learn classifier, which gets the default recipe's rows; or an object with
        `fit(study)`, and `predict_proba(recording)` that gives a probability for each second.
    options, channels, min_s, gap_s, seed, jobs, cluster
        As in `ictal.train`.
    progress : callable, optional
        Told the name of a stage, how many of its jobs are done, and how many there are.
    report : callable, optional
        Given the result and a folder, to add files to `out`, as the command adds its page.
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
    time_scale = TimeScale(min_s=min_s, gap_s=gap_s)
    if seed < 0:
        raise OptionError(f"seed must not be negative, got {seed}.")
    method = _method(recipe, options)
    trains = (folds, step_hours, first_hours, options or None, min_s, gap_s) != (None,) * 6
    _check_adapting(adapt, detector, trains=trains or split == "record" or recipe != "default")
    with noting_warnings(warned := list[str]()):
        study = read_study(data, **reading)
    warned += filter(None, (record.recording.discrepancy for record in study.labelled))
    study.require_subjects(study.labelled)
    folder = None if out is None else OutputFolder(out, "evaluate", _FILES)
    workers = Workers(jobs=jobs, cluster=cluster, progress=progress)
    problems = list(study.problems)
    unadapted = None
    if adapt is not None:
        with noting_warnings(warned):
            generals = choose_detectors(detector, Study(study.labelled))
            whole, failures = usable_excerpts(study.labelled, generals, channels)
            require_labelled(whole, problems := problems + failures)
            tested, before, reports = run_adapted(
                after_first_seizures(whole, adapt), generals, channels, workers
            )
        unadapted = summarise([one.comparison() for one in before], tolerances)
    elif isinstance(method, Recipe):
        scratch = folder.path if folder else None
        storing = store_study(study.labelled, method, channels=channels, workers=workers, scratch=scratch)
        with noting_warnings(warned), storing as (stored, failures):
            problems += failures
            require_labelled(stored, problems)
            divided = division.divide(stored)
            fit = partial(
                fit_and_detect_stored,
                time_scale=time_scale,
                seed=seed,
                n_threads=workers.threads_per_job(len(divided)),
            )
            tested, reports = run_folds(divided, fit, workers)
    else:
        require_labelled(whole := [Excerpt.of(record) for record in study.labelled], problems)
        # Nothing says that a user's detector can run on several threads.
        tested, reports = run_folds(
            division.divide(whole),
            partial(fit_and_detect, method, time_scale=time_scale),
            replace(workers, jobs=1),
        )
    if not tested:
        reasons = [f"{fold.name}: {fold.skipped}" for fold in reports]
        raise TrainingError("\n".join([*problems, "No fold can be trained.", *reasons]))
    scores = summarise([one.comparison() for one in tested], tolerances, problems)
    evaluation = Evaluation(
        **vars(scores),
        intervals={name: bootstrap_interval(defined(scores.subjects, name), seed=seed) for name in FIGURES},
        settings={
            "version": __version__,
            **{
                name: _describe(value)
                for name, value in {"data": data, "model": detector, **reading}.items()
                if value is not None
            },
            "split": split if adapt is None else "adapt",
            "adapt": adapt,
            "folds": folds,
            "step_hours": step_hours,
            "first_hours": first_hours,
            "recipe": None if adapt else recipe if isinstance(recipe, str) else type(recipe).__name__,
            "options": asdict(method)
            if isinstance(recipe, str) and isinstance(method, Recipe) and not adapt
            else {},
            "channels": channels,
            **asdict(time_scale),
            "seed": seed,
            # JSON has no infinity.
            "tolerances": {name: None if math.isinf(s) else s for name, s in asdict(tolerances).items()},
        },
        unadapted=unadapted,
        folds=tuple(reports),
        unlabelled=tuple(record.name for record in study.unlabelled),
        warnings=tuple(dict.fromkeys(warned)),
        curve=sweep(tested, scores, tolerances),
        held_out=[(one.source, one.detection) for one in tested],
    )
    if folder:
        with folder.replacing() as staging:
            if report:
                report(evaluation, staging)
            _write_evaluation(evaluation, staging)
    for line in evaluation.omissions():
        warnings.warn(line, IctalWarning, stacklevel=2)
    report_failures(evaluation.problems)
    return evaluation


def _describe(given: object) -> str:
    """Return a path or an option as it was given, and of an object in memory only its kind."""
    if isinstance(given, list | tuple) and all(isinstance(one, str | os.PathLike) for one in given):
        return ", ".join(map(os.fspath, given))
    return str(given) if isinstance(given, str | int | os.PathLike) else f"a {type(given).__name__}"


def _write_evaluation(evaluation: Evaluation, folder: Path) -> None:
    """Write the held-out events and scores, the tables, and `summary.json`."""
    stems = distinct(f"held_out/{output_stem(source).as_posix()}" for source, _ in evaluation.held_out)
    for stem, (_, detection) in zip(stems, evaluation.held_out, strict=True):
        write_event_and_score_files(detection, folder / stem)
    tables = {"subjects.tsv": evaluation, "subjects_unadapted.tsv": evaluation.unadapted}
    texts = {
        **{
            name: format_figures(list(scores.subjects[0]), [list(row.values()) for row in scores.subjects])
            for name, scores in tables.items()
            if scores
        },
        **compared_burden_tables(evaluation.comparisons),
        "summary.json": json.dumps(evaluation.to_dict(), indent=2, allow_nan=False) + "\n",
    }
    for name, text in texts.items():
        write_text(folder / name, text)


def _check_adapting(adapt: int | None, detector: Detectors, *, trains: bool) -> None:
    if adapt is None and detector is not None:
        raise OptionError("--model (detector=) is the model to adapt, so it needs --adapt (adapt=).")
    if adapt is not None and adapt < 1:
        raise OptionError(f"--adapt (adapt=) must be at least 1, got {adapt}.")
    if adapt is not None and trains:
        raise OptionError(
            "--adapt (adapt=) trains no recipe and makes its own split, so it takes no option of either. To "
            "adapt a recipe, train it on other subjects and give it as --model (detector=)."
        )


def _method(recipe: Any, options: Mapping[str, object] | None) -> Recipe | OwnDetector:
    if isinstance(recipe, str):
        return get_recipe(recipe, options)
    if options:
        raise OptionError("options= belongs to a recipe's name. Set your own object's parameters on it.")
    from sklearn.base import is_classifier

    if hasattr(recipe, "__sklearn_tags__") and is_classifier(recipe):
        return OwnClassifier(classifier=recipe)
    if isinstance(recipe, OwnDetector):
        return recipe
    raise OptionError(
        "recipe must be a recipe's name, a scikit-learn classifier, or an object with fit(study) and "
        f"predict_proba(recording); got {type(recipe).__name__}."
    )
