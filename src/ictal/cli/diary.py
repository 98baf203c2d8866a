"""`ictal diary`."""

from pathlib import Path
from typing import Any

import click

from ictal.cli import options
from ictal.cli.console import say, show_table

_COLUMNS = ("hours_judged", "seizures", "accepted", "undecided", "seizures_per_24h")


@click.command(short_help="Count seizures by subject, day and group.")
@click.argument("folder", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--groups",
    type=options.EXISTING,
    metavar="SHEET",
    help="Each subject's group, and optionally day 0 and code.",
)
@click.option(
    "--lights", metavar="07:00-19:00", help="When the lights are on, to count light and dark apart."
)
@click.option(
    "--cluster-hours",
    type=click.FloatRange(0, min_open=True),
    default=24,
    metavar="H",
    help="Three seizures within this time are a cluster. [default: 24]",
)
@click.option("--out", type=options.FOLDER, help="Where to write. [default: DIR/diary]")
@options.study
def diary(folder: Path, out: Path | None, **call: Any) -> None:
    """Write the tables and figures of a seizure diary.

    DIR is a folder that `ictal detect` wrote, reviewed or not, or a folder of labelled recordings.
    """
    from ictal.diaries.diary import diary
    from ictal.diaries.page import describe_review, format_figure

    out = out or folder / "diary"
    made = diary(folder, out=out, **call)
    names = ["subject", *["group"] * bool(made.group_names)]
    rows = [
        [*(row[name] for name in names), *(format_figure(row[name]) for name in _COLUMNS)]
        for row in made.rows["subjects"]
    ]
    show_table([*names, *_COLUMNS], rows)
    say(f"{describe_review(made.rows['subjects'])}\nDiary: {out / 'index.html'}")
