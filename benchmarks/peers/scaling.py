"""Running a part of a slow peer's work, and counting it for the whole."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

SPARED_S: list[float] = []


@contextmanager
def counted(n_times: float) -> Iterator[None]:
    """Count the block `n_times`. Whatever a script does only once, such as an import, must come before."""
    began = time.perf_counter()
    yield
    SPARED_S.append((n_times - 1) * (time.perf_counter() - began))
