"""Run one peer's job as a whole process: python -m benchmarks.peers MODULE.FUNCTION ARGUMENT...

The peers are the scripts that a researcher would write without ictal. Each module imports only what its own
job needs. The last line printed is the time of the repeats that were counted and not run.
"""

import sys
from importlib import import_module

from benchmarks.peers import scaling

module, function = sys.argv[1].split(".")
getattr(import_module(f"benchmarks.peers.{module}"), function)(*sys.argv[2:])
print(sum(scaling.SPARED_S))
