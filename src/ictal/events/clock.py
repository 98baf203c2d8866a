"""Seconds on a recording's clock, as people read them."""

from datetime import date, datetime, time, timedelta

HOUR_S = 3600
DAY_S = 24 * HOUR_S

Start = datetime | time | None
"""When a recording began. An anonymised header may give the time of day without the date."""


def format_elapsed(elapsed_s: float) -> str:
    """Return whole seconds as hours, minutes and seconds, the hours going on past 24."""
    minutes, seconds = divmod(int(elapsed_s), 60)
    return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"


def moment_at(start: datetime | time, elapsed_s: float) -> datetime:
    """Return the moment `elapsed_s` after `start`. After a bare time of day, its date means nothing."""
    origin = start if isinstance(start, datetime) else datetime.combine(date.min, start)
    return origin.replace(tzinfo=None) + timedelta(seconds=elapsed_s)


def format_clock(start: Start, elapsed_s: float) -> str:
    """Return the time of day, or the elapsed time if the start is unknown."""
    return format_elapsed(elapsed_s) if start is None else f"{moment_at(start, elapsed_s):%H:%M:%S}"


def format_moment(start: Start, elapsed_s: float, timespec: str = "seconds") -> str:
    """Return as much of the date and time as is known, which may be nothing."""
    if start is None:
        return ""
    moment = moment_at(start, elapsed_s)
    return (
        moment.isoformat(" ", timespec) if isinstance(start, datetime) else moment.time().isoformat(timespec)
    )


def seconds_of_day(start: datetime | time) -> float:
    """Return the seconds since midnight."""
    return 3600 * start.hour + 60 * start.minute + start.second + start.microsecond / 1e6


def format_length(length_s: float) -> str:
    """Return a length with its units, so that it can't be taken for a time of day."""
    if length_s >= 1800:
        return f"{length_s / 3600:.2f} h"
    minutes, seconds = divmod(round(length_s), 60)
    return f"{minutes} min {seconds} s" if minutes else f"{seconds} s"
