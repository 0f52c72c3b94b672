import ctypes

import numpy as np
import pytest
from machine import MAJOR, ok

from cuda.bindings import driver, runtime

pytestmark = pytest.mark.gpu
Kind = runtime.cudaMemcpyKind


def test_the_runtime_and_the_driver_agree(device):
    properties = ok(runtime.cudaGetDeviceProperties(0))
    assert properties.name == ok(driver.cuDeviceGetName(256, device)).partition(b"\0")[0]
    assert properties.uuid.bytes == ok(driver.cuDeviceGetUuid(device)).bytes
    assert properties.totalGlobalMem == ok(driver.cuDeviceTotalMem(device))
    assert properties.maxThreadsDim == [1024, 1024, 64]


def test_an_error_is_returned_and_remembered(device):
    assert runtime.cudaMalloc(2**60) == (runtime.cudaError_t.cudaErrorMemoryAllocation, None)
    assert runtime.cudaGetLastError() == (runtime.cudaError_t.cudaErrorMemoryAllocation,)
    assert runtime.cudaGetLastError() == (0,)


def test_streams_and_memory_pass_between_the_two(stream, read):
    pointer = ok(runtime.cudaMallocAsync(16, stream))
    ok(runtime.cudaMemcpyAsync(pointer, np.arange(4, dtype="i4"), 16, Kind.cudaMemcpyHostToDevice, stream))
    own = ok(runtime.cudaStreamCreate())
    ok(runtime.cudaStreamSynchronize(stream))
    ok(driver.cuMemsetD32Async(pointer, 9, 1, own))
    assert read(pointer, 4) == [9, 1, 2, 3]
    assert ok(runtime.cudaPointerGetAttributes(pointer)).type is runtime.cudaMemoryType.cudaMemoryTypeDevice
    used = ok(runtime.cudaMemPoolGetAttribute(ok(runtime.cudaDeviceGetMemPool(0)), runtime.cudaMemPoolAttr(7)))
    assert used == driver.cuuint64_t(16)
    ok(runtime.cudaFreeAsync(pointer, own))
    ok(runtime.cudaStreamDestroy(own))


def test_a_launch_with_structs_passed_by_value(code, memory, read):
    library = ok(runtime.cudaLibraryLoadData(code("kernels"), [], [], 0, [], [], 0))
    block = runtime.dim3()
    block.x = 2
    kernel = ok(runtime.cudaLibraryGetKernel(library, "add_one"))
    ok(runtime.cudaLaunchKernel(kernel, runtime.dim3(), block, ((memory,), (None,)), 0, None))
    assert read(memory, 3) == [1, 1, 0]
    ok(runtime.cudaLibraryUnload(library))


def test_an_array_round_trip(device):
    description = ok(
        runtime.cudaCreateChannelDesc(32, 0, 0, 0, runtime.cudaChannelFormatKind.cudaChannelFormatKindFloat)
    )
    array = ok(runtime.cudaMalloc3DArray(description, runtime.make_cudaExtent(4, 3, 0), 0))
    plan = runtime.cudaMemcpy3DParms()
    plan.srcPtr = runtime.make_cudaPitchedPtr(np.arange(12, dtype="f4"), 16, 4, 3)
    plan.dstArray, plan.extent, plan.kind = array, runtime.make_cudaExtent(4, 3, 1), Kind.cudaMemcpyHostToDevice
    ok(runtime.cudaMemcpy3D(plan))
    host = np.zeros(12, "f4")
    ok(runtime.cudaMemcpy2DFromArray(host, 16, array, 0, 0, 16, 3, Kind.cudaMemcpyDeviceToHost))
    assert host.tolist() == list(range(12))
    assert ok(driver.cuArrayGetDescriptor(array)).Height == 3
    ok(runtime.cudaFreeArray(array))


def test_a_batch_of_copies(memory, stream, read):
    attributes = runtime.cudaMemcpyAttributes()
    attributes.srcAccessOrder = runtime.cudaMemcpySrcAccessOrder.cudaMemcpySrcAccessOrderDuringApiCall
    sources, targets = [ctypes.c_int(5), np.array([6, 7], "i4")], [memory, int(memory) + 8]
    result = runtime.cudaMemcpyBatchAsync(targets, sources, [4, 8], 2, [attributes], [0], 1, stream)
    assert (result[0], len(result)) == (0, 1 if MAJOR >= 13 else 2)
    assert read(memory, 4) == [5, 0, 6, 7]


def test_a_stream_callback_runs_while_the_caller_blocks(stream):
    seen = []
    callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p)(lambda *parts: seen.append(parts))
    ok(
        runtime.cudaStreamAddCallback(
            stream, runtime.cudaStreamCallback_t(ctypes.cast(callback, ctypes.c_void_p).value), 5, 0
        )
    )
    ok(runtime.cudaStreamSynchronize(stream))
    assert seen == [(int(stream), 0, 5)]
