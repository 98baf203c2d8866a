"""A study's seizure diary, from a results folder or from labels."""

import math
import os
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from statistics import fmean, variance
from typing import TYPE_CHECKING, Unpack

from ictal.datasets.reading import Data, StudyOptions, read_study
from ictal.detection.results import Results
from ictal.diaries.counting import Course, Lights, Row
from ictal.diaries.groups import Enrolment, read_groups
from ictal.diaries.page import render_diary
from ictal.diaries.sources import Observation, Observations, observe_results, observe_study
from ictal.errors import IctalWarning, LabelError, OptionError
from ictal.events.clock import HOUR_S
from ictal.files import PathLike, write_text
from ictal.labels.names import subject_key
from ictal.labels.tables import format_table
from ictal.outputs.folder import PRIVATE, OutputFolder
from ictal.reports.index import describe_cautions

if TYPE_CHECKING:
    import pandas as pd

_UNDATED = "no true date, so in the totals but on no day and at no time of day."
_FILES = ("seizures.csv", "days.csv", "subjects.csv", "groups.csv", "index.html")
_COLUMNS = {
    "seizures": "subject group start day phase duration_s prolonged type side channels confidence status "
    "reviewer file onset_s",
    "days": "subject group date day hours_judged seizures accepted undecided seizure_minutes "
    "accepted_minutes hours_light seizures_light hours_dark seizures_dark",
    "groups": "measure group subjects mean low high versus difference difference_low difference_high",
}
_TEXT = (
    "subject",
    "group",
    "phase",
    "type",
    "side",
    "channels",
    "status",
    "reviewer",
    "file",
    "measure",
    "versus",
)


def diary(
    data: Results | Data,
    *,
    groups: PathLike | pd.DataFrame | None = None,
    lights: str | None = None,
    cluster_hours: float = 24,
    out: PathLike | None = None,
    **reading: Unpack[StudyOptions],
) -> Diary:
    """Count a study's seizures by subject, day and group. No EEG is read.

    Parameters
    ----------
    data, **reading
        A folder that `ictal detect` wrote, with its reviews; `Results`; or a labelled study, as in
        `ictal.read_study`.
    groups : path or DataFrame, optional
        A sheet with the column `subject`, and any of `group`, `day 0` and `code`. A code replaces the
        subject's name and file names.
    lights : str, optional
        When the lights are on, as in "07:00-19:00", to count light and dark apart.
    cluster_hours : float, default=24
        Three seizures within this time are a cluster.
    out : path, optional
        A folder to save the diary in.

    Warns
    -----
    IctalWarning
        Of each of the diary's `notices`, such as a file that failed or a subject without a group.
    """
    if not cluster_hours > 0:
        raise OptionError(f"cluster_hours must be positive, got {cluster_hours}.")
    schedule = None if lights is None else Lights.parse(lights)
    enrolled = None if groups is None else read_groups(groups)
    if isinstance(data, str | os.PathLike) and reading.get("labels") is None and _holds_results(Path(data)):
        if given := [name for name, value in reading.items() if value not in (None, False, ())]:
            raise OptionError(
                f"{data} holds results, so {given[0]} has no use here. Give it to `ictal detect`."
            )
        data = Results.load(data)
    if isinstance(data, Results):
        codes = {key: row.code for key, row in (enrolled or {}).items()}
        seen, method = observe_results(data), data.describe_own_models()
        mixed = data.describe_mixed_settings(lambda name: codes.get(subject_key(name)) or name)
    else:
        study = read_study(data, **reading)
        seen, method, mixed = observe_study(study) if study.labelled else Observations(), "", ""
    if not seen.by_subject:
        raise LabelError(
            "There are neither results nor labels here. Give the folder that was the --out of "
            "`ictal detect`, or recordings and a sheet with --labels (labels= in Python)."
        )
    made = Diary(seen, enrolled, schedule, cluster_hours, [mixed] * bool(mixed), method=method)
    if out is not None:
        made.save(out)
    for notice in made.notices:
        warnings.warn(notice, IctalWarning, stacklevel=2)
    return made


def _holds_results(folder: Path) -> bool:
    return any(folder.rglob(f"{PRIVATE}/*.json"))


class Diary:
    """A study's seizures. Get one from `ictal.diary`.

    `seizures` counts what is accepted or still undecided, and never what was rejected; `accepted` and
    `undecided` divide it. Where no EEG was judged, a count is missing rather than 0.

    Attributes
    ----------
    seizures, days, subjects, groups : DataFrame
        The tables of the files of these names.
    notices : list of str
        What the counts leave out, or could not place.
    method : str
        A sentence that says so if each subject had a separate model, else empty.
    """

    def __init__(
        self,
        seen: Observations,
        enrolled: dict[str, Enrolment] | None,
        lights: Lights | None,
        cluster_hours: float,
        remarks: Sequence[str],
        *,
        method: str,
    ) -> None:
        sheet = enrolled or {}
        self.lights, self.cluster_hours, self.method = lights, cluster_hours, method
        self.group_names = list(dict.fromkeys(row.group for row in sheet.values() if row.group))
        rows = _enrol(list(seen.by_subject), sheet)
        courses = (Course(row, _encode(seen.by_subject[row.subject], row), lights) for row in rows)
        self.courses = sorted(courses, key=self._order)
        has_codes = any(row.code for row in sheet.values())
        unassigned = _encode(seen.unassigned, Enrolment(subject="", code="shared" * has_codes))
        self.notices = [*_describe_enrolment(rows, sheet), *self._describe_files(unassigned), *remarks]
        subjects = [course.subject_row(cluster_hours * HOUR_S) for course in self.courses]
        unused = [] if lights else ["phase|.*_(light|dark)"]
        unused += [] if any(course.day0 for course in self.courses) else ["day|.*_day0"]
        unused += [] if self.group_names else ["group"]
        self.columns = {
            name: [column for column in columns if not re.fullmatch("|".join(unused), column)]
            for name, columns in (
                {name: text.split() for name, text in _COLUMNS.items()} | {"subjects": subjects[0]}
            ).items()
        }
        self.columns["groups"] = _COLUMNS["groups"].split()
        measures = [name for name in self.columns["subjects"] if "per_24h" in name or name == "burden"]
        self.rows = {
            "seizures": [row for course in self.courses for row in course.seizure_rows()],
            "days": [row for course in self.courses for row in course.day_rows()],
            "subjects": subjects,
            "groups": [row for measure in measures for row in _compare(subjects, self.group_names, measure)],
        }

    def __repr__(self) -> str:
        return f"<Diary: {len(self.courses)} subjects, {len(self.rows['seizures'])} seizures>"

    @cached_property
    def seizures(self) -> pd.DataFrame:
        """A row for each seizure, also for one that runs across files."""
        return self._frame("seizures")

    @cached_property
    def days(self) -> pd.DataFrame:
        """A row for each subject and date."""
        return self._frame("days")

    @cached_property
    def subjects(self) -> pd.DataFrame:
        """A row for each subject."""
        return self._frame("subjects")

    @cached_property
    def groups(self) -> pd.DataFrame:
        """For each measure and group: the mean over subjects, and its difference from the first group's."""
        return self._frame("groups")

    def save(self, folder: PathLike) -> None:
        """Write the tables as CSV files, `index.html`, and each figure as an SVG file."""
        with OutputFolder(folder, "diary", _FILES).replacing() as staging:
            for name, text in render_diary(self).items():
                write_text(staging / name, text)
            for name, columns in self.columns.items():
                if name != "groups" or self.group_names:
                    cells = ([_as_cell(row[column]) for column in columns] for row in self.rows[name])
                    text = format_table(columns, cells, delimiter=",")
                    # Without a byte-order mark, Excel reads other letters in the local code page.
                    write_text(staging / f"{name}.csv", "\ufeff" * (not text.isascii()) + text)

    def _frame(self, name: str) -> pd.DataFrame:
        import pandas as pd

        frame = pd.DataFrame(self.rows[name], columns=self.columns[name])
        kinds = dict.fromkeys(_TEXT, "str") | dict.fromkeys(("start", "date"), "datetime64[us]")
        kinds |= {"prolonged": "bool"} if name == "seizures" else {}
        numbers = {
            column: pd.to_numeric(frame[column]) for column in self.columns[name] if column not in kinds
        }
        return frame.assign(**numbers).astype({column: kinds[column] for column in frame if column in kinds})

    def _order(self, course: Course) -> tuple[int, list[str]]:
        """By group, and then by the name that is shown, so that the order gives no coded name away."""
        place = self.group_names.index(course.group) if course.group else len(self.group_names)
        return place, [
            part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", course.subject)
        ]

    def _describe_files(self, unassigned: Sequence[Observation]) -> Iterator[str]:
        files = [*unassigned, *(file for course in self.courses for file in course.files)]
        yield from dict.fromkeys(f"Not counted: {file.name}{file.failure}" for file in files if file.failure)
        counted = [file for file in files if not file.failure]
        yield from describe_cautions((file.name, [_UNDATED]) for file in counted if file.start is None)
        yield from describe_cautions((file.name, file.cautions) for file in counted)


def _enrol(subjects: Sequence[str], sheet: dict[str, Enrolment]) -> list[Enrolment]:
    """Return each subject's row of the sheet, or an empty one."""
    spellings: dict[str, str] = {}
    for subject in subjects:
        key = subject_key(subject)
        if key in sheet and spellings.setdefault(key, subject) != subject:
            raise LabelError(
                f"The sheet's {sheet[key].subject} could be {spellings[key]} or {subject}. Rename one."
            )
    return [
        replace(sheet.get(subject_key(name)) or Enrolment(subject=name), subject=name) for name in subjects
    ]


def _describe_enrolment(rows: Sequence[Enrolment], sheet: dict[str, Enrolment]) -> Iterator[str]:
    listed = [row for row in rows if subject_key(row.subject) in sheet]
    recorded = {subject_key(row.subject) for row in rows}
    uncoded = ", and under their own names" * any(row.code for row in sheet.values())
    problems = {
        f"Not in the groups sheet, so in no group{uncoded}": [
            row for row in rows if sheet and row not in listed
        ],
        "In the groups sheet, but not in this study": [
            row for key, row in sheet.items() if key not in recorded
        ],
        "No group in the sheet": [
            row for row in listed if not row.group and any(one.group for one in listed)
        ],
        "No day 0 in the sheet": [row for row in listed if not row.day0 and any(one.day0 for one in listed)],
    }
    for problem, own in problems.items():
        if own:
            yield f"{problem}: {', '.join(sorted(row.code or row.subject for row in own))}."


def _encode(files: Sequence[Observation], enrolment: Enrolment) -> Sequence[Observation]:
    """Replace a subject's name and file names by their code, before anything is made of them."""
    code, name = enrolment.code, re.escape(enrolment.subject)
    if not code:
        return files
    # A channel or a type may hold the name too. A short one, such as P3, may as well be an electrode's.
    pattern = re.compile(
        rf"(?<![^\W_]){name}(?![^\W_])" if len(enrolment.subject) > 2 else rf"^{name}$", re.IGNORECASE
    )

    def hide(text: str) -> str:
        return pattern.sub(lambda _: code, text) if text else text

    return [
        replace(
            file,
            name=f"{code} file {number}",
            entries=[
                replace(
                    one,
                    event=replace(
                        one.event, label=hide(one.event.label), channels=tuple(map(hide, one.event.channels))
                    ),
                )
                for one in file.entries
            ],
            cautions=list(map(hide, file.cautions)),
            # The cause quotes paths and headers.
            failure=file.failure and " could not be read or judged, or has no labels.",
        )
        for number, file in enumerate(files, start=1)
    ]


def _compare(subjects: Sequence[Row], groups: Sequence[str], measure: str) -> Iterator[Row]:
    """Yield each group's mean over subjects, and its difference from the first's, with 95 % intervals."""
    samples = {
        group: [row[measure] for row in subjects if row["group"] == group and row[measure] is not None]
        for group in groups
    }
    most = 1 if measure == "burden" else math.inf
    for group, values in samples.items():
        row = dict.fromkeys(_COLUMNS["groups"].split()) | {
            "measure": measure,
            "group": group,
            "subjects": len(values),
        }
        if values:
            row["mean"] = mean = fmean(values)
            if (margin := _margin(values)) is not None:
                row |= {"low": max(0, mean - margin), "high": min(most, mean + margin)}
        if values and group != groups[0] and (first := samples[groups[0]]):
            row |= {"versus": groups[0], "difference": (difference := mean - fmean(first))}
            if (margin := _margin(values, first)) is not None:
                row |= {
                    "difference_low": max(-most, difference - margin),
                    "difference_high": min(most, difference + margin),
                }
        yield row


def _margin(*samples: Sequence[float]) -> float | None:
    """Return half the 95 % interval of a mean (Student's), or of a difference between two means (Welch's)."""
    from scipy.special import stdtrit

    if min(map(len, samples)) < 2:
        return None
    squared_errors = [variance(sample) / len(sample) for sample in samples]
    if not (total := sum(squared_errors)):
        return 0.0
    freedom = 1 / sum(
        (part / total) ** 2 / (len(own) - 1) for part, own in zip(squared_errors, samples, strict=True)
    )
    return float(stdtrit(freedom, 0.975)) * math.sqrt(total)


def _as_cell(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds")
    return f"{value:.9g}" if isinstance(value, float) else value
