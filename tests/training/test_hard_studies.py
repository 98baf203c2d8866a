"""Studies with slips, faults and several animals in a file. All signal is simulated."""

import csv
import tracemalloc
import warnings
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest
from scipy.signal import lfilter

import ictal
from ictal.datasets.continuity import Continued
from ictal.datasets.reading import read_study
from ictal.detection import extraction
from ictal.errors import ChannelError, IctalWarning, TrainingError
from ictal.labels.szcore import format_events
from ictal.parallel import Workers
from ictal.recipes import RECIPES
from ictal.recipes.catalogue import get_recipe
from ictal.recordings.edf import EdfRecording
from ictal.recordings.montage import Derivation
from ictal.recordings.writing import write_edf
from ictal.training.planning import store_study
from ictal.training.sampling import draw_sample

SEIZURE = ictal.Event(onset_s=20, duration_s=20)
START = datetime(2021, 3, 1, 9)


def signal_uv(n_channels=1, *, rate_hz=100, seizure=SEIZURE, seed=0):
    """A minute of red noise, with a large rhythm during the seizure."""
    noise_uv = lfilter([8], [1, -0.8], np.random.default_rng(seed).normal(size=(n_channels, 60 * rate_hz)))
    times_s = np.arange(60 * rate_hz) / rate_hz
    return noise_uv + 150 * np.sin(30 * times_s) * ((times_s >= seizure.onset_s) & (times_s < seizure.end_s))


def write(path, labels=("EEG",), *, rate_hz=100, seizure=SEIZURE, seed=0, gain=1, start=None):
    samples_uv = gain * signal_uv(len(labels), rate_hz=rate_hz, seizure=seizure, seed=seed)
    write_edf(ictal.Recording.from_array(samples_uv, rate_hz, labels, start=start), path)
    path.with_name(f"{path.stem}_events.tsv").write_text(format_events([seizure], duration_s=60, start=None))
    return path


def extract_features(folder, recipe="default"):
    return store_study(read_study(folder).labelled, get_recipe(recipe), workers=Workers(jobs=1))


@pytest.mark.parametrize("recipe", RECIPES)
def test_one_second_of_seizure_trains_and_a_flat_study_says_why_not(recipe, tmp_path):
    write(tmp_path / "brief" / "a.edf", seizure=ictal.Event(onset_s=10, duration_s=1))
    write(tmp_path / "flat" / "a.edf", gain=0)

    detector = ictal.train(tmp_path / "brief", recipe=recipe, jobs=1)

    assert ictal.detect(tmp_path / "brief" / "a.edf", detector).not_judged_s == 0
    with pytest.raises(TrainingError, match=r"no seizure outside .* flat signal"):
        ictal.train(tmp_path / "flat", recipe=recipe, jobs=1)


def test_a_recording_that_is_left_out_sets_neither_rate_nor_channels(tmp_path):
    write(tmp_path / "good.edf", ("Left", "Right"))
    write(tmp_path / "slow.edf", ("Left",), rate_hz=8)

    with pytest.warns(IctalWarning, match=r"slow\.edf.*8 Hz"):
        detector = ictal.train(tmp_path, recipe="kumar2022", jobs=1)

    assert (detector.rate_hz, detector.channels) == (100, ("Left", "Right"))


def test_a_slow_channel_with_an_unknown_name_is_not_taken_for_eeg(tmp_path):
    import edfio

    write(tmp_path / "rat.edf")
    signals = [("EEG", signal_uv()[0], 100), ("Aux", np.arange(60.0), 1)]
    edfio.Edf(
        [edfio.EdfSignal(data, hz, label=label, physical_dimension="uV") for label, data, hz in signals]
    ).write(tmp_path / "rat.edf")

    with extract_features(tmp_path) as (stored, problems):
        assert ([part.channels for part in stored], problems) == ([("EEG",)], [])


def test_a_named_channel_that_no_recording_has_is_refused(tmp_path):
    write(tmp_path / "a.edf", ("Left", "Right"))

    with pytest.raises(ChannelError, match=r"'Rigth'.*Left, Right"):
        ictal.train(tmp_path, channels=["Left", "Rigth"])


def test_a_recipe_of_fixed_channels_says_which_it_leaves_out(tmp_path):
    write(tmp_path / "full.edf", ("F3-C3", "C3-P3"))
    write(tmp_path / "reduced.edf", ("C3-P3",), seed=1)

    with (
        pytest.warns(IctalWarning, match=r"F3-C3.*reduced\.edf"),
        extract_features(tmp_path, "kumar2022") as (parts, _),
    ):
        assert [part.channels for part in parts] == [("C3-P3",)] * 2


@pytest.fixture(scope="module")
def racks(tmp_path_factory):
    """Two racks of two rats, and a model of fixed channels that was trained on all four."""
    folder = tmp_path_factory.mktemp("racks")
    lines = ["file,subject,channel,start,end"]
    for seed, rats in enumerate([("A1", "A2"), ("B1", "B2")]):
        labels = [f"EEG {rat}x" for rat in rats]
        write_edf(ictal.Recording.from_array(signal_uv(2, seed=seed), 100, labels), folder / f"{seed}.edf")
        lines += [f"{seed}.edf,{rat},{label},20,40" for rat, label in zip(rats, labels, strict=True)]
    (folder / "rats.csv").write_text("\n".join(lines))
    ictal.train(folder, labels=folder / "rats.csv", recipe="kumar2022", jobs=1).save(folder / "m.ictal")
    return folder


def test_a_model_of_several_racks_judges_the_animals_that_one_file_has(racks):
    found = ictal.detect(racks / "1.edf", racks / "m.ictal")

    assert sorted(event.channels for event in found.events) == [("EEG B1x",), ("EEG B2x",)]


def test_an_unplugged_animal_is_not_counted_as_free_of_seizures(racks, run_ictal, tmp_path):
    samples_uv = signal_uv(2)
    samples_uv[1, 1500:] = 0
    write_edf(ictal.Recording.from_array(samples_uv, 100, ["EEG A1x", "EEG A2x"]), tmp_path / "day.edf")

    for _ in ("fresh", "resumed"):
        run_ictal("detect", tmp_path / "day.edf", "--model", racks / "m.ictal", "--out", tmp_path, "--burden")
        rows = csv.DictReader((tmp_path / "burden_by_day.tsv").read_text().splitlines(), delimiter="\t")

        assert [float(row["hours"]) * 3600 for row in rows] == pytest.approx([60, 15], abs=2)


def test_a_faulty_file_does_not_fail_the_one_that_follows_it(run_ictal, tmp_path):
    first = write(tmp_path / "in" / "a.edf", ("C3-P3",), start=START)
    second = write(tmp_path / "in" / "b.edf", ("C3-P3",), start=START + timedelta(minutes=1), seed=1)
    content = bytearray(first.read_bytes())
    n_signals = int(content[252:256])
    lowest, highest = (slice(256 + at * n_signals, 264 + at * n_signals) for at in (120, 128))
    content[lowest] = content[highest]
    first.write_bytes(content)

    result = run_ictal("detect", second.parent, "--out", tmp_path / "out")

    assert (result.exit_code, result.stderr.count("invalid physical or digital range")) == (1, 1)
    assert [path.name for path in (tmp_path / "out").glob("*.tsv")] == ["b_events.tsv"]


@pytest.mark.parametrize("grows", [False, True])
def test_a_file_may_grow_while_it_is_read_but_not_change(grows, tmp_path, monkeypatch):
    path = write(tmp_path / "in" / "a.edf", ("C3-P3",))
    original, other = path.read_bytes(), write(tmp_path / "other.edf", ("C3-P3",), seed=1).read_bytes()
    read_samples = EdfRecording.read_samples

    def read_and_change(recording, indices, start, stop):
        if stop - start > 1:
            path.write_bytes((original if grows else other) + bytes(1000))
        return read_samples(recording, indices, start, stop)

    monkeypatch.setattr(EdfRecording, "read_samples", read_and_change)
    with warnings.catch_warnings(action="ignore"):
        found = ictal.detect([path], out=tmp_path / "out", jobs=1)
    path.write_bytes(original)
    with extract_features(path.parent) as (_, problems):
        assert ["changed while" in problem for problem in problems] == ([] if grows else [True])

    assert ["changed while" in result.error for result in found.failed] == ([] if grows else [True])
    assert (tmp_path / "out" / "a_events.tsv").exists() == grows


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_long_windows_are_described_a_few_at_a_time_with_the_same_bits(monkeypatch):
    source = Continued(ictal.Recording.from_array(signal_uv(4, rate_hz=500), 500, list("abcd")))
    montage = [Derivation(name, index, None) for index, name in enumerate("abcd")]

    def features():
        return extraction.FeatureExtractor(
            get_recipe("gaidar2020"), 500, montage, [500] * 4
        ).extract_features(source, 0, 60)

    at_once = features()
    peak_at_once = peak_bytes(features)
    monkeypatch.setattr(extraction, "_SAMPLES_PER_CHUNK", 30_000)

    assert np.array_equal(features(), at_once)
    assert peak_bytes(features) < peak_at_once / 3


def test_sampling_many_parts_of_a_long_recording_does_not_hold_its_length_for_each(tmp_path):
    write(tmp_path / "a.edf")
    with extract_features(tmp_path, "kumar2022") as ((stored,), _):
        long = ictal.Recording.from_array(np.zeros(10**6), 1, ["EEG"])
        parts = [replace(stored, source=replace(stored.source, recording=long)).excerpt(0, 60)] * 40

        assert (
            peak_bytes(lambda: draw_sample(parts, max_rows=100, first_pass=None, seed=0, n_threads=1)) < 10**7
        )
