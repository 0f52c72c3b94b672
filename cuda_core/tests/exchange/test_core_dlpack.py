"""Views keep to DLPack: its table of C functions, its flags and its streams."""

import ctypes
import sys
import types

import numpy
import pytest
import simulator
from dlpack_support import PADDED, READ_ONLY, Managed, Producer, Report, Tensor, managed_in, prototype, table_of
from simulator.witnesses import witness

from cuda.bindings import driver
from cuda.core import LaunchConfig, LegacyPinnedMemoryResource, launch
from cuda.core.utils import StridedMemoryView as View

pytestmark = pytest.mark.ours_only

ONE = LaunchConfig(grid=1, block=1)


def adopt(managed):
    address = ctypes.c_void_p()
    assert table_of(View).adopt(managed, address) == 0
    view = ctypes.cast(address, ctypes.py_object).value
    ctypes.pythonapi.Py_DecRef(address)
    return view


def test_the_table_exports_lends_and_imports():
    array = numpy.arange(24, dtype="f4").reshape(4, 6)[::2, 1::2]
    table, view = table_of(View), View.from_dlpack(array, -1)
    assert table.version[:] == [1, 3] and not table.older
    references = sys.getrefcount(view)
    managed, lent, stream = ctypes.POINTER(Managed)(), Tensor(), ctypes.c_void_p(5)
    assert (table.export(view, managed), table.lend(view, lent), table.work_stream(2, 0, stream)) == (0, 0, 0)
    for tensor in (managed[0].tensor, lent):
        assert (tensor.data, tensor.shape[:2], tensor.strides[:2]) == (array.ctypes.data, [2, 3], [12, 2])
    assert stream.value is None and sys.getrefcount(view) == references + 1
    copy = adopt(managed)
    assert type(copy) is View and numpy.array_equal(numpy.from_dlpack(copy), array)
    del copy
    assert sys.getrefcount(view) == references
    with pytest.raises(TypeError):
        table.export(array, managed)


@pytest.mark.parametrize("device_type", [1, 2, 3, 13])
def test_the_table_allocates(device, stream, device_type):
    managed = ctypes.POINTER(Managed)()
    assert table_of(View).allocate(prototype((3, 5), (device_type, 0)), managed, None, Report(print)) == 0
    view = adopt(managed)
    assert (view.shape, view.strides, view.dtype, view.ptr % 256) == ((3, 5), (5, 1), "f4", 0)
    assert view.__dlpack_device__() == (device_type, 0)
    sent, back = numpy.arange(15, dtype="f4").reshape(3, 5), numpy.zeros((3, 5), "f4")
    device.sync()
    view.copy_from(View.from_dlpack(sent), stream)
    view.copy_to(View.from_dlpack(back), stream)
    assert numpy.array_equal(sent, back)


@pytest.mark.parametrize(("wanted", "kind"), [(((2,), (4, 0)), b"BufferError"), (((-1,),), b"ValueError")])
def test_a_failed_allocation_is_reported_once(device, wanted, kind):
    managed, reports = ctypes.POINTER(Managed)(), []
    report = Report(lambda context, name, message: reports.append((context, name)))
    assert table_of(View).allocate(prototype(*wanted), managed, 7, report) == -1
    assert not managed and reports == [(7, kind)]


@pytest.mark.parametrize("make", [View.from_dlpack, View.from_array_interface])
def test_a_read_only_view_is_never_writable(make):
    view = make(numpy.frombuffer(b"constant", "u1"))
    for each in (view, view.view(dtype="i1"), View.from_dlpack(view)):
        assert managed_in(each.__dlpack__(max_version=(1, 0))).flags == READ_ONLY
        for max_version in (None, (0, 8)):
            with pytest.raises(BufferError, match="read-only"):
                each.__dlpack__(max_version=max_version)
        with pytest.raises(BufferError, match="read-only"):
            table_of(View).lend(each, Tensor())


@pytest.mark.parametrize(("flags", "size"), [(0, 5), (PADDED, 10)])
def test_sub_byte_types_keep_their_packing(flags, size):
    view = View.from_dlpack(Producer(prototype((2, 5), code=17, bits=4), flags))
    managed = managed_in(view.__dlpack__(max_version=(1, 1)))
    assert (managed.flags, managed.tensor.bits, managed.tensor.strides[:2]) == (flags, 4, [5, 1])
    assert (view.size, view._use.size) == (10, size)
    with pytest.raises(BufferError, match="padded" if flags else "packed"):
        view.__dlpack__() if flags else view._layout


def test_an_empty_view_exports_no_address():
    assert managed_in(View.from_dlpack(numpy.ones((3, 0))).__dlpack__(max_version=(1, 0))).tensor.data is None


class LazyTensor(Producer):
    def is_conj(self):
        return False

    def is_neg(self):
        return True


ROUTES = {
    "any": lambda tensor: View.from_any_interface(tensor, -1),
    "dlpack": lambda tensor: View.from_dlpack(tensor, -1),
    "cuda": lambda tensor: View.from_cuda_array_interface(tensor, -1),
    "numpy": View.from_array_interface,
}


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("is_real", [False, pytest.param(True, marks=pytest.mark.gpu)])
def test_a_pending_negation_is_refused(stream, route, is_real):
    tensor = LazyTensor(prototype((1,)))
    if is_real:
        torch = pytest.importorskip("torch")
        tensor = torch.ones(1, dtype=torch.complex64, device="cuda").conj().imag
        for _ in range(2):  # The second takes the quick route.
            assert ROUTES[route](torch.ones((), device="cuda")).strides == ()
        assert ROUTES[route](torch.ones(2, 3)).shape == (2, 3)
    with pytest.raises(BufferError, match="resolve_neg"):
        ROUTES[route](tensor)
    with pytest.raises(BufferError, match="resolve_neg"):
        launch(stream, ONE, witness("count"), tensor)


class Foreign:
    """Another library's array, whose work is on one stream."""

    def __init__(self, buffer):
        self.__dlpack__, self.__dlpack_device__ = buffer.__dlpack__, buffer.__dlpack_device__


def with_interface(buffer, stream):
    interface = {"shape": (1,), "typestr": "<i4", "data": (int(buffer.handle), False), "version": 3}
    return types.SimpleNamespace(buffer=buffer, __cuda_array_interface__=interface | {"stream": int(stream.handle)})


WAYS = {
    "buffer": lambda buffer, stream: View.from_buffer(buffer, (1,), dtype="i4"),
    "buffer by DLPack": lambda buffer, stream: View.from_dlpack(buffer, -1),
    "foreign": lambda buffer, stream: View.from_dlpack(Foreign(buffer), -1),
    "interface": lambda buffer, stream: View.from_cuda_array_interface(with_interface(buffer, stream), -1),
    "view of a view": lambda buffer, stream: View.from_dlpack(View.from_dlpack(buffer, -1), -1),
    "new dtype": lambda buffer, stream: View.from_dlpack(buffer, -1).view(dtype="u1"),
}


def append_on_both(device, stall, first, view):
    """The digits of two kernels in the order that they ran, with only an export to order them."""
    second, digits = device.create_stream(), LegacyPinnedMemoryResource().allocate(4)
    seen, append = numpy.from_dlpack(digits).view("i4"), witness("append")
    seen[0] = 0
    launch(second, ONE, append, digits, 0)
    device.sync()
    stall(first)
    launch(first, ONE, append, digits, 1)
    view.__dlpack__(stream=int(second.handle))
    launch(second, ONE, append, digits, 2)
    second.sync()
    device.sync()
    return seen[0]


@pytest.mark.parametrize("way", WAYS)
def test_the_consumer_follows_the_source(device, stream, stall, way):
    view = WAYS[way](device.allocate(4, stream=stream), stream)
    assert append_on_both(device, stall, stream, view) == 12


def test_the_consumer_follows_the_stream_that_the_view_was_made_for(device, stream, stall):
    chosen = device.create_stream()
    view = View.from_dlpack(device.allocate(4, stream=stream), chosen)
    assert append_on_both(device, stall, chosen, view.view(dtype="u1")) == 12


@pytest.mark.simulated
@pytest.mark.parametrize("is_address", [False, True])
def test_a_stream_that_has_gone_is_not_touched(device, stream, is_address):
    chosen, consumer, buffer = device.create_stream(), device.create_stream(), device.allocate(4, stream=stream)
    view = View.from_dlpack(buffer, int(chosen.handle) if is_address else chosen)
    chosen.close()
    buffer.close()
    before = simulator.calls()
    view.__dlpack__(stream=-1)
    assert "cuStreamWaitEvent" not in simulator.calls() - before
    view.__dlpack__(stream=int(consumer.handle))
    assert (simulator.calls() - before)["cuStreamWaitEvent"] == (1 if is_address else 2)


@pytest.mark.parametrize("way", WAYS)
def test_an_export_spoils_no_capture(device, stream, way):
    view = WAYS[way](device.allocate(4, stream=stream), stream)
    builder = device.create_graph_builder().begin_building()
    view.__dlpack__(stream=int(builder.stream.handle))
    launch(builder, ONE, witness("count"), view)
    graph = builder.end_building().complete()
    graph.launch(stream)
    stream.sync()


@pytest.mark.parametrize("way", [way for way in WAYS if way != "foreign"])
def test_an_export_draws_no_stream_into_a_capture(device, stream, way):
    view, consumer = WAYS[way](device.allocate(4, stream=stream), stream), device.create_stream()
    builder = stream.create_graph_builder().begin_building()
    view.__dlpack__(stream=int(consumer.handle))
    assert driver.cuStreamIsCapturing(consumer.handle) == (0, 0)
    builder.end_building()


def test_a_tensor_map_divides_rows_by_its_own_type(device, stream, monkeypatch):
    if device.compute_capability < (9, 0):
        pytest.skip("this GPU has no tensor memory accelerator")
    from cuda.core._base import driver

    encode, calls = driver.tensor_map_encode_tiled, []
    monkeypatch.setattr(driver, "tensor_map_encode_tiled", lambda *given: calls.append(given[3:5]) or encode(*given))
    buffer = device.allocate(4096, stream=stream)
    View.from_dlpack(buffer, -1).as_tensor_map((32,), data_type="f4")
    View.from_buffer(buffer, (8, 256), (512, 1), dtype="u1").as_tensor_map((4, 32), data_type="f4")
    assert calls == [((1024,), (0,)), ((64, 8), (512,))]
