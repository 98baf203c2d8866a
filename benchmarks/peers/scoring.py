"""Scoring event files with timescoring, the library of SzCORE."""

import csv
from pathlib import Path

from timescoring.annotations import Annotation
from timescoring.scoring import EventScoring, SampleScoring

from benchmarks.peers.scaling import counted

_N_FILES = 50


def read_events(path):
    """Return the seizures as (start, stop) in seconds, and the recording's length."""
    with Path(path).open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    seizures = [(float(row["onset"]), float(row["duration"])) for row in rows if row["eventType"] != "bckg"]
    return [(onset, onset + length) for onset, length in seizures], int(float(rows[0]["recordingDuration"]))


def compare(reference, found, duration_s):
    sides = Annotation(reference, 1, duration_s), Annotation(found, 1, duration_s)
    return EventScoring(*sides).f1, SampleScoring(*sides).f1


def score(reference_folder, found_folder):
    paths = list(Path(reference_folder).rglob("*_events.tsv"))
    with counted(max(1, len(paths) / _N_FILES)):
        for path in paths[:_N_FILES]:
            reference, duration_s = read_events(path)
            found, _ = read_events(found_folder / path.relative_to(reference_folder))
            print(path, compare(reference, found, duration_s))
