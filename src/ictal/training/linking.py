"""Grouping recordings that no fold may part."""

from collections.abc import Hashable, Iterable, Sequence


def link(keys: Sequence[Iterable[Hashable]]) -> list[int]:
    """Return for each item the index of the first that shares a key with it, directly or through others."""
    leaders = list(range(len(keys)))

    def leader(index: int) -> int:
        while leaders[index] != index:
            index = leaders[index]
        return index

    holders: dict[Hashable, int] = {}
    for index, own in enumerate(keys):
        for key in own:
            first, second = sorted((leader(holders.setdefault(key, index)), leader(index)))
            leaders[second] = first
    return [leader(index) for index in range(len(keys))]
