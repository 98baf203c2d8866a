"""Running independent jobs on threads or on a Dask cluster, through one interface."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from ictal.errors import OptionError

Progress = Callable[[str, int, int], None]
"""Told the name of a stage, how many of its jobs are done, and how many there are."""


def count_threads(jobs: int | None) -> int:
    """Return `jobs`, or for None the number of cores that this process may use."""
    if jobs is None:
        return os.process_cpu_count() or 1
    if jobs < 1:
        raise OptionError(f"jobs must be at least 1, got {jobs}.")
    return jobs


def map_threads[Item, Result](
    job: Callable[[Item], Result], items: Iterable[Item], jobs: int | None
) -> Iterator[Result]:
    """Yield `job(item)` in order. Only a few jobs run ahead, so that unread results stay few."""
    n_threads = count_threads(jobs)
    if n_threads == 1:
        yield from map(job, items)
        return
    pool = ThreadPoolExecutor(n_threads)
    running: deque[Future[Result]] = deque()
    try:
        for item in items:
            running.append(pool.submit(job, item))
            if len(running) > 4 * n_threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    except Exception:
        pool.shutdown(cancel_futures=True)
        raise
    finally:
        # Ctrl-C does not wait for the jobs under way: a fit may take minutes.
        pool.shutdown(wait=False, cancel_futures=True)


@dataclass(frozen=True, slots=True, kw_only=True)
class Workers:
    """Where long work runs: `jobs` local threads (None: every core), or the Dask scheduler at `cluster`."""

    jobs: int | None = None
    cluster: str | None = None
    progress: Progress | None = None

    def map[Item, Result](
        self, job: Callable[[Item], Result], items: Iterable[Item], stage: str
    ) -> Iterator[Result]:
        """Yield `job(item)` in order. On a cluster, jobs and items must pickle and paths be absolute."""
        pending = list(items)
        if self.cluster:
            from ictal.cluster import map_cluster

            results = map_cluster(job, pending, self.cluster)
        else:
            results = map_threads(job, pending, self.jobs)
        for n_done, result in enumerate(results, start=1):
            if self.progress:
                self.progress(stage, n_done, len(pending))
            yield result

    def require_paths(self, paths: Iterable[Path]) -> None:
        """Raise `OptionError` unless a cluster's workers see those of these files and folders that exist."""
        if self.cluster:
            from ictal.cluster import require_paths

            require_paths([path.absolute() for path in paths if path.exists()], self.cluster)

    def threads_per_job(self, n_jobs: int) -> int:
        """Return how many threads each of `n_jobs` simultaneous jobs may use."""
        return 1 if self.cluster else max(1, count_threads(self.jobs) // max(1, n_jobs))
