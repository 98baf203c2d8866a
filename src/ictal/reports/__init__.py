"""Plots and HTML pages. The plots return Matplotlib figures."""

import lazy_loader

# The stub's names load on first use, so that a page of tables does not wait for Matplotlib.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
