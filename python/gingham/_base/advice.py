"""Messages that advise an option, which Python and the command line spell differently.

``"give " + option(header=False)`` is an ordinary string that reads "give `header=False`". It also
keeps the option as data, so that a command can say "give --no-header" without searching the text,
which may quote a user's file. Errors, warnings and notes all carry their remedies this way.
Compose with ``+`` or `joined`: an f-string keeps only Python's spelling.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple


class Option(NamedTuple):
    name: str
    value: object

    def __str__(self) -> str:
        return f"`{self.name}={self.value!r}`"


class Placeholder(str):
    """A value that the user must choose, such as PATTERN. It is shown without quotes."""

    __repr__ = str.__str__


class Advice(str):
    """A message in Python's spelling, with the pieces of text and the options that make it up."""

    parts: tuple[str | Option, ...]

    def __new__(cls, *parts: str | Option) -> Advice:
        message = super().__new__(cls, "".join(map(str, parts)))
        message.parts = tuple(piece for part in parts for piece in parts_of(part))
        return message

    def __add__(self, other: str) -> Advice:
        return Advice(self, other)

    def __radd__(self, other: str) -> Advice:
        return Advice(other, self)


def option(**setting: object) -> Advice:
    """The one keyword argument, as advice to give it."""
    ((name, value),) = setting.items()
    return Advice(Option(name, value))


def joined(separator: str, messages: Iterable[str]) -> Advice:
    """Like ``separator.join(messages)``, but keeps their options."""
    return Advice(*[part for message in messages for part in (separator, message)][1:])


def parts_of(message: str | Option) -> tuple[str | Option, ...]:
    return message.parts if isinstance(message, Advice) else (message,)


def message_of(error: BaseException) -> str:
    """The text of an error or a warning, with any options that it advises."""
    return next((text for text in error.args if isinstance(text, Advice)), str(error))
