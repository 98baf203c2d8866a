"""Which channels `train`, `detect` and `inspect` use, and what they say of the others."""

import json

import mne
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ictal
from ictal.detection.channels import training_montage
from ictal.errors import ChannelError, IctalWarning, RecordingError
from ictal.recordings.montage import DOUBLE_BANANA, scalp_montage
from ictal.recordings.recording import Channel
from ictal.recordings.writing import write_edf

CAP = [
    "Fp1",
    "Fp2",
    "F7",
    "F3",
    "Fz",
    "F4",
    "F8",
    "T3",
    "C3",
    "Cz",
    "C4",
    "T4",
    "T5",
    "P3",
    "Pz",
    "P4",
    "T6",
    "O1",
    "O2",
]
SMALL_CAP = ["F3", "F4", "C3", "C4", "T3", "T4", "O1", "O2", "Cz"]


def series(stems, first, last, style="{}{}"):
    return [style.format(stem, number) for stem in stems.split() for number in range(first, last + 1)]


def noise(labels, duration_s=20):
    signal_uv = np.random.default_rng(0).normal(0, 20, (len(labels), duration_s * 128))
    return ictal.Recording.from_array(signal_uv, 128, labels)


def judged(labels):
    return [derivation.name for derivation in ictal.Detector.bundled().montage(labels)]


def trained(labels):
    channels = [Channel(label, 256, "uV") for label in labels]
    return [one.name for one in training_montage(channels, ictal.Detector.bundled().recipe, None)[0]]


def reasons(run_ictal, path):
    (listed,) = json.loads(run_ictal("inspect", path, "--json").stdout)
    return {channel["label"]: channel["reason"] for channel in listed["unused"]}


NOT_SCALP = [
    [*series("LA LB", 1, 4), "FZ", "CZ"],
    [*series("A' B'", 1, 6), "Fz", "Cz", "Pz", "C3", "C4"],
    [*series("RAH", 1, 8, "POL {}{:02}-Ref"), "EEG Fz-Ref", "EEG Cz-Ref"],
    [*series("G", 1, 8, "{}-{}"), "Cz"],
    [*series("Hipp", 2, 6, "{} {}"), "Fp1", "Fp2"],
    ["LA1-LA2", "LA2-LA3", "LA3-LA4", "FZ-CZ"],
    series("C P", 1, 3),
    series("F C", 2, 4),
    series("C P", 1, 2),
    [*series("LA LB", 1, 2), "Fz", "Cz"],
    [*series("C P", 1, 3), "O1", "O2", "Fz", "Cz"],
    series("O T", 1, 3),
    [*series("C P", 1, 3), "Fz", "Cz", "Pz"],
    ["SEEG C3", "SEEG P3", "ECoG F3"],
    [*series("E", 1, 256), "Cz"],
    [*series("EEG", 1, 128, "{} {:03}"), "Cz"],
    [*series("A B C D", 1, 32), "Fz"],
    ["01", "02", "03", "04", "Cz"],
]


@pytest.mark.parametrize("labels", NOT_SCALP, ids=lambda labels: labels[0])
def test_contacts_and_nets_are_all_trained_on_and_never_judged_as_scalp(labels):
    assert trained(labels) == labels
    with pytest.raises(ChannelError, match="--channels"):
        judged(labels)


def test_the_commands_use_depth_contacts_beside_fz_and_cz(tmp_path, run_ictal):
    labels, path, model = NOT_SCALP[0], tmp_path / "P1/night.edf", tmp_path / "own.ictal"
    seizures = [ictal.Event(onset_s=120, duration_s=60)]
    write_edf(ictal.simulate(300, labels=labels, seizures=seizures, sleep=False), path)
    (tmp_path / "seizures.csv").write_text("file,start,end\nnight.edf,120,180\n")

    refused = run_ictal("detect", path, "--out", tmp_path / "found")
    run_ictal("train", path.parent, "--labels", tmp_path / "seizures.csv", "--out", model, "--jobs", 1)

    assert refused.exit_code == 1
    assert "only Fz-Cz, and not LA1, LA2" in refused.stderr
    assert ictal.detect(path, channels=["Fz-Cz"], jobs=1).channels == ("Fz-Cz",)
    assert {name.upper() for name in ictal.detect(path, model, jobs=1).channels} == set(labels)
    assert "8 contacts" in run_ictal("inspect", path).stdout
    with pytest.raises(ChannelError, match="and not RA1"):
        ictal.detect(noise([*series("RA", 1, 4), "FZ", "CZ"]), model)


@pytest.mark.parametrize(
    ("labels", "unused"),
    [([*CAP, *series("LA", 1, 4)], "LA1, LA2, LA3, LA4"), (["Fz", "Cz", "Amygdala L", "ECG"], "Amygdala L")],
)
def test_other_eeg_beside_scalp_eeg_is_named(labels, unused):
    for choose in (judged, trained):
        with pytest.warns(IctalWarning, match=f"not used: {unused}\\."):
            assert "Fz-Cz" in choose(labels)


def test_an_implant_under_a_whole_cap_is_trained_on_too():
    labels = [*CAP, *series("LA LB RA", 1, 8)]

    assert trained(labels) == labels


def test_a_small_cap_is_paired_as_neonatal_eeg_is(tmp_path, run_ictal):
    write_edf(noise(SMALL_CAP), tmp_path / "night.edf")
    pairs = "F3-C3, F4-C4, T7-C3, C3-Cz, Cz-C4, C4-T8, C3-O1, T7-O1, C4-O2, T8-O2"

    assert ", ".join(ictal.detect(tmp_path / "night.edf", jobs=1).channels) == pairs
    assert f"used: {pairs}\n" in run_ictal("inspect", tmp_path).stdout
    assert reasons(run_ictal, tmp_path) == {}


@given(
    electrodes=st.lists(
        st.sampled_from([*CAP, "AF3", "FC5", "FC6", "Oz", "TP9"]), min_size=1, max_size=15, unique=True
    ),
    style=st.sampled_from(["{}", "EEG {}-LE", "{}:A2"]),
)
def test_no_electrode_of_a_small_cap_is_dropped(electrodes, style):
    montage = scalp_montage([style.format(name) for name in electrodes])

    assert {index for one in montage for index in (one.plus, one.minus)} - {None} == set(
        range(len(electrodes))
    )


@pytest.mark.parametrize(
    ("labels", "pair"),
    [
        ([*series("FC CP", 1, 4), *series("C", 1, 6), "FCz", "Cz", "CPz"], "C3"),
        ([*series("T", 1, 6), "F7", "F8", "O1", "O2"], "T7-P7"),
        (
            ["F3-M2", "F4-M1", "C3-M2", "C4-M1", "O1-M2", "O2-M1", "Chin1", "Chin2", "Chin3", "M1", "M2"],
            "F3-C3",
        ),
    ],
)
def test_motor_temporal_and_sleep_montages_are_not_taken_for_contacts(labels, pair):
    assert pair in judged(labels)


def test_stored_pairs_outside_the_double_banana_are_kept_on_a_small_cap():
    assert judged(["Fz-Cz", "Fp1-T3", "T3-O1"]) == ["Fz-Cz", "Fp1-T7", "T7-O1"]


@pytest.mark.parametrize(
    "spare",
    [series("C", 33, 40), series("C", 20, 128), series("C", 5, 12), series("P", 40, 48), series("X", 1, 31)],
    ids=lambda spare: spare[0],
)
def test_spare_inputs_take_nothing_from_a_cap(spare):
    assert judged([*CAP, *spare]) == trained([*CAP, *spare]) == list(DOUBLE_BANANA)


@pytest.mark.parametrize("separator", [":", " : ", "/", "_", " ", "–", "\u2010", "\uff1a"])
@pytest.mark.parametrize(
    "labels", [["F3-A2", "O1-A2"], ["EEG F3-M2", "EEG C3-M2", "EEG O2-M1"], ["F7-Avg", "T3-Avg"]]
)
def test_any_separator_is_read_as_a_hyphen(labels, separator):
    assert scalp_montage([label.replace("-", separator) for label in labels]) == scalp_montage(labels)


def test_a_colon_joins_any_two_names():
    recording = noise(["F3:CS2", "C3:CS2", "LA1:LA2"])

    assert ictal.detect(recording, channels=["F3:C3", "LA1-LA2"], jobs=1).channels == ("F3-C3", "LA1-LA2")


def test_inspect_says_why_each_channel_is_not_used(tmp_path, run_ictal):
    expected = {
        "FT9": "the double banana covers the head without it",
        "A1": "a reference electrode",
        "EEG T7": "repeats another channel",
        "ECG": "not EEG",
        "Nose": "not the name of a scalp electrode",
    } | dict.fromkeys(series("C", 33, 35), "a spare input")
    write_edf(noise([*CAP, *expected]), tmp_path / "night.edf")

    assert reasons(run_ictal, tmp_path) == expected
    assert "  not used (a spare input): C33, C34, C35\n" in run_ictal("inspect", tmp_path).stdout


@pytest.fixture
def bids(tmp_path):
    path = tmp_path / "sub-01/eeg/sub-01_task-rest_run-1_eeg.edf"
    write_edf(noise([f"EEG {name}-Ref" for name in ("F3", "C3", "P3", "O1")]), path)
    return path


@pytest.mark.parametrize(
    "table",
    [
        "sub-01/eeg/sub-01_task-rest_run-1_channels.tsv",
        "sub-01/eeg/sub-01_task-rest_channels.tsv",
        "task-rest_channels.tsv",
    ],
)
@pytest.mark.parametrize(("name", "encoding"), [("EEG C3-Ref", "utf-8-sig"), ("C3", "utf-16")])
def test_a_channel_that_bids_calls_bad_is_left_out(bids, tmp_path, run_ictal, table, name, encoding):
    whole = ictal.read(bids)
    (tmp_path / table).write_text(f"name\tunits\tstatus\nF3\tµV\tgood\n{name}\tµV\tBad\n", encoding=encoding)
    (bids.parent / "sub-01_task-rest_run-2_channels.tsv").write_text("name\tstatus\nP3\tbad\n")

    recording = ictal.read(bids)

    np.testing.assert_array_equal(recording.read(), whole.read()[[0, 2, 3]])
    assert recording.fingerprint() == whole.fingerprint()
    assert ictal.detect(bids, jobs=1).channels == ("P3-O1", "F3-P3")
    assert reasons(run_ictal, bids) == {"EEG C3-Ref": "marked as bad"}


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("name,status\nC3,bad\n", "no column `name`"),
        ("name\tstatus\nC3\tnoisy\n", "status 'noisy'"),
        ("name\tstatus\nF3\tbad\nC3\tbad\nP3\tbad\nO1\tbad\n", "every channel"),
    ],
)
def test_a_table_of_channels_that_cannot_be_followed_is_named(bids, rows, cause):
    bids.with_name("sub-01_channels.tsv").write_text(rows)

    with pytest.raises(RecordingError, match=f"channels.tsv.*{cause}"):
        ictal.read(bids)


def test_the_types_of_bids_and_mne_overrule_a_scalp_name(bids, run_ictal):
    bids.with_name("sub-01_channels.tsv").write_text(
        "name\ttype\nF3\tEOG\nC3\tMISC\nP3\telectrode\nO1\tn/a\n"
    )
    info = mne.create_info(["F3", "C3"], 128, "seeg")
    raw = mne.io.RawArray(noise(["F3", "C3"]).read() / 1e6, info, verbose="error")

    assert reasons(run_ictal, bids) == {"EEG F3-Ref": "typed EOG"}
    for intracranial in (raw, bids.rename(bids.with_name("sub-02_ieeg.edf"))):
        with pytest.raises(ChannelError, match="needs a scalp channel"):
            ictal.detect(intracranial)
