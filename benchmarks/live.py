"""A stream: the time of each push, and its memory over a week."""

import statistics
import sys
import time
from collections.abc import Iterator

import ictal
from benchmarks import inputs
from benchmarks.processes import run
from benchmarks.timing import Row, least_s
from ictal.recordings.montage import DOUBLE_BANANA

PEER = "SciPy filters, NumPy features and XGBoost"
WEEK_H = 168

_STREAM = """
import sys, ictal
chunk_uv = (minute := ictal.read(sys.argv[1])).read()
stream = ictal.Detector.bundled().stream(256, minute.labels)
for _ in range(60 * int(sys.argv[2])):
    stream.push(chunk_uv)
"""


def live(_) -> Iterator[Row]:
    import joblib

    from benchmarks.peers.detector import Stream

    signal_uv = ictal.read(inputs.hour()).read(0, 1200)
    stream = Stream(joblib.load(inputs.peer_model()), len(signal_uv), 256)
    ours_s = _time_pushes(ictal.Detector.bundled().stream(256, DOUBLE_BANANA), signal_uv)
    peer_s = _time_pushes(stream, signal_uv)
    yield Row(
        "One live second of 18 channels", statistics.median(ours_s), None, PEER, statistics.median(peer_s)
    )
    week_s = 60 * WEEK_H * least_s(lambda: stream.push(signal_uv[:, : 60 * 256]))
    ours = run(sys.executable, "-c", _STREAM, inputs.minute(), WEEK_H)
    yield Row("A stream of a week, minute by minute", *ours, f"{PEER} (one minute, scaled up)", week_s)


def _time_pushes(stream, signal_uv) -> list[float]:
    """Return the time of each second's push, once the first ten minutes have filled the background."""
    times_s = []
    for start in range(0, signal_uv.shape[1], 256):
        began = time.perf_counter()
        stream.push(signal_uv[:, start : start + 256])
        times_s.append(time.perf_counter() - began)
    return times_s[600:]
