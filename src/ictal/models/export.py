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

from ictal.estimators.multiclass_svm import pair_code
from ictal.models.step import Chain, Step
from ictal.models.steps.decoding import Vote
from ictal.models.steps.densities import GaussianMixtures
from ictal.models.steps.linear import Linear, Scale, Select, Softmax
from ictal.models.steps.similarity import KernelSum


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
    owners = np.repeat(np.arange(len(fitted.classes_)), fitted.n_support_)
    weights = np.zeros((len(owners), len(code)))
    # libsvm keeps a vector's coefficient against each other class in one row, skipping the vector's own class.
    for machine, (first, second) in enumerate(map(np.flatnonzero, code)):
        weights[owners == first, machine] = fitted.dual_coef_[second - 1, owners == first]
        weights[owners == second, machine] = fitted.dual_coef_[first, owners == second]
    machines = KernelSum(
        points=fitted.support_vectors_.T.copy(),
        weights=weights,
        bias=fitted.intercept_,
        function="rbf",
        # What gamma="scale" came to is kept nowhere else.
        gamma=float(fitted._gamma),
    )
    return _chain(machines, Softmax()) if len(code) == 1 else _chain(machines, Vote(code=code), Softmax())
