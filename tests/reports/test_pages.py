"""The index, a report and an evaluation of an untidy study: what they say, and how they print."""

import re
import shutil
from datetime import datetime
from html import unescape

import numpy as np
import pytest

import ictal
from ictal.detection.result import Detection
from ictal.labels.szcore import format_events
from ictal.recordings.montage import DOUBLE_BANANA
from ictal.recordings.writing import write_edf
from ictal.reports.evaluation import write_evaluation_report
from ictal.reports.evaluation_plots import plot_timeline

pytestmark = pytest.mark.filterwarnings("ignore::ictal.errors.IctalWarning")

START = datetime(2024, 3, 4, 22)
LONG = "export_of_ward7_bed12_" * 8
A4_PX = (688, 1016)
"""What the page's margins leave of an A4 sheet."""


def noise(labels, n_seconds=60):
    signal_uv = np.random.default_rng(list(labels[0].encode())).normal(0, 30, (len(labels), 128 * n_seconds))
    return ictal.Recording.from_array(signal_uv, 128, labels, start=START)


def text_of(path):
    return unescape(re.sub("<[^>]+>", " ", path.read_text(encoding="utf-8").partition("<body>")[2]))


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    root = tmp_path_factory.mktemp("pages")
    pairs = list(DOUBLE_BANANA)[:18]
    whole = noise(pairs)
    for name in ("P1/night", "P2/night", f"P3/{LONG}", "P4/half", "P5/tiny"):
        write_edf(whole, root / f"emu/{name}.edf")
    content = (root / "emu/P1/night.edf").read_bytes()
    (root / "emu/P4/half.edf").write_bytes(content[: len(content) // 2])
    (root / "emu/P5/tiny.edf").write_bytes(content[:200])
    write_edf(noise(["rat"]), root / "emu/P6/depth.edf")
    for name, n_alive in (("P7/one", 1), ("P8/flat", 0)):
        signal_uv = whole.read() * (np.arange(18) < n_alive)[:, None]
        write_edf(ictal.Recording.from_array(signal_uv, 128, pairs), root / f"emu/{name}.edf")
    ictal.detect(root / "emu", out=root / "found", report=True)
    ictal.detect(root / "emu/P2", out=root / "found/P2", threshold=0.9)
    ictal.detect(root / "emu/P1", out=root / "found", threshold=0.8)
    return root / "found"


def test_the_index_opens_with_every_file_that_says_less_than_it_seems_to(found):
    top = text_of(found / "index.html").partition("are ranked")[0]

    for words in (
        "P5/tiny.edf ends inside its header",
        "P6/depth.edf: the model needs a scalp channel",
        "P4/half.edf: its last data record is cut",
        "P7/one.edf: only 1 of 18 channels judged (Fp1-F7)",
        "P8/flat.edf: nothing could be judged (flat)",
        "P2 at threshold 0.9",
        "P1 at threshold 0.8",
    ):
        assert words in top
    assert str(found.parent) not in top


def test_a_reports_title_names_the_subject_and_its_head_the_channels_really_judged(found):
    assert "Channels judged: Fp1-F7." in text_of(found / "P7/one_report.html")
    assert "Seizure detection: P2, night.edf" in text_of(found / "P2/night_report.html")


class Clockwork:
    """Alarms at the same times in every recording."""

    def fit(self, study):
        return self

    def predict_proba(self, recording):
        scores = np.zeros(1500)
        for first_s in (100, 700, 720, 740, 1100, 1300):
            scores[first_s : first_s + 15] = 1
        return scores


@pytest.fixture(scope="module")
def evaluated(tmp_path_factory):
    root = tmp_path_factory.mktemp("evaluated")
    labels = [ictal.Event(onset_s=onset_s, duration_s=20) for onset_s in (100, 400)]
    labels.append(ictal.Event(onset_s=1000, duration_s=500, kind="ignore"))
    for subject, channel in (("Иванова", "F7-T7"), ("P2", "F8-T8")):
        write_edf(noise([channel], 1500), root / f"data/{subject}/{LONG}.edf")
        (root / f"data/{subject}/{LONG}_events.tsv").write_text(
            format_events(labels, duration_s=1500, start=None)
        )
    write_edf(noise(["F7-T7"]), root / "data/P3/day1/eeg.edf")
    with (root / f"data/P2/{LONG}.edf").open("ab") as file:
        file.write(b"cut")
    result = ictal.evaluate(
        root / "data", recipe=Clockwork(), out=root / "out", report=write_evaluation_report
    )
    return result, root / "out/report.html"


def test_an_evaluation_shows_each_mistake_with_its_eeg_and_states_what_it_ran_on(evaluated):
    _, page = evaluated
    text = " ".join(text_of(page).split())

    assert f"missed Иванова Иванова/{LONG}.edf 00:06:40 2024-03-04 22:06:40 20 s" in text
    assert len(re.findall(r'id="mistake-\d">[^<]+</h2>\s*<figure>', page.read_text(encoding="utf-8"))) == 4
    for words in (
        "P3/day1/eeg.edf",
        "last data record is cut",
        str(page.parent.parent / "data"),
        "Total adds up",
    ):
        assert words in text


def test_a_timeline_has_one_bar_for_each_thing_counted_and_folds_have_the_subjects_hours(evaluated):
    result, _ = evaluated

    matches = [match for match in result.matches if match.subject == "Иванова"]
    (axes,) = plot_timeline("Иванова", result.comparisons[1:], matches).axes

    bars = {bars.get_label(): len(bars.get_paths()) for bars in axes.collections}
    assert [bars[name] for name in ("found", "missed", "true alarm", "false alarm", "ignored")] == [1] * 5
    assert axes.get_title("left") == "Иванова"
    assert (
        sum(fold.test_hours for fold in result.folds) == pytest.approx(2000 / 3600) == result.total["hours"]
    )


def test_pages_print_whole_on_a4(found, evaluated, tmp_path):
    sync_api = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium on the PATH")
    depth = noise([f"LA{number}" for number in range(128)], 20)
    events = (ictal.Event(onset_s=5, duration_s=4),)
    detection = Detection(
        events=events,
        scores=np.zeros(20, "f"),
        duration_s=20,
        start=START,
        threshold=0.5,
        channels=depth.labels,
    )
    ictal.reports.write_report(depth, detection, tmp_path / "depth.html")

    ictal.diary(found, lights="07:00-19:00", out=tmp_path / "diary")

    with sync_api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking"]
        )
        page = browser.new_page(viewport={"width": A4_PX[0], "height": A4_PX[1]})
        page.emulate_media(media="print")
        for path in (
            found / "index.html",
            found / f"P3/{LONG}_report.html",
            evaluated[1],
            tmp_path / "depth.html",
            tmp_path / "diary/index.html",
        ):
            page.goto(path.as_uri())
            boxes = page.eval_on_selector_all(
                "h1, td, th, figure", "all => all.map(one => one.getBoundingClientRect().toJSON())"
            )
            assert page.evaluate("document.documentElement.scrollWidth") <= A4_PX[0], path.name
            assert all(box["right"] <= A4_PX[0] + 1 and box["height"] < A4_PX[1] for box in boxes), path.name
