"""The one way in which kernels are compiled."""

from collections.abc import Callable
from typing import Any, cast

import numba


def kernel[Function: Callable[..., Any]](
    *, fastmath: frozenset[str] = frozenset(), inline: bool = False
) -> Callable[[Function], Function]:
    """Compile a serial function that releases the GIL, caching it on disk where a folder is writable.

    Numba's cache goes stale when a callee in another file changes, so a kernel shares a file with the
    kernels it calls. Leave `fastmath` empty where a result must not depend on its position in a batch.
    """

    def compile_lazily(function: Function) -> Function:
        options = {
            "nogil": True,
            "error_model": "numpy",
            "fastmath": set(fastmath) or False,
            "inline": "always" if inline else "never",
        }
        try:
            return cast(Function, numba.njit(cache=True, **options)(function))
        except RuntimeError:
            # A read-only install with no home folder: compile in each process.
            return cast(Function, numba.njit(**options)(function))

    return compile_lazily
