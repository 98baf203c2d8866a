"""Training a detector on a folder of labelled recordings."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from ictal.datasets.study import Study, load_study
from ictal.detection.detector import Detector
from ictal.errors import IctalWarning, TrainingError
from ictal.files import PathLike
from ictal.parallel import Workers
from ictal.recipes.catalogue import get_recipe
from ictal.recipes.recipe import Recipe
from ictal.training.feature_store import StoredFeatures
from ictal.training.fitting import fit_detector
from ictal.training.planning import store_study


def train(
    data: PathLike,
    *,
    labels: PathLike | None = None,
    recipe: str = "default",
    options: Mapping[str, object] | None = None,
    channels: Sequence[str] | None = None,
    unit: str | None = None,
    times: str | None = None,
    seed: int = 0,
    jobs: int | None = None,
    cluster: str | None = None,
) -> Detector:
    """Train a detector. Its calibration and threshold come from inner folds of the same data.

    Parameters
    ----------
    data : path
        A folder of recordings. Those without labels are left out, with a warning, as are unreadable ones.
    labels : path, optional
        A sheet of seizure times, or a reviewed folder. The default is the labels beside the recordings.
    recipe : str, default="default"
    options : mapping, optional
        The recipe's options.
    channels : sequence of str, optional
        The default is the scalp montage, or where there is none, every EEG channel.
    unit : {"uV", "mV", "V", "nV"}, optional
        The unit of channels whose header gives none.
    times : {"elapsed", "clock"}, optional
        How to read a sheet's `00:10:30`, if both ways fit.
    seed : int, default=0
    jobs : int, optional
        Threads; the default is all cores. The result does not depend on it.
    cluster : str, optional
        The address of a Dask scheduler.
    """
    method, workers = get_recipe(recipe, options), Workers(jobs=jobs, cluster=cluster)
    study = load_study(data, labels=labels, times=times)
    for path in study.unlabelled:
        warnings.warn(f"{path} has no labels, and is left out.", IctalWarning, stacklevel=2)
    with store_labelled(study, method, channels=channels, unit=unit, workers=workers) as (
        stored,
        problems,
    ):
        for problem in problems:
            warnings.warn(problem, IctalWarning, stacklevel=2)
        (result,) = fit_each([stored], seed=seed, workers=workers)
    if isinstance(result, TrainingError):
        raise result
    return result


@contextmanager
def store_labelled(
    study: Study,
    recipe: Recipe,
    *,
    channels: Sequence[str] | None,
    unit: str | None,
    workers: Workers,
    scratch: Path | None = None,
) -> Iterator[tuple[list[StoredFeatures], list[str]]]:
    """Like `store_study`, with the study's own problems added, and an error if nothing is left."""
    with store_study(
        study.recordings, recipe, channels=channels, unit=unit, workers=workers, scratch=scratch
    ) as (stored, failures):
        problems = [*study.problems, *failures]
        if not stored:
            advice = "Put an `_events.tsv` beside each recording, or name a sheet with --labels."
            raise TrainingError(
                "\n".join([*problems, f"No recording is both readable and labelled. {advice}"])
            )
        yield stored, problems


def fit_each(
    groups: Sequence[Sequence[StoredFeatures]], *, seed: int, workers: Workers
) -> Iterator[Detector | TrainingError]:
    """Yield a detector for each group of recordings, or why there is none."""
    job = partial(_fit_or_explain, seed=seed, n_threads=workers.threads_per_job(len(groups)))
    if len(groups) == 1 and not workers.cluster:
        # On this thread, Ctrl-C stops the fit at once.
        yield job(groups[0], progress=workers.progress)
    else:
        yield from workers.map(job, groups, "Training")


def _fit_or_explain(stored: Sequence[StoredFeatures], **settings: Any) -> Detector | TrainingError:
    try:
        return fit_detector(stored, **settings)
    except TrainingError as error:
        return error
