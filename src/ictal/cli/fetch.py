"""`ictal fetch`: download a public set."""

import sys
from pathlib import Path

import click

from ictal.cli import options
from ictal.cli.console import say


@click.command()
@click.argument("name", type=click.Choice(["chbmit", "siena"], case_sensitive=False))
@click.option("--out", type=options.FOLDER, required=True, metavar="DIR", help="Folder for the set.")
@click.option("--subjects", metavar="A,B", help="Only these, such as chb01,chb05 or PN00. [default: all]")
@click.option(
    "--url", metavar="URL", help="A mirror's folder that holds SHA256SUMS.txt. [default: PhysioNet]"
)
def fetch(name: str, out: Path, subjects: str | None, url: str | None) -> None:
    """Download a public set from PhysioNet.

    Every file is checked against the published checksums. Run the command again to resume.
    """
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn, TransferSpeedColumn

    from ictal.datasets import physionet

    wanted = None if subjects is None else subjects.replace(",", " ").split()
    if wanted == []:
        raise click.BadParameter("name at least one subject.", param_hint="--subjects")
    if url is not None and not url.lower().startswith(("http://", "https://")):
        raise click.BadParameter("it must start with https:// or http://.", param_hint="--url")
    say(physionet.TERMS[name])
    file_column = TextColumn("{task.description}", markup=False)
    columns = file_column, BarColumn(), DownloadColumn(), TransferSpeedColumn()
    bars = Progress(*columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())
    bar = bars.add_task("")

    def show(file: str, n_bytes: int, size: int | None) -> None:
        update = bars.update if file == bars.tasks[0].description else bars.reset
        update(bar, description=file, completed=n_bytes, total=size)

    with bars:
        result = physionet.fetch(name, out, subjects=wanted, url=url, progress=show)
    say(f"{result.n_checked} of {result.n_wanted} files are in {out}, checked; {result.n_new} are new.")
