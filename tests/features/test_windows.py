import numpy as np

from ictal.features.windows import Fault, blank_dead_seconds, cut_windows, second_edges


def test_flat_saturated_and_incomplete_seconds_are_blanked_and_clipped_peaks_are_not():
    wave = 900 * np.sin(np.arange(100) * 0.4)
    seconds = [
        wave,
        np.full(100, 7),
        np.r_[wave[:30], np.full(70, 900)],
        wave.clip(-800, 800),
        np.r_[wave[1:], np.inf],
    ]
    signal = np.concatenate(seconds, dtype=np.float32)[None]

    faults = np.zeros((1, 5), dtype=np.uint8)
    blank_dead_seconds(signal, second_edges(0, 5, 100), faults)

    assert faults[0].tolist() == [Fault.NONE, Fault.FLAT, Fault.SATURATED, Fault.NONE, Fault.GAP]
    assert np.isnan(signal).reshape(5, 100).sum(axis=1).tolist() == [0, 100, 100, 0, 100]


def test_a_window_mirrors_its_own_stretch_and_never_spans_a_gap():
    signal = np.arange(60, dtype=np.float32)[None]
    signal[0, 30:40] = np.nan
    windows, judged = np.empty((2, 1, 40), np.float32), np.empty((2, 1), bool)

    cut_windows(signal, np.array([20, 30, 40]), np.array([5, 15]), windows, judged)

    assert judged[:, 0].tolist() == [True, False]
    assert windows[0, 0].tolist() == np.pad(np.arange(5, 30), (0, 15), mode="reflect").tolist()
    assert np.isfinite(windows).all()
