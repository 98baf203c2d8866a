"""A real scheduler and two worker processes, on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
import warnings
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

import ictal
from ictal.errors import IctalError, IctalWarning, LabelError, OptionError
from ictal.labels.szcore import format_events
from ictal.parallel import Workers
from ictal.recordings.writing import write_edf

distributed = pytest.importorskip("distributed")


@contextmanager
def dask_process(*arguments, cwd=None):
    command = [sys.executable, "-m", "dask", *map(str, arguments), "--host", "127.0.0.1", "--no-dashboard"]
    process = subprocess.Popen(
        [*command, "--dashboard-address", "127.0.0.1:0"],
        cwd=cwd,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        yield process
    finally:
        process.kill()
        process.wait()


class Cluster:
    def __init__(self, stack, folder):
        self.stack, self.folder, self.workers = stack, folder, []
        file = folder / "scheduler.json"
        self.scheduler = stack.enter_context(dask_process("scheduler", "--port", 0, "--scheduler-file", file))
        self.client = stack.enter_context(
            distributed.Client(scheduler_file=str(file), set_as_default=False, timeout=60)
        )
        self.address = self.client.scheduler.address

    def staff(self, n_workers):
        self.workers = [worker for worker in self.workers if worker.poll() is None]
        options = ("--no-nanny", "--nthreads", 1, "--local-directory", self.folder)
        while len(self.workers) < n_workers:
            worker = dask_process("worker", self.address, *options, cwd=self.folder)
            self.workers.append(self.stack.enter_context(worker))
        self.client.wait_for_workers(n_workers, timeout=60)

    def kill_worker(self):
        worker = self.workers.pop()
        worker.kill()
        worker.wait()


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    with ExitStack() as stack:
        yield Cluster(stack, tmp_path_factory.mktemp("cluster"))


@pytest.fixture
def cluster(scheduler):
    scheduler.staff(2)
    return scheduler


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("ictal.cluster.CONNECT_S", 1.0)
    monkeypatch.setattr("ictal.cluster.REPLACE_WORKERS_S", 0.5)


@pytest.mark.parametrize(
    ("scheme", "listens"), [("tcp", False), ("tcp", True), ("tpc", False), ("tls", False)]
)
def test_an_unreachable_scheduler_is_named(impatient, scheme, listens):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        if listens:
            reserved.listen()
        address = f"{scheme}://127.0.0.1:{reserved.getsockname()[1]}"

        with pytest.raises(OptionError, match=f"No Dask scheduler answers at {address}"):
            list(Workers(cluster=address).map(abs, [1], "stage"))


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.delitem(sys.modules, "ictal.cluster", raising=False)
    monkeypatch.setitem(sys.modules, "distributed", None)

    with pytest.raises(OptionError, match=r"ictal\[cluster\]"):
        list(Workers(cluster="tcp://127.0.0.1:0").map(abs, [1], "stage"))


def test_a_cluster_without_workers_or_without_its_scheduler_does_not_hang(tmp_path, impatient):
    with ExitStack() as stack:
        cluster = Cluster(stack, tmp_path)
        workers = Workers(cluster=cluster.address)
        with pytest.raises(OptionError, match="has no workers"):
            list(workers.map(abs, [1], "stage"))

        cluster.staff(1)
        with pytest.raises(IctalError, match="lost every worker"):
            list(workers.map(lambda _: os.kill(os.getpid(), signal.SIGTERM), [1], "stage"))

        cluster.staff(1)
        cluster.client.close()
        results = workers.map(time.sleep, [0, 30], "stage")
        next(results)
        cluster.scheduler.kill()
        with pytest.raises(IctalError, match="went away"):
            next(results)


def test_results_come_in_order_from_both_workers_and_survive_the_loss_of_one(cluster):
    def slow_square(number):
        time.sleep(0.1)
        return number**2, os.getpid()

    results = []
    for result in Workers(cluster=cluster.address).map(slow_square, range(40), "stage"):
        results.append(result)
        if len(cluster.workers) == 2 and len({pid for _, pid in results}) == 2:
            cluster.kill_worker()

    assert [square for square, _ in results] == [number**2 for number in range(40)]
    assert len(cluster.workers) == 1


def test_only_a_few_jobs_run_ahead_of_the_reader(cluster, tmp_path):
    results = Workers(cluster=cluster.address).map(lambda n: (tmp_path / str(n)).touch(), range(200), "stage")

    next(results)
    time.sleep(0.3)
    results.close()

    assert 1 <= len(list(tmp_path.iterdir())) <= 10


def test_warnings_and_errors_reach_the_caller(cluster):
    def complain(text):
        warnings.warn(text, IctalWarning, stacklevel=1)
        if text == "worse":
            raise LabelError("a bad row")

    results = Workers(cluster=cluster.address).map(complain, ["cut short", "worse"], "stage")

    with pytest.warns(IctalWarning, match="cut short"):
        next(results)
    with pytest.raises(LabelError, match="a bad row"):
        next(results)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a path that differs between processes")
def test_a_path_that_workers_cannot_see_is_named(cluster, tmp_path, monkeypatch):
    (tmp_path / "night.edf").touch()
    monkeypatch.chdir(tmp_path)
    workers = Workers(cluster=cluster.address)

    workers.require_paths([Path("night.edf")])
    with pytest.raises(OptionError, match=r"can't see .*night\.edf"):
        workers.require_paths([Path("/proc/self/cwd/night.edf")])


def contents(folder):
    paths = (path for path in folder.rglob("[!.]*") if path.is_file() and path.parent.name != ".ictal")
    return {path.relative_to(folder): path.read_bytes() for path in paths}


def test_commands_write_what_they_write_locally_though_a_worker_dies(
    cluster, tmp_path, run_ictal, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    for seed in range(3):
        recording = ictal.simulate(300, seed=seed, rate_hz=128, labels=["F7-T7", "F8-T8"], seizures=1)
        write_edf(recording, f"data/p{seed}/night.edf")
        labels = format_events(recording.events, duration_s=300, start=None)
        Path(f"data/p{seed}/night_events.tsv").write_text(labels)

    def run_all(out, *where):
        for call in (
            ("train", "data", "--out", f"{out}/model.ictal"),
            ("detect", "data", "--model", f"{out}/model.ictal", "--scores", "--out", f"{out}/found"),
            ("evaluate", "data", "--out", f"{out}/evaluation"),
        ):
            result = run_ictal(*call, *where)
            assert result.exit_code == 0, result.stderr
        return contents(Path(out))

    @contextmanager
    def workers_that_lose_one(_):
        def kill_after_first_fold(stage, n_done, _):
            if (stage, n_done) == ("Training and testing", 1):
                cluster.kill_worker()

        yield Workers(progress=kill_after_first_fold)

    local = run_all("local", "--jobs", 1)
    monkeypatch.setattr("ictal.cli.evaluate.workers_with_progress", workers_that_lose_one)
    remote = run_all("remote", "--cluster", cluster.address)

    assert len(cluster.workers) == 1
    assert len(local) > 20
    assert remote == local


def test_the_manuals_one_machine_cluster_listens_only_on_that_machine():
    page = (Path(__file__).parents[1] / "docs/cluster.md").read_text(encoding="utf-8")
    lines = [line for line in page.splitlines() if line.startswith("dask ")]

    assert len(lines) == 2
    assert all("--host 127.0.0.1" in line and "--dashboard-address 127.0.0.1:" in line for line in lines)
