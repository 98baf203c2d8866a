from datetime import datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest

from ictal.detection.burden import Census


@pytest.mark.parametrize(
    ("second_path", "later_s", "expected"),
    [
        ("rack/b.edf", 3600, ["EEG", "EEG"]),
        ("rack/b.edf", 0, ["a/EEG", "b/EEG"]),
        ("other/b.edf", 3600, ["rack/EEG", "other/EEG"]),
    ],
)
def test_a_channel_is_one_animal_only_in_files_that_follow_each_other(second_path, later_s, expected):
    census = Census(separate_channels=True)
    for path, start_s in (("rack/a.edf", 0), (second_path, later_s)):
        start = datetime(2021, 1, 1) + timedelta(seconds=start_s)
        found = SimpleNamespace(channels=["EEG"], events=(), dropouts=(), start=start, duration_s=3600)
        census.add(SimpleNamespace(path=Path(path), detection=found))

    assert [item.subject for item in census.subjects()] == expected
