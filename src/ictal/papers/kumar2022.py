"""Kumar et al. (2022): a focal-loss model per patient, on CHB-MIT."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ictal.errors import TrainingError
from ictal.papers.cases import Cases, Outcome
from ictal.papers.findings import (
    CLAIMED,
    LEAK_FREE,
    PAPERS_PROTOCOL,
    Bars,
    Cell,
    Comparison,
    Reproduction,
)
from ictal.papers.windows import load_labelled, record_folds, window_cases
from ictal.parallel import Workers
from ictal.recipes.papers import Kumar2022
from ictal.training.feature_store import StoredFeatures
from ictal.training.planning import store_study

_N_FOLDS = 5
_MEASURES = ("sensitivity", "specificity", "accuracy")
_LOSSES = {"focal loss": Kumar2022(), "log-loss": Kumar2022(gamma=0.0)}
_CLAIMED_MEANS = (0.9998, 0.9997, 0.99995)
_CLAIMED_ACCURACY = {f"chb{number:02}": 1.0 for number in range(1, 25)} | {
    "chb14": 0.9996,
    "chb19": 0.9997,
    "chb22": 0.9998,
    "chb24": 0.9999,
}
_PAPERS_HOURS = 983


def reproduce(data: Path, seed: int, workers: Workers) -> Reproduction:
    """Cross-validate within each patient, with shuffled windows and with whole records held out."""
    study = load_labelled(data)
    problems, skipped, hours = list(study.problems), [], 0.0
    found: dict[tuple[str, str], dict[str, Outcome]] = defaultdict(dict)
    for subject in sorted({recording.subject for recording in study.labelled}):
        own = [recording for recording in study.labelled if recording.subject == subject]
        try:
            with store_study(own, _LOSSES["focal loss"], workers=workers) as (stored, failures):
                problems += failures
                cases = _patients_cases(stored)
            for loss, recipe in _LOSSES.items():
                outcomes = replace(cases, recipe=recipe).both_ways(seed, workers, f"{subject}, {loss}")
                found[loss, PAPERS_PROTOCOL][subject], found[loss, LEAK_FREE][subject] = outcomes
        except TrainingError as error:
            skipped.append(f"{subject} is left out. {error}")
            continue
        hours += sum(part.duration_s for part in stored) / 3600
    if not found:
        raise TrainingError("\n".join([*problems, *skipped]))

    means = {key: [_mean(own, measure) for measure in _MEASURES] for key, own in found.items()}
    leaky, clean = found["focal loss", PAPERS_PROTOCOL], found["focal loss", LEAK_FREE]
    claims = {name: (1.0, 1.0, _CLAIMED_ACCURACY[name]) for name in clean if name in _CLAIMED_ACCURACY}
    stand_in = None
    if len(claims) < len(clean) or hours < 0.9 * _PAPERS_HOURS:
        stand_in = (
            f"Stand-in data. The paper used all {_PAPERS_HOURS} h of CHB-MIT, 0.3 % of it seizure; this is "
            f"{hours:.3g} h. Accuracy and specificity here say little about real monitoring."
        )
    measured: list[list[Cell]] = [[loss, way, *own] for (loss, way), own in means.items()]
    means_table = Comparison(
        name="means",
        title="Table 1: means over patients",
        note="The paper does not say how it split its windows; its protocol is read here as shuffling them. "
        "Leak-free folds hold out whole records of the same patient.",
        header=("loss", "figures", *_MEASURES),
        rows=[["focal loss", CLAIMED, *_CLAIMED_MEANS], *measured],
    )
    patients_table = Comparison(
        name="patients",
        title="Table 2: each patient, focal loss",
        note="chb21 is the same person as chb01, and is counted with it.",
        header=(
            "patient",
            *(f"{way} {name}" for way in (CLAIMED, PAPERS_PROTOCOL, LEAK_FREE) for name in _MEASURES),
        ),
        rows=[
            (
                subject,
                *claims.get(subject, (None,) * 3),
                *(getattr(way[subject], measure) for way in (leaky, clean) for measure in _MEASURES),
            )
            for subject in clean
        ],
    )
    bars = Bars(
        name="patients",
        caption="Each patient's accuracy with the focal loss.",
        measure="Accuracy",
        labels=list(clean),
        series={
            CLAIMED: [_CLAIMED_ACCURACY.get(subject) for subject in clean],
            PAPERS_PROTOCOL: [outcome.accuracy for outcome in leaky.values()],
            LEAK_FREE: [outcome.accuracy for outcome in clean.values()],
        },
    )
    measured_on = f"{hours:.3g} h of {len(clean)} patient(s), in windows of 2 s that don't overlap."
    return Reproduction(
        paper="kumar2022",
        title="Raveendra Kumar et al. (2022): focal-loss XGBoost",
        accuracy=means["focal loss", LEAK_FREE][-1],
        headline="mean over patients, focal loss, whole records held out",
        data=" ".join([measured_on, *skipped]),
        stand_in=stand_in,
        tables=(means_table, patients_table),
        plots=(bars,),
        problems=problems,
    )


def _patients_cases(stored: Sequence[StoredFeatures]) -> Cases:
    if not stored:
        raise TrainingError("None of the recordings could be read.")
    return window_cases(stored, record_folds(stored, _N_FOLDS))


def _mean(outcomes: dict[str, Outcome], measure: str) -> float:
    figures = np.array([getattr(outcome, measure) for outcome in outcomes.values()])
    defined = figures[~np.isnan(figures)]
    return float(defined.mean()) if len(defined) else float("nan")
