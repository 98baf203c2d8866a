"""Print the table of docs/performance.md: python -m benchmarks.speed SPEED_BASELINES.py [SECTION...]

Run it alone on the machine. It needs the `benchmark` extra, GNU time, Chromium, 12 GB of temporary space,
and for the sections on real EEG, ICTAL_DATA.
"""

import importlib
import os
import sys
import tempfile
from pathlib import Path

from benchmarks import detecting, estimators, features, fetching, learning, library, live, viewing

SECTIONS = (
    detecting.start_up,
    detecting.long_files,
    detecting.other_files,
    detecting.many_files,
    detecting.outputs,
    live.live,
    fetching.fetching,
    learning.training,
    learning.scoring,
    learning.paper_recipes,
    learning.real_recordings,
    learning.segments,
    learning.papers,
    viewing.review,
    viewing.plots,
    library.python_reading,
    library.python_detecting,
    library.python_learning,
    library.python_segments,
    features.feature_sets,
    estimators.fitting,
)


def _format_time(seconds: float) -> str:
    if seconds < 0.9995:
        return f"{1000 * seconds:.3g} ms"
    return f"{seconds:.3g} s" if seconds < 999 else f"{seconds:,.0f} s"


def main(baselines: str, *chosen: str) -> None:
    names = [section.__name__ for section in SECTIONS]
    if set(chosen) - set(names):
        sys.exit(f"The sections are: {', '.join(names)}.")
    # The peers import the yardstick too, here and in their own processes.
    folder = str(Path(baselines).absolute().parent)
    sys.path.append(folder)
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), folder]))
    yardstick = importlib.import_module("speed_baselines")
    print("| Job | Time | Peak MB | Peer | Its time | Times faster |\n|---|--:|--:|---|--:|--:|")
    for section in (section for section in SECTIONS if not chosen or section.__name__ in chosen):
        with tempfile.TemporaryDirectory() as scratch:
            for job, seconds, megabytes, peer, peer_s in section(yardstick, Path(scratch)):
                beside = (peer, _format_time(peer_s), f"{peer_s / seconds:.1f}") if peer_s else ("", "", "")
                cells = (job, _format_time(seconds), f"{megabytes:,.0f}" if megabytes else "", *beside)
                print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
