"""Host memory and strings. The expectations come from CUDA's manual, not from the generator's model."""

import array
import ctypes
import os
from pathlib import Path

import numpy as np
import pytest

from cuda.bindings import driver, runtime


@pytest.fixture
def library(standin):
    return standin("driver")


@pytest.mark.parametrize(
    "host",
    [b"abcd", bytearray(b"abcd"), memoryview(b"xabcd")[1:], array.array("B", b"abcd"), np.frombuffer(b"abcd", "f4")],
    ids=lambda host: type(host).__name__,
)
def test_any_contiguous_buffer_is_passed_where_it_is(library, host):
    seen = []
    library.on_call(lambda call: seen.append(call.read(1, call[2])))
    assert driver.cuMemcpyHtoD(0, host, 4) == (0,)
    assert seen == [b"abcd"]


def test_numbers_are_addresses_and_ctypes_objects_are_buffers(library):
    pointer = ctypes.c_void_p(5)
    for host in (5, np.uint64(5), driver.CUdeviceptr(5), None, pointer):
        driver.cuMemcpyHtoD(0, host, 8)
    assert [call[1] for call in library.calls] == [5, 5, 5, 0, ctypes.addressof(pointer)]


def test_bad_buffers(library):
    with pytest.raises(ValueError, match="srcHost: holds 3 bytes, but the call needs 4"):
        driver.cuMemcpyHtoD(0, b"abc", 4)
    with pytest.raises(ValueError, match=r"srcHost: this numpy\.ndarray is not one contiguous"):
        driver.cuMemcpyHtoD(0, np.zeros(8)[::2], 4)
    with pytest.raises(ValueError, match="dstHost: the call writes to it, but this memoryview is read-only"):
        driver.cuMemcpyDtoH(memoryview(b"abcd"), 0, 4)
    with pytest.raises(ValueError, match="dstHost: Python shares one-byte bytes objects"):
        driver.cuMemcpyDtoH(b"a", 0, 1)
    with pytest.raises(TypeError, match="srcHost: expected an address, a buffer or None, got str"):
        driver.cuMemcpyHtoD(0, "abcd", 4)
    with pytest.raises(OverflowError, match="srcHost: -1 is outside"):
        driver.cuMemcpyHtoD(0, -1, 4)
    assert library.calls == []


def test_bytes_are_written_in_place_and_hash_anew(library):
    host = bytes(bytearray(4))
    hash(host)
    library.on_call(lambda call: call.write(0, b"wxyz"))
    driver.cuMemcpyDtoH(host, 0, 4)
    assert {b"wxyz": "found"}[host] == "found"


def test_a_buffer_cannot_be_resized_during_the_call_and_can_after(library):
    host = bytearray(4)

    @library.on_call
    def _(call):
        with pytest.raises(BufferError):
            host.clear()

    driver.cuMemcpyDtoH(host, 0, 4)
    with pytest.raises(ValueError, match="needs 5"):
        driver.cuMemcpyDtoH(host, 0, 5)
    host.clear()


def test_pitched_sizes_end_with_the_last_row_and_cannot_wrap(standin):
    standin("runtime")
    assert runtime.cudaMemcpy2D(bytearray(23), 10, bytes(13), 5, 3, 3, 0) == (0,)
    with pytest.raises(ValueError, match="dst: holds 22 bytes, but the call needs 23"):
        runtime.cudaMemcpy2D(bytearray(22), 10, bytes(13), 5, 3, 3, 0)
    with pytest.raises(ValueError, match="src: holds 13 bytes"):
        runtime.cudaMemcpy2D(0, 10, bytes(13), 2**63, 3, 3, 0)


def test_ptx_without_a_terminator_gets_one(library):
    seen = []
    library.on_call(lambda call: seen.append(ctypes.string_at(call[1])))
    driver.cuModuleLoadData(memoryview(b".version 8.0 and what follows")[:12])
    assert seen == [b".version 8.0"]


def test_strings_and_paths(library):
    seen = []
    library.on_call(lambda call: seen.append(ctypes.string_at(call[1])))
    for path in (b"a b.ptx\0   ", "a b.ptx", Path("a b.ptx"), bytearray(b"a b.ptx"), os.fsdecode(b"\xff.ptx")):
        driver.cuModuleLoad(path)
    assert seen == [b"a b.ptx"] * 4 + [b"\xff.ptx"]
    with pytest.raises(ValueError, match="fname: the string contains a NUL"):
        driver.cuModuleLoad("a\0b")
    with pytest.raises(TypeError, match="fname: expected bytes or str, got None"):
        driver.cuModuleLoad(None)


def test_text_outputs_have_the_length_that_was_asked_for(library):
    library.on_call(lambda call: call.write(0, b"ab\0"))
    assert driver.cuDeviceGetName(6, 0) == (0, b"ab\0   ")
    assert len(driver.cuDeviceGetLuid(0)[1]) == 8
    with pytest.raises(OverflowError, match="length: -1 is outside the range 0 to"):
        driver.cuDeviceGetName(-1, 0)


def test_a_count_may_be_the_result_of_a_division(library):
    driver.cuLaunchKernel(0, 1023 / 256, np.ceil(1.5), np.int8(1), 1, 1, 1, 0, 0, None, 0)
    assert [library.last[position] for position in (1, 2, 3)] == [3, 2, 1]
    driver.cuMemcpyHtoD(2**40 + 16 / 2, 16 / 2, 0)
    assert [library.last[position] for position in (0, 1)] == [2**40 + 8, 8]
    with pytest.raises(ValueError, match="bytesize: nan is not a finite number"):
        driver.cuMemAlloc(float("nan"))


def test_a_log_that_overruns_its_size_is_cut_to_fit(library):
    @library.on_call
    def _(call):
        call.write(1, b"x" * 196 + b"\0")
        call.write(2, ctypes.c_size_t(196))

    log = bytearray(b"#" * 200)
    assert driver.cuLogsDumpToMemory(None, log, 100, 0) == (0, None, 99)
    assert log == b"x" * 99 + b"\0" + b"#" * 100


def test_an_array_with_no_dimensions_is_a_buffer(library):
    host = np.zeros((), "i4")
    library.on_call(lambda call: call.write(0, ctypes.c_int(7)))
    driver.cuMemcpyDtoH(host, 0, 4)
    assert host == 7


def test_nothing_is_written_through_an_empty_buffer(library):
    host = bytearray(b"#")
    library.on_call(lambda call: call.write(0, b"\0"))
    driver.cuMemcpyDtoH(memoryview(host)[:0], 0, 0)
    assert host == b"#"


def test_a_library_keeps_the_terminated_copy_of_its_ptx(library):
    library.on_call(lambda call: call.write(0, ctypes.c_void_p(0x99)))
    driver.cuLibraryLoadData(memoryview(b".version 8.0 and more")[:12], None, None, 0, [1], [1], 1)
    address, reuse = library.last[1], [bytes([index]) * 12 for index in range(200)]
    library.on_call(None)
    driver.cuModuleLoadData(memoryview(b"something else")[:12])
    assert (ctypes.string_at(address), len(reuse)) == (b".version 8.0", 200)
    driver.cuLibraryUnload(0x99)


def test_a_fabric_handle_is_64_bytes(library):
    kind = driver.CUmemAllocationHandleType.CU_MEM_HANDLE_TYPE_FABRIC
    assert driver.cuMemImportFromShareableHandle(driver.CUmemFabricHandle(), kind)[0] == 0
    with pytest.raises(ValueError, match="osHandle: holds 63 bytes, but the call needs 64"):
        driver.cuMemImportFromShareableHandle(bytes(63), kind)
