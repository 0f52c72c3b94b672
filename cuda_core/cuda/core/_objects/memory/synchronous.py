"""Resources that allocate at once, in no stream's order."""

from __future__ import annotations

from cuda.core._base import driver
from cuda.core._base.checks import integer
from cuda.core._base.out_of_memory import allocate_with
from cuda.core._objects.memory.buffer import Buffer, MemoryResource
from cuda.core._objects.stream import StreamScope, default_stream

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cuda.core._objects.device import Device
    from cuda.core.typing import DevicePointerType, IsStreamType


def finish_work(stream: IsStreamType | None) -> None:
    if stream is not None:
        with StreamScope(stream) as scope:
            driver.stream_synchronize(scope.handle)


def checked_request(size: int, stream: IsStreamType | None) -> int:
    if stream is not None:
        StreamScope(stream)
    return integer(size, "size")


class LegacyPinnedMemoryResource(MemoryResource):
    """Page-locked host memory that every device can use, from `cuMemAllocHost`."""

    def allocate(self, size: int, *, stream: IsStreamType | None = None) -> Buffer:
        """Return a buffer of `size` bytes that can be used at once.

        stream: only supplies the context. By default, that is the current one.

        Raises `CUDAOutOfMemoryError` if there is no room, and `CUDAError` if there is no context.
        """
        size = checked_request(size, stream)
        with StreamScope(default_stream() if stream is None else stream):
            return Buffer.from_handle(driver.mem_alloc_host_v2(size) if size else 0, size, self)

    def deallocate(self, ptr: DevicePointerType, size: int, *, stream: IsStreamType | None = None) -> None:
        """Wait for `stream`, if one is given, and free the `size` bytes at `ptr`."""
        if size:
            finish_work(stream)
            driver.mem_free_host(int(ptr or 0))

    @property
    def is_device_accessible(self) -> bool:
        """True, as a GPU can use the memory."""
        return True

    @property
    def is_host_accessible(self) -> bool:
        """True, as the CPU can use the memory."""
        return True

    @property
    def device_id(self) -> int:
        """-1, as the memory is the host's."""
        return -1


class SynchronousDeviceMemoryResource(MemoryResource):
    """The default on a device that has no memory pools."""

    def __init__(self, device: Device) -> None:
        self._device = device

    def allocate(self, size: int, *, stream: IsStreamType | None = None) -> Buffer:
        """Return a buffer of `size` bytes that can be used at once. `stream` is only checked.

        Raises `CUDAOutOfMemoryError` if there is no room.
        """
        size = checked_request(size, stream)
        with self._device:
            return Buffer.from_handle(allocate_with(driver.mem_alloc_v2, size) if size else 0, size, self)

    def deallocate(self, ptr: DevicePointerType, size: int, *, stream: IsStreamType | None = None) -> None:
        """Wait for `stream`, if one is given, and free the `size` bytes at `ptr`."""
        if size:
            finish_work(stream)
            driver.mem_free_v2(ptr)

    @property
    def is_device_accessible(self) -> bool:
        """True, as a GPU can use the memory."""
        return True

    @property
    def is_host_accessible(self) -> bool:
        """False, as the CPU cannot use the memory."""
        return False

    @property
    def device_id(self) -> int:
        """The ordinal of the memory's device."""
        return self._device.device_id
