"""Gaidar and Sudakov (2020): five features chosen by PCA, and an SVM."""

from pathlib import Path

import numpy as np
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

from ictal.estimators import CorrelationSelector, PCARanking
from ictal.features.extract import feature_names
from ictal.papers.findings import (
    CLAIMED,
    LEAK_FREE,
    PAPERS_PROTOCOL,
    Bars,
    Cloud,
    Comparison,
    Reproduction,
)
from ictal.papers.stand_in import load_stand_in, stand_in_notice
from ictal.parallel import Workers
from ictal.recipes.papers import PAPERS_FIVE, Gaidar2020

_MAIN = "PCA ranking to five"
_VARIANTS = {
    _MAIN: Gaidar2020(),
    "the paper's five": Gaidar2020(selection="paper"),
    "correlation-based": Gaidar2020(selection="cfs"),
    "all 15": Gaidar2020(selection="none"),
    "the paper's five, sym5": Gaidar2020(selection="paper", wavelet="sym5"),
    "the paper's five, DWT": Gaidar2020(selection="paper", transform="dwt"),
}
_CLAIMS = {"accuracy": 0.776, "sensitivity": 0.857, "specificity": 0.86}
_CLASSES = {"between seizures (D)": "D", "seizure (E)": "E"}
_MOST_POINTS = 1000


def reproduce(data: Path, seed: int, workers: Workers) -> Reproduction:
    """Tell seizure epochs from others of the same site. Bonn has no pre-ictal set, so D stands for it."""
    source = load_stand_in(data, seed, workers, classes=_CLASSES, epoch_s=1024 / 416)
    stored = {name: source.cases(recipe) for name, recipe in _VARIANTS.items()}
    found = {name: cases.both_ways(seed, workers, name) for name, cases in stored.items()}
    results = Comparison(
        name="results",
        title="The paper's result",
        note="Its protocol shuffles epochs, so that one recording is on both sides. It also gives a "
        "true-positive rate of 78 %, though that is the sensitivity, and its accuracy lies below both rates: "
        "the claims can't all hold.",
        header=("measure", CLAIMED, PAPERS_PROTOCOL, LEAK_FREE),
        rows=[
            (name, claim, *(getattr(way, name) for way in found[_MAIN])) for name, claim in _CLAIMS.items()
        ],
    )
    variants = Comparison(
        name="variants",
        title="Selections and wavelets",
        note="Accuracy. Features are selected inside each fold. "
        "Unless named, the transform is stationary, by db5.",
        header=("features", PAPERS_PROTOCOL, LEAK_FREE),
        rows=[(name, *(way.accuracy for way in ways)) for name, ways in found.items()],
    )

    cases = stored[_MAIN]
    judged = ~np.isnan(cases.rows[:, :, 0])
    rows, classes = cases.rows[judged].astype(np.float64), cases.classes[np.nonzero(judged)[0]]
    chosen = zip(
        feature_names("gaidar2020"),
        PCARanking().fit(rows).support_,
        CorrelationSelector().fit(rows, classes).support_,
        strict=True,
    )
    selections = Comparison(
        name="selected_features",
        title="Which features are kept",
        note="Selected on all the data, for this table alone.",
        header=("feature", CLAIMED, "PCA ranking", "correlation-based"),
        rows=[
            (name, *("yes" if kept else "no" for kept in (name in PAPERS_FIVE, *own)))
            for name, *own in chosen
        ],
    )
    analysis = PCA(3, random_state=seed)
    scores = analysis.fit_transform(StandardScaler().fit_transform(rows))
    shown = np.random.default_rng(seed).permutation(len(rows))[:_MOST_POINTS]
    cloud = Cloud(
        name="pca",
        caption=f"{len(shown)} epochs on the first three principal components of the 15 scaled features.",
        axes=[
            f"PC{at} ({share:.0%})" for at, share in enumerate(analysis.explained_variance_ratio_, start=1)
        ],
        points={name: scores[shown[classes[shown] == at]] for at, name in enumerate(cases.class_names)},
    )
    bars = Bars(
        name="variants",
        caption="Accuracy of each selection and wavelet.",
        measure="Accuracy",
        labels=list(found),
        series={
            CLAIMED: [_CLAIMS["accuracy"] if name == _MAIN else None for name in found],
            PAPERS_PROTOCOL: [shuffled.accuracy for shuffled, _ in found.values()],
            LEAK_FREE: [separate.accuracy for _, separate in found.values()],
        },
    )
    return Reproduction(
        paper="gaidar2020",
        title="Gaidar and Sudakov (2020): features ranked by PCA",
        accuracy=found[_MAIN][1].accuracy,
        headline="epochs classified correctly from five features ranked by PCA",
        data=source.description,
        stand_in=stand_in_notice("private recordings of 15 rats, pre-ictal against ictal"),
        tables=(results, variants, selections),
        plots=(cloud, bars),
        problems=source.problems,
    )
