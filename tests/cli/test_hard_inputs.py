import errno
import os
import shutil
import signal
import subprocess
import sys
import tempfile

import numpy as np
import pytest

import ictal
from ictal.labels.szcore import format_events
from ictal.recordings.writing import write_edf

posix_only = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")

WRITERS = [
    "demo --out OUT",
    "detect DATA --out OUT",
    "detect DATA --out OUT/one.tsv",
    "train DATA --out OUT/m.ictal",
    "train DATA --per-subject --out OUT",
    "evaluate DATA --out OUT",
    "score DATA DATA --burden OUT",
    "segments train DATA --out OUT/m.ictal",
    "segments evaluate DATA --out OUT",
    "reproduce gaidar2020 --data DATA --out OUT",
]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    for seed, subject in enumerate(["Zoë B", "陈"]):
        seizure = ictal.Event(onset_s=60, duration_s=30, label="generalised")
        night = ictal.simulate(120, seed=seed, rate_hz=128, labels=["F7-T7", "F8-T8"], seizures=[seizure])
        write_edf(night, folder / subject / "night.edf")
        (folder / subject / "night_events.tsv").write_text(
            format_events([seizure], duration_s=120, start=None)
        )
    return folder


def words(call, data, out):
    return [word.replace("DATA", str(data)).replace("OUT", str(out)) for word in call.split()]


@pytest.mark.parametrize("call", WRITERS)
def test_a_file_in_place_of_the_output_folder_is_kept(call, study, tmp_path, run_ictal):
    (tmp_path / "mine").write_text("notes")

    result = run_ictal(*words(call, study, tmp_path / "mine"))

    assert (result.exit_code, (tmp_path / "mine").read_text()) == (2, "notes")
    assert result.stderr == f"{tmp_path / 'mine'} is not a folder. Name a folder for the output.\n"


@pytest.mark.parametrize("call", WRITERS)
def test_a_read_only_folder_is_refused_before_the_work(call, study, tmp_path, run_ictal, monkeypatch):
    def refuse(**_):
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr(tempfile, "TemporaryFile", refuse)

    result = run_ictal(*words(call, study, tmp_path / "new/out"))

    assert (result.exit_code, result.stdout, list(tmp_path.iterdir())) == (2, "", [])
    assert result.stderr == f"Can't write in {tmp_path}: Read-only file system. Name another folder.\n"


@pytest.mark.parametrize("call", ["train DATA --out OUT", "segments train DATA --out OUT"])
def test_a_model_never_replaces_another_kind_of_file(call, study, tmp_path, run_ictal):
    (tmp_path / "seizures.csv").write_text("notes")

    result = run_ictal(*words(call, study, tmp_path / "seizures.csv"))

    assert (result.exit_code, (tmp_path / "seizures.csv").read_text()) == (2, "notes")


@posix_only
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_does_not_wait_for_the_folds_and_leaves_no_scratch(number, study, tmp_path):
    code = """if True:
        import os, signal, threading
        from ictal.cli.main import main
        from ictal.evaluation import held_out

        def never_finish(*_, **__):
            os.write(1, b"fitting\\n")
            threading.Event().wait()

        held_out.fit_detector = never_finish
        signal.signal(signal.SIGINT, signal.default_int_handler)
        main()
    """
    call = [sys.executable, "-c", code, "evaluate", study, "--out", tmp_path, "--jobs", "2"]
    with subprocess.Popen(call, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "fitting\n"
            process.send_signal(number)
            _, errors = process.communicate(timeout=60)
        finally:
            process.kill()

    remarks = [line for line in errors.splitlines() if not line.startswith("Compiling")]
    assert (process.returncode, remarks) == (130, ["Interrupted."])
    assert [path.name for path in tmp_path.iterdir()] == []


def test_a_terminal_that_lacks_a_letter_gets_its_code(study):
    environment = os.environ | {"PYTHONIOENCODING": "latin-1"}

    run = subprocess.run(
        [sys.executable, "-m", "ictal", "inspect", study], env=environment, capture_output=True
    )

    assert (run.returncode, run.stderr) == (0, b"")
    assert b"Zo\xeb B" in run.stdout
    assert rb"\u9648" in run.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_that_is_not_text_passes_through_every_command(study, tmp_path, run_ictal):
    data, found, name = shutil.copytree(study, tmp_path / "data"), tmp_path / "found", os.fsdecode(b"caf\xe9")
    (data / "陈").rename(data / name)

    results = [
        run_ictal("inspect", data, "--json"),
        run_ictal("detect", data, "--out", found, "--burden", "--export", "csv"),
        run_ictal("score", data, found),
        run_ictal("train", data, "--per-subject", "--out", tmp_path / "models"),
    ]

    assert [(result.exit_code, result.stderr) for result in results] == [(0, "")] * 4
    assert (found / name / "night_events.tsv").exists()
    assert sorted(path.name for path in (tmp_path / "models").iterdir()) == ["Zoë B.ictal", "caf%E9.ictal"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_classes_may_have_names_that_a_figure_cannot_draw(tmp_path, run_ictal):
    noise = np.random.default_rng(0)
    for scale, name in enumerate(["陈", os.fsdecode(b"caf\xe9")], start=1):
        (tmp_path / "clips" / name).mkdir(parents=True)
        for n in range(6):
            np.save(tmp_path / "clips" / name / f"{n}.npy", noise.normal(0, 10**scale, 1024))
    clips, model = (tmp_path / "clips", "--rate", 128), tmp_path / "m.ictal"

    results = [
        run_ictal("segments", "evaluate", *clips, "--folds", 2, "--out", tmp_path / "out"),
        run_ictal("segments", "train", *clips, "--out", model),
        run_ictal("segments", "predict", *clips, "--model", model),
    ]

    assert [(result.exit_code, result.stderr) for result in results] == [(0, "")] * 3
    assert "陈" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("call", ["inspect DATA", "detect DATA --out OUT", "watch DATA --idle 0"])
@pytest.mark.parametrize(("offset", "claim"), [(252, b"9999"), (256 + 3 * 216, b"99999999")])
def test_a_header_that_claims_a_huge_size_gets_one_line(call, offset, claim, study, tmp_path, run_ictal):
    content = bytearray((study / "陈/night.edf").read_bytes())
    assert content[252:256] == b"3   "
    content[offset : offset + len(claim)] = claim
    (tmp_path / "huge.edf").write_bytes(content)

    result = run_ictal(*words(call, tmp_path / "huge.edf", tmp_path / "out"))

    (line,) = result.stderr.splitlines()
    assert (result.exit_code, "huge.edf" in line) == (1, True)


def test_a_new_detection_replaces_what_it_makes_stale(study, tmp_path, run_ictal):
    detect = ("detect", study / "陈/night.edf", "--out", tmp_path, "--threshold")
    run_ictal(*detect, 1, "--export", "csv", "--export", "edf", "--burden", "--report")
    export, index = ((tmp_path / name).read_bytes() for name in ("night_annotations.csv", "index.html"))
    assert run_ictal(*detect, 1).stderr == ""

    assert run_ictal(*detect, 0, "--export", "edf").stderr == ""

    assert (tmp_path / "night_annotations.csv").read_bytes() != export
    assert (tmp_path / "index.html").read_bytes() != index


def test_another_programs_index_is_kept(study, tmp_path, run_ictal):
    (tmp_path / "index.html").write_text("mine")

    result = run_ictal("detect", study / "陈/night.edf", "--out", tmp_path, "--report", "--threshold", 1)

    assert (result.exit_code, (tmp_path / "index.html").read_text()) == (2, "mine")
