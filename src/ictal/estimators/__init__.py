"""scikit-learn estimators for the papers' methods. They know nothing of files or montages."""

import lazy_loader

# The stub's names load on first use, since `detect` reads the focal loss here and must not load scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
