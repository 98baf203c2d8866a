"""The diary's figures, as SVG.

They are written directly. Their text then stays text, in any script and for a journal's editor, and the whole
diary takes less time than importing Matplotlib would.
"""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime, time
from html import escape
from itertools import count

from ictal.diaries.counting import Course, Lights, Row
from ictal.diaries.sources import ACCEPTED
from ictal.events.clock import DAY_S, HOUR_S, moment_at
from ictal.events.spans import Span, merge
from ictal.scoring.burden import add_up

_WIDTH, _RIGHT = 720, 705
_ACCEPTED, _UNDECIDED, _JUDGED, _DARK, _FAINT = "#12366b", "#e07b00", "#d5e3f2", "#e9e9e9", "#59626d"
_STATUS_KEY = (("Accepted", _ACCEPTED), ("Undecided", _UNDECIDED))
_ROW = 15
_DURATION_EDGES_S = (0, 2, 5, 10, 20, 30, 45, 60, 90, 120, 180, 300, 600, 1800)


class _Svg:
    """A drawing in pixels, counted from the top left."""

    def __init__(self) -> None:
        self._parts: list[str] = []

    def text(self, x: float, y: float, text: str, anchor: str = "start", style: str = "") -> None:
        shown = escape("".join(letter if letter.isprintable() else " " for letter in text))
        self._parts.append(f'<text x="{x:.1f}" y="{y + 4:.1f}" text-anchor="{anchor}" {style}>{shown}</text>')

    def boxes(self, spans: Iterable[Span], top: float, height: float, colour: str) -> None:
        """Draw a box for each (left, right), as one path. Boxes that a printer would not part are joined."""
        steps = [
            f"M{left:.1f} {top:.1f}H{right:.1f}v{height:.1f}H{left:.1f}z" for left, right in merge(spans, 0.1)
        ]
        if steps and height > 0:
            self._parts.append(f'<path d="{"".join(steps)}" fill="{colour}"/>')

    def line(
        self, x1: float, y1: float, x2: float, y2: float, colour: str = _FAINT, width: float = 0.7
    ) -> None:
        self._parts.append(
            f'<path d="M{x1:.1f} {y1:.1f}L{x2:.1f} {y2:.1f}" stroke="{colour}" stroke-width="{width}"/>'
        )

    def dot(self, x: float, y: float, colour: str) -> None:
        self._parts.append(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3.2" fill="{colour}" fill-opacity=".75"/>')

    def key(self, left: float, entries: Iterable[tuple[str, str]]) -> None:
        for place, (name, colour) in enumerate(entries):
            self.boxes([(left + 110 * place, left + 110 * place + 10)], 5, 10, colour)
            self.text(left + 110 * place + 14, 10, name)

    def value_axis(
        self, top: float, bottom: float, highest: float, title: str, *, least_step: float = 0
    ) -> float:
        """Draw an upright axis from 0 to just above `highest`, and return the pixels to each unit."""
        step = _round_step(max((highest or 1) / 5, least_step))
        n_steps = math.ceil((highest or 1) / step)
        for number in range(n_steps + 1):
            y = bottom - (bottom - top) * number / n_steps
            self.line(60, y, _RIGHT, y, "#d5d9de" if number else _FAINT)
            self.text(54, y, f"{number * step:g}", "end")
        middle = (top + bottom) / 2
        self.text(12, middle, title, "middle", f'transform="rotate(-90 12 {middle:.1f})"')
        return (bottom - top) / (n_steps * step)

    def stack(self, span: Span, bottom: float, accepted: float, total: float) -> None:
        """Draw a bar of `total` pixels, of which `accepted` are dark."""
        self.boxes([span], bottom - accepted, accepted, _ACCEPTED)
        self.boxes([span], bottom - total, total - accepted, _UNDECIDED)

    def finish(self, height: float) -> str:
        size = f'width="{_WIDTH}" height="{height:.0f}"'
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {_WIDTH} {height:.0f}" '
            f'font-family="Helvetica, Arial, sans-serif" font-size="11" fill="#1b1f24">\n'
            f'<rect {size} fill="white"/>\n{"\n".join(self._parts)}\n</svg>\n'
        )


def _round_step(least: float) -> float:
    """Return the smallest of 1, 2, 5, 10, … times a power of ten that is at least `least`."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)


def _shorten(name: str, length: int) -> str:
    return name if len(name) <= length else f"{name[: length // 2]}…{name[1 - length // 2 :]}"


def draw_raster(courses: Sequence[Course], shown: slice) -> str:
    """Draw a row for each of the `shown` subjects: the judged time, and a tick for each seizure.

    All `courses` have dated recordings, and set the axis. Either all have a day 0, or none has.
    """
    placed = []
    for course in courses:
        assert course.dated
        start = moment_at(course.dated.start or time(), 0)
        lead_s = (start - datetime.combine(course.day0 or start.date(), time())).total_seconds()
        placed.append((course, course.dated, lead_s))
    first = min(math.floor(lead_s / DAY_S) for _, _, lead_s in placed)
    n_days = max(1, max(math.ceil((lead_s + own.duration_s) / DAY_S) for _, own, lead_s in placed) - first)
    left = 20 + 7 * max(len(_shorten(course.subject, 24)) for course in courses)
    day_px, svg, y, group = (_RIGHT - left) / n_days, _Svg(), 26.0, ""

    def pixels(spans: Iterable[Span], lead_s: float, least: float) -> list[Span]:
        xs = ([left + ((lead_s + at_s) / DAY_S - first) * day_px for at_s in span] for span in spans)
        return [(start, max(stop, start + least)) for start, stop in xs]

    svg.key(left, [*_STATUS_KEY, ("Judged EEG", _JUDGED)])
    for course, series, lead_s in placed[shown]:
        if course.group != group:
            group = course.group
            svg.text(4, y + 10, _shorten(group, 90) or "No group", style='font-weight="bold"')
            y += _ROW + 4
        svg.text(left - 6, y + _ROW / 2, _shorten(course.subject, 24), "end")
        svg.boxes(pixels(series.judged, lead_s, 0.3), y + 1, _ROW - 2, _JUDGED)
        # The two kinds keep apart in grey too: undecided ticks are short.
        for is_accepted, top, colour in ((True, 1, _ACCEPTED), (False, 7, _UNDECIDED)):
            events = (one.event for one in series.seizures if (one.status == ACCEPTED) == is_accepted)
            svg.boxes(
                pixels(((one.onset_s, one.end_s) for one in events), lead_s, 1.2),
                y + top,
                _ROW - 1 - top,
                colour,
            )
        y += _ROW
    step, offset = max(1, round(_round_step(n_days / 20))), 0 if courses[0].day0 else 1
    for day in range(first, first + n_days + 1):
        x = left + (day - first) * day_px
        if step == 1 or (day + offset) % step == 0:
            svg.line(x, y + 2, x, y + 7)
            if day < first + n_days:
                svg.text(x + day_px / 2, y + 14, str(day + offset), "middle")
    svg.line(left, y + 2, _RIGHT, y + 2)
    title = "Days since day 0" if courses[0].day0 else "Day of each subject's recording, midnight to midnight"
    svg.text((left + _RIGHT) / 2, y + 30, title, "middle")
    return svg.finish(y + 42)


def draw_rates(subjects: Sequence[Row], groups: Sequence[Row], measure: str, title: str) -> str:
    """Draw a dot for each subject, beside their group's mean and its interval."""
    svg, bottom = _Svg(), 235
    highest = max(
        value or 0 for value in [*(row[measure] for row in subjects), *(row["high"] for row in groups)]
    )
    scale, width = svg.value_axis(15, bottom, highest, title), (_RIGHT - 60) / len(groups)
    for middle, group in zip(count(60 + width / 2, width), groups, strict=False):
        rates = sorted(
            row[measure] for row in subjects if row["group"] == group["group"] and row[measure] is not None
        )
        spread = min(width / 16, 7)
        for place, rate in enumerate(rates):
            svg.dot(middle - spread * (place * 2 % 5 + 0.5), bottom - scale * rate, _ACCEPTED)
        x = middle + 2.5 * spread
        if group["mean"] is not None:
            svg.line(x - spread, y := bottom - scale * group["mean"], x + spread, y, "#1b1f24", 2.5)
        if group["high"] is not None:
            svg.line(x, bottom - scale * group["low"], x, bottom - scale * group["high"], "#1b1f24", 1.2)
        svg.text(
            middle, bottom + 14, _shorten(group["group"] or "All subjects", max(6, int(width / 7))), "middle"
        )
        svg.text(middle, bottom + 28, f"n = {len(rates)}", "middle")
    return svg.finish(bottom + 40)


def draw_time_of_day(groups: dict[str, list[Course]], lights: Lights | None) -> str:
    """Draw each group's rate in each hour of the day: the mean over the subjects who were judged then."""
    rates = {name: _hourly_rates(courses) for name, courses in groups.items()}
    highest = max((total for own in rates.values() for _, total in own.values()), default=0)
    svg, hour_px, bottom = _Svg(), (_RIGHT - 60) / 24, 0
    svg.key(60, [*_STATUS_KEY, *[("Dark", _DARK)] * bool(lights)])
    for name, own in rates.items():
        top, bottom = bottom + 42, bottom + 162
        if lights:
            on, off = (60 + hour_px * at_s / HOUR_S for at_s in lights)
            svg.boxes([(60, on), (off, _RIGHT)] if on < off else [(off, on)], top, bottom - top, _DARK)
        svg.text(60, top - 10, _shorten(name, 90), style='font-weight="bold"')
        scale = svg.value_axis(top, bottom, highest, "Seizures per 24 h")
        for hour in range(24):
            x = 60 + hour * hour_px
            if hour in own:
                svg.stack((x + 2, x + hour_px - 2), bottom, *(scale * rate for rate in own[hour]))
            else:
                svg.text(x + hour_px / 2, bottom - 8, "n/a", "middle", f'fill="{_FAINT}"')
            if hour % 3 == 0:
                svg.line(x, bottom, x, bottom + 4)
                svg.text(x, bottom + 12, f"{hour:02}:00", "middle")
    return svg.finish(bottom + 24)


def _hourly_rates(courses: Sequence[Course]) -> dict[int, tuple[float, float]]:
    """Return the rate of accepted seizures and of all, for each hour in which anybody was judged."""
    rates: dict[int, list[tuple[float, float]]] = {}
    for course in courses:
        totals, accepted = (
            add_up(own, lambda slot: slot.hour if slot else None) for own in (course.tallies, course.accepted)
        )
        for hour, total in totals.items():
            if hour is not None and total.observed_s:
                days = total.observed_s / DAY_S
                rates.setdefault(hour, []).append((accepted[hour].seizures / days, total.seizures / days))
    return {
        hour: (sum(one for one, _ in own) / len(own), sum(one for _, one in own) / len(own))
        for hour, own in rates.items()
    }


def draw_durations(seizures: Sequence[Row]) -> str:
    """Draw how many seizures have each duration."""
    bins = [bisect_right(_DURATION_EDGES_S, row["duration_s"]) - 1 for row in seizures]
    totals = Counter(bins)
    accepted = Counter(at for at, row in zip(bins, seizures, strict=True) if row["status"] == ACCEPTED)
    svg, bottom, bin_px = _Svg(), 190, (_RIGHT - 60) / len(_DURATION_EDGES_S)
    svg.key(60, _STATUS_KEY)
    scale = svg.value_axis(28, bottom, max(totals.values()), "Seizures", least_step=1)
    for at, edge_s in enumerate(_DURATION_EDGES_S):
        x = 60 + at * bin_px
        svg.stack((x + 2, x + bin_px - 2), bottom, scale * accepted[at], scale * totals[at])
        svg.line(x, bottom, x, bottom + 4)
        svg.text(x, bottom + 12, str(edge_s), "middle")
    svg.text((60 + _RIGHT) / 2, bottom + 28, "Duration, s", "middle")
    return svg.finish(bottom + 40)
