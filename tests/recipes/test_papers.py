"""Every paper's recipe and variant, on simulated recordings and clips."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import butter, lfilter, sosfiltfilt
from sklearn.metrics import roc_auc_score

import ictal
from ictal.datasets.segments import Segments
from ictal.errors import OptionError
from ictal.estimators import AutoregressiveAIC
from ictal.events.event import Event, covered_seconds
from ictal.labels.szcore import format_events
from ictal.parallel import Workers
from ictal.recipes.catalogue import get_recipe, get_segment_recipe
from ictal.recipes.papers import band_pass, draw_subset
from ictal.recipes.recipe import TrainingRows
from ictal.recordings.writing import write_edf
from ictal.training.segments import SegmentClassifier, SegmentFeatures, train_segments

VARIANTS = [
    "kumar2022",
    "kumar2022 features=murugavel2016 gamma=0",
    "kumar2022 features=samples",
    "rajaguru2016",
    "rajaguru2016 classifier=naive_bayes factorisation=vb",
    "rajaguru2016 classifier=genetic components=6 generations=3",
    "gaidar2020",
    "gaidar2020 selection=paper wavelet=sym5",
    "gaidar2020 selection=cfs transform=dwt",
    "gaidar2020 selection=none preictal=20",
    "rajendran2019",
    "rajendran2019 classifier=cascade_lm method=covariance order=2",
    "rajendran2019 classifier=cascade_bayesian method=modified_covariance order=2",
    "rajendran2019 classifier=elman method=yule_walker",
    "rajendran2019 classifier=svm method=levinson_durbin",
    "rajendran2019 classifier=kmeans method=lpc order=1",
    "rajendran2019 classifier=naive_bayes",
    "murugavel2016",
    "murugavel2016 scheme=one_against_one kernel=erbf subbands=reconstructed",
    "murugavel2016 scheme=one_against_rest kernel=linear features=min_max_mean_sd",
    "murugavel2016 kernel=polynomial features=sd selection=none",
]
SEIZURES = (Event(onset_s=30, duration_s=30), Event(onset_s=100, duration_s=30))
MONTAGES = [(256, ("F3-C3", "C3-P3")), (416, ("EEG",)), (64, ("EEG",)), (173.61, ("F3-C3", "C3-P3"))]


def parse(variant):
    name, *options = variant.split()
    return {"recipe": name, "options": dict(option.split("=") for option in options)}


def simulated(rng, rhythm_hz, n_channels, duration_s, rate_hz):
    """Red noise, with a large rhythm unless `rhythm_hz` is 0."""
    times_s = np.arange(round(duration_s * rate_hz)) / rate_hz
    noise_uv = lfilter([8], [1, -0.8], rng.normal(size=(n_channels, len(times_s))))
    phases = 2 * np.pi * (rhythm_hz * times_s + rng.random((n_channels, 1)))
    return (noise_uv + 150 * bool(rhythm_hz) * np.sin(phases)).astype(np.float32)


def recording(seed, rate_hz, labels):
    rng = np.random.default_rng(seed)
    spans = [(0, 30), (5.3, 30), (0, 40), (5.7, 30), (0, 30)]
    signal_uv = np.hstack([simulated(rng, hz, len(labels), length_s, rate_hz) for hz, length_s in spans])
    return ictal.Recording.from_array(signal_uv, rate_hz, labels)


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_detector_trains_saves_loads_and_scores_the_same(variant, tmp_path):
    rate_hz, labels = MONTAGES[VARIANTS.index(variant) % len(MONTAGES)]
    write_edf(recording(0, rate_hz, labels), tmp_path / "night.edf")
    (tmp_path / "night_events.tsv").write_text(format_events(SEIZURES, duration_s=160, start=None))
    unseen = recording(1, rate_hz, labels)

    detector = ictal.train(tmp_path, jobs=1, **parse(variant))
    detector.save(tmp_path / "model.ictal")

    scores = ictal.detect(unseen, detector).scores
    stream = ictal.Detector.load(tmp_path / "model.ictal").stream(rate_hz, labels)
    updates = [*map(stream.push, np.array_split(unseen.read(), 7, axis=1)), stream.close()]
    assert np.array_equal(np.concatenate([update.scores for update in updates]), scores)
    assert roc_auc_score(covered_seconds(SEIZURES, len(scores)), scores) > 0.7
    assert (detector.rule.min_s, detector.rule.merge_s) == (5, 10)


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_clip_classifier_trains_saves_loads_and_predicts_the_same(variant, tmp_path):
    rate_hz, labels = MONTAGES[(VARIANTS.index(variant) + 1) % len(MONTAGES)]
    rng, classes = np.random.default_rng(0), np.arange(60) % 3
    clips = [
        simulated(rng, (0, 3, 7)[own], len(labels), 5 + at // 50, rate_hz) for at, own in enumerate(classes)
    ]
    paths = tuple(tmp_path / str(at) for at in range(45))
    segments = Segments(
        clips=tuple(clips[:45]), classes=classes[:45], class_names=tuple("abc"), paths=paths, rate_hz=rate_hz
    )

    model = train_segments(segments, jobs=1, **parse(variant))
    model.save(tmp_path / "model.ictal")

    probabilities = model.predict_proba(clips[45:], rate_hz)
    loaded = SegmentClassifier.load(tmp_path / "model.ictal")
    assert np.array_equal(loaded.predict_proba(clips[45:], rate_hz), probabilities)
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert np.mean(probabilities.argmax(axis=1) == classes[45:]) > 0.6


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_windows_features_are_finite_and_bit_identical_in_any_batch(variant):
    recipe = get_recipe(*parse(variant).values())
    windows_uv = simulated(np.random.default_rng(0), 5, 21, 2, 250.5).reshape(7, 3, -1)
    windows_uv[0, 0] = 4

    whole = recipe.extract_features(windows_uv, 250.5)

    assert np.isfinite(whole).all()
    assert np.array_equal(recipe.extract_features(windows_uv[4:5, 1:2], 250.5), whole[4:5, 1:2])
    assert np.isfinite(recipe.extract_features(windows_uv[..., :8], 250.5)).all()


@pytest.mark.parametrize(
    ("rate_hz", "edges_hz", "kind"), [(416, [0.5, 40], "bandpass"), (64, 0.5, "highpass")]
)
def test_the_band_pass_is_a_butterworth_filter_run_both_ways(rate_hz, edges_hz, kind):
    signal_uv = simulated(np.random.default_rng(0), 3, 1, 40, rate_hz) + 500
    expected_uv = sosfiltfilt(butter(4, edges_hz, kind, fs=rate_hz, output="sos"), signal_uv.astype(float))

    middle = np.s_[:, 15 * rate_hz : 25 * rate_hz]
    np.testing.assert_allclose(band_pass(signal_uv, rate_hz)[middle], expected_uv[middle], atol=1e-3)


def training_rows(rows, classes, weights, n_channels=1):
    ids = np.arange(len(rows))
    return TrainingRows(
        rows=rows, classes=classes, weights=weights, recording_ids=ids, n_channels=n_channels, rate_hz=100
    )


def test_the_recipe_keeps_the_coefficients_of_the_order_that_aic_prefers():
    windows = lfilter([1], [1, -0.5, 0.4, -0.3], np.random.default_rng(0).normal(size=(30, 2, 500)))
    recipe = get_recipe("rajendran2019", {"classifier": "naive_bayes"})
    rows = recipe.extract_features(windows.astype(np.float32), 100).reshape(30, -1)

    step = recipe.fit(training_rows(rows, np.arange(30) % 2, np.ones(30), n_channels=2), seed=0, n_threads=1)

    expected = AutoregressiveAIC().fit_transform(windows.reshape(60, -1)).reshape(30, 6)
    assert step.steps[0].apply(rows) == pytest.approx(expected, abs=1e-5)


def test_a_subset_gives_each_class_its_share_of_the_weight():
    classes = np.repeat([0, 1], [900, 100])
    training = training_rows(np.arange(1000.0)[:, None], classes, np.where(classes, 9.0, 1.0))

    assert np.bincount(draw_subset(training, 100, 0).classes).tolist() == [50, 50]
    assert np.bincount(draw_subset(training, 600, 0).classes).tolist() == [300, 100]
    assert len(draw_subset(replace(training, weights=np.ones(1000)), 1000, 0).rows) == 1000


@pytest.mark.parametrize("variant", ["rajendran2019 order=500", "rajaguru2016 components=0"])
def test_an_option_out_of_range_is_refused(variant):
    with pytest.raises(OptionError, match="must be"):
        get_recipe(*parse(variant).values())


def noise_clips(duration_s):
    rng, classes = np.random.default_rng(0), np.arange(20) % 2
    clips = tuple(simulated(rng, 3 * number, 1, duration_s, 128) for number in classes)
    return Segments(clips=clips, classes=classes, class_names=("a", "b"), paths=(None,) * 20, rate_hz=128)


def test_gaidar_filters_a_clip_before_it_cuts_the_epochs():
    clip_uv = simulated(np.random.default_rng(0), 0, 1, 40, 128) + 500
    filtered_uv = sosfiltfilt(butter(4, [0.5, 40], "bandpass", fs=128, output="sos"), clip_uv.astype(float))

    features = get_segment_recipe("gaidar2020").clip_features(clip_uv[None], 128)

    # The two filters treat the clip's ends differently.
    expected_uv = filtered_uv.reshape(16, 320).mean(axis=1)[5:-5]
    assert np.abs(expected_uv).max() > 0.1
    assert features[5:-5, 0, 2] == pytest.approx(expected_uv, abs=1e-3)


@pytest.mark.parametrize("duration_s", [2.5, 3.5, 10])
@pytest.mark.parametrize("selection", ["pca", "paper", "none"])
def test_gaidar_on_clips_does_not_learn_from_rounding_error(selection, duration_s):
    segments = noise_clips(duration_s)
    model = train_segments(segments, recipe="gaidar2020", options={"selection": selection}, jobs=1)

    shifted = model.predict_proba([clip + 777.7 for clip in segments.clips], 128)

    assert shifted == pytest.approx(model.predict_proba(segments.clips, 128), abs=1e-3)
    assert model.predict(noise_clips(20).clips, 128) == ["a", "b"] * 10


def test_a_stored_gaidar_model_of_uncut_clips_is_still_given_uncut_clips(tmp_path):
    segments, every = noise_clips(10), np.arange(20)
    uncut = SegmentFeatures(segments, get_recipe("gaidar2020"), Workers(jobs=1))
    model = uncut.fit(every, every, seed=0, n_threads=1)
    model.save(tmp_path / "uncut.ictal")

    probabilities = SegmentClassifier.load(tmp_path / "uncut.ictal").predict_proba(segments.clips, 128)

    assert {len(rows) for rows in uncut.rows} == {1}
    assert np.array_equal(probabilities, model.step.apply(np.vstack(uncut.rows)))
