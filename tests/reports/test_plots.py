import subprocess
import sys
from datetime import datetime

import edfio
import numpy as np
import pytest

from ictal import reports
from ictal.errors import OptionError
from ictal.events.event import Event
from ictal.recordings.reading import read
from ictal.recordings.recording import Recording
from ictal.reports.page import save_figure
from ictal.reports.traces import unrecorded


@pytest.fixture(scope="module")
def spike():
    """A surface-negative spike of 100 µV at F7, 15 s into a recording that starts just before midnight."""
    signal_uv = np.zeros((3, 30 * 200))
    signal_uv[1, 15 * 200] = -100
    start = datetime(2020, 1, 1, 23, 59, 47, 500_000)
    return Recording.from_array(signal_uv, 200, ["Fp1", "F7", "T7"], start=start)


def texts(figure):
    return {text.get_text(): text for text in figure.axes[0].texts}


def test_a_negative_spike_makes_a_phase_reversal_as_tall_as_the_scale_bar(spike):
    unfiltered = reports.Filters(low_hz=0, high_hz=0)
    figure = reports.plot_traces(spike, 10, spacing_uv=100, filters=unfiltered)

    (axes,) = figure.axes
    heights = {line.get_label(): axes.transData.transform(line.get_xydata())[:, 1] for line in axes.lines}
    above, below = heights.pop("Fp1-F7"), heights.pop("F7-T7")
    (bar,) = heights.values()

    assert "100 µV" in texts(figure)
    assert above[0] > below[0]
    assert above[1000] - above[0] == pytest.approx(-np.ptp(bar))
    assert below[1000] - below[0] == pytest.approx(np.ptp(bar))


def test_a_page_shows_clock_time_across_midnight_and_marks_the_events_channels(spike):
    shown = texts(reports.plot_event(spike, Event(onset_s=14, duration_s=3, channels=("F7-T7",))))

    assert shown["00:00:00"].get_position()[0] == 12.5
    assert [shown[edge].get_position()[0] for edge in ("start", "end")] == [14, 17]
    assert {"● F7-T7", "Fp1-F7"} <= shown.keys()


def test_a_label_is_not_read_as_mathematics(tmp_path):
    recording = Recording.from_array(np.ones(2000), 100, [r"LA$\nosuch$"])

    save_figure(reports.plot_traces(recording, 0), tmp_path / "page.svg")

    assert r"LA$\nosuch$" in (tmp_path / "page.svg").read_text(encoding="utf-8")


def test_a_gap_and_the_time_past_the_end_are_shown_as_not_recorded(tmp_path):
    signal = edfio.EdfSignal(np.arange(400.0), 100, label="Cz", physical_dimension="uV")
    content = edfio.Edf([signal], annotations=()).to_bytes().replace(b"EDF+C", b"EDF+D")
    (tmp_path / "gap.edf").write_bytes(content.replace(b"+2\x14", b"+6\x14").replace(b"+3\x14", b"+7\x14"))
    recording = read(tmp_path / "gap.edf")

    assert unrecorded(recording, 1, 11) == [(2, 6), (8, 11)]
    assert unrecorded(recording, 3, 5) == [(3, 5)]
    assert "not recorded" in texts(reports.plot_traces(recording, 1))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"start_s": 30}, "lasts 30 s"),
        ({"start_s": 0, "montage": "Average"}, "It has: Double banana, As recorded"),
        ({"start_s": 0, "spacing_uv": -1}, "positive"),
    ],
)
def test_a_page_that_cannot_be_drawn_says_why(spike, options, cause):
    with pytest.raises(OptionError, match=cause):
        reports.plot_traces(spike, **options)


def test_pages_and_exports_load_without_matplotlib():
    code = "import sys, ictal.reports.index, ictal.detection.exports; sys.exit('matplotlib' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
