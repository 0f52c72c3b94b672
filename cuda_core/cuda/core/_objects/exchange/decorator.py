"""Functions that take any library's arrays."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

from cuda.core._objects.exchange.view import StridedMemoryView

_Result = TypeVar("_Result")


class ViewProxy:
    """Stands in for an array until the function knows which stream it will use.

    obj: the array.
    has_dlpack: whether it has `__dlpack__`.
    """

    __slots__ = ("has_dlpack", "obj")

    def __init__(self, obj: object, index: int) -> None:
        self.obj = obj
        self.has_dlpack = hasattr(obj, "__dlpack__")
        if not self.has_dlpack and not hasattr(obj, "__cuda_array_interface__"):
            raise BufferError(f"argument {index} ({type(obj).__name__}) has no __dlpack__ or __cuda_array_interface__")

    def view(self, stream_ptr: Any = None) -> StridedMemoryView:
        """Return a view of the array. `stream_ptr` and the errors are as in `StridedMemoryView.from_any_interface`."""
        return StridedMemoryView.from_any_interface(self.obj, stream_ptr)


def args_viewable_as_strided_memory(
    arg_indices: tuple[int, ...],
) -> Callable[[Callable[..., _Result]], Callable[..., _Result]]:
    """Decorate a function so that arrays arrive as objects whose `view(stream_ptr)` gives a `StridedMemoryView`.

    arg_indices: which positional arguments are arrays.

    The decorated function raises `BufferError` if one of them is not an array, and `IndexError` if one is missing.
    """
    indices = tuple(arg_indices)

    def decorate(function: Callable[..., _Result]) -> Callable[..., _Result]:
        @functools.wraps(function)
        def call(*args: object, **kwargs: object) -> _Result:
            proxied = list(args)
            for index in indices:
                if not -len(args) <= index < len(args):
                    raise IndexError(f"arg_indices has {index}, but {len(args)} positional arguments were given")
                proxied[index] = ViewProxy(args[index], index)
            return function(*proxied, **kwargs)

        return call

    return decorate
