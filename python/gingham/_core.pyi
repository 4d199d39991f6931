from collections.abc import Callable
from typing import Any

class Runtime:
    def __init__(
        self,
        threads: int,
        max_time: float | None = None,
        on_progress: Callable[[int], object] | None = None,
    ) -> None: ...
    def out_of_time(self) -> bool: ...
    @property
    def timed_out(self) -> bool: ...

def to_utf8(data: bytes, encoding: str) -> tuple[bytes, bool]: ...
def text_head(
    data: bytes, start: int, delimiter: int, quoted: bool
) -> list[tuple[int, int, list[str]]]: ...
def text_body(
    runtime: Runtime, data: bytes, request: dict[str, Any]
) -> tuple[Any, Any, list[tuple[int, int, int, str]], list[tuple[Any, list[str]]]]: ...
def floc(
    runtime: Runtime, matrix: Any, parameters: dict[str, Any], seed: int
) -> dict[str, Any]: ...
def cheng_church(
    runtime: Runtime,
    matrix: Any,
    n_clusters: int,
    max_residue: float | None,
    inverted_rows: bool,
    seed: int,
) -> dict[str, Any]: ...
def weigh_signals(
    runtime: Runtime, drugs: Any, effects: Any, strata: Any, min_ratio: float, min_cases: float
) -> dict[str, Any]: ...
