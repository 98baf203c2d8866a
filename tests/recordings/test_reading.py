import pickle
import sys
from datetime import UTC, datetime

import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ictal
from ictal import Recording
from ictal.errors import ChannelError, OptionError, RecordingError
from ictal.recordings.reading import as_recording, find_recordings
from ictal.recordings.recording import Annotation

SIGNAL_UV = np.random.default_rng(0).normal(0, 30, (3, 500)).astype(np.float32)


@pytest.fixture
def raw():
    info = mne.create_info(["Fz", "Cz", "STI"], 100, ["eeg", "eeg", "stim"])
    raw = mne.io.RawArray(SIGNAL_UV.astype(float) / 1e6, info, verbose="error")
    raw.set_meas_date(datetime(2021, 3, 2, 22, 10, 5, tzinfo=UTC))
    return raw.set_annotations(mne.Annotations([3], [1.5], ["seizure"]))


@pytest.fixture
def brainvision(tmp_path):
    (tmp_path / "night.eeg").write_bytes(SIGNAL_UV.T.astype("<f4").tobytes())
    (tmp_path / "night.vmrk").write_text(
        "Brain Vision Data Exchange Marker File, Version 1.0\n[Marker Infos]\n"
    )
    (tmp_path / "night.vhdr").write_text(
        "Brain Vision Data Exchange Header File Version 1.0\n[Common Infos]\nDataFile=night.eeg\n"
        "MarkerFile=night.vmrk\nDataFormat=BINARY\nDataOrientation=MULTIPLEXED\nNumberOfChannels=3\n"
        "SamplingInterval=10000\n[Binary Infos]\nBinaryFormat=IEEE_FLOAT_32\n"
        "[Channel Infos]\nCh1=Fz,,1,uV\nCh2=Cz,,0.001,mV\nCh3=Pz,,1,counts\n"
    )
    return tmp_path / "night.vhdr"


def test_an_array_is_read_by_time_and_label_into_a_copy():
    signal_uv = SIGNAL_UV.copy()
    recording = Recording.from_array(signal_uv, 100, ["Fz", "Cz", "Pz"])

    recording.read()[:] = 0
    found = recording.read(4.5, 6, labels=["Pz", "Fz"])

    assert recording.duration_s == 5
    assert_array_equal(found[:, :50], SIGNAL_UV[[2, 0], 450:])
    assert np.isnan(found[:, 50:]).all()
    with pytest.raises(ChannelError, match=r"no channel 'Oz'\. It has: Fz, Cz, Pz"):
        recording.read(labels=["Oz"])


def test_infinite_samples_count_as_not_recorded():
    assert_array_equal(Recording.from_array([1, np.inf, np.nan], 1, ["Cz"]).read(), [[1, np.nan, np.nan]])


@pytest.mark.parametrize(
    ("signal", "rate_hz", "cause"),
    [
        (SIGNAL_UV.T, 100, r"shape \(3, n_samples\)"),
        (SIGNAL_UV[:, :0], 100, r"shape \(3, n_samples\)"),
        (SIGNAL_UV.astype(str), 100, "real numbers"),
        (SIGNAL_UV, 0, "rate_hz"),
        (SIGNAL_UV, np.nan, "rate_hz"),
    ],
)
def test_a_wrong_array_is_refused(signal, rate_hz, cause):
    with pytest.raises(OptionError, match=cause):
        Recording.from_array(signal, rate_hz, ["Fz", "Cz", "Pz"])


def test_a_cropped_raw_is_timed_from_its_own_first_sample(raw):
    recording = as_recording(raw.crop(2))

    assert recording.start == datetime(2021, 3, 2, 22, 10, 7)
    assert recording.annotations() == [Annotation(1, 1.5, "seizure")]
    assert_allclose(recording.read(labels=["Cz", "Fz", "Cz"]), SIGNAL_UV[[1, 0, 1], 200:], rtol=1e-6)
    with pytest.raises(ChannelError, match="'STI' has no unit"):
        recording.read()


def test_the_bad_channels_of_a_raw_are_left_out(raw):
    raw.info["bads"] = ["Fz", "STI"]
    recording = Recording.from_mne(raw)

    assert recording.labels == ("Cz",)
    assert_allclose(recording.read(), SIGNAL_UV[1:2], rtol=1e-6)


@pytest.mark.parametrize("suffix", [".vhdr", ".eeg"])
def test_brainvision_is_read_through_either_of_its_files(brainvision, suffix):
    recording = pickle.loads(pickle.dumps(ictal.read(brainvision.with_suffix(suffix), unit="uV")))

    assert_allclose(recording.read(1, 2), SIGNAL_UV[:, 100:200], rtol=1e-6)


def test_a_file_that_mne_fails_on_gets_one_line(brainvision):
    brainvision.with_suffix(".eeg").unlink()

    with pytest.raises(RecordingError, match=r"night\.vhdr can't be read by MNE: .*night\.eeg"):
        ictal.read(brainvision)


def test_without_mne_the_extra_is_named(brainvision, monkeypatch):
    monkeypatch.setitem(sys.modules, "mne", None)

    with pytest.raises(RecordingError, match=r"ictal\[mne\]"):
        ictal.read(brainvision)


def test_an_array_is_not_taken_for_a_recording():
    with pytest.raises(OptionError, match="from_array"):
        as_recording(SIGNAL_UV)


def test_a_folder_gives_each_recording_once(tmp_path, make_edf, stored, brainvision):
    for name in ("b/é 1.EDF", "b/c/2.bdf", "b/._2.edf", ".trash/3.edf", "notes.txt", "4.edf.seizures"):
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / name).touch()
    (tmp_path / "b/loop").symlink_to(tmp_path)
    make_edf([], "export_annotations.edf", notes=[b"+0\x14\x14\0"], record_s=0)
    make_edf([{"stored": stored}], "with_annotations.edf")

    found = [path.relative_to(tmp_path).as_posix() for path in find_recordings(tmp_path)]

    assert found == ["b/c/2.bdf", "b/é 1.EDF", "night.vhdr", "with_annotations.edf"]


def test_fif_is_read(raw, tmp_path):
    raw.save(tmp_path / "night_raw.fif", verbose="error")

    assert_allclose(
        ictal.read(tmp_path / "night_raw.fif").read(labels=["Fz", "Cz"]), SIGNAL_UV[:2], rtol=1e-6
    )
