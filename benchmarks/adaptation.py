"""What one seizure teaches, on people whom the general stages never saw.

    python -m benchmarks.adaptation DATA WORK

WORK keeps the trials, and the five held-out models of `benchmarks.accuracy`. `adapting` is a section of
`benchmarks.speed`.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

import numpy as np

import ictal
from benchmarks import inputs
from benchmarks.accuracy import assign_folds, fold_models, score_folder
from benchmarks.processes import ICTAL, detect, run
from benchmarks.timing import Row
from benchmarks.yardsticks import adaptation_benchmark
from ictal.recordings.writing import write_edf


def measure(data: Path, work: Path) -> None:
    folds, generals = assign_folds(data), fold_models(data, work)

    def count_alarms(detector: ictal.Detector) -> float:
        return score_folder(data / "background" / "motor", lambda _: detector)["false_alarms"]

    unadapted_alarms = [count_alarms(general) for general in generals]
    for source in ("chbmit", "siena"):
        if not (trials := work / "trials" / source).exists():
            adaptation_benchmark.build(data / source, trials)
        alarms = {"unadapted": [], "adapted": []}
        with tempfile.TemporaryDirectory() as found:
            for trial in sorted(trials.iterdir()):
                fold = folds[trial.name[:-2]]
                models = {
                    "unadapted": generals[fold],
                    "adapted": ictal.adapt(trial / "example", generals[fold]),
                }
                for name, model in models.items():
                    ictal.detect(trial / "test", model, out=Path(found, name, trial.name), scores=True)
                alarms["unadapted"].append(unadapted_alarms[fold])
                alarms["adapted"].append(count_alarms(models["adapted"]))
            for name, counts in alarms.items():
                figures = adaptation_benchmark.score(trials, Path(found, name))
                print(f"{source}, {name}: {figures}; false alarms in motor {fmean(counts):.2f}", flush=True)


def adapting(scratch: Path) -> Iterator[Row]:
    """Time a day that repeats one simulated hour, of whose 96 seizures the first is marked."""
    hour, stay, model = ictal.read(inputs.hour()), scratch / "stay", scratch / "personal.ictal"
    write_edf(ictal.Recording.from_array(np.tile(hour.read(), 24), 256, hour.labels), stay / "day.edf")
    first = inputs.spread_events(4, 3600)[0]
    (sheet := scratch / "sheet.csv").write_text(f"file,onset,end\nday.edf,{first.onset_s},{first.end_s}\n")
    peer = "ictal's plain `detect`", detect(scratch, stay, repeats=3).seconds
    yield Row(
        "`adapt`, 24 h", *run(*ICTAL, "adapt", stay, "--labels", sheet, "--out", model, repeats=3), *peer
    )
    yield Row("`detect` with that model, 24 h", *detect(scratch, stay, "--model", model, repeats=3), *peer)


if __name__ == "__main__":
    measure(Path(sys.argv[1]), Path(sys.argv[2]))
