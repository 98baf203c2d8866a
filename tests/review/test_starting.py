import pytest

from ictal.review.server import ReviewServer

HEADER = "onset\tduration\teventType\n"


@pytest.fixture
def start(ward, run_ictal, monkeypatch):
    monkeypatch.setattr(ReviewServer, "serve", lambda server: server._socket.close())
    ward.record("P1/a")
    ward.record("P1/b")
    return lambda *more: run_ictal(
        "review", ward.data, "--out", ward.out, "--no-browser", "--reviewer", "A", *more
    )


@pytest.fixture
def theirs(tmp_path):
    (tmp_path / "theirs/P1").mkdir(parents=True)
    (tmp_path / "theirs/P1/a_events.tsv").write_text(HEADER + "10\t5\tsz\n115\t8\tsz_foc\n")
    return tmp_path / "theirs"


def test_another_detectors_events_are_the_candidates_and_its_files_stay(ward, start, theirs):
    (theirs / "b_events.tsv").write_text(HEADER + "0\t120\tbckg\n")
    before = {path: path.read_bytes() for path in theirs.rglob("*.*")}

    assert start("--events", theirs).exit_code == 0
    ward.window().change(10, "accepted")
    assert start("--events", theirs).exit_code == start().exit_code == 0

    assert ward.window().listed == [("accepted", 10, 15), ("undecided", 115, 120)]
    assert ward.labels() == {"P1/a": [("seizure", 10, 15), ("ignore", 115, 120)]}
    assert {path: path.read_bytes() for path in theirs.rglob("*.*")} == before


@pytest.mark.parametrize(
    ("rows", "cause"), [(None, "has no P1/b_events.tsv"), ("500\t5\tsz\n", "passes the")]
)
def test_a_recording_without_usable_events_is_flagged(ward, start, theirs, rows, cause):
    if rows:
        (theirs / "P1/b_events.tsv").write_text(HEADER + rows)

    result = start("--events", theirs)

    assert (result.exit_code, result.stderr.count(cause)) == (1, 1)
    assert cause in ward.window().state["stay"]["recordings"][1]["problem"]


def test_the_results_of_detect_are_never_replaced(ward, start, theirs):
    ward.detect({"P1/a": [(40, 50)]})

    assert "Give another folder" in start("--events", theirs).stderr
    assert start().exit_code == 0

    window = ward.window()
    assert window.listed == [("undecided", 40, 50)]
    assert window.state["subjects"][0]["n_unread"] == 1


def test_events_without_a_folder_for_the_decisions_are_refused(ward, start, theirs, run_ictal):
    result = run_ictal("review", ward.data, "--events", theirs)

    assert (result.exit_code, "give --out" in result.stderr) == (2, True)
