"""The bytes that each kind of argument becomes. No GPU is needed."""

import ctypes
import enum
import struct

import numpy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cuda.bindings import driver
from cuda.core import Buffer, LaunchConfig, MemoryResource

pytestmark = [pytest.mark.ours_only, pytest.mark.no_driver]

RECORD = numpy.frombuffer(struct.pack("id", 1, 2.5), numpy.dtype([("a", "i4"), ("b", "f8")], align=True))


class Pair(ctypes.Structure):
    _fields_ = (("a", ctypes.c_int), ("b", ctypes.c_double))


def pack(sizes, *values):
    from cuda.core._objects.launch.arguments import PackedArguments, Parameters

    return PackedArguments(Parameters("k", sizes), values)


@settings(derandomize=True, database=None, deadline=None)
@given(st.sampled_from([1, 2, 4, 8, 16]), st.integers(0, 130), st.sampled_from([-1, 1]), st.integers(-2, 2))
def test_an_int_takes_the_parameters_width_if_it_fits(size, power, sign, nudge):
    for value in (sign * 2**power + nudge, sign * 2 ** (8 * size - power % 2) + nudge):
        if -(2 ** (8 * size - 1)) <= value < 2 ** (8 * size):
            assert pack([size], value)[0] == (value % 2 ** (8 * size)).to_bytes(size, "little")
        else:
            with pytest.raises(OverflowError, match=f"argument 0 of kernel k: {value} does not fit"):
                pack([size], value)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (1.5, struct.pack("e", 1.5)),
        (0.1, struct.pack("f", 0.1)),
        (0.1, struct.pack("d", 0.1)),
        (float("inf"), struct.pack("f", float("inf"))),
        (1 + 2j, struct.pack("ff", 1, 2)),
        (1 + 2j, struct.pack("dd", 1, 2)),
        (True, b"\1"),
        (True, b"\1\0\0\0"),
        (None, bytes(8)),
        (enum.IntEnum("Mode", "A B").B, b"\2\0"),
        (driver.CUdeviceptr(4096), struct.pack("Q", 4096)),
        (numpy.float16(1.5), struct.pack("e", 1.5)),
        (numpy.float64(0.1), struct.pack("d", 0.1)),
        (numpy.complex64(1j), struct.pack("ff", 0, 1)),
        (numpy.bool_(True), b"\1"),
        (numpy.timedelta64(3, "s"), struct.pack("q", 3)),
        (numpy.int64(-2), struct.pack("i", -2)),
        (numpy.uint32(200), b"\xc8"),
        (ctypes.c_size_t(7), struct.pack("i", 7)),
        (ctypes.c_float(2), struct.pack("f", 2)),
        (ctypes.c_void_p(5), struct.pack("P", 5)),
        ((ctypes.c_short * 3)(1, 2, 3), struct.pack("3h", 1, 2, 3)),
        (Pair(1, 2.5), struct.pack("id", 1, 2.5)),
        (RECORD[0], RECORD.tobytes()),
        (RECORD.reshape(()), RECORD.tobytes()),
        (numpy.empty(0), bytes(8)),
    ],
)
def test_values_are_packed_between_their_neighbours(value, expected):
    packed = pack([1, len(expected), 1], -1, value, -1)
    assert list(packed) == [b"\xff", expected, b"\xff"]


@pytest.mark.parametrize(
    ("value", "size", "own_size"),
    [
        (numpy.float64(1), 4, "8"),
        (numpy.float32(1), 8, "4"),
        (numpy.float16(1), 4, "2"),
        (numpy.complex128(1), 8, "16"),
        (numpy.int32(1), 8, "4"),
        (ctypes.c_double(1), 4, "8"),
        (ctypes.c_void_p(1), 4, "8"),
        ((ctypes.c_int * 2)(), 4, "8"),
        (Pair(), 8, "16"),
        (RECORD[0], 24, "16"),
        (None, 4, "8"),
        (1, 12, "16"),
        (1.0, 1, "8"),
        (1j, 4, "16"),
    ],
)
def test_a_wrong_size_names_the_argument_and_both_sizes(value, size, own_size):
    with pytest.raises(TypeError, match=f"argument 1 of kernel k: .* {own_size} bytes, .* parameter is {size} bytes"):
        pack([4, size], 0, value)


@pytest.mark.parametrize(("value", "size"), [(numpy.int64(2**40), 4), (ctypes.c_int(300), 1), (1e39, 4), (7e4, 2)])
def test_a_value_that_does_not_fit_is_refused(value, size):
    with pytest.raises(OverflowError, match="does not fit"):
        pack([size], value)


@pytest.mark.parametrize("value", ["text", b"12345678", [1], numpy.str_("ab"), object()])
def test_other_objects_are_refused(value):
    with pytest.raises(TypeError, match="cannot be passed to a kernel"):
        pack([8], value)


@pytest.mark.parametrize("values", [(), (1, 2, 3)])
def test_the_count_must_match(values):
    with pytest.raises(TypeError, match=f"kernel k takes 2 arguments, but {len(values)} were given"):
        pack([4, 4], *values)


def test_bfloat16_is_passed_as_its_bits():
    ml_dtypes = pytest.importorskip("ml_dtypes")
    assert pack([2], ml_dtypes.bfloat16(1.5))[0] == struct.pack("f", 1.5)[2:]


def test_a_closed_buffer_is_refused():
    buffer = Buffer.from_handle(4096, 8)
    buffer.close()
    with pytest.raises(RuntimeError, match="argument 0 of kernel k: this Buffer has been closed"):
        pack([8], buffer)


def test_packed_arguments_keep_their_memory():
    freed = []

    class Resource(MemoryResource):
        is_device_accessible = False

        def deallocate(self, ptr, size, *, stream):
            freed.append(ptr)

    with Buffer.from_handle(4096, 0, Resource()) as buffer:
        packed = pack([8], buffer)
    assert (packed[0], freed) == (struct.pack("P", 4096), [])
    del packed
    assert freed == [4096]


def test_a_config_checks_what_is_assigned_to_it():
    config = LaunchConfig(grid=numpy.int64(3), block=[2, 2], cluster=2, cluster_scheduling_policy_preference="SPREAD")
    assert eval(repr(config)) == config
    config.grid = 5
    assert (config.grid, config.block, config.cluster) == ((5, 1, 1), (2, 2, 1), (2, 1, 1))
    for name, value in (("grid", 2**32), ("block", 2**70), ("cluster", 0), ("shmem_size", -1)):
        with pytest.raises(ValueError, match=name):
            setattr(config, name, value)
