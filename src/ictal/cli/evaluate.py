"""`ictal evaluate`."""

from pathlib import Path
from typing import Any

import click

from ictal.cli import options
from ictal.cli.console import complain, finish, say, show_table, workers_with_progress
from ictal.cli.tolerances import given, tolerance_options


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
@options.labels
@options.times
@options.recipe
@options.recipe_options
@options.channels
@options.unit
@tolerance_options
@options.seed
@options.jobs
@options.cluster
def evaluate(data: Path, out: Path, **call: Any) -> None:
    """Train and test on the labelled recordings in DATA, never on the same ones at once.

    Everything that is learnt, the threshold included, is learnt inside each fold.
    """
    from ictal.datasets.study import load_study
    from ictal.evaluation.evaluate import cross_validate
    from ictal.evaluation.outputs import OutputFolder, write_evaluation
    from ictal.evaluation.splits import Split
    from ictal.recipes.catalogue import get_recipe
    from ictal.reports.evaluation import write_evaluation_report
    from ictal.scoring.events import Tolerances
    from ictal.scoring.wording import score_table

    split = Split(kind=call["split"], **{name: call[name] for name in ("folds", "step_hours", "first_hours")})
    tolerances = Tolerances(
        **given({name: call[name] for name in ("before_s", "after_s", "merge_s", "split_s")})
    )
    recipe = get_recipe(call["recipe"], call["options"])
    study = load_study(data, labels=call["labels"], times=call["times"])
    folder = OutputFolder(out)
    with workers_with_progress(call["jobs"], call["cluster"]) as workers:
        evaluation = cross_validate(
            study,
            recipe,
            split,
            tolerances,
            channels=call["channels"],
            unit=call["unit"],
            seed=call["seed"],
            workers=workers,
            scratch=out,
        )
    # The figures come first, so that a full disk does not cost them too.
    show_table(*score_table(evaluation))
    with folder.replacing() as staging:
        write_evaluation(evaluation, staging)
        write_evaluation_report(evaluation, staging)
    say(f"Report: {out / 'report.html'}")
    for line in evaluation.omissions():
        complain(line)
    finish(evaluation.problems)
