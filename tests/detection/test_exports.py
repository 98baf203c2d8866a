import csv
from datetime import datetime, time

import edfio
import mne
import numpy as np
import pyedflib
import pytest

from ictal.detection.exports import EXPORT_KINDS, export_events, to_mne_annotations
from ictal.errors import OptionError
from ictal.events.event import Event
from ictal.recordings.reading import read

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


def test_the_edf_export_starts_when_its_recording_does(tmp_path):
    with pyedflib.EdfReader(str(export("edf", tmp_path))) as reader:
        assert reader.getStartdatetime() == START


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
