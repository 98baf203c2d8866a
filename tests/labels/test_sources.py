"""Labels as users bring them, each read through the command and through Python."""

import json
import warnings
from datetime import datetime, timedelta

import edfio
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ictal
from ictal.errors import IctalWarning, LabelError, SubjectError

NIGHT = datetime(2024, 3, 4, 22)
ONE = [(120, 180)]
EVENTS = "onset\tduration\ttrial_type\n"
SZCORE = "onset\tduration\teventType\trecordingDuration\n"


def annotated(path, marks, duration_s=600, start=NIGHT):
    notes = [edfio.EdfAnnotation(onset_s, own[0] if own else None, text) for onset_s, text, *own in marks]
    signal = edfio.EdfSignal(
        np.zeros(duration_s), 1, label="F7-T7", physical_dimension="uV", physical_range=(-9, 9)
    )
    recording = edfio.Recording(startdate=start.date())
    edfio.Edf([signal], recording=recording, starttime=start.time(), annotations=notes).write(path)


def flags(options):
    for name, value in options.items():
        yield f"--{name.replace('_', '-')}"
        if isinstance(value, dict):
            yield ",".join(map("=".join, value.items()))
        elif value is not True:
            yield (",".join(value) or "none") if isinstance(value, list) else value


@pytest.fixture
def folder(tmp_path, make_edf):
    return make_edf(tmp_path / "P1" / "eeg1.edf", 600).parent


@pytest.fixture
def read(folder, run_ictal):
    """Return each file's spans of one kind, None if it is unlabelled, or the message that refuses it."""

    def read(sheet=None, kind="seizure", **options):
        if sheet is not None:
            options["labels"] = folder.parent / "labels.csv"
            options["labels"].write_text(sheet, "utf-8")
        shown = run_ictal("inspect", folder, "--json", *flags(options))
        try:
            with warnings.catch_warnings(action="ignore", category=IctalWarning):
                study = ictal.read_study(folder, **options)
            problems = "\n".join(study.problems)
        except LabelError as error:
            problems = str(error)
        if problems:
            assert shown.exit_code == 1
            assert problems.split("\n")[0] in shown.stderr
            return problems
        spans = [
            [(one.onset_s, one.end_s) for one in record.events if one.kind == kind]
            if record.is_labelled
            else None
            for record in study.records
        ]
        listed = [file["events" if kind == "seizure" else "ignored"] for file in json.loads(shown.stdout)]
        assert [
            own and [(one["onset_s"], one["onset_s"] + one["duration_s"]) for one in own] for own in listed
        ] == spans
        return spans[0] if len(spans) == 1 else spans

    return read


def sheet_of(title, before, seizure, after):
    return f"file,start,end,{title}\neeg1,10,40,{before}\neeg1,120,180,{seizure}\neeg1,300,340,{after}\n"


def test_only_the_focal_row_is_a_seizure(read):
    others = [
        "PNES",
        "non-epileptic",
        "possible seizure",
        "chewing artifact",
        "interictal spikes",
        "sleep",
        "push button",
    ]
    text = "file,start,end,type\neeg1,120,180,focal\n"
    text += "".join(f"eeg1,{200 + 20 * at},{210 + 20 * at},{other}\n" for at, other in enumerate(others))

    assert read(text) == ONE
    assert read(text, kind="ignore") == [(240, 250)]


@pytest.mark.parametrize(
    "column",
    [
        ("Annotation", "rest", "seizure", "exploring"),
        ("seizure", 0, 1, 0),
        ("label", 0, 1, 0),
        ("is_seizure", "False", "True", "FALSE"),
        ("Seizure? (Y/N)", "n", "y", "?"),
        ("Anfall", "nein", "ja", "nein"),
        ("class", "0.0", "1.0", "0.0"),
        ("description", "BAD_blink", "GTCS", "photic"),
        ("Verhalten", "Schlaf", "Anfall", "Artefakt"),
        ("Behaviour", "grooming", "tonic-clonic", "eating"),
        ("Notes", "not a seizure", "woke at once", "chewing artifact"),
        ("Confirmed", "no", "yes", ""),
        ("Verified,Artifact,Notes", "no,,", "AB,mild,muscle artifact at onset", "AB,yes,"),
        ("type,Notes", "GTC,not a seizure", "GTC,muscle artifact", "GTC,not yet reviewed"),
        ("Seizure type", "artifact", 4, "PNES"),
        ("Diagnosis", "PNES", "epileptic", "PNES"),
        ("Reviewer label", 0, 1, 0),
        ("Seizure confirmed by EEG?", "no", "yes", "no"),
        ("Exclude", "x", "", "yes"),
        ("type,Racine", "artifact,2", ",5", "sleep,"),
        ("Event,Classification", "seizure,PNES", "spell,focal", "seizure,unsure"),
        ("Type,Stage", "arousal,N2", "focal,REM", "noise,W"),
    ],
    ids=lambda column: column[0],
)
def test_columns_that_say_what_rows_are(read, column):
    assert read(sheet_of(*column)) == ONE


@pytest.mark.parametrize(
    ("column", "listed", "answer"),
    [
        (("type", "twitch", "wobble", "twitch"), "'twitch', 'wobble'", "Wobble"),
        (("label", 0, 2, 1), "'0', '2', '1'", "2"),
        (("type", "REM", "seizure", "stage 2"), "'stage 2'", "none"),
        (("Racine", 0, 4, 0), "'0'", "none"),
        (("seizure", "", "x", ""), "'(blank)'", "none"),
        (("Was", "putzen", "Anfall", "putzen"), "'putzen'", "Anfall"),
    ],
)
def test_unknown_values_are_asked_about(read, column, listed, answer):
    message = read(sheet_of(*column))

    assert f"labels.csv: it is not known whether these are seizures: {listed}. " in message
    assert "--seizure-types A,B" in message
    assert read(sheet_of(*column), seizure_types=[answer]) == ONE


@pytest.mark.parametrize(
    "column",
    [
        ("MRI", "normal", "focal", "normal"),
        ("Behaviour", "asleep", "grooming", "eating"),
        ("Seizure #", 0, 1, 2),
    ],
)
def test_columns_about_something_else_change_nothing(read, column):
    assert read(sheet_of(*column)) == [(10, 40), (120, 180), (300, 340)]


def test_a_misspelt_seizure_type_does_not_turn_seizures_into_background(read):
    assert "no value is 'woble'" in read(sheet_of("type", "sleep", "wobble", "rest"), seizure_types=["woble"])


@pytest.mark.parametrize(
    ("title", "cell", "expected"),
    [
        ("notes", "not yet reviewed", None),
        ("type", "pending", None),
        ("Bearbeitung", "noch nicht gesichtet", None),
        ("reviewed", "no", None),
        ("notes", "two seizures - times to follow", None),
        ("notes", "no seizures seen", []),
        ("reviewed", "yes", []),
        ("seizures", "0", []),
    ],
)
def test_a_row_without_times_is_seizure_free_only_if_reviewed(read, title, cell, expected):
    assert read(f"file,start,end,{title}\neeg1,,,{cell}\n") == expected


def test_the_rest_of_a_half_reviewed_file_is_not_background(read):
    text = "file,start,end,notes\neeg1,120,180,\neeg1,,,rest not reviewed\n"

    assert (read(text), read(text, kind="ignore")) == (ONE, [(0, 120), (180, 600)])


def test_columns_are_named_by_the_option(read):
    text = "Aufnahme,Los,Schluss,Was,Score\neeg1,120,180,GTC,0.9\neeg1,5,9,PNES,0.2\n"
    columns = {"file": "aufnahme", "start": "Los", "end": "Schluss", "type": "Was", "other": "Score"}

    assert "--columns" in read(text)
    assert read(text, columns=columns) == ONE
    assert "no column 'Wer'" in read(text, columns=columns | {"subject": "Wer"})
    assert "unless it is 'Aufnahme'" in read("Aufnahme,start,end\neeg1,120,180\neeg2,5,9\n")


def test_one_subject_has_one_spelling(folder, make_edf, read):
    make_edf(folder / "eeg2.edf", 600, NIGHT + timedelta(days=1))
    read("file,patient,start,end\neeg1,Anna,120,180\neeg2,Anna.,,\n")

    assert list(ictal.read_study(folder, labels=folder.parent / "labels.csv")) == ["Anna"]
    assert "one subject or two" in read("file,patient,start,end\neeg1,P1,120,180\neeg2,P01,,\n")


def test_a_folder_and_a_sheet_that_spell_a_subject_differently_give_one(tmp_path, make_edf):
    for day, name in enumerate(["Anna/a.edf", "Anna./b.edf", "Anna/c.edf"]):
        make_edf(tmp_path / name, 600, NIGHT + timedelta(days=day))
    (sheet := tmp_path / "labels.csv").write_text("file,patient,start,end\nc,ANNA,120,180\n")

    with pytest.raises(SubjectError, match="may be two subjects"):
        ictal.read_study(tmp_path)
    assert list(ictal.read_study(tmp_path, subject_level=1)) == ["Anna"]
    assert list(ictal.read_study(tmp_path, labels=sheet, subject_level=1)) == ["ANNA"]


def test_train_asks_before_it_writes_anything(folder, run_ictal):
    (sheet := folder.parent / "labels.csv").write_text(sheet_of("type", "rest", "wobble", "rest"))

    asked = run_ictal("train", folder, "--labels", sheet, "--out", folder.parent / "out" / "model.ictal")

    assert asked.exit_code == 1
    assert "'wobble'" in asked.stderr
    assert not (folder.parent / "out").exists()


MARKS = {
    "stray sz": [(10, "sz"), (120, "Seizure"), (180, "Seizure end")],
    "remark": [(120, "definite onset"), (136, "pt says having a sz"), (180, "offset")],
    "numbered": [(120, "sz onset #7"), (180, "offset")],
    "bare": [(120, "onset"), (150, "head turn"), (180, "offset")],
    "Persyst": [(0.5, "@SeizuresProcessed(P14)", 599), (120, "Seizure", 60)],
    "absence": [(0, "bckg", 120), (120, "absence", 60), (130, "stares", 9)],
}


@pytest.mark.parametrize("source", ["annotations", "event file", "sheet"])
@pytest.mark.parametrize("case", MARKS)
def test_marks_mean_the_same_in_every_source(folder, read, case, source):
    rows = "".join(f"{onset_s}\t{own[0] if own else 0}\t{text}\n" for onset_s, text, *own in MARKS[case])
    if source == "annotations":
        annotated(folder / "eeg1.edf", MARKS[case])
    elif source == "event file":
        (folder / "eeg1_events.tsv").write_text(EVENTS + rows)
    # A sheet lists what is in it, so it asks about all of it.
    options = {"sheet": EVENTS + rows, "seizure_types": []} if source == "sheet" else {}

    assert read(**options) == ONE
    assert read(**options, kind="ignore") == ([(0, 120)] if case == "stray sz" else [])


def test_persysts_note_alone_is_no_label(folder, read):
    annotated(folder / "eeg1.edf", MARKS["Persyst"][:1])

    assert read() is None


@pytest.mark.parametrize("marks", [[(120, "wobble", 60)], [(120, "Wobble starts"), (180, "Wobble ends")]])
def test_unknown_annotations_are_asked_about_where_they_would_be_background(folder, read, marks):
    annotated(folder / "eeg1.edf", marks)
    with pytest.warns(IctalWarning, match="obble.*--seizure-types"):
        assert not ictal.read_study(folder).labelled
    assert read(seizure_types=["wobble"]) == ONE

    annotated(folder / "eeg1.edf", [*marks, (300, "Seizure", 20)])
    assert "--seizure-types" in read()
    assert read(seizure_types=[]) == [(300, 320)]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ([(120, "sz onset"), (180, "sz end")], [], [[], [(20, 80)]]),
        ([(120, "Seizure", 60)], [], [[], [(20, 80)]]),
        ([(120, "onset"), (180, "offset")], [(20, "onset"), (80, "offset")], [[], [(20, 80)]]),
        ([(90, "sz onset")], [(30, "sz end")], [[(90, 100)], [(0, 30)]]),
    ],
)
def test_marks_reach_across_the_parts_of_a_split_export(folder, read, first, second, expected):
    annotated(folder / "eeg1.edf", first, 100)
    annotated(folder / "eeg2.edf", second, 100, NIGHT + timedelta(seconds=100))

    assert read() == expected
    assert read(kind="ignore") == [[], []]


def test_marks_past_the_end_reach_no_file_that_starts_later(folder, read):
    annotated(folder / "eeg1.edf", [(120, "sz onset"), (180, "sz end")], 100)
    annotated(folder / "eeg2.edf", [], 100, NIGHT + timedelta(hours=1))

    assert read() == [None, None]


TUSZ = "# version = csv_v1.0.0\n# duration = 600.00 secs\n#\nchannel,start_time,stop_time,label,confidence\n"
SEIZEIT = "# Subject: 1, run 1\n# Start\tStop\tType\tComment\n"


@pytest.mark.parametrize(
    ("ending", "text", "expected"),
    [
        (".csv_bi", TUSZ + "TERM,120.0000,180.0000,seiz,1.0000\n", ONE),
        (".csv_bi", TUSZ + "TERM,0.0000,600.0000,bckg,1.0000\n", []),
        (".tse", "version = tse_v1.0.0\n\n0.0000 120.0000 bckg 1.0000\n120.0000 180.0000 fnsz 1.0000\n", ONE),
        (".tse", "version = tse_v1.0.0\n\n120.0000 180.0000 nesz 1.0000\n", []),
        ("_a1.tsv", SEIZEIT + "120\t180\tFIA\tHem:L, Loc:Temp\n400\tNone\tFA\tHem:R, Loc:NC\n", ONE),
        ("_a1.tsv", SEIZEIT, []),
        ("_events.tsv", "onset\tduration\tseizure_info\tside\n120\t60\ttcs\tleft\n", ONE),
        (
            "_events.tsv",
            "onset\tduration\ttrial_type\tseizure_info\n120\t60\tn/a\ttcs\n9\t5\tphotic\tn/a\n",
            ONE,
        ),
        ("_events.tsv", "onset\tduration\tseizure\n10\t60\t0\n120\t60\t1\n", ONE),
        ("_events.tsv", "onset\tduration\n120\t60\n", ONE),
        ("_events.tsv", "onset\tduration\tvalue\n120\t0.5\t3\n", None),
        ("_events.tsv", SZCORE + "0\t12\timpd\t600\n", []),
    ],
)
def test_label_files_beside_a_recording(folder, read, ending, text, expected):
    (folder / f"eeg1{ending}").write_text(text)

    assert read() == expected


@pytest.mark.parametrize("row", ["1.120\t1.180\tFIA", "#REF!\t180\tFIA", "180\t120\tFIA"])
def test_a_seizeit_row_that_a_spreadsheet_spoilt_is_refused(folder, read, row):
    (folder / "eeg1_a1.tsv").write_text(SEIZEIT + row)

    assert "eeg1_a1.tsv, row 3" in read()


def test_a_run_without_an_events_file_is_seizure_free_only_on_request(
    folder, make_edf, read, tmp_path, run_ictal
):
    make_edf(folder / "eeg2.edf", 600, NIGHT + timedelta(days=1))
    (folder / "eeg1_events.tsv").write_text(EVENTS + "120\t60\tseizure\n")
    (found := tmp_path / "found").mkdir()
    for name in ("eeg1", "eeg2"):
        (found / f"{name}_events.tsv").write_text(SZCORE + "120\t60\tsz\t600\n")

    assert read() == [ONE, None]
    assert read(no_file_no_seizure=True) == [ONE, []]
    scored = run_ictal("score", folder, found, "--json", "--no-file-no-seizure")
    assert json.loads(scored.stdout)["mean"]["event_precision"] == 0.5


def test_score_shares_the_vocabulary(tmp_path, run_ictal):
    for side, row in (("labels", "wobble"), ("found", "sz")):
        (tmp_path / side).mkdir()
        (tmp_path / side / "a_events.tsv").write_text(f"{SZCORE}120\t60\t{row}\t600\n400\t9\tPNES\t600\n")
    sides = tmp_path / "labels", tmp_path / "found"

    asked = run_ictal("score", *sides)
    answered = run_ictal("score", *sides, "--json", "--seizure-types", "wobble")

    assert (asked.exit_code, asked.stdout) == (1, "")
    assert "'wobble'" in asked.stderr
    assert json.loads(answered.stdout)["mean"]["event_f1"] == 1


def test_helsinkis_matrix(folder, make_edf, read):
    make_edf(folder / "eeg2.edf", 300, NIGHT + timedelta(days=1))
    text = "1,2,3\n" + "".join(f"{int(120 <= at < 180)},{'0' * (at < 250)},1\n" for at in range(600))

    assert read(text) == [ONE, []]
    assert read(text, kind="ignore") == [[], [(250, 300)]]


def sirenia(*rows):
    head = "Experiment ID:\tKA\nAnimal ID:\tm7\nResearcher:\t\nDirectory path:\tD:\\m7\n\n\n"
    return (
        head
        + "Number\tStart Time\tEnd Time\tTime From Start\tChannel\tAnnotation\n"
        + "".join(
            f"{at}\t03/04/24 {start}\t03/04/24 {end}\t{elapsed_s:.3f}\tALL\t{text}\n"
            for at, (start, end, elapsed_s, text) in enumerate(rows)
        )
    )


def test_sirenias_export(folder, make_edf, read):
    began = ("22:00:00.000", "22:00:00.000", 0, "Started Recording")
    starts, ends = (
        ("22:02:00.000",) * 2 + (120, "Seizure starts "),
        ("22:03:00.000",) * 2 + (180, "Seizure ends"),
    )

    assert read(sirenia(began, starts, ends)) == ONE
    assert read(sirenia(("22:02:00.000", "22:03:00.000", 120, "Seizure"))) == ONE
    assert read(sirenia(began)) == []
    assert "'big one'" in read(sirenia(began, (*starts[:3], "big one")))
    assert "Time From Start is" in read(sirenia(("22:05:00.000", "22:06:00.000", 120, "Seizure")))
    make_edf(folder / "eeg2.edf", 300, NIGHT + timedelta(days=1))
    assert "only one recording" in read(sirenia(began, starts, ends))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("file,seizures,start 1,end 1,start 2,end 2\neeg1,2,120,180,300,320", [*ONE, (300, 320)]),
        ("file,seizures,start 1,end 1,start 2,end 2\neeg1,1,120,180,,", ONE),
        ("file,seizures,start 1,end 1,start 2,end 2\neeg1,0,,,,", []),
        ("file,Sz1 onset,Sz2 onset,dur 2,dur 1,type 1,type 2\neeg1,120,300,20,60,focal,PNES", ONE),
        ("file,Start,End,Seizure 2 start (s),Seizure 2 end (s)\neeg1,120,180,300,320", [*ONE, (300, 320)]),
        ("file,first start,first end,second start,second end\neeg1,120,180,300,320", [*ONE, (300, 320)]),
        ("file,start,end,start,end\neeg1,,,120,180", ONE),
        ("file,time,event\neeg1,22:02:00,sz onset\neeg1,22:02:30,head turn\neeg1,22:03:00,sz end", ONE),
    ],
)
def test_wide_sheets_and_logs(read, text, expected):
    assert read(text) == expected


def test_a_wide_rows_count_must_match_its_times(read):
    assert "counts 3 seizures" in read("file,seizures,start 1,end 1,start 2,end 2\neeg1,3,120,180,300,320")


def test_inspect_shows_how_columns_and_values_were_read(folder, run_ictal):
    (sheet := folder.parent / "labels.csv").write_text(sheet_of("Kind,Room", "PNES,a", "focal,a", "PNES,b"))

    table = run_ictal("inspect", folder, "--labels", sheet).stdout
    (file,) = json.loads(run_ictal("inspect", folder, "--labels", sheet, "--json").stdout)

    for line in ("type: 'Kind'", "not read: 'Room'", "background: 'PNES' (2)", "seizure: 'focal' (1)"):
        assert line in table
    assert {"column": "Kind", "read_as": "type"} in file["label_columns"]
    assert {"value": "PNES", "read_as": "background", "count": 2} in file["label_values"]


@pytest.fixture(scope="module")
def lone(tmp_path_factory, make_edf):
    return make_edf(tmp_path_factory.mktemp("lone") / "a.edf", 600)


NOT_SEIZURES = st.sampled_from(
    [
        "PNES",
        "no seizure",
        "possible seizure",
        "seizure?",
        "focal slowing",
        "post-ictal",
        "seizure button",
        "rest",
    ]
) | st.from_regex(r"[bdgkpwz][aeiou]{2}[bdgkpwz]{2}( seizure)?", fullmatch=True)


@given(
    others=st.lists(
        st.tuples(NOT_SEIZURES, st.sampled_from([str, str.upper, str.title])), min_size=1, max_size=8
    ),
    title=st.sampled_from(["type", "Label", "Annotation", "trial_type", "description", "Zustand"]),
    seizure_types=st.sampled_from([None, []]),
)
def test_a_row_that_is_no_seizure_never_becomes_one(lone, spans_of, others, title, seizure_types):
    rows = [f"a,{200 + 20 * at},{210 + 20 * at},{case(text)}" for at, (text, case) in enumerate(others)]
    (sheet := lone.with_name("labels.csv")).write_text(
        "\n".join([f"file,start,end,{title}", *rows, "a,120,180,seizure"])
    )
    try:
        found = spans_of(lone, labels=sheet, seizure_types=seizure_types)
    except LabelError as error:
        found = str(error)

    assert found == {"a.edf": ONE} or (seizure_types is None and "--seizure-types" in found)
