"""scikit-learn estimators for the papers' methods. They know nothing of files or montages."""

from typing import TYPE_CHECKING

from ictal.lazy import lazy_names

if TYPE_CHECKING:
    from ictal.estimators.ar_order import AutoregressiveAIC
    from ictal.estimators.binned_bayes import BinnedNaiveBayes
    from ictal.estimators.cascade import CascadeForwardClassifier
    from ictal.estimators.correlation_selection import CorrelationSelector
    from ictal.estimators.elman import ElmanClassifier
    from ictal.estimators.factorisation import VariationalBayesMF
    from ictal.estimators.focal import FocalXGBClassifier
    from ictal.estimators.fuzzy_selection import FuzzyRuleSelector
    from ictal.estimators.fuzzy_svm import FuzzyMultilayerSVM
    from ictal.estimators.genetic_knn import GeneticKNN
    from ictal.estimators.kmeans import KMeansClassifier
    from ictal.estimators.mixture import GaussianMixtureClassifier
    from ictal.estimators.multiclass_svm import MulticlassSVM
    from ictal.estimators.pca_ranking import PCARanking

__all__ = [
    "AutoregressiveAIC",
    "BinnedNaiveBayes",
    "CascadeForwardClassifier",
    "CorrelationSelector",
    "ElmanClassifier",
    "FocalXGBClassifier",
    "FuzzyMultilayerSVM",
    "FuzzyRuleSelector",
    "GaussianMixtureClassifier",
    "GeneticKNN",
    "KMeansClassifier",
    "MulticlassSVM",
    "PCARanking",
    "VariationalBayesMF",
]

# Names load on first use: detection reads the focal loss from this package, and must not load scikit-learn.
_HOMES = {
    "AutoregressiveAIC": "ar_order",
    "BinnedNaiveBayes": "binned_bayes",
    "CascadeForwardClassifier": "cascade",
    "CorrelationSelector": "correlation_selection",
    "ElmanClassifier": "elman",
    "FocalXGBClassifier": "focal",
    "FuzzyMultilayerSVM": "fuzzy_svm",
    "FuzzyRuleSelector": "fuzzy_selection",
    "GaussianMixtureClassifier": "mixture",
    "GeneticKNN": "genetic_knn",
    "KMeansClassifier": "kmeans",
    "MulticlassSVM": "multiclass_svm",
    "PCARanking": "pca_ranking",
    "VariationalBayesMF": "factorisation",
}

__getattr__ = lazy_names(__name__, _HOMES)


def __dir__() -> list[str]:
    return list(_HOMES)
