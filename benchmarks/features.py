"""Feature extraction beside its yardsticks. Each function returns least wall times, in seconds, by name.

`yardstick` is the imported `speed_baselines` module, which supplies the windows, the peers and the timer.
"""

from collections.abc import Iterator

import numpy as np

from benchmarks.rows import Row
from ictal.features.autoregressive import fit_ar
from ictal.features.extract import FEATURE_SETS, extract_features


def _time_set(yardstick, windows, feature_set="classic", jobs=1):
    def job():
        return extract_features(windows, yardstick.RATE_HZ, feature_set, jobs=jobs)

    # The first call compiles; the timer keeps the least of its repeats.
    return yardstick.best_s(job)


def time_classic(yardstick):
    """One hour of 18 channels in 2 s windows. mne-features does a tenth of it, and is scaled up."""
    from mne_features.feature_extraction import extract_features as mne_features

    windows = yardstick.hour_of_windows()
    tenth = windows[:360].astype(float)
    mne_s = yardstick.best_s(lambda: mne_features(tenth, yardstick.RATE_HZ, yardstick.MNE_FEATURES), 2)
    return {
        "ictal, one thread": _time_set(yardstick, windows),
        "ictal, two threads": _time_set(yardstick, windows, jobs=2),
        "NumPy": yardstick.best_s(lambda: yardstick.numpy_features(windows)),
        "mne-features": mne_s * len(windows) / len(tenth),
    }


def time_classic_shapes(yardstick):
    """Other shapes than the usual, on one thread: the pair (ictal, NumPy) for each."""
    signal = yardstick.noise_uv(2, 3600).astype(np.float32)
    shapes = {
        "one window of 2 s": signal[None, :1, :512],
        "two windows of 1 h": signal[:, None],
        "400 windows of 4,097 samples": signal.reshape(-1)[: 400 * 4097].reshape(400, 1, 4097),
    }
    return {
        name: (_time_set(yardstick, windows), yardstick.best_s(lambda w=windows: yardstick.numpy_features(w)))
        for name, windows in shapes.items()
    }


def time_sets(yardstick):
    """Every set on ten minutes of 18 channels, on one thread."""
    windows = yardstick.hour_of_windows()[:600]
    return {name: _time_set(yardstick, windows, name) for name in FEATURE_SETS}


def time_autoregressive(yardstick, order=10):
    """360 windows of 10 s, on one thread: the pair (ictal, a statsmodels loop) for each method."""
    from statsmodels.regression.linear_model import burg, yule_walker
    from statsmodels.tsa.ar_model import AutoReg

    windows = yardstick.noise_uv(1, 3600).reshape(360, -1)
    peers = {
        "burg": lambda x: burg(x, order),
        "yule_walker": lambda x: yule_walker(x, order, method="mle", result_object=True),
        "covariance": lambda x: AutoReg(x - x.mean(), order, trend="n").fit(),
    }
    return {
        method: (
            yardstick.best_s(lambda method=method: fit_ar(windows, order, method)),
            yardstick.best_s(lambda peer=peer: [peer(window) for window in windows], 3),
        )
        for method, peer in peers.items()
    }


def feature_sets(yardstick, _) -> Iterator[Row]:
    classic = time_classic(yardstick)
    for threads, peer in (("one thread", "NumPy"), ("two threads", "NumPy"), ("one thread", "mne-features")):
        yield Row(
            f"`classic`, 1 h of 18 channels, {threads}",
            classic[f"ictal, {threads}"],
            None,
            peer,
            classic[peer],
        )
    for shape, (ours_s, numpy_s) in time_classic_shapes(yardstick).items():
        yield Row(f"`classic`, {shape}", ours_s, None, "NumPy", numpy_s)
    for name, seconds in time_sets(yardstick).items():
        yield Row(f"`{name}` features, 10 min of 18 channels", seconds)
    for method, (ours_s, loop_s) in time_autoregressive(yardstick).items():
        yield Row(f"AR by `{method}`, 360 windows", ours_s, None, "A statsmodels loop", loop_s)
