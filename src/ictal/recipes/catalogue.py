"""Recipes by name, with their options checked."""

import math
from collections.abc import Mapping
from dataclasses import fields
from pkgutil import resolve_name
from typing import Any, Literal, get_args, get_origin, get_type_hints

from ictal.errors import OptionError
from ictal.recipes import RECIPES
from ictal.recipes.recipe import Recipe

_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def get_recipe(name: str, options: Mapping[str, object] | None = None) -> Recipe:
    """Return the recipe for recordings. Option values may be text, as typed on a command line."""
    return _build(name, "default:Default" if name == "default" else f"papers:{name.title()}", options or {})


def get_segment_recipe(name: str, options: Mapping[str, object] | None = None) -> Recipe:
    """Return the recipe for short clips."""
    for_clips = {"default": "clips:SegmentDefault", "gaidar2020": "papers:Gaidar2020Clips"}
    return _build(name, for_clips.get(name, f"papers:{name.title()}"), options or {})


def _build(name: str, class_path: str, options: Mapping[str, object]) -> Recipe:
    if name not in RECIPES:
        raise OptionError(f"There is no recipe {name!r}. The recipes are: {', '.join(RECIPES)}.")
    recipe: type[Recipe] = resolve_name(f"ictal.recipes.{class_path}")
    hints = get_type_hints(recipe)
    known = {field.name: hints[field.name] for field in fields(recipe)}
    if unknown := [option for option in options if option not in known]:
        raise OptionError(
            f"Recipe {name} has no option {unknown[0]!r}. It has: {', '.join(known) or 'none'}."
        )
    return recipe(**{option: _convert(option, value, known[option]) for option, value in options.items()})


def _convert(option: str, value: object, hint: Any) -> object:
    text = str(value).strip().lower()
    if hint is bool or get_origin(hint) is Literal:
        choices = _TRUTHS if hint is bool else {str(choice).lower(): choice for choice in get_args(hint)}
        if text not in choices:
            raise OptionError(f"Option {option} must be one of {', '.join(choices)}; got {value!r}.")
        return choices[text]
    if hint is str:
        return str(value)
    try:
        number = hint(text)
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        kind = "a whole number" if hint is int else "a number"
        raise OptionError(f"Option {option} must be {kind}, 0 or more; got {value!r}.")
    return number
