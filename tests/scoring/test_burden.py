import csv
from collections import Counter
from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ictal.events.event import Event
from ictal.scoring.burden import Monitored, burden_tables, not_judged

LATE = datetime(2024, 2, 28, 23, 30)


def rows(text):
    return list(csv.DictReader(text.splitlines(), delimiter="\t"))


@settings(max_examples=20)
@given(st.integers(0, 3599), st.lists(st.integers(0, 9000), unique=True, max_size=8).map(sorted))
def test_tables_equal_a_count_of_every_second(offset_s, edges):
    start = LATE + timedelta(seconds=offset_s)
    spans = list(zip(edges[::2], edges[1::2], strict=False))
    events = [Event(onset_s=first, duration_s=stop - first) for first, stop in spans]

    tables = burden_tables([Monitored("rat1", start, 9000, events)])

    for period, pattern in (("day", "%Y-%m-%d"), ("hour", "%H")):
        clock = [(start + timedelta(seconds=second)).strftime(pattern) for second in range(9000)]
        observed = Counter(clock)
        onsets = Counter(clock[first] for first, _ in spans)
        seizing = Counter(when for first, stop in spans for when in clock[first:stop])
        table = rows(tables[f"burden_by_{period}.tsv"])
        assert [row[period] for row in table] == sorted(observed)
        for row in table:
            when = row[period]
            assert (int(row["seizures"]), float(row["seizure_s"])) == (onsets[when], seizing[when])
            assert float(row["hours"]) == pytest.approx(observed[when] / 3600, rel=1e-5)
            assert float(row["burden"]) == pytest.approx(seizing[when] / observed[when], rel=1e-5)


def test_a_seizure_that_runs_into_the_next_file_counts_once():
    first = Monitored("rat1", LATE, 600, [Event(onset_s=580, duration_s=20)])
    second = Monitored("rat1", LATE + timedelta(seconds=600), 600, [Event(onset_s=0, duration_s=15)])

    table = rows(burden_tables([second, first, second._replace(subject="rat2")])["burden_by_day.tsv"])

    assert [(row["seizures"], row["seizure_s"]) for row in table] == [("1", "35"), ("1", "15")]


def test_time_not_judged_is_not_time_observed_and_names_stay_text():
    scores = np.zeros(3600)
    scores[:900] = scores[-900:] = np.nan
    events = [Event(onset_s=1000, duration_s=18), *not_judged(scores)]

    tables = burden_tables([Monitored("=rat()", None, 3600, events)])

    (row,) = rows(tables["burden_by_hour.tsv"])
    assert list(row.values()) == ["'=rat()", "n/a", "0.5", "1", "18", "48", "0.01"]
