"""The leave-group-out accuracy of k-nearest neighbours, for very many subsets of the features.

Done plainly, each subset costs a distance for every pair of rows. Here subsets are scored in families,
which agree on all but the few features of least variance, the *minor* ones. For one row, the distance over
the family's other features is a lower bound for every member, and that plus all minor features is an upper
bound. Most rows are thus ruled out as neighbours once for the whole family. The search is exact, in
single precision.
"""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from ictal.compiled import kernel
from ictal.estimators.base import Floats, Indices
from ictal.parallel import count_threads, map_threads

Singles = NDArray[np.float32]
Masks = NDArray[np.bool_]
Counts = NDArray[np.int32]

_N_MINOR = 6
_FOLD = 8
# With more features than this, a search seldom returns to a family, and scoring all of one is wasted.
_MOST_FEATURES_FOR_FAMILIES = 19


class MaskFitness:
    """Scores masks by balanced accuracy, with a row's own group barred from its neighbours.

    The empty mask scores 0. A tied vote goes to the lowest class. Scores are remembered.
    """

    def __init__(
        self, features: Floats, classes: Indices, groups: Indices, *, n_neighbours: int, jobs: int | None
    ) -> None:
        n_rows, n_features = features.shape
        n_minor = min(n_features, _N_MINOR) if n_features <= _MOST_FEATURES_FOR_FAMILIES else 0
        order = np.argsort(features.var(axis=0), kind="stable")
        self._minor, self._major = order[:n_minor], order[n_minor:]
        centered = features - features.mean(axis=0)
        # One common factor changes no neighbour, and keeps the squares within single precision.
        columns = (centered / (np.abs(centered).max() or 1)).T.astype(np.float32)
        minor = np.zeros((_N_MINOR, n_rows), np.float32)
        minor[:n_minor] = columns[self._minor]
        self._count = partial(
            _count_correct, columns[self._major], minor, 2**n_minor, classes, groups, n_neighbours
        )
        self._class_sizes = np.bincount(classes)
        self._shares = np.array_split(np.arange(n_rows), min(n_rows, count_threads(jobs)))
        self._families: dict[bytes, Floats] = {}

    def __call__(self, masks: Masks) -> Floats:
        """Return the fitness of each row of `masks`, (n_masks, n_features)."""
        families = masks[:, self._major]
        keys = [family.tobytes() for family in families]
        if new := {key: at for at, key in enumerate(keys) if key not in self._families}:
            count = partial(self._count, np.ascontiguousarray(families[list(new.values())]))
            n_correct = np.sum(list(map_threads(count, self._shares, len(self._shares))), axis=0)
            self._families.update(zip(new, (n_correct / self._class_sizes).mean(axis=2), strict=True))
        members = masks[:, self._minor] @ (1 << np.arange(len(self._minor)))
        scores = [self._families[key][member] for key, member in zip(keys, members.tolist(), strict=True)]
        return np.where(masks.any(axis=1), scores, 0.0)


@kernel()
def _count_correct(
    major: Singles,
    minor: Singles,
    n_members: int,
    classes: Indices,
    groups: Indices,
    n_neighbours: int,
    families: Masks,
    queries: Indices,
) -> Counts:
    """Count the rows among `queries` that are classified correctly, by family, member and class."""
    n_rows, n_classes = len(classes), classes.max() + 1
    n_correct = np.zeros((len(families), n_members, n_classes), np.int32)
    # The last row stays zero, and pads a family's features to a multiple of four.
    major_gaps = np.zeros((len(major) + 1, n_rows), np.float32)
    minor_gaps = np.empty_like(minor)
    chosen = np.full((len(families), len(major) + 4), len(major))
    for family in range(len(families)):
        features = np.flatnonzero(families[family])
        chosen[family, : len(features)] = features
    # Rows at an infinite distance pad the bounds to whole folds.
    n_padded = -(-n_rows // _FOLD**2) * _FOLD**2
    barred, slack = np.empty(n_rows, np.float32), np.zeros(n_padded, np.float32)
    lower, folds = np.full(n_padded, np.inf, np.float32), np.empty(n_padded // _FOLD, np.float32)
    flags, votes = np.zeros(n_padded, np.bool_), np.empty((3, n_members), np.int32)
    candidates = np.empty(n_padded + 1, np.intp)
    nearest = np.empty((n_neighbours + 1, n_members), np.float32)
    voters = np.empty((n_neighbours + 1, n_members), np.int32)
    anchors = np.empty(n_neighbours, np.float32)

    for query in queries:
        _square_gaps(major, query, major_gaps)
        _square_gaps(minor, query, minor_gaps)
        for row in range(n_rows):
            barred[row] = np.inf if groups[row] == groups[query] else 0
            slack[row] = 0
            for feature in range(_N_MINOR):
                slack[row] += minor_gaps[feature, row]
        for family in range(len(families)):
            _sum_gaps(major_gaps, chosen[family], barred, lower)
            limit = _bound_limit(lower, slack, folds, anchors)
            n_near = _list_within(lower, limit, n_rows, flags, candidates)
            n_candidates = _find_candidates(lower, slack, anchors, candidates[:n_near])
            _find_voters(candidates[:n_candidates], lower, minor_gaps, classes, nearest, voters)
            _tally(voters, classes[query], votes, n_correct[family])
    return n_correct


@kernel()
def _square_gaps(columns: Singles, query: int, gaps: Singles) -> None:
    for feature in range(len(columns)):
        own = columns[feature, query]
        for row in range(columns.shape[1]):
            gap = columns[feature, row] - own
            gaps[feature, row] = gap * gap


@kernel()
def _sum_gaps(gaps: Singles, chosen: Indices, barred: Singles, lower: Singles) -> None:
    a, b, c, d = gaps[chosen[0]], gaps[chosen[1]], gaps[chosen[2]], gaps[chosen[3]]
    for row in range(len(barred)):
        lower[row] = barred[row] + (a[row] + b[row]) + (c[row] + d[row])
    at = 4
    while at < len(chosen) and chosen[at] < len(gaps) - 1:
        a, b, c, d = gaps[chosen[at]], gaps[chosen[at + 1]], gaps[chosen[at + 2]], gaps[chosen[at + 3]]
        for row in range(len(barred)):
            lower[row] += (a[row] + b[row]) + (c[row] + d[row])
        at += 4


@kernel(inline=True)
def _keep_least(least: Singles, value: np.float32) -> None:
    for rank in range(len(least)):
        least[rank], value = min(least[rank], value), max(least[rank], value)


@kernel()
def _bound_limit(lower: Singles, slack: Singles, folds: Singles, least: Singles) -> np.float32:
    """Return at least the k-th least upper bound: the k-th least of the minima of interleaved sets of rows.

    Those minima take whole vectors at a time, and the k nearest rows seldom share a set.
    """
    n_folds = len(folds)
    for at in range(n_folds):
        smallest = np.float32(np.inf)
        for part in range(_FOLD):
            row = np.uintp(part * n_folds + at)
            smallest = min(smallest, lower[row] + slack[row])
        folds[at] = smallest
    least[:] = np.inf
    for at in range(n_folds // _FOLD):
        smallest = np.float32(np.inf)
        for part in range(_FOLD):
            smallest = min(smallest, folds[_FOLD * at + part])
        _keep_least(least, smallest)
    return np.float32(least[-1])


@kernel()
def _list_within(lower: Singles, limit: np.float32, n_rows: int, flags: Masks, rows: Indices) -> int:
    """List the rows whose lower bound is within `limit`, and return how many."""
    for row in range(n_rows):
        flags[row] = lower[row] <= limit
    eights, n_listed = flags.view(np.uint64), 0
    for eight in range(len(eights)):
        if eights[eight]:
            for place in range(8):
                row = 8 * eight + place
                # Writing always and counting sometimes spares a branch that can't be predicted.
                rows[np.uintp(n_listed)] = row
                n_listed += flags[np.uintp(row)]
    return n_listed


@kernel()
def _find_candidates(lower: Singles, slack: Singles, least: Singles, candidates: Indices) -> int:
    """Keep the candidates whose lower bound is within the k-th least upper bound, and return how many."""
    least[:] = np.inf
    limit = least[-1]
    for row in candidates:
        upper = lower[np.uintp(row)] + slack[np.uintp(row)]
        if upper < limit:
            _keep_least(least, upper)
            limit = least[-1]
    n_kept = 0
    for row in candidates:
        candidates[np.uintp(n_kept)] = row
        n_kept += lower[row] <= limit
    # With the likeliest neighbours first, few of the rest displace any.
    n_likely = 0
    for at in range(n_kept):
        row = candidates[at]
        if 2 * lower[row] + slack[row] <= limit:
            candidates[at], candidates[n_likely] = candidates[n_likely], row
            n_likely += 1
    return n_kept


@kernel()
def _find_voters(
    candidates: Indices,
    lower: Singles,
    gaps: Singles,
    classes: Indices,
    nearest: Singles,
    voters: Counts,
) -> None:
    """Fill `voters` with the classes of each member's neighbours, or −1. The last rank is scratch space."""
    n_neighbours, n_members = len(nearest) - 1, nearest.shape[1]
    nearest[:] = np.inf
    voters[:] = -1
    carried, carried_voters, farthest = nearest[n_neighbours], voters[n_neighbours], nearest[n_neighbours - 1]
    for row in candidates:
        own = gaps[0, row], gaps[1, row], gaps[2, row], gaps[3, row], gaps[4, row], gaps[5, row]
        base, voter = lower[row], np.int32(classes[row])
        if n_members == 2**_N_MINOR:
            # Most candidates are nobody's neighbour. Of a fixed length and with no store, this unrolls.
            any_nearer = False
            for member in range(2**_N_MINOR):
                any_nearer |= _distance(base, own, member) < farthest[member]
            if not any_nearer:
                continue
        for member in range(n_members):
            carried[member], carried_voters[member] = _distance(base, own, member), voter
        for rank in range(n_neighbours):
            for member in range(n_members):
                held, offered = nearest[rank, member], carried[member]
                held_voter, offered_voter = voters[rank, member], carried_voters[member]
                nearer = offered < held
                nearest[rank, member] = offered if nearer else held
                carried[member] = held if nearer else offered
                voters[rank, member] = offered_voter if nearer else held_voter
                carried_voters[member] = held_voter if nearer else offered_voter


@kernel(inline=True)
def _distance(base: np.float32, gaps: tuple[np.float32, ...], member: int) -> np.float32:
    """Add the gaps of the minor features whose bits are set in `member`."""
    zero = np.float32(0)
    low = (gaps[0] if member & 1 else zero) + (gaps[1] if member & 2 else zero)
    middle = (gaps[2] if member & 4 else zero) + (gaps[3] if member & 8 else zero)
    high = (gaps[4] if member & 16 else zero) + (gaps[5] if member & 32 else zero)
    return np.float32((base + high) + (low + middle))


@kernel()
def _tally(voters: Counts, true_class: int, scratch: Counts, n_correct: Counts) -> None:
    """Add one for each member whose neighbours elect the true class."""
    n_members, n_classes = n_correct.shape
    n_votes, most, winners = scratch[0], scratch[1], scratch[2]
    most[:], winners[:] = 0, -1
    for number in range(n_classes):
        n_votes[:] = 0
        for rank in range(len(voters) - 1):
            for member in range(n_members):
                n_votes[member] += voters[rank, member] == number
        for member in range(n_members):
            winner = winners[member]
            winners[member] = number if n_votes[member] > most[member] else winner
            most[member] = max(most[member], n_votes[member])
    for member in range(n_members):
        n_correct[member, true_class] += winners[member] == true_class
