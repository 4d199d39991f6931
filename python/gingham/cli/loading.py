"""Importing a command's libraries without the garbage collector."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def loading() -> Iterator[None]:
    """Keeps the collector from scanning modules, now and at exit: a third of a command's start."""
    gc.disable()
    try:
        # scikit-learn needs it. Deep within other imports it can take twice as long, where
        # CPython happens to map and unmap a piece of its stack at every call.
        import scipy.stats  # noqa: F401

        yield
    finally:
        gc.freeze()
        gc.enable()
