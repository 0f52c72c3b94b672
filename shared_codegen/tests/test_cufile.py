"""cuFile through its stand-in. Layouts here are written out from the header."""

import array
import ctypes
import errno
import pickle
import struct
import weakref

import numpy as np
import pytest
from extensions import build_extension
from machine import MAJOR

from cuda.bindings import cufile, driver


@pytest.fixture
def library(standin):
    return standin("cufile")


def test_a_descriptor_is_taken_as_an_object_or_an_address(library):
    @library.on_call
    def answer(call):
        assert struct.unpack("i4xi4xP", call.read(1, 24)) == (1, 17, 0)
        call.write(0, ctypes.c_void_p(5))

    descriptor = cufile.Descr()
    descriptor.type = cufile.FileHandleType.OPAQUE_FD
    descriptor.handle.fd = 17
    assert cufile.handle_register(descriptor) == cufile.handle_register(descriptor.ptr) == 5


def test_an_error_names_the_drivers_status_too(library):
    library.on_call(lambda call: call.returns(struct.pack("ii", 5011, 2)))
    with pytest.raises(cufile.cuFileError, match=r"^CUDA_DRIVER_ERROR \(5011\): .*OUT_OF_MEMORY \(2\)$") as raised:
        cufile.driver_open()
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (copy.status, copy.cuda_error, str(copy)) == (5011, 2, str(raised.value))
    assert cufile.cuFileError(5022).cuda_error is None
    assert str(cufile.cuFileError(5999)).startswith("UNKNOWN (5999)")
    assert cufile.pyCUresult is driver.CUresult


def test_a_read_that_fails_in_the_file_system_raises_with_errno(library):
    @library.on_call
    def answer(call):
        call.returns(-1)
        ctypes.CDLL(None).close(-1)

    with pytest.raises(cufile.cuFileError) as raised:
        cufile.read(1, 4096, 8, 0, 0)
    assert raised.value.status == errno.EBADF


def test_a_host_buffer_must_reach_past_the_offset(library):
    with pytest.raises(ValueError, match="holds 8 bytes, but the call needs 9"):
        cufile.read(1, bytearray(8), 5, 0, 4)
    with pytest.raises(ValueError, match="read-only"):
        cufile.read(1, bytes(8), 8, 0, 0)
    assert library.calls == []


def test_batch_events_must_hold_as_many_as_are_asked_for(library):
    @library.on_call
    def answer(call):
        assert (call[1], call.items(2, ctypes.c_uint, 1), call.items(4, ctypes.c_long, 2)) == (1, [2], [3, 0])
        call.write(2, ctypes.c_uint(1))
        call.write(3, struct.pack("PiN", 9, 0x10, 4096))

    count, events, timeout = ctypes.c_uint(3), cufile.IOEvents(2), cufile.Timespec()
    timeout.tv_sec = 3
    with pytest.raises(ValueError, match="iocbp: holds 2 items, but the call needs 3"):
        cufile.batch_io_get_status(1, 1, ctypes.addressof(count), events, timeout)
    count.value = 2
    cufile.batch_io_get_status(1, 1, count, events, timeout)
    assert (count.value, events[0].cookie, events[0].status, events[0].ret) == (1, 9, cufile.Status.COMPLETE, 4096)


def test_a_string_parameter_is_text_or_its_address(library):
    seen, text = [], ctypes.create_string_buffer(b"INFO")
    library.on_call(lambda call: seen.append(ctypes.string_at(call[1])))
    cufile.set_parameter_string(0, ctypes.addressof(text))
    cufile.set_parameter_string(0, "DEBUG")
    assert seen == [b"INFO", b"DEBUG"]


def test_closing_uses_the_current_symbol(library):
    cufile.driver_close()
    assert library.last.symbol == "cuFileDriverClose_v2"


def test_each_major_follows_its_own_header():
    assert hasattr(cufile, "readv") == hasattr(cufile, "StatsLevel1") == (MAJOR >= 13)


@pytest.mark.parametrize("language", ["c", "c++"])
def test_cython_callers_of_all_three_libraries(standin, language, tmp_path):
    caller = build_extension("records_caller", language, tmp_path)
    standin("cufile").on_call(lambda call: call.returns(struct.pack("ii", 5011, 2)))
    standin("nvml").on_call(lambda call: call.write(1, struct.pack("QQQ", 8, 5, 3)))
    standin("cudla").on_call(lambda call: call.write(0, ctypes.c_uint64(2)))
    assert caller.call_each() == (5011, 2, 5, 2)


def test_an_offset_into_a_buffer_may_pass_4_gib(library):
    cufile.read(0, 0x7F0000000000, 4096, 2**33, 2**32)
    assert [library.last[position] for position in (3, 4)] == [2**33, 2**32]


@pytest.mark.skipif(MAJOR < 13, reason="CUDA 12 has no vectored calls")
@pytest.mark.parametrize("key", [0, np.int64(0), slice(0, 1), [True, False]])
def test_a_piece_keeps_its_buffer_and_is_checked_against_it(library, key):
    piece, pieces, memory = cufile.IOVec(1), cufile.IOVec(2), array.array("b", bytes(16))
    alive = weakref.ref(memory)
    piece.base_, piece.len = memory, 17
    pieces[key] = piece
    del piece, memory
    assert pieces[0].base_ == alive().buffer_info()[0]
    with pytest.raises(ValueError, match="holds 16 items, but the call needs 17"):
        cufile.readv(0, pieces, 0)


@pytest.mark.parametrize(("status", "is_unknown"), [(22, True), (5999, True), (5001, False)])
def test_an_unknown_status_is_a_value_error_too(status, is_unknown):
    error = cufile.cuFileError(status)
    for found in (error, pickle.loads(pickle.dumps(error))):
        assert isinstance(found, cufile.cuFileError)
        assert (found.status, isinstance(found, ValueError)) == (status, is_unknown)
