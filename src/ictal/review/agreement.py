"""How well the reviewers of an output folder agree."""

import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ictal.errors import LabelError
from ictal.events.clock import format_moment
from ictal.files import PathLike
from ictal.labels.consensus import difference
from ictal.labels.review_file import Finding
from ictal.review.desk import read_stays
from ictal.review.stay import Item, OpenStay

if TYPE_CHECKING:
    import pandas as pd

NOT_MARKED = "not marked"


@dataclass(frozen=True, slots=True, kw_only=True)
class Pair:
    """Two reviewers' agreement, on the events that both have judged. A figure without any data is None.

    Attributes
    ----------
    n_candidates : int
        The candidates on which both gave a verdict.
    verdicts : dict
        How many of those got each pair of verdicts, as in `verdicts["accepted"]["rejected"]`.
    kappa : float or None
        Cohen's, with `unsure` as a verdict of its own. None if both gave one and the same verdict throughout.
    n_seizures : tuple of int
        How many seizures each has accepted or added.
    n_shared : int
        How many of those both have.
    event_f1 : float or None
        Twice `n_shared`, over the sum of `n_seizures`.
    onset_differences_s : tuple of float
        For each shared seizure, the second reviewer's onset less the first's.
    median_onset_difference_s, max_onset_difference_s : float or None
        Of their absolute values.
    """

    reviewers: tuple[str, str]
    n_candidates: int
    verdicts: dict[str, dict[str, int]]
    kappa: float | None
    n_seizures: tuple[int, int]
    n_shared: int
    event_f1: float | None
    onset_differences_s: tuple[float, ...]
    median_onset_difference_s: float | None
    max_onset_difference_s: float | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Disagreement:
    """An event on which reviewers differ.

    Attributes
    ----------
    about : {"verdict", "edges", "type"}
    opinions : dict
        Each reviewer's `status`, `onset_s`, `end_s` and `type`; or only the status "not marked".
    settled_as : str or None
        The status that was agreed on afterwards.
    """

    subject: str
    file: str
    onset_s: float
    duration_s: float
    start: str | None
    about: str
    opinions: dict[str, dict[str, Any]]
    settled_as: str | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Agreement:
    """The figures for each pair of reviewers, and every disagreement. Settling one changes no figure."""

    pairs: tuple[Pair, ...]
    disagreements: tuple[Disagreement, ...]

    def to_dict(self) -> dict[str, Any]:
        """Return everything as plain lists and dicts."""
        return asdict(self)

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each disagreement."""
        import pandas as pd

        return pd.DataFrame(map(asdict, self.disagreements), columns=list(Disagreement.__annotations__))


def agreement(folder: PathLike) -> Agreement:
    """Compare the reviewers who have worked in an output folder. No EEG is read.

    Raises
    ------
    LabelError
        If no event was judged by two reviewers, or a review file can't be read.
    """
    stays = sorted(read_stays(Path(folder)).values(), key=lambda stay: stay.subject)
    if errors := [file.review_error for stay in stays for file in stay.files if file.review_error]:
        raise LabelError("\n".join(errors))
    reviewers = sorted({name for stay in stays for name in stay.reviewers})
    items = [item for stay in stays for item in stay.verdicts()]
    pairs = [pair for names in combinations(reviewers, 2) if (pair := _compare(items, *names))]
    if not pairs:
        who = f"It has decisions by {', '.join(reviewers)}." if reviewers else "It has no decisions."
        raise LabelError(
            f"No event in {folder} was judged by two reviewers apart. {who} A second one runs "
            "`ictal review` on it with --reviewer and their own name."
        )
    disagreements = [_describe(stay, item) for stay in stays for item in stay.disagreements()]
    return Agreement(pairs=tuple(pairs), disagreements=tuple(disagreements))


def cohens_kappa(verdicts: Sequence[tuple[str, str]]) -> float | None:
    """Return the agreement beyond chance of two reviewers' verdicts, or None if chance explains it all."""
    first, second = (Counter(pair[side] for pair in verdicts) for side in (0, 1))
    n_by_chance = sum(first[verdict] * second[verdict] for verdict in first)
    n_agreed, n_all = sum(one == other for one, other in verdicts), len(verdicts)
    return None if n_by_chance == n_all**2 else (n_all * n_agreed - n_by_chance) / (n_all**2 - n_by_chance)


def _opinion(item: Item, reviewer: str) -> Finding | None:
    return next((one for one in item.first.opinions if one.reviewer == reviewer), None)


def _status(item: Item, reviewer: str) -> str | None:
    """Return a reviewer's verdict, or None if they have yet to give one."""
    if reviewer in item.first.missed_by:
        return NOT_MARKED
    opinion = _opinion(item, reviewer)
    return opinion.status if opinion and opinion.status != "undecided" else None


def _compare(items: Iterable[Item], first: str, second: str) -> Pair | None:
    verdicts, differences_s = [], []
    n_seizures = Counter[str]()
    for item in items:
        if not ((one := _status(item, first)) and (other := _status(item, second))):
            continue
        n_seizures.update(name for name, status in ((first, one), (second, other)) if status == "accepted")
        if (earlier := _opinion(item, first)) and (later := _opinion(item, second)):
            if earlier.detected or later.detected:
                verdicts.append((one, other))
            if one == other == "accepted":
                differences_s.append(round(later.event.onset_s - earlier.event.onset_s, 2))
    if not verdicts and not n_seizures:
        return None
    given = sorted({status for pair in verdicts for status in pair})
    sizes_s = [abs(difference_s) for difference_s in differences_s]
    return Pair(
        reviewers=(first, second),
        n_candidates=len(verdicts),
        verdicts={one: {other: verdicts.count((one, other)) for other in given} for one in given},
        kappa=cohens_kappa(verdicts),
        n_seizures=(n_seizures[first], n_seizures[second]),
        n_shared=len(differences_s),
        event_f1=2 * len(differences_s) / n_seizures.total() if n_seizures else None,
        onset_differences_s=tuple(differences_s),
        median_onset_difference_s=statistics.median(sizes_s) if sizes_s else None,
        max_onset_difference_s=max(sizes_s, default=None),
    )


def _describe(stay: OpenStay, item: Item) -> Disagreement:
    index, finding = item.parts[0]
    result, offset_s = stay.results[index], stay.files[index].offset_s
    opinions: dict[str, dict[str, Any]] = {
        one.reviewer: {
            "status": one.status,
            "onset_s": round(one.onset_s - offset_s, 2),
            "end_s": round(one.end_s - offset_s, 2),
            "type": one.label,
        }
        for one in stay.opinions(item)
    }
    return Disagreement(
        subject=stay.subject,
        file=result.name,
        onset_s=item.event.onset_s,
        duration_s=item.event.duration_s,
        start=format_moment(result.start, item.event.onset_s) or None,
        about=next(filter(None, (difference(part) for _, part in item.parts))),
        opinions=opinions | {name: {"status": NOT_MARKED} for name in finding.missed_by},
        settled_as=finding.status if finding.is_settled else None,
    )
