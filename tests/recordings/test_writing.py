from datetime import datetime

import numpy as np
import pyedflib
import pytest
from numpy.testing import assert_allclose

import ictal
from ictal import Recording
from ictal.errors import RecordingError
from ictal.recordings import writing
from ictal.recordings.writing import write_edf


@pytest.mark.parametrize("rate_hz", [256, 416, 173.61, 12.5, 24414.0625 / 48])
def test_a_strict_reader_gets_back_what_was_written(tmp_path, monkeypatch, rate_hz):
    monkeypatch.setattr(writing, "_BATCH_SAMPLES", 2000)
    signal_uv = np.random.default_rng(0).normal(size=(2, round(10 * rate_hz))) * [[50], [20_000]]
    start = datetime(2021, 3, 2, 22, 10, 5)

    write_edf(Recording.from_array(signal_uv, rate_hz, ["Cz", "Rat 1"], start=start), tmp_path / "a.edf")

    with pyedflib.EdfReader(str(tmp_path / "a.edf")) as oracle:
        assert (oracle.getSignalLabels(), oracle.getStartdatetime()) == (["Cz", "Rat 1"], start)
        assert oracle.getSampleFrequency(0) == pytest.approx(rate_hz, rel=1e-6)
        assert_allclose(oracle.readSignal(0)[: signal_uv.shape[1]], signal_uv[0], atol=0.051, rtol=0)
        assert_allclose(oracle.readSignal(1)[: signal_uv.shape[1]], signal_uv[1], atol=1.5, rtol=0)


def test_gaps_rates_and_notes_survive_and_the_patient_does_not(tmp_path, make_edf, stored):
    notes = [f"+{time_s}.25\x14\x14\0".encode() for time_s in (0, 1, 2, 7, 8, 20)]
    notes[0] += "".join(f"+{onset_s}\x152\x14Übergang {onset_s}\x14\0" for onset_s in range(1, 9)).encode()
    signals = [{"stored": stored // 2}, {"stored": stored[:, :5] // 2, "label": "Resp"}]
    source = ictal.read(make_edf(signals, kind="EDF+D", notes=notes, patient="Someone"))

    write_edf(source, tmp_path / "copy.edf")

    copy = ictal.read(tmp_path / "copy.edf")
    assert (copy.channels, copy.spans, copy.start) == (source.channels, source.spans, source.start)
    assert copy.annotations() == source.annotations()
    for label in source.labels:
        assert_allclose(copy.read(labels=[label]), source.read(labels=[label]), atol=0.01)
    assert b"Someone" not in copy.path.read_bytes()


@pytest.mark.parametrize(
    ("value_uv", "label", "cause"), [(1e9, "Cz", "Check its unit"), (1, "a label of 17 ch.", "16 characters")]
)
def test_what_edf_cannot_hold_is_refused_and_leaves_no_file(tmp_path, value_uv, label, cause):
    with pytest.raises(RecordingError, match=cause):
        write_edf(Recording.from_array([value_uv] * 10, 10, [label]), tmp_path / "a.edf")

    assert list(tmp_path.iterdir()) == []
