"""Each Siena seizure's side against the clinicians': python -m benchmarks.side DATA WORK

The models are those of `benchmarks.accuracy`, each of which has not seen the people that it is tested on.
"""

import csv
import sys
from collections import Counter
from pathlib import Path

import ictal
from benchmarks.accuracy import assign_folds, clip_folders, fold_models
from benchmarks.yardsticks.clip_benchmark import beside, seizures

if __name__ == "__main__":
    data, work = map(Path, sys.argv[1:3])
    with (data / "labels" / "siena" / "subject_info.csv").open() as file:
        people = csv.DictReader(file, skipinitialspace=True)
        sides = {row["patient_id"]: {"L": "left", "R": "right"}.get(row["lateralization"]) for row in people}
    detectors, folds, counts = fold_models(data, work), assign_folds(data), Counter()
    for path in sorted(clip_folders(data, work)["siena"].rglob("*.edf")):
        person = path.parent.name
        for onset_s, end_s in seizures(beside(path, "_events.tsv")):
            events = ictal.detect(path, detectors[folds[person]]).events
            side = next((one.side for one in events if one.end_s > onset_s and one.onset_s < end_s), "missed")
            if side in ("left", "right"):
                side = "correct" if side == sides[person] else "wrong"
            counts[side] += 1
    print(dict(counts))
