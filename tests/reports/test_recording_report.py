import re
from datetime import date
from html.parser import HTMLParser
from urllib.parse import unquote

import edfio
import numpy as np
import pytest

from ictal.detection.result import Detection
from ictal.detection.results import Results
from ictal.events.event import Event
from ictal.recordings.reading import read
from ictal.recordings.recording import Recording
from ictal.reports import recording_report, write_report
from ictal.reports.index import render_index


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.rows, self.addresses, self.in_cell = [], [], [], False
        self.text = path.read_text(encoding="utf-8")
        self.feed(self.text)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.addresses += [value for name, value in attrs if name in ("src", "href")]
        if tag == "tr":
            self.rows.append([])
        if tag in ("td", "th"):
            self.rows[-1].append("")
            self.in_cell = True

    def handle_endtag(self, tag):
        self.in_cell &= tag not in ("td", "th")

    def handle_data(self, data):
        if self.in_cell:
            self.rows[-1][-1] += data


def report(path, recording, events=(), scores=None, **options):
    detection = Detection(
        events=tuple(events),
        scores=np.zeros(int(recording.duration_s), np.float32) if scores is None else scores,
        duration_s=recording.duration_s,
        start=recording.start,
        threshold=0.5,
        channels=recording.labels,
    )
    write_report(recording, detection, path, **options)
    return Page(path)


def noise(duration_s):
    return Recording.from_array(np.random.default_rng(0).normal(size=duration_s * 64), 64, ["F7-T7"])


def test_burden_is_a_share_of_the_time_that_was_judged(tmp_path):
    scores = np.zeros(7200, np.float32)
    scores[5400:] = np.nan
    events = [Event(onset_s=at_s, duration_s=27, confidence=0.8) for at_s in (10, 3000)]

    page = report(tmp_path / "r.html", noise(7200), events, scores, simulated=True)

    summary = dict(zip(*page.rows[:2], strict=True))
    assert (summary["Detected seizures"], summary["Burden"]) == ("2", "1 %")
    assert summary["Not judged"] == "0.50 h"
    assert "is simulated" in page.text
    assert all(address.startswith(("data:", "#")) for address in page.addresses)


@pytest.mark.parametrize(("n_samples", "fill_uv"), [(96, 0), (96, np.nan), (10, 1)])
def test_a_recording_that_could_not_be_judged_is_not_called_seizure_free(tmp_path, n_samples, fill_uv):
    recording = Recording.from_array(np.full(n_samples, fill_uv), 64, ["Cz"])

    page = report(tmp_path / "r.html", recording, scores=np.full(n_samples // 64, np.nan, np.float32))

    assert "not ruled out" in page.text
    assert "No seizure" not in page.text
    assert dict(zip(*page.rows[:2], strict=True))["Detected seizures"] == "n/a"


def test_all_events_are_listed_and_the_most_confident_drawn(tmp_path, monkeypatch):
    monkeypatch.setattr(recording_report, "HEIGHT_BUDGET_PX", 400)
    confidences = (0.6, 0.9, 0.7, 0.8)
    events = [Event(onset_s=20 * at, duration_s=15, confidence=p) for at, p in enumerate(confidences)]

    page = report(tmp_path / "r.html", noise(80), events)

    assert [row[4] for row in page.rows[3:]] == ["0.60", "0.90", "0.70", "0.80"]
    assert re.findall(r'id="event-(\d)"', page.text) == ["2", "4"]
    assert page.tags.count("img") == 3


def test_names_stay_text_and_the_patient_stays_out(tmp_path):
    path, label = tmp_path / "a&amp;b.edf", "<script>x"
    edfio.Edf(
        [edfio.EdfSignal(np.arange(1280.0), 64, label=label, physical_dimension="uV")],
        patient=edfio.Patient(name="Secret_Name", code="CODE-77", birthdate=date(1961, 5, 4)),
    ).write(path)

    page = report(tmp_path / "r.html", read(path), [Event(onset_s=3, duration_s=5, channels=(label,))])

    assert "script" not in page.tags
    assert page.rows[-1][-1] == label
    assert "a&amp;amp;b.edf" in page.text
    assert not re.search("Secret|CODE-77|1961", re.sub('"data:[^"]*"', "", page.text))


def test_the_index_ranks_by_confidence_and_links_to_each_report(tmp_path, leave_detection):
    for name, confidences in {"quiet": [], "sub/50% #1": [0.6, 0.95], "weak": [0.7]}.items():
        events = [Event(onset_s=20 * at, duration_s=9, confidence=p) for at, p in enumerate(confidences)]
        leave_detection(tmp_path, name, events)
    (tmp_path / "out/sub/50% #1_report.html").touch()

    (tmp_path / "index.html").write_text(render_index(Results.load(tmp_path / "out"), tmp_path / "out"))
    page = Page(tmp_path / "index.html")

    assert [(row[0], row[2]) for row in page.rows[-3:]] == [
        ("sub/50% #1", "2"),
        ("weak", "1"),
        ("quiet", "0"),
    ]
    assert list(map(unquote, page.addresses)) == ["#subject-0", "sub/50% #1_report.html"]
    assert "#" not in page.addresses[1]
