"""`ictal detect`."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ictal.cli import options
from ictal.cli.console import complain, count, say, show_table, workers_with_progress
from ictal.errors import SubjectError

if TYPE_CHECKING:
    from ictal.detection.results import Results


@click.command(short_help="Find the seizures in files or folders.")
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path),
    help="A folder, or for one recording a .tsv file.",
)
@options.model
@click.option("--scores", is_flag=True, help="Also write each second's probability.")
@click.option("--report", is_flag=True, help="Also write HTML reports, and an index.")
@click.option(
    "--export",
    "exports",
    multiple=True,
    type=click.Choice(["edf", "edfbrowser", "csv", "mne"]),
    help="Also write the events for another program. Repeatable.",
)
@click.option("--burden", is_flag=True, help="Also write seizures per subject by day and by hour of day.")
@options.threshold
@options.channels
@options.study
@options.jobs
@options.cluster
def detect(paths: tuple[Path, ...], model: Path | None, **call: Any) -> None:
    """Write `<stem>_events.tsv` for each recording in PATHS, mirroring sub-folders under --out.

    Recordings that an earlier run finished with the same file, model and settings are skipped. Of --labels,
    only the subjects and each animal's channels are used.
    """
    from ictal.detection.detect import detect

    with workers_with_progress(None) as workers:
        found = detect(paths, model, progress=workers.progress, on_subject=show_recordings, **call)
    _show_subjects(found)
    out = call["out"]
    if call["report"] and (index := (out if out.is_dir() else out.parent) / "index.html").exists():
        say(f"Reports: {index}")


def show_recordings(found: Results) -> None:
    """Print a line for each recording. A seizure that runs across files is counted where it begins."""
    from ictal.events.clock import format_length

    begun = defaultdict(list)
    for result, seizure in (pair for timeline in found.timelines for pair in timeline.seizures()):
        begun[result.stem].append(seizure)
    for result in found.results:
        seizures, remarks = begun[result.stem], []
        if result.judged_s:
            n_prolonged = sum(seizure.prolonged for seizure in seizures)
            remarks += [f"{count(len(seizures), 'seizure')} in {format_length(result.duration_s)}"]
            remarks += [f"{n_prolonged} over 5 min"] * (n_prolonged > 0)
            remarks += ["one goes on from the file before"] * (len(result.events) > len(seizures))
        remarks += result.describe_unjudged()
        remarks += ["in the model's training set, so this is no test of it"] * result.was_trained_on
        remarks += ["already done"] * result.was_resumed
        animal = f" ({result.subject})" if result.own_channels else ""
        say(f"{result.open().name}{animal}: {'; '.join(remarks)}")


def _show_subjects(found: Results) -> None:
    """Add up each subject's recordings, if one has several."""
    from ictal.events.clock import format_length

    try:
        found.require_subjects()
    except SubjectError as error:
        complain(f"warning: {error}")
        return
    n_failed = Counter(result.subject for result in found.failed)
    if len(found.results) != len(found) or (found.failed and len(found) > 1):
        rows = [
            (
                subject,
                str(len(timeline.records)),
                str(n_failed[subject]),
                format_length(judged_s := sum(result.judged_s for result in timeline.records)),
                str(len(timeline.seizures())) if judged_s else "n/a",
            )
            for subject, timeline in found.items()
        ]
        rows += ((name, "0", str(n), "0 s", "n/a") for name, n in n_failed.items() if name not in found)
        say("")
        show_table(("subject", "recordings", "failed", "judged", "seizures"), rows)
