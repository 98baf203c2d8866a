"""`ictal train`."""

from pathlib import Path
from typing import Any

import click

from ictal.cli import options as shared
from ictal.cli.console import count, say, workers_with_progress
from ictal.outputs.folder import model_path, require_model_path, require_writable


@click.command(short_help="Train a model on labelled recordings.")
@click.argument("data", type=shared.EXISTING)
@click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path),
    help="The model file; with --per-subject, a folder.",
)
@shared.study
@shared.recipe
@shared.recipe_options
@click.option("--per-subject", is_flag=True, help="Train one model for each subject.")
@shared.channels
@shared.time_scale
@shared.seed
@shared.jobs
@shared.cluster
def train(
    data: Path,
    out: Path,
    recipe: str,
    options: dict[str, str],
    per_subject: bool,
    channels: tuple[str, ...] | None,
    min_s: float | None,
    gap_s: float | None,
    seed: int,
    jobs: int | None,
    cluster: str | None,
    **reading: Any,
) -> None:
    """Train on the labelled recordings in DATA. Those without labels are listed and left out."""
    from ictal.datasets.reading import read_study
    from ictal.recipes.catalogue import get_recipe
    from ictal.training.train import train_models
    from ictal.training.tuning import TimeScale

    (require_writable if per_subject else require_model_path)(out)
    method, time_scale = get_recipe(recipe, options), TimeScale(min_s=min_s, gap_s=gap_s)
    study = read_study(data, **reading)
    for record in study.unlabelled:
        say(f"{record.recording.name}: no labels; left out")
    with workers_with_progress(jobs, cluster) as workers:
        for used, detector in train_models(
            study,
            method,
            per_subject=per_subject,
            channels=channels,
            time_scale=time_scale,
            seed=seed,
            workers=workers,
            scratch=out if per_subject else out.parent,
        ):
            detector.save(path := model_path(out, min(used)) if per_subject else out)
            n_seizures = sum(len(timeline.events) for timeline in used.values())
            hours = sum(record.duration_s for record in used.records) / 3600
            say(
                f"{path}: trained on {count(n_seizures, 'seizure')} in {hours:.1f} h from "
                f"{count(len(used), 'subject')}; threshold {detector.threshold:.3g}"
            )
