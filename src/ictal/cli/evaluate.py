"""`ictal evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ictal.cli import options
from ictal.cli.console import say, show_table, workers_with_progress

if TYPE_CHECKING:
    from ictal.evaluation.result import Evaluation


@click.command(short_help="Cross-validate a recipe on labelled recordings.")
@click.argument("data", type=options.EXISTING)
@click.option("--out", type=options.FOLDER, required=True, help="Folder for the report, tables and events.")
@click.option(
    "--split",
    type=click.Choice(["subject", "record", "time"]),
    default="subject",
    show_default=True,
    help="Leave out subjects; or within each subject, recordings, or the time that comes next.",
)
@click.option(
    "--folds", type=int, metavar="N", help="The most folds, in all or for each subject. [default: 5]"
)
@click.option(
    "--step-hours", type=float, metavar="H", help="With --split time: the length of each test step."
)
@click.option(
    "--first-hours", type=float, metavar="H", help="With --split time: the first training span. [default: 5]"
)
@click.option(
    "--adapt",
    type=int,
    metavar="N",
    help="Adapt to each subject's first N seizures and test on what follows, beside the unadapted model.",
)
@options.model
@options.study
@options.recipe
@options.recipe_options
@options.channels
@options.time_scale
@options.tolerances
@options.seed
@options.jobs
@options.cluster
def evaluate(data: Path, out: Path, model: Path | None, **call: Any) -> None:
    """Train and test on the labelled recordings in DATA, never on the same ones at once.

    Everything that is learnt, the threshold included, is learnt inside each fold.
    """
    from ictal.evaluation.evaluate import evaluate
    from ictal.reports.evaluation import write_evaluation_report
    from ictal.scoring.wording import score_table

    def report(evaluation: Evaluation, folder: Path) -> None:
        show_table(*score_table(evaluation, unadapted=evaluation.unadapted))
        write_evaluation_report(evaluation, folder)

    with workers_with_progress(None) as workers:
        evaluate(data, detector=model, out=out, progress=workers.progress, report=report, **call)
    say(f"Report: {out / 'report.html'}")
