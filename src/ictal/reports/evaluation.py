"""The page and the pictures that `ictal evaluate` writes."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ictal.errors import RecordingError
from ictal.evaluation.result import Evaluation
from ictal.events.clock import format_elapsed, format_moment
from ictal.events.event import Event
from ictal.files import write_text
from ictal.outputs.folder import distinct, file_name
from ictal.reports.evaluation_plots import plot_roc, plot_sensitivity, plot_timeline
from ictal.reports.montages import display_montages
from ictal.reports.page import (
    Block,
    Heading,
    Link,
    Notices,
    Paragraph,
    Picture,
    Table,
    render_page,
    save_figure,
)
from ictal.reports.plots import page_height_px
from ictal.reports.recording_report import HEIGHT_BUDGET_PX, draw_event
from ictal.scoring.summary import by_subject
from ictal.scoring.wording import COLUMNS, score_table, show_figure

_MOST_TIMELINES_ON_PAGE = 50
_BY_SECOND = ("hours", "hours_not_judged", "window_sensitivity", "window_specificity", "auroc")
_MEANINGS = {
    "subject": "Each model was tested on subjects that it never saw. Expect this for a new subject.",
    "record": (
        "Each model was trained on one subject and tested on that subject's other recordings, earlier ones "
        "included. This is optimistic for future recordings, and says nothing of new subjects."
    ),
    "time": (
        "Each model was trained on one subject's past and tested on what came next. This is what to expect "
        "of a personal model, and says nothing of new subjects."
    ),
    "adapt": (
        "The model was adapted to each subject's first seizures and tested on what came next. The tables "
        "of subjects show the unadapted model on the same time. All else is of the adapted one."
    ),
}


def write_evaluation_report(evaluation: Evaluation, folder: Path) -> None:
    """Write `report.html`, `roc.png`, `sensitivity.png` and a picture for each subject in `timelines`."""
    roc, sensitivity = plot_roc(evaluation), plot_sensitivity(evaluation)
    save_figure(roc, folder / "roc.png")
    save_figure(sensitivity, folder / "sensitivity.png")
    blocks = [
        *_findings(evaluation),
        Heading("Thresholds"),
        Picture(roc, "Second by second. Each subject's held-out seconds are pooled."),
        Picture(
            sensitivity,
            "Means over subjects. A threshold picked from this curve has seen the test data; the dot has "
            "not. Low thresholds join alarms into long ones, which can lower their count.",
        ),
        Heading("Timelines"),
        Paragraph(
            "Seizures and alarms are drawn as they were counted, after joining and splitting. The axis "
            "covers the whole recordings. Ignored time is shaded, and is in no count and none of the hours."
        ),
    ]
    subjects = by_subject(evaluation.comparisons)
    names = distinct(map(file_name, subjects))
    for index, ((subject, own), name) in enumerate(zip(subjects.items(), names, strict=True)):
        timeline = plot_timeline(subject, own, [one for one in evaluation.matches if one.subject == subject])
        save_figure(timeline, folder / f"timelines/{name}.png")
        if index < _MOST_TIMELINES_ON_PAGE:
            blocks.append(Picture(timeline, subject))
    if len(subjects) > _MOST_TIMELINES_ON_PAGE:
        blocks.append(Paragraph("The other subjects are in the folder timelines."))
    blocks += [
        Heading("Folds"),
        _fold_table(evaluation),
        Heading("Data and options"),
        _setting_table(evaluation),
    ]
    blocks += [Heading("Misses and false alarms"), *_mistakes(evaluation)]
    title = "Evaluation of the {recipe} recipe, split by {split}".format_map(evaluation.settings)
    if n_seizures := evaluation.settings.get("adapt"):
        title = f"Evaluation of adapting to {n_seizures} seizure{'s' * (n_seizures > 1)} of each subject"
    write_text(folder / "report.html", render_page(title, blocks))


def _findings(evaluation: Evaluation) -> list[Block]:
    rules = evaluation.settings["tolerances"]
    splitting = f"those over {rules['split_s']:g} s are split" if rules["split_s"] else "none is split"
    means = [
        [
            heading,
            show_figure(name, evaluation.mean[name]),
            " to ".join(show_figure(name, end) for end in evaluation.intervals[name] or [None]),
        ]
        for name, (heading, _) in COLUMNS.items()
        if name in evaluation.mean
    ]
    return [
        Paragraph(_MEANINGS[evaluation.settings["split"]]),
        Notices("Left out", [*evaluation.problems, *replace(evaluation, unlabelled=()).omissions()]),
        Notices("Left out for want of labels", evaluation.unlabelled),
        Notices("Warnings", evaluation.warnings),
        Heading("Mean over subjects"),
        Table(["Figure", "Mean", "95 % bootstrap interval"], means),
        Paragraph(
            f"A detection from {rules['before_s']:g} s before a seizure to {rules['after_s']:g} s after it "
            f"finds it. Events less than {rules['merge_s']:g} s apart are joined, and {splitting}. Window "
            "figures and AUROC count seconds. With few subjects, the intervals are too narrow."
        ),
        Heading("Subjects"),
        Paragraph(
            "Total adds up the subjects' counts. Mean averages their own figures, so each subject weighs the "
            "same however many seizures they have; it can differ from what the totals would give. Hours are "
            "those that were scored, without ignored time."
        ),
        *(
            Table(*score_table(evaluation, names, unadapted=evaluation.unadapted))
            for names in ([name for name in COLUMNS if name not in _BY_SECOND], _BY_SECOND)
        ),
    ]


def _setting_table(evaluation: Evaluation) -> Table:
    settings = evaluation.settings
    records = [record for record, _ in evaluation.held_out]
    # Event files are named after their recordings, and one name says it for all.
    sources = (
        "event files" if one.label_source.endswith(".tsv") and "labels" not in settings else one.label_source
        for one in records
    )
    rows = {
        "Recordings tested": f"{len(records)}, of {len(evaluation.subjects)} subjects",
        "Labels read from": ", ".join(dict.fromkeys(sources)),
    }
    for name, value in settings.items():
        if isinstance(value, dict):
            value = [f"{key} = {item}" for key, item in value.items()]
        if value not in (None, [], "", "False"):
            rows[name.replace("_", " ").capitalize()] = (
                ", ".join(value) if isinstance(value, list | tuple) else str(value)
            )
    return Table(("Setting", "Value"), list(rows.items()))


def _mistakes(evaluation: Evaluation) -> Iterator[Block]:
    """Yield a table of every miss and false alarm, and the onset of as many as the page has room for."""
    mistakes = [
        one for kind in ("missed", "false alarm") for one in evaluation.matches if one.outcome == kind
    ]
    if not mistakes:
        yield Paragraph("There were none.")
        return
    tested = {(record.subject, record.name): (record, found) for record, found in evaluation.held_out}
    rows, pictures, room_px = [], list[Block](), HEIGHT_BUDGET_PX
    for number, match in enumerate(mistakes, start=1):
        record, found = tested[match.subject, match.file]
        recording, elapsed, link = (
            record.recording,
            format_elapsed(match.onset_s),
            Link(str(number), f"#mistake-{number}"),
        )
        scores = found.scores[int(match.onset_s) : math.ceil(match.onset_s + match.duration_s)]
        peak = max((score for score in scores.tolist() if not math.isnan(score)), default=None)
        is_drawn = False
        if room_px > 0:
            # A recording that has gone since it was tested costs only its picture.
            with suppress(RecordingError):
                montage = next(iter(display_montages(recording, found.channels).values()))
                onset_s = min(match.onset_s, max(0, recording.duration_s - 1))
                drawn = list(
                    draw_event(recording, montage, Event(onset_s=onset_s, duration_s=match.duration_s), 1)
                )
                title = f"{number}. {match.outcome.capitalize()}: {match.subject}, {match.file}, {elapsed}"
                pictures += [Heading(title, f"mistake-{number}"), *drawn]
                is_drawn, room_px = True, room_px - page_height_px(montage)
        rows.append(
            (
                link if is_drawn else number,
                match.outcome,
                match.subject,
                match.file,
                elapsed,
                format_moment(record.start or recording.start_time, match.onset_s),
                f"{match.duration_s:.0f} s",
                "not judged" if peak is None else f"{peak:.2f}",
            )
        )
    yield Table(("", "Outcome", "Subject", "File", "Elapsed", "Clock", "Duration", "Top score"), rows)
    if room_px <= 0:
        yield Paragraph(
            "Only the linked ones are drawn. `ictal.reports.plot_traces` draws any other.", is_notice=True
        )
    yield from pictures


def _fold_table(evaluation: Evaluation) -> Table:
    rows = [
        [
            fold.name,
            f"{fold.train_hours:.2f}",
            f"{fold.test_hours:.2f}",
            "" if fold.threshold is None else f"{fold.threshold:.6g}",
            f"Skipped. {fold.skipped}" if fold.skipped else ", ".join(fold.test_subjects),
        ]
        for fold in evaluation.folds
    ]
    return Table(["Fold", "Training hours", "Hours scored", "Threshold", "Tested on"], rows)
