"""Copies a variable's bytes to and from the device."""

from contextlib import ExitStack
from typing import Any, Self

import numpy
from numpy.typing import NDArray

from cuda.core._base import driver
from cuda.core._base.captures import RelaxedCapture
from cuda.core._base.contexts import context_on
from cuda.core._base.ownership import ContextScope
from cuda.core._objects.launch.kernel import Library
from cuda.core._objects.memory.buffer import Buffer
from cuda.core._objects.stream import create_stream


class Transfers:
    """Has a device current inside `with`, where -1 is the current one. Unless it `waits`, it spoils no capture."""

    def __init__(self, device_id: int, *, waits: bool) -> None:
        self._context = context_on(device_id)
        self._waits = waits
        self.device_id = self._context.device_id

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(ContextScope(self._context))
            if self._waits:
                driver.ctx_synchronize()
            stack.enter_context(RelaxedCapture())
            self._stream = stack.enter_context(create_stream(self._context, None))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    def find(self, library: Library, symbol: str) -> Buffer:
        return Buffer.from_handle(*library.get_variable(symbol.encode()))

    def read(self, library: Library, symbol: str) -> NDArray[Any]:
        variable = self.find(library, symbol)
        data = numpy.empty(variable.size, "u1")
        variable.copy_to(data, stream=self._stream)
        self._stream.sync()
        return data

    def write(self, library: Library, symbol: str, data: NDArray[Any]) -> None:
        self.find(library, symbol).copy_from(data, stream=self._stream)
        self._stream.sync()
