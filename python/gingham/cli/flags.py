"""The options that the library advises, as the command line spells them."""

from __future__ import annotations

import shlex

from gingham._base.advice import Option, Placeholder, parts_of


def with_flags(message: str) -> str:
    """The message with a flag for each of its options: --no-header for ``header=False``."""
    return "".join(_flag(part) if isinstance(part, Option) else part for part in parts_of(message))


def _flag(option: Option) -> str:
    name, value = option.name.replace("_", "-"), option.value
    if isinstance(value, bool):
        return f"--{name}" if value else f"--no-{name}"
    if name == "long" and isinstance(value, list):
        return f"--long-columns {shlex.quote(','.join(value))}"
    if isinstance(value, str) and not isinstance(value, Placeholder):
        # Text is quoted even where a shell would not need it, to set it off from the sentence.
        quoted = shlex.quote(value)
        value = f"'{value}'" if quoted == value else quoted
    return f"--{name} {value}"
