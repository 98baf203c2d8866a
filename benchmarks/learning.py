"""The commands that train, evaluate and score, as whole processes."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import ictal
from benchmarks import inputs
from benchmarks.processes import ICTAL, SCRIPT, detect, run, run_peer, run_peer_in_part
from benchmarks.rows import Row
from ictal.files import write_text
from ictal.labels.szcore import format_events
from ictal.recipes import RECIPES
from ictal.recordings.writing import write_edf

N_PEOPLE = 10
HOURS_EACH = 10
N_SCORED = 1000
CLIPS_PEER = "A script: 22 NumPy features, not 404, and scikit-learn's SVM"

_RECIPE_PEERS = {
    "default": SCRIPT,
    "kumar2022": f"{SCRIPT}, with log-loss and smaller trees",
    "rajaguru2016": "A script: MNE, PCA and scikit-learn's mixtures",
    "gaidar2020": "A script: MNE, NumPy features and scikit-learn's SVM",
    "rajendran2019": "A script: MNE, Burg in NumPy, and one round of 11 of the SVM layers",
    "murugavel2016": "A script: MNE, NumPy features and scikit-learn's SVM",
}
_PAPER_PEERS_LACK = {
    "kumar2022": ", whose trees have a quarter of the leaves",
    "gaidar2020": ", with no selection or search for related clips",
    "murugavel2016": ", all RBF, with no selection or search for related clips",
}


def training(_, scratch: Path) -> Iterator[Row]:
    study, model, hours = scratch / "study", scratch / "model.ictal", N_PEOPLE * HOURS_EACH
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


def scoring(_, scratch: Path) -> Iterator[Row]:
    for title, n_files in (("one day", 1), (f"{N_SCORED:,} days", N_SCORED)):
        sides = scratch / f"reference{n_files}", scratch / f"found{n_files}"
        for side, n_events in zip(sides, (3, 12), strict=True):
            text = format_events(inputs.spread_events(n_events, 86_400), duration_s=86_400, start=None)
            for number in range(n_files):
                write_text(side / f"sub-{number // 10}" / f"day{number}_events.tsv", text)
        peer_s, _ = run_peer("scoring.score", *sides)
        peer = "`csv` and timescoring, with no checks" + " (50 days, scaled up)" * (n_files > 1)
        yield Row(f"`score`, {title}", *run(*ICTAL, "score", *sides, repeats=2), peer, peer_s)


def paper_recipes(_, scratch: Path) -> Iterator[Row]:
    hour, model, theirs = inputs.hour(), scratch / "model.ictal", scratch / "model.joblib"
    for recipe in RECIPES:
        ours = run(*ICTAL, "train", hour.parent, "--recipe", recipe, "--out", model)
        peer_s, _ = run_peer("detector.train", hour.parent, theirs, recipe)
        yield Row(f"`train --recipe {recipe}`, 1 h", *ours, _RECIPE_PEERS[recipe], peer_s)
        ours = detect(scratch, hour, "--model", model, repeats=1)
        peer_s, _ = run_peer("detector.detect_file", hour, theirs, recipe)
        yield Row(f"`detect` with that `{recipe}` model, 1 h", *ours, "The same", peer_s)


def real_recordings(_, scratch: Path) -> Iterator[Row]:
    clips = inputs.real_data("chbmit")
    ours = run(*ICTAL, "evaluate", clips, "--split", "record", "--out", scratch)
    peer = f"{SCRIPT} (a fold for each subject, scaled up)", run_peer("detector.evaluate_by_record", clips)[0]
    yield Row("`evaluate --split record`, chbmit clips", *ours, *peer)


def segments(_, scratch: Path) -> Iterator[Row]:
    def command(*arguments: object):
        return run(*ICTAL, "segments", *arguments, "--rate", inputs.BONN_RATE_HZ)

    bonn, model, theirs = inputs.real_data("bonn"), scratch / "model.ictal", scratch / "model.joblib"
    peer_s, _ = run_peer("clips.train", bonn, theirs)
    yield Row("`segments train`, Bonn", *command("train", bonn, "--out", model), CLIPS_PEER, peer_s)
    for title, path in (("one clip", min(bonn.glob("Z/*"))), ("Bonn", bonn)):
        peer_s, _ = run_peer("clips.predict", theirs, path)
        yield Row(
            f"`segments predict`, {title}", *command("predict", path, "--model", model), "The same", peer_s
        )
    ours, (peer_s, _) = command("evaluate", bonn, "--out", scratch), run_peer("clips.evaluate", bonn, theirs)
    yield Row("`segments evaluate`, Bonn", *ours, "The same, with no search for related clips", peer_s)


def papers(_, scratch: Path) -> Iterator[Row]:
    for paper in RECIPES[1:]:
        data = inputs.real_data("chbmit" if paper == "kumar2022" else "bonn")
        ours = run(*ICTAL, "reproduce", paper, "--data", data, "--out", scratch / paper)
        extra = [_count_masks(data)] if paper == "rajaguru2016" else []
        peer_s, _ = run_peer(f"papers.{paper}", data, scratch / "chart.png", *extra)
        lack = _PAPER_PEERS_LACK.get(paper, "")
        peer = f"A script with as many fits of the nearest library models{lack} (a part, scaled up)"
        yield Row(f"`reproduce {paper}`", *ours, peer, peer_s)


def _count_masks(bonn: Path) -> int:
    """Return how many distinct masks the genetic search scores in a fold like the peer's."""
    from benchmarks.estimators import _WatchedSearch
    from benchmarks.peers.papers import genetic_fold, raw_epochs

    search = _WatchedSearch().fit(*genetic_fold(*raw_epochs(bonn)))
    return len(np.unique(np.concatenate(search.asked_), axis=0))
