"""The page and the pictures that `ictal evaluate` writes."""

from pathlib import Path

from ictal.evaluation.result import Evaluation
from ictal.files import write_text
from ictal.outputs.folder import distinct, file_name
from ictal.reports.evaluation_plots import plot_roc, plot_sensitivity, plot_timeline
from ictal.reports.page import Block, Heading, Paragraph, Picture, Table, render_page, save_figure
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
    ]
    subjects = by_subject(evaluation.comparisons)
    names = distinct(map(file_name, subjects))
    for index, ((subject, own), name) in enumerate(zip(subjects.items(), names, strict=True)):
        timeline = plot_timeline(subject, own)
        save_figure(timeline, folder / f"timelines/{name}.png")
        if index < _MOST_TIMELINES_ON_PAGE:
            blocks.append(Picture(timeline, subject))
    if len(subjects) > _MOST_TIMELINES_ON_PAGE:
        blocks.append(Paragraph("The other subjects are in the folder timelines."))
    blocks += [Heading("Folds"), _fold_table(evaluation)]
    title = (
        f"Evaluation of the {evaluation.settings['recipe']} recipe, split by {evaluation.settings['split']}"
    )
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
        *(Paragraph(line, is_notice=True) for line in [*evaluation.problems, *evaluation.omissions()]),
        Heading("Mean over subjects"),
        Table(["Figure", "Mean", "95 % bootstrap interval"], means),
        Paragraph(
            f"A detection from {rules['before_s']:g} s before a seizure to {rules['after_s']:g} s after it "
            f"finds it. Events less than {rules['merge_s']:g} s apart are joined, and {splitting}. Window "
            "figures and AUROC count seconds. With few subjects, the intervals are too narrow."
        ),
        Heading("Subjects"),
        Table(*score_table(evaluation, [name for name in COLUMNS if name not in _BY_SECOND])),
        Table(*score_table(evaluation, _BY_SECOND)),
    ]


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
    return Table(["Fold", "Training hours", "Test hours", "Threshold", "Tested on"], rows)
