"""`ictal agreement`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ictal.cli import options
from ictal.cli.console import count, say, show_table

if TYPE_CHECKING:
    from ictal.review.agreement import Disagreement, Pair


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path))
@options.as_json
def agreement(folder: Path, as_json: bool) -> None:
    """Compare the reviewers of a folder: kappa, event F1, onsets, and each disagreement."""
    from ictal.review.agreement import agreement

    result = agreement(folder)
    if as_json:
        click.echo(json.dumps(result.to_dict(), indent=1))
        return
    for pair in result.pairs:
        say(_describe_pair(pair))
    n_open = sum(one.settled_as is None for one in result.disagreements)
    advice = f" Settle them with `ictal review {folder}`, under Compare." * bool(n_open)
    say(f"{count(len(result.disagreements), 'disagreement')}, {n_open} unsettled.{advice}")
    if result.disagreements:
        header = ["Subject", "File", "Onset (s)", "About", "Opinions", "Settled as"]
        show_table(header, map(_row, result.disagreements))


def _describe_pair(pair: Pair) -> str:
    def figure(value: float | None, digits: int) -> str:
        return "undefined" if value is None else f"{value:.{digits}f}"

    n_agreed = sum(row[verdict] for verdict, row in pair.verdicts.items())
    lines = [
        " and ".join(pair.reviewers),
        f"  Cohen's kappa {figure(pair.kappa, 3)}: the same verdict on {n_agreed} of "
        f"{count(pair.n_candidates, 'candidate')} that both judged",
        f"  Event F1 {figure(pair.event_f1, 3)}: {pair.n_shared} shared, of {pair.n_seizures[0]} and "
        f"{count(pair.n_seizures[1], 'seizure')}",
    ]
    if pair.n_shared:
        lines.append(
            f"  Onsets differ by a median of {figure(pair.median_onset_difference_s, 1)} s, and at most "
            f"{figure(pair.max_onset_difference_s, 1)} s"
        )
    return "\n".join(lines)


def _row(one: Disagreement) -> list[str]:
    def describe(opinion: dict[str, Any]) -> str:
        if one.about == "edges":
            return f"{opinion['onset_s']:g} to {opinion['end_s']:g} s"
        return str(opinion["type" if one.about == "type" else "status"])

    opinions = "; ".join(f"{reviewer}: {describe(opinion)}" for reviewer, opinion in one.opinions.items())
    return [one.subject, one.file, f"{one.onset_s:g}", one.about, opinions, one.settled_as or ""]
