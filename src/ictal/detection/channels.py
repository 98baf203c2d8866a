"""Which of a recording's channels a model is trained on, and which it looks at afterwards."""

import warnings
from collections.abc import Sequence

from ictal.errors import ChannelError, IctalWarning
from ictal.recipes.recipe import Recipe
from ictal.recordings.channel_names import Channels
from ictal.recordings.montage import (
    Montage,
    available_montage,
    default_montage,
    is_scalp_recording,
    named_montage,
    naming_of,
    scalp_montage,
    used_indices,
)
from ictal.recordings.recording import Channel

_MOST_LISTED = 24
_OPTION = "--channels (`channels=` in Python)"


def training_montage(
    channels: Sequence[Channel], recipe: Recipe, names: Sequence[str] | None
) -> tuple[Montage, bool]:
    """Return the signals to train on, and whether they stand for any scalp montage.

    Of `names`, those that this recording has are enough, since a study's montages may differ.
    """
    if names:
        return available_montage(channels, names) or named_montage(channels, names), False
    if is_scalp_recording(channels):
        _warn_of_unused(channels, scalp_montage(channels))
        return _own_leads(recipe, scalp_montage(channels)), True
    if montage := default_montage(channels):
        return montage, False
    labels = _listed(naming_of(channels).labels)
    raise ChannelError(f"none of {labels} looks like EEG. Name the EEG with {_OPTION}.")


def detection_montage(
    channels: Channels, recipe: Recipe, known: Sequence[str], *, any_scalp: bool
) -> Montage:
    """Return the signals for a model that was trained on the `known` channels, and perhaps on scalp EEG."""
    naming = naming_of(channels)
    scalp = scalp_montage(channels) if any_scalp else ()
    named = available_montage(channels, known)
    contacts = {index for index, role in enumerate(naming.roles) if role == "contact"}
    if scalp and not naming.is_mostly_contacts:
        named = ()
    if named and len(named) == len(known):
        return named
    montage = named or scalp
    advice = f"Name the EEG channels with {_OPTION}, or make a model for them with `ictal train`."
    if not montage:
        needed = " or ".join(["a scalp channel"] * any_scalp + list(known))
        raise ChannelError(
            f"the model needs {needed}, and the recording has {_listed(naming.labels)}. {advice}"
        )
    # "No seizure" on the one or two scalp electrodes of an implant or a net would mislead.
    if naming.has_too_little_scalp and not contacts & used_indices(montage):
        raise ChannelError(
            f"the model would judge only {_listed([one.name for one in montage])}, and not "
            f"{_listed([naming.labels[index] for index in sorted(contacts)])}. {advice}"
        )
    _warn_of_unused(channels, montage)
    return named or _own_leads(recipe, scalp)


def _own_leads(recipe: Recipe, montage: Montage) -> Montage:
    """Cut a scalp montage down to the recipe's own leads, if it has any of them."""
    leads = {lead.casefold() for lead in recipe.leads or ()}
    return tuple(derivation for derivation in montage if derivation.name.casefold() in leads) or montage


def _warn_of_unused(channels: Channels, montage: Montage) -> None:
    """Name the channels that may hold EEG which the montage misses."""
    naming, used = naming_of(channels), used_indices(montage)
    # A whole cap comes with many inputs of no interest.
    roles = ("contact",) if naming.is_cap else ("contact", "spare", "unknown")
    seen = {naming.labels[index] for index in used}
    pairs = zip(naming.labels, naming.roles, strict=True)
    if unused := [label for label, role in pairs if role in roles and label not in seen]:
        # Without a file's name, the warning is shown once for all the files of a study.
        message = f"These channels are not used: {_listed(unused)}. To use them, name them with {_OPTION}."
        warnings.warn(message, IctalWarning, stacklevel=1)


def _listed(labels: Sequence[str]) -> str:
    n_more = len(labels) - _MOST_LISTED
    return ", ".join(labels[:_MOST_LISTED]) + (f" and {n_more} more" if n_more > 0 else "")


def as_names(channels: str | Sequence[str] | None) -> tuple[str, ...] | None:
    """Accept one channel's name where several are expected."""
    return (channels,) if isinstance(channels, str) else tuple(channels) if channels else None
