"""Training a detector on a study."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from ictal.datasets.excerpts import Excerpt
from ictal.datasets.reading import Data, StudyOptions, read_study
from ictal.datasets.study import Study
from ictal.detection.detector import Detector
from ictal.errors import IctalWarning, TrainingError, report_failures
from ictal.parallel import Workers
from ictal.recipes.catalogue import get_recipe
from ictal.recipes.recipe import Recipe
from ictal.training.feature_store import StoredFeatures
from ictal.training.fitting import fit_detector
from ictal.training.planning import store_study
from ictal.training.tuning import TimeScale


def train(
    data: Data,
    *,
    recipe: str = "default",
    options: Mapping[str, object] | None = None,
    channels: Sequence[str] | None = None,
    min_s: float | None = None,
    gap_s: float | None = None,
    seed: int = 0,
    jobs: int | None = None,
    cluster: str | None = None,
    **reading: Unpack[StudyOptions],
) -> Detector:
    """Train a detector. Its calibration and threshold come from inner folds of the same data.

    Parameters
    ----------
    data, **reading
        As in `ictal.read_study`. Unlabelled and unreadable recordings are left out, with a warning.
    recipe : str, default="default"
    options : mapping, optional
        The recipe's options.
    channels : sequence of str, optional
        The default is the scalp montage, or where there is none, every EEG channel.
    min_s, gap_s : float, optional
        The shortest event to report, and the shortest gap between two events. By default they follow the
        labels, up to 5 s and 10 s. With a `min_s` under 5 s, scores are smoothed less too.
    seed : int, default=0
    jobs : int, optional
        Threads; the default is all cores. The result does not depend on it.
    cluster : str, optional
        The address of a Dask scheduler.
    """
    time_scale = TimeScale(min_s=min_s, gap_s=gap_s)
    study = read_study(data, **reading)
    for record in study.unlabelled:
        warnings.warn(f"{record.path} has no labels, and is left out.", IctalWarning, stacklevel=2)
    workers = Workers(jobs=jobs, cluster=cluster)
    ((_, detector),) = train_models(
        study,
        get_recipe(recipe, options),
        channels=channels,
        time_scale=time_scale,
        seed=seed,
        workers=workers,
    )
    return detector


def train_models(
    study: Study,
    recipe: Recipe,
    *,
    per_subject: bool = False,
    channels: Sequence[str] | None,
    time_scale: TimeScale,
    seed: int,
    workers: Workers,
    scratch: Path | None = None,
) -> Iterator[tuple[Study, Detector]]:
    """Yield one detector, or one for each subject, with the records that it learnt from."""
    with store_study(study.labelled, recipe, channels=channels, workers=workers, scratch=scratch) as (
        stored,
        failures,
    ):
        require_labelled(stored, problems := [*study.problems, *failures])
        report_failures(problems)
        groups = defaultdict(list)
        for part in stored:
            groups[part.subject if per_subject else ""].append(part)
        job = partial(
            _fit_or_explain, time_scale=time_scale, seed=seed, n_threads=workers.threads_per_job(len(groups))
        )
        if len(groups) == 1 and not workers.cluster:
            # On this thread, Ctrl-C stops the fit at once.
            results = iter([job(stored, progress=workers.progress)])
        else:
            results = workers.map(job, groups.values(), "Training")
        for (subject, parts), result in zip(groups.items(), results, strict=True):
            if isinstance(result, Detector):
                yield Study(part.source for part in parts), result
            elif per_subject:
                report_failures([f"{subject}: {result}"])
            else:
                raise result


def require_labelled(usable: Sequence[Excerpt], problems: Sequence[str]) -> None:
    """Raise `TrainingError` if nothing is left to learn from."""
    if not usable:
        advice = "Put an `_events.tsv` beside each recording, or name a sheet with --labels (labels=)."
        raise TrainingError("\n".join([*problems, f"No recording is both readable and labelled. {advice}"]))


def _fit_or_explain(stored: Sequence[StoredFeatures], **settings: Any) -> Detector | TrainingError:
    try:
        return fit_detector(stored, **settings)
    except TrainingError as error:
        return error
