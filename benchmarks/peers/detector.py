"""A plain detector: MNE loads and filters, NumPy extracts features, and XGBoost classifies.

It is simpler than ictal's: it has 66 columns and 100 trees, and the background is a file's median.
"""

from pathlib import Path

import joblib
import mne
import numpy as np
from scipy import ndimage, signal
from sklearn.metrics import precision_recall_curve, roc_auc_score
from sklearn.model_selection import StratifiedKFold
from xgboost import XGBClassifier

from benchmarks.peers.loading import load
from benchmarks.peers.scaling import counted
from benchmarks.peers.scoring import compare, read_events
from benchmarks.yardsticks.speed_baselines import numpy_features

_NEAR_S = 9
_WINDOW_S = 2
_N_CHANNELS = 18
_MAX_ROWS = 240_000


def classic(windows):
    with np.errstate(all="ignore"):
        return np.nan_to_num(numpy_features(windows), posinf=0, neginf=0)


def cut(raw):
    """Return a window for each second, as a view of shape (n_seconds, n_channels, n_samples)."""
    rate_hz = round(raw.info["sfreq"])
    picks = [name for name in raw.ch_names if name[0].isalpha()][:_N_CHANNELS]
    signal_uv, length = raw.get_data(picks, units="uV").astype(np.float32), round(_WINDOW_S * rate_hz)
    padded = np.pad(signal_uv, ((0, 0), ((length - rate_hz) // 2,) * 2), mode="reflect")
    return np.lib.stride_tricks.sliding_window_view(padded, length, axis=1)[:, ::rate_hz].swapaxes(0, 1)


def extract_features(raw):
    windows = cut(raw)
    pieces = np.array_split(windows, 1 + len(windows) // 1000)
    rows = np.concatenate(joblib.Parallel(n_jobs=-1, prefer="threads")(map(joblib.delayed(classic), pieces)))
    rows = rows.astype(np.float32)
    near = ndimage.uniform_filter1d(rows, _NEAR_S, axis=0)
    return np.concatenate([rows, near, near - np.median(rows[::10], axis=0)], axis=2)


def extract_features_labelled(path):
    rows = extract_features(load(path))
    is_seizure = np.zeros(len(rows), int)
    for start_s, stop_s in read_events(path.with_name(f"{path.stem}_events.tsv"))[0]:
        is_seizure[round(start_s) : round(stop_s)] = 1
    return rows, is_seizure


def predict(classifier, rows):
    flat = rows.reshape(-1, rows.shape[2])
    by_row = classifier.predict_proba(flat)[:, 1]
    return ndimage.uniform_filter1d(by_row.reshape(rows.shape[:2]).mean(axis=1), 5)


def find_events(scores, threshold):
    above = ndimage.binary_opening(ndimage.binary_closing(scores >= threshold, np.ones(10)), np.ones(5))
    return np.flatnonzero(np.diff(above, prepend=False, append=False)).reshape(-1, 2).tolist()


def fit(rows, is_seizure):
    """Return a classifier, and the threshold that does best on three inner folds."""

    def fit_on(seconds):
        # Seizure is rare, so it may take up to half of the rows.
        shuffled, half = np.random.default_rng(0).permutation(seconds), _MAX_ROWS // rows.shape[1] // 2
        seizure = shuffled[is_seizure[shuffled] == 1][:half]
        chosen = np.concatenate([seizure, shuffled[is_seizure[shuffled] == 0][: 2 * half - len(seizure)]])
        flat = rows[chosen].reshape(-1, rows.shape[2])
        return XGBClassifier(colsample_bytree=0.3, max_bin=32).fit(
            flat, is_seizure[chosen].repeat(rows.shape[1])
        )

    held_out = np.empty(len(rows))
    for inner, left_out in StratifiedKFold(3).split(rows, is_seizure):
        held_out[left_out] = predict(fit_on(inner), rows[left_out])
    precision, recall, thresholds = precision_recall_curve(is_seizure, held_out)
    f1 = 2 * precision * recall / np.maximum(precision + recall, 1e-9)
    return fit_on(np.arange(len(rows))), thresholds[f1[:-1].argmax()]


def assess(model, rows, is_seizure):
    scores = predict(model[0], rows)
    auroc = roc_auc_score(is_seizure, scores) if np.ptp(is_seizure) else None
    return auroc, compare(find_events(is_seizure, 1), find_events(scores, model[1]), len(scores))


def train(folder, out):
    parts = [extract_features_labelled(path) for path in Path(folder).rglob("*.edf")]
    joblib.dump(fit(*map(np.concatenate, zip(*parts, strict=True))), out)


def train_on_study(folder, out):
    """Train on one of equal recordings. The rows are bounded, so only the features are scaled."""
    paths = sorted(Path(folder).rglob("*.edf"))
    _warm_up()
    with counted(len(paths)):
        rows, is_seizure = extract_features_labelled(paths[0])
    joblib.dump(fit(rows, is_seizure), out)


def evaluate_study_by_time(folder):
    paths = sorted(Path(folder).rglob("*.edf"))
    _warm_up()
    with counted(len(paths)):
        print(evaluate_by_time(paths[0]))


def _warm_up():
    """Make MNE and the features import what they need, so that it is counted once."""
    raw = mne.io.RawArray(np.eye(2, 2560), mne.create_info(["a", "b"], 256, "eeg"))
    extract_features(raw.filter(0.5, 40))


def evaluate_by_time(path):
    """Train on the first half of a recording, and test on the second."""
    rows, is_seizure = extract_features_labelled(Path(path))
    half = len(rows) // 2
    return assess(fit(rows[:half], is_seizure[:half]), rows[half:], is_seizure[half:])


def detect(raw, model):
    """Return the scores and the events of a filtered recording."""
    scores = predict(model[0], extract_features(raw))
    return scores, find_events(scores, model[1])


def detect_file(path, model_path):
    print(detect(load(path), joblib.load(model_path))[1])


def detect_and_report(path, model_path, out):
    from benchmarks.peers.pictures import write_report

    raw = load(path)
    scores, events = detect(raw, joblib.load(model_path))
    write_report(raw, scores, events, out)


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
        for own in classic(windows.swapaxes(0, 1)):
            self._near += (own - self._near) / _NEAR_S
            self._usual += (own - self._usual) / 480
            rows.append(np.hstack([own, self._near, self._near - self._usual]))
        return self._booster.inplace_predict(np.concatenate(rows)).reshape(len(rows), -1).mean(axis=1)
