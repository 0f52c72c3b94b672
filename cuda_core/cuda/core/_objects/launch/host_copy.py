"""A copy between host addresses that `host_launch` runs in stream order, without the GIL."""

import ctypes
import numbers
import struct
from typing import Any

from cuda.core._base.checks import integer
from cuda.core._base.ownership import lasting
from cuda.core._objects.launch.host_function import COPY_FUNCTION_ADDRESS, host_range
from cuda.core._objects.memory.buffer import Buffer

HOST_COPY_FN = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(COPY_FUNCTION_ADDRESS)
"""A function for `host_launch` that copies host memory without the GIL. `pack_host_copy_args` makes its `user_data`."""

_NO_LIMIT = 1 << 64


class _CopyArguments(bytes):
    """Whoever keeps these keeps both sides of the copy."""

    _memory: object

    def __reduce__(self) -> tuple[Any, ...]:
        return bytes, (bytes(self),)


def _locate(memory: Any, name: str) -> tuple[int, int]:
    """The address, and how many bytes may follow it."""
    if isinstance(memory, Buffer):
        if memory.is_closed:
            raise RuntimeError(f"{name} has been closed")
        # Asking the driver about other buffers is not allowed in a host function, which may be the caller.
        if memory.memory_resource is not None and not memory.is_host_accessible:
            raise ValueError(f"{name} is not host-accessible")
        return memory.handle, memory.size
    if isinstance(memory, int) and not isinstance(memory, bool):
        return integer(memory, name), _NO_LIMIT
    # These are buffers too, but whoever passes one means the address that it holds.
    if isinstance(memory, numbers.Integral | ctypes._SimpleCData | ctypes._Pointer):
        raise TypeError(f"{name} must be a plain int to be an address, not {type(memory).__name__}")
    try:
        return host_range(memory, name == "dst")
    except TypeError:
        raise TypeError(f"{name} must be an address, a Buffer or bytes-like, not {type(memory).__name__}") from None


def pack_host_copy_args(dst: Any, src: Any, nbytes: int) -> bytes:
    """Return the `user_data` that makes `HOST_COPY_FN` copy `nbytes`, which is `struct.pack("@PPN", dst, src, nbytes)`.

    `dst` and `src` are each an address, a `Buffer` or a bytes-like object. An object is kept until the copy has run.

    Raises `ValueError` if they overlap, or if either is null, too small or not host-accessible.
    """
    nbytes = integer(nbytes, "nbytes")
    addresses = []
    for name, memory in (("dst", dst), ("src", src)):
        address, size = _locate(memory, name)
        if nbytes > size:
            raise ValueError(f"nbytes is {nbytes}, which exceeds the {size} bytes of {name}")
        if nbytes and not address:
            raise ValueError(f"{name} is a null address")
        addresses.append(address)
    if abs(addresses[0] - addresses[1]) < nbytes:
        raise ValueError("dst and src overlap")
    packed = _CopyArguments(struct.pack("@PPN", *addresses, nbytes))
    # A view also stops the object from being resized or unmapped.
    packed._memory = [lasting(each) if isinstance(each, Buffer | int) else memoryview(each) for each in (dst, src)]
    return packed
