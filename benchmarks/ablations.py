"""Each idea against its absence: python -m benchmarks.ablations DATA CLIP_BENCHMARK.py

The folds are those of `accuracy`. To save time the models get a third of the rows, and no threshold.
"""

import runpy
import sys
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.accuracy import N_FOLDS, UNSEEN_SEEDS, assign_folds, benchmark_folders, simulated_night
from ictal.datasets.continuity import Continued
from ictal.datasets.reading import read_study
from ictal.labels.record import Record
from ictal.parallel import Workers, map_threads
from ictal.recipes.default import Default
from ictal.recipes.default_rows import NEEDS_BACKGROUND
from ictal.recipes.recipe import Recipe
from ictal.recordings.montage import scalp_montage
from ictal.training.feature_store import StoredFeatures, store_features
from ictal.training.fitting import cross_fit
from ictal.training.planning import store_study
from ictal.training.sampling import SEIZURE, UNUSED, label_seconds
from scripts.train_bundled import RECIPE
from scripts.training_material import store_material


@dataclass(frozen=True, kw_only=True)
class Ablated(Default):
    gamma: float = RECIPE.gamma
    amplitude: bool = RECIPE.amplitude
    dropped: tuple[str, ...] = ()
    mines: bool = True
    pools: bool = True

    max_rows = Default.max_rows // 3
    tuning_folds = 0

    def fit(self, training, **settings):
        rows = training.rows.copy()
        rows[:, self.columns_of(self.dropped)] = 0
        return super().fit(replace(training, rows=rows), **settings)

    def log_odds(self, probabilities):
        before_s, after_s = self.smoothing_context_s
        return (
            super().log_odds(probabilities)
            if self.pools
            else Recipe.log_odds(self, probabilities[before_s:-after_s])
        )


def variants(material: Sequence[StoredFeatures]) -> dict[str, tuple[Ablated, Sequence[StoredFeatures], int]]:
    recipes = {
        "Everything": Ablated(),
        "With absolute amplitude": Ablated(amplitude=True),
        "Focal loss with γ = 2": Ablated(gamma=2),
        "Log-loss for focal loss": Ablated(gamma=0),
        "No background": Ablated(dropped=NEEDS_BACKGROUND),
        "No comparison with the last minute": Ablated(dropped=("recent", "fall")),
        "No trend, jitter or range": Ablated(dropped=("trend", "jitter", "range")),
        "No rhythm or sharpness of its own": Ablated(dropped=("shape",)),
        "No sustained regularity": Ablated(dropped=("sustained",)),
        "No spectral peaks": Ablated(dropped=("peaks", "rising_peaks")),
        "No change between windows": Ablated(dropped=("change",)),
        "No difference from neighbours": Ablated(dropped=("neighbours",)),
        "No mining or channel weights": Ablated(mines=False),
        "Mean of channels, unsmoothed": Ablated(pools=False),
    }
    kinds = {
        "No varied copies": "varied",
        "No simulated nights": "simulated",
        "No overlaid artefacts and sleep": "disturbed",
        "No overlaid seizures": "implanted",
        "No overlaid likenesses": "likeness",
    }
    materials = {
        name: [part for part in material if part.source.name != kind] for name, kind in kinds.items()
    } | {"All sources weighted alike": [replace(part, weight=1.0) for part in material]}
    return (
        {name: (recipe, material, 0) for name, recipe in recipes.items()}
        | {name: (Ablated(), parts, 0) for name, parts in materials.items()}
        | {"Everything, another seed": (Ablated(), material, 1)}
    )


def table_row(
    recipe: Ablated,
    material: Sequence[StoredFeatures],
    seed: int,
    tests: Sequence[tuple[str, int, StoredFeatures]],
    folds: dict[str, int],
) -> list[str]:
    def judge_fold(fold: int) -> list[tuple[str, np.ndarray]]:
        parts = [replace(part, recipe=recipe) for part in material if folds.get(part.subject) != fold]
        step = cross_fit(parts, seed=seed, n_threads=1).step
        judged = []
        for source, _, part in (test for test in tests if test[1] == fold):
            roles, log_odds = label_seconds(part), replace(part, recipe=recipe).predict(step).log_odds
            judged.append(
                (source, np.c_[roles == SEIZURE, np.nan_to_num(log_odds, nan=-99)][roles != UNUSED])
            )
        return judged

    pieces = defaultdict(list)
    for source, seconds in (
        pair for judged in map_threads(judge_fold, range(N_FOLDS), None) for pair in judged
    ):
        pieces[source].append(seconds)
    seconds = {source: np.concatenate(parts).T for source, parts in pieces.items()}
    ictal_scores = np.concatenate(
        [seconds[source][1, seconds[source][0] > 0] for source in ("chbmit", "siena")]
    )
    return [
        *(f"{roc_auc_score(*seconds[source]):.3f}" for source in ("chbmit", "siena")),
        *(
            f"{(ictal_scores > np.quantile(seconds[source][1], 0.999)).mean():.0%}"
            for source in ("background", "simulated")
        ),
    ]


def main(data: Path, yardstick: dict, scratch: Path) -> None:
    folds, folders = assign_folds(data), benchmark_folders(data, yardstick, scratch)
    sources = {
        labelled: name
        for name in ("chbmit", "siena", "background")
        for labelled in read_study(folders[name]).labelled
    }
    material = store_material(data, Default(), scratch)
    with store_study(list(sources), Default(), workers=Workers()) as (stored, _):
        tests = [(sources[part.source], folds[part.subject], part) for part in stored]
        for seed in UNSEEN_SEEDS:
            night, labelled = (
                simulated_night(seed),
                Record(recording=simulated_night(seed), path=scratch, name="", subject="", events=()),
            )
            settings = {"recipe": Default(), "rate_hz": Default.rate_hz, "any_scalp": True, "folder": scratch}
            part = store_features(labelled, Continued(night), scalp_montage(night.labels), **settings)
            tests.append(("simulated", seed % N_FOLDS, part))
        print(
            "| Variant | AUROC chbmit | AUROC siena | Above real background | Above simulated nights |\n"
            "|---|---|---|---|---|"
        )
        for name, variant in variants(material).items():
            print("|", " | ".join([name, *table_row(*variant, tests, folds)]), "|", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(sys.argv[1]), runpy.run_path(sys.argv[2]), Path(name))
