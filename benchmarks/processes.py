"""Whole commands, timed beside their peers. Each function yields rows of the table that `speed` prints."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import edfio
import numpy as np

import ictal
from ictal.events.szcore import format_events
from ictal.parallel import map_threads
from ictal.recipes import RECIPES
from ictal.recordings.montage import DOUBLE_BANANA
from ictal.recordings.writing import write_edf

ICTAL = (sys.executable, "-m", "ictal")
_MNE_LOADS = """
import sys, pathlib, mne
for path in pathlib.Path(sys.argv[1]).glob("*.?df"):
    mne.io.read_raw(path, preload=True, verbose="error").filter(0.5, 40, verbose="error")
"""
_MNE_OPENS = "import sys, mne; [mne.io.read_raw(path, verbose='error') for path in sys.argv[1:]]"


class Row(NamedTuple):
    job: str
    seconds: float
    megabytes: float | None = None
    peer: str = ""
    peer_s: float | None = None


def run(
    *command: object, repeats: int = 1, fresh: Path | None = None, **environment: str
) -> tuple[float, float]:
    """Return a process's least wall time, and its peak memory in MB. `fresh` is removed before each run."""
    results = []
    for _ in range(repeats):
        if fresh:
            shutil.rmtree(fresh, ignore_errors=True)
        began = time.perf_counter()
        # GNU time, since a child of this process would report this process's own peak as its memory.
        done = subprocess.run(
            ["/usr/bin/time", "-f", "%M", *map(str, command)],
            capture_output=True,
            text=True,
            env=os.environ | environment,
        )
        if done.returncode:
            raise RuntimeError(done.stderr)
        results.append((time.perf_counter() - began, int(done.stderr.split()[-1]) / 1000))
    return min(results)


def detect(scratch: Path, *arguments: object, repeats: int = 3, **environment: str) -> tuple[float, float]:
    out = scratch / "found"
    return run(*ICTAL, "detect", *arguments, "--out", out, repeats=repeats, fresh=out, **environment)


def start_up(yardstick, scratch: Path) -> Iterator[Row]:
    write_edf(ictal.simulate(60, seizures=0), scratch / "minute.edf")
    mne_s, _ = run(sys.executable, yardstick.__file__, "mne", scratch / "minute.edf", repeats=3)
    yield Row("`import ictal`", *run(sys.executable, "-c", "import ictal", repeats=5))
    yield Row("`ictal --help`", *run(*ICTAL, "--help", repeats=5))
    yield Row("`detect`, 1 min", *detect(scratch, scratch / "minute.edf"), "MNE loads and filters", mne_s)
    first = detect(scratch, scratch / "minute.edf", repeats=1, NUMBA_CACHE_DIR=str(scratch / "kernels"))
    yield Row("`detect`, 1 min, compiling first", *first)
    yield Row("`demo`", *run(*ICTAL, "demo", "--out", scratch / "demo", repeats=2, fresh=scratch / "demo"))


def long_files(yardstick, scratch: Path) -> Iterator[Row]:
    path = scratch / "long.edf"
    yardstick.write_edf(path, 24)
    mne_s, mne_mb = run(sys.executable, yardstick.__file__, "mne", path, repeats=2)
    peer = f"MNE loads and filters ({mne_mb:,.0f} MB)", mne_s
    yield Row("`detect`, 24 h", *detect(scratch, path), *peer)
    yield Row("`detect --jobs 1`, 24 h", *detect(scratch, path, "--jobs", 1, repeats=1), *peer)
    yardstick.write_edf(path, 240)
    yield Row("`detect`, 240 h", *detect(scratch, path, repeats=2))


def other_files(yardstick, scratch: Path) -> Iterator[Row]:
    def noise(labels: list[str], rate_hz: int, duration_s: int) -> np.ndarray:
        return 30 * np.random.default_rng(0).standard_normal((len(labels), rate_hz * duration_s), np.float32)

    def compare(title: str, *options: str) -> Row:
        ours = detect(scratch, folder, *options, repeats=2)
        mne_s, _ = run(sys.executable, "-c", _MNE_LOADS, folder)
        shutil.rmtree(folder)
        return Row(f"`detect`, {title}", *ours, "MNE loads and filters", mne_s)

    folder, pairs = scratch / "files", list(DOUBLE_BANANA)
    for n_channels, rate_hz, duration_s in ((1, 100, 259_200), (64, 1000, 3600), (256, 5000, 120)):
        labels = [f"wire{number}" for number in range(n_channels)]
        write_edf(
            ictal.Recording.from_array(noise(labels, rate_hz, duration_s), rate_hz, labels), folder / "a.edf"
        )
        yield compare(
            f"{n_channels} × {rate_hz:,} Hz, {duration_s / 60:,.0f} min", "--channels", ",".join(labels)
        )
    signal_uv = noise(pairs, 500, 14_400)
    folder.mkdir()
    signals = [
        edfio.BdfSignal(row, 500, label=pair, physical_dimension="uV")
        for row, pair in zip(signal_uv, pairs, strict=True)
    ]
    edfio.Bdf(signals).write(folder / "a.bdf")
    yield compare("BDF, 18 × 500 Hz, 4 h")
    signal_uv.reshape(18, -1, 60 * 500)[:, :, 50 * 500 :] = np.nan
    write_edf(ictal.Recording.from_array(signal_uv, 500, pairs), folder / "a.edf")
    yield compare("EDF+D with a gap each minute, 4 h")
    write_edf(ictal.simulate(30, seizures=0), folder / "0.edf")
    for number in range(1, 5000):
        (folder / f"{number}.edf").hardlink_to(folder / "0.edf")
    thousand = sorted(folder.iterdir())[:1000]
    inspect = run(*ICTAL, "inspect", *thousand, repeats=2)
    yield Row(
        "`inspect`, 1,000 files",
        *inspect,
        "MNE opens them",
        run(sys.executable, "-c", _MNE_OPENS, *thousand)[0],
    )
    yield compare("5,000 files of 30 s")


def training(_, scratch: Path) -> Iterator[Row]:
    """Ten simulated people of 18 channels, ten hours each, of which 0.3 % is seizure."""

    def write_person(seed: int) -> None:
        seizures = [ictal.Event(onset_s=3000 + 12_000 * number, duration_s=36) for number in range(3)]
        start = datetime(2020, 1, 1) + timedelta(days=seed)
        path = scratch / "study" / f"p{seed}" / "night.edf"
        write_edf(
            ictal.simulate(36_000, seed=seed, labels=DOUBLE_BANANA, seizures=seizures, start=start), path
        )
        path.with_name("night_events.tsv").write_text(format_events(seizures, duration_s=36_000, start=start))

    list(map_threads(write_person, range(10), None))
    study, one = scratch / "study", scratch / "study" / "p0"
    yield Row("`train`, 10 h", *run(*ICTAL, "train", one, "--out", scratch / "m.ictal"))
    yield Row("`train`, 100 h", *run(*ICTAL, "train", study, "--out", scratch / "m.ictal"))
    yield Row(
        "`evaluate --split time --folds 1`, 100 h",
        *run(*ICTAL, "evaluate", study, "--split", "time", "--folds", 1, "--out", scratch / "scores"),
    )
    yield Row("`score`, 100 h", *run(*ICTAL, "score", study, study))


def paper_recipes(_, scratch: Path) -> Iterator[Row]:
    night = ictal.simulate(3600, seizures=4)
    write_edf(night, scratch / "hour" / "night.edf")
    (scratch / "hour" / "night_events.tsv").write_text(
        format_events(night.events, duration_s=3600, start=None)
    )
    for recipe in RECIPES:
        model = scratch / f"{recipe}.ictal"
        yield Row(
            f"`train --recipe {recipe}`, 1 h",
            *run(*ICTAL, "train", scratch / "hour", "--recipe", recipe, "--out", model),
        )
        yield Row(
            f"`detect` with that `{recipe}` model, 1 h",
            *detect(scratch, scratch / "hour", "--model", model, repeats=1),
        )


def real_clips(_, scratch: Path) -> Iterator[Row]:
    data, out = Path(os.environ["ICTAL_DATA"]), ("--out", scratch / "scores")
    yield Row(
        "`evaluate --split record`, chbmit clips",
        *run(*ICTAL, "evaluate", data / "chbmit", "--split", "record", *out),
    )
    yield Row(
        "`segments evaluate`, Bonn",
        *run(*ICTAL, "segments", "evaluate", data / "bonn", "--rate", 173.61, *out),
    )
    for paper in RECIPES[1:]:
        clips = data / ("chbmit" if paper == "kumar2022" else "bonn")
        yield Row(
            f"`reproduce {paper}`",
            *run(*ICTAL, "reproduce", paper, "--data", clips, "--out", scratch / paper),
        )
