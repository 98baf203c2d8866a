"""Every public estimator beside its peer: `fit`, then `transform` or `predict` on as many new rows."""

import os
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.cluster import KMeans
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import SelectKBest
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import CategoricalNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, StandardScaler, scale
from sklearn.svm import SVC
from xgboost import XGBClassifier

from benchmarks import estimator_baselines as baselines
from benchmarks.rows import Row
from benchmarks.timing import least_s
from ictal import estimators
from ictal.papers.datasets import Bonn
from ictal.parallel import Workers

# Rows × columns. Methods whose time grows faster than their rows have a smaller large size.
SMALL, MEDIUM, LARGE, WIDE = (200, 12), (4000, 24), (50_000, 40), (10_000, 600)


class Match(NamedTuple):
    name: str
    ours: Any
    peer_name: str
    peer: Any
    large: tuple[int, int] = LARGE
    n_peer_fits: int = 1


MATCHES = (
    Match("`AutoregressiveAIC`", estimators.AutoregressiveAIC(), "NumPy", baselines.BurgByAIC(), WIDE),
    Match(
        "`VariationalBayesMF`",
        estimators.VariationalBayesMF(max_components=8),
        "scikit-learn's PCA, which estimates no rank",
        PCA(8),
        WIDE,
    ),
    Match(
        "`PCARanking`",
        estimators.PCARanking(),
        "scikit-learn's scaler and PCA, which project",
        make_pipeline(StandardScaler(), PCA(5)),
    ),
    Match(
        "`CorrelationSelector`",
        estimators.CorrelationSelector(),
        "scikit-learn's entropy trees, with no search",
        SelectKBest(baselines.entropy_cut_scores, k=5),
    ),
    Match(
        "`FuzzyRuleSelector`",
        estimators.FuzzyRuleSelector(),
        "Selection by SciPy's Kruskal-Wallis test",
        SelectKBest(baselines.rank_scores, k=5),
    ),
    Match(
        "`GaussianMixtureClassifier`",
        estimators.GaussianMixtureClassifier(),
        "scikit-learn, a mixture a class",
        baselines.MixturePerClass(),
    ),
    Match(
        "`BinnedNaiveBayes`",
        estimators.BinnedNaiveBayes(),
        "scikit-learn",
        make_pipeline(KBinsDiscretizer(10, encode="ordinal", strategy="uniform"), CategoricalNB()),
    ),
    Match(
        "`KMeansClassifier`",
        estimators.KMeansClassifier(),
        "scikit-learn's k-means, which names no cluster",
        KMeans(3, n_init=10, random_state=0),
    ),
    Match("`MulticlassSVM`", estimators.MulticlassSVM(), "scikit-learn", SVC(C=10, gamma="auto"), MEDIUM),
    Match(
        "`MulticlassSVM`, ERBF",
        estimators.MulticlassSVM(kernel="erbf"),
        "scikit-learn and SciPy",
        SVC(C=10, kernel=baselines.erbf),
        MEDIUM,
    ),
    Match(
        "`FuzzyMultilayerSVM`",
        estimators.FuzzyMultilayerSVM(),
        "scikit-learn's SVR and SVC (one round of 11, scaled up)",
        baselines.SVMLayers(),
        (2000, 24),
        n_peer_fits=11,
    ),
    Match(
        "`CascadeForwardClassifier`",
        estimators.CascadeForwardClassifier(),
        "NumPy and SciPy",
        baselines.CascadeNet(bayesian=False),
        MEDIUM,
    ),
    Match(
        "`CascadeForwardClassifier`, Bayesian",
        estimators.CascadeForwardClassifier(training="bayesian"),
        "NumPy and SciPy",
        baselines.CascadeNet(bayesian=True),
        MEDIUM,
    ),
    Match(
        "`ElmanClassifier`, 4 steps",
        estimators.ElmanClassifier(step_width=3),
        "scikit-learn's MLP, which takes one step",
        MLPClassifier(10, activation="tanh", solver="lbfgs", tol=0, random_state=0),
        (20_000, 12),
    ),
    Match(
        "`FocalXGBClassifier`",
        estimators.FocalXGBClassifier(random_state=0),
        "XGBoost with log-loss",
        OneVsRestClassifier(XGBClassifier(max_depth=5, learning_rate=0.2, min_child_weight=0)),
    ),
)


def fitting(_, __) -> Iterator[Row]:
    for match in MATCHES:
        yield from _compare(match)
    yield from _genetic()
    yield _genetic_on_bonn(Path(os.environ["ICTAL_DATA"], "bonn"))


def _compare(match: Match) -> Iterator[Row]:
    method = "predict" if hasattr(match.ours, "predict") else "transform"
    # A first run compiles.
    rows, classes, _ = _simulate(60, SMALL[1])
    getattr(match.ours.fit(rows, classes), method)(rows)
    for size in (SMALL, match.large):
        rows, classes, new = _simulate(*size)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            ours_s, peer_s = (least_s(partial(one.fit, rows, classes)) for one in (match.ours, match.peer))
        yield Row(_job(match.name, "fit", rows), ours_s, None, match.peer_name, peer_s * match.n_peer_fits)
        ours_s, peer_s = (least_s(partial(getattr(one, method), new)) for one in (match.ours, match.peer))
        yield Row(_job(match.name, method, rows), ours_s, None, "The same", peer_s)


def _genetic() -> Iterator[Row]:
    estimators.GeneticKNN(n_generations=0).fit(np.eye(8), np.arange(8) % 2)
    for size in (SMALL, (1000, 24)):
        rows, classes, new = _simulate(*size)
        search = _WatchedSearch(n_jobs=1)
        yield _search(_job("`GeneticKNN`", "fit", rows), search, rows, classes, np.arange(len(rows)))
        peer = KNeighborsClassifier(3).fit(rows[:, search.support_], classes)
        ours_s = least_s(partial(search.predict, new))
        peer_s = least_s(partial(peer.predict, new[:, search.support_]))
        yield Row(_job("`GeneticKNN`", "predict", rows), ours_s, None, "scikit-learn", peer_s)


def _genetic_on_bonn(bonn: Path) -> Row:
    """The paper's settings, on every core, for all 5,000 rows of 400 samples in Bonn's five sets."""
    segments = Bonn.load(bonn, 0, Workers()).segments
    rows = np.concatenate([clip[0, :4000].reshape(10, 400) for clip in segments.clips])
    reduced, classes = estimators.VariationalBayesMF().fit_transform(rows), segments.classes.repeat(10)
    job = "The genetic algorithm on Bonn, every core"
    return _search(job, _WatchedSearch(), reduced, classes, np.arange(len(rows)) // 10)


class _WatchedSearch(estimators.GeneticKNN):
    """Keeps the masks that it tries, so that the peer can be given the same ones."""

    def _evolve(self, fitness, n_features):
        self.asked_ = []
        return super()._evolve(lambda masks: self.asked_.append(masks) or fitness(masks), n_features)


def _search(job: str, search: _WatchedSearch, rows, classes, groups) -> Row:
    """Time a search, and the plain scoring of each distinct mask in it, which is scaled up from a sample."""
    ours_s = least_s(partial(search.fit, rows, classes, groups))
    masks = np.unique(np.concatenate(search.asked_), axis=0)
    sample = np.random.default_rng(0).choice(masks, 30)
    score = partial(baselines.mask_fitness, rows.astype(np.float32), classes, groups)
    peer_s = least_s(lambda: list(map(score, sample))) * len(masks) / len(sample)
    return Row(job, ours_s, None, "NumPy scores its masks (30, scaled up)", peer_s)


def _simulate(n_rows: int, n_columns: int):
    """Return standardised rows of three classes, their classes, and as many new rows."""
    rows, classes = make_classification(2 * n_rows, n_columns, n_informative=8, n_classes=3, random_state=1)
    rows = np.ascontiguousarray(scale(rows))
    return rows[:n_rows], classes[:n_rows], rows[n_rows:]


def _job(name: str, method: str, rows) -> str:
    return f"{name}, {method}, {len(rows):,} × {rows.shape[1]}"
