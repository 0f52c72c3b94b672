"""Checks of arguments, with errors that name them."""

import operator
from typing import Any, TypeVar

_Kind = TypeVar("_Kind")


def instance(value: object, kind: type[_Kind], name: str) -> _Kind:
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be of type {kind.__name__}, not {type(value).__name__}")
    return value


def integer(value: Any, name: str, lowest: int, highest: int | None = None) -> int:
    """Both limits are allowed. A float counts if it is whole, as the result of a division often is."""
    try:
        number = int(value) if isinstance(value, float) and value.is_integer() else operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None
    if number < lowest or (highest is not None and number > highest):
        allowed = f">= {lowest}" if highest is None else f"in [{lowest}, {highest}]"
        raise ValueError(f"{name} must be {allowed}, not {number}")
    return number


def sequence(values: Any, name: str) -> tuple[Any, ...]:
    try:
        return tuple(values)
    except TypeError:
        raise TypeError(f"{name} must be a tuple, not {type(values).__name__}") from None


def integers(values: Any, name: str, count: int, lowest: int, highest: int | None = None) -> tuple[int, ...]:
    values = sequence(values, name)
    if len(values) != count:
        raise ValueError(f"{name} must have {count} elements, not {len(values)}")
    return tuple(integer(value, f"{name}[{index}]", lowest, highest) for index, value in enumerate(values))
