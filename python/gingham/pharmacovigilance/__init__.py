"""Drug-safety signals from spontaneous reports."""

import lazy_loader

# Names load on first use, so that only `two_step` waits for the block models.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
