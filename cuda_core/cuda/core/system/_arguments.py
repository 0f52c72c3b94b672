"""Checks that name the argument at fault, where NVML would only say that one is invalid."""

from cuda.core._base.checks import integer

_PERFORMANCE_STATES = 16


def unsigned(value: int, name: str) -> int:
    return integer(value, name, 0, 2**32 - 1)


def below(count: int, value: int, name: str) -> int:
    return integer(value, name, 0, count - 1)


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
