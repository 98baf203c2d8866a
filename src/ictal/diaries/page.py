"""The diary's page."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from ictal.diaries.counting import Row
from ictal.diaries.figures import draw_durations, draw_raster, draw_rates, draw_time_of_day
from ictal.reports.page import Block, Drawing, Heading, Notices, Paragraph, Table, render_page

if TYPE_CHECKING:
    from ictal.diaries.diary import Diary

# As many as fit on a sheet of A4.
_SUBJECTS_PER_RASTER = 50
_GROUPS_PER_FIGURE = 5
_HEADINGS = {
    "hours_judged": "Hours judged",
    "seizures": "Seizures",
    "accepted": "Accepted",
    "undecided": "Undecided",
    "rejected": "Rejected",
    "share_reviewed": "Reviewed",
    "seizures_per_24h": "Seizures per 24 h",
    "accepted_per_24h": "Accepted per 24 h",
    "seizures_per_24h_light": "Per 24 h of light",
    "seizures_per_24h_dark": "Per 24 h of dark",
    "seizures_per_24h_before_day0": "Per 24 h before day 0",
    "seizures_per_24h_from_day0": "Per 24 h from day 0",
    "burden": "Burden",
    "longest_seizure_s": "Longest seizure, s",
    "prolonged": "Over 5 min",
    "clusters": "Clusters",
    "longest_seizure_free_hours": "Longest seizure-free, h",
}


def render_diary(diary: Diary) -> dict[str, str]:
    """Return the text of `index.html` and of each figure, by file name."""
    files: dict[str, str] = {}

    def figure(name: str, svg: str, caption: str) -> Drawing:
        n_before = sum(other.startswith(name) for other in files)
        files[f"{name}-{n_before + 1}.svg" if n_before else f"{name}.svg"] = svg
        return Drawing(svg, caption)

    subjects, seizures = diary.rows["subjects"], diary.rows["seizures"]
    is_open = any(row["undecided"] for row in subjects)
    blocks: list[Block] = [
        Paragraph(describe_review(subjects), is_notice=is_open),
        *[Paragraph(diary.method)] * bool(diary.method),
        Notices("Read the counts with care", diary.notices),
    ]
    dated = [course for course in diary.courses if course.dated]
    blocks += [Heading("Seizures by day")] * bool(dated)
    for courses in ([one for one in dated if one.day0], [one for one in dated if not one.day0]):
        for first in range(0, len(courses), _SUBJECTS_PER_RASTER):
            svg = draw_raster(courses, slice(first, first + _SUBJECTS_PER_RASTER))
            blocks.append(
                figure(
                    "raster",
                    svg,
                    "Ticks mark seizures; close ones merge. White time was not judged and may hold seizures.",
                )
            )

    blocks.append(Heading("Rates by group" if diary.group_names else "Rates"))
    has_both = is_open and any(row["accepted"] for row in subjects)
    for name, measure in (("rates", "seizures_per_24h"), ("accepted", "accepted_per_24h"))[: 1 + has_both]:
        groups = [row for row in diary.rows["groups"] if row["measure"] == measure]
        caption = "Each dot is a subject" + ("; bars give the mean and its 95 % interval." if groups else ".")
        caption += " Undecided events are included." * (is_open and name == "rates")
        title = f"{_HEADINGS[measure]} judged"
        blocks.append(
            figure(
                name,
                draw_rates(subjects, groups or [{"group": "", "mean": None, "high": None}], measure, title),
                caption,
            )
        )
    blocks += _compare_groups(diary.rows["groups"], is_open=is_open)

    panels = [(name, [one for one in dated if one.group == name]) for name in diary.group_names or [""]]
    blocks += [Heading("Time of day")] * bool(dated)
    for first in range(0, len(panels) * bool(dated), _GROUPS_PER_FIGURE):
        svg = draw_time_of_day(dict(panels[first : first + _GROUPS_PER_FIGURE]), diary.lights)
        blocks.append(
            figure(
                "time-of-day",
                svg,
                "The mean over the subjects who were judged in that hour; n/a if none was.",
            )
        )
    if seizures:
        blocks += [
            Heading("Durations"),
            figure(
                "durations", draw_durations(seizures), "All subjects' seizures. The bins widen to the right."
            ),
        ]
    blocks += [Heading("Subjects"), *_list_subjects(diary)]
    return files | {"index.html": render_page("Seizure diary", blocks)}


def describe_review(subjects: Sequence[Row]) -> str:
    """Say how many seizures there are, and how far their review has come."""
    accepted, undecided, rejected, hours, hours_read = (
        sum(row[name] or 0 for row in subjects)
        for name in ("accepted", "undecided", "rejected", "hours_judged", "hours_read")
    )
    text = f"Subjects: {len(subjects)}. Hours judged: {format_figure(hours)}. "
    if undecided:
        state = "The review is not finished" if accepted or rejected else "Nothing has been reviewed"
        return text + (
            f"{state}: {accepted} accepted, {undecided} undecided, {rejected} rejected. "
            "Undecided events count as seizures until they are rejected, so the figures may fall."
        )
    text += (
        f"Seizures: {accepted if hours else 'n/a'}, none undecided"
        + f"; {rejected} rejected events are left out" * bool(rejected)
    )
    return f"{text}. Hours that people have read in full: {format_figure(hours_read)}."


def _compare_groups(rows: Sequence[Row], *, is_open: bool) -> Iterator[Block]:
    if not rows:
        return

    def estimate(row: Row, *names: str) -> str:
        middle, low, high = (format_figure(row[name], row["measure"]) for name in names)
        return middle if row[names[1]] is None else f"{middle} ({low} to {high})"

    cells = [
        (
            _HEADINGS[row["measure"]],
            row["group"],
            row["subjects"],
            estimate(row, "mean", "low", "high"),
            estimate(row, "difference", "difference_low", "difference_high") if row["versus"] else "",
        )
        for row in rows
        if is_open or row["measure"] != "accepted_per_24h"
    ]
    yield Table(
        ("Measure", "Group", "Subjects", "Mean (95 % interval)", f"Difference from {rows[0]['group']}"), cells
    )
    yield Paragraph(
        "Each subject weighs the same, however long they were recorded. Intervals are Student's for a mean "
        "and Welch's for a difference. They are rough if a few subjects have most of the seizures."
    )


def _list_subjects(diary: Diary) -> Iterator[Block]:
    columns = [name for name in _HEADINGS if name in diary.columns["subjects"]]
    rates = [name for name in columns if "per_24h" in name]
    names = ["subject", *["group"] * bool(diary.group_names)]
    first, last = columns.index(rates[0]), columns.index(rates[-1])
    parts = [columns[:first], rates, columns[last + 1 :]]
    for part in parts if len(rates) > 2 else [parts[0] + rates, parts[2]]:
        rows = [
            [*(row[name] for name in names), *(format_figure(row[name], name) for name in part)]
            for row in diary.rows["subjects"]
        ]
        yield Table([*map(str.capitalize, names), *(_HEADINGS[name] for name in part)], rows)
    yield Paragraph(
        "Rates are for each 24 h of judged EEG, and burden is the share of it that lies in seizures. "
        "Reviewed is the share of events that were accepted or rejected. A cluster is three or more seizures "
        f"within {diary.cluster_hours:g} h. A seizure-free stretch ends at a seizure, or at over a minute "
        "that was not judged."
    )


def format_figure(value: float | None, name: str = "") -> str:
    """Return a figure of the column `name` as people read it."""
    if value is None:
        return "n/a"
    if name in ("burden", "share_reviewed"):
        return f"{100 * value:.3g} %"
    return str(value) if isinstance(value, int) else f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"
