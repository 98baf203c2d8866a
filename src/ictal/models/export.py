"""Fitted estimators as steps: arrays that give the same results without the library that fitted them.

Importing this module imports scikit-learn, so only training does.
"""

from functools import singledispatch

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectorMixin
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from ictal.estimators.decomposition import VariationalBayesMF
from ictal.estimators.fuzzy_svm import FuzzyMultilayerSVM
from ictal.estimators.genetic_knn import GeneticKNN
from ictal.estimators.networks import CascadeForwardClassifier, ElmanClassifier
from ictal.estimators.simple_classifiers import BinnedNaiveBayes, GaussianMixtureClassifier, KMeansClassifier
from ictal.estimators.svm import KernelMachines, MulticlassSVM, pair_code, pair_weights
from ictal.models.step import Chain, Step
from ictal.models.steps import (
    BinSum,
    CascadeLayer,
    GaussianMixtures,
    KernelSum,
    LeastMargin,
    Linear,
    Neighbours,
    RecurrentLayer,
    Scale,
    Select,
    Softmax,
    Vote,
)


@singledispatch
def export(fitted: object) -> Step:
    """Return a fitted estimator, or a `Pipeline` of them, as a step.

    A transformer's step gives `transform`. A classifier's gives `predict_proba`; if it has only a
    `decision_function`, the softmax of that, which orders the classes but is not calibrated.
    """
    raise TypeError(f"A fitted {type(fitted).__name__} can't be exported: no step applies it.")


def _chain(*steps: Step) -> Chain:
    return Chain(steps=steps)


@export.register(Pipeline)
def _pipeline(fitted: Pipeline) -> Step:
    return _chain(*(export(part) for _, part in fitted.steps if part not in (None, "passthrough")))


@export.register(StandardScaler)
def _scaler(fitted: StandardScaler) -> Step:
    return Scale(
        center=fitted.mean_ if fitted.with_mean else np.zeros(fitted.n_features_in_),
        spread=fitted.scale_ if fitted.with_std else np.ones(fitted.n_features_in_),
    )


@export.register(SelectorMixin)
def _selector(fitted: SelectorMixin) -> Step:
    return Select(columns=fitted.get_support(indices=True))


@export.register(LogisticRegression)
@export.register(LinearDiscriminantAnalysis)
def _linear_classifier(fitted: LogisticRegression | LinearDiscriminantAnalysis) -> Step:
    return _chain(Linear(weights=fitted.coef_.T.copy(), bias=fitted.intercept_), Softmax())


@export.register(GaussianNB)
def _gaussian_naive_bayes(fitted: GaussianNB) -> Step:
    densities = GaussianMixtures(
        means=fitted.theta_[:, np.newaxis],
        variances=fitted.var_[:, np.newaxis],
        weights=fitted.class_prior_[:, np.newaxis],
    )
    return _chain(densities, Softmax())


@export.register(SVC)
def _svc(fitted: SVC) -> Step:
    if fitted.kernel != "rbf":
        raise TypeError("Of SVC's kernels only rbf can be exported. MulticlassSVM has the others.")
    code = pair_code(len(fitted.classes_))
    machines = KernelSum(
        points=fitted.support_vectors_.T.copy(),
        weights=pair_weights(fitted),
        bias=fitted.intercept_,
        function="rbf",
        # What gamma="scale" came to is kept nowhere else.
        gamma=float(fitted._gamma),
    )
    return _chain(machines, Softmax()) if len(code) == 1 else _chain(machines, Vote(code=code), Softmax())


@export.register(KernelMachines)
def _kernel_machines(fitted: KernelMachines) -> Step:
    kernel, points = fitted.kernel, fitted.support_vectors.T.copy()
    if kernel.name == "linear":
        return Linear(weights=points @ fitted.dual_coef, bias=fitted.intercept)
    return KernelSum(
        points=points,
        weights=fitted.dual_coef,
        bias=fitted.intercept,
        function=kernel.name,
        gamma=kernel.gamma,
        offset=1.0,
        degree=kernel.degree,
    )


@export.register(MulticlassSVM)
def _multiclass_svm(fitted: MulticlassSVM) -> Step:
    machines = export(fitted.machines_)
    if len(fitted.code_) == 1 or fitted.scheme == "one_against_rest":
        return _chain(machines, Softmax())
    decoding = LeastMargin if fitted.scheme == "hierarchical" else Vote
    return _chain(machines, decoding(code=fitted.code_), Softmax())


def _from_margins(n_classes: int) -> Step:
    """Return the softmax of a `MarginClassifier`'s decision function, given its scores per class."""
    if n_classes > 2:
        return Softmax()
    return _chain(Linear(weights=np.array([[-0.5], [0.5]]), bias=np.zeros(1)), Softmax())


@export.register(FuzzyMultilayerSVM)
def _fuzzy_svm(fitted: FuzzyMultilayerSVM) -> Step:
    scale = Scale(center=fitted.center_, spread=fitted.spread_)
    return _chain(scale, *map(export, fitted.layers_), _from_margins(len(fitted.classes_)))


@export.register(CascadeForwardClassifier)
def _cascade(fitted: CascadeForwardClassifier) -> Step:
    hidden, output = fitted.hidden_weights_.T.copy(), fitted.output_weights_.T.copy()
    return _chain(
        CascadeLayer(weights=hidden[:-1], bias=hidden[-1]),
        Linear(weights=output[:-1], bias=output[-1]),
        _from_margins(len(fitted.classes_)),
    )


@export.register(ElmanClassifier)
def _elman(fitted: ElmanClassifier) -> Step:
    recurrent, output = fitted.recurrent_weights_, fitted.output_weights_
    return _chain(
        RecurrentLayer(weights=recurrent[:-1], bias=recurrent[-1]),
        Linear(weights=output[:-1], bias=output[-1]),
        Softmax(),
    )


@export.register(VariationalBayesMF)
def _factorisation(fitted: VariationalBayesMF) -> Step:
    weights = np.ascontiguousarray(fitted.components_.T * fitted.shrinkage_)
    return Linear(weights=weights, bias=-fitted.mean_ @ weights)


@export.register(GaussianMixtureClassifier)
def _mixtures(fitted: GaussianMixtureClassifier) -> Step:
    shape = len(fitted.classes_), fitted.n_components, fitted.n_features_in_
    means, variances, weights = np.zeros(shape), np.ones(shape), np.zeros(shape[:2])
    for number, mixture in enumerate(fitted.mixtures_):
        own = number, slice(mixture.n_components)
        means[own], variances[own] = mixture.means_, mixture.covariances_
        weights[own] = mixture.weights_ * fitted.class_prior_[number]
    return _chain(GaussianMixtures(means=means, variances=variances, weights=weights), Softmax())


@export.register(BinnedNaiveBayes)
def _binned_naive_bayes(fitted: BinnedNaiveBayes) -> Step:
    table = np.array([entries.T for entries in fitted.counts_.feature_log_prob_])
    log_joint = BinSum(cuts=fitted.cuts_.copy(), table=table, bias=fitted.counts_.class_log_prior_)
    return _chain(log_joint, Softmax())


@export.register(GeneticKNN)
def _genetic_knn(fitted: GeneticKNN) -> Step:
    neighbours = Neighbours(
        points=fitted.points_.T.copy(),
        values=np.eye(len(fitted.classes_))[fitted.point_classes_],
        n_neighbours=fitted.neighbors_.n_neighbors,
    )
    return _chain(Select(columns=np.flatnonzero(fitted.support_)), neighbours)


@export.register(KMeansClassifier)
def _kmeans(fitted: KMeansClassifier) -> Step:
    return Neighbours(points=fitted.centers_.T.copy(), values=fitted.shares_, n_neighbours=1)
