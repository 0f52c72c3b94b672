"""Memory for the tensors that C callers ask DLPack's table to make."""

import numpy

from cuda.core._base import driver, upward
from cuda.core._base.contexts import required_context
from cuda.core._base.ownership import own
from cuda.core._objects.stream import LEGACY_DEFAULT_STREAM

_CPU, _CUDA, _CUDA_HOST, _CUDA_MANAGED = 1, 2, 3, 13
_ALIGNMENT = 256


def allocate(device_type: int, device_id: int, size: int) -> tuple[object, int]:
    """The owner, and the address. Unless the memory is the CPU's, a context of the device is current."""
    if device_type == _CPU:
        array = numpy.empty(size + _ALIGNMENT, numpy.uint8)
        return array, array.ctypes.data + -array.ctypes.data % _ALIGNMENT
    if device_type == _CUDA:
        buffer = upward.Device(device_id).memory_resource.allocate(size, stream=LEGACY_DEFAULT_STREAM)
        return buffer, int(buffer.handle)
    if device_type == _CUDA_HOST:
        address = driver.mem_host_alloc(size, driver.MemHostAllocFlags.PORTABLE)
        return own(driver.mem_free_host, address, context=required_context()), address
    if device_type == _CUDA_MANAGED:
        address = driver.mem_alloc_managed(size, driver.MemAttachFlags.GLOBAL)
        return own(driver.mem_free_v2, address, context=required_context()), address
    raise BufferError(f"the prototype is on a device of DLPack type {device_type}, which is neither a CPU nor CUDA")
