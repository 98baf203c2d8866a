"""Windows to features, by the name of a set."""

from dataclasses import fields
from typing import Any, get_args

from numpy.typing import ArrayLike

from ictal.errors import IctalError, OptionError
from ictal.features import sets
from ictal.features.batches import as_samples, check_rate, map_batches
from ictal.features.waveform import Floats

FEATURE_SETS: dict[str, Any] = {
    "classic": sets.Classic,
    "default": sets.Default,
    "kumar2022": sets.Kumar2022,
    "rajaguru2016": sets.Rajaguru2016,
    "gaidar2020": sets.Gaidar2020,
    "rajendran2019": sets.Rajendran2019,
    "murugavel2016": sets.Murugavel2016,
}


def extract_features(
    windows_uv: ArrayLike,
    rate_hz: float,
    feature_set: str = "classic",
    *,
    jobs: int | None = None,
    **options: object,
) -> Floats:
    """Describe every channel of every window.

    Parameters
    ----------
    windows_uv : array of shape (n_windows, n_channels, n_samples)
        Finite samples in microvolts. A strided view of overlapping windows is never copied whole.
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
    chosen = _choose(feature_set, options)
    check_rate(rate_hz)
    windows = as_samples(windows_uv)
    if windows.ndim != 3:
        raise IctalError(
            f"windows_uv must have shape (n_windows, n_channels, n_samples), got {windows.shape}. "
            "Add a missing axis with None, as in windows_uv[:, None]."
        )
    n_features = len(chosen.names(windows.shape[2]))
    return map_batches(lambda rows: chosen.extract_features(rows, float(rate_hz)), windows, n_features, jobs)


def feature_names(
    feature_set: str = "classic", *, n_samples: int = 400, **options: object
) -> tuple[str, ...]:
    """Name the columns of `extract_features`. `n_samples` matters only where they are the raw samples."""
    return _choose(feature_set, options).names(n_samples)


def _choose(name: str, options: dict[str, object]) -> sets.FeatureSet:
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
    chosen: sets.FeatureSet = FEATURE_SETS[name](**options)
    return chosen
