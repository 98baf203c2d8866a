"""The review page and the diary."""

import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import mne
import numpy as np

import ictal
from benchmarks import inputs
from benchmarks.processes import ICTAL, detect, run
from benchmarks.timing import Row, least_s
from ictal.detection.results import Result
from ictal.recordings.writing import write_edf
from ictal.review.desk import Desk
from ictal.review.similar import Search

N_TURNS = 40

_DETECT = "`detect` on 24 h"
_EDF_RECORDING, _EDF_START = slice(88, 168), slice(168, 184)
_IS_DRAWN = (
    """() => document.body.ariaBusy === "false" && !document.querySelector("canvas[aria-busy=true]")"""
)

_MNE_BROWSES = """
import sys, mne
mne.viz.set_browser_backend("matplotlib")
mne.io.read_raw(sys.argv[1]).plot(n_channels=18, highpass=1, lowpass=70, show=False).canvas.draw()
"""
_OFFLINE_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
# From the key press until the frame with the new page is on the screen.
_TURN_PAGE = """async () => {
  const canvas = document.getElementById("traces");
  const began = performance.now();
  await new Promise((resolve) => {
    const watcher = new MutationObserver(() => canvas.ariaBusy === "false" && resolve(watcher.disconnect()));
    watcher.observe(canvas, { attributeFilter: ["aria-busy"] });
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowRight", bubbles: true }));
  });
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  return (performance.now() - began) / 1000;
}"""


def review(scratch: Path) -> Iterator[Row]:
    day = inputs.day()
    detect_s, _ = detect(scratch, day, repeats=1)
    start_s, _, turn_s = _time_review(scratch / "found", ictal.read(day).duration_s)
    peer_s, _ = run(sys.executable, "-c", _MNE_BROWSES, day, MPLBACKEND="agg")
    yield Row("`review` starts to serve, 24 h", start_s, None, "`Raw.plot` draws a first page", peer_s)
    yield Row("Turning a page in `review`, 24 h", turn_s, None, "`Raw.plot`, off screen", _mne_turn_s(day))
    yield Row(
        "Ranking 24 h again after a decision", _time_ranking(scratch / "found"), None, _DETECT, detect_s
    )
    _, open_s, turn_s = _time_review(write_week(scratch), 3600)
    yield Row("`review` shows a week in 168 files, with its trends", open_s, None, _DETECT, detect_s)
    yield Row("Turning a page in that week", turn_s)


def write_week(scratch: Path) -> Path:
    """Write 168 hours that follow each other, and return their results' folder. Every hour is the same."""
    hour, data = bytearray(inputs.hour().read_bytes()), scratch / "week"
    data.mkdir()
    for number in range(168):
        start = datetime(2024, 3, 4, 9) + timedelta(hours=number)
        hour[_EDF_RECORDING] = f"Startdate {start:%d}-MAR-2024 X X X".ljust(80).encode()
        hour[_EDF_START] = f"{start:%d.%m.%y%H.%M.%S}".encode()
        (data / f"{number}.edf").write_bytes(hour)
    found = ictal.detect(inputs.hour())
    results = (Result.of(one, replace(found, start=one.start)) for one in ictal.read_study(data).records)
    ictal.Results(results).save(scratch / "found-week")
    return scratch / "found-week"


def _time_ranking(folder: Path) -> float:
    """Return the median time from a rejection to the new list of similar events."""
    desk = Desk(folder, "benchmark")
    stay = desk.open("")
    desk.add(stay, 3600, 3630)
    with closing(Search(stay, desk.reviewer, None)) as search:
        items, times_s = search.items(stay), []
        for _ in range(5):
            began = time.perf_counter()
            desk.change(stay, items[0], status="rejected")
            items = search.items(stay)
            times_s.append(time.perf_counter() - began)
    return statistics.median(times_s)


def diary(scratch: Path) -> Iterator[Row]:
    animal = ictal.simulate(4 * 3600, labels=["F7-T7"], rate_hz=128)
    signal_uv, sheet = animal.read(), ["subject,group"]
    for number in range(12):
        sheet.append(f"rat{number},{'vehicle' if number % 2 else 'drug'}")
        for part in range(7 * 6):
            start = datetime(2024, 3, 4, 9) + timedelta(hours=4 * part)
            recording = ictal.Recording.from_array(signal_uv, 128, animal.labels, start=start)
            write_edf(recording, scratch / f"rats/rat{number}/{part}.edf")
    (scratch / "arms.csv").write_text("\n".join(sheet))
    detect_s, _ = detect(scratch, scratch / "rats", repeats=1)
    usage = run(*ICTAL, "diary", scratch / "found", "--groups", scratch / "arms.csv", repeats=2)
    yield Row("`diary`, 12 animals for a week", *usage, "`ictal detect` on them", detect_s)


def _mne_turn_s(recording: Path) -> float:
    import matplotlib as mpl
    from matplotlib.backend_bases import KeyEvent

    mpl.use("agg")
    mne.viz.set_browser_backend("matplotlib")
    canvas = mne.io.read_raw(recording).plot(n_channels=18, highpass=1, lowpass=70, show=False).canvas
    return least_s(partial(canvas.callbacks.process, "key_press_event", KeyEvent("", canvas, "shift+right")))


def _time_review(folder: Path, recording_s: float) -> tuple[float, float, float]:
    """Return the times until the server listens and until all is drawn, and the median page turn."""
    from playwright.sync_api import sync_playwright

    review = [*ICTAL, "review", folder, "--no-browser", "--reviewer", "benchmark"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_OFFLINE_FLAGS)
        page = browser.new_page(viewport={"width": 1920, "height": 1080})
        began = time.perf_counter()
        with subprocess.Popen(review, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
            try:
                url = server.stdout.readline().strip()
                start_s = time.perf_counter() - began
                page.goto(url)
                page.wait_for_function(_IS_DRAWN)
                open_s, turns_s = time.perf_counter() - began, []
                for place_s in np.linspace(0, recording_s - 60, N_TURNS):
                    page.fill("#goto", f"{place_s:.0f}")
                    page.press("#goto", "Enter")
                    page.wait_for_function(_IS_DRAWN)
                    turns_s.append(page.evaluate(_TURN_PAGE))
                return start_s, open_s, statistics.median(turns_s)
            finally:
                server.terminate()
