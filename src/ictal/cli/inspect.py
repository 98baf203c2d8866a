"""`ictal inspect`: what a folder holds, and what stands in the way of using it."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ictal.cli import options
from ictal.cli.console import complain, count, finish, say, show_table

if TYPE_CHECKING:
    from ictal.datasets.overview import Overview
    from ictal.labels.record import Record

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
_MAX_VALUES = 20


@click.command()
@click.argument("paths", nargs=-1, required=True, type=options.EXISTING, metavar="PATH...")
@options.study
@options.as_json
def inspect(paths: tuple[Path, ...], as_json: bool, **reading: Any) -> None:
    """List recordings, their labels and their problems.

    One row for each file: its length, channels, rates, units and gaps, the montage that `detect` would use,
    and its seizures. Below the table, the channels that are not used and why, and how the labels were read.
    """
    from ictal.datasets.overview import list_files
    from ictal.datasets.reading import open_study
    from ictal.datasets.subjects import ADVICE
    from ictal.errors import RecordingError

    study = open_study(paths, **reading)
    if not (overviews := list_files(study)):
        raise RecordingError(f"There are no recordings in {', '.join(map(str, paths))}.")
    if as_json:
        click.echo("[\n" + ",\n".join(json.dumps(overview.as_json()) for overview in overviews) + "\n]")
    else:
        show_table(_COLUMNS, (row for overview in overviews for row in _rows(overview, len(paths) > 1)))
        for paragraph in (*_channel_paragraphs(overviews), *_label_paragraphs(study.records)):
            say(f"\n{paragraph}")
        say(f"\n{_summary(overviews)}")
    for overview in overviews:
        if overview.obstacle:
            complain(f"warning: {overview.obstacle}")
    for doubt in study.doubts.values():
        complain(f"warning: {doubt} {ADVICE}")
    finish(list(dict.fromkeys([*study.label_problems, *study.problems])))


def _rows(overview: Overview, shows_path: bool) -> Iterable[Sequence[str]]:
    from ictal.events.clock import format_elapsed
    from ictal.events.event import of_kind

    recording, name = overview.recording, overview.path if shows_path else overview.file.name
    if recording is None:
        cause = (overview.error or "").partition(overview.file.path.name)[2].lstrip(": ")
        yield (name, overview.file.subject, *"-------", f"unreadable: {cause}")
        return
    for record in overview.records:
        seizures = of_kind(record.events, "seizure")
        tally = f"{len(seizures)} ({_seconds(event.duration_s for event in seizures)})" if seizures else "0"
        yield (
            name,
            record.subject,
            format_elapsed(recording.duration_s),
            str(len(recording.channels)),
            overview.channels.rates,
            overview.channels.units,
            f"{len(overview.gaps)} ({_seconds(b - a for a, b in overview.gaps)})" if overview.gaps else "0",
            ",".join(record.channels) if record.channels else overview.channels.summary,
            tally if record.is_labelled else "-",
            "bad labels" if overview.error else record.label_source or "unlabelled",
        )


def _channel_paragraphs(overviews: Sequence[Overview]) -> Iterable[str]:
    """Describe each set of channels once, unless all are used just as the table says."""
    names = defaultdict(list)
    for overview in overviews:
        names[overview.channels].append(overview.file.name)
    alike: dict[str, list[str]] = defaultdict(list)
    for use, files in names.items():
        unused = defaultdict(list)
        for label, reason in use.unused:
            unused[reason].append(label)
        lines = [f"  not used ({reason}): {', '.join(labels)}" for reason, labels in unused.items()]
        if lines or "+" in use.summary:
            alike["\n".join([f"  used: {', '.join(use.used) or 'none'}", *lines])] += files
    for text, files in alike.items():
        others = f" and {count(len(files) - 1, 'other file')}" * (len(files) > 1)
        yield f"Channels of {files[0]}{others}\n{text}"


def _label_paragraphs(records: Sequence[Record]) -> Iterable[str]:
    """Say what each column and each value of the labels was read as. The commonest values are listed."""
    from ictal.datasets.overview import count_label_values

    titles, values = defaultdict(list), defaultdict(list)
    for title, role in dict.fromkeys(pair for record in records for pair in record.label_columns):
        titles["not read" if role == "other" else role].append(repr(title[:60]))
    for (value, meaning), n_rows in count_label_values(records).most_common():
        values["doubt, so ignored" if meaning == "doubt" else meaning].append(f"{value[:60]!r} ({n_rows})")
    for heading, groups in (("Columns of the labels", titles), ("Values in the labels, with counts", values)):
        lines = [
            f"  {read_as}: {', '.join(own[:_MAX_VALUES])}"
            + f" and {len(own) - _MAX_VALUES} more" * (len(own) > _MAX_VALUES)
            for read_as, own in groups.items()
        ]
        if lines:
            yield "\n".join([heading, *lines])


def _seconds(durations_s: Iterable[float]) -> str:
    return f"{round(sum(durations_s), 1):.10g} s"


def _summary(overviews: Sequence[Overview]) -> str:
    seizures = [event for overview in overviews for _, event in overview.seizures or ()]
    hours = sum(overview.recording.duration_s for overview in overviews if overview.recording) / 3600
    subjects = {record.subject for overview in overviews for record in overview.records}
    tally = "seizures unknown"
    if any(overview.seizures is not None for overview in overviews):
        tally = f"{count(len(seizures), 'seizure')} ({_seconds(event.duration_s for event in seizures)})"
        tally += " in the labelled files" * any(overview.seizures is None for overview in overviews)
    parts = [f"{count(len(overviews), 'file')}, {hours:.1f} h, {count(len(subjects), 'subject')}, {tally}."]
    if n_unlabelled := sum(overview.seizures is None and not overview.error for overview in overviews):
        parts.append(f"{n_unlabelled} unlabelled, which training and scoring leave out.")
    if n_bad := sum(overview.error is not None for overview in overviews):
        parts.append(f"{n_bad} can't be used.")
    return " ".join(parts)
