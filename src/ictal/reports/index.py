"""The page that ranks an output folder's recordings."""

import os
from pathlib import Path
from urllib.parse import quote

from ictal.detection.outputs import load_detection
from ictal.errors import IctalError
from ictal.files import write_text
from ictal.outputs.receipts import REPORT_SUFFIX, find_receipts, output_path
from ictal.reports.page import Link, Paragraph, Table, render_page
from ictal.reports.summary import SUMMARY_COLUMNS, UNREVIEWED, burden, summarise, top_confidence

_TITLE = "Seizure detection"


def is_index(path: Path) -> bool:
    """Tell whether `write_index` wrote this file."""
    return f"<title>{_TITLE}".encode() in path.read_bytes()


def write_index(folder: Path) -> Path:
    """Write `index.html` for all that `detect` has left in `folder`, and return its path."""
    ranked: list[tuple[tuple[float, float], tuple[object, ...]]] = []
    problems = []
    for receipt in find_receipts(folder):
        name = receipt.stem.relative_to(folder).as_posix()
        try:
            detection = load_detection(receipt)
        except (IctalError, OSError) as error:
            problems.append(Paragraph(f"{name} is left out: {error}", is_notice=True))
            continue
        report = output_path(receipt.stem, REPORT_SUFFIX)
        link = Link(name, quote(os.fsencode(report.relative_to(folder).as_posix())))
        rank = (round(top_confidence(detection), 2), burden(detection) or 0)
        ranked.append((rank, (link if report.exists() else name, *summarise(detection))))
    rows = [row for _, row in sorted(ranked, key=lambda entry: entry[0], reverse=True)]
    blocks = [
        Paragraph(f"Recordings are ranked by their most confident event, then by burden. {UNREVIEWED}"),
        *problems,
    ]
    path = folder / "index.html"
    if path.exists() and not is_index(path):
        raise IctalError(f"{path} was not written by ictal, so it is kept. Move it, then run this again.")
    write_text(path, render_page(_TITLE, [*blocks, Table(("Recording", *SUMMARY_COLUMNS), rows)]))
    return path
