"""The convolutional networks, against a slow one made of SciPy's correlation."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import correlate
from scipy.special import logit

import ictal
from ictal.errors import ModelError
from ictal.models.network import Networks, make_inputs

LABELS = ("F7-T7", "T7-P7", "F8-T8")


def random_networks(filters=(8, 4, 12, 4, 8), n_networks=2, **settings):
    rng = np.random.default_rng(0)
    n_inputs = (2 * 12, *(5 * n for n in filters[:-1]), 3 * filters[-1] + 16, 8)
    shapes = list(zip((*filters, 8, 1), n_inputs, strict=True))
    return Networks(
        weights=tuple(
            tuple(np.float32(rng.normal(0, (2 / shape[1]) ** 0.5, shape)) for shape in shapes)
            for _ in range(n_networks)
        ),
        biases=tuple(tuple(np.float32(rng.normal(0, 0.2, n)) for n, _ in shapes) for _ in range(n_networks)),
        **{"gate": -99.0, "ceiling": 99.0, "scale": 1.0, "offset": 0.0} | settings,
    )


def slow_network(weights, biases, traces, judged, rise):
    """One channel's one second."""
    values = traces.astype(float)
    for weight, bias, stride in zip(weights, biases, (4, 2, 2, 2, 1), strict=False):
        kernels = weight.reshape(len(weight), len(values), -1)
        values = np.concatenate([correlate(values, kernel, "valid", "direct") for kernel in kernels])
        values = np.maximum(values[:, ::stride] + bias[:, None], 0)
    steps = np.ma.array(values[:, :32], mask=np.broadcast_to(~judged.repeat(4), (len(values), 32)))
    summary = np.r_[steps.mean(axis=1), np.sqrt(steps.var(axis=1) + 1e-3), steps[:, 12:20].mean(axis=1), rise]
    return (weights[-1] @ np.maximum(weights[-2] @ summary + biases[-2], 0) + biases[-1])[0]


def with_stages(*stages):
    detector = ictal.Detector.bundled()
    return replace(detector, added_stages=stages, rule=replace(detector.rule, hold_after_s=None))


def raw_log_odds(recording, detector):
    scores, line = ictal.detect(recording, detector).scores, detector.calibration
    return (logit(scores.astype(float)) - line.intercept) / line.slope


@pytest.fixture(scope="module")
def recording():
    return ictal.simulate(150, seed=4, seizures=[ictal.Event(onset_s=70, duration_s=30)], labels=LABELS)


def test_each_channels_log_odds_are_the_mean_of_the_slow_networks():
    rng, stage = np.random.default_rng(1), random_networks()
    signal_uv = np.float32(rng.normal(0, 30, (3, (5 + 13) * 128)))
    signal_uv[1, : 5 * 128] = np.nan
    inputs = make_inputs(signal_uv, np.float32(rng.normal(0, 3, (15, 3, 5))))

    expected = np.zeros((2, 5, 3))
    for network, second, channel in np.ndindex(expected.shape):
        expected[network, second, channel] = slow_network(
            stage.weights[network],
            stage.biases[network],
            inputs.traces[:, channel, second * 128 : (second + 10) * 128],
            inputs.judged[channel, second : second + 8],
            inputs.rise[:, channel, second],
        )

    assert not inputs.judged.all()
    assert stage.channel_log_odds(inputs) == pytest.approx(expected.mean(axis=0), abs=1e-4)


def test_the_networks_have_no_say_below_the_gate_and_all_of_it_one_unit_above(recording):
    trees = raw_log_odds(recording, with_stages())
    ungated = raw_log_odds(recording, with_stages(random_networks())) - trees
    gate = float(np.median(trees))

    gated = raw_log_odds(recording, with_stages(random_networks(gate=gate, scale=0.5, offset=2.0))) - trees

    assert ungated.std() > 0.05
    assert gated == pytest.approx(np.clip(trees - gate, 0, 1) * (ungated - 2) / 2, abs=2e-3)


def test_the_networks_count_for_no_more_than_their_ceiling(recording):
    trees = raw_log_odds(recording, with_stages())
    unlimited = raw_log_odds(recording, with_stages(random_networks())) - trees
    ceiling = float(np.median(unlimited))

    limited = raw_log_odds(recording, with_stages(random_networks(ceiling=ceiling))) - trees

    assert limited == pytest.approx(np.minimum(unlimited, ceiling), abs=2e-3)


def test_a_stream_and_threads_give_the_bits_of_a_file_with_a_gap(recording, tmp_path):
    signal_uv = recording.read()
    signal_uv[0, 80 * 256 : 83 * 256] = signal_uv[:, 120 * 256 : 122 * 256] = np.nan
    gapped = ictal.Recording.from_array(signal_uv, 256, LABELS)
    gate = float(np.nanmedian(raw_log_odds(gapped, with_stages())))
    detector = with_stages(random_networks(gate=gate))
    detector.save(tmp_path / "model.ictal")
    stream = detector.stream(256, LABELS)

    updates = [*map(stream.push, np.array_split(signal_uv, 97, axis=1)), stream.close()]

    scores = ictal.detect(gapped, tmp_path / "model.ictal", jobs=2).scores
    assert np.array_equal(np.concatenate([update.scores for update in updates]), scores, equal_nan=True)


@pytest.mark.parametrize(
    "damage",
    [
        lambda layers: layers[1:],
        lambda layers: (layers[0][:, :-4], *layers[1:]),
        lambda layers: (layers[0].astype(float), *layers[1:]),
        lambda layers: (layers[0] * np.nan, *layers[1:]),
        lambda layers: ("text", *layers[1:]),
    ],
)
def test_damaged_weights_never_reach_the_kernel(damage):
    stage = random_networks(n_networks=1)

    with pytest.raises(ValueError, match="malformed"):
        replace(stage, weights=(damage(stage.weights[0]),))


def test_filters_that_the_kernel_cannot_group_are_refused():
    with pytest.raises(ValueError, match="malformed"):
        random_networks(filters=(8, 6, 8, 8, 8))


def test_networks_behind_another_recipe_are_refused(tmp_path):
    other = ictal.Detector.load(Path(__file__).parent / "fixtures" / "format-1" / "gaidar2020.ictal")
    replace(other, added_stages=(random_networks(),)).save(tmp_path / "model.ictal")

    with pytest.raises(ModelError, match="default recipe"):
        ictal.Detector.load(tmp_path / "model.ictal")
