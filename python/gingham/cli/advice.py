"""The library's advice in the words of the command line."""

from __future__ import annotations

import re


def in_flags(message: str) -> str:
    """Turns "give `header=False`" into "give --no-header"."""

    def flag(match: re.Match[str]) -> str:
        name, value = match[1].replace("_", "-"), match[2]
        return {"True": f"--{name}", "False": f"--no-{name}"}.get(value, f"--{name} {value}")

    return re.sub(r"`(\w+)=([^`]*)`", flag, message)
