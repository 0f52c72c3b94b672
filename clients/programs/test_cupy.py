from pathlib import Path

import cupy
import numpy as np
import pytest

from cuda import pathfinder
from cuda.bindings import nvrtc, runtime
from cuda.core import Buffer, DeviceMemoryResource, LegacyPinnedMemoryResource, ManagedMemoryResource, Stream
from cuda.core.utils import StridedMemoryView


def test_cupy_finds_the_compiler_through_pathfinder():
    library = Path(pathfinder.load_nvidia_dynamic_lib("nvrtc").abs_path).resolve()
    assert library.is_relative_to(cupy.cuda.get_cuda_path())
    assert cupy.cuda.nvrtc.getVersion() == nvrtc.nvrtcVersion()[1:]


@pytest.mark.gpu
def test_cupy_compiles_with_the_toolkits_headers():
    assert (cupy.arange(4, dtype=cupy.float16) * 1.5).sum().item() == 9


@pytest.mark.gpu
def test_cupy_loads_the_math_libraries():
    import cupyx.scipy.sparse

    matrix = cupy.asarray([[2.0, 1.0], [0.0, 4.0]])
    assert (matrix @ matrix).tolist() == [[4, 6], [0, 16]]
    assert cupy.linalg.solve(matrix, cupy.asarray([4.0, 8.0])).tolist() == [1, 2]
    assert cupy.fft.fft(cupy.ones(4)).tolist() == [4, 0, 0, 0]
    assert (cupyx.scipy.sparse.csr_matrix(matrix) @ cupy.ones(2)).tolist() == [3, 4]
    assert cupy.random.RandomState(1).rand(10_000).mean().item() == pytest.approx(0.5, abs=0.02)


@pytest.mark.gpu
def test_cupy_reports_its_configuration(capsys):
    cupy.show_config()
    assert pathfinder.find_nvidia_header_directory("cudart") in capsys.readouterr().out


@pytest.mark.gpu
def test_a_kernel_runs_on_cupys_stream(device, add_late):
    with cupy.cuda.Stream(non_blocking=True) as stream:
        array = cupy.arange(32, dtype=cupy.int32)
        add_late(device.create_stream(stream), array.data.ptr, 5)
        assert array.tolist() == list(range(5, 37))


@pytest.mark.gpu
@pytest.mark.parametrize("kind", ["device", "managed"])
def test_cupy_uses_a_buffer_and_a_stream(device, add_late, kind):
    stream = device.create_stream()
    resource = DeviceMemoryResource(device) if kind == "device" else ManagedMemoryResource()
    buffer = resource.allocate(128, stream=stream)
    with cupy.cuda.Stream.from_external(stream):
        array = cupy.from_dlpack(buffer).view(cupy.int32)
        array.fill(3)
        add_late(stream, buffer, 4)
        assert (array.data.ptr, array.tolist()) == (int(buffer.handle), [7] * 32)


@pytest.mark.gpu
@pytest.mark.parametrize("protocol", ["from_dlpack", "from_cuda_array_interface"])
def test_a_view_waits_for_cupys_stream(device, add_late, protocol):
    consumer = device.create_stream()
    host = LegacyPinnedMemoryResource().allocate(128)
    with cupy.cuda.Stream(non_blocking=True) as producer:
        array = cupy.zeros(32, dtype=cupy.int32)
        add_late(Stream.from_handle(producer.ptr), array.data.ptr, 9)
        view = getattr(StridedMemoryView, protocol)(array, stream_ptr=int(consumer.handle))
    Buffer.from_handle(view.ptr, 128, owner=array).copy_to(host, stream=consumer)
    consumer.sync()
    assert np.from_dlpack(host).view(np.int32).tolist() == [9] * 32


@pytest.mark.gpu
def test_the_runtime_bindings_share_cupys_memory_and_stream():
    host = np.zeros(8, np.int64)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        array = cupy.arange(8)
        to_host = runtime.cudaMemcpyKind.cudaMemcpyDeviceToHost
        assert runtime.cudaMemcpyAsync(host, array.data.ptr, host.nbytes, to_host, stream.ptr) == (0,)
        stream.synchronize()
    assert host.tolist() == list(range(8))
    status, address = runtime.cudaMalloc(8)
    assert (status, runtime.cudaMemset(address, 5, 8)) == (0, (0,))
    memory = cupy.cuda.MemoryPointer(cupy.cuda.UnownedMemory(address, 8, None), 0)
    assert cupy.ndarray(8, cupy.uint8, memory).tolist() == [5] * 8
    assert runtime.cudaFree(address) == (0,)
