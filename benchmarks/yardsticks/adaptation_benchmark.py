"""Score a detector that is shown one seizure of a person, on that person's other records.

    python -m benchmarks.yardsticks.adaptation_benchmark build CLIPS TRIALS     # CLIPS: chbmit or siena
    for each folder T in TRIALS:
        ictal adapt TRIALS/T/example --out T.ictal
        ictal detect TRIALS/T/test --model T.ictal --out FOUND/T --scores
    python -m benchmarks.yardsticks.adaptation_benchmark score TRIALS FOUND

A person's records are dealt into two halves, and lead-ins are built within a half, so no second of
EEG is on both sides. Each half is the example once: its first seizure is labelled, and its other
seizures are `ignore`. Figures are means over people. Needs numpy, edfio and scikit-learn.
"""

import json
import shutil
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.yardsticks import clip_benchmark as clips

FIGURES = ("auroc", "seizures_found", "specificity")
MIN_BACKGROUND_S = 10


def marks(path):
    return clips.beside(path, "_events.tsv")


def background_s(paths):
    return sum(
        float(clips.rows(marks(path))[0]["recordingDuration"])
        - sum(b - a for a, b in clips.seizures(marks(path)))
        for path in paths
    )


def deal(person):
    records = defaultdict(list)
    for path in sorted(person.glob("*.edf")):
        records[path.stem.rsplit("_", 1)[0]].append(path)
    ordered = sorted(records.values(), key=lambda paths: not any(clips.seizures(marks(p)) for p in paths))
    return [[path for paths in ordered[half::2] for path in paths] for half in (0, 1)]


def build(folder, trials):
    for person in sorted(p for p in folder.iterdir() if p.is_dir()):
        halves = deal(person)
        if not all(
            any(clips.seizures(marks(p)) for p in half) and background_s(half) >= MIN_BACKGROUND_S
            for half in halves
        ):
            continue
        for half, other, paths in zip("ab", "ba", halves, strict=False):
            test, example = trials / f"{person.name}-{other}/test", trials / f"{person.name}-{half}/example"
            with tempfile.TemporaryDirectory() as scratch:
                (copy := Path(scratch, person.name)).mkdir()
                for path in (*paths, *map(marks, paths)):
                    shutil.copy(path, copy)
                clips.build(Path(scratch), test)
            shutil.copytree(test, example, dirs_exist_ok=True)
            for path in [p for p in sorted(example.glob("*/*_events.tsv")) if clips.seizures(p)][1:]:
                path.write_text(path.read_text().replace("\tsz\t", "\tignore\t"))


def score(trials, found):
    people = defaultdict(list)
    for trial in sorted(trials.iterdir()):
        result = clips.score(trial / "test", found / trial.name)
        people[trial.name[:-2]].append([result[name] for name in FIGURES])
    means = {person: np.mean(results, axis=0) for person, results in people.items()}
    worst = min(means, key=lambda person: means[person][0])
    overall = dict(zip(FIGURES, np.mean(list(means.values()), axis=0).round(3).tolist(), strict=False))
    return overall | {"people": len(means), "worst": worst, "worst_auroc": round(float(means[worst][0]), 3)}


if __name__ == "__main__":
    verb, first, second = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
    if verb == "build":
        build(first, second)
    else:
        print(json.dumps(score(first, second)))
