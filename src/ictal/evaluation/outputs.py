"""Writing an evaluation's tables and held-out events, without replacing anything that it did not write."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from ictal.detection.outputs import write_event_and_score_files
from ictal.errors import OptionError
from ictal.evaluation.result import Evaluation
from ictal.files import PathLike, write_text
from ictal.scoring.burden import TABLES, compared_burden_tables, format_figures
from ictal.scoring.sources import EVENTS, SCORES, output_stem

_LEDGER = ".ictal-evaluation"
_PATTERNS = (
    "summary.json",
    "subjects.tsv",
    "report.html",
    "roc.png",
    "sensitivity.png",
    "timelines/*.png",
    f"held_out/**/*{EVENTS}",
    f"held_out/**/*{SCORES}",
    *(f"{side}_{name}" for side in ("labelled", "found") for name in TABLES),
)


class OutputFolder:
    """A folder that keeps a list of the files that evaluations wrote in it.

    Made before the work starts, so that a folder that can't be used is refused at once.
    """

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        self._ledger = self.path / _LEDGER
        self._earlier()
        self.path.mkdir(parents=True, exist_ok=True)
        self._ledger.touch()

    def clear(self) -> None:
        """Remove an earlier evaluation, whose files would pass for part of this one."""
        for path in self._earlier():
            path.unlink()
        write_text(self._ledger, "")

    def claim(self, name: str) -> Path:
        """Note a file as ours before it is written, and return its path."""
        with self._ledger.open("a", encoding="utf-8") as ledger:
            ledger.write(json.dumps(name) + "\n")
        return self.path / name

    def _earlier(self) -> list[Path]:
        ours = set(self._ledger.read_text("utf-8", "replace").splitlines() if self._ledger.exists() else ())
        present = [path for pattern in _PATTERNS for path in self.path.glob(pattern)]
        for path in present:
            if json.dumps(path.relative_to(self.path).as_posix()) not in ours:
                raise OptionError(
                    f"{path} is not from `ictal evaluate` and could be replaced. Choose another --out."
                )
        return present


def write_evaluation(evaluation: Evaluation, folder: OutputFolder) -> None:
    """Write the held-out events and scores, the tables, and `summary.json`."""
    folder.clear()
    stems = distinct(f"held_out/{output_stem(source).as_posix()}" for source, _ in evaluation.held_out)
    for stem, (_, detection) in zip(stems, evaluation.held_out, strict=True):
        folder.claim(stem + EVENTS)
        folder.claim(stem + SCORES)
        write_event_and_score_files(detection, folder.path / stem)
    rows = [list(subject.values()) for subject in evaluation.subjects]
    texts = {
        "subjects.tsv": format_figures(list(evaluation.subjects[0]), rows),
        **compared_burden_tables(evaluation.comparisons),
        "summary.json": json.dumps(evaluation.to_dict(), indent=2, allow_nan=False) + "\n",
    }
    for name, text in texts.items():
        write_text(folder.claim(name), text)


def distinct(names: Iterable[str]) -> Iterator[str]:
    """Yield each name, with a number after one that an earlier name would share a file with."""
    taken = set()
    for name in names:
        candidate, number = name, 1
        while candidate.casefold() in taken:
            number += 1
            candidate = f"{name}-{number}"
        taken.add(candidate.casefold())
        yield candidate
