"""Arrays whose layout only the GPU knows."""

import math
from typing import Any, Self, TypeVar

import numpy

from cuda.core._base import checks, driver
from cuda.core._base.ownership import ContextScope, Resource, holder_of, own, resource_of
from cuda.core._objects.memory.buffer import Buffer
from cuda.core._objects.stream import StreamScope
from cuda.core.texture._formats import format_from_driver, texel_bytes
from cuda.core.texture._holder import DeviceObject
from cuda.core.typing import ArrayFormatType, IsStreamType

_Target = TypeVar("_Target")


class _Array(DeviceObject):
    def _describe(self, context: Resource, description: driver.Array3dDescriptor_v2) -> Self:
        self._context = context
        self._shape = tuple(filter(None, (description.width, description.height, description.depth)))
        self._format = format_from_driver(description.format)
        self._num_channels = description.num_channels
        self._flags = description.flags_
        return self

    @property
    def shape(self) -> tuple[int, ...]:
        """`(width[, height[, depth]])`, in texels."""
        return self._shape

    @property
    def format(self) -> ArrayFormatType:
        """The type of each channel."""
        return self._format

    @property
    def num_channels(self) -> int:
        """The channels in a texel: 1, 2 or 4."""
        return self._num_channels

    @property
    def is_surface_load_store(self) -> bool:
        """Whether surfaces can be made of it."""
        return bool(self._flags & driver.CUDA_ARRAY3D_SURFACE_LDST)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(shape={self.shape}, format={self.format.name}, num_channels={self.num_channels})"


def _linear_memory(memory: Any, name: str) -> tuple[object, int, int, driver.MemoryType]:
    """Return what keeps the memory alive, then its address, size and kind. `name` is "src" or "dst"."""
    host, unified = driver.MemoryType.HOST, driver.MemoryType.UNIFIED
    if isinstance(memory, Buffer):
        owner = resource_of(memory)
        return owner, owner.handle, memory.size, unified if memory.is_device_accessible else host
    try:
        view = memoryview(memory)
    except TypeError:
        raise TypeError(f"{name} must be a Buffer or have the buffer protocol, not {type(memory).__name__}") from None
    if not view.c_contiguous:
        raise ValueError(f"{name} must be contiguous, in C order")
    if view.readonly and name == "dst":
        raise BufferError(f"dst must be writable, and this {type(memory).__name__} is read-only")
    return view, numpy.frombuffer(view, numpy.uint8).ctypes.data, view.nbytes, host


class OpaqueArray(_Array):
    """Texels in one to three dimensions. They have no address: kernels use a texture or a surface.

    It comes from `Device.create_opaque_array`.
    """

    _factory = "create_opaque_array"

    def _ask_driver(self, context: Resource) -> Self:
        with ContextScope(context):
            return self._describe(context, driver.array_3d_get_descriptor_v2(self.handle))

    @property
    def element_bytes(self) -> int:
        """The size of a texel, with all its channels."""
        return texel_bytes(self._format, self._num_channels)

    @property
    def size_bytes(self) -> int:
        """The size of all texels, packed densely."""
        return math.prod(self._shape) * self.element_bytes

    def copy_from(self, src: object, *, stream: IsStreamType) -> None:
        """Queue a copy of the first `size_bytes` of `src`, a `Buffer` or contiguous host memory, into the array.

        stream: where the copy is queued.

        Raises `ValueError` if `src` is too small or not contiguous.
        """
        self._copy(src, "src", stream)

    def copy_to(self, dst: _Target, *, stream: IsStreamType) -> _Target:
        """Queue a copy of the whole array to the start of `dst`, a `Buffer` or contiguous host memory. Return `dst`.

        stream: where the copy is queued.

        Raises `ValueError` if `dst` is too small or not contiguous, and `BufferError` if it is read-only.
        """
        self._copy(dst, "dst", stream)
        return dst

    def _copy(self, memory: object, memory_side: str, stream: IsStreamType) -> None:
        array = resource_of(self)
        owner, address, size, kind = _linear_memory(memory, memory_side)
        if size < self.size_bytes:
            raise ValueError(f"{memory_side} has {size} bytes, which is smaller than the array's {self.size_bytes}")
        copy = driver.MemCpy3d_v2()
        width, height, copy.depth = (*self._shape, 1, 1)[:3]
        copy.height, copy.width_in_bytes = height, (pitch := width * self.element_bytes)
        host, device = (address, 0) if kind == driver.MemoryType.HOST else (0, address)
        if memory_side == "src":
            copy.dst_memory_type, copy.dst_array = driver.MemoryType.ARRAY, array.handle
            copy.src_memory_type, copy.src_host, copy.src_device = kind, host, device
            copy.src_pitch, copy.src_height = pitch, height
        else:
            copy.src_memory_type, copy.src_array = driver.MemoryType.ARRAY, array.handle
            copy.dst_memory_type, copy.dst_host, copy.dst_device = kind, host, device
            copy.dst_pitch, copy.dst_height = pitch, height
        with ContextScope(self._context), StreamScope(stream) as queue:
            queue.keep(array, owner)
            driver.memcpy_3d_async_v2(copy, queue.handle)


class MipmappedArray(_Array):
    """An array at several levels of detail, each half the size of the one before.

    It comes from `Device.create_mipmapped_array`.
    """

    _factory = "create_mipmapped_array"
    _num_levels: int

    @property
    def num_levels(self) -> int:
        """The number of levels."""
        return self._num_levels

    def get_level(self, level: int) -> OpaqueArray:
        """Return one level, which keeps the memory of all of them alive.

        level: from 0, the largest. Raises `ValueError` unless it is below `num_levels`.
        """
        levels = resource_of(self)
        level = checks.integer(level, "level", 0, self.num_levels - 1)
        with ContextScope(self._context):
            handle = driver.mipmapped_array_get_level(levels.handle, level)
        return holder_of(OpaqueArray, own(None, handle, context=self._context, needs=levels))._ask_driver(self._context)

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, num_levels={self.num_levels})"
