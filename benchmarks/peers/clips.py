"""Classifying the Bonn clips: NumPy features of each clip's pieces, and a calibrated SVM."""

from pathlib import Path

import joblib
import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.peers.methods import classic, in_threads

_N_PIECES = 3


def load(folder):
    paths = sorted(Path(folder).glob("*/*.[tT][xX][tT]"))
    classes = np.unique([path.parent.name for path in paths], return_inverse=True)[1]
    return np.array([np.loadtxt(path, np.float32) for path in paths]), classes


def describe(clips):
    pieces = clips[:, : clips.shape[1] // _N_PIECES * _N_PIECES].reshape(len(clips), _N_PIECES, -1)
    return np.arcsinh(classic(pieces, None))


def fit(rows, classes):
    model = make_pipeline(StandardScaler(), CalibratedClassifierCV(SVC(C=10), ensemble=False))
    return model.fit(rows.reshape(-1, rows.shape[2]), classes.repeat(_N_PIECES))


def probabilities(model, rows):
    return model.predict_proba(rows.reshape(-1, rows.shape[2])).reshape(len(rows), _N_PIECES, -1).mean(axis=1)


def cross_validate(clips, classes):
    rows = describe(clips)

    def run(fold):
        predicted = probabilities(fit(rows[fold[0]], classes[fold[0]]), rows[fold[1]]).argmax(axis=1)
        return confusion_matrix(classes[fold[1]], predicted)

    return sum(in_threads(run, StratifiedKFold(10).split(rows, classes)))


def train(folder, out):
    clips, classes = load(folder)
    joblib.dump(fit(describe(clips), classes), out)


def predict(model_path, path):
    clips = load(path)[0] if Path(path).is_dir() else np.loadtxt(path, np.float32)[None]
    print(probabilities(joblib.load(model_path), describe(clips)).round(3).tolist())


def draw(confusion, out):
    from matplotlib.figure import Figure

    figure = Figure()
    axes = figure.subplots()
    axes.imshow(confusion)
    for (row, column), count in np.ndenumerate(confusion):
        axes.text(column, row, count)
    figure.savefig(out, format="png")


def evaluate(folder, out):
    draw(cross_validate(*load(folder)), out)
