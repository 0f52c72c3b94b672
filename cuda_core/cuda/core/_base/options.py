"""Reading options. Wherever a class of them is taken, so is a dict of its fields."""

from enum import StrEnum
from typing import TypeVar

_Options = TypeVar("_Options")
_Choice = TypeVar("_Choice", bound=StrEnum)


def read_options(kind: type[_Options], options: object) -> _Options:
    if isinstance(options, kind):
        return options
    if isinstance(options, dict):
        return kind(**options)
    raise TypeError(f"options must be a {kind.__name__} or a dict of its fields, not {type(options).__name__}")


def read_choice(kind: type[_Choice], value: object, name: str) -> _Choice:
    if type(value) is kind:
        return value
    for member in kind:
        if value == member:
            return member
    raise ValueError(f"{name} must be one of {', '.join(repr(member.value) for member in kind)}, not {value!r}")
