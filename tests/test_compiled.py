import numba
import pytest

from ictal.compiled import kernel


def test_a_kernel_runs_where_no_cache_can_be_written():
    # A function without a source file has no cache folder, like one in a read-only install with no home.
    names = {}
    exec("def double(value):\n    return 2 * value", names)
    with pytest.raises(RuntimeError, match="cannot cache"):
        numba.njit(cache=True)(names["double"])

    assert kernel()(names["double"])(21) == 42
