"""Writing results in a folder, so that all it shows is current and nothing of anyone else's is lost."""

import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, count
from pathlib import Path

from ictal.detection.exports import EXPORT_KINDS, export_events, export_name
from ictal.detection.result import Detection
from ictal.detection.results import Result, Results, output_stem, store_detection
from ictal.errors import IctalWarning
from ictal.events.continuity import follows, link_seizures
from ictal.files import replacing, write_text
from ictal.labels.szcore import format_events
from ictal.outputs.folder import OutputFolder, file_name, require_writable
from ictal.outputs.receipts import (
    REPORT_SUFFIX,
    SCORES_SUFFIX,
    Receipt,
    events_path,
    find_receipts,
    output_path,
    private_path,
    read_receipt,
    sign_events,
    write_receipt,
)
from ictal.scoring.burden import TABLES, Monitored, burden_tables

INDEX = "index.html"
_LINES_PER_WRITE = 20_000


@dataclass
class ResultsWriter:
    """Saves results in the folder `out`, or one result under the name `out` if that ends in `.tsv`.

    What an earlier run was asked for, such as a report, is kept up to date whether or not this one asks.
    """

    out: Path
    scores: bool = False
    report: bool = False
    exports: Sequence[str] = ()
    burden: bool = False
    _placed: dict[str, Result] = field(default_factory=dict)
    _saved: dict[str, list[Result]] = field(default_factory=dict)
    _has_changed: bool = False

    def __post_init__(self) -> None:
        self.is_one_file = self.out.suffix == ".tsv" and not self.out.is_dir()
        self.folder = self.out.parent if self.is_one_file else self.out
        require_writable(self.folder)
        for kind in self.exports:
            export_name(kind, self.out)

    def place(self, result: Result) -> Result:
        """Return the result with its stem in this folder: the usual one, unless another recording has it."""
        if self.is_one_file:
            return replace(
                result, stem=self.folder / (self.out.name.removesuffix("_events.tsv") or self.out.name)
            )
        usual = output_stem(result)
        # Some disks don't tell letter case apart.
        twin = self._placed.setdefault(str(usual).casefold(), result)
        if twin.recording != result.recording and twin.recording.parent == result.recording.parent:
            error = (
                f"{result.recording} would write to the same {events_path(usual).name} as {twin.recording}. "
                "Rename one, or give it another --out."
            )
            return replace(result, stem=self.out / usual.with_name(result.recording.name), error=error)
        apart = f"{file_name(result.subject)}/{file_name(result.recording.parent.name)}"
        for folder in chain(["", file_name(result.subject), apart], (f"{apart}-{n}" for n in count(2))):
            stem = self.out / folder / usual
            earlier = read_receipt(stem)
            is_free = earlier is None or _is_same_source(earlier, result)
            if is_free and self._placed.setdefault(str(stem.absolute()).casefold(), result) is result:
                break
        if folder and earlier is None:
            message = (
                f"{result.name} goes to {stem.parent}, as another recording has its place in {self.out}."
            )
            warnings.warn(message, IctalWarning, stacklevel=2)
        return replace(result, stem=stem)

    def save(self, result: Result) -> Result:
        """Write a placed result, or the record of its failure, and return it without its scores."""
        stem, folder = result.stem, OutputFolder(result.stem.parent, "detect")
        earlier = read_receipt(stem)
        if result.error:
            # A slip in the options must not cost the results of a run that worked.
            if earlier is None or earlier.error or earlier.has_changed():
                self._has_changed = True
                _remove_outputs(stem)
                write_receipt(result)
            return result
        scores_name, report_name = stem.name + SCORES_SUFFIX, stem.name + REPORT_SUFFIX
        wants_report = self.report or (not result.was_resumed and folder.owns(report_name))
        if not result.was_resumed:
            self._write_detection(result, folder)
        elif earlier and vars(earlier) != {name: getattr(result, name) for name in vars(earlier)}:
            # The subject may be another than it was, and the report names it.
            self._has_changed, wants_report = True, wants_report or folder.owns(report_name)
            folder.remove(report_name)
            write_receipt(result)
        if self.scores and not folder.owns(scores_name):
            with folder.writing(scores_name) as scratch:
                _write_scores(result.detection, scratch)
        self._export(result, folder)
        if wants_report and not folder.owns(report_name):
            from ictal.reports.recording_report import render_report

            folder.write(report_name, render_report(result, goes_on_from=self._find_lead_in(result)))
        saved = replace(result, unsaved=None)
        self._saved.setdefault(result.subject, []).append(saved)
        return saved

    def drop_gone_failures(self, folders: Sequence[Path]) -> None:
        """Forget the files that failed in these folders of recordings, and have since been taken out."""
        if self.is_one_file:
            return
        roots = {root for folder in folders for root in (folder.absolute(), folder.resolve())}
        for receipt in self._gone:
            if receipt.error and not roots.isdisjoint(receipt.recording.parents):
                private_path(receipt.stem, ".json").unlink(missing_ok=True)
                self._has_changed = True

    def finish(self) -> None:
        """Bring the index and the burden tables up to date. Both cover everything in the folder."""
        folder = OutputFolder(self.folder, "detect")
        wants_index = self.report or (self._has_changed and folder.owns(INDEX))
        wants_burden = self.burden or (self._has_changed and any(map(folder.owns, TABLES)))
        if not (wants_index or wants_burden) or not self.folder.is_dir():
            return
        found = Results.load(self.folder)
        if wants_index:
            from ictal.reports.index import render_index

            folder.write(INDEX, render_index(found, self.folder))
        if wants_burden:
            folder.remove(*TABLES)
            found.require_subjects()
            monitored = (
                Monitored(one.subject, one.start, one.duration_s, one.events + one.unjudged, timeline.merge_s)
                for timeline in found.timelines
                for one in timeline.records
                if one.judged_s
            )
            for name, text in burden_tables(monitored).items():
                folder.write(name, text)

    def _write_detection(self, result: Result, folder: OutputFolder) -> None:
        """The event file comes last, so its presence means that the receipt and the scores belong to it."""
        stem, detection = result.stem, result.detection
        events_name, scores_name = events_path(stem).name, stem.name + SCORES_SUFFIX
        folder.require_replaceable(events_name)
        self._has_changed, renamed = True, self._find_renamed(result)
        # The bulk goes to scratch files first, so that a full disk leaves the earlier outputs as they were.
        with ExitStack() as staged:
            scratch = staged.enter_context(folder.writing(events_name))
            scratch.write_bytes(_format_events(detection).encode(errors="replace"))
            store_detection(detection, staged.enter_context(replacing(private_path(stem, ".npz"))))
            if self.scores or folder.owns(scores_name):
                _write_scores(detection, staged.enter_context(folder.writing(scores_name)))
            folder.remove(stem.name + REPORT_SUFFIX, events_name)
            write_receipt(result)
        if renamed:
            _remove_outputs(renamed.stem)
            private_path(renamed.stem, ".json").unlink(missing_ok=True)

    def _export(self, result: Result, folder: OutputFolder) -> None:
        for kind in EXPORT_KINDS:
            name = export_name(kind, result.stem)
            if kind in self.exports or folder.owns(name):
                recording = result.open()
                start = recording.start or recording.start_time
                export_events(
                    kind,
                    result.events,
                    stem=result.stem,
                    start=start,
                    duration_s=result.duration_s,
                    spans=recording.spans,
                )
            elif not result.was_resumed and (folder.path / name).exists():
                message = f"{folder.path / name} is kept as it is, and may not match this detection."
                warnings.warn(message, IctalWarning, stacklevel=2)

    def _find_lead_in(self, result: Result) -> str:
        """Return the name of the file before, if a seizure runs from it into this one."""
        before = [one for one in self._saved.get(result.subject, ()) if follows(one, result)]
        for timeline in Results([*before, result]).timelines:
            files = timeline.records
            for parts in link_seizures(files, [one.events for one in files], timeline.merge_s):
                if len(parts) > 1 and files[parts[-1].file].stem == result.stem:
                    return files[parts[-2].file].name
        return ""

    @cached_property
    def _gone(self) -> list[Receipt]:
        """The earlier results and failures whose recordings are gone."""
        receipts = [] if self.is_one_file else find_receipts(self.folder, with_failed=True)
        return [one for one in receipts if one.is_missing]

    def _find_renamed(self, result: Result) -> Receipt | None:
        """Return the earlier result of this very recording, if it had another name then."""
        for earlier in self._gone:
            is_same = all(
                earlier.settings.get(key) == result.settings.get(key) for key in ("fingerprint", "channels")
            )
            if (
                is_same
                and not earlier.error
                and earlier.start in (None, result.start)
                and str(earlier.stem.absolute()).casefold() not in self._placed
            ):
                self._gone.remove(earlier)
                return earlier
        return None


def _is_same_source(earlier: Receipt, result: Result) -> bool:
    """Tell whether a result may take an earlier one's place: it is of the same file, or of a copy."""
    if earlier.recording == result.recording and result.recording.is_absolute():
        return True
    is_same_signal = earlier.settings.get("fingerprint", "unread") == result.settings.get("fingerprint")
    is_moved = earlier.is_missing or earlier.subject in ("", result.subject)
    return is_same_signal and is_moved and earlier.start in (None, result.start)


def _remove_outputs(stem: Path) -> None:
    names = [stem.name + suffix for suffix in (SCORES_SUFFIX, REPORT_SUFFIX)]
    names += (export_name(kind, stem) for kind in EXPORT_KINDS)
    OutputFolder(stem.parent, "detect").remove(events_path(stem).name, *names)
    private_path(stem, ".npz").unlink(missing_ok=True)


def write_event_and_score_files(detection: Detection, stem: Path) -> None:
    """Write a detection's two public files, without a receipt, in a folder that is being staged."""
    write_text(events_path(stem), _format_events(detection))
    _write_scores(detection, output_path(stem, SCORES_SUFFIX))


def _write_scores(detection: Detection, path: Path) -> None:
    with path.open("w", newline="") as file:
        file.write("onset\tprobability\n")
        for first_s in range(0, len(detection.scores), _LINES_PER_WRITE):
            scores = detection.scores[first_s : first_s + _LINES_PER_WRITE].tolist()
            lines = "".join(f"{second}\t{score:.6g}\n" for second, score in enumerate(scores, first_s))
            file.write(lines.replace("nan", "n/a"))


def _format_events(detection: Detection) -> str:
    return sign_events(
        format_events(detection.events, duration_s=detection.duration_s, start=detection.start)
    )
