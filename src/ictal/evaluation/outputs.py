"""Writing an evaluation's tables and held-out events, without replacing anything that it did not write."""

import json
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ictal.detection.outputs import write_event_and_score_files
from ictal.errors import OptionError
from ictal.evaluation.result import Evaluation
from ictal.evaluation.score import output_stem
from ictal.files import PathLike, write_text
from ictal.outputs.receipts import EVENTS_SUFFIX, SCORES_SUFFIX
from ictal.scoring.burden import TABLES, compared_burden_tables, format_figures

_LEDGER = ".ictal-evaluation"
_PATTERNS = (
    "summary.json",
    "subjects.tsv",
    "report.html",
    "roc.png",
    "sensitivity.png",
    "timelines/*.png",
    f"held_out/**/*{EVENTS_SUFFIX}",
    f"held_out/**/*{SCORES_SUFFIX}",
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

    @contextmanager
    def replacing(self) -> Iterator[Path]:
        """Yield a folder to write in. Only once that is complete do its files replace the earlier ones."""
        with tempfile.TemporaryDirectory(prefix=".ictal-results-", dir=self.path) as name:
            yield (staging := Path(name))
            names = [path.relative_to(staging).as_posix() for path in staging.rglob("*") if path.is_file()]
            earlier = self._earlier()
            # Both sets are listed until the swap is over, so that the next run can replace half of each.
            self._list([*names, *(path.relative_to(self.path).as_posix() for path in earlier)])
            for path in earlier:
                path.unlink()
            for name in names:
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                (staging / name).replace(self.path / name)
            self._list(names)

    def _list(self, names: Iterable[str]) -> None:
        write_text(self._ledger, "".join(json.dumps(name) + "\n" for name in sorted(names)))

    def _earlier(self) -> list[Path]:
        ours = set(self._ledger.read_text("utf-8", "replace").splitlines() if self._ledger.exists() else ())
        present = [path for pattern in _PATTERNS for path in self.path.glob(pattern)]
        for path in present:
            if json.dumps(path.relative_to(self.path).as_posix()) not in ours:
                raise OptionError(
                    f"{path} is not from `ictal evaluate` and could be replaced. Choose another --out."
                )
        return present


def write_evaluation(evaluation: Evaluation, folder: Path) -> None:
    """Write the held-out events and scores, the tables, and `summary.json`."""
    stems = distinct(f"held_out/{output_stem(source).as_posix()}" for source, _ in evaluation.held_out)
    for stem, (_, detection) in zip(stems, evaluation.held_out, strict=True):
        write_event_and_score_files(detection, folder / stem)
    rows = [list(subject.values()) for subject in evaluation.subjects]
    texts = {
        "subjects.tsv": format_figures(list(evaluation.subjects[0]), rows),
        **compared_burden_tables(evaluation.comparisons),
        "summary.json": json.dumps(evaluation.to_dict(), indent=2, allow_nan=False) + "\n",
    }
    for name, text in texts.items():
        write_text(folder / name, text)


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
