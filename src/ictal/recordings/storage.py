"""What the readers of recordings share: opening a file, and placing its stretches on the clock."""

import io
import stat
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from ictal.errors import RecordingError


class Run(NamedTuple):
    """Data records that follow each other without a gap."""

    start_s: float
    first_record: int
    n_records: int


@contextmanager
def open_file(path: Path, name: str) -> Iterator[io.BufferedReader]:
    """Open a file to read, turning the system's errors into ones that call it `name`."""
    try:
        # Opening a pipe would wait for ever.
        if not stat.S_ISREG(path.stat().st_mode):
            raise RecordingError(f"{name} is not a file. Name one recording.")
        # With a tiny buffer a look at one time stamp reads no samples, and long reads bypass it.
        with path.open("rb", buffering=64) as file:
            yield cast("io.BufferedReader", file)
    except OSError as error:
        raise RecordingError(f"{name} can't be read: {error.strerror or error}.") from error


def stored_pieces(
    out: NDArray[np.float32], start: int, runs: Sequence[Run], rate_hz: float, *, per_record: int
) -> Iterator[tuple[NDArray[np.float32], int]]:
    """Fill the gaps of `out`, which begins at sample `start` of the clock, with NaN.

    Yield each of its other parts, with the number of samples that the file stores before that part.
    """
    stop, n_done = start + out.shape[1], 0
    first_run = bisect_right(runs, start, key=lambda run: round(run.start_s * rate_hz)) - 1
    for position in range(first_run, len(runs)):
        run = runs[position]
        run_start = round(run.start_s * rate_hz)
        if run_start >= stop:
            break
        first, last = max(start, run_start), min(stop, run_start + run.n_records * per_record)
        if first < last:
            out[:, n_done : first - start] = np.nan
            n_done = last - start
            yield out[:, first - start : n_done], run.first_record * per_record + first - run_start
    out[:, n_done:] = np.nan
