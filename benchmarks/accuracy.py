"""The bundled detector on people it has not seen: python -m benchmarks.accuracy DATA WORK

Each of five folds is trained exactly as the bundled model is, threshold included, without that fold's people.
The models and the test files are kept in the folder WORK, and those that are there already are used again.
"""

import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from scipy.signal import butter, sosfilt
from scipy.stats import binomtest, chi2

import ictal
from benchmarks.yardsticks import clip_benchmark, monitoring_benchmark
from ictal.detection.saving import write_event_and_score_files
from ictal.events.event import covered_seconds, of_kind
from ictal.parallel import count_threads, map_threads
from ictal.scoring.events import count_events
from scripts.training_material import RATE_HZ, TEMPORAL_PAIRS, read_clip, store_material

N_FOLDS = 5
UNSEEN_NIGHTS = range(10)
MONITORING_SEEDS = (0, 31)
type Reader = Callable[[Path], ictal.Recording]


def assign_folds(data: Path) -> dict[str, int]:
    """Person i of a source, by name, is in fold i mod 5. `onsets` has the people of `chbmit`."""
    return {
        person.name: place % N_FOLDS
        for source in (data / "chbmit", data / "siena", *(data / "background").iterdir())
        for place, person in enumerate(sorted(source.iterdir()))
    }


def fold_models(data: Path, work: Path) -> list[ictal.Detector]:
    paths = [work / f"fold{fold}.ictal" for fold in range(N_FOLDS)]
    if not all(path.exists() for path in paths):
        from scripts.train_bundled import RECIPE, fit_bundled

        folds, n_threads = assign_folds(data), count_threads(None)
        with tempfile.TemporaryDirectory() as folder:
            material = store_material(data, RECIPE, Path(folder), n_threads)
            for fold, path in enumerate(paths):
                fit_bundled([part for part in material if folds.get(part.subject) != fold], n_threads).save(
                    path
                )
    return [ictal.Detector.load(path) for path in paths]


def clip_folders(data: Path, work: Path) -> dict[str, Path]:
    """Return each test set's folder, giving a lead-in to the clips that need one."""
    joined = {source: work / "joined" / source for source in ("chbmit", "siena")}
    for source, folder in joined.items():
        if not folder.exists():
            clip_benchmark.build(data / source, folder)
    return joined | {source: data / source for source in ("onsets", "background")}


def score_folder(
    folder: Path,
    detector_for: Callable[[Path], ictal.Detector],
    read: Reader = ictal.read,
    score: Callable[[Path, Path], dict] = clip_benchmark.score,
) -> dict:
    """Detect in each file of a folder, and return a yardstick's figures."""
    with tempfile.TemporaryDirectory() as found:

        def write(path: Path) -> None:
            detection = ictal.detect(read(path), detector_for(path), jobs=1)
            write_event_and_score_files(detection, found / path.relative_to(folder).with_suffix(""))

        list(map_threads(write, folder.rglob("*.edf"), None))
        return score(folder, Path(found))


def scaled(path: Path, gain: float) -> ictal.Recording:
    recording = ictal.read(path)
    return ictal.Recording.from_array(
        gain * recording.read(), recording.channels[0].rate_hz, recording.labels
    )


def temporal(path: Path) -> ictal.Recording:
    clip = read_clip(path, "")
    pairs = tuple(pair for pair in clip.pairs if pair in TEMPORAL_PAIRS)
    return ictal.Recording.from_array(clip.pick(pairs), RATE_HZ, pairs)


def focal(path: Path) -> ictal.Recording:
    """Leave a seizure only in the two pairs where 3 to 12 Hz grew most. The others repeat the lead-in."""
    clip = read_clip(path, "")
    lead_in, seizure = (
        np.flatnonzero(covered_seconds(of_kind(clip.events, kind), clip.n_seconds).repeat(RATE_HZ))
        for kind in ("ignore", "seizure")
    )
    if len(lead_in) and len(seizure):
        rhythm_uv = sosfilt(butter(2, (3, 12), "bandpass", fs=RATE_HZ, output="sos"), clip.signal_uv)
        growth = rhythm_uv[:, seizure].std(axis=1) / rhythm_uv[:, lead_in].std(axis=1)
        others = np.argsort(growth)[:-2, None]
        clip.signal_uv[others, seizure] = clip.signal_uv[others, np.resize(lead_in, len(seizure))]
    return ictal.Recording.from_array(clip.signal_uv, RATE_HZ, clip.pairs)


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


def measure_clips(data: Path, work: Path, detectors: Sequence[ictal.Detector]) -> None:
    folds, folders = assign_folds(data), clip_folders(data, work)

    def report(title: str, folder: Path, read: Reader = ictal.read) -> None:
        scores = score_folder(folder, lambda path: detectors[folds[path.parent.name]], read)
        print(f"{title}: {describe_scores(scores)}", flush=True)

    for name, folder in folders.items():
        report(name, folder)
    report("background/motor, a source that is never trained on", data / "background" / "motor")
    report("background × 2.5", folders["background"], partial(scaled, gain=2.5))
    for name in ("chbmit", "siena"):
        report(f"{name}, temporal pairs at 128 Hz", folders[name], temporal)
        report(f"{name}, seizure left in two pairs", folders[name], focal)
        for gain in (0.5, 2):
            report(f"{name} × {gain}", folders[name], partial(scaled, gain=gain))


def measure_nights(detectors: Sequence[ictal.Detector]) -> None:
    n_alarms = 0
    for seed in UNSEEN_NIGHTS:
        night = ictal.simulate(86_400 / len(UNSEEN_NIGHTS), seed=seed, seizures=0)
        found = ictal.detect(night, detectors[seed % N_FOLDS])
        n_alarms += count_events([], found.events, night.duration_s).false_alarms
    print(
        f"simulated sleep and artefacts: {describe_scores({'false_alarms': n_alarms, 'seizure_free_h': 24})}"
    )


def measure_monitoring(data: Path, work: Path, detectors: Sequence[ictal.Detector], seed: int) -> None:
    folds, built = assign_folds(data), work / f"monitoring-{seed}"
    if not built.exists():
        monitoring_benchmark.build(data / "background", work / "joined", built, seed)
    # A file's folder is named after its condition, and then its person or its seizure-free clip.
    folds |= {clip.stem: folds[clip.parent.name] for clip in (data / "background").rglob("*.edf")}
    conditions = score_folder(
        built,
        lambda path: detectors[folds[path.parent.name.partition("-")[2]]],
        score=monitoring_benchmark.score,
    )
    for condition, figures in conditions.items():
        print(f"monitoring, seed {seed}, {condition}: {figures}", flush=True)


if __name__ == "__main__":
    data, work = map(Path, sys.argv[1:3])
    work.mkdir(parents=True, exist_ok=True)
    detectors = fold_models(data, work)
    print("Thresholds:", *(detector.threshold for detector in detectors))
    measure_clips(data, work, detectors)
    measure_nights(detectors)
    for seed in MONITORING_SEEDS:
        measure_monitoring(data, work, detectors, seed)
