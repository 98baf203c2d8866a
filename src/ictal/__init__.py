"""Find seizures in EEG, and learn each patient from one of them: on any montage and on a laptop."""

import lazy_loader

__version__ = "0.2.0"

# The stub's names load on first use, so that `import ictal` costs nothing.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
