"""`watch` on a real outlet in this process. `tests/lsl_api.cfg` keeps the traffic on loopback."""

import importlib
import json
import sys
import threading
import time
import tracemalloc
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import numpy as np
import pylsl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ictal
from ictal.detection.watching import watch
from ictal.errors import OptionError, RecordingError
from ictal.recordings import lsl

RATE_HZ = 128
LABELS = ["F7", "T7", "P7", "F8", "T8", "P8"]
WAIT_S = 60


@pytest.fixture(scope="module")
def signal_uv():
    seizures = [ictal.Event(onset_s=at_s, duration_s=30, label="generalised") for at_s in (75, 200)]
    return ictal.simulate(230, rate_hz=RATE_HZ, labels=LABELS, seizures=seizures, sleep=False).read()


@pytest.fixture
def name(monkeypatch):
    monkeypatch.setattr(lsl, "SEARCH_S", 0.3)
    return f"Bed 1's {uuid.uuid4().hex}"


def outlet(name, labels=LABELS, units="microvolts", rate_hz=RATE_HZ, kind="float32", types=None):
    info = pylsl.StreamInfo(name, "EEG", len(LABELS), rate_hz, kind, "amplifier")
    for describe, values in (
        (info.set_channel_labels, labels),
        (info.set_channel_units, units),
        (info.set_channel_types, types),
    ):
        if values:
            describe(values)
    return pylsl.StreamOutlet(info)


def send(outlet, signal, first_s=0, last_s=230):
    """Send some seconds at once, stamped as the amplifier would have."""
    samples = np.arange(first_s * RATE_HZ, last_s * RATE_HZ)
    assert outlet.wait_for_consumers(WAIT_S)
    outlet.push_chunk(signal[:, samples].T, (1000 + samples / RATE_HZ).tolist())


def detected(signal_uv, *gaps_s):
    signal_uv = signal_uv.copy()
    for first_s, last_s in gaps_s:
        signal_uv[:, first_s * RATE_HZ : last_s * RATE_HZ] = np.nan
    events = ictal.detect(ictal.Recording.from_array(signal_uv, RATE_HZ, LABELS), jobs=1).events
    assert len(events) >= 2
    return events


def wait_until(is_so):
    deadline = time.monotonic() + WAIT_S
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.02)


class Watcher:
    """Watches in a thread, while the test plays the amplifier."""

    def __init__(self, name):
        self.remarks, self.notices, self.stop = [], [], threading.Event()
        notices = watch(
            f"lsl:{name}", ictal.Detector.bundled(), stopped=self.stop.is_set, remark=self.remarks.append
        )
        self.thread = ThreadPoolExecutor(1)
        self.running = self.thread.submit(lambda: [self.notices.append(notice) for notice in notices])

    def wait_for_notices(self, n_notices):
        wait_until(lambda: len(self.notices) >= n_notices or self.running.done())

    def wait_for_remark(self, text):
        wait_until(lambda: any(text in remark for remark in self.remarks))

    def ended(self):
        self.stop.set()
        self.running.result()
        return tuple(notice.event for notice in self.notices if notice.change == "ended")


@pytest.fixture
def start_watching(name):
    watchers = []
    yield lambda: watchers.append(Watcher(name)) or watchers[-1]
    for watcher in watchers:
        watcher.stop.set()
        watcher.thread.shutdown()


@pytest.mark.parametrize(
    ("described", "scale", "options"),
    [
        ({}, 1, []),
        ({"units": -3, "kind": "double64"}, 1e-3, ["--unit", "uV"]),
        (
            {"labels": None, "units": None, "rate_hz": 0},
            1,
            ["--names", ",".join(LABELS), "--unit", "uV", "--rate", RATE_HZ],
        ),
    ],
)
def test_the_command_gives_the_events_of_detect(name, signal_uv, run_ictal, described, scale, options):
    amplifier = outlet(name, **described)
    with ThreadPoolExecutor(1) as thread:
        sending = thread.submit(send, amplifier, signal_uv.astype(float) * scale)
        result = run_ictal("watch", f"lsl:{name}", "--json", "--idle", 1.5, *options)
        sending.result()

    assert (result.exit_code, result.stderr) == (0, "")
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(line["event"], line["onset_s"], line["duration_s"]) for line in lines] == [
        (change, event.onset_s, duration_s)
        for event in detected(signal_uv)
        for change, duration_s in (("started", None), ("ended", event.duration_s))
    ]
    assert lines[0]["onset_clock"] == lines[1]["onset_clock"]
    assert abs(datetime.fromisoformat(lines[0]["onset_clock"]) - datetime.now()).total_seconds() < 600


def test_dropped_samples_and_a_lost_source_are_gaps(name, signal_uv, start_watching):
    watcher = start_watching()
    watcher.wait_for_remark("Waiting for it")
    amplifier = outlet(name)
    send(amplifier, signal_uv, 0, 40)
    send(amplifier, signal_uv, 48, 160)
    watcher.wait_for_notices(2)
    time.sleep(0.5)
    del amplifier
    watcher.wait_for_remark("was lost at 160 s")
    amplifier = outlet(name)
    send(amplifier, signal_uv, 175)
    watcher.wait_for_notices(3)

    assert watcher.ended() == detected(signal_uv, (40, 48), (160, 175))
    assert sum("Not judged from" in remark for remark in watcher.remarks) == 2


def test_an_event_ends_while_its_source_is_still_lost(name, signal_uv, start_watching, monkeypatch):
    amplifier, watcher = outlet(name), start_watching()
    send(amplifier, signal_uv, 0, 105)
    watcher.wait_for_notices(1)
    del amplifier
    watcher.wait_for_remark("was lost")

    monkeypatch.setattr(lsl.LslSource, "_silent_s", 200)
    watcher.wait_for_notices(2)

    assert watcher.notices[1].event.end_s <= 106


def test_a_source_that_returns_with_other_channels_ends_the_event_and_fails(name, signal_uv, start_watching):
    amplifier, watcher = outlet(name), start_watching()
    send(amplifier, signal_uv, 0, 105)
    watcher.wait_for_notices(1)
    del amplifier
    amplifier = outlet(name, LABELS[::-1])

    with pytest.raises(RecordingError, match="other channels"):
        watcher.running.result(WAIT_S)
    assert [notice.change for notice in watcher.notices] == ["started", "ended"]
    assert not amplifier.have_consumers()


@pytest.mark.parametrize(
    ("described", "options", "advice"),
    [
        ({"labels": None}, [], "--names"),
        ({}, ["--names", "F7,T7"], "--names gives 2"),
        ({"units": None}, [], "--unit"),
        ({"units": "counts", "kind": "int16"}, [], "unknown unit 'counts'"),
        ({"rate_hz": 0}, [], "--rate"),
        ({}, ["--rate", 256], "sampled at 128 Hz"),
        ({"kind": "string"}, [], "carries text"),
        ({"types": "SEEG"}, [], "needs a scalp channel"),
    ],
)
def test_what_a_stream_does_not_state_is_asked_for(name, run_ictal, described, options, advice):
    amplifier = outlet(name, **described)

    result = run_ictal("watch", f"lsl:{name}", "--idle", 5, *options)

    assert result.exit_code != 0
    assert advice in result.stderr
    assert not amplifier.have_consumers()


def test_a_name_must_mean_one_stream(name, run_ictal):
    amplifiers = [outlet(name), outlet(name)]

    assert f"{len(amplifiers)} streams are called" in run_ictal("watch", f"lsl:{name}", "--idle", 1).stderr
    assert name in run_ictal("watch", "lsl:a slip", "--idle", 0).stderr


def test_without_pylsl_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pylsl", None)
    monkeypatch.delitem(sys.modules, lsl.__name__)

    with pytest.raises(OptionError, match=r'"ictal\[lsl\]"'):
        importlib.import_module(lsl.__name__)


def places(numbers, stamps_s, n_each):
    """Return where each sample lands. A sample's value is its number."""
    finder, pieces = lsl.GapFinder(RATE_HZ), []
    for first in range(0, len(numbers), n_each):
        finder.add(numbers[None, first : first + n_each].astype(np.float32), stamps_s[first : first + n_each])
        pieces += finder.release(is_final=first + n_each >= len(numbers))
    row = np.concatenate([np.full(one, np.nan) if isinstance(one, int) else one[0] for one in pieces])
    np.testing.assert_array_equal(row[~np.isnan(row)], numbers)
    return np.flatnonzero(~np.isnan(row))


@given(
    drops=st.lists(st.tuples(st.integers(1, 3000), st.integers(1, 400)), max_size=6),
    n_each=st.integers(5, 900),
)
def test_exact_stamps_put_every_sample_in_its_place(drops, n_each):
    numbers = np.setdiff1d(np.arange(4000), [at for first, n in drops for at in range(first, first + n)])

    np.testing.assert_array_equal(places(numbers, 1e6 + numbers / RATE_HZ, n_each), numbers)


@pytest.mark.parametrize("drift", [-1e-3, 0, 1e-3])
@pytest.mark.parametrize("n_dropped", [0, 64])
def test_jitter_drift_and_a_stall_are_no_gaps_but_a_drop_among_them_is(drift, n_dropped):
    """Packets of 8 samples are stamped as they arrive, up to 30 ms late, and once after a stall of 3 s."""
    numbers = np.delete(np.arange(120 * RATE_HZ), slice(8000, 8000 + n_dropped))
    due_s = numbers[7::8] / RATE_HZ * (1 + drift)
    arrived_s = due_s + np.random.default_rng(0).uniform(0, 0.03, len(due_s))
    arrived_s[(due_s > 20) & (due_s < 23)] = 23
    stamps_s = (arrived_s[:, None] + np.arange(-7, 1) / RATE_HZ).ravel()

    found = places(numbers, stamps_s, 24)

    np.testing.assert_array_equal(found[:8000], numbers[:8000])
    assert np.ptp(found[8000:] - numbers[8000:]) == 0
    assert abs(found[-1] - numbers[-1]) <= (n_dropped > 0)


@pytest.mark.parametrize("jump_s", [-500, 1.8e9])
def test_stamps_that_change_to_another_clock_are_no_gap(jump_s):
    numbers = np.arange(2000)

    np.testing.assert_array_equal(places(numbers, numbers / RATE_HZ + jump_s * (numbers > 700), 50), numbers)


def test_memory_does_not_grow_with_the_hours():
    finder, chunk, sizes = lsl.GapFinder(RATE_HZ), np.zeros((6, 10 * RATE_HZ), np.float32), []
    tracemalloc.start()
    for second in range(0, 4 * 3600, 11):
        finder.add(chunk, second + np.arange(chunk.shape[1]) / RATE_HZ)
        list(finder.release(is_final=False))
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()

    assert sizes[-1] < sizes[10] + 200_000
