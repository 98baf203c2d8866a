"""Public test files of several formats, against the readers of pyEDFlib and MNE."""

import contextlib

import mne
import numpy as np
import pyedflib
import pytest
from numpy.testing import assert_allclose

import ictal
from ictal.errors import RecordingError
from ictal.recordings.montage import scalp_montage
from ictal.recordings.reading import find_recordings

MICROVOLTS = {"uV": 1, "mV": 1e3, "V": 1e6}


def assert_close(found, expected, path):
    # Single precision holds 7 digits of the largest value.
    assert_allclose(found, expected, rtol=0, atol=3e-7 * np.abs(expected).max() + 1e-9, err_msg=str(path))


def compare_with_pyedflib(recording, oracle):
    assert list(recording.labels) == [
        label for label in oracle.getSignalLabels() if label != "EDF Annotations"
    ]
    assert recording.start.replace(microsecond=0) == oracle.getStartdatetime().replace(microsecond=0)
    for index, channel in enumerate(recording.channels):
        expected = oracle.readSignal(index) * MICROVOLTS.get(oracle.getPhysicalDimension(index), 1)
        assert channel.rate_hz == pytest.approx(oracle.getSampleFrequency(index))
        assert recording.count_samples(channel.rate_hz) == len(expected)
        assert_close(recording.read_samples([index], 0, len(expected))[0], expected, recording.path)
    if oracle.filetype in (pyedflib.FILETYPE_EDF, pyedflib.FILETYPE_BDF):
        return
    onsets_s, _, texts = oracle.readAnnotations()
    expected = sorted((text, onset_s) for onset_s, text in zip(onsets_s, texts, strict=True) if text)
    found = sorted((note.text, note.onset_s) for note in recording.annotations())
    assert found == [(text, pytest.approx(onset_s, abs=1e-6)) for text, onset_s in expected]


def compare_with_mne(recording):
    raw = mne.io.read_raw(recording.path, verbose="error")
    assert list(recording.labels) == raw.ch_names
    picks = mne.pick_types(raw.info, eeg=True, eog=True, ecg=True, ecog=True)
    for index, expected_v in zip(picks, raw.get_data(picks), strict=True):
        assert recording.channels[index].rate_hz == pytest.approx(raw.info["sfreq"])
        # MNE closes the gaps of EDF+D.
        found_uv = recording.read(labels=[recording.labels[index]])[0]
        assert_close(found_uv[~np.isnan(found_uv)], expected_v * 1e6, recording.path)


def test_every_file_has_the_values_that_another_reader_gives(real_data):
    paths = find_recordings(real_data / "formats")
    assert {path.suffix.lower() for path in paths} == {".edf", ".bdf", ".vhdr", ".set", ".lay"}
    for path in paths:
        if "Hypnogram" in path.name:
            with pytest.raises(RecordingError, match="only annotations"):
                ictal.read(path)
            continue
        recording, oracle = ictal.read(path, unit="uV"), None
        with contextlib.suppress(OSError):
            oracle = pyedflib.EdfReader(str(path))
        if oracle is None:
            compare_with_mne(recording)
        else:
            with oracle:
                compare_with_pyedflib(recording, oracle)


def test_a_discontinuous_file_has_its_records_at_their_stamped_times(real_data):
    path = real_data / "formats/edfReader/edfPlusD.edf"
    records = np.frombuffer(path.read_bytes()[3328:], np.uint8).reshape(11, -1)
    stamped_s = [int(record[4400:].tobytes().split(b"\x14")[0]) for record in records]

    seconds = ictal.read(path).read(labels=["ramp"]).reshape(-1, 200)

    assert np.flatnonzero(~np.isnan(seconds).all(axis=1)).tolist() == stamped_s
    assert not np.isnan(seconds[stamped_s]).any()


@pytest.mark.parametrize(
    ("folder", "n_pairs"),
    [("chbmit", 18), ("siena", 14), ("background/children", 18), ("background/guinea_bissau", 12)],
)
def test_every_real_clip_gives_the_pairs_that_its_electrodes_allow(real_data, folder, n_pairs):
    paths = find_recordings(real_data / folder)

    assert {len(scalp_montage(ictal.read(path).labels)) for path in paths} == {n_pairs}


def test_opening_a_persyst_file_prints_nothing(real_data, capsys):
    ictal.read(next(real_data.glob("formats/*/*.lay")))

    assert capsys.readouterr() == ("", "")
