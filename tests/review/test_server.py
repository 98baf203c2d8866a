import base64
import socket
from datetime import datetime

import mne
import numpy as np
import pytest

from ictal.errors import IctalWarning
from ictal.events.event import Event
from ictal.labels.decisions import reviewed_labels
from ictal.review.server import create_app

EVENTS = [Event(onset_s=10, duration_s=10, confidence=0.6), Event(onset_s=40, duration_s=8, confidence=0.9)]
NIGHT = "/secret/api/recordings/0"
WEAK, STRONG = f"{NIGHT}/events/10.00-20.00", f"{NIGHT}/events/40.00-48.00"
PAGE = {
    "start_s": 5,
    "length_s": 10,
    "montage": "Double banana",
    "low_hz": 0,
    "high_hz": 0,
    "notch_hz": 0,
    "n_columns": 1000,
}


@pytest.fixture
def study(tmp_path, leave_detection):
    leave_detection(tmp_path / "study", "night", EVENTS)
    return tmp_path / "study"


def serve(study):
    return create_app(study / "out", reviewer="tester", token="secret").test_client()


def listed(review):
    return [(found["status"], found["onset_s"], found["end_s"]) for found in review["findings"]]


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        (WEAK.replace("secret", "sécret"), {}, 403),
        (WEAK.replace("/secret", ""), {}, 403),
        (WEAK, {"Host": "elsewhere.invalid"}, 400),
        (WEAK, {"Origin": "http://elsewhere.invalid"}, 403),
        (WEAK, {"Origin": "http://localhost:1"}, 403),
        (WEAK, {"Origin": "null"}, 403),
        (WEAK.replace("/0/", "/1/"), {}, 404),
        (WEAK, {"Origin": "http://localhost"}, 200),
    ],
)
def test_a_decision_needs_the_token_and_the_servers_own_host_and_origin(study, path, headers, status):
    response = serve(study).post(path, json={"status": "accepted"}, headers=headers)

    assert response.status_code == status
    assert "secret" not in response.text
    assert (study / "out/night_review.jsonl").exists() == (status == 200)


def test_only_the_pages_own_files_are_served(study):
    client = serve(study)

    with client.get("/secret/") as page:
        assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert client.get("/secret/static/../server.py").status_code == 404
    assert client.get("/secret/night_events.tsv").status_code == 404
    assert client.get("/static/review.js").status_code == 403


def test_a_page_holds_the_files_own_microvolts(study):
    trace = serve(study).get(f"{NIGHT}/page", query_string=PAGE).json["traces"][0]

    raw = mne.io.read_raw_edf(study / "data/night.edf", verbose="error")
    expected_uv = 1e6 * raw.get_data([trace["name"]], start=5 * 128, stop=15 * 128 + 1)[0]
    values_uv = np.frombuffer(base64.b64decode(trace["values"]), "<f4")
    assert (trace["first_s"], trace["step_s"]) == (5, 1 / 128)
    np.testing.assert_allclose(values_uv, expected_uv - np.median(expected_uv), atol=0.01)


@pytest.mark.parametrize(
    "wrong", [{"start_s": "nan"}, {"length_s": 1e6}, {"montage": "x"}, {"n_columns": 0}, {"low_hz": "low"}]
)
def test_a_wrong_page_request_gets_a_message(study, wrong):
    response = serve(study).get(f"{NIGHT}/page", query_string=PAGE | wrong)

    assert response.status_code == 400
    assert next(iter(wrong)) in response.json["error"]


@pytest.mark.parametrize(
    "body",
    [
        {"status": "maybe"},
        {"onset_s": 20},
        {"onset_s": 61, "end_s": 70},
        {"end_s": float("nan")},
        {"end_s": "30"},
        {"label": "x" * 201},
        {"label": 3},
        ["accepted"],
    ],
)
def test_a_wrong_decision_gets_a_message_and_is_not_stored(study, body):
    response = serve(study).post(WEAK, json=body)

    assert response.status_code == 400
    assert response.json["error"]
    assert not (study / "out/night_review.jsonl").exists()


def test_events_are_ranked_and_a_decision_carries_its_reviewer_and_time(study):
    serve(study).post(STRONG, json={"status": "accepted", "end_s": 999, "label": " Racine 4 "})

    review = serve(study).get(NIGHT).json["review"]

    assert listed(review) == [("accepted", 40, 60), ("undecided", 10, 20)]
    decided = review["findings"][0]
    assert (decided["reviewer"], decided["label"]) == ("tester", "Racine 4")
    assert datetime.fromisoformat(decided["time"]).tzinfo is not None


def test_decisions_outlast_a_detection_with_other_events(study, leave_detection):
    client = serve(study)
    client.post(WEAK, json={"status": "accepted"})
    client.post(STRONG, json={"status": "rejected"})

    others = [
        Event(onset_s=9, duration_s=13, confidence=0.8),
        Event(onset_s=25, duration_s=6, confidence=1.0),
    ]
    leave_detection(study, "night", others)

    expected = [("undecided", 25, 31), ("rejected", 40, 48), ("accepted", 10, 20)]
    assert listed(client.get(NIGHT).json["review"]) == expected


def test_decisions_are_not_carried_over_to_another_recording_of_the_same_name(study, leave_detection):
    serve(study).post(WEAK, json={"status": "accepted"})

    (study / "out/.ictal/night.json").unlink()
    leave_detection(study, "night", EVENTS, data="other", seed=1)

    assert "another recording" in serve(study).get(NIGHT).json["error"]
    assert [path for path, _ in reviewed_labels(study / "out")] == [study / "data/night.edf"]


def test_labels_follow_recordings_that_moved_alone_once_they_are_detected_again(study, leave_detection):
    serve(study).post(WEAK, json={"status": "accepted"})
    (study / "data/night.edf").unlink()

    leave_detection(study, "night", EVENTS, data="moved")

    assert [path for path, _ in reviewed_labels(study / "out")] == [study / "moved/night.edf"]


def test_a_recording_that_changed_in_place_opens_with_a_warning(study, leave_detection):
    serve(study).post(WEAK, json={"status": "accepted"})

    leave_detection(study, "night", EVENTS, seed=1)

    with pytest.warns(IctalWarning, match="has changed since"):
        assert listed(serve(study).get(NIGHT).json["review"])[1] == ("accepted", 10, 20)


def test_a_study_opens_after_it_has_moved_with_its_outputs(study):
    serve(study).post(WEAK, json={"status": "rejected"})

    client = serve(study.rename(study.with_name("moved")))

    assert listed(client.get(NIGHT).json["review"])[1] == ("rejected", 10, 20)
    assert client.get(f"{NIGHT}/page", query_string=PAGE).status_code == 200


def test_one_missing_recording_or_damaged_review_leaves_the_others_open(study, leave_detection):
    leave_detection(study, "other", [])
    leave_detection(study, "third", [])
    (study / "data/night.edf").unlink()
    (study / "out/other_review.jsonl").write_text('{"format": 9}\n')
    client = serve(study)

    assert [row["name"] for row in client.get("/secret/api/recordings").json] == ["night", "third", "other"]
    assert "is gone" in client.get(NIGHT).json["error"]
    assert "newer ictal" in client.get("/secret/api/recordings/1").json["error"]
    assert client.get("/secret/api/recordings/2").status_code == 200


def test_an_export_holds_what_was_not_rejected_and_leaves_the_recording_alone(study):
    client, source = serve(study), study / "data/night.edf"
    before = source.read_bytes()
    client.post(WEAK, json={"status": "rejected"})
    client.post(f"{NIGHT}/events", json={"onset_s": 1.25, "end_s": 7})

    annotations = mne.read_annotations(client.post(f"{NIGHT}/export", json={"kind": "edf"}).json["path"])

    assert annotations.onset.tolist() == [1.25, 40]
    assert annotations.description.tolist() == ["Seizure", "Undecided"]
    assert source.read_bytes() == before


def test_the_command_names_a_folder_without_detections_and_a_taken_port(study, run_ictal):
    empty = run_ictal("review", study / "data", "--no-browser")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        busy = run_ictal("review", study / "out", "--no-browser", "--port", taken.getsockname()[1])

    assert (empty.exit_code, busy.exit_code) == (2, 2)
    assert "no output of `ictal detect`" in empty.stderr
    assert "is taken" in busy.stderr
