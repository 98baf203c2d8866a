"""Print the table of docs/performance.md: python -m benchmarks.speed [SECTION...]

Run it alone on the machine. It needs the `benchmark` extra, GNU time, Chromium and 12 GB of temporary space.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks import adaptation, detecting, features, learning, live, viewing

SECTIONS = (
    detecting.start_up,
    detecting.long_files,
    detecting.other_files,
    detecting.many_files,
    detecting.long_studies,
    detecting.reports,
    viewing.review,
    viewing.diary,
    live.live,
    adaptation.adapting,
    learning.training,
    learning.sheets,
    learning.scoring,
    features.classic,
)


def _format_time(seconds: float) -> str:
    if seconds < 0.9995:
        return f"{1000 * seconds:.3g} ms"
    return f"{seconds:.3g} s" if seconds < 999 else f"{seconds:,.0f} s"


def main(*chosen: str) -> None:
    names = [section.__name__ for section in SECTIONS]
    if set(chosen) - set(names):
        sys.exit(f"The sections are: {', '.join(names)}.")
    print("| Job | Time | Peak MB | Peer | Its time | Times faster |\n|---|--:|--:|---|--:|--:|")
    for section in (section for section in SECTIONS if not chosen or section.__name__ in chosen):
        with tempfile.TemporaryDirectory() as scratch:
            for job, seconds, megabytes, peer, peer_s in section(Path(scratch)):
                beside = (peer, _format_time(peer_s), f"{peer_s / seconds:.1f}") if peer_s else ("", "", "")
                cells = (job, _format_time(seconds), f"{megabytes:,.0f}" if megabytes else "", *beside)
                print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
