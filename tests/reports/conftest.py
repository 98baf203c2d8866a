import numpy as np
import pytest

from ictal.detection.outputs import save_detection
from ictal.detection.result import Detection
from ictal.recordings.reading import read
from ictal.recordings.recording import Recording
from ictal.recordings.writing import write_edf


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
        settings = {"fingerprint": read(path).fingerprint()}
        save_detection(
            detection, study / "out" / name, recording=path, unit=None, settings=settings, scores=False
        )

    return leave
