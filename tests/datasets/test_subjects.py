from datetime import datetime, timedelta
from itertools import pairwise

import mne
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ictal
from ictal.errors import OptionError, SubjectError
from ictal.labels.szcore import format_events

NOON = datetime(2024, 3, 4, 12)


@pytest.fixture
def subjects_of(tmp_path, make_edf):
    def read(*names, below="", **options):
        for day, name in enumerate(names):
            make_edf(tmp_path / name, 60, NOON + timedelta(days=day))
        study = ictal.read_study(tmp_path / below, **options)
        return {record.name: record.subject for record in study.records}

    return read


@pytest.mark.parametrize(
    "visit",
    [
        *("day1", "Day 2", "night_03", "ses-pre", "visit2/night1", "week-4", "baseline", "Monday"),
        *("2024-05-01", "20240501", "01.05.2024", "5-1-24", "01May2024", "2024-05-01_22-30-00"),
        *("s001_2010/01_tcp_ar", "s002_2012_03_09/03_tcp_ar_a"),
    ],
)
def test_folders_that_name_a_visit_are_passed_over(subjects_of, visit):
    found = subjects_of(f"P01/{visit}/eeg.edf", f"P02/{visit}/eeg.edf")

    assert list(found.values()) == ["P01", "P02"]


@pytest.mark.parametrize("name", ["D1", "1042", "12345678", "rat 3", "May", "Dayton", "s001", "12-3"])
def test_names_of_subjects_are_not_taken_for_visits(subjects_of, name):
    assert list(subjects_of(f"ward/{name}/a.edf").values()) == [name]


def test_visits_may_lie_above_the_subject_or_be_the_folder_given(subjects_of):
    assert set(subjects_of("2024-05-01/P01/a.edf", "2024-05-02/P01/a.edf").values()) == {"P01"}
    assert subjects_of("P02/day1/a.edf", below="P02/day1") == {"a.edf": "P02"}


@pytest.mark.parametrize(
    "names", [("P01/eeg/a.edf", "P02/eeg/a.edf"), ("P01/a.edf", "P01/extra/a.edf", "P02/a.edf")]
)
def test_folders_that_may_not_be_one_subject_stop_until_a_level_is_given(subjects_of, names):
    with pytest.raises(SubjectError, match=r"P01.*--subject-level"):
        subjects_of(*names)

    assert set(subjects_of(subject_level=1).values()) == {"P01", "P02"}
    with pytest.raises(OptionError, match="no level 5"):
        subjects_of(subject_level=5)


def test_two_recordings_at_one_time_are_not_one_subject(tmp_path, make_edf, run_ictal):
    for name, duration_s in (("rat1", 60), ("rat2", 61)):
        make_edf(tmp_path / f"rack/{name}.edf", duration_s)
    (tmp_path / "sheet.csv").write_text("file,animal,start,end\nrat1,A,1,5\nrat2,B,,\n")

    result = run_ictal("evaluate", tmp_path / "rack", "--out", tmp_path / "out")

    assert (result.exit_code, "same time" in result.stderr, (tmp_path / "out").exists()) == (1, True, False)
    assert list(ictal.read_study(tmp_path / "rack", subject_level=1)) == ["rat1", "rat2"]
    assert list(ictal.read_study(tmp_path / "rack", labels=tmp_path / "sheet.csv")) == ["A", "B"]


@pytest.mark.parametrize("start", [datetime(2000, 1, 1, 9), datetime(2012, 1, 1)])
def test_files_with_placeholder_dates_stand_alone(tmp_path, make_edf, start):
    for name, duration_s in (("b10", 60), ("b9", 70)):
        make_edf(tmp_path / f"P1/{name}.edf", duration_s, start)

    timeline = ictal.read_study(tmp_path)["P1"]

    assert [(record.name, record.start) for record in timeline.records] == [
        ("P1/b9.edf", None),
        ("P1/b10.edf", None),
    ]
    assert timeline.offsets_s == (0, 70)


def stay(folder, make_edf, pause_s, spans=((90, 100), (0, 20))):
    for day, span in enumerate(spans):
        start = NOON + timedelta(seconds=day * (100 + pause_s))
        path = make_edf(folder / f"P1/day{day}/eeg.edf", 100, start)
        events = [ictal.Event(onset_s=span[0], duration_s=span[1] - span[0])]
        path.with_name("eeg_events.tsv").write_text(format_events(events, duration_s=100, start=start))
    return folder


@pytest.mark.parametrize(("pause_s", "n_seizures"), [(-2, 1), (0, 1), (5, 1), (60, 1), (61, 2), (600, 2)])
def test_a_seizure_across_files_counts_once_everywhere(tmp_path, make_edf, run_ictal, pause_s, n_seizures):
    data, found = (stay(tmp_path / name, make_edf, pause_s) for name in ("data", "found"))

    study, total = ictal.read_study(data), ictal.score(data, found).total
    run_ictal("score", data, found, "--burden", tmp_path / "tables")

    by_day = (tmp_path / "tables/labelled_burden_by_day.tsv").read_text().splitlines()[1].split("\t")
    counts = len(study["P1"].events), len(study.to_frame()), total["seizures"], total["hits"], int(by_day[3])
    assert counts == (n_seizures,) * 5
    assert total["hours"] == pytest.approx(200 / 3600)
    assert study["P1"].events[-1].end_s == 120 + pause_s
    assert study["P1"].gaps == [(100, 100 + pause_s)] * (pause_s > 0)


def test_a_seizure_may_fill_a_whole_file(tmp_path, make_edf):
    frame = ictal.read_study(stay(tmp_path, make_edf, 5, [(90, 100), (0, 100), (0, 10)])).to_frame()

    assert frame[["subject", "file", "onset_s", "duration_s", "start"]].to_numpy().tolist() == [
        ["P1", "P1/day0/eeg.edf", 90, 130, NOON + timedelta(seconds=90)]
    ]


@given(st.lists(st.booleans(), min_size=1, max_size=30), st.sets(st.integers(1, 29)))
def test_cutting_a_stay_into_files_changes_no_seizure(is_seizure, cuts):
    """Each value stands for ten seconds."""
    edges = sorted({0, len(is_seizure), *(cut for cut in cuts if cut < len(is_seizure))})
    files = []
    for first, stop in pairwise(edges):
        start = NOON + timedelta(seconds=10 * first)
        files.append(ictal.Recording.from_array(np.zeros(10 * (stop - first)), 1, ["EEG"], start=start))
        runs = np.flatnonzero(np.diff([0, *is_seizure[first:stop], 0])).reshape(-1, 2) * 10
        files[-1].events = [ictal.Event(onset_s=a, duration_s=b - a) for a, b in runs.tolist()]

    events = ictal.read_study({"P1": files[::-1]})["P1"].events

    expected = np.flatnonzero(np.diff([0, *is_seizure, 0])).reshape(-1, 2) * 10
    assert [[event.onset_s, event.end_s] for event in events] == expected.tolist()


def test_recordings_and_raws_make_a_study(tmp_path, make_edf):
    paths = [make_edf(tmp_path / f"{name}/day1/eeg.edf", 60) for name in ("P1", "P2")]
    raw = mne.io.RawArray(np.zeros((1, 6000)), mne.create_info(["Cz"], 100, "eeg"), verbose="error")
    raw.set_annotations(mne.Annotations([10], [5], ["seizure"]))

    opened = ictal.read_study([ictal.read(paths[0]), mne.io.read_raw_edf(paths[1], verbose="error")])
    in_memory = ictal.read_study({"P3": raw})

    assert [(one.subject, one.name) for one in opened.records] == [
        ("P1", "P1/day1/eeg.edf"),
        ("P2", "P2/day1/eeg.edf"),
    ]
    assert opened["P1"].unjudged == [(0, 60)]
    assert [(event.onset_s, event.end_s) for event in in_memory["P3"].events] == [(10, 15)]
    with pytest.raises(SubjectError, match="dict"):
        ictal.evaluate([raw, raw.copy()])
    with pytest.raises(OptionError, match="read already"):
        ictal.train(opened, unit="mV")
