"""Whose seizures the detections hold, for the summaries by day and by hour."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import timedelta
from itertools import pairwise
from pathlib import Path

from ictal.datasets.subjects import PathSubjects
from ictal.detection.batch import Outcome
from ictal.scoring.burden import Monitored, not_judged

_SEAM_S = 60
"""Recorders overlap their files by a few seconds."""


class Census:
    """Collects each subject's time. With `separate_channels`, each channel is another animal."""

    def __init__(self, *, separate_channels: bool) -> None:
        self._separate_channels = separate_channels
        self._people: list[Monitored] = []
        self._racks: dict[Path, list[tuple[Path, Monitored]]] = defaultdict(list)

    def add(self, outcome: Outcome) -> None:
        found, path = outcome.detection, outcome.path.absolute()
        if not self._separate_channels:
            events = [*found.events, *not_judged(found.scores)]
            self._people.append(
                Monitored(PathSubjects().find(path.parent, path.name), found.start, found.duration_s, events)
            )
            return
        for channel in found.channels:
            events = [event for event in found.events + found.dropouts if channel in event.channels]
            self._racks[path.parent].append((path, Monitored(channel, found.start, found.duration_s, events)))

    def subjects(self) -> list[Monitored]:
        """A channel is one animal throughout a folder, unless the files' clocks don't show them in turn."""
        subjects = list(self._people)
        for folder, items in self._racks.items():
            in_turn = _follow_each_other(item for _, item in items)
            for path, item in items:
                place = [folder.name] * (len(self._racks) > 1) + [path.stem] * (not in_turn)
                subjects.append(item._replace(subject="/".join([*place, item.subject])))
        return subjects


def _follow_each_other(items: Iterable[Monitored]) -> bool:
    return all(
        first.start
        and second.start
        and second.start >= first.start + timedelta(seconds=first.duration_s - _SEAM_S)
        for first, second in pairwise(sorted(items, key=lambda item: (item.subject, str(item.start))))
        if first.subject == second.subject
    )
