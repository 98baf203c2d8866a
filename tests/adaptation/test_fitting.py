import numpy as np
import pytest
from sklearn.covariance import empirical_covariance

from ictal.adaptation.fitting import Example, Stretches, fit_personal_stage
from ictal.errors import TrainingError


def example(features, margin=0):
    return Example(features=features.astype(np.float32), margins=np.full(len(features), margin, np.float32))


def fit(seizures, background, rejected=(), slope=1):
    channels = [f"wire {number}" for number in range(background.shape[1])]
    stretches = Stretches([background.astype(np.float32)], [])
    return fit_personal_stage(
        seizures, rejected, stretches, channels=channels, slope=slope, uses_rhythm_features=False
    )


def match(stage, features):
    return np.tensordot(stage.weights, np.clip(features, stage.low, stage.high).mean(axis=0) - stage.center)


@pytest.mark.parametrize("n_channels", [2, 60], ids=["more rows than columns", "more columns than rows"])
def test_a_template_is_the_shrunk_linear_discriminant(n_channels):
    rng = np.random.default_rng(0)
    background = rng.uniform(-1, 1, (150, n_channels, 4)) + rng.uniform(-1, 1, (150, 1, 4))
    seizure = rng.uniform(-1, 1, (10, n_channels, 4)) + np.array([2, -2, 2, 0])

    stage = fit([example(seizure)], background)

    spreads = ((stage.high - stage.low) / 10).ravel()
    rows = np.array([background[at : at + 3].mean(axis=0).ravel() for at in range(148)]) / spreads
    prior = 300 / (300 + 150)
    covariance = (1 - prior) * empirical_covariance(rows) + prior * np.eye(len(spreads))
    difference = seizure.mean(axis=0).ravel() / spreads - rows.mean(axis=0)
    weights = np.linalg.inv(covariance) @ difference
    assert stage.weights.ravel() == pytest.approx(weights / (weights @ difference) / spreads, abs=1e-5)


def test_a_rare_type_keeps_a_template_among_many_of_another():
    rng = np.random.default_rng(0)
    common, rare = np.zeros((2, 4, 6))
    common[:2], rare[2:] = 3, 3
    seizures = [example(rng.normal(shift, size=(30, 4, 6))) for shift in [*[common] * 30, rare]]

    stage = fit(seizures, rng.normal(size=(600, 4, 6)))

    assert len(stage.weights) == 10
    for shift in (common, rare):
        assert match(stage, rng.normal(shift, size=(50, 4, 6))).max() > 0.8


def test_a_seizure_that_the_general_stages_miss_by_more_gets_more_gain():
    rng = np.random.default_rng(0)
    seizure, background = rng.normal(3, size=(10, 4, 6)), rng.normal(size=(200, 4, 6))

    found, missed = (fit([example(seizure, margin)], background, slope=2).gains[0] for margin in (3, -4))

    # A quarter of the way from neutral to a full match lifts the missed one to 1 above the threshold.
    assert 2 * missed * 0.25 * 0.75 - 4 == pytest.approx(1)
    assert found < missed


def test_a_mark_on_plain_background_is_refused():
    features = np.random.default_rng(0).normal(size=(640, 1, 3))

    with pytest.raises(TrainingError, match="can't be told from the rest"):
        fit([example(features[:40])], features[40:])
