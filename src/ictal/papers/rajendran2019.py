"""Rajendran et al. (2019): autoregressive features, and the fuzzy multilayer SVM beside its rivals."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ictal.features.autoregressive import Method, ar_spectrum, fit_ar
from ictal.models.step import Rows
from ictal.papers.bonn import THREE_STATES
from ictal.papers.cases import Cases
from ictal.papers.findings import (
    CLAIMED,
    LEAK_FREE,
    PAPERS_PROTOCOL,
    Bars,
    Comparison,
    Reproduction,
    Spectra,
)
from ictal.papers.stand_in import load_stand_in, stand_in_notice
from ictal.parallel import Workers
from ictal.recipes.papers import Classifier, Rajendran2019

_MAIN = "fuzzy multilayer SVM"
_CLASSIFIERS: dict[str, Classifier] = {
    _MAIN: "fuzzy_svm",
    "plain SVM": "svm",
    "cascade, Levenberg–Marquardt": "cascade_lm",
    "cascade, Bayesian": "cascade_bayesian",
    "Elman": "elman",
    "naive Bayes": "naive_bayes",
    "k-means": "kmeans",
}
_METHODS: dict[str, Method] = {
    "Burg": "burg",
    "covariance": "covariance",
    "modified covariance": "modified_covariance",
    "Yule–Walker = Levinson–Durbin = LPC": "yule_walker",
}
_MEASURES = ("accuracy", "sensitivity", "specificity")
_SPECTRUM_ORDER = 10


def reproduce(data: Path, seed: int, workers: Workers) -> Reproduction:
    """Classify windows of 10 s by each classifier, and from each way of estimating the AR model."""
    source = load_stand_in(data, seed, workers, classes=THREE_STATES, epoch_s=Rajendran2019.window_s)
    whole, pieces = (source.cases(Rajendran2019(classifier=kind)) for kind in ("svm", "elman"))
    found = {
        name: replace(pieces if kind == "elman" else whole, recipe=Rajendran2019(classifier=kind)).both_ways(
            seed, workers, name
        )
        for name, kind in _CLASSIFIERS.items()
    }
    by_method = {
        name: source.cases(Rajendran2019(method=method, classifier="svm")).both_ways(seed, workers, name)
        for name, method in _METHODS.items()
    }
    best = max(found, key=lambda name: found[name][1].accuracy)
    classifiers = Comparison(
        name="classifiers",
        title="Classifiers, on Burg's coefficients",
        note="The paper's available text has no figures, only the claim that the fuzzy SVM does best. "
        f"Leak-free, the most accurate here is: {best}. The paper gives no split; that is read here as "
        "shuffling windows. Sensitivity and specificity are of seizure against the rest.",
        header=(
            "classifier",
            CLAIMED,
            *(f"{way} {name}" for way in (PAPERS_PROTOCOL, LEAK_FREE) for name in _MEASURES),
        ),
        rows=[
            (
                name,
                "best" if name == _MAIN else None,
                *(getattr(way, own) for way in ways for own in _MEASURES),
            )
            for name, ways in found.items()
        ],
    )
    methods = Comparison(
        name="ar_methods",
        title="Ways of estimating the AR model",
        note="Accuracy of the plain SVM, with the order chosen by AIC inside each fold. "
        "Three of the paper's six methods are one estimator.",
        header=("method", PAPERS_PROTOCOL, LEAK_FREE),
        rows=[(name, *(way.accuracy for way in ways)) for name, ways in by_method.items()],
    )
    bars = Bars(
        name="classifiers",
        caption="Each classifier's accuracy on Burg's coefficients.",
        measure="Accuracy",
        labels=list(found),
        series={
            PAPERS_PROTOCOL: [shuffled.accuracy for shuffled, _ in found.values()],
            LEAK_FREE: [separate.accuracy for _, separate in found.values()],
        },
    )
    return Reproduction(
        paper="rajendran2019",
        title="Rajendran, Sridhar and Deepa (2019): AR features and a fuzzy multilayer SVM",
        accuracy=found[_MAIN][1].accuracy,
        headline="windows classified correctly by the fuzzy multilayer SVM",
        data=source.description,
        stand_in=stand_in_notice("eight leads from the Karunya University database"),
        tables=(classifiers, methods),
        plots=(_spectra(source.cases(_WholeModels())), bars),
        problems=source.problems,
    )


class _WholeModels(Rajendran2019):
    """Describes a lead by its coefficients and its error variance, which together give its spectrum."""

    def extract_features(self, windows_uv: NDArray[np.float32], rate_hz: float, n_margin: int = 0) -> Rows:
        coefficients, error_variance = fit_ar(windows_uv, _SPECTRUM_ORDER)
        return np.dstack([coefficients, error_variance]).astype(np.float32)


def _spectra(cases: Cases) -> Spectra:
    frequencies_hz = np.linspace(0, cases.rate_hz / 2, 200)
    densities = {}
    for number, name in enumerate(cases.class_names):
        models = cases.rows[cases.classes == number].reshape(-1, _SPECTRUM_ORDER + 1)
        densities[name] = np.median(
            ar_spectrum(models[:, :-1], models[:, -1], frequencies_hz, cases.rate_hz), axis=0
        )
    return Spectra(
        name="ar_spectrum",
        caption=f"Each class's median spectrum, from Burg models of order {_SPECTRUM_ORDER}.",
        frequencies_hz=frequencies_hz,
        densities=densities,
    )
