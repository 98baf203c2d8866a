"""`ictal adapt`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ictal.cli import options
from ictal.cli.console import count, say

if TYPE_CHECKING:
    from ictal.adaptation.examples import Adaptation


@click.command(short_help="Teach a model a subject's seizures, from as few as one.")
@click.argument("data", type=options.EXISTING)
@click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path),
    help="The model file; for several subjects, a folder.",
)
@options.model
@options.study
@options.channels
@options.jobs
def adapt(data: Path, model: Path | None, **call: Any) -> None:
    """Adapt the bundled model, or --model, to each subject's labelled seizures in DATA.

    Candidates that a review rejected teach it what a seizure is not.
    """
    from ictal.adaptation.adapt import adapt

    adapt(data, model, on_subject=show_adaptation, **call)


def show_adaptation(subject: str, adaptation: Adaptation, path: Path | None) -> None:
    """Print what a subject's model has learnt from."""
    rejected = f" and {count(adaptation.n_rejected, 'rejected event')}" if adaptation.n_rejected else ""
    say(f"{path}: adapted to {count(len(adaptation.seizures), 'seizure')}{rejected} of {subject}")
