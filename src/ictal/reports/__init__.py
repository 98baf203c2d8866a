"""Plots, HTML and the review page. The plots return Matplotlib figures."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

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


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"ictal.reports.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'ictal.reports' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
