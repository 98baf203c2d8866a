"""The review page as a person uses it, in headless Chromium, against the real command."""

import shutil
import subprocess
import sys
from contextlib import ExitStack

import pytest

import ictal
from ictal.datasets.reading import read_study
from ictal.events.event import Event
from ictal.labels.decisions import read_review

sync_api = pytest.importorskip("playwright.sync_api")
expect = sync_api.expect

OFFLINE_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
MARKUP = "<img src=x onerror=alert(1)>"
CLIPS = ["chb01_18_01710-01870", "chb01_21_00317-00480", "chb01_26_01852-02023"]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium on the PATH")
    with sync_api.sync_playwright() as playwright:
        expect.set_options(timeout=30_000)
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE_FLAGS)


class Reviewer:
    """Starts and kills `ictal review`, and works its page."""

    def __init__(self, page, stack):
        self.page, self.stack = page, stack
        self.rows = page.locator("#events tr")

    def open(self, folder):
        command = [sys.executable, "-m", "ictal", "review", folder, "--no-browser", "--reviewer", "tester"]
        self.server = self.stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        self.stack.callback(self.server.kill)
        self.url = self.server.stdout.readline().strip()
        self.page.goto(self.url)
        self.press()

    def kill(self):
        self.server.kill()
        self.server.wait()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        self.page.wait_for_selector("body[aria-busy=false] #traces[aria-busy=false]")

    def enter(self, key, text):
        self.press(key)
        self.page.keyboard.type(text)
        self.press("Enter")

    def drag(self, from_s, to_s):
        """Drag between two times on the page that is shown."""
        box = self.page.locator("#traces").bounding_box()
        from_x, to_x = self.page.evaluate(
            """async (times) => {
              const { element, view } = await import("./static/view.js");
              const { timeAxis } = await import("./static/draw.js");
              return times.map(timeAxis(element("traces"), view.page.start_s, view.page.stop_s).x);
            }""",
            [from_s, to_s],
        )
        self.page.mouse.move(box["x"] + from_x, box["y"] + 200)
        self.page.mouse.down()
        self.page.mouse.move(box["x"] + to_x, box["y"] + 200, steps=3)
        self.page.mouse.up()
        self.press()


@pytest.fixture
def reviewer(browser):
    with browser.new_context(viewport={"width": 1400, "height": 800}) as context, ExitStack() as stack:
        page, errors, addresses = context.new_page(), [], []
        page.on("pageerror", errors.append)
        page.on("request", lambda request: addresses.append(request.url))
        yield Reviewer(page, stack)
    assert errors == []
    assert all(address.startswith("http://127.0.0.1:") for address in addresses)


def test_detect_reject_adjust_add_kill_restart_retrain(reviewer, real_data, run_ictal, tmp_path):
    data, out = tmp_path / "data", tmp_path / "out"
    data.mkdir()
    for clip in CLIPS:
        shutil.copy(real_data / f"chbmit/chb01/{clip}.edf", data)
    assert run_ictal("detect", data, "--out", out).exit_code == 0
    first, second, third = (ictal.detect(data / f"{clip}.edf").events[0] for clip in CLIPS)

    def open_at(clip, event):
        value = reviewer.page.locator("#recording option", has_text=clip).get_attribute("value")
        reviewer.page.select_option("#recording", value)
        reviewer.press()
        reviewer.page.locator(f'#events tr[data-id="{event.onset_s:.2f}-{event.end_s:.2f}"]').click()
        reviewer.press()

    reviewer.open(out)
    open_at(CLIPS[0], first)
    reviewer.press("r")
    open_at(CLIPS[1], second)
    reviewer.press("a", "o")
    reviewer.drag(second.end_s, second.end_s - 2)
    open_at(CLIPS[2], third)
    reviewer.press("a")
    reviewer.enter("g", "148")
    reviewer.press("n")
    reviewer.kill()

    reviewer.open(out)
    open_at(CLIPS[0], first)
    expect(reviewer.page.locator("#events [aria-selected=true]")).to_contain_text("rejected")
    labels = {found.path.stem: found.events for found in read_study(data, labels=out).labelled}
    assert (labels[CLIPS[0]][0].kind, labels[CLIPS[0]][0].end_s) == ("rejected", first.end_s)
    assert labels[CLIPS[1]][0].end_s == pytest.approx(second.end_s - 2, abs=0.05)
    assert [(event.onset_s, event.end_s) for event in labels[CLIPS[2]] if event.kind == "seizure"] == [
        (third.onset_s, third.end_s),
        (148, 158),
    ]

    trained = run_ictal("train", data, "--labels", out, "--out", tmp_path / "own.ictal")
    assert trained.exit_code == 0, trained.stderr
    assert run_ictal("detect", data, "--out", out, "--model", tmp_path / "own.ictal").exit_code == 0
    reviewer.page.reload()
    open_at(CLIPS[0], first)
    expect(reviewer.page.locator("#events [aria-selected=true]")).to_contain_text("rejected")


def test_the_pointer_picks_moves_and_adds_events(reviewer, leave_detection, tmp_path):
    leave_detection(tmp_path, "night", [Event(onset_s=10, duration_s=4, confidence=0.6)])
    reviewer.open(tmp_path / "out")

    reviewer.drag(10, 11.5)
    reviewer.page.keyboard.down("Shift")
    reviewer.drag(9, 7.5)
    reviewer.page.keyboard.up("Shift")
    reviewer.drag(13, 13)
    reviewer.page.get_by_role("button", name="Reject").click()
    reviewer.press()

    decided = read_review(tmp_path / "out/night_review.jsonl").decided
    assert [found.status for found in decided] == ["rejected", "accepted"]
    edges_s = [edge_s for found in decided for edge_s in (found.event.onset_s, found.event.end_s)]
    assert edges_s == pytest.approx([11.5, 14, 7.5, 9], abs=0.03)


def test_a_whole_review_by_keyboard(reviewer, leave_detection, tmp_path):
    events = [
        Event(onset_s=10, duration_s=10, confidence=0.6),
        Event(onset_s=40, duration_s=8, confidence=0.9),
    ]
    leave_detection(tmp_path, "night", events)
    leave_detection(tmp_path, "quiet &amp; calm", [])
    page = reviewer.page

    reviewer.open(tmp_path / "out")
    reviewer.press("a", ",", ",", "s", "Space", "r", "a", "z")
    reviewer.enter("g", "0:00:05")
    reviewer.press("n", *"." * 20, "e")
    reviewer.enter("t", MARKUP)
    reviewer.press("x", "PageDown", "d")

    expect(page.locator("#recording option")).to_have_text(
        ["night (all decided)", "quiet &amp; calm (reviewed)"]
    )
    decided = read_review(tmp_path / "out/night_review.jsonl").decided
    assert [
        (found.status, found.event.onset_s, found.event.end_s, found.event.label) for found in decided
    ] == [
        ("accepted", 39.6, 48, ""),
        ("rejected", 10, 20, ""),
        ("accepted", 5, 9, MARKUP),
    ]
    assert (tmp_path / "out/night_reviewed_annotations.edf").exists()

    reviewer.press("PageUp", "j", "j")
    expect(page.locator("#label")).to_have_value(MARKUP)
    assert page.locator("img").count() == 0
    drawings = set()
    for key in ("ArrowRight", "Shift+ArrowLeft", "ArrowUp", "-", "l", "h", "f", "Home"):
        reviewer.press(key)
        drawings.add(page.evaluate("document.getElementById('traces').toDataURL()"))
    assert len(drawings) == 8

    reviewer.kill()
    reviewer.press("r", "ArrowRight")
    expect(page.locator("#unsaved")).to_contain_text("Not saved")
    expect(reviewer.rows.last).to_contain_text("accepted")
