"""`ictal fetch`: download a public set."""

import sys
from pathlib import Path

import click

from ictal.cli import options
from ictal.cli.console import complain, say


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

    from ictal.datasets.physionet import HOST, SETS, Download, DownloadError

    wanted = None if subjects is None else subjects.replace(",", " ").split()
    if wanted == []:
        raise click.BadParameter("name at least one subject.", param_hint="--subjects")
    if url is not None and not url.lower().startswith(("http://", "https://")):
        raise click.BadParameter("it must start with https:// or http://.", param_hint="--url")
    say(SETS[name].terms)
    n_new = n_failed = 0
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        DownloadColumn(),
        TransferSpeedColumn(),
    )
    bars = Progress(*columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())
    with Download(url or f"{HOST}/{SETS[name].folder}", out) as download, bars:
        files = download.list_files(wanted)
        bar = bars.add_task("")
        for number, (file, sha256) in enumerate(files.items(), start=1):
            bars.reset(bar, description=f"{number}/{len(files)} {file}")
            try:
                n_new += download.get(
                    file, sha256, lambda done, size: bars.update(bar, completed=done, total=size)
                )
            except DownloadError as error:
                complain(str(error))
                n_failed += 1
    say(f"{len(files) - n_failed} of {len(files)} files are in {out}, checked; {n_new} are new.")
    if n_failed:
        sys.exit(1)
