import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from ictal import estimators as e

CHECKED = [
    e.AutoregressiveAIC(),
    e.BinnedNaiveBayes(),
    e.CascadeForwardClassifier(n_hidden=2, max_iter=5),
    e.CascadeForwardClassifier(n_hidden=2, max_iter=5, training="bayesian"),
    e.CorrelationSelector(),
    e.ElmanClassifier(n_hidden=4, max_iter=25),
    e.FuzzyMultilayerSVM(units_per_class=1, n_tries=1),
    e.FuzzyRuleSelector(),
    e.GaussianMixtureClassifier(),
    e.GeneticKNN(population_size=12, n_generations=2, n_jobs=1),
    e.KMeansClassifier(),
    e.MulticlassSVM(),
    e.MulticlassSVM(scheme="hierarchical", kernel="erbf"),
    e.MulticlassSVM(scheme="one_against_rest", kernel="linear", C=1),
    e.PCARanking(),
    e.VariationalBayesMF(),
]


@parametrize_with_checks(CHECKED)
def test_scikit_learns_checks_pass(estimator, check):
    check(estimator)


def test_every_public_estimator_is_checked_here_or_with_the_focal_loss():
    assert set(e.__all__) == {type(one).__name__ for one in CHECKED} | {e.FocalXGBClassifier.__name__}


def test_a_grid_search_tunes_a_pipeline():
    pipeline = make_pipeline(e.PCARanking(), StandardScaler(), e.MulticlassSVM())
    grid = {"pcaranking__n_features_to_select": [4], "multiclasssvm__gamma": [1000.0, 0.25]}

    search = GridSearchCV(pipeline, grid, cv=3).fit(*load_iris(return_X_y=True))

    assert search.best_params_["multiclasssvm__gamma"] == 0.25
    assert search.best_score_ > 0.9


@pytest.mark.parametrize(
    ("estimator", "named"),
    [
        (e.MulticlassSVM(scheme="ovo"), "scheme"),
        (e.MulticlassSVM(kernel="poly"), "kernel"),
        (e.MulticlassSVM(scheme="hierarchical", tree=(0, 1)), "tree"),
        (e.MulticlassSVM(scheme="hierarchical", tree=(0, (1, 7))), "tree"),
        (e.CascadeForwardClassifier(training="adam"), "training"),
        (e.ElmanClassifier(step_width=3), "step_width"),
        (e.GeneticKNN(generation_gap=1.5), "generation_gap"),
        (e.VariationalBayesMF(noise_variance=0), "noise_variance"),
        (e.BinnedNaiveBayes(n_bins=1), "n_bins"),
    ],
)
def test_a_bad_parameter_is_named(estimator, named):
    with pytest.raises(ValueError, match=named):
        estimator.fit(*load_iris(return_X_y=True))


@pytest.mark.parametrize("estimator", CHECKED, ids=repr)
def test_flat_features_give_finite_results(estimator):
    rows, classes = np.ones((12, 4)), np.arange(12) % 3

    fitted = estimator.fit(rows, classes)

    method = next(
        name for name in ("predict_proba", "decision_function", "transform") if hasattr(fitted, name)
    )
    result = getattr(fitted, method)(rows)
    assert result.size
    assert np.isfinite(result).all()
