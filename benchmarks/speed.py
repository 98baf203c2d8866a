"""Print the table of docs/performance.md: python -m benchmarks.speed SPEED_BASELINES.py [SECTION...]

Run it alone on the machine. It needs the `benchmark` extra, GNU time, Chromium, 12 GB of temporary space,
and for the sections on real EEG, ICTAL_DATA.
"""

import importlib.util
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import ictal
from benchmarks import estimators, features, processes, viewing
from benchmarks.processes import Row
from ictal.recordings.montage import DOUBLE_BANANA

_LIVE = """
import sys, ictal
from ictal.recordings.montage import DOUBLE_BANANA
chunk_uv = ictal.simulate(60, labels=DOUBLE_BANANA, seizures=0).read()
stream = ictal.Detector.bundled().stream(256, DOUBLE_BANANA)
for _ in range(60 * int(sys.argv[1])):
    stream.push(chunk_uv)
"""


def live(_, __) -> Iterator[Row]:
    signal_uv = ictal.simulate(1200, labels=DOUBLE_BANANA).read()
    stream, times_s = ictal.Detector.bundled().stream(256, DOUBLE_BANANA), []
    for start in range(0, signal_uv.shape[1], 256):
        began = time.perf_counter()
        stream.push(signal_uv[:, start : start + 256])
        times_s.append(time.perf_counter() - began)
    yield Row("`stream.push`, 1 s of 18 channels, median", statistics.median(times_s[600:]))
    yield Row("`stream.push`, 99th percentile", statistics.quantiles(times_s[600:], n=100)[-1])
    for title, hours in (("an hour", 1), ("a week", 168)):
        yield Row(f"A stream of {title}", *processes.run(sys.executable, "-c", _LIVE, hours))


def feature_sets(yardstick, _) -> Iterator[Row]:
    classic = features.time_classic(yardstick)
    for threads, peer in (("one thread", "NumPy"), ("two threads", "NumPy"), ("one thread", "mne-features")):
        yield Row(
            f"`classic`, 1 h of 18 channels, {threads}",
            classic[f"ictal, {threads}"],
            None,
            peer,
            classic[peer],
        )
    for shape, (ours_s, numpy_s) in features.time_classic_shapes(yardstick).items():
        yield Row(f"`classic`, {shape}", ours_s, None, "NumPy", numpy_s)
    for name, seconds in features.time_sets(yardstick).items():
        yield Row(f"`{name}` features, 10 min of 18 channels", seconds)
    for method, (ours_s, loop_s) in features.time_autoregressive(yardstick).items():
        yield Row(f"AR by `{method}`, 360 windows", ours_s, None, "A statsmodels loop", loop_s)


def fitting(_, __) -> Iterator[Row]:
    yield Row(
        "The genetic algorithm on Bonn",
        estimators.genetic_algorithm_seconds(Path(os.environ["ICTAL_DATA"], "bonn")),
    )
    for name, estimator in estimators.ESTIMATORS.items():
        fit_s, apply_s = estimators.fit_and_predict_seconds(estimator)
        applied = f"{_format_time(apply_s)} to apply to {estimators.N_APPLIED:,}"
        yield Row(f"Fit on {estimators.N_ROWS:,} rows: {name} ({applied})", fit_s)


def pages(yardstick, scratch: Path) -> Iterator[Row]:
    day, report = scratch / "day.edf", scratch / "report.html"
    yardstick.write_edf(day, 24)
    seconds = viewing.report_s(day, report)
    yield Row(
        f"A report of 24 h and {viewing.N_EVENTS} events ({report.stat().st_size / 1e6:.1f} MB)", seconds
    )
    yield Row("Turning a page in `review`, 24 h", viewing.page_turn_s(day, scratch))


SECTIONS = (
    processes.start_up,
    processes.long_files,
    processes.other_files,
    live,
    feature_sets,
    processes.training,
    processes.paper_recipes,
    processes.real_clips,
    fitting,
    pages,
)


def _format_time(seconds: float) -> str:
    return f"{1000 * seconds:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def main(baselines: str, *chosen: str) -> None:
    specification = importlib.util.spec_from_file_location("speed_baselines", baselines)
    yardstick = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(yardstick)
    print("| Job | Time | Peak MB | Peer | Its time | Times faster |\n|---|--:|--:|---|--:|--:|")
    for section in (section for section in SECTIONS if not chosen or section.__name__ in chosen):
        with tempfile.TemporaryDirectory() as scratch:
            for job, seconds, megabytes, peer, peer_s in section(yardstick, Path(scratch)):
                beside = (peer, _format_time(peer_s), f"{peer_s / seconds:.1f}") if peer_s else ("", "", "")
                cells = (job, _format_time(seconds), f"{megabytes:,.0f}" if megabytes else "", *beside)
                print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
