import numpy as np
import pytest
from sklearn.datasets import load_iris, make_blobs
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer

from ictal.estimators import BinnedNaiveBayes, GaussianMixtureClassifier, KMeansClassifier


def test_a_mixture_of_one_component_is_gaussian_naive_bayes():
    rows, classes = (array[20:] for array in load_iris(return_X_y=True))

    found = GaussianMixtureClassifier(n_components=1).fit(rows, classes).predict_proba(rows)

    assert found == pytest.approx(GaussianNB().fit(rows, classes).predict_proba(rows), abs=1e-4)


def test_two_components_learn_classes_that_share_a_mean():
    rows, blobs = make_blobs(200, centers=[(5, 5), (-5, -5), (5, -5), (-5, 5)], random_state=0)

    assert GaussianMixtureClassifier().fit(rows, blobs // 2).score(rows, blobs // 2) == 1


def test_binned_naive_bayes_is_uniform_bins_under_categorical_naive_bayes():
    rows, classes = make_blobs(100, 3, centers=3, cluster_std=4, random_state=0)
    bins = KBinsDiscretizer(10, strategy="uniform", encode="ordinal")
    oracle = make_pipeline(bins, CategoricalNB(min_categories=10)).fit(rows, classes)
    partly_out_of_range = 2 * rows

    found = BinnedNaiveBayes().fit(rows, classes).predict_proba(partly_out_of_range)

    assert found == pytest.approx(oracle.predict_proba(partly_out_of_range))


def test_a_bins_probability_is_its_count_plus_one():
    fitted = BinnedNaiveBayes(n_bins=2).fit([[0], [1], [2], [10]], ["a", "a", "b", "b"])

    assert fitted.predict_proba([[-50]])[0] == pytest.approx(np.array([3 / 4, 2 / 4]) / (5 / 4))


def test_a_cluster_takes_the_label_of_most_of_its_members():
    fitted = KMeansClassifier().fit([[0], [1], [2], [3], [20], [21]], ["b", "b", "a", "b", "a", "a"])

    assert list(fitted.predict([[2], [30]])) == ["b", "a"]
    assert fitted.predict_proba([[2]])[0] == pytest.approx([0.25, 0.75])
