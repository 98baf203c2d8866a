import os
import pickle
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import ictal
from ictal.errors import ChannelError, IctalWarning, OptionError, RecordingError
from ictal.recordings import edf
from ictal.recordings.recording import Annotation, Channel


def stamps(times_s):
    return [f"+{time_s}\x14\x14\0".encode() for time_s in times_s]


def assert_microvolts(found, expected):
    assert_allclose(found, np.atleast_2d(expected), rtol=1e-6, atol=1e-3)


@pytest.mark.parametrize(
    ("unit", "factor"),
    [
        *[
            (unit, 1)
            for unit in ("uV", "UV", "uv", "µV", "\u03bcV", b"\xb5V", b"\x83\xcaV", b"uV\0junk", "microV")
        ],
        ("mV", 1e3),
        ("V", 1e6),
        ("Volts", 1e6),
        ("nV", 1e-3),
    ],
)
def test_each_channel_is_scaled_by_its_own_unit(make_edf, stored, unit, factor):
    recording = ictal.read(make_edf([{"stored": stored}, {"stored": stored, "unit": unit}]))

    assert_microvolts(recording.read() / [[1], [factor]], [stored.ravel() / 10] * 2)


@pytest.mark.parametrize("unit", ["", "counts", "?V"])
def test_an_unknown_unit_is_asked_for_only_when_its_channel_is_read(make_edf, stored, unit):
    path = make_edf([{"stored": stored}, {"stored": stored, "label": "Pz", "unit": unit}])

    assert_microvolts(ictal.read(path).read(labels=["Cz"]), stored.ravel() / 10)
    with pytest.raises(ChannelError, match=r"night\.edf.*'Pz'.*--unit"):
        ictal.read(path).read()
    assert_microvolts(ictal.read(path, unit="mV").read() / [[1], [1000]], [stored.ravel() / 10] * 2)


def test_the_unit_option_must_be_a_voltage(make_edf, stored):
    with pytest.raises(OptionError, match="uV, mV, V or nV"):
        ictal.read(make_edf([{"stored": stored}]), unit="kg")


@pytest.mark.parametrize(
    "bad",
    [
        {"physical_min": 0, "physical_max": 0},
        {"digital_min": 1, "digital_max": 1},
        {"physical_max": ""},
        {"physical_max": "nan"},
        {"physical_max": "1e99"},
    ],
)
def test_a_dummy_channel_with_a_bad_range_spoils_only_itself(make_edf, stored, bad):
    recording = ictal.read(make_edf([{"stored": stored, "label": "-", **bad}, {"stored": stored}]))

    assert_microvolts(recording.read(labels=["Cz"]), stored.ravel() / 10)
    with pytest.raises(ChannelError, match="invalid physical or digital range"):
        recording.read(labels=["-"])


def test_decimal_commas_are_decimal_points(make_edf, stored):
    signal = {"stored": stored, "physical_min": "-3276,8", "physical_max": "3276,7"}
    recording = ictal.read(make_edf([signal], record_s="0,5"))

    assert recording.channels == (Channel("Cz", 100.0, "uV"),)
    assert_microvolts(recording.read(), stored.ravel() / 10)


def test_an_inverted_and_offset_range_is_followed(make_edf):
    ranges = {"physical_min": 300, "physical_max": -100, "digital_min": 0, "digital_max": 4000}

    assert_microvolts(
        ictal.read(make_edf([{"stored": [[0, 1000, 4000]], **ranges}])).read(), [300, 200, -100]
    )


@pytest.mark.parametrize("name", ["a.bdf", "a.edf", "a.eeg", "a"])
@pytest.mark.parametrize("bdf", [True, False])
def test_the_content_and_not_the_extension_tells_bdf_from_edf(make_edf, name, bdf):
    top = 2**23 if bdf else 2**15
    values = [-top, -257, -1, 0, 1, 255, 256, top - 1]
    ranges = {"physical_min": -top, "physical_max": top - 1, "digital_min": -top, "digital_max": top - 1}

    assert_array_equal(ictal.read(make_edf([{"stored": [values], **ranges}], name, bdf=bdf)).read(), [values])


@pytest.mark.parametrize("claimed", [-1, 0, 3, 7, 99_999_999, ""])
def test_a_wrong_record_count_gives_the_records_that_are_there(make_edf, stored, claimed):
    with pytest.warns(IctalWarning, match=r"record count.*6 whole records"):
        recording = ictal.read(make_edf([{"stored": stored}], n_records=claimed))

    assert_microvolts(recording.read(), stored.ravel() / 10)


def test_a_half_copied_file_says_how_much_is_there_and_what_to_do(make_edf, stored):
    with pytest.warns(IctalWarning, match=r"That is 6 s of 1 min 30 s\. Copy or export it again"):
        ictal.read(make_edf([{"stored": stored}], n_records=90))


def test_a_cut_last_record_is_dropped(make_edf, stored):
    path = make_edf([{"stored": stored}])
    path.write_bytes(path.read_bytes()[:-1])

    with pytest.warns(IctalWarning, match="last data record is cut"):
        assert_microvolts(ictal.read(path).read(), stored[:5].ravel() / 10)


@pytest.mark.parametrize(
    ("record_s", "count", "rate_hz"),
    [(0.5, 128, 256), (30, 3000, 100), (100, 17361, 173.61), (0.07, 35, 500)],
)
def test_each_channel_has_its_own_exact_rate(make_edf, record_s, count, rate_hz):
    fast, slow = np.arange(3 * count).reshape(3, -1) % 30_000, np.arange(21).reshape(3, 7)
    recording = ictal.read(make_edf([{"stored": fast}, {"stored": slow, "label": "Resp"}], record_s=record_s))

    assert recording.channels[0].rate_hz == rate_hz
    assert recording.duration_s == pytest.approx(3 * record_s)
    assert_microvolts(recording.read(labels=["Cz"]), fast.ravel() / 10)
    assert_microvolts(recording.read(labels=["Resp"]), slow.ravel() / 10)
    with pytest.raises(ChannelError, match="several rates"):
        recording.read()


@given(
    bdf=st.booleans(),
    gaps=st.lists(st.sampled_from([0, 0, 0, 1, 7, 25]), min_size=1, max_size=12),
    indices=st.lists(st.sampled_from([0, 1, 3, 4]), min_size=1, max_size=5),
    start=st.integers(-20, 120),
    length=st.integers(0, 200),
    batch_bytes=st.sampled_from([10, 400, 1 << 20]),
)
def test_any_cut_of_any_file_is_that_part_of_its_timeline(
    tmp_path_factory, edf_bytes, bdf, gaps, indices, start, length, batch_bytes
):
    rng = np.random.default_rng(0)
    signals = [{"stored": rng.integers(-9999, 9999, (len(gaps), count))} for count in (10, 10, 3, 10, 10)]
    firsts = np.cumsum(gaps) - gaps[0] + 10 * np.arange(len(gaps))
    timeline = np.full((len(indices), 1000), np.nan)
    for record, first in enumerate(firsts):
        timeline[:, 20 + first : 30 + first] = [signals[index]["stored"][record] / 10 for index in indices]
    path = tmp_path_factory.getbasetemp() / "cut.edf"
    path.write_bytes(edf_bytes(signals, bdf=bdf, kind="EDF+D", notes=stamps(firsts / 10)))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(edf, "_BATCH_BYTES", batch_bytes)
        found = ictal.read(path).read_samples(indices, start, start + length)

    assert found.dtype == np.float32
    assert found.flags.c_contiguous
    assert_microvolts(found, timeline[:, 20 + start : 20 + start + length])


def test_discontinuous_records_and_notes_are_timed_from_the_first_sample(make_edf, stored):
    notes = stamps([0.25, 1.25, 10.25, 11.25, 12.25, 100.75])
    notes[2] += b"+10.75\x152.5\x14Seizure\x14Video\x14\0+3.25\x14Earlier\x14\0"
    recording = ictal.read(make_edf([{"stored": stored}], kind="EDF+D", notes=notes))

    assert recording.labels == ("Cz",)
    assert recording.spans == ((0, 2), (10, 13), (100.5, 101.5))
    assert recording.duration_s == 101.5
    assert recording.start == datetime(2021, 3, 2, 22, 10, 5, 250_000)
    assert recording.annotations() == [
        Annotation(3, None, "Earlier"),
        Annotation(10.5, 2.5, "Seizure"),
        Annotation(10.5, 2.5, "Video"),
    ]


@pytest.mark.parametrize("times_s", [[0, 1.001, 2, 3.001, 4, 5.001], [0, 0.99, 2, 2.98, 4, 4.99]])
def test_jitter_in_time_stamps_is_not_a_gap(make_edf, stored, times_s):
    assert ictal.read(make_edf([{"stored": stored}], kind="EDF+D", notes=stamps(times_s))).spans == ((0, 6),)


def test_a_long_discontinuous_file_is_timed_from_a_few_of_its_records(make_edf, monkeypatch):
    times_s = np.arange(20_000) + 60 * (np.arange(20_000) >= 12_345)
    path = make_edf([{"stored": np.zeros((20_000, 1))}], kind="EDF+D", notes=stamps(times_s))
    looked_at = []
    record_time = edf._record_time
    monkeypatch.setattr(
        "ictal.recordings.edf._record_time",
        lambda *where: looked_at.append(where[2]) or record_time(*where),
    )

    assert ictal.read(path).spans == ((0, 12_345), (12_405, 20_060))
    assert len(looked_at) < 20


@pytest.mark.parametrize(
    ("raw", "text"),
    [
        ("+0\x14\x14\0+1\x14Anfall, Übergang\x14\0".encode(), "Anfall, Übergang"),
        ("+0\x14\x14\0+1\x14Anfall, Übergang\x14\0".encode("latin-1"), "Anfall, Übergang"),
        (b"+0.000\x14\x14+1.000\x14no zero byte\x14\0", "no zero byte"),
        (b"+0\x14\x14\0+1,0\x14two\nlines\x14\0", "two\nlines"),
        (b"+0\x14\x14\0rubbish\0+1\x14+5\x14\0", "+5"),
    ],
)
def test_notes_are_read_as_recorders_write_them(make_edf, stored, raw, text):
    path = make_edf([{"stored": stored[:1]}], kind="EDF+C", notes=[raw])

    assert ictal.read(path).annotations() == [Annotation(1, None, text)]


@pytest.mark.parametrize(
    ("fields", "start", "start_time"),
    [
        ({"date": "31.12.99"}, datetime(1999, 12, 31, 22, 10, 5), time(22, 10, 5)),
        ({"date": "2/3/21", "time": "7:01:02"}, datetime(2021, 3, 2, 7, 1, 2), time(7, 1, 2)),
        (
            {"date": "02.03.yy", "recording": "Startdate 02-MAR-2101"},
            datetime(2101, 3, 2, 22, 10, 5),
            time(22, 10, 5),
        ),
        ({"date": "01.01.85", "recording": "Startdate X X X X"}, None, time(22, 10, 5)),
        ({"date": "31.02.21", "recording": "Startdate 31-XXX-2021"}, None, time(22, 10, 5)),
        ({"date": "", "patient": b"M\xfcller", "recording": b"\xff\xfe"}, None, time(22, 10, 5)),
        ({"date": "yy.yy.yy", "recording": "Startdate 31-DEC-9999"}, None, time(22, 10, 5)),
        ({"time": "25.61.00"}, None, None),
    ],
)
def test_the_signal_is_read_whatever_the_date_and_text(make_edf, stored, fields, start, start_time):
    recording = ictal.read(make_edf([{"stored": stored, "label": b"R\xe9f"}], **fields))

    assert (recording.start, recording.start_time, recording.labels) == (start, start_time, ("Réf",))
    assert_microvolts(recording.read(), stored.ravel() / 10)


def test_a_fingerprint_follows_the_samples_and_not_the_header(make_edf):
    stored = np.random.default_rng(0).integers(-999, 999, (200, 50))
    stored[:150] = 0
    other = stored.copy()
    other[150:] += 1
    copy = {"patient": "Someone", "date": "01.01.85", "kind": "EDF+C", "notes": stamps(range(200))}

    original = ictal.read(make_edf([{"stored": stored}])).fingerprint()

    assert ictal.read(make_edf([{"stored": stored, "unit": ""}], "b.edf", **copy)).fingerprint() == original
    assert ictal.read(make_edf([{"stored": other}], "c.edf")).fingerprint() != original


def test_a_recording_can_be_pickled_and_read_by_threads_from_another_folder(make_edf, stored, monkeypatch):
    monkeypatch.chdir(make_edf([{"stored": stored}]).parent)
    recording = pickle.loads(pickle.dumps(ictal.read("night.edf")))
    monkeypatch.chdir("..")

    with ThreadPoolExecutor(4) as pool:
        pieces = list(pool.map(lambda start: recording.read_samples([0], start, start + 3), range(0, 300, 3)))

    assert_microvolts(np.hstack(pieces), stored.ravel() / 10)


def test_a_file_that_shrinks_after_it_is_opened_is_an_error(make_edf, stored):
    recording = ictal.read(make_edf([{"stored": stored}]))
    os.truncate(recording.path, 700)

    with pytest.raises(RecordingError, match="became shorter"):
        recording.read()


def test_a_second_of_a_huge_record_needs_little_memory(make_edf):
    path = make_edf([{"stored": [[7]], "n_samples": 25_600_000}], record_s=100_000)
    os.truncate(path, 512 + 2 * 25_600_000)

    tracemalloc.start()
    try:
        signal_uv = ictal.read(path).read(0, 1)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

    assert_microvolts(signal_uv, [0.7] + [0] * 255)
    assert peak_bytes < 5_000_000


def test_reading_and_simulating_import_no_heavy_library(make_edf, stored):
    code = "import sys, ictal; ictal.read(sys.argv[1]).read(); ictal.simulate(30).read(); print(*sys.modules)"
    command = [sys.executable, "-c", code, make_edf([{"stored": stored}])]

    loaded = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())

    assert loaded & {"numpy", "numba", "scipy", "mne"} == {"numpy"}
