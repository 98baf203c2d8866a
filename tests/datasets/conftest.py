import warnings
from datetime import datetime

import pytest

from ictal.datasets.study import load_study
from ictal.errors import IctalWarning


@pytest.fixture(scope="session")
def make_edf():
    """Write a flat EDF of one sample a second, so that days of it are small."""

    def make(path, duration_s=3600, start=datetime(2024, 3, 4, 22), labels=("F7-T7",), unit="uV", date=True):
        n = len(labels)
        day = f"{start:%d.%m.%y}" if date else "00.00.00"
        head = f"{0:<8}{'':<160}{day}{start:%H.%M.%S}{256 * (n + 1):<8}{'':<44}{duration_s:<8}{1:<8}{n:<4}"
        fields = (
            ("", 80),
            (unit, 8),
            (-500, 8),
            (500, 8),
            (-32768, 8),
            (32767, 8),
            ("", 80),
            (1, 8),
            ("", 32),
        )
        head += "".join(f"{label:<16}" for label in labels)
        head += "".join(f"{value:<{width}}" * n for value, width in fields)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            file.write(head.encode())
            file.truncate(len(head) + 2 * n * duration_s)
        return path

    return make


@pytest.fixture(scope="session")
def spans_of():
    """Load a study as `{name: [(onset_s, end_s), ...]}` of its seizures, whatever it warns of."""

    def load(data, **options):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", IctalWarning)
            study = load_study(data, **options)
        assert study.problems == ()
        return {
            one.name: [
                (event.onset_s, round(event.end_s, 6)) for event in one.events if event.kind == "seizure"
            ]
            for one in study.recordings
        }

    return load
