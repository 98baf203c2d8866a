from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest

import ictal
from ictal.datasets.continuity import link_records
from ictal.labels.record import Record


def minute(start_s, subject="rat", label="EEG"):
    start = datetime(2021, 1, 1) + timedelta(seconds=start_s)
    recording = ictal.Recording.from_array(np.arange(600) / 10 + start_s, 10, [label], start=start)
    return Record(recording=recording, path=Path(), name="", subject=subject, start=start)


def test_negative_times_are_filled_from_earlier_files_with_their_pauses():
    last = link_records([minute(124), minute(0), minute(60)], history_s=100)[0]

    times_s = last.read_samples([0], -1300, 100)[0, ::10]

    expected = np.r_[[np.nan] * 6, 0:120, [np.nan] * 4, 124:134]
    assert times_s == pytest.approx(expected, nan_ok=True)
    assert last.earliest_s == -124


@pytest.mark.parametrize(
    "others",
    [[minute(-121)], [minute(-60, subject="other")], [minute(-60, label="EEG2")], [minute(-60), minute(-61)]],
    ids=["long pause", "other subject", "other channels", "two candidates"],
)
def test_files_are_not_joined_on_a_guess(others):
    assert link_records([minute(0), *others], history_s=100)[0].earlier == ()
