"""Files that can't be read get one line that names the file and the cause."""

import os
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ictal
from ictal.errors import IctalWarning, RecordingError
from ictal.recordings import edf
from ictal.recordings.montage import eeg_montage, scalp_montage


def assert_refused(path, cause):
    with pytest.raises(RecordingError, match=cause) as caught:
        ictal.read(path)
    assert path.name in str(caught.value)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("n_bytes", "cause"),
    [
        (0, "is empty"),
        (1, "inside its header"),
        (400, "inside its header"),
        (512, "not one whole"),
        (611, "not one whole"),
    ],
)
def test_a_file_cut_before_its_first_record_ends(make_edf, stored, n_bytes, cause):
    path = make_edf([{"stored": stored}])
    os.truncate(path, n_bytes)

    assert_refused(path, cause)


@pytest.mark.parametrize(
    "content", [b"0.5,1.5\n" * 99, b"version https://git-lfs", b"\xff\xd8\xff\xe0", bytes(999)]
)
def test_another_kind_of_file(tmp_path, content):
    (tmp_path / "night.edf").write_bytes(content)

    assert_refused(tmp_path / "night.edf", "not an EDF or BDF file")


@pytest.mark.parametrize("name", ["gone.edf", "gone.vhdr"])
def test_a_missing_file(tmp_path, name):
    assert_refused(tmp_path / name, "No such file")


def test_a_folder(tmp_path):
    assert_refused(tmp_path, "is not a file")


def test_annotations_alone(make_edf):
    assert_refused(make_edf([], notes=[b"+0\x14\x14\0"], record_s=0), "only annotations")


@pytest.mark.parametrize(
    ("signal", "fields", "cause"),
    [
        ({}, {"n_signals": 9999}, "9999 channels"),
        ({}, {"n_signals": 0}, "number of signals"),
        ({}, {"n_signals": "1\n2"}, "number of signals"),
        ({}, {"header_bytes": 99_999_999}, "its size"),
        ({}, {"record_s": 0}, "duration of a data record"),
        ({}, {"record_s": "inf"}, "duration of a data record"),
        ({}, {"record_s": "1e-99"}, "the limit is 100000 Hz"),
        ({}, {"record_s": 99_999_999}, "claims to last"),
        ({"n_samples": -50}, {}, "samples per record"),
        ({"n_samples": "9e99"}, {}, "claims data records"),
        ({"n_samples": 99_999_999}, {}, "not one whole data record"),
        ({"n_samples": 99_999_999, "label": "EDF Annotations"}, {}, "claims data records"),
        ({"n_samples": 0}, {}, "no signal"),
        ({}, {"kind": "EDF+D"}, "does not say when it starts"),
    ],
)
def test_an_impossible_header(make_edf, stored, signal, fields, cause):
    assert_refused(make_edf([{"stored": stored, **signal}], **fields), cause)


@pytest.mark.parametrize(
    ("times", "cause"),
    [
        ("0 1 2 3 4 999999999999999", "claims to last"),
        ("0 1 2 3 4 6000000", "of them gaps"),
        ("0 1 2 0 1 2", "record 4 starts 3 s before"),
        ("0 1 2 3 4 x", "record 6 does not say"),
        ("0 2 4 6 8 10", "over 4 gaps"),
    ],
)
def test_impossible_record_times(make_edf, stored, monkeypatch, times, cause):
    monkeypatch.setattr(edf, "MAX_GAPS", 4)
    notes = [f"+{time}\x14\x14\0".encode() for time in times.split()]

    assert_refused(make_edf([{"stored": stored}], kind="EDF+D", notes=notes), cause)


# The offsets of the fields that are parsed, in a file of two signals and annotations.
FIELDS = [0, 88, 168, 176, 184, 192, 236, 244, 252, 256, 272, 288, *range(544, 664, 8), 904, 912, 920]
VALUES = st.sampled_from(
    ["", "0", "-1", "3", "1e99", "1e-99", "99999999", "0,001", "-0", "nan", "+9\x14", "\x15"]
)
EDITS = st.tuples(
    st.sampled_from(FIELDS) | st.integers(1024, 1300),
    VALUES.map(lambda text: text.encode().ljust(8)) | st.binary(min_size=1, max_size=8),
)


@settings(max_examples=300)
@given(bdf=st.booleans(), edits=st.lists(EDITS, min_size=1, max_size=3))
def test_any_damage_gives_finite_samples_or_one_line(tmp_path_factory, edf_bytes, stored, bdf, edits):
    notes = [f"+{time_s}\x14\x14\0+{time_s}.5\x151\x14note\x14\0".encode() for time_s in (0, 1, 2, 7, 8, 9)]
    raw = bytearray(edf_bytes([{"stored": stored[:, :4]}] * 2, bdf=bdf, kind="EDF+D", notes=notes))
    for position, replacement in edits:
        raw[position : position + len(replacement)] = replacement
    path = tmp_path_factory.getbasetemp() / "damaged.edf"
    path.write_bytes(raw)

    try:
        with warnings.catch_warnings(action="ignore", category=IctalWarning):
            recording = ictal.read(path)
        recording.fingerprint(), scalp_montage(recording.labels), eeg_montage(recording.channels)
        numbers = [*recording.read_samples([0], 0, 1)[0], *(note.onset_s for note in recording.annotations())]
        message = path.name
    except RecordingError as error:
        numbers, message = [], str(error)

    assert np.isfinite(numbers).all()
    assert path.name in message
    assert len(message.splitlines()) == 1
