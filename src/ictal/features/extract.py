"""The named feature sets, and `extract_features`, which computes one in cache-sized batches on threads."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import lru_cache
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ictal.allocator import keep_freed_memory
from ictal.errors import IctalError, OptionError
from ictal.features import rhythm
from ictal.features.autoregressive import Method, check_order, fit_ar
from ictal.features.resampling import resample
from ictal.features.spectrum import FFT_LANES, entropy_bits, measure_spectrum
from ictal.features.waveform import (
    Floats,
    as_samples,
    check_rate,
    check_samples,
    higuchi_dimension,
    measure_waveform,
    order_statistics,
    ratio,
)
from ictal.features.wavelets import db4_detail_energies, decompose, decompose_stationary, reconstruct_bands
from ictal.parallel import map_threads
from ictal.units import require_microvolts

_BAND_POWERS = ("delta_power", "theta_power", "alpha_power", "beta_power", "gamma_power")
_LOWER_EDGES_HZ = (0.5, 4.0, 8.0, 13.0, 30.0)

_BATCH_SAMPLES = 1 << 18
_BATCHES_PER_JOB = 4
# Sums over longer windows than this lose digits in float32.
_LONGEST_IN_FLOAT32 = 1 << 20


class FeatureSet(ABC):
    """Features of one channel's window. A subclass is a frozen dataclass whose fields are its options."""

    @abstractmethod
    def names(self, n_samples: int) -> tuple[str, ...]:
        """Name the columns, for windows of this length."""

    @abstractmethod
    def extract_features(self, windows_uv: Floats, rate_hz: float) -> Floats:
        """Map finite, C-contiguous rows (n_windows, n_samples) to (n_windows, n_features)."""


@dataclass(frozen=True, kw_only=True)
class Classic(FeatureSet):
    """The features that most seizure papers start from."""

    def names(self, n_samples: int) -> tuple[str, ...]:
        return (
            *("mean", "variance", "skewness", "kurtosis", "peak_to_peak", "line_length", "zero_crossings"),
            *("mobility", "complexity", *_BAND_POWERS, "spectral_entropy", "median_frequency"),
            *(f"d{level}_energy" for level in range(6, 0, -1)),
        )

    def extract_features(self, windows_uv: Floats, rate_hz: float) -> Floats:
        wave = measure_waveform(windows_uv)
        energies = db4_detail_energies(wave.centred, 6)
        spectrum = measure_spectrum(wave.centred, rate_hz, (*_LOWER_EDGES_HZ, 100.0))
        columns = [
            *(wave.mean, wave.variance, wave.skewness, wave.kurtosis, wave.maximum - wave.minimum),
            *(wave.line_length, wave.zero_crossings, wave.mobility, wave.complexity),
            *(*spectrum.band_powers, spectrum.entropy, spectrum.median_hz, *energies),
        ]
        return np.array(columns).T


@dataclass(frozen=True, kw_only=True)
class Default(FeatureSet):
    """The default detector's features of one window, which is first brought to the detector's rate."""

    def names(self, n_samples: int) -> tuple[str, ...]:
        return rhythm.NAMES

    def extract_features(self, windows_uv: Floats, rate_hz: float) -> Floats:
        return rhythm.rhythm_features(resample(windows_uv - windows_uv[:, :1], rate_hz, rhythm.RATE_HZ))


@dataclass(frozen=True, kw_only=True)
class Gaidar2020(FeatureSet):
    """Statistical, Hjorth and wavelet features of Gaidar and Sudakov (2020).

    The paper names 13 and counts 15; the last two are ours. The approximation ends near 6.5 Hz, and the
    window is cropped to a whole number of its samples.
    """

    wavelet: Literal["db5", "sym5"] = "db5"
    transform: Literal["swt", "dwt"] = "swt"

    def names(self, n_samples: int) -> tuple[str, ...]:
        return (
            *("minimum", "maximum", "mean", "variance", "sd", "skewness", "kurtosis"),
            *("activity", "mobility", "complexity", "approximation_mean", "wavelet_energy"),
            *("wavelet_entropy", "approximation_mean_absolute", "approximation_sd"),
        )

    def extract_features(self, windows_uv: Floats, rate_hz: float) -> Floats:
        n_samples = windows_uv.shape[1]
        n_levels = min(max(1, round(math.log2(rate_hz / 13))), n_samples.bit_length() - 1)
        wave = measure_waveform(np.ascontiguousarray(windows_uv[:, : n_samples >> n_levels << n_levels]))
        if self.transform == "swt":
            bands, gain = decompose_stationary(wave.centred, self.wavelet, n_levels), 1.0
        else:
            bands = decompose(wave.centred, self.wavelet, n_levels, mode="periodization")
            gain = 2 ** (n_levels / 2)
        smooth = measure_waveform(bands[0])._replace(mean=gain * wave.mean)
        details = [np.square(band).sum(axis=1) for band in bands[1:]]
        energies = np.stack([smooth.energy, *details], axis=1)
        entropy = entropy_bits(ratio(energies, energies.sum(axis=1, keepdims=True)))
        columns = [
            *(wave.minimum, wave.maximum, wave.mean, wave.variance, np.sqrt(wave.variance)),
            *(wave.skewness, wave.kurtosis, wave.variance, wave.mobility, wave.complexity),
            *(smooth.mean, energies[:, 1:].sum(axis=1), entropy),
            *(smooth.mean_absolute, np.sqrt(smooth.variance)),
        ]
        return np.array(columns).T


@dataclass(frozen=True, kw_only=True)
class Murugavel2016(FeatureSet):
    """The 53 time, frequency and wavelet features of Murugavel et al. (2016), with db2 to four levels."""

    subbands: Literal["coefficients", "reconstructed"] = "coefficients"

    def names(self, n_samples: int) -> tuple[str, ...]:
        statistics = ("minimum", "maximum", "mean", "sd", "mean_absolute", "variance", "line_length")
        return (
            *("mean", "sd", "minimum", "maximum", "trimmed_mean", "largest_z_score"),
            *("lower_quartile", "median", "upper_quartile", *_BAND_POWERS),
            *("energy", "median_frequency", "spectral_entropy", "higuchi_dimension"),
            *(f"{band}_{statistic}" for band in ("a4", "d4", "d3", "d2", "d1") for statistic in statistics),
        )

    def extract_features(self, windows_uv: Floats, rate_hz: float) -> Floats:
        wave = measure_waveform(windows_uv)
        spectrum = measure_spectrum(wave.centred, rate_hz, (*_LOWER_EDGES_HZ, 40.0))
        trimmed_mean, *quartiles = order_statistics(windows_uv, trim=0.05, quantiles=(0.25, 0.5, 0.75))
        largest_z = ratio(np.maximum(wave.maximum - wave.mean, wave.mean - wave.minimum), wave.sample_sd)
        columns = [
            *(wave.mean, wave.sample_sd, wave.minimum, wave.maximum, trimmed_mean, largest_z, *quartiles),
            *(*spectrum.band_powers, wave.energy, spectrum.median_hz, spectrum.entropy),
            higuchi_dimension(wave.centred),
        ]
        # The mean would drown the details in rounding error, so it rejoins the approximation afterwards.
        bands, offset = decompose(wave.centred, "db2", 4, mode="symmetric"), 4 * wave.mean
        if self.subbands == "reconstructed":
            bands, offset = reconstruct_bands(bands, "db2", windows_uv.shape[1]), wave.mean
        approximation, *details = map(measure_waveform, bands)
        approximation = approximation._replace(
            minimum=approximation.minimum + offset,
            maximum=approximation.maximum + offset,
            mean=approximation.mean + offset,
        )
        for band in (approximation, *details):
            about_zero = band.energy / max(1, band.centred.shape[1] - 1)
            columns += [band.minimum, band.maximum, band.mean, band.sample_sd]
            columns += [band.mean_absolute, about_zero, band.line_length]
        return np.array(columns).T


@dataclass(frozen=True, kw_only=True)
class Rajendran2019(FeatureSet):
    """The autoregressive coefficients of Rajendran, Sridhar and Deepa (2019)."""

    method: Method = "burg"
    order: int = 10

    def __post_init__(self) -> None:
        check_order(self.order)

    def names(self, n_samples: int) -> tuple[str, ...]:
        return tuple(f"ar_{lag}" for lag in range(1, self.order + 1))

    def extract_features(self, windows_uv: Floats, rate_hz: float) -> Floats:
        return fit_ar(windows_uv, self.order, self.method)[0]


@lru_cache(maxsize=4)
def _sample_names(n_samples: int) -> tuple[str, ...]:
    return tuple(f"sample_{index}" for index in range(n_samples))


@dataclass(frozen=True, kw_only=True)
class Rajaguru2016(FeatureSet):
    """The samples themselves: Rajaguru and Prabhakar (2016) reduce them by a factorisation that is learnt."""

    def names(self, n_samples: int) -> tuple[str, ...]:
        return _sample_names(n_samples)

    def extract_features(self, windows_uv: Floats, rate_hz: float) -> Floats:
        return windows_uv


@dataclass(frozen=True, kw_only=True)
class Kumar2022(FeatureSet):
    """Kumar et al. (2022) name no features, so these are another paper's, or the raw samples."""

    features: Literal["gaidar2020", "murugavel2016", "samples"] = "gaidar2020"

    @property
    def _borrowed(self) -> FeatureSet:
        sets = {"gaidar2020": Gaidar2020(), "murugavel2016": Murugavel2016(), "samples": Rajaguru2016()}
        return sets[self.features]

    def names(self, n_samples: int) -> tuple[str, ...]:
        return self._borrowed.names(n_samples)

    def extract_features(self, windows_uv: Floats, rate_hz: float) -> Floats:
        return self._borrowed.extract_features(windows_uv, rate_hz)


FEATURE_SETS: dict[str, Any] = {
    feature_set.__name__.lower(): feature_set
    for feature_set in (Classic, Default, Kumar2022, Rajaguru2016, Gaidar2020, Rajendran2019, Murugavel2016)
}


def extract_features(
    windows_uv: ArrayLike,
    rate_hz: float,
    feature_set: str = "classic",
    *,
    jobs: int | None = None,
    **options: object,
) -> Floats:
    """Compute the features of every channel of every window.

    Parameters
    ----------
    windows_uv : array of shape (n_windows, n_channels, n_samples)
        Finite samples in microvolts; volts are refused. A view of overlapping windows is never copied whole.
    rate_hz : float
    feature_set : str
        "classic", "default" (the bundled detector's), "kumar2022", "rajaguru2016", "gaidar2020",
        "rajendran2019" or "murugavel2016".
    jobs : int, optional
        Threads to use. By default, every core.
    **options
        The set's own, such as `wavelet="sym5"` or `order=6`.

    Returns
    -------
    ndarray of shape (n_windows, n_channels, n_features)
        Finite, in the order of `feature_names`, and bit-identical for a window in any batch. float32 for
        float32 or 16-bit samples, which is the faster; otherwise float64.
    """
    windows = as_samples(windows_uv)
    require_microvolts(windows, "windows_uv")
    return compute_features(windows, rate_hz, feature_set, jobs=jobs, **options)


def compute_features(
    windows: NDArray[Any], rate_hz: float, feature_set: str, *, jobs: int | None = 1, **options: object
) -> Floats:
    """Do as `extract_features`, for windows that are known to be microvolts, however quiet they are."""
    chosen = _choose(feature_set, options)
    check_rate(rate_hz)
    if windows.ndim != 3:
        raise IctalError(
            f"windows_uv must have shape (n_windows, n_channels, n_samples), got {windows.shape}. "
            "Add a missing axis with None, as in windows_uv[:, None]."
        )
    n_features = len(chosen.names(windows.shape[2]))
    return _map_batches(lambda rows: chosen.extract_features(rows, float(rate_hz)), windows, n_features, jobs)


def feature_names(
    feature_set: str = "classic", *, n_samples: int = 400, **options: object
) -> tuple[str, ...]:
    """Name the columns of `extract_features`. `n_samples` matters only where they are the raw samples."""
    return _choose(feature_set, options).names(n_samples)


def _choose(name: str, options: dict[str, object]) -> FeatureSet:
    if name not in FEATURE_SETS:
        raise OptionError(f"There is no feature set {name!r}. Choose from: {', '.join(FEATURE_SETS)}.")
    for option, value in options.items():
        choices = {field.name: get_args(field.type) for field in fields(FEATURE_SETS[name])}
        if option not in choices:
            raise OptionError(
                f"The set {name} has no option {option!r}. It has: {', '.join(choices) or 'none'}."
            )
        if choices[option] and value not in choices[option]:
            raise OptionError(f"{option} must be one of {', '.join(choices[option])}, got {value!r}.")
    chosen: FeatureSet = FEATURE_SETS[name](**options)
    return chosen


def _map_batches(
    compute: Callable[[Floats], Floats], windows: NDArray[Any], n_features: int, jobs: int | None
) -> Floats:
    """Map (n, n_channels, n_samples) to (n, n_channels, n_features), by `compute` on contiguous rows.

    The result is float32 if that type holds the samples exactly, and otherwise float64.
    """
    n_windows, n_channels, n_samples = windows.shape
    dtype: type[np.floating[Any]] = np.float32 if np.can_cast(windows.dtype, np.float32) else np.float64
    working_dtype = dtype if n_samples <= _LONGEST_IN_FLOAT32 else np.float64
    features = np.empty((n_windows * n_channels, n_features), dtype)
    batch_size = max(1, _BATCH_SAMPLES // n_samples)
    if batch_size > FFT_LANES:
        batch_size -= batch_size % FFT_LANES
    job_size = batch_size * (_BATCHES_PER_JOB if batch_size > 1 else 1)

    def take(start: int, stop: int) -> NDArray[Any]:
        if windows.flags.c_contiguous:
            return windows.reshape(-1, n_samples)[start:stop]
        # Reshaping overlapping windows would copy them all at once.
        return np.asarray(windows[np.divmod(np.arange(start, stop), n_channels)])

    def run(first: int) -> None:
        for start in range(first, min(first + job_size, len(features)), batch_size):
            stop = min(start + batch_size, len(features))
            rows = np.ascontiguousarray(take(start, stop), working_dtype)
            check_samples(rows)
            features[start:stop] = compute(rows)

    keep_freed_memory()
    firsts = range(0, len(features), job_size)
    for _ in map_threads(run, firsts, 1 if len(firsts) < 2 and jobs is None else jobs):
        pass
    return features.reshape(n_windows, n_channels, n_features)
