"""The five papers' methods as recipes. docs/papers.md lists our departures from each."""

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from ictal import estimators
from ictal.errors import OptionError
from ictal.features.autoregressive import Method, aic, fit_ar, fit_ar_orders
from ictal.features.extract import compute_features, feature_names
from ictal.models.step import Chain, Rows, Step
from ictal.models.steps import Select
from ictal.models.trees import export_focal
from ictal.recipes.clips import ClipRecipe, cut_evenly
from ictal.recipes.recipe import Layout, Recipe, TrainingRows

PAPERS_FIVE = ("complexity", "kurtosis", "approximation_mean", "wavelet_energy", "wavelet_entropy")
"""The features that Gaidar and Sudakov kept."""

Classifier = Literal["fuzzy_svm", "cascade_lm", "cascade_bayesian", "elman", "svm", "kmeans", "naive_bayes"]

_MAX_TREE_CELLS = 8_000_000
_MAX_AIC_ORDER, _MAX_AR_ORDER = 10, 30


@dataclass(frozen=True, kw_only=True)
class Kumar2022(Recipe):
    """Raveendra Kumar et al. (2022): XGBoost with the focal loss, on all channels side by side.

    It is meant for one model per patient. The paper gives no window, features or tree settings.

    Attributes
    ----------
    features : {"gaidar2020", "murugavel2016", "samples"}
        Per channel. `samples` is the paper's literal "raw" input, whose phase trees can't use.
    gamma : float
        Of the focal loss. 0 is log-loss.
    """

    name: ClassVar[str] = "kumar2022"
    layout: ClassVar[Layout] = "side_by_side"
    training_step_s: ClassVar[int] = 2

    features: Literal["gaidar2020", "murugavel2016", "samples"] = "gaidar2020"
    gamma: float = 2.0

    def extract_features(self, windows_uv: NDArray[np.float32], rate_hz: float, n_margin: int = 0) -> Rows:
        return compute_features(windows_uv, rate_hz, self.name, features=self.features)

    def fit(self, training: TrainingRows, *, seed: int, n_threads: int) -> Step:

        if training.rows.size > _MAX_TREE_CELLS:
            training = draw_subset(training, _MAX_TREE_CELLS // training.rows.shape[1], seed)
        # The columns are many and much alike, and a split costs more in bins than in rows.
        trees = estimators.FocalXGBClassifier(
            gamma=self.gamma, colsample_bytree=0.3, max_bin=32, random_state=seed, n_jobs=n_threads
        )
        return export_focal(trees.fit(training.rows, training.classes, training.weights))


@dataclass(frozen=True, kw_only=True)
class Rajaguru2016(Recipe):
    """Rajaguru and Prabhakar (2016): variational Bayesian factorisation of raw epochs, then a classifier.

    Attributes
    ----------
    factorisation : {"empirical", "vb"}
        `vb` fixes the prior's scale at 1; `empirical` learns it.
    components : int
        The most that are kept.
    generations : int
        Of the genetic algorithm.
    """

    name: ClassVar[str] = "rajaguru2016"
    rate_hz: ClassVar[float] = 200.0
    training_step_s: ClassVar[int] = 2

    classifier: Literal["gmm", "naive_bayes", "genetic"] = "gmm"
    factorisation: Literal["empirical", "vb"] = "empirical"
    components: int = 16
    generations: int = 512

    def __post_init__(self) -> None:
        if self.components < 1:
            raise OptionError(f"Option components must be at least 1; got {self.components}.")

    def extract_features(self, windows_uv: NDArray[np.float32], rate_hz: float, n_margin: int = 0) -> Rows:
        return compute_features(windows_uv, rate_hz, self.name)

    def fit(self, training: TrainingRows, *, seed: int, n_threads: int) -> Step:
        from ictal.models.export import export

        prior_scale = 1.0 if self.factorisation == "vb" else None
        reducer = estimators.VariationalBayesMF(max_components=self.components, prior_scale=prior_scale)
        reducer.fit(training.rows)
        subset = draw_subset(training, 1500 if self.classifier == "genetic" else self.max_rows, seed)
        reduced, classes, recordings = reducer.transform(subset.rows), subset.classes, subset.recording_ids
        fitted: object
        if self.classifier == "genetic":
            knn = estimators.GeneticKNN(n_generations=self.generations, random_state=seed, n_jobs=n_threads)
            # If a class comes from one recording, leaving that out would leave its rows no true neighbour.
            has_several = all(np.ptp(recordings[classes == number]) for number in np.unique(classes))
            fitted = knn.fit(reduced, classes, recordings if has_several else None)
        elif self.classifier == "gmm":
            fitted = estimators.GaussianMixtureClassifier(random_state=seed).fit(reduced, classes)
        else:
            fitted = estimators.BinnedNaiveBayes().fit(reduced, classes)
        return Chain(steps=(export(reducer), export(fitted)))


@dataclass(frozen=True, kw_only=True)
class Gaidar2020(Recipe):
    """Gaidar and Sudakov (2020): five of 15 features of one channel at 0.5–40 Hz, and an SVM.

    Every detector applies this paper's rule for events: join those 10 s apart, and drop those under 5 s.

    Attributes
    ----------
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
        filtered_uv = band_pass(windows_uv, rate_hz)[..., n_margin : windows_uv.shape[-1] - n_margin]
        return self._epoch_features(filtered_uv, rate_hz)

    @property
    def _feature_names(self) -> tuple[str, ...]:
        return PAPERS_FIVE if self.selection == "paper" else feature_names(self.name)

    def _epoch_features(self, filtered_uv: NDArray[np.float32], rate_hz: float) -> Rows:
        options: dict[str, Any] = {"wavelet": self.wavelet, "transform": self.transform}
        features = compute_features(filtered_uv, rate_hz, self.name, **options)
        return features.take([feature_names(self.name).index(name) for name in self._feature_names], axis=2)

    def fit(self, training: TrainingRows, *, seed: int, n_threads: int) -> Step:
        from sklearn.svm import SVC

        selector = {"pca": estimators.PCARanking(), "cfs": estimators.CorrelationSelector()}
        svm = SVC(C=1, gamma="auto", class_weight="balanced")
        return _fit_scaled(draw_subset(training, 8000, seed), svm, selector.get(self.selection))


@dataclass(frozen=True, kw_only=True)
class Gaidar2020Clips(Gaidar2020, ClipRecipe):
    """As in the paper, a clip is filtered whole and then cut into epochs of `epoch` seconds."""

    epoch: float = Gaidar2020.window_s

    def __post_init__(self) -> None:
        if not 0.1 <= self.epoch <= 60:
            raise OptionError(f"Option epoch must be from 0.1 to 60 seconds; got {self.epoch}.")

    def clip_features(self, clips_uv: NDArray[np.float32], rate_hz: float) -> Rows:
        epochs_uv = cut_evenly(band_pass(clips_uv, rate_hz), max(1, round(self.epoch * rate_hz)))
        features = self._epoch_features(epochs_uv, rate_hz)
        if len(epochs_uv) == len(clips_uv):
            # The filter removes a clip's mean, so with one epoch to a clip these would be rounding error.
            features[..., np.isin(self._feature_names, ("mean", "approximation_mean"))] = 0
        return features

    def fit(self, training: TrainingRows, *, seed: int, n_threads: int) -> Step:
        # A mean that was always 0 has no scale, and would swamp the other features of a longer clip.
        varies = np.ptp(training.rows, axis=0) > 0
        columns = np.flatnonzero(varies | ~varies.any())
        step = super().fit(replace(training, rows=training.rows[:, columns]), seed=seed, n_threads=n_threads)
        return Chain(steps=(Select(columns=columns), step))


def band_pass(windows_uv: NDArray[np.float32], rate_hz: float) -> NDArray[np.float32]:
    """Apply a fourth-order Butterworth band-pass forwards and backwards, with the windows' ends mirrored.

    That is one real gain per cosine, which spares detection the import of `scipy.signal`. A rate too low
    for the upper edge gets the high-pass alone.
    """
    n_samples = windows_uv.shape[-1]
    warped = np.tan(np.pi * np.arange(1, n_samples) / (2 * n_samples))
    low, high = (math.tan(math.pi * edge_hz / rate_hz) for edge_hz in (0.5, 40.0))
    outside = (warped - low * high / warped) / (high - low) if rate_hz > 2 * 40 else low / warped
    gains = np.append(0, 1 / (1 + outside**8)).astype(np.float32)
    # Without its offset, a window keeps more digits for the signal.
    cosines = fft.dct(windows_uv - windows_uv[..., :1], overwrite_x=True)
    return np.asarray(fft.idct(cosines * gains, overwrite_x=True))


@dataclass(frozen=True, kw_only=True)
class Rajendran2019(Recipe):
    """Rajendran, Sridhar and Deepa (2019): autoregressive coefficients of eight leads, and a classifier.

    Attributes
    ----------
    order : int
        0 takes the order up to 10 with the least mean AIC on the training windows.
    classifier : {"fuzzy_svm", "cascade_lm", "cascade_bayesian", "elman", "svm", "kmeans", "naive_bayes"}
        The Elman network reads the models of a window's ten pieces in turn.
    """

    name: ClassVar[str] = "rajendran2019"
    layout: ClassVar[Layout] = "side_by_side"
    leads: ClassVar[tuple[str, ...]] = (
        *("Fp1-F3", "F3-C3", "C3-P3", "P3-O1"),
        *("Fp2-F4", "F4-C4", "C4-P4", "P4-O2"),
    )
    window_s: ClassVar[float] = 10.0
    training_step_s: ClassVar[int] = 2
    max_rows: ClassVar[int] = 6000

    method: Method = "burg"
    order: int = 0
    classifier: Classifier = "fuzzy_svm"

    def __post_init__(self) -> None:
        if self.order > _MAX_AR_ORDER:
            raise OptionError(f"Option order must be 1 to {_MAX_AR_ORDER}, or 0 for AIC; got {self.order}.")

    @property
    def _n_pieces(self) -> int:
        return 10 if self.classifier == "elman" else 1

    def extract_features(self, windows_uv: NDArray[np.float32], rate_hz: float, n_margin: int = 0) -> Rows:
        """Give each piece's AR coefficients. If AIC is to choose the order, give every order's, and AICs."""
        n_windows, n_channels, n_samples = windows_uv.shape
        length = max(2, n_samples // self._n_pieces)
        samples = windows_uv.take(np.arange(self._n_pieces * length), axis=2, mode="clip")
        pieces = samples.reshape(n_windows, n_channels, self._n_pieces, length)
        if self.order:
            features = fit_ar(pieces, self.order, self.method)[0]
        else:
            models, error_variances = fit_ar_orders(pieces, _MAX_AIC_ORDER, self.method)
            orders, lags = np.tril_indices(_MAX_AIC_ORDER)
            features = np.concatenate([models[..., orders, lags], aic(error_variances, length)], axis=-1)
        return features.reshape(n_windows, n_channels, self._n_pieces * features.shape[-1]).astype(np.float32)

    def fit(self, training: TrainingRows, *, seed: int, n_threads: int) -> Step:
        from sklearn.naive_bayes import GaussianNB

        columns = self._coefficient_columns(training)
        classifier = {
            "fuzzy_svm": estimators.FuzzyMultilayerSVM(random_state=seed),
            "cascade_lm": estimators.CascadeForwardClassifier(random_state=seed),
            "cascade_bayesian": estimators.CascadeForwardClassifier(training="bayesian", random_state=seed),
            "elman": estimators.ElmanClassifier(step_width=len(columns) // self._n_pieces, random_state=seed),
            "svm": estimators.MulticlassSVM(gamma=0.5 / len(columns)),
            "kmeans": estimators.KMeansClassifier(random_state=seed),
            "naive_bayes": GaussianNB(),
        }[self.classifier]
        max_rows = {"fuzzy_svm": 1500, "cascade_lm": 3000, "cascade_bayesian": 3000}
        subset = draw_subset(training, max_rows.get(self.classifier, self.max_rows), seed)
        step = _fit_scaled(replace(subset, rows=subset.rows[:, columns]), classifier)
        return Chain(steps=(Select(columns=columns), step))

    def _coefficient_columns(self, training: TrainingRows) -> NDArray[np.intp]:
        """Return where the chosen order's coefficients lie in a row, piece by piece and lead by lead."""
        columns = np.arange(training.rows.shape[1]).reshape(training.n_channels, self._n_pieces, -1)
        if not self.order:
            means = training.rows.mean(axis=0, dtype=np.float64)
            mean_aic = means[columns[..., -_MAX_AIC_ORDER:]].mean(axis=(0, 1))
            columns = columns[..., np.flatnonzero(np.tril_indices(_MAX_AIC_ORDER)[0] == mean_aic.argmin())]
        return columns.swapaxes(0, 1).ravel()


@dataclass(frozen=True, kw_only=True)
class Murugavel2016(Recipe):
    """Murugavel et al. (2016): 53 features of one channel or clip, fuzzy selection, and a multiclass SVM.

    Attributes
    ----------
    features : {"all", "min_max_mean_sd", "min_max_mean", "min_max_sd", "mean", "sd"}
        All 53, or these statistics of the five sub-bands, as in the paper's Table 2.
    """

    name: ClassVar[str] = "murugavel2016"
    training_step_s: ClassVar[int] = 2

    tree: ClassVar[tuple[Any, ...] | None] = None
    """The hierarchy, as nested pairs of class numbers. None: cluster the class means."""

    features: Literal["all", "min_max_mean_sd", "min_max_mean", "min_max_sd", "mean", "sd"] = "all"
    subbands: Literal["coefficients", "reconstructed"] = "coefficients"
    selection: Literal["fuzzy", "none"] = "fuzzy"
    scheme: Literal["hierarchical", "one_against_one", "one_against_rest"] = "hierarchical"
    kernel: Literal["rbf", "erbf", "polynomial", "linear"] = "rbf"

    def extract_features(self, windows_uv: NDArray[np.float32], rate_hz: float, n_margin: int = 0) -> Rows:
        features = compute_features(windows_uv, rate_hz, self.name, subbands=self.subbands)
        if self.features == "all":
            return features
        statistics = self.features.replace("min", "minimum").replace("max", "maximum").split("_")
        names = [f"{band}_{statistic}" for band in ("a4", "d4", "d3", "d2", "d1") for statistic in statistics]
        return features.take([feature_names(self.name).index(name) for name in names], axis=2)

    def fit(self, training: TrainingRows, *, seed: int, n_threads: int) -> Step:

        selector = estimators.FuzzyRuleSelector() if self.selection == "fuzzy" else None
        svm = estimators.MulticlassSVM(scheme=self.scheme, kernel=self.kernel, tree=self.tree)
        # Where no plane separates the classes, libsvm converges far more slowly with the linear kernel.
        subset = draw_subset(training, 2500 if self.kernel == "linear" else 5000, seed)
        return _fit_scaled(subset, svm, selector)


def _fit_scaled(training: TrainingRows, classifier: object, selector: object = None) -> Step:
    """Select features if there is a selector, standardise them, and fit the classifier."""
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    from ictal.models.export import export

    pipeline = make_pipeline(selector, StandardScaler(), classifier)
    return export(pipeline.fit(training.rows.astype(np.float64), training.classes))


def draw_subset(training: TrainingRows, n_rows: int, seed: int) -> TrainingRows:
    """Sample at most about `n_rows` rows by weight, for a method that is slow or takes no weights.

    A class gets its share of the total weight, but at least ten rows, or all its rows if it has fewer.
    """
    classes, weights = training.classes, training.weights
    keys = np.random.default_rng(seed).exponential(size=len(weights)) / weights
    quotas = np.ceil(n_rows * np.bincount(classes, weights) / weights.sum()).astype(int).clip(10)
    order = np.argsort(keys, kind="stable")
    drawn = [order[classes[order] == number][:quota] for number, quota in enumerate(quotas)]
    kept = np.sort(np.concatenate(drawn))
    rows, ids = training.rows[kept], training.recording_ids[kept]
    return replace(training, rows=rows, classes=classes[kept], weights=np.ones(len(kept)), recording_ids=ids)
