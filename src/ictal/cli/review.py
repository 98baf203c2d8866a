"""`ictal review`."""

from pathlib import Path
from typing import Any

import click

from ictal.cli import options
from ictal.cli.console import complain, say


@click.command()
@click.argument("data", metavar="DIR", type=options.EXISTING)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="Take DIR for recordings, and keep their review here.",
)
@click.option(
    "--events",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="With --out: another detector's event files, as the candidates.",
)
@click.option("--reviewer", metavar="NAME", help="Whose decisions these are. [default: your login name]")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="Port. [default: any free one]"
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@options.model
@options.study
def review(
    data: Path,
    out: Path | None,
    events: Path | None,
    reviewer: str | None,
    port: int,
    no_browser: bool,
    model: Path | None,
    **reading: Any,
) -> None:
    """Accept, reject, adjust and add events, on a local page.

    DIR is the --out of `ictal detect`. Each decision is saved there at once, and
    `ictal train DATA --labels DIR` learns from them. With --out, DIR is a study of recordings instead.
    """
    import getpass
    import threading
    import webbrowser

    from ictal.review.server import ReviewServer

    try:
        reviewer = getpass.getuser() if reviewer is None else reviewer
    except OSError:
        raise click.UsageError("This account has no login name. Give --reviewer NAME.") from None
    if out:
        from ictal.review.starting import start_review

        start_review(data, out, events=events, **reading)
    elif events or data.is_file() or any(reading.values()):
        raise click.UsageError("To review recordings, give --out and a folder for the decisions.")
    server = ReviewServer(out or data, reviewer=reviewer, port=port, model=model)
    say(server.url)
    complain(f"Reviewing as {server.reviewer}. Decisions are saved as you make them. Ctrl-C stops.")
    if not no_browser:
        # Opening some browsers returns only when they close.
        threading.Thread(target=webbrowser.open, args=(server.url,), daemon=True).start()
    server.serve()
