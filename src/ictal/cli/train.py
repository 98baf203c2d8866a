"""`ictal train`."""

import os
import re
from collections import defaultdict
from pathlib import Path
from urllib.parse import quote

import click

from ictal.cli import options as shared
from ictal.cli.console import complain, count, say, workers_with_progress


@click.command(short_help="Train a model on labelled recordings.")
@click.argument("data", type=shared.EXISTING)
@click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path),
    help="The model file; with --per-subject, a folder.",
)
@shared.labels
@shared.times
@shared.recipe
@shared.recipe_options
@click.option("--per-subject", is_flag=True, help="Train one model for each subject.")
@shared.channels
@shared.unit
@shared.seed
@shared.jobs
@shared.cluster
def train(
    data: Path,
    out: Path,
    labels: Path | None,
    times: str | None,
    recipe: str,
    options: dict[str, str],
    per_subject: bool,
    channels: tuple[str, ...] | None,
    unit: str | None,
    seed: int,
    jobs: int | None,
    cluster: str | None,
) -> None:
    """Train on the labelled recordings in DATA. Those without labels are listed and left out."""
    from ictal.datasets.study import load_study
    from ictal.events.event import of_kind
    from ictal.recipes.catalogue import get_recipe
    from ictal.training.train import fit_each, store_labelled

    if per_subject:
        shared.require_writable(out)
    else:
        shared.require_model_path(out)
    method = get_recipe(recipe, options)
    study = load_study(data, labels=labels, times=times)
    for path in study.unlabelled:
        say(f"{data / path.relative_to(data.absolute())}: no labels; left out")
    with (
        workers_with_progress(jobs, cluster) as workers,
        store_labelled(
            study,
            method,
            channels=channels,
            unit=unit,
            workers=workers,
            scratch=out if per_subject else out.parent,
        ) as (stored, problems),
    ):
        for problem in problems:
            complain(problem)
        groups = defaultdict(list)
        for part in stored:
            name = re.sub(r"[^\w .-]", lambda odd: quote(os.fsencode(odd[0]), safe=""), part.subject)
            groups[out / f"{name}.ictal" if per_subject else out].append(part)
        results = fit_each(list(groups.values()), seed=seed, workers=workers)
        for (path, parts), result in zip(groups.items(), results, strict=True):
            if isinstance(result, Exception):
                problems.append(f"{parts[0].subject if per_subject else data}: {result}")
                complain(problems[-1])
                continue
            result.save(path)
            n_seizures = sum(len(of_kind(part.events, "seizure")) for part in parts)
            hours = sum(part.duration_s for part in parts) / 3600
            subjects = count(len({part.subject for part in parts}), "subject")
            say(
                f"{path}: trained on {count(n_seizures, 'seizure')} in {hours:.1f} h from {subjects}; "
                f"threshold {result.threshold:.3g}"
            )
    if problems:
        raise click.exceptions.Exit(1)
