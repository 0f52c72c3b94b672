"""Device arrays, to and from other libraries."""

import types

import numpy
import pytest
from simulator.witnesses import witness

from cuda.core import LaunchConfig, launch
from cuda.core.utils import StridedMemoryView

pytestmark = pytest.mark.usefixtures("device")

INCREMENT = "(float* x) { x[threadIdx.x] += 1; }"
SIX_THREADS = LaunchConfig(grid=1, block=6)


@pytest.fixture(params=[pytest.param(name, marks=pytest.mark.gpu) for name in ("cupy", "torch")])
def library(request, device):
    """What the tests need of CuPy or of PyTorch, under common names."""
    module = pytest.importorskip(request.param)
    if request.param == "cupy":
        return types.SimpleNamespace(
            module=module,
            zeros=lambda *shape: module.zeros(shape, "f4"),
            address=lambda array: array.data.ptr,
            current_stream=lambda: module.cuda.get_current_stream().ptr,
        )
    return types.SimpleNamespace(
        module=module,
        zeros=lambda *shape: module.zeros(shape, device="cuda"),
        address=lambda array: array.data_ptr(),
        current_stream=lambda: module.cuda.current_stream().cuda_stream,
    )


def foreign_stream(handle):
    return types.SimpleNamespace(__cuda_stream__=lambda: (0, handle))


def interface_only(buffer, **fields):
    interface = {"version": 3, "shape": (6,), "typestr": "<f4", "data": (int(buffer.handle), False), **fields}
    return types.SimpleNamespace(__cuda_array_interface__=interface)


@pytest.mark.parametrize("protocol", ["from_dlpack", "from_cuda_array_interface", "from_any_interface"])
def test_an_array_goes_round_with_no_copy(library, stream, protocol):
    array = library.zeros(4, 6)[1:, ::2].T
    view = getattr(StridedMemoryView, protocol)(array, int(stream.handle))
    assert (view.ptr, view.shape, view.strides, view.dtype) == (library.address(array), (3, 3), (2, 6), "f4")
    assert (view.device_id, view.is_device_accessible, view.readonly) == (0, True, False)
    back = library.module.from_dlpack(view)
    back += 2
    assert (library.address(back), array.tolist()) == (view.ptr, [[2] * 3] * 3)


def test_a_buffer_goes_round_with_no_copy(library, device, stream, download):
    buffer = device.allocate(4, stream=stream)
    buffer.fill(3, stream=stream)
    stream.sync()
    array = library.module.from_dlpack(buffer)
    array += 1
    device.sync()
    assert (library.address(array), download(buffer)) == (buffer.handle, b"\4" * 4)


@pytest.mark.ours_only
def test_a_consumer_waits_for_a_buffers_stream(library, device, stream, stall):
    buffer = device.allocate(4, stream=stream)
    buffer.fill(0, stream=stream)
    stall(stream)
    buffer.fill(3, stream=stream)
    assert library.module.from_dlpack(buffer).tolist() == [3] * 4


@pytest.mark.ours_only
def test_an_array_argument_waits_for_its_producer(library, device, build, stream, stall):
    kernel, array = build(INCREMENT), library.zeros(6)
    array *= 2
    launch(stream, SIX_THREADS, kernel, array)
    device.sync()
    stall(foreign_stream(library.current_stream()))
    array *= 10
    launch(stream, SIX_THREADS, kernel, array)
    device.sync()
    assert array.tolist() == [11] * 6


@pytest.mark.gpu
@pytest.mark.ours_only
def test_tensors_of_every_kind_are_passed_or_refused(build, stream):
    torch = pytest.importorskip("torch")
    kernel = build(INCREMENT)
    for tensor in (torch.zeros(6, device="cuda", requires_grad=True), torch.zeros(6).pin_memory()):
        launch(stream, SIX_THREADS, kernel, tensor)
        stream.sync()
        assert tensor.tolist() == [1] * 6
    with pytest.raises((BufferError, RuntimeError), match="conj"):
        launch(stream, SIX_THREADS, kernel, torch.zeros(6, dtype=torch.complex64, device="cuda").conj())


@pytest.mark.gpu
def test_bfloat16_has_a_dtype(device):
    torch, ml_dtypes = pytest.importorskip("torch"), pytest.importorskip("ml_dtypes")
    view = StridedMemoryView.from_dlpack(torch.zeros(2, dtype=torch.bfloat16, device="cuda"), -1)
    assert view.dtype == ml_dtypes.bfloat16


def test_device_memory_needs_a_stream(library):
    with pytest.raises(BufferError, match="ambiguous"):
        StridedMemoryView.from_any_interface(library.zeros(1))


def test_the_cuda_array_interface_orders_streams(device, stream, stall, download):
    producer = device.create_stream()
    buffer = device.allocate(24, stream=producer)
    buffer.fill(0, stream=producer)
    producer.sync()
    stall(producer)
    buffer.fill(1, stream=producer)
    source = interface_only(buffer, stream=int(producer.handle), shape=(3,), strides=(8,))
    view = StridedMemoryView.from_cuda_array_interface(source, int(stream.handle))
    assert (view.ptr, view.strides, view.device_id, download(buffer)) == (buffer.handle, (2,), 0, b"\1" * 24)
    with pytest.raises(BufferError, match="mask"):
        StridedMemoryView.from_cuda_array_interface(interface_only(buffer, mask=source), -1)


@pytest.mark.ours_only
def test_views_and_interfaces_are_arguments(device, stream, download):
    kernel, buffer = witness("count"), device.allocate(24, stream=stream)
    buffer.fill(0, stream=stream)
    for argument in (StridedMemoryView.from_buffer(buffer, (6,), dtype="f4"), interface_only(buffer)):
        launch(stream, SIX_THREADS, kernel, argument)
    assert numpy.frombuffer(download(buffer), "i4").tolist() == [12, 0, 0, 0, 0, 0]


@pytest.mark.ours_only
@pytest.mark.parametrize("strides", [None, (1, 3, 12), (48, 12, 2), (5, 15, 1)])
@pytest.mark.parametrize("step", [1, -1, 2])
def test_strided_copies_go_through_the_device(device, stream, strides, step):
    source = numpy.arange(240, dtype="i2").reshape(6, 4, 10)[::step, :, ::step][:3, :, :5]
    result = numpy.zeros(source.shape, "i2")
    on_device = StridedMemoryView.from_buffer(device.allocate(400, stream=stream), source.shape, strides, dtype="i2")
    on_device.copy_from(StridedMemoryView.from_dlpack(source), stream)
    on_device.copy_to(StridedMemoryView.from_dlpack(result), stream)
    assert numpy.array_equal(result, source)


@pytest.mark.ours_only
def test_a_view_transposes_onto_itself(device, stream, download):
    buffer, matrix = device.allocate(16, stream=stream), numpy.arange(16, dtype="u1").reshape(4, 4)
    rows, columns = (StridedMemoryView.from_buffer(buffer, (4, 4), each, dtype="u1") for each in ((4, 1), (1, 4)))
    rows.copy_from(StridedMemoryView.from_dlpack(matrix), stream)
    rows.copy_to(columns, stream)
    assert download(buffer) == matrix.T.tobytes()
