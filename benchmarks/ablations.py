"""What each stage is worth: python -m benchmarks.ablations DATA WORK

It takes stages off the fold models of `benchmarks.accuracy`, with which it shares WORK.
"""

import sys
from dataclasses import replace
from pathlib import Path

import ictal
from benchmarks.accuracy import assign_folds, clip_folders, focal, fold_models, score_folder

VARIANTS = {"Trees": 0, "Trees and networks": 1, "Trees, networks and gain veto": 2}


def table_row(data: Path, work: Path, n_added_stages: int) -> list[str]:
    folds, folders = assign_folds(data), clip_folders(data, work)
    detectors = [
        replace(detector, added_stages=detector.added_stages[:n_added_stages])
        for detector in fold_models(data, work)
    ]
    sets = [(folders[name], ictal.read) for name in ("chbmit", "siena", "onsets")] + [
        (folders["chbmit"], focal)
    ]
    return [
        f"{score_folder(folder, lambda path: detectors[folds[path.parent.name]], read)['auroc']:.3f}"
        for folder, read in sets
    ]


if __name__ == "__main__":
    print("| AUROC | CHB-MIT | Siena | Onsets | CHB-MIT, left in two pairs |\n|---|--:|--:|--:|--:|")
    for name, n_added_stages in VARIANTS.items():
        print("|", " | ".join([name, *table_row(*map(Path, sys.argv[1:3]), n_added_stages)]), "|", flush=True)
