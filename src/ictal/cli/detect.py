"""`ictal detect`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from ictal.cli import options
from ictal.cli.console import complain, count, explain, say, workers_with_progress
from ictal.errors import IctalError

if TYPE_CHECKING:
    from ictal.detection.batch import Outcome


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
@options.unit
@options.jobs
@options.cluster
def detect(
    paths: tuple[Path, ...],
    out: Path,
    model: Path | None,
    scores: bool,
    report: bool,
    exports: tuple[str, ...],
    burden: bool,
    threshold: float | None,
    channels: tuple[str, ...] | None,
    unit: str | None,
    jobs: int | None,
    cluster: str | None,
) -> None:
    """Write `<stem>_events.tsv` for each recording in PATHS, mirroring sub-folders under --out.

    Recordings that an earlier run finished with the same file, model and settings are skipped.
    """
    from ictal.detection.batch import detect_files
    from ictal.detection.detector import Detector

    folder = out.parent if out.suffix == ".tsv" and not out.is_dir() else out
    options.require_writable(folder)
    detector = (Detector.load(model) if model else Detector.bundled()).with_threshold(threshold)
    census = None
    if burden:
        from ictal.detection.burden import Census

        census = Census(separate_channels=detector.separate_channels)
    n_done = n_failed = 0
    has_changed = False
    with workers_with_progress(jobs, cluster) as workers:
        for result in detect_files(
            paths, out, detector, channels=channels, unit=unit, scores=scores, workers=workers
        ):
            try:
                if isinstance(result, Exception):
                    raise result
                has_changed |= not result.resumed
                report_outcome(result, report=report, exports=exports)
                if census:
                    census.add(result)
                n_done += 1
            except (IctalError, OSError) as error:
                complain(explain(error))
                n_failed += 1
    if census and n_done:
        from ictal.scoring.burden import write_burden

        write_burden(census.subjects(), folder)
    elif has_changed and (table := min(folder.glob("burden_by_*.tsv"), default=None)):
        complain(f"warning: {table} is from an earlier run. Add --burden to bring it up to date.")
    if n_done and (report or (has_changed and _has_index(folder))):
        from ictal.reports.index import write_index

        say(f"Reports: {write_index(folder)}")
    if n_failed:
        raise click.exceptions.Exit(1)


def _has_index(folder: Path) -> bool:
    if not (folder / "index.html").is_file():
        return False
    from ictal.reports.index import is_index

    return is_index(folder / "index.html")


def report_outcome(
    outcome: Outcome, *, report: bool, exports: tuple[str, ...] = (), simulated: bool = False
) -> None:
    """Write a recording's report and exports, and say what was found."""
    from ictal.detection.exports import export_events, stale_exports
    from ictal.events.clock import format_length
    from ictal.outputs.receipts import REPORT_SUFFIX, events_path, output_path

    found, recording = outcome.detection, outcome.recording
    report_path = output_path(outcome.stem, REPORT_SUFFIX)
    # A report of an earlier detection must not outlive it.
    has_report = report_path.exists()
    is_stale = has_report and (
        not outcome.resumed or report_path.stat().st_mtime < events_path(outcome.stem).stat().st_mtime
    )
    if is_stale or (report and not has_report):
        from ictal.reports.recording_report import write_report

        write_report(recording, found, report_path, simulated=simulated)
    stem, start = outcome.stem, recording.start or recording.start_time
    for kind in exports:
        export_events(kind, found.events, stem=stem, start=start, duration_s=found.duration_s)
    # People add their notes to exports, so one is replaced only when asked for.
    for kind, path in stale_exports(
        found.events, stem=stem, start=start, duration_s=found.duration_s
    ).items():
        complain(f"warning: {path} does not match this detection. Add --export {kind} to replace it.")
    if found.not_judged_s == len(found.scores):
        remarks = ["nothing could be judged"]
    else:
        remarks = [f"{count(len(found.events), 'seizure')} in {format_length(found.duration_s)}"]
        remarks += [f"{format_length(found.not_judged_s)} not judged"] * (found.not_judged_s > 0)
    remarks += ["in the model's training set, so this is no test of it"] * outcome.was_trained_on
    remarks += ["already done"] * outcome.resumed
    say(f"{outcome.path}: {'; '.join(remarks)}")
