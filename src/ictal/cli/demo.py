"""`ictal demo`."""

from dataclasses import replace
from pathlib import Path

import click

from ictal.cli import options
from ictal.cli.console import say, show_table
from ictal.cli.detect import show_recordings

_DURATION_S = 1200
_NAME = "ictal-simulated.edf"


@click.command(short_help="Try ictal on a simulated recording.")
@click.option("--out", type=options.FOLDER, default="ictal-demo", show_default=True, help="Where to write.")
def demo(out: Path) -> None:
    """Simulate a recording with seizures, find them with the bundled model, and write events and a report."""
    from datetime import datetime

    from ictal.detection.detect import detect
    from ictal.detection.results import Results
    from ictal.outputs.folder import OutputFolder
    from ictal.recordings.writing import write_edf
    from ictal.reports.recording_report import SIMULATED
    from ictal.simulation.simulator import simulate

    simulated = simulate(_DURATION_S, seed=2027, start=datetime(2020, 1, 1, 22))
    with OutputFolder(out, "demo").writing(_NAME) as scratch:
        write_edf(simulated, scratch)
    say("This recording is simulated: it shows how ictal works, not how well.")
    found = Results(replace(result, notes=(SIMULATED,)) for result in detect([out / _NAME]).results)
    found.save(out, scores=True, report=True)
    show_recordings(found)
    rows = [
        ("simulated", f"{event.onset_s:.0f}", f"{event.duration_s:.0f}", "") for event in simulated.events
    ]
    rows += (
        ("found", f"{event.onset_s:.0f}", f"{event.duration_s:.0f}", ",".join(event.channels))
        for result in found.results
        for event in result.events
    )
    show_table(("seizure", "onset_s", "duration_s", "channels"), rows)
    say(f"Open {out / 'index.html'}, or run: ictal review {out}")
