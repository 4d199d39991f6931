"""Find groups of rows that behave alike on groups of columns."""

import lazy_loader

# Names load on first use, from the list in __init__.pyi, so that `gingham --help` is instant.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
