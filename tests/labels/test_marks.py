import warnings

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from ictal.errors import IctalWarning
from ictal.labels.marks import Mark, pair_marks
from ictal.labels.vocabulary import Vocabulary

VOCABULARY = Vocabulary()


def pair(marks, duration_s=0):
    """Return the seizures and the ignored spans of (onset, text) or (onset, text, duration) marks."""
    made = [
        Mark(onset_s, own[0] if own else duration_s, text, VOCABULARY.read(text), f"{onset_s} s")
        for onset_s, text, *own in marks
    ]
    with warnings.catch_warnings(action="ignore", category=IctalWarning):
        events = pair_marks(made, 20_000)
    return [
        [(one.onset_s, one.end_s) for one in events if one.kind == kind] for kind in ("seizure", "ignore")
    ]


@pytest.mark.parametrize("duration_s", [0, 1])
@pytest.mark.parametrize(
    "marks",
    [
        {120: "SeizureStart", 130: "eyes open", 180: "seizure_end"},
        {120: "EEG seizure onset", 125: "Clinical seizure onset", 180: "End"},
        {120: "Seizure", 122: "lights off", 180: "sz off"},
        {120: "EEG onset", 130: "clinical onset", 170: "clinical end", 180: "EEG end"},
        {120: "sz onset", 130: "SZ", 140: "tonic", 150: "clonic", 180: "sz end"},
        {120: "Seizure", 150: "tonic phase", 160: "tonic phase ends", 180: "Seizure over"},
        {120: "Seizure onset", 150: "GTC onset", 180: "Seizure offset"},
        {120: "AD1-3 onset", 150: "head turn starts", 160: "head turn ends", 180: "definite off"},
        {120: "Anfallsbeginn", 180: "Anfallsende"},
        {120: "Début de crise", 180: "Fin de la crise"},
        {120: "inicio de crisis", 180: "fin de crisis"},
        {120: "Comment/sz onset TT", 180: "Comment/offset"},
        {0: "Start", 120: "Seizure: start", 180: "Seizure (end)", 900: "End"},
    ],
)
def test_ways_to_mark_one_seizure(marks, duration_s):
    assert pair(marks.items(), duration_s) == [[(120, 180)], []]


@pytest.mark.parametrize(
    ("marks", "seizures", "ignored"),
    [
        ({10: "Sz 1 start", 50: "Sz 2 start", 60: "Sz 2 end"}, [(50, 60)], [(0, 50)]),
        ({100: "sz #1 onset", 900: "sz #2 offset"}, [], [(70, 220), (780, 930)]),
        ({10: "Seizure", 5000: "Seizure", 5060: "Seizure end"}, [(5000, 5060)], [(0, 130)]),
        ({10: "Seizure", 5000: "Seizure end"}, [], [(0, 130), (4880, 5030)]),
        ({10: "sz onset", 9000: "sz offset"}, [], [(10, 9000)]),
        ({10: "status epilepticus onset", 9000: "sz offset"}, [(10, 9000)], []),
        ({10: "sz", 200: "photic start", 260: "stop"}, [], [(0, 130)]),
        ({120: "sz onset", 180: "sz end", 200: "sz end"}, [(120, 180)], [(180, 230)]),
        ({10: "onset", 400: "Seizure", 460: "End"}, [(400, 460)], [(0, 130)]),
        ({120: "possible onset", 180: "offset"}, [], [(120, 180)]),
        ({500: "mum thinks that was a seizure"}, [], [(440, 560)]),
        ({120: "sleep onset", 180: "stimulus offset"}, [], []),
    ],
)
def test_a_mark_in_doubt_costs_only_the_time_around_it(marks, seizures, ignored):
    assert pair(marks.items()) == [seizures, ignored]


def test_a_mark_in_doubt_is_named():
    with pytest.warns(IctalWarning, match=r"row 4 \('sz'\).*ignored"):
        pair_marks([Mark(10, 0, "sz", VOCABULARY.read("sz"), "row 4")])


WORDINGS = [
    ("sz onset", "sz offset"),
    ("Seizure", "Seizure end"),
    ("onset", "offset"),
    ("GTCS", "GTCS end"),
    ("sz",),
]
STRAYS = (
    "sz|Seizure|sz onset|onset|Seizure start|clinical onset|offset|End|Seizure end|EEG end|sz?|tonic|had a sz"
)


@settings(max_examples=600)
@given(
    seizures=st.lists(
        st.tuples(st.integers(200, 500), st.integers(5, 300), st.sampled_from(WORDINGS)),
        min_size=1,
        max_size=3,
    ),
    stray=st.tuples(st.integers(0, 2500), st.sampled_from(STRAYS.split("|"))),
)
def test_a_stray_mark_never_lengthens_a_seizure(seizures, stray):
    marks, true, end_s = [], [], 0
    for pause_s, duration_s, wording in seizures:
        onset_s, end_s = end_s + pause_s, end_s + pause_s + duration_s
        true.append((onset_s, end_s))
        marks += (
            [(onset_s, wording[0]), (end_s, wording[1])] if wording[1:] else [(onset_s, "sz", duration_s)]
        )

    # An explicit onset just before a plain "Seizure" is that seizure's own, and no stray.
    assume(
        stray[1] != "Seizure start"
        or not any(0 < at_s - stray[0] <= 60 and text == "Seizure" for at_s, text, *_ in marks)
    )

    found, _ = pair([*marks, stray])

    assert pair(marks) == [true, []]
    assert all(
        any(onset_s <= start_s and stop_s <= end_s for onset_s, end_s in true) for start_s, stop_s in found
    )
