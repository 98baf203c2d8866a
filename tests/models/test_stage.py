"""Stages that are added to a recipe's classifier."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy.special import logit

import ictal
from ictal.errors import IctalWarning
from ictal.models.stage import Stage

LABELS = ("F7-T7", "F8-T8")
SIGNAL_UV = ictal.simulate(120, seed=4, seizures=0, labels=LABELS).read()
RECORDING = ictal.Recording.from_array(SIGNAL_UV, 256, LABELS)


@dataclass(frozen=True, kw_only=True, eq=False)
class Constant(Stage, kind="constant"):
    value: np.ndarray
    needs: tuple[str, ...] = ()
    context_s = (0, 0)

    def log_odds(self, given, so_far):
        return np.full(len(so_far), self.value[0])

    def missing_channels(self, channels):
        return tuple(name for name in self.needs if name not in channels)


@dataclass(frozen=True, kw_only=True, eq=False)
class FarReaching(Stage, kind="far_reaching"):
    context_s = (30, 12)

    def log_odds(self, given, so_far):
        start_s, stop_s = given.start_s, given.stop_s
        samples_uv = given.samples(start_s - 30, stop_s + 12)[0, ::128]
        usual = given.background(start_s - 30, stop_s - 30).quantile(0.5, [0])[0, 0]
        later = given.features(start_s + 12, stop_s + 12)[:, 0, 0]
        return (samples_uv[:-42] + samples_uv[42:]) / 100 + later - usual


def with_stages(*stages):
    return replace(ictal.Detector.bundled(), added_stages=stages)


def test_the_log_odds_of_stages_add_up_after_saving_and_loading(tmp_path):
    plain = with_stages()
    with_stages(*(Constant(value=np.array([value])) for value in (2, np.nan, -0.5))).save(
        tmp_path / "m.ictal"
    )

    added = logit(ictal.detect(RECORDING, tmp_path / "m.ictal").scores) - logit(
        ictal.detect(RECORDING, plain).scores
    )

    assert added == pytest.approx(1.5 * plain.calibration.slope, abs=1e-3)


def test_a_stage_whose_channels_are_missing_is_skipped_with_a_warning():
    with pytest.warns(IctalWarning, match="constant stage needs Cz-Pz"):
        found = ictal.detect(RECORDING, with_stages(Constant(value=np.ones(1), needs=("F7-T7", "Cz-Pz"))))

    assert np.array_equal(found.scores, ictal.detect(RECORDING, with_stages()).scores)


def test_a_stream_keeps_the_samples_and_features_that_a_stage_reads():
    detector = with_stages(FarReaching())
    stream = detector.stream(256, LABELS)

    updates = [*map(stream.push, np.array_split(SIGNAL_UV, 97, axis=1)), stream.close()]

    scores = ictal.detect(RECORDING, detector).scores
    assert np.array_equal(np.concatenate([update.scores for update in updates]), scores)
    assert (scores != ictal.detect(RECORDING, with_stages()).scores)[60:100].all()
