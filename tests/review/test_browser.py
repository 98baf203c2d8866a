"""The review page as a person uses it, in headless Chromium."""

import csv
import shutil
import subprocess
import sys
import threading
from contextlib import ExitStack, closing

import mne
import pytest
from werkzeug.serving import make_server

import ictal
from ictal.errors import IctalWarning, LabelError
from ictal.recordings.writing import write_edf
from ictal.review.api import Api
from ictal.review.desk import Desk
from ictal.review.server import create_app
from ictal.review.starting import start_review

sync_api = pytest.importorskip("playwright.sync_api")
expect = sync_api.expect

OFFLINE_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
# Without a graphics card, Chromium would emulate one, slowly.
QUICK_FLAGS = ["--disable-gpu", "--disable-software-rasterizer"]
MARKUP = "<img src=x onerror=alert(1)>"
CLIPS = ["chb01_18_01710-01870", "chb01_21_00317-00480", "chb01_26_01852-02023"]
IDLE = """() => document.body.ariaBusy === "false" && !document.querySelector("canvas[aria-busy=true]")"""


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium on the PATH")
    with sync_api.sync_playwright() as playwright:
        expect.set_options(timeout=20_000)
        launched = playwright.chromium.launch(executable_path=chromium, args=OFFLINE_FLAGS + QUICK_FLAGS)
        context = launched.new_context(viewport={"width": 1280, "height": 800})
        # The first search compiles the detector's kernels.
        context.set_default_timeout(180_000)
        yield context


class Tab:
    """Works one page."""

    def __init__(self, page, url):
        self.page, self.url = page, url
        page.goto(url)
        self.press()

    def __getitem__(self, name):
        return self.page.locator(f"#{name}")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        self.page.wait_for_function(IDLE, polling=20)

    def enter(self, key, text):
        self.press(key)
        self.page.keyboard.type(text)
        self.press("Enter")

    def click(self, name):
        self.page.get_by_role("button", name=name).click()
        self.press()

    @property
    def statuses(self):
        """Each listed event's status, in the list's order."""
        return self.page.locator("#events td:last-child").all_text_contents()

    @property
    def selected(self):
        """The selected event's start and status."""
        cells = self.page.locator("#events [aria-selected=true] td").all_text_contents()
        return cells[0].strip(), cells[-1]

    def drag(self, from_s, to_s):
        """Drag between two times on the page that is shown."""
        box = self["traces"].bounding_box()
        from_x, to_x = self.page.evaluate(
            """async (times) => {
              const { pages } = await import("./static/screen.js");
              const { timeAxis } = await import("./static/pen.js");
              return times.map(timeAxis(pages.canvas, pages.data.start_s, pages.data.stop_s).x);
            }""",
            [from_s, to_s],
        )
        self.page.mouse.move(box["x"] + from_x, box["y"] + 200)
        self.page.mouse.down()
        self.page.mouse.move(box["x"] + to_x, box["y"] + 200, steps=2)
        self.page.mouse.up()
        self.press()

    @property
    def timeline_labels(self):
        """What is written along the timeline, from left to right."""
        return self.page.evaluate(
            """async () => {
              const { timelineLabels } = await import("./static/clock.js");
              const { view } = await import("./static/state.js");
              const { firstDay, labels } = timelineLabels(view.state.stay, view.zoom, 800);
              return [firstDay, ...labels.sort((a, b) => a.x - b.x).map(({ text }) => text)];
            }"""
        )

    def click_timeline(self, share):
        width = self["trends"].bounding_box()["width"]
        self["trends"].click(position={"x": 104 + share * (width - 164), "y": 30})
        self.press()


@pytest.fixture
def open_tab(browser, ward):
    """Open a page: at a given address, or else on a newly started server."""
    errors, addresses = [], []
    # A new page costs more than a whole test, so earlier tests' pages are used again.
    spare = iter(browser.pages)

    def open_(reviewer="A", url=None):
        if url is None:
            api = stack.enter_context(closing(Api(Desk(ward.out, reviewer))))
            server = make_server("127.0.0.1", 0, create_app(api, token="t"), threaded=True)
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            stack.callback(server.shutdown)
            url = f"http://127.0.0.1:{server.port}/t/"
        page = next(spare, None) or browser.new_page()
        listeners = {
            "pageerror": lambda error: errors.append(error),
            "request": lambda one: addresses.append(one.url),
        }
        for name, listener in listeners.items():
            page.on(name, listener)
            stack.callback(page.remove_listener, name, listener)
        return Tab(page, url)

    with ExitStack() as stack:
        yield open_
    assert errors == []
    assert all(address.startswith("http://127.0.0.1:") for address in addresses)


@pytest.mark.parametrize("way", ["paging", "timeline", "go to"])
def test_a_key_decides_the_event_that_is_visible(ward, open_tab, way):
    ward.night((10, 14), (40, 46))
    tab = open_tab()
    tab.press("a")

    if way == "paging":
        tab.press(*["ArrowRight"] * 3)
    elif way == "timeline":
        tab.click_timeline(43 / 120)
    else:
        tab.enter("g", "0:00:42")
    tab.press("r")

    assert ward.labels() == {"P1/night": [("seizure", 10, 14), ("rejected", 40, 46)]}


def test_an_event_off_the_page_is_shown_and_not_decided_but_its_end_can_be_set(ward, open_tab):
    ward.night((10, 14))
    tab = open_tab()

    tab.press("End", "r")
    expect(tab["unsaved"]).to_contain_text("off the page")
    assert tab.statuses == ["undecided"]

    tab.press("a", "ArrowRight", "ArrowRight", "e")
    assert ward.labels() == {"P1/night": [("seizure", 10, 30)]}


@pytest.mark.parametrize("detects_again", [False, True])
def test_decisions_on_a_replaced_recording_are_set_aside(ward, open_tab, detects_again):
    ward.night((10, 14), (40, 46))
    tab = open_tab()
    tab.press("a", "Space", "r")

    ward.record("P1/night", seed=1)
    if detects_again:
        ward.detect({"P1/night": [(10, 14)]})
    tab.page.reload()
    tab.press("Shift+X")

    expect(tab["set-aside"]).to_contain_text(
        "not the signal that was reviewed under this name, so 2 decisions"
    )
    assert tab.statuses == ["undecided"] * detects_again
    assert "accepted" not in (ward.out / "reviewed.csv").read_text()
    with pytest.warns(IctalWarning, match="set aside"), pytest.raises(LabelError, match="holds no review"):
        ward.labels()
    if detects_again:
        tab.click("It is the same EEG")
        assert tab.statuses == ["accepted", "rejected"]
    else:
        expect(tab["missing"]).to_contain_text("has changed")


@pytest.mark.parametrize("restarts", [False, True])
def test_undo_takes_back_the_last_decision_wherever_it_was_and_redo_restores_it(ward, open_tab, restarts):
    for name in ("P1/night", "P2/night"):
        ward.record(name)
    ward.detect({"P1/night": [(40, 46)], "P2/night": [(10, 14), (70, 75)]})
    tab = open_tab()
    tab.page.select_option("#subject", "P2")
    tab.press("a", "PageUp", "r", "Space")
    assert tab.selected == ("00:01:10", "undecided")
    if restarts:
        tab = open_tab()
        tab.page.select_option("#subject", "P2")

    tab.press("z")

    expect(tab["status"]).to_have_text("Undid the rejection of the event at 00:00:40 in P1/night.edf.")
    expect(tab["position"]).to_contain_text("00:00:40")
    assert tab.selected == ("00:00:40", "undecided")
    assert list(ward.labels()) == ["P2/night"]
    tab.press("y")
    assert ward.labels()["P1/night"] == [("rejected", 40, 46)]


def test_two_reviewers_work_blind_and_then_settle_their_disagreements(ward, open_tab):
    ward.night((10, 14), (40, 46), (70, 75))
    first = open_tab("Ann")
    first.press("a", "Space", "a", "Space", "r")
    second = open_tab("Bo")
    expect(second["reviewer"]).to_have_text("Bo")
    assert second.statuses == ["undecided"] * 3

    second.press("z")
    expect(second["status"]).to_have_text("You have nothing to undo.")
    second.press("a")
    second.enter("t", "4")
    second.press("Space", "r", "Space", "a", "z", "r")
    first.page.reload()
    first.press()

    assert first.statuses == ["accepted", "accepted", "rejected"]
    assert second.statuses == ["accepted", "rejected", "rejected"]
    assert ward.labels() == {"P1/night": [("seizure", 10, 14), ("ignore", 40, 46), ("rejected", 70, 75)]}

    first.press("c")
    assert first.statuses == ["disputed"]
    expect(first["details"]).to_contain_text("Ann: accepted")
    expect(first["details"]).to_contain_text("Bo: rejected")
    first.press("a", "Space")
    expect(first["progress"]).to_have_text("Every disagreement is settled.")
    assert ward.labels()["P1/night"][1] == ("seizure", 40, 46)
    assert ictal.agreement(ward.out).pairs[0].kappa == pytest.approx(0.4)


def test_a_tab_that_is_out_of_date_refreshes_and_reverts_nothing(ward, open_tab):
    ward.night((10, 14), (40, 46))
    one = open_tab()
    one.press("a")
    other = open_tab(url=one.url)
    other.press("k")

    one.drag(10, 8)
    other.drag(14, 16)
    expect(other["unsaved"]).to_contain_text("changed, in another window")
    other.drag(14, 16)
    assert ward.labels()["P1/night"][0] == (
        "seizure",
        pytest.approx(8, abs=0.05),
        pytest.approx(16, abs=0.05),
    )

    one.press("z")
    expect(one["unsaved"]).to_contain_text("another window")
    assert ward.labels()["P1/night"][0][2] == pytest.approx(16, abs=0.05)
    one.press("z")
    assert ward.labels()["P1/night"][0] == ("seizure", pytest.approx(8, abs=0.05), 14)


def test_a_lower_threshold_brings_up_only_new_events_even_with_the_page_open(ward, open_tab):
    ward.night((10, 14), (50, 56))
    tab = open_tab()
    tab.press("a", "Space", ",", ",", ",", ",", ",", "s", "a", "Space")
    expect(tab["progress"]).to_have_text("Every event is decided.")

    ward.detect({"P1/night": [(2, 35), (40, 80), (100, 105)]})
    tab.press("Space")

    assert tab.selected == ("00:01:40", "undecided")
    expect(tab["progress"]).to_have_text("1 of 3 events left in the study.")
    tab.press("x")
    exported = mne.read_annotations(ward.out / "P1/night_reviewed_annotations.edf")
    assert list(zip(exported.description, exported.onset, exported.duration, strict=True)) == [
        ("Seizure", 10, 4),
        ("Seizure", 49, 7),
        ("Undecided", 100, 5),
    ]


def test_space_finds_a_subject_that_was_detected_while_the_page_was_open(ward, open_tab):
    ward.night((10, 14))
    tab = open_tab()
    tab.press("a", "Space")

    ward.record("P2/night")
    ward.detect({"P2/night": [(20, 24)]})
    tab.press("Space")

    assert tab.selected == ("00:00:20", "undecided")


def test_unsure_is_stored_and_space_moves_on(ward, open_tab):
    ward.night((10, 14), (40, 46))
    tab = open_tab()

    tab.press("u", "Space", "a", "Space")

    assert open_tab().statuses == ["unsure", "accepted"]
    expect(tab["progress"]).to_have_text("Every event is decided. 1 unsure.")
    assert ward.labels() == {"P1/night": [("ignore", 10, 14), ("seizure", 40, 46)]}


def test_decisions_follow_a_moved_recording_and_a_missing_one_is_flagged_and_passed(ward, open_tab):
    moved, lost, _ = (ward.record(name) for name in ("P1/a", "P1/b", "P1/c"))
    ward.detect({"P1/a": [(10, 14)], "P1/b": [(20, 24)], "P1/c": [(30, 34)]})
    tab = open_tab()
    tab.press("a")

    lost.unlink()
    (ward.data / "P1/day1").mkdir()
    moved.rename(ward.data / "P1/day1/a.edf")
    ward.detect({"P1/day1/a": [(10, 14)]})
    tab.press("Space")

    assert tab.selected == ("#2 00:00:30", "undecided")
    expect(tab.page.locator("#recording option")).to_have_text(
        ["P1/b.edf (can't be opened)", "P1/c.edf (1 left)", "P1/day1/a.edf (all decided)"]
    )
    tab.press("r", "Space")
    expect(tab["status"]).to_contain_text("1 recording can't be opened")
    assert ward.labels() == {"P1/c": [("rejected", 30, 34)], "P1/day1/a": [("seizure", 10, 14)]}


def test_adding_twice_gives_one_seizure_and_a_detection_beside_it_stays(ward, open_tab):
    ward.night((40, 44))
    tab = open_tab()
    tab.enter("g", "38")

    tab.page.get_by_role("button", name="Add").dblclick()
    tab.press("n")

    assert tab.statuses == ["undecided", "accepted"]
    assert ward.labels() == {"P1/night": [("seizure", 38, 48)]}


@pytest.mark.parametrize("closed", ["help by its button", "help by Escape", "help after Tab", "list"])
def test_space_goes_to_the_next_event_after_the_help_or_a_list_closes(ward, open_tab, closed):
    ward.night((10, 14), (40, 46))
    tab = open_tab()

    if closed == "list":
        tab["montage"].click()
    elif closed == "help after Tab":
        tab["reviewed"].focus()
        tab.press("Tab", "Space")
    else:
        tab.click("Keys")
    if closed != "list":
        expect(tab["help"]).to_be_visible()
    if closed == "help by its button":
        tab.click("Close")
    else:
        tab.press("Escape")
    tab.press("Space")

    expect(tab["help"]).to_be_hidden()
    assert tab.selected == ("00:00:40", "undecided")


def test_a_stay_is_one_timeline_across_midnight_and_a_seizure_across_files_is_one_decision(ward, open_tab):
    for name, at_s in (("P1/a", -120), ("P1/b", 2), ("P1/c", 90_000)):
        ward.record(name, at_s=at_s)
    ward.detect({"P1/a": [(115, 120)], "P1/b": [(0, 3)], "P1/c": []})
    tab = open_tab()
    assert tab.selected == ("4 Mar 23:59:55", "undecided")

    tab.press("a", "Shift+X")
    expect(tab.page.locator("#recording option")).to_have_text(
        ["P1/a.edf (all decided)", "P1/b.edf (all decided)", "P1/c.edf (no events)"]
    )
    assert ward.labels() == {"P1/a": [("seizure", 115, 120)], "P1/b": [("seizure", 0, 3)]}
    (row,) = csv.DictReader((ward.out / "reviewed.csv").read_text("utf-8-sig").splitlines())
    assert [row[name] for name in ("subject", "start", "duration_s", "reviewer")] == [
        "P1",
        "2024-03-04 23:59:55",
        "10.000",
        "A",
    ]

    tab.enter("g", "00:01:55")
    tab.press("ArrowRight")
    expect(tab["position"]).to_contain_text("6 Mar 01:00:03")
    tab.enter("g", "2024-03-05 00:00:30")
    expect(tab["position"]).to_contain_text("5 Mar 00:00:30, elapsed 00:00:28")
    expect(tab["span"]).to_contain_text("25.1 h")
    tab.press(*"]" * 10)
    expect(tab["span"]).to_have_text("10 s")


def test_the_timeline_keeps_its_dates_beside_an_undated_file_and_after_a_long_gap(ward, open_tab):
    names = {"P1/a": -14 * 3600, "P1/b": -60, "P1/c": 57 * 3600, "P1/undated": None}
    for name, at_s in names.items():
        ward.record(name, at_s=at_s)
    ward.detect(dict.fromkeys(names, ()))
    tab = open_tab()

    hours = [f"{hour}:00" for hour in range(10, 24, 2)]
    assert tab.timeline_labels == ["4 Mar", *hours, "5 Mar", "7 Mar"]
    expect(tab["span"]).to_contain_text("3 days")


def test_the_pointer_picks_moves_and_adds_events(ward, open_tab):
    ward.night((10, 14))
    tab = open_tab()

    tab.drag(10, 11.5)
    tab.page.keyboard.down("Shift")
    tab.drag(9, 7.5)
    tab.page.keyboard.up("Shift")
    tab.drag(13, 13)
    tab.click("Reject")

    kinds, *edges_s = zip(*ward.labels()["P1/night"], strict=True)
    assert kinds == ("seizure", "rejected")
    assert edges_s == [pytest.approx((7.5, 11.5), abs=0.03), pytest.approx((9, 14), abs=0.03)]


def test_a_whole_review_by_keyboard(ward, open_tab):
    for name in ("P1/night", "P1/quiet &amp; calm"):
        ward.record(name)
    ward.detect({"P1/night": [(40, 48), (20, 30)], "P1/quiet &amp; calm": []})
    tab = open_tab()

    tab.press("a", ",", ",", "s", "Space", "r", "a", "z")
    tab.enter("g", "0:00:05")
    tab.press("n", *"." * 20, "e")
    tab.enter("t", MARKUP)
    tab.press("PageDown", "d")

    expect(tab.page.locator("#recording option")).to_have_text(
        ["P1/night.edf (all decided)", "P1/quiet &amp; calm.edf (reviewed)"]
    )
    assert ward.labels() == {
        "P1/night": [("seizure", 5, 9), ("rejected", 20, 30), ("seizure", 39.6, 48)],
        "P1/quiet &amp; calm": [],
    }
    tab.press("PageUp", "j", "j")
    expect(tab["label"]).to_have_value(MARKUP)
    assert tab.page.locator("img").count() == 0
    drawings = set()
    for key in ("ArrowRight", "Shift+ArrowLeft", "ArrowUp", "-", "l", "v", "Home"):
        tab.press(key)
        drawings.add(tab["traces"].evaluate("(canvas) => canvas.toDataURL()"))
    assert len(drawings) == 7


def test_find_more_like_this_ranks_missed_seizures_and_saves_the_model(ward, open_tab):
    onsets_s = (60, 180, 300)
    seizures = [ictal.Event(onset_s=onset_s, duration_s=25, label="focal") for onset_s in onsets_s]
    labels = ["F7-T7", "T7-P7", "F8-T8", "T8-P8"]
    write_edf(ictal.simulate(400, rate_hz=128, labels=labels, seizures=seizures), ward.data / "P1/night.edf")
    ward.detect({"P1/night": [(60, 85)]})
    tab = open_tab()
    tab.press("w")
    expect(tab["problem"]).to_contain_text("first accept or add a seizure")
    tab.press("a")
    decisions = (ward.out / "P1/night_review.jsonl").read_bytes()

    tab.click("Find more like this")
    expect(tab["beside"]).to_be_visible()
    assert (ward.out / "P1/night_review.jsonl").read_bytes() == decisions
    assert tab.selected[1] == "suggestion"
    expect(tab["progress"]).to_contain_text(f"also has {tab.statuses.count('suggestion')} suggestions")
    expect(tab["subject"]).to_have_text("P1 (all decided)")
    expect(tab["recording"]).to_have_text("P1/night.edf (all decided)")
    tab.press("a", "Space", "a", "Space", "r")
    tab.click("Save the model")
    tab.press("w")

    expect(tab["beside"]).to_be_hidden()
    assert sorted(tab.statuses) == ["accepted", "accepted", "accepted", "rejected"]
    accepted = [label[1:] for label in ward.labels()["P1/night"] if label[0] == "seizure"]
    found = ictal.detect(ward.data / "P1/night.edf", ward.out / "models/P1.ictal").events
    for spans in (accepted, [(event.onset_s, event.end_s) for event in found]):
        assert all(a < onset_s + 15 < b for (a, b), onset_s in zip(spans, onsets_s, strict=True))


def test_plain_recordings_are_left_until_they_are_marked(ward, open_tab):
    for name in ("P1/a", "P1/b"):
        ward.record(name)
    start_review(ward.data, ward.out)
    tab = open_tab()

    tab.press("n", "d")
    expect(tab["progress"]).to_contain_text("1 recording left to read")
    tab.press("Shift+D")

    expect(tab["progress"]).to_have_text("Every event is decided.")
    assert ward.labels() == {"P1/a": [("seizure", 0, 10)], "P1/b": []}


def test_detect_review_kill_and_retrain_on_real_eeg(open_tab, real_data, run_ictal, tmp_path):
    data, out = tmp_path / "data", tmp_path / "out"
    data.mkdir()
    for clip in CLIPS:
        shutil.copy(real_data / f"chbmit/chb01/{clip}.edf", data)
    n_found = len(ictal.detect(data, out=out, jobs=1).to_frame())
    command = [sys.executable, "-m", "ictal", "review", out, "--no-browser", "--reviewer", "A"]

    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            tab = open_tab(url=server.stdout.readline().strip())
            tab.press("r", *["Space", "a"] * (n_found - 1))
        finally:
            server.kill()
    tab.press("r", "ArrowRight")

    expect(tab["unsaved"]).to_contain_text("Not saved")
    assert tab.statuses == ["rejected", *["accepted"] * (n_found - 1)]
    trained = run_ictal("train", data, "--labels", out, "--out", tmp_path / "own.ictal", "--jobs", 1)
    assert trained.exit_code == 0, trained.stderr
    assert run_ictal("detect", data, "--out", out, "--model", tmp_path / "own.ictal").exit_code == 0
    assert [status for status in open_tab().statuses if status != "undecided"] == tab.statuses
