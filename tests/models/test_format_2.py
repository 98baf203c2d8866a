"""Stored models of format 2, which every later version must open."""

import json
from pathlib import Path

import numpy as np
import pytest

import ictal
from ictal.models.stage import Stage

FIXTURES = Path(__file__).parent / "fixtures"
PATHS = sorted((FIXTURES / "format-2").glob("*.ictal"))


@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)
def test_a_stored_model_gives_the_scores_that_it_gave_when_it_was_made(path):
    signal_uv = np.load(FIXTURES / "format-1" / "simulated_signal.npy") / 10
    expected = np.array(json.loads(path.with_suffix(".json").read_text()))

    scores = ictal.detect(ictal.Recording.from_array(signal_uv, 128, ["F3-C3", "F4-C4"]), path).scores

    # Another processor rounds otherwise. That moves a score slightly, or rarely tips one split of a tree.
    assert np.isclose(scores, expected, rtol=2e-3, atol=0).mean() >= 0.85
    assert scores == pytest.approx(expected, abs=0.05)


def test_every_kind_of_stage_is_in_a_stored_model():
    stored = {stage.kind for path in PATHS for stage in ictal.Detector.load(path).added_stages}

    assert stored == {kind for kind, stage in Stage.kinds.items() if stage.__module__.startswith("ictal.")}
