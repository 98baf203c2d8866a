"""`ictal inspect`: what a folder holds, and what stands in the way of using it."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ictal.cli import options
from ictal.cli.console import complain, count, finish, say, show_table

if TYPE_CHECKING:
    from ictal.datasets.overview import Overview

_COLUMNS = (
    "file",
    "subject",
    "length",
    "channels",
    "rate (Hz)",
    "unit",
    "gaps",
    "montage",
    "seizures",
    "labels",
)


@click.command()
@click.argument("paths", nargs=-1, required=True, type=options.EXISTING, metavar="PATH...")
@options.labels
@options.times
@options.unit
@options.as_json
def inspect(
    paths: tuple[Path, ...], labels: Path | None, times: str | None, unit: str | None, as_json: bool
) -> None:
    """List recordings, their labels and their problems.

    One row for each file: its length, channels, rates, units and gaps, the montage that `detect` would use,
    and its seizures.
    """
    from ictal.datasets.inventory import take_inventory
    from ictal.datasets.overview import overview_of
    from ictal.errors import RecordingError

    inventory = take_inventory(paths, labels=labels, times=times, unit=unit)
    if not inventory.entries:
        raise RecordingError(f"There are no recordings in {', '.join(map(str, paths))}.")
    overviews = list(map(overview_of, inventory.entries))
    if as_json:
        click.echo("[\n" + ",\n".join(json.dumps(overview.as_json()) for overview in overviews) + "\n]")
    else:
        show_table(_COLUMNS, (row for overview in overviews for row in _rows(overview, len(paths) > 1)))
        say(f"\n{_summary(overviews)}")
    for overview in overviews:
        if overview.obstacle:
            complain(f"warning: {overview.obstacle}")
    errors = [*inventory.label_problems, *(entry.error for entry in inventory.entries if entry.error)]
    finish(list(dict.fromkeys(errors)))


def _rows(overview: Overview, shows_path: bool) -> Iterable[Sequence[str]]:
    from ictal.events.clock import format_elapsed
    from ictal.events.event import of_kind

    entry, recording = overview.entry, overview.entry.recording
    name = str(entry.path) if shows_path else entry.name
    if recording is None:
        cause = (entry.error or "").removeprefix(str(entry.path)).lstrip(": ")
        yield (name, entry.subjects[0].name, *"-------", f"unreadable: {cause}")
        return
    for subject in entry.subjects:
        seizures = of_kind(subject.events or (), "seizure")
        tally = f"{len(seizures)} ({_seconds(event.duration_s for event in seizures)})" if seizures else "0"
        yield (
            name,
            subject.name,
            format_elapsed(recording.duration_s),
            str(len(recording.channels)),
            ",".join(dict.fromkeys(f"{channel.rate_hz:g}" for channel in recording.channels)),
            ",".join(dict.fromkeys(channel.unit or "?" for channel in recording.channels)),
            f"{len(overview.gaps)} ({_seconds(b - a for a, b in overview.gaps)})" if overview.gaps else "0",
            ",".join(subject.channels) if subject.channels else overview.montage_summary,
            "-" if subject.events is None else tally,
            "bad labels" if entry.error else subject.source or "unlabelled",
        )


def _seconds(durations_s: Iterable[float]) -> str:
    return f"{round(sum(durations_s), 1):.10g} s"


def _summary(overviews: Sequence[Overview]) -> str:
    entries = [overview.entry for overview in overviews]
    seizures = [event for overview in overviews for _, event in overview.seizures or ()]
    hours = sum(entry.recording.duration_s for entry in entries if entry.recording) / 3600
    subjects = {subject.name for entry in entries if entry.recording for subject in entry.subjects}
    parts = [
        f"{count(len(entries), 'file')}, {hours:.1f} h, {count(len(subjects), 'subject')}, "
        f"{count(len(seizures), 'seizure')} ({_seconds(event.duration_s for event in seizures)})."
    ]
    if n_unlabelled := sum(overview.seizures is None and not overview.entry.error for overview in overviews):
        parts.append(f"{n_unlabelled} unlabelled, which training and scoring leave out.")
    if n_bad := sum(entry.error is not None for entry in entries):
        parts.append(f"{n_bad} can't be used.")
    return " ".join(parts)
