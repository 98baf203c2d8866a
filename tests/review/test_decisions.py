"""What becomes of decisions when detections, recordings and reviewers change."""

import shutil
from pathlib import Path

import pytest

import ictal
from ictal.errors import IctalWarning
from ictal.recordings.writing import write_edf

RACK = ("EEG0", "EEG1")


@pytest.mark.parametrize(
    ("status", "later", "expected"),
    [
        ("accepted", (100, 160), []),
        ("accepted", (110, 120), []),
        ("accepted", (60, 240), []),
        ("accepted", (95, 300), [(160, 300)]),
        ("accepted", (158, 170), [(160, 170)]),
        ("rejected", (90, 180), []),
        ("rejected", (100, 200), [(160, 200)]),
    ],
)
def test_a_later_detection_comes_up_only_where_it_is_another_event(ward, status, later, expected):
    ward.record("P1/night", duration_s=300)
    ward.detect({"P1/night": [(100, 160)]})
    ward.window().change(100, status)

    ward.detect({"P1/night": [later]})

    assert ward.window().listed == [(status, 100, 160), *(("undecided", *span) for span in expected)]


def test_what_is_trimmed_off_is_background_and_a_detection_under_a_moved_edge_stays(ward):
    ward.night((10, 40), (60, 64))
    window = ward.window()

    window.change(10, "accepted", onset_s=30, end_s=70)
    assert window.listed == [("accepted", 30, 70), ("undecided", 60, 64)]
    window.change(60, "accepted")

    assert ward.labels() == {"P1/night": [("seizure", 30, 70)]}


def test_a_recording_is_unlabelled_until_something_is_decided_or_it_is_marked(ward):
    ward.night((10, 20), (40, 50))
    ward.record("P1/other")
    ward.detect({"P1/other": [(5, 9)]})
    window = ward.window()
    window.change(145, "rejected")

    window.change(10, onset_s=8)
    window.change(40, "unsure")
    assert list(ward.labels()) == ["P1/other"]
    window.do("mark", recording="P1/night.edf", reviewed=True)
    assert ward.labels()["P1/night"] == [("ignore", 8, 20), ("ignore", 40, 50)]


def test_an_edge_can_cross_into_the_next_file_and_back_but_not_over_a_gap(ward):
    for name, at_s in (("a", 0), ("b", 125), ("c", 400)):
        ward.record(f"P1/{name}", at_s=at_s)
    ward.detect({"P1/a": [(110, 120)], "P1/b": [(0, 10)], "P1/c": []})
    window = ward.window()

    window.change(110, "accepted", end_s=115)
    assert ward.labels() == {"P1/a": [("seizure", 110, 115)], "P1/b": []}
    window.change(110, end_s=130)
    assert window.listed == [("accepted", 110, 130)]
    assert ward.labels() == {"P1/a": [("seizure", 110, 120)], "P1/b": [("seizure", 0, 5)]}
    assert "follows within" in window.post("change", **window.shown(110), end_s=410).json["error"]
    window.retrace("undo")
    window.retrace("undo")
    assert window.listed == [("undecided", 110, 135)]


def test_decisions_stay_with_a_recording_that_has_grown_but_its_mark_does_not(ward):
    ward.night((10, 20))
    window = ward.window()
    window.change(10, "accepted")
    window.do("mark", reviewed=True)

    ward.record("P1/night", duration_s=200)
    ward.detect({"P1/night": [(10, 20), (150, 160)]})

    assert window.load().listed == [("accepted", 10, 20), ("undecided", 150, 160)]
    assert [window.state["stay"]["recordings"][0][name] for name in ("is_reviewed", "n_set_aside")] == [
        False,
        0,
    ]


def test_two_recordings_that_swap_names_keep_their_own_decisions(ward):
    first, second = ward.record("P1/a"), ward.record("P1/b")
    ward.detect({"P1/a": [(10, 20)], "P1/b": [(10, 20)]})
    window = ward.window()
    window.change(10, "accepted")
    window.change(150, "rejected")

    spare = first.rename(first.with_name("spare"))
    second.rename(first)
    spare.rename(second)
    ward.detect({"P1/a": [(10, 20)], "P1/b": [(10, 20)]})

    assert ward.labels() == {"P1/a": [("rejected", 10, 20)], "P1/b": [("seizure", 10, 20)]}


def test_a_copy_of_a_recording_has_its_own_review(ward):
    ward.record("P2/other")
    shutil.copy(ward.record("P1/night"), ward.data / "P2/copy.edf")
    ward.detect({"P1/night": [(10, 20)], "P2/copy": [(10, 20)]})

    ward.window().load("P1").change(10, "accepted")

    assert list(ward.labels()) == ["P1/night"]


def test_a_study_opens_after_it_has_moved_with_its_outputs(ward, tmp_path):
    ward.night((10, 20))
    ward.window().change(10, "rejected")

    (tmp_path / "moved").mkdir()
    ward.data, ward.out = ward.data.move_into(tmp_path / "moved"), ward.out.move_into(tmp_path / "moved")

    assert ward.window().listed == [("rejected", 10, 20)]
    assert ward.labels() == {"P1/night": [("rejected", 10, 20)]}


def test_a_folder_of_the_first_release_opens_whole_and_its_review_goes_on(ward, tmp_path):
    shutil.copytree(Path(__file__).parent / "fixtures/format-1", tmp_path, dirs_exist_ok=True)
    released = (ward.out / "night_review.jsonl").read_bytes()
    window = ward.window("first")
    assert window.listed == [
        ("accepted", 9.5, 20),
        ("rejected", 30, 35),
        ("accepted", 40, 44),
        ("undecided", 50, 55),
    ]
    assert ward.labels()["night"] == [
        ("seizure", 9.5, 20),
        ("rejected", 30, 35),
        ("seizure", 40, 44),
        ("ignore", 50, 55),
    ]

    window.retrace("undo")
    window.change(50, "accepted")

    assert ward.labels()["night"] == [("seizure", 9.5, 20), ("rejected", 30, 35), ("seizure", 50, 55)]
    assert (ward.out / "night_review.jsonl").read_bytes().startswith(released)


def test_training_is_told_of_a_reviewed_recording_that_is_gone(ward):
    gone, _ = ward.record("P1/a"), ward.record("P1/b")
    ward.detect({"P1/a": [], "P1/b": []})
    ward.window().do("mark", reviewed=True)
    gone.unlink()

    with pytest.warns(IctalWarning, match=r"a\.edf was reviewed and is gone"):
        assert ward.labels() == {"P1/b": []}


def test_each_animal_of_a_rack_has_its_own_decisions(ward):
    ward.record("rack/day", labels=RACK)
    ward.detect({"rack/day": [(10, 20, "EEG0"), (10, 20, "EEG1")]}, several_subjects=True)
    window = ward.window()

    window.load("EEG0").change(10, "accepted")
    assert window.load("EEG1").listed == [("undecided", 10, 20)]
    window.do("add", onset_s=50, end_s=60)

    study = ictal.read_study(ward.data, labels=ward.out)
    assert {one.channels: [(e.kind, e.onset_s) for e in one.events] for one in study.labelled} == {
        ("EEG0",): [("seizure", 10)],
        ("EEG1",): [("ignore", 10), ("seizure", 50)],
    }


def test_decisions_on_one_channel_of_a_rack_do_not_pass_to_another(ward):
    write_edf(ictal.simulate(60, labels=RACK, rate_hz=128, seizures=0), ward.data / "rack/day.edf")
    ictal.detect(ward.data, out=ward.out, channels=["EEG0"], jobs=1)
    ward.window().do("add", onset_s=10, end_s=20)

    ictal.detect(ward.data, out=ward.out, channels=["EEG1"], jobs=1)

    assert ("accepted", 10, 20) not in ward.window().listed
