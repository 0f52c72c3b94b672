import ctypes
import struct

import numpy as np
import pytest

from cuda.bindings import driver, runtime


class Pair(ctypes.Structure):
    _fields_ = (("first", ctypes.c_short), ("second", ctypes.c_short))


@pytest.fixture
def launch(standin):
    """Returns the bytes that the driver finds behind each pointer."""
    library = standin("driver")

    def run(parameters, *sizes):
        seen = []

        @library.on_call
        def _(call):
            pointers = call.items(9, ctypes.c_void_p, len(sizes))
            seen.extend(map(ctypes.string_at, pointers, sizes))

        driver.cuLaunchKernel(0, 1, 1, 1, 1, 1, 1, 0, 0, parameters, 0)
        return seen

    return run


@pytest.mark.parametrize(
    ("value", "ctype", "expected"),
    [
        (-2, ctypes.c_int8, struct.pack("b", -2)),
        (65535, ctypes.c_uint16, b"\xff\xff"),
        (np.int64(-7), ctypes.c_int, struct.pack("i", -7)),
        (2**64 - 1, ctypes.c_size_t, b"\xff" * 8),
        (-(2**63), ctypes.c_longlong, struct.pack("q", -(2**63))),
        (1.5, ctypes.c_float, struct.pack("f", 1.5)),
        (3, ctypes.c_float, struct.pack("f", 3)),
        (0.1, ctypes.c_double, struct.pack("d", 0.1)),
        (-1, ctypes.c_uint, b"\xff" * 4),
        (-2, ctypes.c_size_t, b"\xfe" + b"\xff" * 7),
        (2**64 + 5, ctypes.c_uint64, struct.pack("Q", 5)),
        (300, ctypes.c_ubyte, bytes([44])),
        (40000, ctypes.c_short, struct.pack("H", 40000)),
        (np.int64(2**40 + 5), ctypes.c_int, struct.pack("i", 5)),
        (1e300, ctypes.c_float, struct.pack("f", float("inf"))),
        (ctypes.c_float(0.5), ctypes.c_double, struct.pack("d", 0.5)),
        (True, ctypes.c_bool, b"\1"),
        (b"x", ctypes.c_char, b"x"),
        (0x1234, ctypes.c_void_p, struct.pack("Q", 0x1234)),
        (None, ctypes.c_void_p, bytes(8)),
        (ctypes.c_void_p(6), ctypes.c_void_p, struct.pack("Q", 6)),
        (driver.CUdeviceptr(6), ctypes.c_void_p, struct.pack("Q", 6)),
        (driver.CUdeviceptr(6), None, struct.pack("Q", 6)),
        (ctypes.c_int(6), ctypes.c_int, struct.pack("i", 6)),
        (Pair(1, 2), None, struct.pack("hh", 1, 2)),
        (Pair(1, 2), Pair, struct.pack("hh", 1, 2)),
        (runtime.make_cudaPos(1, 2, 3), None, struct.pack("QQQ", 1, 2, 3)),
        (runtime.cudaMemcpyKind.cudaMemcpyDefault, None, struct.pack("i", 4)),
    ],
)
def test_the_bytes_of_each_kind_of_argument(launch, value, ctype, expected):
    assert launch(((value,), (ctype,)), len(expected)) == [expected]


@pytest.mark.parametrize("cls", [driver.CUdeviceptr, driver.CUstream, driver.CUdevice, runtime.cudaTextureObject_t])
def test_a_handle_that_views_an_address_stands_for_it(launch, cls):
    memory = ctypes.c_uint64(7)
    view = cls(_ptr=ctypes.addressof(memory))
    seen = launch(((view, view), (ctypes.c_void_p, None)), 8, 4)
    assert seen == [struct.pack("Q", ctypes.addressof(memory)), struct.pack("I", 7)]


def test_a_handle_that_is_a_member_stands_for_its_value(launch):
    plan = driver.CUDA_MEMCPY2D()
    plan.srcDevice = 0x1234
    members = plan.srcDevice, driver.CUDA_MEMCPY2D(plan.getPtr()).srcDevice
    assert launch((members, (ctypes.c_void_p,) * 2), 8, 8) == [struct.pack("Q", 0x1234)] * 2


def test_more_arguments_than_fit_on_the_stack(launch):
    values = [*range(150), *(Pair(index, 0) for index in range(150))]
    seen = launch((tuple(values), (ctypes.c_int,) * 150 + (None,) * 150), *[4] * 300)
    assert seen == [struct.pack("i", index) for index in range(150)] * 2


def test_an_address_or_a_buffer_of_addresses(launch):
    value = np.array([7], "i4")
    pointers = np.array([value.ctypes.data], "u8")
    assert launch(pointers, 4) == launch(pointers.ctypes.data, 4) == [struct.pack("i", 7)]


@pytest.mark.parametrize(
    ("parameters", "error", "message"),
    [
        (((1, 2**31), (ctypes.c_int, ctypes.c_int)), OverflowError, r"kernelParams\[1\]: 2147483648 is outside"),
        (((-1,), (ctypes.c_void_p,)), OverflowError, r"kernelParams\[0\]: -1 is outside"),
        (((driver.CUdeviceptr(2**40),), (ctypes.c_uint,)), OverflowError, "1099511627776 is outside"),
        (((np.zeros(2),), (ctypes.c_uint,)), TypeError, r"kernelParams\[0\]: expected an integer, got ndarray"),
        (((1.5,), (ctypes.c_int,)), TypeError, "expected an integer, got float"),
        (((ctypes.c_double(1),), (ctypes.c_float,)), TypeError, "expected a number, got c_double"),
        (((1,), (None,)), TypeError, "as its type is None, got int"),
        (((1,), (int,)), TypeError, "must be a ctypes type or None"),
        ((((1, 2),), (Pair,)), TypeError, "expected Pair, got tuple"),
        (((np.zeros(2),), (ctypes.c_void_p,)), TypeError, "expected an address, got ndarray"),
        (((1, 2), (ctypes.c_int,)), ValueError, "has 2 values but 1 types"),
        ([(1,), (ctypes.c_int,)], TypeError, r"or two tuples \(values, types\), got list"),
    ],
)
def test_bad_arguments(launch, parameters, error, message):
    with pytest.raises(error, match=message):
        launch(parameters)
