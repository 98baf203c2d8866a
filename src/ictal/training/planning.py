"""A study's features: which channels of each recording, at what rate, and where they are stored."""

import math
import os
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from ictal.datasets.continuity import Continued, link_records
from ictal.detection.channels import as_names, training_montage
from ictal.detection.extraction import group_by_rate
from ictal.errors import ChannelError, IctalWarning, RecordingError, TrainingError
from ictal.files import scratch_folder
from ictal.labels.record import Record
from ictal.parallel import Workers
from ictal.recipes.recipe import Recipe
from ictal.recordings.montage import Montage, available_montage, named_montage
from ictal.recordings.recording import Recording
from ictal.training.feature_store import StoredFeatures, store_features


@contextmanager
def store_study(
    records: Sequence[Record],
    recipe: Recipe,
    *,
    channels: Sequence[str] | None = None,
    workers: Workers,
    scratch: Path | None = None,
) -> Iterator[tuple[list[StoredFeatures], list[str]]]:
    """Yield the recordings' features, and a line for each that failed. The features are deleted afterwards.

    They are kept in `scratch`, or the system's temporary folder; on a cluster, beside the recordings.
    """
    plans, problems = _plan(records, recipe, as_names(channels))
    rate_hz = recipe.rate_hz or min((plan.lowest_rate_hz for plan in plans), default=math.nan)
    paths = [plan.record.path for plan in plans if plan.record.recording.path]
    if scratch is None and workers.cluster and paths:
        scratch = Path(os.path.commonpath([path.parent for path in paths]))
    with scratch_folder(scratch, "features") as folder:
        workers.require_paths([folder, *paths])
        n_threads = workers.threads_per_job(len(plans))
        job = partial(_store_or_explain, recipe=recipe, rate_hz=rate_hz, folder=folder, n_threads=n_threads)
        results = list(workers.map(job, plans, "Computing features"))
        problems += [result for result in results if isinstance(result, str)]
        yield [result for result in results if isinstance(result, StoredFeatures)], problems


@dataclass(frozen=True, slots=True)
class _Plan:
    record: Record
    source: Continued
    montage: Montage
    any_scalp: bool

    @property
    def lowest_rate_hz(self) -> float:
        return min(_groups(self.source.recording, self.montage))


def _plan(
    records: Sequence[Record], recipe: Recipe, channels: Sequence[str] | None
) -> tuple[list[_Plan], list[str]]:
    plans, problems = [], []
    for record, source in zip(records, link_records(records, recipe.history_s), strict=True):
        recording = record.recording
        try:
            if record.channels:
                montage, any_scalp = named_montage(recording.channels, record.channels), False
            else:
                montage, any_scalp = training_montage(recording.channels, recipe, channels)
            # A recording that is bound to fail must not set the rate or the channels of all the others.
            for indices in _groups(recording, montage).values():
                recording.read_samples(indices, 0, 1)
            plans.append(_Plan(record, source, montage, any_scalp))
        except RecordingError as error:
            problems.append(record.explain(error))
    _require_named_channels([plan for plan in plans if not plan.record.channels], channels or ())
    if recipe.layout != "per_channel":
        plans = _with_common_channels(plans, recipe)
    return plans, problems


def _groups(recording: Recording, montage: Montage) -> dict[float, list[int]]:
    return group_by_rate(montage, [channel.rate_hz for channel in recording.channels])


def _require_named_channels(plans: Sequence[_Plan], names: Sequence[str]) -> None:
    """Raise for a name that no recording has, which is a slip rather than a difference in montage."""
    montages = dict.fromkeys(plan.source.recording.labels for plan in plans)
    for name in names if plans else ():
        if not any(available_montage(labels, [name]) for labels in montages):
            raise ChannelError(
                f"No recording has a channel {name!r}. Check --channels against {plans[0].record.name}, "
                f"which has: {', '.join(plans[0].source.recording.labels)}."
            )


def _with_common_channels(plans: list[_Plan], recipe: Recipe) -> list[_Plan]:
    """Cut the montages down to the channels that all share, in one order, as rows of fixed channels need."""
    if all(plan.record.channels for plan in plans) and len({len(plan.montage) for plan in plans}) <= 1:
        return plans
    counts = Counter(derivation.name for plan in plans for derivation in plan.montage)
    common = [name for name, count in counts.items() if count == len(plans)]
    if not common:
        raise TrainingError(
            f"Recipe {recipe.name} needs the same channels in every recording, and these share none. "
            "Choose recordings that do, or use the default recipe."
        )
    if dropped := [name for name in counts if name not in common]:
        narrowest = min(plans, key=lambda plan: len(plan.montage)).record.name
        warnings.warn(
            f"Recipe {recipe.name} takes only the channels that every recording has, and leaves out "
            f"{', '.join(dropped)}. {narrowest} has the fewest.",
            IctalWarning,
            stacklevel=2,
        )
    by_name = [{derivation.name: derivation for derivation in plan.montage} for plan in plans]
    return [
        replace(plan, montage=tuple(derivations[name] for name in common), any_scalp=False)
        for plan, derivations in zip(plans, by_name, strict=True)
    ]


def _store_or_explain(
    plan: _Plan, *, recipe: Recipe, rate_hz: float, folder: Path, n_threads: int
) -> StoredFeatures | str:
    try:
        return store_features(
            plan.record,
            plan.source,
            plan.montage,
            recipe=recipe,
            rate_hz=rate_hz,
            any_scalp=plan.any_scalp,
            folder=folder,
            n_threads=n_threads,
        )
    except RecordingError as error:
        return plan.record.explain(error)
