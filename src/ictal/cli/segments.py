"""`ictal segments`: short clips, one folder per class."""

from pathlib import Path
from typing import Any

import click

from ictal.cli import options as shared
from ictal.cli.console import finish, printable, say, show_table, workers_with_progress
from ictal.outputs.folder import require_model_path


def _split_merges(_: click.Context, __: click.Parameter, merges: tuple[str, ...]) -> dict[str, list[str]]:
    classes: dict[str, list[str]] = {}
    for merge in merges:
        name, _equals, listed = merge.rpartition("=")
        members = [member.strip() for member in listed.split(",")]
        classes.setdefault(name.strip() or "+".join(members), []).extend(members)
    return classes


_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_data = click.argument("data", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path))
_rate = click.option(
    "--rate", "rate_hz", type=float, metavar="HZ", help="Sampling rate of clips that state none."
)
_groups = click.option("--groups", type=_FILE, metavar="TSV", help="Related clips: columns file and group.")
_merge = click.option(
    "--merge",
    multiple=True,
    metavar="NAME=A,B",
    callback=_split_merges,
    help="Make one class of these folders. Repeatable.",
)


@click.group()
def segments() -> None:
    """Classify short clips, kept in one folder per class.

    Clips are text, CSV, .mat, .npy, EDF or BDF files, of any length and any number of channels.
    """


@segments.command()
@_data
@click.option(
    "--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The model to write."
)
@_rate
@shared.recipe
@shared.recipe_options
@_merge
@_groups
@shared.unit
@shared.seed
@shared.jobs
def train(out: Path, **settings: Any) -> None:
    """Train a model on every clip."""
    from ictal.training.segments import train_segments

    require_model_path(out)
    model = train_segments(**settings)
    model.save(out)
    say(f"Trained {model.recipe.name} on {model.n_clips} clips of {', '.join(model.class_names)}: {out}")


@segments.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=shared.EXISTING)
@click.option("--model", required=True, type=_FILE, help="A model from `ictal segments train`.")
@click.option(
    "--out", type=click.Path(path_type=Path), help="A .tsv or .csv file, or a folder for predictions.tsv."
)
@_rate
@shared.unit
@shared.jobs
def predict(paths: tuple[Path, ...], model: Path, out: Path | None, **settings: Any) -> None:
    """Print each clip's class and probabilities, or write them to --out."""
    from ictal.training.segments import SegmentClassifier

    if out is not None:
        out = out if out.suffix.lower() in (".tsv", ".csv") else out / "predictions.tsv"
    result = SegmentClassifier.load(model).predict_files(*paths, out=out, **settings)
    if result.paths and out is not None:
        say(f"Classified {len(result.paths)} clips: {out}")
    elif result.paths:
        click.echo("\t".join(map(printable, result.to_text().split("\t"))), nl=False)
    finish(result.problems)


@segments.command()
@_data
@click.option("--out", type=shared.FOLDER, help="Folder for the summary, the confusion matrix and a report.")
@_rate
@shared.recipe
@shared.recipe_options
@_merge
@_groups
@click.option(
    "--plain-folds", is_flag=True, help="Let related clips fall in different folds, which flatters."
)
@click.option("--folds", type=click.IntRange(min=2), default=10, metavar="N", help="Folds. [default: 10]")
@shared.unit
@shared.seed
@shared.jobs
def evaluate(out: Path | None, folds: int, jobs: int | None, **settings: Any) -> None:
    """Cross-validate, keeping duplicate and strongly correlated clips in one fold."""
    from ictal.evaluation.segments import evaluate_segments
    from ictal.reports.segments import CLASS_HEADER, class_rows, headline, report_folder, write_segment_report

    if out is not None:
        report_folder(out)
    with workers_with_progress(jobs) as workers:
        result = evaluate_segments(n_folds=folds, workers=workers, **settings)
    say(headline(result))
    show_table(CLASS_HEADER, class_rows(result))
    if out is not None:
        write_segment_report(result, out)
        say(f"Report: {out / 'report.html'}")
