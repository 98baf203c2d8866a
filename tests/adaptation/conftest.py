from functools import cache

import numpy as np
import pytest

import ictal

RATE_HZ = 128
PAIRS = ("F7-T7", "T7-P7", "F8-T8", "T8-P8")


@pytest.fixture(scope="session")
def make_eeg():
    """Noise with a brown spectrum, and bursts of (onset_s, duration_s, hz, channel indices, amplitude_uv)."""

    @cache
    def noise(seed, n_channels, duration_s):
        rng = np.random.default_rng(seed)
        hz = np.fft.rfftfreq(duration_s * RATE_HZ, 1 / RATE_HZ)
        spectrum = np.fft.rfft(rng.normal(size=(n_channels, duration_s * RATE_HZ))) / np.hypot(hz, 2)
        signal = np.fft.irfft(spectrum)
        return 20 * signal / signal.std()

    def make(duration_s, bursts=(), *, seed=0, labels=PAIRS, name="night", **details):
        signal_uv = noise(seed, len(labels), duration_s).copy()
        for onset_s, length_s, hz, channels, amplitude_uv in bursts:
            time_s = np.arange(length_s * RATE_HZ) / RATE_HZ
            for channel in channels:
                signal_uv[channel, onset_s * RATE_HZ :][: len(time_s)] += amplitude_uv * np.sin(
                    2 * np.pi * hz * time_s
                )
        recording = ictal.Recording.from_array(signal_uv, RATE_HZ, labels, **details)
        recording.name = name
        return recording

    return make
