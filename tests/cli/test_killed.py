import signal
import subprocess
import sys

import pytest

import ictal
from ictal.recordings.writing import write_edf

# Dies just before a file of the given name is put in place or removed, so the moment is the same each time.
KILLED = """
import os, signal, sys
moment, name = sys.argv.pop(1), sys.argv.pop(1)
def kill(event, arguments):
    if event == moment and any(os.path.basename(str(path)) == name for path in arguments):
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(kill)
import ictal.__main__
"""
OPTIONS = ("--scores", "--export", "csv", "--burden")

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    seizure = ictal.Event(onset_s=60, duration_s=30, label="generalised")
    for seed, name in enumerate(("one/a", "one/b", "two/c", "two/d")):
        recording = ictal.simulate(100, seed=seed, labels=("F7", "T7", "F8", "T8"), seizures=[seizure])
        write_edf(recording, folder / f"{name}.edf")
    return folder


def detect_until_killed(name, *arguments, moment="os.rename"):
    command = [sys.executable, "-c", KILLED, moment, name, "detect", *map(str, arguments)]
    assert subprocess.run(command, capture_output=True, check=False).returncode == -signal.SIGKILL


def contents(folder):
    # A mark remembers what its file held before, which depends on the runs that came before.
    files = (path for path in folder.rglob("*") if path.is_file() and path.parent.name != "written")
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


@pytest.mark.parametrize(
    ("name", "finished"),
    [("c_scores.tsv", "ab"), ("c.json", "ab"), ("c_events.tsv", "ab"), ("c_annotations.csv", "abc")],
)
def test_a_killed_run_is_completed_as_if_nothing_had_happened(run_ictal, data, tmp_path, name, finished):
    calm, out = tmp_path / "calm", tmp_path / "out"
    run_ictal("detect", data, "--out", calm, *OPTIONS)

    detect_until_killed(name, data, "--out", out, *OPTIONS)

    left = contents(out)
    scratch = [path for path in left if path not in contents(calm)]
    assert scratch
    assert all(path.rpartition("/")[2].startswith(".") for path in scratch)
    assert all(left[path] == contents(calm)[path] for path in left if path not in scratch)
    events = {path: path.stat().st_mtime_ns for path in sorted(out.rglob("*_events.tsv"))}
    assert "".join(path.name[0] for path in events) == finished

    result = run_ictal("detect", data, "--out", out, *OPTIONS)

    assert (result.exit_code, result.stderr) == (0, "")
    skipped = [line.partition(".edf")[0][-1] for line in result.stdout.splitlines() if "already done" in line]
    assert "".join(skipped) == finished
    assert {path: path.stat().st_mtime_ns for path in events} == events
    assert contents(out) == contents(calm)


def test_scores_of_a_killed_run_never_stand_beside_the_events_of_an_earlier_one(run_ictal, data, tmp_path):
    run_ictal("detect", data, "--out", tmp_path, "--scores")
    before = contents(tmp_path)
    detect_until_killed("a_events.tsv", data, "--out", tmp_path, "--channels", "F7-T7", moment="os.remove")

    run_ictal("detect", data, "--out", tmp_path)

    assert contents(tmp_path) == before


def test_a_rerun_draws_only_the_reports_that_are_missing(run_ictal, data, tmp_path):
    detect_until_killed("b_report.html", data / "one", "--out", tmp_path, "--report")
    drawn_ns = (tmp_path / "a_report.html").stat().st_mtime_ns

    run_ictal("detect", data / "one", "--out", tmp_path, "--report")

    assert (tmp_path / "a_report.html").stat().st_mtime_ns == drawn_ns
    assert "b_report.html" in (tmp_path / "index.html").read_text(encoding="utf-8")
    assert not list(tmp_path.rglob("*.part"))
