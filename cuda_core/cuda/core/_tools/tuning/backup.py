"""Finds the memory that a kernel can write, and puts it back after each trial."""

from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any, Self

import numpy

from cuda.core._base.errors import CUDAError
from cuda.core._everyday.module import Module
from cuda.core._objects.exchange.view import StridedMemoryView
from cuda.core._objects.launch.kernel import Kernel
from cuda.core._objects.launch.signature import MDSPAN, POINTER
from cuda.core._objects.memory.buffer import Buffer
from cuda.core._objects.stream import Stream
from cuda.core._tools.tuning.tuned_kernel import parameters_of


def is_array(value: object) -> bool:
    if isinstance(value, numpy.ndarray):
        return bool(value.ndim) or not value.dtype.names  # A lone record is a struct.
    if isinstance(value, numpy.generic):  # From NumPy 2.6 on, a scalar has `__dlpack__`.
        return False
    return hasattr(value, "__dlpack__") or hasattr(value, "__cuda_array_interface__")


def written_arrays(kernels: Iterable[Kernel], arguments: tuple[object, ...]) -> list[object]:
    """Those that any of the kernels may write, in order. The arguments must fit the kernels."""
    written = set()
    for kernel in kernels:
        parameters = parameters_of(kernel)
        if parameters is None:
            written |= {index for index, value in enumerate(arguments) if is_array(value)}
            continue
        for index, (parameter, value) in enumerate(zip(parameters, arguments, strict=False)):
            if parameter.form not in (POINTER, MDSPAN) or parameter.element.is_const:
                continue
            if is_array(value):
                written.add(index)
            elif value:  # None and every other form of a null pointer are false.
                raise TypeError(
                    f"argument {index} is {parameter.text}, but a bare address does not say how much to restore after "
                    "a trial: pass an array, or list what the kernel changes in writes="
                )
    return [arguments[index] for index in sorted(written)]


def variables_of(module: Module) -> list[Buffer]:
    """Those that kernels can change, in the current context."""
    unit = module._units[-1]
    return [Buffer.from_handle(*unit.library.get_variable(unit.variables[name].symbol.encode())) for name in unit.state]


def view_of(array: Any, stream: Stream) -> StridedMemoryView:
    """Work on `stream` then comes after the array's producer."""
    if isinstance(array, StridedMemoryView):
        return array
    if isinstance(array, Buffer):
        return StridedMemoryView.from_buffer(array, (array.size,), dtype="uint8")
    if isinstance(array, numpy.ndarray):
        return StridedMemoryView.from_array_interface(array)
    return StridedMemoryView.from_any_interface(array, stream)


class Backup:
    """Inside `with`, `restore` queues copies that undo the trials. However the block ends, that is done and awaited."""

    def __init__(self, arrays: Iterable[object], stream: Stream) -> None:
        self._stream = stream
        self._views = [view for view in (view_of(array, stream) for array in arrays) if view.size and not view.readonly]
        self._pairs: list[tuple[StridedMemoryView, StridedMemoryView]] = []

    def __enter__(self) -> Self:
        with ExitStack() as buffers:
            for view in self._views:
                self._pairs.append(self._save(view, buffers))
            self._buffers = buffers.pop_all()
        return self

    def _save(self, view: StridedMemoryView, buffers: ExitStack) -> tuple[StridedMemoryView, StridedMemoryView]:
        """The copy has the same gaps, so that few calls move it. Others may be writing in the original's."""
        layout = view._layout
        lowest, highest = layout.offset_bounds
        size = (highest - lowest + 1) * layout.itemsize
        strides = tuple(abs(stride) for stride in layout.explicit_strides)
        shape = tuple(extent if stride else 1 for extent, stride in zip(layout.shape, strides, strict=True))
        memory = Buffer.from_handle(view.ptr + lowest * layout.itemsize, size, owner=view)
        spare = buffers.enter_context(self._stream.device.memory_resource.allocate(size, stream=self._stream))
        original = StridedMemoryView.from_buffer(memory, shape, strides, itemsize=layout.itemsize)
        copy = StridedMemoryView.from_buffer(spare, shape, strides, itemsize=layout.itemsize)
        copy.copy_from(original, self._stream, blocking=False)
        return original, copy

    def restore(self) -> None:
        for original, copy in self._pairs:
            original.copy_from(copy, self._stream, blocking=False)

    def __exit__(self, exc_type: object, error: BaseException | None, traceback: object) -> None:
        with self._buffers:
            if getattr(error, "_is_context_lost", False):  # So are the arrays.
                return
            interruption = self._restore_at_last()
            self._stream.sync()
            if interruption is not None:
                raise interruption

    def _restore_at_last(self) -> KeyboardInterrupt | None:
        """Ctrl-C is put off until the copies are queued, and a failure gets a second try."""
        interruption, has_failed = None, False
        while True:
            try:
                self.restore()
                return interruption
            except KeyboardInterrupt as caught:
                interruption = caught
            except CUDAError as error:
                if has_failed:
                    error.add_note("The arrays could not be restored after tuning, and may hold a trial's results")
                    raise
                has_failed = True
