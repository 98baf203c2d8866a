"""Transformers that reduce a window's samples to a few coefficients."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq, minimize_scalar
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_scalar
from sklearn.utils.extmath import svd_flip
from sklearn.utils.validation import check_is_fitted, validate_data

from ictal.estimators.base import Floats, new_rows
from ictal.features.autoregressive import Method, aic, fit_ar, fit_ar_orders


@dataclass(kw_only=True, repr=False, eq=False)
class VariationalBayesMF(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Reduce rows to their posterior mean on one learnt basis: in effect, PCA with shrinkage.

    This is the global analytic solution of Nakajima et al. (2013). An L × M matrix, L ≤ M, is modelled as
    BAᵀ plus Gaussian noise. The posterior keeps its singular vectors, and shrinks the singular values.

    Rajaguru and Prabhakar (2016) do not say what is factorised. The factors of separately factorised
    epochs could not be compared, so the training rows are factorised together, less their mean.

    Parameters
    ----------
    max_components : int, default=16
        EEG's residual is not white, so without a cap about half of all components would be kept.
    prior_scale : float, optional
        The product of the two factors' prior standard deviations. Default: learnt for each component,
        which is empirical variational Bayes.
    noise_variance : float, optional
        Default: the one with the least empirical free energy.

    Attributes
    ----------
    rank_ : int
        How many components rise above the noise, before the cap.
    components_ : ndarray of shape (n_components, n_features)
        If `rank_` is 0, the leading component alone, unshrunk.
    shrinkage_ : ndarray of shape (n_components,)
    mean_ : ndarray of shape (n_features,)
    noise_variance_ : float
    """

    max_components: int = 16
    prior_scale: float | None = None
    noise_variance: float | None = None

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn the basis from `X`, of shape (n_rows, n_features)."""
        check_scalar(self.max_components, "max_components", Integral, min_val=1)
        for name in ("prior_scale", "noise_variance"):
            if getattr(self, name) is not None:
                check_scalar(getattr(self, name), name, Real, min_val=0, include_boundaries="neither")
        rows = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        self.mean_ = rows.mean(axis=0)
        singular, basis = _principal_axes(rows - self.mean_, self.max_components)
        # Taking the mean away uses up one row.
        shorter, longer = sorted((len(rows) - 1, rows.shape[1]))
        singular = singular[:shorter]

        self.noise_variance_ = self.noise_variance or estimate_noise_variance(singular, longer)
        shrunk = shrink(singular, longer, self.noise_variance_, self.prior_scale)
        self.rank_ = int(np.count_nonzero(shrunk))
        n_kept = min(self.rank_, self.max_components)
        self.shrinkage_ = shrunk[:n_kept] / singular[:n_kept] if n_kept else np.ones(1)
        self.components_ = basis[: len(self.shrinkage_)].copy()
        self._n_features_out = len(self.shrinkage_)
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """Return each row's coordinates, (n_rows, n_components)."""
        rows, weights = new_rows(self, X), self.components_.T * self.shrinkage_
        return np.asarray(rows @ weights - self.mean_ @ weights)

    def inverse_transform(self, X: ArrayLike) -> Floats:
        """Return the denoised rows that the coordinates `X` stand for."""
        check_is_fitted(self)
        return np.asarray(np.asarray(X) @ self.components_ + self.mean_)


def _principal_axes(centred: Floats, n_axes: int) -> tuple[Floats, Floats]:
    """Return every singular value and the leading right vectors, from the smaller of the two Gram matrices.

    That is several times faster than an SVD. What it loses lies below the floor of the noise estimate.
    """
    is_tall = len(centred) >= centred.shape[1]
    powers, vectors = np.linalg.eigh(centred.T @ centred if is_tall else centred @ centred.T)
    powers[powers < 1e-14 * powers[-1]] = 0
    leading = vectors[:, ::-1][:, :n_axes]
    axes = leading if is_tall else np.linalg.qr(centred.T @ leading)[0]
    return np.sqrt(powers[::-1]), svd_flip(None, axes.T, u_based_decision=False)[1]


def shrink(singular: Floats, longer: int, noise_variance: float, prior_scale: float | None = None) -> Floats:
    """Return the posterior's singular values, given all those of a matrix whose longer side is `longer`."""
    shorter = len(singular)
    if prior_scale is None:
        threshold = longer * _least_kept_ratio(shorter / longer)
    else:
        middle = (shorter + longer) / 2 + noise_variance / (2 * prior_scale**2)
        threshold = middle + math.sqrt(max(0, middle**2 - shorter * longer))
    kept = singular**2 > noise_variance * threshold
    noise_share = noise_variance / singular[kept] ** 2
    if prior_scale is None:
        rest = 1 - (shorter + longer) * noise_share
        factors = (rest + np.sqrt(rest**2 - 4 * shorter * longer * noise_share**2)) / 2
    else:
        spread = np.hypot(longer - shorter, 2 * singular[kept] / prior_scale)
        factors = 1 - noise_share / 2 * (shorter + longer + spread)
    shrunk = np.zeros(shorter)
    shrunk[kept] = singular[kept] * factors
    return shrunk


def estimate_noise_variance(singular: Floats, longer: int) -> float:
    """Return the noise variance with the least empirical free energy. `singular` is in falling order."""
    shorter, powers = len(singular), singular**2 / longer
    aspect = shorter / longer
    least_kept = _least_kept_ratio(aspect)
    tail = powers[math.ceil(shorter * longer / (shorter + longer)) - 1 :]
    upper = float(powers.mean())
    # An average reference or a closed chain of pairs leaves no noise at all in some directions.
    lower = max(tail[0] / least_kept, tail.mean(), 1e-12 * upper)
    if lower >= upper * (1 - 1e-12):
        return upper

    def free_energy(log_variance: Floats) -> Floats:
        terms = powers / np.exp(log_variance)[..., np.newaxis]
        kept = terms > least_kept
        excess = terms[kept] - 1 - aspect
        signal = (excess + np.sqrt(excess**2 - 4 * aspect)) / 2
        # ratio − signal is written out, since it cancels badly for a strong component.
        terms[kept] = 1 + aspect + aspect / signal + np.log1p(signal) + aspect * np.log1p(signal / aspect)
        return np.asarray(shorter * log_variance + terms.sum(axis=-1))

    # On real EEG there are several local minima, and a single bounded search can end in the wrong one.
    grid = np.linspace(math.log(lower), math.log(upper), 1000)
    best = int(free_energy(grid).argmin())
    bounds = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    return math.exp(minimize_scalar(free_energy, bounds=bounds, options={"xatol": 1e-10}).x)


def _least_kept_ratio(aspect: float) -> float:
    """Return the γ²/(Mσ²) above which empirical variational Bayes keeps a component."""

    def balance(signal: float) -> float:
        return math.log1p(signal) / signal + math.log1p(signal / aspect) / (signal / aspect) - 1

    signal = float(brentq(balance, math.sqrt(aspect), 2.52))
    return (1 + signal) * (1 + aspect / signal)


@dataclass(kw_only=True, repr=False, eq=False)
class AutoregressiveAIC(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turn windows into AR coefficients, of the order with the least mean AIC (Rajendran et al. 2019).

    Parameters
    ----------
    method : {"burg", "covariance", "modified_covariance", "yule_walker", "levinson_durbin", "lpc"}
    max_order : int, default=10
        On EEG, expect the criterion to choose this cap.

    Attributes
    ----------
    order_ : int
    aic_ : ndarray of shape (max_order,)
        The training windows' mean AIC, from order 1.
    """

    method: Method = "burg"
    max_order: int = 10

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Choose the order from `X`, of shape (n_windows, n_samples)."""
        check_scalar(self.max_order, "max_order", Integral, min_val=1)
        windows = validate_data(self, X, dtype=np.float64, ensure_min_features=2)
        _, error_variances = fit_ar_orders(windows, self.max_order, self.method)
        self.aic_ = aic(error_variances, windows.shape[1]).mean(axis=0)
        self.order_ = self._n_features_out = int(self.aic_.argmin()) + 1
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """Return each window's coefficients, (n_windows, order_)."""
        return fit_ar(new_rows(self, X), self.order_, self.method)[0]
