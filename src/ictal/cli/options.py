"""Options that several commands share."""

from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

import click

from ictal.outputs.folder import require_writable
from ictal.recipes import RECIPES

EXISTING = click.Path(exists=True, path_type=Path)


class _OutputFolder(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Path:
        require_writable(Path(value))
        return Path(value)


FOLDER = _OutputFolder(file_okay=False)


def _split_names(_: click.Context, __: click.Parameter, text: str | None) -> tuple[str, ...] | None:
    if text is None:
        return None
    if names := tuple(name.strip() for name in text.split(",") if name.strip()):
        return names
    raise click.BadParameter("name at least one channel.")


def _split_settings(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    if unsplit := [pair for pair in pairs if "=" not in pair]:
        raise click.BadParameter(f"write NAME=VALUE, not {unsplit[0]!r}.")
    return {name.strip(): value.strip() for name, _, value in (pair.partition("=") for pair in pairs)}


def _together[Command](*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    return lambda command: reduce(lambda inner, option: option(inner), reversed(options), command)


jobs = click.option(
    "--jobs", type=click.IntRange(min=1), metavar="N", help="Threads to use. [default: all cores]"
)
cluster = click.option("--cluster", metavar="ADDRESS", help="Run on the Dask scheduler at this address.")
channels = click.option(
    "--channels",
    metavar="A,B",
    callback=_split_names,
    help="Use only these channels, or pairs such as F7-T7.",
)
unit = click.option(
    "--unit", metavar="UNIT", help="Unit of channels whose header gives none: uV, mV, V or nV."
)
labels = click.option("--labels", type=EXISTING, help="A sheet of seizure times, or a reviewed folder.")
times = click.option(
    "--times",
    type=click.Choice(["elapsed", "clock"]),
    help="How to read a sheet's 00:10:30, if both ways fit.",
)
seizure_types = click.option(
    "--seizure-types",
    metavar="A,B",
    help="Your own names for seizures in the labels, or none. Other unknown values then count as background.",
)
columns = click.option(
    "--columns",
    metavar="ROLE=TITLE,...",
    help="Which columns of the labels hold what, such as file=Aufnahme,start=Von,end=Bis,type=Was.",
)
no_file_no_seizure = click.option(
    "--no-file-no-seizure",
    is_flag=True,
    help="Take a recording without labels, such as a BIDS run without an events file, as seizure-free.",
)
subject_level = click.option(
    "--subject-level",
    type=click.IntRange(min=0),
    metavar="N",
    help="Which part of the path names the subject: 1 is the first below the folder given.",
)
study = _together(labels, times, seizure_types, columns, no_file_no_seizure, subject_level, unit)
"""The options of `ictal.read_study`."""
tolerances = _together(
    *(
        click.option(f"--{name}-s", type=float, default=default_s, show_default=True, metavar="S", help=text)
        for name, default_s, text in (
            ("before", 30, "A detection this long before a seizure still finds it."),
            ("after", 60, "A detection this long after a seizure still finds it."),
            ("merge", 90, "Events less than this far apart are one."),
            ("split", 300, "A longer event counts as several; inf for never."),
        )
    )
)
model = click.option(
    "--model", type=EXISTING, help="A model from `ictal adapt` or `ictal train`. [default: the bundled one]"
)
threshold = click.option(
    "--threshold",
    type=click.FloatRange(0, 1),
    metavar="P",
    help="Probability that starts an event. [default: the model's]",
)
recipe = click.option(
    "--recipe", type=click.Choice(RECIPES), default="default", show_default=True, help="The method."
)
recipe_options = click.option(
    "--option",
    "options",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_split_settings,
    help="A recipe's option.",
)
time_scale = _together(
    *(
        click.option(name, type=float, metavar="S", help=f"{text} [default: from the labels]")
        for name, text in (
            ("--min-s", "The shortest event that the model reports."),
            ("--gap-s", "The model joins events that are less than this far apart."),
        )
    )
)
seed = click.option(
    "--seed",
    type=click.IntRange(0, 2**31 - 1),
    default=0,
    metavar="N",
    help="Seeds all sampling. [default: 0]",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
