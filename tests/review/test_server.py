import base64
import socket
from datetime import datetime

import mne
import numpy as np
import pytest

PAGE = {
    "start_s": 5,
    "length_s": 10,
    "montage": "",
    "low_hz": 0,
    "high_hz": 0,
    "notch_hz": 0,
    "n_columns": 1000,
}


@pytest.fixture
def window(ward):
    ward.night((40, 48), (10, 20))
    return ward.window()


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("/sécret/api/change", {}, 403),
        ("/api/change", {}, 403),
        ("/secret/api/change", {"Host": "elsewhere.invalid"}, 400),
        ("/secret/api/change", {"Origin": "http://elsewhere.invalid"}, 403),
        ("/secret/api/change", {"Origin": "http://localhost:1"}, 403),
        ("/secret/api/change", {"Origin": "null"}, 403),
        ("/secret/api/change", {"Origin": "http://localhost"}, 200),
    ],
)
def test_a_decision_needs_the_token_and_the_servers_own_host_and_origin(ward, window, path, headers, status):
    decision = window.whereabouts | window.shown(10) | {"status": "accepted"}

    response = window.client.post(path, json=decision, headers=headers)

    assert response.status_code == status
    assert "secret" not in response.text
    assert (ward.out / "P1/night_review.jsonl").exists() == (status == 200)


def test_only_the_pages_own_files_are_served(window):
    client = window.client

    with client.get("/secret/") as page:
        assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert client.get("/secret/static/../server.py").status_code == 404
    assert client.get("/secret/P1/night_events.tsv").status_code == 404
    assert client.get("/static/main.js").status_code == 403


def test_a_page_holds_each_files_own_microvolts_and_names_the_gap_between_them(ward):
    paths = [ward.record("P1/a", at_s=0), ward.record("P1/b", at_s=122)]
    ward.detect({"P1/a": [], "P1/b": []})

    page = ward.window().get("page", **PAGE | {"start_s": 115}).json

    traces = [trace for trace in page["traces"] if trace["name"] == "F7-T7"]
    for trace, path, (start, stop) in zip(traces, paths, [(115 * 64, None), (0, 3 * 64 + 1)], strict=True):
        expected_uv = 1e6 * mne.io.read_raw_edf(path, verbose="error").get_data(["F7-T7"], start, stop)[0]
        values_uv = np.frombuffer(base64.b64decode(trace["values"]), "<f4")
        assert (trace["first_s"], trace["step_s"]) == (115, 1 / 64)
        np.testing.assert_allclose(
            values_uv[~np.isnan(values_uv)], expected_uv - np.median(expected_uv), atol=0.01
        )
    assert page["blank"] == [{"onset_s": 120, "end_s": 122, "reason": "not recorded"}]


@pytest.mark.parametrize(
    "wrong", [{"start_s": "nan"}, {"length_s": 1e6}, {"n_columns": 0}, {"low_hz": "low"}]
)
def test_a_wrong_page_request_gets_a_message(window, wrong):
    response = window.get("page", **PAGE | wrong)

    assert response.status_code == 400
    assert next(iter(wrong)) in response.json["error"]


def test_a_wrong_decision_gets_a_message_and_is_not_stored(ward, window):
    for wrong in (
        {"status": "maybe"},
        {"status": "removed"},
        {"onset_s": 20},
        {"onset_s": 121, "end_s": 130},
        {"end_s": float("nan")},
        {"end_s": "30"},
        {"label": "x" * 201},
        {"label": 3},
        {"mode": "other"},
    ):
        response = window.post("change", **window.shown(10), **wrong)
        assert (response.status_code, bool(response.json["error"])) == (400, True), wrong

    assert window.client.post("/secret/api/change", json=["accepted"]).status_code == 400
    assert not (ward.out / "P1/night_review.jsonl").exists()


def test_events_are_ranked_and_a_decision_carries_its_reviewer_and_time(ward, window):
    window.change(40, "accepted", end_s=999, label=" Racine 4 ")

    decided, other = ward.window(" a ").state["findings"]

    assert (decided["status"], decided["end_s"], other["status"]) == ("accepted", 120, "undecided")
    assert (decided["reviewer"], decided["label"]) == ("A", "Racine 4")
    assert datetime.fromisoformat(decided["time"]).tzinfo is not None


def test_nothing_that_a_reviewer_is_sent_depends_on_anothers_verdicts(ward, window):
    window.change(10, "accepted")
    before = ward.window("B").state

    window.change(10, "rejected", end_s=30, label="secret")
    window.do("add", onset_s=70, end_s=80)
    window.do("mark", reviewed=True)

    assert ward.window("B").state == before
    assert before["others"] == ["A"]


def test_a_decision_on_a_timeline_that_has_shifted_is_refused(ward):
    ward.record("P1/b", at_s=1000)
    ward.detect({"P1/b": []})
    window = ward.window()
    ward.record("P1/a", at_s=0)
    ward.detect({"P1/a": []})

    assert window.post("add", onset_s=10, end_s=20).status_code == 409
    assert list(ward.out.rglob("*.jsonl")) == []


def test_one_missing_recording_or_damaged_review_leaves_the_others_open(ward):
    gone, *_ = (ward.record(f"P1/{name}") for name in "abc")
    ward.detect({f"P1/{name}": [(10, 20)] for name in "abc"})
    gone.unlink()
    (ward.out / "P1/b_review.jsonl").write_text('{"format": 9}\n')
    window = ward.window()

    problems = [recording["problem"] for recording in window.state["stay"]["recordings"]]

    assert ("is gone" in problems[0], "newer ictal" in problems[1], problems[2]) == (True, True, "")
    assert [finding["is_open"] for finding in window.state["findings"]] == [False, False, True]
    assert "newer ictal" in window.post("change", **window.shown(150), status="accepted").json["error"]
    assert "newer ictal" in window.post("export", kind="csv").json["error"]
    assert window.get("trends", start_s=0, stop_s=400).status_code == 200


def test_an_export_holds_what_was_not_rejected_and_leaves_the_recording_alone(ward, window):
    before = (ward.data / "P1/night.edf").read_bytes()
    window.change(10, "rejected")
    window.do("add", onset_s=1.25, end_s=7)

    annotations = mne.read_annotations(window.do("export", kind="edf", recording="P1/night.edf")["path"])

    assert annotations.onset.tolist() == [1.25, 40]
    assert annotations.description.tolist() == ["Seizure", "Undecided"]
    assert (ward.data / "P1/night.edf").read_bytes() == before


def test_the_studys_export_has_every_event_with_its_subject_and_reviewers(ward):
    for name in ("P2/day", "P1/night"):
        ward.record(name, at_s=0)
    ward.detect({"P2/day": [(5, 9)], "P1/night": [(10, 20), (40, 48)]})
    first, second = ward.window("A").load("P1"), ward.window("B").load("P1")
    first.change(10, "accepted", label="=1+1")
    second.change(10, "accepted")
    first.change(40, "accepted")
    second.change(40, "rejected")

    first.do("export", kind="mne")

    assert (ward.out / "reviewed.csv").read_text("utf-8-sig").splitlines()[1:] == [
        "P1,P1/night.edf,10.000,10.000,2024-03-05 00:00:10,accepted,'=1+1,"
        '"A, B",A: accepted; B: accepted,0.90,F7-T7',
        "P1,P1/night.edf,40.000,8.000,2024-03-05 00:00:40,disputed,,"
        '"A, B",A: accepted; B: rejected,0.89,F7-T7',
        "P2,P2/day.edf,5.000,4.000,2024-03-05 00:00:05,undecided,,,,0.90,F7-T7",
    ]
    assert sorted(path.name for path in ward.out.rglob("*_mne.txt")) == [
        "day_reviewed_mne.txt",
        "night_reviewed_mne.txt",
    ]


def test_the_command_names_a_folder_without_detections_and_a_taken_port(ward, window, run_ictal):
    empty = run_ictal("review", ward.data, "--no-browser")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        busy = run_ictal("review", ward.out, "--no-browser", "--port", taken.getsockname()[1])

    assert (empty.exit_code, busy.exit_code) == (2, 2)
    assert "no output of `ictal detect`" in empty.stderr
    assert "is taken" in busy.stderr
