"""Rajaguru and Prabhakar (2016): three classifiers of risk levels after a variational factorisation."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ictal.papers.bonn import THREE_STATES, Bonn
from ictal.papers.cases import Outcome
from ictal.papers.findings import (
    CLAIMED,
    LEAK_FREE,
    PAPERS_PROTOCOL,
    Bars,
    Comparison,
    Reproduction,
)
from ictal.papers.stand_in import load_stand_in, stand_in_notice
from ictal.parallel import Workers
from ictal.recipes.papers import Rajaguru2016
from ictal.scoring.risk_levels import RiskScores

_CLASSIFIERS = {
    "naive Bayes": Rajaguru2016(classifier="naive_bayes"),
    "GMM": Rajaguru2016(classifier="gmm"),
    "genetic kNN": Rajaguru2016(classifier="genetic"),
}
# The paper's Table 2: each measure's name in `RiskScores`, and its value for the three classifiers.
_CLAIMS = {
    "perfect (PC)": ("perfect", (0.8048, 0.95, 0.8513)),
    "missed (MC)": ("missed", (0.1319, 0.0409, 0.0076)),
    "false alarms (FA)": ("false_alarm", (0.0631, 0.009, 0.1409)),
    "performance index": ("performance_index", (0.7526, 0.9465, 0.8134)),
    "paper's sensitivity": ("risk_sensitivity", (0.9368, 0.9805, 0.859)),
    "paper's specificity": ("risk_specificity", (0.868, 0.959, 0.9923)),
    "paper's accuracy": ("risk_accuracy", (0.9024, 0.9697, 0.9256)),
    "time delay, s": ("time_delay_s", (2.4, 2.14, 1.74)),
    "quality value": ("quality_value", (17.35, 22.5, 17.9)),
}
# Few, since each is a full run of the genetic algorithm.
_N_FOLDS = 3
_USUAL = ("accuracy", "sensitivity", "specificity")


def reproduce(data: Path, seed: int, workers: Workers) -> Reproduction:
    """Classify epochs of 2 s; of Bonn, three from each segment, as the paper takes three of each record."""
    source = load_stand_in(data, seed, workers, classes=THREE_STATES, epoch_s=2, most=3)
    if isinstance(source, Bonn):
        source = replace(source, n_folds=_N_FOLDS)
    cases = source.cases(Rajaguru2016())
    found = {
        name: replace(cases, recipe=recipe).both_ways(seed, workers, name)
        for name, recipe in _CLASSIFIERS.items()
    }
    header = ("measure", "classifier", CLAIMED, PAPERS_PROTOCOL, LEAK_FREE)
    risks = Comparison(
        name="risk_measures",
        title="Table 2: the paper's own measures",
        note="The classes, in their order, stand for its risk levels. It gives no split; that is read "
        "here as shuffling epochs. Measures are averaged over folds, where it averages over patients. Its "
        "sensitivity is PC/(PC+FA), its specificity PC/(PC+MC), and its accuracy their mean.",
        header=header,
        rows=[
            (label, name, claimed, *(_mean_risk(outcome, measure) for outcome in found[name]))
            for label, (measure, claims) in _CLAIMS.items()
            for name, claimed in zip(found, claims, strict=True)
        ],
        in_units=("time delay, s", "quality value"),
    )
    claimed_right = dict(zip(found, _CLAIMS["perfect (PC)"][1], strict=True))
    commonest = np.bincount(cases.classes).max() / len(cases.classes)
    usual = Comparison(
        name="usual_measures",
        title="The usual measures",
        note="Accuracy is the paper's PC. Sensitivity and specificity are of seizure against the rest. "
        f"Always naming the commonest class has an accuracy of {100 * commonest:.1f} %.",
        header=header,
        rows=[
            (
                measure,
                name,
                claimed_right[name] if measure == "accuracy" else None,
                *(getattr(outcome, measure) for outcome in found[name]),
            )
            for measure in _USUAL
            for name in found
        ],
    )
    plots = [
        Bars(
            name=measure,
            caption=f"The paper's measure “{label}”, after the factorisation.",
            measure=label[0].upper() + label[1:],
            labels=list(found),
            series={
                CLAIMED: claims,
                PAPERS_PROTOCOL: [_mean_risk(shuffled, measure) for shuffled, _ in found.values()],
                LEAK_FREE: [_mean_risk(separate, measure) for _, separate in found.values()],
            },
        )
        for label, (measure, claims) in _CLAIMS.items()
        if measure in ("perfect", "risk_sensitivity", "risk_specificity")
    ]
    return Reproduction(
        paper="rajaguru2016",
        title="Rajaguru and Prabhakar (2016): variational Bayesian factorisation",
        accuracy=found["GMM"][1].accuracy,
        headline="epochs classified correctly by the Gaussian mixtures",
        data=source.description,
        stand_in=stand_in_notice("private 16-channel recordings of 20 patients"),
        tables=(usual, risks),
        plots=plots,
        problems=source.problems,
    )


def _mean_risk(outcome: Outcome, measure: str) -> float:
    return float(np.mean([getattr(RiskScores.count(*fold), measure) for fold in outcome.by_fold]))
