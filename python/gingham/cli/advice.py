"""The library's advice in the words of the command line."""

from __future__ import annotations

import ast
import re
import shlex


def in_flags(message: str) -> str:
    """Turns "give `header=False`" into "give --no-header"."""

    def flag(match: re.Match[str]) -> str:
        name, value = match[1].replace("_", "-"), match[2]
        if name == "long" and value.startswith("["):
            return f"--long-columns {shlex.quote(','.join(ast.literal_eval(value)))}"
        return {"True": f"--{name}", "False": f"--no-{name}"}.get(value, f"--{name} {value}")

    return re.sub(r"`(\w+)=([^`]*)`", flag, message)
