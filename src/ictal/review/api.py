"""The requests that the review page makes. A recording is named by its number, never by a path."""

import threading
from pathlib import Path
from typing import Any

from flask import Blueprint, abort, request

from ictal.detection.results import load_detection
from ictal.errors import IctalError, OptionError
from ictal.labels.decisions import read_review, review_path
from ictal.outputs.receipts import find_receipts, read_receipt
from ictal.reports.traces import Filters
from ictal.review.session import Json, Session, describe_progress

_MAX_TIME_S = 1e9
_MAX_PAGE_S = 120
_MAX_FREQUENCY_HZ = 1000
# A lower filter needs minutes of signal to settle.
_MIN_LOW_HZ = 0.05


def create_api(folder: Path, reviewer: str) -> Blueprint:
    """Return the routes for the recordings that `detect` has left receipts for in `folder`."""
    stems = [receipt.stem for receipt in find_receipts(folder)]
    if not stems:
        raise OptionError(f"{folder} holds no output of `ictal detect`. Give the folder that was its --out.")
    api = Blueprint("api", __name__)
    sessions: dict[int, Session] = {}
    # A change reads the review and then adds to it, so two must not interleave.
    deciding = threading.Lock()

    def open_session(index: int) -> Session:
        receipt = read_receipt(stems[index]) if index < len(stems) else None
        if receipt is None:
            abort(404, "This folder has no such recording.")
        sessions[index] = Session(receipt, reviewer)
        return sessions[index]

    def session(index: int) -> Session:
        return sessions.get(index) or open_session(index)

    @api.get("/recordings")
    def list_recordings() -> list[Json]:
        listed: list[Json] = []
        for receipt in find_receipts(folder):
            if receipt.stem not in stems:
                stems.append(receipt.stem)
            row: Json = {
                "index": stems.index(receipt.stem),
                "name": receipt.stem.relative_to(folder).as_posix(),
            }
            try:
                detection, review = load_detection(receipt), read_review(review_path(receipt.stem))
                row |= describe_progress(review, review.findings(detection.events))
                row["confidence"] = max((event.confidence or 0 for event in detection.events), default=0)
            except (IctalError, OSError) as error:
                row["error"] = str(error)
            listed.append(row)
        return sorted(listed, key=lambda row: -row.get("confidence", -1))

    @api.get("/recordings/<int:index>")
    def extract_features(index: int) -> Json:
        # Opened afresh, so that reloading the page shows what a later `detect` found.
        return open_session(index).extract_features()

    @api.get("/recordings/<int:index>/page")
    def page(index: int) -> Json:
        start_s = _query("start_s", 0, _MAX_TIME_S)
        low_hz = _query("low_hz", 0, _MAX_FREQUENCY_HZ)
        filters = Filters(
            low_hz=low_hz and max(low_hz, _MIN_LOW_HZ),
            high_hz=_query("high_hz", 0, _MAX_FREQUENCY_HZ),
            notch_hz=_query("notch_hz", 0, _MAX_FREQUENCY_HZ),
        )
        stop_s = start_s + _query("length_s", 1, _MAX_PAGE_S)
        n_columns = round(_query("n_columns", 1, 20_000))
        return session(index).page(start_s, stop_s, request.args["montage"], filters, n_columns)

    @api.post("/recordings/<int:index>/events")
    def add(index: int) -> Json:
        onset_s, end_s = _time("onset_s"), _time("end_s")
        if onset_s is None or end_s is None:
            raise OptionError("A new event needs onset_s and end_s.")
        with deciding:
            return session(index).add(onset_s, end_s)

    @api.post("/recordings/<int:index>/events/<finding_id>")
    def change(index: int, finding_id: str) -> Json:
        with deciding:
            return session(index).change(
                finding_id,
                status=_field("status", str),
                label=_field("label", str),
                onset_s=_time("onset_s"),
                end_s=_time("end_s"),
            )

    @api.post("/recordings/<int:index>/mark")
    def mark(index: int) -> Json:
        with deciding:
            return session(index).mark(reviewed=bool(_field("reviewed", bool)))

    @api.post("/recordings/<int:index>/undo")
    def undo(index: int) -> Json:
        with deciding:
            return session(index).undo()

    @api.post("/recordings/<int:index>/export")
    def export(index: int) -> Json:
        return {"path": str(session(index).export(_field("kind", str) or ""))}

    return api


def _query(name: str, low: float, high: float) -> float:
    number = request.args.get(name, type=float)
    if number is None or not low <= number <= high:
        raise OptionError(f"{name} must be a number from {low:g} to {high:g}.")
    return number


def _body() -> dict[str, Any]:
    if not isinstance(body := request.get_json(), dict):
        raise OptionError("The request must be a JSON object.")
    return body


def _field[Value](name: str, kind: type[Value]) -> Value | None:
    value = _body().get(name)
    if value is None or isinstance(value, kind):
        return value
    raise OptionError(f"{name} must be of type {kind.__name__}.")


def _time(name: str) -> float | None:
    value = _body().get(name)
    if value is None:
        return None
    if type(value) not in (int, float) or not abs(value) < _MAX_TIME_S:
        raise OptionError(f"{name} must be a number of seconds.")
    return float(value)
