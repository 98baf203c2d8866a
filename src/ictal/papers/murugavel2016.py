"""Murugavel et al. (2016): the five Bonn sets by multiclass SVMs."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from ictal.papers.bonn import Bonn
from ictal.papers.cases import Cases, Outcome
from ictal.papers.findings import (
    CLAIMED,
    LEAK_FREE,
    PAPERS_PROTOCOL,
    Bars,
    Comparison,
    Confusion,
    Reproduction,
)
from ictal.parallel import Workers
from ictal.recipes.papers import Murugavel2016


class _Clinical(Murugavel2016):
    """Parts seizures from the rest, then scalp from depth electrodes, then each pair."""

    tree: ClassVar[tuple[Any, ...]] = (4, ((0, 1), (2, 3)))


_FULL = _Clinical()
_FOUR = _Clinical(features="min_max_mean_sd", selection="none", scheme="one_against_one")
_N_HALVINGS = 10
# Each row's recipe, and the accuracy claimed for "50/50" and for "100/100".
_TABLE_2 = {
    "min, max, mean, SD": (_FOUR, 0.8352, 0.999),
    "min, max, mean": (replace(_FOUR, features="min_max_mean"), 0.813, 0.993),
    "min, max, SD": (replace(_FOUR, features="min_max_sd"), 0.8238, 0.9594),
    "mean": (replace(_FOUR, features="mean"), 0.6563, 0.66083),
    "SD": (replace(_FOUR, features="sd"), 0.8493, 0.9277),
}
_TABLE_3 = {
    "RBF": (_FOUR, 0.8352),
    "ERBF": (replace(_FOUR, kernel="erbf"), 0.8182),
    "polynomial": (replace(_FOUR, kernel="polynomial"), 0.8078),
    "linear": (replace(_FOUR, kernel="linear"), 0.7923),
}
_VARIANTS = {
    "hierarchical, fuzzy selection": _FULL,
    "one against one": replace(_FULL, scheme="one_against_one"),
    "one against the rest": replace(_FULL, scheme="one_against_rest"),
    "no selection": replace(_FULL, selection="none"),
    "reconstructed sub-bands": replace(_FULL, subbands="reconstructed"),
}


def reproduce(data: Path, seed: int, workers: Workers) -> Reproduction:
    """Classify whole segments by each set of features, kernel and scheme."""
    bonn = Bonn.load(data, seed, workers)

    @cache
    def measure(recipe: Murugavel2016) -> tuple[Outcome, Outcome, Outcome]:
        return _measure(bonn.cases(recipe), seed, workers)

    def held_out(recipe: Murugavel2016) -> list[float]:
        return [outcome.accuracy for outcome in measure(recipe)[:2]]

    features = Comparison(
        name="features",
        title="Table 2: statistics of the five sub-bands",
        note="RBF, one against one. The paper's protocol, “50/50”, trains on a random half; this is the "
        f"mean of {_N_HALVINGS} halvings. Leak-free folds train on four fifths, which can outweigh the leak. "
        "“100/100” is read as testing on the training data: those two columns are not accuracies.",
        header=(
            "features",
            CLAIMED,
            PAPERS_PROTOCOL,
            LEAK_FREE,
            "claimed 100/100",
            "tested on training data",
        ),
        rows=[
            (name, halves, *held_out(recipe), whole, measure(recipe)[2].accuracy)
            for name, (recipe, halves, whole) in _TABLE_2.items()
        ],
    )
    kernels = Comparison(
        name="kernels",
        title="Table 3: kernels",
        note="The four statistics, one against one. ERBF is taken to be the exponential RBF.",
        header=("kernel", CLAIMED, PAPERS_PROTOCOL, LEAK_FREE),
        rows=[(name, claim, *held_out(recipe)) for name, (recipe, claim) in _TABLE_3.items()],
    )
    variants = Comparison(
        name="variants",
        title="The whole method: 53 features",
        note="RBF. Each row changes one thing in the first. The paper describes these, but gives no figure.",
        header=("variant", PAPERS_PROTOCOL, LEAK_FREE),
        rows=[(name, *held_out(recipe)) for name, recipe in _VARIANTS.items()],
    )
    bars = Bars(
        name="features",
        caption="Five-class accuracy from each set of sub-band statistics.",
        measure="Accuracy",
        labels=list(_TABLE_2),
        series={
            CLAIMED: [claim for _, claim, _ in _TABLE_2.values()],
            PAPERS_PROTOCOL: [held_out(recipe)[0] for recipe, _, _ in _TABLE_2.values()],
            LEAK_FREE: [held_out(recipe)[1] for recipe, _, _ in _TABLE_2.values()],
        },
    )
    headline = measure(_FULL)[1]
    confusion = Confusion(
        name="confusion_matrix",
        caption="The whole method, leak-free.",
        class_names=bonn.segments.class_names,
        counts=headline.confusion,
    )
    return Reproduction(
        paper="murugavel2016",
        title="Murugavel et al. (2016): multiclass SVMs on the Bonn sets",
        accuracy=headline.accuracy,
        headline="five classes; 53 features, fuzzy selection and the hierarchical RBF SVM",
        data=bonn.description,
        stand_in=None,
        tables=(features, kernels, variants),
        plots=(bars, confusion),
        problems=bonn.problems,
    )


def _measure(cases: Cases, seed: int, workers: Workers) -> tuple[Outcome, Outcome, Outcome]:
    """Return the outcomes on random halves, on leak-free folds, and on the training data itself."""
    everything = np.arange(len(cases.classes))
    halves = [cases.shuffled(2, seed + repeat)[0] for repeat in range(_N_HALVINGS)]
    return (
        cases.classify(halves, seed, workers, "Halves"),
        cases.classify(cases.separate, seed, workers, "Leak-free folds"),
        cases.classify([(everything, everything)], seed, workers, "Training data"),
    )
