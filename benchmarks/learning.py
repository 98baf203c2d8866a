"""The commands that train, evaluate and score, as whole processes."""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import ictal
from benchmarks import inputs
from benchmarks.processes import ICTAL, SCRIPT, run, run_peer, run_peer_in_part
from benchmarks.timing import Row
from ictal.files import write_text
from ictal.labels.szcore import format_events
from ictal.recordings.writing import write_edf

N_PEOPLE = 10
HOURS_EACH = 10
N_SCORED = 1000
N_SHEET_ROWS = 100_000


def training(scratch: Path) -> Iterator[Row]:
    study, model, hours = scratch / "study", scratch / "model.ictal", N_PEOPLE * HOURS_EACH
    hour = inputs.hour().parent
    peer_s, _ = run_peer("detector.train", hour, scratch / "model.joblib", repeats=2)
    yield Row("`train`, 1 h", *run(*ICTAL, "train", hour, "--out", model, repeats=2), SCRIPT, peer_s)
    _write_study(study)
    one, whole = run_peer_in_part("detector.train_on_study", study, scratch / "model.joblib")
    ours = run(*ICTAL, "train", study / "p0", "--out", model)
    yield Row(f"`train`, {HOURS_EACH} h", *ours, SCRIPT, one.seconds)
    scaled = f"{SCRIPT} (one person, scaled up)"
    yield Row(f"`train`, {hours} h", *run(*ICTAL, "train", study, "--out", model), scaled, whole.seconds)
    ours = run(*ICTAL, "evaluate", study, "--split", "time", "--folds", 1, "--out", scratch / "scores")
    peer_s, _ = run_peer("detector.evaluate_study_by_time", study)
    yield Row(f"`evaluate --split time --folds 1`, {hours} h", *ours, scaled, peer_s)


def _write_study(study: Path) -> None:
    """Write a simulated night with 0.3 % of seizure, and copies at other gains, which are quicker made."""
    duration_s = round(3600 * HOURS_EACH)
    seizures = inputs.spread_events(3, duration_s, length_s=36)
    first = inputs.write_labelled(study / "p0" / "night.edf", duration_s, seizures)
    night = ictal.read(first)
    signal_uv = night.read()
    for person in range(1, N_PEOPLE):
        signal_uv *= 0.95
        copy = ictal.Recording.from_array(signal_uv, 256, night.labels, start=night.start)
        write_edf(copy, study / f"p{person}" / first.name)
        shutil.copy(first.with_name("night_events.tsv"), study / f"p{person}")


def sheets(scratch: Path) -> Iterator[Row]:
    day, sheet = inputs.day(), scratch / "seizures.csv"
    rows = (f"{day.name},{0.8 * at:.1f},{0.8 * at + 0.5:.1f},focal\n" for at in range(N_SHEET_ROWS))
    write_text(sheet, "file,start (s),end (s),type\n" + "".join(rows))
    yield Row(f"`inspect`, a sheet of {N_SHEET_ROWS:,} rows", *run(*ICTAL, "inspect", day, "--labels", sheet))


def scoring(scratch: Path) -> Iterator[Row]:
    sides = scratch / "reference", scratch / "found"
    for side, n_events in zip(sides, (3, 12), strict=True):
        events = [replace(event, confidence=None) for event in inputs.spread_events(n_events, 86_400)]
        text = format_events(events, duration_s=86_400, start=None)
        for number in range(N_SCORED):
            write_text(side / f"sub-{number // 10}" / f"day{number}_events.tsv", text)
    peer = "`csv` and timescoring, with no checks (50 days, scaled up)", run_peer("scoring.score", *sides)[0]
    yield Row(f"`score`, {N_SCORED:,} days", *run(*ICTAL, "score", *sides, repeats=2), *peer)
