"""Checks that name the argument at fault, where NVML would only say that one is invalid."""

import operator

_PERFORMANCE_STATES = 16


def _integer(value: int, name: str) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}") from None


def unsigned(value: int, name: str) -> int:
    number = _integer(value, name)
    if not 0 <= number < 2**32:
        raise OverflowError(f"{name} must be from 0 to {2**32 - 1}, not {number}")
    return number


def below(count: int, value: int, name: str) -> int:
    number = _integer(value, name)
    if not 0 <= number < count:
        raise ValueError(f"{name} {number} is out of range [0, {count})")
    return number


def performance_state(pstate: int) -> int:
    return below(_PERFORMANCE_STATES, pstate, "pstate")


def text(value: str | bytes, name: str) -> str:
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if not isinstance(value, str):
        raise TypeError(f"{name} must be str or bytes, not {type(value).__name__}")
    if not value.isascii() or "\0" in value:
        raise ValueError(f"{name} must be ASCII with no NUL, not {value!r}")
    return value
