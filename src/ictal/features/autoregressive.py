"""Autoregressive models of many windows at once: x[t] = Σ φ[k] x[t − k] + e[t], after removing the mean.

Every method reads a window once, for its lagged products, and works on those. Burg's does so by the
recursion of Vos (2013), *A Fast Implementation of Burg's Method*.
"""

from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ictal.compiled import kernel
from ictal.errors import OptionError
from ictal.features.waveform import ANY_ORDER, Floats, as_samples, check_rate, check_samples

Method = Literal["burg", "covariance", "modified_covariance", "yule_walker", "levinson_durbin", "lpc"]
"""The last three are names of one estimator."""

MAX_ORDER = 512

_Doubles = NDArray[np.float64]
# A share of the window's energy below which what is left to predict is rounding error.
_EXHAUSTED = 1e-13


def fit_ar(windows: ArrayLike, order: int, method: Method = "burg") -> tuple[_Doubles, _Doubles]:
    """Fit one model to each window.

    Parameters
    ----------
    windows : array of shape (..., n_samples)
    order : int
        Coefficients that a window can't determine, because it is too short or already predicted exactly,
        are 0.
    method : {"burg", "covariance", "modified_covariance", "yule_walker", "levinson_durbin", "lpc"}

    Returns
    -------
    coefficients : ndarray of shape (..., order)
    error_variance : ndarray of shape (...)
    """
    coefficients, error_variance = _fit(windows, order, method, n_orders=1)
    return coefficients[..., 0, :], error_variance[..., 0]


def fit_ar_orders(windows: ArrayLike, max_order: int, method: Method = "burg") -> tuple[_Doubles, _Doubles]:
    """Fit the models of every order from 1 to `max_order`, as `fit_ar` does.

    Returns
    -------
    coefficients : ndarray of shape (..., max_order, max_order)
        Row p − 1 is the model of order p, followed by zeros.
    error_variance : ndarray of shape (..., max_order)
    """
    return _fit(windows, max_order, method, n_orders=max_order)


def aic(error_variance: ArrayLike, n_samples: int) -> _Doubles:
    """Return Akaike's N ln E + 2p, given E for the orders 1, 2, … along the last axis. Finite at E = 0."""
    variance = np.maximum(np.asarray(error_variance, np.float64), np.finfo(np.float64).tiny)
    return np.asarray(n_samples * np.log(variance) + 2 * np.arange(1, variance.shape[-1] + 1))


def ar_spectrum(
    coefficients: ArrayLike, error_variance: ArrayLike, frequencies_hz: ArrayLike, rate_hz: float
) -> _Doubles:
    """Return the one-sided power density of models (..., order), of shape (..., n_frequencies)."""
    check_rate(rate_hz)
    phi = np.asarray(coefficients, np.float64)
    turns = np.outer(np.arange(1, phi.shape[-1] + 1), np.asarray(frequencies_hz)) / rate_hz
    # Unlike a matrix product, einsum rounds a row in the same way in any batch.
    cosine, sine = (np.einsum("...k,kf->...f", phi, wave(2 * np.pi * turns)) for wave in (np.cos, np.sin))
    gain = np.maximum((1 - cosine) ** 2 + sine**2, 1e-30)
    return np.asarray(2 * np.asarray(error_variance)[..., None] / (rate_hz * gain))


def check_order(order: int) -> None:
    """Refuse an order that is not a whole number from 1 to `MAX_ORDER`."""
    if not isinstance(order, int | np.integer) or not 1 <= order <= MAX_ORDER:
        raise OptionError(f"order must be a whole number from 1 to {MAX_ORDER}, got {order!r}.")


def _fit(windows: ArrayLike, order: int, method: str, n_orders: int) -> tuple[_Doubles, _Doubles]:
    """Fit the last `n_orders` orders up to `order`."""
    if method not in get_args(Method):
        raise OptionError(f"method must be one of {', '.join(get_args(Method))}, got {method!r}.")
    check_order(order)
    samples = as_samples(windows)
    n_samples = samples.shape[-1]
    dtype = samples.dtype if samples.dtype == np.float32 else np.dtype(float)
    rows: Floats = np.ascontiguousarray(samples, dtype).reshape(-1, n_samples)
    products, (heads, tails) = np.empty((len(rows), order + 1)), np.zeros((2, len(rows), order + 1))
    _lagged_products(rows, np.zeros(n_samples + order + 16), products, heads, tails)
    if not (products[:, 0] < 1e24).all():
        check_samples(rows)
    coefficients, errors = np.zeros((len(rows), n_orders, order)), np.empty((len(rows), n_orders))
    if method.endswith("covariance"):
        _least_squares(products, heads, tails, n_samples, method != "covariance", coefficients, errors)
    else:
        _recursion(products, heads, tails, n_samples, method == "burg", coefficients, errors)
    leading = samples.shape[:-1]
    return coefficients.reshape(*leading, n_orders, order), errors.reshape(*leading, n_orders)


@kernel()
def _difference(sample: float, level: np.float64) -> np.float64:
    """Compiled apart, so that the caller's reordering of sums can't split it."""
    return sample - level


@kernel(fastmath=ANY_ORDER)
def _lagged_products(
    rows: Floats, padded: _Doubles, products: _Doubles, heads: _Doubles, tails: _Doubles
) -> None:
    """Fill Σ x[t] x[t + lag], and the first and last centred samples, each counted from its own end."""
    n, n_lags, x = rows.shape[1], products.shape[1], padded[2:]
    for row in range(len(rows)):
        # Summing differences from the first sample makes a flat window's mean exact.
        window, origin, offset = rows[row], np.float64(rows[row, 0]), 0.0
        for t in range(n):
            offset += _difference(window[t], origin)
        mean = origin + offset / n
        for t in range(n):
            x[t] = _difference(window[t], mean)
        for t in range(min(n, n_lags)):
            heads[row, t], tails[row, t] = x[t], x[n - 1 - t]
        # A pass pairs three samples with four others, three apart: twelve lags for seven loads.
        # `padded` starts and ends in zeros, so that all lags share the pass's length.
        for lag in range(0, n_lags, 12):
            later = x[lag:]
            a = b = c = d = e = f = g = h = i = j = k = m = 0.0
            for t in range(n + 2):
                now, last, older = padded[t + 2], padded[t + 1], padded[t]
                first, second, third, fourth = later[t], later[t + 3], later[t + 6], later[t + 9]
                a, b, c = a + now * first, b + last * first, c + older * first
                d, e, f = d + now * second, e + last * second, f + older * second
                g, h, i = g + now * third, h + last * third, i + older * third
                j, k, m = j + now * fourth, k + last * fourth, m + older * fourth
            for place in range(min(12, n_lags - lag)):
                products[row, lag + place] = (a, b, c, d, e, f, g, h, i, j, k, m)[place]


@kernel(inline=True)
def _reflect(values: _Doubles, last: int, reflection: float) -> None:
    """Add `reflection` times its own reversal to `values[: last + 1]`."""
    for j in range(last // 2 + 1):
        near, far = values[j], values[last - j]
        values[j], values[last - j] = near + reflection * far, far + reflection * near


@kernel()
def _recursion(
    products: _Doubles, heads: _Doubles, tails: _Doubles, n: int, burg: bool, phi: _Doubles, errors: _Doubles
) -> None:
    """Raise the order of the error filter `a` one reflection at a time, by Burg's rule or Levinson's."""
    order, n_orders = phi.shape[2], phi.shape[1]
    # In Burg's method `g` is the forward and backward covariance matrix times `a`, and `edge` its last row.
    a, g, edge = np.empty(order + 1), np.empty(order + 2), np.empty(order + 1)
    for row in range(len(products)):
        r, head, tail = products[row], heads[row], tails[row]
        a[0], energy = 1.0, r[0]
        g[0], g[1] = 2 * r[0] - head[0] * head[0] - tail[0] * tail[0], 2 * r[1]
        for m in range(1, order + 1):
            a[m] = 0.0
            cross, power = 0.0, 0.0 if burg else energy
            for j in range(m):
                if burg:
                    cross += a[j] * g[m - j]
                    power += a[j] * g[j]
                else:
                    cross += a[j] * r[m - j]
            reflection = 0.0
            if m < n and min(power, energy) > _EXHAUSTED * r[0]:
                reflection = min(1.0, max(-1.0, -cross / power))
            _reflect(a, m, reflection)
            energy *= 1 - reflection * reflection
            slot = m - 1 - order + n_orders
            if slot >= 0:
                errors[row, slot] = energy / n
                for j in range(m):
                    phi[row, slot, j] -= a[j + 1]
            if burg and m < order:
                _reflect(g, m, reflection)
                edge[m - 1], edge[m] = 2 * r[m], 2 * r[m + 1]
                forward, backward, last = a[m] * head[0], a[m] * tail[0], a[0] * edge[m]
                for j in range(m):
                    edge[j] -= head[m - 1 - j] * head[m] + tail[m - 1 - j] * tail[m]
                    forward += a[j] * head[m - j]
                    backward += a[j] * tail[m - j]
                    last += a[m - j] * edge[j]
                for j in range(m + 1):
                    g[j] -= forward * head[m - j] + backward * tail[m - j]
                g[m + 1] = last


@kernel()
def _least_squares(
    products: _Doubles, heads: _Doubles, tails: _Doubles, n: int, both: bool, phi: _Doubles, errors: _Doubles
) -> None:
    """Solve the normal equations of the forward errors, or of the forward and backward errors together."""
    order, n_orders = phi.shape[2], phi.shape[1]
    lagged, system = np.empty((order + 1, order + 1)), np.empty((order + 1, order + 1))
    for row in range(len(products)):
        r, head, tail = products[row], heads[row], tails[row]
        for slot in range(n_orders):
            p = min(order - n_orders + 1 + slot, 2 * n // 3 if both else n // 2)
            # lagged[i, j] is Σ x[t − i] x[t − j] over t = p … n − 1; each entry follows from the one before.
            for lag in range(p + 1):
                total = r[lag]
                for t in range(p - lag):
                    total -= head[t] * head[t + lag]
                lagged[0, lag] = total
                for i in range(1, p - lag + 1):
                    total += head[p - i] * head[p - i - lag] - tail[i - 1] * tail[i - 1 + lag]
                    lagged[i, i + lag] = total
            # The upper triangle, with the predicted sample moved last: elimination leaves the error there.
            for i in range(p + 1):
                for j in range(i, p + 1):
                    near, far = (i + 1, j + 1) if j < p else (0, i + 1 if i < p else 0)
                    system[i, j] = lagged[near, far] + (lagged[p - far, p - near] if both else 0.0)
            for k in range(p):
                inverse = 1 / system[k, k] if system[k, k] > _EXHAUSTED * r[0] else 0.0
                for i in range(p, k, -1):
                    factor = system[k, i] * inverse
                    for j in range(k + 1, i + 1):
                        system[j, i] -= factor * system[k, j]
                    system[k, i] = factor
            for k in range(p - 1, -1, -1):
                total = system[k, p]
                for j in range(k + 1, p):
                    total -= system[k, j] * phi[row, slot, j]
                phi[row, slot, k] = total
            errors[row, slot] = max(0.0, system[p, p]) / ((n - p) * (2 if both else 1))
