"""Find more like this: one subject's whole stay, ranked by what a reviewer has accepted and rejected in it.

A suggestion is stored only once it is decided, so ranking changes nothing in the review.
"""

from dataclasses import replace
from pathlib import Path

from ictal.adaptation.stay import Candidate, Stay
from ictal.datasets.study import Timeline
from ictal.detection.choosing import load_detector
from ictal.errors import TrainingError
from ictal.events.event import Event, Kind
from ictal.labels.consensus import overlap_s
from ictal.labels.decisions import as_candidate
from ictal.labels.record import Record
from ictal.labels.review_file import Finding
from ictal.labels.review_folder import judged_channels
from ictal.outputs.folder import model_path, require_model_path
from ictal.review.stay import Item, OpenStay, StayFile

N_SUGGESTIONS = 20
MODELS_FOLDER = "models"

# A suggestion this close to a detection is of the same event.
_BESIDE_S = 10
_KINDS: dict[str, Kind] = {
    "accepted": "seizure",
    "rejected": "rejected",
    "unsure": "ignore",
    "undecided": "ignore",
}

type _Decisions = dict[str, tuple[Event, ...]]


class Search:
    """A search of one subject's recordings. It keeps their features in a temporary file until it is closed.

    `model` is the detector to start from, or a folder with one for each subject. The default is the bundled.
    """

    def __init__(self, stay: OpenStay, reviewer: str, model: Path | None) -> None:
        if model and model.is_dir():
            model = own if (own := model_path(model, stay.subject)).is_file() else None
        self._reviewer, self._signals = reviewer, _signals(stay)
        records = [_record(file) for file in stay.files if not file.problem]
        self._adaptation = Stay(Timeline(stay.subject, records), load_detector(model))
        self._ranked: tuple[_Decisions, list[Candidate]] | None = None
        self.share_read = 0.0

    def covers(self, stay: OpenStay) -> bool:
        """Tell whether this search is of the same recordings, which another `detect` does not change."""
        return _signals(stay) == self._signals

    def close(self) -> None:
        self._adaptation.close()

    def prepare(self) -> list[str]:
        """Read all the EEG, which takes about as long as detecting. Return a line for each file left out."""

        def advance(done_s: int, total_s: int) -> None:
            self.share_read = done_s / total_s

        self._adaptation.prepare(advance)
        return self._adaptation.problems

    def items(self, stay: OpenStay) -> list[Item]:
        """Return the likeliest other seizures, best first, and then the reviewer's own events."""
        own = [file.review.own_findings(file.result.events, self._reviewer) for file in stay.files]
        listed = [{one.id: one for one in findings} for findings in own]
        indices = {result.name: index for index, result in enumerate(stay.results)}
        ranks: dict[tuple[int, str], tuple[int, Candidate]] = {}
        for rank, candidate in enumerate(self._rank(stay)):
            index = indices[candidate.record.name]
            for finding in _offer(candidate.event, own[index]):
                listed[index][finding.id] = finding
                ranks.setdefault((index, finding.id), (rank, candidate))
        ranked, others = [], []
        for item in stay.link([list(findings.values()) for findings in listed]):
            matches = [ranks[index, part.id] for index, part in item.parts if (index, part.id) in ranks]
            if not matches:
                others.append(item)
                continue
            rank, candidate = min(matches, key=lambda match: match[0])
            example_s = (
                stay.files[indices[candidate.example_record.name]].offset_s + candidate.example.onset_s
            )
            event = replace(item.event, confidence=candidate.event.confidence)
            ranked.append((rank, replace(item, event=event, example_s=example_s)))
        return [item for _, item in sorted(ranked, key=lambda pair: pair[0])] + others

    def save_model(self, stay: OpenStay, folder: Path) -> Path:
        """Write the model that is adapted to the reviewer's decisions, and return its path."""
        path = model_path(folder / MODELS_FOLDER, stay.subject)
        require_model_path(path)
        self._adaptation.adapt(self._decisions(stay, with_undecided=True)).save(path)
        return path

    def _rank(self, stay: OpenStay) -> list[Candidate]:
        decisions = self._decisions(stay)
        if self._ranked is None or self._ranked[0] != decisions:
            self._ranked = decisions, self._adaptation.rank(decisions, N_SUGGESTIONS)
        return self._ranked[1]

    def _decisions(self, stay: OpenStay, *, with_undecided: bool = False) -> _Decisions:
        """Only the reviewer's own count, since the ranking would give another's away."""
        decisions = {
            file.result.name: tuple(
                replace(finding.event, kind=_KINDS[finding.status])
                for finding in file.review.own_findings(file.result.events * with_undecided, self._reviewer)
                if finding.status in _KINDS
            )
            for file in stay.files
        }
        if not any(event.kind == "seizure" for events in decisions.values() for event in events):
            raise TrainingError("To find more like it, first accept or add a seizure of this subject.")
        return decisions


def _offer(event: Event, findings: list[Finding]) -> list[Finding]:
    """Return the undecided events that a suggestion stands for, so that none is asked about twice."""
    waiting = [
        one for one in findings if one.status == "undecided" and overlap_s(one.event, event) > -_BESIDE_S
    ]
    suggestion = replace(as_candidate(event), is_suggested=True)
    # A decision whose edges were moved away keeps the id of the place where it was found.
    return waiting or [suggestion] * all(one.id != suggestion.id for one in findings)


def _record(file: StayFile) -> Record:
    result = file.result
    return Record(
        recording=file.recording,
        path=result.recording,
        name=result.name,
        subject=result.subject,
        start=result.start,
        channels=judged_channels(result) or None,
    )


def _signals(stay: OpenStay) -> list[object]:
    usable = (file.result for file in stay.files if not file.problem)
    return [(stay.subject, one.name, one.settings["fingerprint"], judged_channels(one)) for one in usable]
