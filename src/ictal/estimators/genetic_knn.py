"""A genetic algorithm that chooses the features of k-nearest neighbours (Rajaguru and Prabhakar 2016)."""

from dataclasses import dataclass
from functools import partial
from numbers import Integral, Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils import check_consistent_length, check_random_state, check_scalar

from ictal.compiled import kernel
from ictal.estimators.base import Floats, Indices, ProbabilityClassifier, labelled_rows
from ictal.parallel import count_threads, map_threads

Singles = NDArray[np.float32]
Masks = NDArray[np.bool_]
Counts = NDArray[np.int32]

_N_MINOR = 6
_FOLD = 8
# With more features than this, a search seldom returns to a family, and scoring all of one is wasted.
_MOST_FEATURES_FOR_FAMILIES = 19


@dataclass(kw_only=True, repr=False, eq=False)
class GeneticKNN(ProbabilityClassifier):
    """k-nearest neighbours on the subset of features that a genetic algorithm finds best.

    The defaults are the paper's Table 1. It does not say what evolves: here, a mask over the features,
    whose fitness is the balanced accuracy of k-nearest neighbours on the training rows.

    Parameters
    ----------
    n_neighbors : int, default=3
    population_size : int, default=320
    n_generations : int, default=512
    crossover_probability : float, default=0.5
        That two parents, drawn by roulette, swap their tails at one point.
    mutation_probability : float, default=0.5
        That a child has one bit flipped. Flipping each bit that often would be a blind search.
    generation_gap : float, default=0.9
        The share of the population that is replaced. The best of the old ones stay.
    random_state : int, RandomState or None, default=0
    n_jobs : int or None, default=None
        Threads; None or −1 for every core. The result does not depend on it.

    Attributes
    ----------
    support_ : ndarray of bool, of shape (n_features,)
    fitness_ : ndarray of shape (n_generations + 1,)
        The best fitness in each generation. It is measured on the training rows, so it flatters.
    points_, point_classes_ : ndarray
        The training rows' chosen features, and their classes as indices into `classes_`.
    """

    n_neighbors: int = 3
    population_size: int = 320
    n_generations: int = 512
    crossover_probability: float = 0.5
    mutation_probability: float = 0.5
    generation_gap: float = 0.9
    random_state: int | None = 0
    n_jobs: int | None = None

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Evolve a mask for `X`, of shape (n_rows, n_features), and the classes `y`.

        Rows with equal `groups`, such as windows of one recording, never vote for each other in the search.
        """
        for name, least in (("n_neighbors", 1), ("population_size", 2), ("n_generations", 0)):
            check_scalar(getattr(self, name), name, Integral, min_val=least)
        for name in ("crossover_probability", "mutation_probability", "generation_gap"):
            check_scalar(getattr(self, name), name, Real, min_val=0, max_val=1)
        features, classes = labelled_rows(self, X, y)
        check_consistent_length(features, groups)
        group_ids = np.arange(len(classes)) if groups is None else np.unique(groups, return_inverse=True)[1]
        n_neighbours = min(int(self.n_neighbors), len(classes))
        jobs = None if self.n_jobs == -1 else self.n_jobs

        fitness = MaskFitness(features, classes, group_ids.ravel(), n_neighbours=n_neighbours, jobs=jobs)
        best = self._evolve(fitness, features.shape[1])
        self.support_ = best if best.any() else ~best
        self.points_, self.point_classes_ = features[:, self.support_], classes
        self.neighbors_ = KNeighborsClassifier(n_neighbours).fit(self.points_, classes)
        return self

    def _evolve(self, fitness: MaskFitness, n_features: int) -> Masks:
        random = check_random_state(self.random_state)
        n_children = min(round(self.generation_gap * self.population_size), self.population_size - 1)
        population = random.random_sample((self.population_size, n_features)) < 0.5
        scores = fitness(population)
        history = [scores.max()]
        for _ in range(self.n_generations):
            elite = np.argsort(-scores, kind="stable")[: self.population_size - n_children]
            children = self._breed(population, scores, n_children, random)
            population = np.concatenate([population[elite], children])
            scores = np.concatenate([scores[elite], fitness(children)])
            history.append(scores.max())
        self.fitness_ = np.array(history)
        return np.array(population[scores.argmax()])

    def _breed(
        self, population: Masks, scores: Floats, n_children: int, random: np.random.RandomState
    ) -> Masks:
        n_pairs, n_features = (n_children + 1) // 2, population.shape[1]
        odds = scores / scores.sum() if scores.any() else None
        mothers, fathers = population[random.choice(len(population), (2, n_pairs), p=odds)]
        cuts = random.randint(1, max(2, n_features), (n_pairs, 1))
        crossed = random.random_sample((n_pairs, 1)) < self.crossover_probability
        swapped = crossed & (np.arange(n_features) >= cuts)
        children = np.concatenate([np.where(swapped, fathers, mothers), np.where(swapped, mothers, fathers)])
        mutants = np.flatnonzero(random.random_sample(len(children)) < self.mutation_probability)
        children[mutants, random.randint(n_features, size=len(mutants))] ^= True
        return children[:n_children]

    def _probabilities(self, features: Floats) -> Floats:
        return np.asarray(self.neighbors_.predict_proba(features[:, self.support_]))


class MaskFitness:
    """The leave-group-out balanced accuracy of k-nearest neighbours, for many masks over the features.

    Masks are scored in *families*, which differ only in the few features of least variance, the *minor*
    ones. The distance over a family's other features is a lower bound for every member, and adding all minor
    features gives an upper bound. That rules out most rows as neighbours once for the whole family. The
    search is exact, in single precision.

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
    candidates: Indices, lower: Singles, gaps: Singles, classes: Indices, nearest: Singles, voters: Counts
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
