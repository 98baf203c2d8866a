"""Timing whole processes: ictal's commands, and the scripts in `peers`."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

ICTAL = (sys.executable, "-m", "ictal")
SCRIPT = "A script: MNE, NumPy features and XGBoost"


class Usage(NamedTuple):
    seconds: float
    megabytes: float


def run(*command: object, repeats: int = 1, fresh: Path | None = None, **environment: str) -> Usage:
    """Return a process's least wall time, and its peak memory. `fresh` is removed before each run."""
    usages = []
    for _ in range(repeats):
        if fresh:
            shutil.rmtree(fresh, ignore_errors=True)
        usages.append(_run_once(command, environment)[0])
    return min(usages)


def run_peer(job: str, *arguments: object, repeats: int = 1) -> Usage:
    """Time a function of `peers`, such as "scoring.score", with the repeats that it counts and skips."""
    return min(run_peer_in_part(job, *arguments)[1] for _ in range(repeats))


def run_peer_in_part(job: str, *arguments: object) -> tuple[Usage, Usage]:
    """Return what a peer took for the part that it ran, and what it would take for the whole."""
    part, printed = _run_once((sys.executable, "-m", "benchmarks.peers", job, *arguments), {})
    return part, part._replace(seconds=part.seconds + float(printed.split()[-1]))


def detect(scratch: Path, *arguments: object, repeats: int = 2, **environment: str) -> Usage:
    out = scratch / "found"
    return run(*ICTAL, "detect", *arguments, "--out", out, repeats=repeats, fresh=out, **environment)


def _run_once(command: tuple[object, ...], environment: dict[str, str]) -> tuple[Usage, str]:
    began = time.perf_counter()
    # GNU time, since a child of this process would report this process's own peak as its memory.
    done = subprocess.run(
        ["/usr/bin/time", "-f", "%M", *map(str, command)],
        capture_output=True,
        text=True,
        env=os.environ | environment,
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    return Usage(time.perf_counter() - began, int(done.stderr.split()[-1]) / 1000), done.stdout
