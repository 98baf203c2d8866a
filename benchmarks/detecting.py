"""`detect`, `inspect` and `watch` as whole processes, on files of every shape."""

import os
import shutil
import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import ictal
from benchmarks import inputs
from benchmarks.processes import ICTAL, SCRIPT, detect, run, run_peer
from benchmarks.timing import Row
from benchmarks.yardsticks import speed_baselines as yardstick
from ictal.recordings.writing import write_edf

MNE_LOADS = "MNE only loads and filters"
SHAPES = ((1, 100, 259_200), (64, 1000, 3600))
N_FILES = 5000


def start_up(scratch: Path) -> Iterator[Row]:
    def python(*arguments: object):
        return run(sys.executable, *arguments, repeats=3)

    minute = inputs.minute()
    ours, mne_s = detect(scratch, minute, repeats=4), python(yardstick.__file__, "mne", minute).seconds
    script_s, _ = run_peer("detector.detect_file", minute, inputs.peer_model(), repeats=2)
    yield Row("`detect`, 1 min", *ours, MNE_LOADS, mne_s)
    first = detect(scratch, minute, repeats=1, NUMBA_CACHE_DIR=str(scratch / "kernels"))
    yield Row("`detect`, 1 min, compiling first (once after installing)", *first, SCRIPT, script_s)


def long_files(scratch: Path) -> Iterator[Row]:
    day = inputs.day()
    mne_s, mne_mb = run(sys.executable, yardstick.__file__, "mne", day, repeats=2)
    peer = f"{MNE_LOADS} ({mne_mb:,.0f} MB)", mne_s
    yield Row("`detect`, 24 h", *detect(scratch, day, repeats=3), *peer)
    yield Row("`detect --jobs 1`, 24 h", *detect(scratch, day, "--jobs", 1, repeats=1), *peer)
    yardstick.write_edf(scratch / "long.edf", 240)
    ours = detect(scratch, scratch / "long.edf", repeats=1)
    yield Row("`detect`, 240 h", *ours, f"{MNE_LOADS} (24 h, scaled up)", 10 * mne_s)


def other_files(scratch: Path) -> Iterator[Row]:
    def compare(title: str, *options: str) -> Row:
        ours, (mne_s, _) = detect(scratch, folder, *options), run_peer("loading.load_folder", folder)
        shutil.rmtree(folder)
        return Row(f"`detect`, {title}", *ours, MNE_LOADS, mne_s)

    folder = scratch / "files"
    for n_channels, rate_hz, duration_s in SHAPES:
        labels = [f"wire{number}" for number in range(n_channels)]
        signal_uv = inputs.noise_uv(n_channels, rate_hz, duration_s)
        write_edf(ictal.Recording.from_array(signal_uv, rate_hz, labels), folder / "a.edf")
        title = f"{n_channels} × {rate_hz:,} Hz, {duration_s / 60:,.0f} min"
        yield compare(title, "--channels", ",".join(labels))


def many_files(scratch: Path) -> Iterator[Row]:
    def inspect(title: str, folder: Path) -> Row:
        peer_s, _ = run_peer("headers.inspect", folder, repeats=2)
        ours = run(*ICTAL, "inspect", folder, repeats=2)
        return Row(f"`inspect`, {title}", *ours, "pyEDFlib prints headers and annotations only", peer_s)

    folder = scratch / "files"
    write_edf(ictal.simulate(30, seizures=0), folder / "0.edf")
    for number in range(1, N_FILES):
        (folder / f"{number}.edf").hardlink_to(folder / "0.edf")
    title = f"{N_FILES:,} files of 30 s"
    yield inspect(title, folder)
    peer = f"{MNE_LOADS} (250 files, scaled up)", run_peer("loading.load_folder", folder).seconds
    yield Row(f"`detect`, {title}", *detect(scratch, folder, repeats=1), *peer)
    yield Row(
        "`detect` again, with those done", *run(*ICTAL, "detect", folder, "--out", scratch / "found"), *peer
    )


def long_studies(scratch: Path) -> Iterator[Row]:
    """Time `read_study` on a week of hourly files for each subject. Only their headers take up space."""
    write_edf(ictal.simulate(1, seizures=0), scratch / "second.edf")
    content = (scratch / "second.edf").read_bytes()
    # Plain EDF, as most recorders write it: the annotation signal becomes one more channel.
    header = bytearray(content[: int(content[184:192])].replace(b"EDF Annotations", b"Light".ljust(15)))
    header[88:168], header[192:197], header[236:244] = b" " * 80, b" " * 5, b"3600".ljust(8)
    for n_subjects in (10, 100):
        folder = scratch / f"{n_subjects} subjects"
        for subject, hour in product(range(n_subjects), range(7 * 24)):
            header[168:184] = f"{1 + hour // 24:02}.05.24{hour % 24:02}.00.00".encode()
            path = folder / f"P{subject}" / f"{hour}.edf"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(header)
            os.truncate(path, len(header) + 3600 * (len(content) - len(header)))
        usage = run(
            sys.executable, "-c", "import ictal, sys; ictal.read_study(sys.argv[1])", folder, repeats=2
        )
        yield Row(f"`read_study`, {n_subjects} subjects of a week in hourly files", *usage)


def reports(scratch: Path) -> Iterator[Row]:
    hour = inputs.hour()
    peer_s, _ = run_peer("detector.detect_and_report", hour, inputs.peer_model(), scratch / "peer.html")
    ours = detect(scratch, hour, "--report")
    yield Row("`detect --report`, 1 h with 4 seizures", *ours, f"{SCRIPT}, and Matplotlib", peer_s)
