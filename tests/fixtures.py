"""Inputs that the tests of several packages build."""

import warnings
from datetime import datetime
from functools import cache

import numpy as np
import pytest

from ictal.datasets.reading import open_study
from ictal.detection.result import Detection
from ictal.detection.results import Result, Results
from ictal.errors import IctalWarning, LabelError
from ictal.events.event import Event
from ictal.labels.record import Record
from ictal.recordings.reading import read
from ictal.recordings.recording import Recording
from ictal.recordings.writing import write_edf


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
            study = open_study(data, **options)
        if study.label_problems:
            raise LabelError("\n".join(study.label_problems))
        assert study.problems == ()
        return {
            one.name: [
                (event.onset_s, round(event.end_s, 6)) for event in one.events if event.kind == "seizure"
            ]
            for one in study.labelled
        }

    return load


@pytest.fixture(scope="session")
def leave_detection():
    """Put a minute of noise in `study/data`, and in `study/out` what `detect` leaves for these events."""

    def leave(study, name, events, *, data="data", seed=0):
        path, labels = study / data / f"{name}.edf", ("F7-T7", "F8-T8")
        signal_uv = np.random.default_rng(seed).normal(scale=30, size=(2, 60 * 128))
        write_edf(Recording.from_array(signal_uv, 128, labels), path)
        detection = Detection(
            events=tuple(events),
            scores=np.zeros(60, np.float32),
            duration_s=60,
            start=None,
            threshold=0.5,
            channels=labels,
        )
        record = Record(recording=read(path), path=path, name=f"{name}.edf", subject="data")
        Results([Result.of(record, detection)]).save(study / "out")

    return leave


@pytest.fixture(scope="session")
def random_events():
    """Sorted events that do not overlap, with gaps and lengths that often fall exactly on a tolerance."""

    def draw(rng, duration_s):
        decimals = rng.choice([0, 1, 2])
        events, end_s = [], 0.0
        while rng.random() > 0.08:
            gap_s = rng.choice([0.5, 30, 60, 90, rng.exponential(40), rng.exponential(400)])
            length_s = rng.choice([0.04, 1, 300, 600, rng.exponential(30), rng.exponential(300)])
            onset_s = float(np.round(end_s + gap_s, decimals))
            length_s = min(max(float(np.round(length_s, decimals)), 0.04), duration_s - onset_s)
            if length_s < 0.04:
                break
            if onset_s >= end_s:
                events.append(Event(onset_s=onset_s, duration_s=length_s))
                end_s = events[-1].end_s
        return events

    return draw


@pytest.fixture(scope="session")
def make_eeg():
    """Brown noise at 128 Hz, with sine bursts of (onset_s, duration_s, hz, channel indices, amplitude_uv)."""

    @cache
    def noise(seed, n_channels, duration_s):
        rng = np.random.default_rng(seed)
        hz = np.fft.rfftfreq(duration_s * 128, 1 / 128)
        spectrum = np.fft.rfft(rng.normal(size=(n_channels, duration_s * 128))) / np.hypot(hz, 2)
        signal = np.fft.irfft(spectrum)
        return 20 * signal / signal.std()

    def make(
        duration_s, bursts=(), *, seed=0, labels=("F7-T7", "T7-P7", "F8-T8", "T8-P8"), name="night", **details
    ):
        signal_uv = noise(seed, len(labels), duration_s).copy()
        for onset_s, length_s, hz, channels, amplitude_uv in bursts:
            time_s = np.arange(length_s * 128) / 128
            for channel in channels:
                signal_uv[channel, onset_s * 128 :][: len(time_s)] += amplitude_uv * np.sin(
                    2 * np.pi * hz * time_s
                )
        recording = Recording.from_array(signal_uv, 128, labels, **details)
        recording.name = name
        return recording

    return make
