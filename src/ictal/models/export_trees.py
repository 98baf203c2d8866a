"""XGBoost's trees to arrays, so that a model means the same under any version of the library."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from ictal.estimators.focal import FocalXGBClassifier
from ictal.models.step import Chain, Step
from ictal.models.steps.trees import END_OF_TREE, LEAF, BoostedTrees, FocalLink

_Operation = tuple[int, float, bool]


def export_focal(fitted: FocalXGBClassifier) -> Step:
    """Return the step that gives `fitted.predict_proba`."""
    program: list[_Operation] = []
    for output, booster in enumerate(fitted.boosters_):
        for tree in json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]:
            program += [*_postfix(tree, 0), (END_OF_TREE, output, False)]
    columns, values, missing_left = zip(*program, strict=True)
    trees = BoostedTrees(
        columns=np.array(columns, dtype=np.int32),
        values=np.array(values, dtype=np.float32),
        missing_left=np.array(missing_left, dtype=np.bool_),
        n_inputs=int(fitted.n_features_in_),
        n_outputs=len(fitted.boosters_),
    )
    return Chain(steps=(trees, FocalLink(gamma=float(fitted.gamma), alpha=float(fitted.alpha or 0.5))))


def _postfix(tree: dict[str, Any], node: int) -> Iterator[_Operation]:
    # XGBoost keeps a leaf's value in the place of a split's threshold.
    value = tree["split_conditions"][node]
    if tree["left_children"][node] < 0:
        yield LEAF, value, False
        return
    yield from _postfix(tree, tree["left_children"][node])
    yield from _postfix(tree, tree["right_children"][node])
    yield tree["split_indices"][node], value, bool(tree["default_left"][node])
