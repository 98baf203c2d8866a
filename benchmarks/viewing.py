"""Time the review page and the report on a long recording."""

import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import ictal

N_EVENTS = 50
N_TURNS = 40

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


def page_turn_s(recording: Path, scratch: Path) -> float:
    """Return the median time of a page turn in headless Chromium, at places all over the recording."""
    from playwright.sync_api import sync_playwright

    command = [sys.executable, "-m", "ictal"]
    subprocess.run([*command, "detect", recording, "--out", scratch], check=True, capture_output=True)
    review = [*command, "review", scratch, "--no-browser", "--reviewer", "benchmark"]
    with subprocess.Popen(review, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(
                    executable_path=shutil.which("chromium"), args=_OFFLINE_FLAGS
                )
                page = browser.new_page(viewport={"width": 1920, "height": 1080})
                page.goto(server.stdout.readline().strip())
                turns_s = []
                for place_s in np.linspace(0, ictal.read(recording).duration_s - 60, N_TURNS):
                    page.wait_for_selector("#traces[aria-busy=false]")
                    with page.expect_response("**/page?*"):
                        page.fill("#goto", f"{place_s:.0f}")
                        page.press("#goto", "Enter")
                    page.wait_for_selector("#traces[aria-busy=false]")
                    turns_s.append(page.evaluate(_TURN_PAGE))
                return statistics.median(turns_s)
        finally:
            server.terminate()


def report_s(recording: Path, report: Path) -> float:
    """Return the time to write `report`, imports included, with 50 events placed evenly."""
    source = ictal.read(recording)
    found = ictal.detect(source)
    events = tuple(
        ictal.Event(onset_s=float(onset_s), duration_s=60, confidence=0.9, channels=found.channels[:3])
        for onset_s in np.linspace(0, source.duration_s - 60, N_EVENTS).round()
    )
    began = time.perf_counter()
    ictal.reports.write_report(source, replace(found, events=events), report)
    return time.perf_counter() - began
