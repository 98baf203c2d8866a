"""Whose seizures a detection holds, for the summaries by day and by hour."""

from ictal.datasets.inventory import subject_in_path
from ictal.detection.batch import Outcome
from ictal.detection.detector import Detector
from ictal.scoring.burden import Monitored, not_judged


def monitored_subjects(outcome: Outcome, detector: Detector) -> list[Monitored]:
    """Return the recording's subject, or for a model of one animal per channel, each channel."""
    found = outcome.detection
    events = {subject_in_path(outcome.path.absolute()): [*found.events, *not_judged(found.scores)]}
    if detector.separate_channels:
        events = {
            name: [event for event in found.events + found.dropouts if name in event.channels]
            for name in found.channels
        }
    return [Monitored(subject, found.start, found.duration_s, own) for subject, own in events.items()]
