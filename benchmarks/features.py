"""The classic feature set on one thread, beside careful NumPy."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.timing import Row
from benchmarks.yardsticks import speed_baselines as yardstick
from ictal.features.extract import extract_features


def classic(_) -> Iterator[Row]:
    hour = yardstick.hour_of_windows()
    # A shape and a rate that are not the detector's own.
    other = yardstick.noise_uv(100 * 32, 12)[:, :3000].astype(np.float32).reshape(100, 32, 3000)
    inputs = {"1 h of 18 channels": (hour, 256), "100 windows of 32 channels at 500 Hz": (other, 500)}
    for title, (windows, rate_hz) in inputs.items():
        ours_s = yardstick.best_s(partial(extract_features, windows, rate_hz, jobs=1))
        numpy_s = yardstick.best_s(partial(yardstick.numpy_features, windows))
        yield Row(f"`classic` features on one core, {title}", ours_s, None, "Careful NumPy", numpy_s)
