import json
import os
import signal
from datetime import datetime, timedelta
from functools import partial
from itertools import pairwise

import numpy as np
import pytest

import ictal
from ictal.detection import watching
from ictal.labels.szcore import format_events
from ictal.recordings import growing
from ictal.recordings.recording import Channel
from ictal.recordings.writing import write_edf

START = datetime(2021, 3, 2, 23, 59, 0)
LABELS = ["F7", "T7", "P7", "F8", "T8", "P8", "ECG"]
HEADER_BYTES = 256 * (2 + len(LABELS))
# The last seizure is under way when the recording stops.
SEIZURES = [ictal.Event(onset_s=70, duration_s=40), ictal.Event(onset_s=210, duration_s=30)]


class Interrupted(ictal.Recording):
    """A simulation with a gap, whose right side has half the rate."""

    def __init__(self, whole):
        self.whole = whole
        channels = [Channel(label, 128 if "8" in label else 256, "uV") for label in LABELS]
        super().__init__(name="gapped", channels=channels, spans=[(0, 130), (155, 240)], start=START)

    def _fill(self, signal_uv, indices, start):
        step = round(256 / self.channels[indices[0]].rate_hz)
        signal_uv[:] = self.whole.read_samples(indices, start * step, (start + signal_uv.shape[1]) * step)[
            :, ::step
        ]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds a simulated recording, continuous and with a gap, and a model that knows its person."""
    folder = tmp_path_factory.mktemp("watch")
    lesson = ictal.simulate(1200, labels=LABELS, seizures=4, sleep=False)
    write_edf(lesson, folder / "study/lesson.edf")
    (folder / "study/lesson_events.tsv").write_text(format_events(lesson.events, duration_s=1200, start=None))
    ictal.train(folder / "study", jobs=1).save(folder / "model.ictal")
    whole = ictal.simulate(240, labels=LABELS, seizures=SEIZURES, sleep=False, start=START)
    write_edf(whole, folder / "continuous.edf")
    write_edf(Interrupted(whole), folder / "gapped.edf")
    return folder


class Recorder:
    """Stands in for the clock: whenever the watcher sleeps, the next step happens to the file."""

    def __init__(self, path):
        self.path, self.steps, self.now_s = path, [], 0.0
        path.touch()

    def monotonic(self):
        return self.now_s

    def sleep(self, seconds):
        self.now_s += seconds
        step = self.steps.pop(0) if self.steps else b""
        if callable(step):
            step()
        else:
            with self.path.open("ab") as file:
                file.write(step)

    def plan(self, source, n_pieces):
        """Write a file with a record count of -1, in pieces that end anywhere."""
        raw = bytearray(source.read_bytes())
        raw[236:244] = b"-1      "
        cuts = [0, 3, 300, HEADER_BYTES, *np.linspace(HEADER_BYTES + 99, len(raw), n_pieces, dtype=int)]
        self.steps = [raw[first:last] for first, last in pairwise(cuts)]


@pytest.fixture
def recorder(tmp_path, monkeypatch):
    recorder = Recorder(tmp_path / "live.edf")
    monkeypatch.setattr(growing, "time", recorder)
    return recorder


@pytest.fixture
def run_watch(run_ictal, folder, recorder):
    return lambda *options: run_ictal("watch", recorder.path, "--model", folder / "model.ictal", *options)


@pytest.mark.parametrize(
    ("name", "n_pieces"), [("continuous.edf", 2), ("continuous.edf", 311), ("gapped.edf", 97)]
)
def test_a_growing_file_gives_the_events_of_detect(folder, recorder, name, n_pieces):
    detector = ictal.Detector.load(folder / "model.ictal")
    expected = ictal.detect(folder / name, detector).events
    recorder.plan(folder / name, n_pieces)

    notices = list(watching.watch(recorder.path, detector, idle_s=1))

    assert len(expected) >= 2
    assert tuple(notice.event for notice in notices[1::2]) == expected
    assert [(notice.change, notice.event.onset_s) for notice in notices] == [
        (change, event.onset_s) for event in expected for change in ("started", "ended")
    ]


def test_an_onset_is_announced_while_the_seizure_goes_on(folder, recorder):
    recorder.plan(folder / "continuous.edf", 240)

    first = next(watching.watch(recorder.path, ictal.Detector.load(folder / "model.ictal"), idle_s=1))

    written_s = 240 - len(recorder.steps)
    assert first.change == "started"
    assert SEIZURES[0].onset_s < written_s < min(first.event.onset_s + 25, SEIZURES[0].end_s)


def test_json_lines_follow_the_options(folder, recorder, run_watch):
    recorder.plan(folder / "continuous.edf", 5)
    expected = ictal.detect(
        folder / "continuous.edf", folder / "model.ictal", threshold=0.3, channels=["F7-T7", "F8-T8"]
    )

    result = run_watch("--json", "--idle", 1, "--threshold", 0.3, "--channels", "F7-T3,F8-T4")

    assert (result.exit_code, result.stderr) == (0, "")
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert {(line["event"], line["duration_s"]) for line in lines[::2]} == {("started", None)}
    assert lines[1::2] == [
        {
            "event": "ended",
            "onset_s": event.onset_s,
            "duration_s": event.duration_s,
            "onset_clock": (START + timedelta(seconds=event.onset_s)).isoformat(),
            "confidence": event.confidence,
            "channels": list(event.channels),
        }
        for event in expected.events
    ]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_ends_the_open_event_and_succeeds(folder, recorder, run_watch, number):
    handler = signal.getsignal(number)
    recorder.plan(folder / "continuous.edf", 9)
    recorder.steps.pop()

    def finish_and_interrupt():
        recorder.path.write_bytes((folder / "continuous.edf").read_bytes())
        signal.raise_signal(number)

    recorder.steps.append(finish_and_interrupt)

    result = run_watch()

    assert (result.exit_code, result.stderr) == (0, "")
    assert result.stdout.startswith("Seizure started at")
    assert result.stdout.splitlines()[-1].startswith("Seizure ended at 240 s")
    assert signal.getsignal(number) == handler


@pytest.mark.parametrize(
    ("n_bytes_left", "cause"), [(None, "can no longer be read"), (0, "cut"), (50_000, "cut")]
)
def test_losing_the_file_ends_the_open_event_and_fails(folder, recorder, run_watch, n_bytes_left, cause):
    recorder.plan(folder / "continuous.edf", 5)
    recorder.steps.append(
        recorder.path.unlink if n_bytes_left is None else lambda: os.truncate(recorder.path, n_bytes_left)
    )

    result = run_watch()

    assert result.exit_code == 1
    assert cause in result.stderr
    assert result.stdout.splitlines()[-1].startswith("Seizure ended at 240 s")


@pytest.mark.parametrize(
    ("content", "cause"), [(b"0       ", "inside its header"), (b"some text", "not an EDF")]
)
def test_a_file_that_never_becomes_a_recording_gets_one_line(recorder, run_watch, content, cause):
    recorder.steps = [content]

    result = run_watch("--idle", 1)

    assert (result.exit_code, result.stdout) == (1, "")
    assert cause in result.stderr
    assert result.stderr.count("\n") == 1


def test_a_missing_channel_names_the_file(folder, recorder, run_watch):
    recorder.plan(folder / "continuous.edf", 2)

    result = run_watch("--channels", "Oz")

    assert result.exit_code == 1
    assert "live.edf: no channel 'Oz'" in result.stderr


def test_a_longer_recording_with_the_same_header_is_not_taken_for_growth(folder, recorder, run_watch):
    recorder.plan(folder / "continuous.edf", 5)
    other = ictal.simulate(300, labels=LABELS, seed=1, seizures=0, start=START)
    recorder.steps.append(lambda: write_edf(other, recorder.path))

    result = run_watch("--idle", 1)

    assert result.exit_code == 1
    assert "replaced by another recording" in result.stderr
    assert result.stdout.splitlines()[-1].startswith("Seizure ended at 240 s")


@pytest.mark.parametrize("name", ["continuous.edf", "gapped.edf"])
def test_a_file_whose_space_was_set_aside_is_followed(folder, recorder, name):
    detector = ictal.Detector.load(folder / "model.ictal")
    content = (folder / name).read_bytes()
    os.truncate(recorder.path, 3 * len(content))

    def write_up_to(n_bytes):
        with recorder.path.open("r+b") as file:
            file.write(content[:n_bytes])

    cuts = np.linspace(HEADER_BYTES, len(content), 41, dtype=int)
    recorder.steps = [partial(write_up_to, n_bytes) for n_bytes in cuts]

    notices = list(watching.watch(recorder.path, detector, idle_s=1))

    assert tuple(notice.event for notice in notices[1::2]) == ictal.detect(folder / name, detector).events


@pytest.mark.parametrize("n_zeros", [1, 30, 500])
def test_recorded_zeros_do_not_hide_the_records_after_them(n_zeros):
    records = [True] * 10 + [False] * n_zeros + [True] * 70 + [False] * 5000

    assert growing._skip_written(4, len(records), records.__getitem__) == 80 + n_zeros


def test_time_that_is_not_judged_is_remarked_on(folder, recorder, run_watch):
    recorder.plan(folder / "gapped.edf", 5)

    stopped, resumed = run_watch("--idle", 1).stderr.splitlines()

    assert stopped.startswith(("Not judged from 129 s", "Not judged from 130 s"))
    assert resumed.startswith(("Judging again from 155 s", "Judging again from 156 s"))


def test_an_adapted_model_gives_the_events_of_detect(folder, recorder, run_ictal, tmp_path):
    model = tmp_path / "adapted.ictal"
    assert run_ictal("adapt", folder / "study", "--out", model, "--jobs", 1).exit_code == 0
    recorder.plan(folder / "continuous.edf", 23)

    result = run_ictal("watch", recorder.path, "--model", model, "--json", "--idle", 1)

    ended = [json.loads(line) for line in result.stdout.splitlines()[1::2]]
    expected = ictal.detect(folder / "continuous.edf", model).events
    assert expected
    assert [(line["onset_s"], line["duration_s"], line["confidence"]) for line in ended] == [
        (event.onset_s, event.duration_s, event.confidence) for event in expected
    ]
