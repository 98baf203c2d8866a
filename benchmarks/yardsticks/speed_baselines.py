"""The yardsticks that speed is stated against.

    # synthetic, 23 bipolar channels, 256 Hz
    python -m benchmarks.yardsticks.speed_baselines write-edf OUT.edf HOURS
    # load and band-pass with MNE, nothing more
    python -m benchmarks.yardsticks.speed_baselines mne FILE.edf
    # the classic set, by NumPy and by mne-features
    python -m benchmarks.yardsticks.speed_baselines features

Time `mne` and `ictal detect` as whole processes, as `/usr/bin/time -v` does.
Needs numpy, scipy, pywavelets, mne and mne-features.
"""

import sys
import time
from pathlib import Path

import numpy as np

RATE_HZ = 256
LABELS = [
    "FP1-F7",
    "F7-T7",
    "T7-P7",
    "P7-O1",
    "FP1-F3",
    "F3-C3",
    "C3-P3",
    "P3-O1",
    "FP2-F4",
    "F4-C4",
    "C4-P4",
    "P4-O2",
    "FP2-F8",
    "F8-T8",
    "T8-P8",
    "P8-O2",
    "FZ-CZ",
    "CZ-PZ",
    "P7-T7",
    "T7-FT9",
    "FT9-FT10",
    "FT10-T8",
    "T8-P8",
]
MNE_FEATURES = [
    "mean",
    "variance",
    "skewness",
    "kurtosis",
    "ptp_amp",
    "line_length",
    "zero_crossings",
    "hjorth_mobility",
    "hjorth_complexity",
    "pow_freq_bands",
    "spect_entropy",
    "spect_edge_freq",
    "wavelet_coef_energy",
]


def noise_uv(n_channels, seconds):
    from scipy.signal import lfilter

    return lfilter([10], [1, -0.95], np.random.default_rng(0).normal(size=(n_channels, seconds * RATE_HZ)))


def write_edf(path, hours):
    n = len(LABELS)
    head = [(0, 8), ("X X X X", 80), ("synthetic", 80), ("01.01.85", 8), ("00.00.00", 8), (256 * (n + 1), 8)]
    head += [("", 44), (hours * 3600, 8), (1, 8), (n, 4)] + [(label, 16) for label in LABELS]
    for field in [
        ("", 80),
        ("uV", 8),
        (-3200, 8),
        (3200, 8),
        (-32000, 8),
        (32000, 8),
        ("", 80),
        (RATE_HZ, 8),
        ("", 32),
    ]:
        head += [field] * n
    hour = (noise_uv(n, 3600) * 10).astype("<i2").reshape(n, 3600, RATE_HZ).transpose(1, 0, 2)
    with Path(path).open("wb") as file:
        file.write("".join(str(value).ljust(width) for value, width in head).encode())
        for k in range(hours):
            file.write(np.roll(hour, k, axis=1).tobytes())


def mne_load_and_filter(path):
    import mne

    mne.set_log_level("ERROR")
    mne.io.read_raw_edf(path, preload=True).filter(0.5, 40)


def hour_of_windows():
    """One hour of 18 channels as 2 s windows, 1 s apart: float32, (3599, 18, 512)."""
    windows = np.lib.stride_tricks.sliding_window_view(noise_uv(18, 3600), 2 * RATE_HZ, axis=1)
    return np.ascontiguousarray(windows[:, ::RATE_HZ].transpose(1, 0, 2), dtype=np.float32)


def numpy_features(windows):
    """The work of the classic set as a careful NumPy user does it: float32, in cache-sized batches."""
    import pywt
    from scipy.fft import rfft

    batches = []
    for start in range(0, len(windows), 32):
        x = windows[start : start + 32]
        mean = x.mean(-1, keepdims=True)
        centred = x - mean
        square = centred * centred
        variance = square.mean(-1)
        slope = np.diff(x)
        mobility = np.sqrt(slope.var(-1) / variance)
        spectrum = rfft(centred)
        power = spectrum.real**2 + spectrum.imag**2
        running = power.cumsum(-1)
        share = power / running[..., -1:]
        columns = [
            mean[..., 0],
            variance,
            (square * centred).mean(-1) / variance**1.5,
            (square * square).mean(-1) / variance**2,
            np.ptp(x, axis=-1),
            np.abs(slope).sum(-1),
            (np.signbit(centred[..., 1:]) != np.signbit(centred[..., :-1])).sum(-1),
            mobility,
            np.sqrt(np.diff(slope).var(-1) / slope.var(-1)) / mobility,
            *np.moveaxis(np.diff(running[..., [0, 7, 15, 25, 59, 199]]), -1, 0),
            -(share * np.log2(share + 1e-12)).sum(-1),
            (running < 0.5 * running[..., -1:]).sum(-1),
            *[(c * c).sum(-1) for c in pywt.wavedec(x, "db4", level=6)[1:]],
        ]
        batches.append(np.stack(columns, -1))
    return np.concatenate(batches)


def best_s(job, repeats=5):
    """Least wall time. For a one-thread figure, pin the process to one core first."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def time_features():
    from mne_features.feature_extraction import extract_features

    windows = hour_of_windows()
    tenth = windows[:360].astype(float)
    print(f"NumPy:        {best_s(lambda: numpy_features(windows)):.2f} s per hour of EEG")
    print(f"mne-features: {10 * best_s(lambda: extract_features(tenth, RATE_HZ, MNE_FEATURES), 2):.2f}")


if __name__ == "__main__":
    if sys.argv[1] == "write-edf":
        write_edf(sys.argv[2], int(sys.argv[3]))
    elif sys.argv[1] == "mne":
        mne_load_and_filter(sys.argv[2])
    else:
        time_features()
