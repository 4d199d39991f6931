"""How every benchmark is timed."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def timed(work: Callable[[], T], repeats: int = 3, budget: float = 5.0) -> tuple[float, T]:
    """The best wall time of `repeats` runs, or of fewer past `budget` seconds, and the result."""
    times = []
    while True:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
        if len(times) >= repeats or sum(times) > budget:
            return min(times), result
