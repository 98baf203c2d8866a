"""`ictal demo`."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ictal.cli import options
from ictal.cli.console import say, show_table
from ictal.cli.detect import show_recordings

if TYPE_CHECKING:
    from ictal.events.event import Event

_DURATION_S = 1200
_NAME = "ictal-simulated.edf"
_MODEL_NAME = "ictal-simulated.ictal"
_SEIZURES = ((150, 30, "subtle"), (400, 45, "focal"), (700, 25, "subtle"), (1000, 35, "subtle"))


@click.command(short_help="Try ictal on a simulated recording.")
@click.option("--out", type=options.FOLDER, default="ictal-demo", show_default=True, help="Where to write.")
def demo(out: Path) -> None:
    """Simulate a patient whose subtle seizures the bundled model misses, until it is shown one of them."""
    from datetime import datetime

    from ictal.adaptation.adapt import adapt
    from ictal.datasets.reading import read_study
    from ictal.datasets.study import Study
    from ictal.detection.detect import detect
    from ictal.detection.results import Results
    from ictal.events.event import Event
    from ictal.outputs.folder import OutputFolder
    from ictal.recordings.writing import write_edf
    from ictal.reports.recording_report import SIMULATED
    from ictal.simulation.simulator import simulate

    seizures = [Event(onset_s=at_s, duration_s=length_s, label=kind) for at_s, length_s, kind in _SEIZURES]
    simulated = simulate(
        _DURATION_S, seed=2033, rate_hz=128, seizures=seizures, start=datetime(2020, 1, 1, 22)
    )
    folder = OutputFolder(out, "demo")
    with folder.writing(_NAME) as scratch:
        write_edf(simulated, scratch)
    say("This recording is simulated: it shows how ictal works, not how well.")
    found = Results(replace(result, notes=(SIMULATED,)) for result in detect([out / _NAME]).results)
    found.save(out, scores=True, report=True)
    show_recordings(found)

    marked = seizures[0]
    personal = adapt(Study(replace(record, events=(marked,)) for record in read_study(out / _NAME).records))
    with folder.writing(_MODEL_NAME) as scratch:
        personal.save(scratch)
    say(f"{out / _MODEL_NAME}: adapted to the seizure at {marked.onset_s} s")
    runs = found.results[0].events, detect(out / _NAME, personal).events
    show_table(("seizure", "simulated", "bundled model", "adapted model"), _compare(seizures, runs))
    say(f"Open {out / 'index.html'}, or mark a seizure and find more like it: ictal review {out}")


def _compare(seizures: Sequence[Event], runs: Sequence[Sequence[Event]]) -> Iterator[list[str]]:
    """Yield a row for each seizure with what each run found there, and one for any false alarms."""

    def overlap(first: Event, second: Event) -> bool:
        return first.onset_s < second.end_s and second.onset_s < first.end_s

    def spans(events: Iterable[Event]) -> str:
        return ", ".join(f"{event.onset_s:.0f}-{event.end_s:.0f} s" for event in events)

    for seizure in seizures:
        hits = (spans(event for event in run if overlap(event, seizure)) for run in runs)
        yield [seizure.label, spans([seizure]), *(own or "missed" for own in hits)]
    alarms = [
        spans(event for event in run if not any(overlap(event, one) for one in seizures)) for run in runs
    ]
    if any(alarms):
        yield ["false alarm", "", *alarms]
