"""Persyst, Nihon Kohden, split FIF and .cnt, each written here as its maker lays it out."""

import json
import pickle
import struct
from datetime import datetime

import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose

import ictal
from ictal.errors import IctalWarning, RecordingError
from ictal.recordings.reading import find_recordings
from ictal.recordings.recording import Annotation

STORED = np.random.default_rng(0).integers(-300, 300, (3, 2000))
LAYOUT = """[FileInfo]
File=D:\\Archive\\night.dat
FileType=Interleaved
SamplingRate=100
HeaderLength=0
Calibration=0.5
WaveformCount=3
DataType=0

[Patient]
Sex=m
Hand=r
BirthDate=01/02/80
TestDate=03/02/2021
TestTime=23:59:55

[ChannelMap]
Fz-Ref=1
Cz-Ref=2
Pz-Ref=3

[Comments]
2.000,0.000,0,65543,eyes closed
8.000,2.000,0,65543,chewing artifact
12.000,3.000,0,65543,seizure, left

[SampleTimes]
0=86395.000
"""


@pytest.fixture
def persyst(tmp_path):
    def write(layout=LAYOUT, encoding="utf-8", sample_type="<i2"):
        (tmp_path / "night.dat").write_bytes(STORED.T.astype(sample_type).tobytes())
        (tmp_path / "night.lay").write_text(layout, encoding=encoding)
        return tmp_path / "night.lay"

    return write


@pytest.mark.parametrize(("code", "sample_type"), [(0, "<i2"), (7, "<i4")])
def test_persyst_without_a_pause_is_read_as_mne_reads_it(persyst, code, sample_type):
    layout = LAYOUT.replace("DataType=0", f"DataType={code}").replace("D:\\Archive\\", "")
    path = persyst(layout, sample_type=sample_type)
    theirs = ictal.Recording.from_mne(mne.io.read_raw_persyst(path, verbose="error"))

    ours = pickle.loads(pickle.dumps(ictal.read(path)))

    assert (ours.labels, ours.start, ours.annotations()) == (
        theirs.labels,
        theirs.start,
        theirs.annotations(),
    )
    assert ours.fingerprint() == theirs.fingerprint()
    assert_allclose(ours.read(), theirs.read(), rtol=1e-6)


@pytest.mark.parametrize("times", ["1000=86455.000", "1000=55.000", "500=0.3\n1000=55\n1500=60.2\n9000=500"])
def test_a_persyst_pause_keeps_true_times_also_past_midnight(persyst, run_ictal, times):
    path = persyst(LAYOUT + times)

    recording = ictal.read(path)

    assert recording.spans == ((0, 10), (60, 70))
    assert_allclose(
        recording.read(9, 61),
        np.hstack([STORED[:, 900:1000], np.full((3, 5000), np.nan), STORED[:, 1000:1100]]) / 2,
    )
    assert recording.annotations()[1:] == [
        Annotation(8, 2, "chewing artifact"),
        Annotation(62, 3, "seizure, left"),
    ]
    (listed,) = json.loads(run_ictal("inspect", path, "--json").stdout)
    assert listed["gaps"] == [{"onset_s": 10, "duration_s": 50}]
    assert listed["events"][0]["onset_s"] == 62


def test_a_format_1_review_of_a_paused_persyst_file_moves_to_the_true_times(persyst, run_ictal, tmp_path):
    path = persyst(LAYOUT.replace("D:\\Archive\\", "") + "1000=86455.000")
    # The first release read Persyst through MNE, which leaves out the pause of 50 s.
    as_released = ictal.Recording.from_mne(mne.io.read_raw_persyst(path, verbose="error"))
    line = {
        "format": 1,
        "entry": "a1",
        "time": "2024-03-01T09:00:00+01:00",
        "reviewer": "A",
        "action": "decide",
    }
    line |= {
        "event": "added",
        "status": "accepted",
        "onset_s": 14,
        "duration_s": 4,
        "label": "",
        "detected": None,
    }
    line |= {"recording": [str(path)], "fingerprint": as_released.fingerprint()}
    run_ictal("detect", path, "--out", tmp_path / "found")
    (tmp_path / "found/night_review.jsonl").write_text(json.dumps(line) + "\n")

    (timeline,) = ictal.read_study(path, labels=tmp_path / "found").values()

    assert [(event.onset_s, event.end_s) for event in timeline.events] == [(64, 68)]


def test_a_persyst_clock_that_is_set_back_loses_no_sample(persyst):
    with pytest.warns(IctalWarning, match="goes back by 3600 s"):
        assert ictal.read(persyst(LAYOUT + "1000=82805\n1500=82810")).spans == ((0, 20),)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("patient", ["BirthDate=", "First=Zoé", "BirthDate=unknown\nHistory\n"])
def test_persyst_needs_none_of_the_patients_details(persyst, patient, encoding):
    path = persyst(LAYOUT.replace("Sex=m\nHand=r\nBirthDate=01/02/80", patient), encoding)

    assert ictal.read(path).start == datetime(2021, 3, 2, 23, 59, 55)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("Calibration=0.5", "", "no 'calibration'"),
        ("SamplingRate=100", "SamplingRate=0", "impossible"),
        ("Pz-Ref=3", "", "2 of its 3 channels"),
        ("night.dat", "gone.dat", "gone.dat can't be read"),
        ("Interleaved", "Nicolet", "type Nicolet"),
    ],
)
def test_a_faulty_persyst_layout_names_the_fault(persyst, old, new, cause):
    with pytest.raises(RecordingError, match=cause):
        ictal.read(persyst(LAYOUT.replace(old, new)))


@pytest.fixture
def nihon_kohden(tmp_path):
    """FZ, CZ and PZ at 100 Hz, in data blocks of 7, 5 and 8 s."""
    content = bytearray(0x1800)
    content[:16] = content[0x81:0x91] = b"EEG-1100C V01.00"
    struct.pack_into("<BI", content, 0x91, 1, 0x400)
    content[0x400 + 17], content[0x17FE] = 3, 1
    for number, block in enumerate(np.split(STORED, [700, 1200], axis=1)):
        struct.pack_into("<I", content, 0x400 + 18 + 20 * number, len(content))
        content += struct.pack("<26xHI6xB", 100, block.shape[1] // 10, 3)
        content += b"".join(struct.pack("B9x", code) for code in (16, 17, 18))
        content += (np.vstack([block, block[:1] * 0]).T + 0x8000).astype("<u2").tobytes()
    (tmp_path / "night.EEG").write_bytes(content)
    return tmp_path / "night.EEG"


@pytest.mark.parametrize(("first", "last"), [(0, 2000), (699, 701), (700, 1200), (650, 1300)])
def test_nihon_kohden_is_read_in_microvolts_across_its_blocks(nihon_kohden, first, last):
    with pytest.warns(IctalWarning, match="no night.21E.*default names"):
        recording = ictal.read(nihon_kohden)

    # The format's 16 bits span 6,400 µV.
    assert_allclose(recording.read(first / 100, last / 100), STORED[:, first:last] * 6400 / 65536, atol=1e-3)


def test_a_cropped_nihon_kohden_raw_is_read_too(nihon_kohden):
    raw = mne.io.read_raw_nihon(nihon_kohden, verbose="error").crop(3)

    assert_allclose(ictal.Recording.from_mne(raw).read(), STORED[:, 300:] * 6400 / 65536, atol=1e-3)


def test_detect_passes_on_that_nihon_kohdens_names_are_guessed(nihon_kohden, run_ictal, tmp_path):
    guessed = run_ictal("detect", nihon_kohden, "--out", tmp_path / "guessed", "--jobs", 1)
    nihon_kohden.with_suffix(".21E").write_text("[ELECTRODE]\n0016=FZ\n")
    named = run_ictal("detect", nihon_kohden, "--out", tmp_path / "named", "--jobs", 1)

    assert (guessed.exit_code, named.exit_code) == (0, 0)
    assert "default names" in guessed.stderr
    assert "default names" not in named.stderr


@pytest.mark.parametrize("naming", ["neuromag", "bids"])
def test_a_split_fif_is_one_recording(tmp_path, run_ictal, naming):
    signal_v = np.tile(STORED, 100) / 1e6
    raw = mne.io.RawArray(signal_v, mne.create_info(["Fz", "Cz", "Pz"], 100, "eeg"), verbose="error")
    first, *later = raw.save(tmp_path / "a_eeg.fif", split_size="2MB", split_naming=naming, verbose="error")
    raw.crop(0, 5).save(tmp_path / "b_eeg.fif", verbose="error")
    raw.save(tmp_path / "b_eeg-1.fif", verbose="error")

    listed = json.loads(run_ictal("inspect", tmp_path, "--json").stdout)

    assert len(later) == 2
    assert [path.name for path in find_recordings(tmp_path)] == [first.name, "b_eeg-1.fif", "b_eeg.fif"]
    assert [file["duration_s"] for file in listed] == [2000, 5.01, 5.01]
    with pytest.raises(RecordingError, match=f"later part of {first.name}"):
        ictal.read(later[-1])


@pytest.mark.parametrize(("start", "reader"), [(b"Version 3.0", "read_raw_cnt"), (b"RIFF", "read_raw_ant")])
def test_a_cnt_file_fails_with_its_own_readers_cause(tmp_path, run_ictal, start, reader):
    path = tmp_path / "night.cnt"
    path.write_bytes(start.ljust(200, b"\0"))
    with pytest.raises(Exception, match=r".") as theirs:
        getattr(mne.io, reader)(path, verbose="error")

    result = run_ictal("inspect", path)

    assert result.exit_code == 1
    assert " ".join(str(theirs.value).split())[:40] in result.stderr
