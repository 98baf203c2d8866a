"""The bundled detector on people it has not seen: python -m benchmarks.accuracy DATA CLIP_BENCHMARK.py

Each of five folds is trained exactly as the bundled model is, threshold included, without that fold's people.
"""

import runpy
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from scipy.stats import binomtest, chi2

import ictal
from ictal.detection.saving import write_event_and_score_files
from ictal.features.resampling import resample
from ictal.parallel import map_threads
from ictal.recordings.montage import scalp_montage
from ictal.scoring.events import count_events
from ictal.training.feature_store import StoredFeatures
from scripts.train_bundled import RECIPE, fit_bundled
from scripts.training_material import BACKGROUND_SOURCES, TEMPORAL_PAIRS, store_material

N_FOLDS = 5
UNSEEN_SEEDS = range(10)
Change = Callable[[ictal.Recording], tuple[ictal.Recording, Sequence[str] | None]]


def assign_folds(data: Path) -> dict[str, int]:
    """Person i of a source, by name, is in fold i mod 5. `onsets` has the people of `chbmit`."""
    return {
        person.name: place % N_FOLDS
        for source in ("chbmit", "siena", *BACKGROUND_SOURCES)
        for place, person in enumerate(sorted((data / source).iterdir()))
    }


def benchmark_folders(data: Path, yardstick: dict, scratch: Path) -> dict[str, Path]:
    """Return each test set's folder, giving a lead-in to the clips that need one."""
    for source in ("chbmit", "siena"):
        yardstick["build"](data / source, scratch / source)
    joined = {source: scratch / source for source in ("chbmit", "siena")}
    return joined | {source: data / source for source in ("onsets", "background")}


def simulated_night(seed: int) -> ictal.Recording:
    return ictal.simulate(86_400 / len(UNSEEN_SEEDS), seed=seed, seizures=0)


def unchanged(recording: ictal.Recording) -> tuple[ictal.Recording, None]:
    return recording, None


def rebuilt(gain: float = 1, rate_hz: float | None = None, pairs: Sequence[str] | None = None) -> Change:
    def change(recording: ictal.Recording) -> tuple[ictal.Recording, Sequence[str] | None]:
        own_hz = recording.channels[0].rate_hz
        signal_uv = gain * resample(recording.read(), own_hz, rate_hz or own_hz)
        kept = [pair.name for pair in scalp_montage(recording.labels) if pair.name in (pairs or ())]
        return ictal.Recording.from_array(signal_uv, rate_hz or own_hz, recording.labels), kept or None

    return change


def describe_scores(scores: dict[str, float]) -> str:
    if "seizures" in scores:
        n_seizures = round(scores["seizures"])
        n_found = round(scores["seizures_found"] * n_seizures)
        low, high = binomtest(n_found, n_seizures).proportion_ci()
        return (
            f"AUROC {scores['auroc']:.3f}; found {n_found}/{n_seizures} = {n_found / n_seizures:.1%} "
            f"({low:.0%}–{high:.0%}); specificity {scores['specificity']:.1%}; "
            f"median delay {scores['median_onset_delay_s']:g} s"
        )
    n_alarms, hours = round(scores["false_alarms"]), scores["seizure_free_h"]
    low, high = np.nan_to_num(chi2.ppf([0.025, 0.975], [2 * n_alarms, 2 * n_alarms + 2])) / 2 * 24 / hours
    return (
        f"{n_alarms} false alarms in {hours:.2f} h = {24 * n_alarms / hours:.1f} a day ({low:.1f}–{high:.1f})"
    )


def measure(data: Path, yardstick: dict, material: Sequence[StoredFeatures], scratch: Path) -> None:
    folds, folders = assign_folds(data), benchmark_folders(data, yardstick, scratch)
    trainings = [[part for part in material if folds.get(part.subject) != fold] for fold in range(N_FOLDS)]
    trainings += [
        [part for part in material if part.source.path != Path(left)] for left in BACKGROUND_SOURCES
    ]
    detectors = list(map_threads(lambda parts: fit_bundled(parts, 1), trainings, None))
    print("Thresholds:", *(detector.threshold for detector in detectors))

    def report(title: str, folder: Path, change: Change, detector: ictal.Detector | None = None) -> None:
        def write(path: Path) -> None:
            recording, channels = change(ictal.read(path))
            found = ictal.detect(
                recording, detector or detectors[folds[path.parent.name]], channels=channels, jobs=1
            )
            write_event_and_score_files(
                found, scratch / "found" / title / path.relative_to(folder).with_suffix("")
            )

        list(map_threads(write, folder.rglob("*.edf"), None))
        print(f"{title}: {describe_scores(yardstick['score'](folder, scratch / 'found' / title))}")

    for name, folder in folders.items():
        report(name, folder, unchanged)
    for name in ("chbmit", "siena", "onsets"):
        if name != "onsets":
            report(
                f"{name}, temporal pairs at 128 Hz", folders[name], rebuilt(rate_hz=128, pairs=TEMPORAL_PAIRS)
            )
        for gain in (0.5, 2):
            report(f"{name} × {gain}", folders[name], rebuilt(gain))
    report("background × 2.5", folders["background"], rebuilt(2.5))
    for source, detector in zip(BACKGROUND_SOURCES, detectors[N_FOLDS:], strict=True):
        report(f"{source}, left out of training", data / source, unchanged, detector)
    nights = [(simulated_night(seed), detectors[seed % N_FOLDS]) for seed in UNSEEN_SEEDS]
    n_alarms = sum(
        count_events([], ictal.detect(*night).events, night[0].duration_s).false_alarms for night in nights
    )
    print(
        f"simulated sleep and artefacts: {describe_scores({'false_alarms': n_alarms, 'seizure_free_h': 24})}"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        material = store_material(Path(sys.argv[1]), RECIPE, Path(name))
        measure(Path(sys.argv[1]), runpy.run_path(sys.argv[2]), material, Path(name))
