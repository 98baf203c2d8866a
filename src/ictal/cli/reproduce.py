"""`ictal reproduce`."""

from pathlib import Path

import click

from ictal.cli import options
from ictal.cli.console import finish, say, show_table, workers_with_progress
from ictal.recipes import RECIPES


@click.command(short_help="Set a paper's claimed results beside measured ones.")
@click.argument("name", type=click.Choice([name for name in RECIPES if name != "default"]))
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    required=True,
    help="The Bonn sets, or labelled recordings.",
)
@click.option("--out", type=options.FOLDER, required=True, help="Folder for the report, tables and figures.")
@options.seed
@options.jobs
def reproduce(name: str, data: Path, out: Path, seed: int, jobs: int | None) -> None:
    """Measure one paper's method, under the paper's protocol and leak-free.

    kumar2022 takes CHB-MIT, whole or in clips. murugavel2016 takes Bonn: the folders Z, O, N, F and S. The
    other three used data of their own, and take Bonn or labelled recordings as a stand-in.
    """
    from ictal.papers import reproductions

    with workers_with_progress(jobs) as workers:
        result = reproductions.reproduce(name, data, out=out, seed=seed, workers=workers)
    say("\n".join(filter(None, [result.title, result.stand_in, result.data])))
    for table in result.tables.values():
        say(f"\n{table.title}")
        show_table(table.header, table.shown_rows())
    say("\n\n".join([f"\n{result}", *result.reasons, f"Report: {out / 'report.html'}"]))
    finish(result.problems)
