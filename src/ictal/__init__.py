"""Find seizures in EEG: on any montage, on a laptop, with scores that can be trusted."""

import lazy_loader

__version__ = "0.1.0"

# The stub's names load on first use, so that `import ictal` costs nothing.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
