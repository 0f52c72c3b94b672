"""RMM's binary wheel calls the runtime through the bindings' Cython API."""

import numpy as np
import pytest
import rmm
from rmm._cuda import gpu
from rmm.pylibrmm.stream import Stream

from cuda.bindings import runtime


def test_its_modules_import(import_all):
    assert "rmm.pylibrmm.device_buffer" in import_all("rmm", without=["allocator", "tests"])


def test_its_errors_take_the_runtimes_status():
    error = gpu.CUDARuntimeError(runtime.cudaError_t.cudaErrorMemoryAllocation)
    assert str(error) == "cudaErrorMemoryAllocation: out of memory"


@pytest.mark.gpu
def test_it_describes_the_device(device):
    assert (gpu.getDevice(), gpu.deviceGetName(0).partition("\0")[0]) == (0, device.name)
    assert gpu.getDeviceProperties(0).multiProcessorCount == device.properties.multiprocessor_count
    assert gpu.getDeviceAttribute(runtime.cudaDeviceAttr.cudaDevAttrWarpSize, 0) == 32


@pytest.mark.gpu
@pytest.mark.parametrize("kind", ["CudaMemoryResource", "CudaAsyncMemoryResource", "ManagedMemoryResource"])
def test_bytes_go_to_the_device_and_back(kind):
    rmm.mr.set_current_device_resource(getattr(rmm.mr, kind)())
    first, second = rmm.DeviceBuffer.to_device(b"some bytes"), rmm.DeviceBuffer(size=10)
    second.copy_from_device(first)
    assert second.tobytes() == second.copy_to_host().tobytes() == b"some bytes"


@pytest.mark.gpu
@pytest.mark.parametrize("maker", ["rmm", "cuda.core"])
def test_a_kernel_shares_its_pool_and_a_stream(device, add_late, maker):
    rmm.reinitialize(pool_allocator=True, initial_pool_size=1 << 20)
    theirs = Stream() if maker == "rmm" else Stream(device.create_stream())
    buffer = rmm.DeviceBuffer.to_device(np.arange(32, dtype=np.int32).view(np.uint8), theirs)
    add_late(device.create_stream(theirs), buffer.ptr, 2)
    assert np.frombuffer(buffer.tobytes(theirs), np.int32).tolist() == list(range(2, 34))


@pytest.mark.gpu
def test_it_allocates_for_numba():
    from numba import cuda
    from rmm.allocators.numba import RMMNumbaManager

    cuda.set_memory_manager(RMMNumbaManager)
    counting = rmm.mr.StatisticsResourceAdaptor(rmm.mr.CudaMemoryResource())
    rmm.mr.set_current_device_resource(counting)
    array = cuda.to_device(np.arange(64.0))
    assert counting.allocation_counts.current_bytes == 512
    assert array.copy_to_host().tolist() == list(range(64))
    assert array.get_ipc_handle()._ipc_handle.size == 512
