"""`detect`, `inspect` and `watch` as whole processes, on files of every shape."""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import edfio
import numpy as np

import ictal
from benchmarks import inputs
from benchmarks.processes import ICTAL, SCRIPT, detect, run, run_peer
from benchmarks.rows import Row
from ictal.detection.exports import EXPORT_KINDS
from ictal.recordings.montage import DOUBLE_BANANA
from ictal.recordings.writing import write_edf

MNE_LOADS = "MNE only loads and filters"
SHAPES = ((1, 100, 259_200), (64, 1000, 3600), (256, 5000, 120))
BDF_HOURS = 4
N_FILES = 5000


def start_up(yardstick, scratch: Path) -> Iterator[Row]:
    def python(*arguments: object):
        return run(sys.executable, *arguments, repeats=3)

    minute = inputs.minute()
    yield Row("`import ictal`", *python("-c", "import ictal"), "`import mne`", python("-c", "import mne")[0])
    mne_s, _ = run(Path(sys.executable).with_name("mne"), "--help", repeats=3)
    yield Row("`ictal --help`", *run(*ICTAL, "--help", repeats=3), "`mne --help`", mne_s)
    ours, mne_s = detect(scratch, minute, repeats=4), python(yardstick.__file__, "mne", minute).seconds
    script_s, _ = run_peer("detector.detect_file", minute, inputs.peer_model(), repeats=2)
    yield Row("`detect`, 1 min", *ours, MNE_LOADS, mne_s)
    yield Row("`detect`, 1 min", *ours, SCRIPT, script_s)
    first = detect(scratch, minute, repeats=1, NUMBA_CACHE_DIR=str(scratch / "kernels"))
    yield Row("`detect`, 1 min, compiling first (once after installing)", *first, SCRIPT, script_s)


def long_files(yardstick, scratch: Path) -> Iterator[Row]:
    day = inputs.day(yardstick)
    mne_s, mne_mb = run(sys.executable, yardstick.__file__, "mne", day, repeats=2)
    peer = f"{MNE_LOADS} ({mne_mb:,.0f} MB)", mne_s
    yield Row("`detect`, 24 h", *detect(scratch, day, repeats=3), *peer)
    yield Row("`detect --jobs 1`, 24 h", *detect(scratch, day, "--jobs", 1, repeats=1), *peer)
    yardstick.write_edf(scratch / "long.edf", 240)
    ours = detect(scratch, scratch / "long.edf", repeats=1)
    yield Row("`detect`, 240 h", *ours, f"{MNE_LOADS} (24 h, scaled up)", 10 * mne_s)


def other_files(_, scratch: Path) -> Iterator[Row]:
    def compare(title: str, *options: str) -> Row:
        ours, (mne_s, _) = detect(scratch, folder, *options), run_peer("loading.load_folder", folder)
        shutil.rmtree(folder)
        return Row(f"`detect`, {title}", *ours, MNE_LOADS, mne_s)

    folder, pairs = scratch / "files", list(DOUBLE_BANANA)
    for n_channels, rate_hz, duration_s in SHAPES:
        labels = [f"wire{number}" for number in range(n_channels)]
        signal_uv = inputs.noise_uv(n_channels, rate_hz, duration_s)
        write_edf(ictal.Recording.from_array(signal_uv, rate_hz, labels), folder / "a.edf")
        title = f"{n_channels} × {rate_hz:,} Hz, {duration_s / 60:,.0f} min"
        yield compare(title, "--channels", ",".join(labels))
    signal_uv = inputs.noise_uv(len(pairs), 500, round(3600 * BDF_HOURS))
    folder.mkdir()
    signals = [
        edfio.BdfSignal(row, 500, label=pair, physical_dimension="uV")
        for row, pair in zip(signal_uv, pairs, strict=True)
    ]
    edfio.Bdf(signals).write(folder / "a.bdf")
    yield compare(f"BDF, 18 × 500 Hz, {BDF_HOURS} h")
    signal_uv.reshape(18, -1, 60 * 500)[:, :, 50 * 500 :] = np.nan
    write_edf(ictal.Recording.from_array(signal_uv, 500, pairs), folder / "a.edf")
    yield compare(f"EDF+D with a gap each minute, {BDF_HOURS} h")


def many_files(_, scratch: Path) -> Iterator[Row]:
    def inspect(title: str, folder: Path) -> Row:
        peer_s, _ = run_peer("headers.inspect", folder, repeats=2)
        ours = run(*ICTAL, "inspect", folder, repeats=2)
        return Row(f"`inspect`, {title}", *ours, "pyEDFlib prints headers and annotations only", peer_s)

    folder = scratch / "files"
    write_edf(ictal.simulate(30, seizures=0), folder / "0.edf")
    yield inspect("one file", folder)
    for number in range(1, N_FILES):
        (folder / f"{number}.edf").hardlink_to(folder / "0.edf")
    title = f"{N_FILES:,} files of 30 s"
    yield inspect(title, folder)
    peer = f"{MNE_LOADS} (250 files, scaled up)", run_peer("loading.load_folder", folder).seconds
    yield Row(f"`detect`, {title}", *detect(scratch, folder, repeats=1), *peer)
    yield Row(
        "`detect` again, with those done", *run(*ICTAL, "detect", folder, "--out", scratch / "found"), *peer
    )


def outputs(_, scratch: Path) -> Iterator[Row]:
    exports, model = [f"--export={kind}" for kind in EXPORT_KINDS], inputs.peer_model()
    drawing = f"{SCRIPT}, and Matplotlib"
    for title, path in (("1 min", inputs.minute()), ("1 h with 4 seizures", inputs.hour())):
        peer_s, _ = run_peer("detector.detect_and_export", path, model, scratch / "peer")
        ours = detect(scratch, path, "--scores", *exports)
        yield Row(f"`detect --scores` with every `--export`, {title}", *ours, SCRIPT, peer_s)
        peer_s, _ = run_peer("detector.detect_and_report", path, model, scratch / "peer.html")
        yield Row(f"`detect --report`, {title}", *detect(scratch, path, "--report"), drawing, peer_s)
        peer_s, _ = run_peer("detector.detect_file", path, model)
        ours = run(*ICTAL, "watch", path, "--idle", 0, repeats=2)
        yield Row(f"`watch` catches up on {title}", *ours, f"{SCRIPT}, on the finished file", peer_s)
    ours = run(*ICTAL, "demo", "--out", scratch / "demo", repeats=2, fresh=scratch / "demo")
    peer_s, _ = run_peer("detector.demo", model, scratch / "peer")
    yield Row("`demo`", *ours, f"{drawing}, on noise with two bursts", peer_s)
