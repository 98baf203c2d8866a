"""The review page."""

import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import mne
import numpy as np

import ictal
from benchmarks import inputs
from benchmarks.processes import ICTAL, detect, run
from benchmarks.timing import Row, least_s

N_TURNS = 40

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
    start_s, turn_s = _time_review(day, scratch)
    peer_s, _ = run(sys.executable, "-c", _MNE_BROWSES, day, MPLBACKEND="agg")
    yield Row("`review` starts to serve, 24 h", start_s, None, "`Raw.plot` draws a first page", peer_s)
    yield Row("Turning a page in `review`, 24 h", turn_s, None, "`Raw.plot`, off screen", _mne_turn_s(day))


def _mne_turn_s(recording: Path) -> float:
    import matplotlib as mpl
    from matplotlib.backend_bases import KeyEvent

    mpl.use("agg")
    mne.viz.set_browser_backend("matplotlib")
    canvas = mne.io.read_raw(recording).plot(n_channels=18, highpass=1, lowpass=70, show=False).canvas
    return least_s(partial(canvas.callbacks.process, "key_press_event", KeyEvent("", canvas, "shift+right")))


def _time_review(recording: Path, scratch: Path) -> tuple[float, float]:
    """Return the time until the server listens, and the median page turn in headless Chromium."""
    from playwright.sync_api import sync_playwright

    detect(scratch, recording, repeats=1)
    review = [*ICTAL, "review", scratch / "found", "--no-browser", "--reviewer", "benchmark"]
    began = time.perf_counter()
    with subprocess.Popen(review, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            start_s = time.perf_counter() - began
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(
                    executable_path=shutil.which("chromium"), args=_OFFLINE_FLAGS
                )
                page = browser.new_page(viewport={"width": 1920, "height": 1080})
                page.goto(url)
                turns_s = []
                for place_s in np.linspace(0, ictal.read(recording).duration_s - 60, N_TURNS):
                    page.wait_for_selector("#traces[aria-busy=false]")
                    with page.expect_response("**/page?*"):
                        page.fill("#goto", f"{place_s:.0f}")
                        page.press("#goto", "Enter")
                    page.wait_for_selector("#traces[aria-busy=false]")
                    turns_s.append(page.evaluate(_TURN_PAGE))
                return start_s, statistics.median(turns_s)
        finally:
            server.terminate()
