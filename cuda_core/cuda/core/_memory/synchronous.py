"""Resources that allocate at once, in no stream's order."""

from __future__ import annotations

from cuda.bindings import driver
from cuda.core._memory.buffer import Buffer, MemoryResource
from cuda.core._stream import StreamScope, default_stream
from cuda.core._utils.cuda_utils import handle_return

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cuda.core._device import Device
    from cuda.core.typing import DevicePointerType, IsStreamType


def finish_work(stream: IsStreamType | None) -> None:
    if stream is not None:
        with StreamScope(stream) as scope:
            handle_return(driver.cuStreamSynchronize(scope.handle))


def check_request(size: int, stream: IsStreamType | None, name: str = "size") -> None:
    if stream is not None:
        StreamScope(stream)
    if size < 0:
        raise OverflowError(f"{name} must not be negative, and is {size}")


class LegacyPinnedMemoryResource(MemoryResource):
    """Page-locked host memory that every device can use, from `cuMemAllocHost`."""

    def allocate(self, size: int, *, stream: IsStreamType | None = None) -> Buffer:
        """The buffer can be used at once. `stream` is only checked, and only lends its context."""
        check_request(size, stream)
        with StreamScope(default_stream() if stream is None else stream):
            return Buffer.from_handle(handle_return(driver.cuMemAllocHost(size)) if size else 0, size, self)

    def deallocate(self, ptr: DevicePointerType, size: int, *, stream: IsStreamType | None = None) -> None:
        """Wait for `stream`, and free the memory."""
        if size:
            finish_work(stream)
            handle_return(driver.cuMemFreeHost(int(ptr or 0)))

    @property
    def is_device_accessible(self) -> bool:
        return True

    @property
    def is_host_accessible(self) -> bool:
        return True

    @property
    def device_id(self) -> int:
        return -1


class SynchronousDeviceMemoryResource(MemoryResource):
    """The default on a device that has no memory pools."""

    def __init__(self, device: Device) -> None:
        self._device = device

    def allocate(self, size: int, *, stream: IsStreamType | None = None) -> Buffer:
        check_request(size, stream)
        with self._device:
            return Buffer.from_handle(handle_return(driver.cuMemAlloc(size)) if size else 0, size, self)

    def deallocate(self, ptr: DevicePointerType, size: int, *, stream: IsStreamType | None = None) -> None:
        if size:
            finish_work(stream)
            handle_return(driver.cuMemFree(ptr))

    @property
    def is_device_accessible(self) -> bool:
        return True

    @property
    def is_host_accessible(self) -> bool:
        return False

    @property
    def device_id(self) -> int:
        return self._device.device_id
