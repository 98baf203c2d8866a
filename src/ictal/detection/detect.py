"""Detecting seizures in a whole recording."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ictal.datasets.continuity import Continued
from ictal.detection.detector import Detector
from ictal.detection.result import Detection
from ictal.detection.scorer import Scorer, unjudged_events
from ictal.errors import ChannelError
from ictal.events.event import Event
from ictal.features.windows import Faults
from ictal.files import PathLike
from ictal.parallel import count_threads
from ictal.recordings.reading import as_recording
from ictal.recordings.recording import Recording

# Threads wait for each other twice a round, so rounds are as long as their features' memory allows.
_VALUES_PER_ROUND = 6_000_000
_FEWEST_CHUNKS_PER_THREAD = 4


def detect(
    recording: PathLike | Recording | Any,
    detector: Detector | PathLike | None = None,
    *,
    threshold: float | None = None,
    channels: Sequence[str] | None = None,
    unit: str | None = None,
    jobs: int | None = None,
) -> Detection:
    """Find the seizures in one recording.

    Parameters
    ----------
    recording : path, Recording or mne.io.Raw
    detector : Detector or path, optional
        The default is the bundled model, for human scalp EEG.
    threshold : float, optional
        The probability that an event must reach. The default is the model's.
    channels : sequence of str, optional
        Judge only these channels, or pairs such as "F7-T7".
    unit : {"uV", "mV", "V", "nV"}, optional
        The unit of channels whose header gives none.
    jobs : int, optional
        Threads; the default is all cores. The result does not depend on it.
    """
    if not isinstance(detector, Detector):
        detector = Detector.bundled() if detector is None else Detector.load(detector)
    source = Continued(as_recording(recording, unit=unit))
    return detect_continued(source, detector.with_threshold(threshold), channels, count_threads(jobs))


def detect_continued(
    source: Continued,
    detector: Detector,
    channels: Sequence[str] | None,
    n_threads: int,
    progress: Callable[[int, int], None] | None = None,
) -> Detection:
    """Detect in a recording that earlier files may lead into. `progress` is told seconds done, and in all."""
    recording, n_seconds = source.recording, source.n_seconds
    try:
        montage = detector.montage(recording.channels, channels)
        rates_hz = [channel.rate_hz for channel in recording.channels]
        scorer = Scorer(detector, montage, rates_hz, earliest_s=source.earliest_s)
    except ChannelError as error:
        raise ChannelError(f"{recording.name}: {error}") from None
    channels = scorer.extractor.channels
    scores = np.empty(n_seconds, dtype=np.float32)
    faults = np.empty((len(channels), n_seconds), dtype=np.uint8)
    turn_s = scorer.extractor.chunk_s * n_threads
    turn_values = turn_s * len(channels) * scorer.extractor.n_features
    round_s = turn_s * max(_FEWEST_CHUNKS_PER_THREAD, _VALUES_PER_ROUND // turn_values)
    for stop_s in (*range(round_s, n_seconds, round_s), n_seconds):
        update = scorer.advance(source, stop_s, last=stop_s == n_seconds, n_threads=n_threads)
        known = slice(update.first_s, update.first_s + len(update.scores))
        scores[known], faults[:, known] = update.scores, update.faults
        if progress:
            progress(stop_s, n_seconds)
    return Detection(
        events=scorer.events,
        scores=scores,
        duration_s=recording.duration_s,
        start=recording.start,
        threshold=detector.threshold,
        channels=channels,
        unjudged=unjudged_events(faults),
        judged_s=tuple(n_seconds - int(np.count_nonzero(own)) for own in faults),
        dropouts=_dropouts(channels, faults) if detector.separate_channels else (),
    )


def _dropouts(channels: Sequence[str], faults: Faults) -> tuple[Event, ...]:
    return tuple(
        replace(event, channels=(name,))
        for name, own in zip(channels, faults, strict=True)
        for event in unjudged_events(own[None])
    )
