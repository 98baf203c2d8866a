from dataclasses import replace

import numpy as np
import pytest

from ictal.models.personal import PersonalStage
from ictal.models.stage import StageInput

FIRST_S = -600


def make_stage(rng, **changes):
    fields = {
        "low": np.full((2, 3), -2),
        "high": np.full((2, 3), 3),
        "center": rng.normal(0, 0.1, (2, 3)),
        "weights": rng.normal(0.1, 0.3, (3, 2, 3)),
        "neutral": [0.25, 0.4, 0.3],
        "gains": [8, 5, -6],
    }
    arrays = {name: np.array(values, np.float32) for name, values in fields.items()}
    return PersonalStage(
        **{"channels": ("b", "C"), "penalty": 1.5, "smoothing_s": (2, 3), **arrays, **changes}
    )


def make_features(rng):
    features = rng.normal(0, 2, (1500, 3, 3)).astype(np.float32)
    features[:625] += 1.5
    features[900:] += 0.7
    features[: -FIRST_S + 10] = features[800:820] = features[1000:1030, 1] = np.nan
    return features


def given(features, start_s, stop_s):
    return StageInput(
        known_features=features, first_s=FIRST_S, start_s=start_s, stop_s=stop_s, channels=("A", "B", "c")
    )


def by_the_book(stage, features, second):
    def match(values):
        deviations = np.nan_to_num(np.clip(values[1:].astype(float), stage.low, stage.high) - stage.center)
        return (stage.weights * deviations).sum(axis=(1, 2))

    def matches_from(first_s, last_s):
        near = features[second + first_s - FIRST_S : second + last_s + 1 - FIRST_S]
        return [match(one) for one in near if not np.isnan(one[1:]).all()]

    matches = np.minimum(1, np.mean(matches_from(-2, 3), axis=0))
    usual = given(features, second, second + 1).background(second, second + 1).quantile(0.5, slice(None))
    opening = np.mean(matches_from(-30, -8) or [0.5], axis=0)
    drift = opening if np.isnan(usual).all() else match(usual[:, :, 0].T)
    above = matches - stage.neutral
    boost = max(0, *(stage.gains * (above - np.maximum(0, drift)))[:2])
    shortfall = min(1, max(0, 1 - max(((matches - np.maximum(0, drift)) / stage.neutral)[:2])))
    judged_share = np.mean(~np.isnan(features[second - FIRST_S, 1:, 0]))
    return boost + stage.gains[2] * max(0, above[2]) - stage.penalty * shortfall * judged_share


@pytest.mark.parametrize("seed", range(3))
def test_the_stage_adds_what_its_definition_says(seed):
    rng = np.random.default_rng(seed)
    stage, features = make_stage(rng), make_features(rng)
    seconds = [*range(10, 40), *range(40, 200, 7), *range(220, 880, 7)]

    added = stage.log_odds(given(features, 0, 880), np.zeros(880, np.float32))

    assert added[seconds] == pytest.approx([by_the_book(stage, features, at) for at in seconds], abs=1e-4)
    assert added[seconds].min() < -1
    assert added[seconds].max() > 1


@pytest.mark.parametrize("step_s", [1, 17, 333])
def test_a_second_gets_the_same_bits_however_the_seconds_are_cut(step_s):
    rng = np.random.default_rng(0)
    stage, features = make_stage(rng), make_features(rng)
    spans = [(start_s, min(880, start_s + step_s)) for start_s in range(0, 880, step_s)]

    pieces = [stage.log_odds(given(features, a, b), np.zeros(b - a, np.float32)) for a, b in spans]

    whole = stage.log_odds(given(features, 0, 880), np.zeros(880, np.float32))
    np.testing.assert_array_equal(np.concatenate(pieces), whole)


@pytest.mark.parametrize(
    "damage",
    [
        {"channels": ("A",)},
        {"channels": (1, 2)},
        {"low": np.zeros((2, 2), np.float32)},
        {"weights": np.full((3, 2, 3), np.nan, np.float32)},
        {"center": np.zeros((2, 3))},
        {"gains": -np.ones(3, np.float32)},
        {"neutral": np.zeros(3, np.float32)},
        {"smoothing_s": (1.5, 2)},
        {"penalty": float("nan")},
    ],
    ids=lambda damage: next(iter(damage)),
)
def test_a_damaged_stage_is_refused(damage):
    with pytest.raises(ValueError, match="malformed"):
        replace(make_stage(np.random.default_rng(0)), **damage)
