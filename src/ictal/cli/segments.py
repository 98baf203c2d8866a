"""`ictal segments`: short clips, one folder per class."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ictal.cli import options as shared
from ictal.cli.console import finish, printable, say, show_table, workers_with_progress

if TYPE_CHECKING:
    from ictal.datasets.segments import Segments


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
def train(out: Path, groups: Path | None, seed: int, jobs: int | None, **source: Any) -> None:
    """Train a model on every clip."""
    from ictal.training.segments import train_segments

    shared.require_model_path(out)
    clips = _load(**source)
    recipe, options = source["recipe"], source["options"]
    train_segments(clips, recipe=recipe, options=options, groups=groups, seed=seed, jobs=jobs).save(out)
    say(f"Trained {recipe} on {len(clips.clips)} clips of {', '.join(clips.class_names)}: {out}")
    finish(clips.problems)


@segments.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=shared.EXISTING)
@click.option("--model", required=True, type=_FILE, help="A model from `ictal segments train`.")
@click.option(
    "--out", type=click.Path(path_type=Path), help="A .tsv or .csv file, or a folder for predictions.tsv."
)
@_rate
@shared.unit
@shared.jobs
def predict(
    paths: tuple[Path, ...],
    model: Path,
    out: Path | None,
    rate_hz: float | None,
    unit: str | None,
    jobs: int | None,
) -> None:
    """Print each clip's class and probabilities, or write them to --out."""
    from ictal.datasets.segments import find_clips
    from ictal.files import write_text
    from ictal.labels.tables import format_table
    from ictal.training.segments import SegmentClassifier

    classifier = SegmentClassifier.load(model)
    if out is not None and out.suffix.lower() not in (".tsv", ".csv"):
        out /= "predictions.tsv"
    if out is not None:
        shared.require_writable(out.parent)
    names = classifier.class_names
    header = ("file", "predicted", *(f"p_{name}" for name in names))
    found = {path: find_clips(path) for path in paths}
    files = list(dict.fromkeys(file for inside in found.values() for file in inside))
    if out is not None and out.resolve() in {file.resolve() for file in files}:
        raise click.BadParameter(f"{out} would be read as a clip. Write it elsewhere.", param_hint="--out")
    scores, problems = classifier.classify_files(files, rate_hz=rate_hz, unit=unit, jobs=jobs)
    problems += [f"{path} holds no clips." for path, inside in found.items() if not inside]
    rows = [(path, names[own.argmax()], *(f"{p:.6g}" for p in own)) for path, own in scores.items()]
    if rows and out is not None:
        delimiter = "," if out.suffix.lower() == ".csv" else "\t"
        write_text(out, format_table(header, rows, delimiter=delimiter))
        say(f"Classified {len(rows)} clips: {out}")
    elif rows:
        cells = [[printable(str(cell)) for cell in row] for row in (header, *rows)]
        click.echo(format_table(cells[0], cells[1:], delimiter="\t"), nl=False)
    finish(problems)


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
def evaluate(
    out: Path | None,
    groups: Path | None,
    plain_folds: bool,
    folds: int,
    seed: int,
    jobs: int | None,
    **source: Any,
) -> None:
    """Cross-validate, keeping duplicate and strongly correlated clips in one fold."""
    from ictal.evaluation.segments import evaluate_segments
    from ictal.reports.segments import CLASS_HEADER, class_rows, headline, write_segment_report

    clips = _load(**source)
    with workers_with_progress(jobs) as workers:
        result = evaluate_segments(
            clips,
            recipe=source["recipe"],
            options=source["options"],
            groups=groups,
            plain_folds=plain_folds,
            n_folds=folds,
            seed=seed,
            workers=workers,
        )
    say(headline(result))
    show_table(CLASS_HEADER, class_rows(result))
    if out is not None:
        write_segment_report(result, out)
        say(f"Report: {out / 'report.html'}")
    finish(clips.problems)


def _load(data: Path, recipe: str, options: dict[str, str], **reading: Any) -> Segments:
    from ictal.datasets.segments import load_segments
    from ictal.recipes.catalogue import get_segment_recipe

    # A mistyped option should not wait for thousands of clips to be read.
    get_segment_recipe(recipe, options)
    return load_segments(data, **reading)
