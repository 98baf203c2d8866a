"""The whole way from a folder of patients to a diary, as objects."""

from datetime import datetime, timedelta

import openpyxl
import pytest
from sklearn.ensemble import RandomForestClassifier

import ictal
from ictal.recordings.writing import write_edf

START = datetime(2024, 5, 1, 23, 57)


@pytest.fixture(scope="module")
def emu(tmp_path_factory):
    """Each patient has two files, with a pause of 5 s in the middle of their one seizure."""
    folder, book = tmp_path_factory.mktemp("ward"), openpyxl.Workbook()
    book.active.append(["file", "start", "end"])
    for seed, patient in enumerate(["P01", "P02"]):
        seizure = ictal.Event(onset_s=150, duration_s=60, label="generalised")
        eeg = ictal.simulate(360, seed=seed, seizures=[seizure], labels=["F7", "T7", "F8", "T8"])
        for day, first_s, stop_s in ((1, 0, 180), (2, 185, 360)):
            start = START + timedelta(seconds=first_s)
            part = ictal.Recording.from_array(eeg.read(first_s, stop_s), 256, eeg.labels, start=start)
            write_edf(part, folder / f"emu/{patient}/day{day}/eeg.edf")
        book.active.append([f"{patient}/day1/eeg.edf", 150, 180])
        book.active.append([f"{patient}/day2/eeg.edf", 0, 25])
    book.save(folder / "seizures.xlsx")
    return folder


def test_a_study_goes_through_every_call(emu, monkeypatch):
    monkeypatch.chdir(emu)

    study = ictal.read_study("emu/", labels="seizures.xlsx")
    found = ictal.detect(study)
    found.save("found/")
    personal = ictal.adapt(study["P01"])
    evaluation = ictal.evaluate(study, recipe=RandomForestClassifier(10), jobs=1)

    assert [(event.onset_s, event.end_s) for event in study["P01"].events] == [(150, 210)]
    assert len(found["P01"].events) == 1
    assert list(found.to_frame().columns[:7]) == [
        *("subject", "file", "onset_s", "duration_s", "start", "confidence", "channels")
    ]
    for frame in (study.to_frame(), found.to_frame(), ictal.diary("found/").seizures):
        assert list(frame["subject"]) == ["P01", "P02"]
    assert isinstance(personal, ictal.Detector)
    assert [fold.test_subjects for fold in evaluation.folds] == [("P01",), ("P02",)]
    assert (evaluation.total["seizures"], ictal.score(study, found).total["hits"]) == (2, 2)
    assert ictal.feature_table(study).groupby("subject")["label"].sum().tolist() == [110, 110]


def test_the_halves_of_a_seizure_stay_in_one_fold(emu):
    with pytest.raises(ictal.errors.TrainingError, match="only one distinct recording"):
        ictal.evaluate(emu / "emu", labels=emu / "seizures.xlsx", split="record", jobs=1)
