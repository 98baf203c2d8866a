"""The one way in which kernels are compiled. Numba loads with the first kernel, not with this module."""

from collections.abc import Callable
from functools import cache
from typing import Any, cast

_waiting: list[Callable[[], object]] = []


def on_first_compile(callback: Callable[[], object]) -> None:
    """Call `callback` once, when a kernel that is not in the cache starts to compile."""
    _waiting.append(callback)


def kernel[Function: Callable[..., Any]](
    *, fastmath: frozenset[str] = frozenset(), inline: bool = False
) -> Callable[[Function], Function]:
    """Compile a serial function that releases the GIL, caching it on disk where a folder is writable.

    Numba's cache goes stale when a callee in another file changes, so a kernel shares a file with the
    kernels it calls. Leave `fastmath` empty where a result must not depend on its position in a batch.
    """
    numba = _load_numba()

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


@cache
def _load_numba() -> Any:
    import numba
    from numba.core import event

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            while _waiting:
                _waiting.pop()()

        def on_end(self, _: object) -> None:
            pass

    event.register("numba:compile", Listener())
    return numba
