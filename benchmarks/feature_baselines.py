"""The feature sets as a careful user of NumPy, SciPy and PyWavelets writes them: vectorised, in float32.

Each maps rows (n_windows, n_samples) and a rate to the columns of the set of its name, at its defaults.
"""

from fractions import Fraction

import numpy as np
import pywt
from scipy import fft, signal
from scipy.special import entr

from ictal.features.rhythm import BAND_EDGES_HZ


def in_batches(baseline, windows, rate_hz):
    """Apply a baseline to (n, n_channels, n_samples), in batches that fit the cache."""
    rows = windows.reshape(-1, windows.shape[-1])
    batches = np.array_split(rows, min(len(rows), 1 + rows.size // 2**18))
    return np.concatenate([baseline(batch, rate_hz) for batch in batches]).reshape(*windows.shape[:2], -1)


def default(x, rate_hz):
    x = signal.resample_poly(x - x[:, :1], *(128 / Fraction(rate_hz)).as_integer_ratio(), axis=1)
    n_rows, n = x.shape
    slope = np.diff(x, prepend=x[:, :1])
    wave = _centre(signal.lfilter(np.float32([1]), np.float32([1, -np.exp(-2 * np.pi / 128)]), slope))
    bend_power, slope = _energy(np.diff(slope)) / n, _centre(slope)
    (power, skew, kurtosis), (slope_power, slope_skew, slope_kurtosis) = _moments(wave), _moments(slope)
    quarters = [_energy(one.reshape(n_rows, 4, -1)) * 4 / n for one in (wave, slope)]
    taper = signal.windows.cosine(n).astype(np.float32)
    spectrum, hz = _power(wave * taper) * (2 / n / (taper @ taper)), fft.rfftfreq(n, 1 / 128)
    edges = np.searchsorted(hz, BAND_EDGES_HZ)
    inside = slice(edges[0], edges[-3])
    flat = spectrum * np.float32(hz * (hz >= hz[edges[0]]))
    peaks = flat[:, inside] + flat[:, edges[0] - 1 : edges[-3] - 1] + flat[:, edges[0] + 1 : edges[-3] + 1]
    total = flat[:, inside].sum(1)
    columns = [
        *(*np.add.reduceat(spectrum, edges, axis=1).T[:-1], power, slope_power, quarters[0].min(1)),
        *(kurtosis, 1 + abs(skew), slope_kurtosis, 1 + abs(slope_skew)),
        *(one.max(1) / one.min(1) for one in quarters),
        *(slope_power / power, bend_power * power / slope_power**2),
        *_periodicity(sum(wave[:, at::4] for at in range(4)), 32, 24),
        *_periodicity(wave[:, 3::2] - wave[:, :-3:2], 64, 24),
        *_periodicity(sum(abs(slope[:, at::4]) for at in range(4)), 32, 24),
        *(hz[inside][peaks.argmax(1)], peaks.max(1) / total, _energy(flat[:, inside]) / total**2),
    ]
    return np.log(np.stack(columns, 1))


def gaidar2020(x, rate_hz):
    n_levels = round(np.log2(rate_hz / 13))
    x = x[:, : x.shape[1] >> n_levels << n_levels]
    variance, skewness, kurtosis = _moments(_centre(x))
    slope = np.diff(x)
    slope_variance = slope.var(1)
    mobility = np.sqrt(slope_variance / variance)
    bands = pywt.swt(x, "db5", n_levels, trim_approx=True, norm=True)
    energies = np.stack([_energy(band) for band in bands], 1)
    columns = [
        *(x.min(1), x.max(1), x.mean(1), variance, np.sqrt(variance), skewness, kurtosis, variance),
        *(mobility, np.sqrt(np.diff(slope).var(1) / slope_variance) / mobility),
        *(bands[0].mean(1), energies[:, 1:].sum(1), _entropy(energies) / np.log(2)),
        *(abs(bands[0]).mean(1), bands[0].std(1)),
    ]
    return np.stack(columns, 1)


def murugavel2016(x, rate_hz):
    n = x.shape[1]
    ordered, mean, sd, cut = np.sort(x), x.mean(1), x.std(1, ddof=1), int(0.05 * n)
    low, high = ordered[:, 0], ordered[:, -1]
    quartiles = [
        ordered[:, int(at)] * (1 - at % 1) + ordered[:, int(at) + 1] * (at % 1)
        for at in (n / 4 - 0.5, n / 2 - 0.5, 3 * n / 4 - 0.5)
    ]
    spectrum, hz = _power(_centre(x)) * (2 / n**2), fft.rfftfreq(n, 1 / rate_hz)
    running, lags, lengths = spectrum.cumsum(1), np.arange(1, 11), []
    for lag in lags:
        n_steps = (n - 1 - np.arange(n - lag) % lag) // lag
        lengths.append(abs(x[:, lag:] - x[:, :-lag]) @ np.float32((n - 1) / (n_steps * lag**3)))
    columns = [
        *(mean, sd, low, high, ordered[:, cut : n - cut].mean(1), np.maximum(high - mean, mean - low) / sd),
        *(*quartiles, *np.add.reduceat(spectrum, hz.searchsorted([0.5, 4, 8, 13, 30, 40]), axis=1).T[:-1]),
        *(_energy(x), hz[(running < running[:, -1:] / 2).sum(1)], _entropy(spectrum) / np.log(len(hz))),
        np.polyfit(-np.log(lags), np.log(lengths), 1)[0],
    ]
    for band in pywt.wavedec(x, "db2", level=4):
        columns += [band.min(1), band.max(1), band.mean(1), band.std(1, ddof=1), abs(band).mean(1)]
        columns += [_energy(band) / (band.shape[1] - 1), abs(np.diff(band)).sum(1)]
    return np.stack(columns, 1)


def rajaguru2016(x, _):
    return np.asarray_chkfinite(x)


def rajendran2019(x, _):
    return burg(x)[0]


def burg(x, order=10):
    """Return the coefficients (n_windows, order), and the error variances of the orders up to it."""
    forward = backward = _centre(x)
    phi, errors = np.zeros((len(x), order), x.dtype), [_energy(forward) / x.shape[1]]
    for m in range(order):
        forward, backward = forward[:, 1:], backward[:, :-1]
        k = (2 * np.vecdot(forward, backward) / (_energy(forward) + _energy(backward)))[:, None]
        forward, backward = forward - k * backward, backward - k * forward
        phi[:, : m + 1] = np.hstack([phi[:, :m] - k * phi[:, :m][:, ::-1], k])
        errors.append(errors[-1] * (1 - k[:, 0] ** 2))
    return phi, np.stack(errors[1:], 1)


def _centre(x):
    return x - x.mean(1, keepdims=True)


def _energy(x):
    return np.vecdot(x, x)


def _moments(centred):
    square, n = centred * centred, centred.shape[1]
    variance = square.mean(1)
    return variance, np.vecdot(square, centred) / n / variance**1.5, _energy(square) / n / variance**2


def _power(x):
    spectrum = fft.rfft(x)
    return spectrum.real**2 + spectrum.imag**2


def _entropy(amounts):
    return entr(amounts / amounts.sum(1, keepdims=True)).sum(1)


def _periodicity(x, rate_hz, longest_lag):
    x = _centre(x)
    ends = [(x.shape[1] - lag) // 4 * 4 for lag in range(longest_lag + 1)]
    heights = np.stack([np.vecdot(x[:, :end], x[:, lag : lag + end]) for lag, end in enumerate(ends)], 1)
    heights = heights / heights[:, :1] * np.logical_or.accumulate(heights < 0, axis=1)
    highest = heights.max(1)
    return 1 + highest, np.where(highest > 0, heights.argmax(1), longest_lag) / rate_hz
