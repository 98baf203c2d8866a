"""`ictal score`."""

import json
from pathlib import Path
from typing import Any

import click

from ictal.cli import options
from ictal.cli.console import finish, show_table


@click.command(short_help="Score any detector's event files against labels.")
@click.argument("reference", type=options.EXISTING)
@click.argument("found", type=options.EXISTING)
@options.study
@click.option(
    "--duration",
    "duration_s",
    type=click.FloatRange(0, min_open=True),
    metavar="S",
    help="The length of a recording whose reference does not state it.",
)
@options.tolerances
@click.option(
    "--burden", type=options.FOLDER, help="Write seizures by day and by hour of day to this folder."
)
@options.as_json
def score(reference: Path, found: Path, burden: Path | None, as_json: bool, **settings: Any) -> None:
    """Score the events in FOUND against those in REFERENCE, by the SzCORE rules.

    Give two event files, or two folders of `_events.tsv` files with the same layout. REFERENCE may also be
    a folder of labelled recordings. A missing output counts as no detections, and the exit status is 1.
    """
    from ictal.evaluation.score import score
    from ictal.outputs.folder import OutputFolder
    from ictal.scoring.burden import compared_burden_tables
    from ictal.scoring.wording import score_table

    folder = burden and OutputFolder(burden, "score", ["labelled_burden_*.tsv", "found_burden_*.tsv"])
    scores = score(reference, found, **settings)
    if folder:
        for name, text in compared_burden_tables(scores.comparisons).items():
            folder.write(name, text)
    if as_json:
        click.echo(json.dumps(scores.to_dict(), indent=2))
    else:
        show_table(*score_table(scores))
    finish(scores.problems)
