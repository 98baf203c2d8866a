from dataclasses import replace

import numpy as np
import pytest

from ictal.estimators.focal import FocalXGBClassifier
from ictal.models.trees import export_focal


def fitted(n_classes=2, depth=4):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(1300, 6)).round(1).astype(np.float32)
    classes = (rows[:, :n_classes] + rng.normal(size=(1300, n_classes))).argmax(axis=1)
    rows[rng.random(rows.shape) < 0.1] = np.nan
    return FocalXGBClassifier(n_estimators=12, max_depth=depth, alpha=0.3, n_jobs=1).fit(rows, classes), rows


@pytest.mark.parametrize(("n_classes", "depth"), [(2, 1), (2, 9), (4, 4)])
def test_exported_trees_give_xgboosts_probabilities(n_classes, depth):
    model, rows = fitted(n_classes, depth)

    assert export_focal(model).apply(rows) == pytest.approx(model.predict_proba(rows), rel=1e-5)


def test_a_row_scores_the_same_in_any_batch():
    model, rows = fitted()
    step = export_focal(model)

    pieces = [step.apply(piece) for piece in np.split(rows, [1, 8, 41, 700])]

    assert np.array_equal(np.concatenate(pieces), step.apply(rows))


@pytest.mark.parametrize(
    "damage",
    [
        lambda trees: {"n_inputs": 2},
        lambda trees: {"n_outputs": 0},
        lambda trees: {"columns": trees.columns[::-1].copy()},
        lambda trees: {"values": trees.values[:-1]},
        lambda trees: {name: getattr(trees, name)[:-1] for name in ("columns", "values", "missing_left")},
    ],
)
def test_malformed_trees_never_reach_the_kernel(damage):
    trees = export_focal(fitted()[0]).steps[0]

    with pytest.raises(ValueError, match="malformed"):
        replace(trees, **damage(trees))
