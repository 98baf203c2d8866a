import csv
import io
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ictal.errors import LabelError
from ictal.events.event import Event
from ictal.labels.szcore import format_events, read_event_file


def read(tmp_path, text):
    (tmp_path / "a_events.tsv").write_bytes(text.encode())
    return read_event_file(tmp_path / "a_events.tsv")


def test_the_written_rows_are_szcores():
    event = Event(onset_s=296, duration_s=40, label="focal", confidence=0.93, channels=("F7-T7", "T7-P7"))

    assert format_events([event], duration_s=3600, start=datetime(2016, 11, 6, 13, 43, 4)).splitlines() == [
        "onset\tduration\teventType\tconfidence\tchannels\tdateTime\trecordingDuration",
        "296.00\t40.00\tsz\t0.93\tF7-T7,T7-P7\t2016-11-06 13:43:04\t3600.00",
    ]
    _, row = csv.reader(io.StringIO(format_events([], duration_s=60, start=None)), delimiter="\t")
    assert row == ["0.00", "60.00", "bckg", "n/a", "n/a", "n/a", "60.00"]


@given(
    st.dictionaries(
        st.integers(0, 500), st.tuples(st.integers(1, 400), st.sampled_from(["seizure", "ignore"]))
    )
)
def test_events_survive_a_round_trip(tmp_path_factory, drawn):
    events = tuple(
        Event(onset_s=100.0 * slot, duration_s=quarters / 4, kind=kind, channels=("=C3",))
        for slot, (quarters, kind) in sorted(drawn.items())
    )

    found = read(tmp_path_factory.getbasetemp(), format_events(events, duration_s=60_000, start=None))

    assert (found.events, found.duration_s) == (events, 60_000)


@pytest.mark.parametrize(
    "rows",
    [
        "onset;duration;eventType;channels\r\n1296,5;40,125;sz;F7-T7,T7-P7\r\n;;;\r\n",
        "onset;duration;eventType;channels\n1.296,50;40,125;sz;F7-T7,T7-P7",
        "onset\tduration\teventType\tchannels\n1296,5\t40,125\tsz\tF7-T7,T7-P7",
        'onset,duration,eventType,channels\n1296.5,40.125,sz,"F7-T7,T7-P7"',
        '"onset";"duration";"eventType";"channels"\n1,2965E+03;"40,125";"sz";"F7-T7,T7-P7"',
    ],
)
def test_a_file_that_a_spreadsheet_saved_reads_like_the_clean_one(tmp_path, rows):
    assert read(tmp_path, rows).events == (
        Event(onset_s=1296.5, duration_s=40.125, channels=("F7-T7", "T7-P7")),
    )


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("onset;duration;eventType\n1,296;40;sz", "decimals or thousands"),
        ("onset;duration;eventType\n1.296;40,5;sz", "decimals or thousands"),
        ("onset,duration,eventType\n296,5,40,sz", "more cells than the header"),
    ],
)
def test_a_number_that_a_spreadsheet_left_in_doubt_is_refused(tmp_path, rows, cause):
    with pytest.raises(LabelError, match=f"row 2: .*{cause}"):
        read(tmp_path, rows)


def test_mne_bids_events(tmp_path):
    found = read(tmp_path, "\ufeffonset\tduration\ttrial_type\r\n327.0\t93.0\tseizure\r\n5\tn/a\tphotic\r\n")

    assert found.events == (Event(onset_s=327, duration_s=93),)


def test_a_file_of_other_events_does_not_say_seizure_free(tmp_path):
    assert not read(tmp_path, "onset\tduration\ttrial_type\n5\t1\tphotic\n").is_about_seizures


def test_a_mistyped_szcore_type_is_not_dropped_in_silence(tmp_path):
    with pytest.raises(LabelError, match=r"'zs'.*--seizure-types"):
        read(tmp_path, "onset\tduration\teventType\n5\t1\tzs\n9\t1\tsz\n")


def test_every_bad_row_is_named(tmp_path):
    with pytest.raises(
        LabelError, match=r"row 2: onset is 'x'.*row 3: .*negative.*row 4: .*onset is missing"
    ):
        read(tmp_path, "onset\tduration\teventType\nx\t1\tsz\n1\t-1\tsz\nn/a\t9\tsz\n")
