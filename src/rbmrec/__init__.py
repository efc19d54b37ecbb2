"""Restricted Boltzmann machines that recommend to people and to groups.

The names in `__init__.pyi` are imported on first use, so that `rbmrec --help` loads neither Numba nor pandas.
"""

import lazy_loader

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
