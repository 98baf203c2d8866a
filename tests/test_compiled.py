import os
import subprocess
import sys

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


def test_the_command_says_once_that_it_is_compiling_and_not_when_the_cache_is_filled(tmp_path):
    (tmp_path / "run.py").write_text("""
from ictal.cli import main
from ictal.compiled import kernel

@kernel()
def double(value):
    return 2 * value

main.ictal = lambda **_: print(double(21), double(0.5))
main.main()
""")
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, tmp_path / "run.py"]

    first, second = (subprocess.run(command, env=environment, capture_output=True, text=True) for _ in "12")

    assert first.stdout == second.stdout == "42 1.0\n"
    assert (first.stderr.count("Compiling"), second.stderr) == (1, "")
