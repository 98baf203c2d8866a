"""Each paper's comparisons, with the nearest classifiers of scikit-learn and XGBoost, and one chart.

Each makes as many fits as `reproduce` does. One set of folds is run, and counted for those like it.
"""

from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier

from benchmarks.estimator_baselines import CascadeNet, SVMLayers, mask_fitness
from benchmarks.peers.clips import load
from benchmarks.peers.methods import Reduced, fitted, get_method, in_threads, trees
from benchmarks.peers.scaling import counted

_RATE_HZ = 173.61
# Of the folders F, N, O, S and Z: between seizures, healthy, seizure.
_STATES = np.array([1, 1, 0, 2, 0])
_N_MASKS = 400


def cut_epochs(folder, length, most=None):
    """Return the clips' first epochs as windows of one channel, and the number of each one's folder."""
    clips, sets = load(folder)
    n_each = most or clips.shape[1] // length
    return clips[:, : n_each * length].reshape(-1, 1, length), sets.repeat(n_each)


def kumar2022(folder, out):
    from benchmarks.peers import detector

    method, accuracies = get_method("kumar2022"), []
    for own in Path(folder).iterdir():
        parts = [detector.describe_labelled(path, method) for path in own.glob("*.edf")]
        rows, classes = (np.concatenate(side)[1::2] for side in zip(*parts, strict=True))
        if np.bincount(classes, minlength=2).min() >= 5:
            with counted(4):
                accuracies.append(_accuracy(partial(trees, n_jobs=1), rows[:, 0], classes))
    _draw(accuracies, out)


def raw_epochs(folder):
    windows, sets = cut_epochs(folder, 347, most=3)
    return windows[:, 0], _STATES[sets]


def genetic_fold(rows, classes):
    """Return the reduced rows of two clips in three, their classes, and their clips."""
    training = np.flatnonzero(np.arange(len(rows)) // 3 % 3)
    return PCA(16).fit_transform(rows[training]), classes[training], training // 3


def rajaguru2016(folder, out, n_masks):
    """`n_masks` is how many distinct masks one genetic search scores."""
    rows, classes = raw_epochs(folder)
    makers = (lambda: Reduced(PCA(16), GaussianNB()), get_method("rajaguru2016").make_classifier)
    with counted(2):
        accuracies = [_accuracy(make, rows, classes, n_folds=3) for make in makers]
    score = partial(mask_fitness, *genetic_fold(rows, classes))
    masks = np.random.default_rng(0).random((_N_MASKS, 16)) < 0.5
    with counted(6 * int(n_masks) / _N_MASKS):
        accuracies.append(max(map(max, in_threads(lambda some: list(map(score, some)), np.split(masks, 2)))))
    _draw(accuracies, out)


def gaidar2020(folder, out):
    method, (windows, sets) = get_method("gaidar2020"), cut_epochs(folder, 427)
    wanted = np.isin(sets, (0, 3))
    with counted(6):
        rows = method.describe(windows[wanted], _RATE_HZ)[:, 0]
        accuracies = [_accuracy(method.make_classifier, rows, sets[wanted]) for _ in range(2)]
    _draw(accuracies, out)


def rajendran2019(folder, out):
    windows, sets = cut_epochs(folder, 1736)
    describe, svm = get_method("rajendran2019").describe, get_method("gaidar2020").make_classifier
    with counted(5):
        rows, classes = describe(windows, _RATE_HZ)[:, 0].astype(float), _STATES[sets]
        accuracies = [_accuracy(svm, rows, classes) for _ in range(2)]
    rows = (rows - rows.mean(axis=0)) / rows.std(axis=0)
    cascades = [partial(CascadeNet, bayesian=bayesian) for bayesian in (False, True)]
    elman = partial(MLPClassifier, 10, activation="tanh", solver="lbfgs")
    # The multilayer SVM fits its layers eleven times.
    with counted(2 * 11):
        accuracies.append(_accuracy(SVMLayers, rows, classes))
    with counted(2):
        accuracies += [
            _accuracy(make, rows, classes) for make in (*cascades, elman, GaussianNB, partial(KMeans, 3))
        ]
    _draw(accuracies, out)


def murugavel2016(folder, out):
    method, (clips, classes) = get_method("murugavel2016"), load(folder)
    with counted(2):
        rows = method.describe(clips[:, None], _RATE_HZ)[:, 0]
    # Thirteen variants, each with five folds, ten random halves, and a fit on everything.
    with counted(13):
        accuracies = [_accuracy(method.make_classifier, rows, classes, n) for n in (5, 2, 2, 2, 2, 2)]
        fitted(method.make_classifier, rows, classes).predict(rows)
    _draw(accuracies, out)


def _accuracy(make_classifier, rows, classes, n_folds=5):
    def run(fold):
        train, test = fold
        classifier = fitted(make_classifier, rows[train], classes[train])
        return np.mean(classifier.predict(rows[test]) == classes[test])

    return np.mean(in_threads(run, StratifiedKFold(n_folds).split(rows, classes)))


def _draw(accuracies, out):
    figure = Figure()
    figure.subplots().bar(range(len(accuracies)), accuracies)
    figure.savefig(out, format="png")
