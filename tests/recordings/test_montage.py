import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ictal.errors import ChannelError
from ictal.recordings.channel_names import ecg_index
from ictal.recordings.montage import (
    DOUBLE_BANANA,
    Derivation,
    eeg_montage,
    named_montage,
    scalp_montage,
)
from ictal.recordings.recording import Channel


def words(text):
    return text.split()


ELECTRODES = words("Fp1 Fp2 F7 F3 Fz F4 F8 T7 C3 Cz C4 T8 P7 P3 Pz P4 P8 O1 O2")
PAIRS = words(
    "Fp1-F7 F7-T7 T7-P7 P7-O1 Fp1-F3 F3-C3 C3-P3 P3-O1 Fp2-F4 F4-C4 C4-P4 P4-O2 Fp2-F8 F8-T8 T8-P8 P8-O2 "
    "Fz-Cz Cz-Pz"
)
OLD = {"T7": "T3", "T8": "T4", "P7": "T5", "P8": "T6", "O1": "01", "O2": "02"}
# Every difference of two of these is distinct.
POTENTIALS = {electrode: 2.0**power for power, electrode in enumerate(ELECTRODES)}


def potential(pair):
    first, second = pair.split("-")
    return POTENTIALS[first] - POTENTIALS[second]


def derived(montage, values):
    padded = {None: 0, **dict(enumerate(values))}
    return [(one.name, padded[one.plus] - padded[one.minus]) for one in montage]


def names(montage):
    return [derivation.name for derivation in montage]


def shaft(name, n_contacts, style="{name}{k}"):
    return [style.format(name=name, k=k, next=k + 1) for k in range(1, n_contacts + 1)]


@pytest.mark.parametrize(
    "style",
    [
        "{}",
        "EEG {}-REF",
        "{}-LE",
        "{}..",
        "{}-Avg",
        "EEG_{}",
        "{} - A1",
        "{}:M2",
        "{}-CS2",
        "POL {}",
        "{} Ref",
    ],
)
@pytest.mark.parametrize("old_names", [False, True])
def test_any_spelling_and_order_of_referential_channels_gives_the_same_pairs(style, old_names):
    order = np.random.default_rng(0).permutation(ELECTRODES)
    labels = [style.format(OLD.get(name, name).upper() if old_names else name) for name in order]

    found = derived(scalp_montage(["ECG", *labels]), [np.nan, *(POTENTIALS[name] - 0.25 for name in order)])

    assert found == [(pair, potential(pair)) for pair in PAIRS]
    assert list(DOUBLE_BANANA) == PAIRS


@given(
    order=st.permutations(PAIRS),
    flipped=st.sets(st.sampled_from(PAIRS)),
    style=st.sampled_from(["{}-{}", "EEG {}-{}", "{} - {}", "{}_{}", "{}{}", "{}-{}-0"]),
    spelling=st.sampled_from([{}, OLD]),
)
def test_bipolar_channels_may_be_reversed_and_in_any_order(order, flipped, style, spelling):
    ends = [pair.split("-")[:: -1 if pair in flipped else 1] for pair in order]
    labels = [style.format(*(spelling.get(name, name) for name in pair)) for pair in ends]

    found = derived(scalp_montage(labels), [potential("-".join(pair)) for pair in ends])

    assert found == [(pair, potential(pair)) for pair in PAIRS]


def test_the_first_copy_counts_and_dummies_do_not():
    labels = ["P7-T7", "-", "T8-P8", "T7-P7", "ECG", "-", "VNS", "T8-P8", "PHOTIC-REF", "."]

    assert scalp_montage(labels) == (Derivation("T7-P7", 3, None), Derivation("T8-P8", 2, None))


def test_a_pair_needs_one_reference():
    labels = ["F3-A2", "C3-A2", "P3-A1", "F4-LE", "C4-REF", "P4", "Fz-Cz"]

    assert scalp_montage(labels) == (
        Derivation("F3-C3", 0, 1),
        Derivation("C4-P4", 4, 5),
        Derivation("Fz-Cz", 6, None),
        Derivation("F4-LE", 3, None),
        Derivation("P3-A1", 2, None),
    )


def test_a_scalp_reference_is_an_electrode_too():
    pairs = [f"{name}-Cz" for name in ELECTRODES if name != "Cz"]

    assert derived(scalp_montage(pairs), map(potential, pairs)) == [(pair, potential(pair)) for pair in PAIRS]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["EEG Fpz-Cz", "EEG Pz-Oz", "EOG horizontal"], ["Fpz-Cz", "Pz-Oz"]),
        (["TP9", "AF7", "af8", "EEG TP10-REF", "TP9"], ["TP9", "AF7", "AF8", "TP10"]),
        (["C3A2", "EEG C4-A1", "A1", "A2"], ["C3-A2", "C4-A1"]),
        (["Fc5.", "T3", "C3P"], ["FC5", "T7"]),
    ],
)
def test_without_a_pair_scalp_channels_are_used_as_they_are(labels, expected):
    assert names(scalp_montage(labels)) == expected


@pytest.mark.parametrize(
    "labels",
    [
        shaft("A", 16) + shaft("C", 12) + shaft("F", 8) + shaft("P", 6),
        shaft("C", 32) + shaft("F", 32) + shaft("O", 8) + shaft("T", 8) + shaft("FP", 8),
        shaft("F", 4, "EEG {name}{k}-Ref") + shaft("C", 4, "POL {name}{k}") + shaft("LA", 8),
        shaft("C", 9, "{name}{k}-{name}{next}") + shaft("T", 7, "{name}{k}-{name}{next}"),
        shaft("C", 12)[2:],
        ["01", "02", "03"],
        ["EEG", "EEG1", "Rat 3", "LA1", "A1", "A2", "M1", "C'3"],
    ],
)
def test_depth_electrodes_and_other_names_are_not_scalp(labels):
    assert scalp_montage(labels) == ()


def test_scalp_electrodes_beside_depth_electrodes_are_found():
    assert names(scalp_montage([*shaft("C", 12), *shaft("F", 10), "Fz", "Cz"])) == ["Fz-Cz"]


def test_the_numbered_rows_of_a_dense_cap_are_scalp():
    labels = [*shaft("F", 10), *shaft("C", 6), *shaft("P", 10), *words("Fp1 Fp2 T7 T8 O1 O2 Fz Cz Pz")]

    assert names(scalp_montage(labels)) == PAIRS


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("rat", Derivation("rat", 5, None)),
        ("RAT", Derivation("RAT", 4, None)),
        ("t7", Derivation("T7", 1, None)),
        ("F7-T3", Derivation("F7-T7", 0, 1)),
        ("Cz-Fz", Derivation("Cz-Fz", None, 6)),
        ("LA1", Derivation("LA1", 2, None)),
        ("LA1-LA2", Derivation("LA1-LA2", 2, 3)),
    ],
)
def test_a_name_is_a_label_in_any_spelling_or_a_pair(name, expected):
    labels = ["EEG F7-LE", "EEG T3-LE", "EEG LA1-Ref", "EEG LA2-Ref", "Rat", "rat", "FZ-CZ"]

    assert named_montage(labels, [name, name]) == (expected,)


@pytest.mark.parametrize("name", ["Rat-3", "Rat2", "Fz", "C3", "C3-C3", "Pz"])
def test_a_channel_is_never_guessed(name):
    with pytest.raises(ChannelError, match=f"no channel '{name}'.*Rat-1, Rat2-EMG, Fz-Cz, C3-A1, C3-A2"):
        named_montage(["Rat-1", "Rat2-EMG", "Fz-Cz", "C3-A1", "C3-A2"], [name])


def test_all_that_may_be_eeg_is_kept():
    kept = ["EEG1", "ECoG L", "LOC1", "HR2", "L Temporal", "EEG Temp R", "Rat 4", "1"]
    others = ["ECG", "EEG EKG1-REF", "EMG1", "Temp", "Activity", "-", "LOC-ROC", "POL DC01", "Status", "EEG1"]
    channels = [Channel(label, 416, "") for label in kept + others] + [Channel("X9", 416, "%")]

    assert eeg_montage(channels) == tuple(Derivation(label, index, None) for index, label in enumerate(kept))


def test_the_first_ecg_is_found():
    assert ecg_index(["ECoG", "EEG EKG1-REF", "ECG"]) == 1
    assert ecg_index(["Cz"]) is None
