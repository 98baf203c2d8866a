import csv
import json
import shutil

import numpy as np
import pytest
from scipy.signal import lfilter
from sklearn import metrics

from ictal.errors import IctalError, IctalWarning
from ictal.evaluation.segments import evaluate_segments
from ictal.recipes import RECIPES
from ictal.training.segments import SegmentClassifier, train_segments

PEAKS_HZ = {"=fast": 25, "middle": 11, "slow": 4}


def simulated_clip(name, seed, n_samples=600):
    poles = [1, -1.9 * np.cos(2 * np.pi * PEAKS_HZ[name] / 128), 0.95**2]
    return lfilter([10], poles, np.random.default_rng([seed, PEAKS_HZ[name]]).normal(size=(2, n_samples)))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root = tmp_path_factory.mktemp("clips")
    for name in PEAKS_HZ:
        (root / name).mkdir()
        for index in range(10):
            np.save(root / name / f"{index}.npy", simulated_clip(name, index, 600 + 150 * (index % 3)))
    return root


@pytest.fixture(scope="module")
def model(data):
    return train_segments(data, rate_hz=128)


def table(path):
    return list(csv.DictReader(path.read_text().splitlines(), delimiter="\t"))


@pytest.mark.parametrize("recipe", RECIPES)
def test_every_recipe_saves_loads_and_predicts_the_same(data, tmp_path, recipe):
    clips = [simulated_clip("slow", 99, n_samples) for n_samples in (50, 700, 3000)]
    trained = train_segments(data, rate_hz=128, recipe=recipe, jobs=1)
    trained.save(tmp_path / "m.ictal")

    probabilities = SegmentClassifier.load(tmp_path / "m.ictal").predict_proba(clips, 128)

    np.testing.assert_array_equal(probabilities, trained.predict_proba(clips, 128))
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, rtol=1e-5)


def test_channels_are_averaged_without_the_flat_ones(model):
    slow, fast = simulated_clip("slow", 99)[0], simulated_clip("=fast", 99)[0]

    both, *alone = model.predict_proba([[slow, 0 * slow, fast], slow, fast], 128)

    np.testing.assert_allclose(both, np.mean(alone, axis=0))


def test_clips_that_are_flat_or_of_another_rate_are_refused(model):
    clips = [simulated_clip(name, 99) for name in PEAKS_HZ]

    assert model.predict(clips, 128) == list(PEAKS_HZ)
    with pytest.raises(IctalError, match="trained at 128 Hz"):
        model.predict(clips, 100)
    with pytest.raises(IctalError, match="is flat"):
        model.predict([np.ones(500)], 128)


def test_train_then_predict_goes_on_past_a_bad_clip(run_ictal, data, tmp_path):
    (tmp_path / "new").mkdir()
    np.savetxt(tmp_path / "new" / "a.csv", simulated_clip("=fast", 99).T, delimiter=",")
    np.savetxt(tmp_path / "new" / "b.txt", simulated_clip("slow", 99)[0])
    (tmp_path / "new" / "c.txt").write_text("")
    common = ("--rate", 128, "--out")

    trained = run_ictal("segments", "train", data, "--merge", "low=slow,middle", *common, tmp_path / "m")
    result = run_ictal("segments", "predict", tmp_path / "new", "--model", tmp_path / "m", *common, tmp_path)

    assert (trained.exit_code, result.exit_code) == (0, 1)
    assert result.stderr == f"{tmp_path / 'new' / 'c.txt'} is empty.\n"
    assert [row["predicted"] for row in table(tmp_path / "predictions.tsv")] == ["'=fast", "low"]


def test_a_missing_rate_is_a_wrong_call(run_ictal, data):
    result = run_ictal("segments", "evaluate", data)

    assert result.exit_code == 2
    assert "--rate" in result.stderr


def test_copies_inflate_plain_folds_only_and_figures_match_scikit_learn(run_ictal, tmp_path):
    for index, clip in enumerate(np.random.default_rng(0).normal(size=(40, 300))):
        folder = tmp_path / "noise" / "ab"[index % 2]
        folder.mkdir(parents=True, exist_ok=True)
        np.save(folder / f"{index}.npy", clip)
        shutil.copy(folder / f"{index}.npy", folder / f"{index}_copy.npy")

    result = run_ictal("segments", "evaluate", tmp_path / "noise", "--rate", 100, "--out", tmp_path / "out")
    plain = evaluate_segments(tmp_path / "noise", rate_hz=100, plain_folds=True)

    assert result.exit_code == 0
    summary, rows = (
        json.loads((tmp_path / "out/summary.json").read_text()),
        table(tmp_path / "out/held_out.tsv"),
    )
    true, predicted = ([row[column] for row in rows] for column in ("class", "predicted"))
    assert summary["accuracy"] == metrics.accuracy_score(true, predicted) < 0.7 < 0.85 < plain.accuracy
    assert (summary["n_folds"], summary["n_groups"]) == (10, 40)
    assert summary["confusion_matrix"] == metrics.confusion_matrix(true, predicted).tolist()
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(true, predicted, average=None)
    figures = [
        [own[key] for own in summary["classes"]] for key in ("precision", "sensitivity", "specificity", "f1")
    ]
    np.testing.assert_allclose(figures, [precision, recall, recall[::-1], f1])
    assert (tmp_path / "out/confusion_matrix.png").read_bytes().startswith(b"\x89PNG")


def test_given_groups_stay_whole_even_if_that_leaves_fewer_folds(data, tmp_path):
    sheet = tmp_path / "groups.tsv"
    sheet.write_text("file\tgroup\n" + "".join(f"{index}.npy\t{index % 4}\n" for index in range(10)))

    with pytest.warns(IctalWarning, match="using 4"):
        result = evaluate_segments(data, rate_hz=128, groups=sheet)

    pairs = {
        (int(path.stem) % 4, fold) for path, fold in zip(result.segments.paths, result.folds, strict=True)
    }
    assert len(pairs) == 4
    assert result.accuracy == 1
    frame = result.to_frame()
    assert list(frame) == ["file", "group", "fold", "class", "predicted", "p_=fast", "p_middle", "p_slow"]
    assert frame["predicted"].tolist() == [path.parent.name for path in result.paths]
