"""Failures that the user can mend. Each message says what was found, where, and what to do next."""

import errno
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any


class IctalError(ValueError):
    """Base of every error that ictal raises for bad input."""


class OptionError(IctalError):
    """The call itself is wrong, whatever the data."""


class RecordingError(IctalError):
    """A recording or clip can't be read."""


class ChannelError(RecordingError):
    """A recording lacks the channels that are needed, or their unit is unknown."""


class LabelError(IctalError):
    """Labels can't be read, or don't fit their recording. One line per problem."""


class SubjectError(LabelError):
    """The paths of the recordings leave open whose they are."""


class ModelError(IctalError):
    """A model file is damaged, too new, or made for another job."""


class TrainingError(IctalError):
    """The data can't support a model."""


class IctalWarning(UserWarning):
    """Something was read or done differently from what its file claims."""


class FailedInputWarning(IctalWarning):
    """An input failed, and the rest was done. A command then ends with status 1."""


class TrainedOnWarning(IctalWarning):
    """A model was scored on a recording that it was trained on."""


def report_failures(lines: Iterable[str]) -> None:
    """Warn of each input that failed."""
    for line in lines:
        warnings.warn(line, FailedInputWarning, stacklevel=3)


def explain(error: Exception) -> str:
    """Return an error's message, with the file's name first if the system raised it."""
    if isinstance(error, OSError) and error.strerror:
        place = f"{error.filename}: " if error.filename else ""
        advice = " Free some where the output goes, and run this again." * (error.errno == errno.ENOSPC)
        return f"{place}{error.strerror}.{advice}"
    return str(error)


@contextmanager
def noting_warnings(notes: list[str]) -> Iterator[None]:
    """Add the text of each `IctalWarning` to `notes`, and show it as usual."""
    show = warnings.showwarning

    def note(message: Warning | str, *where: Any, **options: Any) -> None:
        if isinstance(message, IctalWarning):
            notes.append(str(message))
        show(message, *where, **options)

    # Entering resets the record of what has been shown, so a second run notes the same warnings again.
    with warnings.catch_warnings():
        warnings.showwarning = note
        yield
