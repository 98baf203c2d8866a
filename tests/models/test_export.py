import subprocess
import sys
from dataclasses import fields, replace

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from ictal import estimators as e
from ictal.errors import ModelError
from ictal.models.export import export
from ictal.models.step import Chain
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
    Vote,
)

ROWS, BLOBS = make_blobs(2080, 18, centers=4, cluster_std=8, random_state=0)
TRAINING, NEW = ROWS[:80], ROWS[80:]
METHODS = [
    [LogisticRegression()],
    [LinearDiscriminantAnalysis()],
    [e.PCARanking(), SVC()],
    [e.CorrelationSelector(), GaussianNB()],
    [e.VariationalBayesMF(noise_variance=0.1), e.GaussianMixtureClassifier()],
    [e.BinnedNaiveBayes()],
    [e.GeneticKNN(population_size=4, n_generations=1)],
    [e.KMeansClassifier()],
    [e.FuzzyMultilayerSVM(n_tries=1)],
    [e.CascadeForwardClassifier(max_iter=2)],
    [e.ElmanClassifier(step_width=3, max_iter=10)],
    [e.FuzzyRuleSelector(), e.MulticlassSVM(kernel="polynomial")],
    [e.MulticlassSVM(scheme="hierarchical", kernel="erbf")],
    [e.MulticlassSVM(scheme="one_against_rest", kernel="linear")],
    [e.MulticlassSVM()],
]


@pytest.fixture(
    scope="module",
    params=[(parts, n_classes) for parts in METHODS for n_classes in (2, 4)],
    ids=lambda case: f"{type(case[0][-1]).__name__}-{case[1]}",
)
def fitted(request):
    parts, n_classes = request.param
    return clone(make_pipeline(StandardScaler(), "passthrough", *parts)).fit(TRAINING, BLOBS[:80] % n_classes)


def test_a_step_gives_the_librarys_own_prediction(fitted):
    if hasattr(fitted, "predict_proba"):
        expected = fitted.predict_proba(NEW)
    else:
        decisions = fitted.decision_function(NEW)
        expected = softmax(
            decisions if decisions.ndim == 2 else np.column_stack([0 * decisions, decisions]), axis=1
        )

    np.testing.assert_allclose(export(fitted).apply(NEW), expected, atol=1e-9)


def test_a_rows_result_is_bit_identical_in_any_batch(fitted):
    step, rows = export(fitted), NEW.astype(np.float32)
    whole = step.apply(rows)

    pieces = [step.apply(piece) for piece in np.split(rows, [0, 1, 2, 5, 22, 700])]

    assert np.array_equal(np.concatenate(pieces), whole)
    assert np.array_equal(step.apply(np.asfortranarray(rows)[::-1])[::-1], whole)


def test_rows_of_another_width_are_refused(fitted):
    with pytest.raises(ModelError):
        export(fitted).apply(NEW[:, :-1])


def test_an_estimator_without_a_step_is_refused():
    with pytest.raises(TypeError, match="AutoregressiveAIC"):
        export(e.AutoregressiveAIC().fit(TRAINING))


def ones(*shape):
    return np.ones(shape)


KERNEL_SUM = KernelSum(points=ones(4, 5), weights=ones(5, 2), bias=ones(2), function="rbf", gamma=1.0)
NEIGHBOURS = Neighbours(points=ones(4, 5), values=ones(5, 2), n_neighbours=3)
SOUND = [
    Scale(center=ones(4), spread=ones(4)),
    Linear(weights=ones(4, 2), bias=ones(2)),
    KERNEL_SUM,
    NEIGHBOURS,
    Vote(code=ones(4, 3)),
    LeastMargin(code=ones(4, 3)),
    GaussianMixtures(means=ones(2, 3, 4), variances=ones(2, 3, 4), weights=ones(2, 3)),
    BinSum(cuts=ones(4, 2), table=ones(4, 3, 2), bias=ones(2)),
    CascadeLayer(weights=ones(4, 2), bias=ones(2)),
    RecurrentLayer(weights=ones(6, 2), bias=ones(2)),
]


@pytest.mark.parametrize("step", SOUND, ids=lambda step: step.kind)
def test_a_step_with_a_cut_or_reshaped_array_raises(step):
    assert np.isfinite(step.apply(ones(3, 4))).all()
    for field in fields(step):
        if isinstance(array := getattr(step, field.name), np.ndarray):
            for damaged in (array[:-1], array[:0], array[None], np.array(1.0), Chain(steps=())):
                with pytest.raises(ModelError):
                    replace(step, **{field.name: damaged}).apply(ones(3, 4))


@pytest.mark.parametrize(
    "step",
    [
        Select(columns=np.array([4])),
        Select(columns=np.array([-1])),
        Select(columns=np.array([0.5])),
        replace(KERNEL_SUM, function="sigmoid"),
        replace(KERNEL_SUM, degree=10**12),
        replace(NEIGHBOURS, n_neighbours=6),
        replace(NEIGHBOURS, n_neighbours=0),
    ],
)
def test_a_step_with_an_impossible_setting_raises(step):
    with pytest.raises(ModelError):
        step.apply(ones(3, 4))


@pytest.mark.parametrize("step", SOUND, ids=lambda step: step.kind)
def test_a_missing_value_spoils_only_its_own_row(step):
    rows = ones(2, 4)
    rows[0, 0] = np.nan

    assert np.isnan(step.apply(rows)).any(axis=1).tolist() == [True, False]


def test_steps_and_recipes_load_no_fitting_library():
    code = """
import sys, ictal.models.file
from ictal.recipes import RECIPES
from ictal.recipes.catalogue import get_recipe
list(map(get_recipe, RECIPES))
print(*{"sklearn", "xgboost", "scipy.signal", "scipy.stats"} & set(sys.modules))
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.split() == []
