import csv
from datetime import datetime, time

import edfio
import mne
import numpy as np
import pyedflib
import pytest

import ictal
from ictal.detection.exports import EXPORT_KINDS, export_events, to_mne_annotations
from ictal.errors import OptionError
from ictal.events.event import Event
from ictal.recordings.reading import read
from ictal.recordings.writing import write_edf

EVENTS = (
    Event(onset_s=0, duration_s=5, confidence=0.5, channels=("F7-T7", "T7-P7")),
    Event(onset_s=12.34, duration_s=0.1 + 0.2, label="=1+1, tónico\n#2\x14"),
    Event(onset_s=259_200.01, duration_s=61.5, kind="ignore"),
)
START = datetime(2021, 12, 31, 23, 59, 50)
STARTS = [START, START.replace(microsecond=250_000), datetime(1970, 1, 1), time(8, 30), None]


def export(kind, folder, events=EVENTS, start=START):
    return export_events(kind, events, stem=folder / "night.1", start=start, duration_s=300_000)


def assert_same_times(onsets_s, durations_s, events):
    assert list(onsets_s) == pytest.approx([event.onset_s for event in events], abs=1e-6, rel=0)
    assert list(durations_s) == pytest.approx([event.duration_s for event in events], abs=1e-6, rel=0)


@pytest.mark.parametrize("events", [EVENTS, EVENTS[:1], ()])
@pytest.mark.parametrize("start", STARTS)
def test_mne_and_pyedflib_read_edf_annotations_at_the_same_times(tmp_path, events, start):
    path = export("edf", tmp_path, events, start)

    annotations = mne.read_annotations(path)
    with pyedflib.EdfReader(str(path)) as reader:
        onsets_s, durations_s, texts = reader.readAnnotations()

    assert path.name == "night.1_annotations.edf"
    assert_same_times(annotations.onset, annotations.duration, events)
    assert_same_times(onsets_s, durations_s, events)
    expected = ["Seizure", "Seizure: =1+1, tónico #2", "Undecided"][: len(events)]
    assert list(texts) == list(annotations.description) == expected


@pytest.mark.parametrize("year", [1979, 2021, 2084, 2085, 2150])
def test_the_edf_export_starts_when_its_recording_does(tmp_path, year):
    path = export("edf", tmp_path, start=START.replace(year=year))

    with pyedflib.EdfReader(str(path)) as reader:
        assert reader.getStartdatetime() == START.replace(year=year)


@pytest.mark.parametrize("events", [EVENTS, EVENTS[:1], ()])
def test_mne_reads_its_text_format_at_the_same_times(tmp_path, events):
    annotations = mne.read_annotations(export("mne", tmp_path, events))

    assert_same_times(annotations.onset, annotations.duration, events)


def test_edfbrowser_text_has_three_unquoted_columns(tmp_path):
    _, *lines = export("edfbrowser", tmp_path).read_text(encoding="utf-8").splitlines()

    onsets_s, durations_s, texts = zip(*(line.split(",") for line in lines), strict=True)

    assert_same_times(map(float, onsets_s), map(float, durations_s), EVENTS)
    assert texts[1] == "Seizure: =1+1 tónico #2"


@pytest.mark.parametrize(
    ("start", "clock"), [(START, "2022-01-01 00:00:02.340"), (START.time(), "00:00:02.340"), (None, "")]
)
def test_csv_gives_the_clock_as_far_as_it_is_known_and_no_formula(tmp_path, start, clock):
    with export("csv", tmp_path, start=start).open(encoding="utf-8-sig", newline="") as file:
        row = list(csv.DictReader(file))[1]

    assert row["start_clock"] == clock
    assert row["type"].startswith("'=1+1, tónico")


@pytest.mark.parametrize("kind", EXPORT_KINDS)
def test_an_export_replaces_an_earlier_one_but_nobody_elses_file(tmp_path, kind):
    path = export(kind, tmp_path)
    longer = path.stat().st_size
    assert export(kind, tmp_path, EVENTS[:1]).stat().st_size < longer

    edfio.Edf([], annotations=[edfio.EdfAnnotation(1, 2, "mine")]).write(path)
    theirs = path.read_bytes()
    with pytest.raises(OptionError, match="did not write"):
        export(kind, tmp_path)
    assert path.read_bytes() == theirs


@pytest.mark.parametrize("microsecond", [0, 250_000])
def test_annotations_land_on_the_same_samples_of_a_raw(tmp_path, microsecond):
    path = tmp_path / "night.edf"
    edfio.Edf(
        [edfio.EdfSignal(np.arange(2000.0), 100, label="Cz", physical_dimension="uV")],
        recording=edfio.Recording(startdate=START.date()),
        starttime=START.time().replace(microsecond=microsecond),
        annotations=(),
    ).write(path)
    raw = mne.io.read_raw_edf(path, verbose="error")

    raw.set_annotations(to_mne_annotations(EVENTS[:2], read(path).start))

    assert_same_times(raw.annotations.onset, raw.annotations.duration, EVENTS[:2])


def test_events_after_a_gap_land_on_the_same_samples_in_mne(tmp_path, run_ictal):
    seizure = Event(onset_s=200, duration_s=60)
    recording = ictal.simulate(300, seizures=[seizure], sleep=False, start=START)
    recording.spans = ((0, 30), (70, 90), (100, 300))
    write_edf(recording, path := tmp_path / "night.edf")
    raw, found = mne.io.read_raw_edf(path, verbose="error"), ictal.detect(path, jobs=1)

    run_ictal("detect", path, "--out", tmp_path / "found", "--export", "mne", "--jobs", 1)

    (event,) = found.events
    for annotations in (found.to_mne(), mne.read_annotations(tmp_path / "found/night_mne.txt")):
        (note,) = raw.set_annotations(annotations).annotations
        theirs_uv = raw.get_data(tmin=note["onset"], tmax=note["onset"] + note["duration"], units="uV")
        np.testing.assert_allclose(theirs_uv, read(path).read(event.onset_s, event.end_s), atol=1e-3)


def test_mne_gets_the_recorded_part_of_an_event_that_meets_a_gap():
    events = [
        Event(onset_s=5, duration_s=20),
        Event(onset_s=12, duration_s=3),
        Event(onset_s=15, duration_s=9),
    ]

    annotations = to_mne_annotations(events, None, [(0, 10), (20, 30)])

    assert (list(annotations.onset), list(annotations.duration)) == ([5, 10], [10, 4])
