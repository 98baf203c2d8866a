"""A row of the table, and timing jobs within this process."""

import time
from collections.abc import Callable
from typing import NamedTuple

_ENOUGH_S = 0.25


class Row(NamedTuple):
    job: str
    seconds: float
    megabytes: float | None = None
    peer: str = ""
    peer_s: float | None = None


def least_s(job: Callable[[], object]) -> float:
    """Return the least wall time of as many runs as fill a quarter of a second. Compile kernels first."""
    times_s = []
    while sum(times_s) < _ENOUGH_S:
        began = time.perf_counter()
        job()
        times_s.append(time.perf_counter() - began)
    return min(times_s)
