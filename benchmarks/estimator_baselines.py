"""Peers for the estimators that scikit-learn does not have, built from its parts or from plain NumPy."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial.distance import cdist
from scipy.special import softmax
from scipy.stats import kruskal
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier

from benchmarks.feature_baselines import burg


def rank_scores(rows, classes):
    return kruskal(*(rows[classes == number] for number in np.unique(classes))).statistic


def entropy_cut_scores(rows, classes):
    """Cut each feature by entropy, down to about the gain that Fayyad and Irani's rule asks for."""
    tree = DecisionTreeClassifier(criterion="entropy", min_impurity_decrease=20 / len(rows))
    return np.array([tree.fit(column[:, None], classes).get_n_leaves() for column in rows.T])


def erbf(rows, points):
    return np.exp(cdist(rows, points) / -np.sqrt(rows.shape[1]))


def mask_fitness(rows, classes, groups, mask):
    """Return the balanced accuracy of three neighbours from other groups. `rows` is float32."""
    chosen, votes = rows[:, mask], np.zeros((len(rows), classes.max() + 1))
    half_norms = np.vecdot(chosen, chosen) / 2
    for first in range(0, len(rows), 128):
        block = slice(first, first + 128)
        nearness = chosen[block] @ chosen.T - half_norms
        nearness[groups[block, None] == groups] = -np.inf
        each = np.arange(len(nearness))
        # Three passes of argmax are several times faster than one of argpartition.
        for _ in range(3):
            nearest = nearness.argmax(axis=1)
            votes[first + each, classes[nearest]] += 1
            nearness[each, nearest] = -np.inf
    return np.mean(np.bincount(classes, votes.argmax(axis=1) == classes) / np.bincount(classes))


class BurgByAIC:
    def fit(self, windows, _):
        errors = np.concatenate([burg(batch)[1] for batch in self._batches(windows)])
        self.order = 1 + np.argmin(windows.shape[1] * np.log(errors).mean(axis=0) + 2 * np.arange(10))

    def transform(self, windows):
        return np.concatenate([burg(batch, self.order)[0] for batch in self._batches(windows)])

    def _batches(self, windows):
        return np.array_split(windows, 1 + windows.size // 2**16)


class MixturePerClass:
    def fit(self, rows, classes):
        self.log_priors = np.log(np.bincount(classes) / len(classes))
        self.mixtures = [
            GaussianMixture(2, covariance_type="diag", random_state=0).fit(rows[classes == number])
            for number in np.unique(classes)
        ]

    def predict(self, rows):
        scores = np.column_stack([mixture.score_samples(rows) for mixture in self.mixtures])
        return softmax(scores + self.log_priors, axis=1).argmax(axis=1)


class SVMLayers:
    """One round of the multilayer SVM: three regressions a class, under a machine a class."""

    def fit(self, rows, classes):
        self.scaler = StandardScaler().fit(rows)
        self.inputs, sides = self.scaler.transform(rows), 2 * np.eye(classes.max() + 1)[:, classes] - 1
        targets = np.tile(sides, (3, 1))
        targets = np.clip(targets + np.random.default_rng(0).uniform(-0.5, 0.5, targets.shape), -1, 1)
        gram = self._gram(rows)
        self.units = [SVR(kernel="precomputed", C=10, epsilon=0.05).fit(gram, target) for target in targets]
        hidden = self._hidden(gram)
        self.machines = [SVC(C=10, gamma=0.5).fit(hidden, side) for side in sides]

    def predict(self, rows):
        hidden = self._hidden(self._gram(rows))
        return np.argmax([machine.decision_function(hidden) for machine in self.machines], axis=0)

    def _gram(self, rows):
        return rbf_kernel(self.scaler.transform(rows), self.inputs, gamma=0.5 / rows.shape[1])

    def _hidden(self, gram):
        return np.column_stack([unit.predict(gram) for unit in self.units])


class CascadeNet:
    """Up to 100 Levenberg-Marquardt steps on a cascade of ten tanh units, with the Jacobian written out."""

    def __init__(self, *, bayesian):
        self.bayesian = bayesian

    def fit(self, rows, classes):
        targets, width = np.eye(classes.max() + 1)[classes], rows.shape[1] + 1
        size = 10 * width + targets.shape[1] * (10 + width)
        self.weights = np.random.RandomState(0).uniform(-1, 1, size) / np.sqrt(width)
        alpha, beta, damping = (0.01, 1, 0.005) if self.bayesian else (0, 1, 0.001)

        def objective(weights):
            return beta * np.sum((self._run(rows, weights)[2] - targets) ** 2) + alpha * weights @ weights

        for n_steps in range(100):
            seen, output, scores = self._run(rows, self.weights)
            errors = (scores - targets).ravel()
            gains = (1 - seen[:, None, :10] ** 2) * output[:, :10]
            inner = (gains[..., None] * seen[:, None, None, 10:]).reshape(len(errors), -1)
            outer = (np.eye(len(output))[..., None] * seen[:, None, None]).reshape(len(errors), -1)
            jacobian = np.hstack([inner, outer])
            curvature = jacobian.T @ jacobian
            if self.bayesian and n_steps:
                strengths = beta * np.linalg.eigvalsh(curvature).clip(0)
                used = np.sum(strengths / (strengths + alpha))
                alpha = used / (2 * self.weights @ self.weights)
                beta = (len(errors) - used) / (2 * errors @ errors)
            gradient, current = beta * errors @ jacobian + alpha * self.weights, objective(self.weights)
            while damping <= 1e10:
                step = cho_solve(cho_factor(beta * curvature + (alpha + damping) * np.eye(size)), gradient)
                if objective(self.weights - step) < current:
                    break
                damping *= 10
            else:
                return
            self.weights, damping = self.weights - step, max(damping / 10, 1e-9)

    def predict(self, rows):
        return self._run(rows, self.weights)[2].argmax(axis=1)

    def _run(self, rows, weights):
        inputs = np.column_stack([rows, np.ones(len(rows))])
        hidden, output = np.split(weights, [10 * inputs.shape[1]])
        seen = np.hstack([np.tanh(inputs @ hidden.reshape(10, -1).T), inputs])
        output = output.reshape(-1, seen.shape[1])
        return seen, output, seen @ output.T
