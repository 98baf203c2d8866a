"""Plots, HTML and the review page. The plots return Matplotlib figures."""

from typing import TYPE_CHECKING

from ictal.lazy import lazy_names

if TYPE_CHECKING:
    from ictal.reports.plots import plot_event, plot_overview, plot_traces
    from ictal.reports.recording_report import write_report
    from ictal.reports.traces import Filters

__all__ = ["Filters", "plot_event", "plot_overview", "plot_traces", "write_report"]

# Names load on first use, so that a page of tables does not wait for Matplotlib.
_HOMES = {
    "Filters": "traces",
    "plot_event": "plots",
    "plot_overview": "plots",
    "plot_traces": "plots",
    "write_report": "recording_report",
}

__getattr__ = lazy_names(__name__, _HOMES)


def __dir__() -> list[str]:
    return list(_HOMES)
