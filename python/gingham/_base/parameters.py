"""Checking parameters against a table of what each one accepts."""

from __future__ import annotations

import functools
import inspect
import math
import operator
import os
from collections.abc import Callable, Mapping, Sequence, Sized
from numbers import Integral, Real
from typing import NamedTuple, ParamSpec, TypeVar, cast

import numpy as np

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Kind(NamedTuple):
    """A kind of value: how an error names it, and its test."""

    words: str
    includes: Callable[[object], bool]


#: For each parameter, what it accepts: kinds of value, particular strings, or None.
Constraints = dict[str, Sequence[Kind | str | None]]

_COMPARISONS = {
    "above": operator.gt,
    "at_least": operator.ge,
    "below": operator.lt,
    "at_most": operator.le,
}


def instance(words: str, *types: type) -> Kind:
    return Kind(words, lambda value: isinstance(value, types))


def number(**bounds: float) -> Kind:
    """A finite number within bounds named `above`, `at_least`, `below` or `at_most`."""
    return _bounded("a finite number", Real, bounds)


def integer(**bounds: int) -> Kind:
    """An integer within bounds that are named as for `number`."""
    return _bounded("an integer", Integral, bounds)


def _bounded(noun: str, numbers: type, bounds: Mapping[str, float]) -> Kind:
    def includes(value: object) -> bool:
        if not isinstance(value, numbers):
            return False
        x = cast(float, value)
        within = (_COMPARISONS[name](x, bound) for name, bound in bounds.items())
        return -math.inf < x < math.inf and all(within)

    limits = " and ".join(f"{name.replace('_', ' ')} {bound}" for name, bound in bounds.items())
    return Kind(f"{noun} that is {limits}" if limits else noun, includes)


BOOLEAN = instance("a boolean", bool, np.bool_)
SEQUENCE = instance("a tuple or list", tuple, list)
PATH = instance("a path", str, os.PathLike)
ARRAY = Kind("an array", lambda value: isinstance(value, Sized) and not np.isscalar(value))


def check_parameters(values: Mapping[str, object], constraints: Constraints) -> None:
    """Raise a ValueError for the first of `values` that its constraint does not accept."""
    for name, value in values.items():
        if name not in constraints:
            continue
        kinds = [_as_kind(option) for option in constraints[name]]
        if not any(kind.includes(value) for kind in kinds):
            *others, last = (kind.words for kind in kinds)
            accepted = f"{', '.join(others)} or {last}" if others else last
            raise ValueError(f"{name} must be {accepted}, got {value!r}")


def _as_kind(option: Kind | str | None) -> Kind:
    if isinstance(option, Kind):
        return option
    return Kind(repr(option), lambda value: isinstance(value, type(option)) and value == option)


def checked(
    constraints: Constraints,
) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """Make a function check its arguments."""

    def decorate(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        @functools.wraps(function)
        def checking(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
            given = inspect.signature(function).bind(*args, **kwargs)
            check_parameters(given.arguments, constraints)
            return function(*args, **kwargs)

        return checking

    return decorate
