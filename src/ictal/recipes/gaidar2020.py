"""Gaidar and Sudakov (2020): statistical, Hjorth and wavelet features, cut to five, and an SVM."""

import math
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from ictal.features.extract import extract_features, feature_names
from ictal.models.step import Rows, Step
from ictal.recipes.recipe import Recipe, TrainingRows
from ictal.recipes.subsets import draw_subset

PAPERS_FIVE = ("complexity", "kurtosis", "approximation_mean", "wavelet_energy", "wavelet_entropy")

_LOW_HZ, _HIGH_HZ = 0.5, 40.0
_SVM_ROWS = 8000


@dataclass(frozen=True, kw_only=True)
class Gaidar2020(Recipe):
    """One channel at a time, band-passed to 0.5–40 Hz. The paper's 5 s and 10 s rule is every detector's.

    Attributes
    ----------
    wavelet : {"db5", "sym5"}
    transform : {"swt", "dwt"}
        Stationary or decimated.
    selection : {"pca", "paper", "cfs", "none"}
        PCA ranking to five, the five that the paper ended with, correlation-based selection, or all 15.
    preictal : float
        If not 0, only this many seconds before each seizure count as background in training.
    """

    name: ClassVar[str] = "gaidar2020"
    window_s: ClassVar[float] = 2.5
    margin_s: ClassVar[float] = 2.75
    training_step_s: ClassVar[int] = 2

    wavelet: Literal["db5", "sym5"] = "db5"
    transform: Literal["swt", "dwt"] = "swt"
    selection: Literal["pca", "paper", "cfs", "none"] = "pca"
    preictal: float = 0.0

    @property
    def preictal_s(self) -> float | None:
        return self.preictal or None

    def extract_features(self, windows_uv: NDArray[np.float32], rate_hz: float, n_margin: int = 0) -> Rows:
        filtered = band_pass(windows_uv, rate_hz)[..., n_margin : windows_uv.shape[-1] - n_margin]
        features = extract_features(
            filtered, rate_hz, self.name, jobs=1, wavelet=self.wavelet, transform=self.transform
        )
        if self.selection == "paper":
            return features.take([feature_names(self.name).index(name) for name in PAPERS_FIVE], axis=2)
        return features

    def fit(self, training: TrainingRows, *, seed: int, n_threads: int) -> Step:
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler
        from sklearn.svm import SVC

        from ictal.estimators import CorrelationSelector, PCARanking
        from ictal.models.export import export

        selector = {"pca": PCARanking(), "cfs": CorrelationSelector()}.get(self.selection, "passthrough")
        pipeline = make_pipeline(selector, StandardScaler(), SVC(C=1, gamma="auto", class_weight="balanced"))
        subset = draw_subset(training, _SVM_ROWS, seed)
        return export(pipeline.fit(subset.rows.astype(np.float64), subset.classes))


def band_pass(windows_uv: NDArray[np.float32], rate_hz: float) -> NDArray[np.float32]:
    """Apply a fourth-order Butterworth band-pass forwards and backwards, with the windows' ends mirrored.

    That is one real gain per cosine, which spares detection the import of `scipy.signal`. A rate too low
    for the upper edge gets the high-pass alone.
    """
    n_samples = windows_uv.shape[-1]
    warped = np.tan(np.pi * np.arange(1, n_samples) / (2 * n_samples))
    low, high = (math.tan(math.pi * edge_hz / rate_hz) for edge_hz in (_LOW_HZ, _HIGH_HZ))
    outside = (warped - low * high / warped) / (high - low) if rate_hz > 2 * _HIGH_HZ else low / warped
    gains = np.append(0, 1 / (1 + outside**8)).astype(np.float32)
    # Without its offset, a window keeps more digits for the signal.
    cosines = fft.dct(windows_uv - windows_uv[..., :1], overwrite_x=True)
    return np.asarray(fft.idct(cosines * gains, overwrite_x=True))
