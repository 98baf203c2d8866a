"""The requests that the review page makes. They name subjects and recordings, never paths."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from flask import Blueprint, request

from ictal.errors import OptionError, TrainingError
from ictal.labels.review_file import Entry, Status
from ictal.reports.traces import Filters
from ictal.review.desk import Desk, OutdatedError, Way
from ictal.review.exports import export_recording, export_study
from ictal.review.state import Json, describe_state
from ictal.review.stay import Item, Mode, OpenStay

if TYPE_CHECKING:
    from ictal.review.similar import Search

_MAX_TIME_S = 1e9
_MAX_PAGE_S = 120
_MAX_FREQUENCY_HZ = 1000
# A lower filter needs minutes of signal to settle.
_MIN_LOW_HZ = 0.05
_VERDICTS: tuple[Status, ...] = ("accepted", "rejected", "unsure")


class Api:
    """Answers one reviewer's windows. `model` is the one that a search for similar events starts from."""

    def __init__(self, desk: Desk, model: Path | None = None) -> None:
        self._desk, self._model = desk, model
        self._search: Search | None = None
        self._lock = threading.Lock()

    def routes(self) -> Blueprint:
        """Return the routes, each named after its method."""
        routes = Blueprint("api", __name__)
        # Reading EEG changes nothing, so a slow read need not hold up a decision.
        for reader in (self.page, self.trends, self.search_progress):
            routes.add_url_rule(f"/{reader.__name__}", view_func=reader)
        routes.add_url_rule("/state", view_func=self._in_turn(self.state))
        decisions = (self.add, self.change, self.mark, self.adopt, self.undo, self.redo)
        for action in (*decisions, self.export, self.search, self.save_model):
            routes.add_url_rule(f"/{action.__name__}", view_func=self._in_turn(action), methods=["POST"])
        return routes

    def state(self) -> Json:
        if request.args.get("rescan") == "1":
            self._desk.rescan()
        return self._describe(self._desk.open(request.args.get("subject", "")), _mode())

    def page(self) -> Json:
        from ictal.review.eeg import describe_page

        start_s, low_hz = _number("start_s", 0, _MAX_TIME_S), _number("low_hz", 0, _MAX_FREQUENCY_HZ)
        filters = Filters(
            low_hz=low_hz and max(low_hz, _MIN_LOW_HZ),
            high_hz=_number("high_hz", 0, _MAX_FREQUENCY_HZ),
            notch_hz=_number("notch_hz", 0, _MAX_FREQUENCY_HZ),
        )
        stop_s, n_columns = (
            start_s + _number("length_s", 1, _MAX_PAGE_S),
            round(_number("n_columns", 1, 20_000)),
        )
        return describe_page(self._shown(), start_s, stop_s, _field("montage", str) or "", filters, n_columns)

    def trends(self) -> Json:
        from ictal.review.eeg import describe_trends

        start_s = _number("start_s", 0, _MAX_TIME_S)
        stop_s = _number("stop_s", start_s + 1e-3, _MAX_TIME_S)
        return describe_trends(self._shown(), start_s, stop_s, with_eeg=request.args.get("with_eeg") != "0")

    def add(self) -> Json:
        stay, onset_s, end_s = self._current(), _time("onset_s"), _time("end_s")
        if onset_s is None or end_s is None:
            raise OptionError("A new event needs onset_s and end_s.")
        if _mode() == "compare":
            raise OptionError("Go back to your own review to add a seizure.")
        return self._describe(stay, _mode(), self._desk.add(stay, onset_s, end_s))

    def change(self) -> Json:
        stay, mode, shown = self._current(), _mode(), (_field("id", str), _field("version", str))
        item = next((one for one in self._list(stay, mode)[1] if (one.id, one.version) == shown), None)
        if item is None:
            raise OutdatedError(
                "This event has changed, in another window or by `ictal detect`. Here it is now."
            )
        entry = self._desk.change(
            stay,
            item,
            mode=mode,
            status=_choice("status", _VERDICTS),
            label=_field("label", str),
            onset_s=_time("onset_s"),
            end_s=_time("end_s"),
        )
        return self._describe(stay, mode, entry)

    def mark(self) -> Json:
        stay = self._current()
        usable = [index for index, file in enumerate(stay.files) if not file.problem]
        index = _recording(stay)
        self._desk.mark(
            stay, (usable or [0]) if index is None else [index], reviewed=bool(_field("reviewed", bool))
        )
        return self._describe(stay, _mode())

    def adopt(self) -> Json:
        stay = self._current()
        self._desk.adopt(stay, _recording(stay) or 0)
        return self._describe(stay, _mode())

    def undo(self) -> Json:
        return self._retrace("undo", "Undid")

    def redo(self) -> Json:
        return self._retrace("redo", "Redid")

    def export(self) -> Json:
        stay, kind = self._current(), _field("kind", str) or ""
        if (index := _recording(stay)) is not None:
            return {"path": str(export_recording(stay.files[index], kind))}
        self._desk.rescan()
        return {"path": str(export_study(self._desk.folder, self._desk.stays.values(), kind))}

    def search(self) -> Json:
        from ictal.review.similar import Search

        stay = self._current()
        if not (self._search and self._search.covers(stay)):
            self.close()
            self._search = Search(stay, self._desk.reviewer, self._model)
        problems = self._search.prepare()
        state = describe_state(self._desk, stay, "similar", self._search.items(stay))
        return state | {"notice": " ".join(problems)}

    def search_progress(self) -> Json:
        return {"share": search.share_read if (search := self._search) else 0}

    def save_model(self) -> Json:
        stay = self._current()
        if not (self._search and self._search.covers(stay)):
            raise OutdatedError("This search has ended. Start it again.")
        return {"path": str(self._search.save_model(stay, self._desk.folder))}

    def close(self) -> None:
        """End the search for similar events, which frees its temporary file."""
        if self._search:
            self._search.close()
        self._search = None

    def _in_turn(self, answer: Callable[[], Json]) -> Callable[[], Json]:
        """An action reads the review and then adds to it, so two must not interleave."""

        @wraps(answer)
        def locked() -> Json:
            with self._lock:
                return answer()

        return locked

    def _shown(self) -> OpenStay:
        """Return the stay that the window shows, if its timeline is still the same."""
        stay = self._desk.stays.get(_field("subject", str) or "")
        if stay is None or stay.layout != _field("layout", str):
            raise OutdatedError("This subject's recordings or detections have changed. Here they are now.")
        return stay

    def _current(self) -> OpenStay:
        self._desk.open(_field("subject", str) or "")
        return self._shown()

    def _list(self, stay: OpenStay, mode: Mode) -> tuple[Mode, Sequence[Item]]:
        """Return the events to list. A search ends with its last example, or when another one starts."""
        if mode == "compare":
            return mode, stay.disagreements()
        if mode == "similar" and self._search and self._search.covers(stay):
            with suppress(TrainingError):
                return mode, self._search.items(stay)
        own = stay.own_items(self._desk.reviewer)
        return "own", sorted(own, key=lambda item: -(item.event.confidence or 0))

    def _describe(self, stay: OpenStay, mode: Mode, entry: Entry | None = None) -> Json:
        """Return the page's state, pointing to the event that `entry` is about."""
        mode, items = self._list(stay, mode)
        state = describe_state(self._desk, stay, mode, items)
        if entry:
            item, at_s = stay.locate(entry.id, items)
            state["changed"] = {"id": item and item.id, "at_s": at_s}
        return state

    def _retrace(self, way: Way, verb: str) -> Json:
        step = self._desk.retrace(way, _field("entry", str) or "")
        mode: Mode = "compare" if step.entry.action == "settle" else "own"
        if _mode() == "similar" and mode == "own":
            mode = "similar"
        return self._describe(step.stay, mode, step.entry) | {"notice": f"{verb} {step.describe()}."}


def _fields() -> Any:
    fields = request.args if request.method == "GET" else request.get_json()
    if not isinstance(fields, dict):
        raise OptionError("The request must be a JSON object.")
    return fields


def _field[Value](name: str, kind: type[Value]) -> Value | None:
    value = _fields().get(name)
    if value is None or isinstance(value, kind):
        return value
    raise OptionError(f"{name} must be of type {kind.__name__}.")


def _choice[Value: str](name: str, choices: Sequence[Value]) -> Value | None:
    if (value := _field(name, str)) is not None and value not in choices:
        raise OptionError(f"There is no {name} {value!r}. Choose from {', '.join(choices)}.")
    return next((choice for choice in choices if choice == value), None)


def _mode() -> Mode:
    return _choice("mode", get_args(Mode)) or "own"


def _recording(stay: OpenStay) -> int | None:
    name, names = _field("recording", str), [result.name for result in stay.results]
    if name is not None and name not in names:
        raise OptionError(f"{stay.subject} has no recording {name!r}.")
    return None if name is None else names.index(name)


def _number(name: str, low: float, high: float) -> float:
    number = request.args.get(name, type=float)
    if number is None or not low <= number <= high:
        raise OptionError(f"{name} must be a number from {low:g} to {high:g}.")
    return number


def _time(name: str) -> float | None:
    value = _fields().get(name)
    if value is None:
        return None
    if type(value) not in (int, float) or not abs(value) < _MAX_TIME_S:
        raise OptionError(f"{name} must be a number of seconds.")
    return float(value)
