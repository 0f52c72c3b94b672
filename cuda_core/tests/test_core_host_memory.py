"""Buffers and views of ordinary host memory, and who keeps it alive. No GPU is needed."""

import ctypes
import gc
import os
import struct
import sys
import types
import weakref

import numpy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cuda.core import HOST_COPY_FN, Buffer, CUDAWarning, MemoryResource, pack_host_copy_args
from cuda.core.utils import CopyOptions, MemcpySrcAccessOrder, StridedMemoryView, args_viewable_as_strided_memory

pytestmark = pytest.mark.no_driver

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)
DTYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8", "c16"]


class HostResource(MemoryResource):
    is_device_accessible = False
    is_host_accessible = True
    device_id = -1

    def __init__(self):
        self.blocks = {}

    def allocate(self, size, *, stream=None):
        block = ctypes.create_string_buffer(size)
        self.blocks[ctypes.addressof(block)] = block
        return Buffer.from_handle(ptr=ctypes.addressof(block), size=size, mr=self)

    def deallocate(self, ptr, size, *, stream):
        del self.blocks[ptr]


@st.composite
def strided_arrays(draw):
    """Sliced, reversed, transposed, broadcast and empty arrays."""
    shape = draw(st.lists(st.integers(0, 4), max_size=4))
    array = numpy.arange(numpy.prod(shape, dtype=int)).astype(draw(st.sampled_from(DTYPES))).reshape(shape)
    steps = [slice(None, None, draw(st.sampled_from([1, 1, 2, -1, -2]))) for _ in shape]
    array = array[(*steps, ...)].transpose(draw(st.permutations(range(len(shape)))))
    return numpy.broadcast_to(array, (2, *array.shape)) if draw(st.booleans()) else array


def view_of(array):
    return StridedMemoryView.from_dlpack(array, -1)


@seeded
@given(strided_arrays(), st.sampled_from([view_of, StridedMemoryView.from_array_interface]))
def test_views_agree_with_numpy(array, make_view):
    view = make_view(array)
    assert (view.ptr, view.shape, view.size, view.dtype) == (array.ctypes.data, array.shape, array.size, array.dtype)
    assert (view.device_id, view.is_device_accessible, view.readonly) == (-1, False, not array.flags.writeable)
    assert view.exporting_obj is array
    assert view._layout.is_contiguous_c == array.flags.c_contiguous
    assert view._layout.is_contiguous_f == array.flags.f_contiguous
    if not array.flags.c_contiguous:
        used = [axis for axis, extent in enumerate(array.shape) if extent > 1]
        assert [view._layout.strides_in_bytes[axis] for axis in used] == [array.strides[axis] for axis in used]
    back = numpy.from_dlpack(view)
    assert numpy.array_equal(back, array)
    assert back.size == 0 or back.ctypes.data == array.ctypes.data


def test_contiguity_in_any_order():
    array = numpy.zeros((2, 3, 4))
    assert view_of(array.transpose(1, 2, 0))._layout.is_contiguous_any
    assert not view_of(array[:, :, :3])._layout.is_contiguous_any
    assert not view_of(array[::-1])._layout.is_contiguous_any


@pytest.mark.parametrize("max_version", [None, (1, 0)])
@pytest.mark.parametrize("is_consumed", [False, True])
def test_an_export_holds_the_memory_and_lets_go_once(max_version, is_consumed):
    array = numpy.arange(4)
    alive = weakref.ref(array)
    holder = view_of(array).__dlpack__(max_version=max_version)
    if is_consumed:
        capsules = [holder]
        producer = types.SimpleNamespace(__dlpack__=lambda **_: capsules.pop(), __dlpack_device__=lambda: (1, 0))
        holder = view_of(producer)
    del array
    assert alive() is not None
    del holder
    assert alive() is None


def test_the_byte_offset_is_honoured():
    array = numpy.arange(4, dtype="i8")
    capsule = array.__dlpack__()
    get_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    tensor = get_pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    ctypes.c_uint64.from_address(tensor).value -= 16
    ctypes.c_uint64.from_address(tensor + 40).value = 16
    producer = types.SimpleNamespace(__dlpack__=lambda stream: capsule, __dlpack_device__=lambda: (1, 0))
    assert view_of(producer).ptr == array.ctypes.data


def test_bad_producers_and_requests_are_refused():
    with pytest.raises(BufferError):
        StridedMemoryView.from_any_interface([1], -1)
    with pytest.raises(ValueError, match="divisible"):
        StridedMemoryView.from_array_interface(numpy.zeros(3, "i4,u1")["f0"])
    for request in ({"copy": True}, {"dl_device": (2, 0)}):
        with pytest.raises(BufferError):
            view_of(numpy.zeros(1)).__dlpack__(**request)


def test_the_constructor_is_deprecated():
    with pytest.warns(DeprecationWarning, match="deprecated"):
        assert StridedMemoryView(numpy.zeros(3), -1).shape == (3,)


def test_the_decorator_proxies_only_the_named_arguments():
    @args_viewable_as_strided_memory((1,))
    def describe(first, second, *, third):
        return first, second.view(-1).shape, third

    assert describe("a", numpy.zeros((2, 3)), third="c") == ("a", (2, 3), "c")
    with pytest.raises(BufferError):
        describe("a", "b", third="c")


def test_a_view_of_a_buffer():
    buffer = HostResource().allocate(24)
    view = StridedMemoryView.from_buffer(buffer, (3, 2), (1, 3), dtype=numpy.dtype("f4"))
    numpy.from_dlpack(view)[...] = [[0, 3], [1, 4], [2, 5]]
    assert numpy.from_dlpack(buffer).view("f4").tolist() == [0, 1, 2, 3, 4, 5]
    assert view.exporting_obj is buffer


@pytest.mark.parametrize(
    "arguments",
    [
        {"shape": (5,), "itemsize": 4},
        {"shape": (4,)},
        {"shape": (2,), "strides": (-1,), "itemsize": 4},
        {"shape": (2,), "strides": (4,), "itemsize": 4},
        {"shape": (2,), "strides": (1, 1), "itemsize": 4},
        {"shape": (2,), "itemsize": 2, "dtype": numpy.dtype("f4")},
    ],
)
def test_a_view_cannot_leave_its_buffer(arguments):
    with pytest.raises(ValueError):
        StridedMemoryView.from_buffer(HostResource().allocate(16), **arguments)


@pytest.mark.ours_only
def test_a_view_can_be_reinterpreted():
    array = numpy.ones((2, 3), "f4")
    assert numpy.array_equal(numpy.from_dlpack(view_of(array).view(dtype="i4")), array.view("i4"))
    assert view_of(array).view(view_of(array.T)._layout).shape == (3, 2)
    with pytest.raises(ValueError, match="itemsize"):
        view_of(array).view(dtype="u1")
    with pytest.raises(ValueError, match="too small"):
        view_of(array[0]).view(view_of(array)._layout)


@pytest.mark.ours_only
def test_records_keep_their_fields():
    array = numpy.zeros(2, numpy.dtype([("a", "u1"), ("b", "f8")], align=True))
    view = StridedMemoryView.from_array_interface(array)
    assert view.dtype.fields == array.dtype.fields
    with pytest.raises(BufferError, match="dtype"):
        view.__dlpack__()


@pytest.mark.ours_only
@seeded
@given(strided_arrays())
def test_host_views_copy_with_no_driver(array):
    target = numpy.zeros(array.shape, array.dtype, order="F")
    view_of(array).copy_to(view_of(target))
    assert numpy.array_equal(target, array)


@pytest.mark.ours_only
def test_views_that_differ_do_not_copy():
    source = view_of(numpy.zeros(2))
    for target, reason in (
        (numpy.zeros(3), "shape"),
        (numpy.zeros(2, "i8"), "element types"),
        (numpy.broadcast_to(0.0, 2), "read-only"),
    ):
        with pytest.raises(ValueError, match=reason):
            view_of(target).copy_from(source, None)


def test_closing_frees_once():
    resource = HostResource()
    with resource.allocate(8) as buffer:
        assert (buffer.size, buffer.memory_resource, buffer.device_id) == (8, resource, -1)
        assert list(resource.blocks) == [int(buffer.handle)]
    buffer.close()
    assert (buffer.is_closed, buffer.handle, buffer.size, resource.blocks) == (True, 0, 0, {})
    with pytest.raises(RuntimeError, match="closed"):
        buffer.__dlpack__()


def test_an_owner_lives_as_long_as_the_buffer():
    array = numpy.zeros(4)
    alive, buffer = weakref.ref(array), Buffer.from_handle(array.ctypes.data, 32, owner=array)
    del array
    assert buffer.owner is alive() is not None
    buffer.close()
    assert alive() is None
    with pytest.raises(ValueError, match="owner"):
        Buffer.from_handle(16, 4, mr=HostResource(), owner=buffer)


@pytest.mark.ours_only
@pytest.mark.parametrize(
    "export", [numpy.from_dlpack, memoryview, lambda buffer: StridedMemoryView.from_buffer(buffer, (8,), itemsize=1)]
)
def test_memory_outlives_close_while_it_is_exported(export):
    resource = HostResource()
    with resource.allocate(8) as buffer:
        exported = export(buffer)
    assert len(resource.blocks) == 1
    del exported
    assert not resource.blocks


@pytest.mark.ours_only
def test_a_buffer_in_a_cycle_outlives_the_finalizers_and_then_finds_its_resource_whole():
    class Log:
        def __del__(self):
            seen.append(len(blocks))

    resource, seen = HostResource(), []
    blocks, buffer = resource.blocks, resource.allocate(8)
    log = Log()
    log.buffer, log.itself = buffer, log
    del resource, buffer, log
    gc.collect()
    assert (seen, len(blocks)) == ([1], 0)


@pytest.mark.ours_only
def test_in_a_cycle_a_borrowed_stream_outlives_the_buffer_that_is_freed_on_it():
    class Foreign:
        def __cuda_stream__(self):
            return 0, 0x5000

        def __del__(self):
            order.append("stream")

    class Recording(HostResource):
        def deallocate(self, ptr, size, *, stream):
            order.append("buffer")

    order, cycle = [], [Foreign()]
    cycle += [Buffer.from_handle(4096, 8, Recording(), stream=cycle[0]), cycle]
    del cycle
    gc.collect()
    assert order == ["buffer", "stream"]


def test_a_view_keeps_the_interface_that_owns_its_memory():
    class Producer:
        @property
        def __array_interface__(self):
            array = numpy.arange(4.0)
            self.alive = weakref.ref(array)
            return array.__array_interface__ | {"__ref": array}

    producer = Producer()
    view = StridedMemoryView.from_array_interface(producer)
    assert producer.alive().ctypes.data == view.ptr


@pytest.mark.ours_only
def test_python_objects_are_never_treated_as_bytes():
    source, target = (StridedMemoryView.from_array_interface(numpy.full(2, None, object)) for _ in range(2))
    numbers = StridedMemoryView.from_array_interface(numpy.zeros(2, "i8"))
    for attempt in (
        lambda: source.copy_to(target),
        lambda: source.view(dtype="i8"),
        lambda: numbers.view(dtype=object),
    ):
        with pytest.raises(TypeError, match="Python objects"):
            attempt()


def test_a_size_may_be_the_result_of_a_division():
    assert Buffer.from_handle(4096, 128 / 2).size == 64


def test_a_failed_release_warns():
    resource = HostResource()
    buffers = [resource.allocate(8)]
    resource.blocks.clear()
    with pytest.warns(CUDAWarning):
        buffers.clear()


@pytest.mark.ours_only
@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_a_forked_child_frees_only_its_own(run_python):
    output = run_python("""
        import os
        from cuda.core import Buffer, MemoryResource

        class Resource(MemoryResource):
            is_device_accessible = False
            def deallocate(self, ptr, size, *, stream):
                print(ptr, flush=True)

        parents = Buffer.from_handle(1, 1, Resource())
        if os.fork() == 0:
            parents.close()
            Buffer.from_handle(2, 1, Resource()).close()
            os._exit(0)
        os.wait()
        parents.close()
    """)
    assert output.split() == ["2", "1"]


def test_the_base_resource_says_what_is_missing():
    with pytest.raises(TypeError, match="allocate"):
        MemoryResource().allocate(1, stream=None)
    assert MemoryResource().is_managed is False


def test_copy_options_take_strings():
    assert CopyOptions(src_access_order="any").src_access_order is MemcpySrcAccessOrder.ANY
    with pytest.raises(ValueError, match="invalid overlap_mode"):
        CopyOptions(overlap_mode="sideways")


def test_the_host_copy_function_copies_its_record():
    target, source = HostResource().allocate(4), numpy.frombuffer(b"abcd", "u1")
    record = pack_host_copy_args(target, source, 3)
    assert struct.unpack("@PPN", record) == (target.handle, source.ctypes.data, 3)
    HOST_COPY_FN(record)
    assert ctypes.string_at(target.handle, 4) == b"abc\0"


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ((bytearray(2), b"abc", 3), ValueError),
        ((0, 64, 1), ValueError),
        ((64, 66, 3), ValueError),
        ((64, 128, -1), OverflowError),
        ((-64, 128, 1), OverflowError),
        ((True, 128, 1), TypeError),
        ((ctypes.c_void_p(64), 128, 1), TypeError),
        ((64, numpy.int64(128), 1), TypeError),
        ((64, "text", 1), TypeError),
        ((b"abc", 64, 1), BufferError),
    ],
)
def test_a_bad_host_copy_is_refused(arguments, error):
    with pytest.raises(error):
        pack_host_copy_args(*arguments)


@pytest.mark.ours_only
def test_exporting_a_buffer_leaks_no_reference_to_none():
    """Only Python 3.11 counts those."""
    buffer = HostResource().allocate(8)
    before = sys.getrefcount(None)
    for _ in range(1000):
        memoryview(buffer).release()
    assert sys.getrefcount(None) - before < 500
