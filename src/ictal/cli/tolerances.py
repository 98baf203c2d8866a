"""The options that say how loosely a detection may match a seizure."""

from collections.abc import Callable
from typing import Any

import click

_HELP = {
    "before": "A detection this long before a seizure still finds it. [default: 30]",
    "after": "A detection this long after a seizure still finds it. [default: 60]",
    "merge": "Events less than this far apart are one. [default: 90]",
    "split": "A longer event counts as several; inf for never. [default: 300]",
}


def tolerance_options[Command: Callable[..., Any]](command: Command) -> Command:
    """Add `--before-s`, `--after-s`, `--merge-s` and `--split-s`."""
    for name, text in reversed(_HELP.items()):
        command = click.option(f"--{name}-s", type=float, metavar="S", help=text)(command)
    return command


def given(options: dict[str, Any]) -> dict[str, Any]:
    """Drop the options that were not typed, so that the library's defaults hold."""
    return {name: value for name, value in options.items() if value is not None}
