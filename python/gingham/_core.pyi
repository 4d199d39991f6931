from collections.abc import Callable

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
