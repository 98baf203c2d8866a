"""`ictal review`."""

from pathlib import Path

import click

from ictal.cli.console import complain, say


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="Port. [default: any free one]"
)
@click.option("--reviewer", metavar="NAME", help="Stored with each decision. [default: your login name]")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def review(folder: Path, port: int, reviewer: str | None, no_browser: bool) -> None:
    """Accept, reject, adjust and add events, on a local page.

    DIR is the --out of `ictal detect`. Each decision is saved there at once, and
    `ictal train DATA --labels DIR` learns from them.
    """
    import getpass
    import threading
    import webbrowser

    from ictal.review.server import ReviewServer

    try:
        reviewer = reviewer or getpass.getuser()
    except KeyError, OSError:
        raise click.UsageError("This account has no login name. Give --reviewer NAME.") from None
    server = ReviewServer(folder, reviewer=reviewer, port=port)
    say(server.url)
    complain(f"Reviewing as {reviewer}. Decisions are saved as you make them. Ctrl-C stops.")
    if not no_browser:
        # Opening some browsers returns only when they close.
        threading.Thread(target=webbrowser.open, args=(server.url,), daemon=True).start()
    server.serve()
