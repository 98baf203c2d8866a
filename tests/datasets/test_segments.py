import edfio
import numpy as np
import pytest
from scipy.io import savemat

from ictal.datasets.segments import load_segments, read_clip, read_groups
from ictal.errors import IctalError, LabelError, OptionError, RecordingError

SIGNAL = np.random.default_rng(0).integers(-400, 400, (2, 50)) / 4


def lines(template, comma=False):
    text = "".join(template.format(*pair, t=index / 50) for index, pair in enumerate(SIGNAL.T))
    return text.replace(".", ",") if comma else text


@pytest.mark.parametrize(
    ("name", "text", "n_channels"),
    [
        ("a.TXT", lines("{0}\r\n"), 1),
        ("a.txt", lines("  {0}   {1}\n"), 2),
        ("a.csv", ",".join(map(str, SIGNAL[0])), 1),
        ("a.csv", "\ufeffEEG\n" + lines("{0}\n"), 1),
        ("a.csv", "Rat 3\n\nTime (s),T3,T4\n" + lines("{t},{0},{1}\n"), 2),
        ("a.csv", lines("{t},{0},{1}\n"), 2),
        ("a.csv", "0,1\n" + lines("{0},{1}\n"), 2),
        ("a.csv", "C3;C4\n" + lines("{0};{1}\n", comma=True), 2),
        ("a.csv", ",0,1\n" + lines("{t},{0},{1}\n"), 2),
        ("a.csv", "C3,note\n" + lines("{0},awake\n"), 1),
    ],
    ids=range(10),
)
def test_text_as_people_save_it(tmp_path, name, text, n_channels):
    (tmp_path / name).write_bytes(text.encode())

    np.testing.assert_array_equal(read_clip(tmp_path / name)[0], SIGNAL[:n_channels])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "cp1252"])
def test_a_letter_far_into_a_clip_is_decoded_as_the_whole_file_shows(tmp_path, encoding):
    (tmp_path / "a.txt").write_bytes((lines("{0}\n") * 4).encode(encoding))
    (tmp_path / "b.txt").write_bytes((lines("{0}\n") * 4 + "électrode décollée\n").encode(encoding))

    np.testing.assert_array_equal(read_clip(tmp_path / "a.txt")[0], np.tile(SIGNAL[:1], 4))
    with pytest.raises(RecordingError, match=r"row 201.*électrode décollée"):
        read_clip(tmp_path / "b.txt")


def test_arrays_and_edf_give_the_same_clip(tmp_path):
    np.save(tmp_path / "a.npy", SIGNAL.T)
    savemat(tmp_path / "a.mat", {"clip": {"data": SIGNAL, "fs": 50, "note": "x"}})
    channels = zip([*SIGNAL, SIGNAL[0]], ["C3", "C4", "ECG"], strict=True)
    edfio.Edf(
        [edfio.EdfSignal(x / 1e3, 50, label=name, physical_dimension="mV") for x, name in channels]
    ).write(tmp_path / "a.edf")

    for suffix, rate_hz in [("npy", None), ("mat", 50), ("edf", 50)]:
        signal_uv, stated_hz = read_clip(tmp_path / f"a.{suffix}")
        np.testing.assert_allclose(signal_uv, SIGNAL, atol=0.01)
        assert stated_hz == rate_hz


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", "", "is empty"),
        ("a.txt", "some\nwords\n", "no row of numbers"),
        ("a.txt", "1\nnan\n3\n", "sample 2 is nan"),
        ("a.txt", "1,5\n-2,25\n3,0\n", "decimal comma"),
        ("a.csv", "1,2\n3,x\n5,6\n", "row 2, column 2"),
        ("a.csv", "1,-2\n3\n5,6\n", "row 2, column 2"),
        ("a.csv", "C3,C4\nn/a,2\n3,4\n5,6\n", "row 2, column 1"),
        ("a.npy", "text", "NumPy array"),
        ("a.mat", "text", "can't be read"),
    ],
)
def test_an_unreadable_clip_is_named_with_its_cause(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)

    with pytest.raises(RecordingError, match=f"{name}.*{message}"):
        read_clip(tmp_path / name)


@pytest.fixture
def folder(tmp_path):
    for name in "ABC":
        (tmp_path / name).mkdir()
        (tmp_path / name / "README.txt").write_text("Notes")
        for index in range(2):
            np.save(tmp_path / name / f"{index}.npy", SIGNAL)
    return tmp_path


def test_classes_merge_and_bad_clips_are_left_out(folder):
    (folder / "A" / "bad.txt").write_text("")

    segments = load_segments(folder, rate_hz=50, merge={"rest": ["A", "C"]})

    assert [segments.class_names[label] for label in segments.classes] == ["rest"] * 2 + ["B"] * 2 + [
        "rest"
    ] * 2
    assert segments.problems == (f"{folder / 'A' / 'bad.txt'} is empty.",)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({}, OptionError, "--rate"),
        ({"rate_hz": float("nan")}, OptionError, "--rate"),
        ({"rate_hz": 50, "merge": {"x": ["D"]}}, OptionError, "A, B, C"),
        ({"rate_hz": 50, "merge": {"x": ["A"], "y": ["A"]}}, OptionError, "both"),
        ({"rate_hz": 50, "merge": {"x": ["A", "B", "C"]}}, LabelError, "two classes"),
    ],
)
def test_wrong_calls_are_refused(folder, options, error, message):
    with pytest.raises(error, match=message):
        load_segments(folder, **options)


def test_rates_that_disagree_are_refused(tmp_path):
    for name, rate_hz in [("A", 50), ("B", 100)]:
        (tmp_path / name).mkdir()
        savemat(tmp_path / name / "a.mat", {"x": SIGNAL, "fs": rate_hz})

    with pytest.raises(IctalError, match="one rate"):
        load_segments(tmp_path)
    with pytest.raises(IctalError, match=r"states 100 Hz, but --rate \(rate_hz=\) is 50"):
        load_segments(tmp_path, rate_hz=50)


def test_groups_match_by_the_end_of_the_path_and_must_be_complete(folder):
    paths = [folder / "A" / "0.npy", folder / "A" / "1.npy", folder / "B" / "0.npy"]
    (folder / "g.csv").write_text("Subject;File\nx;A\\0.NPY\ny;./A/1\nx;B/0.npy\n")

    assert list(read_groups(folder / "g.csv", paths)) == [0, 1, 0]
    with pytest.raises(LabelError, match="no groups for"):
        read_groups(folder / "g.csv", [folder / "C" / "0.npy"])
