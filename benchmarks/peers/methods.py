"""Each recipe as NumPy features under the nearest classifier of XGBoost or scikit-learn."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from xgboost import XGBClassifier


class Method(NamedTuple):
    """`describe` maps windows (n, n_channels, n_samples) and a rate to (n, rows per window, width)."""

    describe: Callable
    make_classifier: Callable
    max_rows: int
    window_s: float = 2
    n_channels: int = 18


def classic(windows, _):
    from speed_baselines import numpy_features

    with np.errstate(all="ignore"):
        return np.nan_to_num(numpy_features(windows), posinf=0, neginf=0)


def trees(n_jobs=None):
    return XGBClassifier(colsample_bytree=0.3, max_bin=32, n_jobs=n_jobs)


def get_method(recipe):
    """Return a recipe's stand-in, which trains on as many rows as the recipe does."""
    if recipe == "default":
        return Method(classic, trees, 240_000)
    from sklearn.decomposition import PCA
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    from benchmarks import feature_baselines
    from benchmarks.estimator_baselines import MixturePerClass, SVMLayers

    def per_channel(name):
        return lambda *given: np.nan_to_num(
            feature_baselines.in_batches(getattr(feature_baselines, name), *given)
        )

    def side_by_side(name):
        return lambda windows, rate_hz: per_channel(name)(windows, rate_hz).reshape(len(windows), 1, -1)

    def svm():
        return make_pipeline(StandardScaler(), SVC(class_weight="balanced"))

    return {
        "kumar2022": Method(side_by_side("gaidar2020"), trees, 20_000),
        "rajaguru2016": Method(per_channel(recipe), lambda: Reduced(PCA(16), MixturePerClass()), 20_000),
        "gaidar2020": Method(per_channel(recipe), svm, 8000, window_s=2.5),
        "rajendran2019": Method(side_by_side(recipe), SVMLayers, 1500, window_s=10, n_channels=8),
        "murugavel2016": Method(per_channel(recipe), svm, 5000),
    }[recipe]


class Reduced:
    """A pipeline of two steps, whose classifier need not be one of scikit-learn's."""

    def __init__(self, reducer, classifier):
        self.reducer, self.classifier = reducer, classifier

    def fit(self, rows, classes):
        self.classifier.fit(self.reducer.fit_transform(rows), classes)

    def predict(self, rows):
        return self.classifier.predict(self.reducer.transform(rows))


def fitted(make_classifier, rows, classes):
    classifier = make_classifier()
    classifier.fit(rows, classes)
    return classifier


def in_threads(job, items):
    return Parallel(n_jobs=-1, prefer="threads")(map(delayed(job), items))
