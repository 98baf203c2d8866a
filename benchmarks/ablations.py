"""What each stage and the pooling are worth: python -m benchmarks.ablations DATA WORK

It changes the fold models of `benchmarks.accuracy`, which it shares WORK with, and trains nothing anew.
"""

import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import ictal
from benchmarks.accuracy import assign_folds, clip_folders, focal, fold_models, score_folder

type Change = Callable[[ictal.Detector], ictal.Detector]


def with_networks(**changes: float) -> Change:
    return lambda detector: replace(
        detector, added_stages=(replace(detector.added_stages[0], **changes), *detector.added_stages[1:])
    )


def with_recipe(**changes: int) -> Change:
    return lambda detector: replace(detector, recipe=replace(detector.recipe, **changes))


VARIANTS: dict[str, Change] = {
    "Everything": lambda detector: detector,
    "Trees alone": lambda detector: replace(detector, added_stages=()),
    "No gain veto": lambda detector: replace(detector, added_stages=detector.added_stages[:1]),
    "Networks in every second": with_networks(gate=-99),
    "Trees averaged over all channels": with_recipe(top_channels=99),
    "Trees not averaged over time": with_recipe(smoothing_s=1),
}


def table_row(data: Path, work: Path, change: Change) -> list[str]:
    folds, folders = assign_folds(data), clip_folders(data, work)
    detectors = [change(detector) for detector in fold_models(data, work)]
    sets = [(folders[name], ictal.read) for name in ("chbmit", "siena", "onsets")] + [
        (folders["chbmit"], focal)
    ]
    return [
        f"{score_folder(folder, lambda path: detectors[folds[path.parent.name]], read)['auroc']:.3f}"
        for folder, read in sets
    ]


if __name__ == "__main__":
    print("| AUROC | CHB-MIT | Siena | Onsets | CHB-MIT, left in two pairs |\n|---|--:|--:|--:|--:|")
    for name, change in VARIANTS.items():
        print("|", " | ".join([name, *table_row(*map(Path, sys.argv[1:3]), change)]), "|", flush=True)
