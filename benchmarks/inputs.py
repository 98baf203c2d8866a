"""Inputs that several sections use. Each is made once, and kept until the run ends."""

import tempfile
from datetime import datetime
from functools import cache
from pathlib import Path

import numpy as np

import ictal
from benchmarks.processes import run_peer
from benchmarks.yardsticks import speed_baselines as yardstick
from ictal.labels.szcore import format_events
from ictal.recordings.montage import DOUBLE_BANANA
from ictal.recordings.writing import write_edf

_KEPT = tempfile.TemporaryDirectory()


def noise_uv(n_channels: int, rate_hz: int, duration_s: int) -> np.ndarray:
    return 30 * np.random.default_rng(0).standard_normal((n_channels, rate_hz * duration_s), np.float32)


def spread_events(n_events: int, duration_s: float, length_s: float = 60) -> tuple[ictal.Event, ...]:
    return tuple(
        ictal.Event(onset_s=float(onset_s), duration_s=length_s, confidence=0.9, channels=DOUBLE_BANANA[:3])
        for onset_s in ((np.arange(n_events) + 0.25) * duration_s / n_events).round()
    )


def write_labelled(path: Path, duration_s: int, seizures) -> Path:
    """Write 18 simulated channels at 256 Hz, and their event file."""
    start = datetime(2020, 1, 1)
    recording = ictal.simulate(duration_s, labels=DOUBLE_BANANA, seizures=seizures, start=start)
    write_edf(recording, path)
    labels = format_events(recording.events, duration_s=duration_s, start=start)
    path.with_name(f"{path.stem}_events.tsv").write_text(labels)
    return path


@cache
def minute() -> Path:
    return write_labelled(Path(_KEPT.name, "minute", "minute.edf"), 60, seizures=0)


@cache
def hour() -> Path:
    return write_labelled(Path(_KEPT.name, "hour", "hour.edf"), 3600, spread_events(4, 3600))


@cache
def day() -> Path:
    yardstick.write_edf(path := Path(_KEPT.name, "day.edf"), 24)
    return path


@cache
def peer_model() -> Path:
    run_peer("detector.train", hour().parent, path := Path(_KEPT.name, "peer.joblib"))
    return path
