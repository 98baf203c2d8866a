"""What commands show on a terminal: failures, progress and tables."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from ictal.parallel import Workers


def printable(text: str) -> str:
    """Replace the control characters of users' text, which a terminal would obey."""
    if text.replace("\n", "").isprintable():
        return text
    return "".join(letter if letter.isprintable() or letter == "\n" else "?" for letter in text)


def say(text: str) -> None:
    """Print a result."""
    click.echo(printable(text))


def complain(text: str) -> None:
    """Print a failure or a remark, on stderr."""
    click.echo(printable(text), err=True)


def finish(problems: Sequence[str]) -> None:
    """Print a line for each input that failed, and if one did, exit with status 1."""
    for problem in problems:
        complain(problem)
    if problems:
        raise click.exceptions.Exit(1)


def show_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print aligned columns, never cut or wrapped, so that they can be piped."""
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    say("\n".join("  ".join(map(str.ljust, line, widths, strict=False)).rstrip() for line in lines))


@contextmanager
def workers_with_progress(jobs: int | None, cluster: str | None = None) -> Iterator[Workers]:
    """Yield workers that draw a bar for each stage, if stderr is a terminal."""
    from ictal.parallel import Workers

    if not sys.stderr.isatty():
        yield Workers(jobs=jobs, cluster=cluster)
        return
    from rich.console import Console
    from rich.progress import Progress, TaskID

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()) as bars:
        tasks: dict[str, TaskID] = {}

        def advance(stage: str, n_done: int, n_jobs: int) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage)
            bars.update(tasks[stage], completed=n_done, total=n_jobs)

        yield Workers(jobs=jobs, cluster=cluster, progress=advance)


def count(number: int, noun: str) -> str:
    """Return "1 seizure" or "2 seizures"."""
    return f"{number} {noun}{'s' * (number != 1)}"
