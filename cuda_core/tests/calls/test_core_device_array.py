"""A device array holds what NumPy's would."""

import copy

import ml_dtypes
import numpy as np
import pytest
import simulator
from calls_support import QUICK, witnesses
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import cuda.core
from cuda.core.utils import StridedMemoryView

pytestmark = [pytest.mark.ours_only, pytest.mark.usefixtures("device")]


@QUICK
@given(st.data(), arrays.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=5), st.sampled_from(["u1", "f8"]))
def test_slices_are_read_and_written_as_numpys_are(data, shape, dtype):
    host = np.arange(np.prod(shape, dtype=int), dtype=dtype).reshape(shape)
    whole = cuda.core.to_device(host)
    part, expected = whole, host
    for _ in range(2):
        index = data.draw(arrays.basic_indices(part.shape, allow_newaxis=True))
        index = index if isinstance(index, tuple) else (index,)
        part, expected = part[index], expected[index if ... in index else (*index, ...)]
    assert (part.shape, part.size, part.nbytes, part.ndim) == (
        expected.shape,
        expected.size,
        expected.nbytes,
        expected.ndim,
    )
    assert np.array_equal(part.to_numpy(), expected) and np.array_equal(cuda.core.to_device(part).to_numpy(), expected)
    expected += 100
    part[...] = data.draw(st.sampled_from([lambda values: values, cuda.core.to_device]))(expected)
    assert np.array_equal(whole.to_numpy(), host)


@pytest.mark.parametrize(
    "host",
    [
        np.arange(12).reshape(3, 4).T,
        np.arange(12.0)[::-3],
        np.broadcast_to(np.float16(2), (2, 3)),
        np.arange(3, dtype=">i4"),
        np.array([1 + 2j]),
        np.array([(1, 2.5)], "i2,f8"),
        np.arange(3).astype(ml_dtypes.bfloat16),
        np.float32(3),
        [[1, 2], [3, 4]],
    ],
    ids=repr,
)
def test_any_host_array_makes_the_round_trip(host):
    array = cuda.core.to_device(host)
    assert np.array_equal(array.to_numpy(), host) and array.dtype.isnative
    assert np.array_equal(array.copy_to(np.empty(array.shape, array.dtype, order="F")), host)


def test_making_arrays(stream):
    assert cuda.core.zeros((2, 3), "bfloat16", stream=stream).to_numpy().tolist() == [[0] * 3] * 2
    assert cuda.core.to_device([1, 2], "f2").to_numpy().dtype == "f2"
    assert cuda.core.to_device([2**64 - 1, 1], "u8").to_numpy().tolist() == [2**64 - 1, 1]
    assert cuda.core.to_device([(1, 2.5)], "u1,f4").to_numpy().tolist() == [(1, 2.5)]
    array = cuda.core.empty(6 / 2, stream=stream)
    assert (repr(array), len(array), array.strides) == ("DeviceArray(shape=(3,), dtype=float64, device=0)", 3, (8,))
    assert (array.stream, array.device) == (stream, stream.device)
    for call, error, words in (
        (lambda: cuda.core.empty(-1), ValueError, "shape"),
        (lambda: cuda.core.empty((2**40, 2**40)), OverflowError, "size in bytes"),
        (lambda: cuda.core.empty(2**50), MemoryError, "OUT_OF_MEMORY"),
        (lambda: cuda.core.to_device([None]), TypeError, "not object"),
        (lambda: cuda.core.to_device([300], "u1"), ValueError, "source holds 300"),
        (lambda: cuda.core.to_device(array, "f4"), ValueError, "different element types"),
        (lambda: array[[0, 1]], TypeError, "not list"),
        (lambda: array[np.ones(3, bool)], TypeError, "not ndarray"),
        (lambda: cuda.core.to_device([(1, 1e300)], "u1,f4"), ValueError, "does not fit float32"),
        (lambda: bool(array), TypeError, "to_numpy"),
        (lambda: array[3], IndexError, "out of range"),
        (lambda: array[0, 0], IndexError, "names 2 axes"),
        (lambda: array.copy_from(np.ones(4)), ValueError, "shape"),
        (lambda: array.copy_from(1j), TypeError, "complex128"),
        (lambda: array.copy_to(np.ones(3, "f4")), ValueError, "target is float32"),
        (lambda: array.copy_to(np.broadcast_to(1.0, 3)), ValueError, "read-only"),
        (lambda: copy.copy(array), TypeError, "to_device"),
    ):
        with pytest.raises(error, match=words):
            call()


def test_overlapping_slices_copy_as_if_through_a_temporary():
    array = cuda.core.to_device(np.arange(5))
    array[1:] = array[:-1]
    assert array.to_numpy().tolist() == [0, 0, 1, 2, 3]


def test_a_pinned_source_can_be_changed_at_once(stream, stall, pinned):
    source = pinned(4, "i4")
    stall(stream)
    array = cuda.core.to_device(source, stream=stream)
    source[:] = 1
    assert not array.to_numpy().any()


@pytest.mark.parametrize("make_view", [StridedMemoryView.from_dlpack, StridedMemoryView.from_cuda_array_interface])
def test_an_export_keeps_the_memory_and_follows_its_work(device, stream, stall, make_view):
    array, other = cuda.core.zeros((2, 2), "i4"), device.create_stream()
    stall(stream)
    witnesses()["witness_add"](array[1, 1], 3, threads=1, stream=stream)
    view, host = make_view(array[:, 1], other), np.ones(2, "i4")
    del array
    view.copy_to(StridedMemoryView.from_array_interface(host), other)
    assert (host.tolist(), view.strides, view.readonly) == ([0, 3], (2,), False)


@pytest.mark.parametrize("kind", ["CachingMemoryResource", "ManagedMemoryResource", "LegacyPinnedMemoryResource"])
def test_arrays_come_from_the_devices_resource(device, stream, stall, kind):
    from cuda.core._base.versions import has_cuda

    if kind == "ManagedMemoryResource" and not has_cuda(13000):
        pytest.skip("needs CUDA 13")
    default = device.memory_resource
    device.memory_resource = getattr(cuda.core, kind)(*([default] if kind == "CachingMemoryResource" else []))
    try:
        total = cuda.core.zeros((), "i4")
        stall(stream)
        witnesses()["witness_add_from"](total, cuda.core.to_device(np.int32(4)), threads=1, stream=stream)
        cuda.core.zeros((), "i4")
        assert total.to_numpy() == 4
    finally:
        device.memory_resource = default


def test_numpy_is_refused_device_memory(device, stream):
    buffer = device.allocate(8, stream=stream)
    for memory in (cuda.core.empty(2), buffer, StridedMemoryView.from_buffer(buffer, (2,), dtype="f4")):
        with pytest.raises(TypeError, match="NumPy cannot read"):
            np.asarray(memory)
    assert np.array([buffer, buffer], dtype=object)[1] is buffer
    assert np.asarray(cuda.core.LegacyPinnedMemoryResource().allocate(8)).shape == (8,)
    assert np.asarray(StridedMemoryView.from_any_interface(np.arange(2), -1)).tolist() == [0, 1]


def test_a_buffer_copies_numpy_arrays(device, stream, stall, pinned):
    buffer, source, target = device.allocate(16, stream=stream), pinned(4, "i4"), np.zeros((2, 2), "i4")
    source[:] = [1, 2, 3, 4]
    stall(stream)
    buffer.copy_from(source, stream=stream)
    del source
    assert buffer.copy_to(target, stream=stream) is target
    stream.sync()
    assert target.tolist() == [[1, 2], [3, 4]]
    for array, error, words in (
        (target.T, ValueError, "contiguous"),
        (target[0], ValueError, "sizes mismatch"),
        (np.frombuffer(bytes(16)), ValueError, "read-only"),
        (np.empty(2, object), TypeError, "Python objects"),
    ):
        with pytest.raises(error, match=words):
            buffer.copy_to(array, stream=stream)


@pytest.mark.parametrize(
    "lay_out",
    [np.ravel, np.transpose, np.flip, lambda a: a.reshape(3, -1)[:, 1:], lambda a: a.view("i4,i4,f4")],
    ids=["dense", "transposed", "flipped", "long rows", "records"],
)
def test_a_large_array_is_copied_in_pieces(stream, stall, lay_out):
    host = lay_out(np.arange(3 * 1000 * 1503, dtype="i4").reshape(3, 1000, 1503))
    array = cuda.core.empty(host.shape, host.dtype, stream=stream)
    stall(stream)
    witnesses()["witness_add"](array.ptr, 5, threads=1, stream=stream)
    array.copy_from(host)
    copied = cuda.core.Buffer.from_handle(array.ptr, array.nbytes).copy_to(
        np.empty(host.shape, host.dtype), stream=stream
    )
    stream.sync()
    assert copied.tobytes() == host.tobytes()
    stall(stream)
    witnesses()["witness_add"](array.ptr, 5, threads=1, stream=stream)
    copied.reshape(-1).view("i4")[0] += 5
    assert (
        array.to_numpy().tobytes() == array.copy_to(np.empty(host.shape, host.dtype, "F")).tobytes() == copied.tobytes()
    )


@pytest.mark.parametrize("shape", [(700, 301), (2101, 2050), (600, 7, 90), (40_000, 2)])
def test_a_transposed_array_is_copied_in_tiles(shape):
    host = np.arange(np.prod(shape), dtype="i4").reshape(shape).T[::-1]
    array = cuda.core.to_device(host)
    assert array.to_numpy().tobytes() == host.tobytes()
    assert array.copy_to(np.empty(host.shape, "i4", "F")).tobytes() == host.tobytes()


@pytest.mark.parametrize("dtype", ["u1", ml_dtypes.bfloat16, "f8", "c16", "u1,i2", "f8,f8,f8"], ids=str)
@pytest.mark.parametrize("axes", [(0, 2, 1), (1, 2, 0), (2, 1, 0)], ids=str)
def test_tiles_take_every_size_of_element_and_order_of_axes(dtype, axes):
    noise = np.random.default_rng(0).bytes(67 * 2 * 65 * 33 * np.dtype(dtype).itemsize)
    host = np.frombuffer(noise, dtype).reshape(67, 130, 33)[::-1, ::2].transpose(axes)
    array = cuda.core.to_device(host)
    assert array.to_numpy().tobytes() == host.tobytes()
    spaced = np.zeros((*host.shape[::-1], 2), dtype).T
    assert array.copy_to(spaced[0]).tobytes() == host.tobytes() and not any(spaced[1].tobytes())


@pytest.mark.simulated
def test_a_large_copy_that_fails_raises_and_leaves_the_next_one_right():
    host = np.arange(5 << 20, dtype="i4")
    array = cuda.core.empty(host.shape, "i4")
    simulator.fail_call(3, "cuMemcpyHtoDAsync")
    with pytest.raises(MemoryError):
        array.copy_from(host)
    array.copy_from(host)
    assert np.array_equal(array.to_numpy(), host)
