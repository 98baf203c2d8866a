"""Training, evaluating and applying a detector: MNE loads and filters, NumPy describes, a library classifies.

It is simpler than ictal's: the default has 66 columns and 100 trees, and the background is a file's median.
"""

import csv
from functools import partial
from pathlib import Path

import joblib
import mne
import numpy as np
from scipy import ndimage, signal
from sklearn.metrics import precision_recall_curve, roc_auc_score
from sklearn.model_selection import StratifiedKFold

from benchmarks.peers.loading import load
from benchmarks.peers.methods import classic, fitted, get_method, in_threads, trees
from benchmarks.peers.scaling import counted
from benchmarks.peers.scoring import compare, read_events

_NEAR_S = 9


def cut(raw, method):
    """Return a window for each second, as a view of shape (n_seconds, n_channels, n_samples)."""
    rate_hz = round(raw.info["sfreq"])
    picks = [name for name in raw.ch_names if name[0].isalpha()][: method.n_channels]
    signal_uv, length = raw.get_data(picks, units="uV").astype(np.float32), round(method.window_s * rate_hz)
    padded = np.pad(signal_uv, ((0, 0), ((length - rate_hz) // 2,) * 2), mode="reflect")
    return np.lib.stride_tricks.sliding_window_view(padded, length, axis=1)[:, ::rate_hz].swapaxes(0, 1)


def describe(raw, method):
    windows = cut(raw, method)
    pieces = np.array_split(windows, 1 + len(windows) // 1000)
    rows = np.concatenate(in_threads(lambda piece: method.describe(piece, raw.info["sfreq"]), pieces))
    rows = rows.astype(np.float32)
    if method.describe is not classic:
        return rows
    near = ndimage.uniform_filter1d(rows, _NEAR_S, axis=0)
    return np.concatenate([rows, near, near - np.median(rows[::10], axis=0)], axis=2)


def describe_labelled(path, method):
    rows = describe(load(path), method)
    is_seizure = np.zeros(len(rows), int)
    for start_s, stop_s in read_events(path.with_name(f"{path.stem}_events.tsv"))[0]:
        is_seizure[round(start_s) : round(stop_s)] = 1
    return rows, is_seizure


def judge(classifier, rows):
    flat = rows.reshape(-1, rows.shape[2])
    has_odds = hasattr(classifier, "predict_proba")
    by_row = classifier.predict_proba(flat)[:, 1] if has_odds else classifier.predict(flat)
    return ndimage.uniform_filter1d(by_row.reshape(rows.shape[:2]).mean(axis=1), 5)


def find_events(scores, threshold):
    above = ndimage.binary_opening(ndimage.binary_closing(scores >= threshold, np.ones(10)), np.ones(5))
    return np.flatnonzero(np.diff(above, prepend=False, append=False)).reshape(-1, 2).tolist()


def fit(rows, is_seizure, method):
    """Return a classifier, and the threshold that does best on three inner folds."""

    def fit_on(seconds):
        # Seizure is rare, so it may take up to half of the rows.
        shuffled, half = np.random.default_rng(0).permutation(seconds), method.max_rows // rows.shape[1] // 2
        seizure = shuffled[is_seizure[shuffled] == 1][:half]
        chosen = np.concatenate([seizure, shuffled[is_seizure[shuffled] == 0][: 2 * half - len(seizure)]])
        flat = rows[chosen].reshape(-1, rows.shape[2])
        return fitted(method.make_classifier, flat, is_seizure[chosen].repeat(rows.shape[1]))

    held_out = np.empty(len(rows))
    for inner, left_out in StratifiedKFold(3).split(rows, is_seizure):
        held_out[left_out] = judge(fit_on(inner), rows[left_out])
    precision, recall, thresholds = precision_recall_curve(is_seizure, held_out)
    f1 = 2 * precision * recall / np.maximum(precision + recall, 1e-9)
    return fit_on(np.arange(len(rows))), thresholds[f1[:-1].argmax()]


def assess(model, rows, is_seizure):
    scores = judge(model[0], rows)
    auroc = roc_auc_score(is_seizure, scores) if np.ptp(is_seizure) else None
    return auroc, compare(find_events(is_seizure, 1), find_events(scores, model[1]), len(scores))


def train(folder, out, recipe="default"):
    method = get_method(recipe)
    parts = [describe_labelled(path, method) for path in Path(folder).rglob("*.edf")]
    joblib.dump(fit(*map(np.concatenate, zip(*parts, strict=True)), method), out)


def train_on_study(folder, out):
    """Train on one of equal recordings. The rows are bounded, so only the describing is scaled."""
    paths, method = sorted(Path(folder).rglob("*.edf")), get_method("default")
    _warm_up(method)
    with counted(len(paths)):
        rows, is_seizure = describe_labelled(paths[0], method)
    joblib.dump(fit(rows, is_seizure, method), out)


def evaluate_study_by_time(folder):
    paths = sorted(Path(folder).rglob("*.edf"))
    _warm_up(get_method("default"))
    with counted(len(paths)):
        print(evaluate_by_time(paths[0]))


def _warm_up(method):
    """Make MNE and the features import what they need, so that it is counted once."""
    raw = mne.io.RawArray(np.eye(2, 2560), mne.create_info(["a", "b"], 256, "eeg"))
    describe(raw.filter(0.5, 40), method)


def evaluate_by_time(path):
    """Train on the first half of a recording, and test on the second."""
    method = get_method("default")
    rows, is_seizure = describe_labelled(Path(path), method)
    half = len(rows) // 2
    return assess(fit(rows[:half], is_seizure[:half], method), rows[half:], is_seizure[half:])


def evaluate_by_record(folder):
    """Hold out whole recordings within each subject. One fold of each is run, and counted for all."""
    method = get_method("default")._replace(make_classifier=partial(trees, n_jobs=1))
    subjects = [
        sorted((describe_labelled(path, method) for path in own.glob("*.edf")), key=lambda one: one[1].any())
        for own in Path(folder).iterdir()
    ]
    # A fold needs a seizure to train on.
    subjects = [parts for parts in subjects if sum(is_seizure.any() for _, is_seizure in parts) > 1]

    def first_fold(parts):
        training = [part for at, part in enumerate(parts) if at % 5]
        model = fit(*map(np.concatenate, zip(*training, strict=True)), method)
        return [assess(model, *part) for part in parts[::5]]

    with counted(np.average([min(5, len(parts)) for parts in subjects], weights=list(map(len, subjects)))):
        print(in_threads(first_fold, subjects))


def detect(raw, model, recipe="default"):
    """Return the scores and the events of a filtered recording."""
    scores = judge(model[0], describe(raw, get_method(recipe)))
    return scores, find_events(scores, model[1])


def detect_file(path, model_path, recipe="default"):
    print(detect(load(path), joblib.load(model_path), recipe)[1])


def detect_and_export(path, model_path, out):
    import edfio

    scores, events = detect(load(path), joblib.load(model_path))
    rows = [(start_s, stop_s - start_s, "Seizure") for start_s, stop_s in events]
    np.savetxt(f"{out}_scores.tsv", np.c_[range(len(scores)), scores], ("%d", "%.6g"), "\t")
    for name in ("_events.tsv", "_annotations.csv", "_edfbrowser.txt"):
        with Path(f"{out}{name}").open("w", newline="") as file:
            csv.writer(file, delimiter="\t" if name.endswith("tsv") else ",").writerows(rows)
    mne.Annotations(*([row[at] for row in rows] for at in range(3))).save(f"{out}_mne.txt", overwrite=True)
    edfio.Edf([], annotations=(edfio.EdfAnnotation(*row) for row in rows)).write(f"{out}_annotations.edf")


def detect_and_report(path, model_path, out):
    from benchmarks.peers.pictures import write_report

    raw = load(path)
    scores, events = detect(raw, joblib.load(model_path))
    write_report(raw, scores, events, out)


def demo(model_path, out):
    from speed_baselines import noise_uv

    signal_uv = noise_uv(19, 1200)
    for start in (300 * 256, 800 * 256):
        signal_uv[:, start : start + 60 * 256] += 150 * np.sin(np.arange(60 * 256) * 2 * np.pi * 3 / 256)
    info = mne.create_info([f"wire{number}" for number in range(len(signal_uv))], 256, "eeg")
    mne.io.RawArray(signal_uv / 1e6, info).export(f"{out}.edf", overwrite=True)
    detect_and_report(f"{out}.edf", model_path, f"{out}.html")


class Stream:
    """Filters whole seconds as they come, and judges the windows that they complete."""

    def __init__(self, model, n_channels, rate_hz):
        self._booster = model[0].get_booster().copy()
        self._booster.set_param({"nthread": 1})
        self._sections = signal.butter(4, (0.5, 40), "bandpass", fs=rate_hz, output="sos")
        self._state = np.zeros((len(self._sections), n_channels, 2))
        self._last_second = np.zeros((n_channels, rate_hz), np.float32)
        self._near = self._usual = 0

    def push(self, chunk_uv):
        filtered, self._state = signal.sosfilt(self._sections, chunk_uv, zi=self._state)
        held, rate_hz = np.hstack([self._last_second, filtered], dtype=np.float32), self._last_second.shape[1]
        self._last_second = held[:, -rate_hz:]
        windows = np.lib.stride_tricks.sliding_window_view(held, 2 * rate_hz, axis=1)[:, ::rate_hz]
        rows = []
        for own in classic(windows.swapaxes(0, 1), None):
            self._near += (own - self._near) / _NEAR_S
            self._usual += (own - self._usual) / 480
            rows.append(np.hstack([own, self._near, self._near - self._usual]))
        return self._booster.inplace_predict(np.concatenate(rows)).reshape(len(rows), -1).mean(axis=1)
