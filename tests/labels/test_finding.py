"""Labels from a DataFrame, from a sheet without files, and from files that can't be read."""

import errno
import os
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ictal import Recording, read_study
from ictal.errors import IctalWarning, LabelError, OptionError

NIGHT = datetime(2024, 3, 4, 22)
HOUR = timedelta(hours=1)


def spans(study):
    return {one.name: [(event.onset_s, event.end_s) for event in one.events] for one in study.labelled}


@pytest.fixture(scope="module")
def ward(tmp_path_factory, make_edf):
    folder = tmp_path_factory.mktemp("ward")
    for name, start in {"P01/day1": NIGHT, "P01/day2": NIGHT + HOUR, "P02/day1": NIGHT}.items():
        make_edf(folder / name / "eeg.edf", 3600, start)
    return folder


@pytest.mark.parametrize(
    "columns",
    [
        {"start": [120, np.nan], "end": pd.array([180, pd.NA], dtype="Int32")},
        {"start": pd.to_timedelta([120, None], unit="s"), "duration": pd.to_timedelta(["1 min", None])},
        {"start": pd.to_datetime(["2024-03-04 22:02", None]), "duration": np.float32([60, np.nan])},
        {"start": ["22:02:00", None], "end": pd.Categorical(["22:03:00", None])},
    ],
)
@pytest.mark.parametrize("is_indexed", [False, True])
def test_a_frame_is_read_as_a_sheet(ward, columns, is_indexed):
    frame = pd.DataFrame({"file": [ward / "P01/day1/eeg.edf", "P02/day1/eeg"], **columns})

    study = read_study(ward, labels=frame.set_index("file") if is_indexed else frame)

    assert spans(study) == {"P01/day1/eeg.edf": [(120, 180)], "P02/day1/eeg.edf": []}


def test_a_frames_bad_row_is_named_by_its_position(ward):
    frame = pd.DataFrame(
        {"file": ["P01/day1/eeg"], "start": [pd.Timestamp(NIGHT, tz="UTC")], "duration": [9]}
    )

    with pytest.raises(LabelError, match=r"The DataFrame, row 0: .*time zone"):
        read_study(ward, labels=frame)
    with pytest.raises(OptionError, match="got list"):
        read_study(ward, labels=[(1, 2)])


def test_a_seizure_runs_into_the_next_visits_folder_and_survives_to_frame(ward):
    frame = pd.DataFrame({"file": ["P01/day1/eeg"], "start": [3590], "end": [3630]})

    with pytest.warns(IctalWarning, match="next file"):
        study = read_study(ward, labels=frame)
    with pytest.warns(IctalWarning, match="next file"):
        again = read_study(ward, labels=study.to_frame())

    assert [(event.onset_s, event.end_s) for event in study["P01"].events] == [(3590, 3630)]
    assert spans(again) == spans(study)


def test_a_seizure_never_runs_into_another_subjects_file(ward):
    with pytest.raises(LabelError, match="past the end"):
        read_study(ward, labels=pd.DataFrame({"file": ["P02/day1/eeg"], "start": [3590], "end": [3630]}))


def test_animals_of_a_shared_file_survive_to_frame(tmp_path, make_edf):
    make_edf(tmp_path / "cage.edf", labels=("EEG 1", "EEG 2"))
    frame = pd.DataFrame(
        {"file": "cage", "rat": ["a", "b"], "channel": ["EEG 1", "EEG 2"], "start": 1, "end": 9}
    )

    again = read_study(tmp_path, labels=read_study(tmp_path, labels=frame).to_frame())

    assert [again[rat].channels for rat in "ab"] == [("EEG 1",), ("EEG 2",)]


def test_subjects_and_true_times_need_no_file(ward, tmp_path):
    sheet = tmp_path / "diary.csv"
    sheet.write_text("patient,date,start,end\np01,2024-03-04,23:02:00,23:03:00\nP02,,,\n")

    assert spans(read_study(ward, labels=sheet)) == {
        "P01/day1/eeg.edf": [],
        "P01/day2/eeg.edf": [(120, 180)],
        "P02/day1/eeg.edf": [],
    }
    sheet.write_text("patient,start,end\nP01,120,180\nP03,120,180\n")
    with pytest.raises(LabelError, match=r"(?s)row 2: none of the recordings.*row 3: .*subject 'P03'"):
        read_study(ward, labels=sheet)


def test_recordings_in_memory_are_labelled_by_subject_or_by_name():
    first, second = (
        Recording.from_array(np.zeros((1, 6400)), 64, ["EEG"], start=start) for start in (NIGHT, NIGHT + HOUR)
    )
    frame = pd.DataFrame(
        {"subject": ["rat"], "start": [NIGHT + HOUR + timedelta(seconds=20)], "duration": [30]}
    )

    study = read_study({"rat": [first, second]}, labels=frame)
    again = read_study({"rat": [first, second]}, labels=study.to_frame())

    assert list(spans(study).values()) == [[], [(20, 50)]]
    assert again["rat"].events == study["rat"].events


@pytest.mark.parametrize(("owner", "method"), [(Path, "open"), (os, "scandir")])
def test_labels_that_may_not_be_read_do_not_pass_as_none(tmp_path, make_edf, monkeypatch, owner, method):
    make_edf(tmp_path / "a.edf")
    labels = tmp_path / "a_events.tsv"
    labels.write_text("onset\tduration\teventType\n5\t9\tsz\n")
    allowed = getattr(owner, method)

    # File modes don't stop root, so the refusal is simulated.
    def refuse(path, *args, **options):
        if Path(path) in (labels, tmp_path):
            raise PermissionError(errno.EACCES, "Permission denied", str(path))
        return allowed(path, *args, **options)

    monkeypatch.setattr(owner, method, refuse)
    study = read_study(tmp_path / "a.edf")

    assert not study.unlabelled
    assert "Permission denied" in study.problems[0]
    if method == "open":
        with pytest.raises(LabelError, match="Permission denied"):
            read_study(tmp_path / "a.edf", labels=labels)
