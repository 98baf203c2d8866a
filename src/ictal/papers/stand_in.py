"""Public data in the place of a paper's own."""

from collections.abc import Mapping
from pathlib import Path

from ictal.datasets.reading import read_study
from ictal.papers.bonn import Bonn, bonn_folders
from ictal.papers.windows import Recordings, load_labelled
from ictal.parallel import Workers

_WINDOWS_PER_CLASS = 1000


def load_stand_in(
    data: Path,
    seed: int,
    workers: Workers,
    *,
    classes: Mapping[str, str],
    epoch_s: float,
    most: int | None = None,
) -> Bonn | Recordings:
    """Return the Bonn sets cut into epochs as the arguments say, or else the labelled recordings."""
    # Subjects may be called A to E too.
    if bonn_folders(data) and not read_study(data).labelled:
        return Bonn.load(data, seed, workers).epochs(classes, epoch_s, most)
    study = load_labelled(data)
    return Recordings(
        recordings=study.labelled,
        most_per_class=_WINDOWS_PER_CLASS,
        seed=seed,
        workers=workers,
        problems=list(study.problems),
    )


def stand_in_notice(own_data: str) -> str:
    """Say that the figures are not a test of the paper's own."""
    return (
        f"Stand-in data. The paper used {own_data}. "
        "These figures test its method on other EEG, and can neither confirm nor refute its own."
    )
