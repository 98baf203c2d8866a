import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ictal.errors import IctalWarning, LabelError
from ictal.events.event import Event
from ictal.labels.decisions import Finding, Review, ReviewWriter, read_review, reviewed_labels
from ictal.labels.szcore import format_events
from ictal.outputs.receipts import Receipt, write_receipt

FORMAT_1 = Path(__file__).parent / "fixtures" / "format1_review.jsonl"


def span(onset_s, end_s):
    return Event(onset_s=onset_s, duration_s=end_s - onset_s)


def decided(status, onset_s, end_s):
    (finding,) = Review().findings([span(onset_s, end_s)])
    return replace(finding, status=status)


def spans(events):
    return [(event.kind, event.onset_s, event.end_s) for event in events]


@pytest.fixture
def writer(tmp_path):
    recording, out = tmp_path / "study/data/night.edf", tmp_path / "study/out"
    recording.parent.mkdir(parents=True)
    recording.touch()
    out.mkdir()
    detected = format_events([span(100, 130), span(900, 920)], duration_s=1000, start=None)
    (out / "night_events.tsv").write_text(detected)
    return ReviewWriter(path=out / "night_review.jsonl", recording=recording, fingerprint="f", reviewer="me")


def test_a_format_1_file_opens(writer):
    shutil.copy(FORMAT_1, writer.path)

    labels = reviewed_labels(writer.path.parent)[writer.recording, ()]

    assert spans(labels) == [
        ("seizure", 97.5, 127.5),
        ("rejected", 300, 310),
        ("seizure", 500, 512.25),
        ("ignore", 900, 920),
    ]
    assert [event.label for event in labels] == ["tónico", "", "4", ""]
    review = read_review(writer.path)
    assert review.is_marked_reviewed
    assert (review.decided[0].reviewer, review.decided[0].time) == ("second", "2024-03-01T09:00:20+01:00")


def test_a_recording_is_unlabelled_until_something_is_decided_or_it_is_marked(writer):
    folder = writer.path.parent
    writer.decide(replace(decided("undecided", 100, 130), event=span(90, 130)))
    assert reviewed_labels(folder) == {}

    writer.mark(reviewed=True)
    assert spans(reviewed_labels(folder)[writer.recording, ()]) == [("ignore", 90, 130), ("ignore", 900, 920)]

    writer.undo()
    assert reviewed_labels(folder) == {}


def test_two_reviews_of_one_recording_do_not_hide_each_other(writer):
    other = replace(writer, path=writer.path.with_name("again_review.jsonl"))
    writer.decide(decided("accepted", 100, 130))
    other.decide(decided("accepted", 300, 330))

    with pytest.raises(LabelError, match="another review"):
        reviewed_labels(writer.path.parent)


def test_a_path_that_the_system_refuses_does_not_hide_the_other_way_to_the_recording(writer):
    writer.decide(decided("accepted", 100, 130))
    writer.path.write_text(writer.path.read_text().replace("../data", "x" * 5000))

    assert read_review(writer.path).recording == writer.recording.resolve()


def test_undo_steps_back_through_every_state_and_only_appends(writer):
    writer.decide(decided("accepted", 100, 130))
    writer.decide(decided("rejected", 100, 130))
    written = writer.path.read_bytes()

    states = []
    for _ in range(3):
        writer.undo()
        states.append([finding.status for finding in read_review(writer.path).decided])

    assert states == [["accepted"], [], []]
    assert writer.path.read_bytes().startswith(written)


@pytest.mark.parametrize("n_lost", [2, 40, 200])
def test_a_half_written_line_costs_no_other_decision(writer, n_lost):
    writer.decide(decided("accepted", 100, 130))
    writer.decide(decided("accepted", 900, 920))
    writer.path.write_bytes(writer.path.read_bytes()[:-n_lost])

    writer.decide(decided("rejected", 300, 310))

    with pytest.warns(IctalWarning, match="line 2 is incomplete"):
        review = read_review(writer.path)
    assert [finding.event.onset_s for finding in review.decided] == [100, 300]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"format": 1', '"format": 2', "newer ictal"),
        ('"status": "rejected"', '"status": "maybe"', "line 3 .* status must be"),
        ('"onset_s": 500.0, ', "", "line 4 .* no 'onset_s'"),
    ],
)
def test_a_line_that_cannot_be_understood_is_refused_not_skipped(writer, old, new, cause):
    writer.path.write_text(FORMAT_1.read_text().replace(old, new))

    with pytest.raises(LabelError, match=cause):
        read_review(writer.path)


@pytest.mark.parametrize("what", ["study", "study/out"])
def test_labels_follow_a_moved_study_or_a_moved_output_folder(writer, tmp_path, what):
    writer.decide(decided("accepted", 100, 130))

    moved = (tmp_path / what).rename(tmp_path / "elsewhere")

    assert [path for path, _ in reviewed_labels(moved)] == [
        moved / "data/night.edf" if what == "study" else writer.recording
    ]


@pytest.mark.parametrize(
    ("onset_s", "end_s", "is_asked_again"),
    [(100, 160, False), (97, 164, False), (110, 120, False), (100, 200, True), (158, 166, True)],
)
def test_a_later_detection_is_asked_about_only_if_it_reaches_well_beyond_what_was_judged(
    onset_s, end_s, is_asked_again
):
    review = Review(decided=(decided("rejected", 100, 160),))

    statuses = sorted(finding.status for finding in review.findings([span(onset_s, end_s)]))

    assert statuses == (["rejected", "undecided"] if is_asked_again else ["rejected"])


def test_what_a_reviewer_trims_off_a_detection_is_background():
    review = Review(decided=(replace(decided("accepted", 100, 300), event=span(100, 120)),))

    assert spans(review.labels([span(99, 301)])) == [("seizure", 100, 120)]


STATUSES = ("undecided", "rejected", "accepted")


@given(st.lists(st.tuples(st.sampled_from(STATUSES), st.integers(0, 40), st.integers(1, 20)), max_size=8))
def test_each_second_gets_the_strongest_status_that_covers_it(marks):
    findings = [
        Finding(id=str(number), status=status, event=span(onset_s, onset_s + length_s), detected=None)
        for number, (status, onset_s, length_s) in enumerate(marks)
    ]
    expected = {}
    for status, kind in zip(STATUSES, ("ignore", "rejected", "seizure"), strict=True):
        for _, onset_s, length_s in (mark for mark in marks if mark[0] == status):
            expected |= dict.fromkeys(range(onset_s, onset_s + length_s), kind)

    labels = Review(decided=tuple(findings)).labels([])

    seconds = [(second, event.kind) for event in labels for second in range(event.onset_s, event.end_s)]
    assert seconds == sorted(expected.items())


def test_a_review_of_several_animals_is_no_ones_labels(writer):
    shutil.copy(FORMAT_1, writer.path)
    stem, settings = writer.path.with_name("night"), {"several_subjects": True}
    write_receipt(Receipt(stem=stem, recording=writer.recording, unit=None, settings=settings))

    with pytest.raises(LabelError, match="several animals"):
        reviewed_labels(writer.path.parent)


@pytest.mark.parametrize("target", ["night_review.jsonl", "unmounted/night_review.jsonl"])
def test_decisions_that_cannot_be_opened_do_not_pass_as_none(writer, target):
    # Permissions don't stop root. A link to itself, or to a drive that is gone, does.
    writer.path.symlink_to(target)

    with pytest.raises(LabelError, match=r"night_review\.jsonl can't be read"):
        reviewed_labels(writer.path.parent)


def test_a_folder_that_cannot_be_listed_does_not_pass_as_unreviewed(writer, monkeypatch):
    locked, scandir = writer.path.with_name("locked"), os.scandir
    locked.mkdir()

    def refuse(path):
        if Path(path) == locked:
            raise PermissionError(13, "Permission denied", str(path))
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refuse)

    with pytest.raises(LabelError, match="locked can't be read: Permission denied"):
        reviewed_labels(writer.path.parent)
