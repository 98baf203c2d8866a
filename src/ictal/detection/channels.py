"""Which of a recording's channels a model looks at."""

from collections.abc import Sequence
from functools import lru_cache

from ictal.recipes.recipe import Recipe
from ictal.recordings.montage import Montage, scalp_montage

# An archive's thousands of files share a few sets of labels.
_scalp_montage = lru_cache(maxsize=64)(scalp_montage)


def recipe_scalp_montage(recipe: Recipe, labels: Sequence[str]) -> Montage:
    """Return the scalp montage, cut down to the recipe's own leads if the file has any of them."""
    montage = _scalp_montage(tuple(labels))
    leads = {lead.casefold() for lead in recipe.leads or ()}
    return tuple(derivation for derivation in montage if derivation.name.casefold() in leads) or montage


def as_names(channels: str | Sequence[str] | None) -> tuple[str, ...] | None:
    """Accept one channel's name where several are expected."""
    return (channels,) if isinstance(channels, str) else tuple(channels) if channels else None
