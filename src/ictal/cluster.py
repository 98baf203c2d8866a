"""Running jobs on a Dask cluster. `ictal.parallel.Workers` is the way in."""

import asyncio
import pickle
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from ictal import __version__
from ictal.errors import IctalError, IctalWarning, OptionError

try:
    import dask.config
    import distributed
    from distributed.protocol.pickle import dumps
except ImportError:
    raise OptionError('--cluster needs Dask. Install it with: pip install "ictal[cluster]"') from None


CONNECT_S = 5.0
"""How long the scheduler may take to answer, and its first worker to appear."""

REPLACE_WORKERS_S = 120.0
"""How long a run waits after it has lost every worker."""

_task = threading.local()


def map_cluster[Item, Result](
    job: Callable[[Item], Result], items: Sequence[Item], address: str
) -> Iterator[Result]:
    """Yield `job(item)` in order, with a few tasks in flight for each of the cluster's threads."""
    with _connect(address) as client:
        # Scattered data dies with the worker that holds it. The scheduler can run a task again.
        # Plain bytes also keep Dask from looking inside, and the scheduler from importing the job's modules.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
            shipped = client.submit(bytes, dumps(job), pure=False)
        running: deque[Any] = deque()
        n_threads = 0
        for index, item in enumerate(items):
            # Results are read in order, so the earliest task is the one that holds the others up.
            running.append(client.submit(_run, shipped, dumps(item), pure=False, priority=-index))
            if len(running) > 4 * n_threads:
                # Workers come and go, as a batch queue grants them.
                n_threads = sum(client.nthreads().values())
            if len(running) > 4 * n_threads:
                yield _collect(client, running.popleft(), address)
        while running:
            yield _collect(client, running.popleft(), address)


def require_paths(paths: Sequence[Path], address: str) -> None:
    """Raise unless every worker sees each of `paths`."""
    with _connect(address) as client:
        for worker, unseen in client.run(_unseen, paths).items():
            if unseen:
                raise OptionError(
                    f"The worker {worker} can't see {unseen[0]}. Keep the recordings and --out on a shared "
                    "file system, at the same path on every machine."
                )


@contextmanager
def _connect(address: str) -> Iterator[Any]:
    try:
        # On a thread of its own, because a notebook's thread already runs an event loop.
        with ThreadPoolExecutor(1) as pool:
            pool.submit(asyncio.run, _greet(address)).result()
        client = distributed.Client(address, timeout=CONNECT_S, set_as_default=False)
    except (OSError, ValueError, TypeError, MemoryError) as error:
        raise OptionError(
            f"No Dask scheduler answers at {address} ({str(error).rstrip('.') or 'timed out'}). "
            "Give the address that `dask scheduler` prints, such as tcp://HOST:8786."
        ) from error
    try:
        _check_workers(client, address)
        yield client
    except distributed.KilledWorker as error:
        raise IctalError(
            f"One job stopped every worker of {address} that tried it. Give the workers more memory."
        ) from error
    except (distributed.client.FutureCancelledError, distributed.comm.CommClosedError) as error:
        raise IctalError(f"The scheduler at {address} went away. Start it, and run this again.") from error
    finally:
        client.close()


async def _greet(address: str) -> None:
    """Shake hands before a client does: on any other service it waits for ever, and on a typo it stalls."""
    security = distributed.Security().get_connection_args("client")
    async with asyncio.timeout(CONNECT_S):
        comm = await distributed.comm.connect(address, timeout=CONNECT_S, **security)
        await comm.close()


def _check_workers(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=CONNECT_S)
    except TimeoutError:
        raise OptionError(
            f"The scheduler at {address} has no workers. Start some with `dask worker {address}`, "
            "or wait until the queue has granted one."
        ) from None
    # A lambda travels by value, so it runs even where ictal is missing.
    versions = client.run(lambda: __import__("ictal").__version__, on_error="return")
    for worker, version in versions.items():
        # Any other error is a worker that has just died, which the scheduler deals with.
        if isinstance(version, str | ImportError) and version != __version__:
            found = f"ictal {version}" if isinstance(version, str) else "no ictal"
            raise OptionError(f"The worker {worker} has {found}. Install ictal {__version__} there.")


def _collect(client: Any, future: Any, address: str) -> Any:
    staffed_at = time.monotonic()
    while True:
        try:
            result, remarks = pickle.loads(future.result(timeout=CONNECT_S))
            break
        except TimeoutError:
            if future.status == "error":
                raise
        if client.nthreads():
            staffed_at = time.monotonic()
        elif time.monotonic() - staffed_at > REPLACE_WORKERS_S:
            raise IctalError(f"The scheduler at {address} lost every worker. Start some, and run this again.")
    for remark in remarks:
        warnings.warn(remark, IctalWarning, stacklevel=2)
    return result


def _unseen(paths: Sequence[Path]) -> list[Path]:
    return [path for path in paths if not path.exists()]


def _run(job: bytes, item: bytes) -> bytes:
    _divert_warnings()
    _task.remarks = []
    try:
        return bytes(dumps((pickle.loads(job)(pickle.loads(item)), _task.remarks)))
    finally:
        del _task.remarks


@cache
def _divert_warnings() -> None:
    """Keep each task's warnings for its caller, who never reads a worker's log.

    `warnings.catch_warnings` is not safe on a worker's threads, so one hook serves them all.
    """
    show = warnings.showwarning

    def keep_or_show(message: Warning | str, category: type[Warning], *place: Any, **more: Any) -> None:
        if category is IctalWarning and hasattr(_task, "remarks"):
            _task.remarks.append(str(message))
        else:
            show(message, category, *place, **more)

    warnings.simplefilter("always", IctalWarning)
    warnings.showwarning = keep_or_show
