"""The stage that a command has reached, shown on a terminal while it lasts."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_SECONDS_PER_TICK = 0.5


@contextmanager
def stage(doing: str) -> Iterator[None]:
    """A line with a running clock. An estimator's own bar appears beneath it."""
    if not sys.stderr.isatty():
        yield
        return
    from tqdm import tqdm

    done = threading.Event()
    with tqdm(desc=doing, bar_format="{desc} [{elapsed}]", leave=False) as line:

        def tick() -> None:
            while not done.wait(_SECONDS_PER_TICK):
                line.refresh()

        clock = threading.Thread(target=tick, daemon=True)
        clock.start()
        try:
            yield
        finally:
            done.set()
            clock.join()
