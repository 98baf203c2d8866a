import json
import os
import shutil
from pathlib import Path

import pytest

from ictal.errors import IctalWarning, LabelError
from ictal.events.event import Event
from ictal.labels.decisions import Review
from ictal.labels.review_file import append_entry, read_entries
from ictal.labels.review_folder import reviewed_labels
from ictal.labels.szcore import format_events

FORMAT_1 = Path(__file__).parent / "fixtures" / "format1_review.jsonl"
FORMAT_2 = FORMAT_1.with_name("format2_review.jsonl")
DETECTED = [Event(onset_s=100, duration_s=30), Event(onset_s=900, duration_s=20)]


def spans(events):
    return [(event.kind, event.onset_s, event.end_s) for event in events]


@pytest.fixture
def path(tmp_path):
    """The place of a review file in a folder that has lost its receipts, so that the file must do alone."""
    recording, out = tmp_path / "study/data/night.edf", tmp_path / "study/out"
    recording.parent.mkdir(parents=True)
    recording.touch()
    out.mkdir()
    (out / "night_events.tsv").write_text(format_events(DETECTED, duration_s=1000, start=None))
    return out / "night_review.jsonl"


def test_a_format_1_file_opens(path, tmp_path):
    shutil.copy(FORMAT_1, path)

    labels = reviewed_labels(path.parent)[tmp_path / "study/data/night.edf", ()]

    assert spans(labels) == [
        ("seizure", 97.5, 127.5),
        ("rejected", 300, 310),
        ("seizure", 500, 512.25),
        ("ignore", 900, 920),
    ]
    assert [event.label for event in labels] == ["tónico", "", "4", ""]
    review = Review(read_entries(path))
    assert review.is_marked_reviewed
    first = review.findings(DETECTED)[0]
    assert (first.reviewer, first.time) == ("second", "2024-03-01T09:00:20+01:00")


def test_those_who_wrote_a_format_1_file_all_see_it_whole_and_a_newcomer_is_blind():
    review = Review(read_entries(FORMAT_1))

    seen = {
        name: [one.status for one in review.own_findings(DETECTED, name)]
        for name in ("first", "second", "new")
    }

    assert seen["first"] == seen["second"] == ["accepted", "rejected", "accepted", "undecided"]
    assert seen["new"] == ["undecided"] * 3


def test_a_format_2_file_opens(path, tmp_path):
    shutil.copy(FORMAT_2, path)

    labels = reviewed_labels(path.parent)[tmp_path / "study/data/night.edf", ()]

    assert spans(labels) == [
        ("ignore", 97.5, 100),
        ("seizure", 100, 130),
        ("ignore", 300, 310),
        ("seizure", 400, 425),
        ("ignore", 600, 610),
        ("seizure", 895, 905),
        ("ignore", 905, 920),
    ]
    review = Review(read_entries(path))
    assert [(one.status, one.reviewer, one.event.label) for one in review.findings(DETECTED)] == [
        ("accepted", "first, second", "tónico"),
        ("disputed", "first, second", ""),
        ("accepted", "second", ""),
        ("unsure", "first", ""),
        ("accepted", "first", ""),
        ("undecided", "", ""),
    ]
    assert [review.is_marked_by(name) for name in review.reviewers] == [False, True]


@pytest.mark.parametrize("n_lost", [2, 40, 200])
def test_a_half_written_line_costs_no_other_decision(path, n_lost):
    first, second, third = read_entries(FORMAT_1)[1:4]
    append_entry(path, first)
    append_entry(path, second)
    path.write_bytes(path.read_bytes()[:-n_lost])

    append_entry(path, third)

    with pytest.warns(IctalWarning, match="line 2 is incomplete"):
        assert [entry.value for entry in read_entries(path)] == [first.value, third.value]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"format": 1', '"format": 3', "newer ictal"),
        ('"status": "rejected"', '"status": "maybe"', "line 3 .* status must be"),
        ('"onset_s": 500.0, ', "", "line 4 .* no 'onset_s'"),
        ('"action": "mark"', '"action": "erase"', "line 7 .* no action 'erase'"),
    ],
)
def test_a_line_that_cannot_be_understood_is_refused_not_skipped(path, old, new, cause):
    path.write_text(FORMAT_1.read_text().replace(old, new))

    with pytest.raises(LabelError, match=cause):
        read_entries(path)


@pytest.mark.parametrize("what", ["study", "study/out"])
def test_labels_follow_a_moved_study_or_a_moved_output_folder(path, tmp_path, what):
    recording = tmp_path / "study/data/night.edf"
    path.write_text(FORMAT_1.read_text().replace('"/study/data/night.edf"', json.dumps(str(recording))))

    moved = (tmp_path / what).rename(tmp_path / "elsewhere")

    assert list(reviewed_labels(moved)) == [(moved / "data/night.edf" if what == "study" else recording, ())]


@pytest.mark.parametrize("target", ["night_review.jsonl", "unmounted/night_review.jsonl"])
def test_decisions_that_cannot_be_opened_do_not_pass_as_none(path, target):
    # Permissions don't stop root. A link to itself, or to a drive that is gone, does.
    path.symlink_to(target)

    with pytest.raises(LabelError, match=r"night_review\.jsonl can't be read"):
        reviewed_labels(path.parent)


def test_a_folder_that_cannot_be_listed_does_not_pass_as_unreviewed(path, monkeypatch):
    locked, scandir = path.with_name("locked"), os.scandir
    locked.mkdir()

    def refuse(folder):
        if Path(folder) == locked:
            raise PermissionError(13, "Permission denied", str(folder))
        return scandir(folder)

    monkeypatch.setattr(os, "scandir", refuse)

    with pytest.raises(LabelError, match="locked can't be read: Permission denied"):
        reviewed_labels(path.parent)
