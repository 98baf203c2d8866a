"""Dividing a study into what a model learns from and what it is tested on."""

import math
import warnings
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from ictal.adaptation.examples import POST_ICTAL_S
from ictal.datasets.excerpts import Excerpt
from ictal.datasets.study import name_order
from ictal.errors import IctalWarning, OptionError, TrainingError
from ictal.events.clock import HOUR_S
from ictal.events.continuity import find_overlaps, link_seizures, order_by_start
from ictal.events.event import of_kind
from ictal.events.spans import merge
from ictal.training.linking import link

SPLITS = ("subject", "record", "time")
DEFAULT_FOLDS = 5
MAX_TIME_FOLDS = 10_000
_FIRST_HOURS = 5
_LEAST_SEIZURES = 3


@dataclass(frozen=True, slots=True, kw_only=True)
class Fold[Part: Excerpt]:
    """One model's training and test data. `skipped` says why there is no such model."""

    name: str
    train: tuple[Part, ...]
    test: tuple[Part, ...]
    skipped: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Split:
    """How to divide a study. See `ictal.evaluate`."""

    kind: str = "subject"
    folds: int | None = None
    step_hours: float | None = None
    first_hours: float | None = None

    def __post_init__(self) -> None:
        if self.kind not in SPLITS:
            raise OptionError(f"split must be one of {', '.join(SPLITS)}; got {self.kind!r}.")
        least = 1 if self.kind == "time" else 2
        if self.folds is not None and self.folds < least:
            raise OptionError(f"--folds (folds=) must be at least {least}, got {self.folds}.")
        for option, hours in (("--step-hours", self.step_hours), ("--first-hours", self.first_hours)):
            if hours is not None and self.kind != "time":
                raise OptionError(f"{option} belongs to --split time.")
            if hours is not None and not 0.01 <= hours <= 1e6:
                raise OptionError(f"{option} must be from 0.01 to a million, got {hours}.")
        if self.folds is not None and self.step_hours is not None:
            raise OptionError("--folds and --step-hours both set the length of a step. Give one of them.")

    def divide[Part: Excerpt](self, excerpts: Sequence[Part]) -> list[Fold[Part]]:
        """Return the folds. No fold trains on a copy of what it tests."""
        _warn_of_copies(excerpts)
        n_folds = self.folds or DEFAULT_FOLDS
        if self.kind == "subject":
            return _by_subject(excerpts, n_folds)
        return [
            fold
            for subject, own in _of_each_subject(excerpts)
            for fold in (_by_record(subject, own, n_folds) if self.kind == "record" else _by_time(own, self))
        ]


def in_study_order[Part: Excerpt](excerpts: Iterable[Part]) -> list[Part]:
    """Sort recordings by subject, and then by time."""
    return [one for _, own in _of_each_subject(excerpts) for one in _in_time_order(own)[0]]


def _of_each_subject[Part: Excerpt](excerpts: Iterable[Part]) -> list[tuple[str, list[Part]]]:
    subjects = defaultdict(list)
    for one in excerpts:
        subjects[one.subject].append(one)
    return sorted(subjects.items())


def _in_time_order[Part: Excerpt](excerpts: Iterable[Part]) -> tuple[list[Part], bool]:
    """Sort one subject's recordings by their starts, or if those can't be right by name. Say if by start."""
    by_name = sorted(excerpts, key=lambda one: name_order(one.source))
    distinct = list({one.fingerprint: one for one in by_name}.values())
    dated = order_by_start(by_name)
    if len(dated) < len(by_name) or any(find_overlaps(distinct)):
        return by_name, len(by_name) == 1
    return [by_name[index] for index in dated], True


def _warn_of_copies(excerpts: Sequence[Excerpt]) -> None:
    names = defaultdict(list)
    for one in excerpts:
        names[one.fingerprint].append(one.source.name)
    for copies in names.values():
        if len(copies) > 1:
            message = f"{' and '.join(copies)} hold the same signal, so no fold has them on both sides."
            warnings.warn(message, IctalWarning, stacklevel=2)


def _linked[Part: Excerpt](excerpts: Sequence[Part], keys: Sequence[Iterable[Hashable]]) -> list[list[Part]]:
    """Group recordings that share a key, directly or through others, in order of first appearance."""
    groups = defaultdict(list)
    for leader, one in zip(link(keys), excerpts, strict=True):
        groups[leader].append(one)
    return list(groups.values())


def _has_seizures(group: Iterable[Excerpt]) -> bool:
    return any(of_kind(one.events, "seizure") for one in group)


def _deal[Part: Excerpt](groups: Sequence[list[Part]], n_folds: int, prefix: str) -> list[Fold[Part]]:
    """Deal groups to folds in turn, those with seizures first, so that each fold has its share."""
    ordered = sorted(groups, key=lambda group: not _has_seizures(group))
    n_folds = min(n_folds, len(groups))
    hands = [[one for group in ordered[first::n_folds] for one in group] for first in range(n_folds)]
    return [
        Fold(
            name=f"{prefix}fold {number}",
            train=tuple(one for other in hands if other is not hand for one in other),
            test=tuple(hand),
        )
        for number, hand in enumerate(hands, start=1)
    ]


def _by_subject[Part: Excerpt](excerpts: Sequence[Part], n_folds: int) -> list[Fold[Part]]:
    ordered = sorted(excerpts, key=lambda one: (one.subject, one.source.name))
    # Two names that share a recording are most likely one person.
    groups = _linked(ordered, [(one.subject, one.fingerprint) for one in ordered])
    if len(groups) < 2:
        names = list(dict.fromkeys(one.subject for one in ordered))
        found = f"only {names[0]}" if len(names) == 1 else f"{', '.join(names)}, who share recordings"
        raise TrainingError(
            f"--split subject needs two subjects or more, and found {found}. Give each subject a folder or "
            "a column in the sheet, or use --split record or --split time."
        )
    return _deal(groups, n_folds, "")


def _by_record[Part: Excerpt](subject: str, excerpts: Sequence[Part], n_folds: int) -> list[Fold[Part]]:
    ordered, _ = _in_time_order(excerpts)
    keys: list[list[Hashable]] = [[one.fingerprint] for one in ordered]
    for number, parts in enumerate(link_seizures(ordered, [one.events for one in ordered])):
        for part in parts:
            keys[part.file].append(number)
    groups = _linked(ordered, keys)
    if len(groups) < 2:
        reason = "There is only one distinct recording, so none can be left out. Use --split time."
        return [Fold(name=subject, train=(), test=tuple(ordered), skipped=reason)]
    # A fold that tests no seizure trains on a larger share of them. Its scores then run higher than the
    # other folds', which biases the pooled figures.
    if (n_with_seizures := sum(map(_has_seizures, groups))) > 1:
        n_folds = min(n_folds, n_with_seizures)
    return _deal(groups, n_folds, f"{subject}, ")


class _EndToEnd[Part: Excerpt]:
    """One subject's recordings laid end to end, with the (start_s, stop_s) of each whole seizure."""

    def __init__(self, excerpts: Sequence[Part]) -> None:
        self.subject = excerpts[0].subject
        self.ordered, is_dated = _in_time_order(excerpts)
        if not is_dated:
            message = "start dates are missing or overlap, so recordings are taken in order of name."
            warnings.warn(f"{self.subject}: {message}", IctalWarning, stacklevel=2)
        *offsets_s, self.total_s = accumulate((one.n_seconds for one in self.ordered), initial=0)
        self.offsets_s = offsets_s
        seizures = [
            (offsets_s[first.file] + first.event.onset_s, offsets_s[last.file] + last.event.end_s)
            for parts in link_seizures(self.ordered, [one.events for one in self.ordered])
            for first, last in [(parts[0], parts[-1])]
        ]
        self.seizures = merge(seizures, 0)

    def fold(self, name: str, start_s: int, stop_s: int) -> Fold[Part]:
        """Test on these seconds, and train on all before them but copies of what is tested."""
        test = tuple(self._between(start_s, stop_s))
        holders = defaultdict(set)
        for one in test:
            holders[one.fingerprint].add(one.source.name)
        train = (one for one in self._between(0, start_s) if holders[one.fingerprint] <= {one.source.name})
        return Fold(name=name, train=tuple(train), test=test)

    def skip(self, reason: str) -> Fold[Part]:
        return Fold(name=self.subject, train=(), test=tuple(self.ordered), skipped=reason)

    def _between(self, first_s: int, stop_s: int) -> Iterator[Part]:
        for one, offset_s in zip(self.ordered, self.offsets_s, strict=True):
            first, stop = max(0, first_s - offset_s), min(one.n_seconds, stop_s - offset_s)
            if first < stop:
                yield one.excerpt(first, stop)


def after_first_seizures[Part: Excerpt](excerpts: Sequence[Part], n_seizures: int) -> list[Fold[Part]]:
    """Return a fold for each subject, which trains up to a minute after their first seizures."""
    _warn_of_copies(excerpts)
    folds = []
    for subject, own in _of_each_subject(excerpts):
        stay = _EndToEnd(own)
        if len(stay.seizures) < n_seizures:
            folds.append(
                stay.skip(f"Labelled seizures: {len(stay.seizures)}, of the {n_seizures} to adapt to.")
            )
            continue
        end_s = min(stay.seizures[n_seizures - 1][1], stay.total_s)
        file_end_s = next(at_s for at_s in (*stay.offsets_s, stay.total_s) if at_s >= end_s)
        halfway_s = [(end_s + start_s) / 2 for start_s, _ in stay.seizures[n_seizures:][:1]]
        line_s = math.floor(min(end_s + POST_ICTAL_S, file_end_s, *halfway_s) + 0.5)
        fold = stay.fold(subject, line_s, stay.total_s)
        folds.append(
            fold if fold.test else stay.skip("No time is left after the seizures that it adapts to.")
        )
    return folds


def _by_time[Part: Excerpt](excerpts: Sequence[Part], split: Split) -> list[Fold[Part]]:
    """Test each step of a subject's time on a model of all that came before it."""
    stay = _EndToEnd(excerpts)
    subject, seizures, total_s = stay.subject, stay.seizures, stay.total_s

    def clear_of_seizures(cut_s: float) -> int:
        second = math.ceil(cut_s)
        inside = (math.ceil(stop_s) for start_s, stop_s in seizures if start_s < second < stop_s)
        return min(total_s, next(inside, second))

    if len(seizures) < _LEAST_SEIZURES:
        reason = f"A split by time needs {_LEAST_SEIZURES} seizures, and there are {len(seizures)}."
        return [stay.skip(reason)]
    usual_s = _FIRST_HOURS * HOUR_S if total_s >= (_FIRST_HOURS + 1) * HOUR_S else total_s / 2
    first_s = split.first_hours * HOUR_S if split.first_hours else usual_s
    cuts_s = [clear_of_seizures(max(first_s, seizures[0][1]))]
    left_s = total_s - cuts_s[0]
    if not left_s:
        return [stay.skip("No time is left after the first training span. Lower --first-hours.")]
    if split.step_hours:
        step_s = split.step_hours * HOUR_S
    else:
        step_s = left_s / split.folds if split.folds else max(HOUR_S, left_s / DEFAULT_FOLDS)
    n_steps = math.ceil(round(left_s / step_s, 6))
    if n_steps > MAX_TIME_FOLDS:
        raise OptionError(
            f"{subject} would need {n_steps:,} models; the limit is {MAX_TIME_FOLDS:,}. Take longer steps."
        )
    cuts_s += sorted({clear_of_seizures(cuts_s[0] + step * step_s) for step in range(1, n_steps)} | {total_s})
    steps = enumerate(pairwise(cuts_s), start=1)
    return [stay.fold(f"{subject}, step {number}", *span_s) for number, span_s in steps]
