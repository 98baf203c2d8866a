"""Feature extraction beside its peers, on one thread unless a row says otherwise.

`yardstick` is the imported `speed_baselines` module, which supplies the noise and the peers of `classic`.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks import feature_baselines as baselines
from benchmarks.rows import Row
from benchmarks.timing import least_s
from ictal.features.autoregressive import fit_ar
from ictal.features.extract import extract_features

# Windows × channels × samples, and the rate: none of them the detector's own.
SIZES = (((4, 3, 600), 200), ((100, 32, 3000), 500))

PEERS = {
    "default": ("NumPy and SciPy", baselines.default),
    "kumar2022": ("NumPy and PyWavelets", baselines.gaidar2020),
    "rajaguru2016": ("NumPy checks and copies", baselines.rajaguru2016),
    "gaidar2020": ("NumPy and PyWavelets", baselines.gaidar2020),
    "rajendran2019": ("NumPy", baselines.rajendran2019),
    "murugavel2016": ("NumPy, SciPy and PyWavelets", baselines.murugavel2016),
}


def feature_sets(yardstick, _) -> Iterator[Row]:
    yield from _classic_hour(yardstick)
    yield from _classic_shapes(yardstick)
    yield from _other_sets(yardstick)
    yield from _autoregressive(yardstick)


def _classic_hour(yardstick) -> Iterator[Row]:
    """One hour of 18 channels in 2 s windows. mne-features does a tenth of it, and is scaled up."""
    from mne_features.feature_extraction import extract_features as mne_features

    windows, rate_hz = yardstick.hour_of_windows(), yardstick.RATE_HZ
    tenth = windows[:360].astype(float)
    mne_s = yardstick.best_s(lambda: mne_features(tenth, rate_hz, yardstick.MNE_FEATURES), 2)
    numpy_s = yardstick.best_s(lambda: yardstick.numpy_features(windows))
    one_s, two_s = (yardstick.best_s(partial(extract_features, windows, rate_hz, jobs=n)) for n in (1, 2))
    job = "`classic`, 1 h of 18 channels"
    yield Row(f"{job}, one thread", one_s, None, "NumPy", numpy_s)
    yield Row(f"{job}, two threads", two_s, None, "NumPy", numpy_s)
    yield Row(f"{job}, one thread", one_s, None, "mne-features", mne_s * len(windows) / len(tenth))


def _classic_shapes(yardstick) -> Iterator[Row]:
    extremes = [(shape, yardstick.RATE_HZ) for shape in ((1, 1, 512), (400, 1, 4097), (2, 1, 921_600))]
    for shape, rate_hz in (*SIZES, *extremes):
        windows = _noise(yardstick, shape)
        yield _beside("classic", windows, rate_hz, "NumPy", partial(yardstick.numpy_features, windows))


def _other_sets(yardstick) -> Iterator[Row]:
    inputs = [(_noise(yardstick, shape), rate_hz) for shape, rate_hz in SIZES]
    # At 128 Hz nothing is resampled, so a baseline that does the same work gives the same numbers.
    probe = _noise(yardstick, (5, 1, 384))
    for name, (peer, baseline) in PEERS.items():
        expected = baselines.in_batches(baseline, probe, 128)
        np.testing.assert_allclose(extract_features(probe, 128, name), expected, rtol=5e-3, atol=5e-3)
        for windows, rate_hz in inputs:
            yield _beside(
                name, windows, rate_hz, peer, partial(baselines.in_batches, baseline, windows, rate_hz)
            )


def _autoregressive(yardstick, order=10) -> Iterator[Row]:
    from statsmodels.regression.linear_model import burg, yule_walker
    from statsmodels.tsa.ar_model import AutoReg

    windows = yardstick.noise_uv(1, 3600).reshape(360, -1)
    peers = {
        "burg": lambda x: burg(x, order),
        "yule_walker": lambda x: yule_walker(x, order, method="mle", result_object=True),
        "covariance": lambda x: AutoReg(x - x.mean(), order, trend="n").fit(),
    }
    for method, peer in peers.items():
        ours_s = yardstick.best_s(partial(fit_ar, windows, order, method))
        loop_s = yardstick.best_s(lambda peer=peer: [peer(window) for window in windows], 3)
        yield Row(f"AR by `{method}`, 360 windows", ours_s, None, "A statsmodels loop", loop_s)


def _noise(yardstick, shape):
    size = np.prod(shape)
    return yardstick.noise_uv(1, 1 + size // yardstick.RATE_HZ)[0, :size].astype(np.float32).reshape(shape)


def _beside(name, windows, rate_hz, peer, peer_job) -> Row:
    job = partial(extract_features, windows, rate_hz, name, jobs=1)
    # A first run compiles, and plans the transforms.
    job(), peer_job()
    shape = " × ".join(f"{length:,}" for length in windows.shape)
    return Row(f"`{name}`, {shape} samples at {rate_hz} Hz", least_s(job), None, peer, least_s(peer_job))
