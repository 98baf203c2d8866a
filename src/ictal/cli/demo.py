"""`ictal demo`."""

from pathlib import Path

import click

from ictal.cli import options
from ictal.cli.console import say, show_table
from ictal.cli.detect import report_outcome

_DURATION_S = 1200


@click.command(short_help="Try ictal on a simulated recording.")
@click.option("--out", type=options.FOLDER, default="ictal-demo", show_default=True, help="Where to write.")
def demo(out: Path) -> None:
    """Simulate a recording with seizures, find them with the bundled model, and write events and a report."""
    from datetime import datetime

    from ictal.detection.batch import detect_files
    from ictal.detection.detector import Detector
    from ictal.parallel import Workers
    from ictal.recordings.writing import write_edf
    from ictal.reports.index import write_index
    from ictal.simulation.simulator import simulate

    simulated = simulate(_DURATION_S, seed=2027, start=datetime(2020, 1, 1, 22))
    path = out / "ictal-simulated.edf"
    write_edf(simulated, path)
    say("This recording is simulated: it shows how ictal works, not how well.")
    for outcome in detect_files([path], out, Detector.bundled(), scores=True, workers=Workers()):
        if isinstance(outcome, Exception):
            raise outcome
        report_outcome(outcome, report=True, simulated=True)
        rows = [
            (
                source,
                f"{event.onset_s:.0f}",
                f"{event.duration_s:.0f}",
                ",".join(event.channels) if source == "found" else "",
            )
            for source, events in (("simulated", simulated.events), ("found", outcome.detection.events))
            for event in events
        ]
        show_table(("seizure", "onset_s", "duration_s", "channels"), rows)
    say(f"Open {write_index(out)}, or run: ictal review {out}")
