"""Decisions that learn their own costs.

The names in `__init__.pyi` are the public interface; module paths are not. Each is imported on first
use, so that the command line starts without loading Numba.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
