"""Compares what a trial wrote with what the user's reference returns."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy
from numpy.typing import NDArray

from cuda.core._everyday.array import to_device
from cuda.core._objects.memory.buffer import Buffer
from cuda.core._objects.stream import Stream
from cuda.core._tools.tuning.backup import is_array, view_of

# Relative ones, which leave room for sums in another order. Integers must be equal.
_TOLERANCES = {"float64": 1e-7, "complex128": 1e-7, "float32": 1e-4, "complex64": 1e-4, "float16": 4e-3}
_TOLERANCES |= {"bfloat16": 2e-2, "float8": 0.25}
_CHUNK = 1 << 20  # Elements compared at a time, which bounds the memory.


class Reference:
    def __init__(self, function: Callable[..., object], rtol: float | None, atol: float | None) -> None:
        self._function, self._rtol, self._atol = function, rtol, atol
        self._expected: list[tuple[int, object, NDArray[Any], float]] = []
        self._accepted: dict[int, NDArray[Any]] = {}  # Most candidates give the very same bytes.

    def compute(self, arguments: tuple[object, ...], written: Sequence[object], stream: Stream) -> None:
        """Call the function, and keep its answer on the host."""
        answer = self._function(*arguments)
        values = answer if isinstance(answer, tuple) else (answer,)
        if len(values) != len(written):
            raise ValueError(
                f"reference returned {len(values)} values, but the kernel writes {len(written)} arrays: "
                "return a tuple with one for each, where None leaves one unchecked"
            )
        if all(value is None for value in values):
            raise ValueError("reference must return what the kernel should write, but returned None")
        for index, (array, value) in enumerate(zip(written, values, strict=True)):
            if value is None:
                continue
            expected, view = _on_host(value, stream), view_of(array, stream)
            room = (view.size / expected.itemsize) if isinstance(array, Buffer) else view.size
            if expected.dtype.hasobject or expected.dtype.kind in "SUT":
                raise TypeError(f"reference must return arrays of numbers, not {type(value).__name__}")
            if expected.size != room:
                raise ValueError(
                    f"reference returned {expected.size} elements for output {index}, which has {room:.15g}"
                )
            self._expected.append((index, array, expected.reshape(-1), _magnitude(expected.reshape(-1))))

    def difference(self, stream: Stream) -> str:
        """Where the arrays now differ from it, or nothing."""
        for index, array, expected, magnitude in self._expected:
            found = _on_host(array, stream).reshape(-1)
            found = found.view(expected.dtype) if isinstance(array, Buffer) else found
            if index in self._accepted and numpy.array_equal(found.view("u1"), self._accepted[index].view("u1")):
                continue
            for start in range(0, found.size, _CHUNK):
                is_close = self._are_close(found[start : start + _CHUNK], expected[start : start + _CHUNK], magnitude)
                if not is_close.all():
                    at = start + int(is_close.argmin())
                    return f"element {at} of output {index} is {found[at]}, and the reference has {expected[at]}"
            self._accepted[index] = found
        return ""

    def _are_close(self, found: NDArray[Any], expected: NDArray[Any], magnitude: float) -> NDArray[numpy.bool_]:
        default = _TOLERANCES.get(found.dtype.name.partition("_")[0], 0)
        rtol = default if self._rtol is None else self._rtol
        atol = self._atol
        if atol is None:
            # A fixed one would let zeros pass for small values, such as a softmax's.
            atol = max(default * magnitude, _spacing_at_zero(found.dtype)) if default else 0
        if found.dtype.names or not (default or rtol or atol):
            return numpy.asarray(found == expected)
        wide = complex if "c" in (found.dtype.kind, expected.dtype.kind) else float
        with numpy.errstate(all="ignore"):
            return numpy.isclose(found.astype(wide), expected.astype(wide), rtol, atol, equal_nan=True)


def _magnitude(expected: NDArray[Any]) -> float:
    """The mean size of the finite elements that are not zero, but at most 1."""
    if expected.dtype.type is numpy.void:
        return 1.0
    total, count = 0.0, 0
    for start in range(0, expected.size, _CHUNK):
        sizes = abs(expected[start : start + _CHUNK].astype(complex if expected.dtype.kind == "c" else float))
        sizes = sizes[numpy.isfinite(sizes) & (sizes > 0)]
        with numpy.errstate(over="ignore"):
            total, count = total + float(sizes.sum()), count + sizes.size
    return min(total / count, 1.0) if count else 1.0


def _spacing_at_zero(dtype: numpy.dtype[Any]) -> float:
    """The size of the number whose bits are 1. A reference of a wider dtype can fall between such numbers."""
    return float(abs(numpy.frombuffer((1).to_bytes(dtype.itemsize, "little"), dtype).astype(complex)[0]))


def _on_host(value: Any, stream: Stream) -> NDArray[Any]:
    """A dense copy, once the work on `stream` is done."""
    if hasattr(value, "detach"):  # PyTorch exports no tensor that needs a gradient.
        value = value.detach()
    if is_array(value) and not isinstance(value, numpy.ndarray):
        view = view_of(value, stream)
        if view._is_on_device:  # A view cannot export records.
            return to_device(view if isinstance(value, Buffer) else value, stream=stream).to_numpy(stream=stream)
        value = view
    stream.sync()
    return numpy.array(value, order="C")
