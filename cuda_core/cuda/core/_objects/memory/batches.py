"""Checks on the arguments of batched operations."""

from collections.abc import Sequence
from typing import Any

from cuda.core._objects.memory.buffer import Buffer


def buffer_list(buffers: object, name: str) -> list[Buffer]:
    if not isinstance(buffers, (list, tuple, Sequence)):
        raise TypeError(f"{name} must be a sequence of Buffers, not {type(buffers).__name__}")
    if not buffers:
        raise ValueError(f"{name} is empty")
    for index, buffer in enumerate(buffers):
        if not isinstance(buffer, Buffer):
            raise TypeError(f"{name}[{index}] must be a Buffer, not {type(buffer).__name__}")
        if buffer.is_closed:
            raise RuntimeError(f"{name}[{index}] has been closed")
    return list(buffers)


def one_for_each(values: object, count: int, name: str) -> list[Any]:
    """A single value stands for all."""
    if not isinstance(values, (list, tuple, Sequence)) or isinstance(values, str):
        return [values] * count
    if len(values) != count:
        raise ValueError(f"{name} has length {len(values)}, which does not match the {count} buffers")
    return list(values)
