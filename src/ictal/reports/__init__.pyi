from .plots import plot_event as plot_event
from .plots import plot_overview as plot_overview
from .plots import plot_traces as plot_traces
from .recording_report import write_report as write_report
from .traces import Filters as Filters
