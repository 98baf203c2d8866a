import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import ictal
from ictal import Event
from ictal.errors import FailedInputWarning, IctalWarning, TrainingError
from ictal.recordings.writing import write_edf

FORMAT_1 = Path(__file__).parent.parent / "models" / "fixtures" / "format-1"
MARK = Event(onset_s=100, duration_s=20)


def faint(make_eeg, channels=(0, 1), hz=11, **details):
    return make_eeg(400, [(onset_s, 20, hz, channels, 8) for onset_s in (100, 300)], **details)


def marked(recording, *events, subject="P01"):
    (record,) = ictal.read_study({subject: recording}).records
    return ictal.Timeline(subject, [replace(record, events=events or (MARK,), label_source="test")])


def onsets(detection):
    return [round(event.onset_s, -2) for event in detection.events]


@pytest.fixture(scope="module")
def night(make_eeg):
    return faint(make_eeg)


@pytest.fixture(scope="module")
def personal(night):
    return ictal.adapt(marked(night))


@pytest.fixture
def study(make_eeg, tmp_path):
    """P01 and P02 each have two faint seizures of their own kind, of which the sheet has the first."""
    write_edf(faint(make_eeg), tmp_path / "emu/P01/a.edf")
    write_edf(faint(make_eeg, (2, 3), 17, seed=1), tmp_path / "emu/P02/b.edf")
    write_edf(faint(make_eeg, seed=2), tmp_path / "emu/P03/c.edf")
    (tmp_path / "sheet.csv").write_text("file,onset,duration\na.edf,100,20\nb.edf,100,20\n")
    return tmp_path


def test_one_marked_seizure_finds_the_other(night, personal):
    assert onsets(ictal.detect(night, jobs=1)) == []
    assert onsets(ictal.detect(night, personal, jobs=1)) == [100, 300]


def test_no_score_is_lowered_while_candidates_are_undecided(night, personal):
    undecided = Event(onset_s=200, duration_s=10, kind="ignore", confidence=0.03)
    cautious = ictal.adapt(marked(night, MARK, undecided))

    general, kept, lowered = (ictal.detect(night, one, jobs=1).scores for one in (None, cautious, personal))

    assert (kept >= general).all()
    assert (lowered < general).any()


def test_a_saved_model_threads_and_a_live_stream_give_the_same_bits(night, personal, tmp_path):
    personal.save(tmp_path / "P01.ictal")
    whole, signal_uv = ictal.detect(night, personal, jobs=1), night.read()
    stream = personal.stream(128, night.labels)

    updates = [*(stream.push(signal_uv[:, at : at + 900]) for at in range(0, 400 * 128, 900)), stream.close()]

    np.testing.assert_array_equal(np.concatenate([update.scores for update in updates]), whole.scores)
    np.testing.assert_array_equal(ictal.detect(night, tmp_path / "P01.ictal", jobs=3).scores, whole.scores)


def test_the_model_does_not_grow_with_the_eeg(night, personal, make_eeg):
    longer = ictal.adapt(marked(make_eeg(1000, [(100, 20, 11, (0, 1), 8)])))

    assert personal.personal.weights.shape == longer.personal.weights.shape == (3, 4, 32)


def test_adapting_again_replaces_the_personal_stage(personal, make_eeg):
    other = marked(faint(make_eeg, (2, 3), 17, seed=1))

    again, afresh = ictal.adapt(other, personal), ictal.adapt(other)

    assert replace(again, training_hashes=afresh.training_hashes).digest() == afresh.digest()


def test_a_recording_that_lacks_its_channels_gets_the_general_stages(night, personal):
    fewer = ictal.Recording.from_array(night.read()[:2], 128, night.labels[:2])

    with pytest.warns(IctalWarning, match="personal stage needs F8-T8, T8-P8"):
        scores = ictal.detect(fewer, personal, jobs=1).scores

    np.testing.assert_array_equal(scores, ictal.detect(fewer, jobs=1).scores)


def test_it_finds_its_channels_among_more_in_another_order(night, personal, make_eeg):
    signal_uv = np.concatenate([make_eeg(400, seed=5).read()[:1], night.read()[::-1]])

    found = ictal.detect(
        ictal.Recording.from_array(signal_uv, 128, ["Fp1-F7", *night.labels[::-1]]), personal
    )

    assert (len(found.channels), onsets(found)) == (5, [100, 300])


def test_one_rodent_channel_needs_no_naming(make_eeg):
    rat = make_eeg(400, [(onset_s, 20, 11, (0,), 10) for onset_s in (100, 300)], labels=("EEG",))

    assert onsets(ictal.detect(rat, ictal.adapt(marked(rat)), jobs=1)) == [100, 300]


def test_each_animal_of_a_shared_file_gets_a_model_of_its_own_channel(make_eeg, tmp_path):
    bursts = [
        (100, 20, 11, (0,), 10),
        (300, 20, 11, (0,), 10),
        (200, 20, 17, (1,), 10),
        (400, 20, 17, (1,), 10),
    ]
    write_edf(make_eeg(500, bursts, labels=("EEG 1", "EEG 2")), tmp_path / "rack/day.edf")
    (sheet := tmp_path / "sheet.csv").write_text(
        "file,animal,channel,onset,duration\nday.edf,R1,EEG 1,100,20\nday.edf,R2,EEG 2,200,20\n"
    )

    models = ictal.adapt(tmp_path / "rack", labels=sheet)
    found = ictal.detect(tmp_path / "rack", models, labels=sheet, jobs=1)

    assert {name: model.personal.channels for name, model in models.items()} == {
        "R1": ("EEG 1",),
        "R2": ("EEG 2",),
    }
    assert {result.subject: onsets(result) for result in found.results} == {
        "R1": [100, 300],
        "R2": [200, 400],
    }


@pytest.mark.parametrize(
    "path", sorted(set(FORMAT_1.glob("*.ictal")) - {FORMAT_1 / "segments.ictal"}), ids=lambda path: path.stem
)
def test_any_stored_model_can_be_adapted(path, make_eeg, tmp_path):
    recording = make_eeg(
        200, [(onset_s, 25, 9, (0, 1), 60) for onset_s in (50, 150)], labels=("F3-C3", "F4-C4")
    )

    ictal.adapt(marked(recording, Event(onset_s=50, duration_s=25)), path, out=tmp_path / "P01.ictal")

    before, after = (
        ictal.detect(recording, model, jobs=1).scores for model in (path, tmp_path / "P01.ictal")
    )
    assert (after[158:168] >= before[158:168]).all()
    assert after[158:168].mean() > min(ictal.Detector.load(path).threshold, 10 * before[158:168].mean())
    assert after[100:140].mean() < before[100:140].mean()


@pytest.mark.parametrize(
    ("events", "message"),
    [
        ([replace(MARK, kind="rejected")], "P01: no seizure is labelled"),
        ([Event(onset_s=210, duration_s=20)], r"P01: the seizure at 210 s of P01/.* can't be judged"),
        ([MARK, Event(onset_s=0, duration_s=400, kind="ignore")], "can't be judged"),
        ([Event(onset_s=0, duration_s=398)], "there are not 5 s of EEG outside the seizures"),
    ],
)
def test_without_a_usable_example_there_is_a_reason_and_no_file(night, events, message, tmp_path):
    signal_uv = night.read()
    signal_uv[:, 200 * 128 : 250 * 128] = 0

    with pytest.raises(TrainingError, match=message):
        ictal.adapt(
            marked(ictal.Recording.from_array(signal_uv, 128, night.labels), *events),
            out=tmp_path / "a.ictal",
        )

    assert not any(tmp_path.iterdir())


def test_a_seizure_that_cannot_be_judged_is_left_out_with_a_warning(night):
    signal_uv = night.read()
    signal_uv[:, 200 * 128 : 250 * 128] = 0
    recording = ictal.Recording.from_array(signal_uv, 128, night.labels)

    with pytest.warns(IctalWarning, match="the seizure at 210 s .* can't be judged .* and is left out"):
        detector = ictal.adapt(marked(recording, MARK, Event(onset_s=210, duration_s=20)))

    assert onsets(ictal.detect(recording, detector, jobs=1)) == [100, 300]


def test_a_study_gets_a_folder_of_models_that_detect_hands_out(study, run_ictal):
    adapted = run_ictal("adapt", study / "emu", "--labels", study / "sheet.csv", "--out", study / "models")
    detected = run_ictal("detect", study / "emu", "--model", study / "models", "--out", study / "found")

    assert sorted(path.name for path in (study / "models").iterdir()) == ["P01.ictal", "P02.ictal"]
    assert "P02.ictal: adapted to 1 seizure of P02" in adapted.stdout
    assert (adapted.exit_code, adapted.stderr.split(".")[0]) == (1, "P03: no seizure is labelled")
    assert (detected.exit_code, detected.stderr.count("\n")) == (0, 1)
    assert "no model for P03" in detected.stderr
    found = {result.subject: onsets(result) for result in ictal.Results.load(study / "found").results}
    assert found == {"P01": [100, 300], "P02": [100, 300], "P03": []}


def test_one_file_finds_its_subjects_model_in_a_folder(study):
    with pytest.warns(FailedInputWarning, match="P03"):
        ictal.adapt(study / "emu", labels=study / "sheet.csv", out=study / "models")

    with warnings.catch_warnings(action="error"):
        assert onsets(ictal.detect(study / "emu/P02/b.edf", study / "models", jobs=1)) == [100, 300]


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("adapt emu --labels sheet.csv --out all.ictal", 2, "names one model, and there are 3 subjects"),
        ("adapt emu/P01 --out sheet.csv", 2, "is not a .ictal file"),
        ("adapt emu --out models", 1, "P01: no seizure is labelled"),
        ("detect emu --model emu --out found", 1, "holds no .ictal file"),
        ("watch emu/P01/a.edf --model emu", 1, "takes one model"),
    ],
)
def test_a_wrong_call_writes_nothing(study, run_ictal, monkeypatch, command, status, message):
    monkeypatch.chdir(study)

    result = run_ictal(*command.split())

    assert (result.exit_code, message in result.stderr) == (status, True), result.stderr
    assert sorted(path.name for path in study.iterdir()) == ["emu", "sheet.csv"]
