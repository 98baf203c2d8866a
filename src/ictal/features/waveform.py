"""Checks and statistics of a window's samples, given as C-contiguous rows (n_windows, n_samples).

Loops run along one window, and sums may be reordered to fill vector registers. The order is then fixed by
the window's length alone, so a window's result does not depend on the others.
"""

import math
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ictal.compiled import kernel
from ictal.errors import IctalError, OptionError

Floats = NDArray[np.floating[Any]]

ANY_ORDER = frozenset({"reassoc", "contract", "nsz"})
"""The freedom that a kernel needs to vectorise a sum."""

LARGEST_SAMPLE_UV = 1e12
"""A megavolt. Below it no feature overflows."""

_LONGEST_HIGUCHI_LAG = 10


class Waveform(NamedTuple):
    """Windows less their means, and one float64 value per window. Moments divide by N; 0/0 is 0."""

    centred: Floats
    minimum: Floats
    maximum: Floats
    mean: Floats
    variance: Floats
    skewness: Floats
    kurtosis: Floats
    line_length: Floats
    zero_crossings: Floats
    mobility: Floats
    complexity: Floats

    @property
    def energy(self) -> Floats:
        """The sum of the squared samples, mean included."""
        return np.asarray((self.variance + self.mean**2) * self.centred.shape[1])

    @property
    def mean_absolute(self) -> Floats:
        """The mean magnitude of the samples, mean included."""
        return _mean_absolute(self.centred, self.mean)

    @property
    def sample_sd(self) -> Floats:
        """The standard deviation with divisor N − 1."""
        n_samples = self.centred.shape[1]
        return np.asarray(np.sqrt(self.variance * (n_samples / max(1, n_samples - 1))))


def as_samples(windows: ArrayLike) -> NDArray[Any]:
    """Return `windows` as an array of real numbers with at least one sample along its last axis."""
    try:
        samples = np.asarray(windows)
    except ValueError:
        raise IctalError("The windows differ in length. Cut them to one length first.") from None
    if samples.dtype.kind not in "fiu":
        raise IctalError(f"Windows must hold real numbers, not {samples.dtype}.")
    if samples.ndim == 0 or samples.shape[-1] == 0:
        raise IctalError(
            f"A window needs at least one sample along the last axis, got shape {samples.shape}."
        )
    return samples


def check_rate(rate_hz: float) -> None:
    """Refuse a rate that is not a positive, finite number."""
    if not isinstance(rate_hz, Real) or not 0 < float(rate_hz) < math.inf:
        raise OptionError(f"rate_hz must be a positive number, got {rate_hz!r}.")


def check_samples(rows: Floats) -> None:
    """Refuse rows (n_windows, n_samples) that hold a value which no EEG has."""
    if _any_unusable(rows.ravel(), rows.dtype.type(LARGEST_SAMPLE_UV)):
        value = rows[~(np.abs(rows) <= LARGEST_SAMPLE_UV)][0]
        raise IctalError(
            f"The windows hold {value:g}, but samples must be finite and within ±{LARGEST_SAMPLE_UV:g} µV. "
            "Leave out the windows that span a gap or a fault."
        )


def measure_waveform(windows: Floats) -> Waveform:
    """Return the moments, extremes, line length, crossings of the mean and Hjorth parameters."""
    centred = np.empty_like(windows)
    columns = np.zeros((len(Waveform._fields) - 1, len(windows)))
    bits = windows.view(f"i{windows.itemsize}")
    extremes = np.empty((2, len(windows)), bits.dtype)
    _find_extremes(bits, extremes)
    columns[:2] = extremes.view(windows.dtype)
    _measure(windows, centred, columns)
    return Waveform(centred, *columns)


def ratio(numerator: Floats, denominator: Floats) -> Floats:
    """Divide by a quantity that is never negative, giving 0 where it is 0."""
    return numerator / np.where(denominator > 0, denominator, np.inf)


def order_statistics(windows: Floats, *, trim: float, quantiles: tuple[float, ...]) -> list[Floats]:
    """Return the mean without the fraction `trim` of each tail, then each quantile by Hazen's rule."""
    n_samples = windows.shape[1]
    ordered = np.sort(windows, axis=1)
    n_cut = int(trim * n_samples)
    columns: list[Floats] = [ordered[:, n_cut : n_samples - n_cut].astype(np.float64).mean(axis=1)]
    for quantile in quantiles:
        place = min(max(quantile * n_samples - 0.5, 0), n_samples - 1)
        below, above = ordered[:, [math.floor(place), math.ceil(place)]].T.astype(np.float64)
        columns.append(below + (place % 1) * (above - below))
    return columns


def higuchi_dimension(windows: Floats) -> Floats:
    """Return the slope of log curve length on log(1 / lag), over the lags up to 10 that have a length."""
    n_lags = min(_LONGEST_HIGUCHI_LAG, windows.shape[1] // 2)
    lengths = np.empty((len(windows), n_lags))
    _curve_lengths(windows, np.empty(windows.shape[1], windows.dtype), lengths)
    used = lengths > 0
    log_lags = np.where(used, -np.log(np.arange(1, n_lags + 1)), 0.0)
    log_lags -= used * ratio(log_lags.sum(axis=1), used.sum(axis=1, dtype=np.float64))[:, None]
    log_lengths = np.log(np.where(used, lengths, 1))
    return ratio((log_lags * log_lengths).sum(axis=1), (log_lags**2).sum(axis=1))


@kernel()
def _any_unusable(samples: Floats, limit: Any) -> bool:
    found = False
    for t in range(len(samples)):
        found |= not abs(samples[t]) <= limit
    return found


@kernel()
def _find_extremes(bits: NDArray[Any], extremes: NDArray[Any]) -> None:
    """Find each row's least and greatest float by its bits: Numba vectorises only integers' extremes."""
    whole, magnitude = bits.dtype.type, np.iinfo(bits.dtype).max
    for row in range(len(bits)):
        least, greatest = whole(magnitude), whole(~magnitude)
        for t in range(bits.shape[1]):
            # With their magnitudes flipped, negative floats order as integers do.
            rank = whole(bits[row, t] ^ magnitude) if bits[row, t] < 0 else bits[row, t]
            least, greatest = min(least, rank), max(greatest, rank)
        extremes[0, row] = least ^ magnitude if least < 0 else least
        extremes[1, row] = greatest ^ magnitude if greatest < 0 else greatest


@kernel(fastmath=ANY_ORDER)
def _mean_absolute(centred: Floats, means: Floats) -> Floats:
    totals = np.empty(len(centred))
    for row in range(len(centred)):
        total = 0.0
        for t in range(centred.shape[1]):
            total += abs(centred[row, t] + means[row])
        totals[row] = total / centred.shape[1]
    return totals


@kernel()
def _subtract(window: Floats, level: Any, out: Floats) -> None:
    # Compiled without reordering, which could add the offset into a sum before taking it away.
    for t in range(len(window)):
        out[t] = window[t] - level


@kernel(fastmath=ANY_ORDER)
def _measure(windows: Floats, centred: Floats, columns: Floats) -> None:
    n = windows.shape[1]
    real = windows.dtype.type
    for row in range(len(windows)):
        x, c = windows[row], centred[row]
        # Taking the first sample away first keeps a large offset from swamping the sum.
        _subtract(x, x[0], c)
        total = real(0)
        for t in range(n):
            total += c[t]
        shift = total / real(n)
        columns[2, row] = np.float64(x[0]) + shift

        # In units of the range, fourth powers neither overflow nor vanish.
        scale = real(1 / max(columns[1, row] - columns[0, row], 1e-30))
        second, third, fourth = real(0), real(0), real(0)
        for t in range(n):
            c[t] -= shift
            z = c[t] * scale
            square = z * z
            second += square
            third += square * z
            fourth += square * square
        if second < 1e-6:
            continue
        variance = second / n
        columns[3, row] = variance / np.float64(scale) ** 2
        columns[4, row] = third / n / (variance * math.sqrt(variance))
        columns[5, row] = fourth / n / (variance * variance)

        first_step, last_step = c[1] - c[0], c[n - 1] - c[n - 2]
        mean_step = (c[n - 1] - c[0]) / real(n - 1)
        mean_bend = (last_step - first_step) / real(max(1, n - 2))
        length, steps, bends = abs(last_step), ((last_step - mean_step) * scale) ** 2, real(0)
        crossings = real((c[n - 1] < 0) != (c[n - 2] < 0))
        for t in range(n - 2):
            step = c[t + 1] - c[t]
            length += abs(step)
            crossings += real(1) if (c[t] < real(0)) != (c[t + 1] < real(0)) else real(0)
            steps += ((step - mean_step) * scale) ** 2
            bends += ((c[t + 2] - c[t + 1] - step - mean_bend) * scale) ** 2
        columns[6, row], columns[7, row] = length, crossings
        if n > 2 and steps > 0:
            step_variance = steps / (n - 1)
            columns[8, row] = math.sqrt(step_variance / variance)
            columns[9, row] = math.sqrt(bends / (n - 2) * variance) / step_variance


@kernel(fastmath=ANY_ORDER)
def _curve_lengths(windows: Floats, weights: Floats, lengths: Floats) -> None:
    n = windows.shape[1]
    for lag in range(1, lengths.shape[1] + 1):
        # Weighting each step by its offset's normaliser turns the strided sums into one contiguous sum.
        for offset in range(lag):
            weight = (n - 1) / ((n - 1 - offset) // lag * lag**3)
            for t in range(offset, n, lag):
                weights[t] = weight
        for row in range(len(windows)):
            early, late = windows[row], windows[row, lag:]
            total = windows.dtype.type(0)
            for t in range(n - lag):
                total += weights[t] * abs(late[t] - early[t])
            lengths[row, lag - 1] = total
