from datetime import datetime, timedelta

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import ictal
from ictal.errors import ModelError, OptionError
from ictal.labels.szcore import format_events
from ictal.recordings.writing import write_edf

RATE_HZ = 128


def write(path, onsets_s, *, start, seed, rhythm_hz=5, duration_s=200):
    times_s = np.arange(duration_s * RATE_HZ) / RATE_HZ
    signal_uv = np.random.default_rng(seed).normal(scale=20, size=len(times_s))
    events = [ictal.Event(onset_s=onset_s, duration_s=20) for onset_s in onsets_s]
    for event in events:
        during = (times_s >= event.onset_s) & (times_s < event.end_s)
        signal_uv += 150 * np.sin(2 * np.pi * rhythm_hz * times_s) * during
    write_edf(ictal.Recording.from_array(signal_uv, RATE_HZ, ["EEG"], start=start), path)
    path.with_name("eeg_events.tsv").write_text(format_events(events, duration_s=duration_s, start=start))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    for subject, day in np.ndindex(2, 2):
        start = datetime(2024, 3, 4) + timedelta(days=day)
        write(folder / f"P{subject}/day{day}/eeg.edf", [40, 160], start=start, seed=2 * subject + day)
    return ictal.read_study(folder)


class Loudness:
    """Learns the amplitude halfway between seizure and background, and notes what it was shown."""

    seen = []  # noqa: RUF012

    def fit(self, study):
        assert not hasattr(self, "level")
        Loudness.seen.append({record.name: record.recording.duration_s for record in study.records})
        loudness = self.loudness(study.records[0].recording)
        self.level = (loudness[int(study.records[0].events[0].onset_s)] + loudness[0]) / 2

    def predict_proba(self, recording):
        return self.loudness(recording) > self.level

    @staticmethod
    def loudness(recording):
        return recording.read().reshape(-1, RATE_HZ).std(axis=1)


@pytest.mark.parametrize(
    "classifier",
    [RandomForestClassifier(10), make_pipeline(StandardScaler(), LinearSVC()), KNeighborsClassifier()],
    ids=["weighted", "no probabilities", "no weights"],
)
def test_any_classifier_is_evaluated_on_the_default_rows(study, classifier):
    result = ictal.evaluate(study, recipe=classifier, jobs=1)

    assert (result.total["hits"], result.total["seizures"], result.mean["auroc"] > 0.95) == (8, 8, True)
    assert result.settings["recipe"] == type(classifier).__name__
    assert not hasattr(classifier, "classes_")


def test_a_users_detector_never_sees_the_subject_that_it_is_tested_on(study):
    Loudness.seen.clear()

    result = ictal.evaluate(study, recipe=Loudness())

    assert [set(seen) for seen in Loudness.seen] == [
        {f"{subject}/day{day}/eeg.edf" for day in (0, 1)} for subject in ("P1", "P0")
    ]
    frame = result.to_frame().set_index("subject")
    assert frame[["seizures", "hits", "false_alarms", "auroc"]].to_numpy().tolist() == [[4, 4, 0, 1]] * 2


def test_a_users_detector_cannot_read_the_time_that_it_is_tested_on(study):
    Loudness.seen.clear()

    result = ictal.evaluate(study["P0"], recipe=Loudness(), split="time", folds=2)

    assert Loudness.seen == [{"P0/day0/eeg.edf": 200}, {"P0/day0/eeg.edf": 200, "P0/day1/eeg.edf": 100}]
    assert (result.total["seizures"], result.total["hits"]) == (2, 2)


def test_what_is_no_detector_is_refused(study):
    class PerWindow(Loudness):
        def predict_proba(self, recording):
            return super().predict_proba(recording)[::2]

    with pytest.raises(ModelError, match="each of the 200 seconds"):
        ictal.evaluate(study, recipe=PerWindow())
    with pytest.raises(OptionError, match=r"fit\(study"):
        ictal.evaluate(study, recipe=StandardScaler())


def test_the_feature_table_has_a_labelled_row_for_each_second_and_channel(study):
    table = ictal.feature_table(study["P1"], "classic")

    row = table.query("file == 'P1/day1/eeg.edf' and time == 50").iloc[0]
    window_uv = study["P1"].recordings[1].read(49.5, 51.5)[0]
    assert list(table.columns[:5]) == ["subject", "file", "time", "channel", "label"]
    assert (len(table), table["label"].sum()) == (400, 80)
    assert (row["subject"], row["channel"], row["label"]) == ("P1", "EEG", 1)
    assert row["variance"] == pytest.approx(window_uv.var(), rel=0.01)
    assert ictal.feature_table(ictal.Recording.from_array(window_uv, RATE_HZ, ["EEG"]))["label"].isna().all()
